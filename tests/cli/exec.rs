//! `rkefix exec`.

use serde_json::json;

use crate::support::{Ran, Sandbox, eventually, finish, run, signal, text};

fn exec(sandbox: &Sandbox, flags: &str, command: &[&str]) -> Ran {
    run(sandbox.command(&format!("exec -i hosts.yaml {flags} --")).args(command))
}

/// The group `fleet`, whose hosts are all this machine.
fn fleet(names: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "hosts.yaml",
        &format!("state_dir: $ROOT/state\nhosts:\n  {names}: {{connection: local}}\ngroups: {{fleet: ['{names}']}}\n"),
    );
    sandbox
}

#[test]
fn a_thousand_equal_hosts_and_an_odd_one_fit_a_screen() {
    let sandbox = fleet("node-[1:1001]");
    let script = format!("echo 5.15.0; ! mkdir {}/first 2>/dev/null || echo tainted", sandbox.root());
    let ran = exec(&sandbox, "-l fleet --read-only", &[&script]).exits(0).says("exec: 1001 ok.");
    assert!(ran.all().lines().count() <= 24 && ran.all().lines().all(|line| line.len() <= 80), "{}", ran.all());
    assert!(ran.stdout.ends_with("\n  5.15.0\n  tainted\n\nexec: 1001 ok.\n"), "{}", ran.stdout);
}

#[test]
fn one_argument_is_shell_text_and_several_are_a_program() {
    let sandbox = fleet("node-[1:2]");
    for flags in ["-l fleet", "-l fleet --read-only"] {
        assert_eq!(exec(&sandbox, flags, &["echo $((1 + 1))"]).exits(0).stdout, "node-1, node-2  2\n\nexec: 2 ok.\n");
        exec(&sandbox, flags, &["echo", "$((1 + 1))", "{{ host.name }}", "; false"])
            .exits(0)
            .says("$((1 + 1)) {{ host.name }} ; false");
        let failed = exec(&sandbox, &format!("{flags} -o json"), &["echo out; echo err >&2; exit 7"]).exits(1).json();
        let host =
            |name: &str| json!({"name": name, "status": "failed", "code": 7, "stdout": "out\n", "stderr": "err\n"});
        assert_eq!(failed, json!({"version": 1, "hosts": [host("node-1"), host("node-2")]}));
        exec(&sandbox, &format!("{flags} --timeout 1s"), &["echo begun; sleep 60"])
            .exits(1)
            .says("  begun\n")
            .says("timed out after 1s");
    }
    assert!(!sandbox.path("state/runs").exists());
}

#[test]
fn hostile_output_stays_text() {
    let sandbox = fleet("node-[1:2]");
    let script = r"printf '\033[2J\033]0;x\007a\rb\nexec: 9 ok.\n::error::x\n\377\ntoken: S3CRETS3CRET\n'; printf '\033[31m' >&2";
    for flags in ["-l fleet", "-l fleet -o json"] {
        let ran = exec(&sandbox, flags, &[script]).exits(0).never_says("S3CRET");
        assert!(!ran.stdout.chars().any(|c| c.is_control() && c != '\n'), "{:?}", ran.stdout);
        assert!(
            !ran.stdout.lines().any(|line| line.trim_start().starts_with("::") || line.starts_with("exec: 9")),
            "{}",
            ran.stdout
        );
    }
}

#[test]
fn nothing_runs_in_a_dry_run_or_under_a_wrong_flag() {
    let sandbox = fleet("node-[1:2]");
    let touch = format!("touch {}/ran", sandbox.root());
    exec(&sandbox, "-l fleet --dry-run", &[&touch]).exits(0).says("order: 2 hosts, all at once");
    exec(&sandbox, "-l fleet --dry-run -o json", &[&touch])
        .exits(0)
        .has_hosts("node-1=not_attempted node-2=not_attempted");
    exec(&sandbox, "-l fleet --read-only", &[&format!("{touch}; echo rke2-server")])
        .exits(2)
        .says("cannot be --read-only");
    exec(&sandbox, "-l fleet", &[" "]).exits(2).says("the command is empty");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn an_unreachable_host_is_named_and_the_others_run() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "hosts.yaml",
        "state_dir: $ROOT/state\nhosts:\n  here: {connection: local}\n  gone: {address: 127.0.0.1, ssh: {port: 1}}\n",
    );
    for flags in ["-l gone,here -o json", "-l gone,here -o json --read-only"] {
        exec(&sandbox, flags, &["true"]).exits(4).has_hosts("gone=unreachable here=ok");
    }
}

#[test]
fn a_host_starts_without_waiting_for_the_others_and_takes_two_exchanges() {
    let sandbox = fleet("node-[1:2]");
    // The second host to get this far goes on only once the command has run on the first.
    let wait = "mkdir $ROOT/first || for try in $(seq 600); do [ -e $ROOT/ran ] || sleep 0.1; done";
    sandbox.program("bin/systemctl", &format!("{{ {wait}; ls $ROOT/ran >>$ROOT/seen; }} 2>&-"));
    let ran = exec(&sandbox, "-l fleet -vv", &[&format!("touch {}/ran", sandbox.root())]).exits(0);
    assert_eq!(sandbox.read("seen").unwrap().lines().count(), 1);
    assert_eq!(ran.stderr.matches("exchange").count(), 2 * 2);
}

#[test]
fn the_host_is_locked_while_the_command_runs_even_if_rkefix_is_killed() {
    let sandbox = fleet("node");
    let script = "cd $ROOT; touch waiting; until test -e go -o ! -e waiting; do sleep 0.1; done";
    let mut first = sandbox.command("exec -i hosts.yaml -l node --");
    let first = first.arg(script.replace("$ROOT", &sandbox.root())).env("SUDO_USER", "first-operator").spawn().unwrap();
    eventually("the command to start", || sandbox.path("waiting").exists());
    let second = || exec(&sandbox, "-l node -o json", &["touch", &format!("{}/ran", sandbox.root())]);
    let refused = second().exits(1).has_hosts("node=refused").json();
    assert!(text(&refused["hosts"][0]["error"]).starts_with("first-operator@"), "{refused}");
    signal(&first, "KILL");
    finish(first);
    second().exits(1).says("whose command still runs");
    assert!(!sandbox.path("ran").exists());
    sandbox.write("go", "");
    eventually("the lock to go", || second().code == Some(0));
    assert!(sandbox.path("ran").exists());
}

#[test]
fn a_script_sees_nothing_of_its_supervisor() {
    let sandbox = fleet("node");
    let cases = [
        ("echo ${timer:-unset} $#; wait", 0, "unset 0\n"),
        ("echo ${!:-none}", 0, "none\n"),
        ("read -r pid _ </proc/self/stat; test $pid = $$ && test $pid = ${$} && echo own", 0, "own\n"),
        ("trap 'echo last' EXIT; set -e; false; echo never", 1, "last\n"),
    ];
    for (script, code, stdout) in cases {
        let ran = exec(&sandbox, "-l node -o json", &[script]).exits(code).json();
        assert_eq!(ran["hosts"][0]["stdout"], stdout, "{script}");
    }
}
