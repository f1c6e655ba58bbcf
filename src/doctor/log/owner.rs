//! Whether a record is about a user's own pod, or about one that the cluster needs.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::scalar::constant_regex;
use crate::logs::Program;

/// The namespaces, pods and containers of RKE2, k3s, the CNIs and Rancher.
static OF_SYSTEM: LazyLock<Regex> = LazyLock::new(|| {
    let namespaces = "kube-system|cattle-|tigera-operator|fleet-(?:system|default|local|agent)|system-upgrade";
    let network = "calico|cilium|flannel|multus|coredns|canal";
    let control_plane = "kube-(?:apiserver|proxy|scheduler|controller-manager)|cloud-controller-manager";
    constant_regex(&format!(
        r"{namespaces}|{network}|{control_plane}|(?:pods?[/ ]|Name: +)(?:rke2|etcd)-|helm-install-|cluster-register|exec: .etcd"
    ))
});
static NAMES_NAMESPACE: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(
        r#"pod="[\w-]+/| namespace="[\w-]+"|"namespace":"[\w-]+"|[\w.-]+_[\w-]+\(|Namespace:[a-z]|^[a-z][\w-]*\s+\S+\s+(?:Warning|Normal)\s|\spod/"#,
    )
});

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Owner {
    System,
    User,
    #[default]
    Unknown,
}

impl Owner {
    /// None if the message does not say.
    pub fn named_in(message: &str) -> Option<Self> {
        if OF_SYSTEM.is_match(message) {
            Some(Self::System)
        } else {
            NAMES_NAMESPACE.is_match(message).then_some(Self::User)
        }
    }
}

/// The pod whose log a pasted command prints, if the line is such a command.
pub fn logged_pod(line: &str) -> Option<(&str, Owner)> {
    let command = line.split('|').next()?;
    let mut words = command.split_whitespace().skip_while(|word| !word.ends_with("kubectl"));
    words.find(|word| *word == "logs")?;
    let takes_value = |flag: &str| ["-n", "--namespace", "-c", "--container", "--tail", "--since"].contains(&flag);
    let mut previous = "";
    let pod = words.find(|word| !takes_value(std::mem::replace(&mut previous, word)) && !word.starts_with('-'))?;
    let name = pod.rsplit(['/', '=']).next()?;
    // A variable could stand for any pod.
    let owner = match () {
        _ if OF_SYSTEM.is_match(command) || Program::named(name).is_some() => Owner::System,
        _ if command.contains(['$', '<']) && !name.starts_with(char::is_alphanumeric) => Owner::Unknown,
        _ => Owner::User,
    };
    Some((name, owner))
}

/// An event of `kubectl describe` about a step that has to succeed before any of the pod's containers can start.
pub fn is_before_pod_start(line: &str) -> bool {
    const REASONS: [&str; 5] =
        ["FailedScheduling", "FailedAttachVolume", "FailedMount", "NetworkNotReady", "FailedCreatePodSandBox"];
    let mut words = line.split_whitespace();
    words.next() == Some("Warning") && words.next().is_some_and(|reason| REASONS.contains(&reason))
}

/// The pod that `kubectl describe` is showing, since its events do not name it.
#[derive(Default)]
pub struct Described(pub Owner);

impl Described {
    /// For a line that names the pod or its namespace.
    pub fn read_name(&mut self, line: &str) {
        self.0 = if OF_SYSTEM.is_match(line) { Owner::System } else { Owner::User };
    }

    /// For a line that only hints at the pod, as its image does.
    pub fn read_hint(&mut self, line: &str) {
        if self.0 == Owner::Unknown && (OF_SYSTEM.is_match(line) || super::is_own_image(line)) {
            self.0 = Owner::System;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pasted_command_says_whose_log_follows() {
        let cases = [
            ("$ kubectl logs web-0 | grep calico", Some(("web-0", Owner::User))),
            ("root@a:~# k3s kubectl logs -n shop -c app --tail=5 deploy/web", Some(("web", Owner::User))),
            ("$ kubectl -n kube-system logs -l app=traefik", Some(("traefik", Owner::System))),
            ("$ kubectl logs etcd-cp-1", Some(("etcd-cp-1", Owner::System))),
            ("$ kubectl logs $POD", Some(("$POD", Owner::Unknown))),
            ("$ kubectl get pods", None),
        ];
        for (line, expected) in cases {
            assert_eq!(logged_pod(line), expected, "{line}");
        }
    }
}
