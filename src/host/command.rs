//! Programs to run and HTTP requests to make on a host, and what they answer.

use std::fmt;
use std::time::Duration;

use serde::de::{self, Deserialize, Deserializer, SeqAccess, Visitor};

use super::Problem;
use crate::base::limits;
use crate::base::scalar::Period;
use crate::base::shell::quote;

#[derive(Clone, Debug, PartialEq, Eq, Hash, schemars::JsonSchema)]
#[schemars(untagged)]
pub enum Program {
    /// Shell text, as its author wrote it.
    Script(String),
    /// A program and its arguments, which no shell interprets.
    Argv(Vec<String>),
}

impl<'de> Deserialize<'de> for Program {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct TextOrList;
        impl<'de> Visitor<'de> for TextOrList {
            type Value = Program;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a shell command or a list of arguments")
            }
            fn visit_str<E: de::Error>(self, text: &str) -> Result<Program, E> {
                if text.trim().is_empty() {
                    Err(E::custom("the command is empty"))
                } else {
                    Ok(Program::Script(text.into()))
                }
            }
            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Program, A::Error> {
                let words = Vec::<String>::deserialize(de::value::SeqAccessDeserializer::new(items))?;
                if words.is_empty() { Err(de::Error::custom("the command is empty")) } else { Ok(Program::Argv(words)) }
            }
        }
        deserializer.deserialize_newtype_struct("uname -r", TextOrList)
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Script(text) => f.write_str(text.trim_end()),
            Self::Argv(words) => f.write_str(&words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Command {
    pub program: Program,
    pub env: Vec<(String, String)>,
    pub stdin: Option<Vec<u8>>,
    /// Enforced on the host.
    pub timeout: Duration,
}

impl Command {
    pub fn new(program: Program, timeout: Duration) -> Self {
        Self { program, env: Vec::new(), stdin: None, timeout }
    }

    /// A tool that should answer promptly.
    pub fn argv<W: Into<String>>(words: impl IntoIterator<Item = W>) -> Self {
        Self::new(Program::Argv(words.into_iter().map(Into::into).collect()), Duration::from_secs(30))
    }

    pub fn within(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub ending: Ending,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Exited(i32),
    TimedOut(Duration),
    Flooded,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }

    /// The exit status, unless the command was stopped.
    pub fn code(&self) -> Result<i32, Problem> {
        let why = match self.ending {
            Ending::Exited(code) => return Ok(code),
            Ending::TimedOut(after) => format!("the command timed out after {} and was stopped", Period(after)),
            Ending::Flooded => {
                let limit = limits::in_mib(limits::OUTPUT_BYTES);
                return Err(Problem::new(format!("the command's output is over the limit of {limit}")));
            }
        };
        Err(Problem::new(why).evidence(self.last_lines()).hint("`timeout` on the step sets the limit"))
    }

    pub fn require(&self, ok_codes: &[i32]) -> Result<&Self, Problem> {
        match self.code()? {
            code if ok_codes.contains(&code) => Ok(self),
            code => Err(Problem::new(format!("the command exited with status {code}")).evidence(self.last_lines())),
        }
    }

    /// The end of stdout and of stderr, to show with a failure.
    pub fn last_lines(&self) -> Vec<String> {
        const SHOWN: usize = 6;
        let tail = |text: &str| {
            // A cut could leave the body of a key without the line that marks it as one.
            let masked = crate::secret::mask(text);
            let lines: Vec<&str> = masked.lines().filter(|line| !line.trim().is_empty()).collect();
            lines[lines.len().saturating_sub(SHOWN)..].iter().copied().map(whole_or_omitted).collect::<Vec<_>>()
        };
        [tail(&self.stdout), tail(&self.stderr)].concat()
    }
}

/// A long line is left out and not shortened. Secret inputs are hidden later, by searching for their whole value, and a
/// cut at any place could leave a part of one that the search would miss.
fn whole_or_omitted(line: &str) -> String {
    match line.len() {
        length if length > limits::SHOWN_LINE_BYTES => format!("[a line of {length} bytes is not shown]"),
        _ => line.to_owned(),
    }
}

/// An HTTP request made from the host.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    pub url: String,
    pub trust: Trust,
    /// Paths of a client certificate and its key.
    pub identity: Option<(String, String)>,
    pub headers: Vec<String>,
    /// With a body the request is a POST, and without one a GET.
    pub body: Option<String>,
    /// A HEAD request. Its headers take the place of the body.
    pub head: bool,
    /// Does not offer HTTP/2.
    pub http1: bool,
    pub route: Route,
    /// Puts the TLS handshake and the response headers in [`Response::log`].
    pub verbose: bool,
    pub timeout: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Trust {
    #[default]
    System,
    CaFile(String),
    /// Reaches curl through a pipe, so that a dry run need not put it on the host.
    CaPem(std::rc::Rc<[u8]>),
    /// Only to look at what a port presents; nothing that comes back is believed.
    Unverified,
}

/// Whether a request goes through a proxy.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Route {
    /// As the environment of rkefix's shell says.
    Environment,
    Direct,
    /// The proxy's address, which may hold a password.
    Via(String),
}

impl Route {
    pub fn proxy(&self) -> Option<&str> {
        if let Self::Via(proxy) = self { Some(proxy) } else { None }
    }

    /// What follows an address in a message. It leaves out the proxy's login.
    pub fn mention(&self) -> String {
        let place = self.proxy().and_then(|proxy| proxy.rsplit('@').next()?.rsplit("://").next());
        place.map(|place| format!(" through the proxy {}", place.trim_end_matches('/'))).unwrap_or_default()
    }
}

impl Request {
    pub const TIMEOUT: Duration = Duration::from_secs(10);

    pub fn get(url: impl Into<String>, trust: Trust) -> Self {
        Self {
            url: url.into(),
            trust,
            identity: None,
            headers: Vec::new(),
            body: None,
            head: false,
            http1: false,
            route: Route::Environment,
            verbose: false,
            timeout: Self::TIMEOUT,
        }
    }

    /// For the cluster's own ports, which answer at once or not at all.
    pub fn nearby(url: impl Into<String>, trust: Trust) -> Self {
        Self { route: Route::Direct, timeout: Duration::from_secs(3), ..Self::get(url, trust) }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Response {
    /// None if no response came.
    pub status: Option<u16>,
    pub body: Vec<u8>,
    /// What curl said.
    pub log: String,
}

impl Response {
    pub fn is_ok(&self) -> bool {
        self.status.is_some_and(|status| (200..300).contains(&status))
    }

    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    /// No response came because curl could not verify the certificate, or could not read the CA to verify it with.
    pub fn is_untrusted(&self) -> bool {
        self.log
            .lines()
            .any(|line| ["(51)", "(60)", "(77)"].iter().any(|code| line.starts_with(&format!("curl: {code}"))))
    }

    /// Needs a `verbose` request.
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.log.lines().filter_map(|line| line.strip_prefix("< ")?.split_once(':'));
        headers.find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    /// One line on why this is no success.
    pub fn failure(&self) -> String {
        let said = self.log.lines().find_map(|line| Some(line.strip_prefix("curl: (")?.split_once(") ")?.1));
        match (self.status, said.or(self.log.lines().next())) {
            (Some(status), _) => format!("HTTP {status}"),
            // The time taken differs between hosts that fail alike.
            (None, Some(said)) => {
                match said.split_once(" after ").and_then(|(what, rest)| Some((what, rest.split_once(" ms")?.1))) {
                    Some((what, rest)) => format!("{what}{rest}"),
                    None => said.to_owned(),
                }
            }
            (None, None) => "no answer".into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(stdout: String) -> Vec<String> {
        Output { ending: Ending::Exited(1), stdout, stderr: "why\n".into() }.last_lines()
    }

    #[test]
    fn a_long_line_is_left_out_and_its_neighbours_stay() {
        assert_eq!(
            shown(format!("a\n{}\nb", "y".repeat(5000))),
            ["a", "[a line of 5000 bytes is not shown]", "b", "why"]
        );
    }

    #[test]
    fn a_secret_is_whole_or_absent_wherever_it_stands() {
        const SECRET: &str = "Q1 Q2 Q3";
        let limit = limits::SHOWN_LINE_BYTES;
        for (before, after) in (limit - 12..limit + 4).flat_map(|padding| [(padding, 0), (0, padding)]) {
            let lines = shown(format!("{}{SECRET}{}", "y".repeat(before), "y".repeat(after)));
            assert!(lines[0].len() <= limit && !lines[0].replace(SECRET, "").contains('Q'), "{before} {after}");
        }
    }
}
