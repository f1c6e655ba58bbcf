//! The state of one host.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use serde::{Deserialize, Serialize};

use super::config::ConfigFacts;
use super::probes::{self, Etcd, Probe};
use super::{AgentFacts, EndpointCheck, Gaps, PodResolver, Registries, Snapshots, stdout};
use crate::base::scalar::UnitName;
use crate::doctor::wording::Values;
use crate::host::{Clock, Command, Halt, Route, Sign, Unit, View};
use crate::logs::Calendar;
use crate::node::etcd::ServerState;
use crate::node::survey::{self, Found};
use crate::node::{Distribution, Node, cni, environment, service};
use crate::rancher::system_agent::SystemAgent;
use crate::system::boot;
use crate::system::disk::{Filesystem, Space};

/// Its key among the files, wherever the agent keeps it.
pub const CATTLE_ID: &str = "/etc/rancher/agent/cattle-id";
const FILES: &[&str] = &[
    "/etc/hosts",
    CATTLE_ID,
    "/etc/NetworkManager/conf.d/rke2-canal.conf",
    "/proc/sys/net/ipv4/ip_forward",
    "/proc/sys/fs/inotify/max_user_instances",
];
const UNITS: &[&str] = &["rancher-system-agent", "firewalld", "nm-cloud-setup", "NetworkManager"];

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct NodeFacts {
    /// None for a machine that is no node.
    pub node: Option<Identity>,
    pub now: Timestamp,
    pub utc_offset: i32,
    pub skew: SignedDuration,
    /// RKE2's, and when it last started.
    pub unit: Unit,
    pub started: Option<Timestamp>,
    /// nm-cloud-setup is enabled, and RKE2's unit is of a release that checks for that before it starts.
    pub refuses_cloud_setup: bool,
    pub units: BTreeMap<String, Unit>,
    pub files: BTreeMap<String, String>,
    pub probes: Vec<Probe>,
    /// Only where etcd is not healthy.
    pub etcd: Option<Etcd>,
    /// Only on a server with etcd.
    pub member: Option<ServerState>,
    pub snapshots: Snapshots,
    pub certificates: Vec<Found>,
    pub config: ConfigFacts,
    /// That of RKE2 and that of the system agent. It is read for its secrets, and never stored.
    #[serde(skip)]
    pub environment: Vec<String>,
    pub registries: Registries,
    pub resolver: PodResolver,
    /// By mount point.
    pub disks: Vec<(String, Space)>,
    pub supervisor: Option<EndpointCheck>,
    pub rancher: Option<EndpointCheck>,
    pub agent: AgentFacts,
    /// VXLAN interfaces that offload checksums to VMware's driver.
    pub offloading: Vec<String>,
    /// What the CIS profile needs and the host lacks.
    pub cis_lacks: Vec<String>,
    /// The file by which an update asks for a reboot.
    pub reboot_marker: Option<String>,
    /// Leases of pod addresses: how many there are, and how many of those are of dead pods.
    pub leases: Option<(usize, usize)>,
    /// Why a CNI plugin's token is stale, by the path of its kubeconfig.
    pub stale_cni_logins: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct FromContainerd {
    leases: Option<(usize, usize)>,
    sandbox_image: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    pub distribution: Distribution,
    pub is_server: bool,
    pub control_plane: bool,
    /// The name that it has in Kubernetes, or will have.
    pub name: Option<String>,
    /// None until it has joined.
    pub cluster: Option<String>,
    pub unit: String,
    pub data_dir: String,
    pub config_dir: String,
}

impl Identity {
    pub fn of(node: &Node, name: Option<String>) -> Self {
        let Node { distribution, control_plane, cluster, data_dir, config_dir, .. } = node.clone();
        let (is_server, unit) = (node.is_server(), node.unit.to_string());
        Self { distribution, is_server, control_plane, name, cluster, unit, data_dir, config_dir }
    }
}

impl NodeFacts {
    pub fn gather(view: &View, gaps: &Gaps) -> Result<Self, Halt> {
        let mut facts = Self::default();
        for &path in FILES {
            facts
                .files
                .extend(gaps.attempt(path, view.read_text(path)).map(|text| (path.to_owned(), text.trim().to_owned())));
        }
        let units: Vec<_> = UNITS
            .iter()
            .map(|&name| view.unit_if(Sign::Installed, &UnitName::service(name)).map(|unit| (name.to_owned(), unit)))
            .collect();
        facts.units = gaps.attempt("systemd's units", units.into_iter().collect());
        if let Some(agent) = facts.units.get("rancher-system-agent") {
            facts.environment = gaps.attempt("the system agent's environment", environment(view, agent));
        }
        if let Some(agent) = gaps.attempt("the system agent's configuration", SystemAgent::find(view).map(Some)) {
            (facts.agent, facts.rancher) = AgentFacts::read(view, &agent, gaps);
            facts.files.extend(gaps.attempt(CATTLE_ID, agent.id(view)).map(|id| (CATTLE_ID.to_owned(), id)));
        }
        let read_ahead = |node: &Node| Self::default().add_node(view, node, &Gaps::default());
        let (clock, node) = (view.clock(), Node::detect_expecting(view, read_ahead));
        Clock { skew: facts.skew, utc_offset: facts.utc_offset } = clock?;
        facts.now = view.now()?;
        if let Some(node) = node? {
            facts.add_node(view, &node, gaps);
            let name = node.name.clone().or_else(|| gaps.attempt("the node's name", node.expected_name(view)));
            facts.node = Some(Identity::of(&node, name));
        }
        Ok(facts)
    }

    fn add_node(&mut self, view: &View, node: &Node, gaps: &Gaps) {
        self.unit = gaps.attempt("the node's unit", view.unit(&node.unit));
        self.started = self.unit.started;
        if self.units.get("nm-cloud-setup").is_some_and(Unit::is_enabled) {
            let checks =
                service::property(view, &node.unit, "ExecStartPre").map(|lines| lines.contains("nm-cloud-setup"));
            self.refuses_cloud_setup = gaps.attempt("the node's unit", checks);
        }
        self.environment.extend(gaps.attempt("the unit's environment", environment(view, &self.unit)));
        let config = gaps.attempt("the configuration", node.config(view));
        for problem in &config.unreadable {
            gaps.attempt::<()>("a file of the configuration", Err(problem.clone().into()));
        }
        self.probes = gaps.attempt("the probes", probes::run(view, node, &config));
        self.config = gaps.attempt("the configuration", ConfigFacts::read(view, node, &config));
        // Probes that have not been answered yet would pass for failed ones.
        if !self.probes.is_empty() && !self.is_healthy() {
            gaps.attempt("the runs that wrote the configuration", self.config.add_runs(view));
        }
        if self.failure("etcd").is_some() {
            self.etcd = gaps.attempt("etcd's members", Etcd::read(view, node).map(Some));
        }
        if node.etcd {
            self.member = gaps.attempt("etcd's data", ServerState::read(view, node).map(Some));
            self.snapshots = gaps.attempt("etcd's snapshots", Snapshots::read(view, node, &config));
        }
        self.certificates = gaps.attempt("the certificates", survey::certificates(view, node));
        self.registries = gaps.attempt("the registries", Registries::read(view, node));
        self.resolver = gaps.attempt("the pods' resolver", PodResolver::read(view, node, gaps));
        self.disks = gaps.attempt("the disks", disks(view, node));
        let server = config.text("server").filter(|url| url.starts_with("https://"));
        let way =
            server.map(|url| EndpointCheck::test(view, format!("{}/ping", url.trim_end_matches('/')), Route::Direct));
        self.supervisor = gaps.attempt("the way to the supervisor", way.transpose());
        self.offloading = gaps.attempt("VXLAN checksum offload", offloading(view));
        self.reboot_marker = gaps.attempt("the need for a reboot", boot::marker(view));
        self.stale_cni_logins = gaps.attempt("the CNI's tokens", stale_cni_logins(view));
        if node.cis {
            self.cis_lacks = gaps.attempt("the CIS profile's prerequisites", cis_lacks(view, node));
        }
    }

    /// The answers of `crictl`, which is slow to start. They only confirm or overrule what a log says.
    pub fn ask_containerd(&self, view: &View, gaps: &Gaps) -> Result<FromContainerd, Halt> {
        let Some(node) = Node::detect(view)? else { return Ok(FromContainerd::default()) };
        let leases = self.is_healthy().then(|| cni::leases(view, &node).map(|it| (it.total, it.leaked.len())));
        Ok(FromContainerd {
            leases: gaps.attempt("the leases of pod addresses", leases.transpose()),
            sandbox_image: gaps.attempt("the sandbox image", Registries::stored_sandbox_image(view, &node)),
        })
    }

    pub fn add_containerd(&mut self, said: FromContainerd) {
        (self.leases, self.registries.stored_sandbox_image) = (said.leases, said.sandbox_image);
    }

    pub fn calendar(&self) -> Calendar {
        Calendar {
            now: self.now,
            offset: jiff::tz::Offset::from_seconds(self.utc_offset).unwrap_or(jiff::tz::Offset::UTC),
        }
    }

    pub fn file(&self, path: &str) -> Option<&str> {
        debug_assert!(FILES.contains(&path), "{path} is not gathered: add it to FILES");
        self.files.get(path).map(String::as_str)
    }

    pub fn runs(&self, unit: &str) -> bool {
        debug_assert!(UNITS.contains(&unit), "{unit} is not gathered: add it to UNITS");
        self.units.get(unit).is_some_and(Unit::is_active)
    }

    /// Why a probe fails, if it does.
    pub fn failure(&self, probe: &str) -> Option<String> {
        self.probes.iter().find(|found| found.name == probe).and_then(Probe::complaint)
    }

    pub fn has_api(&self) -> bool {
        self.probes.iter().any(|probe| probe.name == "kube-apiserver" && probe.failure.is_none())
    }

    pub fn is_healthy(&self) -> bool {
        self.unit.is_active() && self.probes.iter().all(|probe| probe.failure.is_none())
    }

    /// Seconds since RKE2 started.
    pub fn uptime(&self) -> Option<i64> {
        Some(self.now.as_second() - self.started?.as_second())
    }

    /// Texts that hold the node's secrets, for a redactor to learn from.
    pub fn secret_texts(&self) -> impl Iterator<Item = String> {
        let others = [self.environment.join("\n"), self.unit.command_line.join(" ")];
        self.config.files.iter().map(|file| file.text.clone()).chain(self.registries.secret_texts()).chain(others)
    }

    /// For the placeholders in advice.
    pub fn values(&self) -> Values {
        let Some(node) = &self.node else { return Values::of_distribution(Distribution::Rke2, None) };
        let mut values = Values::of_distribution(node.distribution, Some(node.unit.trim_end_matches(".service")));
        values.set("data", &node.data_dir).set("config", &node.config_dir);
        node.name.iter().for_each(|name| _ = values.set("node", name));
        values
    }
}

fn disks(view: &View, node: &Node) -> Result<Vec<(String, Space)>, Halt> {
    let holding = Filesystem::holding(view, &[&node.data_dir, &node.data("agent/containerd"), "/var/lib/kubelet"])?;
    let spaces: Vec<_> = holding.iter().map(|disk| Ok((disk.mount_point.clone(), disk.space(view)?))).collect();
    spaces.into_iter().collect()
}

fn stale_cni_logins(view: &View) -> Result<BTreeMap<String, String>, Halt> {
    let of = |plugin: cni::Plugin| Ok(plugin.stale_token(view)?.map(|why| (plugin.kubeconfig.to_owned(), why)));
    [cni::CALICO, cni::MULTUS].map(of).into_iter().filter_map(Result::transpose).collect()
}

fn offloading(view: &View) -> Result<Vec<String>, Halt> {
    if !view.exists("/sys/module/vmxnet3")? {
        return Ok(Vec::new());
    }
    let mut offloading = Vec::new();
    for name in view.list("/sys/class/net")?.into_iter().filter(|name| matches!(&**name, "flannel.1" | "vxlan.calico"))
    {
        let features = stdout(view, &Command::argv(["ethtool", "-k", &name]))?;
        offloading.extend(features.contains("tx-checksum-ip-generic: on").then_some(name));
    }
    Ok(offloading)
}

fn cis_lacks(view: &View, node: &Node) -> Result<Vec<String>, Halt> {
    let wanted = [
        ("vm.panic_on_oom", "0"),
        ("vm.overcommit_memory", "1"),
        ("kernel.panic", "10"),
        ("kernel.panic_on_oops", "1"),
    ];
    let user = view.inspect(&Command::argv(["id", "etcd"]));
    let live = wanted.map(|(key, _)| crate::system::sysctl::live(view, key));
    let mut lacks = Vec::new();
    for ((key, value), live) in wanted.into_iter().zip(live) {
        let live = live?;
        lacks.extend((live != value).then(|| format!("{key} is {live}, and must be {value}")));
    }
    lacks.extend((node.etcd && !user?.succeeded()).then(|| "there is no user etcd".into()));
    Ok(lacks)
}
