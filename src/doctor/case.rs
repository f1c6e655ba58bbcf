//! Puts evidence to the rules. What a rule sees in one place is a case.

use super::check::{Check, Input, RuleMatch, Standing, Verdict};
use super::facts::{ClusterFacts, NodeFacts, Peer};
use super::log::{Digest, Hit};
use super::rule::{Role, Rule};
use super::structure::{self, symptom_of};
use super::wording::Values;
use super::{Id, Severity, catalogue, checks};
use crate::base::text::counted;
use crate::logs::{Class, Effect, Failure, Program, Reading};

#[derive(Clone)]
pub struct Case {
    pub(super) rule: &'static Rule,
    pub(super) matched: RuleMatch,
    pub place: Place,
    /// For a case that comes from a log's structure, and may yet be explained by another.
    pub(super) failure: Option<Failure>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place {
    pub hosts: Vec<String>,
    pub cluster: Option<String>,
    /// It is the cluster's, so it can explain a symptom on any node.
    pub shared: bool,
    /// A saved log, which is too small a view to tell one cause's symptoms from another's.
    pub is_log: bool,
}

impl Case {
    pub(super) fn new(rule: &'static Rule, matched: RuleMatch) -> Self {
        Self { rule, place: Place { hosts: matched.nodes.clone(), ..Place::default() }, matched, failure: None }
    }

    pub fn id(&self) -> Id {
        self.rule.id
    }

    pub fn is_cause(&self) -> bool {
        self.rule.role != Role::Symptom
    }

    pub fn at(&self, place: Place) -> Self {
        Self { place, ..self.clone() }
    }

    /// For what the API reports of a node that does not show it itself.
    pub fn doubted(&self) -> Self {
        let summary = "The API reports a condition that the node itself does not show; it can linger for five minutes";
        Self { matched: self.matched.clone().milder(Severity::Warning).saying(summary), ..self.clone() }
    }

    pub fn quote(&mut self, lines: Vec<String>) {
        self.matched.evidence.extend(lines);
    }

    pub(super) fn severity(&self) -> Severity {
        self.matched.severity.unwrap_or(self.rule.severity)
    }

    pub(super) fn summary(&self) -> String {
        self.matched.summary.clone().unwrap_or_else(|| self.matched.values.summary(self.rule))
    }
}

/// Also gives the rules that the state overrules.
fn judge(digest: &Digest, state: impl Fn(&Check, Option<&Hit>) -> Verdict) -> (Vec<Case>, Vec<Id>) {
    let (mut cases, mut cleared) = (Vec::new(), Vec::new());
    for rule in catalogue::rules() {
        let (hit, plain) = (digest.hit(rule.id), Check::of(rule.id));
        let check = checks::all().find(|check| check.id == rule.id).unwrap_or(&plain);
        let mut matched = match state(check, hit).or_else(|| (check.in_log)(digest, hit)) {
            Verdict::Seen(matched) => matched,
            Verdict::Silent if hit.is_some() => RuleMatch::default(),
            Verdict::Silent => continue,
            Verdict::Clear => {
                cleared.push(rule.id);
                continue;
            }
        };
        if let Some(hit) = hit {
            let has_no_excuse = !digest.live && !digest.reading.has_start;
            matched.severity = matched
                .severity
                .or((rule.error_if_lasting && (hit.is_lasting() || has_no_excuse)).then_some(Severity::Error));
            matched.evidence.extend(hit.lines.iter().rev().chain(&hit.preceding).cloned());
            matched.values.add_details(rule, &hit.preceding.iter().chain(&hit.lines).cloned().collect::<Vec<_>>());
            matched.nodes.extend(hit.origins.iter().filter(|_| !digest.live).cloned());
        }
        add_inputs(rule, &mut matched);
        cases.push(Case::new(rule, matched));
    }
    (cases, cleared)
}

/// Whether these logs have a line that containerd must confirm.
pub fn needs_containerd(digest: &Digest) -> bool {
    checks::all().any(|check| check.needs_containerd && digest.hit(check.id).is_some())
}

fn add_inputs(rule: &'static Rule, matched: &mut RuleMatch) {
    for (name, text) in &rule.inputs {
        match matched.values.input(text) {
            Some(value) => matched.inputs.push(Input { name, value, standing: Standing::Exact }),
            None => matched.playbooks = Some(&[]),
        }
    }
}

/// Also gives the ids of what is certainly not wrong on the node.
pub fn on_node(facts: &NodeFacts, digest: &Digest) -> (Vec<Case>, Vec<Id>) {
    let (mut cases, cleared) = judge(digest, |check, hit| {
        let started = check.id.rule().blocks_start && facts.unit.is_active();
        (check.on_node)(facts, hit).or_else(|| if started { Verdict::Clear } else { Verdict::Silent })
    });
    // Healthy Kubernetes components log errors all day, so a log counts only beside a failure that shows by itself.
    let fails = |program: Program| match symptom_of(program) {
        Id::ContainerdDown => !facts.is_healthy(),
        symptom => cases.iter().any(|case| case.id() == symptom),
    };
    let severity = |failure: &Failure| match (failure.program, failure.effect) {
        (Some(program), Effect::Exited) if program == Program::SystemAgent || fails(program) => Some(Severity::Error),
        (Some(program), Effect::Blocking) if program.is_supervisor() && fails(program) => Some(Severity::Error),
        (Some(program), Effect::Blocking) if fails(program) && failure.cause.class.is_some_and(Class::is_lasting) => {
            Some(if failure.cause.class == Some(Class::Tls) { Severity::Info } else { Severity::Error })
        }
        (_, Effect::Exited) => None,
        (program, _) => program.map_or(facts.node.is_some() && !facts.is_healthy(), fails).then_some(Severity::Info),
    };
    cases.extend(structure::cases(digest, severity));
    for case in &mut cases {
        case.matched.values.add(&facts.values());
        let named = ["flag", "key", "gate", "subject"].iter().filter_map(|name| case.matched.values.get(name));
        let source: Vec<String> = named.flat_map(|word| facts.config.where_set(word)).collect();
        let place = case.matched.evidence.len().min(1);
        case.matched.evidence.splice(place..place, source);
    }
    (cases, cleared)
}

pub fn in_cluster(facts: &ClusterFacts, digest: &Digest, of_node: &Values) -> Vec<Case> {
    let mut cases = judge(digest, |check, hit| (check.in_cluster)(facts, hit)).0;
    let fails = |program: &Program| cases.iter().any(|case| case.id() == symptom_of(*program));
    let severity = |failure: &Failure| match (failure.program, failure.effect) {
        // It has no readiness probe, so only its log shows that it fails.
        (Some(Program::ClusterAgent), Effect::Exited) => Some(Severity::Error),
        (program, Effect::Exited) => program.filter(fails).map(|_| Severity::Error),
        (program, _) => program.filter(fails).map(|_| Severity::Info),
    };
    cases.extend(structure::cases(digest, severity));
    for RuleMatch { values, nodes, .. } in cases.iter_mut().map(|case| &mut case.matched) {
        // The node that was asked need not be the one that a finding is about.
        values.add(&of_node.about(nodes));
    }
    cases
}

/// A saved log is taken to be about one cluster. `name` stands for the host where its lines name none.
pub fn in_log(digest: &Digest, name: &str) -> Vec<Case> {
    let mut cases = judge(digest, |_, _| Verdict::Silent).0;
    let severity =
        |failure: &Failure| if failure.effect == Effect::Passing { Severity::Warning } else { Severity::Error };
    cases.extend(structure::cases(digest, |failure| Some(severity(failure))));
    for case in &mut cases {
        (case.place.shared, case.place.is_log) = (true, true);
        case.place.cluster = Some(String::new());
        case.matched.values.add(&digest.installation.values());
        match &case.place.hosts[..] {
            [] => case.place.hosts.push(name.to_owned()),
            [host] if !digest.logs.contains(host) => _ = case.matched.values.set("node", host),
            _ => {}
        }
    }
    cases
}

/// For a saved log in which nothing was found.
pub fn inconclusive(digest: &Digest, name: &str) -> Option<Case> {
    /// Fewer records than this show a healthy node only if one of them says so.
    const ENOUGH: u64 = 5;
    let why = match digest.reading {
        Reading { is_starting: true, .. } => "it ends before the last start has come up".to_owned(),
        Reading { is_up: false, understood: understood @ ..ENOUGH, .. } => {
            format!("it has {} of a node's programs", counted(understood as usize, "line"))
        }
        _ => return None,
    };
    Some(Case::new(Id::LogInconclusive.rule(), RuleMatch { nodes: vec![name.to_owned()], ..RuleMatch::of([why]) }))
}

/// `peers` are the nodes of one cluster.
pub fn among_peers(peers: &[&Peer]) -> Vec<Case> {
    let seen = |check: &Check| match (check.among_peers)(peers) {
        Verdict::Seen(mut matched) => {
            peers.iter().take(1).for_each(|peer| matched.values.add(&peer.values));
            peers.iter().for_each(|peer| matched.values.keep_common(&peer.values));
            Some(Case::new(check.id.rule(), matched))
        }
        _ => None,
    };
    checks::all().filter_map(seen).collect()
}
