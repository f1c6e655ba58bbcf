//! containerd's `config.toml`, as RKE2 wrote it at its last start.

use std::rc::Rc;

use serde_json::Value;

use super::Node;
use super::config::Config;
use super::registries::{DefaultEndpoint, Folders, generate, generate_without_folders};
use crate::host::{Halt, View};

pub struct Containerd(Option<Rc<Settings>>);

struct Settings {
    has_config_path: bool,
    sandbox_image: Option<String>,
}

impl Containerd {
    pub fn read(view: &View, node: &Node) -> Result<Self, Halt> {
        let parse = |bytes: &[u8]| {
            let text = String::from_utf8_lossy(bytes);
            Settings { has_config_path: text.contains("config_path"), sandbox_image: sandbox_image_in(&text) }
        };
        view.read_as(&node.data("agent/etc/containerd/config.toml"), parse).map(Self)
    }

    /// Whether mirrors are in `certs.d`. A node that has never started is taken to be of a current release.
    pub fn uses_folders(&self) -> bool {
        self.0.as_ref().is_none_or(|settings| settings.has_config_path)
    }

    /// Where pulls go after a start with this `registries.yaml`.
    pub fn after_start(&self, registries: &Value, config: &Config) -> Folders {
        if self.uses_folders() {
            let is_disabled = config.is_on("disable-default-registry-endpoint");
            generate(registries, if is_disabled { DefaultEndpoint::Disabled } else { DefaultEndpoint::Enabled })
        } else {
            generate_without_folders(registries)
        }
    }

    pub fn sandbox_image(&self) -> Option<String> {
        self.0.as_ref()?.sandbox_image.clone()
    }

    pub fn has_started(&self) -> bool {
        self.0.is_some()
    }
}

/// As containerd 1 and 2 spell it.
fn sandbox_image_in(text: &str) -> Option<String> {
    let config: Value = toml::from_str(text).ok()?;
    let plugins = &config["plugins"];
    let spellings = [
        &plugins["cri"]["sandbox_image"],
        &plugins["io.containerd.grpc.v1.cri"]["sandbox_image"],
        &plugins["io.containerd.cri.v1.images"]["pinned_images"]["sandbox"],
    ];
    spellings.into_iter().find_map(Value::as_str).map(String::from)
}
