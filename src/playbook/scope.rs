//! The variables that one host sees.
//!
//! From the weakest: an input's default, the playbook's `vars`, the inventory, a group, the host, `-e`.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use serde_json::json;

use super::{Playbook, STAGES};
use crate::base::diagnostic::Diagnostic;
use crate::base::limits;
use crate::document::Element;
use crate::inventory::{Host, Variable, Vars};
use crate::template::{self, Lookup, Names, Value};

/// Registered results by name.
pub type Locals = HashMap<Rc<str>, Lookup>;

#[derive(Clone, Copy)]
pub struct Variables<'v> {
    pub playbook: &'v Playbook,
    pub host: &'v Host,
    /// From `-e`.
    pub extra: &'v Vars,
}

pub struct Scope<'s> {
    variables: Variables<'s>,
    locals: &'s Locals,
    /// The facts behind `node`, if they are known.
    node: &'s dyn Fn() -> Result<Option<Value>, Diagnostic>,
    depth: Cell<usize>,
    /// Where to note the names that are looked up.
    consulted: Option<&'s RefCell<BTreeSet<String>>>,
}

/// What templates see as `host`.
pub fn host_facts(host: &Host) -> Value {
    template::to_value(&json!({"name": host.name, "address": host.address, "groups": host.groups}))
}

impl<'v> Variables<'v> {
    /// An empty value leaves an input to the layers below it.
    pub fn given(&self, name: &str) -> Option<&'v Variable> {
        let counts = |variable: &&Variable| !variable.value.is_null() || !self.playbook.inputs.contains_key(name);
        let layers = std::iter::once(self.extra).chain(self.host.vars.iter().rev().map(|layer| &**layer));
        layers.chain([&self.playbook.vars]).find_map(|layer| layer.get(name).filter(counts))
    }

    /// Whether another host takes `name` from the same place, such as the playbook or a group of both.
    pub fn shares(&self, name: &str, host: &Host) -> bool {
        match (self.given(name), Variables { host, ..*self }.given(name)) {
            _ if name == "host" => false,
            (Some(own), Some(other)) => std::ptr::eq(own, other),
            (None, None) => self.host.ansible_fact(name) == host.ansible_fact(name),
            _ => false,
        }
    }
}

impl<'s> Scope<'s> {
    pub fn new(
        variables: Variables<'s>,
        locals: &'s Locals,
        node: &'s dyn Fn() -> Result<Option<Value>, Diagnostic>,
    ) -> Self {
        Self { variables, locals, node, depth: Cell::new(0), consulted: None }
    }

    pub fn noting(self, consulted: &'s RefCell<BTreeSet<String>>) -> Self {
        Self { consulted: Some(consulted), ..self }
    }

    fn expand(&self, name: &str, variable: &Variable) -> Result<Element, Diagnostic> {
        if variable.text == crate::inventory::Text::Data {
            return Ok(variable.value.clone());
        }
        if self.depth.get() >= limits::NESTING {
            return Err(Diagnostic::at(&variable.value.span, format!("the variable `{name}` is defined by itself")));
        }
        self.depth.set(self.depth.get() + 1);
        let rendered = template::render(&variable.value, self);
        self.depth.set(self.depth.get() - 1);
        rendered
    }
}

impl Names for Scope<'_> {
    fn lookup(&self, name: &str) -> Result<Lookup, Diagnostic> {
        let known = |value: Option<Value>| Ok(value.map_or(Lookup::Unknown, Lookup::Found));
        let host = self.variables.host;
        if let Some(consulted) = self.consulted.filter(|consulted| !consulted.borrow().contains(name)) {
            consulted.borrow_mut().insert(name.to_owned());
        }
        match (name, self.locals.get(name)) {
            (_, Some(local)) => return Ok(local.clone()),
            ("host", _) => return known(Some(host_facts(host))),
            ("node", _) => return known((self.node)()?),
            _ => {}
        }
        let input = self.variables.playbook.inputs.get(name);
        let node = match (self.variables.given(name), input) {
            (Some(variable), _) => self.expand(name, variable)?,
            // A missing input is reported once, by itself.
            (None, Some(input)) => match &input.default {
                Some(default) => default.clone(),
                None => return Ok(Lookup::Unknown),
            },
            (None, None) => {
                return Ok(host
                    .ansible_fact(name)
                    .map_or(Lookup::Undefined, |fact| Lookup::Found(template::to_value(&fact))));
            }
        };
        if node.is_pending() {
            return Ok(Lookup::Unknown);
        }
        let value = input.map_or_else(|| node.to(), |input| input.accept(name, &node))?;
        known(Some(template::to_value(&value)))
    }

    fn attributes(&self, name: &str) -> Option<Vec<String>> {
        let playbook = self.variables.playbook;
        match name {
            "node" => Some(crate::node::Node::facts(None).as_object()?.keys().cloned().collect()),
            STAGES if playbook.has_stages() => Some(playbook.stages.iter().filter_map(|it| it.name.clone()).collect()),
            _ => None,
        }
    }

    fn all(&self) -> Vec<String> {
        let Variables { playbook, host, extra } = self.variables;
        let layers = host.vars.iter().map(|layer| &**layer).chain([extra, &playbook.vars]);
        let names = layers.flat_map(Vars::keys).chain(playbook.inputs.keys()).chain(self.locals.keys());
        names.map(ToString::to_string).chain(["host".into(), "node".into()]).collect()
    }
}
