//! What is left of some logs once they have been read.

use std::collections::HashMap;

use indexmap::IndexSet;
use jiff::Timestamp;

use super::Pull;

/// Lines that one rule quotes.
const QUOTED: usize = 3;

/// A line that is no fault, and tells one fault from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Clue {
    PodResolver,
    RegistriesFile,
    Balancer,
    FirstTunnel,
    ProbeWithoutCa,
}

/// The lines that fit one rule.
#[derive(Clone, Debug, Default)]
pub struct Hit {
    pub count: u64,
    /// How often a line said again what an earlier one had.
    pub repeats: u64,
    pub(super) first: Option<Timestamp>,
    pub(super) last: Option<Timestamp>,
    /// The latest that differ in more than their numbers.
    pub lines: Vec<String>,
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

    /// Seconds from the first line to the last.
    pub fn span(&self) -> i64 {
        self.first.zip(self.last).map_or(0, |(first, last)| last.as_second() - first.as_second())
    }

    pub(super) fn absorb(&mut self, later: Self) {
        self.count += later.count;
        self.repeats += later.repeats;
        (self.first, self.last) = (self.first.or(later.first), later.last.max(self.last));
        self.origins.extend(later.origins);
        self.restarted = false;
        self.of_own_image |= later.of_own_image;
        for line in later.lines {
            let shape = |text: &'_ str| text.bytes().filter(|byte| !byte.is_ascii_digit()).collect::<Vec<_>>();
            let new = shape(&line);
            self.repeats += self.lines.extract_if(.., |old| shape(old) == new).count() as u64;
            self.lines.push(line);
        }
        self.lines.drain(..self.lines.len().saturating_sub(QUOTED));
    }
}

#[derive(Default)]
pub struct Digest {
    pub(super) hits: HashMap<&'static str, Hit>,
    pub(super) clues: HashMap<Clue, String>,
    pub pulls: Vec<Pull>,
    /// Causes that a later line showed to be over.
    pub recovered: IndexSet<&'static str>,
    /// When RKE2 last began to start, if the log shows that.
    pub started: Option<Timestamp>,
    /// Now on a live host; otherwise the time of the last line.
    pub end: Option<Timestamp>,
    pub live: bool,
}

impl Digest {
    pub fn hit(&self, id: &str) -> Option<&Hit> {
        self.hits.get(id)
    }

    pub fn clue(&self, clue: Clue) -> Option<&str> {
        self.clues.get(&clue).map(String::as_str)
    }
}
