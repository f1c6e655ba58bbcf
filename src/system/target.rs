//! The part that every step that writes a file shares: parent directories, mode and owner.

use std::rc::Rc;

use crate::base::limits;
use crate::base::scalar::Mode;
use crate::host::{Blob, Command, Entry, FileChange, FileState, Halt, LastLink, Meta, Op, View, split};

/// A path and the attributes asked for. What is not asked for stays as it is.
#[derive(Clone, Copy, Default)]
pub struct Target<'t> {
    pub path: &'t str,
    pub mode: Option<Mode>,
    pub owner: Option<&'t str>,
    pub group: Option<&'t str>,
}

impl<'t> Target<'t> {
    pub fn new(path: &'t str, mode: Option<Mode>, owner: &'t Option<String>, group: &'t Option<String>) -> Self {
        Self { path, mode, owner: owner.as_deref(), group: group.as_deref() }
    }

    /// `content` None keeps what the file holds.
    pub fn write(&self, view: &View, content: Option<Blob>) -> Result<Vec<Op>, Halt> {
        let large = content.as_ref().is_none_or(|content| content.bytes().is_none());
        let found = if large { view.hashed_state(self.path) } else { view.state(self.path, LastLink::Follow) };
        let ids = self.ids(view);
        let (path, before) = found?;
        let content = match (&before, content) {
            (FileState::Directory { .. }, _) => return Err(Halt::fail(format!("{path} is a directory"))),
            (_, Some(content)) => content,
            (FileState::File { content, .. }, None) => content.clone(),
            (_, None) => {
                return Err(Halt::fail(format!("{path} does not exist, and the step gives no content for it")));
            }
        };
        let holds_secret =
            || content.bytes().is_some_and(|bytes| crate::secret::holds_secret(&String::from_utf8_lossy(bytes)));
        let new_mode = if before == FileState::Absent && self.mode.is_none() && holds_secret() { 0o600 } else { 0o644 };
        self.change(view, path, before, new_mode, ids?, |meta| FileState::File { content, meta })
    }

    /// `edit` gets the present content, or None if there is no file, and returns None to leave it as it is.
    pub fn edit(
        &self,
        view: &View,
        edit: impl FnOnce(Option<&[u8]>) -> Result<Option<Vec<u8>>, Halt>,
    ) -> Result<Vec<Op>, Halt> {
        // A new file needs to know more about its folders than a read does.
        let _ = view.resolve(self.path);
        let old = view.read(self.path)?;
        match edit(old.as_deref())?.map(Rc::from).or(old) {
            Some(new) => self.write(view, Some(Blob::of(new))),
            None => Ok(Vec::new()),
        }
    }

    pub fn make_directory(&self, view: &View) -> Result<Vec<Op>, Halt> {
        let (path, ids) = (view.resolve(self.path), self.ids(view));
        let path = path?;
        let before = match view.lstat(&path)? {
            Entry::Absent => FileState::Absent,
            Entry::Directory { meta, .. } => FileState::Directory { meta },
            _ => return Err(Halt::fail(format!("{path} exists and is not a directory"))),
        };
        self.change(view, path, before, 0o755, ids?, |meta| FileState::Directory { meta })
    }

    fn change(
        &self,
        view: &View,
        path: String,
        before: FileState,
        new_mode: u32,
        ids: Ids,
        state: impl FnOnce(Meta) -> FileState,
    ) -> Result<Vec<Op>, Halt> {
        let mut ops = Vec::new();
        let base = match before.meta() {
            Some(meta) => meta,
            None => inherit(view, make_parents(view, &path, &mut ops)?, new_mode)?,
        };
        let meta = Meta {
            mode: self.mode.map_or(base.mode, |mode| mode.0),
            uid: ids.0.unwrap_or(base.uid),
            gid: ids.1.unwrap_or(base.gid),
        };
        let after = state(meta);
        let default_mode = self.mode.is_none() && before == FileState::Absent;
        ops.extend(
            (after != before).then(|| Op::File(FileChange { default_mode, ..FileChange::new(path, before, after) })),
        );
        Ok(ops)
    }

    fn ids(&self, view: &View) -> Result<Ids, Halt> {
        let uid = self.owner.map(|name| numeric_id(view, "passwd", name)).transpose();
        let gid = self.group.map(|name| numeric_id(view, "group", name)).transpose();
        Ok((uid?, gid?))
    }
}

type Ids = (Option<u32>, Option<u32>);

/// The local database costs no fork; `getent` knows the directory services too.
fn numeric_id(view: &View, database: &str, name: &str) -> Result<u32, Halt> {
    let find = |table: &str| {
        let fields = table.lines().map(|line| line.split(':').collect::<Vec<_>>()).find(|fields| fields[0] == name)?;
        fields.get(2)?.parse().ok()
    };
    if let Some(id) = name.parse().ok().or((name == "root").then_some(0)) {
        return Ok(id);
    }
    if let Some(id) = find(&view.read_text(&format!("/etc/{database}"))?.unwrap_or_default()) {
        return Ok(id);
    }
    let what = if database == "group" { "group" } else { "user" };
    find(&view.inspect(&Command::argv(["getent", database, "--", name]))?.stdout)
        .ok_or_else(|| Halt::fail(format!("the host has no {what} `{name}`")))
}

/// Adds the missing directories above `path`, and returns the attributes of its parent.
fn make_parents(view: &View, path: &str, ops: &mut Vec<Op>) -> Result<Meta, Halt> {
    let parent = split(path).0;
    match view.lstat(parent)? {
        Entry::Directory { meta, .. } => Ok(meta),
        Entry::Absent if parent != "/" => {
            let meta = inherit(view, make_parents(view, parent, ops)?, 0o755)?;
            ops.push(Op::file(parent, FileState::Absent, FileState::Directory { meta }));
            Ok(meta)
        }
        _ => Err(Halt::fail(format!("{parent} is not a directory"))),
    }
}

/// A new entry belongs to whoever rkefix is on the host, and to the group of a setgid parent.
fn inherit(view: &View, parent: Meta, mode: u32) -> Result<Meta, Halt> {
    let session = view.session()?;
    Ok(Meta { mode, uid: session.uid, gid: if parent.mode & 0o2000 == 0 { session.gid } else { parent.gid } })
}

/// For files that `undo` must leave alone. Their content is not shown either.
pub fn irreversible(ops: Vec<Op>) -> Vec<Op> {
    let mark = |op| if let Op::File(change) = op { Op::File(FileChange { restorable: false, ..change }) } else { op };
    ops.into_iter().map(mark).collect()
}

/// Removes a file, a link (never its target) or a directory with all that it holds.
pub fn remove(view: &View, path: &str) -> Result<Vec<Op>, Halt> {
    let (top, _) = view.state(path, LastLink::Keep)?;
    let mut paths = vec![top.clone()];
    let mut next = 0;
    let mut complete = Ok(());
    while let Some(path) = paths.get(next).cloned() {
        next += 1;
        let children = view
            .lstat(&path)
            .and_then(|entry| if matches!(entry, Entry::Directory { .. }) { view.list(&path) } else { Ok(Vec::new()) });
        match children {
            Ok(names) => paths.extend(names.iter().map(|name| crate::host::join(&path, name))),
            Err(halt) => complete = Err(halt),
        }
        if paths.len() > limits::REMOVED_ENTRIES {
            return Err(Halt::fail(format!("{top} holds more entries than the limit of {}", limits::REMOVED_ENTRIES)));
        }
    }
    complete?;
    let states: Vec<_> = paths.iter().rev().map(|path| view.state(path, LastLink::Keep)).collect();
    let present =
        states.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().filter(|(_, state)| *state != FileState::Absent);
    Ok(present.map(|(path, before)| Op::file(path, before, FileState::Absent)).collect())
}
