//! `rkefix exec`.

use std::collections::HashMap;

use clap::Args;

use super::apply::Prompt;
use super::arguments::Common;
use super::survey::survey;
use super::{Console, Exit, Outcome};
use crate::base::diagnostic::Diagnostic;
use crate::base::scalar::Period;
use crate::engine::{self, Locking, Options, Request, ShownOutput};
use crate::event::{HostReport, HostStatus, RunMode};
use crate::host::{Command, Output, Program};
use crate::inventory::{HostId, Vars};
use crate::journal::Journalling;
use crate::node::Node;
use crate::remote::Fleet;
use crate::report::exec::{Ran, Results, to_json, to_text};
use crate::report::text;
use crate::step::looks_disruptive;

#[derive(Args)]
#[command(after_help = "\
Exits with 1 if the command fails on any host.

Examples:
  rkefix exec -i hosts.yaml -- uname -r
  rkefix exec -i hosts.yaml --limit cp-1 -- kubectl get nodes
  rkefix exec -i hosts.yaml --read-only -- 'crictl ps | wc -l'
  rkefix exec -i hosts.yaml --limit servers -- systemctl restart rke2-server")]
pub struct Arguments {
    /// One argument is shell text; several are a program and its arguments
    #[arg(required = true, last = true)]
    command: Vec<String>,
    /// How long the command may run on a host
    #[arg(long, value_name = "TIME", default_value = "5m")]
    timeout: Period,
    /// The command changes nothing, so it takes no lock and can run beside a repair
    #[arg(long, conflicts_with_all = ["disruptive", "dry_run", "recover_quorum"])]
    read_only: bool,
    /// The command takes RKE2 or k3s down, though its text does not show it
    #[arg(long)]
    disruptive: bool,
    /// Show the order and what the quorum gate says, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before a disruptive command
    #[arg(short, long)]
    yes: bool,
    /// Agree to an outage of etcd: a restart of a majority where quorum is lost
    #[arg(long)]
    recover_quorum: bool,
    #[command(flatten)]
    common: Common,
}

pub async fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let program = match &arguments.command[..] {
        [text] if text.trim().is_empty() => return Err(Diagnostic::new("the command is empty").into()),
        [text] => Program::Script(text.clone()),
        words => Program::Argv(words.to_vec()),
    };
    let disrupts = arguments.disruptive || looks_disruptive(&program);
    if disrupts && arguments.read_only {
        let error = Diagnostic::new("this command may take the node down, so it cannot be --read-only");
        return Err(error.hint("without that flag it passes the quorum gate").into());
    }
    let command = Command::new(program, arguments.timeout.0);
    let (inventory, hosts) = arguments.common.hosts.load(console)?;
    let fleet = arguments.common.reach.fleet(inventory, console)?;
    let hosts = if arguments.read_only {
        read(&fleet, &hosts, &command).await
    } else {
        console.omit_host_statuses();
        let playbook = engine::exec::playbook(&command, arguments.disruptive.then_some(true));
        let request = Request {
            fleet: &fleet,
            playbook: &playbook,
            extra: &Vars::new(),
            hosts: &hosts,
            options: arguments.options(),
        };
        let mut outcome = if disrupts || arguments.dry_run {
            engine::run(request, &Prompt { yes: arguments.yes, console }).await
        } else {
            engine::run_without_preview(request).await
        };
        if arguments.dry_run && !arguments.common.output.is_json() {
            console.print(&text::render(&outcome.report, console.verbosity));
            return Ok(Exit::of(outcome.report.hosts.iter().map(|host| host.status)));
        }
        let mut ran =
            |(id, host): (&HostId, &HostReport)| (host.name.clone(), of_report(host, outcome.outputs.remove(id)));
        hosts.iter().zip(&outcome.report.hosts).map(&mut ran).collect()
    };
    let results = console.redactor.redact(Results { hosts });
    if arguments.common.output.is_json() {
        console.print_json(&to_json(&results));
    } else {
        console.print(&to_text(&results));
    }
    let is_planned = |ran: &&Ran| arguments.dry_run && ran.error.is_none();
    Ok(Exit::of(results.hosts.iter().map(|(_, ran)| ran).filter(|ran| !is_planned(ran)).map(Ran::status)))
}

impl Arguments {
    /// Without a journal, so that these commands do not crowd out the runs that can be undone.
    fn options(&self) -> Options {
        Options {
            mode: if self.dry_run { RunMode::DryRun } else { RunMode::Apply },
            recover_quorum: self.recover_quorum,
            journalling: Journalling::Off,
            locking: Locking::ForCommand,
            shown: ShownOutput::Commands,
            ..Options::default()
        }
    }
}

async fn read(fleet: &Fleet, hosts: &[HostId], command: &Command) -> Vec<(String, Ran)> {
    let survey = survey(fleet, hosts, |view| view.inspect(&Node::with_tools(view, command.clone())?)).await;
    let answered =
        survey.answers.into_iter().map(|(id, output)| (fleet.host(id).name.clone(), of_output(Output::clone(&output))));
    let silent = survey
        .silent
        .0
        .into_iter()
        .map(|(name, status, error)| (name, Ran { failure: Some(status), error: Some(error), ..Ran::default() }));
    let mut results: HashMap<String, Ran> = answered.chain(silent).collect();
    hosts.iter().filter_map(|id| results.remove_entry(&fleet.host(*id).name)).collect()
}

fn of_output(output: Output) -> Ran {
    let (failure, code) = ((!output.succeeded()).then_some(HostStatus::Failed), output.code());
    Ran {
        failure,
        code: code.clone().ok(),
        error: code.err().map(|problem| problem.why),
        stdout: output.stdout,
        stderr: output.stderr,
    }
}

fn of_report(host: &HostReport, output: Option<Output>) -> Ran {
    // There is only one step, so its name says nothing.
    let step = format!("{}: ", engine::exec::STEP);
    let error = host.error.as_ref().map(|error| error.strip_prefix(&step).unwrap_or(error).to_owned());
    let Some(output) = output else {
        let status = if host.status.is_success() { HostStatus::NotAttempted } else { host.status };
        return Ran { failure: Some(status), error, ..Ran::default() };
    };
    // The command's own failure shows in its status and output, so only another error is worth repeating.
    let own = output.require(&[0]).err();
    let other = error.filter(|error| !own.is_some_and(|own| error.contains(&own.why)));
    match other.or(host.unproved.clone()) {
        Some(error) => Ran { failure: Some(HostStatus::Failed), error: Some(error), ..of_output(output) },
        None => of_output(output),
    }
}
