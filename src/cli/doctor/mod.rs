//! `rkefix doctor`.

mod bundle;
mod commands;
mod fix;
mod fleet;
mod saved;
mod visit;

use std::path::PathBuf;

use clap::Args;
use serde_json::Value;

use super::apply::ApplyFlags;
use super::arguments::{Hosts, Output, Reach, ReportFormat};
use super::survey::Silent;
use super::variables::ExtraVars;
use super::{Console, Exit, Outcome};
use crate::base::diagnostic::Diagnostic;
use crate::doctor::repair::Layout;
use crate::doctor::{Diagnosis, Severity};
use crate::inventory::Inventory;
use crate::report::findings::Report;
use crate::report::{junit, markdown};
pub use fleet::Gatherer;

#[derive(Args)]
#[command(after_help = "\
Reads only, unless you add --fix. The options from --var to --no-journal need it.
Exits with 3 if any finding is an error.

Examples:
  rkefix doctor -i hosts.yaml
  rkefix doctor -i hosts.yaml --fix --dry-run
  journalctl -u rke2-server | rkefix doctor --log - --log containerd.log
  rkefix doctor --bundle evidence.tar.gz")]
#[command(mut_group("ApplyFlags", |group| group.requires("fix")), mut_group("ExtraVars", |group| group.requires("fix")))]
pub struct Arguments {
    /// Diagnose a saved log, or - for stdin, and contact no host
    #[arg(long, value_name = "FILE", conflicts_with_all = ["fix", "limit"])]
    log: Vec<PathBuf>,
    /// Diagnose an archive of `rkefix collect` or of Rancher's log collector, and contact no host
    #[arg(long, value_name = "FILE", conflicts_with_all = ["fix", "limit", "log"])]
    bundle: Vec<PathBuf>,
    /// Run the playbooks that repair the errors, then diagnose again
    #[arg(long)]
    fix: bool,
    #[command(flatten)]
    vars: ExtraVars,
    #[command(flatten)]
    flags: ApplyFlags,
    /// The inventory: a file, a directory, or a list such as cp-1,cp-2
    #[arg(
        short,
        long,
        value_name = "INV",
        env = "RKEFIX_INVENTORY",
        required_unless_present_any = ["log", "bundle"],
        help_heading = "Hosts"
    )]
    inventory: Option<PathBuf>,
    /// Only these hosts: names, groups, globs, a,b and !x
    #[arg(short, long, value_name = "PATTERN", help_heading = "Hosts")]
    limit: Option<String>,
    #[command(flatten)]
    reach: Reach,
    #[command(flatten)]
    output: Output<ReportFormat>,
}

/// A diagnosis, with what is needed to turn it into commands.
#[derive(Default)]
struct Examination {
    diagnosis: Diagnosis,
    layout: Layout,
    /// The names that `--limit` can take.
    hosts: std::collections::HashSet<String>,
    silent: Silent,
}

impl Examination {
    fn exit(&self) -> Exit {
        self.silent.exit().or_findings(self.diagnosis.count(Severity::Error))
    }
}

pub async fn run(arguments: &Arguments, console: &Console) -> Outcome {
    arguments.output.begin(console);
    let inventory = arguments.inventory.clone().map(|inventory| Hosts { inventory, limit: arguments.limit.clone() });
    if !arguments.log.is_empty() || !arguments.bundle.is_empty() {
        let examination = if arguments.log.is_empty() {
            bundle::examine(&arguments.bundle)?
        } else {
            saved::examine(&arguments.log)?
        };
        return Ok(arguments.conclude(&examination, None, Vec::new(), console));
    }
    let (inventory, hosts) = inventory.ok_or_else(|| Diagnostic::new("give -i INV or --log FILE"))?.load(console)?;
    if arguments.fix {
        return fix::run(arguments, &inventory, &hosts, console).await;
    }
    let fleet = arguments.reach.fleet(inventory, console)?;
    Ok(arguments.conclude(&fleet::examine(&fleet, &hosts).await, Some(&fleet.inventory), Vec::new(), console))
}

impl Arguments {
    fn report(&self, examination: &Examination, inventory: Option<&Inventory>, console: &Console) -> Report {
        let commands = |finding: &_| commands::of(finding, examination, self.inventory.as_deref(), inventory);
        Report::new(&examination.diagnosis, commands, &console.redactor)
    }

    /// `repairs` are the documents of the runs that `--fix` made.
    fn conclude(
        &self,
        examination: &Examination,
        inventory: Option<&Inventory>,
        repairs: Vec<Value>,
        console: &Console,
    ) -> Exit {
        let report = self.report(examination, inventory, console);
        match self.output.format {
            ReportFormat::Markdown => console.print(&markdown::of_diagnosis(&report)),
            ReportFormat::Junit => console.print(&junit::of_diagnosis(&report)),
            ReportFormat::Text => console.print(&report.to_text(console.verbosity)),
            ReportFormat::Json | ReportFormat::Jsonl => {
                let mut document = report.to_json();
                document["errors"] = examination.silent.to_json();
                if self.fix {
                    document["repairs"] = repairs.into();
                }
                match self.output.format {
                    ReportFormat::Jsonl => console.print_json_line("diagnosis", document),
                    _ => console.print_json(&document),
                }
            }
        }
        examination.exit()
    }
}
