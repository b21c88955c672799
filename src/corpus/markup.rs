//! Fills in a template of HTML or XML, in which every value stays text.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value, escape_formatter};
use serde::Serialize;

use crate::text::printable;

/// Renders the template with the fields of `values`.
/// Each value is escaped, and loses the colours and control characters of a compiler's output, which XML forbids.
pub fn render(template: &str, values: &impl Serialize) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.set_formatter(|out, state, value| {
        escape_formatter(out, state, &Value::from(printable(&value.to_string())))
    });
    Ok(environment.render_str(template, Serde(values))? + "\n")
}
