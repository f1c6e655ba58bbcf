//! Arguments that several commands share.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::Console;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::scalar::Period;
use crate::inventory::{HostId, Inventory};
use crate::playbook::Playbook;
use crate::remote::{Connector, Fleet};

#[derive(Args)]
#[command(next_help_heading = "Hosts")]
pub struct Hosts {
    /// The inventory: a file, a directory, or a list such as cp-1,cp-2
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
pub struct Common<F: Formats = Format> {
    #[command(flatten)]
    pub hosts: Hosts,
    #[command(flatten)]
    pub reach: Reach,
    #[command(flatten)]
    pub output: Output<F>,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Output<F: Formats = Format> {
    /// The form of the result on stdout
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "text")]
    pub format: F,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// For the commands that a pipeline reports on.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
    Jsonl,
    Markdown,
    Junit,
}

pub trait Formats: ValueEnum + Send + Sync + 'static {}
impl Formats for Format {}
impl Formats for ReportFormat {}

impl Output {
    pub fn is_json(&self) -> bool {
        self.format == Format::Json
    }
}

impl Output<ReportFormat> {
    /// Must come before the first event.
    pub fn begin(&self, console: &Console) {
        if self.format == ReportFormat::Jsonl {
            console.print_events();
        }
    }
}

impl Hosts {
    /// The inventory, and those of its hosts that `--limit` selects.
    pub fn load(&self, console: &Console) -> Result<(Inventory, Vec<HostId>), Diagnostics> {
        let inventory = load_inventory(&self.inventory, console)?;
        let selected = limited(&inventory, inventory.all(), self.limit.as_deref())?;
        if selected.is_empty() {
            let error = Diagnostic::new("the inventory has only `connection: local` hosts");
            return Err(error.hint("they are left out unless --limit names them").into());
        }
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
        let hint =
            "`all` leaves out `connection: local` hosts; name one with --limit or the playbook's top-level `hosts`";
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
    pub fn fleet(&self, inventory: Inventory, console: &Console) -> Result<Fleet, Diagnostic> {
        let connector = Connector::new(self.connect_timeout.0, console.secrets.clone());
        Fleet::new(inventory, Box::new(connector), self.parallel.into(), console.interrupt.clone(), console.events())
    }
}
