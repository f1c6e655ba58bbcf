//! `exec` as a playbook of one `command` step, so that it gets the same locks and gate as any other command.

use serde_json::json;

use crate::base::diagnostic::Span;
use crate::document::Element;
use crate::host::{Command, Program};
use crate::playbook::{OnFailure, Playbook, Task};
use crate::step::COMMAND;

pub const STEP: &str = "Run the command";

/// `disruptive` is None where the command's text is to decide.
pub fn playbook(command: &Command, disruptive: Option<bool>) -> Playbook {
    let run = match &command.program {
        Program::Script(text) => json!(text),
        Program::Argv(words) => json!(words),
    };
    let element = |value| Element::from_json(&value, &Span::default());
    let arguments = element(json!({"run": run, "always": true, "tools": true, "disruptive": disruptive}));
    let mut task = Task::built_in(STEP, &COMMAND, arguments);
    task.timeout = Some(element(json!(format!("{}ms", command.timeout.as_millis()))));
    let mut playbook = Playbook::of("exec", vec![task]);
    playbook.stages[0].on_failure = OnFailure::Keep;
    playbook
}
