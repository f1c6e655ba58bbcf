//! Registries and images.

use std::time::Duration;

use crate::base::scalar::Period;
use crate::doctor::Id;
use crate::doctor::Severity;
use crate::doctor::check::{Check, Input, RuleMatch, Standing, Verdict};
use crate::doctor::facts::{EndpointCheck, NodeFacts, Registries, Registry};
use crate::doctor::log::{Clue, Digest, Hit, Pull, is_own_image};
use crate::node::registries::{HostsFile, host_of, resolve};

pub const CHECKS: &[Check] = &[
    Check { on_node: unless_sandbox_image_is_back, needs_containerd: true, ..Check::of(Id::PauseImageMissing) },
    Check { on_node: unless_sandbox_image_is_back, needs_containerd: true, ..Check::of(Id::RegistryImageMissing) },
    Check {
        on_node: plain_http,
        in_log: |_, hit| hit.and_then(logged_registry).map(|host| over_https(&host, None)).into(),
        ..Check::of(Id::RegistryHttpMismatch)
    },
    Check { on_node: mild_for_a_workload, ..Check::of(Id::RegistryTls) },
    Check { on_node: mild_for_a_workload, ..Check::of(Id::RegistryRateLimit) },
    Check { on_node: mild_for_a_workload, ..Check::of(Id::RegistryLoginRefused) },
    Check { on_node: unreachable, ..Check::of(Id::RegistryUnreachable) },
    Check {
        on_node: |facts, _| if facts.registries.has_image_archives { Verdict::Silent } else { Verdict::Clear },
        in_log: archived_images,
        ..Check::of(Id::AirgapImagesLost)
    },
    Check { in_log: pulling, ..Check::of(Id::ImagePullSlow) },
    Check {
        on_node: malformed,
        in_log: |digest, _| {
            let follows = digest.clue(Clue::RegistriesFile).zip(digest.hit(Id::ConfigInvalid)).filter(|_| !digest.live);
            follows.map(|(file, hit)| RuleMatch::of([file.to_owned()].into_iter().chain(hit.lines.clone()))).into()
        },
        ..Check::of(Id::RegistriesInvalid)
    },
    Check {
        on_node: |facts, _| {
            let Registries { path, settings, planned, .. } = &facts.registries;
            let edited = planned.as_ref().is_some_and(|planned| planned != settings && !settings.is_null());
            Verdict::decided_by(edited.then(|| format!("{path} differs from the copy in Rancher's plan")))
        },
        ..Check::of(Id::RegistriesWillRevert)
    },
    Check { on_node: not_in_effect, ..Check::of(Id::RegistriesNotInEffect) },
    Check {
        among_peers: |peers| {
            super::joining::odd_ones_out(peers, |peer| &peer.registries, crate::secret::Secrecy::Sensitive)
        },
        ..Check::of(Id::RegistriesDiffer)
    },
];

/// Nothing in a log says that an archive has brought the image back.
fn unless_sandbox_image_is_back(facts: &NodeFacts, hit: Option<&Hit>) -> Verdict {
    let stored = facts.registries.stored_sandbox_image.as_ref().zip(hit);
    let is_back = stored
        .is_some_and(|(image, hit)| hit.lines.iter().all(|line| line.contains(image) || line.contains("sandbox")));
    if is_back { Verdict::Clear } else { Verdict::Silent }
}

fn logged_registry(hit: &Hit) -> Option<String> {
    let named = |line: &String| {
        let before = &line[..line.rfind("server gave").unwrap_or(line.len())];
        let url =
            before[before.rfind("https://")? + 8..].split_once("/v2").and_then(|(host, _)| host.split('/').next());
        url.filter(|host| host.chars().all(|c| c.is_ascii_alphanumeric() || "[]:.-_".contains(c))).map(String::from)
    };
    hit.lines.iter().rev().find_map(named)
}

/// The repair keeps to the names that the registry mirrors already. HTTP is new only if no endpoint has it yet.
fn over_https(host: &str, registries: Option<&Registries>) -> RuleMatch {
    let endpoints = || registries.into_iter().flat_map(Registries::mirrors);
    let asked_for =
        endpoints().flat_map(|(_, urls)| urls).any(|url| url.starts_with("http://") && host_of(url) == host);
    let mirrored =
        endpoints().filter(|(name, urls)| !["*", host].contains(name) && urls.iter().any(|url| host_of(url) == host));
    let mirrored = mirrored.map(|(name, _)| name).collect::<Vec<_>>().join(",");
    let standing = if asked_for { Standing::Exact } else { Standing::NeedsConsent };
    let mut inputs = vec![Input { name: "registry_url", value: format!("http://{host}"), standing }];
    let value = if mirrored.is_empty() { "[]".into() } else { mirrored };
    inputs.extend(registries.map(|_| Input { name: "registry_mirrors", value, standing: Standing::Default }));
    RuleMatch { inputs, ..RuleMatch::default() }
        .saying(format!("The plain-HTTP registry {host} is contacted over HTTPS"))
}

fn plain_http(facts: &NodeFacts, hit: Option<&Hit>) -> Verdict {
    let (registries, latent) = (&facts.registries, !hit.is_some_and(|hit| hit.of_own_image));
    // A registry that only serves as a mirror is never asked for by its own name.
    let in_use = |registry: &&Registry| registry.holds_sandbox_image || hit.is_some_and(|hit| hit.says(&registry.host));
    if let Some(found) = registries.private.iter().filter(in_use).find(|registry| registry.only_http) {
        let tried: Vec<&str> = found.endpoints.iter().map(|way| &*way.url).collect();
        let evidence =
            vec![format!("containerd tries only {}, and http://{}/v2/ answers", tried.join(", "), found.host)];
        return Verdict::Seen(RuleMatch { evidence, latent, ..over_https(&found.host, Some(registries)) });
    }
    let has_http = |host: &str| resolve(&registries.on_disk, host).iter().any(|url| url.starts_with("http://"));
    match hit.and_then(logged_registry) {
        Some(host) if has_http(&host) && hit.is_some_and(|hit| !hit.says("from endpoint")) => Verdict::Clear,
        // The registry was tried just now, and it is not merely the scheme that is wrong.
        Some(host) if registries.private.iter().any(|registry| registry.host == host) => Verdict::Clear,
        host => host.map(|host| RuleMatch { latent, ..over_https(&host, Some(registries)) }).into(),
    }
}

/// One workload's bad image is no fault of the node.
fn mild_for_a_workload(_: &NodeFacts, hit: Option<&Hit>) -> Verdict {
    hit.map(|hit| RuleMatch::default().warning_unless(hit.of_own_image)).into()
}

fn unreachable(facts: &NodeFacts, hit: Option<&Hit>) -> Verdict {
    let dead = facts.registries.private.iter().filter(|registry| !registry.only_http);
    let dead = dead.filter(|registry| registry.endpoints.iter().all(|way| way.failure.is_some()));
    let complaints = dead.flat_map(|registry| &registry.endpoints).filter_map(EndpointCheck::complaint);
    Verdict::shown_by(complaints)
        .map(|seen| seen.warning_unless(hit.is_some_and(|hit| hit.of_own_image)))
        .or_else(|| mild_for_a_workload(facts, hit))
}

fn archived_images(digest: &Digest, _: Option<&Hit>) -> Verdict {
    let failed = digest.hit(Id::RegistryUnreachable).filter(|hit| digest.live && hit.of_own_image);
    failed.map(|hit| RuleMatch::of(hit.lines.clone())).into()
}

fn pulling(digest: &Digest, _: Option<&Hit>) -> Verdict {
    /// On a live node, a shorter pull that holds nothing up is routine.
    const ROUTINE_SECONDS: u64 = 120;
    let seconds = |started: Option<jiff::Timestamp>| u64::try_from(digest.end?.as_second() - started?.as_second()).ok();

    let notable = digest
        .pulls
        .iter()
        .filter(|pull| !digest.live || is_own_image(&pull.image) || seconds(pull.started) >= Some(ROUTINE_SECONDS));
    let notable: Vec<_> = notable.collect();
    let Some(first) = notable.iter().find(|pull| is_own_image(&pull.image)).or(notable.first()) else {
        return Verdict::Clear;
    };
    let line = |pull: &&Pull| match seconds(pull.started).filter(|seconds| *seconds > 0) {
        Some(seconds) => format!("{} has taken {} so far", pull.image, Period(Duration::from_secs(seconds))),
        None => format!("the pull of {} has begun, and has not ended", pull.image),
    };
    let mut matched = RuleMatch::of(notable.iter().map(line)).saying(format!("{} is still being pulled", first.image));
    matched.nodes.extend((!digest.live).then(|| first.origin.clone()));
    Verdict::Seen(if is_own_image(&first.image) { matched } else { matched.milder(Severity::Info) })
}

fn malformed(facts: &NodeFacts, _: Option<&Hit>) -> Verdict {
    let Registries { path, settings, syntax_error, misplaced, .. } = &facts.registries;
    if let Some(error) = syntax_error {
        return Verdict::Seen(RuleMatch { latent: facts.unit.is_active(), ..RuleMatch::of([error.clone()]) });
    }
    let mut flaws: Vec<String> = misplaced.iter().map(|stray| format!("{stray} does nothing there")).collect();
    let mut allow = |value: &serde_json::Value, within: &str, known: &[&str]| {
        let unknown = value.as_object().into_iter().flatten().filter(|(key, _)| !known.contains(&&*key.to_lowercase()));
        flaws.extend(unknown.map(|(key, _)| format!("{path}: `{within}{key}` is ignored")));
    };
    allow(settings, "", &["mirrors", "configs", "auths"]);
    for (section, known) in [("mirrors", ["endpoint", "rewrite"]), ("configs", ["auth", "tls"])] {
        for (name, entry) in settings[section].as_object().into_iter().flatten() {
            allow(entry, &format!("{section}.{name}."), &known);
        }
    }
    Verdict::decided_by(flaws).map(|seen| seen.milder(Severity::Warning))
}

fn not_in_effect(facts: &NodeFacts, _: Option<&Hit>) -> Verdict {
    // The embedded mirror is an addition of RKE2's own.
    let tried = |name: &str, file: &HostsFile| {
        let own = |url: &String| !url.contains(":9345/") && !url.contains(":6443/");
        let unverified = file.mirrors.iter().chain(&file.server).filter(|it| own(&it.url)).any(|it| it.skip_verify);
        (file.endpoints(name).into_iter().filter(own).collect::<Vec<_>>(), unverified)
    };
    let Registries { expected, on_disk, .. } = &facts.registries;
    let differs =
        |(name, file): &(&String, &HostsFile)| on_disk.get(*name).map(|it| tried(name, it)) != Some(tried(name, file));
    let stale = expected.iter().flatten().filter(differs).filter(|_| facts.unit.is_active());
    Verdict::decided_by(stale.map(|(name, _)| format!("certs.d/{name}/hosts.toml")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::doctor::tests::given::Given::{Log, Node, Peers};
    use crate::doctor::tests::given::check;
    use crate::node::registries::generate;

    macro_rules! failed {
        ($why:literal) => {
            concat!(
                r#"level=error msg="PullImage \"r:5000/rancher/etcd:1\" failed" error="Head \"https://r:5000/v2/x\": "#,
                $why
            )
        };
    }
    const BEGUN: &str = r#"level=info msg="PullImage \"r:5000/rancher/etcd:1\"""#;
    const HTTP: &str = failed!("http: server gave HTTP response to HTTPS client");

    fn mirrored(facts: &mut NodeFacts, applied: bool) {
        let folders = generate(
            &json!({"mirrors": {"r:5000": {"endpoint": ["http://r:5000"]}}}),
            crate::node::registries::DefaultEndpoint::Enabled,
        );
        facts.registries.on_disk = if applied { folders.clone() } else { Default::default() };
        facts.registries.expected = Some(folders);
    }

    fn dead(facts: &mut NodeFacts, only_http: bool) {
        let endpoints =
            vec![EndpointCheck { url: "https://r:5000/v2/".into(), way: String::new(), failure: Some("no".into()) }];
        facts.registries.private.push(Registry {
            host: "r:5000".into(),
            endpoints,
            only_http,
            holds_sandbox_image: true,
        });
    }

    #[rustfmt::skip]
    #[test]
    fn cases() {
        const NO_PAUSE: &str = "failed to get sandbox image \"r/rancher/pause:1\": failed to pull image: unexpected EOF";
        const NO_ETCD: &str = "failed to pull image \"r/rancher/hardened-etcd:1\": manifest unknown";
        const UNKNOWN_PAUSE: &str = "failed to pull image \"r/rancher/pause:1\": manifest unknown";
        fn has_pause(facts: &mut NodeFacts) { facts.registries.stored_sandbox_image = Some("r/rancher/pause:1".into()) }
        check(CHECKS, &[
            (Id::PauseImageMissing, Node(|_| (), NO_PAUSE), Node(has_pause, NO_PAUSE)),
            (Id::RegistryImageMissing, Node(has_pause, NO_ETCD), Node(has_pause, UNKNOWN_PAUSE)),
            (Id::RegistryHttpMismatch, Log(HTTP), Node(|it| mirrored(it, true), HTTP)),
            (Id::RegistryHttpMismatch, Node(|it| dead(it, true), ""), Log(concat!(failed!("server gave HTTP response to HTTPS client"), "\"\nPullImage \"r:5000/rancher/etcd:1\" returns image reference"))),
            (Id::RegistryHttpMismatch, Log("Failed to get image from endpoint: Get \"https://r/v2/\": dial tcp 192.0.2.1:443: connect: connection refused"), Log("Failed to get image from endpoint: Get \"https://index.docker.io/v2/\": dial tcp 192.0.2.1:443: connect: connection refused")),
            (Id::RegistryHttpMismatch, Log("http: server gave HTTP response to HTTPS client"), Log("failed calling webhook: Post \"https://a.svc:443/x\": server gave HTTP response to HTTPS client")),
            (Id::RegistryHttpMismatch, Node(|it| dead(it, true), HTTP), Node(|it| { dead(it, true); it.registries.private[0].holds_sandbox_image = false }, "")),
            (Id::ImagePullSlow, Log("PullImage \"app:1\""), Log("time=\"2026-01-01T00:00:00Z\" PullImage \"etcd:1\"\n2026-01-02T00:00:00Z a systemd[1]: rke2-server.service: Failed with result 'oom-kill'")),
            (Id::RegistryTls, Log(failed!("x509: certificate signed by unknown authority")), Log("Get \"https://a:6443\": x509: certificate signed by unknown authority")),
            (Id::RegistryRateLimit, Log(failed!("429 Too Many Requests - Server message: toomanyrequests")), Log("GET /api: 429 Too Many Requests")),
            (Id::RegistryLoginRefused, Log(failed!("pull access denied, repository does not exist")), Log("https://127.0.0.1:6444/cacerts: 401 Unauthorized")),
            (Id::RegistryUnreachable, Log(failed!("dial tcp: lookup r: no such host")), Log("dial tcp 127.0.0.1:2379: connection refused")),
            (Id::RegistryUnreachable, Node(|it| dead(it, false), ""), Node(|it| dead(it, true), "")),
            (Id::AirgapImagesLost, Node(|it| it.registries.has_image_archives = true, failed!("no such host")), Node(|_| (), failed!("no such host"))),
            (Id::ImagePullSlow, Log(BEGUN), Log(concat!(failed!("not found"), "\nPullImage \"r:5000/rancher/etcd:1\""))),
            (Id::ImagePullSlow, Node(|_| (), BEGUN), Log("PullImage \"docker.io/a/b:1\"\nPullImage \"a/b:1\" returns image reference \"sha256:0\"")),
            (Id::RegistriesInvalid, Log("Using private registry config file at /r.yaml\nlevel=fatal msg=\"yaml: line 3: mapping values are not allowed\""), Log("level=fatal msg=\"yaml: line 3: x\"")),
            (Id::RegistriesInvalid, Node(|it| it.registries.settings = json!({"mirrors": {"configs": {"r": {}}}}), ""), Node(|it| it.registries.settings = json!({"configs": {"r": {"auth": null}}}), "")),
            (Id::RegistriesWillRevert, Node(|it| (it.registries.settings, it.registries.planned) = (json!({"mirrors": {}}), Some(json!({}))), ""), Node(|it| it.registries.settings = json!({"mirrors": {}}), "")),
            (Id::RegistriesNotInEffect, Node(|it| mirrored(it, false), ""), Node(|it| mirrored(it, true), "")),
            (Id::RegistriesDiffer, Peers(|it| drop(it.registries.insert("configs.r.tls".into(), "1".into()))), Peers(|it| it.critical.clear())),
        ]);
    }
}
