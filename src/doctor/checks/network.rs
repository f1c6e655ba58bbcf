//! The pods' network and DNS.

use std::net::Ipv4Addr;

use crate::doctor::Id;
use crate::doctor::Severity;
use crate::doctor::check::{Check, Input, RuleMatch, Standing, Verdict};
use crate::doctor::facts::{Lookup, NodeFacts};
use crate::doctor::log::{Clue, Digest, Hit};
use crate::node::cni;
use crate::node::resolver::works_in_a_pod;

pub const CHECKS: &[Check] = &[
    Check { on_node: search_domains, in_log: search_domain_in_pod, ..Check::of(Id::DnsSearchDomain) },
    Check {
        on_node: |facts, _| {
            let loops = facts.resolver.file.nameservers.iter().filter(|address| !works_in_a_pod(address));
            Verdict::shown_by(loops.map(|address| format!("{}: nameserver {address}", facts.resolver.path)))
        },
        ..Check::of(Id::CorednsLoop)
    },
    Check {
        on_node: |facts, _| {
            let off = facts.file("/proc/sys/net/ipv4/ip_forward") == Some("0") && facts.unit.is_active();
            Verdict::decided_by(off.then(|| "net.ipv4.ip_forward = 0".into()))
        },
        ..Check::of(Id::IpForwardingOff)
    },
    Check {
        on_node: |facts, hit| {
            let names =
                |line: &str| line.split('#').next().unwrap_or_default().split_whitespace().any(|it| it == "localhost");
            let lacking =
                facts.node.is_some() && facts.file("/etc/hosts").is_some_and(|hosts| !hosts.lines().any(names));
            Verdict::decided_by(lacking.then(|| "/etc/hosts lacks it".into()))
                .map(|it| it.warning_unless(hit.is_some()))
        },
        ..Check::of(Id::LocalhostMissing)
    },
    Check {
        on_node: |facts, _| {
            Verdict::decided_by(facts.offloading.iter().map(|name| format!("{name}: tx-checksum-ip-generic is on")))
        },
        ..Check::of(Id::VxlanChecksumOffload)
    },
    Check {
        on_node: |facts, _| {
            Verdict::decided_by((facts.node.is_some() && facts.runs("firewalld")).then(|| "firewalld is active".into()))
        },
        ..Check::of(Id::FirewalldActive)
    },
    Check {
        on_node: |facts, _| {
            let enabled =
                facts.node.is_some() && facts.units.get("nm-cloud-setup").is_some_and(|unit| unit.is_enabled());
            let refusal = facts.refuses_cloud_setup.then(|| "the node's unit refuses to start while it is".into());
            let evidence = ["nm-cloud-setup.service is enabled".into()].into_iter().chain(refusal);
            Verdict::decided_by(evidence.filter(|_| enabled)).map(|seen| seen.warning_unless(facts.refuses_cloud_setup))
        },
        ..Check::of(Id::NmCloudSetup)
    },
    Check {
        on_node: |facts, _| {
            let exempt = facts.file("/etc/NetworkManager/conf.d/rke2-canal.conf").is_some();
            let has_calico = facts.node.as_ref().is_some_and(|node| node.distribution.ships_calico());
            let meddles = has_calico && facts.runs("NetworkManager") && !exempt;
            Verdict::decided_by(meddles.then(|| "there is no /etc/NetworkManager/conf.d/rke2-canal.conf".into()))
        },
        ..Check::of(Id::NetworkmanagerOnCni)
    },
    Check { on_node: pod_addresses, needs_containerd: true, ..Check::of(Id::PodAddressesExhausted) },
    Check { on_node: |facts, _| token_of(facts, cni::CALICO), ..Check::of(Id::CalicoTokenStale) },
    Check { on_node: |facts, _| token_of(facts, cni::MULTUS), ..Check::of(Id::MultusTokenStale) },
];

fn token_of(facts: &NodeFacts, plugin: cni::Plugin) -> Verdict {
    Verdict::shown_by(facts.stale_cni_logins.get(plugin.kubeconfig).cloned())
}

/// The log names the range, and the leases say whether it is still full.
fn pod_addresses(facts: &NodeFacts, hit: Option<&Hit>) -> Verdict {
    let Some((hit, (total, leaked))) = hit.zip(facts.leases) else { return Verdict::Silent };
    let size = |line: &String| {
        let range =
            line.split_once("range set: ")?.1.split(|c: char| !c.is_ascii_digit() && !".-".contains(c)).next()?;
        let [first, last] =
            <[&str; 2]>::from(range.split_once('-')?).map(|it| it.parse::<Ipv4Addr>().ok().map(u32::from));
        usize::try_from(last?.checked_sub(first?)?).ok()
    };
    match hit.lines.iter().find_map(size) {
        Some(size) if total < size => Verdict::Clear,
        _ => Verdict::Seen(RuleMatch::of([format!("{leaked} of {total} leases are of dead pods")])),
    }
}

fn blaming(domain: &str, evidence: String) -> RuleMatch {
    RuleMatch::of([evidence]).saying(format!("The search domain `{domain}` reaches pods, and breaks their lookups"))
}

fn is_local(domain: &str) -> bool {
    domain == "local" || domain.ends_with(".local")
}

fn search_domains(facts: &NodeFacts, _: Option<&Hit>) -> Verdict {
    let (path, search) = (&facts.resolver.path, &facts.resolver.file.search);
    let (sound, broken): (Vec<_>, Vec<_>) =
        facts.resolver.lookups.iter().partition(|(_, lookup)| *lookup == Lookup::Sound);
    let Some((domain, lookup)) = broken.first() else {
        // The host's resolver may refuse `local` at once, where the pods' upstream does not.
        let suspect = search.iter().find(|domain| *domain == "local");
        let suspect =
            suspect.map(|domain| RuleMatch::of([format!("{path}: search {domain}")]).milder(Severity::Warning));
        return suspect.map_or(Verdict::Clear, |it| {
            Verdict::Seen(it.saying("The search domain `local` reaches pods, where it often stalls lookups"))
        });
    };
    let effect = if *lookup == Lookup::Hangs { "hangs" } else { "is answered by a wildcard" };
    let kept: Vec<&str> = sound.iter().map(|(domain, _)| &**domain).collect();
    let keep = Input { name: "keep_search_domains", value: kept.join(","), standing: Standing::Default };
    let inputs = if kept.is_empty() { Vec::new() } else { vec![keep] };
    Verdict::Seen(RuleMatch {
        inputs,
        ..blaming(domain, format!("{path}: search {domain}, under which a lookup {effect}"))
    })
}

fn search_domain_in_pod(digest: &Digest, _: Option<&Hit>) -> Verdict {
    let Some((line, failure)) = digest.clue(Clue::PodResolver).zip(digest.hit(Id::RancherUnreachable)) else {
        return Verdict::Silent;
    };
    let words = line.split_whitespace().skip_while(|word| *word != "search").skip(1);
    let domains: Vec<&str> = words.take_while(|word| !matches!(*word, "options" | "nameserver")).collect();
    let cluster = domains.iter().find_map(|domain| domain.strip_prefix("svc.")).unwrap_or("cluster.local");
    let inherited = domains.iter().filter(|domain| **domain != cluster && !domain.ends_with(&format!("svc.{cluster}")));
    let inherited = inherited.filter(|domain| **domain != ".").min_by_key(|domain| !is_local(domain));
    let by_address = |line: &String| {
        let word = line.find("https://").and_then(|at| line[at..].split([' ', '"', '\\']).next());
        word.and_then(|word| url::Url::parse(word).ok()).is_some_and(|url| url.domain().is_none())
    };
    let looks_like_dns = !failure.says("accessible (")
        || ["resolve", "Resolving", "imed out", "imeout", "404", "lookup", "name resolution"]
            .iter()
            .any(|word| failure.says(word));
    let matched = inherited
        .filter(|_| looks_like_dns && !failure.says("Failed to connect to") && !failure.lines.iter().any(by_address))
        .map(|domain| {
            let mut matched = blaming(domain, line.to_owned());
            matched.evidence.extend(failure.lines.iter().cloned());
            matched
        });
    matched.into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::tests::given::Given::{Log, Node};
    use crate::doctor::tests::given::{check, fail, unit};

    macro_rules! agent {
        ($search:literal, $failure:literal) => {
            concat!(
                "INFO: Using resolv.conf: search cattle-system.svc.cluster.local svc.cluster.local cluster.local ",
                $search,
                " nameserver 10.43.0.10 options ndots:5\nERROR: ",
                $failure
            )
        };
    }

    fn file(facts: &mut NodeFacts, path: &'static str, text: &str) {
        facts.files.insert(path.into(), text.into());
    }

    const FULL: &str = "failed to allocate for range 0: no IP addresses available in range set: 10.42.0.1-10.42.0.254";

    fn stale(facts: &mut NodeFacts, plugin: cni::Plugin) {
        facts.stale_cni_logins.insert(plugin.kubeconfig.into(), "it has expired".into());
    }

    fn service(facts: &mut NodeFacts, name: &'static str, state: &str) {
        facts.units.insert(name.into(), unit(state));
    }

    #[test]
    fn nm_cloud_setup_is_an_error_only_where_the_unit_checks_for_it() {
        fn enabled(facts: &mut NodeFacts) {
            service(facts, "nm-cloud-setup", "inactive");
            fail(facts, "etcd");
        }
        fn checked(facts: &mut NodeFacts) {
            enabled(facts);
            facts.refuses_cloud_setup = true;
        }
        assert_eq!(Node(|it| service(it, "nm-cloud-setup", "inactive"), "").diagnosis(), "warning nm-cloud-setup");
        assert_eq!(Node(enabled, "").diagnosis(), "error unexplained-failure > probes-waiting, warning nm-cloud-setup");
        assert_eq!(Node(checked, "").diagnosis(), "error nm-cloud-setup > etcd-down > probes-waiting");
    }

    #[rustfmt::skip]
    #[test]
    fn cases() {
        check(CHECKS, &[
            (Id::DnsSearchDomain, Log(agent!("local", "https://r.example/ping is not accessible (Could not resolve host: r.example)")), Log(agent!("", "https://r.example/ping is not accessible (Could not resolve host)"))),
            (Id::DnsSearchDomain, Log(agent!("corp.example", "Timed out waiting for https://r.example/ping")), Log(agent!("local", "https://r.example/ping is not accessible (returned error: 503)"))),
            (Id::DnsSearchDomain, Log(agent!("corp.example", "https://r.example/ping is not accessible (returned error: 404)")), Log(agent!("local", "Timed out waiting for https://192.0.2.1/ping"))),
            (Id::DnsSearchDomain, Node(|it| it.resolver.lookups.push(("a".into(), Lookup::Wildcard)), ""), Node(|it| it.resolver.lookups.push(("a".into(), Lookup::Sound)), "")),
            (Id::CorednsLoop, Log("[FATAL] plugin/loop: Loop (127.0.0.1:5 -> :53) detected for zone \".\""), Log("[ERROR] plugin/errors: 2 example. A: read udp: i/o timeout")),
            (Id::IpForwardingOff, Node(|it| file(it, "/proc/sys/net/ipv4/ip_forward", "0"), ""), Node(|it| { file(it, "/proc/sys/net/ipv4/ip_forward", "0"); it.unit = unit("inactive") }, "")),
            (Id::ProxyMisconfigured, Log("error getting ClusterInformation: x509: certificate is valid for 192.0.2.1, not 10.43.0.1"), Log("error getting ClusterInformation: connection is unauthorized: Unauthorized")),
            (Id::CalicoTokenStale, Log("error getting ClusterInformation: connection is unauthorized: Unauthorized"), Log("error getting ClusterInformation: x509: certificate is valid for a")),
            (Id::PodAddressesExhausted, Log("failed to allocate for range 0: no IP addresses available in range set: 10.42.0.1-10.42.0.254"), Log("no nodes available to schedule pods")),
            (Id::PodAddressesExhausted, Node(|it| it.leases = Some((253, 200)), FULL), Node(|it| it.leases = Some((53, 0)), FULL)),
            (Id::CalicoTokenStale, Node(|it| stale(it, cni::CALICO), ""), Node(|it| stale(it, cni::MULTUS), "")),
            (Id::MultusTokenStale, Node(|it| stale(it, cni::MULTUS), ""), Node(|it| stale(it, cni::CALICO), "")),
            (Id::LocalhostMissing, Log("Health endpoint failed: lookup localhost on 192.0.2.1:53: no such host"), Node(|it| file(it, "/etc/hosts", "127.0.0.1 localhost"), "lookup localhost on a: no such host")),
            (Id::VxlanChecksumOffload, Node(|it| it.offloading.push("flannel.1".into()), ""), Node(|_| (), "")),
            (Id::FirewalldActive, Node(|it| service(it, "firewalld", "active"), ""), Node(|it| service(it, "firewalld", "inactive"), "")),
            (Id::NmCloudSetup, Log("Process: 7 ExecStartPre=/bin/sh -xc ! systemctl is-enabled --quiet nm-cloud-setup.service (code=exited, status=1/FAILURE)"), Log("Failed to get unit file state for nm-cloud-setup.service: No such file or directory")),
            (Id::NetworkmanagerOnCni, Node(|it| service(it, "NetworkManager", "active"), ""), Node(|it| { service(it, "NetworkManager", "active"); file(it, "/etc/NetworkManager/conf.d/rke2-canal.conf", "") }, "")),
        ]);
    }
}
