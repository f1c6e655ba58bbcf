//! A batch of writes is cut short at every point. Each file must hold its whole old or its whole new content, none may
//! change ahead of its turn, and the next run must finish the job, handler included. An undo must take it all back.

use std::collections::BTreeSet;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::support::Sandbox;

const OLD: &str = "old\n";
const NEW: &str = "new: it's 100%\n";

/// In the order of the steps, with what each holds before and after.
const FILES: [(&str, Option<&str>, Option<&str>); 4] = [
    ("t/target", Some(OLD), Some(NEW)),
    ("t/new/inner", None, Some("inner")),
    ("t/lines", Some(OLD), Some("old\na\nb\n")),
    ("t/gone", Some(OLD), None),
];

struct Recording {
    sandbox: Sandbox,
    shell: String,
    /// The function definitions that the write needs.
    before: String,
    write: String,
}

impl Recording {
    /// Applies the playbook once through `shell`, and keeps what rkefix sent.
    fn new(shell: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.program(
            "bin/sh",
            &format!("case $2 in 'exec sh') tee -a $ROOT/stream | {shell} ;; *) exec {shell} \"$@\" ;; esac"),
        );
        reset(&sandbox).playbook(&format!(
            "
steps:
  - file: {{path: $ROOT/t/target, content: {NEW:?}, mode: '0640'}}
    notify: apply it
  - file: {{path: $ROOT/t/new/inner, content: inner}}
  - {{line: {{path: $ROOT/t/lines, line: '{{{{ item }}}}'}}, loop: [a, b]}}
  - file: {{path: $ROOT/t/gone, state: absent}}
handlers:
  - {{name: apply it, command: {{run: cp $ROOT/t/target $ROOT/applied, always: true}}}}
"
        ));
        sandbox.apply("").exits(0).has_steps(&["changed"; 6].join(" "));
        let stream = sandbox.read("stream").unwrap();
        let inside = stream.find("(\nflock 8\n").unwrap();
        assert_eq!(stream.rfind("(\nflock 8\n"), Some(inside), "the writes are one batch");
        let start = stream[..inside].rfind("\n{\nrk_section").unwrap() + 1;
        let end = inside + stream[inside..].find("\n}\n").unwrap() + 3;
        // The probes and the lock play no part in the write, and would take most of the time.
        let idle = |line: &&str| {
            ["rk_stat ", "rk_read 4", "rk_units Id", "rk_watch 9", "{ { [ -d \"$rk_locks\"", "{ rk_beat"]
                .iter()
                .any(|call| line.starts_with(call))
        };
        reset(&sandbox);
        let before = stream[..start].split_inclusive('\n').filter(|line| !idle(line)).collect();
        Self { write: stream[start..end].to_owned(), before, sandbox, shell: shell.into() }
    }

    /// Feeds the shell, and returns how many of the files are new.
    fn replay(&self, write: &str) -> usize {
        let mut words = self.shell.split(' ');
        let mut command = Command::new(words.next().unwrap());
        let mut shell =
            command.args(words).process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        shell.stdin.take().unwrap().write_all(format!("{}{write}", self.before).as_bytes()).unwrap();
        shell.wait_with_output().unwrap();
        self.count_new().unwrap_or_else(|found| panic!("{found:?} after:\n{write}"))
    }

    /// Fails unless some files are new and all that follow them are old.
    fn count_new(&self) -> Result<usize, Vec<Option<String>>> {
        let found: Vec<_> = FILES.iter().map(|(name, ..)| self.sandbox.read(name)).collect();
        let pairs = || FILES.iter().zip(found.iter().map(Option::as_deref));
        let new = pairs().take_while(|((.., after), found)| after == found).count();
        if pairs().skip(new).all(|((_, before, _), found)| *before == found) { Ok(new) } else { Err(found) }
    }

    fn next_run_converges(&self) {
        self.sandbox.apply("").exits(0).has_hosts("here=changed");
        assert_eq!((self.count_new(), self.sandbox.read("applied").unwrap()), (Ok(FILES.len()), NEW.into()));
        let names = ["t", "t/new"].map(|folder| std::fs::read_dir(self.sandbox.path(folder)).unwrap().count());
        assert_eq!(names, [3, 1], "a staging file is left");
        assert_eq!(std::fs::read_dir(self.sandbox.path("state/here/owed")).unwrap().count(), 0, "the handler is owed");
        reset(&self.sandbox);
    }
}

fn reset(sandbox: &Sandbox) -> &Sandbox {
    for leftover in ["state/here/runs", "state/here/owed", "t"] {
        let _ = std::fs::remove_dir_all(sandbox.path(leftover));
    }
    FILES.iter().for_each(|(name, before, _)| before.iter().for_each(|text| _ = sandbox.write(name, text)));
    sandbox.write("applied", OLD)
}

fn cut_at_every_byte(shell: &str) {
    let recording = Recording::new(shell);
    let whole = recording.write.trim_end().len();
    for cut in 0..=recording.write.len() {
        let expected = if cut >= whole { FILES.len() } else { 0 };
        assert_eq!(recording.replay(&recording.write[..cut]), expected, "cut at {cut} of {whole}");
        if cut % 2000 == 0 || cut >= whole - 1 {
            recording.next_run_converges();
        }
    }
}

fn kill_at_every_stage(shell: &str) {
    let recording = Recording::new(shell);
    let write = &recording.write;
    let body = write.find("flock 8").unwrap()..write.find("\n) 2>&1").unwrap();
    let joints = write.match_indices(" && ").chain(write.match_indices('\n')).filter(|(at, _)| body.contains(at));
    let mut outcomes = BTreeSet::new();
    for (at, joint) in joints {
        let killed = format!("{}{joint}kill -KILL 0{}", &write[..at], &write[at..]);
        let new = recording.replay(&killed);
        recording.next_run_converges();
        if outcomes.insert(new) && new > 0 {
            recording.replay(&killed);
            recording.sandbox.run("undo last -i hosts.yaml --yes").exits(0);
            assert_eq!(recording.count_new(), Ok(0), "undone after {new}");
            reset(&recording.sandbox);
        }
    }
    assert_eq!(outcomes, (0..=FILES.len()).collect());
}

#[test]
fn on_the_system_shell() {
    cut_at_every_byte("/bin/sh");
    kill_at_every_stage("/bin/sh");
}

/// Or a power cut would take back what the run has reported.
#[test]
fn a_new_mode_and_the_end_of_the_log_are_flushed() {
    let sandbox = Sandbox::new();
    sandbox.program("bin/sync", r#"for path; do [ ! -f "$path" ] || tail -n 1 "$path"; done >>$ROOT/flushed"#);
    sandbox.write("target", OLD).playbook("steps: [file: {path: $ROOT/target, mode: '0604'}]").apply("").exits(0);
    let flushed = sandbox.read("flushed").unwrap();
    let last_lines: Vec<&str> = flushed.lines().rev().take(2).collect();
    assert!(last_lines[0].contains(r#""event":"end""#) && last_lines[1] == OLD.trim(), "{flushed}");
}

#[cfg(feature = "lab")]
#[test]
fn on_dash_bash_and_busybox() {
    std::thread::scope(|scope| {
        for shell in ["dash", "bash --posix", "busybox sh"] {
            scope.spawn(move || (cut_at_every_byte(shell), kill_at_every_stage(shell)));
        }
    });
}

/// A request that is cut short starts no program, so only the kills can go differently here.
#[cfg(feature = "lab")]
#[test]
fn on_the_rust_coreutils() {
    kill_at_every_stage(crate::rust_coreutils::shell());
}
