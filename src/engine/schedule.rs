//! Puts the hosts that have changes into lanes: one for each cluster that is disrupted, and one for all the rest.

use std::collections::BTreeMap;
use std::rc::Rc;

use futures_util::future::join_all;
use indexmap::IndexMap;

use super::cluster::{Cluster, refusal};
use super::preview::{Preview, Prospect};
use super::{Run, Stop, quorum};
use crate::host::{Disruption, Problem};
use crate::inventory::{HostId, fold_names};
use crate::playbook::Share;
use crate::report::HostStatus;
use crate::rke2::Node;
use crate::step::Note;

/// Workers of one cluster that restart at a time, unless the playbook says otherwise.
const WORKER_BATCH: Share = Share::Percent(10);

#[derive(Default)]
pub struct Lane {
    pub cluster: Option<Rc<Cluster>>,
    /// One wave at a time. A wave of several restarts together, to bring quorum back.
    pub servers: Vec<Vec<HostId>>,
    /// After the servers, `batch` at a time.
    pub others: Vec<HostId>,
    pub batch: usize,
}

impl Lane {
    pub fn hosts(&self) -> impl Iterator<Item = HostId> {
        self.servers.iter().flatten().chain(&self.others).copied()
    }
}

type Members = Vec<(HostId, Rc<Node>, Disruption)>;

/// A cluster's lane, and the hosts that it leaves out.
#[derive(Default)]
struct Arrangement {
    lane: Lane,
    notices: Vec<Note>,
    left_out: Vec<(HostId, HostStatus, Problem)>,
}

impl Run<'_> {
    pub(super) async fn schedule(&self, hosts: &mut BTreeMap<HostId, Prospect>, dry_run: bool) -> Preview {
        let mut preview =
            Preview { hosts: BTreeMap::new(), lanes: Vec::new(), notices: Vec::new(), approvals: BTreeMap::new() };
        let mut clusters: IndexMap<String, Members> = IndexMap::new();
        let (mut calm, mut failed) = (Vec::new(), Vec::new());
        for (&id, prospect) in hosts.iter_mut() {
            match &prospect.forecast.locked_out {
                Some(stop) if dry_run => {
                    preview.notices.push(Note::Warning(format!("{}: {}", prospect.report.name, stop.problem().why)))
                }
                Some(stop) => prospect.report.withdraw(stop.status(), &stop.problem(), dry_run),
                None => {}
            }
            match (self.has_turn(prospect), self.fleet.known_node(id).flatten(), &prospect.forecast.disruption) {
                (true, Some(node), Some(disruption)) => {
                    clusters.entry(self.cluster_key(id, &node)).or_default().push((id, node, disruption.clone()))
                }
                (true, ..) => calm.push(id),
                // It keeps its place, so that it counts against the budget when its turn comes.
                _ if prospect.report.status == HostStatus::Failed && !prospect.forecast.unproven => {
                    calm.push(id);
                    failed.push(id);
                }
                _ if prospect.forecast.locked_out.is_some() && !dry_run => failed.push(id),
                _ => {}
            }
        }
        let troubled = self.clusters_of(if clusters.is_empty() { &[] } else { &failed }, hosts).await;
        let arrangements =
            join_all(clusters.iter().map(|(key, members)| self.arrange(members, troubled.get(key)))).await;
        for arrangement in arrangements {
            for (id, status, problem) in &arrangement.left_out {
                hosts.entry(*id).and_modify(|prospect| prospect.report.withdraw(*status, problem, dry_run));
            }
            preview.notices.extend(arrangement.notices);
            preview.lanes.push(arrangement.lane);
        }
        let batch = self.playbook.rollout.batch.map_or(calm.len(), |share| share.of(calm.len())).max(1);
        preview.lanes.push(Lane { others: calm, batch, ..Lane::default() });
        preview
    }

    /// For each cluster with a host that has already failed or is in another run's hands, that host's name.
    async fn clusters_of(&self, failed: &[HostId], hosts: &BTreeMap<HostId, Prospect>) -> BTreeMap<String, String> {
        let counts =
            |id: &HostId| self.playbook.rollout.max_failures.is_none() || hosts[id].forecast.locked_out.is_some();
        let cluster = async |id| {
            let node = self.fleet.node(id).await.ok().flatten();
            self.fleet.release(id).await;
            node.map(|node| (self.cluster_key(id, &node), self.fleet.host(id).name.clone()))
        };
        self.fleet
            .each(&failed.iter().copied().filter(counts).collect::<Vec<_>>(), cluster)
            .await
            .into_iter()
            .flatten()
            .collect()
    }

    async fn arrange(&self, members: &Members, troubled_by: Option<&String>) -> Arrangement {
        let mut members = members.clone();
        members.sort_by_key(|(_, node, _)| node.rank());
        let mut arrangement = Arrangement::default();
        let mut blocker = troubled_by.cloned();
        if blocker.is_none() {
            let cluster = self.cluster(members[0].0, &members[0].1).await;
            self.order_servers(&cluster, &members, &mut arrangement).await;
            blocker = arrangement.left_out.first().map(|(id, ..)| self.fleet.host(*id).name.clone());
            arrangement.lane.cluster = Some(cluster);
        }
        let placed = |id: &HostId| {
            arrangement.lane.hosts().any(|host| host == *id) || arrangement.left_out.iter().any(|(host, ..)| host == id)
        };
        let rest: Members = members.into_iter().filter(|(id, ..)| !placed(id)).collect();
        for (id, node, _) in rest {
            match &blocker {
                Some(name) => arrangement.left_out.push((id, HostStatus::NotAttempted, stopped_by(name))),
                None if node.is_server() => arrangement.lane.servers.push(vec![id]),
                None => arrangement.lane.others.push(id),
            }
        }
        let lane = &mut arrangement.lane;
        lane.batch = self.playbook.rollout.batch.unwrap_or(WORKER_BATCH).of(lane.others.len()).max(1);
        arrangement.notices.splice(0..0, self.describe(lane).map(Note::Info));
        arrangement
    }

    /// Places the etcd members that restart.
    async fn order_servers(&self, cluster: &Cluster, members: &Members, arrangement: &mut Arrangement) {
        let roster = &cluster.roster;
        if roster.servers.is_empty() && members[0].1.cluster.is_some() {
            let warning = "no server of this cluster answers over SSH, so the cluster is not locked against other runs";
            arrangement.notices.push(Note::Warning(warning.into()));
        }
        let (mut seats, mut renews) = (IndexMap::new(), true);
        for (id, node, disruption) in members.iter().filter(|(_, node, _)| node.etcd) {
            let Disruption::Node { renews_certificates } = disruption else { continue };
            renews &= renews_certificates;
            match roster.seat(&roster.voters, *id) {
                Some(seat) => drop(seats.entry(seat).or_insert(*id)),
                None => match cluster.admit_outsider(self, *id, node).await {
                    Ok(()) => arrangement.lane.servers.push(vec![*id]),
                    Err(stop) => arrangement.left_out.push((*id, stop.status(), stop.problem())),
                },
            }
        }
        if seats.is_empty() {
            return;
        }
        let voters = cluster.voters(self.fleet).await;
        let expired = quorum::majority_expired(&voters);
        let order = quorum::order(
            &voters,
            &seats.keys().copied().collect::<Vec<_>>(),
            self.options.recover_quorum || (renews && expired),
        );
        for wave in &order.waves {
            let hosts: Vec<HostId> = wave.seats.iter().map(|seat| seats[seat]).collect();
            if wave.recovers {
                cluster.recovering.borrow_mut().extend(&hosts);
                let cause = if expired {
                    "etcd's peer certificates have expired on a majority of the servers"
                } else {
                    "quorum is lost"
                };
                let names = self.names(&hosts).join(" and ");
                arrangement.notices.push(Note::Warning(format!(
                    "{cause}, so no server can turn healthy alone: {names} restart together, and etcd has an outage until they are back"
                )));
            }
            arrangement.lane.servers.push(hosts);
        }
        if voters.len() <= 2 && !order.waves.is_empty() {
            let members = if voters.len() == 1 { "one member" } else { "two members" };
            arrangement.notices.push(Note::Warning(format!(
                "etcd has only {members}, so each server restart is an outage of etcd and the API"
            )));
        }
        let refusal = Stop::Refused(refusal(&voters));
        arrangement
            .left_out
            .extend(order.refused.iter().map(|seat| (seats[seat], refusal.status(), refusal.problem())));
    }

    fn names(&self, hosts: &[HostId]) -> Vec<String> {
        fold_names(&hosts.iter().map(|&id| &*self.fleet.host(id).name).collect::<Vec<_>>())
    }

    fn describe(&self, lane: &Lane) -> Option<String> {
        let mut stages: Vec<String> = lane.servers.iter().map(|wave| self.names(wave).join(" with ")).collect();
        match lane.others.len() {
            0 => {}
            1 => stages.extend(self.names(&lane.others)),
            workers => stages.push(format!("{workers} workers, {} at a time", lane.batch)),
        }
        (lane.hosts().count() > 1).then(|| format!("order: {}", stages.join(", then ")))
    }
}

pub fn stopped_by(host: &str) -> Problem {
    Problem::new(format!("the rollout stopped at {host}"))
}
