//! A signature is a named family of failures, such as `ptxas-sigsegv`. `--sig` takes these names.

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};

use super::cause::BlameKind;
use super::pattern::Pattern;

/// Stands for every program in the catalogue.
pub(super) const ANY_PROGRAM: &str = "*";

/// One `[[signature]]` of the catalogue, or one that was made from a `[[tool]]`.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    pub name: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    /// The tool that fails. If it is empty, any tool may.
    #[serde(default)]
    pub tool: String,
    #[serde(default)]
    pub description: String,
    /// Where the fault most likely lies, if the kind of failure tells.
    #[serde(skip_serializing)]
    pub suspect: Option<Suspect>,
    /// It fits if the tool is killed by one of these.
    #[serde(default, skip_serializing)]
    pub(super) signals: Vec<String>,
    /// It fits if the output matches this.
    #[serde(skip_serializing)]
    pub(super) pattern: Option<Pattern>,
    /// `pattern` counts only if this matches too, anywhere in the output.
    #[serde(skip_serializing)]
    pub(super) also: Option<Pattern>,
    /// Whether two messages are the same if only their numbers differ.
    #[serde(default, skip_serializing)]
    pub(super) ignores_numbers: bool,
    /// Whether it is a failure even if the command exits 0.
    #[serde(default, skip_serializing)]
    pub(super) succeeds: bool,
    /// Whether its pattern counts only when nothing else says what happened.
    #[serde(default, skip_serializing)]
    pub(super) is_vague: bool,
    /// Whether it fits every failure of its tool.
    #[serde(default, skip_serializing)]
    pub(super) is_family: bool,
    /// Whether a failure gets this signature from offrepro's options or checks, and not from a pattern or a signal.
    #[serde(default, skip_serializing)]
    is_chosen: bool,
    /// All the programs that count as the tool, for a signature that was made from a `[[tool]]`.
    #[serde(skip)]
    pub(super) programs: Vec<String>,
    /// It fits if the tool admits a fault in this way.
    #[serde(skip)]
    pub(super) blame: Option<BlameKind>,
}

/// Where the fault behind a kind of failure most likely lies. The report's decision starts from this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Suspect {
    /// In the tool that fails.
    Tool,
    /// In code that needs more of a resource than the target has.
    Limit,
    /// With whoever brought in the symbol that the message names.
    Symbol,
}

/// A way in which any tool can crash.
struct Crash {
    /// The endings of the signature's names. The first gives the usual name.
    suffixes: &'static [&'static str],
    signals: &'static [&'static str],
    blame: Option<BlameKind>,
    /// Completes a sentence that starts with the tool.
    description: &'static str,
}

const CRASHES: [Crash; 4] = [
    Crash { suffixes: &["sigsegv"], signals: &["SIGSEGV"], blame: None, description: "is killed by SIGSEGV" },
    Crash {
        suffixes: &["abort", "sigabrt", "assert"],
        signals: &["SIGABRT"],
        blame: Some(BlameKind::Abort),
        description: "aborts, or fails an assertion",
    },
    Crash {
        suffixes: &["ice", "internal-error"],
        signals: &[],
        blame: Some(BlameKind::Ice),
        description: "reports an internal error",
    },
    Crash {
        suffixes: &["signal"],
        signals: &["SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP"],
        blame: None,
        description: "is killed by SIGBUS, SIGILL, SIGFPE or SIGTRAP",
    },
];

impl Signature {
    /// One signature for each way in which the tool can crash.
    pub(super) fn for_tool(name: &str, programs: &[String], description: &str) -> Vec<Self> {
        // A description such as "ptxas, the PTX assembler" needs its closing comma.
        let comma = if description.contains(',') { "," } else { "" };
        let mut signatures = Vec::new();
        for crash in &CRASHES {
            let mut names = crash.names(name, programs);
            signatures.push(Self {
                name: names.remove(0),
                aliases: names,
                tool: programs[0].clone(),
                description: format!("{description}{comma} {}", crash.description),
                signals: crash.signals.iter().map(ToString::to_string).collect(),
                programs: programs.to_vec(),
                blame: crash.blame,
                suspect: Some(Suspect::Tool),
                ..Self::default()
            });
        }
        signatures
    }

    /// Refuses a signature that could never fit a failure.
    pub(super) fn check(&self) -> Result<(), String> {
        if let Some(unknown) = self.signals.iter().find(|signal| signal.parse::<Signal>().is_err()) {
            return Err(format!("'{}' names the signal {unknown}; write it like SIGSEGV", self.name));
        }
        let can_fit = self.pattern.is_some() || !self.signals.is_empty() || self.is_family || self.is_chosen;
        if !can_fit {
            return Err(format!("'{}' has neither `pattern` nor `signals`", self.name));
        }
        Ok(())
    }
}

impl Crash {
    /// The tool's name and each of its programs, joined with each suffix. The usual name comes first.
    fn names(&self, tool: &str, programs: &[String]) -> Vec<String> {
        let stems = std::iter::once(tool).chain(programs.iter().map(String::as_str));
        let mut names = Vec::new();
        for stem in stems.filter(|stem| !stem.starts_with(ANY_PROGRAM)) {
            for suffix in self.suffixes {
                let name = format!("{stem}-{suffix}");
                if !names.contains(&name) {
                    names.push(name);
                }
            }
        }
        names
    }
}
