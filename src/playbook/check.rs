//! Checks a playbook against the variables of its hosts, before any of them is contacted.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::{CONTROL_PLANE, Instance, Locals, Playbook, STAGES, Scope, Task, Variables};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::inventory::{Host, HostId, Inventory, Vars, fold_names};
use crate::secret::Redactor;
use crate::template::{Background, Lookup, Names};

/// What the hosts of one check have in common.
struct Checker<'c> {
    inventory: Option<&'c Inventory>,
    redactor: &'c Redactor,
    background: Option<&'c Background>,
    /// The variables that any host has read.
    consulted: RefCell<BTreeSet<String>>,
    /// By the position of the task.
    passed: RefCell<HashMap<usize, Passed<'c>>>,
}

/// The last host for which a task was valid. It would be the same task for a host that shares all that it has read.
struct Passed<'h> {
    host: &'h Host,
    read: BTreeSet<String>,
}

/// Also tells `redactor` the values of secret inputs. Without an inventory, inputs need no value.
pub fn check(
    playbook: &Playbook,
    fleet: Option<(&Inventory, &[HostId])>,
    extra: &Vars,
    redactor: &Redactor,
) -> Result<(), Diagnostics> {
    let check_with = |background: Option<&Background>| check_fleet(playbook, fleet, extra, redactor, background);
    // After a failure in the background, a pass on this thread alone finds the errors with their places.
    Background::during(|background| check_with(Some(background))).unwrap_or_else(|| check_with(None))
}

fn check_fleet(
    playbook: &Playbook,
    fleet: Option<(&Inventory, &[HostId])>,
    extra: &Vars,
    redactor: &Redactor,
    background: Option<&Background>,
) -> Result<(), Diagnostics> {
    let (mut errors, inventory) = (Diagnostics::default(), fleet.map(|(inventory, _)| inventory));
    let any_host = Host { name: "host".into(), address: "host".into(), ..Host::default() };
    let checker =
        Checker { inventory, redactor, background, consulted: RefCell::default(), passed: RefCell::default() };
    let Some((inventory, selected)) = fleet else {
        check_host(Variables { playbook, host: &any_host, extra }, &checker, &mut errors);
        return errors.or(());
    };
    let variables = |id: HostId| Variables { playbook, host: &inventory.hosts[id], extra };
    // A host stands for all that agree with it on every variable that was read. Those differ only in `host`.
    let mut seen = HashSet::new();
    for &id in selected {
        let host = &inventory.hosts[id];
        let likeness = || {
            let value = |name: &String| {
                let layers = host.vars.iter().filter_map(|layer| layer.get(&**name));
                layers.map(|variable| variable.value.to_json().to_string()).collect::<Vec<_>>()
            };
            (checker.consulted.borrow().iter().map(value).collect::<Vec<_>>(), &host.groups)
        };
        if !seen.contains(&likeness()) {
            check_host(variables(id), &checker, &mut errors);
            seen.insert(likeness());
        }
    }
    // Such a secret may be a template of the host's own name.
    for (name, _) in playbook.inputs.iter().filter(|(_, input)| input.secret) {
        for &id in selected.iter().filter(|&&id| {
            variables(id).given(name).is_some_and(|given| given.text == crate::inventory::Text::Template)
        }) {
            learn_secret(name, &Scope::new(variables(id), &Locals::new(), &|| Ok(None)), redactor, &mut errors);
        }
    }
    for (name, input) in playbook.inputs.iter().filter(|(_, input)| input.default.is_none()) {
        let lacking = selected.iter().filter(|&&id| variables(id).given(name).is_none());
        let lacking: Vec<&str> = lacking.map(|&id| &*inventory.hosts[id].name).collect();
        let whom = match lacking.len() {
            0 => continue,
            count if count == selected.len() => String::new(),
            _ => format!(" for {}", fold_names(&lacking).into_iter().take(5).collect::<Vec<_>>().join(", ")),
        };
        let how = if input.secret {
            format!("-e @FILE or {}", super::variable_for(name))
        } else {
            format!("-e {name}=VALUE")
        };
        let error = Diagnostic::at(&input.span, format!("the required input `{name}` is missing{whom}"));
        errors.push(error.hint(format!("pass it with {how}, or set it under `vars` in the inventory")));
    }
    errors.or(())
}

fn learn_secret(name: &str, scope: &Scope, redactor: &Redactor, errors: &mut Diagnostics) {
    if let Some(Lookup::Found(value)) = errors.keep(scope.lookup(name)) {
        let unusable = |_| Diagnostic::new(format!("the secret input `{name}` has a value that rkefix cannot hide"));
        errors
            .keep(serde_json::to_value(&value).map_err(unusable))
            .iter()
            .for_each(|value| redactor.learn_value(value));
    }
}

fn check_host<'c>(variables: Variables<'c>, checker: &Checker<'c>, errors: &mut Diagnostics) {
    let Checker { inventory, redactor, background, ref consulted, ref passed } = *checker;
    let playbook = variables.playbook;
    let mut locals = Locals::new();
    let no_facts = || Ok(None);
    let scope = Scope::new(variables, &locals, &no_facts).noting(consulted);
    for (name, input) in &playbook.inputs {
        if input.secret {
            learn_secret(name, &scope, redactor, errors);
        } else {
            errors.keep(scope.lookup(name));
        }
    }
    if !errors.0.is_empty() || errors.keep(playbook.applies(&scope)) == Some(Some(false)) {
        return;
    }
    locals.extend(playbook.has_stages().then(|| (STAGES.into(), Lookup::Unknown)));
    for stage in &playbook.stages {
        // This host stands for others, so only the pattern's own errors count, and not whom it selects.
        let is_valid = |pattern: &str| inventory.map(|it| it.select(pattern, &[])).transpose().map(|_| true);
        let takes_part =
            errors.keep(stage.includes(&Scope::new(variables, &locals, &no_facts).noting(consulted), is_valid));
        for (position, task) in playbook.tasks_of(stage) {
            let is_same = |earlier: &Passed| earlier.read.iter().all(|name| variables.shares(name, earlier.host));
            if takes_part != Some(Some(false)) && !passed.borrow().get(&position).is_some_and(is_same) {
                let read = RefCell::default();
                let scope = Scope::new(variables, &locals, &no_facts).noting(&read);
                let instances = errors.keep(task.instances_with(&scope, background));
                consulted.borrow_mut().extend(read.borrow().iter().cloned());
                if let Some(instances) = instances {
                    inventory.inspect(|inventory| check_delegates(task, instances, inventory, errors));
                    passed.borrow_mut().insert(position, Passed { host: variables.host, read: read.take() });
                }
            }
            locals.extend(task.register.clone().map(|name| (name, Lookup::Unknown)));
        }
    }
}

fn check_delegates(task: &Task, instances: Vec<Instance>, inventory: &Inventory, errors: &mut Diagnostics) {
    let Some(written) = &task.delegate_to else { return };
    for target in instances.into_iter().filter_map(|instance| instance.delegate_to) {
        if target != CONTROL_PLANE && inventory.find(&target).is_none() {
            let error = Diagnostic::at(&written.span, format!("the inventory has no host `{target}`"));
            errors.push(error.suggest(&target, inventory.hosts.iter().map(|host| &*host.name)));
        }
    }
}
