//! One long-lived `sh`: requests go to its stdin, and framed replies come from its stdout.

use std::cell::Cell;
use std::mem::Discriminant;
use std::rc::Rc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::Mutex;

use super::http::feed_curl;
use super::login::channel::Channel;
use super::reply::{self, ReadError, Section};
use super::{LinkError, Outcome, Receiver, Source};
use crate::base::shell::quote;
use crate::host::Probe;

/// Time that any exchange may take on top of the deadlines of what it runs.
const REPLY_TIMEOUT: Duration = Duration::from_secs(60);
/// How often a shell that holds a lock hears from rkefix.
const HEARTBEAT: Duration = Duration::from_secs(5);

/// A lock is free once the shell and each child that has it have done this.
pub const UNLOCK: &str = "exec 7>&- 9>&-";

const SEND_FILE: &str = r#"{ rk_size=$(wc -c <"$rk_file") && head -c $((rk_size)) "$rk_file" | base64 &&
head -c $((rk_size)) "$rk_file" | sha256sum; } 2>&1 >&3"#;

pub type Reader = Box<dyn AsyncRead + Unpin>;
pub type Writer = Box<dyn AsyncWrite + Unpin>;

/// Where a request runs. While the shell holds a lock, it leaves the work to a child and goes back to its stdin, where
/// it sees heartbeats, and the end of the stream if rkefix dies.
#[derive(Clone, Copy)]
pub enum Place {
    /// For what changes the shell's own state.
    Shell,
    /// A child that keeps the locks until its change is complete.
    Writer,
    /// A child that does not, so that a slow read or download cannot keep them.
    Child,
}

pub struct Shell {
    pub host: String,
    pub marker: String,
    input: Rc<Mutex<Writer>>,
    output: Reader,
    channel: Channel,
    /// Function definitions that go ahead of the next request.
    preamble: String,
    pub can_lock: bool,
    pub can_write: bool,
    /// The kinds of probe that have failed to share a process on this host.
    pub unshared: Vec<Discriminant<Probe>>,
    heartbeat: Option<tokio::task::JoinHandle<()>>,
    /// Whether the shell has ever answered; until then a failure is the login's or sudo's.
    answered: Cell<bool>,
}

impl Shell {
    pub fn new(host: &crate::inventory::Host, input: Writer, output: Reader, channel: Channel, marker: String) -> Self {
        let mut shell = Self {
            host: host.name.clone(),
            preamble: format!("rk_marker={marker} rk_state={}\n", quote(host.state_dir.as_deref().unwrap_or_default())),
            marker,
            input: Rc::new(Mutex::new(input)),
            output,
            channel,
            can_lock: false,
            can_write: false,
            unshared: Vec::new(),
            heartbeat: None,
            answered: Cell::new(false),
        };
        shell.define(include_str!("observe.sh"));
        shell
    }

    pub fn define(&mut self, library: &str) {
        self.preamble += &compact(library);
    }

    pub fn start_heartbeat(&mut self) {
        let input = self.input.clone();
        self.heartbeat.get_or_insert_with(|| {
            tokio::task::spawn_local(async move {
                loop {
                    tokio::time::sleep(HEARTBEAT).await;
                    if input.lock().await.write_all(b"{ rk_beat; }\n").await.is_err() {
                        return;
                    }
                }
            })
        });
    }

    /// Runs each part, and returns one section for each.
    pub async fn exchange(
        &mut self,
        place: Place,
        parts: &[String],
        takes: Duration,
    ) -> Result<Vec<Section>, LinkError> {
        let request = self.request(place, parts);
        let input = self.input.clone();
        let send = async { input.lock().await.write_all(request.as_bytes()).await };
        let sections = self.round_trip(send, takes).await?;
        if sections.len() == parts.len() { Ok(sections) } else { Err(garbled()) }
    }

    /// Hands each line to `receive` as it arrives.
    pub async fn stream(&mut self, source: Source<'_>, receive: &mut Receiver<'_>) -> Outcome<()> {
        let (send, timeout) = match source {
            Source::Response(request) => (feed_curl(request, "curl -q -sS -g -K - 2>&1 >&3"), request.timeout),
            Source::File(path, timeout) => (format!("rk_file={}\n{SEND_FILE}", quote(path)), timeout),
        };
        let script = format!("{{ rk_said=$({send}); }} 3>&1\nrk_field\nprintf %s \"$rk_said\"");
        let text = self.request(Place::Child, &[script]);
        let sent = self.input.lock().await.write_all(text.as_bytes()).await;
        sent.map_err(|error| LinkError::Lost(error.to_string()))?;
        let reading = reply::read_lines(&mut self.output, &self.marker, receive);
        match tokio::time::timeout(REPLY_TIMEOUT + timeout, reading).await {
            Ok(Ok(outcome)) => Ok(outcome),
            Ok(Err(ReadError::TooLarge(problem))) => Err(LinkError::Unusable(problem)),
            Ok(Err(ReadError::Closed(why))) => Err(self.channel.explain_end(why, None).await),
            Err(_) => Err(no_reply(timeout)),
        }
    }

    fn request(&mut self, place: Place, parts: &[String]) -> String {
        let (last, ending) = match place {
            _ if self.heartbeat.is_none() => ("", ""),
            Place::Shell => ("", ""),
            Place::Writer => (UNLOCK, " &"),
            Place::Child => ("", " 7>&- 9>&- &"),
        };
        let body = parts.join("\nrk_section\n");
        // The outer braces keep a request that is cut short from running at all.
        let request = format!(
            "{{\n{}{{\nrk_section\n{body}\n{last}\nrk_end\n}} </dev/null{ending}\n}}\n",
            std::mem::take(&mut self.preamble)
        );
        tracing::debug!(host = self.host, parts = parts.len(), bytes = request.len(), "exchange");
        request
    }

    /// Appends raw bytes to a file. They are sent only once the shell has read the whole request, or it would read
    /// ahead into them. Returns what went wrong on the host, if anything did.
    pub async fn append(&mut self, path: &str, bytes: &[u8]) -> Result<String, LinkError> {
        let request = format!(
            "{{\nrk_beat\nrk_end\nrk_said=$(head -c {} | {{ cat >>{} || cat >/dev/null; }} 2>&1)\n\
             rk_section\nprintf %s \"$rk_said\"\nrk_end\n}}\n",
            bytes.len(),
            quote(path),
        );
        let input = self.input.clone();
        let mut writer = input.lock().await;
        self.round_trip(writer.write_all(request.as_bytes()), Duration::ZERO).await?;
        let sections = self.round_trip(writer.write_all(bytes), Duration::ZERO).await?;
        sections.first().map(|section| section.text(0)).ok_or_else(garbled)
    }

    /// Reads while writing, so that neither side can block the other.
    async fn round_trip(
        &mut self,
        send: impl Future<Output = std::io::Result<()>>,
        takes: Duration,
    ) -> Result<Vec<Section>, LinkError> {
        let receive = reply::read(&mut self.output, &self.marker, reply::LIMITS);
        let both = async { tokio::join!(send, receive).1 };
        match tokio::time::timeout(REPLY_TIMEOUT + takes, both).await {
            Ok(Ok(sections)) => {
                self.answered.set(true);
                Ok(sections)
            }
            Ok(Err(ReadError::TooLarge(problem))) => Err(LinkError::Unusable(problem)),
            Ok(Err(ReadError::Closed(why))) => {
                Err(self.channel.explain_end(why, (!self.answered.get()).then(String::new)).await)
            }
            Err(_) => Err(no_reply(takes)),
        }
    }

    /// Ends the shell and waits for it, so that its locks are free when this returns.
    pub async fn close(mut self) {
        if self.heartbeat.is_some() {
            let _ = self.exchange(Place::Shell, &[UNLOCK.into()], Duration::ZERO).await;
        }
        *self.input.lock().await = Box::new(tokio::io::sink());
        self.channel.close().await;
    }
}

/// Strips comments and indentation, because bash reads a pipe one byte at a time.
pub fn compact(script: &str) -> String {
    let lines = script.lines().map(str::trim_start).filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.flat_map(|line| [line, "\n"]).collect()
}

fn no_reply(takes: Duration) -> LinkError {
    LinkError::Lost(format!("no reply within {}", crate::base::scalar::Period(REPLY_TIMEOUT + takes)))
}

fn garbled() -> LinkError {
    LinkError::Lost("the reply was garbled".into())
}

impl Drop for Shell {
    fn drop(&mut self) {
        if let Some(heartbeat) = &self.heartbeat {
            heartbeat.abort();
        }
    }
}

#[cfg(test)]
pub mod tests {
    use std::io::Write;
    use std::process::Stdio;

    use futures_util::FutureExt;

    use super::*;

    /// What a script prints in a local shell, with `m` as the marker.
    pub fn run_here(script: &str) -> Section {
        let library = include_str!("observe.sh");
        let request = format!("rk_marker=m rk_state=/\n{library}\n{{ rk_section\n{script}\nrk_end; }} </dev/null\n");
        let mut shell = std::process::Command::new("sh").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        shell.stdin.take().unwrap().write_all(request.as_bytes()).unwrap();
        let printed = shell.wait_with_output().unwrap().stdout;
        reply::read(&mut &printed[..], "m", reply::LIMITS).now_or_never().unwrap().unwrap().remove(0)
    }
}
