//! How RKE2 turns `registries.yaml` into containerd's `hosts.toml` files, and how containerd chooses among them.

use std::collections::BTreeMap;

use serde_json::Value;
use url::{Host, Url};

use serde::{Deserialize, Serialize};

use super::Node;
use crate::base::diagnostic::Diagnostic;
use crate::document;
use crate::host::{Halt, View, join};

/// One folder of `certs.d`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HostsFile {
    /// Tried last. An empty address stands for the image's own registry.
    pub server: Option<Endpoint>,
    pub mirrors: Vec<Endpoint>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Endpoint {
    pub url: String,
    pub override_path: bool,
    pub ca: Option<String>,
    pub client: Option<(String, String)>,
    pub skip_verify: bool,
    pub rewrite: BTreeMap<String, String>,
}

pub type Folders = BTreeMap<String, HostsFile>;

const WILDCARD_FOLDER: &str = "_default";

pub fn certs_directory(node: &Node) -> String {
    node.data("agent/etc/containerd/certs.d")
}

/// The start of an address, up to its port, as it is written.
pub fn without_path(address: &str) -> &str {
    let start = address.find("://").map_or(0, |at| at + 3);
    &address[..address[start..].find(['/', '?', '#']).map_or(address.len(), |length| start + length)]
}

/// The user name, host and port of an address, as they are written.
fn authority_of(address: &str) -> &str {
    let start = without_path(address);
    start.split_once("://").map_or(start, |(_, authority)| authority)
}

/// The host and port of an address, as `configs` keys spell them. They are cut from the text because RKE2 compares them
/// as text, and a parsed URL has lost its capitals and a port such as `:443`.
pub fn host_of(address: &str) -> &str {
    let authority = authority_of(address);
    authority.rsplit_once('@').map_or(authority, |(_, host)| host)
}

/// An address as RKE2 completes it, and whether it has a path of its own. None if it is not a valid address.
pub fn normalise(address: &str) -> Option<(String, bool)> {
    let has_scheme = address.contains("://");
    let url = Url::parse(&format!("{}{address}", if has_scheme { "" } else { "https://" })).ok()?;
    let is_loopback = match url.host()? {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(ip) => ip.is_loopback(),
        Host::Ipv6(ip) => ip.is_loopback(),
    };
    let scheme = if !has_scheme && is_loopback && url.port().is_some() { "http" } else { url.scheme() };
    let authority = match authority_of(address) {
        "docker.io" => "registry-1.docker.io",
        written => written,
    };
    let own_path = !matches!(url.path().trim_end_matches('/'), "" | "/v2");
    let valid = !authority.is_empty() && !authority.contains(' ') && matches!(scheme, "http" | "https");
    valid.then(|| (format!("{scheme}://{authority}{}", if own_path { url.path() } else { "/v2" }), own_path))
}

/// Whether containerd tries an image's own registry after its mirrors.
#[derive(Clone, Copy, PartialEq)]
pub enum DefaultEndpoint {
    Enabled,
    Disabled,
}

/// The folders that the next start writes for this `registries.yaml`.
pub fn generate(registries: &Value, default_endpoint: DefaultEndpoint) -> Folders {
    let entries = |key: &str| registries[key].as_object().into_iter().flatten();
    let settings = |url: &str| {
        let names = if host_of(url) == "registry-1.docker.io" {
            vec!["registry-1.docker.io", "docker.io"]
        } else {
            vec![host_of(url)]
        };
        names
            .into_iter()
            .map(|name| &registries["configs"][name])
            .find(|config| !config.is_null())
            .unwrap_or(&Value::Null)
    };
    let default_of = |name: &str| match name {
        "*" => Some(Endpoint::default()),
        _ => normalise(name).map(|(url, override_path)| Endpoint::new(settings(&url), url, override_path)),
    };
    let folder = |name: &str| if name == "*" { WILDCARD_FOLDER.to_owned() } else { name.to_owned() };
    let mut folders = Folders::new();
    for (name, config) in entries("configs") {
        let server = if name == "*" { Some(Endpoint::new(config, String::new(), false)) } else { default_of(name) };
        folders.insert(folder(name), HostsFile { server, mirrors: Vec::new() });
    }
    for (name, mirror) in entries("mirrors") {
        let fresh = || HostsFile {
            server: default_of(name).filter(|_| default_endpoint == DefaultEndpoint::Enabled),
            mirrors: Vec::new(),
        };
        let mut file = folders.remove(&folder(name)).filter(|_| name != "*").unwrap_or_else(fresh);
        let listed = mirror["endpoint"].as_array().map_or(&[][..], Vec::as_slice);
        for (index, address) in listed.iter().enumerate() {
            let Some((url, override_path)) = address.as_str().and_then(normalise) else { continue };
            if file.mirrors.iter().any(|earlier| earlier.url == url) {
                continue;
            }
            let endpoint =
                Endpoint { rewrite: texts(&mirror["rewrite"]), ..Endpoint::new(settings(&url), url, override_path) };
            if index + 1 == listed.len() && default_of(name).is_some_and(|default| default.url == endpoint.url) {
                file.server = Some(endpoint);
            } else {
                file.mirrors.push(endpoint);
            }
        }
        folders.insert(folder(name), file);
    }
    let matters = |name: &str, server: &Endpoint| {
        let config = if name == WILDCARD_FOLDER { &registries["configs"]["*"] } else { settings(&server.url) };
        !config["tls"].is_null() || !config["auth"].is_null() || !server.rewrite.is_empty() || server.override_path
    };
    folders.retain(|name, file| {
        !file.mirrors.is_empty() || file.server.as_ref().is_some_and(|server| matters(name, server))
    });
    // These count for keeping the folder, but are not written for the default.
    for server in folders.values_mut().filter_map(|file| file.server.as_mut()) {
        (server.rewrite, server.override_path) = (BTreeMap::new(), false);
    }
    folders
}

/// The same for releases before 2024, which write mirrors into `config.toml`. There a registry takes the mirror of its
/// own name, or else `*`, whatever `configs` holds, and is always tried last itself.
pub(super) fn generate_without_folders(registries: &Value) -> Folders {
    let entry = |(name, mirror): (&String, &Value)| {
        let listed =
            mirror["endpoint"].as_array().into_iter().flatten().filter_map(|address| normalise(address.as_str()?));
        let mirrors = listed.map(|(url, override_path)| Endpoint::new(&Value::Null, url, override_path)).collect();
        (
            if name == "*" { WILDCARD_FOLDER.to_owned() } else { name.clone() },
            HostsFile { mirrors, ..without_settings() },
        )
    };
    registries["mirrors"].as_object().into_iter().flatten().map(entry).collect()
}

/// `registries.yaml` as RKE2 reads it: only its first document, and a section that is repeated adds to the first.
pub fn parse(path: &str, bytes: &[u8]) -> Result<Value, Diagnostic> {
    let mut settings = Value::Null;
    for entry in document::parse_leniently(path, bytes)? {
        match (&mut settings[&*entry.key], entry.value.to_json()) {
            (Value::Object(section), Value::Object(more)) => section.extend(more),
            (section, value) => *section = value,
        }
    }
    Ok(settings)
}

fn texts(mapping: &Value) -> BTreeMap<String, String> {
    mapping
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned())))
        .collect()
}

impl Endpoint {
    fn new(config: &Value, url: String, override_path: bool) -> Self {
        let file = |key: &str| config["tls"][key].as_str().filter(|path| !path.is_empty()).map(String::from);
        let skip_verify = config["tls"]["insecure_skip_verify"] == true;
        Self {
            url,
            override_path,
            ca: file("ca_file"),
            client: file("cert_file").zip(file("key_file")),
            skip_verify,
            rewrite: BTreeMap::new(),
        }
    }

    fn from_table(url: &str, table: &Value) -> Self {
        let text = |value: &Value| value.as_str().map(String::from);
        Self {
            url: url.to_owned(),
            override_path: table["override_path"] == true,
            ca: text(&table["ca"]).or(text(&table["ca"][0])),
            client: text(&table["client"][0][0]).zip(text(&table["client"][0][1])),
            skip_verify: table["skip_verify"] == true,
            rewrite: texts(&table["rewrite"]),
        }
    }
}

impl HostsFile {
    /// None if it is not TOML, in which case containerd ignores it.
    pub fn parse(text: &str) -> Option<Self> {
        let root: Value = toml::from_str(text).ok()?;
        Some(Self {
            server: root["server"].as_str().map(|url| Endpoint::from_table(url, &root)),
            mirrors: root["host"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(url, table)| Endpoint::from_table(url, table))
                .collect(),
        })
    }

    /// The addresses that a pull from `registry` tries, in order.
    pub fn endpoints(&self, registry: &str) -> Vec<String> {
        let url = |endpoint: &Endpoint| normalise(if endpoint.url.is_empty() { registry } else { &endpoint.url });
        self.mirrors.iter().chain(&self.server).filter_map(url).map(|(url, _)| url).collect()
    }
}

/// The folder that containerd prefers to the one that RKE2 writes, and that RKE2 therefore never cleans.
pub fn overriding_folder(registry: &str) -> Option<String> {
    registry.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map(|(host, port)| format!("{host}_{port}_"))
}

/// containerd uses only the first folder that exists, and merges nothing.
pub fn resolve(folders: &Folders, registry: &str) -> Vec<String> {
    hosts_file(folders, registry).endpoints(registry)
}

/// The file that decides where a pull from `registry` goes.
pub fn hosts_file(folders: &Folders, registry: &str) -> HostsFile {
    let file = overriding_folder(registry)
        .and_then(|name| folders.get(&name))
        .or(folders.get(registry))
        .or(folders.get(WILDCARD_FOLDER));
    file.cloned().unwrap_or_else(without_settings)
}

fn without_settings() -> HostsFile {
    HostsFile { server: Some(Endpoint::default()), mirrors: Vec::new() }
}

/// What is in `certs.d` now.
pub fn on_disk(view: &View, node: &Node) -> Result<Folders, Halt> {
    let top = certs_directory(node);
    let read = |name: String| {
        let parse = |bytes: &[u8]| HostsFile::parse(&String::from_utf8_lossy(bytes));
        let parsed = match view.read_as(&format!("{}/hosts.toml", join(&top, &name)), parse) {
            Err(Halt::Failed(_)) => None,
            other => other?,
        };
        Ok((name, parsed.as_deref().and_then(Option::clone).unwrap_or_else(without_settings)))
    };
    view.list(&top)?.into_iter().map(read).collect::<Vec<_>>().into_iter().collect()
}

/// The `registries.yaml` that the next start reads.
pub fn effective_path(view: &View, node: &Node) -> Result<String, Halt> {
    let configured = node.config(view)?.text("private-registry");
    Ok(configured.unwrap_or_else(|| join(&node.config_dir, "registries.yaml")))
}

#[cfg(test)]
mod tests;
