//! Asks a cluster's servers how etcd is doing now.

use futures_util::future::join_all;

use crate::cluster::health::{self, MemberState, Report};
use crate::cluster::membership::{Membership, Server, seems_to_run};
use crate::host::View;
use crate::inventory::{Host, HostId};
use crate::node::etcd::gateway::{Gateway, Overview};
use crate::node::etcd::{self, Health, Member};
use crate::remote::Fleet;

pub struct Poll {
    pub members: Vec<MemberState>,
    pub reports: Vec<Report>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    Health,
    /// Also which members are being started or replaced, for which each server's containerd must be asked.
    Transitions,
}

/// `about` is the server that is to go down, if there is one. Only the servers that `may_ask` accepts are contacted.
pub async fn poll(
    fleet: &Fleet,
    cluster: &Membership,
    about: Option<HostId>,
    may_ask: impl Fn(HostId) -> bool,
) -> Poll {
    poll_for(fleet, cluster, about, may_ask, Detail::Transitions).await
}

pub(super) async fn poll_for(
    fleet: &Fleet,
    cluster: &Membership,
    about: Option<HostId>,
    may_ask: impl Fn(HostId) -> bool,
    detail: Detail,
) -> Poll {
    let report = async |server: &std::rc::Rc<Server>| {
        let node = &server.node;
        let read = |view: &View| {
            let status = etcd::status(view, node);
            let transition = if detail == Detail::Transitions { etcd::transition(view, node) } else { Ok(None) };
            let members = etcd::live_members(view, node);
            let (name, peer_urls) = (etcd::member_name(view, node), etcd::peer_urls(view, node));
            let server = server.with_member(name?, peer_urls?);
            Ok(Report { server, status: status?, transition: transition?, members: members? })
        };
        fleet.query(server.id, read).await.ok()
    };
    let asked = cluster.etcd_servers().filter(|server| may_ask(server.id));
    let mut reports: Vec<Report> = join_all(asked.map(report)).await.into_iter().flatten().collect();
    health::discount_emptied(&mut reports);
    let list = health::member_list(&reports, about);
    let ask_peer = async |member: &Member| {
        let witness = &health::witness(&reports, &list.members, member)?.server;
        Some((member.id, fleet.query(witness.id, |view| etcd::ask_peer(view, &witness.node, member)).await.ok()?))
    };
    let unreported =
        list.members.iter().filter(|member| !reports.iter().any(|report| report.server.has_hosted(member)));
    let peer_ports = join_all(unreported.map(ask_peer)).await.into_iter().flatten().collect();
    let mut members = health::assess(&list, &reports, &peer_ports);
    for state in members.iter_mut().filter(|state| state.hosts.is_empty()) {
        if let Some(id) = likely_host(fleet, cluster, &state.member) {
            state.name.clone_from(&fleet.host(id).name);
        }
    }
    Poll { members, reports }
}

/// The host of a member whose server gave no report.
pub fn likely_host(fleet: &Fleet, cluster: &Membership, member: &Member) -> Option<HostId> {
    let fits = |host: &Host| seems_to_run(&host.name, &host.address, member);
    let never_read = |id: &HostId| fleet.known_node(*id).is_none() && fits(fleet.host(*id));
    let known = cluster.servers.iter().find(|server| server.has_hosted(member));
    known.map(|server| server.id).or_else(|| (0..fleet.inventory.hosts.len()).find(never_read))
}

impl Poll {
    pub fn place_of(&self, id: HostId) -> Option<usize> {
        let server = &self.report_of(id)?.server;
        let places = (0..self.members.len()).filter(|&at| self.members[at].hosts.contains(&id));
        places.min_by_key(|&at| !server.is(&self.members[at].member))
    }

    pub fn report_of(&self, id: HostId) -> Option<&Report> {
        self.reports.iter().find(|report| report.server.id == id)
    }

    pub fn alarm(&self) -> Option<&str> {
        self.reports.iter().find_map(|report| report.status.alarm.as_deref())
    }

    /// From the first healthy voter whose gateway answers.
    pub async fn overview(&self, fleet: &Fleet) -> Option<Overview> {
        let healthy = health::voters(&self.members).filter(|voter| voter.health == Health::Healthy);
        for Report { server, .. } in healthy.filter_map(|voter| self.report_of(*voter.hosts.first()?)) {
            let ask = |view: &View| Gateway::of(view, &server.node)?.map_or(Ok(None), |gateway| gateway.overview(view));
            if let Ok(Some(overview)) = fleet.query(server.id, ask).await {
                return Some(overview);
            }
        }
        None
    }

    /// From the first peer port that answers, which takes no quorum.
    pub async fn cluster_id(&self, fleet: &Fleet) -> Option<u64> {
        let server = &self.reports.iter().find(|report| !report.members.is_empty())?.server;
        fleet.query(server.id, |view| etcd::cluster_id(view, &server.node)).await.ok()?
    }

    /// Marks the members that the cluster's lock would cover, without taking it.
    pub async fn predict_locks(&mut self, fleet: &Fleet) {
        let all_answer = self.members.iter().all(|member| !member.hosts.is_empty());
        let takes_lease = all_answer || self.alarm().is_none() && self.overview(fleet).await.is_some();
        self.members.iter_mut().for_each(|member| member.locked = takes_lease || !member.hosts.is_empty());
    }
}
