//! The evidence of a live host. A part that cannot be read becomes a [`Gap`], and the rest is still gathered.
//!
//! Gathering is repeated until the view lacks nothing, so a part that waits for an answer is simply left out of that
//! round, and the questions of all parts travel together.

mod cluster;
mod config;
mod evidence;
mod logs;
mod node;
mod peer;
mod probes;
mod rancher;
mod registry;
mod resolver;
mod snapshots;

use std::cell::RefCell;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Gap;
use crate::host::{Command, Halt, Request, Route, Trust, View};
pub use cluster::{ClusterFacts, Pod, Workload};
pub use evidence::{Evidence, Part};
pub use logs::Logs;
#[cfg(test)]
pub use node::Identity;
pub use node::{CATTLE_ID, NodeFacts};
pub use peer::Peer;
#[cfg(test)]
pub use probes::{Etcd, Probe};
pub use rancher::AgentFacts;
pub use registry::{Registries, Registry};
pub use resolver::{Lookup, PodResolver};
pub use snapshots::Snapshots;

#[derive(Default)]
pub struct Gaps(RefCell<Vec<Gap>>);

impl Gaps {
    fn note(&self, what: &str, why: impl Into<String>) {
        self.0.borrow_mut().push(Gap::new(what, why));
    }

    pub fn attempt<T: Default>(&self, what: &str, outcome: Result<T, Halt>) -> T {
        if let Err(Halt::Failed(problem) | Halt::Refused(problem)) = &outcome {
            self.note(what, problem.evidence.last().unwrap_or(&problem.why));
        }
        outcome.unwrap_or_default()
    }

    pub fn into_list(self) -> Vec<Gap> {
        self.0.into_inner()
    }
}

/// An address that the node depends on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EndpointCheck {
    pub url: String,
    /// The proxy on the way, as it is mentioned after the address.
    #[serde(default)]
    pub way: String,
    /// Why no HTTP answer came.
    pub failure: Option<String>,
}

impl EndpointCheck {
    const TIMEOUT: Duration = Duration::from_secs(4);

    /// This only tests whether the address answers, so it verifies no certificate and sends no secret.
    fn test(view: &View, url: String, route: Route) -> Result<Self, Halt> {
        let (timeout, way) = (Self::TIMEOUT, route.mention());
        let response = view.http(&Request { timeout, route, ..Request::get(&url, Trust::Unverified) })?;
        // With plain HTTP, these may be the proxy's own answers.
        let is_proxys = |status| !way.is_empty() && url.starts_with("http:") && matches!(status, 403 | 407 | 500..);
        Ok(Self { failure: response.status.is_none_or(is_proxys).then(|| response.failure()), url, way })
    }

    pub fn complaint(&self) -> Option<String> {
        Some(format!("{}{}: {}", self.url, self.way, self.failure.as_ref()?))
    }
}

fn stdout(view: &View, command: &Command) -> Result<String, Halt> {
    Ok(view.inspect(command)?.require(&[0])?.stdout.clone())
}
