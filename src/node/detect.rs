//! Finds out what a host is: distribution, role, directories and cluster.

mod installed;
mod usual;

use std::any::Any;
use std::rc::Rc;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::Component;
use super::certificate::{self, Certificate};
use super::config::Config;
use super::distribution::{Distribution, Hosting, Role, USUAL_UNITS};
use super::launch::Launch;
use super::ports::Listeners;
use crate::base::scalar::UnitName;
use crate::base::shell::{quote, quote_all};
use crate::host::{Command, Entry, Halt, Layout, Problem, Program, Sign, View, join, split};
use installed::Installed;

/// Also what templates see as `node`.
#[derive(Clone, Debug, Serialize)]
pub struct Node {
    pub distribution: Distribution,
    /// The distribution's name in a sentence.
    pub product: &'static str,
    pub role: Role,
    pub etcd: bool,
    pub control_plane: bool,
    /// Its name in Kubernetes; None until it has joined.
    pub name: Option<String>,
    /// Configured with the CIS profile.
    pub cis: bool,
    /// Provisioned by Rancher.
    pub rancher: bool,
    /// From the cluster's CA; None until the node has joined.
    pub cluster: Option<String>,
    pub unit: UnitName,
    pub binary: String,
    pub data_dir: String,
    pub config_dir: String,
    pub config_file: String,
    /// It holds `kubectl`, `crictl` and `ctr`.
    pub bin_dir: String,
    /// False on a server with `disable-agent`.
    #[serde(skip)]
    pub has_kubelet: bool,
    /// The scheduler and the controller manager, unless they are switched off.
    #[serde(skip)]
    pub components: Vec<Component>,
    #[serde(skip)]
    pub(super) listeners: Listeners,
    #[serde(skip)]
    launch: Launch,
}

struct Detected(Option<Rc<Node>>);

impl Layout for Detected {
    fn paths_written_at_start(&self) -> Vec<String> {
        self.0.iter().flat_map(|node| [node.data_dir.clone(), node.admin_kubeconfig()]).collect()
    }
}

impl Node {
    /// None for a machine that is no node.
    pub fn detect(view: &View) -> Result<Option<Rc<Self>>, Halt> {
        if let Some(known) = Self::known(view) {
            return Ok(known);
        }
        let node = view.as_certain(|| Self::discover(view))?.map(Rc::new);
        view.layout.replace(Some(Rc::new(Detected(node.clone()))));
        Ok(node)
    }

    /// What [`Self::detect`] has found in this view; None if it has not looked.
    pub fn known(view: &View) -> Option<Option<Rc<Self>>> {
        let layout: Rc<dyn Any> = view.layout.borrow().clone()?;
        Some(layout.downcast_ref::<Detected>()?.0.clone())
    }

    /// An empty view that starts from what [`Self::known`] gave for another.
    pub fn view_knowing(known: Option<Option<Rc<Self>>>) -> View {
        let view = View::default();
        view.layout.replace(known.map(|node| Rc::new(Detected(node)) as Rc<dyn Layout>));
        view
    }

    /// Also None for a user who cannot read RKE2's files, and so can neither change them nor restart it.
    pub fn detect_if_readable(view: &View) -> Result<Option<Rc<Self>>, Halt> {
        match Self::detect(view) {
            Err(Halt::Failed(_)) => Ok(None),
            found => found,
        }
    }

    pub fn require(view: &View) -> Result<Rc<Self>, Halt> {
        let problem = || {
            Problem::new("this host is not an RKE2 or k3s node")
                .hint("add `when: node.distribution`, or leave the host out")
        };
        Self::detect(view)?.ok_or_else(|| problem().into())
    }

    /// The tarball ships both units, so the one that runs or is enabled decides. Failing that, the files do.
    fn discover(view: &View) -> Result<Option<Self>, Halt> {
        let usual = USUAL_UNITS.map(|(name, ..)| Installed::read(view, Sign::InUse, UnitName::service(name)));
        usual::expect_files(view);
        let mut units: Vec<Installed> = usual.into_iter().filter_map(Result::transpose).collect::<Result<_, _>>()?;
        if !units.iter().any(Installed::runs) {
            let (idle, named): (Vec<_>, _) =
                (units.into_iter().map(|it| it.in_full(view)).collect(), Installed::named(view));
            units = idle.into_iter().filter_map(Result::transpose).collect::<Result<_, _>>()?;
            units.extend(named?);
        }
        let running = units.iter().find(|it| it.runs());
        if let Some(installed) = running.or_else(|| units.iter().find(|it| it.unit.is_enabled())) {
            return Self::describe(view, installed).map(Some);
        }
        // A unit that is there says more than one that is not, as when k3s was given a name.
        units.sort_by_key(|it| !it.unit.exists());
        let candidates: Vec<_> = units
            .iter()
            .map(|installed| {
                let node = Self::describe(view, installed)?;
                let telling = if node.role == Role::Server { "server/tls" } else { "agent" };
                Ok(view.exists(&node.data(telling))?.then_some(node))
            })
            .collect();
        Ok(candidates.into_iter().collect::<Result<Vec<_>, Halt>>()?.into_iter().flatten().next())
    }

    fn describe(view: &View, installed: &Installed) -> Result<Self, Halt> {
        let &Installed { name: ref unit_name, ref unit, distribution, role } = installed;
        let name = distribution.name();
        let launch = Launch::read(view, unit, distribution)?;
        let config_dir = distribution.config_dir();
        let config_file = launch.config_file().unwrap_or_else(|| join(&config_dir, "config.yaml"));
        let config = Config { launch: launch.clone(), ..Config::read(view, &config_file)? };
        let data_dir = config
            .text("data-dir")
            .map_or_else(|| distribution.usual_data_dir(), |dir| format!("/{}", dir.trim_matches('/')));
        let server = role == Role::Server;
        let kubelet = view.read(&join(&data_dir, "agent/serving-kubelet.crt"));
        let has_member = if server { distribution.uses_etcd(view, &data_dir, &config) } else { Ok(false) };
        let bin_dir = distribution.bin_dir(view, &data_dir);
        let authority = match view.read(&join(&data_dir, "agent/server-ca.crt"))? {
            None if server => view.read(&join(&data_dir, "server/tls/server-ca.crt"))?,
            found => found,
        };
        let kubelet = kubelet?;
        let control_plane = server && !config.is_on("disable-apiserver");
        Ok(Self {
            distribution,
            product: distribution.product(),
            role,
            etcd: server && !config.is_on("disable-etcd") && has_member?,
            control_plane,
            has_kubelet: !(server && config.is_on("disable-agent")),
            components: Component::BOTH
                .into_iter()
                .filter(|component| control_plane && !config.is_on(component.off_switch()))
                .collect(),
            name: kubelet.as_deref().and_then(name_in),
            cis: config.text("profile").is_some_and(|profile| profile.starts_with("cis")),
            rancher: config.files.iter().any(|file| file.ends_with("/50-rancher.yaml")),
            cluster: authority.and_then(|pem| cluster_of(&pem)),
            unit: unit_name.clone(),
            binary: unit
                .command_line
                .first()
                .filter(|path| path.ends_with(name))
                .cloned()
                .unwrap_or_else(|| name.into()),
            listeners: Listeners::new(&config, kubelet.and_then(|pem| certificate::first_address(&pem))),
            launch,
            bin_dir: bin_dir?,
            data_dir,
            config_dir,
            config_file,
        })
    }

    /// What templates see as `node` on any host.
    pub fn facts(node: Option<&Self>) -> Value {
        node.and_then(|node| serde_json::to_value(node).ok()).unwrap_or_else(|| {
            serde_json::json!({
                "distribution": null, "role": null, "etcd": false, "control_plane": false, "rancher": false, "cluster": null,
                "name": null, "cis": false, "unit": null, "binary": null, "data_dir": null, "config_dir": null, "config_file": null,
                "product": null, "bin_dir": null,
            })
        })
    }

    /// What its next start would be told, by files, flags and variables.
    pub fn config(&self, view: &View) -> Result<Config, Halt> {
        Ok(Config { launch: self.launch.clone(), ..Config::read(view, &self.config_file)? })
    }

    /// The same, if these files had this content.
    pub fn config_with(&self, view: &View, changed: &[(&str, &[u8])]) -> Result<Config, Halt> {
        Ok(Config { launch: self.launch.clone(), ..Config::read_with(view, &self.config_file, changed)? })
    }

    /// As in "v1.31.8+rke2r1". None if the program does not say.
    pub fn release(&self, view: &View) -> Result<Option<String>, Halt> {
        let version = view.inspect(&Command::argv([&self.binary, "--version"]).within(Duration::from_secs(5)))?;
        Ok(version.stdout.split_whitespace().nth(2).filter(|_| version.succeeded()).map(String::from))
    }

    /// That of its last start, where RKE2's link to its tools names it. Otherwise the program is asked, which is slow.
    pub fn running_release(&self, view: &View) -> Result<Option<String>, Halt> {
        let (unit, tools) = (view.unit(&self.unit), view.lstat(&self.bin_dir));
        let is_active = matches!(unit, Err(Halt::NeedsProbes)) || unit.is_ok_and(|unit| unit.is_active());
        let named = if let Entry::Link { target } = tools? { release_in(&target) } else { None };
        match named.filter(|_| is_active) {
            Some(release) => Ok(Some(release)),
            None => self.release(view),
        }
    }

    /// Its name in Kubernetes, or the one that it will have once it has joined.
    pub fn expected_name(&self, view: &View) -> Result<Option<String>, Halt> {
        if self.name.is_some() {
            return Ok(self.name.clone());
        }
        let (config, hostname) = (self.config(view), view.read_text("/proc/sys/kernel/hostname"));
        Ok(config?.text("node-name").or(hostname?).map(|name| name.trim().to_lowercase()))
    }

    /// Like [`Self::name`], but as it is now.
    pub fn present_name(&self, view: &View) -> Result<Option<String>, Halt> {
        Ok(view.read(&self.data("agent/serving-kubelet.crt"))?.as_deref().and_then(name_in))
    }

    /// Like [`Self::cluster`], but as it is now.
    pub fn present_cluster(&self, view: &View) -> Result<Option<String>, Halt> {
        Ok(view.read(&self.data("agent/server-ca.crt"))?.and_then(|pem| cluster_of(&pem)))
    }

    pub fn is_server(&self) -> bool {
        self.role == Role::Server
    }

    /// The order in which nodes restart: etcd only, etcd with control plane, control plane only, workers.
    pub fn rank(&self) -> u8 {
        match (self.etcd, self.control_plane) {
            (true, false) => 0,
            (true, true) => 1,
            (false, true) => 2,
            (false, false) => 3,
        }
    }

    pub fn data(&self, relative: &str) -> String {
        join(&self.data_dir, relative)
    }

    pub fn tls(&self, relative: &str) -> String {
        self.data(&format!("server/tls/{relative}"))
    }

    pub fn tool(&self, name: &str) -> String {
        join(&self.bin_dir, name)
    }

    pub fn crictl<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Command {
        let words = std::iter::once(self.tool("crictl")).chain(arguments.into_iter().map(String::from));
        Command { env: vec![("CRI_CONFIG_FILE".into(), self.data("agent/etc/crictl.yaml"))], ..Command::argv(words) }
    }

    /// The command in an environment where the node's `kubectl`, `crictl` and `ctr` work. Its own variables win.
    pub fn with_tools(view: &View, command: Command) -> Result<Command, Halt> {
        let Some(node) = Self::detect_if_readable(view)? else { return Ok(command) };
        let kubeconfig = if node.control_plane { node.admin_kubeconfig() } else { node.kubelet_kubeconfig() };
        let variables = [
            ("KUBECONFIG", kubeconfig),
            ("CRI_CONFIG_FILE", node.data("agent/etc/crictl.yaml")),
            ("CONTAINERD_ADDRESS", "/run/k3s/containerd/containerd.sock".into()),
            ("CONTAINERD_NAMESPACE", "k8s.io".into()),
        ];
        let env = variables.into_iter().map(|(name, value)| (name.into(), value)).chain(command.env).collect();
        let text = match &command.program {
            Program::Script(text) => text.clone(),
            Program::Argv(words) => format!("exec {}", quote_all(words.iter().map(String::as_str))),
        };
        let program = Program::Script(format!("PATH={}; {text}", node.distribution.search_path(&quote(&node.bin_dir))));
        Ok(Command { program, env, ..command })
    }

    /// It may read its own Node and that Node's pods.
    pub fn kubelet_kubeconfig(&self) -> String {
        self.data("agent/kubelet.kubeconfig")
    }

    pub fn admin_kubeconfig(&self) -> String {
        format!("{}/{}.yaml", self.config_dir, self.distribution.name())
    }

    pub fn supervisor_port(&self) -> u16 {
        self.distribution.supervisor_port()
    }

    pub fn hosting(&self) -> Hosting {
        self.distribution.hosting()
    }
}

/// RKE2 unpacks its tools to `data/TAG-HASH/bin`, where the tag is the release with `-` in place of `+`.
fn release_in(bin_dir: &str) -> Option<String> {
    let (tag, _hash) = split(split(bin_dir).0).1.rsplit_once('-')?;
    let (version, revision) = tag.rsplit_once("-rke2r")?;
    (version.starts_with('v') && revision.parse::<u32>().is_ok()).then(|| format!("{version}+rke2r{revision}"))
}

fn name_in(serving_kubelet: &[u8]) -> Option<String> {
    Certificate::from_pem(serving_kubelet).ok()?.subject.strip_prefix("CN=").map(String::from)
}

fn cluster_of(authority: &[u8]) -> Option<String> {
    Certificate::from_pem(authority).ok().map(|ca| ca.fingerprint[..12].to_owned())
}

#[cfg(test)]
mod tests;
