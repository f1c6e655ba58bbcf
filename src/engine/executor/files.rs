//! Changes to files. The journal's part travels in the same exchange as the files.

use std::ops::Range;

use indexmap::IndexSet;

use super::{Executed, Executor};
use crate::engine::change::Change;
use crate::host::{FileChange, FileState, Probe, Storage};
use crate::inventory::HostId;
use crate::journal::{PendingFile, Recorded};
use crate::remote::{Answers, FileWrite, HostError, Lock, Reached};
use crate::secret::Secrecy;

pub struct Write<'w> {
    pub change: &'w Change<'w>,
    pub file: &'w FileChange,
    pub pending: &'w [PendingFile],
}

pub struct BatchFailure {
    /// The write that failed, or those whose outcome is unknown. The ones before were made, and the ones after were not.
    pub writes: Range<usize>,
    pub error: HostError,
}

impl Executor<'_> {
    /// For writes to one host that need no gate, and each of which [`FileChange::can_follow`] those before it.
    pub async fn execute_batch(&mut self, host: HostId, writes: &[Write<'_>]) -> Result<Answers, BatchFailure> {
        self.run.fleet.lock(host, Lock::Host).await.map_err(|error| BatchFailure { writes: 0..1, error })?;
        writes.iter().for_each(|write| self.announce(write.change));
        self.write_files(host, writes).await
    }

    pub(super) async fn write_file(&mut self, write: Write<'_>) -> Result<Executed, HostError> {
        let observed = self.write_files(write.change.host, &[write]).await.map_err(|failure| failure.error)?;
        Ok(Executed { observed, ..Executed::default() })
    }

    async fn write_files(&mut self, host: HostId, writes: &[Write<'_>]) -> Result<Answers, BatchFailure> {
        let first_entry = self.entries.len();
        let writes: Vec<FileWrite> = writes.iter().map(|write| self.journalled(write)).collect();
        let mut outcome = self.send(host, &writes, 0..writes.len()).await;
        // Sent one by one, those ahead of the faulty one are made, and its error is its own.
        if writes.len() > 1 && matches!(outcome, Err((Reached::Staging, _))) {
            outcome = self.send_each(host, &writes).await;
        }
        let (reached, failure) = match outcome {
            Ok(observed) => return Ok(observed),
            Err(failed) => failed,
        };
        // A write that reported failure did not happen, so there is nothing of it to roll back.
        let begun = if reached == Reached::Unknown { failure.writes.end } else { failure.writes.start };
        let unmade = self.entries.split_off((first_entry + begun).min(self.entries.len()));
        if reached != Reached::Unknown {
            let ids = unmade.into_iter().skip(1).map(|(_, entry)| entry.id).collect();
            let pending = writes[begun..].iter().flat_map(|write| &write.journal.pending);
            // The write's own error says more than one of the journal would.
            let _ = self.run.journal.withdraw(host, ids, pending.map(|(name, _)| name.clone()).collect()).await;
        }
        if reached == Reached::Staging {
            self.run.journal.note_failed(host, &writes[begun].journal);
        }
        Err(failure)
    }

    fn journalled<'w>(&mut self, &Write { change, file, pending }: &Write<'w>) -> FileWrite<'w> {
        let mut recorded = FileChange { sensitive: change.secrecy != Secrecy::Public, ..file.clone() };
        // Once the target is replaced, its old bytes are only in the journal.
        if let FileState::File { content, .. } = &mut recorded.before
            && content.bytes().is_none()
        {
            content.storage = Storage::Nowhere;
        }
        FileWrite { change: file, journal: self.add_entry(change, Recorded::File(recorded), pending) }
    }

    async fn send_each(&self, host: HostId, writes: &[FileWrite<'_>]) -> Result<Answers, (Reached, BatchFailure)> {
        let mut observed = Vec::new();
        for at in 0..writes.len() {
            observed.extend(self.send(host, writes, at..at + 1).await?);
        }
        Ok(observed)
    }

    async fn send(
        &self,
        host: HostId,
        writes: &[FileWrite<'_>],
        part: Range<usize>,
    ) -> Result<Answers, (Reached, BatchFailure)> {
        let sent = &writes[part.clone()];
        let probes: IndexSet<Probe> = sent.iter().flat_map(|write| write.change.probes()).collect();
        let probes = Vec::from_iter(probes);
        let only = |at: usize| part.start + at..part.start + at + 1;
        let failure =
            match self.run.fleet.change(host, async |shell| shell.write_files(sent, &probes).await.map(Ok)).await {
                Ok(Ok(observed)) => return Ok(observed),
                Ok(Err(failure)) => failure,
                Err(error @ HostError::Unknown(_)) => {
                    return Err((Reached::Unknown, BatchFailure { writes: part, error }));
                }
                Err(error) => return Err((Reached::Unknown, BatchFailure { writes: only(0), error })),
            };
        let writes = match failure.reached {
            Reached::Staging => only(0),
            Reached::Renaming(made) => only(made),
            Reached::Unknown => part,
        };
        Err((failure.reached, BatchFailure { writes, error: failure.problem.into() }))
    }
}
