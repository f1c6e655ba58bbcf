//! Waits until a unit or a node is back after a change, and says why if it is not.

use std::collections::HashSet;
use std::time::Duration;

use indexmap::IndexSet;
use tokio::time::Instant;

use crate::base::scalar::{Period, UnitName};
use crate::event::Note;
use crate::host::{Awaits, Halt, Problem, Unit, View};
use crate::inventory::HostId;
use crate::node::Node;
use crate::node::etcd::{self, Health};
use crate::node::health::{self, Check, Outcome};
use crate::node::log::{Excerpt, recent_errors};
use crate::remote::{Fleet, HostError};

/// How long a unit that was not up before gets to come up, though nothing requires it to.
const GRACE: Duration = Duration::from_secs(120);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// How often the one check that is waited for is tried, between looks at all of them.
const QUICK_POLL: Duration = Duration::from_millis(250);
/// After this many exits, a unit that was up before is taken to be in a crash loop.
const MOST_EXITS: usize = 3;

pub struct Expectation {
    pub awaits: Awaits,
    /// Checks that passed before the restart. The others may fail for unrelated reasons.
    pub required: Vec<Check>,
    /// Its etcd member must be part of the quorum, and run in the pod that the manifest now asks for.
    pub in_quorum: bool,
    /// containerd said which pod of etcd ran before, so it must do so again.
    pub shows_pod: bool,
    /// It may exit until other servers are back, as in an outage.
    pub waits_for_others: bool,
    /// The invocation that a restart must replace.
    pub replaces: Option<String>,
    pub deadline: Duration,
    /// How long all checks must pass without a break.
    pub settle: Duration,
}

impl Expectation {
    fn misses(&self, unit: &Unit) -> bool {
        self.awaits == Awaits::Node && !unit.is_active()
    }
}

/// Something that a node lacks to be back.
#[derive(Clone)]
struct Lack {
    /// None if it is nothing that a check shows.
    check: Option<Check>,
    name: &'static str,
    why: String,
}

impl Lack {
    fn of(name: &'static str, why: impl Into<String>) -> Self {
        Self { check: None, name, why: why.into() }
    }

    fn failing(check: Check, why: String) -> Self {
        Self { check: Some(check), name: check.name(), why }
    }

    fn evidence(&self) -> String {
        format!("{}: {}", self.name, self.why)
    }
}

/// The time until the next look, which grows as a wait goes on.
pub fn pause(waited: Duration) -> Duration {
    (waited / 16).clamp(Duration::from_millis(500), LONGEST_PAUSE)
}

pub async fn passing_checks(fleet: &Fleet, id: HostId, node: &Node) -> Result<Vec<Check>, HostError> {
    let outcomes = fleet.query(id, |view| health::run(view, node, &Check::ALL)).await?;
    Ok(outcomes.into_iter().filter(|outcome| outcome.failure.is_none()).map(|outcome| outcome.check).collect())
}

pub async fn await_node(
    fleet: &Fleet,
    id: HostId,
    node: &Node,
    expected: &Expectation,
) -> Result<Option<Note>, HostError> {
    let started = Instant::now();
    let mut good_since: Option<(Instant, String)> = None;
    let mut invocations = HashSet::new();
    let ask = |view: &View| {
        let (unit, outcomes) = (view.unit(&node.unit), health::run(view, node, &expected.required));
        let (unit, outcomes) = (unit?, outcomes?);
        let mut failing: Vec<Lack> =
            outcomes.into_iter().filter_map(|it| Some(Lack::failing(it.check, it.failure?))).collect();
        if expected.in_quorum {
            failing.extend(member_complaint(view, node, expected, &failing)?.map(|why| Lack::of("etcd", why)));
        }
        Ok((unit, failing))
    };
    loop {
        // A node may be away for a while, as it is during a reboot.
        let seen = fleet.query(id, ask).await;
        if let Ok((unit, _)) = &seen
            && !unit.invocation.is_empty()
            && expected.replaces.as_ref() != Some(&unit.invocation)
        {
            invocations.insert(unit.invocation.clone());
        }
        let lacking = match &seen {
            Ok((unit, complaints)) => lacking(node, expected, unit, complaints.clone(), started.elapsed()),
            Err(error) => vec![Lack::of("ssh", error.problem().why)],
        };
        let was_up = expected.required.contains(&Check::Unit) && !expected.waits_for_others;
        if was_up && invocations.len() > MOST_EXITS && seen.as_ref().is_ok_and(|(unit, _)| !unit.is_active()) {
            let problem = Problem::new(format!("{} keeps exiting after its restart", node.unit))
                .evidence(lacking.iter().map(Lack::evidence));
            return Err(with_cause(fleet, id, &node.unit, started, problem).await.into());
        }
        good_since = match (&seen, good_since) {
            (Ok((unit, _)), _) if lacking.is_empty() && expected.misses(unit) => {
                let problem = Problem::new(format!("{} was not up before, and is still {}", node.unit, unit.state()));
                return Ok(Some(Note::Warning(with_cause(fleet, id, &node.unit, started, problem).await.to_string())));
            }
            (Ok((unit, _)), since) if lacking.is_empty() => since
                .filter(|(_, invocation)| *invocation == unit.invocation)
                .or(Some((Instant::now(), unit.invocation.clone()))),
            _ => None,
        };
        if good_since.as_ref().is_some_and(|(since, _)| since.elapsed() >= expected.settle) {
            return Ok(None);
        }
        if started.elapsed() >= expected.deadline + if good_since.is_some() { expected.settle } else { Duration::ZERO }
        {
            let problem = Problem::new(format!("the node was not healthy again within {}", Period(expected.deadline)))
                .evidence(lacking.iter().map(Lack::evidence));
            return Err(match seen {
                Ok(_) => HostError::Failed(with_cause(fleet, id, &node.unit, started, problem).await),
                Err(_) => HostError::Unknown(problem),
            });
        }
        let longest = pause(started.elapsed());
        match (&good_since, lacking.first()) {
            (Some((since, _)), _) => {
                let left = expected.settle.saturating_sub(since.elapsed());
                fleet.activity(id, format!("healthy, and must stay so for {}", Period(expected.settle)));
                tokio::time::sleep(longest.min(left)).await;
            }
            (None, first) => {
                let names: IndexSet<&str> = lacking.iter().map(|lack| lack.name).collect();
                let what = format!("{}: {}", Vec::from_iter(names).join(", "), first.map_or("", |lack| &lack.why));
                fleet.waiting(id, expected.deadline.saturating_sub(started.elapsed()), what);
                match first.and_then(|lack| lack.check) {
                    Some(check) => await_check(fleet, id, node, check, 2 * longest).await,
                    None => tokio::time::sleep(longest).await,
                }
            }
        }
    }
}

/// Returns as soon as the check no longer fails. Trying it alone costs the starting node little.
async fn await_check(fleet: &Fleet, id: HostId, node: &Node, check: Check, longest: Duration) {
    let until = Instant::now() + longest.min(LONGEST_PAUSE);
    let fails = |outcomes: Vec<Outcome>| outcomes.iter().any(|outcome| outcome.failure.is_some());
    loop {
        tokio::time::sleep(QUICK_POLL).await;
        if Instant::now() >= until || !fleet.query(id, |view| health::run(view, node, &[check])).await.is_ok_and(fails)
        {
            return;
        }
    }
}

/// A server with only etcd reports ready as soon as any local etcd answers, and replaces an outdated pod later.
/// containerd is slow to ask, and is left alone while other checks are `failing`.
fn member_complaint(
    view: &View,
    node: &Node,
    expected: &Expectation,
    failing: &[Lack],
) -> Result<Option<&'static str>, Halt> {
    // Under an alarm Rancher's probe fails on a member that is part of the quorum.
    if !expected.required.contains(&Check::Etcd) && etcd::status(view, node)?.health != Health::Healthy {
        return Ok(Some("the member is not part of a quorum"));
    }
    if !failing.is_empty() {
        return Ok(None);
    }
    Ok(match etcd::pod_is_outdated(view, node)? {
        Some(true) => Some("the pod in its manifest does not run yet"),
        None if expected.shows_pod => Some("containerd does not say yet which pod runs"),
        _ => None,
    })
}

fn lacking(node: &Node, expected: &Expectation, unit: &Unit, mut lacking: Vec<Lack>, waited: Duration) -> Vec<Lack> {
    if expected.replaces.as_ref() == Some(&unit.invocation) && !unit.invocation.is_empty()
        || unit.is_active() && unit.has_job
    {
        lacking.insert(0, Lack::of(Check::Unit.name(), format!("{} has not restarted yet", node.unit)));
    } else if lacking.is_empty() && waited < GRACE.min(expected.deadline) && expected.misses(unit) {
        lacking.push(Lack::failing(Check::Unit, format!("{} is {}", node.unit, unit.state())));
    }
    lacking
}

/// A simple unit counts as started before its program has had the chance to fail.
pub async fn confirm_running(fleet: &Fleet, id: HostId, name: &UnitName) -> Result<(), HostError> {
    tokio::time::sleep(Duration::from_millis(250)).await;
    let unit = fleet.query(id, |view| view.unit(name)).await?;
    let finished = unit.kind == "oneshot" && unit.result == "success";
    if unit.is_active() || finished {
        Ok(())
    } else {
        Err(Problem::new(format!("{name} did not stay up: it is {}", unit.state())).into())
    }
}

/// Puts the errors that the unit has logged since `since` ahead of the problem's own evidence.
pub async fn with_cause(fleet: &Fleet, id: HostId, unit: &UnitName, since: Instant, problem: Problem) -> Problem {
    let node = fleet.known_node(id).flatten().filter(|node| node.unit == *unit);
    let window = since.elapsed() + Duration::from_secs(2);
    let Excerpt { causes, context } =
        match fleet.query(id, |view| recent_errors(view, unit, node.as_deref(), window)).await {
            Ok(excerpt) => excerpt,
            Err(error) => {
                Excerpt { causes: Vec::new(), context: vec![format!("the log was not read: {}", error.problem().why)] }
            }
        };
    Problem { evidence: [causes, problem.evidence, context].concat(), ..problem }
}
