//! Locks, and the commands that run under them, as shell text.

use std::time::Duration;

use super::LinkError;
use super::program::{output, run_script};
use super::shell::{Place, Shell, UNLOCK};
use crate::base::shell::quote;
use crate::host::{Command, Output, Problem};

/// Rounds of five seconds without a heartbeat, after which a host frees its locks.
const SILENT_ROUNDS: u32 = 9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lock {
    Host,
    /// Held on a cluster's servers while any of its nodes is disrupted.
    Cluster,
}

/// What came of a command that had to take the host's lock first.
pub enum Locked {
    Ran(Output),
    /// Another run, and who started it.
    By(String),
}

/// What came of a change, on a link that held.
pub type Outcome<T> = Result<Result<T, Problem>, LinkError>;

impl Shell {
    /// Takes a lock, or says who holds it.
    pub async fn lock(&mut self, lock: Lock, run: &str, holder: &str) -> Outcome<Option<String>> {
        let script = format!("rk_watch {SILENT_ROUNDS}\n{}", self.taking(lock, run, holder, ":"));
        let said = self.exchange(Place::Shell, &[script], Duration::ZERO).await?.remove(0).text(0);
        self.start_heartbeat();
        Ok(other_holder(&said))
    }

    /// The host's locks last until the command has ended or timed out, whatever becomes of rkefix.
    pub async fn run(&mut self, command: &Command) -> Outcome<Output> {
        let sections = self.exchange(Place::Writer, &[run_and_unlock(command)], takes(command)).await?;
        Ok(output(command, &sections[0]).map_err(Problem::new))
    }

    /// For a shell that holds no lock. It has the host's for the command alone, so the command's deadline frees it, and
    /// it needs no heartbeat.
    pub async fn lock_and_run(&mut self, command: &Command, run: &str, holder: &str) -> Outcome<Locked> {
        let lock = format!("rk_taken=''\n{}", self.taking(Lock::Host, run, holder, "rk_taken=y"));
        let run = format!("if [ -n \"$rk_taken\" ]; then\n{}\nfi", run_and_unlock(command));
        let sections = self.exchange(Place::Shell, &[lock, run], takes(command)).await?;
        Ok(other_holder(&sections[0].text(0)).and_then(|other| match other {
            Some(other) => Ok(Locked::By(other)),
            None => output(command, &sections[1]).map(Locked::Ran).map_err(Problem::new),
        }))
    }

    /// The text that takes a lock, and runs `then` if it got it.
    fn taking(&mut self, lock: Lock, run: &str, holder: &str, then: &str) -> String {
        if !std::mem::replace(&mut self.can_lock, true) {
            self.define(&format!("rk_own_run={}\nrk_journal=$rk_state/runs/$rk_own_run", quote(run)));
            self.define(include_str!("lock.sh"));
        }
        let (fd, name) = match lock {
            Lock::Host => (9, "host"),
            Lock::Cluster => (7, "cluster"),
        };
        let file = format!("\"$rk_locks/{name}.lock\"");
        format!(
            "{{ {{ [ -d \"$rk_locks\" ] || rk_private_directory \"$rk_locks\"; }} && \
             command exec {fd}>>{file} && rk_lock {fd} {file} {} {} && {then}; }} 2>&1 || exec {fd}>&-",
            quote(run),
            quote(holder),
        )
    }
}

fn other_holder(said: &str) -> Result<Option<String>, Problem> {
    match said.strip_prefix("held ") {
        Some(holder) => Ok(Some(holder.to_owned())),
        None if said.ends_with("taken") => Ok(None),
        None => Err(Problem::new("cannot take the lock").evidence(said.lines().map(String::from))),
    }
}

/// The locks are let go before the end of the reply is printed, which blocks if the link is dead.
fn run_and_unlock(command: &Command) -> String {
    format!("rk_pid_file=$rk_locks/command\n{}\n{UNLOCK}", run_script(command))
}

fn takes(command: &Command) -> Duration {
    command.timeout + Duration::from_secs(2)
}
