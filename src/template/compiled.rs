//! A fleet renders each text many times, so each is compiled once. All texts come from the operator's files, which
//! bounds what is kept.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use minijinja::{Error, Expression, Template};

use super::ENVIRONMENT;
use super::reads::{self, Reads};
use super::size::{self, Form};

type Compiled<T> = Rc<(T, Reads)>;
type Cache<T> = RefCell<HashMap<&'static str, Compiled<T>>>;

fn cached<T>(
    cache: &Cache<T>,
    text: &str,
    form: Form,
    compile: impl FnOnce(&'static str) -> Result<(T, Reads), Error>,
) -> Result<Compiled<T>, Error> {
    if let Some(known) = cache.borrow().get(text) {
        return Ok(known.clone());
    }
    size::check(text, form)?;
    let text: &'static str = text.to_owned().leak();
    let compiled = Rc::new(compile(text)?);
    cache.borrow_mut().insert(text, compiled.clone());
    Ok(compiled)
}

pub fn template(text: &str) -> Result<Compiled<Template<'static, 'static>>, Error> {
    thread_local!(static CACHE: Cache<Template<'static, 'static>> = RefCell::default());
    let compile = |text| Ok((ENVIRONMENT.template_from_str(text)?, reads::find(text)?));
    CACHE.with(|cache| cached(cache, text, Form::Template, compile))
}

pub fn expression(text: &str) -> Result<Compiled<Expression<'static, 'static>>, Error> {
    thread_local!(static CACHE: Cache<Expression<'static, 'static>> = RefCell::default());
    let compile = |text| Ok((ENVIRONMENT.compile_expression(text)?, reads::find(&format!("{{{{ {text} }}}}"))?));
    CACHE.with(|cache| cached(cache, text, Form::Expression, compile))
}
