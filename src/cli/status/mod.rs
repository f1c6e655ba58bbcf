//! `rkefix status`: the gate's own view of each cluster, and the state of each host.

mod render;

use std::rc::Rc;

use clap::Args;
use futures_util::future::join_all;
use jiff::Timestamp;

use super::arguments::Common;
use super::survey::survey;
use super::{Console, Outcome};
use crate::cluster::health::{self, MemberState, Quorum};
use crate::cluster::live::{Discovery, Search, likely_host, poll, read_balancer};
use crate::cluster::membership::Membership;
use crate::host::{Halt, View};
use crate::inventory::HostId;
use crate::node::etcd::Health;
use crate::node::health::Check;
use crate::node::survey::{Owner, certificates};
use crate::node::{Node, health as checks};
use crate::remote::Fleet;

#[derive(Args)]
#[command(after_help = "\
Reads only, and needs no API server. Exits with 3 if a member or a node is unhealthy, or if etcd has an alarm.

Examples:
  rkefix status -i hosts.yaml")]
pub struct Arguments {
    #[command(flatten)]
    common: Common,
}

struct NodeStatus {
    node: Rc<Node>,
    release: Option<String>,
    /// It tells the cluster of a worker where several share a CA.
    balancer: String,
    /// The name of each check that fails, and why.
    problems: Vec<(&'static str, String)>,
    next_expiry: Option<Timestamp>,
}

struct ClusterStatus {
    id: String,
    quorum: Quorum,
    can_lose: usize,
    members: Vec<MemberStatus>,
    /// Also those of members that have left.
    alarms: Vec<String>,
}

struct MemberStatus {
    state: MemberState,
    host: Option<String>,
    leader: bool,
    alarms: Vec<String>,
    db_bytes: Option<u64>,
    quota_bytes: Option<u64>,
}

pub async fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let (inventory, selected) = arguments.common.hosts.load(console)?;
    let fleet = arguments.common.reach.fleet(inventory, console)?;
    let survey = survey(&fleet, &selected, read_node).await;
    let nodes: Vec<(HostId, &NodeStatus)> =
        survey.answers.iter().filter_map(|(id, status)| Some((*id, status.as_ref()?))).collect();
    let memberships = find_clusters(&fleet, &selected, &nodes).await;
    let clusters = join_all(memberships.iter().map(|membership| read_cluster(&fleet, membership))).await;
    fleet.close_all().await;
    let hosts: Vec<_> = survey.answers.iter().map(|(id, status)| (&*fleet.host(*id).name, status.as_ref())).collect();
    if arguments.common.output.is_json() {
        console.print_json(&render::json(&clusters, &hosts, &survey.silent, &console.redactor));
    } else {
        console.print(&render::text(&clusters, &hosts, &console.redactor, console.verbosity));
        survey.silent.print(console);
    }
    let is_sound = |cluster: &ClusterStatus| {
        let all_healthy = cluster.members.iter().all(|member| member.state.health == Health::Healthy);
        cluster.quorum == Quorum::Held && all_healthy && cluster.alarms.is_empty()
    };
    let unsound = clusters.iter().filter(|cluster| !is_sound(cluster)).count();
    Ok(survey.silent.exit().or_findings(unsound + nodes.iter().filter(|(_, node)| !node.problems.is_empty()).count()))
}

fn read_node(view: &View) -> Result<Option<NodeStatus>, Halt> {
    let (_, node) = (view.now(), Node::detect_expecting(view, |node| drop(status_of(view, Rc::new(node.clone())))));
    node?.map(|node| status_of(view, node)).transpose()
}

fn status_of(view: &View, node: Rc<Node>) -> Result<NodeStatus, Halt> {
    let usual: Vec<Check> = Check::ALL.into_iter().filter(|check| *check != Check::Calico).collect();
    let (outcomes, found) = (checks::run(view, &node, &usual), certificates(view, &node));
    let (release, balancer) = (node.running_release(view), read_balancer(view, &node));
    let (release, balancer) = (release?, balancer?);
    let failing = outcomes?.into_iter().filter_map(|outcome| Some((outcome.check.name(), outcome.failure?)));
    let mut problems: Vec<_> = failing.collect();
    let in_use = found?.into_iter().filter(|found| !matches!(found.owner, Owner::Legacy | Owner::Leftover));
    let next = in_use.filter_map(|found| Some((found.certificate.ok()?.not_after, found.place))).min();
    let now = view.now()?;
    problems.extend(
        next.iter().filter(|(end, _)| *end < now).map(|(_, place)| ("certificates", format!("{place} has expired"))),
    );
    Ok(NodeStatus { node, release, balancer, problems, next_expiry: next.map(|(end, _)| end) })
}

/// The clusters of these nodes that have etcd, with their servers outside `--limit` too.
async fn find_clusters(fleet: &Fleet, contacted: &[HostId], nodes: &[(HostId, &NodeStatus)]) -> Vec<Rc<Membership>> {
    let balancers = nodes.iter().map(|(id, status)| (*id, status.balancer.clone())).collect();
    let discovery = Discovery::without(fleet, contacted, balancers);
    let find = async |at: usize| discovery.membership(fleet, nodes[at].0, &nodes[at].1.node, Search::ForVoters).await;
    let found = fleet.each(&(0..nodes.len()).collect::<Vec<_>>(), find).await;
    let servers: std::collections::HashSet<HostId> =
        found.iter().flatten().filter_map(|membership| Some(membership.servers.first()?.id)).collect();
    let mut clusters = discovery.clusters(fleet).await;
    clusters.retain(|cluster| cluster.etcd_servers().any(|server| servers.contains(&server.id)));
    clusters
}

async fn read_cluster(fleet: &Fleet, membership: &Membership) -> ClusterStatus {
    let poll = poll(fleet, membership, None, |_| true).await;
    let overview = poll.overview(fleet).await;
    let raised = overview.as_ref().map_or(&[][..], |overview| &overview.alarms);
    let member = |state: &MemberState| {
        let own = state.hosts.first().and_then(|id| poll.report_of(*id)).map(|report| &report.status);
        let id = state.member.id;
        MemberStatus {
            host: likely_host(fleet, membership, &state.member).map(|id| fleet.host(id).name.clone()),
            leader: state.leader || overview.as_ref().is_some_and(|it| it.leader == Some(id)),
            alarms: match &overview {
                Some(_) => raised.iter().filter(|(on, _)| *on == id).map(|(_, alarm)| alarm.clone()).collect(),
                // Without the gateway, a member says that there is an alarm but not whose it is.
                None => own.and_then(|own| own.alarm.clone()).into_iter().collect(),
            },
            db_bytes: own.and_then(|own| own.db_bytes),
            quota_bytes: own.and_then(|own| own.quota_bytes),
            state: state.clone(),
        }
    };
    let alarms: std::collections::BTreeSet<&str> =
        raised.iter().map(|(_, alarm)| &**alarm).chain(poll.alarm()).collect();
    let first_server = || format!("of {}", membership.servers[0].name);
    ClusterStatus {
        id: poll.cluster_id(fleet).await.map_or_else(first_server, |id| format!("{id:x}")),
        quorum: health::quorum(&poll.members),
        can_lose: health::tolerance(&poll.members),
        members: poll.members.iter().map(member).collect(),
        alarms: alarms.into_iter().map(String::from).collect(),
    }
}
