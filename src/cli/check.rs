//! `rkefix check`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::arguments::{self, Output};
use super::variables::ExtraVars;
use super::{Console, Exit, Outcome};
use crate::base::diagnostic::Diagnostics;
use crate::base::text::counted;
use crate::playbook::{self, Playbook};
use crate::report::JSON_VERSION;
use crate::report::style::{GOOD, paint};

#[derive(Args)]
#[command(after_help = "\
With -i, also checks each host's variables and required inputs.

Examples:
  rkefix check my-playbook.yaml
  rkefix check cert-rotate my-playbook.yaml -i hosts.yaml")]
pub struct Arguments {
    /// Files, or names of shipped playbooks
    #[arg(required = true, value_name = "PLAYBOOK")]
    playbooks: Vec<String>,
    /// The inventory: a file, a directory, or a list such as cp-1,cp-2
    #[arg(short, long, value_name = "INV", env = "RKEFIX_INVENTORY", help_heading = "Hosts")]
    inventory: Option<PathBuf>,
    /// Only these hosts: names, groups, globs, a,b and !x
    #[arg(short, long, value_name = "PATTERN", requires = "inventory", help_heading = "Hosts")]
    limit: Option<String>,
    #[command(flatten)]
    vars: ExtraVars,
    #[command(flatten)]
    output: Output,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let mut errors = Diagnostics::default();
    let inventory =
        arguments.inventory.as_ref().and_then(|path| errors.keep_all(arguments::load_inventory(path, console)));
    let playbooks: Vec<Playbook> =
        arguments.playbooks.iter().filter_map(|reference| errors.keep_all(Playbook::load(reference))).collect();
    errors.or(())?;
    let extra = arguments.vars.load(&playbooks, inventory.as_ref(), console)?;
    let (mut errors, mut checked) = (Diagnostics::default(), Vec::new());
    for playbook in &playbooks {
        let hosts =
            inventory.as_ref().map(|inventory| arguments::targets(playbook, inventory, arguments.limit.as_deref()));
        let Some(hosts) = errors.keep(hosts.transpose()) else { continue };
        errors.keep_all(playbook::check(playbook, inventory.as_ref().zip(hosts.as_deref()), &extra, &console.redactor));
        checked.push((console.redactor.clean(&playbook.name), playbook.tasks.len(), hosts.map(|hosts| hosts.len())));
    }
    errors.or(())?;
    if arguments.output.is_json() {
        let playbooks: Vec<_> =
            checked.iter().map(|(name, steps, hosts)| json!({"name": name, "steps": steps, "hosts": hosts})).collect();
        console.print_json(&json!({"version": JSON_VERSION, "playbooks": playbooks}));
        return Ok(Exit::Done);
    }
    for (name, steps, hosts) in checked {
        let hosts = hosts.map(|count| format!(", {}", counted(count, "host"))).unwrap_or_default();
        console.print(&format!("{}: {name} ({}{hosts})\n", paint(GOOD, "ok"), counted(steps, "step")));
    }
    Ok(Exit::Done)
}
