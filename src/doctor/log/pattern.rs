//! Log patterns: what a record must hold, whatever its case.
//!
//! A pattern is terms joined by ` & `, all of which must hold. A term is literal fragments joined by ` | `, of which one
//! must occur, or none after `!`. After `~` it is a regular expression. The first term is always a plain one, so that
//! one pass over a record rules out nearly every pattern, however many there are.

use std::sync::OnceLock;

use indexmap::IndexMap;
use memchr::memmem::Finder;
use regex::Regex;
use smallvec::SmallVec;

use crate::base::scalar::constant_regex;
use crate::logs::{Lowercase, Record, Search, Signs};

enum Term {
    Any(Vec<Finder<'static>>),
    None(Vec<Finder<'static>>),
    Pattern(&'static str, OnceLock<Regex>),
}

pub struct LogPatterns<T> {
    first_fragments: Search,
    /// For each of those, the patterns whose first term has it.
    opened_by: Vec<Vec<usize>>,
    /// The terms after the first.
    patterns: Vec<(Vec<Term>, T)>,
}

/// What one pass over a record has found.
pub struct Found<'p, T> {
    pub signs: Signs,
    /// Of all patterns that it fits, in their order.
    pub meanings: SmallVec<[&'p T; 2]>,
}

fn fragments(list: &str) -> Vec<String> {
    list.split(" | ").map(str::to_ascii_lowercase).collect()
}

impl Term {
    fn new(text: &'static str) -> Self {
        let finders = |list| fragments(list).iter().map(|fragment| Finder::new(fragment).into_owned()).collect();
        match (text.strip_prefix('~'), text.strip_prefix('!')) {
            (Some(pattern), _) => Self::Pattern(pattern, OnceLock::new()),
            (_, Some(list)) => Self::None(finders(list)),
            _ => Self::Any(finders(text)),
        }
    }

    fn holds(&self, text: &str, lowercase: &Lowercase) -> bool {
        let occurs = |fragment: &Finder| fragment.find(lowercase.as_bytes()).is_some();
        match self {
            Self::Any(fragments) => fragments.iter().any(occurs),
            Self::None(fragments) => !fragments.iter().any(occurs),
            Self::Pattern(source, built) => {
                built.get_or_init(|| constant_regex(&format!("(?i){source}"))).is_match(text)
            }
        }
    }
}

impl<T> LogPatterns<T> {
    pub fn new(given: impl IntoIterator<Item = (&'static str, T)>) -> Self {
        let (mut opened_by, mut patterns) = (IndexMap::<String, Vec<usize>>::new(), Vec::new());
        for (index, (pattern, meaning)) in given.into_iter().enumerate() {
            let mut terms = pattern.split(" & ");
            for fragment in terms.next().into_iter().flat_map(fragments) {
                opened_by.entry(fragment).or_default().push(index);
            }
            patterns.push((terms.map(Term::new).collect(), meaning));
        }
        Self {
            first_fragments: Search::new(opened_by.keys().cloned()),
            opened_by: opened_by.into_values().collect(),
            patterns,
        }
    }

    /// Each copy has a buffer of its own, so that two threads can search at once.
    pub fn searcher<'p>(&'p self) -> impl FnMut(&Record) -> Found<'p, T> + Clone {
        let mut lowercase = Lowercase::default();
        move |record| self.search(record, &mut lowercase)
    }

    fn search(&self, record: &Record, lowercase: &mut Lowercase) -> Found<'_, T> {
        let mut opened = SmallVec::<[usize; 16]>::new();
        let signs =
            self.first_fragments.signs_of(record, lowercase, |index| opened.extend_from_slice(&self.opened_by[index]));
        if opened.is_empty() {
            return Found { signs, meanings: SmallVec::new() };
        }
        opened.sort_unstable();
        opened.dedup();
        let patterns = opened.iter().map(|&index| &self.patterns[index]);
        let fitting = patterns.filter(|(terms, _)| terms.iter().all(|term| term.holds(record.message, lowercase)));
        Found { signs, meanings: fitting.map(|(_, meaning)| meaning).collect() }
    }
}
