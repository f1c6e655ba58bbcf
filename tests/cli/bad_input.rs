//! Bad input exits 2 with its place and cause, before any connection.

use crate::support::Sandbox;

/// Any attempt to connect leaves a file behind.
fn watched() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.program("bin/ssh", "touch $ROOT/connected; exit 255");
    sandbox
        .write("hosts.yaml", "hosts: [node-1]\nvars: {site: {name: a}}\n")
        .write("play.yaml", "steps:\n  - query: id\n");
    sandbox
}

#[track_caller]
fn refused(sandbox: &Sandbox, flags: &str, fragments: &[&str]) {
    let ran = fragments.iter().fold(sandbox.apply(flags).exits(2), |ran, fragment| ran.says(fragment));
    assert_eq!(ran.stdout, "");
    assert_eq!(sandbox.read("connected"), None);
}

#[test]
fn a_flaw_of_one_host_among_many_alike_is_found() {
    let sandbox = Sandbox::new();
    sandbox.write("hosts", "a[1:9] rack=1 m=644\nb rack=2 m=644\nc rack=1 m=999");
    sandbox.write("play.yaml", "steps: [file: {path: /x, mode: '{{ m }}'}]");
    sandbox.run("check play.yaml -i hosts").exits(2).says("`999` is not an octal mode");
}

#[test]
fn the_watch_sees_a_connection() {
    let sandbox = watched();
    sandbox.apply("").exits(4);
    assert!(sandbox.read("connected").is_some());
}

#[test]
fn playbooks() {
    let bomb: String = (1..12).map(|n| format!("  a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    let bomb = format!("vars:\n  a0: &a0 x\n{bomb}steps: []\n");
    let deep = format!("vars: {}{}", "[".repeat(100), "]".repeat(100));
    let cases: &[(&str, &[&str])] = &[
        ("", &["play.yaml:1:1", "empty"]),
        ("stepz: []", &["play.yaml:1:1", "did you mean `steps`?"]),
        (
            "steps:\n  - file: {path: /a, contnet: x}",
            &["play.yaml:2:22", "- file: {path: /a, contnet: x}", "did you mean `content`?"],
        ),
        ("steps:\n  - flie: {path: /a}", &["play.yaml:2:5", "did you mean `file`?"]),
        ("steps:\n  - file: {path: '{{ site.name }}', content: x}", &["play.yaml:2:18", "must start with `/`"]),
        (
            "steps:\n  - query: 'echo {{ stie }}'",
            &["play.yaml:2:21", "undefined variable `stie`", "did you mean `site`?"],
        ),
        ("steps:\n  - query: 'echo {{ site.nmae }}'", &["undefined variable `site.nmae`", "did you mean `name`?"]),
        (
            "steps:\n  - query: id\n    when: later.code\n  - query: id\n    register: later",
            &["play.yaml:3:11", "`later`"],
        ),
        ("steps:\n  - query: id\n    register: r\n  - query: '{{ r.stdout }} {{ nope }}'", &["play.yaml:4:", "`nope`"]),
        ("steps:\n  - query: id\n    when: node.rol", &["play.yaml:3:16", "did you mean `role`?"]),
        ("vars: {n: ~}\nsteps:\n  - file: {path: /a, content: '{{ n }}', mode: 644}", &["`content` has no value"]),
        ("inputs:\n  zone: {type: string}\nsteps:\n  - query: id", &["play.yaml:2:3", "`zone` is missing", "-e zone="]),
        ("steps:\n\t- query: id", &["play.yaml:2:1", "tab"]),
        (&bomb, &["play.yaml:", "aliases"]),
        (&deep, &["play.yaml:1:", "nested deeper"]),
        ("steps:\n  - command: {run: id}", &["play.yaml:2:5", "needs a guard"]),
        ("steps:\n  - file: {path: /a, content: x, mode: 0999}", &["play.yaml:2:40", "octal"]),
        (
            "steps:\n  - query: id\n    notify: restrat\nhandlers:\n  - {name: restart, query: id}",
            &["did you mean `restart`?"],
        ),
        ("steps:\n  - query: id\nverify:\n  - file: {path: /a, content: x}", &["play.yaml:4:5", "read-only"]),
        ("steps:\n  - query: id\n    query: ls", &["play.yaml:3:5", "twice"]),
        ("steps:\n  - file: {path: {{ a }}}", &["needs quotes"]),
        ("- include: play.yaml", &["play.yaml:1:1", "mapping"]),
        ("steps:\n  - include: play.yaml\n  - include: play.yaml", &["include itself"]),
        ("vars: {a: '{{ a }}'}\nsteps:\n  - query: '{{ a }}'", &["defined by itself"]),
        (
            "steps:\n  - query: '{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}'",
            &["play.yaml:2:", "limit of 2000000 instructions"],
        ),
        ("steps:\n  - file: {path: /a, src: missing.txt}", &["play.yaml:2:27", "missing.txt"]),
    ];
    for (playbook, fragments) in cases {
        refused(watched().write("play.yaml", playbook), "", fragments);
    }
}

#[test]
fn inventories() {
    let cases: &[(&str, &[&str])] = &[
        ("", &["hosts.yaml:1:1", "empty"]),
        ("hosts:\n  a: {adress: b}", &["hosts.yaml:2:7", "did you mean `address`?"]),
        ("hosts:\n  a: {address: -oProxyCommand=x}", &["hosts.yaml:2:16", "cannot start with `-`"]),
        ("hosts:\u{a0}[a]", &["hosts.yaml:1:7", "no-break space"]),
        ("```yaml\nhosts: [a]\n```", &["Markdown fence"]),
        ("hosts: ['a;b']", &["hosts.yaml:1:9", "';'"]),
        ("hosts: ['w[0:99999999]']", &["hosts.yaml:1:9", "limit"]),
        ("hosts: [a]\nssh: {port: 70000}", &["hosts.yaml:2:13", "from 0 to 65535"]),
        ("hosts:a", &["hosts.yaml:1:1", "`hosts:` is not followed by a space"]),
        ("hosts:[a, b]", &["hosts.yaml:1:1", "`hosts:` is not followed by a space"]),
        ("[g]\na\n[g:vars]\nansible_group_priority=high", &["hosts.yaml:4:1", "a whole number"]),
        ("a ansible_ssh_args=-J", &["hosts.yaml:1:1", "`-J` needs a value"]),
        ("hosts: [a]\nssh: {host_keys: stirct}", &["did you mean `strict`?"]),
    ];
    for (inventory, fragments) in cases {
        refused(watched().write("hosts.yaml", inventory), "", fragments);
    }
}

#[test]
fn arguments() {
    refused(&watched(), "-e stie=1", &["no input or variable"]);
    refused(&watched(), "-e site", &["KEY=VALUE"]);
    refused(&watched(), "-e @missing.yaml", &["missing.yaml"]);
    refused(watched().write("vars.yaml", ""), "-e @vars.yaml", &["holds no variables"]);
    refused(&watched(), "--limit node-2", &["matches no host", "did you mean `node-1`?"]);
    refused(&watched(), "--limit !node-1", &["leaves no host"]);
    watched().run("apply cert-rotate -i hosts.yaml -e renew_within=soon").exits(2).says("input `renew_within`");
    watched().run("apply cert-rotat -i hosts.yaml").exits(2).says("did you mean `cert-rotate`?");
}

#[test]
fn all_errors_come_at_once() {
    refused(
        watched().write("play.yaml", "nmae: x\nsteps:\n  - flie: {}\n  - line: {path: /a}"),
        "",
        &["nmae", "flie", "`line` is missing"],
    );
}

#[test]
fn a_variable_that_is_not_utf8_is_named() {
    let value: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(b"S3CRET\xff");
    let cases = [
        ("inputs: {s: {}}\nsteps: [note: '{{ s }}']", "RKEFIX_VAR_S", 2),
        ("inputs: {s: {default: a}}\nsteps: [note: '{{ s }}']", "RKEFIX_VAR_s", 2),
        ("steps: [note: \"{{ lookup('env', 'S') }}\"]", "S", 2),
        ("steps: [query: id]", "RKEFIX_SUDO_PASSWORD", 1),
    ];
    for (playbook, variable, code) in cases {
        let sandbox = Sandbox::new();
        sandbox.program("bin/sudo", "echo \"$3\"; read -r _");
        sandbox.write("hosts.yaml", "groups: {local: {hosts: {a: {connection: local, ssh: {sudo: true}}}}}");
        let ran = crate::support::run(sandbox.playbook(playbook).applying("").env(variable, value));
        ran.exits(code).says(&format!("the value of {variable} is not UTF-8")).never_says("S3CRET");
    }
}

#[test]
fn a_damaged_record_of_a_pending_restart_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.write("state/here/owed/1.a", "{\"service\": 7}\n").playbook("steps: [query: id]");
    sandbox.apply("--dry-run").exits(1).says("state/here/owed/1.a").says("damaged");
}

#[test]
fn a_mistake_of_one_host_among_many_is_found_wherever_it_stands() {
    let sandbox = watched();
    sandbox.write("port.j2", "{% for n in range(99) %}{{ n }}{% endfor %}\n{{ 100 // share }}").write(
        "play.yaml",
        "
vars: {share: 1, mode: '644', path: '/{{ site }}'}
steps:
  - file: {path: '{{ path }}', template: port.j2}
  - file: {path: /a, mode: '{{ mode }}'}
  - file: {path: /a, mode: '{{ 999 if host.name == \"odd\" else 644 }}'}
  - file: {path: /a, mode: '{{ 888 if inventory_hostname == \"strange\" else 644 }}'}
",
    );
    let cases = [
        ("n site=x share=0", "port.j2:1:1"),
        ("n site=x mode=777777", "`777777` is not an octal mode"),
        ("n", "undefined variable `site`"),
        ("odd site=x", "`999` is not an octal mode"),
        ("strange site=x", "`888` is not an octal mode"),
    ];
    for (host, error) in cases {
        for place in [0, 1, 50, 100] {
            let mut hosts: Vec<String> = (0..100).map(|n| format!("node-{n} site=s{n}")).collect();
            hosts.insert(place, host.into());
            sandbox.write("hosts", &hosts.join("\n")).run("check play.yaml -i hosts").exits(2).says(error);
        }
    }
}
