//! `command`: a program that changes the host, behind a guard that says when it is needed.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::query::{Environment, success};
use super::{Kind, Plan, Step, Surroundings};
use crate::diagnostic::Diagnostic;
use crate::host::{Action, Disruption, Halt, Op, Program, Touches, View};
use crate::rke2::Node;
use crate::scalar::HostPath;

pub const KIND: Kind = Kind {
    may_disrupt: |written| match written.get("disruptive") {
        Some(declared) => declared.to().unwrap_or(true),
        None => written
            .get("run")
            .and_then(|run| run.to::<Program>().ok())
            .is_some_and(|run| TAKES_NODE_DOWN.is_match(&run.to_string())),
    },
    ..Kind::changing::<Command>("command", "run")
};

#[derive(Deserialize, JsonSchema)]
struct Command {
    /// Shell text, or a list of arguments.
    run: Program,
    /// Skip if this path exists.
    creates: Option<HostPath>,
    /// Skip if this read-only command succeeds.
    unless: Option<Program>,
    /// Run every time.
    #[serde(default)]
    always: bool,
    /// Whether it takes RKE2 down, and so must pass the quorum gate.
    disruptive: Option<bool>,
    /// All the paths that it may change. Without this, a dry run is unsure of every later step.
    touches: Option<Vec<HostPath>>,
    #[serde(default = "success")]
    ok_codes: Vec<i32>,
    #[serde(default)]
    env: Environment,
    stdin: Option<String>,
    #[serde(skip)]
    timeout: Duration,
}

/// Commands that plainly take a node down pass the gate even if their author did not think of it.
static TAKES_NODE_DOWN: LazyLock<Regex> = LazyLock::new(|| {
    let unit = r#"['"]?(rke2|k3s)"#;
    let verb = "(restart|stop|kill)";
    let start = r#"(^|[;&|(\n]|\b(sudo|nohup|then|do|systemctl|-c))\s*['"]?(\S*/)?"#;
    let pattern = format!(
        r#"systemctl\b[^;&|\n]*{verb}\b[^;&|\n]*\s{unit}|service\s+{unit}\S*\s+{verb}|{start}((rke2|k3s)-(killall|uninstall)|(reboot|poweroff|shutdown)($|[\s;&|)'"]))"#
    );
    crate::scalar::constant_regex(&pattern)
});

/// The node would look healthy until long after the next one has been given the same command.
fn acts_later(text: &str) -> bool {
    let backgrounded = text.replace("&&", "").replace(">&", "").replace("<&", "").contains('&');
    (TAKES_NODE_DOWN.is_match(text) || text.contains("reboot"))
        && (backgrounded || ["shutdown", "systemd-run", "--no-block", "--when"].iter().any(|word| text.contains(word)))
}

impl Step for Command {
    fn prepare(&mut self, surroundings: &dyn Surroundings) -> Result<(), Diagnostic> {
        self.timeout = surroundings.timeout().unwrap_or(Duration::from_secs(300));
        match (self.creates.is_some() || self.unless.is_some(), self.always) {
            (false, false) => Err(Diagnostic::new("a `command` needs a guard, or it would run again on every apply")
                .hint(
                    "add `creates: PATH`, `unless: COMMAND` or `always: true`; a command that only reads is a `query`",
                )),
            (true, true) if surroundings.is_complete() => {
                Err(Diagnostic::new("`always` excludes `creates` and `unless`"))
            }
            _ => self.env.check(),
        }
    }

    fn plan(&self, view: &View) -> Result<Plan, Halt> {
        if self.is_done(view)? {
            return Ok(Plan::default());
        }
        let text = self.run.to_string();
        let disruptive = self.disruptive.unwrap_or_else(|| TAKES_NODE_DOWN.is_match(&text));
        let node = if disruptive { Node::detect(view)? } else { None };
        node.iter().try_for_each(|node| node.require_rke2())?;
        let paths = |paths: &Vec<HostPath>| {
            paths.iter().chain(&self.creates).map(|path| view.resolve(path, true)).collect::<Result<_, _>>()
        };
        let action = Action {
            summary: format!("run: {text}"),
            command: self.env.command(&self.run, self.stdin.as_ref(), self.timeout),
            ok_codes: self.ok_codes.clone(),
            touches: self.touches.as_ref().map(paths).transpose()?.map_or(Touches::Anything, Touches::Paths),
            disruption: disruptive.then_some(Disruption::NODE),
            delayed: acts_later(&text),
            diff: None,
            inverse: None,
        };
        Ok(Plan { repeats: self.always, ..Plan::of([Op::Run(action)]) })
    }
}

impl Command {
    fn is_done(&self, view: &View) -> Result<bool, Halt> {
        if self.creates.as_ref().map_or(Ok(false), |path| view.exists(path))? {
            return Ok(true);
        }
        let Some(unless) = &self.unless else { return Ok(false) };
        let answer = view.query(&self.env.command(unless, None, self.timeout))?;
        Ok(answer.map(|output| output.code()).transpose()? == Some(0))
    }
}

#[cfg(test)]
mod tests {
    use super::{TAKES_NODE_DOWN, acts_later};

    #[test]
    fn so_are_those_that_do_it_later() {
        assert_eq!(["shutdown -r +1", "(sleep 30; reboot) >/dev/null 2>&1 &"].map(acts_later), [true; 2]);
        assert_eq!(["true && systemctl restart rke2-server 2>&1", "sleep 1 &"].map(acts_later), [false; 2]);
    }

    #[test]
    fn commands_that_take_a_node_down_are_recognised() {
        let disruptive = [
            "systemctl restart rke2-server",
            "sync; /bin/systemctl --no-block try-restart 'rke2-agent.service'",
            "service rke2-server stop",
            "/usr/local/bin/rke2-killall.sh",
            "sleep 1 && reboot",
            "systemctl reboot",
        ];
        let harmless = [
            "systemctl status rke2-server",
            "systemctl restart chrony; echo rke2",
            "rm /run/reboot-required",
            "echo reboot",
        ];
        assert_eq!(disruptive.map(|command| TAKES_NODE_DOWN.is_match(command)), [true; 6]);
        assert_eq!(harmless.map(|command| TAKES_NODE_DOWN.is_match(command)), [false; 4]);
    }
}
