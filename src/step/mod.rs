//! One file per kind of step, in a folder for its subject. A step is a pure function from its arguments and a [`View`]
//! to operations; it never learns whether the run is dry. The doc comments of its struct become `docs/steps.md`.

mod commands;
mod etcd;
mod files;
mod image;
mod kube;
#[cfg(test)]
mod manual;
mod network;
mod node;
mod rancher;
mod system;

use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::backup::CheckedSnapshot;
use crate::base::diagnostic::Diagnostic;
use crate::document::Element;
use crate::event::Note;
use crate::host::{Blob, Halt, Inverse, Op, Output, Problem, Proof, Rebuild, Reversal, Revert, Trust, View};
use crate::image::archive::Image;

pub use commands::command::looks_disruptive;

/// Each with its heading in the manual.
const SUBJECTS: &[(&str, &[Kind])] = &[
    ("Files", files::KINDS),
    ("Commands and checks", commands::KINDS),
    ("The operating system", system::KINDS),
    ("RKE2 nodes", node::KINDS),
    ("Images and containerd", image::KINDS),
    ("The pod network and proxies", network::KINDS),
    ("etcd", etcd::KINDS),
    ("Kubernetes and Helm", kube::KINDS),
    ("Rancher", rancher::KINDS),
];

/// By name.
pub static KINDS: LazyLock<Vec<Kind>> = LazyLock::new(|| {
    let mut kinds: Vec<Kind> = SUBJECTS.iter().flat_map(|(_, kinds)| *kinds).copied().collect();
    kinds.sort_by_key(|kind| kind.name);
    kinds
});

pub static SERVICE: Kind = system::service::KIND;
pub static COMMAND: Kind = commands::command::KIND;
pub static DRAIN: Kind = kube::drain::DRAIN;
pub static UNCORDON: Kind = kube::drain::UNCORDON;

pub fn kind(name: &str) -> Option<&'static Kind> {
    KINDS.iter().find(|kind| kind.name == name)
}

#[derive(Clone, Copy)]
pub struct Kind {
    pub name: &'static str,
    /// The main argument: it names an unnamed step, and a bare value stands for it.
    pub subject: &'static str,
    /// The words that name an unnamed step, where its subject says too little.
    pub title: Option<fn(&Element) -> Vec<&str>>,
    /// Allowed under `verify`.
    pub read_only: bool,
    /// Whether a step with these unrendered arguments could restart RKE2.
    pub may_disrupt: fn(&Element) -> bool,
    /// Arguments that are conditions and not templates.
    pub expressions: &'static [&'static str],
    pub schema: fn() -> Value,
    pub build: fn(&Element) -> Result<Box<dyn Step>, Diagnostic>,
    pub reverter: Option<Reverter>,
}

/// The name of an [`Inverse`], and how to read and revert it.
pub type Reverter = (&'static str, fn(&Inverse, &View) -> Result<Reversal, Halt>);

const fn reverter<R: Revert>() -> Reverter {
    (R::NAME, Inverse::revert_as::<R>)
}

fn reverter_of(inverse: &Inverse) -> Option<Reverter> {
    let mut known = KINDS.iter().filter_map(|kind| kind.reverter).chain([reverter::<Proof>(), reverter::<Rebuild>()]);
    known.find(|(name, _)| *name == inverse.of)
}

pub fn can_revert(inverse: &Inverse) -> bool {
    reverter_of(inverse).is_some()
}

/// What takes back the action that a journal entry describes.
pub fn revert(inverse: &Inverse, view: &View) -> Result<Reversal, Halt> {
    let Some((_, revert)) = reverter_of(inverse) else {
        let problem = Problem::new(format!("the journal has a `{}` entry, which a newer rkefix wrote", inverse.of));
        return Err(problem.hint("upgrade rkefix").into());
    };
    revert(inverse, view)
}

impl Kind {
    pub const fn changing<S: Step + DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        subject: &'static str,
    ) -> Self {
        Self {
            name,
            subject,
            title: None,
            read_only: false,
            may_disrupt: |_| false,
            expressions: &[],
            schema: crate::base::schema::exact::<S>,
            build: |written| Ok(Box::new(written.to::<S>()?)),
            reverter: None,
        }
    }

    pub const fn reading<S: Step + DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        subject: &'static str,
    ) -> Self {
        Self { read_only: true, ..Self::changing::<S>(name, subject) }
    }

    pub const fn disrupting<S: Step + DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        subject: &'static str,
    ) -> Self {
        Self { may_disrupt: |_| true, ..Self::changing::<S>(name, subject) }
    }

    /// For a kind whose actions carry an [`Inverse`] of this type.
    pub const fn reverted_by<R: Revert>(self) -> Self {
        Self { reverter: Some(reverter::<R>()), ..self }
    }
}

pub trait Step {
    /// Checks the arguments against each other and takes what it needs from the operator's side.
    fn prepare(&mut self, _context: &dyn StepContext) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn plan(&self, view: &View) -> Result<Plan, Halt>;

    /// Whether it could restart RKE2 after all, if it plans nothing now and an earlier change alters what it reads.
    fn may_disrupt(&self) -> bool {
        false
    }

    /// How long a failure only means "not yet". The step's `timeout` replaces it.
    fn retry_window(&self) -> Option<Duration> {
        None
    }
}

/// What a step can ask of the playbook around it. `key` names the argument that an error points at.
pub trait StepContext {
    fn timeout(&self) -> Option<Duration>;
    /// Whether the playbook has the argument, even if it came to nothing.
    fn is_written(&self, key: &str) -> bool;
    /// False while some argument is only a placeholder.
    fn is_complete(&self) -> bool;
    fn holds(&self, key: &str, condition: &str) -> Result<bool, Diagnostic>;
    /// The rendered file. Do not judge its content: `check` leaves it empty.
    fn template(&self, key: &str, path: &str) -> Result<Blob, Diagnostic>;
    fn file(&self, key: &str, path: &str) -> Result<Blob, Diagnostic>;
    /// The images in an archive on the operator's machine.
    fn images(&self, key: &str, path: &str) -> Result<Rc<[Image]>, Diagnostic>;
    /// The SHA-256 of a file on the operator's machine, if it exists.
    fn local_hash(&self, path: &str) -> Result<Option<String>, Diagnostic>;
    /// An etcd snapshot on the operator's machine, which is read once however many steps ask.
    fn snapshot(&self, path: &str) -> CheckedSnapshot;
}

#[derive(Default)]
pub struct Plan {
    pub ops: Vec<Op>,
    /// What `register` keeps.
    pub output: Map<String, Value>,
    pub notes: Vec<Note>,
    /// The step asks for these operations every time. Otherwise it must ask for none once they are done.
    pub repeats: bool,
    /// The step could not do its work, and says why in a note.
    pub skipped: bool,
    /// What a check has seen. The report of a repair shows it.
    pub proof: Option<String>,
    /// It puts back what was there before a run, whether or not that was valid.
    pub reverts: bool,
    /// What to change in Rancher, should it own a file that is written.
    pub lasting_change: Option<String>,
    /// Something that no two hosts may share, and its value.
    pub identity: Option<(Unique, String)>,
    /// What a query printed. `-v` shows it.
    pub printed: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unique {
    pub what: &'static str,
    /// What to do about hosts that share it.
    pub hint: &'static str,
}

impl Plan {
    pub fn of(ops: impl IntoIterator<Item = Op>) -> Self {
        Self { ops: ops.into_iter().collect(), ..Self::default() }
    }

    pub fn always(op: Op) -> Self {
        Self { repeats: true, ..Self::of([op]) }
    }

    pub fn with_output(mut self, output: Value) -> Self {
        if let Value::Object(fields) = output {
            self.output.extend(fields);
        }
        self
    }

    pub fn with_note(mut self, note: Note) -> Self {
        self.notes.push(note);
        self
    }
}

/// What `register` keeps of a command.
pub fn command_output(output: &Output) -> Value {
    let trimmed = |text: &str| text.strip_suffix('\n').unwrap_or(text).to_owned();
    serde_json::json!({"stdout": trimmed(&output.stdout), "stderr": trimmed(&output.stderr), "code": output.code().ok()})
}

/// Refuses arguments of which not exactly one is given.
fn exactly_one(given: &[(&str, bool)]) -> Result<(), Diagnostic> {
    if given.iter().filter(|(_, present)| *present).count() == 1 {
        return Ok(());
    }
    let names: Vec<String> = given.iter().map(|(name, _)| format!("`{name}`")).collect();
    Err(Diagnostic::new(format!("this step needs exactly one of {}", names.join(", "))))
}

/// Trusts the authority in a local file or in PEM text, if there is one, and otherwise those of the host.
fn trust_in(context: &dyn StepContext, key: &str, path: Option<&str>) -> Result<Trust, Diagnostic> {
    let Some(path) = path.filter(|_| context.is_complete()) else { return Ok(Trust::System) };
    let inline = path.contains("-----BEGIN");
    let blob = if inline { Blob::of(path.as_bytes()) } else { context.file(key, path)? };
    match blob.bytes() {
        Some(pem) if String::from_utf8_lossy(pem).contains("PRIVATE KEY") => {
            Err(Diagnostic::new(format!("`{key}` holds a private key, which must not leave this machine")))
        }
        Some(pem) if crate::node::certificate::Certificate::from_pem(pem).is_ok() => Ok(Trust::CaPem(pem.clone())),
        _ => Err(Diagnostic::new(format!("{} holds no PEM certificate", if inline { key } else { path }))),
    }
}

/// For a check that has `warn`. `register` keeps whether it `passed`.
fn warn_or_fail(warn: bool, problem: Option<Problem>) -> Result<Plan, Halt> {
    let plan = Plan::default().with_output(serde_json::json!({"passed": problem.is_none()}));
    match problem {
        None => Ok(plan),
        Some(problem) if warn => Ok(plan.with_note(Note::Warning(problem.to_string()))),
        Some(problem) => Err(problem.into()),
    }
}
