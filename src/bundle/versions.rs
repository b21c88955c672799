//! Describes the results of `offrepro matrix`: the table, and the releases in which the bug came and went.

use super::v1::{Outcome, VersionResult};
use crate::table;

/// A table of the results, with the conclusions from them below it.
pub fn version_table(results: &[VersionResult]) -> String {
    let mut rows = vec![vec!["toolchain", "version", "result"]];
    for row in results {
        rows.push(vec![&row.toolchain, &row.version, row.result.words(), &row.detail]);
    }
    let mut lines = table::lines(&rows, &[14, 10, 18]);
    lines.push(String::new());
    lines.extend(conclusions(results));
    lines.join("\n")
}

/// A sentence for each change between failing and passing, as a bug can come, go and come again.
/// `results` must be in the order of their releases.
pub fn conclusions(results: &[VersionResult]) -> Vec<String> {
    let decisive: Vec<&VersionResult> =
        results.iter().filter(|row| matches!(row.result, Outcome::Fails | Outcome::Passes)).collect();
    let mut sentences = Vec::new();
    for (older, newer) in decisive.iter().zip(decisive.iter().skip(1)) {
        if older.result == newer.result || older.family() != newer.family() {
            continue;
        }
        if newer.result == Outcome::Passes {
            sentences.push(format!("fixed in {} (fails on {})", newer.release(), older.release()));
        } else {
            sentences.push(format!("regressed in {} (passes on {})", newer.release(), older.release()));
        }
    }
    if sentences.is_empty()
        && let Some(newest) = decisive.last()
    {
        let result = newest.result.words();
        sentences.push(format!("{result} on every version that could tell, up to {}", newest.release()));
    }
    sentences
}

impl VersionResult {
    /// The toolchain as a sentence names it, such as `CUDA 12.4` or `clang 19.1`.
    pub(super) fn name(&self) -> String {
        match self.family() {
            Some("cuda") => format!("CUDA {}", self.release()),
            Some(family) => format!("{family} {}", self.release()),
            None => self.toolchain.clone(),
        }
    }

    /// The `cuda` of `cuda-12.4`.
    fn family(&self) -> Option<&str> {
        self.toolchain.rsplit_once('-').map(|(family, _)| family)
    }

    /// The `12.4` of `cuda-12.4`.
    pub(super) fn release(&self) -> &str {
        self.toolchain.rsplit('-').next().unwrap_or_default()
    }
}

impl Outcome {
    /// The outcome as a person reads it.
    pub fn words(self) -> &'static str {
        match self {
            Self::Fails => "fails",
            Self::Passes => "passes",
            Self::FailsDifferently => "fails differently",
            Self::Unsupported => "unsupported",
            Self::Absent => "absent",
            Self::Error => "error",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_cuda(release: &str, result: Outcome) -> VersionResult {
        VersionResult {
            toolchain: format!("cuda-{release}"),
            version: release.to_owned(),
            result,
            detail: String::new(),
        }
    }

    #[test]
    fn a_bug_can_go_and_come_again() {
        let results = [
            on_cuda("11.8", Outcome::Unsupported),
            on_cuda("12.0", Outcome::Fails),
            on_cuda("12.2", Outcome::FailsDifferently),
            on_cuda("12.4", Outcome::Passes),
            on_cuda("12.9", Outcome::Fails),
        ];
        assert_eq!(
            conclusions(&results),
            ["fixed in 12.4 (fails on 12.0)", "regressed in 12.9 (passes on 12.4)"]
        );
        assert_eq!(conclusions(&results[..2]), ["fails on every version that could tell, up to 12.0"]);
    }
}
