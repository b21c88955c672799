//! Families of failures, which `--sig` names.

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};

use super::Failure;
use super::catalogue::{BlameKind, Catalogue, Pattern};
use super::testimony::Cause;
use crate::problem::Problem;

const ANY_PROGRAM: &str = "*";

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    pub name: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    /// Empty for any.
    #[serde(default)]
    pub tool: String,
    #[serde(default)]
    pub description: String,
    #[serde(default, skip_serializing)]
    signals: Vec<String>,
    #[serde(skip_serializing)]
    pub(super) pattern: Option<Pattern>,
    /// Must match too, anywhere in the output.
    #[serde(skip_serializing)]
    pub(super) also: Option<Pattern>,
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
    is_family: bool,
    /// Whether an option, and not the output, makes a failure one of these.
    #[serde(default, skip_serializing)]
    is_chosen: bool,
    #[serde(skip)]
    programs: Vec<String>,
    #[serde(skip)]
    blame: Option<BlameKind>,
}

impl Signature {
    /// The tools' own first.
    pub fn all() -> Vec<&'static Self> {
        let catalogue = Catalogue::get();
        let (written, generated) =
            catalogue.signature.split_at(catalogue.signature.len() - catalogue.generated);
        generated.iter().chain(written).collect()
    }

    pub fn named(name: &str) -> Result<&'static Self, Problem> {
        let all = &Catalogue::get().signature;
        let by_alias = || all.iter().find(|it| it.aliases.iter().any(|alias| alias == name));
        all.iter().find(|it| it.name == name).or_else(by_alias).ok_or_else(|| {
            let tool = name.split('-').next();
            let mut similar: Vec<_> = Self::all().iter().map(|it| it.name.as_str()).collect();
            if similar.iter().any(|it| it.split('-').next() == tool) {
                similar.retain(|it| it.split('-').next() == tool);
            }
            Problem::unusable(
                format!("unknown signature '{name}'"),
                "pick one from `offrepro signatures`, or leave --sig out",
            )
            .with("known", similar.join(", "))
        })
    }

    pub fn of(failure: &Failure) -> Option<&'static Self> {
        let fitting = || Catalogue::get().signature.iter().filter(|it| it.fits(failure));
        let is_specific = |it: &&Self| !it.is_family && it.tool != ANY_PROGRAM;
        let is_explained = failure.signal.is_some() || failure.cause.is_some();
        // A tool that aborts after an internal error is listed for that error, unless it is NVIDIA's.
        let by_message = |it: &&Self| it.blame.map(Cause::Blame) == failure.cause && it.blame.is_some();
        let prefers_message = !matches!(failure.tool.as_str(), "ptxas" | "cicc" | "cudafe++");
        (fitting().filter(is_specific).find(|it| it.pattern.is_some() || (prefers_message && by_message(it))))
            .or_else(|| fitting().find(is_specific))
            .or_else(|| fitting().find(|_| is_explained))
    }

    pub fn fits(&self, failure: &Failure) -> bool {
        let by_cause = match failure.cause {
            Some(Cause::Signature(name)) if name == self.name => return true,
            Some(Cause::Blame(kind)) => self.blame.is_some_and(|own| own == kind || own == BlameKind::Ice),
            _ => false,
        };
        let by_signal = failure.signal.as_ref().is_some_and(|signal| self.signals.contains(signal));
        let is_own_tool = matches!(self.tool.as_str(), "" | ANY_PROGRAM)
            || self.tool == failure.tool
            || self.programs.contains(&failure.tool);
        is_own_tool && (by_cause || by_signal || (self.is_family && !failure.came_from_outside()))
    }

    pub(super) fn for_tool(name: &str, programs: &[String], description: &str) -> [Self; 4] {
        let signature = |suffixes: &[&str], signals: &[&str], blame, what: &str| {
            let stems = std::iter::once(name).chain(programs.iter().map(String::as_str));
            let mut names: Vec<String> = Vec::new();
            for full in stems.flat_map(|stem| suffixes.iter().map(move |suffix| format!("{stem}-{suffix}"))) {
                if !names.contains(&full) && !full.starts_with(ANY_PROGRAM) {
                    names.push(full);
                }
            }
            Self {
                name: names.remove(0),
                aliases: names,
                tool: programs[0].clone(),
                description: format!(
                    "{description}{} {what}",
                    if description.contains(',') { "," } else { "" }
                ),
                signals: signals.iter().map(|&it| it.to_owned()).collect(),
                programs: programs.to_vec(),
                blame,
                ..Self::default()
            }
        };
        let others = ["SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP"];
        [
            signature(&["sigsegv"], &["SIGSEGV"], None, "is killed by SIGSEGV"),
            signature(
                &["abort", "sigabrt", "assert"],
                &["SIGABRT"],
                Some(BlameKind::Abort),
                "aborts, or fails an assertion",
            ),
            signature(&["ice", "internal-error"], &[], Some(BlameKind::Ice), "reports an internal error"),
            signature(&["signal"], &others, None, "is killed by SIGBUS, SIGILL, SIGFPE or SIGTRAP"),
        ]
    }

    pub(super) fn check(&self) -> Result<(), String> {
        if let Some(unknown) = self.signals.iter().find(|it| it.parse::<Signal>().is_err()) {
            return Err(format!("'{}' names the signal {unknown}; write it like SIGSEGV", self.name));
        }
        let can_fit = self.pattern.is_some() || !self.signals.is_empty() || self.is_family || self.is_chosen;
        can_fit.then_some(()).ok_or_else(|| format!("'{}' has neither `pattern` nor `signals`", self.name))
    }
}
