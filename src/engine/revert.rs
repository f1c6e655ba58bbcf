//! The operations that take a host back to where a run found it. Rollback and `undo` both use this.

use indexmap::IndexMap;

use crate::base::scalar::UnitName;
use crate::event::Note;
use crate::host::{Blob, FileChange, FileState, Halt, LastLink, Op, Problem, Reversal, Verb, View, join, split};
use crate::journal::{self, Entry, Log, Recorded};
use crate::node::certificate::Certificate;
use crate::node::service;
use crate::step::{self, Plan};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Of an earlier run. It is refused if a file has changed since.
    Undo,
    /// Of the run at hand. It leaves such a file, says so, and restores the rest.
    Rollback,
}

/// Also returns the changes that stay in effect, each with the reason.
pub fn plan(view: &View, run: &str, entries: &[Entry], purpose: Purpose) -> Result<(Plan, Vec<String>), Halt> {
    let mut by_path: IndexMap<&str, Vec<(usize, &Entry, &FileChange)>> = IndexMap::new();
    let mut notes = Vec::new();
    for (place, entry) in entries.iter().enumerate() {
        match &entry.change {
            Recorded::File(change) if change.restorable => {
                by_path.entry(&change.path).or_default().push((place, entry, change))
            }
            Recorded::Service { .. } | Recorded::Command { inverse: Some(_), .. } => {}
            _ => notes.push(Note::Warning(format!("cannot be undone: {}", entry.step))),
        }
    }
    notes.dedup();
    let mut reversal = Reverter {
        view,
        run,
        ops: Vec::new(),
        notes,
        conflicts: Vec::new(),
        expired: Vec::new(),
        first_restored: None,
    };
    let outcomes: Vec<_> = by_path.values().rev().map(|changes| reversal.restore(changes)).collect();
    let taken_back: Vec<_> = entries.iter().rev().map(|entry| reversal.take_back(entry)).collect();
    outcomes.into_iter().chain(taken_back).collect::<Result<(), _>>()?;
    if purpose == Purpose::Undo && !reversal.conflicts.is_empty() {
        let problem = Problem::new(format!(
            "{} changed since that run, and will not be overwritten",
            reversal.conflicts.join(", ")
        ));
        return Err(Halt::Refused(problem.hint(advice(view, run, &reversal.conflicts)?)));
    }
    let (before, after) = services(view, entries, reversal.first_restored, purpose, &mut reversal.notes)?;
    let plan = Plan {
        notes: reversal.notes,
        repeats: true,
        reverts: true,
        ..Plan::of([before, reversal.ops, after].concat())
    };
    let conflicts = reversal.conflicts.iter().map(|it| format!("{it} (changed by something else)"));
    let expired = reversal.expired.iter().map(|path| format!("{path} (its old certificate has expired)"));
    Ok((plan, conflicts.chain(expired).collect()))
}

/// What to do about paths that have changed since `run`.
fn advice(view: &View, run: &str, conflicts: &[String]) -> Result<String, Halt> {
    let (logs, kept) = (Log::read_all(view)?, journal::directory(view, run)?);
    let changed_one =
        |log: &&Log| log.entries.iter().flat_map(|entry| entry.change.names()).any(|it| conflicts.contains(&it));
    let later = logs.iter().filter(|log| *log.run > *run && log.header.undoes.is_none() && log.is_in_effect(&logs));
    Ok(match later.rev().find(changed_one) {
        Some(log) => format!("run {} ({}) changed it later, so undo that first", log.run, log.header.playbook),
        None => {
            format!("the journal names no later run that changed it; any content that the run replaced is in {kept}")
        }
    })
}

struct Reverter<'f> {
    view: &'f View,
    run: &'f str,
    ops: Vec<Op>,
    notes: Vec<Note>,
    conflicts: Vec<String>,
    /// The files that stay as the run left them, because they held an expired certificate.
    expired: Vec<String>,
    /// The place in the journal of the earliest change that is reverted.
    first_restored: Option<usize>,
}

impl Reverter<'_> {
    /// Any state that the run itself passed through is safe to replace, so a crash at any point can be undone.
    fn restore(&mut self, changes: &[(usize, &Entry, &FileChange)]) -> Result<(), Halt> {
        let (place, entry, first) = changes[0];
        let original = journal::with_saved_bytes(self.view, self.run, &entry.id, &first.before);
        let (path, present) = self.view.state(&first.path, LastLink::Keep)?;
        if present == first.before {
            return Ok(());
        }
        if path != first.path || !changes.iter().any(|(.., change)| change.after == present) {
            if changes.iter().all(|(_, entry, _)| entry.is_unconfirmed) {
                let why = "the run may not have got to it, and something else has changed it";
                self.notes.push(Note::Warning(format!("{} is left as it is: {why}", first.path)));
            } else {
                self.conflicts.push(first.path.clone());
            }
            return Ok(());
        }
        let original = original?;
        if let Some(reason) = self.reason_to_leave(&path, &present, &original)? {
            self.notes.push(Note::Warning(format!("{path} is left as it is: {reason}")));
            self.expired.extend((!matches!(present, FileState::Directory { .. })).then_some(path));
            return Ok(());
        }
        // One operation cannot turn a file into a directory or a link.
        let same_type = std::mem::discriminant(&present) == std::mem::discriminant(&original);
        let sensitive = changes.iter().any(|(_, entry, _)| entry.is_sensitive());
        let label_file = changes.iter().find_map(|(_, entry, _)| entry.label_file());
        let kept = journal::directory(self.view, self.run)?;
        let change = |before, after| {
            let saved_label = label_file.as_ref().map(|name| join(&kept, name));
            Op::File(FileChange { sensitive, saved_label, ..FileChange::new(&path, before, after) })
        };
        if same_type || present == FileState::Absent || original == FileState::Absent {
            self.ops.push(change(present, original));
        } else {
            self.ops.extend([change(present, FileState::Absent), change(FileState::Absent, original)]);
        }
        self.first_restored = Some(self.first_restored.map_or(place, |first| first.min(place)));
        Ok(())
    }

    fn take_back(&mut self, entry: &Entry) -> Result<(), Halt> {
        let Recorded::Command { inverse: Some(inverse), .. } = &entry.change else { return Ok(()) };
        let marked = |op: Op| if entry.is_sensitive() { op.into_sensitive() } else { op };
        match step::revert(inverse, self.view)? {
            Reversal::By(op) => self.ops.extend(op.map(marked)),
            Reversal::AfterFiles(op) => self.ops.extend(self.first_restored.map(|_| op)),
            Reversal::Conflict(_) if entry.is_sensitive() => self.conflicts.push(format!("what `{}` set", entry.step)),
            Reversal::Conflict(what) => self.conflicts.push(what),
        }
        Ok(())
    }

    fn reason_to_leave(
        &self,
        path: &str,
        present: &FileState,
        original: &FileState,
    ) -> Result<Option<&'static str>, Halt> {
        if matches!(present, FileState::Directory { .. }) && !matches!(original, FileState::Directory { .. }) {
            let goes = |name: &String| {
                self.ops.iter().any(|op| matches!(op, Op::File(change) if split(&change.path) == (path, name) && change.after == FileState::Absent))
            };
            return Ok((!self.view.list(path)?.iter().all(goes)).then_some("it holds files that the run did not make"));
        }
        let certificate = original.content().and_then(Blob::bytes).and_then(|pem| Certificate::from_pem(pem).ok());
        match certificate {
            Some(certificate) if certificate.remaining(self.view.now()?).is_none() => {
                Ok(Some("an expired certificate is never put back"))
            }
            _ => Ok(None),
        }
    }
}

/// What to do to units before the files go back, and after.
fn services(
    view: &View,
    entries: &[Entry],
    first_restored: Option<usize>,
    purpose: Purpose,
    notes: &mut Vec<Note>,
) -> Result<(Vec<Op>, Vec<Op>), Halt> {
    #[derive(Default)]
    struct History {
        was_running: Option<bool>,
        was_enabled: Option<bool>,
        /// How it last took in files that are now being restored.
        took_in: Option<Verb>,
        stopped_by_run: bool,
    }
    let mut units: IndexMap<&UnitName, History> = IndexMap::new();
    for (place, entry) in entries.iter().enumerate() {
        let (unit, verb, was_running) = match &entry.change {
            Recorded::Service { unit, verb, was_running } => (unit, *verb, *was_running),
            Recorded::Command { disrupts: Some(unit), .. } => (unit, Verb::Restart, true),
            _ => continue,
        };
        let history = units.entry(unit).or_default();
        history.stopped_by_run |= verb == Verb::Stop;
        match verb {
            Verb::Enable | Verb::Disable => drop(history.was_enabled.get_or_insert(verb == Verb::Disable)),
            _ => drop(history.was_running.get_or_insert(was_running)),
        }
        if first_restored.is_some_and(|first| first < place)
            && matches!(verb, Verb::Start | Verb::Restart | Verb::Reload)
        {
            history.took_in =
                Some(if verb == Verb::Reload && history.took_in != Some(Verb::Restart) { verb } else { Verb::Restart });
        }
    }
    let states: Vec<_> = units.keys().map(|name| view.unit(name)).collect();
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for ((name, history), unit) in units.iter().zip(states) {
        let unit = unit?;
        // If the run started RKE2, it stays running, because stopping it could cost quorum.
        let stop = history.was_running == Some(false) && !service::runs_kubernetes(&unit);
        let start = history.was_running == Some(true) && unit.is_stopped() && unit.kind != "oneshot";
        let stopped_since = purpose == Purpose::Undo && unit.is_stopped() && !history.stopped_by_run;
        let leave = stopped_since && service::runs_kubernetes(&unit);
        if leave && (start || history.took_in.is_some()) {
            notes.push(Note::Warning(format!("{name} has been stopped since that run, and is left stopped")));
        }
        let early = [
            (stop && !unit.is_stopped()).then_some(Verb::Stop),
            (history.was_enabled == Some(false) && unit.is_enabled()).then_some(Verb::Disable),
        ];
        let late = [
            (history.was_enabled == Some(true) && !unit.is_enabled()).then_some(Verb::Enable),
            if start { Some(Verb::Start) } else { history.took_in.filter(|_| !stop) }.filter(|_| !leave),
        ];
        for (verbs, ops) in [(early, &mut before), (late, &mut after)] {
            for verb in verbs.into_iter().flatten() {
                ops.push(service::change(view, name, verb)?);
            }
        }
    }
    Ok((before, after))
}
