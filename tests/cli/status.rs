//! `status` on hosts without etcd. `tests/cluster/quorum.rs` has it on real clusters.

use crate::support::Sandbox;

#[test]
fn equal_workers_share_a_line_and_an_expired_certificate_is_unhealthy() {
    let sandbox = crate::certs::node("rke2-agent");
    sandbox.hosts(&["w-1", "w-2", "w-3"]);
    let ran = sandbox.run("status -i hosts.yaml -l local").exits(3).says("nothing is known of quorum");
    let rows: Vec<&str> = ran.stdout.lines().filter(|line| line.contains("worker")).collect();
    assert!(
        matches!(rows[..], [row] if row.starts_with("w-1, w-2, w-3") && row.ends_with("failing: kubelet, certificates")),
        "{rows:?}"
    );
    sandbox.run("status -i hosts.yaml -l local -v").says("client-kubelet.crt has expired");
    let json = sandbox.run("status -i hosts.yaml -l w-2 -o json").exits(3).json();
    let host = &json["hosts"][0];
    assert_eq!(json["clusters"], serde_json::json!([]));
    assert_eq!(
        serde_json::json!([host["name"], host["distribution"], host["role"], host["healthy"]]),
        serde_json::json!(["w-2", "rke2", "agent", false])
    );
}

#[test]
fn looking_at_no_host_is_an_error() {
    let sandbox = Sandbox::new();
    for command in ["status -i hosts.yaml", "doctor -i hosts.yaml", "certs -i hosts.yaml", "exec -i hosts.yaml -- true"]
    {
        sandbox.run(command).exits(2).says("only `connection: local` hosts").says("--limit");
    }
}

#[test]
fn a_host_that_is_no_node_is_no_finding() {
    let sandbox = Sandbox::new();
    sandbox.program("bin/systemctl", "exit 1");
    sandbox.run("status -i hosts.yaml -l here").exits(0).says("not a node");
}
