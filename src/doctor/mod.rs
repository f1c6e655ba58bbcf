//! From symptoms to causes. Evidence comes from a [`crate::host::View`] or a log, rules judge it, and consequences are
//! folded under their causes. Nothing here changes a host.

pub mod bundle;
mod case;
pub mod catalogue;
mod check;
mod checks;
pub mod facts;
mod fold;
pub mod log;
pub mod repair;
pub mod rule;
mod structure;
#[cfg(test)]
mod tests;
pub mod wording;

use serde::{Deserialize, Serialize};

pub use case::{Case, Place, among_peers, in_cluster, in_log, inconclusive, needs_containerd, on_node};
pub use catalogue::Id;
use check::Input;
pub use fold::findings;
use rule::Rule;
use wording::Values;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    #[default]
    Error,
    Warning,
    Info,
}

/// One cause, on all the hosts that have it.
pub struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub summary: String,
    pub hosts: Vec<String>,
    /// From the first of the hosts.
    pub evidence: Vec<String>,
    /// The nearest first.
    pub consequences: Vec<Consequence>,
    /// What repairs it, in order.
    pub playbooks: Vec<&'static str>,
    pub inputs: Vec<Input>,
    pub clusters: Vec<String>,
    /// Those that are the same on all of the hosts.
    pub values: Values,
}

pub struct Consequence {
    pub id: Id,
    pub summary: String,
    pub hosts: Vec<String>,
}

/// Evidence that could not be had.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Gap {
    pub what: String,
    pub why: String,
}

impl Gap {
    pub fn new(what: impl Into<String>, why: impl Into<String>) -> Self {
        Self { what: what.into(), why: why.into() }
    }
}

#[derive(Default)]
pub struct Diagnosis {
    pub findings: Vec<Finding>,
    /// Each with the hosts that it concerns.
    pub not_checked: indexmap::IndexMap<Gap, Vec<String>>,
    /// What was looked at, such as "4 hosts".
    pub subject: String,
}

impl Diagnosis {
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    /// Whether a finding may only be a passing effect of a restart.
    pub fn may_settle(&self) -> bool {
        self.findings.iter().any(|finding| catalogue::is_general(finding.rule.id))
    }

    pub fn skip(&mut self, host: &str, gaps: impl IntoIterator<Item = Gap>) {
        gaps.into_iter().for_each(|gap| self.not_checked.entry(gap).or_default().push(host.to_owned()));
    }
}
