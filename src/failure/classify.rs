//! Looks signatures up in the catalogue: by name, or by the failure that they fit.

use super::catalogue::Catalogue;
use super::cause::{BlameKind, Cause};
use super::observed::Failure;
use super::signature::{ANY_PROGRAM, Signature};
use crate::problem::Problem;

/// When one of these reports an internal error and then aborts, the failure is listed as an abort.
/// For any other tool it is listed as an internal error.
const LISTED_BY_SIGNAL: [&str; 3] = ["ptxas", "cicc", "cudafe++"];

impl Signature {
    /// The signature that a failure is listed under: the most specific one that fits it.
    pub fn of(failure: &Failure) -> Option<&'static Self> {
        let fitting = || Catalogue::get().signature.iter().filter(|signature| signature.fits(failure));
        let specific = || fitting().filter(|signature| signature.is_specific());
        if let Some(signature) = specific().find(|signature| signature.describes_message_of(failure)) {
            return Some(signature);
        }
        if let Some(signature) = specific().next() {
            return Some(signature);
        }
        // An exit status alone is an ordinary error, even if a whole family would take it.
        if failure.signal.is_none() && failure.cause.is_none() {
            return None;
        }
        fitting().next()
    }

    /// The signature with this name or alias.
    pub fn named(name: &str) -> Result<&'static Self, Problem> {
        let all = &Catalogue::get().signature;
        let by_name = all.iter().find(|signature| signature.name == name);
        let by_alias = || all.iter().find(|signature| signature.aliases.iter().any(|alias| alias == name));
        by_name.or_else(by_alias).ok_or_else(|| unknown_signature(name))
    }

    /// Every signature, in the order in which they are shown: those made for each tool come first.
    pub fn all() -> Vec<&'static Self> {
        let catalogue = Catalogue::get();
        let written_count = catalogue.signature.len() - catalogue.generated;
        let (written, generated) = catalogue.signature.split_at(written_count);
        generated.iter().chain(written).collect()
    }

    /// Whether the failure belongs to this family. A failure can belong to several.
    pub fn fits(&self, failure: &Failure) -> bool {
        let fits_message = match failure.cause {
            Some(Cause::Signature(name)) if name == self.name => return true,
            // A failed assertion is an internal error too.
            Some(Cause::Blame(kind)) => self.blame == Some(kind) || self.blame == Some(BlameKind::Ice),
            _ => false,
        };
        let fits_signal = failure.signal.as_ref().is_some_and(|signal| self.signals.contains(signal));
        let fits_family = self.is_family && !failure.came_from_outside();
        self.is_for_tool(&failure.tool) && (fits_message || fits_signal || fits_family)
    }

    fn is_for_tool(&self, tool: &str) -> bool {
        self.tool.is_empty()
            || self.tool == ANY_PROGRAM
            || self.tool == tool
            || self.programs.iter().any(|program| program == tool)
    }

    fn is_specific(&self) -> bool {
        !self.is_family && self.tool != ANY_PROGRAM
    }

    /// For a signature that fits: whether it does so by what the tool said, and not only by its signal.
    fn describes_message_of(&self, failure: &Failure) -> bool {
        if self.pattern.is_some() {
            return true;
        }
        let is_same_blame = self.blame.is_some_and(|kind| failure.cause == Some(Cause::Blame(kind)));
        is_same_blame && !LISTED_BY_SIGNAL.contains(&failure.tool.as_str())
    }
}

/// Lists the signatures of the tool that the name starts with, or all if there is no such tool.
fn unknown_signature(name: &str) -> Problem {
    let tool = name.split('-').next();
    let is_of_tool = |known: &&str| known.split('-').next() == tool;
    let mut known: Vec<&str> = Signature::all().iter().map(|signature| signature.name.as_str()).collect();
    if known.iter().any(is_of_tool) {
        known.retain(is_of_tool);
    }
    Problem::unusable(
        format!("unknown signature '{name}'"),
        "pick one from `offrepro signatures`, or leave --sig out",
    )
    .with("known", known.join(", "))
}
