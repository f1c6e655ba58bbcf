//! Opens a shell on a host: through `ssh` or as a child process, with or without `sudo`.

use std::cell::OnceCell;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncReadExt;

use super::LinkError;
use super::shell::{Reader, Shell};
use super::ssh::Master;
use super::tether::Tether;
use crate::host::Problem;
use crate::inventory::{Connection, Host, Sudo};

/// Pauses before each further attempt to connect.
const BACK_OFF: [Duration; 3] = [Duration::from_millis(200), Duration::from_millis(600), Duration::from_millis(1500)];

pub struct Connector {
    connect_timeout: Duration,
    tether: OnceCell<Result<Tether, String>>,
}

/// What keeps a shell's pipes open.
pub(super) struct Channel {
    errors: Reader,
    carrier: Option<Carrier>,
}

enum Carrier {
    Local(tokio::process::Child),
    Ssh(Box<(openssh::Child<Arc<openssh::Session>>, Master)>),
}

/// Plain enough for any login shell, tcsh and fish included.
fn start_command(sudo: Sudo) -> &'static str {
    match sudo {
        Sudo::Never => "exec sh",
        Sudo::Always => "LC_ALL=C exec sudo -n sh",
        Sudo::UnlessRoot => r#"test "$(id -u)" = 0 && exec sh; LC_ALL=C exec sudo -n sh"#,
    }
}

impl Connector {
    pub fn new(connect_timeout: Duration) -> Self {
        Self { connect_timeout, tether: OnceCell::new() }
    }

    pub async fn open(&self, host: &Host) -> Result<Shell, LinkError> {
        match host.connection {
            Connection::Local => {
                open_local(host).map_err(|error| LinkError::Unusable(Problem::new(format!("cannot start sh: {error}"))))
            }
            Connection::Ssh => self.open_ssh(host).await,
        }
    }

    async fn open_ssh(&self, host: &Host) -> Result<Shell, LinkError> {
        let tether = self.tether.get_or_init(|| Tether::new().map_err(|error| error.to_string()));
        let tether = tether
            .as_ref()
            .map_err(|why| LinkError::Unreachable(Problem::new(format!("cannot prepare for ssh: {why}"))))?;
        let mut pauses = BACK_OFF.iter();
        let master = loop {
            match Master::start(host, tether, self.connect_timeout).await {
                Ok(master) => break master,
                Err(failure) => match pauses.next().filter(|_| failure.passing) {
                    Some(pause) => tokio::time::sleep(*pause).await,
                    None => return Err(LinkError::Unreachable(failure.problem)),
                },
            }
        };
        let session = Arc::new(openssh::Session::resume_mux(master.socket.clone().into(), None));
        let mut command = session.arc_raw_command(format!("sh -c '{}'", start_command(host.sudo())));
        command.stdin(openssh::Stdio::piped()).stdout(openssh::Stdio::piped()).stderr(openssh::Stdio::piped());
        let no_session = |why: String| LinkError::Unreachable(Problem::new(format!("sshd gave no session: {why}")));
        let mut child = match tokio::time::timeout(3 * self.connect_timeout, command.spawn()).await {
            Ok(spawned) => spawned.map_err(|error| no_session(error.to_string()))?,
            Err(_) => return Err(no_session("timed out".into())),
        };
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin().take(), child.stdout().take(), child.stderr().take())
        else {
            return Err(no_session("it has no pipes".into()));
        };
        let channel = Channel { errors: Box::new(errors), carrier: Some(Carrier::Ssh(Box::new((child, master)))) };
        Ok(Shell::new(host, Box::new(input), Box::new(output), channel))
    }
}

/// The shell has a process group of its own, out of Ctrl-C's reach, and ends when its stdin closes.
fn open_local(host: &Host) -> std::io::Result<Shell> {
    let mut command = tokio::process::Command::new("sh");
    command.args(["-c", start_command(host.sudo())]).process_group(0);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (Some(input), Some(output), Some(errors)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(std::io::ErrorKind::BrokenPipe.into());
    };
    let channel = Channel { errors: Box::new(errors), carrier: Some(Carrier::Local(child)) };
    Ok(Shell::new(host, Box::new(input), Box::new(output), channel))
}

impl Channel {
    /// Why the shell's output ended.
    pub async fn explain_end(&mut self, why: String, answered: bool) -> LinkError {
        let mut bytes = Vec::new();
        let _ = tokio::time::timeout(Duration::from_secs(1), (&mut self.errors).take(1 << 16).read_to_end(&mut bytes))
            .await;
        let said = String::from_utf8_lossy(&bytes);
        if answered || said.trim().is_empty() {
            let ssh_said = match &self.carrier {
                Some(Carrier::Ssh(ssh)) => ssh.1.said().lines().last().map(|line| line.trim().to_owned()),
                _ => None,
            };
            return LinkError::Lost(ssh_said.filter(|line| !line.starts_with("Warning")).unwrap_or(why));
        }
        let problem = match said.contains("sudo") {
            true => Problem::new("sudo failed")
                .hint("allow this user to run `sh` through sudo, or set `ssh: {sudo: false}`"),
            false => Problem::new("the host gave no shell"),
        };
        LinkError::Unusable(
            problem.evidence(said.lines().rev().take(3).map(String::from).collect::<Vec<_>>().into_iter().rev()),
        )
    }

    pub async fn close(&mut self) {
        match self.carrier.take() {
            Some(Carrier::Local(mut child)) => drop(tokio::time::timeout(Duration::from_secs(2), child.wait()).await),
            Some(Carrier::Ssh(ssh)) => {
                let (child, mut master) = *ssh;
                let session = child.session();
                drop(child);
                if let Ok(session) = Arc::try_unwrap(session) {
                    let _ = tokio::time::timeout(Duration::from_secs(2), session.close()).await;
                }
                master.finish().await;
            }
            None => {}
        }
    }
}
