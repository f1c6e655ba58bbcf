//! The files that a playbook refers to: includes, templates and sources.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::HashMap;

use super::shipped;
use crate::backup::{CheckedSnapshot, LocalSnapshot};
use crate::base::diagnostic::{Diagnostic, Source};
use crate::base::limits;
use crate::document;
use crate::host::Blob;
use crate::image::archive::{self, Image};
use crate::inventory::local_path;

/// Reads each file once, however many hosts use it, so that all get the same bytes.
#[derive(Default)]
pub struct Assets {
    /// Where relative paths start; None for the shipped playbooks.
    directory: Option<PathBuf>,
    /// The folder of a shipped part, with its slash.
    part_folder: String,
    texts: RefCell<HashMap<String, Rc<Source>>>,
    blobs: RefCell<HashMap<String, Blob>>,
    snapshots: RefCell<HashMap<String, CheckedSnapshot>>,
    archives: RefCell<HashMap<String, Rc<[Image]>>>,
    hashes: RefCell<HashMap<String, Option<String>>>,
}

impl Assets {
    pub fn beside(file: &Path) -> Self {
        Self { directory: Some(file.parent().unwrap_or(Path::new("")).to_owned()), ..Self::default() }
    }

    /// The assets of a file that this playbook includes.
    pub fn of_included(&self, path: &str) -> Self {
        if self.directory.is_some() {
            return Self::beside(&self.locate(path));
        }
        Self {
            part_folder: format!("{}{}", self.part_folder, &path[..path.rfind('/').map_or(0, |slash| slash + 1)]),
            ..Self::default()
        }
    }

    fn locate(&self, path: &str) -> PathBuf {
        let beside = local_path(Path::new(path), self.directory.as_deref().unwrap_or(Path::new("")));
        // A file that the operator names in an input is likelier to be in the working directory.
        if !beside.exists() && Path::new(path).exists() { path.into() } else { beside }
    }

    fn embedded(&self, path: &str) -> Option<&'static str> {
        shipped::file(&format!("{}{path}", self.part_folder)).filter(|_| self.directory.is_none())
    }

    pub fn text(&self, path: &str) -> Result<Rc<Source>, Diagnostic> {
        cached(&self.texts, path, || match self.embedded(path) {
            Some(text) => Ok(Source::new(path, text)),
            None => document::read_source(&self.locate(path)),
        })
    }

    pub fn snapshot(&self, path: &str) -> CheckedSnapshot {
        let read = || LocalSnapshot::read(&local_path(Path::new(path), Path::new(""))).map(Rc::new);
        self.snapshots.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone()
    }

    pub fn images(&self, path: &str) -> Result<Rc<[Image]>, Diagnostic> {
        cached(&self.archives, path, || archive::read(&self.locate(path)).map(Rc::from))
    }

    /// The SHA-256 of a file that a step may replace, as it was before the run. None if there is no such file.
    pub fn hash(&self, path: &str) -> Result<Option<String>, Diagnostic> {
        cached(&self.hashes, path, || match Blob::of_local_file(local_path(Path::new(path), Path::new(""))) {
            Ok(blob) => Ok(Some(blob.sha256)),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Diagnostic::new(format!("cannot read {path}: {error}"))),
        })
    }

    pub fn blob(&self, path: &str) -> Result<Blob, Diagnostic> {
        cached(&self.blobs, path, || {
            if let Some(text) = self.embedded(path) {
                return Ok(Blob::of(text.as_bytes()));
            }
            let file = self.locate(path);
            let blob = std::fs::metadata(&file).and_then(|metadata| match metadata.len() {
                _ if !metadata.is_file() => Err(std::io::Error::other("it is not a regular file")),
                len if len > limits::TEXT_FILE_BYTES as u64 => Blob::of_local_file(file.clone()),
                _ => std::fs::read(&file).map(Blob::of),
            });
            blob.map_err(|error| Diagnostic::new(format!("cannot read {}: {error}", file.display())))
        })
    }
}

fn cached<T: Clone>(
    cache: &RefCell<HashMap<String, T>>,
    path: &str,
    read: impl FnOnce() -> Result<T, Diagnostic>,
) -> Result<T, Diagnostic> {
    if let Some(known) = cache.borrow().get(path) {
        return Ok(known.clone());
    }
    read().inspect(|value| drop(cache.borrow_mut().insert(path.to_owned(), value.clone())))
}
