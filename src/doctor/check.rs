//! The part of a rule that needs code: what it makes of live state, or of several lines together.

use super::facts::{ClusterFacts, NodeFacts, Peer};
use super::log::{Digest, Hit};
use super::wording::Values;
use super::{Id, Severity};

pub struct Check {
    pub id: Id,
    /// Each of these may confirm the log, overrule it, or see the fault where no line shows it.
    pub on_node: fn(&NodeFacts, Option<&Hit>) -> Verdict,
    /// `on_node` uses [`NodeFacts::ask_containerd`], which a live host is asked only if the rule's patterns fit.
    pub needs_containerd: bool,
    pub in_cluster: fn(&ClusterFacts, Option<&Hit>) -> Verdict,
    /// For where the two above are silent.
    pub in_log: fn(&Digest, Option<&Hit>) -> Verdict,
    pub among_peers: fn(&[&Peer]) -> Verdict,
}

impl Check {
    /// It leaves everything to the rule's log patterns.
    pub const fn of(id: Id) -> Self {
        Self {
            id,
            on_node: |_, _| Verdict::Silent,
            needs_containerd: false,
            in_cluster: |_, _| Verdict::Silent,
            in_log: |_, _| Verdict::Silent,
            among_peers: |_| Verdict::Silent,
        }
    }
}

pub enum Verdict {
    /// The rule's log patterns decide.
    Silent,
    /// Whatever the log says, it is not so now.
    Clear,
    Seen(RuleMatch),
}

/// What is not set comes from the rule.
#[derive(Clone, Default)]
pub struct RuleMatch {
    /// It must read the same on hosts that have the same fault.
    pub summary: Option<String>,
    pub severity: Option<Severity>,
    pub evidence: Vec<String>,
    /// The values of the placeholders in the rule's texts.
    pub values: Values,
    pub playbooks: Option<&'static [&'static str]>,
    pub inputs: Vec<Input>,
    /// For what is seen from the API or between peers: the names of the nodes that it is about.
    pub nodes: Vec<String>,
    /// Nothing has been seen to fail by it yet, so it explains nothing.
    pub latent: bool,
}

/// A playbook's input, as the evidence gives it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    pub name: &'static str,
    pub value: String,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Standing {
    /// The inventory's value is as good.
    Default,
    /// With another value, the playbook would repair something else.
    Exact,
    /// It lowers trust, so `--fix` takes it only from the operator.
    NeedsConsent,
}

impl RuleMatch {
    pub fn of(evidence: impl IntoIterator<Item = String>) -> Self {
        Self { evidence: evidence.into_iter().collect(), ..Self::default() }
    }

    pub fn saying(self, summary: impl Into<String>) -> Self {
        Self { summary: Some(summary.into()), ..self }
    }

    /// Less than the rule's own severity, because no failure shows.
    pub fn milder(self, severity: Severity) -> Self {
        Self { severity: Some(severity), latent: true, ..self }
    }

    pub fn warning_unless(self, fails: bool) -> Self {
        if fails { self } else { self.milder(Severity::Warning) }
    }
}

impl Verdict {
    /// Seen if there is any evidence, and otherwise clear.
    pub fn decided_by(evidence: impl IntoIterator<Item = String>) -> Self {
        let matched = RuleMatch::of(evidence);
        if matched.evidence.is_empty() { Self::Clear } else { Self::Seen(matched) }
    }

    /// Seen if there is any evidence, and otherwise left to the log.
    pub fn shown_by(evidence: impl IntoIterator<Item = String>) -> Self {
        match Self::decided_by(evidence) {
            Self::Clear => Self::Silent,
            seen => seen,
        }
    }

    pub fn map(self, change: impl FnOnce(RuleMatch) -> RuleMatch) -> Self {
        match self {
            Self::Seen(matched) => Self::Seen(change(matched)),
            other => other,
        }
    }

    pub fn or_else(self, next: impl FnOnce() -> Self) -> Self {
        if let Self::Silent = self { next() } else { self }
    }
}

impl From<Option<RuleMatch>> for Verdict {
    fn from(matched: Option<RuleMatch>) -> Self {
        matched.map_or(Self::Silent, Self::Seen)
    }
}
