//! A run's report as one JSON document, and its events as one line each. `docs/commands.md` lists the fields.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::event::{Event, HostReport, Note, RunReport, StepReport};
use crate::secret::Redacted;

/// Of every JSON document. Fields may be added, never removed or retyped.
pub const JSON_VERSION: u32 = 1;

pub fn of_run(report: &Redacted<RunReport>) -> Value {
    let host = |host: &HostReport| {
        let mut fields = without_empty(
            json!({"name": host.name, "status": host.status, "error": host.error, "unproved": host.unproved}),
        );
        fields["steps"] = host.steps.iter().map(step).collect();
        fields
    };
    let mut document = json!({
        "version": JSON_VERSION,
        "run": report.run,
        "playbook": report.playbook,
        "dry_run": report.dry_run,
        "notices": notes(&report.notices),
    });
    // `json!` would make a copy of them, and on a large fleet they are most of rkefix's memory.
    document["hosts"] = report.hosts.iter().map(host).collect();
    document
}

pub fn of_event(event: &Redacted<Event>) -> Value {
    let (name, fields) = match &**event {
        Event::PhaseStarted { run, phase, stage, hosts } => {
            ("phase_started", json!({"run": run, "phase": phase, "stage": stage, "hosts": hosts}))
        }
        Event::PhaseEnded => ("phase_ended", json!({})),
        Event::Activity { host, text } => ("activity", json!({"host": host, "text": text})),
        Event::Notice { host, text } => ("notice", json!({"host": host, "text": text})),
        Event::ChangeStarted { host, step, summary } => {
            ("change_started", json!({"host": host, "step": step, "summary": summary}))
        }
        Event::StepEnded { host, step: ended } => ("step_ended", json!({"host": host, "step": step(ended)})),
        Event::HostRead { host } => ("host_read", json!({"host": host})),
        Event::HostEnded { host, status, error } => {
            ("host_ended", json!({"host": host, "status": status, "error": error}))
        }
    };
    line(name, without_empty(fields))
}

/// A line of `-o jsonl`.
pub fn line(event: &str, fields: Value) -> Value {
    let mut line = json!({"version": JSON_VERSION, "event": event, "time": Timestamp::now()});
    if let (Value::Object(line), Value::Object(fields)) = (&mut line, fields) {
        line.extend(fields);
    }
    line
}

fn step(step: &StepReport) -> Value {
    without_empty(json!({
        "name": step.name, "status": step.status, "stage": step.stage, "verify": step.verifies.then_some(true),
        "diff": step.diff, "notes": notes(&step.notes),
    }))
}

fn notes(notes: &[Note]) -> Value {
    let note = |note: &Note| match note {
        Note::Info(text) => json!({"level": "info", "text": text}),
        Note::Warning(text) => json!({"level": "warning", "text": text}),
    };
    notes.iter().map(note).collect()
}

/// Drops the optional fields that hold nothing.
pub fn without_empty(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null() && value.as_array().is_none_or(|items| !items.is_empty()));
    }
    object
}
