//! What a report says beyond the reproducer. All of it is optional in `manifest.json`.

use serde::{Deserialize, Serialize};

use crate::failure::Failure;
use crate::oracle::Odds;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Findings {
    /// The options without which the reproducer builds.
    pub triggers: Vec<String>,
    /// `None` if they were not looked for.
    pub workarounds: Option<Vec<Workaround>>,
    /// Files and their lines, such as `a.cu: 3-5, 9`.
    pub origins: Vec<String>,
    pub runs: Option<Odds>,
    /// What could not be held fixed, so that the reproducer may show another bug.
    pub unpinned: Option<String>,
    /// What the failing command printed, without folders.
    pub output: String,
    /// The environment modules that were loaded.
    pub modules: Vec<String>,
    /// After `--anonymize`, the names and strings that had to stay.
    pub not_anonymized: Option<Vec<String>>,
    pub versions: Vec<VersionResult>,
    pub report_format: Option<Format>,
}

/// Confirmed on the user's own build.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Workaround {
    pub change: String,
    pub dropped: Vec<String>,
    pub added: Vec<String>,
    pub cost: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VersionResult {
    /// Such as `cuda-12.4` or `clang-15.0`.
    pub toolchain: String,
    pub version: String,
    pub result: Outcome,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Fails,
    Passes,
    FailsDifferently,
    Unsupported,
    /// A program that the bundle needs is not there.
    Absent,
    /// Killed, out of time, or out of disk.
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Nvidia,
    Llvm,
    Gcc,
    Amd,
}

impl Outcome {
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

impl Format {
    /// That of the vendor of the tool that fails; `None` if offrepro does not know whose it is.
    pub fn for_failure(failure: &Failure, signature: &str, commands: &[Vec<String>]) -> Option<Self> {
        let is_for_amd =
            commands.iter().flatten().any(|word| word.contains("=gfx") || word.contains("amdgcn"));
        match failure.tool.as_str() {
            "ptxas" | "cicc" | "cudafe++" | "nvlink" | "fatbinary" | "nvcc" => Some(Self::Nvidia),
            _ if signature.starts_with("nvhpc-") => Some(Self::Nvidia),
            _ if is_for_amd => Some(Self::Amd),
            "clang" | "flang" | "llc" | "opt" | "lld" => Some(Self::Llvm),
            "cc1" | "cc1plus" | "f951" | "lto1" | "gcc" | "g++" | "gfortran" => Some(Self::Gcc),
            _ => None,
        }
    }
}

/// Each change between failing and passing, in the order of the versions. A bug can come, go and come again.
pub fn conclusions(results: &[VersionResult]) -> Vec<String> {
    let family = |it: &VersionResult| it.toolchain.rsplit_once('-').map(|(family, _)| family.to_owned());
    let clear: Vec<_> =
        results.iter().filter(|it| matches!(it.result, Outcome::Fails | Outcome::Passes)).collect();
    let changes =
        clear.windows(2).filter(|it| it[0].result != it[1].result && family(it[0]) == family(it[1]));
    let name = |it: &VersionResult| it.toolchain.rsplit('-').next().unwrap_or_default().to_owned();
    let describe = |pair: &[&VersionResult]| match pair[1].result {
        Outcome::Passes => format!("fixed in {} (fails on {})", name(pair[1]), name(pair[0])),
        _ => format!("regressed in {} (passes on {})", name(pair[1]), name(pair[0])),
    };
    match (changes.map(describe).collect::<Vec<_>>(), clear.last()) {
        (none, Some(last)) if none.is_empty() => {
            vec![format!("{} on every version that could tell, up to {}", last.result.words(), name(last))]
        }
        (changes, _) => changes,
    }
}

#[cfg(test)]
mod tests {
    use super::Outcome::*;
    use super::*;

    #[test]
    fn versions_need_not_be_monotonic() {
        let results = [
            ("11.8", Unsupported),
            ("12.0", Fails),
            ("12.2", FailsDifferently),
            ("12.4", Passes),
            ("12.9", Fails),
        ];
        let results = results.map(|(it, result)| VersionResult {
            toolchain: format!("cuda-{it}"),
            version: it.into(),
            result,
            detail: String::new(),
        });
        assert_eq!(
            conclusions(&results),
            ["fixed in 12.4 (fails on 12.0)", "regressed in 12.9 (passes on 12.4)"]
        );
        assert_eq!(conclusions(&results[..2]), ["fails on every version that could tell, up to 12.0"]);
    }
}
