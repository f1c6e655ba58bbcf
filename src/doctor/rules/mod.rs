//! The rules, by subject. `docs/findings.md` is generated from them.
//!
//! A line belongs to the first rule that it fits, so the subjects, and the rules within each, go from the specific to
//! the general. Every rule has a row in the table of cases that ends its file.

#[cfg(test)]
mod cases;
mod certificates;
mod etcd;
mod host;
mod joining;
#[cfg(test)]
mod manual;
mod network;
mod rancher;
mod registries;
mod symptoms;

use super::rule::Rule;

static SUBJECTS: [(&str, &[Rule]); 8] = [
    ("Certificates and time", certificates::RULES),
    ("Registries and images", registries::RULES),
    ("Pod network and DNS", network::RULES),
    ("Rancher's agents", rancher::RULES),
    ("Configuration and joining", joining::RULES),
    ("etcd", etcd::RULES),
    ("The host", host::RULES),
    ("Symptoms", symptoms::RULES),
];

pub fn all() -> impl Iterator<Item = &'static Rule> {
    SUBJECTS.iter().flat_map(|(_, rules)| *rules).chain([&UNEXPLAINED, &STILL_STARTING, &UNKNOWN_ERRORS])
}

pub fn by_id(id: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.id == id)
}

// These three are what a symptom becomes when no cause is found, so each `cause` completes a symptom's sentence.
pub static UNEXPLAINED: Rule = Rule::error(
    "unexplained-failure",
    "and no rule explains it",
    "Start from the quoted lines. A pod that never starts has its cause in containerd.log, not in the journal.",
);
pub static STILL_STARTING: Rule =
    Rule::warning("still-starting", "as is usual in the first minutes of a start", "Wait, and run doctor again.");
pub static UNKNOWN_ERRORS: Rule = Rule::warning(
    "unknown-errors",
    "and nothing shows a lasting failure",
    "If they go on, start from the quoted lines.",
);

/// Lines that look alarming and mean nothing.
pub const NOISE: &[&str] = &[
    "for probe & error loading | error while appending",
    "Failed to get unit file state for nm-cloud-setup",
    "Failed to get existing traefik HelmChart",
    "removing CA data and trying again",
    "found in config.yaml, skipping",
    "Cluster CA certificate is not trusted by the host CA bundle",
    "Proxy error: write failed",
    "invalid capacity 0 on image filesystem",
    "not running in CIS mode",
    "unable to read CA file from",
    "host will try HTTPS first",
    "stop pulling image",
    "error syncing & requeuing",
    "failed to load cni during init | failed to reload cni configuration",
    "ContainerStatus & NotFound | not found",
];
