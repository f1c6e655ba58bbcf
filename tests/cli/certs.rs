//! `certs` and the plan of `cert-rotate` on layouts that the lab does not have.

mod server;

use rcgen::{CertificateParams, DnType, KeyPair};
use time::{Duration, OffsetDateTime};

use crate::support::{Sandbox, items, text};

/// As a component makes one for itself, after the lines with which curl would describe it.
fn certificate(from_days: i64, to_days: i64) -> String {
    let mut params = CertificateParams::default();
    let now = OffsetDateTime::now_utc();
    (params.not_before, params.not_after) = (now + Duration::days(from_days), now + Duration::days(to_days));
    params.distinguished_name.push(DnType::CommonName, "localhost@1");
    let date =
        |time: OffsetDateTime| jiff::Timestamp::from_second(time.unix_timestamp()).unwrap().strftime("%b %d %T %Y GMT");
    let (start, end) = (date(params.not_before), date(params.not_after));
    let pem = params.self_signed(&KeyPair::generate().unwrap()).unwrap().pem();
    format!("* subject: CN=localhost@1\n* start date: {start}\n* expire date: {end}\n{pem}")
}

/// A node whose `unit` is active with its data under the sandbox, and on which no port answers.
pub fn node(unit: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.program("bin/curl", "exit 7");
    sandbox.program("bin/systemctl", &format!(r#"shift 3; for unit; do
        printf 'Id=%s\n' "$unit"
        if [ "$unit" = {unit}.service ]; then
            printf 'LoadState=loaded\nActiveState=active\nExecStart={{ argv[]=/bin/x agent --config $ROOT/config.yaml ; }}\n\n'
        else printf 'LoadState=not-found\nActiveState=inactive\n\n'; fi
    done"#));
    sandbox
        .write("config.yaml", "data-dir: /nowhere")
        .write("config.yaml.d/9-moved.YML", r#"{"data-dir": "$ROOT/data"}"#);
    sandbox.write("data/agent/server-ca.crt", &certificate(-3640, 10));
    sandbox.write("data/agent/client-kubelet.crt", &(certificate(-400, -1) + &certificate(-400, 3000)));
    sandbox.write("data/agent/serving-kubelet.crt", &certificate(-1, 300));
    sandbox
}

#[test]
fn certs_reads_a_k3s_node_with_a_moved_data_directory() {
    let sandbox = node("k3s-agent");
    sandbox
        .write("data/agent/client-k3s-controller.crt", &certificate(2, 400))
        .write("data/agent/client-kube-proxy.crt", "damaged");
    sandbox.write("data/agent/tls-1700000000/client-kubelet.crt", &certificate(-800, -400));
    let json = sandbox.run("certs -i hosts.yaml -l here -o json").exits(3).json();
    let listed: Vec<String> = items(&json["certificates"])
        .map(|found| format!("{} {}", text(&found["path"]).rsplit('/').next().unwrap(), text(&found["status"])))
        .collect();
    let expected = [
        "client-kube-proxy.crt unreadable",
        "client-kubelet.crt expired",
        "server-ca.crt expiring",
        "serving-kubelet.crt ok",
        "client-k3s-controller.crt not_yet_valid",
    ];
    assert_eq!(listed, expected);
}

#[test]
fn the_plan_for_k3s_speaks_only_of_k3s() {
    node("k3s-agent")
        .run("apply cert-rotate -i hosts.yaml -l here --dry-run")
        .exits(0)
        .says("restart k3s-agent (disrupts the node)")
        .says("`k3s certificate rotate-ca`")
        .never_says("RKE2");
}

#[test]
fn an_expiring_ca_is_reported_and_not_touched() {
    let ran = node("rke2-agent")
        .run("apply cert-rotate -i hosts.yaml -l here --dry-run -o json")
        .exits(0)
        .says("never replaces a CA");
    assert_eq!(
        ran.diffs().iter().map(|[.., diff]| &**diff).collect::<Vec<_>>(),
        ["restart rke2-agent (disrupts the node)\n"]
    );
}

#[test]
fn a_node_with_a_skewed_clock_is_refused() {
    let sandbox = node("rke2-agent");
    sandbox.program("bin/date", "echo $(($(/bin/date +%s) - 7200)) +0000");
    sandbox.run("apply cert-rotate -i hosts.yaml -l here -o json").exits(1).has_hosts("here=refused").says("behind");
}
