//! Renders `{{ … }}` once. A result is data and is never rendered again.

mod background;
mod compiled;
mod filters;
mod partial;
mod reads;
mod size;

use std::sync::{Arc, LazyLock};

pub use minijinja::Value;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Enumerator, Object};
use minijinja::{AutoEscape, Environment, ErrorKind, UndefinedBehavior};

use crate::base::diagnostic::{Diagnostic, Span, nearest};
use crate::base::limits;
use crate::document::{self, Data, Element, Entry, Spelling};
pub use background::Background;
pub use partial::mapping;

#[derive(Clone)]
pub enum Lookup {
    Found(Value),
    /// Only the attributes that this has are known so far.
    Partial(Value),
    /// It will exist, but what it holds is not known yet.
    Unknown,
    Undefined,
}

/// The variables that a template can see.
pub trait Names {
    fn lookup(&self, name: &str) -> Result<Lookup, Diagnostic>;
    /// The attributes that a value will have, where that is known ahead of the value.
    fn attributes(&self, _name: &str) -> Option<Vec<String>> {
        None
    }
    /// For suggestions.
    fn all(&self) -> Vec<String>;
}

/// Knows no value, so rendering with it checks syntax alone.
pub struct NothingKnown;

impl Names for NothingKnown {
    fn lookup(&self, _: &str) -> Result<Lookup, Diagnostic> {
        Ok(Lookup::Unknown)
    }

    fn all(&self) -> Vec<String> {
        Vec::new()
    }
}

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(limits::TEMPLATE_FUEL));
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_syntax(syntax());
    environment.set_formatter(|output, _, value| filters::write(output, value));
    filters::register(&mut environment);
    environment
});

fn syntax() -> SyntaxConfig {
    SyntaxConfig::builder()
        .keep_trailing_newline(true)
        .trim_blocks(true)
        .build()
        .expect("the delimiters are the defaults")
}

pub fn to_value(data: &impl serde::Serialize) -> Value {
    Value::from(minijinja::value::Serde(data))
}

pub fn is_template(text: &str) -> bool {
    text.as_bytes().array_windows().any(|pair| matches!(pair, b"{{" | b"{%"))
}

/// `node` with every template replaced by its value, or by [`Data::Pending`] where that is not known yet.
pub fn render(element: &Element, names: &dyn Names) -> Result<Element, Diagnostic> {
    let data = match &element.data {
        Data::Scalar(text, Spelling::Plain | Spelling::Quoted) if is_template(text) => {
            let Some(expression) = sole_expression(text) else {
                let text = render_text(text, &element.span, names)?;
                return Ok(Element::new(
                    text.map_or(Data::Pending, |text| Data::Scalar(text.into(), Spelling::Verbatim)),
                    &element.span,
                ));
            };
            let Some(value) = evaluate(expression, &element.span, names)? else {
                return Ok(Element::new(Data::Pending, &element.span));
            };
            let json = filters::to_json(&value).map_err(|error| invalid(&error, &element.span))?;
            return Ok(Element::from_json(&json, &element.span));
        }
        Data::List(items) => Data::List(items.iter().map(|item| render(item, names)).collect::<Result<_, _>>()?),
        Data::Map(entries) => {
            Data::Map(entries.iter().map(|entry| render_entry(entry, names)).collect::<Result<_, _>>()?)
        }
        _ => return Ok(element.clone()),
    };
    Ok(Element::new(data, &element.span))
}

fn render_entry(entry: &Entry, names: &dyn Names) -> Result<Entry, Diagnostic> {
    let mut rendered = Entry { value: render(&entry.value, names)?, ..entry.clone() };
    if is_template(&entry.key) {
        match render_text(&entry.key, &entry.key_span, names)? {
            Some(key) => rendered.key = key.into(),
            None => rendered.value.data = Data::Pending,
        }
    }
    Ok(rendered)
}

/// The inside of a value that is exactly one `{{ … }}`, which keeps its type.
fn sole_expression(text: &str) -> Option<&str> {
    let inner = text.strip_prefix("{{")?.strip_suffix("}}")?;
    (!inner.contains("}}") && !inner.starts_with(['-', '+']) && !inner.ends_with(['-', '+'])).then_some(inner)
}

pub fn render_text(text: &str, span: &Span, names: &dyn Names) -> Result<Option<String>, Diagnostic> {
    let (template, reads) = &*compiled::template(text).map_err(|error| invalid(&error, span))?;
    let usage = Usage { text, span, names, reads };
    let Some(context) = usage.context()? else { return Ok(None) };
    let mut output = Bounded::new(Vec::with_capacity(2 * text.len()));
    let Some(rendered) = partial::if_known(|| template.render_captured_to(context, &mut output).map(drop)) else {
        return Ok(None);
    };
    match rendered {
        Ok(()) => Ok(Some(String::from_utf8(output.inner).expect("MiniJinja writes only text"))),
        Err(error) if error.kind() == ErrorKind::WriteFailure => Err(Diagnostic::at(
            span,
            format!("the result is over the limit of {}", limits::in_mib(limits::TEXT_FILE_BYTES)),
        )),
        Err(error) => Err(usage.explain(&error)),
    }
}

fn evaluate(text: &str, span: &Span, names: &dyn Names) -> Result<Option<Value>, Diagnostic> {
    let (expression, reads) = &*compiled::expression(text).map_err(|error| invalid(&error, span))?;
    let usage = Usage { text, span, names, reads };
    let Some(context) = usage.context()? else { return Ok(None) };
    let defined = |value| filters::require_defined(&value).map(|()| value);
    partial::if_known(|| expression.eval(context).and_then(defined)).transpose().map_err(|error| usage.explain(&error))
}

/// Whether a condition holds, if that is known.
pub fn condition(text: &str, span: &Span, names: &dyn Names) -> Result<Option<bool>, Diagnostic> {
    if let Some(constant) = document::parse_bool(text) {
        return Ok(Some(constant));
    }
    let value = evaluate(sole_expression(text).unwrap_or(text), span, names)?;
    // Text such as "false", from a command or a quoted variable, must not pass for true.
    Ok(value.map(|value| value.as_str().and_then(document::parse_bool).unwrap_or_else(|| value.is_true())))
}

/// Whether `text` itself allows for `name` being undefined.
pub fn guards(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(at, _)| {
        let rest = text[at + name.len()..].trim_start();
        let filtered = rest.strip_prefix('|').is_some_and(|filter| filter.trim_start().starts_with("default"));
        filtered || ["is defined", "is not defined", "is undefined"].iter().any(|test| rest.starts_with(test))
    })
}

/// The few variables that one template reads.
#[derive(Debug)]
struct Context(Vec<(&'static str, Value)>);

impl Object for Context {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        self.0.iter().find(|(name, _)| *name == key).map(|(_, value)| value.clone())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.0.iter().map(|&(name, _)| name.into()).collect())
    }
}

struct Usage<'u> {
    text: &'u str,
    span: &'u Span,
    names: &'u dyn Names,
    reads: &'u reads::Reads,
}

impl Usage<'_> {
    fn context(&self) -> Result<Option<Value>, Diagnostic> {
        let mut values = Context(Vec::new());
        let mut known = true;
        for &name in &self.reads.names {
            match self.names.lookup(name)? {
                Lookup::Found(value) => values.0.push((name, value)),
                Lookup::Partial(value) => {
                    let has = |attribute: &str| value.get_attr(attribute).is_ok_and(|found| !found.is_undefined());
                    let mut used = self.reads.paths.iter().filter(|path| path.split('.').next() == Some(name));
                    known &=
                        !self.reads.perhaps.contains(name) && used.all(|path| path.split('.').nth(1).is_some_and(has));
                    values.0.push((name, value));
                }
                Lookup::Unknown => {
                    self.check_attributes(name)?;
                    known = false;
                }
                Lookup::Undefined
                    if guards(self.text, name) || ENVIRONMENT.globals().any(|(global, _)| global == name) => {}
                Lookup::Undefined if self.reads.perhaps.contains(name) => {}
                Lookup::Undefined => return Err(self.undefined(name, name, &self.names.all())),
            }
        }
        Ok(known.then(|| Value::from_object(values)))
    }

    fn check_attributes(&self, name: &str) -> Result<(), Diagnostic> {
        let Some(attributes) = self.names.attributes(name) else { return Ok(()) };
        let used = self
            .reads
            .paths
            .iter()
            .filter_map(|path| Some((path, path.strip_prefix(name)?.strip_prefix('.')?.split('.').next()?)));
        match used.into_iter().find(|(_, attribute)| !attributes.iter().any(|known| known == attribute)) {
            Some((path, attribute)) => Err(self.undefined(path, attribute, &attributes)),
            None => Ok(()),
        }
    }

    fn undefined(&self, path: &str, name: &str, known: &[String]) -> Diagnostic {
        let error = Diagnostic::at(&self.span.narrowed_to(name), format!("undefined variable `{path}`"));
        let known: Vec<&str> = known.iter().map(String::as_str).collect();
        if path == name && nearest(name, &known).is_none() {
            return error.hint("declare it under `inputs` or `vars`, or set it in the inventory");
        }
        error.suggest(name, known)
    }

    /// Names the attribute that is missing, which the template engine does not.
    fn explain(&self, error: &minijinja::Error) -> Diagnostic {
        let missing = |path: &String| {
            let mut names = path.split('.');
            let Ok(Lookup::Found(mut value)) = self.names.lookup(names.next()?) else { return None };
            for name in names {
                let Some(inner) = value.get_attr(name).ok().filter(|inner| !inner.is_undefined()) else {
                    let keys: Vec<String> = value
                        .as_object()
                        .into_iter()
                        .flat_map(|object| object.try_iter_pairs())
                        .flatten()
                        .map(|(key, _)| key.to_string())
                        .collect();
                    return Some(self.undefined(path, name, &keys));
                };
                value = inner;
            }
            None
        };
        let undefined = error.kind() == ErrorKind::UndefinedError;
        self.reads.paths.iter().filter(|_| undefined).find_map(missing).unwrap_or_else(|| invalid(error, self.span))
    }
}

fn invalid(error: &minijinja::Error, span: &Span) -> Diagnostic {
    if error.kind() == ErrorKind::OutOfFuel {
        let why = format!("the template passes the limit of {} instructions", limits::TEMPLATE_FUEL);
        return Diagnostic::at(span, why).hint("make its loops shorter");
    }
    let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
    let line = error.line().filter(|line| *line > 1).map(|line| format!(" (line {line} of it)")).unwrap_or_default();
    let invalid = Diagnostic::at(span, format!("{} in a template{line}{detail}", error.kind()));
    match error.kind() {
        ErrorKind::UndefinedError => {
            invalid.hint("a key or an index in [...] has no value; `| default(…)` or `is defined` allows for that")
        }
        ErrorKind::SyntaxError => {
            invalid.hint("text that is not meant as a template goes between {% raw %} and {% endraw %}")
        }
        _ => invalid,
    }
}

struct Bounded<W> {
    inner: W,
    room: usize,
}

impl<W> Bounded<W> {
    fn new(inner: W) -> Self {
        Self { inner, room: limits::TEXT_FILE_BYTES }
    }
}

impl<W: std::io::Write> std::io::Write for Bounded<W> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.room = self.room.checked_sub(bytes.len()).ok_or(std::io::ErrorKind::FileTooLarge)?;
        self.inner.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
