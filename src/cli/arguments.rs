//! The command line, and how its words become the settings of a run.

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};

use super::amounts::duration;
use super::input::Input;
use super::reruns::{Corpus, Toolchains};
use crate::bundle::Format;
use crate::oracle::KeptCandidates;
use crate::problem::Problem;
use crate::remote::Launch;
use crate::run::Settings;

const EXIT_CODES: &str = "Exit codes: 0 success; 1 the failure does not show, or is another one; \
                          2 bad usage or a broken environment; 128 + the signal when interrupted.";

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
    /// Do not look for flags or patches that avoid the failure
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

/// How one run goes about its work. A resumed run inherits none of this from the first.
#[derive(Args)]
pub struct Execution {
    /// Stop searching after this long (90s, 10m, 2h), and package the best result
    #[arg(long, value_name = "TIME", value_parser = duration)]
    time_limit: Option<Duration>,
    /// Test candidates on the nodes of this Slurm allocation
    #[arg(long, group = "remote")]
    slurm: bool,
    /// Test candidates in a worker that this starts, such as 'ssh node7'; can be repeated. With --run, only run the programs there
    #[arg(long, value_name = "COMMAND", group = "remote")]
    launcher: Vec<String>,
    /// Workers in all with --slurm [default: one for each node], or for each launcher [default: 1]
    #[arg(long, value_name = "N", requires = "remote")]
    workers: Option<NonZeroU16>,
    /// Show time, queries and gain for each phase, stage and pass
    #[arg(long)]
    pub stats: bool,
    /// Keep a copy of each tested candidate in this new folder, named by its number and verdict
    #[arg(long, value_name = "DIR")]
    keep_candidates: Option<PathBuf>,
}

impl Reduce {
    /// `execution` is this command's own, or that of the `resume` which goes on with it.
    pub fn settings(&self, execution: &Execution) -> Result<Settings, Problem> {
        let mut launch = execution.launch()?;
        let mut run_launcher = None;
        if self.input.runs_program() {
            // Both builds of every candidate must run on the same GPU, so only the first launcher is used.
            run_launcher = std::mem::take(&mut launch).prefixes.into_iter().next();
        }
        Ok(Settings {
            output: self.output.clone(),
            jobs: self.input.jobs(),
            launch,
            run_launcher,
            time_limit: execution.time_limit,
            reduces: !self.no_reduce,
            workaround_builds: if self.no_workarounds { 0 } else { self.workaround_builds.into() },
            anonymizes: self.anonymize,
            format: self.format,
            kept_candidates: execution.keep_candidates.as_deref().map(KeptCandidates::new).transpose()?,
        })
    }
}

impl Resume {
    pub fn settings(&self, first_run: &Reduce) -> Result<Settings, Problem> {
        let mut settings = first_run.settings(&self.execution)?;
        if let Some(jobs) = self.jobs {
            settings.jobs = Some(jobs.get().into());
        }
        Ok(settings)
    }
}

impl Execution {
    fn launch(&self) -> Result<Launch, Problem> {
        let workers = self.workers.map(|workers| workers.get().into());
        if self.slurm {
            Launch::in_allocation(workers)
        } else {
            Launch::through(&self.launcher, workers.unwrap_or(1))
        }
    }
}
