//! The one way by which a change reaches a host: lock, gate, journal, change, wait for health.

mod fetch;
mod files;
mod gate;
mod reboot;
mod watch;

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use super::change::Change;
use super::context::{Locking, Run, ShownOutput};
use crate::backup;
use crate::base::scalar::UnitName;
use crate::cluster::live::recovery;
use crate::event::{Event, Note};
use crate::host::{Action, Backup, Command, Disruption, Observation, Op, Output, Probe, Problem, ServiceChange, Verb};
use crate::inventory::HostId;
use crate::journal::{Entry, PendingFile, Recorded};
use crate::node::Node;
use crate::node::health::Check;
use crate::remote::{HostError, JournalWrite, Lock, Source};
use crate::secret::Secrecy;
use crate::step;
pub use files::{BatchFailure, Write};
use gate::Guard;

pub const NODE_DEADLINE: Duration = Duration::from_secs(300);
const UNIT_DEADLINE: Duration = Duration::from_secs(120);

/// Makes the changes of one host's turn.
pub struct Executor<'e> {
    run: &'e Run<'e>,
    stage: Option<&'e str>,
    /// What has been begun, in order, on this host and on those that it delegates to.
    pub entries: Vec<(HostId, Entry)>,
    /// The checks that each node passed before this turn touched it.
    baselines: HashMap<HostId, Vec<Check>>,
    /// The nodes whose RKE2 was down before its restart, and stayed down.
    left_down: Vec<(HostId, UnitName)>,
    /// A rollback writes no entries, so that it works on a full disk, and asks only for the health that was there.
    pub rolling_back: bool,
}

#[derive(Default)]
pub struct Executed {
    pub output: Option<Output>,
    pub note: Option<Note>,
    /// A command that might have restarted RKE2 did not.
    pub did_not_restart: bool,
    /// The changed path, looked at again.
    pub observed: Vec<(Probe, Observation)>,
}

impl<'e> Executor<'e> {
    pub fn new(run: &'e Run<'e>, stage: Option<&'e str>) -> Self {
        Self { run, stage, entries: Vec::new(), baselines: HashMap::new(), left_down: Vec::new(), rolling_back: false }
    }

    /// `pending` goes into the journal ahead of the change.
    pub async fn execute(&mut self, change: &Change<'_>, pending: &[PendingFile]) -> Result<Executed, HostError> {
        let locks_itself = self.run.options.locking == Locking::ForCommand
            && matches!(change.op, Op::Run(action) if action.disruption.is_none());
        if !locks_itself {
            self.run.fleet.lock(change.host, Lock::Host).await?;
        }
        let guard = self.pass_gate(change).await?;
        self.announce(change);
        let outcome = match change.op {
            Op::File(file) => self.write_file(Write { change, file, pending }).await,
            Op::Service(service) => self.change_service(change, service, pending, guard.gated_node()).await,
            Op::Run(action) => self.run_action(change, action, pending, guard.gated_node()).await,
            Op::Backup(backup) => self.save_backup(change.host, backup).await,
            Op::Fetch(fetch) => self.fetch(change, fetch).await,
        };
        match guard {
            Guard::None => outcome,
            Guard::Gated(gated) => self.await_node(change, *gated, outcome?).await,
            Guard::Watched(watched) => self.check_unharmed(change, *watched, outcome).await,
        }
    }

    fn announce(&self, change: &Change<'_>) {
        let fleet = self.run.fleet;
        let host = fleet.host(change.host).name.clone();
        fleet.events.send(Event::ChangeStarted { host, step: change.step.into(), summary: change.summary() });
    }

    async fn change_service(
        &mut self,
        change: &Change<'_>,
        ServiceChange { unit, verb, .. }: &ServiceChange,
        pending: &[PendingFile],
        gated_node: Option<&Node>,
    ) -> Result<Executed, HostError> {
        let (fleet, host) = (self.run.fleet, change.host);
        let before = fleet.query(host, |view| view.unit(unit)).await?;
        let recorded = Recorded::Service { unit: unit.clone(), verb: *verb, was_running: !before.is_stopped() };
        let done = self.record_intent(change, recorded, pending).await?;
        let starts = matches!(verb, Verb::Start | Verb::Restart | Verb::Reload);
        if starts && (before.needs_reload || !before.exists()) {
            let reload = Command::argv(["systemctl", "daemon-reload"]).within(UNIT_DEADLINE);
            self.command(host, &reload).await?.require(&[0])?;
        }
        // After a crash loop systemd refuses further starts, and with them the rollback that would end it.
        if starts {
            self.command(host, &Command::argv(["systemctl", "reset-failed", unit.as_str()])).await?;
        }
        // RKE2's start has no time limit of its own, so it is polled and not waited for.
        let no_block = (gated_node.is_some() && starts).then(|| "--no-block".into());
        let words = ["systemctl".into(), verb.to_string(), unit.as_str().into()].into_iter().chain(no_block);
        let command = Command::argv::<String>(words).within(change.timeout.unwrap_or(UNIT_DEADLINE));
        let started = Instant::now();
        let outcome = match self.command(host, &command).await?.require(&[0]) {
            Err(problem) => Err(Problem { why: format!("cannot {verb} {unit}: {}", problem.why), ..problem }.into()),
            Ok(_) if starts && gated_node.is_none() => recovery::confirm_running(fleet, host, unit).await,
            Ok(_) => Ok(()),
        };
        if let Err(HostError::Failed(problem)) = outcome {
            return Err(recovery::with_cause(fleet, host, unit, started, problem).await.into());
        }
        outcome?;
        self.run.journal.write(host, &done).await.map(|()| Executed::default())
    }

    async fn run_action(
        &mut self,
        change: &Change<'_>,
        action: &Action,
        pending: &[PendingFile],
        gated_node: Option<&Node>,
    ) -> Result<Executed, HostError> {
        let takes_node_down = action.disruption.as_ref().is_some_and(Disruption::takes_node_down);
        let disrupts = gated_node.filter(|_| takes_node_down).map(|node| node.unit.clone());
        debug_assert!(action.inverse.as_ref().is_none_or(step::can_revert), "the step's KIND lacks `reverted_by`");
        let recorded = Recorded::Command { disrupts, inverse: action.inverse.clone() };
        let done = self.record_intent(change, recorded, pending).await?;
        if action.reboots {
            self.reboot(change, &action.command).await?;
            return self.run.journal.write(change.host, &done).await.map(|()| Executed::default());
        }
        let output = self.command(change.host, &action.command).await?;
        if self.run.options.shown == ShownOutput::Commands {
            self.run.outputs.borrow_mut().insert(change.host, output.clone());
        }
        if let Err(problem) = output.require(&action.ok_codes) {
            let evidence = if change.secrecy == Secrecy::Sensitive { Vec::new() } else { problem.evidence };
            return Err(match action.refusal.clone() {
                Some(refusal) => HostError::Refused(refusal.evidence(evidence)),
                None => HostError::Failed(Problem { evidence, ..problem }),
            });
        }
        self.run.journal.write(change.host, &done).await?;
        Ok(Executed { output: Some(output), ..Executed::default() })
    }

    /// The host does not change, so its journal gets no entry.
    async fn save_backup(&self, host: HostId, wanted: &Backup) -> Result<Executed, HostError> {
        let mut folder = backup::Writer::begin(wanted)?;
        let mut receive = |line: &[u8]| folder.receive(line);
        self.run
            .fleet
            .change(host, async |shell| shell.stream(Source::Response(&wanted.request), &mut receive).await)
            .await?;
        Ok(Executed { note: Some(Note::Info(folder.finish()?)), ..Executed::default() })
    }

    async fn command(&self, host: HostId, command: &Command) -> Result<Output, HostError> {
        self.run.fleet.run(host, command).await
    }

    /// Journals a change ahead of time, and returns what to write once it is done.
    async fn record_intent(
        &mut self,
        change: &Change<'_>,
        recorded: Recorded,
        pending: &[PendingFile],
    ) -> Result<JournalWrite, HostError> {
        let mut write = self.add_entry(change, recorded, pending);
        let done = JournalWrite { done: write.done.take(), ..JournalWrite::default() };
        self.run.journal.write(change.host, &write).await.map(|()| done)
    }

    fn add_entry(&mut self, change: &Change<'_>, recorded: Recorded, pending: &[PendingFile]) -> JournalWrite {
        let Run { fleet, journal, .. } = self.run;
        if self.rolling_back {
            return JournalWrite::default();
        }
        let redactor = &fleet.events.redactor;
        let entry = Entry {
            id: journal.next_id(change.host),
            host: fleet.host(change.host).name.clone(),
            step: redactor.clean(change.step),
            stage: self.stage.map(String::from),
            sensitive: change.secrecy != Secrecy::Public,
            secret_name: recorded.names().iter().any(|name| redactor.alone_hides(name)),
            change: recorded,
            is_unconfirmed: false,
            pending_restarts: pending.iter().filter_map(|file| file.action.service.clone()).collect(),
        };
        journal.around(change.host, &self.entries.push_mut((change.host, entry)).1, pending)
    }
}
