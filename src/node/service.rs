//! Properties of systemd units, and operations on them, of which some take the node down.

use jiff::Timestamp;

use super::{Distribution, Node};
use crate::base::scalar::UnitName;
use crate::host::{Command, Disruption, Halt, Op, Problem, ServiceChange, Unit, Verb, View, systemd_time};

/// The operation for a verb, marked as a disruption if the unit, under any name, runs Kubernetes.
pub fn change(view: &View, name: &UnitName, verb: Verb) -> Result<Op, Halt> {
    let unit = view.as_certain(|| view.unit(name))?;
    let mut disruption = None;
    if runs_kubernetes(&unit) && !matches!(verb, Verb::Enable | Verb::Disable) {
        if let Some(node) = Node::detect(view)?.filter(|node| node.unit.as_str() != unit.id && verb != Verb::Stop) {
            let problem =
                Problem::new(format!("this node runs {}, and starting {name} would change its role", node.unit));
            return Err(Halt::Refused(problem.hint("use the `rke2_restart` step, or `name: \"{{ node.unit }}\"`")));
        }
        disruption = Some(if verb == Verb::Stop { Disruption::Stop } else { Disruption::NODE });
    }
    Ok(Op::Service(ServiceChange { unit: name.clone(), verb, disruption }))
}

/// A property that [`crate::host::Unit`] lacks, as `systemctl show` prints it, with times in UTC.
pub fn property(view: &View, unit: &UnitName, name: &str) -> Result<String, Halt> {
    let show = Command::argv(["systemctl", "show", &format!("--property={name}"), unit.as_str()]);
    Ok(view.inspect(&Command { env: vec![("TZ".into(), "UTC".into())], ..show })?.stdout.clone())
}

/// One of a unit's timestamps; None if that event has not happened.
pub fn time(view: &View, unit: &UnitName, name: &str) -> Result<Option<Timestamp>, Halt> {
    Ok(systemd_time(&property(view, unit, name)?))
}

pub fn runs_kubernetes(unit: &Unit) -> bool {
    Distribution::of_unit(unit).is_some()
}
