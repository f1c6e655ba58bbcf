//! Writes one run's log on each host that it changes.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;

use super::PendingFile;
use super::log::{Entry, Header, Record, Recorded, VERSION};
use crate::event::{HostStatus, Note};
use crate::inventory::HostId;
use crate::remote::{Fleet, HostError, JournalWrite, Lock};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Journalling {
    #[default]
    On,
    Off,
}

pub struct Journal<'j> {
    fleet: &'j Fleet,
    journalling: Journalling,
    playbook: String,
    undoes: Option<String>,
    entries: Cell<usize>,
    expected_hosts: Cell<Option<usize>>,
    /// The hosts on which the log has been started.
    started: RefCell<BTreeSet<HostId>>,
    /// Why a write failed, for each host where one did and the report does not say so yet.
    failures: RefCell<HashMap<HostId, String>>,
}

impl<'j> Journal<'j> {
    pub fn new(fleet: &'j Fleet, journalling: Journalling, playbook: &str, undoes: Option<String>) -> Self {
        let (entries, expected_hosts, started, failures) = Default::default();
        Self {
            fleet,
            journalling,
            playbook: fleet.events.redactor.clean(playbook),
            undoes,
            entries,
            expected_hosts,
            started,
            failures,
        }
    }

    pub fn expect_hosts(&self, count: usize) {
        self.expected_hosts.set(Some(count));
    }

    /// For a run that succeeded. If some hosts needed no change after all, one log is told the true number.
    pub async fn note_complete(&self) {
        let started = self.started();
        if let Some(&host) = started.first().filter(|_| Some(started.len()) < self.expected_hosts.get()) {
            self.append(
                host,
                Record::End { status: HostStatus::Changed, error: None, unproved: None, hosts: Some(started.len()) },
            )
            .await;
        }
    }

    /// Unique within the run, also where one machine has several names in the inventory.
    pub fn next_id(&self, host: HostId) -> String {
        format!("{host}-{:08}", self.entries.replace(self.entries.get() + 1))
    }

    /// What must be written before and after the change that `entry` describes.
    pub fn around(&self, host: HostId, entry: &Entry, pending: &[PendingFile]) -> JournalWrite {
        if self.journalling == Journalling::Off {
            return JournalWrite::default();
        }
        let header = || Header {
            version: VERSION,
            playbook: self.playbook.clone(),
            operator: self.fleet.operator.clone(),
            started: Timestamp::now(),
            undoes: self.undoes.clone(),
            hosts: self.expected_hosts.get(),
        };
        let has_old_content = matches!(&entry.change, Recorded::File(change) if change.before.content().is_some());
        JournalWrite {
            header: self.started.borrow_mut().insert(host).then(|| Record::Run(header()).line()),
            intent: Some(Record::Intent(entry.clone().into()).line()),
            save_as: has_old_content.then(|| entry.id.clone()),
            save_label_as: entry.label_file(),
            pending: pending.iter().map(PendingFile::stored).collect(),
            done: Some(Record::Done { id: entry.id.clone(), skipped: false }.line()),
            ..JournalWrite::default()
        }
    }

    /// If the failed write held the log's header, the next one brings it again. A second header does no harm.
    pub fn note_failed(&self, host: HostId, write: &JournalWrite) {
        if write.header.is_some() {
            self.started.borrow_mut().remove(&host);
        }
    }

    /// Takes back what may have been written ahead of changes that will not be made.
    pub async fn withdraw(&self, host: HostId, ids: Vec<String>, pending: Vec<String>) -> Result<(), HostError> {
        let lines: Vec<String> = ids.into_iter().map(|id| Record::Done { id, skipped: true }.line()).collect();
        let done = (self.journalling == Journalling::On && !lines.is_empty()).then(|| lines.join("\n"));
        self.write(host, &JournalWrite { done, cleared: pending, ..JournalWrite::default() }).await
    }

    /// A failure is kept for the report and stops nothing, since the change at hand may be what cures a full disk.
    pub async fn write(&self, host: HostId, write: &JournalWrite) -> Result<(), HostError> {
        if write.is_empty() {
            return Ok(());
        }
        self.fleet.lock(host, Lock::Host).await?;
        match self.fleet.change(host, async |shell| shell.record(write).await).await {
            Err(HostError::Failed(problem) | HostError::Unknown(problem)) => {
                self.note_failed(host, write);
                let why = problem.evidence.first().unwrap_or(&problem.why);
                self.failures.borrow_mut().entry(host).or_insert_with(|| why.clone());
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// For pending actions that no change to this host carries along.
    pub async fn add_pending(&self, host: HostId, pending: &[PendingFile]) -> Result<(), HostError> {
        let pending = pending.iter().filter(|_| self.journalling == Journalling::On).map(PendingFile::stored).collect();
        self.write(host, &JournalWrite { pending, ..JournalWrite::default() }).await
    }

    pub async fn remove_pending(&self, host: HostId, files: Vec<String>) -> Result<(), HostError> {
        self.write(host, &JournalWrite { cleared: files, ..JournalWrite::default() }).await
    }

    pub fn is_started(&self, host: HostId) -> bool {
        self.started.borrow().contains(&host)
    }

    pub fn started(&self) -> Vec<HostId> {
        self.started.borrow().iter().copied().collect()
    }

    /// Until this is written, `history` shows the run as unfinished on the host.
    pub async fn end(&self, host: HostId, status: HostStatus, error: Option<&str>, unproved: Option<&str>) {
        let [error, unproved] = [error, unproved].map(|text| text.map(|text| self.fleet.events.redactor.clean(text)));
        self.append(host, Record::End { status, error, unproved, hosts: None }).await;
    }

    async fn append(&self, host: HostId, record: Record) {
        let write = JournalWrite { done: Some(record.line()), is_last: true, ..JournalWrite::default() };
        if let Err(error) = self.write(host, &write).await {
            self.failures.borrow_mut().entry(host).or_insert(error.problem().why);
        }
    }

    /// The warning for the report, if a write to the host has failed since the last call.
    pub fn take_failure(&self, host: HostId) -> Option<Note> {
        let (why, name) = (self.failures.borrow_mut().remove(&host)?, &self.fleet.host(host).name);
        Some(Note::Warning(format!(
            "the journal of {name} could not be written, so `history`, `undo` and the next run may not know of these changes: {why}"
        )))
    }
}
