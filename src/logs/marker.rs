//! The mark by which a logger gives the level of a message, such as `level=error` or `E0102 03:04:05`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::scalar::constant_regex;

/// How far into a message its level is looked for.
const HEAD_BYTES: usize = 120;

static LEVEL: LazyLock<Regex> = LazyLock::new(|| {
    let words = "INFO|DEBUG|NOTICE|WARN|WARNING|ERROR|FATAL|PANIC|CRITICAL";
    let forms = [
        r#"\blevel="?[A-Za-z]+|"level": ?"[A-Za-z]+"#,
        r"\b[IWEF]\d{4} \d\d:\d\d:\d\d",
        r"\b(?:INFO|DEBU|WARN|ERRO|FATA|PANI)\[",
        &format!(r"\[(?:{words})\]|^\s*(?:{words})[:\s]"),
        r"^[DINWEC] \| ",
        r"^(?:Error|error|Fatal|fatal|panic|fatal error): |^Error (?:from|response) ",
        r"^(?:\S+\s+){0,2}?\s*(?:Normal|Warning) +[A-Z][A-Za-z]+\s",
    ];
    constant_regex(&format!("(?-u:{})", forms.join("|")).replace(r"\S", "[!-~]"))
});

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// The line names none.
    #[default]
    Unmarked,
    Info,
    Warning,
    Error,
    Fatal,
}

#[derive(Debug, PartialEq)]
pub struct Marker {
    pub place: Range<usize>,
    pub level: Level,
    /// It is the type of a Kubernetes event.
    pub is_event: bool,
}

impl Marker {
    pub fn first_in(message: &str) -> Option<Self> {
        let head = &message[..message.floor_char_boundary(HEAD_BYTES)];
        in_usual_place(head).or_else(|| anywhere(head))
    }
}

fn anywhere(head: &str) -> Option<Marker> {
    let found = LEVEL.find(head)?;
    let marker = found.as_str();
    let is_event = marker.ends_with([' ', '\t']) && (marker.contains("Normal ") || marker.contains("Warning "));
    let word = marker.rsplit(['=', '"']).next().unwrap_or_default().trim_start_matches(['[', ' ', '\t']);
    let level = match word.as_bytes() {
        _ if is_event && marker.contains("Warning ") => Level::Warning,
        _ if is_event => Level::Info,
        [] => Level::Unmarked,
        // A Go program with a command line ends in this way.
        _ if word == "Error: " => Level::Fatal,
        [initial, ..] => level_of(*initial),
    };
    Some(Marker { place: found.range(), level, is_event })
}

/// The same result without a search, for the lines of klog, logrus and zap, which write nearly all of a large log.
fn in_usual_place(head: &str) -> Option<Marker> {
    let bytes = head.as_bytes();
    let end_of_name = |start: usize| {
        let length = bytes[start..].iter().position(|byte| !byte.is_ascii_alphabetic())?;
        (length > 0).then_some(start + length)
    };
    let marker = |place, name: usize| Marker { place, level: level_of(bytes[name]), is_event: false };
    if let [b'I' | b'W' | b'E' | b'F', ..] = bytes {
        let is_klog = starts_between(bytes, b"E0000 00:00:00\0\0", b"W9999 99:99:99\xff\xff");
        return is_klog.then(|| marker(0.."E0102 03:04:05".len(), 0));
    }
    if let Some(rest) = bytes.strip_prefix(b"time=\"") {
        let time = rest.iter().position(|byte| !matches!(byte, b'+'..=b':' | b'T' | b'Z'))?;
        let name = bytes.len() - rest[time..].strip_prefix(b"\" level=")?.len();
        // Any other third word could be the type of an event.
        let end = end_of_name(name).filter(|&end| bytes[end..].starts_with(b" msg="))?;
        return Some(marker(name - "level=".len()..end, name));
    }
    let name = bytes.len() - bytes.strip_prefix(b"{\"level\":\"")?.len();
    let may_be_event = memchr::memchr2_iter(b'N', b'W', bytes).any(|at| bytes[at - 1] <= b' ');
    end_of_name(name).filter(|_| !may_be_event).map(|end| marker(1..end, name))
}

/// Whether each of the first bytes lies between those in the same place of `low` and `high`.
pub fn starts_between(bytes: &[u8], low: &[u8; 16], high: &[u8; 16]) -> bool {
    let all = |head: &[u8; 16]| (0..16).fold(true, |all, at| all & (low[at] <= head[at]) & (head[at] <= high[at]));
    bytes.first_chunk().is_some_and(all)
}

fn level_of(initial: u8) -> Level {
    match initial.to_ascii_uppercase() {
        b'F' | b'P' | b'C' => Level::Fatal,
        b'E' => Level::Error,
        b'W' => Level::Warning,
        _ => Level::Info,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const START: &str = r#"[IWEFD][01]{3,4} 03:04:0[5x]|time="[0-9TZ:+.EW -]{0,6}" level="?|\{"level": ?""#;
    const REST: &str = r#"(info|E|| msg=|[ \t\x0b]|"|é|Normal |Warning |Pulled |level=warn|\[INFO\]){0,6}"#;

    proptest! {
        #![proptest_config(crate::seeded(20_000))]

        #[test]
        fn the_usual_place_is_where_the_search_finds_it(start in START, rest in REST) {
            let message = start + &rest;
            prop_assert_eq!(Marker::first_in(&message), anywhere(&message));
        }
    }

    #[test]
    fn the_common_loggers_need_no_search() {
        let cases = [
            ("E0102 03:04:05.1 1 a.go:1] x", "E0102 03:04:05"),
            (r#"time="2026-01-02T03:04:05.1+01:00" level=info msg=x"#, "level=info"),
            (r#"{"level":"warn","msg":"x"}"#, r#""level":"warn"#),
        ];
        for (message, marker) in cases {
            assert_eq!(in_usual_place(message).map(|found| &message[found.place]), Some(marker));
        }
    }
}
