//! Atomic writes of one or more files in one exchange.
//!
//! All new content is staged and checked, the journal is flushed once, and then the files are renamed in their order. A
//! failure before the first rename has changed nothing.

use std::collections::HashMap;
use std::io::Read;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};

use super::http::feed_curl;
use super::journal::{self, Ahead};
use super::link::Answers;
use super::reply::Section;
use super::shell::{Place, Shell};
use super::{JournalWrite, LinkError, Outcome};
use crate::base::hash::sha256_hex;
use crate::base::limits;
use crate::base::shell::{print_bytes, quote, quote_all};
use crate::host::{Blob, FileChange, FileState, Meta, Probe, Problem, Storage, join, split};

const STREAM_CHUNK_BYTES: u64 = 1 << 20;
/// For copying, hashing and flushing a large file on a slow disk.
const FILE_TIMEOUT: Duration = Duration::from_secs(600);

const STAGING_FAILED: &str = "71";
const CHANGED_MEANWHILE: &str = "72";
const JOURNAL_FAILED: &str = "73";
const COMMIT_FAILED: &str = "74";

pub struct FileWrite<'w> {
    pub change: &'w FileChange,
    pub journal: JournalWrite,
}

pub struct WriteFailure {
    pub reached: Reached,
    pub problem: Problem,
}

/// How far the writes of one exchange got.
#[derive(Clone, Copy, PartialEq)]
pub enum Reached {
    /// None was made. Among several, it is not known which one is at fault.
    Staging,
    /// All are in the journal, this many were made, and the next one failed.
    Renaming(usize),
    Unknown,
}

/// The writes that follow one another on one path. Only the last state is put in place.
struct Target<'w> {
    writes: &'w [FileWrite<'w>],
    /// Where the new state is made; None if nothing is to be renamed.
    stage: Option<Stage>,
}

struct Stage {
    /// It is in the stage of its directory, if that is new too.
    made_at: String,
    /// Beside the target, where it is once its directory is in place.
    renamed_from: String,
}

impl<'w> Target<'w> {
    fn all(writes: &'w [FileWrite<'w>]) -> Vec<Self> {
        let mut new_directories: HashMap<&str, String> = HashMap::new();
        let target = |writes: &'w [FileWrite<'w>]| {
            let mut target = Self { writes, stage: None };
            if target.after() != &FileState::Absent && target.new_meta().is_none() {
                let (directory, name) = split(target.path());
                // Nothing loads this name, and the next attempt on the same target replaces a leftover.
                let name = format!(".rkefix-{}.tmp", &sha256_hex(name.as_bytes())[..16]);
                let made_at = join(new_directories.get(directory).map_or(directory, String::as_str), &name);
                if matches!(target.after(), FileState::Directory { .. }) {
                    new_directories.insert(target.path(), made_at.clone());
                }
                target.stage = Some(Stage { made_at, renamed_from: join(directory, &name) });
            }
            target
        };
        writes.chunk_by(|one, next| one.change.path == next.change.path).map(target).collect()
    }

    fn path(&self) -> &'w str {
        &self.writes[0].change.path
    }

    fn before(&self) -> &'w FileState {
        &self.writes[0].change.before
    }

    fn after(&self) -> &'w FileState {
        &self.writes[self.writes.len() - 1].change.after
    }

    /// The mode and owner, if nothing else changes.
    fn new_meta(&self) -> Option<Meta> {
        self.before().meta().and(self.after().meta()).filter(|_| self.before().content() == self.after().content())
    }

    /// A file that replaces another has that one's label already, unless the journal has an older one.
    fn label(&self, stage: &str) -> Option<String> {
        let by_policy = |kind| Some(format!("rk_label {stage} {} {kind}", quote(self.path())));
        let usual = match (self.before(), self.after()) {
            (FileState::File { .. }, FileState::File { .. }) => None,
            (_, FileState::Directory { .. }) => by_policy("dir"),
            (_, FileState::Link { .. }) => by_policy("lnk_file"),
            _ => by_policy("file"),
        };
        let Some(file) = &self.writes[0].change.saved_label else { return usual };
        Some(format!("{{ rk_restore_label {stage} {} || {}; }}", quote(file), usual.as_deref().unwrap_or("true")))
    }

    fn commit(&self) -> String {
        let target = quote(self.path());
        match (&self.stage, self.new_meta(), self.before()) {
            (Some(stage), ..) => format!("mv -f {} {target}", quote(&stage.renamed_from)),
            (_, Some(meta), _) => own([(self.path(), meta)]).join(" && "),
            (.., FileState::Directory { .. }) => format!("rmdir {target}"),
            _ => format!("rm -f {target}"),
        }
    }
}

impl Shell {
    /// Several writes must fit together as [`FileChange::can_follow`] says. `then` is observed in the same exchange.
    pub async fn write_files(
        &mut self,
        writes: &[FileWrite<'_>],
        then: &[Probe],
    ) -> Result<Result<Answers, WriteFailure>, LinkError> {
        self.prepare_to_write();
        let targets = Target::all(writes);
        let staging = match self.staging(&targets).await? {
            Ok(staging) => staging,
            Err(problem) => return Ok(Err(WriteFailure { reached: Reached::Staging, problem })),
        };
        let stages = targets.iter().filter_map(|target| target.stage.as_ref());
        let stages: IndexSet<&str> = stages.flat_map(|stage| [&*stage.made_at, &*stage.renamed_from]).collect();
        let discard = if stages.is_empty() { "true".into() } else { format!("rm -rf {}", quote_all(stages)) };
        let unchanged = hold(targets.iter().map(|target| (target.path(), target.before())));
        let converged = match writes {
            [only] => format!("{} && {discard} && exit 0; ", hold([(&*only.change.path, &only.change.after)])),
            _ => String::new(),
        };
        let script = format!(
            "(\nflock 8\n{staging} || exit {STAGING_FAILED}\n{unchanged} || {{ {converged}exit {CHANGED_MEANWHILE}; }}\n\
             {ahead} || exit {JOURNAL_FAILED}\n{commits}) 2>&1 8>>\"$rk_locks/guard\"\n\
             rk_status=$?\nrk_field\nprintf %s \"$rk_status\"\n[ \"$rk_status\" = 0 ] || {discard}",
            ahead = ahead(&targets),
            commits = commits(&targets),
        );
        let (sections, observed) = self.change_then_observe(&[script], FILE_TIMEOUT, then).await?;
        Ok(verdict(&sections[0], writes).map(|()| observed))
    }

    /// Shell text that makes every stage, with its content checked, and its owner, mode and label set.
    async fn staging(&mut self, targets: &[Target<'_>]) -> Outcome<String> {
        let staged = || targets.iter().filter_map(|target| Some((target, &*target.stage.as_ref()?.made_at)));
        let directories = staged().filter(|(target, _)| matches!(target.after(), FileState::Directory { .. }));
        let directories: Vec<String> = directories.map(|(_, stage)| quote(stage)).collect();
        let mut commands: Vec<String> = directories.iter().map(|stage| format!("rk_clear {stage}")).collect();
        commands.extend((!directories.is_empty()).then(|| format!("mkdir {}", directories.join(" "))));
        for (target, stage) in staged() {
            match target.after() {
                FileState::Link { target: to } => {
                    commands.push(format!("rk_clear {0} && ln -s -- {1} {0}", quote(stage), quote(to)))
                }
                FileState::File { content, .. } => match self.fill(target.path(), stage, content).await? {
                    Ok(fill) => commands.push(fill),
                    failed => return Ok(failed),
                },
                _ => {}
            }
        }
        let files = staged().filter(|(target, _)| target.after().content().is_some());
        commands.push(hold(files.map(|(target, stage)| (stage, target.after()))));
        commands.extend(own(staged().filter_map(|(target, stage)| Some((stage, target.after().meta()?)))));
        commands.extend(staged().filter_map(|(target, stage)| target.label(&quote(stage))));
        Ok(Ok(commands.join(" && ")))
    }

    /// Shell text that leaves `content` in the staging file. Large content is sent ahead of it.
    async fn fill(&mut self, path: &str, stage_path: &str, content: &Blob) -> Outcome<String> {
        let stage = quote(stage_path);
        let open = format!("rk_stage {} {stage}", quote(path));
        let mut source: Box<dyn Read> = match &content.storage {
            Storage::Memory(bytes) if bytes.len() <= limits::INLINE_BYTES => {
                return Ok(Ok(format!("{open} && {} >>{stage}", print_bytes(bytes))));
            }
            Storage::OnHost(copy) => return Ok(Ok(format!("{open} && cat {} >>{stage}", quote(copy)))),
            Storage::Url(request) => {
                // In an exchange of its own, so that the host's locks are not held up while it lasts.
                let fetch =
                    format!("({open} && {}) 2>&1", feed_curl(request, &format!("curl -q -sS -g -fL -K - >>{stage}")));
                let said = self.exchange(Place::Child, &[fetch], request.timeout).await?[0].text(0);
                return self.staged(path, &stage, &said).await;
            }
            Storage::Nowhere => return Ok(Err(Problem::new(format!("no copy of the content of {path} was kept")))),
            Storage::Memory(bytes) => Box::new(std::io::Cursor::new(bytes.clone())),
            Storage::Local(file) => match std::fs::File::open(file) {
                Ok(opened) => Box::new(opened),
                Err(error) => return Ok(Err(Problem::new(format!("cannot read {}: {error}", file.display())))),
            },
        };
        let mut said = self.exchange(Place::Writer, &[format!("({open}) 2>&1")], FILE_TIMEOUT).await?[0].text(0);
        let mut chunk = Vec::new();
        while said.is_empty() {
            chunk.clear();
            said = match source.by_ref().take(STREAM_CHUNK_BYTES).read_to_end(&mut chunk) {
                Ok(0) => break,
                Ok(_) => self.append(stage_path, &chunk).await?,
                Err(error) => format!("cannot read the source: {error}"),
            };
        }
        self.staged(path, &stage, &said).await
    }

    /// `said` is what went wrong while the staging file was filled, if anything did.
    async fn staged(&mut self, path: &str, stage: &str, said: &str) -> Outcome<String> {
        if said.is_empty() {
            return Ok(Ok("true".into()));
        }
        self.exchange(Place::Writer, &[format!("rm -f {stage}")], Duration::ZERO).await?;
        Ok(Err(
            Problem::new(format!("cannot write {path}, which is unchanged")).evidence(said.lines().map(String::from))
        ))
    }
}

fn ahead(targets: &[Target]) -> String {
    let mut ahead = Ahead::default();
    for target in targets {
        let quoted = quote(target.path());
        let staged_file = target.stage.as_ref().filter(|_| target.after().content().is_some());
        ahead.flushed.extend(staged_file.map(|stage| quote(&stage.made_at)));
        for (at, write) in target.writes.iter().enumerate() {
            // What a later write to the same path replaces is never in the file itself.
            let unwritten = write.change.before.content().and_then(Blob::bytes).filter(|_| at > 0);
            ahead.add(&write.journal, &quoted, |copy| match unwritten {
                Some(bytes) => format!("{} >{copy}", print_bytes(bytes)),
                None => format!("cp -p {quoted} {copy}"),
            });
        }
    }
    ahead.script()
}

/// Stops at the first failure, and then adds a field with the number of writes that were made.
fn commits(targets: &[Target]) -> String {
    let (mut made, mut commits) = (0, Vec::new());
    for target in targets {
        made += target.writes.len();
        let behind: String =
            target.writes.iter().flat_map(|write| write.journal.behind()).map(|it| it + "\n").collect();
        commits.push(format!("{} && {{ {behind}rk_made={made}; }}", target.commit()));
    }
    let changed = targets.iter().map(|it| if it.new_meta().is_some() { it.path() } else { split(it.path()).0 });
    format!(
        "rk_made=0\n{}\nsync {} 2>/dev/null\n[ $rk_made = {made} ] && exit 0\n\
         rk_field\nprintf $rk_made\nexit {COMMIT_FAILED}\n",
        commits.join(" && "),
        quote_all(changed.collect::<IndexSet<_>>()),
    )
}

/// One `chown` for each owner and then one `chmod` for each mode, because a new owner clears the setuid bit.
fn own<'p>(paths: impl IntoIterator<Item = (&'p str, Meta)>) -> Vec<String> {
    let [mut owners, mut modes]: [IndexMap<String, Vec<&str>>; 2] = Default::default();
    for (path, meta) in paths {
        owners.entry(format!("chown {}:{}", meta.uid, meta.gid)).or_default().push(path);
        // Five digits, or GNU chmod keeps a directory's setgid bit.
        modes.entry(format!("chmod {:05o}", meta.mode)).or_default().push(path);
    }
    owners.into_iter().chain(modes).map(|(command, paths)| format!("{command} {}", quote_all(paths))).collect()
}

/// Succeeds if each path holds its state, whatever the mode and owner.
fn hold<'p>(states: impl IntoIterator<Item = (&'p str, &'p FileState)>) -> String {
    let (mut tests, mut files) = (Vec::new(), Vec::new());
    for (path, state) in states {
        match state {
            FileState::Absent => tests.push(format!("rk_is_absent {}", quote(path))),
            FileState::Directory { .. } => tests.push(format!("rk_is_directory {}", quote(path))),
            FileState::Link { target } => tests.push(format!("rk_is_link {} {}", quote(path), quote(target))),
            FileState::File { content, .. } => files.push((path, &*content.sha256)),
        }
    }
    let is_single = files.len() == 1;
    // Each sha256sum has its own way to print such a name.
    let alone = files.extract_if(.., |(path, _)| is_single || path.contains(|c: char| c == '\\' || c.is_control()));
    tests.extend(alone.map(|(path, sha256)| format!("rk_is_file {} {}", quote(path), quote(sha256))));
    if !files.is_empty() {
        let sums: Vec<String> = files.iter().map(|(path, sha256)| format!("{sha256}  {path}")).collect();
        tests.push(format!("rk_are_files {} {}", quote(&sums.join("\n")), quote_all(files.iter().map(|file| file.0))));
    }
    if tests.is_empty() { "true".into() } else { tests.join(" && ") }
}

fn verdict(section: &Section, writes: &[FileWrite]) -> Result<(), WriteFailure> {
    let (said, status) = (section.text(0), section.text(section.0.len().max(2) - 1));
    let made = section.text(1).parse().ok().filter(|made| status == COMMIT_FAILED && *made < writes.len());
    let path = &writes[made.unwrap_or(0)].change.path;
    let unmade = |problem| (Reached::Staging, problem);
    let (reached, problem) = match (&*status, made) {
        ("0", _) => return Ok(()),
        (CHANGED_MEANWHILE, _) => unmade(
            Problem::new(format!("something else changed {path} after it was read, so it was left alone"))
                .hint("run again to plan on what it holds now"),
        ),
        (JOURNAL_FAILED, _) => unmade(journal::cannot_write()),
        // dash words every failed write this way.
        (STAGING_FAILED, _) if said.contains("printf: I/O error") => {
            unmade(Problem::new(format!("cannot write {path}, which is unchanged; the disk may have no space left")))
        }
        (STAGING_FAILED, _) if said.is_empty() => unmade(Problem::new(format!(
            "the new content of {path} does not have the expected SHA-256, so it was not put in place"
        ))),
        (STAGING_FAILED, _) => unmade(Problem::new(format!("cannot write {path}, which is unchanged"))),
        (_, Some(made)) => (Reached::Renaming(made), Problem::new(format!("cannot change {path}"))),
        _ => (Reached::Unknown, Problem::new(format!("the change to {path} was killed on the host"))),
    };
    Err(WriteFailure { reached, problem: problem.evidence(said.lines().map(String::from)) })
}
