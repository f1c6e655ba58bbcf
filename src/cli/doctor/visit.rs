//! What is left of each host once its evidence has been put to the rules, and how those results make one diagnosis.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::Examination;
use crate::base::text::counted;
use crate::cli::survey::Silent;
use crate::doctor::facts::{ClusterFacts, Evidence, Part, Peer};
use crate::doctor::log::Digest;
use crate::doctor::{self, Case, Gap, Id, Place};

#[derive(Default)]
pub struct Visit {
    cluster: Option<String>,
    is_server: bool,
    control_plane: bool,
    peer: Option<Peer>,
    cases: Vec<Case>,
    /// Rules that the node's own state overrules, whatever the API says of it.
    cleared: Vec<Id>,
    gaps: Vec<Gap>,
    /// What this node alone knows of the cluster's workloads, for when the API cannot say.
    second_hand: (Vec<Case>, Vec<Gap>),
    /// What the API says, and whether that is everything.
    from_api: Option<(Vec<Case>, bool)>,
}

impl Visit {
    /// `digest` is that of the host's own logs.
    pub fn of(host: &str, evidence: Evidence, digest: &Digest) -> Self {
        let Evidence { own: Part { facts, logs, mut gaps }, workloads, api } = evidence;
        let (mut cases, cleared) = doctor::on_node(&facts, digest);
        if let Some(node) = facts.node.as_ref().filter(|_| !facts.unit.is_active()) {
            let unit = cases.iter_mut().filter(|case| case.id() == Id::Rke2NotUp);
            unit.for_each(|case| case.quote(logs.ending(&node.unit)));
        }
        let judged = |part: &Part<ClusterFacts>| {
            doctor::in_cluster(&part.facts, &part.logs.digest(facts.calendar()), &facts.values())
        };
        gaps.extend(api.iter().flat_map(|api| api.gaps.clone()));
        Self {
            cluster: facts.node.as_ref().and_then(|node| node.cluster.clone()),
            is_server: facts.node.as_ref().is_some_and(|node| node.is_server),
            control_plane: facts.node.as_ref().is_some_and(|node| node.control_plane),
            peer: Peer::of(host, &facts),
            cases,
            cleared,
            gaps,
            second_hand: (judged(&workloads), workloads.gaps),
            from_api: api.map(|api| (judged(&api), !api.facts.lacks_logs)),
        }
    }

    /// The archives of Rancher's collector do not say which cluster they are from, and are taken to be from one.
    pub fn of_collector(cases: Vec<Case>, gaps: Vec<Gap>) -> Self {
        Self { cluster: Some(String::new()), cases, gaps, from_api: Some((Vec::new(), true)), ..Self::default() }
    }
}

pub fn examination(visits: IndexMap<String, Visit>, silent: Silent) -> Examination {
    let mut examination = Examination { silent, hosts: visits.keys().cloned().collect(), ..Examination::default() };
    examination.diagnosis.subject = match examination.silent.0.len() {
        0 => counted(visits.len(), "host"),
        unread => format!("{}; {} could not be read", counted(visits.len(), "host"), counted(unread, "host")),
    };
    for (host, _, error) in &examination.silent.0 {
        examination.diagnosis.skip(host, [Gap::new("the host", error.lines().next().unwrap_or_default())]);
    }
    let mut clusters: IndexMap<Option<String>, Vec<(&str, &Visit)>> = IndexMap::new();
    let servers = visits.values().filter_map(|it| Some((it.cluster.as_deref()?, it.peer.as_ref()?.member.as_ref()?)));
    // A member's name is random, while a founder's id follows from its address, which two clusters can share.
    let members = servers.flat_map(|(ca, state)| state.members.iter().map(move |member| (ca, &*member.name)));
    let first_ca = first_cas(members.filter(|(_, name)| !name.is_empty()));
    for (host, visit) in &visits {
        let cluster = visit.cluster.as_deref().map(|ca| first_ca.get(ca).copied().unwrap_or(ca).to_owned());
        clusters.entry(cluster).or_default().push((host, visit));
    }
    let cases: Vec<Case> =
        clusters.iter().flat_map(|(cluster, visits)| gather(cluster, visits, &mut examination)).collect();
    examination.diagnosis.findings = doctor::findings(&cases);
    examination
}

/// During a CA rotation one cluster has several CAs. Given the etcd members that the servers with each CA list, this
/// maps each CA to the first one of its cluster. Servers that share a CA stay together even with different members,
/// because that is how a server that has founded a second cluster is found.
fn first_cas<'c>(members: impl IntoIterator<Item = (&'c str, &'c str)>) -> HashMap<&'c str, &'c str> {
    let (mut of_member, mut first) = (HashMap::new(), HashMap::new());
    for (ca, name) in members {
        let own = *first.entry(ca).or_insert(ca);
        let earlier = first[of_member.entry(name).or_insert(ca)];
        first.values_mut().filter(|it| **it == own).for_each(|it| *it = earlier);
    }
    first
}

/// The cases of one cluster, each in its place. `cluster` is None for the hosts that have joined none.
fn gather(cluster: &Option<String>, visits: &[(&str, &Visit)], examination: &mut Examination) -> Vec<Case> {
    let names = |keep: fn(&Visit) -> bool| {
        visits.iter().filter(|(_, it)| keep(it)).map(|(host, _)| (*host).to_owned()).collect::<Vec<_>>()
    };
    let control_planes = names(|visit| visit.control_plane);
    let placed = |case: &Case, hosts: Vec<String>, shared| {
        case.at(Place { hosts, cluster: cluster.clone(), shared, ..case.place })
    };
    // What concerns the whole cluster is reported on the nodes from which it is repaired.
    let of_cluster = |case: &Case, host: &str| {
        placed(case, if control_planes.is_empty() { vec![host.to_owned()] } else { control_planes.clone() }, true)
    };
    let answer = visits.iter().find_map(|(host, visit)| Some((*host, visit.from_api.as_ref()?)));
    let by_node: HashMap<&str, _> = visits.iter().filter_map(|it| Some((&*it.1.peer.as_ref()?.name, it))).collect();
    let mut cases = Vec::new();
    for (host, visit) in visits {
        cases.extend(visit.cases.iter().map(|case| placed(case, vec![(*host).to_owned()], false)));
        examination.diagnosis.skip(host, visit.gaps.clone());
        if !answer.is_some_and(|(_, (_, whole))| *whole) {
            cases.extend(visit.second_hand.0.iter().map(|case| of_cluster(case, host)));
            examination.diagnosis.skip(host, visit.second_hand.1.clone());
        }
    }
    for (host, case) in answer.iter().flat_map(|(host, (cases, _))| cases.iter().map(move |case| (host, case))) {
        cases.extend(case.place.hosts.is_empty().then(|| of_cluster(case, host)));
        for node in &case.place.hosts {
            match by_node.get(&**node) {
                Some((host, visit)) if visit.cleared.contains(&case.id()) && case.is_cause() => {
                    cases.push(placed(&case.doubted(), vec![(*host).to_owned()], false))
                }
                found => {
                    cases.push(placed(case, vec![found.map_or(node.clone(), |(host, _)| (*host).to_owned())], false))
                }
            }
        }
    }
    let Some(key) = cluster else { return cases };
    let peers: Vec<&Peer> = visits.iter().filter_map(|(_, visit)| visit.peer.as_ref()).collect();
    cases.extend(doctor::among_peers(&peers).iter().map(|case| placed(case, case.place.hosts.clone(), false)));
    if answer.is_none() {
        let why = if control_planes.is_empty() { "no control-plane node was read" } else { "the API does not answer" };
        visits.iter().for_each(|(host, _)| {
            examination.diagnosis.skip(host, [Gap::new("node conditions and the state of pods", why)])
        });
    }
    examination.layout.nodes.insert(key.clone(), names(|_| true));
    examination.layout.servers.insert(key.clone(), names(|visit| visit.is_server));
    examination.layout.control_planes.insert(key.clone(), control_planes);
    cases
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cas_whose_servers_list_the_same_member_are_one_cluster() {
        let first = first_cas([("old", "a"), ("old", "b"), ("other", "x"), ("new", "c"), ("new", "b"), ("newer", "c")]);
        assert_eq!(["old", "new", "newer", "other"].map(|ca| first[ca]), ["old", "old", "old", "other"]);
    }
}
