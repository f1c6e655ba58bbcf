//! What is left of some logs once they have been read.

use std::collections::HashMap;
use std::iter::zip;

use indexmap::IndexSet;
use jiff::Timestamp;

use super::Pull;
use super::installation::Installation;
use crate::doctor::Id;
use crate::logs::{Calendar, Effect, Failure, Level, Reading, START_SECONDS, Stamp};

/// Lines that one rule quotes.
const QUOTED: usize = 3;

/// A line that is no fault, and tells one fault from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Clue {
    PodResolver,
    RegistriesFile,
    Balancer,
    ProbeWithoutCa,
}

/// The lines that fit one rule.
#[derive(Clone, Debug, Default)]
pub struct Hit {
    pub count: u64,
    /// Of the last line: its level, and how many records came before it.
    pub(super) level: Level,
    pub place: u64,
    /// Of the first line and the last, and the seconds between them once the log has been read.
    pub(super) times: Option<[Stamp; 2]>,
    pub span: i64,
    /// The latest that differ in more than their numbers.
    pub lines: Vec<String>,
    /// The earlier line that a rule with `after` needs.
    pub preceding: Option<String>,
    /// Hosts for a saved log, and the names of the logs for a live host.
    pub origins: IndexSet<String>,
    /// One of the lines is about an image that RKE2 or Rancher needs.
    pub of_own_image: bool,
    /// RKE2 has been started again since.
    pub(super) restarted: bool,
}

impl Hit {
    pub fn says(&self, fragment: &str) -> bool {
        self.lines.iter().any(|line| line.contains(fragment))
    }

    /// It has gone on for longer than it would in a start.
    pub fn is_lasting(&self) -> bool {
        self.span >= START_SECONDS
    }

    /// Seconds from the last line to `end`. Also works out the span.
    pub(super) fn age(&mut self, calendar: Calendar, end: Option<Timestamp>) -> i64 {
        let seconds = |from: Option<Timestamp>, to: Option<Timestamp>| Some(to?.as_second() - from?.as_second());
        let [first, last] = self.times.as_ref().map_or([None; 2], |times| times.each_ref().map(|it| it.read(calendar)));
        self.span = seconds(first, last).unwrap_or(0);
        seconds(last, end).unwrap_or(0)
    }

    pub(super) fn absorb(&mut self, later: Self) {
        (self.count, self.level, self.place) = (self.count + later.count, later.level, later.place);
        self.span = self.span.max(later.span);
        self.times = match (self.times.take(), later.times) {
            (Some([first, _]), Some([_, last])) => Some([first, last]),
            (earlier, later) => earlier.or(later),
        };
        self.preceding = later.preceding.or(self.preceding.take());
        self.origins.extend(later.origins);
        self.restarted = false;
        self.of_own_image |= later.of_own_image;
        for line in later.lines {
            self.lines.retain(|old| !differ_only_in_numbers(old, &line));
            self.lines.push(line);
        }
        self.lines.drain(..self.lines.len().saturating_sub(QUOTED));
    }
}

/// Whether the lines are the same without the words that hold a digit.
fn differ_only_in_numbers(one: &str, other: &str) -> bool {
    let is_gap = |byte: &u8| matches!(byte, b' ' | b'"');
    let mut rests = [one, other].map(|line| Some(line.as_bytes()));
    loop {
        // A repeated line is mostly the same bytes, and those need not be split into words.
        if let [Some(one), Some(other)] = rests {
            let same = 8 * zip(one.as_chunks::<8>().0, other.as_chunks().0).take_while(|(a, b)| a == b).count();
            let start = one[..same].iter().rposition(is_gap).map_or(0, |gap| gap + 1);
            rests = [Some(&one[start..]), Some(&other[start..])];
        }
        let [one, other] = rests.each_mut().map(|rest| {
            loop {
                let mut parts = (*rest)?.splitn(2, is_gap);
                let word = parts.next()?;
                *rest = parts.next();
                if !word.iter().any(u8::is_ascii_digit) {
                    break Some(word);
                }
            }
        });
        if one != other || one.is_none() {
            return one == other;
        }
    }
}

#[derive(Default)]
pub struct Digest {
    pub(super) hits: HashMap<Id, Hit>,
    pub(super) clues: HashMap<Clue, String>,
    pub pulls: Vec<Pull>,
    /// Causes that a later line showed to be over.
    pub recovered: IndexSet<Id>,
    /// When RKE2 last began to start, if the log shows that.
    pub started: Option<Timestamp>,
    /// Now on a live host; otherwise the time of the last line.
    pub end: Option<Timestamp>,
    pub live: bool,
    /// The names of the saved logs.
    pub logs: Vec<String>,
    pub reading: Reading,
    pub installation: Installation,
}

impl Digest {
    pub fn hit(&self, id: Id) -> Option<&Hit> {
        self.hits.get(&id)
    }

    /// Drops the hits with fewer records than their rule needs, unless a saved log shows that they last or do harm.
    pub(super) fn drop_unconfirmed(&mut self) {
        let harm = self.reading.failures.first().filter(|failure| failure.effect != Effect::Passing && !self.live);
        let is_confirmed = |id: Id, hit: &Hit| {
            let has_consequence = id.rule().explains.iter().any(|effect| self.hits.contains_key(effect));
            let shows_harm =
                |harm: &Failure| hit.lines.contains(&harm.line) || harm.effect == Effect::Exited && has_consequence;
            hit.count >= id.rule().at_least || !self.live && hit.is_lasting() || harm.is_some_and(shows_harm)
        };
        let unconfirmed: Vec<Id> =
            self.hits.iter().filter(|(id, hit)| !is_confirmed(**id, hit)).map(|(id, _)| *id).collect();
        self.hits.retain(|id, _| !unconfirmed.contains(id));
    }

    /// A live host has several logs, so a line is quoted with the name of its own.
    pub fn quoted(&self, origin: &str, line: &str) -> String {
        if self.live { format!("{origin}: {line}") } else { line.to_owned() }
    }

    pub fn clue(&self, clue: Clue) -> Option<&str> {
        self.clues.get(&clue).map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(2048))]

        #[test]
        fn skipping_equal_bytes_changes_no_comparison(parts in vec(("[ab \"]{0,20}", "( 1|1 |a)?", "( 22|1 )?"), 0..4)) {
            let one: String = parts.iter().map(|(shared, own, _)| format!("{shared}{own}")).collect();
            let other: String = parts.iter().map(|(shared, _, own)| format!("{shared}{own}")).collect();
            let [words, others] = [&one, &other].map(|line| line.split([' ', '"']).filter(|word| !word.contains(['1', '2'])));
            prop_assert_eq!(differ_only_in_numbers(&one, &other), words.eq(others));
        }
    }
}
