//! `rkefix playbooks`.

use clap::Args;
use serde_json::{Value, json};

use super::arguments::Output;
use super::{Console, Exit, Outcome};
use crate::base::text::word;
use crate::playbook::{Input, Playbook, shipped};
use crate::report::JSON_VERSION;
use crate::report::style::{BOLD, PLAIN, paint, table};

#[derive(Args)]
#[command(after_help = "Examples:\n  rkefix playbooks\n  rkefix playbooks cert-rotate")]
pub struct Arguments {
    /// Show the inputs of this playbook, which may also be a file
    #[arg(value_name = "PLAYBOOK")]
    name: Option<String>,
    #[command(flatten)]
    output: Output,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let playbooks = match &arguments.name {
        Some(name) => vec![Playbook::load(name)?],
        None => shipped::names().map(Playbook::shipped).collect::<Result<_, _>>()?,
    };
    let clean = |text: &Option<String>| console.redactor.clean_masked(text.as_deref().unwrap_or_default().trim());
    match (&arguments.name, &playbooks[..]) {
        _ if arguments.output.is_json() => {
            console.print_json(
                &json!({"version": JSON_VERSION, "playbooks": playbooks.iter().map(to_json).collect::<Value>()}),
            );
        }
        (Some(_), [playbook]) => {
            let row = |(name, input): (&std::rc::Rc<str>, &Input)| {
                let kind = if input.choices.is_empty() { word(input.kind) } else { input.choices.join("|") };
                let default = match default_of(input) {
                    None => "(required)".into(),
                    Some(Value::Null) => "-".into(),
                    Some(Value::String(text)) => text,
                    Some(other) => other.to_string(),
                };
                (
                    PLAIN,
                    [
                        name.to_string(),
                        if input.secret { "secret".into() } else { kind },
                        clean(&Some(default)),
                        clean(&input.description),
                    ],
                )
            };
            console.print(&format!(
                "{}: {}\n\n",
                paint(BOLD, clean(&Some(playbook.name.clone()))),
                clean(&playbook.description)
            ));
            console.print(&table(
                ["INPUT", "TYPE", "DEFAULT", "MEANING"],
                &playbook.inputs.iter().map(row).collect::<Vec<_>>(),
            ));
        }
        _ => {
            let (mut rows, mut last) = (Vec::new(), "");
            for ((subject, name), playbook) in shipped::by_subject().zip(&playbooks) {
                if std::mem::replace(&mut last, subject) != subject {
                    rows.extend([(PLAIN, Default::default()), (BOLD, [subject.to_owned(), String::new()])]);
                }
                rows.push((PLAIN, [format!("  {name}"), clean(&playbook.description)]));
            }
            console.print(&table(["NAME", "WHAT IT DOES"], &rows));
        }
    }
    Ok(Exit::Done)
}

fn default_of(input: &Input) -> Option<Value> {
    input.default.as_ref().map(|default| if input.secret { Value::Null } else { default.to_json() })
}

fn to_json(playbook: &Playbook) -> Value {
    let inputs = playbook.inputs.iter().map(|(name, input)| {
        json!({
            "name": name, "type": input.kind, "required": input.default.is_none(), "default": default_of(input),
            "secret": input.secret, "description": input.description,
        })
    });
    json!({"name": playbook.name, "description": playbook.description, "inputs": inputs.collect::<Value>()})
}
