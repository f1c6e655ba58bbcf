//! Which variables a template reads. Only those are looked up, which is what keeps `node` lazy and tells a dry run
//! what depends on what.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;

pub struct Reads {
    /// Dotted, as far as attributes are spelt out.
    pub paths: BTreeSet<String>,
    /// MiniJinja overlooks what is sliced and the arguments of a block's filter, so there any word may be a variable.
    pub perhaps: BTreeSet<String>,
    /// The variables of both, each once. They are kept for as long as the compiled template is.
    pub names: Vec<&'static str>,
}

pub fn find(template: &str) -> Result<Reads, minijinja::Error> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        crate::base::scalar::constant_regex(r#"'[^']*'|"[^"]*"|[.|] *[A-Za-z0-9_]+|([A-Za-z_][A-Za-z0-9_]*)"#)
    });
    let parsed = super::ENVIRONMENT.template_from_str(template)?;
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
    let perhaps: BTreeSet<String> =
        words.filter(|word| !paths.iter().any(|path| path.split('.').next() == Some(word))).map(String::from).collect();
    let names: IndexSet<&str> = paths.iter().chain(&perhaps).filter_map(|path| path.split('.').next()).collect();
    let names = names.into_iter().map(|name| &*name.to_owned().leak()).collect();
    Ok(Reads { paths, perhaps, names })
}
