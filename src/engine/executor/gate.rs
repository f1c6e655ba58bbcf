//! What happens before and after a change that takes a node down: the quorum gate, and the wait until it is back.

use std::rc::Rc;
use std::time::Duration;

use tokio::time::Instant;

use super::watch::Watched;
use super::{Executed, Executor, NODE_DEADLINE};
use crate::base::scalar::UnitName;
use crate::cluster::live::recovery::{self, Expectation};
use crate::cluster::live::{Cluster, Search, Turn};
use crate::engine::change::Change;
use crate::host::{Awaits, Disruption, Op, Unit, Verb, View};
use crate::inventory::HostId;
use crate::journal::Recorded;
use crate::node::health::Check;
use crate::node::{Node, etcd};
use crate::remote::HostError;

const SERVER_SETTLE: Duration = Duration::from_secs(5);
const BRIEF_SETTLE: Duration = Duration::from_secs(1);

/// What must be checked once a change is made.
pub(super) enum Guard {
    None,
    Gated(Box<Gated>),
    /// For a user's command on an etcd server, which may disrupt it without saying so.
    Watched(Box<Watched>),
}

pub(super) struct Gated {
    node: Rc<Node>,
    cluster: Rc<Cluster>,
    turn: Turn,
    disruption: Disruption,
    before: Unit,
    expected: Expectation,
    started: Instant,
}

impl Guard {
    pub fn gated_node(&self) -> Option<&Node> {
        if let Self::Gated(gated) = self { Some(&gated.node) } else { None }
    }
}

impl Executor<'_> {
    /// Returns the checks that the node must pass again after a disruption.
    pub async fn note_health(&mut self, id: HostId, node: &Node) -> Result<Vec<Check>, HostError> {
        let passing = recovery::passing_checks(self.run.fleet, id, node).await?;
        let baseline = self.baselines.entry(id).or_insert_with(|| passing.clone());
        let is_required = |check: &Check| baseline.contains(check) || (passing.contains(check) && !self.rolling_back);
        Ok(Check::ALL.into_iter().filter(is_required).collect())
    }

    pub(super) async fn pass_gate(&mut self, change: &Change<'_>) -> Result<Guard, HostError> {
        let fleet = self.run.fleet;
        let Some(disruption) = change.op.disruption() else { return self.watch(change).await };
        let Some(node) = fleet.node(change.host).await? else { return Ok(Guard::None) };
        let cluster = self.run.clusters.of(fleet, change.host, &node, Search::ForVoters).await?;
        let deadline = change.timeout.unwrap_or(NODE_DEADLINE);
        let mut settle = self.run.playbook.rollout.settle.map_or(SERVER_SETTLE, |period| period.0);
        if !node.is_server() || !disruption.takes_node_down() {
            settle = settle.min(BRIEF_SETTLE);
        }
        let runs_for = if let Op::Run(action) = change.op { action.command.timeout } else { Duration::ZERO };
        let (turn, mut required, (before, shows_pod)) = loop {
            let turn = cluster.take_turn(change.host, &node, Some(disruption)).await?;
            if !self.rolling_back {
                cluster.check_others(fleet, &turn)?;
            }
            let required = self.note_health(change.host, &node).await?;
            let observe = |view: &View| {
                let concerns_pod = node.etcd && !matches!(disruption, Disruption::Component(_));
                let outdated = if concerns_pod { etcd::pod_is_outdated(view, &node) } else { Ok(None) };
                Ok((view.unit(&node.unit)?, outdated?.is_some()))
            };
            let before = fleet.query(change.host, observe).await?;
            if let Some(turn) = cluster.pass(fleet, turn, disruption, deadline + settle + runs_for).await? {
                break (turn, required, before);
            }
        };
        if let Disruption::Component(component) = disruption {
            required = vec![(*component).into()];
        }
        let restarts = is_delayed(change.op) || matches!(change.op, Op::Service(it) if it.verb == Verb::Restart);
        let in_quorum = turn.recovering || turn.was_healthy || required.contains(&Check::Etcd);
        let awaits = if let Op::Run(action) = change.op { action.awaits } else { Awaits::Node };
        if awaits == Awaits::Member {
            required.clear();
        }
        let replaces = restarts.then(|| before.invocation.clone());
        let waits_for_others = turn.recovering || cluster.goes_with_others(change.host);
        let expected =
            Expectation { awaits, required, in_quorum, shows_pod, waits_for_others, replaces, deadline, settle };
        fleet.notice(change.host, change.summary());
        let (disruption, started) = (disruption.clone(), Instant::now());
        Ok(Guard::Gated(Box::new(Gated { node, cluster, turn, disruption, before, expected, started })))
    }

    pub(super) async fn await_node(
        &mut self,
        change: &Change<'_>,
        Gated { node, cluster, turn, disruption, before, expected, started }: Gated,
        mut executed: Executed,
    ) -> Result<Executed, HostError> {
        let (fleet, id) = (self.run.fleet, change.host);
        if matches!(disruption, Disruption::Stop | Disruption::RemoveData) {
            cluster.finish(turn, Some(&disruption));
            return Ok(executed);
        }
        // A command or a file that leaves a stopped node stopped has no health to wait for.
        if before.is_stopped() && !matches!(change.op, Op::Service(_)) && !is_delayed(change.op) {
            let unit = fleet.query(id, |view| view.unit(&node.unit)).await?;
            if unit.is_stopped() && !unit.has_job {
                self.note_restart(None);
                cluster.finish(turn, None);
                return Ok(Executed { did_not_restart: true, ..executed });
            }
        }
        executed.note = recovery::await_node(fleet, id, &node, &expected).await?;
        self.left_down.extend(executed.note.is_some().then(|| (id, node.unit.clone())));
        if matches!(change.op, Op::Run(_)) && disruption.takes_node_down() {
            let after = fleet.query(id, |view| view.unit(&node.unit)).await?;
            executed.did_not_restart = after.invocation == before.invocation;
            self.note_restart((!executed.did_not_restart).then_some(&node.unit));
        }
        if executed.note.is_none() && !executed.did_not_restart {
            fleet.notice(id, format!("back after {}s", started.elapsed().as_secs()));
        }
        cluster.finish(turn, Some(&disruption));
        Ok(executed)
    }

    /// Why the turn's repair is not proved, if a restart left RKE2 down and it has not come up since.
    pub async fn unproved(&self) -> Result<Option<String>, HostError> {
        for (id, name) in &self.left_down {
            let unit = self.run.fleet.query(*id, |view| view.unit(name)).await?;
            if !unit.is_active() {
                return Ok(Some(format!(
                    "{name} is {} after its restart, so nothing shows that the repair works",
                    unit.state()
                )));
            }
        }
        Ok(None)
    }

    /// Tells a rollback whether the last command really restarted the unit.
    pub(super) fn note_restart(&mut self, unit: Option<&UnitName>) {
        if let Some(Recorded::Command { disrupts, .. }) = self.entries.last_mut().map(|(_, entry)| &mut entry.change) {
            *disrupts = unit.cloned();
        }
    }
}

fn is_delayed(op: &Op) -> bool {
    matches!(op, Op::Run(action) if action.delayed)
}
