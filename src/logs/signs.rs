//! What the words of a record say about its program, found in the same pass as the caller's own phrases.

use super::finder::{Finder, Lowercase};
use super::{Class, Lifecycle, Record, lifecycle};

const FAILURE_WORDS: [&str; 30] = [
    "ailed",
    "rror",
    "nable to",
    "annot ",
    "ould not",
    "ouldn't",
    "an't ",
    "not ready",
    "denied",
    "refused",
    "rejected",
    "no such",
    "No such",
    "not found",
    "nvalid",
    "ncorrect",
    "ncompatible",
    "mismatch",
    "does not",
    "not supported",
    "exceeded",
    "BackOff",
    "full",
    "failure",
    "x509",
    "left on",
    "not permitted",
    "too many",
    "of memory",
    "already in use",
];
/// Kubernetes, k3s and flannel log these as plain errors, and then exit.
const LAST_WORDS: [&str; 4] =
    ["\"command failed\"", "Shutdown request received", "Error registering network", "Failed to create SubnetManager"];
const HANG_UPS: [&str; 5] =
    ["broken pipe", "use of closed network connection", "stream closed", "file already closed", "closed fifo"];
const SUCCESS_WORDS: [&str; 7] =
    ["uccess", "Initialized ", "onnected to", "is now ", "stablished", "ecame ", "recovered"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Tone {
    Failure,
    Success,
    #[default]
    Neutral,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Signs {
    pub event: Option<Lifecycle>,
    /// Whether [`Class::of`] finds one.
    pub has_class: bool,
    pub(super) tone: Tone,
    pub(super) has_last_words: bool,
    pub(super) has_hang_up: bool,
}

#[derive(Clone, Copy)]
enum Sign {
    Event(Lifecycle),
    Tone(Tone),
    LastWords,
    HangUp,
}

enum Phrase {
    /// It counts only in this case.
    Exact(&'static str, Sign),
    OfClass,
    OfCaller(usize),
}

pub struct Search(Finder<Phrase>);

impl Search {
    /// The caller's `phrases` are found in any case.
    pub fn new(phrases: impl IntoIterator<Item = String>) -> Self {
        let lists: [(&[&str], _); _] = [
            (&FAILURE_WORDS, Sign::Tone(Tone::Failure)),
            (&SUCCESS_WORDS, Sign::Tone(Tone::Success)),
            (&LAST_WORDS, Sign::LastWords),
            (&HANG_UPS, Sign::HangUp),
        ];
        let listed = lists.into_iter().flat_map(|(list, sign)| list.iter().map(move |&text| (text, sign)));
        let events = lifecycle::MESSAGES.map(|(text, event)| (text, Sign::Event(event)));
        let exact = listed.chain(events).map(|(text, sign)| (text.into(), Phrase::Exact(text, sign)));
        let of_classes = Class::wordings().map(|(text, _)| (text.into(), Phrase::OfClass));
        let of_caller = phrases.into_iter().zip((0..).map(Phrase::OfCaller));
        Self(Finder::new(exact.chain(of_classes).chain(of_caller).collect()))
    }

    /// `take` gets the index of one of the caller's phrases each time that it occurs. `lowercase` is set to the message.
    pub fn signs_of(&self, record: &Record, lowercase: &mut Lowercase, mut take: impl FnMut(usize)) -> Signs {
        lowercase.set(record.message);
        let mut signs = Signs::default();
        // Of several events or tones, the first in the message counts.
        let (mut event_at, mut tone_at) = (usize::MAX, usize::MAX);
        self.0.find(lowercase, |at, phrase| match *phrase {
            Phrase::OfCaller(index) => take(index),
            Phrase::OfClass => signs.has_class = true,
            Phrase::Exact(text, _) if !record.message[at..].starts_with(text) => {}
            Phrase::Exact(_, Sign::Event(event)) if at < event_at => (event_at, signs.event) = (at, Some(event)),
            Phrase::Exact(_, Sign::Tone(tone)) if at < tone_at => (tone_at, signs.tone) = (at, tone),
            Phrase::Exact(_, Sign::Event(_) | Sign::Tone(_)) => {}
            Phrase::Exact(_, Sign::LastWords) => signs.has_last_words = true,
            Phrase::Exact(_, Sign::HangUp) => signs.has_hang_up = true,
        });
        Signs { event: Lifecycle::of(record, signs.event), ..signs }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::logs::{Joiner, Line, Program};

    #[test]
    fn the_first_event_and_tone_count_and_only_in_their_own_case() {
        let none = Signs::default();
        let cases = [
            ("Connected to the well, which is full", Signs { tone: Tone::Success, ..none }),
            ("the full well is now dry", Signs { tone: Tone::Failure, ..none }),
            ("FULL, BROKEN PIPE, K3S IS UP AND RUNNING", none),
            ("NO ROUTE TO HOST: broken pipe", Signs { has_class: true, has_hang_up: true, ..none }),
            ("Shutdown request received", Signs { has_last_words: true, ..none }),
            ("k3s is up and running; SIGTERM received", Signs { event: Some(Lifecycle::Up(Program::K3s)), ..none }),
            ("SIGTERM received; k3s is up and running", Signs { event: Some(Lifecycle::Stopping), ..none }),
        ];
        let search = Search::new([]);
        for (line, expected) in cases {
            let (mut joiner, mut found) = (Joiner::default(), None);
            let mut take = |record: &Record| found = Some(search.signs_of(record, &mut Lowercase::default(), drop));
            joiner.push(Line::new(line), &mut take);
            joiner.flush(&mut take);
            assert_eq!(found, Some(expected), "{line}");
        }
    }
}
