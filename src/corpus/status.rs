//! What a result means, given what was expected.

use serde::Serialize;

use super::record::Expected;
use crate::bundle::Outcome;

/// The verdict on one entry and one toolchain. The names are promised in the JSON output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// It was expected to fail, and does.
    StillFailing,
    /// It was expected to fail, and builds.
    Fixed,
    /// It was expected to build, and does.
    Ok,
    /// It was expected to build, and fails.
    Regressed,
    /// It fails in another way.
    Changed,
    /// Its runs disagree.
    Flaky,
    /// The toolchain is absent, or lacks a feature that the entry uses.
    Skipped,
    /// The entry could not be checked, for a reason that someone must mend.
    Error,
}

impl Status {
    /// `seen` has the outcome of the first run, and of any repeats.
    pub(super) fn of(expected: Expected, seen: &[Outcome]) -> Self {
        let first = seen[0];
        if seen.contains(&Outcome::Error) {
            return Self::Error;
        }
        if seen.iter().any(|&outcome| outcome != first) {
            return Self::Flaky;
        }
        match (expected, first) {
            (Expected::Fails, Outcome::Fails) => Self::StillFailing,
            (Expected::Fails, Outcome::Passes) => Self::Fixed,
            (Expected::Passes, Outcome::Passes) => Self::Ok,
            (Expected::Passes, Outcome::Fails) => Self::Regressed,
            (_, Outcome::FailsDifferently) => Self::Changed,
            _ => Self::Skipped,
        }
    }

    pub fn is_as_expected(self) -> bool {
        matches!(self, Self::StillFailing | Self::Ok)
    }

    /// Whether the entry was built, and did something other than what was expected.
    pub(super) fn is_change(self) -> bool {
        matches!(self, Self::Fixed | Self::Regressed | Self::Changed)
    }

    /// Whether it fails the run. Under `--strict`, even good news does.
    pub fn needs_attention(self, is_strict: bool) -> bool {
        match self {
            Self::Regressed | Self::Changed => true,
            Self::Fixed | Self::Flaky => is_strict,
            _ => false,
        }
    }

    /// The status as a person reads it.
    pub fn words(self) -> &'static str {
        match self {
            Self::StillFailing => "still failing",
            Self::Fixed => "fixed",
            Self::Ok => "ok",
            Self::Regressed => "regressed",
            Self::Changed => "changed",
            Self::Flaky => "flaky",
            Self::Skipped => "skipped",
            Self::Error => "error",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_compares_what_was_seen_with_what_was_expected() {
        use Outcome::*;
        let status = |expected, seen: &[Outcome]| Status::of(expected, seen).words();
        assert_eq!(status(Expected::Fails, &[Fails]), "still failing");
        assert_eq!(status(Expected::Fails, &[Passes, Passes]), "fixed");
        assert_eq!(status(Expected::Passes, &[Passes]), "ok");
        assert_eq!(status(Expected::Passes, &[Fails, Fails]), "regressed");
        assert_eq!(status(Expected::Fails, &[FailsDifferently]), "changed");
        assert_eq!(status(Expected::Passes, &[Fails, Passes]), "flaky");
        assert_eq!(status(Expected::Fails, &[Unsupported]), "skipped");
        assert_eq!(status(Expected::Passes, &[Absent]), "skipped");
        assert_eq!(status(Expected::Fails, &[Passes, Error]), "error");
    }

    #[test]
    fn a_fix_or_a_flaky_entry_needs_attention_only_when_strict() {
        use Status::*;
        let all = [StillFailing, Fixed, Ok, Regressed, Changed, Flaky, Skipped, Error];
        let needing =
            |is_strict| Vec::from_iter(all.into_iter().filter(|status| status.needs_attention(is_strict)));
        assert_eq!(needing(false), [Regressed, Changed]);
        assert_eq!(needing(true), [Fixed, Regressed, Changed, Flaky]);
    }
}
