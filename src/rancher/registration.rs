//! Whether Rancher accepts a node's system agent. The agent itself tests its credentials only when it starts.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::server::Server;
use super::system_agent::{Credentials, SystemAgent};
use super::trust::Mode;
use crate::host::{Halt, Request, Trust, View};
use crate::node::variables;

/// Leaves out the plan itself, which holds the cluster's secrets.
const ONLY_METADATA: &str = "Accept: application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Registration {
    /// There is no token to test, or curl cannot use the agent's CAs.
    #[default]
    Untested,
    Accepted(Machine),
    /// These three say what happened.
    Refused(String),
    Untrusted(String),
    Unreachable(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub cluster: Option<String>,
    /// As the installer's flags name them.
    pub roles: Vec<String>,
}

impl Registration {
    /// Reads the node's plan secret as the agent would: with its token, its CA and its proxy.
    pub fn test(view: &View, agent: &SystemAgent, credentials: &Credentials) -> Result<Self, Halt> {
        Self::test_within(view, agent, credentials, Request::TIMEOUT)
    }

    pub fn test_within(
        view: &View,
        agent: &SystemAgent,
        credentials: &Credentials,
        timeout: Duration,
    ) -> Result<Self, Halt> {
        let Credentials { server: url, token: Some(token), plan_secret: Some(path), ca } = credentials else {
            return Ok(Self::Untested);
        };
        let server = Server { view, url, route: agent.proxy(view)?.route(url) };
        let (mode, environment) = (agent.mode(view)?, variables(view, &agent.unit)?);
        let variable =
            |name: &str| environment.iter().rfind(|(other, _)| other == name).map(|(_, value)| value.clone());
        let stores = variable("SSL_CERT_FILE").map(Trust::CaFile).into_iter().chain([Trust::System]);
        let system_store = stores.filter(|_| mode == Mode::SystemStore);
        let mut untrusted = "the agent is in strict mode and has no CA".to_owned();
        for trust in ca.iter().map(|pem| Trust::CaPem(pem[..].into())).chain(system_store) {
            let headers = vec![format!("Authorization: Bearer {token}"), ONLY_METADATA.into()];
            let response = view.http(&Request { headers, timeout, ..server.request(path, trust) })?;
            let reply: Value = serde_json::from_slice(&response.body).unwrap_or_default();
            // A proxy or an ingress may also answer 403 or 404, but not as Kubernetes does.
            let is_from_api = reply["kind"] == "Status";
            return Ok(match response.status {
                Some(200) if reply["metadata"].is_object() => Self::Accepted(Machine::of(&reply["metadata"]["labels"])),
                Some(401) => Self::Refused("Rancher does not accept the agent's token (HTTP 401)".into()),
                Some(status @ (403 | 404)) if is_from_api => {
                    Self::Refused(format!("Rancher no longer has a plan for this machine (HTTP {status})"))
                }
                None if response.is_untrusted() => {
                    untrusted = server.complaint("", &response);
                    continue;
                }
                _ => Self::Unreachable(server.complaint("", &response)),
            });
        }
        // curl cannot read such a folder unless its files are named after their hashes.
        let has_own_folder = mode == Mode::SystemStore && variable("SSL_CERT_DIR").is_some();
        Ok(if has_own_folder { Self::Untested } else { Self::Untrusted(untrusted) })
    }
}

impl Machine {
    pub fn describe(&self) -> String {
        let cluster = self.cluster.as_ref().map(|name| format!(" in the cluster {name}")).unwrap_or_default();
        let roles = if self.roles.is_empty() { String::new() } else { format!(" as {}", self.roles.join(", ")) };
        format!("Rancher accepts the agent{cluster}{roles}")
    }

    fn of(labels: &Value) -> Self {
        let has = |role: &&str| labels[format!("rke.cattle.io/{role}-role")] == "true";
        Self {
            cluster: labels["rke.cattle.io/cluster-name"].as_str().map(String::from),
            roles: ["etcd", "control-plane", "worker"].into_iter().filter(has).map(|it| it.replace('-', "")).collect(),
        }
    }
}
