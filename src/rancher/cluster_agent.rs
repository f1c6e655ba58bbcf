//! The settings of cattle-cluster-agent, in the spec of its pod.

use serde_json::Value;

/// Under the data directory of each control-plane node.
pub const MANIFEST: &str = "server/manifests/rancher/cluster-agent.yaml";

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn container(pod: &Value) -> &Value {
    items(&pod["containers"]).find(|container| container["name"] == "cluster-register").unwrap_or(&Value::Null)
}

pub fn variable<'p>(pod: &'p Value, name: &str) -> &'p str {
    items(&container(pod)["env"])
        .filter(|variable| variable["name"] == name)
        .last()
        .and_then(|variable| variable["value"].as_str())
        .unwrap_or_default()
}
