//! The gate that every disruption passes, whichever step or rollback it comes from and whatever was predicted.

use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;

use super::lock::Held;
use super::poll::{Detail, poll_for};
use super::{Cluster, Poll, poll};
use crate::cluster::gate::{self, Consent, Decision};
use crate::cluster::health::{self, MemberState, Quorum};
use crate::cluster::live::stopped_by;
use crate::cluster::majority;
use crate::host::{Disruption, Problem};
use crate::inventory::HostId;
use crate::node::Node;
use crate::node::etcd::{Health, Transition};
use crate::remote::{Fleet, HostError};

/// A server takes all of a cluster's permits, and a worker takes one.
pub(super) const PERMITS: u32 = 1 << 20;
/// How long members get to find each other again after this run has restarted one.
const REGROUPING: Duration = Duration::from_secs(90);
/// How long another member's start is waited for. A unit can stay in `activating` for good beside a sound etcd.
const START: Duration = Duration::from_secs(60);
/// RKE2's etcd calls an election after 5 to 10 seconds without a leader.
const ELECTION: Duration = Duration::from_secs(15);
const POD_RESTART: Duration = Duration::from_secs(30);
/// A poll that took longer has waited for a host that went away, and its other answers are old.
const STALE: Duration = Duration::from_secs(15);
/// How long the lock is taken for, ahead of the first disruption.
pub(super) const UNTIL_DISRUPTION: Duration = Duration::from_secs(60);

/// Held from the start of a disruption until the node is healthy again.
pub struct Turn {
    id: HostId,
    /// It restarts together with other servers.
    pub recovering: bool,
    /// Its member was part of the quorum.
    pub was_healthy: bool,
    _permit: OwnedSemaphorePermit,
}

/// When the gate is asked.
#[derive(Clone, Copy, PartialEq)]
enum Moment {
    /// Before the host's files are touched. Other members' starts are taken to end well.
    Ahead,
    /// Just before the disruption, which may take this long.
    Now(Duration),
}

impl Cluster {
    /// Refuses a host before its files are touched, if its disruption would be refused.
    pub async fn admit(&self, fleet: &Fleet, id: HostId, disruption: &Disruption) -> Result<(), HostError> {
        self.ask(fleet, id, disruption, Moment::Ahead).await.map(drop)
    }

    /// Waits until no other server of the cluster is being disrupted. Servers that are to restart together do not wait
    /// for each other, because the first cannot finish without the rest.
    pub async fn take_turn(&self, id: HostId, node: &Node, disruption: Option<&Disruption>) -> Result<Turn, HostError> {
        let in_wave = self.goes_with_others(id);
        let recovering = self.is_recovering(id) && matches!(disruption, Some(Disruption::Node { .. }));
        let share = if node.is_server() && !in_wave { PERMITS } else { 1 };
        let permit = self.turn.clone().acquire_many_owned(share).await.map_err(|_| HostError::Interrupted)?;
        Ok(Turn { id, recovering, was_healthy: false, _permit: permit })
    }

    /// Refuses once a server of the cluster has failed, also one whose turn has not ended yet.
    pub fn check_others(&self, fleet: &Fleet, turn: &Turn) -> Result<(), HostError> {
        let in_wave = self.goes_with_others(turn.id);
        let unfinished = self.under_way.borrow().iter().copied().find(|&other| other != turn.id && !in_wave);
        let failed = self.failed_at.borrow().clone().or(unfinished.map(|other| fleet.host(other).name.clone()));
        failed.map_or(Ok(()), |name| Err(HostError::Refused(stopped_by(&name))))
    }

    /// Confirms the lock and the quorum; the disruption must follow at once. None if the host was to restart together
    /// with others and there is no longer a need: it must then take a turn of its own.
    pub async fn pass(
        &self,
        fleet: &Fleet,
        mut turn: Turn,
        disruption: &Disruption,
        lasts: Duration,
    ) -> Result<Option<Turn>, HostError> {
        let id = turn.id;
        let (decision, health) = self.ask(fleet, id, disruption, Moment::Now(lasts)).await?;
        if turn.recovering {
            self.announced.borrow_mut().recovering.remove(&id);
            if decision != Decision::AllowTogether {
                fleet.notice(id, "quorum is back, so it restarts alone");
                return Ok(None);
            }
        }
        turn.was_healthy = health == Some(Health::Healthy);
        if health.is_some() {
            self.disturbed.set(true);
            self.begin(&turn);
        }
        Ok(Some(turn))
    }

    pub fn begin(&self, turn: &Turn) {
        self.under_way.borrow_mut().insert(turn.id);
    }

    /// The disruption has ended as it should.
    pub fn finish(&self, turn: Turn, disruption: Option<&Disruption>) {
        self.under_way.borrow_mut().remove(&turn.id);
        match disruption {
            Some(Disruption::Stop | Disruption::RemoveData) => drop(self.stopped.borrow_mut().insert(turn.id)),
            Some(Disruption::Node { .. }) => drop(self.stopped.borrow_mut().remove(&turn.id)),
            _ => {}
        }
    }

    /// Whether servers that were planned to restart together still have to. If not, each goes alone from now on.
    pub async fn confirm_recovery(&self, fleet: &Fleet, wave: &[HostId]) -> bool {
        let (membership, deadline) = (self.membership(), Instant::now() + ELECTION);
        loop {
            let Poll { members, .. } = poll(fleet, &membership, wave.first().copied(), |_| true).await;
            if !gate::needs_recovery(&members) {
                self.announced.borrow_mut().recovering.retain(|id| !wave.contains(id));
                return false;
            }
            let running = health::voters(&members).filter(|voter| voter.health != Health::Down && !voter.expired);
            let may_elect = running.count() >= majority(health::voters(&members).count());
            let is_electing = may_elect && health::quorum(&members) == Quorum::Lost && Instant::now() < deadline;
            if !is_electing || fleet.interrupt.sleep(Duration::from_secs(2)).await.is_err() {
                return true;
            }
        }
    }

    /// A poll for the plan. Under an alarm, it gives members that the kubelet is restarting the time to come back.
    pub async fn steady_poll(&self, fleet: &Fleet, about: HostId) -> Poll {
        let started = Instant::now();
        loop {
            let poll = poll(fleet, &self.membership(), Some(about), |_| true).await;
            self.alarmed.set(self.alarmed.get() || poll.alarm().is_some());
            let is_away = |member: &MemberState| !member.hosts.is_empty() && member.health != Health::Healthy;
            let may_return = self.alarmed.get() && poll.members.iter().any(is_away) && started.elapsed() < POD_RESTART;
            if !may_return || fleet.interrupt.sleep(Duration::from_secs(2)).await.is_err() {
                return poll;
            }
        }
    }

    /// The decision, which is to allow, and the health of the host's member if the disruption concerns one.
    async fn ask(
        &self,
        fleet: &Fleet,
        id: HostId,
        disruption: &Disruption,
        moment: Moment,
    ) -> Result<(Decision, Option<Health>), HostError> {
        let (membership, started) = (self.membership(), Instant::now());
        let lasts = if let Moment::Now(lasts) = moment { lasts } else { UNTIL_DISRUPTION };
        let concerns_member = disruption.takes_node_down() && membership.etcd_servers().any(|server| server.id == id);
        let mut may_repeat = true;
        loop {
            let held = self.lock.confirm(fleet, &membership, lasts).await?;
            if !concerns_member {
                return Ok((Decision::Allow, None));
            }
            // An outage does not cover a member's data, which may be the last copy.
            if self.announced.borrow().in_outage.contains(&id) && *disruption != Disruption::RemoveData {
                return Ok((Decision::Allow, Some(Health::Down)));
            }
            let polled = Instant::now();
            let detail = if moment == Moment::Ahead { Detail::Health } else { Detail::Transitions };
            let mut poll =
                poll_for(fleet, &membership, Some(id), |server| held.servers.contains(&server), detail).await;
            if polled.elapsed() > STALE && std::mem::take(&mut may_repeat) {
                continue;
            }
            self.add_own_doings(&mut poll, id, &held);
            for member in &mut poll.members {
                member.transition.take_if(|it| *it == Transition::Starting && started.elapsed() >= START);
            }
            let (decision, health) = self.decide(&poll, id, disruption)?;
            let is_unsettled = self.disturbed.get() || self.alarmed.get();
            let may_regroup = is_unsettled && self.stopped.borrow().iter().all(|stopped| *stopped == id);
            let obstacle = match decision {
                Decision::Allow | Decision::AllowTogether => return Ok((decision, Some(health))),
                Decision::Wait(problem) if started.elapsed() < REGROUPING => problem.why,
                Decision::Refuse(problem) if may_regroup && started.elapsed() < REGROUPING => problem.why,
                Decision::Wait(problem) | Decision::Refuse(problem) => return Err(HostError::Refused(problem)),
            };
            fleet.waiting(
                id,
                REGROUPING.saturating_sub(started.elapsed()),
                format!("the other etcd members: {obstacle}"),
            );
            fleet.interrupt.sleep(crate::cluster::live::recovery::pause(started.elapsed())).await?;
        }
    }

    fn decide(&self, poll: &Poll, id: HostId, disruption: &Disruption) -> Result<(Decision, Health), HostError> {
        let Some(own) = poll.report_of(id) else {
            return Err(HostError::Unreachable(Problem::new("the server stopped answering before its turn")));
        };
        let recovers = matches!(disruption, Disruption::Node { .. }) && self.is_recovering(id);
        let consent = if recovers { Consent::Recovery } else { self.announced.borrow().consent };
        let decision = match poll.place_of(id) {
            Some(me) => gate::decide(&poll.members, me, disruption, consent),
            None => gate::decide_non_member(&poll.members, own.status.health, disruption),
        };
        Ok((decision, own.status.health))
    }

    /// What the run knows of the members and they cannot show.
    fn add_own_doings(&self, poll: &mut Poll, id: HostId, held: &Held) {
        let is_recovering = self.is_recovering(id);
        for member in &mut poll.members {
            let is_in =
                |hosts: &std::collections::HashSet<HostId>| member.hosts.iter().any(|host| hosts.contains(host));
            let (stopped, restarting) = (is_in(&self.stopped.borrow()), is_in(&self.under_way.borrow()));
            member.locked = held.lease || !member.hosts.is_empty();
            if stopped && !member.hosts.contains(&id) {
                member.transition = Some(Transition::Stopped);
            }
            // Those of the wave that have gone ahead wait for this one, so they must not look like a way out.
            if restarting && is_recovering {
                member.expired |= self.announced.borrow().recovers_from_expiry;
                if member.health == Health::Unknown {
                    member.health = Health::Down;
                }
            }
        }
    }
}
