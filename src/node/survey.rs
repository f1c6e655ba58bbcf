//! Finds every certificate of a node: in files, inside other files, and on its ports.

use std::collections::HashMap;
use std::rc::Rc;

use base64::prelude::*;
use jiff::Timestamp;
use serde_json::Value;

use serde::{Deserialize, Serialize};

use super::Component;
use super::Node;
use super::certificate::Certificate;
use super::component::{Issuer, Serving};
use crate::document;
use crate::host::{Halt, View, join, split};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Found {
    /// A path, or the address of a port.
    pub place: String,
    pub owner: Owner,
    pub certificate: Result<Certificate, Flaw>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    /// It should exist, as it does not after an interrupted rotation.
    Missing,
    Unreadable(String),
}

/// Who renews a certificate, and when.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    /// Nobody: replacing a CA is a migration.
    Authority,
    /// A starting server, if the file is missing or close to its end.
    Server,
    /// A starting server of an old release; a newer one leaves the file as it is, and does not use it.
    Legacy,
    /// Nobody: this release has passed the file over, and does not use it.
    Leftover,
    /// Every start of RKE2.
    EveryStart,
    /// The supervisor, when told to.
    Supervisor,
    /// The component itself, if both of its files are missing.
    Component(Component),
    Operator,
}

impl Found {
    pub fn is_file(&self) -> bool {
        self.place.starts_with('/')
    }
}

const SERVER_LEAVES: [&str; 7] = [
    "client-admin.crt",
    "client-auth-proxy.crt",
    "client-controller.crt",
    "client-kube-apiserver.crt",
    "client-scheduler.crt",
    "serving-kube-apiserver.crt",
    "etcd/client.crt",
];
const ETCD_LEAVES: [&str; 2] = ["etcd/peer-server-client.crt", "etcd/server-client.crt"];
const AGENT_LEAVES: [&str; 2] = ["client-kubelet.crt", "serving-kubelet.crt"];

pub fn certificates(view: &View, node: &Node) -> Result<Vec<Found>, Halt> {
    // Asked for with the listing of their folder, which nearly always has them.
    for name in
        ["client-ca", "client-kubelet", "client-kube-proxy", &format!("client-{}-controller", node.distribution.name())]
    {
        let _ = view.read(&node.data(&format!("agent/{name}.crt")));
    }
    let mut parts = vec![directory(view, &node.data("agent"), &AGENT_LEAVES, |_| Owner::EveryStart)];
    parts.push(served(view, node, super::ports::KUBELET, Owner::EveryStart));
    if node.is_server() {
        parts.extend([server_files(view, node), supervisor(view, node), admin_kubeconfig(view, node)]);
    }
    // On a server without etcd this port forwards to a member, and shows that member's certificate.
    parts.extend(node.etcd.then(|| served(view, node, 2379, Owner::EveryStart)));
    parts.extend(node.components.iter().map(|&which| component(view, node, which, &which.serving(view, node)?)));
    if node.control_plane {
        parts.push(served(view, node, node.distribution.api_server_port(), Owner::EveryStart));
    }
    let mut found: Vec<Found> = parts.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
    mark_leftovers(&mut found, node);
    found.sort_by(|a, b| (!a.is_file(), &a.place).cmp(&(!b.is_file(), &b.place)));
    Ok(found)
}

/// An old release renews its unused certificates together with the admin's, and hands agents a copy. So one that is
/// older than both has been passed over by a newer release.
fn mark_leftovers(found: &mut [Found], node: &Node) {
    let ends: HashMap<String, Timestamp> =
        found.iter().filter_map(|it| Some((it.place.clone(), it.certificate.as_ref().ok()?.not_after))).collect();
    for legacy in found.iter_mut().filter(|it| it.owner == Owner::Legacy) {
        let is_newer =
            |place: &String| ends.get(place).zip(ends.get(&legacy.place)).is_some_and(|(other, own)| other > own);
        if is_newer(&node.tls("client-admin.crt")) && agents_copy(&legacy.place).as_ref().is_none_or(is_newer) {
            legacy.owner = Owner::Leftover;
        }
    }
}

/// For a server's certificate that old releases hand to agents, the path of the node's own.
fn agents_copy(path: &str) -> Option<String> {
    let (data_dir, name) = path.rsplit_once("/server/tls/")?;
    let shared = ["client-kube-proxy.crt", "client-rke2-controller.crt", "client-k3s-controller.crt"];
    shared.contains(&name).then(|| format!("{data_dir}/agent/{name}"))
}

/// Whether this is a leftover whose key RKE2 goes on using for the certificates that it signs for agents.
pub fn shares_its_key(view: &View, path: &str) -> Result<bool, Halt> {
    let Some(copy) = agents_copy(path) else { return Ok(false) };
    let end = |path: &str| {
        file(view, path, Owner::Legacy, Certificate::from_pem).map(|it| it.certificate.ok().map(|it| it.not_after))
    };
    let (own, copy) = (end(path), end(&copy));
    Ok(own? < copy?)
}

/// Whether a rotation left its markers for a start that has not come.
pub fn rotation_is_pending(view: &View, node: &Node) -> Result<bool, Halt> {
    let (forced, regenerate) =
        (view.exists(&node.data("force-restart")), view.exists(&node.tls("dynamic-cert-regenerate")));
    Ok(node.is_server() && (forced? || regenerate?))
}

fn server_files(view: &View, node: &Node) -> Result<Vec<Found>, Halt> {
    let name = node.distribution.name();
    let owner = |relative: &str| match relative {
        _ if SERVER_LEAVES.contains(&relative) || (node.etcd && ETCD_LEAVES.contains(&relative)) => Owner::Server,
        _ if relative == "client-supervisor.crt" || relative == format!("client-{name}-cloud-controller.crt") => {
            Owner::Server
        }
        _ if ETCD_LEAVES.contains(&relative) || relative == "client-kube-proxy.crt" => Owner::Legacy,
        _ if relative == format!("client-{name}-controller.crt") => Owner::Legacy,
        _ => Owner::Operator,
    };
    let in_etcd: Vec<&str> =
        ETCD_LEAVES.iter().chain(&SERVER_LEAVES[6..]).filter(|_| node.etcd).map(|relative| split(relative).1).collect();
    let top = directory(view, &node.data("server/tls"), &SERVER_LEAVES[..6], owner);
    let etcd = directory(view, &node.tls("etcd"), &in_etcd, |name| owner(&format!("etcd/{name}")));
    Ok([top?, etcd?].concat())
}

/// Every `.crt` of one directory, and those of `expected` that are missing although a CA is there.
fn directory(view: &View, path: &str, expected: &[&str], owner: impl Fn(&str) -> Owner) -> Result<Vec<Found>, Halt> {
    let mut names = view.list(path)?;
    if names.iter().any(|name| name == "server-ca.crt") {
        names.extend(expected.iter().map(|name| (*name).to_owned()));
        names.sort();
        names.dedup();
    }
    let owner = |name: &str| {
        if name.ends_with("-ca.crt") || name.ends_with("-ca.nochain.crt") { Owner::Authority } else { owner(name) }
    };
    let found: Vec<_> = names
        .iter()
        .filter(|name| name.ends_with(".crt"))
        .map(|name| file(view, &join(path, name), owner(name), Certificate::from_pem))
        .collect();
    found.into_iter().collect()
}

fn file(
    view: &View,
    path: &str,
    owner: Owner,
    parse: impl Fn(&[u8]) -> Result<Certificate, String>,
) -> Result<Found, Halt> {
    let certificate = match view.read_as(path, parse) {
        Ok(Some(parsed)) => Rc::unwrap_or_clone(parsed).map_err(Flaw::Unreadable),
        Ok(None) => Err(Flaw::Missing),
        Err(Halt::Failed(problem)) => Err(Flaw::Unreadable(problem.why)),
        Err(halt) => return Err(halt),
    };
    Ok(Found { place: path.to_owned(), owner, certificate })
}

fn served(view: &View, node: &Node, port: u16, owner: Owner) -> Result<Vec<Found>, Halt> {
    let certificate = Certificate::served_by(view, node, port)?;
    let place = node.local_url("https", port, "");
    Ok(certificate.map(|certificate| Found { place, owner, certificate: Ok(certificate) }).into_iter().collect())
}

/// A certificate in base64, as a secret or a kubeconfig holds it.
pub fn embedded(encoded: &Value) -> Result<Certificate, String> {
    let pem = encoded.as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
    Certificate::from_pem(&pem.ok_or("it holds no certificate")?)
}

fn supervisor(view: &View, node: &Node) -> Result<Vec<Found>, Halt> {
    let path = node.tls("dynamic-cert.json");
    let secret = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes).unwrap_or_default();
    let supplied = view
        .read(&path)
        .ok()
        .flatten()
        .is_some_and(|bytes| secret(&bytes)["metadata"]["annotations"]["listener.cattle.io/static"] == "true");
    let owner = if supplied { Owner::Operator } else { Owner::Supervisor };
    let (cached, port) = (
        file(view, &path, owner, |bytes| embedded(&secret(bytes)["data"]["tls.crt"])),
        served(view, node, node.supervisor_port(), owner),
    );
    Ok(present(cached?).chain(port?).collect())
}

fn admin_kubeconfig(view: &View, node: &Node) -> Result<Vec<Found>, Halt> {
    let parse = |bytes: &[u8]| {
        let config = document::parse_bytes("", bytes).map_err(|_| "it is not valid YAML")?.to_json();
        embedded(&config["users"][0]["user"]["client-certificate-data"])
    };
    Ok(present(file(view, &node.admin_kubeconfig(), Owner::EveryStart, parse)?).collect())
}

fn component(view: &View, node: &Node, which: Component, serving: &Serving) -> Result<Vec<Found>, Halt> {
    let (file_owner, port_owner) = match serving.issuer {
        Issuer::Itself | Issuer::InMemory => (Owner::Component(which), Owner::Component(which)),
        Issuer::Rke2 => (Owner::Server, Owner::EveryStart),
        Issuer::Operator => (Owner::Operator, Owner::Operator),
    };
    let port = served(view, node, serving.port, port_owner);
    let Some(path) = &serving.certificate else { return port };
    let (found, has_key) = (
        file(view, path, file_owner, Certificate::from_pem),
        view.exists(&format!("{}.key", path.trim_end_matches(".crt"))),
    );
    let (mut found, has_key, port) = (found?, has_key?, port?);
    if serving.issuer == Issuer::Itself && !has_key {
        match found.certificate {
            // It has not started yet, and will make both.
            Err(Flaw::Missing) if port.is_empty() => return Ok(port),
            Err(_) => {}
            Ok(_) => found.certificate = Err(Flaw::Unreadable("its key is missing".into())),
        }
    }
    Ok([vec![found], port].concat())
}

fn present(found: Found) -> impl Iterator<Item = Found> {
    std::iter::once(found).filter(|found| found.certificate != Err(Flaw::Missing))
}
