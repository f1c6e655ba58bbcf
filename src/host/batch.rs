//! Which changes to files can travel to a host together, and which answers they outdate.

use super::{Blob, FileChange, FileState, Probe, is_within, split};
use crate::base::limits;

impl FileChange {
    /// The length of the content that its request holds; None if it must be sent alone.
    pub fn inline_bytes(&self) -> Option<usize> {
        let length = match self.after.content() {
            None => Some(0),
            Some(content) if self.before.content() == Some(content) => Some(0),
            Some(content) => content.bytes().map(|bytes| bytes.len()),
        };
        length.filter(|length| *length <= limits::INLINE_BYTES && self.disruption.is_none())
    }

    /// Whether this can be staged before any of the `earlier` changes has been made.
    pub fn can_follow<'c>(&self, earlier: impl DoubleEndedIterator<Item = &'c Self>) -> bool {
        let is_small_file = |state: &FileState| {
            state.content().and_then(Blob::bytes).is_some_and(|bytes| bytes.len() <= limits::INLINE_BYTES)
        };
        let edits = |last: &&Self| last.path == self.path && is_small_file(&last.after) && is_small_file(&self.after);
        earlier.rev().skip_while(edits).all(|other| match is_within(&self.path, &other.path) {
            true => self.path != other.path && other.makes_directory(),
            false => !is_within(&other.path, &self.path) || matches!(self.before, FileState::Directory { .. }),
        })
    }

    fn makes_directory(&self) -> bool {
        matches!((&self.before, &self.after), (FileState::Absent, FileState::Directory { .. }))
    }

    pub fn outdates(&self, probe: &Probe) -> bool {
        // What was absent below a new directory still is.
        let affects = |path: &str| path == self.path || is_within(path, &self.path) && !self.makes_directory();
        match probe {
            Probe::Session | Probe::Clock => false,
            Probe::Stat(path) | Probe::Folder(path) | Probe::Read(path) | Probe::Digest(path) => affects(path),
            Probe::List(path) => affects(path) || path == split(&self.path).0,
            Probe::Unit(_) | Probe::UnitIf(..) | Probe::Active(_) => self.path.contains("/systemd/"),
            Probe::Run(_) | Probe::Query(_) | Probe::Http(_) => true,
        }
    }

    /// What shows whether it has been made.
    pub fn probes(&self) -> Vec<Probe> {
        let read = self.after.content().and_then(Blob::bytes).map(|_| Probe::Read(self.path.clone()));
        [Probe::Stat(self.path.clone())].into_iter().chain(read).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::Meta;

    /// A path, then a letter each for before and after: absent, directory, link, file or large file.
    fn change(text: &str) -> FileChange {
        let meta = Meta { mode: 0o644, uid: 0, gid: 0 };
        let state = |letter| match letter {
            b'-' => FileState::Absent,
            b'd' => FileState::Directory { meta },
            b'l' => FileState::Link { target: "x".into() },
            b'F' => FileState::File { content: Blob::of(vec![0; limits::INLINE_BYTES + 1]), meta },
            _ => FileState::File { content: Blob::of([letter]), meta },
        };
        let (path, states) = text.split_once(' ').unwrap();
        FileChange::new(path, state(states.as_bytes()[0]), state(states.as_bytes()[1]))
    }

    #[test]
    fn a_change_follows_only_what_it_can_be_staged_ahead_of() {
        let cases = [
            ("/a -f", "/ab -f", true),
            ("/a -d, /a/b -d", "/a/b/c -f", true),
            ("/a/b f-, /a/c l-", "/a d-", true),
            ("/a -f, /a fg", "/a gh", true),
            ("/a -f, /b -f", "/a fg", false),
            ("/a -f", "/a f-", false),
            ("/a f-", "/a -d", false),
            ("/a FF", "/a Ff", false),
            ("/a -d", "/a dd", false),
            ("/a dd", "/a/secret -f", false),
            ("/a l-", "/a/b -f", false),
        ];
        for (earlier, next, expected) in cases {
            let earlier: Vec<FileChange> = earlier.split(", ").map(change).collect();
            assert_eq!(change(next).can_follow(earlier.iter()), expected, "{next}");
        }
    }
}
