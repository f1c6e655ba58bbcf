//! Reboots a host, and waits until it answers with a new boot id.

use tokio::time::Instant;

use super::Executor;
use crate::base::scalar::Period;
use crate::cluster::live::recovery::pause;
use crate::engine::change::Change;
use crate::host::{Command, Problem};
use crate::remote::HostError;
use crate::system::boot;

impl Executor<'_> {
    pub(super) async fn reboot(&self, change: &Change<'_>, command: &Command) -> Result<(), HostError> {
        let (fleet, id) = (self.run.fleet, change.host);
        let (before, started) = (fleet.query(id, boot::id).await?, Instant::now());
        match self.command(id, command).await {
            // The reboot may cut the reply short. The boot id says whether it happened.
            Err(HostError::Unknown(_)) => {}
            output => drop(output?.require(&[0])?),
        }
        let deadline = change.timeout.unwrap_or(boot::DEADLINE);
        loop {
            let state = match fleet.query(id, boot::id).await {
                Ok(now) if now != before => return Ok(()),
                Ok(_) => "it has not gone down".to_owned(),
                Err(error) => error.problem().why,
            };
            if started.elapsed() >= deadline {
                let problem =
                    Problem::new(format!("the host did not come back from its reboot within {}", Period(deadline)));
                return Err(HostError::Unknown(problem.evidence([state]).hint("look at its console")));
            }
            fleet.waiting(id, deadline.saturating_sub(started.elapsed()), format!("the reboot: {state}"));
            tokio::time::sleep(pause(started.elapsed()) * 2).await;
        }
    }
}
