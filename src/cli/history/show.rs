//! `rkefix history RUN`: what one run changed, as diffs, and why it failed.

use super::runs::PastRun;
use crate::event::{self, HostReport, HostStatus, Note, RunReport, StepReport, StepStatus};
use crate::host::{FileChange, Halt, LastLink, Op, View};
use crate::journal::{self, Entry, Log, Recorded};
use crate::remote::Fleet;
use crate::secret::{Redacted, Redactor, Secrecy};

/// The run as a report like the one that it printed, but with only the steps that changed something.
pub async fn report(fleet: &Fleet, run: &PastRun<'_>) -> Redacted<RunReport> {
    let redactor = &fleet.events.redactor;
    let of_part = async |at: usize| {
        let (id, log) = (run.parts[at].host, run.parts[at].log);
        let name = &fleet.host(id).name;
        let entries = log.entries_of(name);
        let read = |view: &View| {
            let steps: Vec<_> = (0..entries.len()).map(|at| step(view, log, &entries, at, redactor)).collect();
            steps.into_iter().collect::<Result<Vec<_>, Halt>>()
        };
        let steps = fleet.query(id, read).await;
        fleet.release(id).await;
        let unfinished = || "unfinished: the run is still going on here, or was cut short".to_owned();
        let (status, error) =
            log.status.map_or_else(|| (HostStatus::Failed, Some(unfinished())), |it| (it, log.error.clone()));
        match steps {
            Ok(steps) => HostReport { name: name.clone(), status, error, unproved: log.unproved.clone(), steps },
            Err(error) => HostReport::without_steps(name, error.status(), error.problem().to_string()),
        }
    };
    let hosts = fleet.each(&(0..run.parts.len()).collect::<Vec<_>>(), of_part).await;
    let playbook = run.first().header.playbook.clone();
    redactor.redact(RunReport { run: run.id.to_owned(), playbook, is_journalled: true, hosts, ..RunReport::default() })
}

fn step(view: &View, log: &Log, entries: &[Entry], at: usize, redactor: &Redactor) -> Result<StepReport, Halt> {
    let (entry, mut notes) = (&entries[at], Vec::new());
    let diff = match &entry.change {
        Recorded::File(change) => {
            let before = journal::with_saved_bytes(view, &log.run, &entry.id, &change.before);
            // The journal keeps old content only, so the new content is what the next change saved, or the live file.
            let next = entries[at + 1..]
                .iter()
                .find(|it| matches!(&it.change, Recorded::File(next) if next.path == change.path));
            let after = match next {
                Some(next) => journal::with_saved_bytes(view, &log.run, &next.id, &change.after)?,
                None => match view.state(&change.path, LastLink::Keep) {
                    Ok((_, live)) if live == change.after => live,
                    Err(Halt::NeedsProbes) => return Err(Halt::NeedsProbes),
                    _ => {
                        let why = match log.status {
                            _ if entry.is_unconfirmed => "the run may not have got to it",
                            Some(HostStatus::RolledBack) => "it was rolled back",
                            _ => "it has changed since",
                        };
                        notes.push(Note::Info(format!(
                            "{why}, and the journal keeps only old content, so there is no diff"
                        )));
                        change.after.clone()
                    }
                },
            };
            let secrecy = if entry.is_sensitive() { Secrecy::Sensitive } else { Secrecy::Public };
            event::describe(&Op::File(FileChange { before: before?, after, ..change.clone() }), secrecy, redactor)
        }
        Recorded::Service { unit, verb, .. } => format!("{verb} {unit}\n"),
        Recorded::Command { .. } => "ran a program, whose text the journal does not keep\n".into(),
    };
    let (name, stage) = (entry.step.clone(), entry.stage.clone());
    // The changes of one step share a position, so that they are shown under one heading.
    let position = entries[..=at].chunk_by(|one, other| one.step == other.step).count();
    let is_unknown = entry.is_unconfirmed && matches!(entry.change, Recorded::File(_));
    let status = if is_unknown { StepStatus::Unknown } else { StepStatus::Changed };
    Ok(StepReport { name, status, diff: Some(diff.into()), notes, position, stage, verifies: false })
}
