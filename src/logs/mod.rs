//! Reads a log by its structure, in one pass and bounded memory, with no knowledge of any particular fault.
//!
//! Bytes become lines (`stream`), lines become records (`join`), and one search finds the words that matter in each
//! (`signs`). The records of each start show what ended it or is blocking it (`starts`, `verdict`). The innermost cause of
//! that error is then given a class (`cause`).

mod batch;
mod cause;
mod class;
mod finder;
mod join;
mod lifecycle;
mod line;
mod marker;
mod program;
mod signs;
mod starts;
mod stream;
mod time;
mod verdict;

use std::sync::LazyLock;

pub use batch::pipelined;
pub use cause::Cause;
pub use class::Class;
pub use finder::Lowercase;
pub use join::{Joiner, Record};
pub use lifecycle::Lifecycle;
pub use line::{Line, plain};
pub use marker::Level;
pub use program::Program;
pub use signs::{Search, Signs};
pub use starts::{Known, Reading, Starts};
pub use stream::{Ending, each_line};
pub use time::{Calendar, Stamp};
pub use verdict::{Effect, FADED_SECONDS, Failure, START_SECONDS};

/// What ended or is blocking the last start in each of some logs, given by name and text. The likeliest cause is first.
pub fn failures_in(logs: &[(&str, &str)]) -> Vec<Failure> {
    failures_as_of(Calendar::utc(), logs)
}

fn failures_as_of(calendar: Calendar, logs: &[(&str, &str)]) -> Vec<Failure> {
    static SEARCH: LazyLock<Search> = LazyLock::new(|| Search::new([]));
    let (mut starts, mut lowercase) = (Starts::default(), Lowercase::default());
    for (name, text) in logs {
        let mut joiner = Joiner::default();
        let mut take =
            |record: &Record| starts.take(name, name, record, SEARCH.signs_of(record, &mut lowercase, drop), Known::No);
        text.lines().for_each(|line| joiner.push(Line::new(line), &mut take));
        joiner.flush(&mut take);
    }
    starts.finish(calendar, None).failures
}
