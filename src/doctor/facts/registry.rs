//! `registries.yaml`, what containerd has made of it, and the way to each registry.

use std::rc::Rc;

use base64::prelude::*;
use indexmap::IndexSet;
use serde_json::Value;

use serde::{Deserialize, Serialize};

use super::EndpointCheck;
use crate::host::{Halt, Request, Trust, View};
use crate::node::Node;
use crate::node::config::Config;
use crate::node::containerd::Containerd;
use crate::node::proxy::Proxy;
use crate::node::registries::{self, Folders, host_of};
use crate::rancher::system_agent;

/// Registries that are tried from one node.
const MOST: usize = 6;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Registries {
    pub path: String,
    /// Null if there is no file, or it cannot be parsed.
    pub settings: Value,
    pub syntax_error: Option<String>,
    /// The file as it is. It is read for its secrets, and never stored.
    #[serde(skip)]
    pub text: String,
    /// What Rancher's plan holds for the file.
    pub planned: Option<Value>,
    /// What is in `certs.d`, and what a start would put there.
    pub on_disk: Folders,
    pub expected: Option<Folders>,
    /// A copy among the manifests, where it does nothing.
    pub misplaced: Option<String>,
    pub has_image_archives: bool,
    /// The sandbox image, if containerd says that it has it.
    pub stored_sandbox_image: Option<String>,
    pub private: Vec<Registry>,
}

/// A registry that the configuration names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Registry {
    pub host: String,
    /// What containerd tries for an image of that name.
    pub endpoints: Vec<EndpointCheck>,
    /// Every endpoint fails, while the host answers plain HTTP.
    pub only_http: bool,
    pub holds_sandbox_image: bool,
}

impl Registries {
    pub fn read(view: &View, node: &Node) -> Result<Self, Halt> {
        let stray = node.data("server/manifests/registries.yaml");
        let (on_disk, misplaced) = (registries::on_disk(view, node), view.exists(&stray));
        let archives = view.list(&node.data("agent/images"));
        let containerd = Containerd::read(view, node);
        let (config, path) = (node.config(view)?, registries::effective_path(view, node)?);
        let bytes = view.read(&path)?.unwrap_or_default();
        let parsed = view.read_as(&path, |bytes| registries::parse(&path, bytes))?;
        let parsed = parsed.map_or(Ok(Value::Null), Rc::unwrap_or_clone);
        let settings = parsed.clone().unwrap_or_default();
        // Older releases have no such folders, and the embedded mirror adds its own to them.
        let containerd = containerd?;
        let in_folders = containerd.has_started() && containerd.uses_folders();
        let generated = containerd.after_start(&settings, &config);
        let sandbox_image = containerd.sandbox_image().unwrap_or_default();
        let (on_disk, proxy) = (on_disk?, Proxy::of_containerd(view, node, &config)?);
        let effective = if in_folders { &on_disk } else { &generated };
        let tried = private_hosts(&settings, &config).into_iter().map(|host| {
            let is_default = config.text("system-default-registry").as_ref() == Some(&host);
            let holds_sandbox_image = is_default || sandbox_image.starts_with(&format!("{host}/"));
            Registry::test(
                view,
                effective,
                &proxy,
                Registry { host, endpoints: Vec::new(), only_http: false, holds_sandbox_image },
            )
        });
        Ok(Self {
            private: tried.collect::<Vec<_>>().into_iter().collect::<Result<_, _>>()?,
            expected: (in_folders && parsed.is_ok()).then_some(generated),
            syntax_error: parsed.err().map(|error| error.to_string()),
            text: String::from_utf8_lossy(&bytes).into_owned(),
            planned: planned(view, &path)?,
            misplaced: misplaced?.then_some(stray),
            has_image_archives: archives?.iter().any(|name| name.contains(".tar")),
            stored_sandbox_image: None,
            path,
            settings,
            on_disk,
        })
    }

    pub fn stored_sandbox_image(view: &View, node: &Node) -> Result<Option<String>, Halt> {
        let Some(image) = Containerd::read(view, node)?.sandbox_image().filter(|it| !it.is_empty()) else {
            return Ok(None);
        };
        let listed = view.inspect(&node.crictl(["images", "-q", &image]))?;
        Ok((listed.succeeded() && !listed.stdout.is_empty()).then_some(image))
    }

    /// The file, its settings, and the password within each `auth`, which is a login in base64.
    pub fn secret_texts(&self) -> impl Iterator<Item = String> {
        let password = |(_, config): (&String, &Value)| {
            let login = String::from_utf8(BASE64_STANDARD.decode(config["auth"]["auth"].as_str()?).ok()?).ok()?;
            Some(serde_json::json!({"password": login.trim_end().split_once(':')?.1}).to_string())
        };
        let passwords = self.settings["configs"].as_object().into_iter().flatten().filter_map(password);
        [self.text.clone(), format!("{:#}", self.settings)].into_iter().chain(passwords)
    }

    /// Each mirror's name with its endpoints.
    pub fn mirrors(&self) -> impl Iterator<Item = (&str, Vec<&str>)> {
        mirrors(&self.settings)
    }
}

fn mirrors(settings: &Value) -> impl Iterator<Item = (&str, Vec<&str>)> {
    settings["mirrors"].as_object().into_iter().flatten().map(|(name, mirror)| {
        (&**name, mirror["endpoint"].as_array().into_iter().flatten().filter_map(Value::as_str).collect())
    })
}

/// The registries that images are named after. A mirror's host may be one, but nothing says so.
fn private_hosts(settings: &Value, config: &Config) -> Vec<String> {
    let configured = settings["configs"].as_object().into_iter().flatten().map(|(name, _)| name.clone());
    let own_mirrors = mirrors(settings).filter(|(name, urls)| urls.iter().any(|url| host_of(url) == *name));
    let hosts = config.text("system-default-registry").into_iter().chain(configured);
    let hosts: IndexSet<String> = hosts.chain(own_mirrors.map(|(name, _)| name.to_owned())).collect();
    hosts
        .into_iter()
        .filter(|host| host != "*" && !host.contains('/') && !host.ends_with("docker.io"))
        .take(MOST)
        .collect()
}

fn planned(view: &View, path: &str) -> Result<Option<Value>, Halt> {
    let plan = system_agent::applied_plan(view)?;
    let file = plan["files"].as_array().into_iter().flatten().find(|file| file["path"] == path);
    let bytes = file.and_then(|file| BASE64_STANDARD.decode(file["content"].as_str().unwrap_or_default()).ok());
    Ok(bytes.and_then(|bytes| registries::parse(path, &bytes).ok()))
}

impl Registry {
    fn test(view: &View, folders: &Folders, proxy: &Proxy, mut registry: Self) -> Result<Self, Halt> {
        for url in registries::resolve(folders, &registry.host) {
            if registry
                .endpoints
                .push_mut(EndpointCheck::test(view, format!("{url}/"), proxy.route(&url))?)
                .failure
                .is_none()
            {
                return Ok(registry);
            }
        }
        // A TLS port may answer plain HTTP too, with 400.
        let url = format!("http://{}/v2/", registry.host);
        let plain = view.http(&Request { route: proxy.route(&url), ..Request::nearby(url, Trust::System) })?;
        Ok(Self { only_http: matches!(plain.status, Some(200 | 401)), ..registry })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::fake::FakeHost;

    const SETTINGS: &str = "mirrors: {'*': {endpoint: ['http://r.example:5000']}}
configs: {'r.example:5000': {tls: {insecure_skip_verify: true}}}";

    fn read(settings: &str, containerd: &str) -> Registries {
        let host = FakeHost::server()
            .file("/etc/rancher/rke2/registries.yaml", settings)
            .file("/var/lib/rancher/rke2/agent/etc/containerd/config.toml", containerd)
            .http("http://r.example:5000", 401, "");
        host.answer(|view| Registries::read(view, &*Node::require(view)?)).unwrap()
    }

    #[test]
    fn a_configs_entry_hides_the_wildcard_only_on_releases_with_folders() {
        assert!(read(SETTINGS, "config_path = '/certs.d'").private[0].only_http);
        assert!(!read(SETTINGS, "version = 2").private[0].only_http);
        let named = format!("{SETTINGS}\nmirrors: {{'r.example:5000': {{endpoint: ['https://r.example:5000']}}}}");
        assert!(read(&named, "version = 2").private[0].only_http);
    }

    #[test]
    fn a_repeated_section_or_a_second_document_is_no_syntax_error() {
        let registries = read(&format!("{SETTINGS}\nmirrors: {{quay.io: {{}}}}\n---\nmirrors: {{ghcr.io: {{}}}}"), "");
        assert_eq!(registries.syntax_error, None);
        assert_eq!(registries.mirrors().map(|(name, _)| name).collect::<Vec<_>>(), ["*", "quay.io"]);
    }
}
