//! Arguments that several commands share.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::Console;
use crate::diagnostic::{Diagnostic, Diagnostics, Span};
use crate::engine::Fleet;
use crate::inventory::{HostId, Inventory, Variable, Vars, vars_from};
use crate::playbook::Playbook;
use crate::remote::Connector;
use crate::scalar::Period;
use crate::yaml::{self, Node, Spelling};

#[derive(Args)]
#[command(next_help_heading = "Hosts")]
pub struct Hosts {
    /// The inventory file
    #[arg(short, long, value_name = "INV", env = "RKEFIX_INVENTORY")]
    pub inventory: PathBuf,
    /// Only these hosts: names, groups, globs, a,b and !x
    #[arg(short, long, value_name = "PATTERN")]
    pub limit: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Hosts")]
pub struct Reach {
    /// How many hosts to work on at once; servers restart one at a time regardless
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u16).range(1..))]
    parallel: u16,
    /// How long to wait for a host to answer
    #[arg(long, value_name = "TIME", default_value = "10s")]
    connect_timeout: Period,
}

/// What every command that contacts hosts takes.
#[derive(Args)]
pub struct Common {
    #[command(flatten)]
    pub hosts: Hosts,
    #[command(flatten)]
    pub reach: Reach,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct ExtraVars {
    /// Set an input or a variable: KEY=VALUE, or @FILE for a YAML or JSON file
    #[arg(short = 'e', long = "var", value_name = "KEY=VALUE")]
    vars: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// The form of the result on stdout
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "text")]
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

impl Output {
    pub fn is_json(&self) -> bool {
        self.format == Format::Json
    }
}

impl Hosts {
    /// The inventory, and those of its hosts that `--limit` selects.
    pub fn load(&self, console: &Console) -> Result<(Inventory, Vec<HostId>), Diagnostics> {
        let inventory = load_inventory(&self.inventory, console)?;
        let selected = limited(&inventory, inventory.all(), self.limit.as_deref())?;
        Ok((inventory, selected))
    }
}

pub fn load_inventory(path: &Path, console: &Console) -> Result<Inventory, Diagnostics> {
    Inventory::load(path).inspect(|inventory| inventory.warnings.iter().for_each(|warning| console.warn(warning)))
}

/// `--limit` may name the operator's own machine, which `everyone` leaves out.
pub fn limited(inventory: &Inventory, everyone: Vec<HostId>, limit: Option<&str>) -> Result<Vec<HostId>, Diagnostic> {
    let Some(limit) = limit else { return Ok(everyone) };
    let selected = inventory.select(limit, &everyone).map_err(|mut error| {
        error.message.insert_str(0, "--limit: ");
        error
    })?;
    if selected.is_empty() { Err(Diagnostic::new(format!("--limit `{limit}` leaves no host"))) } else { Ok(selected) }
}

/// The hosts that both the playbook's `hosts` and `--limit` select.
pub fn targets(playbook: &Playbook, inventory: &Inventory, limit: Option<&str>) -> Result<Vec<HostId>, Diagnostic> {
    let no_host =
        |why: &str| Diagnostic::new(format!("the playbook {} has no host to run on", playbook.name)).hint(why);
    let Some(pattern) = &playbook.hosts else {
        let selected = limited(inventory, inventory.all(), limit)?;
        let hint = "`all` leaves out `connection: local` hosts; name one with --limit or the playbook's `hosts`";
        return if selected.is_empty() { Err(no_host(hint)) } else { Ok(selected) };
    };
    let wanted = inventory
        .select(&pattern.to::<Vec<String>>()?.join(","), &inventory.all())
        .map_err(|error| error.or_at(&pattern.span))?;
    let mut selected = limited(inventory, wanted.clone(), limit)?;
    selected.retain(|id| wanted.binary_search(id).is_ok());
    let hint = if limit.is_some() {
        "--limit selects none of these"
    } else {
        "`all` and globs leave out `connection: local` hosts"
    };
    if selected.is_empty() { Err(no_host(hint).or_at(&pattern.span)) } else { Ok(selected) }
}

impl Reach {
    pub fn fleet(&self, inventory: Inventory, console: &Console) -> Fleet {
        let connector = Connector::new(self.connect_timeout.0);
        Fleet::new(
            inventory,
            connector,
            self.parallel.into(),
            console.interrupt.clone(),
            console.progress.clone(),
            console.redactor.clone(),
        )
    }
}

impl ExtraVars {
    /// A file may hold more than these playbooks use. A key on the command line that nothing declares is a typo.
    pub fn load(&self, playbooks: &[Playbook], inventory: Option<&Inventory>) -> Result<Vars, Diagnostics> {
        let (mut vars, mut errors) = (Vars::new(), Diagnostics::default());
        for argument in &self.vars {
            if let Some(path) = argument.strip_prefix('@') {
                let read = yaml::read(Path::new(path)).and_then(|root| match root.is_null() {
                    true => Err(Diagnostic::new(format!("{path} holds no variables"))
                        .hint("did the command that writes it fail?")),
                    false => vars_from(&root, false),
                });
                vars.extend(errors.keep(read.map_err(Diagnostic::without_source)).unwrap_or_default());
            } else if let Some((key, value)) = argument.split_once('=') {
                errors.keep(check_declared(key, playbooks, inventory));
                vars.insert(key.into(), from_command_line(value));
            } else {
                errors.push(Diagnostic::new("-e takes KEY=VALUE or @FILE"));
            }
        }
        errors.or(vars)
    }
}

/// `true`, `false` and whole numbers get their type, and all else arrives as the text that it is.
pub fn from_command_line(value: &str) -> Variable {
    let typed = matches!(value, "true" | "false") || value.parse::<i64>().is_ok();
    let spelling = if typed { Spelling::Plain } else { Spelling::Verbatim };
    Variable { value: Node::text(value, spelling, &Span::default()), template: false }
}

fn check_declared(key: &str, playbooks: &[Playbook], inventory: Option<&Inventory>) -> Result<(), Diagnostic> {
    let declared =
        || playbooks.iter().flat_map(|playbook| playbook.inputs.keys().chain(playbook.vars.keys())).map(|name| &**name);
    let in_inventory =
        inventory.is_some_and(|inventory| inventory.hosts.iter().any(|host| host.variable(key).is_some()));
    if in_inventory || declared().any(|name| name == key) {
        return Ok(());
    }
    Err(Diagnostic::new(format!("-e {key}: no input or variable has this name")).suggest(key, declared()))
}
