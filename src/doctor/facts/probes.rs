//! Rancher's probes, replayed on the node.

use std::rc::Rc;

use serde_json::Value;

use serde::{Deserialize, Serialize};

use crate::host::{Halt, Request, Trust, View};
use crate::node::config::Config;
use crate::node::health::{self, Check};
use crate::node::{Node, etcd};
use crate::rancher::system_agent;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    pub name: String,
    pub failure: Option<String>,
}

impl Probe {
    pub fn complaint(&self) -> Option<String> {
        Some(format!("probe {}: {}", self.name, self.failure.as_ref()?))
    }
}

/// Those of the applied plan, and the usual ones where it has none of that name.
pub fn run(view: &View, node: &Node, config: &Config) -> Result<Vec<Probe>, Halt> {
    let plan = match system_agent::applied_plan(view) {
        Err(Halt::Failed(_)) => Rc::default(),
        plan => plan?,
    };
    let planned = plan["probes"].as_object().into_iter().flatten();
    let planned: Vec<_> =
        planned.filter_map(|(name, probe)| Some((name, view.http(&request(&probe["httpGet"])?)))).collect();
    let has_calico = config.items("cni").contains(&"calico".into());
    let wanted = |check: &Check| match check {
        Check::Unit => false,
        Check::Calico => has_calico && planned.is_empty() && (node.control_plane || !node.etcd),
        _ => planned.iter().all(|(name, _)| *name != check.name()),
    };
    let usual = health::run(view, node, &Check::ALL.into_iter().filter(wanted).collect::<Vec<_>>())?;
    let usual =
        usual.into_iter().map(|outcome| Ok(Probe { name: outcome.check.name().into(), failure: outcome.failure }));
    let replayed = planned.into_iter().map(|(name, response)| {
        response.map(|response| Probe { name: name.clone(), failure: (!response.is_ok()).then(|| response.failure()) })
    });
    replayed.chain(usual).collect()
}

fn request(get: &Value) -> Option<Request> {
    let text = |key: &str| get[key].as_str().filter(|text| !text.is_empty()).map(String::from);
    let trust =
        if get["insecure"] == true { Trust::Unverified } else { text("caCert").map_or(Trust::System, Trust::CaFile) };
    let url = text("url").filter(|url| url.starts_with("http"))?;
    Some(Request { identity: text("clientCert").zip(text("clientKey")), ..Request::nearby(url, trust) })
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Etcd {
    pub health: etcd::Health,
    /// The members that this one is connected to, and itself.
    pub together: usize,
    pub voters: usize,
}

impl Etcd {
    pub fn read(view: &View, node: &Node) -> Result<Self, Halt> {
        let status = etcd::status(view, node)?;
        let members = if status.health == etcd::Health::NoQuorum { etcd::members(view, node)? } else { Vec::new() };
        let voters = members.iter().filter(|member| !member.learner).count();
        Ok(Self { health: status.health, together: status.connected.map_or(0, |peers| peers.len()) + 1, voters })
    }
}
