//! What the API says of the nodes and of the pods that a cluster needs, or failing that what one node knows of them.

use jiff::Timestamp;
use serde_json::Value;

use serde::{Deserialize, Serialize};

use super::{Gaps, Logs, stdout};
use crate::document;
use crate::host::{Halt, Trust, View};
use crate::kube::{Kubectl, Object};
use crate::node::Node;
use crate::rancher::cluster_agent::{self, CA_CONFIG_MAP};
use crate::rancher::server::Server;
use crate::rancher::trust::{self, Chain, Mode, Needs};
use crate::rancher::upgrader;

/// Pods of one kind whose logs are read.
const LOGS_PER_WORKLOAD: usize = 2;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClusterFacts {
    pub now: Timestamp,
    /// A node's name, and each of its conditions as `Type=Status`. A cordon is `Unschedulable=true`.
    pub nodes: Vec<(String, Vec<String>)>,
    pub pods: Vec<Pod>,
    /// The cluster agent's settings.
    pub checksum: Option<String>,
    pub strict: bool,
    /// Rancher's `cacerts` setting. It is read unverified, so it names a fault and never goes into a repair.
    pub cacerts: Option<String>,
    /// What verifies Rancher's certificate on this host.
    pub chain: Option<Chain>,
    /// The stopgaps: the agent has a CA mounted, the ConfigMap for that exists, and these Plans have strict mode off.
    pub mounts_ca: bool,
    pub stores_ca: bool,
    pub lenient_upgraders: Vec<String>,
    /// The API did not give the log of some pod.
    pub lacks_logs: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Workload {
    Static,
    Cni,
    CoreDns,
    ClusterAgent,
    FleetAgent,
    Upgrader,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pod {
    pub workload: Workload,
    pub namespace: String,
    pub name: String,
    pub node: String,
    pub phase: String,
    pub ready: bool,
    pub created: Timestamp,
    /// Why its containers wait, or why it is not scheduled.
    pub trouble: String,
}

impl Workload {
    pub const NAMESPACES: [&str; 4] = ["kube-system", "cattle-system", "cattle-fleet-system", "calico-system"];

    pub fn of(pod: &str) -> Option<Self> {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| pod.starts_with(prefix));
        Some(match () {
            _ if pod.contains("autoscaler") || pod.contains("operator") => return None,
            _ if starts(&["etcd-", "kube-apiserver-", "kube-scheduler-", "kube-controller-manager-"]) => Self::Static,
            _ if starts(&["rke2-canal-", "calico-node-", "cilium-", "kube-flannel-"]) => Self::Cni,
            _ if starts(&["rke2-coredns-", "coredns-"]) => Self::CoreDns,
            _ if starts(&["cattle-cluster-agent-"]) => Self::ClusterAgent,
            _ if starts(&["fleet-agent-"]) => Self::FleetAgent,
            _ if starts(&["apply-system-agent-upgrader"]) => Self::Upgrader,
            _ => return None,
        })
    }
}

/// Whole objects of a thousand nodes would be tens of megabytes.
const NODE_FIELDS: &str = r#"{.metadata.name}{"\t"}Unschedulable={.spec.unschedulable}{range .status.conditions[*]}{"\t"}{.type}={.status}{end}"#;
const POD_FIELDS: &str = r#"{.metadata.name}{"\t"}{.metadata.deletionTimestamp}{"\t"}{.spec.nodeName}{"\t"}{.status.phase}{"\t"}{.status.conditions[?(@.type=="Ready")].status}{"\t"}{.metadata.creationTimestamp}{"\t"}{.status.containerStatuses[*].state.waiting.reason}{.status.conditions[?(@.type=="PodScheduled")].message}"#;

fn table(view: &View, kubectl: &Kubectl, resource: &str, fields: &str) -> Result<String, Halt> {
    let output = format!(r#"--output=jsonpath={{range .items[*]}}{fields}{{"\n"}}{{end}}"#);
    stdout(view, &kubectl.command(["get", resource, &output]))
}

impl Pod {
    fn parse(namespace: &str, row: &str) -> Option<Self> {
        let [name, "", node, phase, ready, created, trouble] = row.split('\t').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self {
            workload: Workload::of(name).filter(|workload| *workload != Workload::Static)?,
            namespace: namespace.into(),
            name: name.into(),
            node: node.into(),
            phase: phase.into(),
            ready: ready == "True",
            created: created.parse().ok()?,
            trouble: trouble.into(),
        })
    }

    pub fn describe(&self) -> String {
        let state = if self.trouble.is_empty() { &self.phase } else { &self.trouble };
        format!("pod {}/{}: {state}", self.namespace, self.name)
    }
}

impl ClusterFacts {
    /// Also gives the pods' logs.
    pub fn from_api(view: &View, gaps: &Gaps) -> Result<(Self, Logs), Halt> {
        let within = |namespace| Kubectl::new(view, None, Some(namespace));
        let kubectl = within("cattle-system")?;
        let nodes = table(view, &kubectl, "nodes", NODE_FIELDS);
        let get = |resource: &str, name: &str| {
            Object { kubectl: kubectl.clone(), resource: resource.into(), name: name.into() }.get(view)
        };
        let (agent, stored_ca) = (get("deployment", "cattle-cluster-agent"), get("configmap", CA_CONFIG_MAP));
        let upgraders = gaps.attempt("the upgrader's Plans", upgrader::plans(view, &kubectl));
        let tables = Workload::NAMESPACES.map(|namespace| table(view, &within(namespace)?, "pods", POD_FIELDS));
        let mut facts = Self::of_agent(view, &agent?, &stored_ca?, gaps)?;
        facts.lenient_upgraders = upgraders.into_iter().filter(|plan| plan.lenient).map(|plan| plan.name).collect();
        let row =
            |row: &str| Some((row.split('\t').next()?.to_owned(), row.split('\t').skip(1).map(String::from).collect()));
        facts.nodes = nodes?.lines().filter_map(row).collect();
        for (namespace, table) in Workload::NAMESPACES.into_iter().zip(tables) {
            facts.pods.extend(table?.lines().filter_map(|row| Pod::parse(namespace, row)));
        }
        let (mut logs, mut whole) = (Logs::default(), true);
        for workload in [Workload::Upgrader, Workload::CoreDns, Workload::FleetAgent, Workload::ClusterAgent] {
            let has_run = |pod: &&Pod| pod.phase != "Pending" && pod.phase != "Succeeded";
            // The cluster agent has no readiness probe, so it is ready even while it fails.
            let telling =
                facts.of(workload).filter(has_run).filter(|pod| !pod.ready || workload == Workload::ClusterAgent);
            for pod in telling.take(LOGS_PER_WORKLOAD) {
                let kubectl = Kubectl::new(view, None, Some(&pod.namespace))?;
                let read =
                    |previous| kubectl.command(["logs", "--timestamps", "--tail=200", previous, "--", &pod.name]);
                logs.add(view, &pod.name, &read("--previous=true"), None, &Gaps::default());
                whole &= logs.add(view, &pod.name, &read("--previous=false"), None, gaps);
            }
        }
        Ok((Self { lacks_logs: !whole, ..facts }, logs))
    }

    /// From the manifest that a control-plane node keeps for the cluster agent.
    pub fn from_manifest(view: &View, node: &Node, gaps: &Gaps) -> Result<Self, Halt> {
        let manifest = if node.control_plane { view.read_text(&node.data(cluster_agent::MANIFEST))? } else { None };
        let deployment = document::objects_in(&manifest.unwrap_or_default()).find(|it| it["kind"] == "Deployment");
        Self::of_agent(view, &deployment.unwrap_or_default(), &Value::Null, gaps)
    }

    fn of_agent(view: &View, deployment: &Value, stored_ca: &Value, gaps: &Gaps) -> Result<Self, Halt> {
        let pod = &deployment["spec"]["template"]["spec"];
        let (strict, mounts_ca) = (cluster_agent::is_strict(pod), cluster_agent::ca_mount(pod).is_some());
        let mut facts =
            Self { now: view.now()?, strict, mounts_ca, stores_ca: !stored_ca.is_null(), ..Self::default() };
        let url = cluster_agent::variable(pod, "CATTLE_SERVER");
        if url.starts_with("https://") {
            facts.checksum = Some(cluster_agent::variable(pod, "CATTLE_CA_CHECKSUM").into());
            let read = || {
                let server = Server { view, url, route: cluster_agent::proxy(view, pod)?.route(url) };
                let cacerts = server.cacerts(Trust::Unverified)?;
                let is_public = cluster_agent::image_lacks_ca(&server, stored_ca)?.then_some(false);
                Ok((Some(server.chain(&cacerts)?.knowing(is_public)), Some(cacerts)))
            };
            (facts.chain, facts.cacerts) = gaps.attempt("Rancher's cacerts setting", read());
        }
        Ok(facts)
    }

    /// None if Rancher could not be asked.
    pub fn needs(&self) -> Option<Needs> {
        Some(trust::needs(self.chain?, self.cacerts.as_deref()?, Mode::of(self.strict)))
    }

    pub fn of(&self, workload: Workload) -> impl Iterator<Item = &Pod> {
        self.pods.iter().filter(move |pod| pod.workload == workload)
    }

    /// The nodes that have a condition, written as `Type=Status`.
    pub fn nodes_with(&self, conditions: &[&str]) -> Vec<String> {
        let has = |found: &[String]| found.iter().any(|found| conditions.contains(&&**found));
        self.nodes.iter().filter(|(_, found)| has(found)).map(|(name, _)| name.clone()).collect()
    }
}
