//! What a command prints on standard output.

use serde_json::Value;

pub struct Output {
    /// For a person.
    pub text: String,
    /// For `--json`. Fields are only ever added, because scripts read them.
    pub json: Value,
    /// The exit status.
    pub code: u8,
}

impl Output {
    pub fn new(text: String, json: Value) -> Self {
        Self { text, json, code: 0 }
    }
}
