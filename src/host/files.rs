//! The file system as a [`View`] sees it. Links are resolved here and not on the host, so that two names for one file
//! share one prediction.

use std::borrow::Cow;
use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use super::view::observe;
use super::{Blob, Entry, FileState, Halt, Observation, Probe, Problem, Storage, View, join, split};
use crate::base::limits;

const MOST_LINKS: usize = 40;

/// What to do if the last name of a path is a symbolic link.
#[derive(Clone, Copy, PartialEq)]
pub enum LastLink {
    Follow,
    Keep,
}

/// For which names of a path the caller needs the [`Entry`]. Of the others it is enough to know that they are folders.
#[derive(Clone, Copy, PartialEq)]
enum Entries {
    /// As a write does, since a new file may take its group from a folder above it.
    All,
    Last,
    None,
}

impl View {
    /// `path` with every link in it resolved. It need not exist.
    pub fn resolve(&self, path: &str) -> Result<String, Halt> {
        self.resolve_links(path, LastLink::Follow, Entries::All)
    }

    fn resolve_links(&self, path: &str, last: LastLink, entries: Entries) -> Result<String, Halt> {
        let look = |path: &str, names_left: usize| {
            let needs_entry = entries == Entries::All || entries == Entries::Last && names_left == 0;
            if !needs_entry && self.is_only_folder(path)? { Ok(None) } else { self.lstat(path).map(Some) }
        };
        let mut rest: VecDeque<Cow<str>> = names(path).map(Cow::from).collect();
        let (mut resolved, mut links) = ("/".to_owned(), Vec::new());
        while let Some(name) = rest.pop_front() {
            if name == ".." {
                resolved = split(&resolved).0.to_owned();
                continue;
            }
            let next = join(&resolved, &name);
            match self.as_certain(|| look(&next, rest.len())) {
                Err(Halt::NeedsProbes) => {
                    // Most paths hold no link, so the rest of the way can be asked for now.
                    rest.iter().zip((0..rest.len()).rev()).fold(next, |above, (name, names_left)| {
                        let below = join(&above, name);
                        let _ = self.as_certain(|| look(&below, names_left));
                        below
                    });
                    return Err(Halt::NeedsProbes);
                }
                Ok(Some(Entry::Link { target })) if last == LastLink::Follow || !rest.is_empty() => {
                    links.push(rest.iter().fold(next, |above, name| join(&above, name)));
                    if links.len() > MOST_LINKS {
                        return Err(Halt::fail(format!("{path} leads into a loop of symbolic links")));
                    }
                    if target.starts_with('/') {
                        resolved = "/".into();
                    }
                    rest = names(&target).map(|name| name.to_owned().into()).chain(rest).collect();
                }
                Ok(Some(Entry::Directory { searchable: false, .. })) if !rest.is_empty() => return Err(denied(&next)),
                other => resolved = other.map(|_| next)?,
            }
        }
        if !links.is_empty() {
            self.link_names.borrow_mut().entry(resolved.clone()).or_default().extend(links);
        }
        Ok(resolved)
    }

    /// A resolved path, and each other name by which [`Self::resolve`] has reached it.
    pub fn names_of(&self, resolved: &str) -> Vec<String> {
        let link_names = self.link_names.borrow();
        link_names.get(resolved).into_iter().flatten().cloned().chain([resolved.to_owned()]).collect()
    }

    /// What is at a resolved path.
    pub fn lstat(&self, resolved: &str) -> Result<Entry, Halt> {
        self.consult_path(resolved);
        match self.predicted_files.get(resolved) {
            Some(state) => Ok(state.entry()),
            // What was seen through a link says nothing once the link is gone.
            None if self
                .predicted_files
                .get(split(resolved).0)
                .is_some_and(|above| !self.was_directory(split(resolved).0, above)) =>
            {
                Ok(Entry::Absent)
            }
            None => observe!(self, Probe::Stat(resolved.to_owned()), Entry),
        }
    }

    fn was_directory(&self, path: &str, predicted: &FileState) -> bool {
        let observed = self.observation(Probe::Stat(path.to_owned()));
        matches!((predicted, observed), (FileState::Directory { .. }, Ok(Observation::Entry(Entry::Directory { .. }))))
    }

    pub fn stat(&self, path: &str) -> Result<Entry, Halt> {
        self.lstat(&self.resolve_links(path, LastLink::Follow, Entries::Last)?)
    }

    pub fn exists(&self, path: &str) -> Result<bool, Halt> {
        Ok(self.stat(path)? != Entry::Absent)
    }

    /// The resolved path and what it holds, content included.
    pub fn state(&self, path: &str, last: LastLink) -> Result<(String, FileState), Halt> {
        self.state_by(path, last, Probe::Read)
    }

    /// The same, with only the hash of the content.
    pub fn hashed_state(&self, path: &str) -> Result<(String, FileState), Halt> {
        self.state_by(path, LastLink::Follow, Probe::Digest)
    }

    /// Asks for the content in the same exchange as for the way to it.
    fn resolve_for(
        &self,
        path: &str,
        last: LastLink,
        entries: Entries,
        content: fn(String) -> Probe,
    ) -> Result<String, Halt> {
        self.resolve_links(path, last, entries).inspect_err(|halt| {
            if *halt == Halt::NeedsProbes {
                self.expect(content(path.to_owned()));
            }
        })
    }

    fn state_by(&self, path: &str, last: LastLink, content: fn(String) -> Probe) -> Result<(String, FileState), Halt> {
        let resolved = self.resolve_for(path, last, Entries::All, content)?;
        let entry = self.lstat(&resolved)?;
        if let Some(predicted) = self.predicted_files.get(&resolved) {
            return Ok((resolved, predicted.clone()));
        }
        let state = match entry {
            Entry::Absent => FileState::Absent,
            Entry::Directory { meta, .. } => FileState::Directory { meta },
            Entry::Link { target } => FileState::Link { target },
            Entry::Special => return Err(special(&resolved)),
            Entry::File { meta, len } => {
                let probe = if len > limits::TEXT_FILE_BYTES as u64 { Probe::Digest } else { content };
                let content = match self.observation(probe(resolved.clone()))? {
                    Observation::Bytes(bytes) if bytes.len() <= limits::TEXT_FILE_BYTES => Blob::of(bytes.clone()),
                    Observation::Digest(sha256) => {
                        Blob { sha256: sha256.clone(), len, storage: Storage::OnHost(resolved.clone()) }
                    }
                    _ => return Err(too_large(&resolved)),
                };
                FileState::File { content, meta }
            }
        };
        Ok((resolved, state))
    }

    /// The content of a file, or None if there is no such file.
    pub fn read(&self, path: &str) -> Result<Option<Rc<[u8]>>, Halt> {
        let resolved = self.resolve_for(path, LastLink::Follow, Entries::Last, Probe::Read)?;
        let bytes = match (self.lstat(&resolved)?, self.predicted_files.get(&resolved).and_then(FileState::content)) {
            (Entry::Absent, _) => return Ok(None),
            (Entry::File { len, .. }, _) if len > limits::TEXT_FILE_BYTES as u64 => return Err(too_large(path)),
            (Entry::File { .. }, Some(predicted)) => predicted.bytes().cloned().ok_or_else(|| {
                self.depend_on_pending_changes();
                Halt::fail(format!("the content of {path} is not known yet"))
            }),
            (Entry::File { .. }, None) => observe!(self, Probe::Read(resolved), Bytes),
            (Entry::Special, _) => return Err(special(&resolved)),
            _ => return Err(Halt::fail(format!("{path} is a directory"))),
        }?;
        if bytes.len() > limits::TEXT_FILE_BYTES { Err(too_large(path)) } else { Ok(Some(bytes)) }
    }

    /// The content as `parse` gives it. A question is asked again after each exchange, so the result is kept for each
    /// path, content and type `T`. Two ways to parse one file must give different types.
    pub fn read_as<T: 'static>(&self, path: &str, parse: impl FnOnce(&[u8]) -> T) -> Result<Option<Rc<T>>, Halt> {
        let Some(bytes) = self.read(path)? else { return Ok(None) };
        let mut parsed = self.parsed.borrow_mut();
        let mut of_content = parsed.iter().filter(|(name, content, _)| Rc::ptr_eq(content, &bytes) && name == path);
        let known = of_content.find_map(|(.., value)| value.clone().downcast().ok());
        Ok(known.or_else(|| {
            let value = Rc::new(parse(&bytes));
            parsed.push((path.to_owned(), bytes, value.clone()));
            Some(value)
        }))
    }

    pub fn read_text(&self, path: &str) -> Result<Option<String>, Halt> {
        Ok(self.read(path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// The names in a directory, in byte order; none if it is no directory.
    pub fn list(&self, path: &str) -> Result<Vec<String>, Halt> {
        let resolved = self.resolve_links(path, LastLink::Follow, Entries::None);
        let resolved = resolved.inspect_err(|_| self.expect(Probe::List(path.to_owned())))?;
        if !self.is_only_folder(&resolved)? && !matches!(self.lstat(&resolved)?, Entry::Directory { .. }) {
            return Ok(Vec::new());
        }
        let mut names = BTreeSet::new();
        if self.predicted_files.get(&resolved).is_none_or(|predicted| self.was_directory(&resolved, predicted)) {
            let observed: Result<Rc<[String]>, Halt> = observe!(self, Probe::List(resolved.clone()), Names);
            names.extend(observed?.iter().cloned());
        }
        for (path, state) in self.predicted_files.iter().filter(|(path, _)| split(path).0 == resolved) {
            let name = split(path).1.to_owned();
            if *state == FileState::Absent {
                names.remove(&name)
            } else {
                names.insert(name)
            };
        }
        Ok(names.into_iter().collect())
    }
}

fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|name| !matches!(*name, "" | "."))
}

fn denied(path: &str) -> Halt {
    Problem::new(format!("permission denied in {path}")).hint("set `sudo: true` for this host").into()
}

fn special(path: &str) -> Halt {
    Halt::fail(format!("{path} is a device, socket or pipe"))
}

fn too_large(path: &str) -> Halt {
    Halt::fail(format!(
        "{path} is over the limit of {} for files that are read or edited",
        limits::in_mib(limits::TEXT_FILE_BYTES)
    ))
}
