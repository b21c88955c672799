//! The tables of `catalogue.toml`, after those that the user adds.

use std::path::PathBuf;
use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Signature;
use crate::problem::Problem;
use crate::text;

static CATALOGUE: OnceLock<Catalogue> = OnceLock::new();

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Catalogue {
    tool: Vec<Tool>,
    pub signature: Vec<Signature>,
    pub blame: Vec<Blame>,
    pub death: Vec<Death>,
    pub look_alike: Vec<LookAlike>,
    /// How many of the signatures, the last ones, were made from `tool`.
    #[serde(skip)]
    pub generated: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tool {
    name: String,
    #[serde(default)]
    programs: Vec<String>,
    description: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BlameKind {
    Abort,
    Ice,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Blame {
    pub kind: BlameKind,
    pub pattern: Pattern,
    #[serde(default)]
    pub ignores_numbers: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Death {
    pub pattern: Pattern,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LookAlike {
    pub pattern: Pattern,
    pub cause: String,
    pub next: String,
    #[serde(default)]
    pub is_transient: bool,
}

/// A regular expression in which `^` and `$` are the ends of a line.
#[derive(Clone, Debug)]
pub struct Pattern(pub Regex);

impl Pattern {
    pub fn new(source: &str) -> Result<Self, regex::Error> {
        RegexBuilder::new(source).multi_line(true).build().map(Self)
    }
}

impl Serialize for Pattern {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.as_str().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl Catalogue {
    pub fn get() -> &'static Self {
        CATALOGUE.get_or_init(|| Self::default().completed())
    }

    /// The texts of the user's files, each checked.
    pub fn additions(given: &[PathBuf]) -> Result<Vec<String>, Problem> {
        let home = std::env::home_dir().map(|home| home.join(".config"));
        let settings = std::env::var_os("XDG_CONFIG_HOME").filter(|it| !it.is_empty()).map(PathBuf::from);
        let personal = settings.or(home).map(|folder| folder.join("offrepro/signatures.toml"));
        let mut texts = Vec::new();
        for path in given.iter().chain(personal.as_ref().filter(|path| path.exists())) {
            let added = text::read(path)
                .map_err(|error| error.to_string())
                .and_then(|it| Self::parse(&it).map(|_| it));
            texts.push(added.map_err(|reason| {
                Problem::unusable(
                    format!("cannot read the signatures in {}", path.display()),
                    "correct the file; docs/signatures.md describes its tables",
                )
                .with("reason", reason.trim_end())
            })?);
        }
        Ok(texts)
    }

    /// Puts the additions before the built-in tables. Call it before any other use.
    pub fn extend(additions: &[String]) {
        let mut catalogue = Self::default();
        additions.iter().flat_map(|it| Self::parse(it)).for_each(|it| catalogue.append(it));
        let _ = CATALOGUE.set(catalogue.completed());
    }

    fn parse(source: &str) -> Result<Self, String> {
        let catalogue: Self =
            toml::from_str(source.trim_start_matches('\u{feff}')).map_err(|error| error.to_string())?;
        catalogue.signature.iter().try_for_each(Signature::check)?;
        Ok(catalogue)
    }

    fn append(&mut self, more: Self) {
        self.tool.extend(more.tool);
        self.signature.extend(more.signature);
        self.blame.extend(more.blame);
        self.death.extend(more.death);
        self.look_alike.extend(more.look_alike);
    }

    fn completed(mut self) -> Self {
        self.append(Self::parse(include_str!("catalogue.toml")).expect("the catalogue is tested"));
        let written = self.signature.len();
        for tool in &self.tool {
            let programs =
                if tool.programs.is_empty() { vec![tool.name.clone()] } else { tool.programs.clone() };
            for signature in Signature::for_tool(&tool.name, &programs, &tool.description) {
                if self.signature.iter().all(|it| it.name != signature.name) {
                    self.signature.push(signature);
                }
            }
        }
        self.generated = self.signature.len() - written;
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_that_could_never_fit_is_refused() {
        let parse = |rest: &str| Catalogue::parse(&format!("[[signature]]\nname = 'mine'\n{rest}")).err();
        assert!(parse("").unwrap().contains("neither"));
        assert!(parse("signals = ['SEGV']").unwrap().contains("SEGV"));
        assert!(parse("pattern = '('").unwrap().contains("unclosed group"));
        assert_eq!(parse("pattern = 'boom'"), None);
    }
}
