use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::Failure;
use super::messages::Pattern;
use crate::problem::Problem;

/// A family of failures.
#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    pub name: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    pub tool: String,
    #[serde(default, skip_serializing)]
    signals: Vec<String>,
    #[serde(skip_serializing)]
    message: Option<Pattern>,
    pub description: String,
}

impl Signature {
    pub fn all() -> &'static [Self] {
        #[derive(Deserialize)]
        struct Catalogue {
            signature: Vec<Signature>,
        }
        static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
            toml::from_str(include_str!("catalogue.toml")).expect("the catalogue is tested")
        });
        &CATALOGUE.signature
    }

    pub fn named(name: &str) -> Result<&'static Self, Problem> {
        let found =
            Self::all().iter().find(|it| it.name == name || it.aliases.iter().any(|alias| alias == name));
        found.ok_or_else(|| {
            let known: Vec<_> = Self::all().iter().map(|it| it.name.as_str()).collect();
            Problem::unusable(
                format!("unknown signature '{name}'"),
                "pick one from `offrepro signatures`, or leave --sig out",
            )
            .with("known", known.join(", "))
        })
    }

    pub fn of(failure: &Failure) -> Option<&'static Self> {
        Self::all().iter().find(|it| it.fits(failure))
    }

    pub fn fits(&self, failure: &Failure) -> bool {
        let by_signal = failure.signal.as_ref().is_some_and(|signal| self.signals.contains(signal));
        let by_message = self
            .message
            .zip(failure.message.as_ref())
            .is_some_and(|(pattern, message)| pattern.describes(message));
        self.tool == failure.tool && (by_signal || by_message)
    }
}
