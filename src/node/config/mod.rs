//! `config.yaml` and its drop-ins, merged as RKE2 merges them.

pub mod check;
pub mod edit;
pub mod fixed;
pub mod options;

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use serde_json::{Map, Value};

use super::launch::Launch;
use crate::base::diagnostic::Diagnostic;
use crate::document;
use crate::host::{Entry, Halt, Problem, View, join};

#[derive(Debug, Default)]
pub struct Config {
    /// What the files say. The methods also consult the unit's flags and variables.
    pub values: Map<String, Value>,
    /// The file that last replaced each value.
    pub origins: HashMap<String, String>,
    /// The files that exist, in the order in which they load.
    pub files: Vec<String>,
    /// Files that RKE2 cannot parse, and so will not start with. The rest still say where things are.
    pub errors: Vec<Diagnostic>,
    /// Why rkefix could not read some files. What they set is missing from the rest.
    pub unreadable: Vec<Problem>,
    pub(super) launch: Launch,
}

impl Config {
    pub fn read(view: &View, main_file: &str) -> Result<Self, Halt> {
        Self::read_with(view, main_file, &[])
    }

    /// As it would be if these files had this content.
    pub fn read_with(view: &View, main_file: &str, changed: &[(&str, &[u8])]) -> Result<Self, Halt> {
        let directory = format!("{main_file}.d");
        let _ = view.read(main_file);
        let present = view.list(&directory)?.into_iter().filter(|name| loads(name)).map(|name| join(&directory, &name));
        let new = changed.iter().map(|(path, _)| (*path).to_owned()).filter(|path| path != main_file);
        let drop_ins: BTreeSet<String> = present.chain(new).collect();
        let content = |path: &str| match changed.iter().find(|(changed, _)| *changed == path) {
            Some((_, bytes)) => Ok(Some(Rc::new(document::parse_leniently(path, bytes)))),
            None => view.read_as(path, |bytes| document::parse_leniently(path, bytes)),
        };
        let files: Vec<_> =
            std::iter::once(main_file.to_owned()).chain(drop_ins).map(|path| (content(&path), path)).collect();
        let mut config = Self::default();
        for (content, path) in files {
            match content {
                Ok(Some(parsed)) => config.add(path, &parsed),
                Ok(None) => {}
                // RKE2 skips a directory, whatever its name.
                Err(Halt::Failed(_)) if matches!(view.stat(&path), Ok(Entry::Directory { .. })) => {}
                Err(Halt::Failed(problem)) => config.unreadable.push(problem),
                Err(halt) => return Err(halt),
            }
        }
        Ok(config)
    }

    fn add(&mut self, path: String, parsed: &Result<Vec<document::Entry>, Diagnostic>) {
        match parsed {
            Ok(entries) => {
                for entry in entries {
                    self.set(&entry.key, entry.value.to_host_json());
                    self.origins.insert(entry.key.to_string(), path.clone());
                }
            }
            Err(error) => self.errors.push(error.clone()),
        }
        self.files.push(path);
    }

    /// The last value of a key wins, and `key+` appends.
    fn set(&mut self, key: &str, value: Value) {
        match key.strip_suffix('+') {
            Some(key) => {
                let joined =
                    [self.values.get(key).cloned().unwrap_or_default(), value].into_iter().flat_map(as_list).collect();
                self.values.insert(key.to_owned(), joined)
            }
            None => self.values.insert(key.to_owned(), value),
        };
    }

    /// Fails unless every file could be read and parsed, as an edit needs.
    pub fn require_whole(&self) -> Result<(), Problem> {
        if let Some(error) = self.errors.first() {
            return Err(Problem::new(format!("the node would not start with its present configuration: {error}")));
        }
        self.unreadable.first().map_or(Ok(()), |problem| {
            let why = format!("the node's present configuration is not fully known: {}", problem.why);
            Err(Problem { why, ..problem.clone() })
        })
    }

    /// Every value of an option. Files come before flags, and a variable counts only if neither sets it.
    pub fn all(&self, key: &str) -> Vec<String> {
        let in_files = as_list(self.values.get(key).cloned().unwrap_or_default());
        let in_files = in_files.iter().map(as_text);
        let given: Vec<String> = in_files.chain(self.launch.flags(key)).collect();
        if given.is_empty() { self.launch.variable(key).into_iter().collect() } else { given }
    }

    /// A list gives its last item, as a repeated flag does.
    pub fn text(&self, key: &str) -> Option<String> {
        self.all(key).pop().filter(|text| !text.is_empty())
    }

    /// The items of a list option, each of which may hold several with commas between them.
    pub fn items(&self, key: &str) -> Vec<String> {
        let all = self.all(key);
        all.iter()
            .flat_map(|text| text.split(','))
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .map(String::from)
            .collect()
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.text(key).is_some_and(|text| document::parse_bool(&text).unwrap_or(matches!(&*text, "1" | "t" | "T")))
    }

    /// The value that the unit's command line gives an option, which no file can override.
    pub fn flag(&self, key: &str) -> Option<String> {
        self.launch.flags(key).pop()
    }
}

/// Whether a file in the drop-in directory is configuration.
pub fn loads(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, ending)| matches!(&*ending.to_lowercase(), "yaml" | "yml"))
}

/// A value as RKE2 passes it to its flag.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// Whether `pattern` stands for an item of a list: as a whole or, where it has no `=`, as the name before one.
pub fn names_item(pattern: &str, item: &Value) -> bool {
    let (pattern, item) = (pattern.trim_start_matches('-'), as_text(item));
    let item = item.trim_start_matches('-');
    item == pattern || item.split_once(['=', ' ']).is_some_and(|(name, _)| name == pattern)
}

pub fn as_list(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        other => vec![other],
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::host::fake::FakeHost;

    #[test]
    fn an_error_in_a_file_with_two_names_is_reported_under_each() {
        let host = FakeHost::default().file("/c.yaml", "a: [").link("/c.yaml.d/link.yaml", "/c.yaml");
        let errors = host.answer(|view| Config::read(view, "/c.yaml")).unwrap().errors;
        let names_link = errors.iter().map(|error| error.to_string().contains("link.yaml"));
        assert_eq!(names_link.collect::<Vec<_>>(), [false, true]);
    }

    #[test]
    fn merge_rules() {
        let cases: [(&[&str], Value); 10] = [
            (&["a: 0644\nb: '0644'\nc: [1.10, no]"], json!({"a": 420, "b": "0644", "c": [1.1, false]})),
            (&["a: 1\nb: 2\na: 3"], json!({"a": 3, "b": 2})),
            (&["a+: x\na+: z"], json!({"a": ["x", "z"]})),
            (&["---\na: 1\n---\na: 2\nb: 3"], json!({"a": 1})),
            (&["a: 1\n---\nb: ["], json!({"a": 1})),
            (&["---\n---\na: 1"], json!({})),
            (&["a: [1]", r#"{"a": [2]}"#], json!({"a": [2]})),
            (&["a: x", "a+: [z]"], json!({"a": ["x", "z"]})),
            (&["a+: x", "a: z"], json!({"a": "z"})),
            (&["a: 1", "b: [", ""], json!({"a": 1})),
        ];
        for (files, expected) in cases {
            let mut config = Config::default();
            files.iter().for_each(|text| config.add("f".into(), &document::parse_leniently("f", text.as_bytes())));
            assert_eq!(Value::Object(config.values), expected, "{files:?}");
        }
    }
}
