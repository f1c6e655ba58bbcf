//! Several read-only commands under one supervisor, which costs a host more to start than most of them.
//!
//! A reply that is not exactly as expected gives None, and each probe is then asked again by itself.

use std::time::Duration;

use super::program::{Interpreter, output, supervised, text_of};
use super::reply::Section;
use super::shell::compact;
use crate::base::limits;
use crate::base::shell::{quote, quote_all};
use crate::host::{Command, Ending, Output, Program};

/// No command starts later than this, and the deadline is that much longer, so each has its whole time.
const STARTS_WITHIN: Duration = Duration::from_secs(2);
/// The fields that end a command's stdout and its stderr.
const EXITED: &str = "exited ";
const ENDED: &str = "ended";
/// No separator of fields is longer.
const SEPARATOR_BYTES: usize = 64;

/// Who wrote the commands. A user's may leave a job running in the background, which must then be looked for.
#[derive(Clone, Copy)]
pub enum Author {
    Rkefix,
    User,
}

/// A short timeout is there to tell something, as that a lookup hangs, and so must be kept exactly.
pub fn can_run_together(one: &Command, other: &Command) -> bool {
    let is_plain = |it: &Command| it.stdin.is_none() && Interpreter::of(it) == Interpreter::Subshell;
    one.timeout == other.timeout && one.timeout >= 10 * STARTS_WITHIN && is_plain(one) && is_plain(other)
}

pub fn run_script(commands: &[&Command], author: Author, marker: &str) -> String {
    let (earlier, last) = commands.split_at(commands.len() - 1);
    // Nothing follows the last one, so it needs no subshell.
    let last = last.iter().map(|it| format!("eval {}", quote(&text_of(it))));
    let each: Vec<String> = earlier.iter().map(|it| by_itself(it, author)).chain(last).collect();
    let has_job = match author {
        Author::Rkefix => "false",
        Author::User => "rk_has_job",
    };
    let between = format!("\nrk_next {marker} {} {has_job}\n", STARTS_WITHIN.as_secs());
    let script = compact(include_str!("shared.sh")) + &each.join(&between);
    supervised(&script, Interpreter::Subshell, commands[0].timeout + STARTS_WITHIN)
}

/// Keeps a command from changing the shell that runs the next one. A program needs no subshell for that, but a user may
/// name one that is also built into the shell.
fn by_itself(command: &Command, author: Author) -> String {
    match (&command.program, author) {
        (Program::Argv(words), Author::Rkefix) if command.env.is_empty() => quote_all(words.iter().map(String::as_str)),
        _ => format!("(eval {})", quote(&text_of(command))),
    }
}

/// The outputs of the commands that were started. The last of them ends as it would alone, in the supervisor's fields.
pub fn outputs(commands: &[&Command], section: &Section) -> Option<Vec<Output>> {
    let tagged = |from: usize, tag: &str| {
        (from..section.0.len()).step_by(2).take_while(|at| section.bytes(at + 1).starts_with(tag.as_bytes())).count()
    };
    let ended = tagged(0, EXITED);
    let errors = 2 * ended + 1;
    let may_be_cut = section.0.iter().map(|field| field.len() + SEPARATOR_BYTES).sum::<usize>() > limits::OUTPUT_BYTES;
    if may_be_cut || tagged(errors, ENDED) != ended {
        return None;
    }
    let of = |at: usize| {
        let ending = Ending::Exited(section.text(2 * at + 1).strip_prefix(EXITED)?.parse().ok()?);
        Some(Output { ending, stdout: section.text(2 * at), stderr: section.text(errors + 2 * at) })
    };
    let rest = section.0.get(errors - 1).into_iter().chain(section.0.get(errors + 2 * ended..)?);
    let last = output(commands.get(ended)?, &Section(rest.cloned().collect())).ok();
    (0..ended).map(of).chain([last.filter(|it| !matches!(it.ending, Ending::Flooded))]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::remote::shell::tests::run_here;

    fn run(scripts: &[&str], seconds: u64) -> Option<Vec<String>> {
        let commands =
            scripts.iter().map(|text| Command::new(Program::Script((*text).into()), Duration::from_secs(seconds)));
        let commands: Vec<Command> = commands.collect();
        let commands: Vec<&Command> = commands.iter().collect();
        let section = run_here(&run_script(&commands, Author::User, "m"));
        let shown = |it: Output| format!("{}|{}|{:?}", it.stdout, it.stderr, it.ending);
        Some(outputs(&commands, &section)?.into_iter().map(shown).collect())
    }

    #[test]
    fn each_command_keeps_its_own_output_status_and_shell() {
        let scripts =
            ["printf a; printf b >&2; X=1", "printf %s \"$X\"; exit 3", "printf 'exited 7'; printf ended >&2"];
        let expected = ["a|b|Exited(0)", "||Exited(3)", "exited 7|ended|Exited(0)"];
        // On a machine that stalls, the last ones are left for another exchange.
        let outputs = run(&scripts, 60).unwrap();
        assert_eq!(outputs, expected[..outputs.len()]);
    }

    #[test]
    fn what_follows_a_slow_command_is_left_for_another_exchange() {
        assert_eq!(run(&["sleep 2.1", "true"], 60).unwrap(), ["||Exited(0)"]);
    }

    #[test]
    fn a_command_that_hangs_has_timed_out_alone() {
        let outputs = run(&["printf a", "printf b; trap 'exit 1' TERM; sleep 600 & wait", "printf c"], 1).unwrap();
        // Some shells report the signal.
        let outputs: Vec<String> = outputs.iter().map(|it| it.replace("Terminated\n", "")).collect();
        assert_eq!(outputs, ["a||Exited(0)", "b||TimedOut(1s)"][..outputs.len()]);
    }

    #[test]
    fn a_command_that_leaves_a_job_behind_keeps_its_late_output_and_is_the_last() {
        let outputs = run(&["(sleep 0.3; printf late; printf later >&2) & exit 4", "sleep 0.6"], 60);
        assert_eq!(outputs.unwrap(), ["late|later|Exited(4)"]);
        for job in ["setsid sh -c 'sleep 0.3; printf late' 2>&- &", "(sleep 0.3; printf late) 2>&1 | cat 2>&- &"] {
            assert_eq!(run(&[&format!("{job} sleep 0.1"), "sleep 0.6"], 60).unwrap(), ["late||Exited(0)"], "{job}");
        }
        assert_eq!(run(&["sleep 600 &", "true"], 1).unwrap(), ["||TimedOut(1s)"]);
    }

    #[test]
    fn a_flood_gives_no_answer_at_all() {
        for script in ["yes", "yes >&2", "cat /dev/zero >&2"] {
            assert_eq!(run(&[script, "true"], 60), None, "{script}");
        }
    }
}
