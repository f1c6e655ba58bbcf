//! What a playbook means.

use crate::support::{Sandbox, items, text};

#[test]
fn variables_rank_from_the_default_to_the_command_line() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "hosts.yaml",
        "
vars: {c: inventory, d: inventory, e: inventory, f: inventory}
groups:
  local: {hosts: [here], vars: {d: group, e: group, f: group}}
hosts:
  here: {connection: local, state_dir: $ROOT/state, vars: {e: host, f: host}}
",
    );
    sandbox.playbook(
        "
inputs: {a: {default: default}, b: {default: default}}
vars: {b: playbook, c: playbook, all: '{{ [a, b, c, d, e, f] | join(\" \") }}'}
steps:
  - file: {path: $ROOT/out, content: '{{ all }} {{ host.name }}'}
",
    );
    sandbox.apply("-e f=argument").exits(0);
    assert_eq!(sandbox.read("out").unwrap(), "default playbook inventory group host argument here");
}

#[test]
fn loops_includes_registers_handlers_and_verify_work_together() {
    let sandbox = Sandbox::new();
    sandbox
        .write("parts/more.yaml", "- file: {path: $ROOT/d/from-template, template: t.j2}\n")
        .write("parts/t.j2", "{{ word.stdout }}\n");
    sandbox.playbook(
        "
steps:
  - query: echo hello
    register: word
  - line: {path: $ROOT/d/list, line: '{{ item }}'}
    loop: [a, skip, b]
    when: item != 'skip'
    notify: count
  - include: parts/more.yaml
    when: word.code == 0
    notify: count
handlers:
  - {name: count, command: {run: echo x >>$ROOT/count, always: true}}
verify:
  - query: grep -q hello $ROOT/d/from-template
",
    );
    sandbox.apply("--dry-run --fail-on-change").exits(3).has_steps("ok changed skipped changed changed changed maybe");
    assert!(!sandbox.path("d").exists() && !sandbox.path("state").exists());
    sandbox.apply("").exits(0).has_steps("ok changed skipped changed changed changed ok");
    sandbox.apply("--fail-on-change").exits(0).has_steps("ok ok skipped ok ok skipped ok");
    assert_eq!(
        ["d/list", "d/from-template", "count"].map(|name| sandbox.read(name).unwrap()),
        ["a\nb\n", "hello\n", "x\n"]
    );
}

#[test]
fn what_a_dry_run_cannot_know_is_maybe() {
    let sandbox = Sandbox::new();
    sandbox.write("same", "x").playbook(
        "
steps:
  - file: {path: $ROOT/a, content: '1'}
  - query: cat $ROOT/a
    register: a
  - file: {path: $ROOT/b, content: '{{ a.stdout }}'}
    when: a.stdout == '1'
  - file: {path: $ROOT/same, content: x}
",
    );
    sandbox.apply("--dry-run").exits(0).has_steps("changed maybe maybe maybe");
    sandbox.apply("").exits(0).has_steps("changed ok changed ok");
}

#[test]
fn a_step_that_is_not_run_has_its_name_rendered() {
    let sandbox = Sandbox::new();
    sandbox.playbook(
        r#"
vars: {what: the file}
steps:
  - file: {path: $ROOT/a, content: a}
handlers:
  - {name: "Reload {{ what }}", command: {run: "true", always: true}}
verify:
  - {name: "Check {{ what }}", query: "true"}"#,
    );
    sandbox.apply("--dry-run").exits(0).says("Reload the file").says("Check the file");
}

#[test]
fn a_step_that_may_run_says_what_cannot_be_undone() {
    let sandbox = Sandbox::new();
    sandbox.playbook(
        "
steps:
  - file: {path: $ROOT/a, content: '1'}
  - {query: cat $ROOT/a, register: a}
  - {command: {run: 'true', always: true}, when: a.stdout == '1'}
",
    );
    sandbox.apply("--dry-run").exits(0).says("if it runs: run: true (cannot be undone)");
}

#[test]
fn a_command_makes_only_what_it_touches_unknown() {
    let sandbox = Sandbox::new();
    sandbox.playbook(
        "
steps:
  - command: {run: mkdir $ROOT/d, creates: $ROOT/d, touches: []}
    register: made
  - file: {path: $ROOT/d/in, content: x}
  - file: {path: $ROOT/out, content: x}
    when: made.changed
  - assert: made.code == 0
",
    );
    sandbox.apply("--dry-run").exits(0).has_steps("changed maybe changed maybe");
}

#[test]
fn a_step_that_does_not_converge_fails() {
    let sandbox = Sandbox::new();
    sandbox
        .playbook("steps:\n  - command: {run: 'true', creates: $ROOT/never}")
        .apply("")
        .exits(1)
        .says("did not converge");
}

#[test]
fn a_query_behind_a_failing_assertion_never_runs() {
    let sandbox = Sandbox::new();
    sandbox.playbook(
        "steps:\n  - line: {path: $ROOT/f, line: a, state: absent}\n  - assert: 1 == 2\n  - query: touch $ROOT/ran",
    );
    sandbox.apply("").exits(1).says("`1 == 2` does not hold");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn waits_and_retries_try_again() {
    let sandbox = Sandbox::new();
    sandbox.playbook(
        "
steps:
  - command: {run: 'echo >>$ROOT/tries; test $(wc -l <$ROOT/tries) = 2', always: true}
    retries: 1
  - wait: 'echo >>$ROOT/polls; test $(wc -l <$ROOT/polls) = 2'
  - wait: {path: $ROOT/never}
    timeout: 1s
",
    );
    sandbox.apply("").exits(1).has_steps("changed ok failed").says("gave up after 1s");
}

#[test]
fn once_and_delegation() {
    let sandbox = Sandbox::new();
    sandbox.hosts(&["a", "b", "c"]);
    sandbox.playbook(
        "
steps:
  - command: {run: 'echo {{ host.name }} >>$ROOT/once', always: true, touches: []}
    once: true
  - file: {path: '$ROOT/for-{{ host.name }}', content: x}
    delegate_to: c
",
    );
    let predicted = sandbox.apply("--dry-run -l a,b").exits(0).diffs();
    assert_eq!(sandbox.apply("-l a,b").exits(0).diffs(), predicted);
    assert_eq!(sandbox.read("once").unwrap(), "a\n");
    sandbox.run("history -i hosts.yaml -l c -v").says("for-a").says("for-b");
}

#[test]
fn hosts_with_the_same_diff_are_shown_once_and_in_colour() {
    let sandbox = Sandbox::new();
    sandbox.hosts(&["w1", "w2", "w3", "w4"]);
    sandbox.write("f", "old\n").playbook("steps:\n  - {name: Set it, file: {path: $ROOT/f, content: \"new\\n\"}}");
    let expected = "\
Set it
  will change: w[1:4] (4 hosts)
    change ROOT/f
    --- ROOT/f
    +++ ROOT/f
    @@ -1 +1 @@
    -old
    +new

order: 4 hosts, all at once

test: 4 to change. Nothing has been changed.
";
    assert_eq!(
        sandbox.run("apply play.yaml -i hosts.yaml --dry-run").exits(0).stdout.replace(&sandbox.root(), "ROOT"),
        expected
    );
    sandbox.run("apply play.yaml -i hosts.yaml --dry-run --color always").says("\x1b[32m+new");
}

#[test]
fn patterns_select_hosts() {
    let sandbox = Sandbox::new();
    sandbox
        .write("hosts.yaml", "groups: {web: ['w[1:3]']}\nhosts: {db: {ssh: {port: '2222'}}, me: {connection: local}}");
    for (pattern, expected) in [
        ("all", "w1 w2 w3 db"),
        ("web,!w2", "w1 w3"),
        ("w?,me", "w1 w2 w3 me"),
        ("*", "w1 w2 w3 db"),
        ("w[2:3]", "w2 w3"),
    ] {
        let json = sandbox.run(&format!("inventory -i hosts.yaml -o json -l {pattern}")).exits(0).json();
        assert_eq!(items(&json["hosts"]).map(|host| text(&host["name"])).collect::<Vec<_>>().join(" "), expected);
    }
    assert_eq!(sandbox.run("inventory -i hosts.yaml -o json -l db").json()["hosts"][0]["port"], 2222);
}

#[test]
fn the_preview_of_a_new_file_takes_one_exchange_and_one_to_find_the_node() {
    for step in ["file: {path: $ROOT/new, content: a}", "line: {path: $ROOT/new, line: a}"] {
        let ran = Sandbox::new().playbook(&format!("steps:\n  - {step}")).apply("--dry-run -vv");
        assert_eq!(ran.has_steps("changed").stderr.matches("exchange").count(), 2, "{step}");
    }
}

#[test]
fn a_converged_playbook_takes_the_same_few_exchanges_however_long_it_is() {
    let exchanges = |steps: usize| {
        let sandbox = Sandbox::new();
        let step = |n: usize| match n % 10 {
            // With a longer timeout they would share a supervisor, and a machine that stalls would add an exchange.
            0 => format!("  - {{query: echo {n}, timeout: 19s}}\n"),
            1 | 2 => format!("  - line: {{path: $ROOT/d/lines{n}, line: x}}\n"),
            3 => format!("  - yaml: {{path: $ROOT/d/{n}.yaml, merge: {{a: 1}}}}\n"),
            _ => format!("  - file: {{path: $ROOT/d/{n}, content: x}}\n"),
        };
        sandbox.playbook(&format!("steps:\n{}", (0..steps).map(step).collect::<String>())).apply("").exits(0);
        sandbox.apply("-vv").exits(0).has_hosts("here=ok").stderr.matches("exchange").count()
    };
    let (short, long) = (exchanges(20), exchanges(200));
    assert!((1..=4).contains(&short) && long <= short, "{short} and {long} exchanges");
}

#[test]
fn the_same_text_can_be_a_name_and_a_condition() {
    Sandbox::new()
        .playbook("vars: {d: 1}\nsteps:\n  - assert: d == 1\n  - assert: d is undefined")
        .apply("")
        .exits(1)
        .has_steps("ok failed");
}

#[test]
fn only_a_written_null_removes_a_key() {
    let sandbox = Sandbox::new();
    sandbox.write("f.yaml", "a: 1\nb: 2\n").playbook(
        "inputs: {unset: {default: ~}}\nsteps:\n  - yaml: {path: $ROOT/f.yaml, merge: {a: '{{ unset }}', b: ~}}",
    );
    sandbox.apply("").exits(0);
    assert_eq!(sandbox.read("f.yaml").unwrap(), "a: 1\n");
}

#[test]
fn registry_edits_keep_all_other_content() {
    let sandbox = crate::certs::node("rke2-agent");
    sandbox
        .write("config.yaml", "private-registry: $ROOT/registries.yaml")
        .playbook("steps:\n  - rke2_registries: {url: 'http://r:5000', mirrors: [docker.io, quay.io]}");
    let before = "# ours\nmirrors:\n  docker.io:\n    endpoint:\n      - \"https://cache\" # keep\n    rewrite:\n      \"^a/(.*)\": \"b/$1\"\nconfigs:\n  cache: {tls: {ca_file: /c}}\n";
    sandbox
        .write("registries.yaml", before)
        .apply("")
        .exits(0)
        .says("docker.io: http://r:5000/v2, then https://cache/v2");
    let after = sandbox.read("registries.yaml").unwrap();
    assert_eq!(
        after.lines().filter(|line| before.lines().any(|old| old == *line) && !line.ends_with("endpoint:")).count(),
        before.lines().count() - 1,
        "{after}"
    );
    sandbox.apply("").exits(0).has_hosts("here=ok");
}

#[test]
fn variables_are_found_in_every_kind_of_expression() {
    let sandbox = Sandbox::new();
    sandbox.playbook("
vars: {a: abcd, b: 1, c: [x], d: e, f: g, h: i, j: k, l: m}
steps:
  - file:
      path: $ROOT/out
      content: '{{ a[b:] }}{{ {d: f}[d] }}{% for x in c if h %}{{ x }}{% endfor %}{% set y = j %}{{ y }}{% filter replace(\"z\", l) %}z{% endfilter %}'
");
    sandbox.apply("").exits(0);
    assert_eq!(sandbox.read("out").unwrap(), "bcdgxkm");
}

#[test]
fn hosts_that_wait_for_a_once_step_do_not_stop_the_rollout() {
    let sandbox = Sandbox::new();
    sandbox.hosts(&["a", "b", "c"]);
    sandbox.playbook(
        "
rollout: {batch: 1}
steps:
  - {file: {path: $ROOT/shared, content: x}, once: true}
  - {file: {path: $ROOT/own, content: x}, when: host.name == 'c'}
verify:
  - query: test -e $ROOT/shared
",
    );
    sandbox.apply("").exits(0).has_hosts("a=changed b=ok c=changed");
}
