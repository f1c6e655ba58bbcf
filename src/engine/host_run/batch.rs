//! Holds back the writes of consecutive steps, so that they reach the host in one exchange.
//!
//! The view answers as if they had been made. They are sent before anything happens that could notice them: a program,
//! another kind of change, a `register`, or the end of the steps. A failure is reported at the step that it belongs to.

use std::collections::HashSet;

use super::{HostRun, Mode};
use crate::base::limits;
use crate::engine::change::{Change, Origin};
use crate::engine::executor::{BatchFailure, Write};
use crate::engine::policy;
use crate::event::{Event, StepStatus};
use crate::host::{FileChange, Op, Probe, Problem};
use crate::inventory::HostId;
use crate::journal::PendingFile;
use crate::playbook::{Instance, Readiness, Section, Task};
use crate::remote::HostError;

#[derive(Default)]
pub(super) struct Batch {
    writes: Vec<Held>,
    bytes: usize,
    /// The steps that have ended since the first write, by their place in the report.
    ended: Vec<usize>,
    /// Those of them with writes, which are yet to be seen to have converged.
    steps: Vec<(usize, Instance)>,
    /// Whether the step at hand may leave its writes here when it ends.
    pub is_open: bool,
    /// The error on its way up is an earlier step's, and is in the report already.
    pub has_failed: bool,
}

struct Held {
    op: Op,
    pending: Vec<PendingFile>,
    step: String,
    sensitive: bool,
    /// The place of its step in the report.
    report: usize,
}

impl Batch {
    fn files(&self) -> impl DoubleEndedIterator<Item = &FileChange> {
        self.writes.iter().filter_map(|held| held.op.as_file())
    }

    pub fn outdates(&self, probe: &Probe) -> bool {
        self.files().any(|file| file.outdates(probe))
    }
}

impl HostRun<'_> {
    /// A step that is tried again, or that other hosts see, does not share its exchange with the steps around it.
    pub(super) async fn begin_step(&mut self, task: &Task, instance: &Instance) -> Result<(), HostError> {
        let waits = matches!(&instance.readiness, Readiness::Ready(step) if step.retry_window().is_some());
        let is_apart = waits || instance.retries > 0 || instance.delegate_to.is_some() || task.once;
        if is_apart {
            self.send_batch().await?;
        }
        self.batch.is_open = !is_apart && self.section == Section::Steps;
        Ok(())
    }

    /// `report` is the step's place in the report.
    pub(super) fn end_step(&mut self, report: usize, instance: Instance) {
        self.batch.is_open = false;
        if self.batch.writes.last().is_some_and(|held| held.report == report) {
            self.batch.steps.push((report, instance));
        }
    }

    /// Tells that a step has ended, or does so once the writes before it have been made.
    pub(super) fn announce_end(&mut self, report: usize) {
        if !self.batch.writes.is_empty() {
            self.batch.ended.push(report);
        } else if let (Some(step), Mode::Perform(..)) = (self.steps.get(report), &self.mode) {
            let host = self.run.fleet.host(self.id).name.clone();
            self.run.fleet.events.send(Event::StepEnded { host, step: step.clone() });
        }
    }

    /// Sends the batch unless `op` can join it, and says whether `op` is one to hold back.
    pub(super) async fn make_room_for(&mut self, origin: &Origin<'_>, op: &Op) -> Result<bool, HostError> {
        let small = op.as_file().filter(|_| origin.host == self.id).and_then(|file| Some((file, file.inline_bytes()?)));
        let joins = small.is_some_and(|(file, bytes)| {
            self.batch.writes.len() < limits::BATCH_WRITES
                && self.batch.bytes + bytes <= limits::BATCH_BYTES
                && file.can_follow(self.batch.files())
        });
        if !joins {
            self.send_batch().await?;
        }
        Ok(small.is_some())
    }

    pub(super) fn hold(&mut self, origin: &Origin<'_>, op: &Op, pending: Vec<PendingFile>) {
        let Some(file) = op.as_file() else { return };
        for (id, view) in &mut self.views {
            if *id == self.id { view.assume(file) } else { view.forget() }
        }
        self.batch.bytes += file.inline_bytes().unwrap_or(0);
        let (step, sensitive, report) = (origin.step.to_owned(), origin.sensitive, self.steps.len());
        self.batch.writes.push(Held { op: op.clone(), pending, step, sensitive, report });
    }

    pub(super) async fn send_batch(&mut self) -> Result<(), HostError> {
        // This future is boxed, or every place that may send would hold room for it.
        if self.batch.writes.is_empty() { Ok(()) } else { Box::pin(self.send_held()).await }
    }

    async fn send_held(&mut self) -> Result<(), HostError> {
        let emptied = Batch { is_open: self.batch.is_open, ..Batch::default() };
        let batch = std::mem::replace(&mut self.batch, emptied);
        let Mode::Perform(executor, _) = &mut self.mode else { return Ok(()) };
        let (host, redactor) = (self.id, &self.run.fleet.events.redactor);
        let changes: Vec<Change> =
            batch.writes.iter().map(|held| Change::new(&held.origin(host), &held.op, redactor)).collect();
        let writes = changes.iter().zip(batch.files()).zip(&batch.writes);
        let writes: Vec<Write> =
            writes.map(|((change, file), held)| Write { change, file, pending: &held.pending }).collect();
        let sent = executor.execute_batch(host, &writes).await;
        let view = self.views.entry(host).or_default();
        let outcome = match sent {
            Ok(observed) => {
                view.learn(observed);
                self.confirm(&batch).await
            }
            Err(BatchFailure { writes, error }) => {
                view.forget();
                let failed = &batch.writes[writes];
                self.steps.truncate(failed[failed.len() - 1].report + 1);
                Err(self.blame(failed, error))
            }
        };
        batch.ended.into_iter().for_each(|report| self.announce_end(report));
        outcome
    }

    /// Plans a step again if the host shows something else than its last write to a path was to leave.
    async fn confirm(&mut self, batch: &Batch) -> Result<(), HostError> {
        let (fleet, mut seen) = (self.run.fleet, HashSet::new());
        let mut doubtful: Vec<&Held> = batch.writes.iter().rev().collect();
        doubtful.retain(|held| held.op.as_file().is_some_and(|it| seen.insert(&it.path) && !self.view().confirms(it)));
        for held in doubtful.into_iter().rev() {
            let instance = batch.steps.iter().find(|(report, _)| *report == held.report);
            let Some(Readiness::Ready(step)) = instance.map(|(_, instance)| &instance.readiness) else { continue };
            let error = match fleet.query(self.id, |view| policy::plan(&**step, view)).await {
                Ok(plan) => match plan.ops.first() {
                    Some(op) => not_converged(&Change::new(&held.origin(self.id), op, &fleet.events.redactor)).into(),
                    None => continue,
                },
                Err(error) => error,
            };
            return Err(self.blame(std::slice::from_ref(held), error));
        }
        Ok(())
    }

    /// Marks the steps of these writes. The step at hand is not in the report yet, and reports its error itself.
    fn blame(&mut self, writes: &[Held], mut error: HostError) -> HostError {
        let status = if matches!(error, HostError::Unknown(_)) { StepStatus::Unknown } else { StepStatus::Failed };
        for held in writes {
            self.steps.get_mut(held.report).into_iter().for_each(|step| step.status = status);
        }
        if writes.iter().any(|held| held.sensitive) {
            error = error.map(|problem| Problem { evidence: Vec::new(), ..problem });
        }
        self.batch.has_failed = writes.iter().all(|held| held.report < self.steps.len());
        match self.batch.has_failed {
            true => error.map(|problem| Problem { why: format!("{}: {}", writes[0].step, problem.why), ..problem }),
            false => error,
        }
    }
}

impl Held {
    fn origin(&self, host: HostId) -> Origin<'_> {
        Origin { step: &self.step, host, timeout: None, sensitive: self.sensitive }
    }
}

pub(super) fn not_converged(needed: &Change) -> Problem {
    Problem::new("it ran, and did not converge").evidence([format!("still needed: {}", needed.summary())])
}
