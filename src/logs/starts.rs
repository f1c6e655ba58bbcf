//! Follows the starts of each program in a log, and keeps the errors that may have ended or blocked one.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::hint::select_unpredictable;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use jiff::Timestamp;

use super::signs::Tone;
use super::verdict::{self, Failure};
use super::{Calendar, Level, Lifecycle, Program, Record, Signs, Stamp};
use crate::base::limits;

/// Programs of a whole syslog that may speak of a node, besides its own.
const BYSTANDERS: [&str; 10] =
    ["systemd", "sh", "bash", "journal", "kernel", "dockerd", "cri-dockerd", "rancher", "rancherd", "cloud-init"];

/// What the caller's own rules make of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Known {
    No,
    Symptom,
    Noise,
    Cause,
}

#[derive(Default)]
pub struct Starts {
    sources: Sources,
    errors: HashMap<u64, Error>,
    reading: Reading,
}

#[derive(Default)]
pub struct Reading {
    /// The likeliest cause is first.
    pub failures: Vec<Failure>,
    /// Where RKE2 or k3s was stopped on purpose and not started again: the origin and the line.
    pub stops: Vec<(String, String)>,
    /// The last start of RKE2 or k3s has neither come up nor ended.
    pub is_starting: bool,
    pub is_up: bool,
    /// Some program has started within the log.
    pub has_start: bool,
    pub records: u64,
    /// Records that have the form of a log, and are from no unrelated program.
    pub understood: u64,
    pub unrelated: u64,
}

pub(super) type Sources = IndexMap<String, Source, RandomState>;

/// One host or one log.
#[derive(Default)]
pub(super) struct Source {
    pub now: Moment,
    pub programs: IndexMap<Program, Runs>,
    /// The program that announced itself last.
    speaker: Option<Program>,
    /// The line by which it was asked to stop. What fails after that is part of stopping.
    stop: Option<String>,
    /// `systemctl status` says that the unit runs, whatever the lines below it show of earlier starts.
    pub is_running: bool,
}

/// A place in a source.
#[derive(Clone, Default)]
pub(super) struct Moment {
    /// How many records there had been, how many of them without a failure, and how many with a success.
    pub records: u64,
    pub routine: u64,
    pub successes: u64,
    pub time: Stamp,
}

/// What one program has last done.
#[derive(Default)]
pub(super) struct Runs {
    pub start: Moment,
    pub up: Moment,
    /// These two count records.
    pub exit: u64,
    pub failed_start: u64,
    /// How many starts in a row came up and then ended.
    pub crashes: u32,
}

/// Records that differ only in their numbers and ids.
pub(super) struct Error {
    pub source: usize,
    pub program: Option<Program>,
    pub level: Level,
    pub known: Known,
    /// The latest.
    pub line: String,
    pub count: u64,
    pub first: Moment,
    pub last: Moment,
}

impl Starts {
    /// `origin` is a host, or else `log`, which is the name of the file, unit or pod.
    pub fn take(&mut self, origin: &str, log: &str, record: &Record, signs: Signs, known: Known) {
        self.reading.records += 1;
        let named = Program::named(record.program);
        if named.is_none() && !record.program.is_empty() && !BYSTANDERS.contains(&record.program) {
            return self.reading.unrelated += 1;
        }
        self.reading.understood += u64::from(record.is_formatted);
        let origin =
            if self.sources.len() < limits::LOG_SUBJECTS || self.sources.contains_key(origin) { origin } else { "" };
        let index = self
            .sources
            .get_index_of(origin)
            .unwrap_or_else(|| self.sources.insert_full(origin.into(), Source::default()).0);
        let source = &mut self.sources[index];
        source.now.records += 1;
        source.now.time.update(record.time);
        let event = signs.event.or_else(|| source.read_status(record));
        let level = match event {
            _ if event.is_some_and(|event| !source.follow(event, record)) => None,
            Some(Lifecycle::Exited(_)) => Some(Level::Fatal),
            _ if source.stop.is_some() => None,
            _ => source.severity_of(record, signs, known),
        };
        let Some(level) = level else { return };
        if self.errors.len() >= limits::LOG_ERRORS {
            self.forget_the_oldest();
        }
        let source = &self.sources[index];
        let program = || match event {
            Some(Lifecycle::Exited(program)) => Some(program),
            _ => named
                .or(source.speaker.filter(|program| program.is_supervisor()))
                .or_else(|| Program::marked_in(record.message))
                .or_else(|| Program::named(log.rsplit('/').next()?))
                .or(source.speaker),
        };
        let error = self.errors.entry(shape(index, record.headline())).or_insert_with(|| Error {
            source: index,
            program: program(),
            level,
            known,
            line: String::new(),
            count: 0,
            first: source.now.clone(),
            last: Moment::default(),
        });
        record.headline().clone_into(&mut error.line);
        error.count += record.times();
        error.last.clone_from(&source.now);
    }

    pub fn records(&self) -> u64 {
        self.reading.records
    }

    fn forget_the_oldest(&mut self) {
        let age = |error: &Error| self.sources[error.source].now.records - error.last.records;
        let mut ranked: Vec<_> =
            self.errors.iter().map(|(key, error)| (error.level != Level::Fatal, age(error), *key)).collect();
        ranked.sort_unstable();
        ranked[limits::LOG_ERRORS / 2..].iter().for_each(|(.., key)| drop(self.errors.remove(key)));
    }

    /// `now` is given for a live host. A saved log is judged as of its last line.
    pub fn finish(self, calendar: Calendar, now: Option<Timestamp>) -> Reading {
        let Self { sources, errors, mut reading } = self;
        for (origin, source) in &sources {
            let supervisors = || source.programs.iter().filter(|(program, _)| program.is_supervisor());
            reading.stops.extend(source.stop.clone().map(|line| (origin.clone(), line)));
            reading.is_starting |= source.stop.is_none() && supervisors().any(|(_, runs)| runs.is_starting());
            reading.has_start |= !source.programs.is_empty();
            reading.is_up |= source.is_running || source.programs.values().any(|runs| runs.up.records > runs.exit);
        }
        Reading { failures: verdict::failures(&sources, errors.into_values().collect(), calendar, now), ..reading }
    }
}

impl Runs {
    pub fn is_starting(&self) -> bool {
        self.start.records > self.up.records.max(self.exit)
    }
}

impl Source {
    /// The head of `systemctl status` names the unit, and gives its state on a later line.
    fn read_status(&mut self, record: &Record) -> Option<Lifecycle> {
        if let Some(unit) = record.message.strip_prefix(['●', '×', '○']) {
            self.speaker = Program::named(unit.trim_start());
        }
        let state = record.message.strip_prefix("Active: ")?;
        self.is_running = state.starts_with("active ");
        let has_failed = state.starts_with("failed") || state.starts_with("activating (auto-restart)");
        let event = if state.starts_with("activating (start") { Lifecycle::Starting } else { Lifecycle::Exited };
        self.speaker.filter(|_| has_failed || state.starts_with("activating")).map(event)
    }

    /// Returns whether the record is still to be judged as an error.
    fn follow(&mut self, event: Lifecycle, record: &Record) -> bool {
        let now = &self.now;
        match event {
            Lifecycle::Starting(program) => {
                let runs = self.programs.entry(program).or_default();
                runs.crashes *= u32::from(self.stop.take().is_none());
                runs.start.clone_from(now);
                self.speaker =
                    self.speaker.filter(|it| it.is_supervisor() && !program.is_supervisor()).or(Some(program));
            }
            Lifecycle::Up(program) => self.programs.entry(program).or_default().up.clone_from(now),
            Lifecycle::Stopping => self.stop = Some(record.message.to_owned()),
            Lifecycle::Exited(_) if self.stop.is_some() => {}
            Lifecycle::Exited(program) => {
                let runs = self.programs.entry(program).or_default();
                // systemd reports one exit in several lines.
                if runs.exit < runs.start.records.max(runs.up.records) {
                    runs.crashes = if runs.up.records > runs.exit { runs.crashes + 1 } else { 0 };
                }
                (runs.exit, runs.failed_start) = (now.records, runs.start.records);
                return true;
            }
        }
        self.now.routine += 1;
        false
    }

    /// None for a record that reports no failure.
    fn severity_of(&mut self, record: &Record, signs: Signs, known: Known) -> Option<Level> {
        let says = |words| record.message.contains(words);
        let level = match record.level {
            Level::Error | Level::Fatal if says("context canceled") && !says("failed to") => return None,
            // logrus panics with the address of the record that it has just written.
            Level::Fatal if says("panic: (*logrus.Entry)") => return None,
            Level::Fatal => return Some(Level::Fatal),
            Level::Error if signs.has_last_words => return Some(Level::Fatal),
            _ if known == Known::Noise || record.has_lapsed() => return None,
            // The other side of a stream has gone away, as it does whenever a client or a container ends.
            _ if signs.has_hang_up && record.level != Level::Info => return None,
            Level::Error => return Some(Level::Error),
            Level::Warning if record.is_event => return Some(Level::Error),
            // The system agent passes on what the commands of a plan print.
            Level::Info if signs.has_class && says(":stderr]: ") => Level::Unmarked,
            level => level,
        };
        // What has no level was written straight to stderr, and few such lines are routine.
        let is_classed = level == Level::Unmarked && signs.has_class;
        match if is_classed { Tone::Failure } else { signs.tone } {
            // The other lines of `systemctl status`, and systemd's about other units, only look like errors.
            Tone::Failure
                if says("(code=") && !is_classed || record.program == "systemd" && !says("rke2") && !says("k3s") =>
            {
                None
            }
            // Kubernetes marks as an error whatever it cannot live with.
            Tone::Failure if record.is_klog() => None,
            Tone::Failure if level == Level::Unmarked && record.is_kernel() && !is_classed => None,
            Tone::Failure => Some(level),
            tone => {
                self.now.successes += u64::from(matches!(tone, Tone::Success));
                self.now.routine += u64::from(record.level != Level::Unmarked);
                None
            }
        }
    }
}

/// Leaves out every word with a digit in it.
fn shape(source: usize, message: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    source.hash(&mut hasher);
    let (mut kept, mut length, mut word_start, mut has_digit) = (vec![0; message.len()], 0, 0, false);
    // Words end at random, so a branch for each would mostly be mispredicted.
    for byte in message.bytes() {
        let ends_word = matches!(byte, b' ' | b',' | b'"');
        kept[length] = byte;
        has_digit |= byte.is_ascii_digit();
        length = select_unpredictable(has_digit, word_start, length + usize::from(!ends_word));
        word_start = select_unpredictable(ends_word, length, word_start);
        has_digit &= !ends_word;
    }
    hasher.write(&kept[..length]);
    hasher.finish()
}
