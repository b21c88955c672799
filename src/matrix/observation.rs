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
    /// Whether the build could not use a part of the CUDA toolkit, such as a header or a tool.
    pub(super) misses_toolkit_part: bool,
}

impl Observation {
    /// An observation with no output, as when nothing could be run.
    pub fn new(outcome: Outcome, detail: &str) -> Self {
        Self {
            outcome,
            detail: failure::without_folders(detail),
            output: String::new(),
            misses_toolkit_part: false,
        }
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
            _ if observation.misses_toolkit_part => observation,
            Some(fault) if fault.is_transient => Self::new(Outcome::Error, &fault.cause),
            Some(fault) => Self::new(Outcome::Unsupported, &fault.cause),
            None => observation,
        };
        Self { output, ..observation }
    }

    /// For a build that was neither clean nor showed the bundle's failure. `seen` is what failed, if that is known.
    fn of_other_failure(seen: Option<&Failure>, output: &str) -> Self {
        if let Some(line) = missing_toolkit_part(output) {
            return Self { misses_toolkit_part: true, ..Self::new(Outcome::Absent, &line) };
        }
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

/// The line that shows that the toolkit is not completely installed, or has no host compiler that it can work with.
fn missing_toolkit_part(output: &str) -> Option<String> {
    static MISSING: LazyLock<Regex> = LazyLock::new(|| {
        any_line_with(&[
            r"no bin/\S+ in CUDA_HOME",
            r"cannot find (?:libdevice|CUDA installation)",
            // A bundle's own sources have relative paths, so the toolchain itself wants this header.
            r"^[/<]\S+ fatal error: .*(?:file not found|No such file)",
            r"^cc1(?:plus)?: fatal error: \S+\.h: No such file",
            r"\b(?:cicc|ptxas|nvlink|fatbinary|cudafe\+\+): (?:command )?not found",
            r"unsupported (?:GNU|clang) version|Failed to preprocess host compiler properties",
        ])
    });
    first_match(&MISSING, output)
}

/// The script's own words for a program that it did not find, such as `no clang++-19`, without its advice.
fn missing_program(output: &str) -> Option<&str> {
    let mut reasons = output.lines().filter_map(|line| line.strip_prefix(CANNOT_TELL));
    reasons.find(|reason| reason.starts_with("no "))?.split(';').next()
}

/// The line that shows that the release lacks a feature, or that the compiler cannot read the release's own headers.
fn unsupported_feature(output: &str) -> Option<String> {
    static UNSUPPORTED: LazyLock<Regex> = LazyLock::new(|| {
        any_line_with(&[
            r"requires (?:\.target|PTX ISA)|not supported on \.target",
            r"Unknown modifier|Not a name of any known instruction",
            r"[Uu]nsupported (?:CUDA|gpu)|^nvcc fatal",
            r"error: unknown argument|unrecognized command-line option",
            // The bundle's own sources have relative paths, so this error is in an installed header.
            r"^/\S+(?:\(\d+\)|:\d+:\d+): (?:fatal )?error",
        ])
    });
    first_match(&UNSUPPORTED, output)
}

/// A pattern for a whole line that matches one of the `signs`.
fn any_line_with(signs: &[&str]) -> Regex {
    Regex::new(&format!("(?m)^.*(?:{}).*", signs.join("|"))).expect("valid")
}

/// The first line that matches, shortened to fit into a table.
fn first_match(pattern: &Regex, output: &str) -> Option<String> {
    let line = pattern.find(output)?.as_str().trim_start_matches(CANNOT_TELL);
    Some(failure::without_folders(line).chars().take(MAX_DETAIL_CHARACTERS).collect())
}

/// Whether the system or a person stopped the build. A shell gives the status 137 to a program that got SIGKILL.
fn was_killed(output: &str) -> bool {
    let signal = ParsedOutput::read(output).signal;
    signal.is_some_and(|signal| !Fault::is_fault(signal)) || output.contains("with status 137")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_output(output: &str) -> Observation {
        Observation::of(Proof::Undecided(output.to_owned()))
    }

    #[test]
    fn an_incomplete_toolkit_is_told_from_a_release_that_lacks_a_feature() {
        let incomplete = [
            "cannot tell: no bin/nvlink in CUDA_HOME",
            "clang++-19: error: cannot find libdevice for sm_80; provide path to different CUDA installation",
            "/usr/include/wrapper.h:486:10: fatal error: 'curand_mtgp32_kernel.h' file not found",
            "cc1plus: fatal error: cuda_runtime.h: No such file or directory",
            "<command-line>: fatal error: cuda_runtime.h: No such file or directory",
            "sh: 1: cicc: not found",
            "/cuda/include/crt/host_config.h:132:2: error: #error -- unsupported GNU version!",
            "nvcc fatal   : Failed to preprocess host compiler properties.",
        ];
        for output in incomplete {
            assert!(of_output(output).misses_toolkit_part, "{output}");
        }
        let lacking =
            ["nvcc fatal   : Unsupported gpu architecture 'sm_70'", "nvcc fatal   : Unknown option '-x1'"];
        for output in lacking {
            assert_eq!(of_output(output).outcome, Outcome::Unsupported, "{output}");
        }
    }
}
