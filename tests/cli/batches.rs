//! The writes of consecutive steps travel together, and behave as if each had gone alone.

use serde_json::Value;

use crate::support::{Sandbox, items, text};

fn file_steps(names: &[&str]) -> String {
    names.iter().map(|name| format!("  - {{name: {name}, file: {{path: $ROOT/t/{name}, content: new}}}}\n")).collect()
}

/// A program that does `instead` if its arguments fit the pattern.
fn intercept(sandbox: &Sandbox, program: &str, pattern: &str, instead: &str) {
    let script = format!("case $* in {pattern}) {instead} ;; esac\nPATH=${{PATH#*:}} exec {program} \"$@\"");
    sandbox.program(&format!("bin/{program}"), &script);
}

fn present(sandbox: &Sandbox) -> String {
    let names = std::fs::read_dir(sandbox.path("t")).into_iter().flatten();
    let mut names: Vec<String> = names.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names.join(" ")
}

#[test]
fn two_hundred_writes_take_at_most_ten_exchanges_and_three_flushes() {
    let sandbox = Sandbox::new();
    intercept(&sandbox, "sync", "*", "[ $1 = --version ] || echo >>$ROOT/flushes");
    let step = |n: usize| match n % 5 {
        0 => format!("  - file: {{path: $ROOT/t/{n}/inner, content: '{n}', mode: '0600'}}\n"),
        1 => format!("  - line: {{path: $ROOT/t/{n}, line: '{n}'}}\n"),
        2 => format!("  - yaml: {{path: $ROOT/t/{n}, merge: {{a: {n}}}}}\n"),
        _ => format!("  - file: {{path: $ROOT/t/{n}, content: '{n}'}}\n"),
    };
    sandbox.write("t/3", "old").playbook(&format!("steps:\n{}", (0..200).map(step).collect::<String>()));
    let exchanges =
        sandbox.apply("-vv").exits(0).has_steps(&["changed"; 200].join(" ")).stderr.matches("exchange").count();
    assert!(exchanges <= 10, "{exchanges} exchanges");
    assert_eq!(sandbox.read("flushes").unwrap().lines().count(), 3, "the journal, the folders, and the end of the log");
    assert_eq!(["t/3", "t/195/inner"].map(|name| sandbox.read(name).unwrap()), ["3", "195"]);
    sandbox.apply("").exits(0).has_hosts("here=ok");
    sandbox.run("undo last -i hosts.yaml --yes").exits(0);
    assert_eq!((present(&sandbox), sandbox.read("t/3").unwrap()), ("3".into(), "old".into()));
}

#[test]
fn a_failure_belongs_to_its_step_and_nothing_after_it_is_made() {
    // The name of a stage has the start of the SHA-256 of its target's name.
    let faults = [("chown", "*-3e23e816*", "cannot write"), ("mv", "*/t/b", "cannot change")];
    for (program, pattern, error) in faults {
        for (on_failure, status, left) in [("keep", "failed", "a"), ("rollback", "rolled_back", "")] {
            let sandbox = Sandbox::new();
            intercept(&sandbox, program, pattern, "echo refused >&2; exit 1");
            let steps = file_steps(&["a", "b", "c"]) + "  - note: never\n";
            sandbox.write("t/0", "").playbook(&format!("on_failure: {on_failure}\nsteps:\n{steps}"));
            let ran = sandbox.apply("").exits(1).has_hosts(&format!("here={status}")).says(&format!("b: {error}"));
            ran.says("refused").has_steps(if left.is_empty() { "changed failed changed" } else { "changed failed" });
            assert_eq!(present(&sandbox), format!("0 {left}").trim());
            let runs = sandbox.run("history -i hosts.yaml -o json").exits(0).json();
            let shown = sandbox.run(&format!("history {} -i hosts.yaml", text(&runs["runs"][0]["run"])));
            shown.says("/t/a").never_says("/t/c");
        }
    }
}

#[test]
fn a_file_that_something_else_has_changed_is_left_alone() {
    let sandbox = Sandbox::new();
    intercept(&sandbox, "chown", "*", "echo theirs >$ROOT/t/b");
    sandbox.write("t/b", "old").playbook(&format!("on_failure: keep\nsteps:\n{}", file_steps(&["a", "b", "c"])));
    sandbox.apply("").exits(1).has_steps("changed failed").says("b: something else changed");
    assert_eq!((present(&sandbox), sandbox.read("t/b").unwrap()), ("a b".into(), "theirs\n".into()));
}

#[test]
fn a_write_that_does_not_hold_has_not_converged() {
    let sandbox = Sandbox::new();
    intercept(&sandbox, "mv", "*/t/c", "echo theirs >$ROOT/t/a");
    sandbox.playbook(&format!("on_failure: keep\nsteps:\n{}", file_steps(&["a", "b", "c"])));
    sandbox.apply("").exits(1).has_steps("failed changed changed").says("a: it ran, and did not converge");
}

#[test]
fn a_lost_connection_leaves_every_step_of_the_batch_unknown() {
    let sandbox = Sandbox::new();
    intercept(&sandbox, "mv", "*/t/b", "kill -KILL 0");
    sandbox.playbook(&format!("steps:\n{}", file_steps(&["a", "b", "c"])));
    sandbox.apply("").exits(1).has_steps("unknown unknown unknown").says("The changes so far are kept");
    std::fs::remove_file(sandbox.path("bin/mv")).unwrap();
    sandbox.apply("").exits(0).has_steps("ok changed changed");
    assert_eq!(present(&sandbox), "a b c");
}

#[test]
fn writes_that_a_crash_came_before_do_not_stand_in_the_way_of_an_undo() {
    let sandbox = Sandbox::new();
    intercept(&sandbox, "mv", "*/t/b", "kill -KILL 0");
    sandbox.write("t/c", "old").playbook(&format!("steps:\n{}", file_steps(&["a", "b", "c"]))).apply("").exits(1);
    let shown = sandbox.write("t/c", "theirs").run("history last -i hosts.yaml -o json").json();
    let statuses: Vec<&str> = items(&shown["report"]["hosts"][0]["steps"]).map(|step| text(&step["status"])).collect();
    assert_eq!(statuses, ["changed", "unknown", "unknown"]);
    sandbox.run("undo last -i hosts.yaml").exits(0).says("t/c is left as it is");
    assert_eq!([sandbox.read("t/a"), sandbox.read("t/c")], [None, Some("theirs".into())]);
}

#[test]
fn a_write_that_is_never_made_leaves_no_handler_pending() {
    for (program, pattern) in [("mv", "*/t/b"), ("sync", "*/owed/*")] {
        let sandbox = Sandbox::new();
        intercept(&sandbox, program, pattern, "exit 1");
        let last = "  - {file: {path: $ROOT/t/c, content: new}, notify: it}\nhandlers: [{name: it, note: ran}]";
        sandbox.write("t/0", "").playbook(&format!("on_failure: keep\nsteps:\n{}{last}", file_steps(&["b"])));
        sandbox.apply("").exits(1);
        assert_eq!(std::fs::read_dir(sandbox.path("state/here/owed")).unwrap().count(), 0, "{program}");
    }
}

#[test]
fn later_steps_see_the_writes_before_them() {
    let sandbox = Sandbox::new();
    let [a, b, c] = ["a", "b", "c"].map(|name| file_steps(&[name]));
    sandbox.playbook(&format!(
        "on_failure: keep\nsteps:\n{a}  - query: test -f $ROOT/t/a\n{b}\
         \x20 - command: {{run: cp $ROOT/t/b $ROOT/t/copy, creates: $ROOT/t/copy}}\n{c}\
         \x20 - {{query: echo, register: said}}\n  - file: {{path: $ROOT/t/d, content: new}}\n  - assert: said.stdout == 'no'"
    ));
    sandbox.apply("").exits(1).has_steps("changed ok changed changed changed ok changed failed");
    assert_eq!(present(&sandbox), "a b c copy d");
}

#[test]
fn a_step_ends_in_the_events_only_once_its_write_is_made() {
    let sandbox = Sandbox::new();
    intercept(&sandbox, "mv", "*/t/b", "exit 1");
    sandbox.playbook(&format!("on_failure: keep\nsteps:\n{}", file_steps(&["a", "b", "c"])));
    let ran = sandbox.run("apply play.yaml -i hosts.yaml -o jsonl").exits(1);
    let events: Vec<Value> = ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let ended = events.iter().filter(|event| event["event"] == "step_ended");
    assert_eq!(ended.map(|event| text(&event["step"]["status"])).collect::<Vec<_>>(), ["changed", "failed"]);
}

#[test]
fn each_edit_of_one_file_keeps_its_own_diff_in_the_history() {
    let sandbox = Sandbox::new();
    sandbox.write("t/f", "old\n").playbook("steps: [{line: {path: $ROOT/t/f, line: '{{ item }}'}, loop: [a, b, c]}]");
    let applied = sandbox.apply("").exits(0);
    let shown = sandbox.run(&format!("history {} -i hosts.yaml -o json", text(&applied.json()["run"]))).exits(0);
    let diffs =
        |report: &Value| items(&report["hosts"][0]["steps"]).map(|step| step["diff"].clone()).collect::<Vec<_>>();
    assert_eq!(diffs(&shown.json()["report"]), diffs(&applied.json()));
}
