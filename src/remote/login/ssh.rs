//! The `ssh` master process of one host. rkefix starts it itself and lets `openssh` attach, because that crate's own
//! launcher overrides the user's host-key policy.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use tokio::process::Child;

use super::agent::Sockets;
use super::process::child;
use super::tether::Tether;
use crate::base::random::random_hex;
use crate::base::scalar::Period;
use crate::base::shell::quote;
use crate::host::Problem;
use crate::inventory::{Host, HostKeys};

pub struct Master {
    process: Child,
    pub socket: PathBuf,
    log: PathBuf,
}

pub struct Failure {
    pub problem: Problem,
    pub cause: Cause,
}

#[derive(Clone, Copy)]
pub enum Cause {
    /// Another attempt may succeed.
    Passing,
    /// So may one with a key that has been unlocked.
    Denied,
    Lasting,
}

impl Master {
    pub async fn start(host: &Host, tether: &Tether, agent: Sockets, timeout: Duration) -> Result<Self, Failure> {
        let name = random_hex(12).map_err(|error| Failure { problem: error.into(), cause: Cause::Lasting })?;
        let socket = tether.directory().join(name);
        let log = socket.with_extension("log");
        let cannot_start = |error: std::io::Error| Failure {
            problem: Problem::new(format!("cannot start ssh: {error}")).hint("rkefix needs the OpenSSH client"),
            cause: Cause::Lasting,
        };
        let mut command = child("ssh");
        // A jump host inherits the environment, and no option.
        let of_host =
            agent.of_host.or(agent.of_jumps.as_ref().and(std::env::var_os("SSH_AUTH_SOCK")).map(PathBuf::from));
        command
            .args(of_host.iter().flat_map(|socket| ["-o".into(), format!("IdentityAgent=\"{}\"", socket.display())]));
        command.envs(agent.of_jumps.map(|socket| ("SSH_AUTH_SOCK", socket)));
        command
            .args(["-M", "-N", "-S"])
            .arg(&socket)
            .args(["-o", &format!("ConnectTimeout={}", timeout.as_secs().max(1))]);
        for option in FIXED_OPTIONS {
            command.args(["-o", option]);
        }
        command.args(login_arguments(host)).arg("--").arg(&host.address);
        let process = command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(std::fs::File::create(&log).map_err(cannot_start)?)
            .process_group(tether.group())
            .kill_on_drop(true)
            .spawn()
            .map_err(cannot_start)?;
        let mut master = Self { process, socket, log };
        // ConnectTimeout does not cover authentication, or a jump host that stalls.
        match tokio::time::timeout(3 * timeout, master.logged_in()).await {
            Ok(true) => Ok(master),
            Ok(false) => Err(diagnose(host, &master.said(), timeout)),
            Err(_) => Err(diagnose(host, "the login timed out", 3 * timeout)),
        }
    }

    /// The socket appears once authentication has succeeded.
    async fn logged_in(&mut self) -> bool {
        let started = Instant::now();
        while !self.socket.exists() {
            let pause = (started.elapsed() / 100).clamp(Duration::from_millis(3), Duration::from_millis(50));
            if tokio::time::timeout(pause, self.process.wait()).await.is_ok() {
                return false;
            }
        }
        true
    }

    pub fn said(&self) -> String {
        match std::fs::read(&self.log) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(error) => format!("cannot read the messages of ssh in {}: {error}", self.log.display()),
        }
    }

    /// Asks the process to end and gives it a moment; dropping it kills it.
    pub async fn finish(mut self) {
        let ending = async {
            let _ = openssh::Session::resume_mux(self.socket.clone().into(), None).close().await;
            self.process.wait().await
        };
        let _ = tokio::time::timeout(Duration::from_secs(2), ending).await;
    }
}

impl Drop for Master {
    fn drop(&mut self) {
        let _ = (std::fs::remove_file(&self.socket), std::fs::remove_file(&self.log));
    }
}

/// These override the user's config, which is written for interactive logins.
const FIXED_OPTIONS: [&str; 9] = [
    "BatchMode=yes",
    "ControlPersist=no",
    "ServerAliveInterval=10",
    "ServerAliveCountMax=2",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "RequestTTY=no",
    "ForwardAgent=no",
    "LogLevel=INFO",
];

pub fn login_arguments(host: &Host) -> Vec<String> {
    let ssh = &host.ssh;
    let path = |path: &Path| path.display().to_string();
    let policy = |keys| if keys == HostKeys::Strict { "yes" } else { "accept-new" };
    let options = [
        ("-F", ssh.config.as_deref().map(path)),
        ("-i", ssh.identity_file.as_deref().map(path)),
        ("-l", ssh.user.clone()),
        ("-p", ssh.port.map(|port| port.to_string())),
        ("-J", ssh.jump.clone()),
        ("-o", ssh.host_keys.map(|keys| format!("StrictHostKeyChecking={}", policy(keys)))),
    ];
    let imported = ssh.options.iter().map(|option| ("-o", Some(option.clone())));
    options.into_iter().chain(imported).filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten().collect()
}

/// A command for the operator to run, with the host's settings.
fn by_hand(program: &str, host: &Host) -> String {
    let mut words = vec![program.to_owned()];
    for [flag, value] in login_arguments(host).as_chunks::<2>().0 {
        match flag.as_str() {
            "-l" => {}
            "-o" if value.starts_with("StrictHostKeyChecking") => {}
            "-J" => words.extend(["-o".into(), format!("ProxyJump={value}")]),
            _ => words.extend([flag.clone(), quote(value)]),
        }
    }
    words.push(quote(&host.ssh.user.as_ref().map_or(host.address.clone(), |user| format!("{user}@{}", host.address))));
    words.join(" ")
}

fn diagnose(host: &Host, log: &str, waited: Duration) -> Failure {
    let says = |fragments: &[&str]| fragments.iter().any(|fragment| log.contains(fragment));
    let login = by_hand("ssh", host);
    let (why, hint, cause) = if says(&["IDENTIFICATION HAS CHANGED", "has changed and you have requested"]) {
        let hint = "if the host was rebuilt, check its new fingerprint and remove the old key with `ssh-keygen -R`";
        ("the host key has changed".into(), hint.into(), Cause::Lasting)
    } else if says(&["Host key verification failed"]) {
        let hint = format!("check its fingerprint with `{login}`, or set `ssh: {{host_keys: accept-new}}`");
        ("the host key is not known".into(), hint, Cause::Lasting)
    } else if says(&["Permission denied (", "Too many authentication failures"]) {
        (
            "authentication failed".into(),
            format!("install your key with `{}`", by_hand("ssh-copy-id", host)),
            Cause::Denied,
        )
    } else if says(&["Could not resolve hostname"]) {
        ("the name does not resolve".into(), "give the host an `address` in the inventory".into(), Cause::Lasting)
    } else if says(&["Connection refused"]) {
        ("connection refused".into(), "check that sshd runs, and the port".into(), Cause::Passing)
    } else if says(&["timed out"]) {
        let hint = "check the address, the route and any firewall; --connect-timeout sets the wait";
        (format!("connection timed out after {}", Period(waited)), hint.into(), Cause::Lasting)
    } else if says(&["No route to host", "Network is unreachable"]) {
        ("no route to the host".into(), "check the address, and that the host is up".into(), Cause::Lasting)
    } else {
        // An sshd that is over its MaxStartups drops connections in one of these ways.
        let dropped = says(&["kex_exchange_identification", "Connection closed", "Connection reset"]);
        ("ssh failed".into(), format!("try `{login}`"), if dropped { Cause::Passing } else { Cause::Lasting })
    };
    let lines: Vec<&str> = log.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let last = lines[lines.len().saturating_sub(2)..].iter().map(|line| (*line).to_owned());
    Failure { problem: Problem::new(why).evidence(last).hint(hint), cause }
}
