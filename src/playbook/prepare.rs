//! Turns a task into the concrete steps of one host: loop, condition, templates, types.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::{Playbook, Task};
use crate::backup::CheckedSnapshot;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::limits;
use crate::base::scalar::Period;
use crate::document::{Data, Element, Entry};
use crate::host::Blob;
use crate::image::archive::Image;
use crate::step::{Step, StepContext};
use crate::template::{self, Background, Lookup, Names, Value};

pub struct Instance {
    pub name: String,
    pub readiness: Readiness,
    pub delegate_to: Option<String>,
    pub timeout: Option<Duration>,
    pub retries: u32,
}

pub enum Readiness {
    Skipped,
    Ready(Box<dyn Step>),
    /// Whether it runs depends on something that is not known yet.
    Conditional(Box<dyn Step>),
    /// So does what it would do.
    Unknown,
}

impl Playbook {
    /// Whether the playbook is for this host, if that is known.
    pub fn applies(&self, names: &dyn Names) -> Result<Option<bool>, Diagnostic> {
        all_hold(&self.when, names)
    }
}

pub(super) fn all_hold(conditions: &[Element], names: &dyn Names) -> Result<Option<bool>, Diagnostic> {
    let mut known = true;
    for condition in conditions {
        match template::condition(&condition.to::<String>()?, &condition.span, names)? {
            Some(false) => return Ok(Some(false)),
            outcome => known &= outcome.is_some(),
        }
    }
    Ok(known.then_some(true))
}

impl Task {
    /// Its name in a report, where it is not run. A name that cannot be rendered then stays as it is written.
    pub fn title(&self, names: &dyn Names) -> String {
        let rendered = template::render(&self.name, names).ok();
        rendered.as_ref().and_then(Element::as_str).unwrap_or(self.label()).to_owned()
    }

    /// One instance, or one per item of the loop.
    pub fn instances(&self, names: &dyn Names) -> Result<Vec<Instance>, Diagnostic> {
        self.instances_with(names, None)
    }

    /// With a `background`, files from templates are only checked and stay empty, so the steps must not be run.
    pub(super) fn instances_with(
        &self,
        names: &dyn Names,
        background: Option<&Background>,
    ) -> Result<Vec<Instance>, Diagnostic> {
        let Some(items) = &self.items else { return Ok(vec![self.instance(names, None, background)?]) };
        let with = |item| Layered { names, item: Some(item), optional: &[] };
        // A condition that does not need the item may be what keeps the loop from being evaluated.
        if all_hold(&self.when, &with(None)).is_ok_and(|holds| holds == Some(false)) {
            return Ok(vec![self.instance(&with(None), None, background)?]);
        }
        let items = template::render(items, &Layered { names, item: None, optional: &self.when })?;
        if matches!(items.data, Data::Pending) {
            let instance = self.instance(&with(None), None, background)?;
            return Ok(vec![Instance { readiness: Readiness::Unknown, ..instance }]);
        }
        if items.items()?.len() > limits::LOOP_ITEMS {
            return Err(Diagnostic::at(
                &items.span,
                format!("the loop is over the limit of {} items", limits::LOOP_ITEMS),
            ));
        }
        let each = |(index, item): (usize, &Element)| {
            let value = (!item.is_pending()).then(|| template::to_value(&item.to_json()));
            let short = item.as_str().filter(|text| text.len() <= 60 && !text.contains('\n') && !self.sensitive);
            let label = short.map_or_else(|| format!("item {}", index + 1), String::from);
            self.instance(&with(value), Some(label), background)
        };
        items.items()?.iter().enumerate().map(each).collect()
    }

    fn instance(
        &self,
        names: &dyn Names,
        item: Option<String>,
        background: Option<&Background>,
    ) -> Result<Instance, Diagnostic> {
        let runs = all_hold(&self.when, names)?;
        let mut instance = Instance {
            name: self.label().to_owned(),
            readiness: Readiness::Skipped,
            delegate_to: None,
            timeout: None,
            retries: 0,
        };
        let guarded = Layered { names, item: None, optional: &self.when };
        let names: &dyn Names = if runs.is_none() { &guarded } else { names };
        match template::render(&self.name, names) {
            Ok(name) => instance.name = name.as_str().unwrap_or(&instance.name).to_owned(),
            Err(error) if runs != Some(false) => return Err(error),
            Err(_) => {}
        }
        if let Some(item) = item.filter(|_| !template::is_template(self.label()) || instance.name == self.label()) {
            instance.name += &format!(" ({item})");
        }
        if runs == Some(false) {
            return Ok(instance);
        }
        let mut context = Context { task: self, names, background, timeout: None, pending: Cell::new(false) };
        context.timeout = context.setting::<Period>(&self.timeout)?.map(|period| period.0);
        instance.timeout = context.timeout;
        instance.retries = context.setting(&self.retries)?.unwrap_or(0);
        instance.delegate_to = context.setting(&self.delegate_to)?;
        let step = context.step()?;
        instance.readiness = match runs {
            _ if context.pending.get() => Readiness::Unknown,
            Some(_) => Readiness::Ready(step),
            None => Readiness::Conditional(step),
        };
        Ok(instance)
    }
}

/// Leaves out the keys whose template gave `none`. Only a `null` that is written out removes a key from a file.
fn without_nones(written: &Element, rendered: Element) -> Element {
    if let (Data::List(before), Data::List(after)) = (&written.data, &rendered.data) {
        let items = before.iter().zip(after.iter()).map(|(before, after)| without_nones(before, after.clone()));
        return Element::new(Data::List(items.collect()), &rendered.span);
    }
    let (Data::Map(before), Data::Map(after)) = (&written.data, &rendered.data) else { return rendered };
    let kept =
        before.iter().zip(after.iter()).filter(|(before, after)| before.value.is_null() || !after.value.is_null());
    let entries =
        kept.map(|(before, after)| Entry { value: without_nones(&before.value, after.value.clone()), ..after.clone() });
    Element::new(Data::Map(entries.collect()), &rendered.span)
}

/// Adds `item`, and allows for names whose existence an undecided condition tests.
struct Layered<'l> {
    names: &'l dyn Names,
    /// The inner None is an item that is not known yet.
    item: Option<Option<Value>>,
    optional: &'l [Element],
}

impl Names for Layered<'_> {
    fn lookup(&self, name: &str) -> Result<Lookup, Diagnostic> {
        if let ("item", Some(item)) = (name, &self.item) {
            return Ok(item.clone().map_or(Lookup::Unknown, Lookup::Found));
        }
        let tested =
            || self.optional.iter().filter_map(Element::as_str).any(|condition| template::guards(condition, name));
        Ok(match self.names.lookup(name)? {
            Lookup::Undefined if tested() => Lookup::Unknown,
            lookup => lookup,
        })
    }

    fn attributes(&self, name: &str) -> Option<Vec<String>> {
        self.names.attributes(name)
    }

    fn all(&self) -> Vec<String> {
        self.names.all().into_iter().chain(self.item.as_ref().map(|_| "item".into())).collect()
    }
}

struct Context<'c> {
    task: &'c Task,
    names: &'c dyn Names,
    background: Option<&'c Background>,
    timeout: Option<Duration>,
    pending: Cell<bool>,
}

impl Context<'_> {
    fn render(&self, element: &Element) -> Result<Element, Diagnostic> {
        template::render(element, self.names)
            .inspect(|rendered| self.pending.set(self.pending.get() || rendered.is_pending()))
    }

    fn setting<T: DeserializeOwned>(&self, element: &Option<Element>) -> Result<Option<T>, Diagnostic> {
        let Some(element) = element else { return Ok(None) };
        let rendered = self.render(element)?;
        Ok(rendered.to::<Option<T>>()?.filter(|_| !rendered.is_pending()))
    }

    fn step(&self) -> Result<Box<dyn Step>, Diagnostic> {
        let (kind, written) = (self.task.kind, &self.task.arguments);
        let mut entries = written.entries()?.to_vec();
        for entry in entries.iter_mut().filter(|entry| !kind.expressions.contains(&&*entry.key)) {
            entry.value = without_nones(&entry.value, self.render(&entry.value)?);
        }
        let mut step = (kind.build)(&Element::new(Data::Map(entries.into()), &written.span))?;
        step.prepare(self).map_err(|error| error.or_at(&written.span))?;
        Ok(step)
    }

    fn span_of(&self, key: &str) -> &Span {
        &self.task.arguments.get(key).unwrap_or(&self.task.arguments).span
    }

    /// An argument that is not known yet reads as empty text.
    fn is_placeholder(&self, path: &str) -> bool {
        path.is_empty() && self.pending.get()
    }
}

impl StepContext for Context<'_> {
    fn timeout(&self) -> Option<Duration> {
        self.timeout
    }

    fn is_written(&self, key: &str) -> bool {
        self.task.arguments.entry(key).is_some()
    }

    fn is_complete(&self) -> bool {
        !self.pending.get()
    }

    fn holds(&self, key: &str, condition: &str) -> Result<bool, Diagnostic> {
        let holds = template::condition(condition, self.span_of(key), self.names)?;
        self.pending.set(self.pending.get() || holds.is_none());
        Ok(holds.unwrap_or(true))
    }

    fn template(&self, key: &str, path: &str) -> Result<Blob, Diagnostic> {
        if self.is_placeholder(path) {
            return Ok(Blob::of([]));
        }
        let source = self.task.assets.text(path).map_err(|error| error.or_at(self.span_of(key)))?;
        let span = Span::new(&source, 0..source.text.len());
        let text = match self.background {
            Some(background) => background.check(&source.text, &span, self.names)?.then(String::new),
            None => template::render_text(&source.text, &span, self.names)?,
        };
        self.pending.set(self.pending.get() || text.is_none());
        Ok(Blob::of(text.unwrap_or_default().into_bytes()))
    }

    fn file(&self, key: &str, path: &str) -> Result<Blob, Diagnostic> {
        if self.is_placeholder(path) {
            return Ok(Blob::of([]));
        }
        self.task.assets.blob(path).map_err(|error| error.or_at(self.span_of(key)))
    }

    fn images(&self, key: &str, path: &str) -> Result<Rc<[Image]>, Diagnostic> {
        self.task.assets.images(path).map_err(|error| error.or_at(self.span_of(key)))
    }

    fn local_hash(&self, path: &str) -> Result<Option<String>, Diagnostic> {
        self.task.assets.hash(path)
    }

    fn snapshot(&self, path: &str) -> CheckedSnapshot {
        self.task.assets.snapshot(path)
    }
}
