//! Changes to a host. An operation holds before and after, so that its diff, its guard against a concurrent edit and
//! its inverse all derive from it.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Command, Component, FileState, Inverse, Problem, Proof, Rebuild, Request};
use crate::base::scalar::UnitName;
use crate::secret::Secret;

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    File(FileChange),
    Service(ServiceChange),
    Run(Action),
    Backup(Backup),
    Fetch(Fetch),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    /// With every link on the way resolved.
    pub path: String,
    pub before: FileState,
    pub after: FileState,
    /// False for what must not come back, such as a certificate that is being replaced.
    pub restorable: bool,
    /// Its content held a secret that only the run that wrote it could recognise.
    #[serde(default)]
    pub sensitive: bool,
    #[serde(skip)]
    pub disruption: Option<Disruption>,
    /// It creates a file for which the step gave no mode.
    #[serde(skip)]
    pub default_mode: bool,
    /// The journal's file with the SELinux label that the path had before a run removed it.
    #[serde(skip)]
    pub saved_label: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ServiceChange {
    pub unit: UnitName,
    pub verb: Verb,
    pub disruption: Option<Disruption>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Start,
    Stop,
    Restart,
    Reload,
    Enable,
    Disable,
}

/// A change that a program makes.
#[derive(Clone, Debug, PartialEq)]
pub struct Action {
    /// What the plan shows.
    pub summary: Secret<String>,
    pub command: Command,
    pub ok_codes: Vec<i32>,
    pub touches: Touches,
    /// Nothing outside `touches` changes, so a dry run can go on trusting what tools and ports have answered.
    pub no_side_effects: bool,
    pub disruption: Option<Disruption>,
    /// It takes the node down some time after it has ended.
    pub delayed: bool,
    /// What must be back after its disruption.
    pub awaits: Awaits,
    /// It reboots the host, so it is done only once the host answers with a new boot id.
    pub reboots: bool,
    /// What to report if it exits with a status that is not in `ok_codes`, where that means that it was not allowed.
    pub refusal: Option<Problem>,
    /// It is a user's command, which may disrupt the node without saying so.
    pub watched: bool,
    /// It may bring back a node that was stopped.
    pub may_start: bool,
    /// Text before and after, where the change is to something that has one.
    pub diff: Option<Secret<(String, String)>>,
    /// It takes back a change that held a secret.
    pub sensitive: bool,
    /// None if it cannot be undone.
    pub inverse: Option<Inverse>,
}

/// Saves an etcd snapshot from the host in a new folder on the operator's machine. The host does not change.
#[derive(Clone, Debug, PartialEq)]
pub struct Backup {
    /// The request that the host makes for the snapshot.
    pub request: Request,
    pub directory: PathBuf,
    /// The start of the folder's name, which tells the backups of one cluster from those of another.
    pub cluster: String,
    pub token: Secret<String>,
    pub description: serde_json::Value,
    /// How many backups of the cluster stay, the new one included.
    pub keep: usize,
}

/// Copies a file from the host to the operator's machine. The host does not change.
#[derive(Clone, Debug, PartialEq)]
pub struct Fetch {
    pub path: String,
    pub to: PathBuf,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Awaits {
    /// The unit, and every check that passed before.
    #[default]
    Node,
    /// Only the etcd member, as part of a quorum. Under an alarm the rest of a server does not finish starting.
    Member,
}

/// What a program may change, and so what a dry run stops knowing.
#[derive(Clone, Debug, PartialEq)]
pub enum Touches {
    Anything,
    /// These paths and everything under them.
    Paths(Vec<String>),
}

/// What a cluster loses while an operation runs.
#[derive(Clone, Debug, PartialEq)]
pub enum Disruption {
    /// The node's workloads, which move to other nodes.
    Drain,
    /// One control-plane container that is no part of quorum.
    Component(Component),
    /// RKE2 on this node, and with it any etcd member.
    Node { renews_certificates: bool },
    /// The same, until something starts it again.
    Stop,
    /// The data of an etcd member that does not run, so that it cannot come back as it was.
    RemoveData,
}

impl Disruption {
    pub const NODE: Self = Self::Node { renews_certificates: false };

    pub fn weight(&self) -> u8 {
        match self {
            Self::Drain | Self::Component(_) => 0,
            Self::Node { renews_certificates } => 1 + u8::from(*renews_certificates),
            Self::Stop => 3,
            Self::RemoveData => 4,
        }
    }

    pub fn takes_node_down(&self) -> bool {
        !matches!(self, Self::Drain | Self::Component(_))
    }
}

impl FileChange {
    pub fn new(path: impl Into<String>, before: FileState, after: FileState) -> Self {
        let path = path.into();
        Self {
            path,
            before,
            after,
            restorable: true,
            sensitive: false,
            disruption: None,
            default_mode: false,
            saved_label: None,
        }
    }
}

impl Action {
    /// A program that changes nothing that steps read from files.
    pub fn new(summary: impl Into<String>, command: Command) -> Self {
        Self {
            summary: Secret::new(summary.into()),
            command,
            ok_codes: vec![0],
            touches: Touches::Paths(Vec::new()),
            no_side_effects: false,
            disruption: None,
            delayed: false,
            awaits: Awaits::Node,
            reboots: false,
            refusal: None,
            watched: false,
            may_start: false,
            diff: None,
            sensitive: false,
            inverse: None,
        }
    }

    pub fn rebuild(program: &str) -> Self {
        Self {
            inverse: Some(Inverse::of(&Rebuild { program: program.into() })),
            no_side_effects: true,
            ..Self::new(format!("run: {program}"), Command::argv([program]))
        }
    }

    pub fn proof(summary: String, command: Command) -> Self {
        Self { inverse: Some(Inverse::of(&Proof {})), no_side_effects: true, ..Self::new(summary, command) }
    }
}

impl Op {
    pub fn file(path: impl Into<String>, before: FileState, after: FileState) -> Self {
        Self::File(FileChange::new(path, before, after))
    }

    pub fn as_file(&self) -> Option<&FileChange> {
        if let Self::File(change) = self { Some(change) } else { None }
    }

    pub fn is_sensitive(&self) -> bool {
        match self {
            Self::File(change) => change.sensitive,
            Self::Service(_) | Self::Backup(_) | Self::Fetch(_) => false,
            Self::Run(action) => action.sensitive,
        }
    }

    pub fn into_sensitive(self) -> Self {
        match self {
            Self::File(change) => Self::File(FileChange { sensitive: true, ..change }),
            Self::Service(_) | Self::Backup(_) | Self::Fetch(_) => self,
            Self::Run(action) => Self::Run(Action { sensitive: true, ..action }),
        }
    }

    pub fn can_be_undone(&self) -> bool {
        match self {
            Self::File(change) => change.restorable,
            Self::Service(_) => true,
            Self::Run(action) => action.inverse.is_some(),
            Self::Backup(_) | Self::Fetch(_) => false,
        }
    }

    pub fn disruption(&self) -> Option<&Disruption> {
        match self {
            Self::File(change) => change.disruption.as_ref(),
            Self::Service(change) => change.disruption.as_ref(),
            Self::Run(action) => action.disruption.as_ref(),
            Self::Backup(_) | Self::Fetch(_) => None,
        }
    }

    pub fn may_start_node(&self) -> bool {
        match self {
            Self::File(_) | Self::Backup(_) | Self::Fetch(_) => false,
            Self::Service(change) => matches!(change.disruption, Some(Disruption::Node { .. })),
            Self::Run(action) => action.may_start && action.disruption.is_some(),
        }
    }

    /// The restart or reload that stays pending if the run dies between a write and this operation.
    pub fn as_pending(&self) -> Option<(Verb, UnitName)> {
        match self {
            Self::Service(ServiceChange { unit, verb: verb @ (Verb::Restart | Verb::Reload), .. }) => {
                Some((*verb, unit.clone()))
            }
            _ => None,
        }
    }
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Start => "start",
            Self::Stop => "stop",
            Self::Restart => "restart",
            Self::Reload => "reload",
            Self::Enable => "enable",
            Self::Disable => "disable",
        })
    }
}
