//! What the preview of a stage found. The rollout then replaces each host's prediction with what happened.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::barrier::{HostState, PredictedMembers};
use super::context::{ClusterIndex, Run};
use super::predicted::PredictedChanges;
use super::schedule::Queue;
use crate::event::{HostReport, HostStatus, Note, RunMode};
use crate::host::{Certainty, Problem};
use crate::inventory::HostId;
use crate::playbook::{OnFailure, Stage};

#[derive(Default)]
pub struct StagePlan {
    pub hosts: BTreeMap<HostId, HostResult>,
    pub queues: Vec<Queue>,
    /// What concerns a whole cluster: the order, an outage.
    pub notices: Vec<Note>,
    /// The hosts with changes, before `once` steps were given to one of them. A saved plan is made from these.
    pub first_predicted: BTreeMap<HostId, PredictedChanges>,
    /// For the hosts in the queues, if the stage has `once` steps to perform.
    pub cluster_of: HashMap<HostId, ClusterIndex>,
    /// The hosts that [`Self::withdraw`] has taken out.
    pub withdrawn: BTreeSet<HostId>,
    /// The hosts that the run goes on without, by the stage's `on_unreachable`.
    pub unreachable: BTreeSet<HostId>,
    /// By cluster.
    pub members_after: HashMap<usize, PredictedMembers>,
}

/// One host in one stage, as predicted or as performed.
pub struct HostResult {
    pub report: HostReport,
    pub predicted: PredictedChanges,
    pub state: HostState,
    /// None if the stage leaves the host out.
    pub takes_part: Option<Certainty>,
    /// The report says what happened, and is no prediction.
    pub is_final: bool,
}

impl HostResult {
    pub fn not_attempted(name: &str, problem: &Problem) -> Self {
        let report = HostReport::without_steps(name, HostStatus::NotAttempted, problem.to_string());
        let (predicted, state) = Default::default();
        Self { report, predicted, state, takes_part: None, is_final: false }
    }

    /// Whether the rollout has anything to do on this host.
    pub fn has_turn(&self, stage: &Stage) -> bool {
        match self.report.status {
            HostStatus::Changed => true,
            // Under `rollback`, the changes before a failure that is sure to come would only be taken back.
            HostStatus::Failed => self.predicted.is_pending() && stage.on_failure == OnFailure::Keep,
            HostStatus::Ok | HostStatus::Skipped => self.predicted.has_journal_work,
            _ => false,
        }
    }

    /// A check that failed in the preview does not count, because it gets its full time after the rollout.
    pub fn stops_next_stage(&self) -> bool {
        let is_checked_later =
            self.predicted.verify_pending && self.report.status == HostStatus::Failed && !self.is_final;
        !self.report.status.is_success() && !is_checked_later
    }
}

impl StagePlan {
    /// Gives every host a turn without having looked at it. Nothing is predicted, so any disruption is refused.
    pub fn all_at_once(run: &Run) -> Self {
        let unseen = |&id: &HostId| {
            let name = run.fleet.host(id).name.clone();
            let report =
                HostReport { name, status: HostStatus::Changed, error: None, unproved: None, steps: Vec::new() };
            let (predicted, state) = Default::default();
            (id, HostResult { report, predicted, state, takes_part: Some(Certainty::Maybe), is_final: false })
        };
        let queue = Queue { others: run.hosts.to_vec(), batch: run.hosts.len(), ..Queue::default() };
        Self { hosts: run.hosts.iter().map(unseen).collect(), queues: vec![queue], ..Self::default() }
    }

    pub fn scheduled(&self) -> impl Iterator<Item = HostId> {
        self.queues.iter().flat_map(Queue::hosts)
    }

    pub fn has_changes(&self) -> bool {
        self.scheduled().any(|id| self.hosts[&id].predicted.is_pending())
    }

    /// Takes hosts out of the rollout. A host that has failed already keeps its own error.
    pub fn withdraw(&mut self, problems: &BTreeMap<HostId, Problem>, status: HostStatus, mode: RunMode) {
        for (id, problem) in problems {
            let Some(host) = self.hosts.get_mut(id) else { continue };
            let has_work = host.report.status == HostStatus::Changed || host.predicted.verify_pending;
            if has_work && !host.stops_next_stage() {
                host.report.withdraw(status, problem, mode);
            }
            (host.predicted.verify_pending, host.predicted.has_journal_work) = (false, false);
        }
        self.withdrawn.extend(problems.keys());
        self.queues.iter_mut().for_each(|queue| queue.retain(|id| !problems.contains_key(id)));
    }

    /// Lets a write in this stage record as pending the restarts that `later` stages will make on its host.
    pub fn expect_restarts_of(&mut self, later: &[Self]) {
        for (id, host) in &mut self.hosts {
            let later = later.iter().filter_map(|plan| plan.hosts.get(id));
            host.predicted.restarts.extend(later.flat_map(|host| host.predicted.restarts.iter().cloned()));
        }
    }
}
