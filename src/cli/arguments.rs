use std::ffi::OsString;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Parser, Subcommand};

use super::reruns::{Corpus, Toolchains};
use crate::bundle::Format;
use crate::failure::{Detector, Pattern, Signature};
use crate::intake::{self, Hints};
use crate::pipeline::{DiagnoseRequest, Launch, Settings};
use crate::problem::Problem;
use crate::process::{Threshold, Watchdog, machine, tool_name};
use crate::text;

const EXIT_CODES: &str = "Exit codes: 0 success; 1 the failure does not show, or is another one; \
                          2 bad usage or a broken environment; 128 + the signal when interrupted.";

const DEFAULT_HANG: Duration = Duration::from_secs(60);
const DEFAULT_MEMORY: u64 = 4 << 30;

/// Turns a failure of a GPU toolchain into a small standalone reproducer.
#[derive(Parser)]
#[command(version, after_help = EXIT_CODES)]
pub struct Arguments {
    #[command(subcommand)]
    pub action: Action,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Add the signatures of this file to the catalogue
    #[arg(long, global = true, value_name = "FILE")]
    pub signatures: Vec<PathBuf>,
}

#[derive(Subcommand)]
pub enum Action {
    /// Reduce a failing compile, and package the reproducer
    #[command(after_help = EXIT_CODES)]
    Reduce(Reduce),
    /// Go on with a reduction that was stopped
    #[command(after_help = EXIT_CODES)]
    Resume(Resume),
    /// Say what fails, and reduce nothing
    #[command(after_help = EXIT_CODES)]
    Diagnose(Input),
    /// Check that a bundle shows its failure. This runs the bundle's repro.sh
    #[command(after_help = EXIT_CODES)]
    Verify {
        /// A bundle's folder or tarball
        bundle: PathBuf,
        /// The CUDA toolkit to use [default: CUDA_HOME, else the tools on PATH]
        #[arg(long, value_name = "DIR")]
        toolkit: Option<PathBuf>,
    },
    /// Run a bundle on other toolchains, and write the table into its report. This runs its repro.sh
    Matrix {
        /// A bundle's folder or tarball
        bundle: PathBuf,
        #[command(flatten)]
        toolchains: Toolchains,
    },
    /// Keep reproducers, and run them against each toolchain
    Corpus(Corpus),
    /// List the failures that --sig can name
    Signatures,
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    Man { folder: PathBuf },
    /// What --slurm and --launcher start
    #[command(hide = true)]
    Worker,
}

#[derive(Args)]
pub struct Input {
    /// The source file that fails to compile
    file: Option<PathBuf>,
    /// The failure to expect, from `offrepro signatures` [default: the one that shows]
    #[arg(long, value_name = "NAME")]
    sig: Option<String>,
    /// Take any line of output that matches for the failure, even with exit status 0
    #[arg(long = "match", value_name = "REGEX", value_parser = Pattern::new)]
    pattern: Option<Pattern>,
    /// For --sig hang, processor time [default: 60s]; for --sig memory, resident memory [default: 4G]
    #[arg(long, value_name = "AMOUNT", requires = "sig", conflicts_with = "pattern")]
    threshold: Option<String>,
    /// The tool that the threshold is for, such as ptxas [default: the first to pass it]
    #[arg(long, value_name = "NAME", requires = "sig", conflicts_with = "pattern")]
    tool: Option<String>,
    /// A shell command that must keep accepting the file; an ordinary error then counts as a failure
    #[arg(long, value_name = "COMMAND")]
    passes_with: Option<String>,
    /// A script that exits 0 while the file in its folder is interesting, as for C-Vise
    #[arg(long, value_name = "SCRIPT", requires = "file", conflicts_with_all = ["command", "build_dir", "sig", "pattern"])]
    test: Option<PathBuf>,
    /// A verbose build log or a pasted command, from which the failing step is taken; - is stdin
    #[arg(long, value_name = "FILE", conflicts_with = "test")]
    log: Option<PathBuf>,
    /// A shell command that builds the project; it is run and watched, and the failing step is taken
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["test", "command"])]
    build: Option<String>,
    /// Which of several failing steps to take, as they are listed
    #[arg(long, value_name = "N")]
    failure: Option<usize>,
    /// Run the `...` and $(...) in the logged commands that are needed
    #[arg(long)]
    run_substitutions: bool,
    /// How often to run a build that is clean, in case the failure comes and goes [default: 6 to 20]
    #[arg(long, value_name = "N")]
    tries: Option<NonZeroU16>,
    /// The folder that holds compile_commands.json [default: look near the file]
    #[arg(short = 'p', long, value_name = "DIR")]
    build_dir: Option<PathBuf>,
    /// Compiles to run at once [default: as many as processors and memory allow]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroU16>,
    /// The failing command [default: from compile_commands.json, else guessed]
    #[arg(last = true)]
    command: Vec<OsString>,
}

#[derive(Args)]
pub struct Reduce {
    #[command(flatten)]
    pub input: Input,
    /// The bundle's folder; the tarball goes beside it [default: ./NAME-repro]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    pub execution: Execution,
    /// Only make the file standalone: preprocess and package it
    #[arg(long)]
    no_reduce: bool,
    /// Do not look for flags that avoid the failure
    #[arg(long)]
    no_workarounds: bool,
    /// How often your own build may be run to confirm workarounds
    #[arg(long, value_name = "N", default_value_t = 5, conflicts_with = "no_workarounds")]
    workaround_builds: u16,
    /// Whose tracker the report is for [default: the vendor of the tool that fails]
    #[arg(long, value_name = "VENDOR")]
    format: Option<Format>,
    /// Rename identifiers and files, blank strings, and list what had to stay
    #[arg(long, conflicts_with = "test")]
    anonymize: bool,
}

#[derive(Args)]
pub struct Resume {
    /// The output folder of that reduction
    pub folder: PathBuf,
    /// Compiles to run at once [default: as before]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroU16>,
    #[command(flatten)]
    pub execution: Execution,
}

/// How one run goes about it. A resumed run inherits none of this.
#[derive(Args)]
pub struct Execution {
    /// Stop searching after this long (90s, 10m, 2h), and package the best result
    #[arg(long, value_name = "TIME", value_parser = duration)]
    time_limit: Option<Duration>,
    /// Test candidates on the nodes of this Slurm allocation
    #[arg(long, group = "remote")]
    slurm: bool,
    /// Test candidates in a worker that this starts, such as 'ssh node7'; can be repeated
    #[arg(long, value_name = "COMMAND", group = "remote")]
    launcher: Vec<String>,
    /// Workers in all with --slurm [default: one for each node], or for each launcher [default: 1]
    #[arg(long, value_name = "N", requires = "remote")]
    workers: Option<NonZeroU16>,
    /// Show time, queries and gain for each phase, stage and pass
    #[arg(long)]
    pub stats: bool,
}

impl Input {
    pub fn question(&self) -> Result<DiagnoseRequest, Problem> {
        let signature = self.sig.as_deref().map(Signature::named).transpose()?;
        let detector = self.detector(signature)?;
        let command = self.command.iter().map(text::from_os).collect();
        let hints = Hints {
            file: self.file.clone(),
            command,
            database: self.build_dir.clone(),
            test: self.test.clone(),
            log: self.log.clone(),
            build: self.build.clone(),
            failure: self.failure,
            runs_substitutions: self.run_substitutions,
        };
        // Until a first run has shown what a compile needs, only a few run at once.
        let jobs = self.jobs().unwrap_or(machine::processors().min(4));
        Ok(DiagnoseRequest {
            build: intake::find(&hints, &detector)?,
            signature,
            detector,
            passes_with: self.passes_with.clone(),
            jobs,
            tries: self.tries.map(|it| it.get().into()),
        })
    }

    /// For a resumed run, which must not wait for standard input.
    pub fn question_again(&self, directory: &Path) -> Result<DiagnoseRequest, Problem> {
        let refuse = |why: String| {
            Problem::unusable(
                format!("the run has no copy of the source yet, and {why}"),
                "start anew with `offrepro reduce`",
            )
        };
        if self.log.as_deref() == Some("-".as_ref()) {
            return Err(refuse("its log came from standard input".to_owned()));
        }
        std::env::set_current_dir(directory)
            .map_err(|error| refuse(format!("cannot enter {}: {error}", directory.display())))?;
        self.question()
    }

    fn detector(&self, signature: Option<&Signature>) -> Result<Detector, Problem> {
        let unreadable = |example: &str| {
            let given = self.threshold.as_deref().unwrap_or_default();
            Problem::unusable(
                format!("cannot read the threshold '{given}'"),
                format!("write it like {example}"),
            )
        };
        let threshold = match (signature.map(|it| it.name.as_str()), self.threshold.as_deref()) {
            (Some("hang"), given) => {
                let time =
                    given.map_or(Some(DEFAULT_HANG), |it| duration(it).ok()).filter(|it| it.as_millis() > 0);
                Some(Threshold::CpuMilliseconds(
                    time.ok_or_else(|| unreadable("90s or 10m"))?.as_millis() as u64
                ))
            }
            (Some("memory"), given) => Some(Threshold::ResidentBytes(
                given.map_or(Some(DEFAULT_MEMORY), size).ok_or_else(|| unreadable("500M or 16G"))?,
            )),
            (Some(name @ ("message" | "compile-error" | "test")), _)
                if self.pattern.is_none() && self.passes_with.is_none() =>
            {
                return Err(Problem::unusable(
                    format!("--sig {name} says nothing alone"),
                    "use --match, --passes-with or --test",
                ));
            }
            _ if self.threshold.is_some() || self.tool.is_some() => {
                return Err(Problem::unusable(
                    "--threshold and --tool are for a hang or for memory",
                    "add --sig hang or --sig memory",
                ));
            }
            _ => None,
        };
        Ok(match (threshold, &self.pattern) {
            _ if self.test.is_some() => Detector::Success,
            (Some(threshold), _) => Detector::Threshold(Watchdog {
                threshold,
                tool: self.tool.as_deref().map(|it| tool_name(it).to_owned()),
            }),
            (_, Some(pattern)) => Detector::Message(pattern.clone()),
            _ if self.passes_with.is_some() => Detector::Error(None),
            _ => Detector::Catalogue,
        })
    }

    fn jobs(&self) -> Option<usize> {
        self.jobs.map(|jobs| jobs.get().into())
    }
}

impl Reduce {
    /// `execution` is its own, or that of a resumed run.
    pub fn settings(&self, execution: &Execution) -> Result<Settings, Problem> {
        let workers = execution.workers.map(|it| it.get().into());
        Ok(Settings {
            launch: match execution.slurm {
                true => Launch::in_allocation(workers)?,
                false => Launch::through(&execution.launcher, workers.unwrap_or(1))?,
            },
            output: self.output.clone(),
            jobs: self.input.jobs(),
            time_limit: execution.time_limit,
            only_preprocess: self.no_reduce,
            workaround_builds: if self.no_workarounds { 0 } else { self.workaround_builds.into() },
            anonymizes: self.anonymize,
            format: self.format,
        })
    }
}

impl Resume {
    pub fn settings(&self, first: &Reduce) -> Result<Settings, Problem> {
        let settings = first.settings(&self.execution)?;
        Ok(Settings { jobs: self.jobs.map(|it| it.get().into()).or(settings.jobs), ..settings })
    }
}

/// A bare number is mebibytes.
fn size(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let shift = match unit.to_uppercase().trim_end_matches('B').trim_end_matches('I') {
        "K" => 10,
        "" | "M" => 20,
        "G" => 30,
        "T" => 40,
        _ => return None,
    };
    Some((number.trim().parse::<f64>().ok()? * (1_u64 << shift) as f64) as u64).filter(|&bytes| bytes > 0)
}

/// A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text))
}
