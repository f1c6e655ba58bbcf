//! What a run does with each cluster: finding its servers, locking it, polling its members and passing its gate. The
//! decisions themselves are made in [`crate::cluster`].

mod discovery;
mod gate;
mod lock;
mod outage;
mod poll;
pub mod recovery;

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::Semaphore;

use crate::cluster::gate::Consent;
use crate::cluster::membership::Membership;
use crate::cluster::outage::Terms;
use crate::host::Problem;
use crate::inventory::HostId;
use crate::node::Node;
use crate::node::health::{self, Check};
use crate::remote::{Fleet, HostError};
pub use discovery::{Discovery, Search, read_balancer};
pub use gate::Turn;
use lock::ClusterLock;
pub use poll::{Poll, likely_host, poll};

pub struct Cluster {
    /// Tells it from the other clusters of the run.
    pub index: usize,
    /// What stands for it while none of its servers is known: its CA, or the name of a host that has not joined.
    fallback_name: String,
    membership: RefCell<Rc<Membership>>,
    turn: Arc<Semaphore>,
    lock: ClusterLock,
    /// For the stage that is being rolled out. A server leaves `recovering` when it has passed the gate.
    announced: RefCell<Announced>,
    /// Servers whose unit this run stopped. Their etcd may still answer, but nothing supervises it.
    stopped: RefCell<HashSet<HostId>>,
    /// Servers whose disruption has begun and has not ended well.
    under_way: RefCell<HashSet<HostId>>,
    disturbed: Cell<bool>,
    /// An alarm has been seen. The kubelet then restarts every member now and again.
    alarmed: Cell<bool>,
    /// The first of its servers that failed.
    pub failed_at: RefCell<Option<String>>,
}

/// The outages that the plan of a stage announces for one cluster.
#[derive(Clone, Default)]
pub struct Announced {
    /// What holds for any of its servers.
    pub consent: Consent,
    /// Servers whose next restart brings quorum back, and so cannot wait for it.
    pub recovering: HashSet<HostId>,
    /// Whether they do so because their peer certificates have expired.
    pub recovers_from_expiry: bool,
    /// Servers that a stage with `outage` takes down without asking for each.
    pub in_outage: HashSet<HostId>,
    pub outage: Option<Rc<Terms>>,
}

impl Announced {
    pub fn bypasses_quorum(&self) -> bool {
        !self.recovering.is_empty() || !self.in_outage.is_empty()
    }
}

#[derive(Default)]
pub struct Clusters {
    discovery: Discovery,
    all: RefCell<Vec<Rc<Cluster>>>,
    by_host: RefCell<HashMap<HostId, (Search, Rc<Cluster>)>>,
}

impl Clusters {
    pub async fn of(&self, fleet: &Fleet, id: HostId, node: &Node, search: Search) -> Result<Rc<Cluster>, HostError> {
        if let Some((_, cluster)) = self.by_host.borrow().get(&id).filter(|(searched, _)| *searched >= search) {
            return Ok(cluster.clone());
        }
        let membership = self.discovery.membership(fleet, id, node, search).await?;
        let name = node.cluster.clone().unwrap_or_else(|| fleet.host(id).name.clone());
        let is_same = |cluster: &&Rc<Cluster>| match &cluster.membership().servers[..] {
            [] => membership.servers.is_empty() && cluster.fallback_name == name,
            servers => servers.iter().any(|server| membership.server(server.id).is_some()),
        };
        let mut all = self.all.borrow_mut();
        let cluster = match all.iter().find(is_same) {
            Some(known) => known.clone(),
            None => {
                let index = all.len();
                all.push_mut(Rc::new(Cluster::new(index, name))).clone()
            }
        };
        cluster.membership.replace(membership);
        self.by_host.borrow_mut().insert(id, (search, cluster.clone()));
        Ok(cluster)
    }

    /// Keeps the cluster of a failed server from any further disruption. For other hosts it does nothing.
    pub fn note_failure(&self, id: HostId, name: &str) {
        for cluster in self.all.borrow().iter().filter(|cluster| cluster.membership().server(id).is_some()) {
            cluster.failed_at.borrow_mut().get_or_insert_with(|| name.to_owned());
        }
    }

    /// After a disruption that did not end well the lease is left to run out, since that server may still go down.
    pub async fn release(&self, fleet: &Fleet) {
        let all = self.all.borrow().clone();
        let settled = all.iter().filter(|cluster| cluster.under_way.borrow().is_empty());
        futures_util::future::join_all(settled.map(|cluster| cluster.lock.release(fleet))).await;
    }
}

impl Cluster {
    fn new(index: usize, fallback_name: String) -> Self {
        Self {
            index,
            fallback_name,
            membership: RefCell::default(),
            turn: Arc::new(Semaphore::new(gate::PERMITS as usize)),
            lock: ClusterLock::default(),
            announced: RefCell::default(),
            stopped: RefCell::default(),
            under_way: RefCell::default(),
            disturbed: Cell::new(false),
            alarmed: Cell::new(false),
            failed_at: RefCell::default(),
        }
    }

    pub fn membership(&self) -> Rc<Membership> {
        self.membership.borrow().clone()
    }

    pub fn announce(&self, announced: &Announced) {
        self.announced.replace(announced.clone());
    }

    pub fn is_recovering(&self, id: HostId) -> bool {
        self.announced.borrow().recovering.contains(&id)
    }

    /// Whether the server may be down while others are.
    pub fn goes_with_others(&self, id: HostId) -> bool {
        self.is_recovering(id) || self.announced.borrow().in_outage.contains(&id)
    }

    pub fn was_stopped(&self, id: HostId) -> bool {
        self.stopped.borrow().contains(&id)
    }

    /// One whose API server answers, if there is any.
    pub async fn control_plane(&self, fleet: &Fleet) -> Option<HostId> {
        let membership = self.membership();
        let candidates = || membership.servers.iter().filter(|server| server.node.control_plane);
        for server in candidates() {
            let checked = fleet.query(server.id, |view| health::run(view, &server.node, &[Check::KubeApiserver])).await;
            if checked.is_ok_and(|outcomes| outcomes.iter().all(|outcome| outcome.failure.is_none())) {
                return Some(server.id);
            }
        }
        candidates().next().map(|server| server.id)
    }
}

pub fn stopped_by(host: &str) -> Problem {
    Problem::new(format!("the rollout stopped at {host}"))
}
