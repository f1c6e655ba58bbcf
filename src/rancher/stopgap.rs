//! What rkefix's stopgaps leave on a host.

use super::system_agent::SystemAgent;
use crate::base::scalar::UnitName;
use crate::host::{Halt, View};
use crate::system::trust_store::TrustStore;

pub const WATCHDOG: &str = "rkefix-agent-watchdog";
/// These three are as agent-install names them.
const STAGED_INSTALLER: &str = "/var/lib/rancher/agent-install/install.sh";
const AGENT_DEFAULTS: &str = "/etc/default/rancher-system-agent";
const ANCHOR: &str = "rkefix-rancher";

/// The files by which agent-install has let the system agent trust more than `cacerts`. An administrator may turn
/// strict mode off in the same way, so that counts only on a host that agent-install has registered.
pub fn lowered_trust(view: &View, agent: &SystemAgent) -> Result<Vec<String>, Halt> {
    if !agent.unit.exists() {
        return Ok(Vec::new());
    }
    let (is_ours, defaults) = (view.exists(STAGED_INSTALLER), view.read_text(AGENT_DEFAULTS));
    let _ = TrustStore::KINDS.map(|store| view.exists(&store.anchor(ANCHOR)));
    let anchor = match TrustStore::find(view)?.map(|store| store.anchor(ANCHOR)) {
        Some(path) => view.exists(&path)?.then_some(path),
        None => None,
    };
    let is_lenient = defaults?.is_some_and(|text| text.lines().any(|line| line == "CATTLE_AGENT_STRICT_VERIFY=false"));
    Ok((is_lenient && is_ours?).then(|| AGENT_DEFAULTS.to_owned()).into_iter().chain(anchor).collect())
}

#[derive(Clone, Copy, PartialEq)]
pub enum Watchdog {
    /// Or the operator has installed it while Rancher was sound, as a precaution.
    Absent,
    Running,
    Stopped,
}

pub fn watchdog(view: &View) -> Result<Watchdog, Halt> {
    let service = view.read_text(&format!("/etc/systemd/system/{WATCHDOG}.service"))?;
    if service.is_none_or(|text| text.contains("INSTALLED_FOR=normal")) {
        return Ok(Watchdog::Absent);
    }
    let timer: UnitName = format!("{WATCHDOG}.timer").parse().map_err(Halt::fail)?;
    Ok(if view.unit(&timer)?.is_active() { Watchdog::Running } else { Watchdog::Stopped })
}
