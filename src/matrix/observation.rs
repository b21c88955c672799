//! Decides what one run of a bundle says about a toolchain.

use std::sync::LazyLock;

use regex::Regex;

use crate::bundle::{Outcome, Proof};
use crate::failure::{self, Failure, ParsedOutput};
use crate::process::Fault;

/// How `repro.sh` starts the line that says why it has no answer.
const CANNOT_TELL: &str = "cannot tell: ";
const MAX_DETAIL_CHARACTERS: usize = 120;

/// The outcome of one run.
pub struct Observation {
    pub outcome: Outcome,
    /// A few words on why, for a table. It names no folder.
    pub detail: String,
    /// All that the run printed.
    pub output: String,
}

impl Observation {
    /// An observation with no output, as when nothing could be run.
    pub fn new(outcome: Outcome, detail: &str) -> Self {
        Self { outcome, detail: failure::without_folders(detail), output: String::new() }
    }

    pub fn of(proof: Proof) -> Self {
        let (observation, output) = match proof {
            Proof::Clean => return Self::new(Outcome::Passes, ""),
            Proof::Reproduced(output) => (Self::new(Outcome::Fails, ""), output),
            Proof::Different(seen, output) => (Self::of_other_failure(Some(&seen), &output), output),
            Proof::Undecided(output) => (Self::of_other_failure(None, &output), output),
        };
        // A fault of the set-up overrules even the expected crash: ptxas 12.0 segfaults on PTX that is too new for it.
        let observation = match failure::look_alike(&output) {
            Some(fault) if fault.is_transient => Self::new(Outcome::Error, &fault.cause),
            Some(fault) => Self::new(Outcome::Unsupported, &fault.cause),
            None => observation,
        };
        Self { output, ..observation }
    }

    /// For a build that was neither clean nor showed the bundle's failure. `seen` is what failed, if that is known.
    fn of_other_failure(seen: Option<&Failure>, output: &str) -> Self {
        if let Some(missing) = missing_program(output) {
            return Self::new(Outcome::Absent, missing);
        }
        if let Some(line) = unsupported_feature(output) {
            return Self::new(Outcome::Unsupported, &line);
        }
        if let Some(seen) = seen {
            return Self::new(Outcome::FailsDifferently, &seen.to_string());
        }
        if output.contains(&format!("{CANNOT_TELL}the build fails")) && !was_killed(output) {
            return Self::new(Outcome::FailsDifferently, "");
        }
        Self::new(Outcome::Error, "repro.sh could not tell: it was killed, ran out of time or is broken")
    }
}

/// The script's own words for a program that it did not find, such as `no clang++-19`, without its advice.
fn missing_program(output: &str) -> Option<&str> {
    let mut reasons = output.lines().filter_map(|line| line.strip_prefix(CANNOT_TELL));
    reasons.find(|reason| reason.starts_with("no "))?.split(';').next()
}

/// The line that shows that the release lacks a feature, or that the compiler cannot read the release's own headers.
fn unsupported_feature(output: &str) -> Option<String> {
    static UNSUPPORTED: LazyLock<Regex> = LazyLock::new(|| {
        let signs = [
            r"requires (?:\.target|PTX ISA)|not supported on \.target",
            r"Unknown modifier|Not a name of any known instruction",
            r"[Uu]nsupported (?:GNU|CUDA|gpu)|^nvcc fatal",
            r"error: unknown argument|unrecognized command-line option",
            // The bundle's own sources have relative paths, so this error is in an installed header.
            r"^/\S+(?:\(\d+\)|:\d+:\d+): (?:fatal )?error",
        ];
        Regex::new(&format!("(?m)^.*(?:{}).*", signs.join("|"))).expect("valid")
    });
    let line = UNSUPPORTED.find(output)?.as_str();
    Some(line.chars().take(MAX_DETAIL_CHARACTERS).collect())
}

/// Whether the system or a person stopped the build. A shell gives the status 137 to a program that got SIGKILL.
fn was_killed(output: &str) -> bool {
    let signal = ParsedOutput::read(output).signal;
    signal.is_some_and(|signal| !Fault::is_fault(signal)) || output.contains("with status 137")
}
