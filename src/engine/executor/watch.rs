//! Runs a user's command on one etcd server at a time, and stops the run if it turns out to have been disruptive.

use std::rc::Rc;
use std::time::Duration;

use super::gate::Guard;
use super::{Executed, Executor};
use crate::cluster::live::{Cluster, Search, Turn, stopped_by};
use crate::engine::change::Change;
use crate::host::{Halt, Op, Problem, Unit, View};
use crate::inventory::HostId;
use crate::node::health::{self, Check, Outcome};
use crate::node::{Node, etcd};
use crate::remote::{HostError, Lock};

/// How often a check that a command seems to have broken is tried again, a second apart.
const RECHECKS: usize = 3;

pub(super) struct Watched {
    node: Rc<Node>,
    cluster: Rc<Cluster>,
    turn: Turn,
    before: Condition,
}

/// What a command that is not declared disruptive must leave as it is.
struct Condition {
    unit: Unit,
    checks: Vec<Outcome>,
    has_data: bool,
}

impl Executor<'_> {
    pub(super) async fn watch(&self, change: &Change<'_>) -> Result<Guard, HostError> {
        let (fleet, id) = (self.run.fleet, change.host);
        if !matches!(change.op, Op::Run(action) if action.watched) {
            return Ok(Guard::None);
        }
        let Some(node) = fleet.query(id, Node::detect_if_readable).await?.filter(|node| node.etcd) else {
            return Ok(Guard::None);
        };
        // Another run's restart would be taken for the command's doing.
        fleet.lock(id, Lock::Host).await?;
        let cluster = self.run.clusters.of(fleet, id, &node, Search::Nowhere).await?;
        // Its outage has been announced, and its health changes with that of the servers that go down beside it.
        if cluster.goes_with_others(id) {
            return Ok(Guard::None);
        }
        let turn = cluster.take_turn(id, &node, None).await?;
        if let Some(name) = &*self.run.disrupted_by_command.borrow() {
            return Err(HostError::Refused(stopped_by(name)));
        }
        let before = fleet.query(id, |view| Condition::read(view, &node, &Check::ALL)).await?;
        Ok(Guard::Watched(Box::new(Watched { node, cluster, turn, before })))
    }

    pub(super) async fn check_unharmed(
        &mut self,
        change: &Change<'_>,
        Watched { node, cluster, turn, before }: Watched,
        outcome: Result<Executed, HostError>,
    ) -> Result<Executed, HostError> {
        let harm = match &outcome {
            Err(HostError::Unknown(_)) => Err(HostError::Interrupted),
            _ => self.harm(change.host, &node, &before).await,
        };
        if harm.as_ref().is_ok_and(Vec::is_empty) {
            return outcome;
        }
        cluster.begin(&turn);
        self.run.disrupted_by_command.borrow_mut().get_or_insert_with(|| self.run.fleet.host(change.host).name.clone());
        let problem = match (harm, outcome) {
            (Ok(harm), _) => Problem::new("the command disrupted this server, so the run stops here").evidence(harm),
            (Err(_), Err(error)) => return Err(error),
            (Err(error), Ok(_)) => {
                let problem = Problem::new("the server stopped answering after the command, so the run stops here");
                return Err(HostError::Unknown(problem.evidence([error.problem().why])));
            }
        };
        Err(problem.hint("if it is meant to, add `disruptive: true`, and it will pass the quorum gate").into())
    }

    async fn harm(&mut self, id: HostId, node: &Node, before: &Condition) -> Result<Vec<String>, HostError> {
        let passed = before.checks.iter().filter(|outcome| outcome.failure.is_none());
        let passed: Vec<Check> = passed.map(|outcome| outcome.check).collect();
        let mut rechecks = 0;
        loop {
            let after = self.run.fleet.query(id, |view| Condition::read(view, node, &passed)).await?;
            let mut harm = Vec::new();
            if before.unit.is_active() && (after.unit.invocation != before.unit.invocation || after.unit.has_job) {
                self.note_restart(Some(&node.unit));
                harm.push(format!("{} was stopped or restarted", node.unit));
            }
            harm.extend((before.has_data && !after.has_data).then(|| "etcd's data is gone".to_owned()));
            let lost: Vec<String> = after.checks.iter().filter_map(Outcome::complaint).collect();
            if !harm.is_empty() || lost.is_empty() || rechecks == RECHECKS {
                return Ok([harm, lost].concat());
            }
            rechecks += 1;
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

impl Condition {
    fn read(view: &View, node: &Node, checks: &[Check]) -> Result<Self, Halt> {
        let (unit, checks) = (view.unit(&node.unit), health::run(view, node, checks));
        let has_data = view.exists(&format!("{}/member/wal", etcd::data_dir(node)));
        // There is nothing to watch for, because a user who cannot see the data cannot remove it.
        let has_data = if matches!(has_data, Err(Halt::Failed(_))) { false } else { has_data? };
        Ok(Self { unit: unit?, checks: checks?, has_data })
    }
}
