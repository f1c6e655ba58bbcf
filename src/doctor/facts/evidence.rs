//! All that is read of one host. `rkefix collect` stores this, so fields may only be added to it and to its parts.

use serde::{Deserialize, Serialize};

use super::{ClusterFacts, Gaps, Logs, NodeFacts};
use crate::doctor::Gap;
use crate::doctor::log::Digest;
use crate::host::{Halt, View};
use crate::node::Node;

#[derive(Default, Serialize, Deserialize)]
pub struct Evidence {
    pub own: Part<NodeFacts>,
    /// What this node alone knows of the cluster's workloads, for when the API cannot say.
    pub workloads: Part<ClusterFacts>,
    /// Only on one host of each cluster.
    pub api: Option<Part<ClusterFacts>>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Part<Facts> {
    pub facts: Facts,
    pub logs: Logs,
    pub gaps: Vec<Gap>,
}

impl Part<NodeFacts> {
    pub fn digest(&self) -> Digest {
        self.logs.digest(self.facts.calendar())
    }
}

impl Evidence {
    pub fn gather(view: &View) -> Result<Self, Halt> {
        let [own, shared] = [Gaps::default(), Gaps::default()];
        let (facts, node) = (NodeFacts::gather(view, &own)?, Node::detect(view)?);
        let (logs, workloads) = (Logs::of_node(view, &facts, &own), Logs::of_workloads(view, &shared));
        let manifest = node.map(|node| ClusterFacts::from_manifest(view, &node, &shared));
        let manifest = shared.attempt("the cluster agent's manifest", manifest.transpose()).unwrap_or_default();
        Ok(Self {
            own: Part { facts, logs, gaps: own.into_list() },
            workloads: Part { facts: manifest, logs: workloads, gaps: shared.into_list() },
            api: None,
        })
    }

    pub fn ask_api(view: &View) -> Result<Part<ClusterFacts>, Halt> {
        let gaps = Gaps::default();
        let (facts, logs) = ClusterFacts::from_api(view, &gaps)?;
        Ok(Part { facts, logs, gaps: gaps.into_list() })
    }

    /// Always in the same order.
    pub fn logs_mut(&mut self) -> impl Iterator<Item = &mut super::logs::Log> {
        let api = self.api.iter_mut().map(|part| &mut part.logs);
        [&mut self.own.logs, &mut self.workloads.logs].into_iter().chain(api).flat_map(|logs| &mut logs.0)
    }
}
