//! Which variables a template reads. Only those are looked up, which is what keeps `node` lazy and tells a dry run
//! what depends on what.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

#[derive(Default)]
pub struct Reads {
    /// Dotted, as far as attributes are spelt out.
    pub paths: BTreeSet<String>,
    /// MiniJinja overlooks what is sliced and the arguments of a block's filter, so there any word may be a variable.
    pub perhaps: BTreeSet<String>,
}

/// Finding them means parsing again, and a fleet renders each text many times.
pub fn of(template: String) -> Rc<Reads> {
    thread_local!(static FOUND: RefCell<HashMap<String, Rc<Reads>>> = RefCell::default());
    FOUND.with_borrow_mut(|found| found.entry(template).or_insert_with_key(|template| Rc::new(find(template))).clone())
}

fn find(template: &str) -> Reads {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"'[^']*'|"[^"]*"|[.|] *[A-Za-z0-9_]+|([A-Za-z_][A-Za-z0-9_]*)"#)
            .expect("the pattern is a constant")
    });
    let Ok(parsed) = super::ENVIRONMENT.template_from_str(template) else { return Reads::default() };
    let paths: BTreeSet<String> = parsed.undeclared_variables(true).into_iter().collect();
    let tags = [("{{", "}}"), ("{%", "%}")]
        .into_iter()
        .flat_map(|(open, close)| template.split(open).skip(1).filter_map(move |rest| rest.split(close).next()));
    let overlooked = tags.filter(|tag| {
        (tag.contains('[') && tag.contains(':'))
            || tag.contains("filter ")
            || (tag.contains("set ") && tag.contains('|'))
    });
    let words = overlooked.flat_map(|tag| WORD.captures_iter(tag)).filter_map(|word| Some(word.get(1)?.as_str()));
    let perhaps =
        words.filter(|word| !paths.iter().any(|path| path.split('.').next() == Some(word))).map(String::from).collect();
    Reads { paths, perhaps }
}
