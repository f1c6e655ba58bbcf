//! Finds the servers of a host's cluster in the whole inventory, whatever `--limit` says.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use tokio::sync::Mutex;

use crate::cluster::membership::{self, Membership, Server};
use crate::host::{Halt, View};
use crate::inventory::{Connection, Host, HostId};
use crate::node::Node;
use crate::node::etcd;
use crate::remote::{Fleet, HostError};

/// How far to look among the hosts that the run has not contacted.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Search {
    Nowhere,
    ForVoters,
    /// For the voters, and for a server with the control plane.
    ForControlPlane,
}

#[derive(Default)]
pub struct Discovery(Mutex<Found>);

#[derive(Default)]
struct Found {
    servers: Vec<Rc<Server>>,
    clusters: Vec<Rc<Membership>>,
    /// How many of the fleet's known servers have been read.
    read: usize,
    /// The hosts that no search has tried; None before the first search.
    untried: Option<Vec<HostId>>,
    /// What [`read_balancer`] gave on hosts that have been contacted.
    balancers: HashMap<HostId, String>,
}

impl Discovery {
    /// One that does not search the hosts in `contacted` again, or ask them for these `balancers`.
    pub fn without(fleet: &Fleet, contacted: &[HostId], balancers: HashMap<HostId, String>) -> Self {
        let contacted: HashSet<&HostId> = contacted.iter().collect();
        let untried = over_ssh(fleet).filter(|id| !contacted.contains(id)).collect();
        Self(Mutex::new(Found { untried: Some(untried), balancers, ..Found::default() }))
    }

    /// Empty if no server of the host's cluster answers.
    pub async fn membership(
        &self,
        fleet: &Fleet,
        id: HostId,
        node: &Node,
        search: Search,
    ) -> Result<Rc<Membership>, HostError> {
        let mut balancer = None;
        loop {
            let mut found = self.0.lock().await;
            found.read_known_servers(fleet).await;
            if node.is_server() && !found.servers.iter().any(|server| server.id == id) {
                let server = read_server(fleet, id).await?;
                found.add(fleet, server.into_iter().collect()).await;
            }
            let candidates = found.candidates(id, node, balancer.as_deref().unwrap_or_default());
            let cluster = candidates.first().cloned().unwrap_or_default();
            let can_search = search != Search::Nowhere && node.cluster.is_some();
            if candidates.len() != 1 && balancer.is_none() && (can_search || !found.clusters.is_empty()) {
                balancer = found.balancers.remove(&id);
                drop(found);
                if balancer.is_none() {
                    balancer = Some(visit(fleet, id, fleet.query(id, |view| read_balancer(view, node))).await?);
                }
                continue;
            }
            let lacks_control_plane = !cluster.servers.iter().any(|server| server.node.control_plane);
            let done = cluster.is_complete() && !(search == Search::ForControlPlane && lacks_control_plane);
            if done || !can_search || !found.search(fleet, &cluster, balancer.as_deref().unwrap_or_default()).await {
                return Ok(cluster);
            }
        }
    }

    /// The clusters of all servers that have been contacted.
    pub async fn clusters(&self, fleet: &Fleet) -> Vec<Rc<Membership>> {
        let mut found = self.0.lock().await;
        found.read_known_servers(fleet).await;
        found.clusters.clone()
    }
}

impl Found {
    fn candidates(&self, id: HostId, node: &Node, balancer: &str) -> Vec<Rc<Membership>> {
        if node.is_server() {
            return self.clusters.iter().filter(|cluster| cluster.server(id).is_some()).cloned().collect();
        }
        let places = membership::place(self.clusters.iter().map(|cluster| &**cluster), node, balancer);
        places.into_iter().map(|index| self.clusters[index].clone()).collect()
    }

    async fn read_known_servers(&mut self, fleet: &Fleet) {
        let mut new = fleet.known_servers(self.read);
        self.read += new.len();
        new.retain(|id| !self.servers.iter().any(|server| server.id == *id));
        let read = fleet.each(&new, async |id| read_server(fleet, id).await.ok().flatten()).await;
        self.add(fleet, read.into_iter().flatten().collect()).await;
    }

    /// Searching a database takes long, so it is done only on members that no running etcd lists.
    async fn add(&mut self, fleet: &Fleet, mut new: Vec<Server>) {
        if new.is_empty() {
            return;
        }
        let all = || self.servers.iter().map(|server| &**server).chain(&new);
        let list_with = |server: &Server| {
            let mut lists = all().map(|other| &other.members);
            lists.find(|list| list.iter().any(|member| server.is_named(member))).cloned()
        };
        let listed: Vec<_> = new.iter().map(list_with).collect();
        let mut unlisted = Vec::new();
        for (at, (server, list)) in new.iter_mut().zip(listed).enumerate() {
            match list {
                // It needs a copy, because a repair may move away the data of every server that gave a list.
                Some(list) if server.members.is_empty() => server.members = list,
                None if server.node.etcd => unlisted.push(at),
                _ => {}
            }
        }
        let search = async |at: usize| fleet.query(new[at].id, |view| etcd::stored_members(view, &new[at].node)).await;
        let lists = fleet.each(&unlisted, search).await;
        for (at, members) in unlisted.into_iter().zip(lists) {
            // With no list the server is in no cluster's list either, and the gate refuses it.
            new[at].members = members.unwrap_or_default();
        }
        self.servers.extend(new.into_iter().map(Rc::new));
        self.clusters = membership::group(&self.servers).into_iter().map(Rc::new).collect();
    }

    /// Contacts the hosts that the cluster's own addresses and names point to or, if there are none, all the others.
    /// False if no host was left.
    async fn search(&mut self, fleet: &Fleet, cluster: &Membership, balancer: &str) -> bool {
        let untried = self.untried.get_or_insert_with(|| over_ssh(fleet).collect());
        untried.retain(|&id| fleet.known_node(id).is_none());
        let is_suggested = |id: &mut HostId| {
            let host = fleet.host(*id);
            membership::mentions(balancer, &host.address)
                || cluster.listed_members().any(|member| membership::seems_to_run(&host.name, &host.address, member))
        };
        let mut next: Vec<HostId> = untried.extract_if(.., is_suggested).collect();
        if next.is_empty() {
            next = std::mem::take(untried);
        }
        let detect = async |id| {
            if !fleet.node(id).await.is_ok_and(|node| node.is_some_and(|node| node.is_server())) {
                fleet.release(id).await;
            }
        };
        fleet.each(&next, detect).await;
        !next.is_empty()
    }
}

fn over_ssh(fleet: &Fleet) -> impl Iterator<Item = HostId> {
    (0..fleet.inventory.hosts.len()).filter(|id| fleet.host(*id).connection == Connection::Ssh)
}

/// Leaves the connection closed if it was closed before.
async fn visit<T>(fleet: &Fleet, id: HostId, work: impl Future<Output = T>) -> T {
    let was_connected = fleet.is_connected(id);
    let result = work.await;
    if !was_connected {
        fleet.release_if_idle(id).await;
    }
    result
}

async fn read_server(fleet: &Fleet, id: HostId) -> Result<Option<Server>, HostError> {
    let Some(node) = fleet.node(id).await? else { return Ok(None) };
    let read = |view: &View| {
        let (name, balancer) = (etcd::member_name(view, &node), read_balancer(view, &node));
        let (peer_urls, node_name) = (etcd::peer_urls(view, &node), node.expected_name(view));
        let members = if node.etcd { etcd::live_members(view, &node)? } else { Vec::new() };
        Ok((node_name?, name?, peer_urls?, members, balancer?))
    };
    let (node_name, member_name, peer_urls, members, balancer) = fleet.query(id, read).await?;
    let Host { name, address, .. } = fleet.host(id);
    Ok(Some(Server {
        id,
        name: name.clone(),
        address: address.clone(),
        node,
        node_name,
        member_name,
        peer_urls,
        members,
        balancer,
    }))
}

/// A worker's lists the servers, and that of a server without etcd lists the members.
pub fn read_balancer(view: &View, node: &Node) -> Result<String, Halt> {
    let kind = if node.is_server() { "etcd-server" } else { "agent" };
    let path = node.data(&format!("agent/etc/{}-{kind}-load-balancer.json", node.distribution.name()));
    Ok(view.read_text(&path)?.unwrap_or_default())
}
