//! Writes to a host's journal as shell text.

use std::time::Duration;

use indexmap::IndexSet;

use super::Outcome;
use super::shell::{Place, Shell};
use crate::base::limits;
use crate::base::shell::quote;
use crate::host::Problem;

/// What the journal gets around one change. Empty if the change is not journalled.
#[derive(Default)]
pub struct JournalWrite {
    /// The first line of this run's log, if it has not been written yet.
    pub header: Option<String>,
    pub intent: Option<String>,
    /// The name under which the old bytes are saved.
    pub save_as: Option<String>,
    /// The name under which the SELinux label of what is removed is saved.
    pub save_label_as: Option<String>,
    /// Names and contents of new files under `owed/`.
    pub pending: Vec<(String, String)>,
    pub done: Option<String>,
    /// Files under `owed/` to remove.
    pub cleared: Vec<String>,
    /// `done` ends the run, so no later write would flush it.
    pub is_last: bool,
}

/// What must be on disk before one or more changes, with a single flush at its end.
#[derive(Default)]
pub(super) struct Ahead {
    commands: Vec<String>,
    /// Logged last, so that the log announces no change whose old content could not be saved.
    intents: Vec<String>,
    pub flushed: IndexSet<String>,
}

impl Ahead {
    /// `save` gives the command that puts the old content of the quoted `target` in a file.
    pub fn add(&mut self, write: &JournalWrite, target: &str, save: impl FnOnce(&str) -> String) {
        if let Some(header) = &write.header {
            self.commands.push(format!("rk_journal_open {} {}", limits::JOURNAL_RUNS, quote(header)));
            self.flushed.insert(r#""$rk_state/runs""#.into());
        }
        if let Some(name) = &write.save_as {
            let copy = format!("\"$rk_journal\"/{}", quote(name));
            self.commands.push(format!("{{ {} || {{ rm -f {copy}; false; }}; }}", save(&copy)));
            self.flushed.insert(copy);
        }
        if let Some(name) = &write.save_label_as {
            self.commands.push(format!("rk_save_label {target} \"$rk_journal\"/{}", quote(name)));
        }
        for (name, record) in &write.pending {
            self.commands.push(format!("rk_add_pending {} {}", quote(name), quote(record)));
            self.flushed.extend([r#""$rk_state/owed""#.into(), format!(r#""$rk_state"/owed/{}"#, quote(name))]);
        }
        if let Some(intent) = &write.intent {
            self.intents.push(format!("rk_log {}", quote(intent)));
            self.flushed.extend([r#""$rk_journal""#.into(), r#""$rk_journal/log""#.into()]);
        }
    }

    pub fn script(self) -> String {
        let paths = Vec::from_iter(self.flushed).join(" ");
        let flush = if paths.is_empty() { "true".into() } else { format!("sync {paths}") };
        [self.commands, self.intents, vec![flush]].concat().join(" && ")
    }
}

impl JournalWrite {
    pub fn is_empty(&self) -> bool {
        self.intent.is_none() && self.done.is_none() && self.pending.is_empty() && self.cleared.is_empty()
    }

    /// One command for each thing that follows the change.
    pub(super) fn behind(&self) -> impl Iterator<Item = String> {
        let done = self.done.iter().map(|done| format!("rk_log {}", quote(done)));
        let cleared = self.cleared.iter().map(|name| format!("rm -f \"$rk_state\"/owed/{}", quote(name)));
        done.chain(cleared).chain(self.is_last.then(|| "sync \"$rk_journal/log\"".to_owned()))
    }
}

impl Shell {
    /// Writes to the journal, with no change to go with it.
    pub async fn record(&mut self, write: &JournalWrite) -> Outcome<()> {
        self.prepare_to_write();
        let mut ahead = Ahead::default();
        ahead.add(write, "", |_| "false".into());
        let behind: String = write.behind().map(|command| command + "\n").collect();
        let script = format!("{{\n{} && {{\n{behind}rk_field\n}}\n}} 2>&1", ahead.script());
        let section = self.exchange(Place::Writer, &[script], Duration::ZERO).await?.remove(0);
        let said = section.text(0);
        Ok(if section.0.len() > 1 { Ok(()) } else { Err(cannot_write().evidence(said.lines().map(String::from))) })
    }

    pub(super) fn prepare_to_write(&mut self) {
        if !std::mem::replace(&mut self.can_write, true) {
            self.define(include_str!("write.sh"));
        }
    }
}

pub(super) fn cannot_write() -> Problem {
    Problem::new("cannot write the journal, so the change was not made")
        .hint("free some space, or pass --no-journal to go on without crash recovery and undo")
}
