//! Becoming root: the command that starts the shell, and sudo's questions before it is there.

use std::cell::Cell;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::Mutex;

use super::secrets::{SUDO_PASSWORD, Secrets};
use crate::host::Problem;
use crate::inventory::{Host, Sudo};
use crate::remote::shell::{Reader, Writer};

/// `sudo` can stall on broken DNS or LDAP.
const PROMPT_TIMEOUT: Duration = Duration::from_secs(60);
const PROMPT: &str = "rkefix-asks-for-the-password";
const READY: &str = "rkefix is root";
/// `echo` drops the second space. So sudo does not say [`READY`] when it quotes a command that it refuses.
const SAY_READY: &str = "echo rkefix is  root";
/// PAM usually locks an account at the third wrong password, and a directory counts those of all hosts together.
const MOST_REJECTIONS: u8 = 2;

/// What the shell's input and output are on the host.
#[derive(Clone, Copy, PartialEq)]
pub enum Streams {
    Pipes,
    /// For a sudo that has `requiretty`.
    Terminal,
}

/// One line, with no quote or character that tcsh or fish would read differently within single quotes.
pub fn start_command(sudo: Sudo, streams: Streams) -> String {
    // A terminal must pass every byte unchanged, and `sh` must not see it, or it would turn interactive. sudo may put a
    // second one between itself and the shell.
    let (raw, flags, shell) = match streams {
        Streams::Terminal => ("stty raw -echo -iexten; ", "-c", "trap : HUP; cat | sh"),
        // With both flags dash goes on to read its input, which saves starting a second shell. Others exit into the trap.
        Streams::Pipes => ("", "-c -s", r"trap exec\ sh EXIT"),
    };
    let root = format!(r#"{raw}LC_ALL=C exec sudo -S -p {PROMPT} sh {flags} "{raw}{SAY_READY}; {shell}" 2>&1"#);
    match sudo {
        Sudo::Never => "exec sh".into(),
        Sudo::Always => root,
        // Root owns `/`, and unlike `id` this test costs no process.
        Sudo::UnlessRoot => format!("test -O / && {SAY_READY} && exec sh; {root}"),
    }
}

pub enum Obstacle {
    NeedsTerminal,
    /// The stream ended, after this much had been said.
    Ended(String),
    Refused(Problem),
}

/// How one password has fared across the fleet.
#[derive(Default)]
pub struct Attempts {
    accepted: Cell<bool>,
    rejected: Cell<u8>,
    /// Until it has been accepted once, hosts try it one at a time.
    turn: Mutex<()>,
}

/// True for the shell, false for a prompt.
async fn next_sign(output: &mut Reader) -> Result<bool, Obstacle> {
    let mut said = Vec::new();
    let listen = async {
        while output.read_buf(&mut said).await.is_ok_and(|read| read > 0) {
            let has = |mark: &str| memchr::memmem::find(&said, mark.as_bytes()).is_some();
            if has(READY) || has(PROMPT) {
                return Some(has(READY));
            }
            said.drain(..said.len().saturating_sub(4096));
        }
        None
    };
    let heard = tokio::time::timeout(PROMPT_TIMEOUT, listen).await;
    let said = String::from_utf8_lossy(&said).into_owned();
    match heard {
        Ok(Some(ready)) => Ok(ready),
        Ok(None) if said.contains("must have a tty") => Err(Obstacle::NeedsTerminal),
        Ok(None) => Err(Obstacle::Ended(said)),
        Err(_) => Err(Obstacle::Refused(
            Problem::new("sudo did not start a shell within a minute").hint("try `sudo true` there"),
        )),
    }
}

/// Returns once the shell is root. The password is sent only at sudo's own prompt, so no shell can ever read it.
pub async fn become_root(
    host: &Host,
    input: &mut Writer,
    output: &mut Reader,
    secrets: &Secrets,
) -> Result<(), Obstacle> {
    if next_sign(output).await? {
        return Ok(());
    }
    let refusal = |why: &str, hint: String| Obstacle::Refused(Problem::new(why).hint(hint));
    let password = match &host.ssh.sudo_password {
        Some(own) => Some(secrets.hide(own)),
        None => secrets.for_login(SUDO_PASSWORD, "sudo password").map_err(Obstacle::Refused)?,
    };
    let password = password
        .ok_or_else(|| refusal("sudo wants a password", format!("set {SUDO_PASSWORD}, or run rkefix in a terminal")))?;
    if password.expose().contains(['\n', '\r']) {
        return Err(refusal("the sudo password holds a line break", "remove it; sudo reads only one line".into()));
    }
    let shared = secrets.sudo_attempts.borrow_mut().entry(password.clone()).or_default().clone();
    let on_trial = Some(shared.turn.lock().await).filter(|_| !shared.accepted.get());
    if on_trial.is_some() && shared.rejected.get() >= MOST_REJECTIONS {
        return Err(refusal(
            "sudo wants a password, and other hosts have rejected it",
            "it was not tried here, so that the account does not get locked".into(),
        ));
    }
    let _ = input.write_all(format!("{}\n", password.expose()).as_bytes()).await;
    let outcome = next_sign(output).await;
    if on_trial.is_some() {
        shared.accepted.set(matches!(outcome, Ok(true)));
        shared.rejected.set(shared.rejected.get() + u8::from(matches!(outcome, Ok(false) | Err(Obstacle::Ended(_)))));
    }
    if outcome? {
        Ok(())
    } else {
        Err(refusal("sudo rejected the password", "check it with `sudo -k true` there".into()))
    }
}
