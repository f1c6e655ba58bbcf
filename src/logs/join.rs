//! Puts records together again that a terminal has wrapped or a program has written on several lines.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use memchr::memchr_iter;

use super::Level;
use super::line::{Header, Line, Opening, is_command};
use crate::base::limits;
use crate::base::scalar::Period;

/// The columns at which terminals and editors wrap.
const WRAP_WIDTHS: RangeInclusive<usize> = 60..=260;
/// A line that starts like the one before it, for this many bytes, is the same message again.
const REPEAT_BYTES: usize = 16;
/// The words of an event's row, among which are its ages.
const EVENT_COLUMNS: usize = 7;

pub struct Record<'t> {
    /// As it was written, or empty. So are the host and the program.
    pub time: &'t str,
    pub host: &'t str,
    pub program: &'t str,
    pub level: Level,
    /// A row of Kubernetes events.
    pub is_event: bool,
    /// A command that was pasted with its output.
    pub is_command: bool,
    /// It has a time, a level or another mark of a log.
    pub is_formatted: bool,
    /// With the logger's escapes undone.
    pub message: &'t str,
}

#[derive(Default)]
pub struct Joiner {
    pending: String,
    header: Header,
    is_joined: bool,
    /// In characters: the last line, and the longest so far.
    last_width: usize,
    widest: usize,
    follows_blank: bool,
}

impl Record<'_> {
    /// The message without a Go stack.
    pub fn headline(&self) -> &str {
        let stack = (self.level == Level::Fatal).then(|| self.message.find(" goroutine ")).flatten();
        &self.message[..stack.unwrap_or(self.message.len())]
    }

    pub fn is_klog(&self) -> bool {
        matches!(self.message.as_bytes(), [b'I' | b'W' | b'E' | b'F', b'0' | b'1', _, _, _, b' ', ..])
    }

    pub fn is_kernel(&self) -> bool {
        self.program == "kernel" || self.program.is_empty() && self.time.starts_with('[')
    }

    /// How often it happened: an event says `(x12 over 3m)`.
    pub fn times(&self) -> u64 {
        let stated = || self.message.split_once(" (x")?.1.split_once(" over ")?.0.parse::<u32>().ok();
        self.is_event.then(stated).flatten().map_or(1, u64::from)
    }

    /// An event that came once five minutes ago, or has been silent for much longer than it went on: `7m (x9 over 8m)`.
    pub fn has_lapsed(&self) -> bool {
        // The scheduler tries a pending pod again only every five minutes.
        if !self.is_event || self.message.contains("FailedScheduling") {
            return false;
        }
        let seconds = |word: &str| word.trim_end_matches(')').parse::<Period>().ok().map(|period| period.0.as_secs());
        let words = self.message.split_whitespace().take(EVENT_COLUMNS);
        let mut ages = words.filter(|word| word.starts_with(|c: char| c.is_ascii_digit())).filter_map(seconds);
        ages.next().is_some_and(|last| last >= 300 && ages.next().unwrap_or(last).saturating_sub(last) < last / 2)
    }
}

impl Joiner {
    /// Passes on the record before `raw`, unless `raw` goes on with it.
    pub fn push(&mut self, raw: Line, take: &mut impl FnMut(&Record)) {
        let (line, width) = raw.plain();
        if trimmed(&line).is_empty() {
            self.follows_blank = true;
            return;
        }
        let header = Header::of(&line);
        self.widest = self.widest.max(width);
        match self.continuation(&line, &header) {
            Some((separator, rest)) => {
                let room = limits::LOG_LINE_BYTES.saturating_sub(self.pending.len());
                self.pending.extend((room > 0).then_some([separator, rest]).into_iter().flatten());
                self.is_joined = true;
                // The break may have come before the level, or even within the prefix.
                if self.pending.len() < 2 * WRAP_WIDTHS.end() {
                    self.header = Header::of(&self.pending);
                }
            }
            None => {
                self.flush(take);
                self.pending.push_str(&line);
                self.header = header;
            }
        }
        (self.last_width, self.follows_blank) = (width, false);
    }

    pub fn flush(&mut self, take: &mut impl FnMut(&Record)) {
        if !self.pending.is_empty() {
            let (line, header) = (&self.pending, &self.header);
            take(&Record {
                time: &line[header.time.clone()],
                host: &line[header.host.clone()],
                program: &line[header.program.clone()],
                level: header.level,
                is_event: header.is_event,
                is_command: header.opening == Opening::Console && is_command(line[header.message..].trim_start()),
                is_formatted: header.opening != Opening::Plain || header.level != Level::Unmarked,
                message: &unescaped(trimmed(&line[header.message..])),
            });
        }
        self.pending.clear();
        self.is_joined = false;
    }

    /// What to append to the pending record, if the line belongs to it.
    fn continuation<'l>(&self, line: &'l str, header: &Header) -> Option<(&'static str, &'l str)> {
        let (own, next) = (self.header.opening, header.opening);
        if self.pending.is_empty() {
            return None;
        }
        let is_prefixed = matches!(next, Opening::Program | Opening::Time);
        if own == next && is_prefixed {
            let same_program = self.pending[self.header.program.clone()] == line[header.program.clone()];
            let goes_on = same_program && header.level == Level::Unmarked && self.is_in_block();
            return goes_on.then(|| (" ", line[header.message..].trim()));
        }
        if own == next && !matches!(next, Opening::Plain | Opening::Word) {
            return None;
        }
        let has_ended = self.pending.ends_with(['"', '}'])
            && line[header.message..].starts_with(char::is_alphanumeric)
            && !line.starts_with(' ')
            && !self.has_open_quote();
        let is_repeat = line.get(..REPEAT_BYTES).is_some_and(|start| self.pending.starts_with(start));
        if (has_ended || is_repeat) && !self.is_in_block() {
            return None;
        }
        let is_full = WRAP_WIDTHS.contains(&self.widest) && self.last_width == self.widest && !self.follows_blank;
        let starts_record = match next {
            Opening::Plain => false,
            Opening::Program => true,
            Opening::Console if is_command(line) && !self.has_open_quote() => true,
            // Any text can follow a break, so this takes more than one full line, which may just be the longest.
            _ => {
                !(is_full
                    && (self.is_joined
                        || self.pending.ends_with(' ') && next == Opening::Word
                        || own == Opening::Program
                        || self.has_open_quote()))
            }
        };
        if starts_record {
            let is_inside = next == Opening::Word && self.is_in_block() && self.header.level != Level::Fatal;
            return is_inside.then(|| (" ", line.trim()));
        }
        if is_full {
            return Some(("", line));
        }
        let first_word = line.split(' ').next().unwrap_or_default().len();
        let is_wrapped = WRAP_WIDTHS.contains(&self.widest) && self.last_width + 1 + first_word > self.widest;
        let is_indented = line.starts_with([' ', '\t']) && !matches!(own, Opening::Console | Opening::Event);
        let goes_on = !self.follows_blank
            && own != Opening::Plain
            && (is_wrapped || is_indented || self.pending.ends_with(": ") || self.has_open_quote());
        let separator = if self.pending.ends_with(' ') { "" } else { " " };
        (goes_on || self.is_in_block()).then(|| (separator, line.trim_start()))
    }

    /// A Go panic with its stack, or a value that klog writes between `=<` and `>`.
    fn is_in_block(&self) -> bool {
        let message = &self.pending[self.header.message..];
        let is_panic =
            self.header.level == Level::Fatal && (message.starts_with("panic") || message.starts_with("fatal "));
        let is_open = |value: &str| (value.is_empty() || value.starts_with(' ')) && !value.contains(" >");
        let opening = memchr_iter(b'<', message.as_bytes()).rfind(|&at| message[..at].ends_with('='));
        is_panic || opening.is_some_and(|at| is_open(&message[at + 1..]))
    }

    fn has_open_quote(&self) -> bool {
        let text = &self.pending;
        memchr_iter(b'"', text.as_bytes()).filter(|&at| !text[..at].ends_with('\\')).count() % 2 == 1
    }
}

/// `str::trim` decodes a character at each end, which few lines need.
fn trimmed(text: &str) -> &str {
    if matches!(text.as_bytes(), [b'!'..=b'~', .., b'!'..=b'~']) { text } else { text.trim() }
}

fn unescaped(message: &str) -> Cow<'_, str> {
    let (mut text, mut start) = (String::new(), 0);
    // An error that several programs have passed on has a level of escapes from each.
    let escapes = memchr_iter(b'\\', message.as_bytes());
    for at in escapes.filter(|at| matches!(message.as_bytes().get(at + 1), None | Some(b'\\' | b'"'))) {
        text.reserve(message.len() - start);
        text += &message[start..at];
        start = at + 1;
    }
    if start == 0 { Cow::Borrowed(message) } else { Cow::Owned(text + &message[start..]) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(log: &str) -> Vec<String> {
        let (mut joiner, mut found) = (Joiner::default(), Vec::new());
        let mut take = |record: &Record| found.push(record.headline().to_owned());
        log.lines().for_each(|line| joiner.push(Line::new(line), &mut take));
        joiner.flush(&mut take);
        found
    }

    #[test]
    fn the_lines_of_one_record_are_joined() {
        let cases: [(&str, &[&str]); 6] = [
            (
                "E0102 03:04:05.1 a] err=<\n\tone\n\nerror: two\n > a=b\nthree",
                &["E0102 03:04:05.1 a] err=< one error: two > a=b", "three"],
            ),
            (
                "k3s[1]: E0102 03:04:05.1 a] err=<\nk3s[1]:   one\nk3s[1]:  >\nk3s[1]: two",
                &["E0102 03:04:05.1 a] err=< one >", "two"],
            ),
            (
                "k3s[1]: panic: one\nk3s[1]: goroutine 1 [running]:\nk3s[1]: main.f()\nsystemd[1]: two",
                &["panic: one", "two"],
            ),
            ("level=error msg=\"one\ntwo\"\nthree", &["level=error msg=\"one two\"", "three"]),
            ("k3s[1]: level=info msg=\"cut>\nk3s[1]: level=info msg=\"cut>", &["level=info msg=\"cut>"; 2]),
            (
                "INFO[0000] a \\\\\\\"b\\\\\\\"\nError: two\nk3s.service: three",
                &["INFO[0000] a \"b\"", "Error: two", "k3s.service: three"],
            ),
        ];
        for (log, expected) in cases {
            assert_eq!(messages(log), expected, "{log}");
        }
    }

    #[test]
    fn a_record_is_the_same_at_any_width() {
        let message = format!("E0102 03:04:05.1 1 a.go:1] {}", "failed to do it: error: open /a/b: denied, ".repeat(9));
        let message = message.trim();
        let line = format!("Jan 02 03:04:05 cp-1 k3s[7]: {message}");
        for width in WRAP_WIDTHS {
            let pieces: Vec<_> = line.as_bytes().chunks(width).map(String::from_utf8_lossy).collect();
            assert_eq!(messages(&(pieces.join("\n") + "\n").repeat(2)), [message; 2], "{width}");
        }
    }
}
