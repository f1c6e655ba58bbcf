//! The step `clock`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::scalar::Period;
use crate::event::Note;
use crate::host::{Halt, Problem, View};
use crate::step::{Kind, Plan, Step};

pub const KIND: Kind = Kind::reading::<Clock>("clock", "max_skew");

/// Refuses a host whose clock disagrees with that of the machine that runs rkefix.
///
/// `register` keeps `skew`, in seconds.
#[derive(Deserialize, JsonSchema)]
struct Clock {
    /// The largest difference to accept.
    max_skew: Period,
    /// Warn and go on, instead of refusing.
    #[serde(default)]
    warn: bool,
}

impl Step for Clock {
    fn plan(&self, view: &View) -> Result<Plan, Halt> {
        let skew = view.clock()?.skew;
        let plan = Plan::default().with_output(serde_json::json!({"skew": skew.as_secs()}));
        if skew.unsigned_abs() <= self.max_skew.0 {
            return Ok(plan);
        }
        let direction = if skew.is_negative() { "behind" } else { "ahead of" };
        let why = format!("the clock is skewed: it is {} {direction} this machine's", Period(skew.unsigned_abs()));
        if self.warn {
            return Ok(plan.with_note(Note::Warning(why)));
        }
        Err(Halt::Refused(
            Problem::new(why).hint("synchronise whichever clock is wrong; certificates take their dates from it"),
        ))
    }
}
