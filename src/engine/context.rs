//! What all parts of a run share.

use std::cell::RefCell;
use std::collections::HashMap;

use super::barrier::Barrier;
use super::once::OnceTasks;
use super::saved_plan::Approvals;
use crate::cluster::live::{Clusters, Search};
use crate::event::{HostReport, Note, RunMode};
use crate::host::Output;
use crate::inventory::{HostId, Vars};
use crate::journal::{Journal, Journalling};
use crate::playbook::{Playbook, Stage, Variables};
use crate::remote::{Fleet, HostError};

pub struct Request<'r> {
    pub fleet: &'r Fleet,
    pub playbook: &'r Playbook,
    /// From `-e`.
    pub extra: &'r Vars,
    pub hosts: &'r [HostId],
    pub options: Options,
}

#[derive(Clone, Default)]
pub struct Options {
    pub mode: RunMode,
    /// Where quorum is already lost, take a majority of the servers down together.
    pub recover_quorum: bool,
    /// Hosts or etcd members that the operator says will never run again.
    pub gone: Vec<String>,
    pub journalling: Journalling,
    pub locking: Locking,
    /// The run that this one reverts.
    pub undoes: Option<String>,
    pub saved_plan: Option<Approvals>,
    pub shown: ShownOutput,
    /// What the report says ahead of the run's own notices.
    pub notices: Vec<Note>,
    /// Hosts that failed before the run began. They are only reported.
    pub failed_earlier: Vec<HostReport>,
}

/// How long a host stays locked once it is to change.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Locking {
    #[default]
    ForTurn,
    /// Enough for a single command that is not journalled. An etcd server is still locked for its turn.
    ForCommand,
}

/// What the caller wants to see of the output of commands.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum ShownOutput {
    #[default]
    Nothing,
    /// As a note on each `query` step.
    Queries,
    /// Each host's last command, in [`super::Outcome::outputs`].
    Commands,
}

pub struct Run<'r> {
    pub fleet: &'r Fleet,
    pub playbook: &'r Playbook,
    pub extra: &'r Vars,
    pub hosts: &'r [HostId],
    pub options: Options,
    pub clusters: Clusters,
    pub journal: Journal<'r>,
    pub once: OnceTasks,
    /// The server that a command took down without having said so. The run stops there.
    pub disrupted_by_command: RefCell<Option<String>>,
    pub outputs: RefCell<HashMap<HostId, Output>>,
}

#[derive(Clone, Copy)]
pub struct StageRun<'s> {
    pub run: &'s Run<'s>,
    pub stage: &'s Stage,
    /// What the earlier stages have left.
    pub barrier: &'s Barrier,
}

/// The same for all hosts of one cluster, and None for those that are in no cluster.
pub type ClusterIndex = Option<usize>;

impl<'r> Run<'r> {
    pub fn new(Request { fleet, playbook, extra, hosts, options }: Request<'r>) -> Self {
        let journal = Journal::new(fleet, options.journalling, &playbook.name, options.undoes.clone());
        let (clusters, once, disrupted_by_command, outputs) = Default::default();
        Self { fleet, playbook, extra, hosts, options, clusters, journal, once, disrupted_by_command, outputs }
    }

    pub async fn cluster_of(&self, id: HostId) -> Result<ClusterIndex, HostError> {
        let Some(node) = self.fleet.node(id).await?.filter(|node| node.cluster.is_some()) else { return Ok(None) };
        Ok(Some(self.clusters.of(self.fleet, id, &node, Search::Nowhere).await?.index))
    }

    /// In the order of `ids`, with None where it cannot be told. It leaves no new connection open.
    pub async fn clusters_of(&self, ids: &[HostId]) -> Vec<Option<ClusterIndex>> {
        let find = async |id| {
            let was_connected = self.fleet.is_connected(id);
            let cluster = self.cluster_of(id).await.ok();
            if !was_connected {
                self.fleet.release_if_idle(id).await;
            }
            cluster
        };
        self.fleet.each(ids, find).await
    }

    pub fn variables(&self, id: HostId) -> Variables<'_> {
        Variables { playbook: self.playbook, host: self.fleet.host(id), extra: self.extra }
    }
}
