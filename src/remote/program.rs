//! Commands as shell text, and what they print as answers.

use std::time::Duration;

use super::reply::Section;
use crate::base::limits;
use crate::base::shell::{print_bytes, quote, quote_all};
use crate::host::{Command, Ending, Output, Program};

/// What runs a script under the supervisor.
#[derive(Clone, Copy, PartialEq)]
pub enum Interpreter {
    /// A new `sh`, so that `$$` is the script's own process.
    OwnShell,
    /// A subshell of the supervisor, which saves starting one.
    Subshell,
}

impl Interpreter {
    /// In a subshell, the process ids that a script can ask for would be the supervisor's.
    pub fn of(command: &Command) -> Self {
        let asks_for_id = |text: &str| ["$$", "${$", "$!", "${!", "PPID"].iter().any(|name| text.contains(name));
        if matches!(&command.program, Program::Script(text) if asks_for_id(text)) {
            Self::OwnShell
        } else {
            Self::Subshell
        }
    }
}

pub fn run_script(command: &Command) -> String {
    let feed = command.stdin.as_ref().map(|bytes| print_bytes(bytes) + " | ").unwrap_or_default();
    feed + &supervised(&text_of(command), Interpreter::of(command), command.timeout)
}

pub fn text_of(command: &Command) -> String {
    let exports = command.env.iter().map(|(name, value)| format!("export {}\n", quote(&format!("{name}={value}"))));
    exports.collect::<String>()
        + &match &command.program {
            Program::Script(text) => text.clone(),
            Program::Argv(words) => format!("exec {}", quote_all(words.iter().map(String::as_str))),
        }
}

pub fn supervised(script: &str, interpreter: Interpreter, timeout: Duration) -> String {
    // Linux passes no longer string to a program, and no shell keeps a NUL.
    if script.contains('\0') || script.len() > 120_000 {
        return "printf refused".into();
    }
    let seconds = timeout.as_millis().div_ceil(1000).max(1);
    let interpreter = match interpreter {
        Interpreter::OwnShell => "'exec sh -c'",
        Interpreter::Subshell => "eval",
    };
    format!("rk_run {seconds} {} {interpreter} {}", limits::OUTPUT_BYTES + 1, quote(script))
}

pub fn output(command: &Command, section: &Section) -> Result<Output, String> {
    let (fields, third) = (section.0.len(), section.text(2));
    let (status, late_stderr) = third.split_once('\n').unwrap_or((&third, ""));
    let ending = if fields > 1 && section.bytes(fields - 1) == b"timeout" {
        Ending::TimedOut(command.timeout)
    } else if section.bytes(0).len() > limits::OUTPUT_BYTES || fields == 2 {
        Ending::Flooded
    } else if let Ok(code) = status.parse() {
        Ending::Exited(code)
    } else if section.bytes(0) == b"refused" {
        return Err("the command holds a NUL byte or is over 120 kB; pass such data as `stdin` or in a file".into());
    } else {
        return Err("the command left no exit status: it was killed, or the host lacks `setsid`".into());
    };
    let stderr = if fields > 2 { section.text(1) + late_stderr } else { String::new() };
    Ok(Output { ending, stdout: section.text(0), stderr })
}
