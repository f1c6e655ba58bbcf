//! The command line: arguments in, exit code out. One file per command.

mod apply;
mod arguments;
mod certs;
mod check;
mod collect;
mod console;
mod doctor;
mod exec;
mod explain;
mod generate;
mod history;
mod inventory;
mod playbooks;
mod saved_plan;
mod schema;
mod status;
mod survey;
mod undo;
mod variables;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use tokio::signal::unix::{SignalKind, signal};

use crate::base::diagnostic::Diagnostics;
use crate::event::HostStatus;
use console::Console;

/// Diagnoses and repairs Rancher, RKE2 and k3s nodes over SSH.
#[derive(Parser)]
#[command(version, max_term_width = 110, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Show more detail; twice or more, also log what rkefix does
    #[arg(short, long, global = true, action = clap::ArgAction::Count, help_heading = "Output")]
    verbose: u8,
    /// When to use colour; NO_COLOR is respected
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", help_heading = "Output")]
    color: clap::ColorChoice,
}

const AFTER_HELP: &str = "\
Examples:
  rkefix status -i hosts.yaml
  rkefix doctor -i hosts.yaml
  rkefix exec -i hosts.yaml -- uname -r
  rkefix apply cert-rotate -i hosts.yaml --dry-run
  rkefix apply cert-rotate -i hosts.yaml
  rkefix undo last -i hosts.yaml

Exit codes:
  0 done   1 a host failed or was refused   2 bad arguments or files
  3 drift or findings   4 hosts unreachable   130 interrupted";

#[derive(Subcommand)]
enum Command {
    /// Show quorum, the etcd members and the hosts on one screen
    Status(status::Arguments),
    /// Find the causes of what is wrong, in a fleet, a saved log or an archive
    Doctor(doctor::Arguments),
    /// Show what a finding means, how to confirm it and how to repair it
    Explain(explain::Arguments),
    /// Write the fleet's evidence as one redacted archive
    Collect(collect::Arguments),
    /// Run a playbook on the hosts
    Apply(apply::Arguments),
    /// Run a command on the hosts, and fold equal output
    Exec(exec::Arguments),
    /// Validate playbooks, and contact no host
    Check(check::Arguments),
    /// List every certificate of the fleet, soonest expiry first
    Certs(certs::Arguments),
    /// List past runs, from the hosts' journals
    History(history::Arguments),
    /// Revert a past run
    Undo(undo::Arguments),
    /// List the inventory's hosts, and contact no host
    Inventory(inventory::Arguments),
    /// List the shipped playbooks, or the inputs of one
    Playbooks(playbooks::Arguments),
    /// Print a JSON Schema, for completion in an editor
    Schema(generate::Schema),
    /// Print a completion script for a shell
    Completions(generate::Completions),
    /// Print the man page
    Man(generate::Man),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    Findings = 3,
    Unreachable = 4,
    Interrupted = 130,
}

impl Exit {
    fn of(statuses: impl IntoIterator<Item = HostStatus>) -> Self {
        let statuses: Vec<HostStatus> = statuses.into_iter().collect();
        if statuses.iter().any(|status| status.is_failure() || *status == HostStatus::NotAttempted) {
            Self::Failed
        } else if statuses.contains(&HostStatus::Unreachable) {
            Self::Unreachable
        } else {
            Self::Done
        }
    }

    /// A failure decides the exit code first, then findings, then unreachable hosts.
    fn or_findings(self, findings: usize) -> Self {
        if findings > 0 && self != Self::Failed { Self::Findings } else { self }
    }
}

type Outcome = Result<Exit, Diagnostics>;

pub fn main() -> ExitCode {
    if let Some(reply) = crate::remote::askpass_reply() {
        return std::io::Write::write_all(&mut std::io::stdout(), format!("{reply}\n").as_bytes())
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let cli = Cli::parse();
    let console = Console::new(cli.color, cli.verbose);
    // Each open host takes a few descriptors. If the limit stays low, --parallel is what keeps a run under it.
    let _ = rlimit::increase_nofile_limit(65_536);
    let outcome = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => {
            let outcome = tokio::task::LocalSet::new().block_on(&runtime, interruptible(cli.command, &console));
            // A prompt may still be waiting for its answer.
            runtime.shutdown_background();
            outcome
        }
        Err(error) => Err(crate::base::diagnostic::Diagnostic::new(format!("cannot start: {error}")).into()),
    };
    let exit = outcome.unwrap_or_else(|errors| {
        console.diagnostics(&errors);
        Exit::BadInput
    });
    ExitCode::from(
        if console.interrupt.is_raised() { Exit::Interrupted } else { console.unless_output_failed(exit) } as u8
    )
}

async fn run(command: Command, console: &Console) -> Outcome {
    match command {
        Command::Apply(arguments) => apply::run(arguments, console).await,
        Command::Status(arguments) => status::run(&arguments, console).await,
        Command::Doctor(arguments) => doctor::run(&arguments, console).await,
        Command::Explain(arguments) => explain::run(&arguments, console),
        Command::Collect(arguments) => collect::run(&arguments, console).await,
        Command::Exec(arguments) => exec::run(&arguments, console).await,
        Command::Check(arguments) => check::run(&arguments, console),
        Command::Certs(arguments) => certs::run(&arguments, console).await,
        Command::History(arguments) => history::run(&arguments, console).await,
        Command::Undo(arguments) => undo::run(&arguments, console).await,
        Command::Inventory(arguments) => inventory::run(&arguments, console),
        Command::Schema(arguments) => generate::schema(&arguments, console),
        Command::Completions(arguments) => generate::completions(&arguments, Cli::command(), console),
        Command::Man(arguments) => generate::man(&arguments, Cli::command(), console),
        Command::Playbooks(arguments) => playbooks::run(&arguments, console),
    }
}

/// The first signal lets the operations under way finish; the second leaves at once.
async fn interruptible(command: Command, console: &Console) -> Outcome {
    let signals = async {
        // Listening starts only once the command waits for a host. Until then a signal ends it in the usual way.
        let (Ok(mut interrupt), Ok(mut terminate)) = (signal(SignalKind::interrupt()), signal(SignalKind::terminate()))
        else {
            return std::future::pending().await;
        };
        loop {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            if console.interrupt.is_raised() {
                console.announce_abort();
                std::process::exit(Exit::Interrupted as i32);
            }
            console.interrupt.raise();
            console.announce_interrupt();
        }
    };
    tokio::select! {
        biased;
        outcome = run(command, console) => outcome,
        never = signals => never,
    }
}
