//! Kubernetes objects through the host's own `kubectl`, so that versions match and credentials stay there. Pure.

pub mod eviction;
pub mod helm;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::document::{edit, patch};
use crate::host::{Action, Command, Halt, Inverse, Op, Problem, Reversal, Revert, Touches, View};
use crate::node::Node;
use crate::secret::Secret;

/// The words that start every call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kubectl(Vec<String>);

/// One object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub kubectl: Kubectl,
    pub resource: String,
    pub name: String,
}

impl Kubectl {
    /// With a program and a kubeconfig of one's own, or else a control-plane node's.
    pub fn new(view: &View, own: Option<(&str, &str)>, namespace: Option<&str>) -> Result<Self, Halt> {
        let kubectl = match own {
            Some((program, path)) => Self::with(program, &view.session()?.expand_home(path)),
            None => {
                let lacking = Problem::new("only a control-plane node has credentials for the API");
                let node = Node::detect(view)?.filter(|node| node.control_plane);
                let node = node.ok_or(lacking.hint("add `delegate_to: \"@control-plane\"`, or give a `kubeconfig`"))?;
                Self::with(&node.tool("kubectl"), &node.admin_kubeconfig())
            }
        };
        Ok(Self(kubectl.0.into_iter().chain(namespace.map(|namespace| format!("--namespace={namespace}"))).collect()))
    }

    /// Even a read would write a cache into the home directory. kubectl takes an empty `--cache-dir` for its default.
    pub fn with(program: &str, kubeconfig: &str) -> Self {
        Self(vec![
            program.into(),
            format!("--kubeconfig={kubeconfig}"),
            "--cache-dir=/dev/null".into(),
            "--request-timeout=20s".into(),
        ])
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn command<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Command {
        Command::argv(self.0.iter().cloned().chain(arguments.into_iter().map(String::from)))
            .within(Duration::from_secs(60))
    }

    /// What a read-only call prints as JSON; null if it prints nothing.
    pub fn json(&self, view: &View, command: &Command) -> Result<Value, Halt> {
        let output = view.inspect(command)?;
        output.require(&[0]).map_err(|problem| Problem { why: "kubectl failed".into(), ..problem })?;
        match output.stdout.trim() {
            "" => Ok(Value::Null),
            text => serde_json::from_str(text).map_err(|_| Halt::fail("kubectl printed no JSON")),
        }
    }

    /// `filters` are flags such as `--selector=…`.
    pub fn list(&self, view: &View, resource: &str, filters: &[String]) -> Result<Vec<Value>, Halt> {
        let arguments =
            ["get", "--output=json"].into_iter().chain(filters.iter().map(String::as_str)).chain(["--", resource]);
        Ok(self.json(view, &self.command(arguments))?["items"].as_array().cloned().unwrap_or_default())
    }
}

/// The node's own Node, or null. The kubelet's credentials may read it, so this works on a worker too.
pub fn own_node(view: &View, node: &Node) -> Result<Value, Halt> {
    let Some(name) = node.present_name(view)? else { return Ok(Value::Null) };
    let kubectl = Kubectl::with(&node.tool("kubectl"), &node.kubelet_kubeconfig());
    Object { kubectl, resource: "node".into(), name }.get(view)
}

/// One of an object's `status.conditions`, or null.
pub fn condition<'o>(object: &'o Value, kind: &str) -> &'o Value {
    items(&object["status"]["conditions"]).find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

/// Those of a list, and none of anything else.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

impl Object {
    /// Null if there is no such object.
    pub fn get(&self, view: &View) -> Result<Value, Halt> {
        view.consult_path(&self.to_string());
        self.kubectl.json(
            view,
            &self.kubectl.command(["get", "--output=json", "--ignore-not-found", "--", &self.resource, &self.name]),
        )
    }

    /// The object as the server would leave it after a patch of `kind`: `merge`, `strategic` or `json`.
    pub fn preview(&self, view: &View, kind: &str, patch: &Value) -> Result<Value, Halt> {
        self.kubectl.json(view, &self.patch(kind, patch, &["--dry-run=server", "--output=json"]))
    }

    /// `wanted` as the server would store it.
    pub fn with_defaults(&self, view: &View, live: &Value, wanted: &Value) -> Result<Value, Halt> {
        self.preview(view, "merge", &patch::difference(live, wanted))
    }

    fn patch(&self, kind: &str, patch: &Value, flags: &[&str]) -> Command {
        let words = ["patch", "--type", kind, "--patch-file=/dev/stdin"].into_iter().chain(flags.iter().copied());
        Command {
            stdin: Some(patch.to_string().into()),
            ..self.kubectl.command(words.chain(["--", &self.resource, &self.name]))
        }
    }

    /// The operation that takes the object from `live` to `wanted`, either of which may be null.
    pub fn change(&self, live: &Value, wanted: &Value) -> Option<Op> {
        let (before, after) = (without_server_fields(live), without_server_fields(wanted));
        let (verb, command) = match (&before, &after) {
            _ if before == after => return None,
            (Value::Null, _) => (
                "create",
                Command { stdin: Some(after.to_string().into()), ..self.kubectl.command(["create", "--filename=-"]) },
            ),
            (_, Value::Null) => (
                "delete",
                self.kubectl.command([
                    "delete",
                    "--ignore-not-found",
                    "--wait=false",
                    "--",
                    &self.resource,
                    &self.name,
                ]),
            ),
            _ => ("change", self.patch("merge", &patch::difference(&before, &after), &[])),
        };
        let text = |object: &Value| if object.is_null() { String::new() } else { edit::to_block(object) };
        let diff = Some(Secret::new((text(&before), text(&after))));
        let (before, after) = patch::without_common(before, after);
        let inverse = Some(Inverse::of(&ObjectChange { object: self.clone(), before, after }));
        Some(Op::Run(Action {
            diff,
            inverse,
            touches: Touches::Paths(vec![self.to_string()]),
            no_side_effects: true,
            ..Action::new(format!("{verb} {self}"), command)
        }))
    }
}

/// The fields of an object that a step changed.
#[derive(Serialize, Deserialize)]
pub struct ObjectChange {
    object: Object,
    before: Value,
    after: Value,
}

impl Revert for ObjectChange {
    const NAME: &str = "kube";

    fn revert(&self, view: &View) -> Result<Reversal, Halt> {
        let live = without_server_fields(&self.object.get(view)?);
        Ok(match patch::take_back(&live, &self.before, &self.after) {
            Some(reverted) => Reversal::By(self.object.change(&live, &reverted)),
            None => Reversal::Conflict(self.object.to_string()),
        })
    }
}

impl std::fmt::Display for Object {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let namespace = self.kubectl.0.iter().find_map(|word| word.strip_prefix("--namespace="));
        write!(
            f,
            "{} {}{}",
            self.resource,
            namespace.map(|namespace| format!("{namespace}/")).unwrap_or_default(),
            self.name
        )
    }
}

/// An object without what the server keeps for itself, or repeats of it in annotations.
pub fn without_server_fields(object: &Value) -> Value {
    let mut object = object.clone();
    if let Some(fields) = object.as_object_mut() {
        fields.shift_remove("status");
    }
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|key, _| {
            !matches!(&**key, "managedFields" | "resourceVersion" | "generation" | "uid" | "creationTimestamp")
        });
        if let Some(annotations) = metadata.get_mut("annotations").and_then(Value::as_object_mut) {
            annotations.retain(|key, _| {
                !["/last-applied-configuration", "cattle.io/applied", "/revision"]
                    .iter()
                    .any(|ending| key.ends_with(ending))
            });
        }
    }
    object
}
