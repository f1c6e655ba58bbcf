//! Inventories of other tools, and files as people save them. Nothing here connects to a host.

use crate::support::{Ran, Sandbox, items, text};

/// Each host as `name address port user groups`, by name.
fn hosts(ran: Ran) -> Vec<String> {
    let json = ran.exits(0).json();
    let line = |host: &serde_json::Value| {
        let mut groups: Vec<&str> = items(&host["groups"]).map(text).collect();
        groups.sort();
        format!(
            "{} {} {} {} {}",
            text(&host["name"]),
            text(&host["address"]),
            host["port"],
            host["user"],
            groups.join(",")
        )
        .replace('"', "")
    };
    let mut lines: Vec<String> = items(&json["hosts"]).map(line).collect();
    lines.sort();
    lines
}

fn resolve(content: &[u8]) -> Ran {
    Sandbox::new().write_bytes("inventory", content).run("inventory -i inventory -o json")
}

const INI: &str = r#"; hosts
lone:2200 note="a b" unused={{hostvars.x.y}}/z  # why
[servers]  # the first
cp-[01:02] ansible_user=core
[2001:db8::1]:2222
[agents]
w ansible_host='{{ inventory_hostname }}.{{ zone }}'
[prod:children]
servers
agents
[prod:vars]
ansible_user = "ops"
ansible_port=22 # usual
zone=example.com
[servers:vars]
ansible_port=2022
"#;
const YAML: &str = "
all:
  hosts: {'lone:2200': {unused: '{{ lookup(\"pipe\", nothing) }}'}}
  children:
    prod:
      vars: {ansible_user: ops, ansible_port: '22', zone: example.com, key: !vault abc}
      children:
        servers:
          vars: {ansible_port: 2022}
          hosts:
            cp-[01:02]: {<<: {ansible_user: core}}
            '2001:db8::1': {ansible_port: 2222}
        agents:
          hosts:
            w: {ansible_host: '{{ inventory_hostname }}.{{ zone }}'}
";
const LISTED: &str = r#"{"_meta": {"hostvars": {"lone": {"ansible_port": 2200},
  "cp-01": {"ansible_port": 2022, "ansible_user": {"__ansible_unsafe": "core"}}, "cp-02": {"ansible_port": 2022, "ansible_user": "core"},
  "2001:db8::1": {"ansible_port": 2222, "ansible_user": "ops"}, "w": {"ansible_host": "w.example.com", "ansible_port": 22, "ansible_user": "ops"}}},
 "all": {"children": ["ungrouped", "prod"]}, "ungrouped": {"hosts": ["lone"]}, "prod": {"children": ["servers", "agents"]},
 "servers": {"hosts": ["cp-01", "cp-02", "2001:db8::1"]}, "agents": {"hosts": ["w"]}}"#;
const NATIVE: &str = "
groups:
  prod: {hosts: ['cp-[01:02]', w, '2001:db8::1'], ssh: &login {user: ops, port: '22'}}
  servers: {hosts: ['cp-[01:02]', '2001:db8::1'], ssh: {<<: *login, port: 2022}, vars: }
  agents: [w]
hosts:
  lone: {ssh: {port: 2200, sudo: no}}
  cp-[01:02]: {ssh: {user: core}}
  '2001:db8::1': {ssh: {port: 2222}}
  w: {address: w.example.com}
";

/// As an editor on Windows may save it.
fn resaved(text: &str) -> [Vec<u8>; 4] {
    let crlf = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| crlf.encode_utf16().flat_map(bytes).collect();
    [text.into(), crlf.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
}

#[test]
fn every_format_gives_the_same_hosts_however_it_was_saved() {
    let expected = [
        "2001:db8::1 2001:db8::1 2222 ops prod,servers",
        "cp-01 cp-01 2022 core prod,servers",
        "cp-02 cp-02 2022 core prod,servers",
        "lone lone 2200 null ",
        "w w.example.com 22 ops agents,prod",
    ];
    for content in [INI, YAML, LISTED, NATIVE].into_iter().flat_map(resaved) {
        assert_eq!(hosts(resolve(&content)), expected, "{}", String::from_utf8_lossy(&content));
    }
}

#[test]
fn a_directory_and_the_corners_of_ini_read_as_in_ansible() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "i/a",
        "[g]\na:2201 ansible_user=None ansible_become=0 # “why”\n[k]\na:2202\n[k:vars]\nansible_port=22\t# x",
    );
    sandbox.write("i/site/hosts", "[k]\nb").write("i/vars.yml", "k: {vars: {ansible_user: u}}");
    assert_eq!(hosts(sandbox.run("inventory -i i -o json")), ["a a 2201 null g,k", "b b 22 u k"]);
}

#[test]
fn lists_of_hosts_and_of_nodes() {
    let expected = ["a a null null ", "b b 22 null "];
    for list in ["a\n\n# c\nb:22", "a\rb:22\r", "- a\n- b:22", r#"["a", "b:22"]"#] {
        assert_eq!(hosts(resolve(list.as_bytes())), expected);
    }
    assert_eq!(hosts(Sandbox::new().run("inventory -i a,b:22, -o json")), expected);
    let nodes = r#"{"apiVersion": "v1", "kind": "List", "items": [
      {"kind": "Node", "metadata": {"name": "a", "labels": {"node-role.kubernetes.io/etcd": "true"}},
       "status": {"addresses": [{"type": "Hostname", "address": "a"}, {"type": "InternalIP", "address": "192.0.2.1"}]}},
      {"kind": "Node", "metadata": {"name": "b", "labels": {"kubernetes.io/os": "windows"}}}]}"#;
    assert_eq!(hosts(resolve(nodes.as_bytes()).says("Windows nodes are left out")), ["a 192.0.2.1 null null etcd"]);
}

#[test]
fn variables_rank_as_in_ansible_and_reach_playbooks() {
    let sandbox = Sandbox::new();
    sandbox.write("inv/hosts", "[local]\nme ansible_connection=local c=host d=host list=\"['x', 1]\"\n[top:children]\nlocal\n[local:vars]\na=inline\nb=child\n[top:vars]\nb=parent");
    sandbox.write(
        "inv/group_vars/all.yml",
        "a: file\nc: file\nbroken: '{{ nothing }}'\ne: '{{ lookup(\"env\", \"HOME\") }}'",
    );
    sandbox
        .write("inv/group_vars/top/vault.yml", "$ANSIBLE_VAULT;1.1;AES256\n00")
        .write("inv/host_vars/me/d.yaml", "d: '{{ a }}!'");
    sandbox.playbook("steps:\n  - assert: a ~ b ~ c ~ d ~ list[0] ~ e[0] == 'filechildhostfile!x/'");
    sandbox.run("apply play.yaml -i inv --dry-run").exits(0).says("vault.yml is encrypted");
    sandbox.playbook("steps:\n  - assert: broken").run("check play.yaml -i inv/hosts").exits(2).says("all.yml:3:13");
}

#[test]
fn imported_ssh_arguments_are_passed_on_and_called_out() {
    let sandbox = Sandbox::new();
    sandbox.program("bin/ssh", "echo \"$*\" >>$ROOT/ssh; exit 255");
    let arguments = "-o StrictHostKeyChecking=no -o ControlPath=/x -J b.invalid -A";
    sandbox.write(
        "hosts",
        &format!(
            "a.invalid ansible_ssh_common_args='{arguments}' ansible_private_key_file=~/k ansible_become_pass=S3CRET"
        ),
    );
    sandbox
        .run("certs -i hosts -vvv")
        .exits(4)
        .says("switch host-key checks off")
        .says("`-A` is left out")
        .never_says("S3CRET");
    let passed = sandbox.read("ssh").unwrap();
    assert!(
        passed.contains("/k -J b.invalid -o StrictHostKeyChecking=no -- a.invalid") && !passed.contains("/x"),
        "{passed}"
    );
}

#[test]
fn a_flaw_is_named_with_its_place() {
    let cases = [
        ("[a]\nx y", "inventory:2:1"),
        ("[a:childs]\nb", "did you mean `children`"),
        ("[webs]\nx\n[web:vars]\nk=v", "did you mean `webs`"),
        ("[a:children]\nb\n[b:children]\na\n[a]\nx", "contains itself"),
        ("x ansible_port=high", "whole number"),
        ("x ansible_host=-oProxyCommand=id", "cannot start with `-`"),
        ("x ansible_user='{{ who }}'", "undefined variable `who`"),
        ("x ansible_user=“ops”", "typographic"),
        ("all:\n  host: {x: }", "did you mean `hosts`"),
        ("plugin: aws_ec2", "ansible-inventory"),
        ("[empty]", "no hosts"),
    ];
    for (content, fragment) in cases {
        resolve(content.as_bytes()).exits(2).says(fragment);
    }
}

#[test]
fn playbooks_variables_and_a_hosts_yaml_may_be_saved_in_any_way() {
    let playbook = "hosts: local\ninputs: {n: {type: integer}, word: {}, on: {type: boolean}, empty: {default: d}}\nsteps:\n  \
        - file: &f {path: $ROOT/a, mode: 0644, owner: , content: \"{{ n + 1 }} {{ word }} {{ on }} {{ empty }}\"}\n  \
        - file: {<<: *f, path: $ROOT/b}\n  - yaml: {path: $ROOT/node.yaml, merge: {tls: true, port: 22}}\n";
    for form in 0..4 {
        let sandbox = Sandbox::new();
        let node = &resaved("tls: yes # why\nport: 22\n")[form];
        sandbox
            .write_bytes("play.yaml", &resaved(&playbook.replace("$ROOT", &sandbox.root()))[form])
            .write_bytes("node.yaml", node);
        sandbox.write_bytes("vars", &resaved("n: '7'\nword: no\non: yes\nempty:\n")[form]);
        sandbox.apply("-e @vars").exits(0).has_steps("changed changed ok").says("mode 0644");
        assert_eq!(sandbox.read("b").unwrap(), "8 no true d");
    }
}
