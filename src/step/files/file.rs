//! The step `file`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::diagnostic::Diagnostic;
use crate::base::scalar::{HostPath, Mode};
use crate::host::{Blob, Halt, View};
use crate::step::{Kind, Plan, Step, StepContext};
use crate::system::target::{self, Target};

pub const KIND: Kind = Kind::changing::<File>("file", "path");

/// Manages a whole file or a directory, or removes one.
///
/// Give one of `content`, `template` and `src`, or none of them to set only the mode and owner of an existing file.
/// What you do not give stays as it is. Missing parent directories are created.
///
/// A new directory gets mode 0755, and a new file 0644. A new file gets 0600 if its step is `sensitive`, or if it holds
/// a secret input or something that looks like a secret.
///
/// A write follows a symbolic link. `absent` removes a link but not its target, and a directory with all that it holds.
#[derive(Deserialize, JsonSchema)]
struct File {
    /// The file or directory.
    path: HostPath,
    /// What must be at `path`.
    #[serde(default)]
    state: State,
    /// The text of the file.
    content: Option<String>,
    /// A local file, rendered as a template.
    template: Option<String>,
    /// A local file, sent as it is.
    src: Option<String>,
    /// Always read as octal, with or without quotes.
    mode: Option<Mode>,
    /// A user name or number.
    owner: Option<String>,
    /// A group name or number.
    group: Option<String>,
    #[serde(skip)]
    blob: Option<Blob>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
enum State {
    #[default]
    #[serde(alias = "present")]
    File,
    Directory,
    Absent,
}

impl Step for File {
    fn prepare(&mut self, context: &dyn StepContext) -> Result<(), Diagnostic> {
        let attributes = self.mode.is_some() || self.owner.is_some() || self.group.is_some();
        let given = self.content.is_some() || self.template.is_some() || self.src.is_some();
        if let Some(key) = ["content", "template", "src"].into_iter().find(|key| context.is_written(key))
            && !given
            && self.state == State::File
        {
            return Err(Diagnostic::new(format!("`{key}` has no value")).hint("an empty file is `content: \"\"`"));
        }
        self.blob = match (self.state, &self.content, &self.template, &self.src) {
            (State::File, None, None, None) if !attributes && context.is_complete() => {
                return Err(Diagnostic::new("this step needs `content`, `template`, `src` or a `state`")
                    .hint("an empty file is `content: \"\"`"));
            }
            (_, None, None, None) => None,
            (State::File, Some(content), None, None) => Some(Blob::of(content.as_bytes())),
            (State::File, None, Some(path), None) => Some(context.template("template", path)?),
            (State::File, None, None, Some(path)) => Some(context.file("src", path)?),
            (State::File, ..) => return Err(Diagnostic::new("`content`, `template` and `src` exclude each other")),
            _ => return Err(Diagnostic::new("only `state: file` takes `content`, `template` or `src`")),
        };
        Ok(())
    }

    fn plan(&self, view: &View) -> Result<Plan, Halt> {
        let target = Target::new(&self.path, self.mode, &self.owner, &self.group);
        Ok(Plan::of(match self.state {
            State::File => target.write(view, self.blob.clone())?,
            State::Directory => target.make_directory(view)?,
            State::Absent => target::remove(view, &self.path)?,
        }))
    }
}
