//! `resolver`: the host's real upstream nameservers and its search domains.

use std::net::IpAddr;

use serde::Deserialize;
use serde_json::json;

use super::{Kind, Plan, Step, Surroundings};
use crate::diagnostic::Diagnostic;
use crate::host::{Halt, Problem, View};

pub const KIND: Kind = Kind::reading::<Resolver>("resolver", "nameservers");

/// The first names a local stub wherever one of the others exists.
const FILES: [&str; 4] = [
    "/etc/resolv.conf",
    "/run/systemd/resolve/resolv.conf",
    "/run/NetworkManager/no-stub-resolv.conf",
    "/run/dnsmasq/resolv.conf",
];

#[derive(Deserialize)]
struct Resolver {
    /// Used in place of the host's own, if there are any.
    #[serde(default)]
    nameservers: Vec<String>,
}

/// In a pod, loopback is the pod itself, and CoreDNS would forward to itself.
fn works_in_a_pod(address: &str) -> bool {
    address.parse::<IpAddr>().is_ok_and(|ip| !ip.is_loopback() && !ip.is_unspecified() && !ip.is_multicast())
}

fn words_after<'t>(text: &'t str, keyword: &'t str) -> impl DoubleEndedIterator<Item = Vec<&'t str>> {
    let words = text
        .lines()
        .map(|line| line.split(['#', ';']).next().unwrap_or_default().split_whitespace().collect::<Vec<_>>());
    words.filter(move |words| words.first() == Some(&keyword)).map(|words| words[1..].to_vec())
}

impl Step for Resolver {
    fn prepare(&mut self, surroundings: &dyn Surroundings) -> Result<(), Diagnostic> {
        match self.nameservers.iter().find(|address| !works_in_a_pod(address) && surroundings.is_complete()) {
            Some(address) => {
                Err(Diagnostic::new(format!("`{address}` is not the IP address of a nameserver that a pod can reach")))
            }
            None => Ok(()),
        }
    }

    fn plan(&self, view: &View) -> Result<Plan, Halt> {
        let texts = FILES.map(|path| view.read_text(path)).into_iter().collect::<Result<Vec<_>, _>>()?;
        let texts: Vec<String> = texts.into_iter().flatten().collect();
        let upstreams = |text: &String| {
            words_after(text, "nameserver")
                .flatten()
                .filter(|address| works_in_a_pod(address))
                .map(String::from)
                .collect::<Vec<_>>()
        };
        let nameservers =
            [self.nameservers.clone()].into_iter().chain(texts.iter().map(upstreams)).find(|found| !found.is_empty());
        let nameservers = nameservers.ok_or_else(|| {
            Problem::new("the host names no nameserver but a local stub").hint("give the nameservers yourself")
        })?;
        let search = texts.first().and_then(|text| words_after(text, "search").next_back()).unwrap_or_default();
        Ok(Plan::default().with_output(json!({"nameservers": nameservers, "search": search})))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::fake::FakeHost;

    #[test]
    fn a_loopback_stub_is_never_chosen() {
        let stub = FakeHost::default().file(FILES[0], "nameserver 127.0.0.53\nsearch a\nsearch local b # why\n");
        let step = Resolver { nameservers: Vec::new() };
        assert!(stub.answer(|view| step.plan(view)).is_err());
        let plan =
            stub.file(FILES[1], "nameserver ::1\nnameserver 198.18.0.5\n").answer(|view| step.plan(view)).unwrap();
        assert_eq!(json!(plan.output), json!({"nameservers": ["198.18.0.5"], "search": ["local", "b"]}));
    }
}
