//! What rancher-system-agent keeps on a node.

use std::rc::Rc;

use base64::prelude::*;
use serde_json::Value;

use super::trust::Mode;
use crate::base::scalar::UnitName;
use crate::document;
use crate::host::{Halt, Problem, Route, Sign, Unit, View, join, split};
use crate::node::proxy::Proxy;
use crate::node::variables;

pub const CONFIG_DIR: &str = "/etc/rancher/agent";
pub const VAR_DIR: &str = "/var/lib/rancher/agent";
/// Under RKE2's data directory. Rancher's installer fills it from the agent's environment, and RKE2 reads it last.
pub const INSTALLER_ENVIRONMENT: &str = "system-agent-installer/rke2-sa.env";
/// It exits within seconds if it cannot connect, so one that has run for this long has connected.
const STAYED_UP_SECONDS: i64 = 20;

pub fn unit_name() -> UnitName {
    UnitName::service("rancher-system-agent")
}

/// Where the agent's files are, or would be on a host without an agent.
pub struct SystemAgent {
    pub unit: Unit,
    pub config_dir: String,
    /// None without a configuration.
    pub var_dir: Option<String>,
    pub connection_file: String,
    applied_plans: String,
}

pub enum Connection {
    Missing,
    Damaged,
    Stored(Credentials),
}

#[derive(Clone)]
pub struct Credentials {
    /// Rancher's `server-url`.
    pub server: String,
    pub token: Option<String>,
    pub ca: Option<Vec<u8>>,
    /// The path, in Rancher's API, of the secret that holds the node's plan.
    pub plan_secret: Option<String>,
}

impl SystemAgent {
    pub fn find(view: &View) -> Result<Self, Halt> {
        let usual = join(CONFIG_DIR, "config.yaml");
        // Most hosts have the usual paths, so those are asked for along with the unit.
        let (unit, _, _) =
            (view.unit_if(Sign::Installed, &unit_name()), view.read(&usual), view.list(&join(VAR_DIR, "applied")));
        let unit = unit?;
        let given = unit.environment.iter().rev().find_map(|line| line.strip_prefix("CATTLE_AGENT_CONFIG="));
        let path = given.map_or(usual, String::from);
        let config = view.read_as(&path, |bytes| document::parse_bytes(&path, bytes))?;
        let config = config.as_deref().map(Result::as_ref).transpose().map_err(|error| {
            let hint = "correct the file; or remove it, and give agent-install `rancher_agent_dir`";
            Problem::from(error.clone()).hint(hint)
        })?;
        let setting = |key: &str| config?.get(key)?.as_str().filter(|path| path.starts_with('/'));
        let connection_file = setting("connectionInfoFile");
        let var_dir = connection_file.or(setting("workDirectory")).map(|path| split(path).0);
        let or_usual =
            |path: Option<&str>, name: &str| path.map_or_else(|| join(var_dir.unwrap_or(VAR_DIR), name), String::from);
        Ok(Self {
            config_dir: split(&path).0.to_owned(),
            var_dir: var_dir.map(String::from),
            connection_file: or_usual(connection_file, "rancher2_connection_info.json"),
            applied_plans: or_usual(setting("appliedPlanDirectory"), "applied"),
            unit,
        })
    }

    /// What Rancher knows the machine by.
    pub fn id(&self, view: &View) -> Result<Option<String>, Halt> {
        let text = view.read_text(&join(&self.config_dir, "cattle-id"))?;
        Ok(text.map(|id| id.trim().to_owned()).filter(|id| !id.is_empty()))
    }

    pub fn connection(&self, view: &View) -> Result<Connection, Halt> {
        let Some(stored) = view.read_as(&self.connection_file, Credentials::parse)? else {
            return Ok(Connection::Missing);
        };
        Ok(Rc::unwrap_or_clone(stored).map_or(Connection::Damaged, Connection::Stored))
    }

    pub fn proxy(&self, view: &View) -> Result<Proxy, Halt> {
        Ok(Proxy::of(variables(view, &self.unit)?))
    }

    pub fn mode(&self, view: &View) -> Result<Mode, Halt> {
        let set = variables(view, &self.unit)?.into_iter().rfind(|(name, _)| name == "CATTLE_AGENT_STRICT_VERIFY");
        Ok(Mode::of(set.is_some_and(|(_, value)| value.eq_ignore_ascii_case("true"))))
    }

    /// When it started, if it has stayed up since.
    pub fn up_since(&self, view: &View) -> Result<Option<jiff::Timestamp>, Halt> {
        if !self.unit.is_active() {
            return Ok(None);
        }
        let now = view.now()?.as_second();
        Ok(self.unit.started.filter(|started| now - started.as_second() >= STAYED_UP_SECONDS))
    }
}

impl Credentials {
    fn parse(connection_file: &[u8]) -> Option<Self> {
        let info: Value = serde_json::from_slice(connection_file).ok()?;
        let kubeconfig = document::parse_bytes("", info["kubeConfig"].as_str()?.as_bytes()).ok()?.to_json();
        let text = |pointer: &str| kubeconfig.pointer(pointer)?.as_str().filter(|text| !text.is_empty());
        let names = info["namespace"].as_str().zip(info["secretName"].as_str());
        Some(Self {
            server: text("/clusters/0/cluster/server")?.to_owned(),
            token: text("/users/0/user/token").map(String::from),
            ca: text("/clusters/0/cluster/certificate-authority-data")
                .map(|it| BASE64_STANDARD.decode(it))
                .transpose()
                .ok()?,
            plan_secret: names.map(|(namespace, name)| format!("/api/v1/namespaces/{namespace}/secrets/{name}")),
        })
    }
}

/// The latest plan that was delivered; null if there is none.
pub fn applied_plan(view: &View) -> Result<Rc<Value>, Halt> {
    let folder = SystemAgent::find(view)?.applied_plans;
    let Some(latest) = view.list(&folder)?.into_iter().rfind(|name| name.ends_with("-applied.plan")) else {
        return Ok(Rc::default());
    };
    let plan_in = |record: &[u8]| serde_json::from_slice::<Value>(record).ok()?.get_mut("Plan").map(Value::take);
    Ok(view.read_as(&join(&folder, &latest), |record| plan_in(record).unwrap_or_default())?.unwrap_or_default())
}

/// The token with which it fetches its plans.
pub fn token(view: &View) -> Result<Option<String>, Halt> {
    Ok(match SystemAgent::find(view)?.connection(view)? {
        Connection::Stored(credentials) => credentials.token,
        _ => None,
    })
}

/// The way to Rancher for a repair: through `proxy` if it is set, and otherwise as any `curl` of root's would go.
pub fn route(proxy: &Proxy, url: &str) -> Route {
    if proxy.is_set() { proxy.route(url) } else { Route::Environment }
}
