//! `rkefix apply`.

use std::io::IsTerminal;

use clap::Args;

use super::arguments::{self, Common, ExtraVars, Output};
use super::{Console, Exit, Outcome};
use crate::diagnostic::Diagnostics;
use crate::engine::{Fleet, Options, Run};
use crate::inventory::{HostId, Vars};
use crate::playbook::{self, Playbook};
use crate::report::{HostStatus, RunReport, text};

#[derive(Args)]
#[command(after_help = "\
Examples:
  rkefix apply cert-rotate -i hosts.yaml --dry-run
  rkefix apply cert-rotate -i hosts.yaml -e renew_within=90d --limit prod
  rkefix apply my-playbook.yaml -i hosts.yaml --dry-run --fail-on-change -o json")]
pub struct Arguments {
    /// A file, or the name of a shipped playbook
    playbook: String,
    #[command(flatten)]
    vars: ExtraVars,
    #[command(flatten)]
    conduct: Conduct,
    #[command(flatten)]
    common: Common,
}

/// How a command that changes hosts goes about it.
#[derive(Args)]
pub struct Conduct {
    /// Show the diff and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Exit with 3 if anything changes, or would
    #[arg(long)]
    fail_on_change: bool,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    /// Where quorum is already lost, restart a majority of the servers together
    #[arg(long)]
    recover_quorum: bool,
    /// Write without the journal, as a full disk requires; such a run cannot be undone
    #[arg(long)]
    no_journal: bool,
}

pub struct Work<'w> {
    pub fleet: &'w Fleet,
    pub playbook: &'w Playbook,
    pub extra: &'w Vars,
    pub hosts: &'w [HostId],
    pub undoes: Option<String>,
}

pub async fn run(arguments: Arguments, console: &Console) -> Outcome {
    let mut errors = Diagnostics::default();
    let playbook = errors.keep_all(Playbook::load(&arguments.playbook));
    let inventory = errors.keep_all(arguments::load_inventory(&arguments.common.hosts.inventory, console));
    let (Some(playbook), Some(inventory)) = (playbook, inventory) else { return Err(errors) };
    let extra = arguments.vars.load(std::slice::from_ref(&playbook), Some(&inventory))?;
    let hosts = arguments::targets(&playbook, &inventory, arguments.common.hosts.limit.as_deref())?;
    playbook::check(&playbook, Some((&inventory, &hosts)), &extra, &console.redactor)?;
    let fleet = arguments.common.reach.fleet(inventory, console);
    let work = Work { fleet: &fleet, playbook: &playbook, extra: &extra, hosts: &hosts, undoes: None };
    let report = arguments.conduct.execute(work, console).await;
    Ok(arguments.conduct.conclude(&report, &arguments.common.output, console))
}

impl Conduct {
    /// Previews, asks where there is someone to ask, and performs.
    pub async fn execute(&self, work: Work<'_>, console: &Console) -> RunReport {
        let options = Options { recover_quorum: self.recover_quorum, no_journal: self.no_journal, undoes: work.undoes };
        if self.no_journal && !self.dry_run {
            console.warn("--no-journal: this run cannot be undone, and nothing will complete it if it is cut short");
        }
        let run = Run::new(work.fleet, work.playbook, work.extra, options);
        let mut preview = run.preview(work.hosts, self.dry_run).await;
        if !self.dry_run {
            let asks =
                !self.yes && std::io::stdin().is_terminal() && preview.has_changes() && !console.interrupt.is_raised();
            if asks {
                console.say(&text::render(&run.report(&preview, true).redacted(&console.redactor), console.verbose));
            }
            if !asks || console.confirm("Make these changes?").await {
                run.perform(&mut preview, asks).await;
            } else {
                preview.decline();
            }
        }
        work.fleet.close_all().await;
        run.report(&preview, self.dry_run).redacted(&console.redactor)
    }

    pub fn conclude(&self, report: &RunReport, output: &Output, console: &Console) -> Exit {
        if output.is_json() {
            console.print_json(&report.to_json());
        } else {
            console.print(&text::render(report, console.verbose));
        }
        Exit::of(
            report.hosts.iter().map(|host| host.status),
            self.fail_on_change && report.count(HostStatus::Changed) > 0,
        )
    }
}
