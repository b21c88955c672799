//! Loads the tables that describe failures: the user's own first, and then those of `catalogue.toml`.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::Deserialize;

use super::cause::BlameKind;
use super::pattern::Pattern;
use super::signature::Signature;
use crate::problem::Problem;
use crate::text;

static CATALOGUE: OnceLock<Catalogue> = OnceLock::new();

/// All that is known of failures. The fields are named after the tables of the TOML file.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Catalogue {
    tool: Vec<Tool>,
    pub signature: Vec<Signature>,
    pub blame: Vec<Blame>,
    pub death: Vec<Death>,
    pub look_alike: Vec<LookAlike>,
    /// How many signatures were made from the `tool` tables. They are the last in `signature`.
    #[serde(skip)]
    pub generated: usize,
}

/// A tool that gets a signature for each of the usual ways to crash.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tool {
    name: String,
    /// The programs that count as this tool. If there are none, the name is the program.
    #[serde(default)]
    programs: Vec<String>,
    description: String,
}

/// A line in which a tool says that it is at fault itself.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Blame {
    pub kind: BlameKind,
    pub pattern: Pattern,
    /// Whether two messages are the same if only their numbers differ.
    #[serde(default)]
    pub ignores_numbers: bool,
}

/// A line in which a driver, a shell or a build tool says that a program was killed by a signal.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Death {
    pub pattern: Pattern,
}

/// A fault of the machine or the set-up that can look like a compiler bug.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LookAlike {
    pub pattern: Pattern,
    pub cause: String,
    /// What the user should do about it.
    pub next: String,
    /// Whether it may go away by itself, like a full disk. It then says nothing about the input.
    #[serde(default)]
    pub is_transient: bool,
}

impl Catalogue {
    /// The catalogue of this process.
    pub fn get() -> &'static Self {
        CATALOGUE.get_or_init(|| Self::default().with_built_in_tables())
    }

    /// Reads and checks the files that the user has given, and their personal file if they have one.
    pub fn additions(given: &[PathBuf]) -> Result<Vec<String>, Problem> {
        let personal = personal_file().filter(|path| path.exists());
        given.iter().chain(&personal).map(|path| Self::read_addition(path)).collect()
    }

    /// Puts the additions before the built-in tables. It has no effect after the first call of `get`.
    pub fn extend(additions: &[String]) {
        CATALOGUE.get_or_init(|| {
            let mut catalogue = Self::default();
            for addition in additions.iter().flat_map(|source| Self::parse(source)) {
                catalogue.append(addition);
            }
            catalogue.with_built_in_tables()
        });
    }

    fn read_addition(path: &Path) -> Result<String, Problem> {
        let unreadable = |reason: String| {
            Problem::unusable(
                format!("cannot read the signatures in {}", path.display()),
                "correct the file; docs/signatures.md describes its tables",
            )
            .with("reason", reason.trim_end())
        };
        let source = text::read_without_mark(path).map_err(|error| unreadable(error.to_string()))?;
        Self::parse(&source).map_err(unreadable)?;
        Ok(source)
    }

    fn parse(source: &str) -> Result<Self, String> {
        // A checkpoint may hold the text of a user's file with its byte-order mark.
        let catalogue: Self =
            toml::from_str(text::without_mark(source)).map_err(|error| error.to_string())?;
        for signature in &catalogue.signature {
            signature.check()?;
        }
        Ok(catalogue)
    }

    fn append(&mut self, more: Self) {
        self.tool.extend(more.tool);
        self.signature.extend(more.signature);
        self.blame.extend(more.blame);
        self.death.extend(more.death);
        self.look_alike.extend(more.look_alike);
    }

    /// Adds the tables of `catalogue.toml`, and then each tool's signatures whose names are still free.
    fn with_built_in_tables(mut self) -> Self {
        self.append(Self::parse(include_str!("catalogue.toml")).expect("the catalogue is tested"));
        for signature in self.tool.iter().flat_map(Tool::signatures) {
            if self.signature.iter().all(|known| known.name != signature.name) {
                self.signature.push(signature);
                self.generated += 1;
            }
        }
        self
    }
}

impl Tool {
    fn signatures(&self) -> Vec<Signature> {
        let programs =
            if self.programs.is_empty() { std::slice::from_ref(&self.name) } else { &self.programs };
        Signature::for_tool(&self.name, programs, &self.description)
    }
}

/// Where the user keeps the signatures that hold for all their runs.
fn personal_file() -> Option<PathBuf> {
    let settings = match std::env::var_os("XDG_CONFIG_HOME") {
        Some(folder) if !folder.is_empty() => PathBuf::from(folder),
        _ => std::env::home_dir()?.join(".config"),
    };
    Some(settings.join("offrepro/signatures.toml"))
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
