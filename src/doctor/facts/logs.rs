//! The ends of a host's logs.

use jiff::{SignedDuration, Timestamp};

use serde::{Deserialize, Serialize};

use super::{Gaps, NodeFacts, Workload};
use crate::doctor::log::{Digest, Scanner};
use crate::host::{Command, Halt, View, join};
use crate::logs::Calendar;
use crate::node::Hosting;
use crate::secret::mask;

const JOURNAL_LINES: &str = "--lines=400";
const CONTAINERD_BYTES: usize = 128 << 10;
const KUBELET_BYTES: usize = 64 << 10;
const POD_BYTES: usize = 16 << 10;
const MOST_PODS: usize = 16;
const PODS: &str = "/var/log/pods";

#[derive(Default, Serialize, Deserialize)]
pub struct Logs(pub(super) Vec<Log>);

#[derive(Serialize, Deserialize)]
pub struct Log {
    pub name: String,
    /// In an archive it is a file of its own.
    #[serde(skip)]
    pub text: String,
    since: Option<Timestamp>,
}

impl Logs {
    /// The journals, containerd's and the kubelet's logs, and those of the static pods and the CNI.
    pub fn of_node(view: &View, facts: &NodeFacts, gaps: &Gaps) -> Self {
        let mut logs = Self::default();
        let journal = |unit: &str| {
            Command::argv(["journalctl", "--unit", unit, JOURNAL_LINES, "--output=short-unix", "--no-pager", "--quiet"])
        };
        if facts.units.get("rancher-system-agent").is_some_and(|unit| unit.exists()) {
            // It exits at every failure, so once it has stayed up, its earlier runs say nothing. systemd reports the
            // last of them in the second in which the new one starts.
            let since = facts.agent.up_since.and_then(|time| time.checked_add(SignedDuration::from_secs(1)).ok());
            logs.add(view, "rancher-system-agent", &journal("rancher-system-agent"), since, gaps);
        }
        let Some(node) = &facts.node else { return logs };
        // In a crash loop, the latest start may not have come to its error yet.
        let looping = facts.unit.restarts > 0 && !facts.unit.is_active();
        let since = facts.started.and_then(|time| time.checked_sub(SignedDuration::from_mins(looping.into())).ok());
        logs.add(view, &node.unit, &journal(&node.unit), since, gaps);
        for (path, bytes) in
            [("agent/containerd/containerd.log", CONTAINERD_BYTES), ("agent/logs/kubelet.log", KUBELET_BYTES)]
        {
            let name = crate::host::split(path).1;
            if name != "kubelet.log" || node.distribution.hosting() == Hosting::StaticPods {
                logs.add_file(view, name, &join(&node.data_dir, path), bytes, since, gaps);
            }
        }
        let is_own = |pod: &str| Workload::of(pod).is_some_and(|kind| matches!(kind, Workload::Static | Workload::Cni));
        let pods = logs.add_pods(view, is_own, since, gaps);
        gaps.attempt("the pods' logs", pods);
        logs
    }

    /// For when the API cannot say: the logs of the cluster's own workloads that run on this node.
    pub fn of_workloads(view: &View, gaps: &Gaps) -> Self {
        let mut logs = Self::default();
        let is_shared =
            |pod: &str| Workload::of(pod).is_some_and(|kind| !matches!(kind, Workload::Static | Workload::Cni));
        let pods = logs.add_pods(view, is_shared, None, gaps);
        gaps.attempt("the pods' logs", pods);
        logs
    }

    /// Returns whether the log could be read.
    pub(super) fn add(
        &mut self,
        view: &View,
        name: &str,
        read: &Command,
        since: Option<Timestamp>,
        gaps: &Gaps,
    ) -> bool {
        let text = gaps.attempt(&format!("the log {name}"), super::stdout(view, read).map(Some));
        text.map(|text| self.0.push(Log { name: name.to_owned(), text, since })).is_some()
    }

    fn add_file(&mut self, view: &View, name: &str, path: &str, bytes: usize, since: Option<Timestamp>, gaps: &Gaps) {
        if self.add(view, name, &Command::argv(["tail", "-c", &bytes.to_string(), path]), since, gaps)
            && let Some(log) = self.0.last_mut()
            && log.text.len() >= bytes
        {
            // It was cut by size, so its first line may be half of one.
            log.text.drain(..log.text.find('\n').map_or(0, |end| end + 1));
        }
    }

    fn add_pods(
        &mut self,
        view: &View,
        wanted: impl Fn(&str) -> bool,
        since: Option<Timestamp>,
        gaps: &Gaps,
    ) -> Result<(), Halt> {
        let (folders, present) = (view.list(PODS), view.list("/var/lib/kubelet/pods"));
        let (folders, present) = (folders?, present?);
        // The logs of a deleted pod stay for a while.
        let pods = folders.iter().filter_map(|folder| match folder.split('_').collect::<Vec<_>>()[..] {
            [namespace, name, uid] if Workload::NAMESPACES.contains(&namespace) && wanted(name) => {
                present.iter().any(|present| present == uid).then(|| (name, join(PODS, folder)))
            }
            _ => None,
        });
        for (name, folder) in pods.take(MOST_PODS) {
            for container in gaps.attempt("the pods' logs", view.list(&folder)) {
                let folder = join(&folder, &container);
                let files = gaps.attempt("the pods' logs", view.list(&folder));
                let mut runs: Vec<u32> =
                    files.iter().filter_map(|file| file.strip_suffix(".log")?.parse().ok()).collect();
                runs.sort_unstable();
                // A container that crashes may remove an old log at any moment, so no one file is missed.
                for run in &runs[runs.len().saturating_sub(2)..] {
                    self.add_file(view, name, &format!("{folder}/{run}.log"), POD_BYTES, since, &Gaps::default());
                }
            }
        }
        Ok(())
    }

    pub fn digest(&self, calendar: Calendar) -> Digest {
        let mut scanner = Scanner::live(calendar);
        self.0.iter().for_each(|log| scanner.read_text(&log.name, &log.text, log.since));
        scanner.finish()
    }

    /// The last lines of a log, for a failure in which no line stands out.
    pub fn ending(&self, name: &str) -> Vec<String> {
        let masked = self.0.iter().rfind(|log| log.name == name).map(|log| mask(&log.text)).unwrap_or_default();
        let lines: Vec<&str> =
            masked.lines().map(|line| line.split_once("]: ").map_or(line, |(_, said)| said)).collect();
        lines[lines.len().saturating_sub(2)..].iter().map(|line| format!("{name}: {line}")).collect()
    }
}
