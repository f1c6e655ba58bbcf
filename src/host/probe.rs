//! Questions to a host, none of which changes it, and their answers.

use std::rc::Rc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Command, Entry, Output, Request, Response, Verb};
use crate::base::scalar::UnitName;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Probe {
    Session,
    Clock,
    /// Does not follow a link.
    Stat(String),
    /// The same for what is probably a folder, if its mode and owner do not matter. That may spare the host a `stat`.
    Folder(String),
    /// The first bytes of a regular file, up to one more than the limit.
    Read(String),
    Digest(String),
    List(String),
    Unit(UnitName),
    /// The same for a service that most hosts lack. Without the sign, systemd is not asked, and the answer
    /// says only whether it is installed.
    UnitIf(Sign, UnitName),
    /// Whether systemd lists the unit as loaded and active, which costs it far less than describing it. Only yes is sure.
    Active(UnitName),
    /// A program of rkefix's choice, which leaves nothing running.
    Run(Rc<Command>),
    /// A user's command, which may.
    Query(Rc<Command>),
    Http(Rc<Request>),
}

/// What files show of a service, at less cost than asking systemd.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sign {
    /// It has a unit file, or runs.
    Installed,
    /// It runs, or starts at boot.
    InUse,
}

impl Probe {
    /// Whether the answer comes from a program, and so may depend on anything.
    pub fn runs_program(&self) -> bool {
        matches!(self, Self::Run(_) | Self::Query(_) | Self::Http(_))
    }
}

#[derive(Clone, Debug)]
pub enum Observation {
    Session(Rc<Session>),
    Clock(Clock),
    Entry(Entry),
    /// One that can be searched.
    Folder,
    Bytes(Rc<[u8]>),
    Digest(String),
    Names(Rc<[String]>),
    Unit(Rc<Unit>),
    Active(bool),
    Output(Rc<Output>),
    Response(Rc<Response>),
    Failed(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Clock {
    /// How far the host's clock is ahead of the operator's.
    pub skew: SignedDuration,
    /// How many seconds its local time is ahead of UTC.
    pub utc_offset: i32,
}

/// Who rkefix is on the host, and what earlier runs left there.
#[derive(Clone, Debug, Default)]
pub struct Session {
    pub uid: u32,
    pub gid: u32,
    pub state_dir: String,
    pub home: String,
    /// Empty if the host has none.
    pub machine_id: String,
    /// Another run that holds this host's lock.
    pub locked_by: Option<String>,
    /// By file name under `owed/`.
    pub pending: Vec<(String, PendingAction)>,
}

impl Session {
    pub fn expand_home(&self, path: &str) -> String {
        path.strip_prefix("~/").map_or_else(|| path.to_owned(), |rest| super::join(&self.home, rest))
    }
}

/// What must still happen before a change takes effect. It is cleared when the service restarts or the handler runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PendingAction {
    /// A restart or a reload, which a run of any playbook can perform.
    pub service: Option<(Verb, UnitName)>,
    /// A playbook and one of its handlers: only their names, because its arguments may hold secrets.
    pub handler: Option<(String, String)>,
    /// A playbook and the stage in which its next run performs the action.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<(String, String)>,
}

/// A unit as `systemctl show` describes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Unit {
    /// The unit's own name, if it was asked for by an alias.
    pub id: String,
    pub load_state: String,
    pub active_state: String,
    pub sub_state: String,
    pub file_state: String,
    pub invocation: String,
    pub restarts: u32,
    pub needs_reload: bool,
    pub kind: String,
    pub result: String,
    /// Whether a start or a stop is queued or under way.
    pub has_job: bool,
    /// When its main process last started.
    #[serde(skip)]
    pub started: Option<Timestamp>,
    /// These two may hold secrets, and so stay out of an archive of evidence.
    #[serde(skip)]
    pub command_line: Vec<String>,
    #[serde(skip)]
    pub environment: Vec<String>,
    pub environment_files: Vec<String>,
}

impl Unit {
    /// The load state of a unit that is installed, and about which systemd has not been asked.
    pub const STUB: &str = "stub";

    /// One that does not run.
    pub fn unloaded(name: &str, load_state: &str) -> Self {
        let [id, load_state, active_state, sub_state] = [name, load_state, "inactive", "dead"].map(String::from);
        Self { id, load_state, active_state, sub_state, ..Self::default() }
    }

    pub fn exists(&self) -> bool {
        self.load_state != "not-found"
    }

    pub fn is_active(&self) -> bool {
        matches!(&*self.active_state, "active" | "reloading")
    }

    pub fn is_stopped(&self) -> bool {
        matches!(&*self.active_state, "inactive" | "failed")
    }

    pub fn is_enabled(&self) -> bool {
        self.file_state == "enabled"
    }

    pub fn state(&self) -> String {
        format!("{} ({})", self.active_state, self.sub_state)
    }
}

/// A timestamp as `systemctl show` prints it in UTC; None if that event has not happened.
pub fn systemd_time(shown: &str) -> Option<Timestamp> {
    let (_weekday, time) = shown.trim().strip_suffix(" UTC")?.split_once(' ')?;
    format!("{time}Z").parse().ok()
}
