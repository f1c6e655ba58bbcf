use super::*;
use crate::host::fake::FakeHost;

const CONFIG: &str = "/etc/rancher/rke2/config.yaml";

fn server(flags: &str, environment: &[&str]) -> FakeHost {
    FakeHost::default().running("rke2-server", &format!("/usr/bin/rke2 server {flags}"), environment)
}

fn detect(host: &FakeHost) -> Rc<Node> {
    host.answer(Node::require).unwrap()
}

#[test]
fn the_variable_names_the_config_file_before_the_first_flag_does() {
    let cases: [(&str, &[&str], &str); 4] = [
        ("--config /flag.yaml", &["RKE2_CONFIG_FILE=/variable.yaml"], "/variable.yaml"),
        ("--config /flag.yaml", &["RKE2_CONFIG_FILE="], "/flag.yaml"),
        ("-c /first.yaml --config=/second.yaml", &[], "/first.yaml"),
        ("", &[], CONFIG),
    ];
    for (flags, environment, expected) in cases {
        assert_eq!(detect(&server(flags, environment)).config_file, expected, "{flags} {environment:?}");
    }
}

#[test]
fn the_data_directory_comes_from_a_flag_then_a_file_then_a_variable() {
    let cases = [
        ("-d /flag", "data-dir: /file", "/flag"),
        ("", "data-dir: /file", "/file"),
        ("", "", "/variable"),
        ("", "data-dir: /first\ntoken: a\ndata-dir: /last", "/last"),
        ("", "data-dir: /first\n---\ndata-dir: /ignored", "/first"),
    ];
    for (flags, text, expected) in cases {
        let host = server(flags, &["RKE2_DATA_DIR=/variable"]).file(CONFIG, text);
        assert_eq!(detect(&host).data_dir, expected, "{flags} {text}");
    }
}

#[test]
fn only_a_server_with_a_member_of_its_own_has_etcd() {
    let k3s = || FakeHost::default().running("k3s", "/usr/local/bin/k3s server", &[]);
    let db = |path| format!("/var/lib/rancher/k3s/server/db/{path}");
    let cases = [
        (server("", &[]), true),
        (server("--datastore-endpoint postgres://db.example.com", &[]), false),
        (server("", &["RKE2_DATASTORE_ENDPOINT=postgres://db.example.com"]), false),
        (server("--disable-etcd --debug", &[]), false),
        (server("--disable-etcd=true", &[]), false),
        (server("--disable-etcd=false", &[]).file(CONFIG, "disable-etcd: true"), true),
        (k3s(), false),
        (k3s().file("/etc/rancher/k3s/config.yaml", "cluster-init: true"), true),
        (k3s().file("/etc/rancher/k3s/config.yaml", "cluster-init: true").file(&db("state.db"), ""), false),
        (k3s().running("k3s", "k3s server", &["K3S_URL=https://a:6443"]).file(&db("state.db"), ""), true),
        (k3s().running("k3s", "k3s server --server https://a:6443", &["K3S_DATASTORE_ENDPOINT=mysql://b"]), false),
        (k3s().file(&db("etcd/name"), "a-1"), true),
        (k3s().file(&db("etcd/name"), "a-1").file(&db("state.db"), ""), false),
        (k3s().file(&db("etcd/member/wal/0.wal"), "").file(&db("state.db"), ""), true),
    ];
    for (row, (host, expected)) in cases.iter().enumerate() {
        assert_eq!(detect(host).etcd, *expected, "row {row}");
    }
}

#[test]
fn a_unit_of_k3s_has_any_name_and_its_command_gives_the_role() {
    let cases = [
        ("k3s", "/usr/local/bin/k3s server", Some(Role::Server)),
        ("k3s", "/usr/local/bin/k3s agent", Some(Role::Agent)),
        ("k3s", "/bin/sh -c start", Some(Role::Server)),
        ("k3s-edge", "/opt/bin/k3s --data-dir /d agent --node-name server", Some(Role::Agent)),
        ("k3s-agent", "/opt/bin/k3s --debug server", Some(Role::Server)),
        ("k3s-backup", "/usr/local/bin/k3s etcd-snapshot save --name server", None),
        ("k3s-exporter", "/usr/bin/exporter server", None),
    ];
    for (unit, command, expected) in cases {
        let host =
            FakeHost::default().running(unit, command, &[]).file(&format!("/etc/systemd/system/{unit}.service"), "");
        let node = host.answer(Node::detect).unwrap();
        assert_eq!(node.as_ref().map(|node| node.role), expected, "{unit}: {command}");
        assert!(node.is_none_or(|node| node.unit == UnitName::service(unit) && node.product == "k3s"));
        let restart =
            |view: &View| crate::node::service::change(view, &UnitName::service(unit), crate::host::Verb::Restart);
        assert_eq!(host.answer(restart).unwrap().disruption().is_some(), expected.is_some(), "{unit}: {command}");
    }
}

#[test]
fn the_tools_of_k3s_are_where_it_has_unpacked_them() {
    let moved = || FakeHost::default().running("k3s", "k3s server --data-dir /d", &[]);
    let (own, usual) = ("/d/data/current/bin/kubectl", "/var/lib/rancher/k3s/data/current/bin/kubectl");
    for (host, expected) in
        [(moved(), own), (moved().file(usual, ""), usual), (moved().file(usual, "").file(own, ""), own)]
    {
        assert_eq!(detect(&host).tool("kubectl"), expected);
    }
}

#[test]
fn the_running_release_is_read_from_the_link_to_the_tools_where_that_names_it() {
    let cases = [
        ("v1.31.8-rke2r1-0123456789ab", "v1.31.8+rke2r1"),
        ("v1.34.0-rc2-rke2r12-0123456789ab", "v1.34.0-rc2+rke2r12"),
        ("v9-custom-0123456789ab", "installed"),
        ("0123456789abcdef", "installed"),
    ];
    for (folder, expected) in cases {
        let host = FakeHost::server().link("/var/lib/rancher/rke2/bin", &format!("data/{folder}/bin"));
        let host = host.command("--version", "rke2 version installed");
        let release = |host: FakeHost| host.answer(|view| Node::require(view)?.running_release(view)).unwrap().unwrap();
        assert_eq!([release(host.clone()), release(host.starting())], [expected, "installed"]);
    }
}
