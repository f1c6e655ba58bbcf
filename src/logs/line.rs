//! The start of one line: the time, host and program that some formats put before the message, and its level.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use regex::Regex;
use serde_json::Value;

use super::marker::{Level, Marker, starts_between};
use crate::base::scalar::constant_regex;

static TIME_KEY: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""ts":""#));

/// How a line begins. All records of one log usually begin alike, and the rest of a wrapped one does not.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Opening {
    #[default]
    Plain,
    /// A level such as `Error:`, which could also stand in the middle of a message.
    Word,
    /// A line of systemd or of a shell, with nothing before it.
    Console,
    /// A row of Kubernetes events.
    Event,
    Logrus,
    Klog,
    Json,
    Time,
    /// The journal's or syslog's name of a program, with or without a time and a host.
    Program,
}

/// Places in a line.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Header {
    pub opening: Opening,
    pub level: Level,
    pub is_event: bool,
    pub time: Range<usize>,
    pub host: Range<usize>,
    pub program: Range<usize>,
    pub message: usize,
}

/// A line as it was read.
#[derive(Clone, Copy)]
pub struct Line<'t> {
    pub text: &'t str,
    /// It is all ASCII with no control character, as nearly every line is.
    pub is_printable: bool,
}

impl<'t> Line<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, is_printable: is_printable(text) }
    }

    /// The [`plain`] text, and its width in characters.
    pub(super) fn plain(self) -> (Cow<'t, str>, usize) {
        if self.is_printable && !is_from_journal(self.text) {
            return (Cow::Borrowed(self.text), self.text.len());
        }
        let text = plain(self.text);
        let width = text.chars().count();
        (text, width)
    }
}

fn is_printable(line: &str) -> bool {
    // A block of a fixed size is tested with a few vector instructions. The last one may overlap the one before it.
    let all = |bytes: &[u8]| bytes.iter().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    let bytes = line.as_bytes();
    match bytes.last_chunk::<32>() {
        Some(last) => bytes.as_chunks::<32>().0.iter().all(|block| all(block)) && all(last),
        None => all(bytes),
    }
}

/// Takes a line out of journalctl's JSON, and undoes what terminals and word processors do to it.
pub fn plain(raw: &str) -> Cow<'_, str> {
    let text = if is_from_journal(raw) { from_journal(raw) } else { None };
    let text = text.map_or(Cow::Borrowed(raw), Cow::Owned);
    if text.is_ascii() && !text.contains('\x1b') {
        return text;
    }
    let straight = |c| match c {
        '“' | '”' | '„' | '″' | '«' | '»' => '"',
        '‘' | '’' | '‚' => '\'',
        '\u{a0}' | '\u{202f}' => ' ',
        '‑' | '–' => '-',
        other => other,
    };
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"\x1b\[[0-9;:]*[mK]"));
    COLOUR.replace_all(&text, "").chars().map(straight).collect()
}

fn is_from_journal(raw: &str) -> bool {
    raw.starts_with('{') && raw.contains("\"MESSAGE\"")
}

fn from_journal(raw: &str) -> Option<String> {
    let entry: Value = serde_json::from_str(raw).ok()?;
    // A message with a control character in it is a list of bytes.
    let bytes =
        |list: &Value| Some(String::from_utf8_lossy(&serde_json::from_value::<Vec<u8>>(list.clone()).ok()?).into());
    let message = entry["MESSAGE"].as_str().map(String::from).or_else(|| bytes(&entry["MESSAGE"]))?;
    let micros = entry["__REALTIME_TIMESTAMP"].as_str().and_then(|micros| micros.parse::<u64>().ok());
    Some(match entry["_HOSTNAME"].as_str() {
        Some(host) => {
            let time = micros.map_or("[0.0]".into(), |micros| format!("{:010}.0", micros / 1_000_000));
            format!("{time} {host} {}[0]: {message}", entry["SYSLOG_IDENTIFIER"].as_str().unwrap_or("journal"))
        }
        None => message,
    })
}

impl Header {
    /// This runs on every line of a log of any size, which is why the prefix is not read with a regular expression.
    pub fn of(line: &str) -> Self {
        let mut header = Self::of_journal_prefix(line).unwrap_or_else(|| Self::of_any_prefix(line));
        let message = &line[header.message..];
        let (mut place, mut word) = (None, "");
        if let Some(marker) = Marker::first_in(message) {
            (header.level, header.is_event) = (marker.level, marker.is_event);
            (place, word) = (Some(marker.place.start), &message[marker.place]);
        }
        let is_klog = word.as_bytes().get(1).is_some_and(u8::is_ascii_digit) && !header.is_event;
        let own = match place {
            _ if message.starts_with("time=") => Opening::Logrus,
            _ if message.starts_with("{\"") => Opening::Json,
            _ if header.is_event => Opening::Event,
            Some(0) if is_klog => Opening::Klog,
            Some(0) if word.ends_with('[') => Opening::Logrus,
            Some(0) => Opening::Word,
            _ if header.opening == Opening::Plain && is_console(message.trim_start()) => Opening::Console,
            _ => Opening::Plain,
        };
        if header.opening == Opening::Plain {
            header.opening = own;
        }
        let quoted_from = |start: usize| {
            let start = header.message + start;
            Some(start..start + memchr::memchr(b'"', &line.as_bytes()[start..])?)
        };
        let logrus = message.strip_prefix("time=\"").and_then(|rest| quoted_from(message.len() - rest.len()));
        if header.time.is_empty() || !line.as_bytes()[header.time.start..][..3].is_ascii() {
            let at = header.message + place.unwrap_or(0);
            let time = match own {
                _ if logrus.is_some() => logrus.clone(),
                Opening::Json => {
                    TIME_KEY.find(message.as_bytes()).and_then(|at| quoted_from(at + TIME_KEY.needle().len()))
                }
                Opening::Logrus => line[at..].find(']').filter(|end| *end > 20).map(|end| at + 5..at + end),
                _ => is_klog.then(|| at + 1..at + word.len()),
            };
            header.time = time.filter(|time| line.get(time.clone()).is_some()).unwrap_or_default();
        }
        if let Some(time) = logrus.filter(|time| line[time.end..].starts_with("\" ")) {
            header.message = time.end + 2;
        }
        header
    }

    /// The same result with less work, for what journalctl and syslog write by default: `Jan 02 03:04:05 cp-1 k3s[7]: `.
    fn of_journal_prefix(line: &str) -> Option<Self> {
        let (bytes, time) = (line.as_bytes(), 0.."Jan 02 03:04:05".len());
        if !starts_between(bytes, b"Aaa  0 00:00:00 ", b"Zzz 99 29:59:59 ") || !matches!(bytes[4], b' ' | b'0'..) {
            return None;
        }
        let name_at = |start: usize| {
            let is_in_name = |byte: &u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.');
            let length = bytes[start..].iter().position(|byte| !is_in_name(byte))?;
            (length > 0).then_some(start..start + length)
        };
        let is_stream = |name: &Range<usize>| matches!(&bytes[name.clone()], b"stdout" | b"stderr");
        let host = name_at(time.end + 1).filter(|host| bytes[host.end] == b' ' && !is_stream(host))?;
        let program = name_at(host.end + 1).filter(|name| matches!(bytes[name.end..], [b'[', b'0'..=b'9', ..]))?;
        let process = name_at(program.end + 1)?;
        let message = bytes.len() - bytes[process.end..].strip_prefix(b"]: ")?.len();
        Some(Self { opening: Opening::Program, time, host, program, message, ..Self::default() })
    }

    fn of_any_prefix(line: &str) -> Self {
        let mut header = Self { message: line.len() - without_marks(line).len(), ..Self::default() };
        header.read_prefix(line);
        header
    }

    fn read_prefix(&mut self, line: &str) {
        let word_at =
            |start: usize| start..start + line.as_bytes()[start..].iter().take_while(|&&byte| byte != b' ').count();
        let after = |word: &Range<usize>| (word.end + 1).min(line.len());
        if let Some(time) = leading_time(&line[self.message..]) {
            self.time = self.message + time.start..self.message + time.end;
            self.opening = Opening::Time;
            self.message = line.len() - line[self.time.end..].trim_start_matches([' ', '\t']).len();
            let first = word_at(self.message);
            let is_zone = |word: &str| word.len() <= 4 && (word == "UTC" || word.ends_with("ST") || word == "CET");
            match &line[first.clone()] {
                "stdout" | "stderr" => return self.message = after(&word_at(after(&first))),
                word if is_zone(word) => self.message = after(&first),
                _ => {}
            }
        }
        let first = word_at(self.message);
        if let Some(name) = line[first.clone()].strip_suffix("]:").and_then(program_name) {
            (self.program, self.message) = (first.start..first.start + name.len(), after(&first));
            return self.opening = Opening::Program;
        }
        let is_host = |word: &str| {
            let is_name = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-'));
            is_name && !matches!(word, "" | "INFO" | "WARN" | "ERROR" | "FATAL")
        };
        if self.opening != Opening::Time || !is_host(&line[first.clone()]) {
            return;
        }
        let second = word_at(after(&first));
        // A container's time ends in Z, and what follows it could pass for a host and a program.
        let in_utc = line[self.time.clone()].ends_with('Z');
        let (name, end) = match &line[second.clone()] {
            word if word.ends_with("]:") => (program_name(word), second.clone()),
            word if word.ends_with(':') && !in_utc => (word.strip_suffix(':'), second.clone()),
            // RFC 5424 has the process, the message's id and structured data next.
            word if line.starts_with('<') => (Some(word), (0..3).fold(second.clone(), |word, _| word_at(after(&word)))),
            _ => return,
        };
        if let Some(name) = name {
            (self.host, self.program) = (first, second.start..second.start + name.len());
            (self.message, self.opening) = (after(&end), Opening::Program);
        }
    }
}

/// Without what a mail, syslog, `kubectl logs --prefix` or Docker Compose has put before the line.
fn without_marks(line: &str) -> &str {
    let rest = line.trim_start_matches([' ', '\t', '>']);
    let is_service = |name: &str| {
        name.len() > 3 && name.trim_end().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    };
    let stripped = match rest.as_bytes().first() {
        Some(b'<') => rest.split_once('>').map(|(_, rest)| rest.strip_prefix("1 ").unwrap_or(rest)),
        Some(b'[') if rest.starts_with("[pod/") => rest.split_once("] ").map(|(_, rest)| rest),
        Some(b'a'..=b'z') => {
            let bar = memchr::memchr(b'|', &rest.as_bytes()[..rest.len().min(40)]);
            bar.filter(|&at| is_service(&rest[..at])).map(|at| rest[at + 1..].trim_start())
        }
        _ => None,
    };
    stripped.unwrap_or(rest)
}

/// The name in `name[123`.
fn program_name(word: &str) -> Option<&str> {
    let end = word.bytes().position(|byte| matches!(byte, b'[' | b'=' | b'"'))?;
    matches!(word.as_bytes()[end..], [b'[', b'0'..=b'9', ..] if end > 0).then(|| &word[..end])
}

/// A date with a clock time, seconds since 1970, or seconds since the boot in brackets.
fn leading_time(text: &str) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let end_of_word = |from: usize| bytes[from..].iter().position(u8::is_ascii_whitespace).map(|length| from + length);
    if bytes.get(10) == Some(&b'.') && bytes[..10].iter().all(u8::is_ascii_digit) {
        return Some(0..end_of_word(10)?);
    }
    if let Some(rest) = text.strip_prefix('[') {
        let seconds = &rest[..memchr::memchr(b']', &rest.as_bytes()[..rest.len().min(20)])?];
        return (seconds.contains('.') && seconds.trim().parse::<f64>().is_ok()).then(|| 0..seconds.len() + 2);
    }
    let colon = memchr::memchr(b':', &bytes[..bytes.len().min(24)]).filter(|colon| *colon >= 8)?;
    if !matches!(bytes[colon - 2..], [b'0'..=b'2', b'0'..=b'9', b':', b'0'..=b'5', _, b':', b'0'..=b'5', _, ..]) {
        return None;
    }
    let date = text[..colon - 2].trim_end_matches([' ', 'T']);
    let (name, day) =
        date.bytes().rposition(|byte| byte == b' ').map_or(("", date), |at| (&date[..at], &date[at + 1..]));
    let is_iso = day.len() == 10 && day.bytes().all(|byte| byte.is_ascii_digit() || matches!(byte, b'-' | b'/'));
    match is_iso {
        // journalctl's short-full puts the day of the week first.
        true if name.len() <= 3 => Some(date.len() - 10..end_of_word(colon)?),
        false if !name.is_empty() && name.len() <= 8 && day.parse::<u8>().is_ok() => Some(0..end_of_word(colon)?),
        _ => None,
    }
}

/// The lines of `systemctl status` and of systemd in `journalctl -o cat`, and shell prompts.
fn is_console(text: &str) -> bool {
    const STARTS: [&str; 21] = [
        "Starting ",
        "Started ",
        "Stopping ",
        "Stopped ",
        "Failed to start ",
        "Failed to get unit",
        "Job for ",
        "Loaded: ",
        "Active: ",
        "Process: ",
        "Main PID: ",
        "Tasks: ",
        "Usage:",
        "CGroup: ",
        "Docs: ",
        "Flag --",
        "●",
        "×",
        "░",
        "-- ",
        "+ /",
    ];
    let first = text.split(' ').next().unwrap_or_default();
    STARTS.iter().any(|start| text.starts_with(start)) || first.ends_with(".service:") || is_command(text)
}

/// A shell's prompt with what was typed at it.
pub fn is_command(text: &str) -> bool {
    let mut words = text.splitn(3, ' ');
    let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let is_prompt = first.contains('@') && (first.ends_with(['#', '$']) || second.ends_with(['#', '$']));
    is_prompt || matches!(first, "$" | "#" | "%" | "❯" | "➜" | "kubectl" | "sudo")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::logs::Calendar;

    #[test]
    fn every_format_gives_the_same_line() {
        let calendar = Calendar { now: "2027-01-02T00:00:00Z".parse().unwrap(), ..Calendar::utc() };
        let cases = [
            ("Dec  5 04:00:00 cp-1 rke2[7]: boom", "cp-1"),
            ("<30>Dec 05 04:00:00.000000 cp-1 rke2: boom", "cp-1"),
            ("2026-12-05T05:00:00+0100 cp-1 rke2[7]: boom", "cp-1"),
            ("Sat 2026-12-05 04:00:00 UTC cp-1 rke2-server.service[7]: boom", "cp-1"),
            ("<30>1 2026-12-05T04:00:00Z cp-1 rke2 7 - - boom", "cp-1"),
            ("1796443200.000001 cp-1 rke2[7]: \x1b[31mboom\x1b[0m", "cp-1"),
            (r#"{"MESSAGE":[98,111,111,109],"_HOSTNAME":"cp-1","__REALTIME_TIMESTAMP":"1796443200000000"}"#, "cp-1"),
            ("12月 05 13:00:00 cp-1 k3s[7]: time=\"2026-12-05T04:00:00Z\" boom", "cp-1"),
            ("time=“2026-12-05T04:00:00Z” boom", ""),
            ("> k3s[7]: time=\"2026-12-05T04:00:00Z\" boom", ""),
            ("server-1  | time=\"2026-12-05T04:00:00Z\" boom", ""),
            ("2026-12-05T04:00:00Z stderr F boom", ""),
            ("2026/12/05 04:00:00 boom", ""),
            ("[pod/a/b] 2026-12-05T04:00:00Z boom", ""),
        ];
        for (raw, host) in cases {
            let line = plain(raw);
            let header = Header::of(&line);
            let time = calendar.read(&line[header.time]).map(|time| time.as_second());
            assert_eq!(
                (time, &line[header.host], &line[header.message..]),
                (Some(1_796_443_200), host, "boom"),
                "{raw}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(10_000))]

        #[test]
        fn both_readings_of_a_journal_prefix_agree(
            line in r"Dec [ 03]5 [02]4:[05]9:[05]0 (cp-1\.a|a|stderr|UTC|INFO) (k3s|a-b)\[[07]{1,3}\]: (a|)",
            at in 0..60usize,
            slip in r#"[ +.36:aT\[\]|="é]?"#,
        ) {
            let mut line = line;
            if at < line.len() {
                line.replace_range(at..=at, &slip);
            }
            if let Some(header) = Header::of_journal_prefix(&line) {
                prop_assert_eq!(header, Header::of_any_prefix(&line));
            }
        }
    }

    #[test]
    fn the_default_prefix_of_the_journal_takes_the_short_way() {
        assert!(Header::of_journal_prefix("Jan  2 03:04:05 cp-1.example rancher-system-agent[7]: x").is_some());
    }

    #[test]
    fn each_logger_gives_its_level() {
        let cases = [
            ("time=\"x\" level=fatal msg=\"level=info\"", Level::Fatal),
            ("time=2026-01-01T00:00:00Z level=ERROR msg=x", Level::Error),
            ("ERRO[0003] x", Level::Error),
            ("W0102 03:04:05.1 1 a.go:1] level=error", Level::Warning),
            (r#"{"level":"panic","msg":"x"}"#, Level::Fatal),
            ("2026-01-01 00:00:00.1 C | etcdserver: x", Level::Fatal),
            ("2026-01-01 00:00:00.1 [ERROR][8] felix/x.go 1: y", Level::Error),
            ("2026-01-01T00:00:00Z\tINFO\tx", Level::Info),
            ("2026-01-01T00:00:00Z fatal error: fault", Level::Fatal),
            ("Error: x", Level::Fatal),
            ("  Warning  Failed  2m  kubelet  Error: x", Level::Warning),
            ("kube-system  18m  Normal  Starting  node/a  x", Level::Info),
            ("the error: x", Level::Unmarked),
        ];
        for (line, level) in cases {
            assert_eq!(Header::of(line).level, level, "{line}");
        }
    }
}
