//! The units of a host that would make it a node.

use crate::base::scalar::UnitName;
use crate::host::{Halt, Sign, Unit, View};
use crate::node::distribution::{Distribution, NAMED_UNITS_FOLDER, Role, USUAL_UNITS, may_run_node};

pub struct Installed {
    pub name: UnitName,
    pub unit: Unit,
    pub distribution: Distribution,
    pub role: Role,
}

impl Installed {
    /// One of the usual units counts even where systemd lacks it or cannot be asked, since its files may be there.
    pub fn read(view: &View, sign: Sign, name: UnitName) -> Result<Option<Self>, Halt> {
        let unit = match view.unit_if(sign, &name) {
            Err(Halt::Failed(_)) => Unit::default(),
            other => other?,
        };
        let runs = Distribution::of_unit(&Unit { id: name.as_str().into(), ..unit.clone() });
        Ok(runs.map(|(distribution, role)| Self { name, unit, distribution, role }))
    }

    /// Those that the installer of k3s has written under another name.
    pub fn named(view: &View) -> Result<Vec<Self>, Halt> {
        let files = match view.list(NAMED_UNITS_FOLDER) {
            Err(Halt::Failed(_)) => Vec::new(),
            other => other?,
        };
        let is_usual = |name: &UnitName| USUAL_UNITS.iter().any(|(usual, ..)| UnitName::service(usual) == *name);
        let names = files.iter().filter(|file| may_run_node(file)).filter_map(|file| file.parse().ok());
        let read: Vec<_> =
            names.filter(|name| !is_usual(name)).map(|name| Self::read(view, Sign::Installed, name)).collect();
        read.into_iter().filter_map(Result::transpose).collect()
    }

    /// With systemd's own answer, if there has been no need for that so far.
    pub fn in_full(self, view: &View) -> Result<Option<Self>, Halt> {
        if self.unit.load_state == Unit::STUB { Self::read(view, Sign::Installed, self.name) } else { Ok(Some(self)) }
    }

    pub fn runs(&self) -> bool {
        !self.unit.id.is_empty() && self.unit.exists() && !self.unit.is_stopped()
    }
}
