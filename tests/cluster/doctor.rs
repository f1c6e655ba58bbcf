//! `doctor` on faults in company. `Lab::fault` checks it on each fault that any other test causes.

use std::collections::BTreeSet;

use crate::lab::{DATA, Lab, NODES, SERVERS, causes, lab, on, try_on};
use crate::support::eventually;

/// All but what the nodes' own programs keep writing. runc uses /tmp for each liveness probe of the API server.
fn files() -> Vec<String> {
    let list = format!(
        "find /etc /root /home /tmp /usr/local /var/lib/rkefix /run/rkefix /var/lib/rancher/agent {DATA}/server/tls \
         {DATA}/server/manifests {DATA}/agent/etc/containerd ! -path /tmp ! -name 'runc-process*' -printf '%p %T@ %s\\n' 2>/dev/null; true"
    );
    NODES.iter().map(|host| on(host, &list)).collect()
}

#[test]
#[ignore = "too slow for CI; `make test-slow` runs it"]
fn a_slow_pull_is_a_wait_and_three_faults_are_fixed_at_once() {
    let cluster = Lab::up("");
    cluster.run("doctor").exits(0).never_says("not checked");
    cluster.run("doctor --fix").exits(0).never_says("Repair:");

    cluster.fault("slow-pull");
    let waiting = cluster.run("doctor").exits(0).says("warning[image-pull-slow] server-3").says("fix: Wait");
    waiting.says("hardened-etcd:lab has taken").says("etcd is not running").never_says("cert-rotate");
    cluster.run("collect --to evidence.tar.gz").exits(0);
    cluster.sandbox.run("doctor --bundle evidence.tar.gz").exits(0).says("warning[image-pull-slow] server-3");
    on("services", "rm /run/throttle");
    eventually("the start to end", || !cluster.run("doctor").all().contains("warning[image-pull-slow]"));
    cluster.await_servers();

    lab(&["break", "stale-checksum", "etcd-image-missing", "full-disk"]).exits(0);
    let chain = "etcd is not running|The API server does not answer|RKE2 has not come up|Rancher waits";
    let before = files();
    let planned = cluster.run("doctor --fix --dry-run").exits(3).says("will change");
    chain.split('|').fold(planned, |ran, link| ran.says(link)).says("-e registry_url=http://198.18.0.5:5000");
    assert_eq!(cluster.errors_in_an_archive(), cluster.errors());
    assert_eq!(files(), before);
    cluster.run("doctor --fix --dry-run -e registry_url=http://198.18.0.5:5001").says("skipping registry-fix");
    let fixed = cluster.run("doctor --fix -o json -e agent_steady_for=8s -e restart_timeout=150s").exits(0);
    let order: Vec<_> = (0..4).map(|run| fixed.json()["repairs"][run]["playbook"].clone()).collect();
    assert_eq!(order, ["disk-grow", "disk-clean", "registry-fix", "cluster-agent-fix"]);
    fixed.never_says(&cluster.variable("registry_password")).never_says(&cluster.variable("rancher_token")[..20]);
    cluster.run("doctor").exits(0);
}

#[test]
#[ignore = "too slow for CI; `make test-slow` runs it"]
fn faults_on_top_of_each_other_keep_their_causes_without_the_api() {
    let mut cluster = Lab::up("");
    cluster.spoil();
    let faults =
        ["search-domain", "empty-cacerts", "http-registry", "full-disk", "unprepared-host", "expired-probe-certs"];
    lab(&[&["break", "new-node"], &faults[..]].concat()).exits(0);
    let mut expected: BTreeSet<String> = faults.iter().flat_map(|fault| causes(fault)).map(|id| (*id).into()).collect();
    assert_eq!(cluster.errors(), expected, "{}", cluster.run("doctor").all());
    assert_eq!(cluster.errors_in_an_archive(), expected);

    for server in SERVERS {
        on(server, &format!("mv {DATA}/agent/pod-manifests/kube-apiserver.yaml /opt"));
    }
    eventually("the API to stop", || {
        SERVERS.iter().all(|it| try_on(it, "curl -sk https://127.0.0.1:6443").code == Some(7))
    });
    let before = files();
    expected.insert("unexplained-failure".into());
    assert_eq!(cluster.errors(), expected, "{}", cluster.run("doctor").all());
    let ran = cluster.run("doctor -vvv").exits(3).says("The API server does not answer, and no rule explains it");
    ran.says("not checked: node conditions").says("info[not-a-node] new-1");
    assert_eq!(files(), before);
}
