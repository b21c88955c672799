//! What a result means, given what was expected.

use serde::Serialize;

use super::entry::Expected;
use crate::bundle::Outcome;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    StillFailing,
    Fixed,
    Ok,
    Regressed,
    Changed,
    Flaky,
    Skipped,
    Error,
}

impl Status {
    /// `seen` has the first run and its repeats.
    pub(super) fn of(expected: Expected, seen: &[Outcome]) -> Self {
        match (expected, seen[0]) {
            _ if seen.contains(&Outcome::Error) => Self::Error,
            (_, first) if seen.iter().any(|it| *it != first) => Self::Flaky,
            (Expected::Fails, Outcome::Fails) => Self::StillFailing,
            (Expected::Fails, Outcome::Passes) => Self::Fixed,
            (Expected::Passes, Outcome::Passes) => Self::Ok,
            (Expected::Passes, Outcome::Fails) => Self::Regressed,
            (_, Outcome::FailsDifferently) => Self::Changed,
            _ => Self::Skipped,
        }
    }

    pub fn needs_attention(self, is_strict: bool) -> bool {
        matches!(self, Self::Regressed | Self::Changed)
            || (is_strict && matches!(self, Self::Fixed | Self::Flaky))
    }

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
    fn every_row_of_the_table() {
        use Outcome::*;
        let rows: [(Expected, &[Outcome], &str, [bool; 2]); 9] = [
            (Expected::Fails, &[Fails], "still failing", [false, false]),
            (Expected::Fails, &[Passes, Passes], "fixed", [false, true]),
            (Expected::Passes, &[Passes], "ok", [false, false]),
            (Expected::Passes, &[Fails, Fails], "regressed", [true, true]),
            (Expected::Fails, &[FailsDifferently], "changed", [true, true]),
            (Expected::Passes, &[Fails, Passes], "flaky", [false, true]),
            (Expected::Fails, &[Unsupported], "skipped", [false, false]),
            (Expected::Passes, &[Absent], "skipped", [false, false]),
            (Expected::Fails, &[Passes, Error], "error", [false, false]),
        ];
        for (expected, seen, words, attention) in rows {
            let status = Status::of(expected, seen);
            assert_eq!(
                (status.words(), [false, true].map(|it| status.needs_attention(it))),
                (words, attention)
            );
        }
    }
}
