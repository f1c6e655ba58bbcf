//! What became of each host and each step.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::host::Problem;
use crate::secret::{Redact, Redactor};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Note {
    Info(String),
    Warning(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HostStatus {
    Changed,
    Ok,
    Skipped,
    Failed,
    RolledBack,
    Refused,
    NotAttempted,
    Unreachable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Ok,
    Changed,
    Maybe,
    Skipped,
    Failed,
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum RunMode {
    #[default]
    Apply,
    DryRun,
}

impl HostStatus {
    pub fn is_success(self) -> bool {
        matches!(self, Self::Ok | Self::Changed | Self::Skipped)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::RolledBack | Self::Refused)
    }
}

#[derive(Clone, Debug)]
pub struct StepReport {
    pub name: String,
    pub status: StepStatus,
    /// Shared between the copies of a report, because on a large fleet the diffs take most of the memory.
    pub diff: Option<Rc<str>>,
    pub notes: Vec<Note>,
    /// The index of its task, by which the steps of different hosts line up.
    pub position: usize,
    pub stage: Option<String>,
    /// It is a check under `verify`.
    pub verifies: bool,
}

#[derive(Clone, Debug)]
pub struct HostReport {
    pub name: String,
    pub status: HostStatus,
    pub error: Option<String>,
    /// Why its changes, which were made, are not known to work.
    pub unproved: Option<String>,
    pub steps: Vec<StepReport>,
}

impl HostReport {
    /// For a host that ended before its first step.
    pub fn without_steps(name: &str, status: HostStatus, error: String) -> Self {
        Self { name: name.to_owned(), status, error: Some(error), unproved: None, steps: Vec::new() }
    }

    /// The same without its steps.
    pub fn outline(&self) -> Self {
        Self {
            name: self.name.clone(),
            status: self.status,
            error: self.error.clone(),
            unproved: None,
            steps: Vec::new(),
        }
    }

    pub fn stop(&mut self, status: HostStatus, problem: &Problem) {
        (self.status, self.error) = (status, Some(problem.to_string()));
    }

    /// The host does not get its turn. Only a dry run keeps its predicted steps, which would otherwise read as performed.
    pub fn withdraw(&mut self, status: HostStatus, problem: &Problem, mode: RunMode) {
        self.stop(status, problem);
        self.steps.retain(|_| mode == RunMode::DryRun);
    }

    /// For a host that had no turn, and so was never touched.
    pub fn drop_predictions(&mut self) {
        for step in self.steps.iter_mut().filter(|step| matches!(step.status, StepStatus::Changed | StepStatus::Maybe))
        {
            (step.status, step.diff, step.notes) = (StepStatus::Skipped, None, Vec::new());
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct RunReport {
    pub run: String,
    pub playbook: String,
    pub dry_run: bool,
    /// `history` and `undo` can find it.
    pub is_journalled: bool,
    pub was_interrupted: bool,
    pub notices: Vec<Note>,
    pub hosts: Vec<HostReport>,
}

impl RunReport {
    pub fn count(&self, status: HostStatus) -> usize {
        self.hosts.iter().filter(|host| host.status == status).count()
    }
}

impl Redact for Note {
    fn redact(&mut self, redactor: &Redactor) {
        let (Self::Info(text) | Self::Warning(text)) = self;
        text.redact(redactor);
    }
}

impl Redact for StepReport {
    fn redact(&mut self, redactor: &Redactor) {
        self.name.redact(redactor);
        self.stage.redact(redactor);
        self.notes.redact(redactor);
        if let Some(diff) = &mut self.diff {
            let clean = redactor.clean_masked(diff);
            if *clean != **diff {
                *diff = clean.into();
            }
        }
    }
}

impl Redact for HostReport {
    fn redact(&mut self, redactor: &Redactor) {
        self.error.redact(redactor);
        self.unproved.redact(redactor);
        self.steps.redact(redactor);
    }
}

impl Redact for RunReport {
    fn redact(&mut self, redactor: &Redactor) {
        self.playbook.redact(redactor);
        self.notices.redact(redactor);
        self.hosts.redact(redactor);
    }
}
