//! A cluster's servers and etcd members. They are counted from the cluster itself, then looked for in the whole
//! inventory, whatever `--limit` says.

use std::rc::Rc;
use std::time::Duration;

use futures_util::future::join_all;
use jiff::Timestamp;

use super::Fleet;
use super::quorum::Voter;
use crate::host::View;
use crate::inventory::HostId;
use crate::rke2::Node;
use crate::rke2::certificate::{Certificate, Validity};
use crate::rke2::etcd::{self, Health, Member, Status};
use crate::rke2::health::{self, Check};

#[derive(Default)]
pub struct Roster {
    /// Those that answer over SSH.
    pub servers: Vec<Server>,
    pub voters: Vec<Member>,
    pub learners: Vec<Member>,
}

pub struct Server {
    pub id: HostId,
    pub node: Rc<Node>,
    member_name: Option<String>,
}

impl Roster {
    pub async fn discover(fleet: &Fleet, id: HostId, node: &Node) -> Self {
        let mut roster = Self::default();
        let (known, mut unknown): (Vec<HostId>, Vec<HostId>) =
            (0..fleet.inventory.hosts.len()).partition(|&host| fleet.known_node(host).is_some());
        if node.cluster.is_none() {
            return roster;
        }
        roster.add(fleet, &known, node).await;
        let balancer = |view: &View| view.read_text(&node.data("agent/etc/rke2-agent-load-balancer.json"));
        let mut clues = if node.is_server() {
            String::new()
        } else {
            fleet.look(id, balancer).await.ok().flatten().unwrap_or_default()
        };
        unknown.retain(|host| fleet.host(*host).connection == crate::inventory::Connection::Ssh);
        // Hosts that the cluster's own addresses and names point to are tried first; the rest only if need be.
        while !roster.is_complete() && !unknown.is_empty() {
            clues.extend(
                roster.voters.iter().map(|member| format!("\"{} {} ", member.name, member.peer_urls.join(" "))),
            );
            let suggested = |&host: &HostId| {
                let host = fleet.host(host);
                let short_name = host.name.split('.').next().unwrap_or_default();
                [
                    format!("/{}:", host.address),
                    format!("\"{}:", host.address),
                    format!("[{}]", host.address),
                    format!("\"{short_name}-"),
                ]
                .iter()
                .any(|mark| clues.contains(mark))
            };
            let (likely, others): (Vec<HostId>, Vec<HostId>) = unknown.iter().copied().partition(suggested);
            let next = if likely.is_empty() {
                std::mem::take(&mut unknown)
            } else {
                std::mem::replace(&mut unknown, others).into_iter().filter(|host| likely.contains(host)).collect()
            };
            roster.add(fleet, &next, node).await;
        }
        roster
    }

    async fn add(&mut self, fleet: &Fleet, hosts: &[HostId], like: &Node) {
        let server = async |id| {
            let was_known = fleet.known_node(id).is_some();
            let found =
                fleet.node(id).await.ok().flatten().filter(|node| node.is_server() && node.cluster == like.cluster);
            let Some(node) = found else {
                if !was_known {
                    fleet.release(id).await;
                }
                return None;
            };
            let member_name = fleet.look(id, |view| etcd::member_name(view, &node)).await.ok()?;
            Some(Server { id, node, member_name })
        };
        self.servers.extend(fleet.each(hosts, server).await.into_iter().flatten());
        // A member that has been away may hold an old list, so a healthy one is asked first.
        if self.voters.is_empty() {
            let mut sources: Vec<_> =
                self.servers.iter().zip(self.statuses(fleet).await).filter(|(server, _)| server.node.etcd).collect();
            sources.sort_by_key(|(_, status)| std::cmp::Reverse(status.as_ref().map(|status| status.health)));
            let mut members = Vec::new();
            for (server, _) in sources {
                if members.is_empty() {
                    members = fleet.look(server.id, |view| etcd::members(view, &server.node)).await.unwrap_or_default();
                }
            }
            members.sort_by(|a, b| a.name.cmp(&b.name));
            (self.learners, self.voters) = members.into_iter().partition(|member| member.learner);
        }
    }

    pub async fn control_plane(&self, fleet: &Fleet) -> Option<HostId> {
        let candidates = || self.servers.iter().filter(|server| server.node.control_plane);
        for server in candidates() {
            let checked = fleet.look(server.id, |view| health::run(view, &server.node, &[Check::KubeApiserver])).await;
            if checked.is_ok_and(|outcomes| outcomes.iter().all(|outcome| outcome.failure.is_none())) {
                return Some(server.id);
            }
        }
        candidates().next().map(|server| server.id)
    }

    fn is_complete(&self) -> bool {
        !self.voters.is_empty() && self.voters.iter().all(|member| self.place_of(member).is_some())
    }

    fn place_of(&self, member: &Member) -> Option<usize> {
        self.servers.iter().position(|server| server.member_name.as_ref() == Some(&member.name))
    }

    /// The host's place among `members`.
    pub fn seat(&self, members: &[Member], id: HostId) -> Option<usize> {
        let name = self.servers.iter().find(|server| server.id == id)?.member_name.as_ref()?;
        members.iter().position(|member| member.name == *name)
    }

    async fn statuses(&self, fleet: &Fleet) -> Vec<Option<Status>> {
        let status = async |server: &Server| match server.node.etcd {
            true => fleet.look(server.id, |view| etcd::status(view, &server.node)).await.ok(),
            false => None,
        };
        join_all(self.servers.iter().map(status)).await
    }

    /// How each voter is doing now. One that SSH cannot reach is judged by what its peers see of it.
    pub async fn poll(&self, fleet: &Fleet) -> Vec<Voter> {
        let statuses = self.statuses(fleet).await;
        let witness =
            self.servers.iter().zip(&statuses).find(|(_, status)| status.is_some()).map(|(server, _)| server.id);
        let mut voters = Vec::new();
        for member in &self.voters {
            let place = self.place_of(member);
            let name =
                place.map_or_else(|| member.name.clone(), |place| fleet.host(self.servers[place].id).name.clone());
            voters.push(match place.and_then(|place| statuses[place].as_ref()) {
                Some(own) => Voter { name, health: own.health, expired: own.peer_certificate_expired },
                None => {
                    let peers = statuses.iter().flatten().filter(|peer| peer.connected.contains(&member.id));
                    let health = peers.map(|peer| peer.health).max().unwrap_or(Health::Down);
                    Voter {
                        name,
                        health,
                        expired: health != Health::Down && serves_expired(fleet, witness, member).await,
                    }
                }
            });
        }
        voters
    }
}

async fn serves_expired(fleet: &Fleet, witness: Option<HostId>, member: &Member) -> bool {
    let (Some(witness), Some(url)) = (witness, member.peer_urls.first()) else { return false };
    let served = fleet.look(witness, |view| Certificate::served_at(view, url)).await.ok().flatten();
    served.is_some_and(|certificate| certificate.validity(Timestamp::now(), Duration::ZERO) == Validity::Expired)
}
