//! How values become text, and the filters that rkefix adds to MiniJinja's own.

use std::env::VarError;

use base64::prelude::*;
use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, Output, Value};

use crate::base::hash::sha256_hex;
use crate::base::shell::quote;
use crate::document;

pub fn register(environment: &mut Environment<'static>) {
    // Imported inventories use it for paths and passwords.
    environment.add_function("lookup", |source: &str, name: &str| match source.rsplit('.').next() {
        Some("env") => match std::env::var(name) {
            Ok(value) => Ok(value),
            // As in Ansible.
            Err(VarError::NotPresent) => Ok(String::new()),
            Err(VarError::NotUnicode(_)) => Err(failure(format!("the value of {name} is not UTF-8"))),
        },
        _ => Err(failure(format!("of Ansible's lookups, only `env` works here, and not `{source}`"))),
    });
    environment.add_filter("quote", |value: Value| Ok::<_, Error>(quote(&to_text(&value)?)));
    environment.add_filter("string", |value: Value| to_text(&value));
    environment.add_filter("join", |items: Value, separator: Option<&str>| {
        let texts: Result<Vec<String>, Error> =
            items.try_iter()?.map(|item| require_defined(&item).and_then(|()| to_text(&item))).collect();
        Ok::<_, Error>(texts?.join(separator.unwrap_or_default()))
    });
    environment.add_filter("b64encode", |value: Value| to_text(&value).map(|text| BASE64_STANDARD.encode(text)));
    environment.add_filter("b64decode", |text: &str| {
        let bytes = BASE64_STANDARD.decode(text.trim()).map_err(|_| failure("the value is not base64"))?;
        String::from_utf8(bytes).map_err(|_| failure("the decoded value is not text"))
    });
    environment.add_filter("sha256", |text: &str| sha256_hex(text.as_bytes()));
    environment.add_filter("to_json", |value: Value| to_json(&value).map(|json| json.to_string()));
    environment.add_filter("to_yaml", |value: Value| to_json(&value).map(|json| document::edit::to_block(&json)));
    environment.add_filter("from_json", |text: &str| {
        let json: serde_json::Value =
            serde_json::from_str(text).map_err(|error| failure(format!("not JSON: {error}")))?;
        Ok::<_, Error>(super::to_value(&json))
    });
}

fn failure(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, why.into())
}

/// Strict mode lets an undefined value through inside a list or a mapping.
pub fn require_defined(value: &Value) -> Result<(), Error> {
    match value.kind() {
        ValueKind::Undefined => Err(ErrorKind::UndefinedError.into()),
        ValueKind::Seq => value.try_iter()?.try_for_each(|item| require_defined(&item)),
        ValueKind::Map => value.try_iter()?.try_for_each(|key| require_defined(&value.get_item(&key)?)),
        _ => Ok(()),
    }
}

pub fn to_json(value: &Value) -> Result<serde_json::Value, Error> {
    require_defined(value)?;
    serde_json::to_value(value).map_err(|error| failure(error.to_string()))
}

/// Writes [`to_text`] of the value, with no copy of the commonest kinds.
pub fn write(output: &mut Output, value: &Value) -> Result<(), Error> {
    Ok(match (value.kind(), value.as_i64()) {
        (ValueKind::Number, Some(number)) if value.is_integer() => output.write_str(itoa::Buffer::new().format(number)),
        (ValueKind::String | ValueKind::Number, _) => write!(output, "{value}"),
        _ => output.write_str(&to_text(value)?),
    }?)
}

/// Booleans and collections are spelt as in JSON, which YAML reads too, and `none` is empty.
pub fn to_text(value: &Value) -> Result<String, Error> {
    match value.kind() {
        ValueKind::None | ValueKind::Undefined => Ok(String::new()),
        ValueKind::Bool | ValueKind::Seq | ValueKind::Map => Ok(to_json(value)?.to_string()),
        _ => Ok(value.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::template::ENVIRONMENT;

    #[test]
    fn a_template_writes_a_value_as_its_text() {
        for expression in ["7", "-7", "2.0", "1.5", "2 ** 70", "true", "none", "'7'", "[1, 'a']", "{'a': none}"] {
            let value = ENVIRONMENT.compile_expression(expression).unwrap().eval(()).unwrap();
            let written = ENVIRONMENT.render_str(&format!("{{{{ {expression} }}}}"), ()).unwrap();
            assert_eq!(written, to_text(&value).unwrap(), "{expression}");
        }
    }
}
