//! A node's link to Rancher.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{EndpointCheck, Gaps};
use crate::host::{Halt, Trust, View};
use crate::rancher::registration::Registration;
use crate::rancher::server::Server;
use crate::rancher::stopgap::{self, Watchdog};
use crate::rancher::system_agent::{Connection, SystemAgent};
use crate::rancher::trust;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentFacts {
    pub registration: Registration,
    /// The connection file, if it cannot be parsed.
    pub damaged_file: Option<String>,
    /// When it started, if it has stayed up since.
    pub up_since: Option<Timestamp>,
    /// Stopgaps that Rancher no longer makes necessary: the files that lower the agent's trust, and the watchdog.
    pub needless_trust: Vec<String>,
    pub needless_watchdog: bool,
}

impl AgentFacts {
    /// Also tests the way to Rancher.
    pub fn read(view: &View, agent: &SystemAgent, gaps: &Gaps) -> (Self, Option<EndpointCheck>) {
        let up_since = gaps.attempt("the system agent's unit", agent.up_since(view));
        let lowered_trust = gaps.attempt("the system agent's trust", stopgap::lowered_trust(view, agent));
        let watchdog = gaps.attempt("the watchdog", stopgap::watchdog(view).map(Some));
        let mut facts = Self { up_since, needless_watchdog: watchdog == Some(Watchdog::Stopped), ..Self::default() };
        let stored = match gaps.attempt("the way to Rancher", agent.connection(view).map(Some)) {
            Some(Connection::Stored(stored)) => stored,
            Some(Connection::Damaged) => {
                return (Self { damaged_file: Some(agent.connection_file.clone()), ..facts }, None);
            }
            _ => return (facts, None),
        };
        let Some(proxy) = gaps.attempt("the way to Rancher", agent.proxy(view).map(Some)) else { return (facts, None) };
        let server = Server { view, url: &stored.server, route: proxy.route(&stored.server) };
        let (url, route) = (server.request("/ping", Trust::Unverified).url, server.route.clone());
        // A Rancher that accepts the agent at once need not be asked whether it can be reached.
        let (way, accepted) = match Registration::test_within(view, agent, &stored, EndpointCheck::TIMEOUT) {
            Err(Halt::NeedsProbes) => return (facts, None),
            Ok(it @ Registration::Accepted(_)) => {
                (Ok(EndpointCheck { url, way: route.mention(), failure: None }), Some(it))
            }
            _ => (EndpointCheck::test(view, url, route), None),
        };
        let way = gaps.attempt("the way to Rancher", way.map(Some));
        if way.as_ref().is_some_and(|way| way.failure.is_none()) {
            let registration = accepted.map_or_else(|| Registration::test(view, agent, &stored), Ok);
            facts.registration = gaps.attempt("the agent's credentials", registration);
            let has_stopgap = !lowered_trust.is_empty() || watchdog == Some(Watchdog::Running);
            if has_stopgap && gaps.attempt("Rancher's cacerts setting", is_sound(&server)) {
                facts.needless_trust = lowered_trust;
                facts.needless_watchdog |= watchdog == Some(Watchdog::Running);
            }
        }
        (facts, way)
    }
}

/// The settings are read unverified, so they name a fault and never go into a repair.
fn is_sound(server: &Server) -> Result<bool, Halt> {
    let (cacerts, mode) = (server.cacerts(Trust::Unverified), server.mode(Trust::Unverified));
    let cacerts = cacerts?;
    Ok(trust::needs(server.chain(&cacerts)?, &cacerts, mode?).are_met())
}
