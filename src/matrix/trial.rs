//! One bundle on one toolchain.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use super::{Toolchain, release_order};
use crate::bundle::{Manifest, Outcome, Proof, Stored, VersionResult, prove};
use crate::driver::{CUDA_HOME, Toolkit, version_of};
use crate::failure::{self, Failure};
use crate::process::{self, Invocation, Limits, Scratch, tool_name};
use crate::text;

pub struct Trial<'a> {
    bundle: &'a Stored,
    toolchain: &'a Toolchain,
    /// Such as `cuda-12.4`, or `cuda-12.4 (2)` for another of that release.
    name: String,
    /// The tool that tells the release, and its version; `None` if it is absent.
    identity: Option<(PathBuf, String)>,
}

/// The name and the version of the toolchain that a bundle was made with.
pub fn made_with(manifest: &Manifest) -> Option<(String, String)> {
    let (family, _) = family(manifest);
    let is_meant = |it: &&crate::bundle::Tool| (family == "cuda") == Toolkit::holds(&it.name);
    let version = manifest.tools.iter().rev().filter(is_meant).find_map(|it| it.version.clone())?;
    Some((name(&family, &version), version))
}

impl<'a> Trial<'a> {
    /// In the order of their releases. Toolchains that are the same to this bundle are tried once.
    pub fn all(bundle: &'a Stored, toolchains: &'a [Toolchain]) -> Vec<Self> {
        let mut trials: Vec<Self> = Vec::new();
        for mut trial in toolchains.iter().map(|it| Self::new(bundle, it)) {
            let alike: Vec<_> =
                trials.iter().filter(|it| it.name.split(" (").next() == Some(&trial.name)).collect();
            if alike.iter().all(|it| it.identity != trial.identity && !trial.toolchain.was_found) {
                trial.name +=
                    &if alike.is_empty() { String::new() } else { format!(" ({})", alike.len() + 1) };
                trials.push(trial);
            }
        }
        trials.sort_by(|a, b| release_order(&a.name).cmp(&release_order(&b.name)));
        trials
    }

    fn new(bundle: &'a Stored, toolchain: &'a Toolchain) -> Self {
        if bundle.manifest.signature == "test" {
            return Self { bundle, toolchain, name: "script".to_owned(), identity: Some(Default::default()) };
        }
        let (family, programs) = family(&bundle.manifest);
        let found: Vec<PathBuf> = programs.iter().filter_map(|it| toolchain.find(it)).collect();
        let version = found.iter().find_map(|it| version_of(it)).unwrap_or("unknown".to_owned());
        let identity = found.into_iter().next().map(|it| (it, version));
        let name = match &identity {
            Some((_, version)) => name(&family, version),
            None if family == "cuda" => toolchain.label.clone(),
            None => family,
        };
        Self { bundle, toolchain, name, identity }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Also gives the output.
    pub fn run(&self, scratch: &Scratch, limits: &Limits) -> (VersionResult, String) {
        let manifest = &self.bundle.manifest;
        let has_only_ptxas = self.toolchain.find("ptxas").is_some()
            && self.toolchain.find("nvcc").is_none()
            && self.toolchain.home.is_some();
        let (result, detail, output) = match &manifest.stage_command {
            _ if self.identity.is_none() => (
                Outcome::Absent,
                self.toolchain.trouble.clone().unwrap_or(format!("no {}", family(manifest).1[0])),
                String::new(),
            ),
            Some(command) if has_only_ptxas && command[0] == "ptxas" => {
                self.assemble(command, scratch, limits)
            }
            _ => match prove(self.bundle, |it| self.toolchain.prepare(it), limits, scratch) {
                Ok(proof) => judged(proof),
                Err(error) => (Outcome::Error, error.to_string(), String::new()),
            },
        };
        let version = self.identity.as_ref().map(|it| it.1.clone()).unwrap_or_default();
        (
            VersionResult {
                toolchain: self.name().to_owned(),
                version,
                result,
                detail: failure::without_folders(&detail),
            },
            output,
        )
    }

    fn assemble(&self, command: &[String], scratch: &Scratch, limits: &Limits) -> (Outcome, String, String) {
        let run = scratch.folder().and_then(|folder| {
            self.bundle.write_to(folder.path())?;
            let program = text::from_os(self.toolchain.find("ptxas").unwrap_or_default());
            process::watch(
                &Invocation::new([&[program], &command[1..]].concat(), &folder.path().join("stage")),
                limits,
            )
        });
        let run = match run {
            Ok(run) => run,
            Err(error) => return (Outcome::Error, error.to_string(), String::new()),
        };
        let (result, detail, output) = judged(match Failure::of(&run).map(|it| it.0) {
            _ if run.succeeded() => Proof::Clean,
            Some(seen) if self.bundle.manifest.failure.without_site().recurs_as(&seen) => {
                Proof::Reproduced(run.output)
            }
            Some(seen) if !seen.came_from_outside() => Proof::Different(seen, run.output),
            _ => Proof::Undecided(run.output),
        });
        (result, if detail.is_empty() { "ptxas alone, on stage/".to_owned() } else { detail }, output)
    }
}

fn judged(proof: Proof) -> (Outcome, String, String) {
    // A release that lacks a feature, or whose own headers the compiler cannot read.
    static UNSUPPORTED: LazyLock<Regex> = LazyLock::new(|| {
        let signs = [
            r"requires (?:\.target|PTX ISA)|not supported on \.target",
            r"Unknown modifier|Not a name of any known instruction",
            r"[Uu]nsupported (?:GNU|CUDA|gpu)|^nvcc fatal",
            r"error: unknown argument|unrecognized command-line option",
            r"^/\S+(?:\(\d+\)|:\d+:\d+): (?:fatal )?error",
        ];
        Regex::new(&format!("(?m)^.*(?:{}).*", signs.join("|"))).expect("valid")
    });
    let (seen, output) = match proof {
        Proof::Clean => return (Outcome::Passes, String::new(), String::new()),
        Proof::Reproduced(output) => (Ok(None), output),
        Proof::Different(seen, output) => (Ok(Some(seen)), output),
        Proof::Undecided(output) => (Err(()), output),
    };
    let lacking =
        output.lines().find_map(|line| line.strip_prefix("cannot tell: ").filter(|it| it.starts_with("no ")));
    let unsupported = UNSUPPORTED.find(&output).map(|it| it.as_str().chars().take(120).collect::<String>());
    // ptxas 12.0 segfaults on PTX that is too new for it, so the message comes before the signal.
    let (result, detail) = match (failure::look_alike(&output), seen, lacking, unsupported) {
        (Some(fault), ..) if fault.is_transient => (Outcome::Error, fault.cause.clone()),
        (Some(fault), ..) => (Outcome::Unsupported, fault.cause.clone()),
        (_, Ok(None), ..) => (Outcome::Fails, String::new()),
        (_, _, Some(what), _) => (Outcome::Absent, what.split(';').next().unwrap_or(what).to_owned()),
        (.., Some(line)) => (Outcome::Unsupported, line),
        (_, Ok(Some(seen)), ..) => (Outcome::FailsDifferently, seen.to_string()),
        _ if output.contains("cannot tell: the build fails") && !is_killed(&output) => {
            (Outcome::FailsDifferently, String::new())
        }
        _ => (
            Outcome::Error,
            "repro.sh could not tell: it was killed, ran out of time or is broken".to_owned(),
        ),
    };
    (result, detail, output)
}

fn is_killed(output: &str) -> bool {
    let signal = failure::ParsedOutput::read(output).signal;
    signal.is_some_and(|it| !process::Fault::is_fault(it)) || output.contains("with status 137")
}

/// What a bundle's result depends on, and the programs whose version tells which release that is.
fn family(manifest: &Manifest) -> (String, Vec<&str>) {
    let driver = manifest.tools.first().map_or("nvcc", |it| &it.name);
    match manifest.tools.iter().any(|it| it.path.starts_with(CUDA_HOME)) {
        true => ("cuda".to_owned(), vec!["nvcc", "ptxas"]),
        false if matches!(tool_name(driver), "g++" | "gfortran") => ("gcc".to_owned(), vec![driver]),
        false => (tool_name(driver).to_owned(), vec![driver]),
    }
}

fn name(family: &str, version: &str) -> String {
    format!("{family}-{}", version.split(['.', '-']).take(2).collect::<Vec<_>>().join("."))
}
