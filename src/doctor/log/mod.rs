//! Reduces logs, in one pass and bounded memory, to the records that rules care about and to their structure.

mod digest;
mod installation;
mod meaning;
mod owner;
mod pattern;
mod pulls;

use std::cell::LazyCell;
use std::collections::HashMap;
use std::io::{self, Read};

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;

use super::Id;
use super::rule::Role;
use crate::base::limits;
use crate::logs::{
    Calendar, Ending, FADED_SECONDS, Joiner, Known, Level, Lifecycle, Line, Record, Signs, Stamp, Starts, each_line,
    pipelined,
};
pub use digest::{Clue, Digest, Hit};
use meaning::{CATALOGUE, Meaning};
use owner::{Described, Owner, is_before_pod_start, logged_pod};
use pattern::{Found, LogPatterns};
pub use pulls::{Pull, is_own_image};
use pulls::{Pulls, image_in};

/// A rule, the origin of its records, and the image of a pull or the rule's `apart`.
type Key = (Id, String, Option<String>);

/// One thread writes to it for every record, so it shares no cache line with what the other thread uses.
#[repr(align(128))]
pub struct Scanner {
    patterns: &'static LogPatterns<Meaning>,
    calendar: Calendar,
    hits: IndexMap<Key, Hit, RandomState>,
    /// For each rule with `after` and each origin, the record that has fitted it.
    preceding: HashMap<(Id, String), String>,
    described: Described,
    /// The pod whose log is being read, if a pasted `kubectl logs` has said so.
    pod: Option<(String, Owner)>,
    starts: Starts,
    pulls: Pulls,
    digest: Digest,
    /// Of RKE2's last start and exit, and of the last record.
    started: Stamp,
    exited: Stamp,
    last: Stamp,
    /// The last one that has a year.
    dated: Stamp,
}

/// What a log turned out to consist of.
#[derive(Default)]
pub struct Lines {
    pub all: usize,
    pub not_utf8: usize,
    pub with_nul: usize,
    /// Records with a time, a level or another mark of a log.
    pub formatted: usize,
    pub is_tar: bool,
}

impl Scanner {
    pub fn saved() -> Self {
        Self {
            patterns: &CATALOGUE,
            calendar: Calendar::utc(),
            hits: IndexMap::default(),
            preceding: HashMap::new(),
            described: Described::default(),
            pod: None,
            starts: Starts::default(),
            pulls: Pulls::default(),
            digest: Digest::default(),
            started: Stamp::default(),
            exited: Stamp::default(),
            last: Stamp::default(),
            dated: Stamp::default(),
        }
    }

    pub fn live(calendar: Calendar) -> Self {
        Self { calendar, digest: Digest { live: true, end: Some(calendar.now), ..Digest::default() }, ..Self::saved() }
    }

    #[cfg(test)]
    pub fn without_catalogue() -> Self {
        Self { patterns: Box::leak(Box::new(LogPatterns::new([]))), ..Self::saved() }
    }

    /// `log` names what is read.
    pub fn read(&mut self, log: &str, reader: impl Read) -> io::Result<(Lines, Ending)> {
        self.digest.logs.push(log.to_owned());
        self.pod = None;
        let (mut joiner, mut lines) = (Joiner::default(), Lines::default());
        let join = |pass_on: &mut dyn FnMut(&Record)| {
            let mut take = |record: &Record| {
                lines.formatted += usize::from(record.is_formatted);
                pass_on(record)
            };
            let ending = each_line(reader, |text| {
                let line = Line::new(text);
                if !line.is_printable {
                    lines.is_tar |= lines.all == 0 && text.contains("\0ustar");
                    lines.not_utf8 += usize::from(text.contains('\u{fffd}'));
                    lines.with_nul += usize::from(text.contains('\0'));
                }
                lines.all += usize::from(!text.is_empty());
                joiner.push(line, &mut take);
            });
            joiner.flush(&mut take);
            ending
        };
        let ending = pipelined(join, self.patterns.searcher(), move |record, found| self.take(log, record, found))?;
        Ok((lines, ending?))
    }

    /// Records from before `since` are left out.
    pub fn read_text(&mut self, log: &str, text: &str, since: Option<Timestamp>) {
        let (mut joiner, mut is_recent, calendar) = (Joiner::default(), true, self.calendar);
        let mut search = self.patterns.searcher();
        let mut take = |record: &Record| {
            // A record with no time, such as the `Error:` of a program that exits, is as old as the one before it.
            is_recent = since.zip(calendar.read(record.time)).map_or(is_recent, |(since, time)| time >= since);
            if is_recent {
                self.take(log, record, search(record));
            }
        };
        text.lines().for_each(|line| joiner.push(Line::new(line), &mut take));
        joiner.flush(&mut take);
    }

    fn take(&mut self, log: &str, record: &Record, Found { signs, meanings }: Found<Meaning>) {
        let origin = if self.digest.live || record.host.is_empty() { log } else { record.host };
        self.last.update(record.time);
        self.dated.update_if_dated(record.time);
        if record.is_command || !record.host.is_empty() {
            let pod = record.is_command.then(|| logged_pod(record.message)).flatten();
            self.pod = pod.map(|(name, owner)| (name.to_owned(), owner));
        }
        signs.event.into_iter().for_each(|event| self.follow(event, origin, record));
        self.digest.installation.read(record, signs.event);
        let is_routine = meanings.is_empty() && !matches!(self.pod, Some((_, Owner::User)));
        let known = if is_routine { Some(Known::No) } else { self.apply_rules(log, origin, record, signs, &meanings) };
        if let Some(known) = known {
            self.starts.take(origin, self.pod.as_ref().map_or(log, |(name, _)| name), record, signs, known);
        }
    }

    /// None for a record that is only about a user's application.
    fn apply_rules(
        &mut self,
        log: &str,
        origin: &str,
        record: &Record,
        signs: Signs,
        meanings: &[&Meaning],
    ) -> Option<Known> {
        let (mut shown, mut is_noise) = (IndexSet::<Id, RandomState>::default(), false);
        let named_owner = LazyCell::new(|| Owner::named_in(record.message));
        for &meaning in meanings {
            match *meaning {
                Meaning::NamesPod => self.described.read_name(record.message),
                Meaning::HintsAtPod => self.described.read_hint(record.message),
                Meaning::PodStarted => self.end(|_, hit| hit.lines.iter().all(|line| is_before_pod_start(line))),
                Meaning::Shows(id) if id.rule().of_workload && !self.may_be_workload(id, *named_owner) => {}
                Meaning::Shows(id) if id.rule().after.is_empty() => _ = shown.insert(id),
                Meaning::Shows(id) => shown.extend(self.preceding.contains_key(&(id, origin.into())).then_some(id)),
                Meaning::ShowsIn(id, name) if record.program == name || log.contains(name) => _ = shown.insert(id),
                Meaning::ShowsIn(..) => {}
                Meaning::Precedes(_) if self.preceding.len() >= limits::LOG_SUBJECTS => {}
                Meaning::Precedes(id) => _ = self.preceding.insert((id, origin.into()), record.headline().into()),
                Meaning::Ends(ended) => {
                    let is_apart = |about: &Option<String>| about.is_some() && *about == ended.rule().apart;
                    self.end(|(id, from, about), _| *id == ended && from == origin && !is_apart(about))
                }
                Meaning::Noise => is_noise = true,
                Meaning::Clue(clue) => _ = self.digest.clues.insert(clue, record.message.into()),
                Meaning::PullBegun => self.pulls.begin(origin, record),
                Meaning::PullSucceeded => self.end_successful_pull(record),
                Meaning::PullFailed => image_in(record.message).into_iter().for_each(|image| self.pulls.end(image)),
                Meaning::RuntimePulled => {
                    self.pulls.0.retain(|image, _| !image.contains("rke2-runtime"));
                    self.end(|_, hit| hit.lines.iter().all(|line| line.contains("image from endpoint")));
                }
            }
        }
        let is_symptom = |id: &Id| id.rule().role == Role::Symptom;
        if is_noise || shown.iter().any(|id| !id.rule().fallback && !is_symptom(id)) {
            shown.retain(|id| !id.rule().fallback);
        }
        // An application may fail in any way, so only a message that a rule knows points from its log at the node.
        if matches!(self.pod, Some((_, Owner::User))) {
            shown.retain(|id| !id.rule().fallback && !is_symptom(id) && !id.rule().blocks_start);
            if shown.is_empty() {
                if record.level >= Level::Error || signs.has_class {
                    self.record(Id::WorkloadFailing, origin, record);
                }
                return None;
            }
        }
        let known = match () {
            _ if !shown.iter().all(is_symptom) => Known::Cause,
            _ if is_noise => Known::Noise,
            _ if shown.is_empty() => Known::No,
            _ => Known::Symptom,
        };
        let is_refined = |id: &Id| shown.iter().any(|other| other.rule().instead_of.contains(id));
        for &id in shown.iter().filter(|id| !is_refined(id) && (known == Known::Symptom || !is_symptom(id))) {
            self.record(id, origin, record);
        }
        Some(known)
    }

    /// A fallback's patterns are broad, so it needs to know that the pod is a user's.
    fn may_be_workload(&self, id: Id, named: Option<Owner>) -> bool {
        let owner = named.unwrap_or(self.described.0);
        owner == Owner::User || owner == Owner::Unknown && !id.rule().fallback
    }

    fn follow(&mut self, event: Lifecycle, origin: &str, record: &Record) {
        match event {
            Lifecycle::Starting(program) if program.is_supervisor() => {
                self.started = Stamp::new(record.time);
                // Warnings about the configuration come before the line by which RKE2 itself announces the start.
                let is_earlier = |hit: &Hit| record.level == Level::Unmarked || hit.level != Level::Warning;
                let own = self.hits.iter_mut().filter(|((_, from, _), hit)| from == origin && is_earlier(hit));
                own.for_each(|(_, hit)| hit.restarted = true);
            }
            // systemd's own line may come after the fatal error of the same start.
            Lifecycle::Up(program) if program.is_supervisor() => {
                let is_own = record.message.contains("up and running");
                self.end(|(id, from, _), hit| from == origin && (hit.restarted || is_own && id.rule().blocks_start))
            }
            Lifecycle::Exited(program) if program.is_supervisor() => self.exited.update(record.time),
            _ => {}
        }
    }

    fn record(&mut self, id: Id, origin: &str, record: &Record) {
        let (crowded, image) = (self.hits.len() >= limits::LOG_SUBJECTS, image_in(record.message));
        let about = id.rule().apart.as_deref().filter(|text| record.message.contains(text)).or(image);
        let key = (id, origin.to_owned(), about.filter(|_| !crowded).map(String::from));
        let (key, origins) = match crowded && !self.hits.contains_key(&key) {
            true => ((id, String::new(), None), IndexSet::new()),
            false => (key, IndexSet::from([origin.to_owned()])),
        };
        let preceding = self.preceding.get(&(id, key.1.clone())).filter(|line| *line != record.headline());
        let one = Hit {
            of_own_image: image.map_or(record.message.contains("/rancher/"), is_own_image),
            count: record.times(),
            level: record.level,
            place: self.starts.records(),
            times: Some([Stamp::new(record.time), Stamp::new(record.time)]).filter(|_| !record.time.is_empty()),
            lines: vec![self.digest.quoted(origin, record.headline())],
            preceding: preceding.map(|line| self.digest.quoted(origin, line)),
            origins,
            ..Hit::default()
        };
        let hit = self.hits.entry(key).or_default();
        let mut silence = || {
            let calendar = self.calendar.around(&Stamp::new(record.time));
            hit.age(calendar, calendar.read(record.time))
        };
        if id.rule().repeats_within.is_some_and(|most| silence() > most) {
            *hit = Hit::default();
        }
        hit.absorb(one);
    }

    fn end(&mut self, is_over: impl Fn(&Key, &Hit) -> bool) {
        for ((id, ..), hit) in self.hits.extract_if(.., |key, hit| is_over(key, hit)) {
            self.digest
                .recovered
                .extend((id.rule().role == Role::Cause && hit.count >= id.rule().at_least).then_some(id));
        }
    }

    fn end_successful_pull(&mut self, record: &Record) {
        let Some(image) = image_in(record.message) else { return };
        self.pulls.end(image);
        // An endpoint that failed does not matter if the next one had the image.
        let passed_over = |hit: &Hit| hit.lines.iter().all(|line| line.contains("trying next host"));
        self.hits.retain(|(.., about), hit| about.as_deref() != Some(image) && !passed_over(hit));
    }

    /// For a log of several days that was saved at a known time: only its last hour counts.
    pub fn finish_recent(mut self, saved: Timestamp) -> Digest {
        self.calendar.now = saved;
        let calendar = self.calendar.around(&self.last).around(&self.dated);
        let end = self.last.read(calendar);
        self.hits.retain(|_, hit| hit.age(calendar, end) <= FADED_SECONDS);
        self.finish()
    }

    pub fn finish(self) -> Digest {
        let Self { calendar, hits, starts, mut pulls, mut digest, started, exited, last, dated, .. } = self;
        let calendar = if digest.live { calendar } else { calendar.around(&last).around(&dated) };
        digest.reading = starts.finish(calendar, digest.end);
        (digest.started, digest.end) = (started.read(calendar), digest.end.or(last.read(calendar)));
        pulls.0.values_mut().for_each(|pull| pull.started = pull.stamp.read(calendar));
        // containerd ends with RKE2.
        pulls.0.retain(|_, pull| pull.started.is_none() || pull.started >= exited.read(calendar).max(digest.started));
        for ((id, _, image), mut hit) in hits {
            let (rule, age) = (id.rule(), hit.age(calendar, digest.end));
            let is_recent = if digest.live { age <= rule.fresh_for } else { age <= FADED_SECONDS || !rule.fades };
            if is_recent && (rule.apart.is_none() || hit.count >= rule.at_least) {
                // A retry of a failed pull is not reported as a pull in progress.
                image.iter().for_each(|image| pulls.end(image));
                digest.hits.entry(id).or_default().absorb(hit);
            }
        }
        digest.drop_unconfirmed();
        digest.recovered.retain(|id| !digest.hits.contains_key(id));
        Digest { pulls: pulls.0.into_values().collect(), ..digest }
    }
}
