//! The step `service`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::diagnostic::Diagnostic;
use crate::base::scalar::UnitName;
use crate::host::{Halt, Verb, View};
use crate::node::may_run_node;
use crate::node::service::change;
use crate::step::{Kind, Plan, Step, StepContext};

pub const KIND: Kind = Kind {
    may_disrupt: |written| {
        written
            .get("name")
            .and_then(|name| name.as_str())
            .is_some_and(|name| ["rke2", "k3s", "{"].iter().any(|part| name.contains(part)))
    },
    ..Kind::changing::<Service>("service", "name")
};

/// Starts, stops, restarts, reloads, enables or disables a systemd unit.
///
/// Give `state`, `enabled` or both. `restarted` and `reloaded` act on every run, so they suit handlers. They also start
/// a unit that is not running. The default `timeout` is 2m, or 5m for RKE2 and k3s.
///
/// Starting `rke2-server` on an agent, or the reverse, is refused. [`rke2_restart`](#rke2_restart) picks the right
/// unit.
#[derive(Deserialize, JsonSchema)]
struct Service {
    /// The unit. `.service` may be left out.
    name: UnitName,
    /// What to do with it now.
    state: Option<State>,
    /// Whether it starts at boot.
    enabled: Option<bool>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum State {
    Started,
    Stopped,
    Restarted,
    Reloaded,
}

impl Step for Service {
    fn prepare(&mut self, _: &dyn StepContext) -> Result<(), Diagnostic> {
        match (self.state, self.enabled) {
            (None, None) => Err(Diagnostic::new("this step needs `state` or `enabled`")),
            _ => Ok(()),
        }
    }

    fn may_disrupt(&self) -> bool {
        self.state.is_some() && may_run_node(self.name.as_str())
    }

    fn plan(&self, view: &View) -> Result<Plan, Halt> {
        if self.state == Some(State::Started) && self.enabled.is_none() && view.is_plainly_active(&self.name)? {
            return Ok(Plan::default());
        }
        let unit = view.unit(&self.name)?;
        let wanted_on = self.enabled == Some(true) || self.state.is_some_and(|state| state != State::Stopped);
        if wanted_on && (!unit.exists() || unit.load_state == "masked") {
            let why = if unit.exists() { "is masked" } else { "does not exist" };
            return Err(Halt::fail(format!("the unit {} {why}", self.name.as_str())));
        }
        // Units that are static or generated have no switch to set.
        let switch = match (self.enabled, &*unit.file_state) {
            (Some(true), "disabled" | "linked" | "enabled-runtime") => Some(Verb::Enable),
            (Some(false), "enabled") => Some(Verb::Disable),
            _ => None,
        };
        let transition = match self.state {
            Some(State::Started) if !unit.is_active() => Some(Verb::Start),
            Some(State::Stopped) if !unit.is_stopped() => Some(Verb::Stop),
            Some(State::Reloaded) if unit.is_active() => Some(Verb::Reload),
            Some(State::Restarted | State::Reloaded) => Some(Verb::Restart),
            _ => None,
        };
        let ops = switch
            .into_iter()
            .chain(transition)
            .map(|verb| change(view, &self.name, verb))
            .collect::<Result<Vec<_>, _>>()?;
        // A oneshot unit is inactive again once it has succeeded.
        let repeats = matches!(self.state, Some(State::Restarted | State::Reloaded)) || unit.kind == "oneshot";
        Ok(Plan { repeats, ..Plan::of(ops) })
    }
}
