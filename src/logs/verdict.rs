//! Decides which errors of a log ended the last start, which are blocking it, and which have passed.

use std::cmp::Reverse;

use jiff::Timestamp;

use super::starts::{Error, Known, Runs, Source, Sources};
use super::{Calendar, Cause, Class, Level, Program, Stamp};

/// How long a start may take before that is a failure.
pub const START_SECONDS: i64 = 300;
/// After this silence, an error that ended nothing is left out.
pub const FADED_SECONDS: i64 = 3600;
/// An error that is logged this often is being retried in vain.
const REPEATS: u64 = 3;
/// Retries come at least this often. An error that is rarer has had a new occasion each time.
const RETRY_SECONDS: i64 = 1000;
/// A log this short was chosen by somebody for the error at its end.
const EXCERPT_RECORDS: u64 = 60;
/// How many records may lie between an exit and the error that explains it.
const RECORDS_BEFORE_EXIT: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Exited,
    Blocking,
    /// Nothing shows that it lasts.
    Passing,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub origin: String,
    pub program: Option<Program>,
    pub effect: Effect,
    pub known: Known,
    pub line: String,
    pub cause: Cause,
}

/// A source as of its end.
struct Judge<'s> {
    source: &'s Source,
    calendar: Calendar,
    end: Option<Timestamp>,
}

pub(super) fn failures(
    sources: &Sources,
    errors: Vec<Error>,
    calendar: Calendar,
    now: Option<Timestamp>,
) -> Vec<Failure> {
    let judged = |error: Error| {
        let (origin, source) = sources.get_index(error.source)?;
        let calendar = if now.is_some() { calendar } else { calendar.around(&source.now.time) };
        let (judge, cause) =
            (Judge { source, calendar, end: now.or(source.now.time.read(calendar)) }, Cause::of(&error.line));
        Some((origin, judge.effect(&error, &cause), cause, error))
    };
    let judged: Vec<_> = errors.into_iter().filter_map(judged).collect();
    // A program that ends with no more than a helper's exit status has passed on the helper's message just before.
    let vague_exits: Vec<_> = (judged.iter())
        .filter(|(_, effect, cause, _)| *effect == Some(Effect::Exited) && cause.is_vague())
        .map(|(.., error)| (error.source, error.last.records))
        .collect();
    let mut found = Vec::new();
    for (origin, effect, cause, error) in judged {
        let (is_lasting, at) = (cause.class.is_some_and(Class::is_lasting), error.last.records);
        let explains = |&(source, exit): &_| source == error.source && (at..=at + RECORDS_BEFORE_EXIT).contains(&exit);
        let effect = match effect {
            None | Some(Effect::Passing) if is_lasting && vague_exits.iter().any(explains) => Effect::Exited,
            None => continue,
            Some(effect) => effect,
        };
        let is_vague = cause.is_vague() || error.known == Known::Symptom && !is_lasting;
        let rank = (effect == Effect::Passing, is_vague, effect, error.level != Level::Fatal, !is_lasting);
        let place = (error.source, Reverse(error.last.records));
        let Error { program, known, line, .. } = error;
        found.push(((rank, place), Failure { origin: origin.clone(), program, effect, known, line, cause }));
    }
    found.sort_by_key(|(order, _)| *order);
    found.into_iter().map(|(_, failure)| failure).collect()
}

impl Judge<'_> {
    fn effect(&self, error: &Error, cause: &Cause) -> Option<Effect> {
        let at = error.last.records;
        let mut failed = self.runs_of(error).filter(|runs| self.is_down(runs) && at >= runs.failed_start);
        let is_over = self.runs_of(error).any(|runs| runs.up.records.max(runs.failed_start) > at);
        if error.level == Level::Fatal {
            let has_since_run = self.source.is_running || self.age(&error.last.time) > Some(FADED_SECONDS);
            return (failed.next().is_some() || !is_over && !has_since_run).then_some(Effect::Exited);
        }
        if (is_error(error, cause) || cause.class.is_some())
            && failed.any(|runs| (at..=at + RECORDS_BEFORE_EXIT).contains(&runs.exit))
        {
            return Some(Effect::Exited);
        }
        // k3s logs for its kubelet and API server too, so their coming up ends its errors.
        let any_is_up =
            self.source.programs.iter().any(|(it, runs)| *it != Program::SystemAgent && runs.up.records > at);
        if is_over || any_is_up && error.program != Some(Program::SystemAgent) {
            return None;
        }
        match self.age(&error.last.time) {
            age if age > Some(FADED_SECONDS) => None,
            age if !self.has_ceased(error, age) && self.blocks(error, cause) => Some(Effect::Blocking),
            _ => (error.level == Level::Error && error.known == Known::No).then_some(Effect::Passing),
        }
    }

    fn blocks(&self, error: &Error, cause: &Cause) -> bool {
        let now = &self.source.now;
        let mut pending = self.runs_of(error).filter(|runs| runs.is_starting()).peekable();
        let is_pending = pending.peek().is_some();
        let is_young = pending.any(|runs| self.age(&runs.start.time).is_some_and(|age| age < START_SECONDS));
        // A log that shows nothing but failures was cut down to them by somebody.
        let is_error =
            is_error(error, cause) || now.routine == 0 && error.known == Known::No && is_go_error(&error.line);
        let is_last_word = (now.routine == error.last.routine || error.count > 1) && now.records <= EXCERPT_RECORDS;
        match cause.class {
            Some(class) if class.is_lasting() => {
                is_pending
                    || error.count > 1
                    || is_error && (error.level == Level::Error && class.is_no_consequence() || is_last_word)
            }
            _ if !is_pending && self.is_sporadic(error) => false,
            _ if error.line.contains("will retry: ") && is_last_word && error.count > 1 => true,
            _ if cause.is_vague() => {
                error.known == Known::No && is_error && !is_young && (is_last_word || error.count >= REPEATS)
            }
            None if !is_error => error.count >= REPEATS && is_pending && error.line.contains(": "),
            None if error.known == Known::Symptom => false,
            _ if error.count >= REPEATS => true,
            _ => error.known != Known::Symptom && is_error && is_last_word && !is_young,
        }
    }

    fn is_sporadic(&self, error: &Error) -> bool {
        let span = self.age(&error.first.time).zip(self.age(&error.last.time)).map(|(first, last)| first - last);
        error.count >= REPEATS && span.is_some_and(|span| span / (error.count as i64 - 1) > RETRY_SECONDS)
    }

    /// It has missed its turn, or the first success since it began has followed.
    fn has_ceased(&self, error: &Error, age: Option<i64>) -> bool {
        let (first, last, now) = (&error.first, &error.last, &self.source.now);
        let gaps = error.count.max(2) - 1;
        let is_overdue = match age.zip(self.age(&first.time)) {
            Some((age, began)) => age > 60.max(3 * (began - age) / gaps as i64) && now.routine > last.routine,
            None => now.routine - last.routine > 5 + 2 * (last.routine - first.routine) / gaps,
        };
        is_overdue || now.successes > last.successes && first.successes == last.successes
    }

    /// The runs of the error's own program, and of the one that it runs under.
    fn runs_of(&self, error: &Error) -> impl Iterator<Item = &Runs> {
        let own = error.program;
        let governs = move |program: Program| {
            own.is_none_or(|own| own == program || program.is_supervisor() && own != Program::SystemAgent)
        };
        self.source.programs.iter().filter(move |(program, _)| governs(**program)).map(|(_, runs)| runs)
    }

    /// A program that has twice ended soon after coming up will do so again.
    fn is_down(&self, runs: &Runs) -> bool {
        let is_looping = runs.crashes > 1 && self.age(&runs.up.time).is_none_or(|age| age < START_SECONDS);
        !self.source.is_running && (runs.exit > runs.up.records || is_looping)
    }

    fn age(&self, time: &Stamp) -> Option<i64> {
        Some(self.end?.as_second() - time.read(self.calendar)?.as_second())
    }
}

/// A line with no level is one if it has a class, or a chain and not the full stop of a sentence.
fn is_error(error: &Error, cause: &Cause) -> bool {
    let is_chain = error.line.contains(": ") && !error.line.contains(":  ") && !error.line.ends_with(['.', '?', ':']);
    error.level == Level::Error || error.level == Level::Unmarked && (cause.class.is_some() || is_chain)
}

/// It says what was tried, and gives a reason.
fn is_go_error(line: &str) -> bool {
    let attempt = ["ailed to ", "nable to ", "ould not ", "rror while ", "not ready: "]
        .iter()
        .filter_map(|words| line.find(words))
        .min();
    attempt.is_some_and(|at| line[at..].contains(": ") || line[at..].contains("error"))
        || [" error=", " err=", "\"error\":"].iter().any(|field| line.contains(field))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::logs::{failures_as_of, failures_in};

    const START: &str = "systemd[1]: Starting Lightweight Kubernetes...";
    const UP: &str = "k3s[2]: level=info msg=\"k3s is up and running\"";
    const FATAL: &str = "k3s[2]: level=fatal msg=\"the moon is full\"";
    const OTHER_FATAL: &str = "k3s[2]: level=fatal msg=\"the tide is out\"";
    const EXIT: &str = "systemd[1]: k3s.service: Main process exited, code=exited, status=1/FAILURE";
    const STOP: &str = "systemd[1]: Stopping Lightweight Kubernetes...";
    const ERROR: &str = "k3s[2]: level=error msg=\"the well is dry\"";
    const READ_ONLY: &str = "k3s[2]: level=info msg=\"Waiting; not ready: mkdir /a: read-only file system\"";
    const LOCAL: &str = "k3s[2]: level=error msg=\"dial tcp 127.0.0.1:2379: connect: connection refused\"";
    const ROUTINE: &str = "k3s[2]: level=info msg=\"Compacting\"";
    const SUCCESS: &str = "k3s[2]: level=info msg=\"Connected to the well\"";
    const KUBELET: &str = "k3s[2]: level=error msg=\"Kubelet exited: exit status 1\"";
    const QUOTED_UP: &str = "k3s[2]: level=error msg=\"never saw `k3s is up and running`\"";
    const HELPER: &str = "k3s[2]: level=warning msg=\"ip failed: Address already in use\"";
    const STATUS: &str = "k3s[2]: level=fatal msg=\"starting the network: exit status 2\"";
    const RETRY: &str = "rancherd[2]: level=info msg=\"failed to draw water, will retry: the rope is short\"";
    const BARE: &str = "k3s[2]: /a/k3s: exec format error";

    #[rustfmt::skip]
    #[test]
    fn the_last_start_decides() {
        use Effect::*;
        let cases: [(&[&str], _); 20] = [
            (&[START, FATAL, EXIT], Some((Exited, FATAL))),
            (&[START, FATAL, EXIT, START], Some((Exited, FATAL))),
            (&[START, FATAL, EXIT, START, UP], None),
            (&[START, OTHER_FATAL, EXIT, START, FATAL, EXIT], Some((Exited, FATAL))),
            (&[START, FATAL, UP, EXIT], Some((Exited, FATAL))),
            (&[START, UP, FATAL, EXIT, START, UP, FATAL, EXIT, START, UP], Some((Exited, FATAL))),
            (&[START, UP, FATAL, EXIT, START, UP], None),
            (&[START, FATAL, QUOTED_UP], Some((Exited, FATAL))),
            (&[START, BARE, EXIT], Some((Exited, BARE))),
            (&[START, ROUTINE, EXIT], Some((Exited, EXIT))),
            (&[UP, STOP, FATAL, EXIT], None),
            (&[START, READ_ONLY, UP, READ_ONLY], Some((Blocking, READ_ONLY))),
            (&[START, READ_ONLY, KUBELET], Some((Blocking, READ_ONLY))),
            (&[START, LOCAL, LOCAL, LOCAL], Some((Passing, LOCAL))),
            (&[ERROR, ROUTINE, ERROR, ROUTINE, ERROR, ROUTINE], Some((Blocking, ERROR))),
            (&[ERROR, ERROR, ERROR, SUCCESS], Some((Passing, ERROR))),
            (&[ROUTINE, RETRY, ROUTINE, RETRY], Some((Blocking, RETRY))),
            (&[HELPER, ROUTINE, STATUS], Some((Exited, HELPER))),
            (&[ERROR, ROUTINE], Some((Passing, ERROR))),
            (&["sshd[3]: fatal: no space left on device", "systemd[1]: a.service: Failed with result 'x'."], None),
        ];
        for (lines, expected) in cases {
            let log: String = (10..).zip(lines).map(|(second, line)| format!("Jan 02 03:04:{second} a {line}\n")).collect();
            let first = failures_in(&[("log", &log)]).into_iter().next().map(|failure| (failure.effect, failure.line));
            assert_eq!(first, expected.map(|(effect, line)| (effect, line.split_once("]: ").unwrap().1.into())), "{log}");
        }
    }

    #[test]
    fn an_error_that_comes_once_an_hour_blocks_nothing() {
        let effect = |stamp: fn(u32) -> String| {
            let log: String = (1..5).map(|step| format!("Jan 02 {} a {ERROR}\n", stamp(step))).collect();
            // On this day, half of the stamps would be more than a day ahead if they were of this year.
            let calendar = Calendar { now: "2027-01-01T02:30:00Z".parse().unwrap(), ..Calendar::utc() };
            failures_as_of(calendar, &[("log", &log)])[0].effect
        };
        assert_eq!(effect(|hour| format!("0{hour}:00:00")), Effect::Passing);
        assert_eq!(effect(|minute| format!("00:0{minute}:00")), Effect::Blocking);
    }
}
