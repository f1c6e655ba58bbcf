//! `undo` as a playbook of one step, so that it gets the same preview, gates and journal as any other run.

use serde::Deserialize;

use super::journal::Log;
use super::revert::{self, OnConflict};
use crate::diagnostic::{Diagnostic, Source};
use crate::host::{Halt, View};
use crate::playbook::{Playbook, Task};
use crate::step::{Kind, Plan, Step};

static KIND: Kind = Kind::disrupting::<Undo>("undo", "run");

#[derive(Deserialize)]
struct Undo {
    run: String,
    host: String,
}

impl Step for Undo {
    fn plan(&self, view: &View) -> Result<Plan, Halt> {
        let entries = Log::read(view, &self.run)?.map(|log| log.entries_of(&self.host)).unwrap_or_default();
        revert::plan(view, &self.run, &entries, OnConflict::Refuse)
    }
}

pub fn playbook(run: &str) -> Result<Playbook, Diagnostic> {
    if run.is_empty() || !run.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        return Err(Diagnostic::new(format!("`{run}` is not the name of a run")).hint("`rkefix history` lists them"));
    }
    let arguments = serde_json::json!({"run": run, "host": "{{ host.name }}"}).to_string();
    let task = Task::built_in(&format!("Undo run {run}"), &KIND, crate::yaml::parse(&Source::new("undo", arguments))?);
    Ok(Playbook::of("undo", vec![task]))
}
