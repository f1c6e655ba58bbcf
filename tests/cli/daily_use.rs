//! Help, completions, terminals and pipes.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::support::{Ran, Sandbox, eventually, finish, rkefix, run};

#[test]
fn every_command_has_an_example_a_completion_and_a_man_page() {
    let sandbox = Sandbox::new();
    let help = sandbox.run("--help").exits(0).stdout;
    let listed = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let scripts = ["bash", "zsh", "fish"].map(|shell| sandbox.run(&format!("completions {shell}")).exits(0).stdout);
    sandbox.run("man").exits(0).says(".TH rkefix 1");
    sandbox.run("man pages").exits(0);
    for command in listed.filter_map(|line| line.split_whitespace().next()).filter(|command| *command != "help") {
        sandbox.run(&format!("{command} --help")).exits(0).says(&format!("  rkefix {command}"));
        assert!(
            sandbox.read(&format!("pages/rkefix-{command}.1")).is_some()
                && scripts.iter().all(|it| it.contains(command))
        );
    }
    assert!(sandbox.run("schema").exits(0).json()["properties"]["steps"].is_object());
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    for arguments in [&["playbooks"][..], &["schema"], &["completions", "bash"], &["man"], &["--help"]] {
        assert_eq!(run(rkefix().args(arguments).stdout(writer.try_clone().unwrap())).exits(0).stderr, "");
    }
}

/// Runs a shell command on a terminal, and types `answer` once it has asked for something secret.
fn on_terminal(sandbox: &Sandbox, command: &str, answer: Option<(&str, &str)>) -> Ran {
    let mut script = Command::new("script");
    script.args(["-qefc", command, "screen"]).current_dir(sandbox.root()).env("RKEFIX", env!("CARGO_BIN_EXE_rkefix"));
    script
        .env("TERM", "xterm")
        .env("SHELL", "/bin/sh")
        .env_remove("NO_COLOR")
        .env_remove("CLICOLOR")
        .env("PATH", sandbox.search_path());
    let mut child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut keyboard = child.stdin.take().unwrap();
    if let Some((prompt, answer)) = answer {
        let is_silent = || {
            run(Command::new("sh").args(["-c", "stty -a <$(cat tty)"]).current_dir(sandbox.root()))
                .stdout
                .contains("-echo ")
        };
        eventually(prompt, || sandbox.read("screen").is_some_and(|screen| screen.contains(prompt)) && is_silent());
        writeln!(keyboard, "{answer}").unwrap();
    }
    finish(child)
}

#[test]
fn a_narrow_terminal_gets_whole_words_and_no_color_is_respected() {
    let sandbox = Sandbox::new();
    on_terminal(&sandbox, "$RKEFIX playbooks", None).exits(0).says("\x1b[");
    let ran = on_terminal(&sandbox, "stty cols 50 rows 24; export NO_COLOR=1; $RKEFIX playbooks", None);
    let ran = ran.exits(0).never_says("\x1b[");
    assert!(ran.stdout.lines().all(|line| line.trim_end().chars().count() <= 50), "{}", ran.stdout);
}

#[test]
fn a_missing_secret_is_asked_for_without_echo() {
    let sandbox = Sandbox::new();
    sandbox.playbook("inputs: {pin: {secret: true}}\nsteps:\n  - file: {path: $ROOT/f, content: '{{ pin }}'}");
    on_terminal(&sandbox, "tty >tty; $RKEFIX apply play.yaml -i hosts.yaml -y", Some(("pin: ", "S3CRET")))
        .exits(0)
        .never_says("S3CRET");
    assert_eq!(sandbox.read("f").unwrap(), "S3CRET");
}

#[test]
fn the_sudo_password_is_asked_for_once() {
    let sandbox = Sandbox::new();
    sandbox.program("bin/sudo", "printf %s \"$3\" >&2; read -r typed; shift 3; [ \"$typed\" = S3CRET ] && exec \"$@\"");
    sandbox
        .write("hosts.yaml", "groups: {local: {hosts: {'h[1:5]': {connection: local, ssh: {sudo: true}}}}}")
        .playbook("steps: [query: id]");
    let ran =
        on_terminal(&sandbox, "tty >tty; $RKEFIX apply play.yaml -i hosts.yaml", Some(("sudo password: ", "S3CRET")));
    assert_eq!(ran.exits(0).says("5 ok").never_says("S3CRET").stdout.matches("sudo password").count(), 1);
}
