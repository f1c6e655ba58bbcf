//! The gate that every disruption passes, whichever step or rollback it comes from and whatever was predicted.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{OnceCell, OwnedSemaphorePermit, Semaphore};

use super::quorum::{self, Voter};
use super::roster::Roster;
use super::{Fleet, Run, Stop};
use crate::host::{Disruption, Problem};
use crate::inventory::HostId;
use crate::remote::Lock;
use crate::rke2::Node;
use crate::rke2::etcd::{self, Health};

/// A server takes all of a cluster's permits, and a worker takes one.
const PERMITS: u32 = 1 << 20;
/// How long members get to find each other again after this run has restarted one.
const REGROUPING: Duration = Duration::from_secs(90);

pub struct Cluster {
    pub roster: Roster,
    turn: Arc<Semaphore>,
    locked: OnceCell<Result<(), Stop>>,
    /// Servers whose next restart brings quorum back, and so cannot wait for it.
    pub recovering: RefCell<HashSet<HostId>>,
    /// Servers whose unit this run stopped. Their etcd may still answer, but nothing supervises it.
    pub stopped: RefCell<HashSet<HostId>>,
    disturbed: Cell<bool>,
}

/// Held from the start of a disruption until the node is healthy again.
pub struct Turn {
    pub recovering: bool,
    _permit: OwnedSemaphorePermit,
}

impl Run<'_> {
    pub(super) async fn cluster(&self, id: HostId, node: &Node) -> Rc<Cluster> {
        let cell = self.clusters.borrow_mut().entry(self.cluster_key(id, node)).or_default().clone();
        let discover = async || {
            Rc::new(Cluster {
                roster: Roster::discover(self.fleet, id, node).await,
                turn: Arc::new(Semaphore::new(PERMITS as usize)),
                locked: OnceCell::new(),
                recovering: RefCell::default(),
                stopped: RefCell::default(),
                disturbed: Cell::new(false),
            })
        };
        cell.get_or_init(discover).await.clone()
    }

    /// A node that has not joined yet is a cluster of its own.
    pub(super) fn cluster_key(&self, id: HostId, node: &Node) -> String {
        node.cluster.clone().unwrap_or_else(|| format!("of {}", self.fleet.host(id).name))
    }
}

impl Cluster {
    /// Locks every server that answers, in an order on which all runs agree, so that any two runs meet.
    pub async fn lock(&self, fleet: &Fleet) -> Result<(), Stop> {
        let take = async || {
            let mut servers: Vec<HostId> = self.roster.servers.iter().map(|server| server.id).collect();
            servers.sort_by_key(|&id| self.roster.seat(&self.roster.voters, id).unwrap_or(usize::MAX));
            let mut taken = 0;
            for &id in &servers {
                match fleet.lock(id, Lock::Cluster).await {
                    Ok(()) => taken += 1,
                    Err(refusal @ Stop::Refused(_)) => return Err(refusal),
                    Err(_) => {}
                }
            }
            if servers.is_empty() || taken >= quorum::majority(servers.len()) {
                return Ok(());
            }
            Err(Stop::Refused(Problem::new(format!(
                "the cluster's lock could be taken on only {taken} of {} servers",
                servers.len()
            ))))
        };
        self.locked.get_or_init(take).await.clone()
    }

    pub async fn voters(&self, fleet: &Fleet) -> Vec<Voter> {
        let mut voters = self.roster.poll(fleet).await;
        for seat in self.stopped.borrow().iter().filter_map(|&id| self.roster.seat(&self.roster.voters, id)) {
            voters[seat].health = Health::Down;
        }
        voters
    }

    /// Waits for the host's turn, and refuses if taking it down would cost quorum.
    pub async fn enter(&self, run: &Run<'_>, id: HostId, node: &Node, disruption: &Disruption) -> Result<Turn, Stop> {
        let recovering = matches!(disruption, Disruption::Node { .. }) && self.recovering.borrow().contains(&id);
        let share = if node.is_server() && !recovering { PERMITS } else { 1 };
        let permit = self.turn.clone().acquire_many_owned(share).await.map_err(|_| Stop::Interrupted)?;
        self.admit(run, id, node, disruption).await?;
        if recovering {
            self.recovering.borrow_mut().remove(&id);
        }
        self.disturbed.set(self.disturbed.get() || node.etcd);
        Ok(Turn { recovering, _permit: permit })
    }

    /// The checks of [`Self::enter`] alone, so that a host can be refused before its files are touched.
    pub async fn admit(&self, run: &Run<'_>, id: HostId, node: &Node, disruption: &Disruption) -> Result<(), Stop> {
        let fleet = run.fleet;
        self.lock(fleet).await?;
        if !node.etcd || matches!(disruption, Disruption::Component(_)) || self.recovering.borrow().contains(&id) {
            return Ok(());
        }
        let Some(seat) = self.roster.seat(&self.roster.voters, id) else {
            return self.admit_outsider(run, id, node).await;
        };
        let deadline = Instant::now() + if self.disturbed.get() { REGROUPING } else { Duration::ZERO };
        loop {
            let voters = self.voters(fleet).await;
            if quorum::may_restart(&voters, seat) {
                return Ok(());
            }
            if Instant::now() >= deadline || !self.stopped.borrow().is_empty() {
                return Err(Stop::Refused(refusal(&voters)));
            }
            fleet.progress.activity(&fleet.host(id).name, "waiting for the other etcd members");
            fleet.interrupt.sleep(Duration::from_secs(1)).await?;
        }
    }

    /// A server that is no voter costs nothing, provided that it really is none.
    pub async fn admit_outsider(&self, run: &Run<'_>, id: HostId, node: &Node) -> Result<(), Stop> {
        let learner = self.roster.seat(&self.roster.learners, id).is_some();
        if learner || run.fleet.look(id, |view| etcd::status(view, node)).await?.health == Health::Down {
            return Ok(());
        }
        let problem = Problem::new(
            "etcd runs here, but this node is not in any member list that could be read, so quorum cannot be checked",
        );
        Err(Stop::Refused(problem.hint("check the members with etcdctl, and restart this node by hand")))
    }
}

pub fn refusal(voters: &[Voter]) -> Problem {
    let state = quorum::describe(voters);
    if quorum::majority_expired(voters) {
        let problem = Problem::new(format!("a restarted server could not rejoin the quorum: {state}"));
        problem.hint("run cert-rotate on a majority of the servers, which then restart together")
    } else if quorum::is_lost(voters) {
        let problem = Problem::new(format!("quorum is already lost, and no server can restore it alone: {state}"));
        problem.hint("--recover-quorum restarts a majority of the servers together; the run must include them")
    } else {
        let problem = Problem::new(format!("restarting this server would cost the cluster its quorum: {state}"));
        problem.hint("repair that member first, or include it in the run so that it goes first")
    }
}
