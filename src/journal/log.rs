//! The journal that each host keeps of its changes. `docs/safety.md` describes the format.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::limits;
use crate::base::scalar::UnitName;
use crate::event::HostStatus;
use crate::host::{Blob, FileChange, FileState, Halt, Inverse, Problem, Storage, Verb, View, join};

pub const VERSION: u32 = 1;

/// One line of a run's log.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Record {
    Run(Header),
    /// On disk before the change is made.
    Intent(Box<Entry>),
    Done {
        id: String,
        /// The change was never begun, because an earlier one that was journalled with it failed.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        skipped: bool,
    },
    End {
        status: HostStatus,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        unproved: Option<String>,
        /// Corrects [`Header::hosts`].
        #[serde(default, skip_serializing_if = "Option::is_none")]
        hosts: Option<usize>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub version: u32,
    pub playbook: String,
    pub operator: String,
    pub started: Timestamp,
    pub undoes: Option<String>,
    /// How many hosts the run was going to change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hosts: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// Also the name of the file that holds the old bytes.
    pub id: String,
    /// The inventory's name for the host, of which one machine may have several.
    pub host: String,
    pub step: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    pub change: Recorded,
    /// Its content held a secret that only the run that wrote it could recognise.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sensitive: bool,
    /// So did its path, link target or unit name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub secret_name: bool,
    /// The restarts that it was the first change of its run to leave pending.
    #[serde(rename = "owes", default, skip_serializing_if = "Vec::is_empty")]
    pub pending_restarts: Vec<(Verb, UnitName)>,
    /// The log has no `done` for it, so the run may have been cut short before this change.
    #[serde(skip)]
    pub is_unconfirmed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Recorded {
    File(FileChange),
    Service {
        unit: UnitName,
        verb: Verb,
        was_running: bool,
    },
    /// The command itself is not kept, because it may hold secrets.
    Command {
        disrupts: Option<UnitName>,
        inverse: Option<Inverse>,
    },
}

impl Entry {
    pub fn is_sensitive(&self) -> bool {
        self.sensitive || matches!(&self.change, Recorded::File(change) if change.sensitive)
    }

    /// The name of the file beside the log that keeps the SELinux label, if this change removes something.
    pub fn label_file(&self) -> Option<String> {
        matches!(&self.change, Recorded::File(change) if change.after == FileState::Absent)
            .then(|| format!("{}.label", self.id))
    }

    /// What a later run must be told to redact, since it does not have the secret input.
    pub fn secret_names(&self) -> Vec<String> {
        if self.secret_name { self.change.names() } else { Vec::new() }
    }
}

impl Recorded {
    pub fn names(&self) -> Vec<String> {
        match self {
            Self::File(change) => {
                let targets = [&change.before, &change.after].into_iter().filter_map(|state| match state {
                    FileState::Link { target } => Some(target),
                    _ => None,
                });
                targets.chain([&change.path]).cloned().collect()
            }
            Self::Service { unit, .. } => vec![unit.to_string()],
            Self::Command { .. } => Vec::new(),
        }
    }
}

impl Record {
    pub fn line(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

/// One run, as one host recorded it.
#[derive(Clone, Debug)]
pub struct Log {
    pub run: String,
    pub header: Header,
    pub entries: Vec<Entry>,
    /// None if the run is under way or never ended.
    pub status: Option<HostStatus>,
    pub error: Option<String>,
    /// Why nothing showed that the repair works.
    pub unproved: Option<String>,
}

pub fn directory(view: &View, run: &str) -> Result<String, Halt> {
    Ok(format!("{}/runs/{run}", view.session()?.state_dir))
}

/// `state` with the old bytes that the journal saved under `id`, where they are whole and small enough to read.
pub fn with_saved_bytes(view: &View, run: &str, id: &str, state: &FileState) -> Result<FileState, Halt> {
    let FileState::File { content, meta } = state else { return Ok(state.clone()) };
    if content.bytes().is_some() {
        return Ok(state.clone());
    }
    let saved = join(&directory(view, run)?, id);
    let bytes = if content.len <= limits::TEXT_FILE_BYTES as u64 { view.read(&saved)? } else { None };
    let whole = bytes.map(Blob::of).filter(|blob| blob == content);
    Ok(FileState::File {
        content: whole.unwrap_or(Blob { storage: Storage::OnHost(saved), ..content.clone() }),
        meta: *meta,
    })
}

impl Log {
    pub fn read(view: &View, run: &str) -> Result<Option<Self>, Halt> {
        let text = view.read_text(&join(&directory(view, run)?, "log"))?;
        Ok(Self::parse(run, &text.unwrap_or_default())?)
    }

    /// Oldest first.
    pub fn read_all(view: &View) -> Result<Vec<Self>, Halt> {
        let logs: Vec<_> = view.list(&directory(view, "")?)?.iter().map(|run| Self::read(view, run)).collect();
        logs.into_iter().filter_map(Result::transpose).collect()
    }

    /// A line that is not whole JSON was cut short, so the change that it announced never began.
    fn parse(run: &str, text: &str) -> Result<Option<Self>, Problem> {
        let (mut log, mut ids) = (None::<Self>, HashSet::new());
        for line in text.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok()) {
            let known = line["version"].as_u64().is_none_or(|version| version <= VERSION.into());
            let record = serde_json::from_value(line).ok().filter(|_| known).ok_or_else(|| {
                Problem::new(format!("the journal of run {run} was written by a newer rkefix, or is damaged"))
                    .hint("upgrade rkefix")
            })?;
            match (record, &mut log) {
                (Record::Run(header), None) => {
                    log = Some(Self {
                        run: run.to_owned(),
                        header,
                        entries: Vec::new(),
                        status: None,
                        error: None,
                        unproved: None,
                    })
                }
                // Writes that failed together are tried again one by one, and may then be announced twice.
                (Record::Intent(entry), Some(log)) if ids.insert(entry.id.clone()) => {
                    log.entries.push(Entry { is_unconfirmed: true, ..*entry })
                }
                (Record::Done { id, skipped: true }, Some(log)) => log.entries.retain(|entry| entry.id != id),
                (Record::Done { id, .. }, Some(log)) => {
                    log.entries.iter_mut().rfind(|it| it.id == id).into_iter().for_each(|it| it.is_unconfirmed = false)
                }
                (Record::End { status, error, unproved, hosts }, Some(log)) => {
                    log.unproved = unproved.or(log.unproved.take());
                    (log.status, log.error, log.header.hosts) = (Some(status), error, hosts.or(log.header.hosts));
                }
                _ => {}
            }
        }
        Ok(log)
    }

    /// The run that has taken this one back, among the logs of the same host.
    pub fn undone_by<'l>(&self, logs: &'l [Self]) -> Option<&'l Self> {
        let undoes_it =
            |log: &&Self| log.header.undoes.as_ref() == Some(&self.run) && log.status == Some(HostStatus::Changed);
        logs.iter().filter(undoes_it).rfind(|undo| undo.run > self.run && undo.undone_by(logs).is_none())
    }

    pub fn is_in_effect(&self, logs: &[Self]) -> bool {
        !self.entries.is_empty() && self.status != Some(HostStatus::RolledBack) && self.undone_by(logs).is_none()
    }

    /// The entries of one name, where the run knew the machine by several; otherwise all of them.
    pub fn entries_of(&self, host: &str) -> Vec<Entry> {
        let shared = self.entries.iter().any(|entry| entry.host != self.entries[0].host);
        let named = self.entries.iter().any(|entry| entry.host == host);
        self.entries.iter().filter(|entry| !(shared && named) || entry.host == host).cloned().collect()
    }
}
