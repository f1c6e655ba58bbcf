//! The records that mark a program's start, its coming up and its end.

use super::Program::{self, ApiServer, ClusterAgent, Containerd, Controller, Etcd, K3s, Kubelet, Rke2, SystemAgent};
use super::{Level, Record};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lifecycle {
    Starting(Program),
    Up(Program),
    /// Somebody has asked it to stop.
    Stopping,
    Exited(Program),
}

pub(super) const MESSAGES: [(&str, Lifecycle); 30] = [
    ("Starting rke2 v", Lifecycle::Starting(Rke2)),
    ("Starting rke2 agent v", Lifecycle::Starting(Rke2)),
    ("Starting k3s v", Lifecycle::Starting(K3s)),
    ("Starting k3s agent v", Lifecycle::Starting(K3s)),
    ("starting containerd", Lifecycle::Starting(Containerd)),
    ("\"Kubelet version\"", Lifecycle::Starting(Kubelet)),
    ("etcd Version: ", Lifecycle::Starting(Etcd)),
    ("starting an etcd server", Lifecycle::Starting(Etcd)),
    ("Rancher System Agent version", Lifecycle::Starting(SystemAgent)),
    ("Rancher agent version", Lifecycle::Starting(ClusterAgent)),
    ("rke2 is up and running", Lifecycle::Up(Rke2)),
    ("rke2 agent is up and running", Lifecycle::Up(Rke2)),
    ("k3s is up and running", Lifecycle::Up(K3s)),
    ("k3s agent is up and running", Lifecycle::Up(K3s)),
    ("containerd successfully booted", Lifecycle::Up(Containerd)),
    ("Started kubelet", Lifecycle::Up(Kubelet)),
    ("Successfully registered node", Lifecycle::Up(Kubelet)),
    ("Node became ready", Lifecycle::Up(Kubelet)),
    ("status is now: NodeReady", Lifecycle::Up(Kubelet)),
    ("ready to serve client requests", Lifecycle::Up(Etcd)),
    ("Kube API server is now running", Lifecycle::Up(ApiServer)),
    ("successfully acquired lease", Lifecycle::Up(Controller)),
    // It logs this for a plan that has failed too, so it shows no more than that it reaches Rancher.
    ("updated plan secret", Lifecycle::Up(SystemAgent)),
    ("Starting steve aggregation client", Lifecycle::Up(ClusterAgent)),
    ("SIGTERM received", Lifecycle::Stopping),
    ("received signal; shutting down", Lifecycle::Stopping),
    ("Kubelet exited: ", Lifecycle::Exited(Kubelet)),
    ("kubelet exited: ", Lifecycle::Exited(Kubelet)),
    ("containerd exited: ", Lifecycle::Exited(Containerd)),
    ("apiserver exited: ", Lifecycle::Exited(ApiServer)),
];

impl Lifecycle {
    /// `announced` is the event of the first of [`MESSAGES`] in the record.
    pub(super) fn of(record: &Record, announced: Option<Self>) -> Option<Self> {
        let of_systemd = (record.level == Level::Unmarked).then(|| Self::of_systemd(record.message)).flatten();
        let event = of_systemd.or(announced);
        // An error may quote the line that it has waited for in vain.
        event.filter(|event| record.level < Level::Error || !matches!(event, Self::Up(_)))
    }

    fn of_systemd(message: &str) -> Option<Self> {
        let unit_after = |start: &str| {
            let name = message.strip_prefix(start)?.trim_start_matches("Unit ").trim_start_matches("Kubernetes ");
            // A container's scope and a mount are named after containerd or k3s too.
            Program::named(name).filter(|_| ![".scope", ".mount", ".slice"].iter().any(|kind| name.contains(kind)))
        };
        if let Some(program) = unit_after("Starting ") {
            return Some(Self::Starting(program));
        }
        // The units of RKE2 and k3s tell systemd when they are ready. The others count as started at once.
        if let Some(program) = unit_after("Started ") {
            return Some(if program.is_supervisor() { Self::Up(program) } else { Self::Starting(program) });
        }
        if unit_after("Stopping ").is_some() {
            return Some(Self::Stopping);
        }
        let has_failed = message.contains(".service")
            && ["Failed with result", "entered failed state", "Scheduled restart job", "failed because"]
                .iter()
                .any(|words| message.contains(words));
        let has_exited = message.contains("process exited, code=") && !message.contains("status=0/");
        let failed = (has_failed || has_exited).then(|| unit_after("Job for ").or(unit_after("")));
        failed.flatten().or(unit_after("Failed to start ")).map(Self::Exited)
    }
}
