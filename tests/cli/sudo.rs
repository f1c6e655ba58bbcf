//! What sudo and sudo-rs say when they refuse, from a stand-in that only repeats their words.

use crate::support::Sandbox;

#[test]
fn a_refusal_is_reported_in_sudos_own_words() {
    const NOT_ALLOWED: &str = "allow this user to run `sh` through sudo";
    for (said, advice, quoted) in [
        ("sudo: sorry, you must have a tty to run sudo", "sudo wants a terminal", ""),
        ("betty is not in the sudoers file.", NOT_ALLOWED, "betty is not in"),
        ("Sorry, user ops is not allowed to execute '/usr/bin/$*' as root on a.", NOT_ALLOWED, "Sorry, user ops"),
        (
            "/etc/sudoers:9:10: unknown setting: 'requiretty'\nsudo-rs: I'm sorry ops. I'm afraid I can't do that",
            NOT_ALLOWED,
            "I'm afraid",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.program("bin/sudo", &format!("shift 3; echo \"{said}\" >&2; exit 1"));
        sandbox.write("hosts.yaml", "hosts: {here: {connection: local, ssh: {sudo: true}}}");
        sandbox.write("play.yaml", "steps: [query: id]").apply("-l here").exits(1).says(advice).says(quoted);
    }
}

#[test]
fn the_root_shell_takes_requests_and_reads_files_whichever_shell_it_is() {
    for shell in ["dash", "bash --posix", "busybox sh"] {
        let sandbox = Sandbox::new();
        sandbox.program("bin/sudo", "shift 3; exec \"$@\"");
        sandbox.program("bin/sh", &format!("exec {shell} \"$@\""));
        sandbox.write("hosts.yaml", "hosts: {here: {connection: local, state_dir: $ROOT/state, ssh: {sudo: true}}}");
        sandbox.write("a", "RKEFIX_MARKER=\0\n").write("b", "");
        let steps = "steps: [line: {path: $ROOT/b, line: one}, file: {path: $ROOT/a, content: two}, query: 'true']";
        sandbox.write("play.yaml", steps).apply("-l here --yes").exits(0);
        assert_eq!([sandbox.read("a").unwrap(), sandbox.read("b").unwrap()], ["two", "one\n"], "{shell}");
    }
}
