use std::ffi::OsString;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};

use crate::failure::Signature;
use crate::intake::{self, Hints};
use crate::pipeline::{Question, Settings};
use crate::problem::Problem;
use crate::process::machine;
use crate::text;

const EXIT_CODES: &str = "Exit codes: 0 success; 1 the failure does not show, or is another one; \
                          2 bad usage or a broken environment; 128 + the signal when interrupted.";

/// Turns a crash of the CUDA toolchain into a small standalone reproducer.
#[derive(Parser)]
#[command(version, after_help = EXIT_CODES)]
pub struct Arguments {
    #[command(subcommand)]
    pub action: Action,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Action {
    /// Reduce a failing compile, and package the reproducer
    #[command(after_help = EXIT_CODES)]
    Reduce(Reduce),
    /// Say what fails, and reduce nothing
    #[command(after_help = EXIT_CODES)]
    Diagnose(Input),
    /// Check that a bundle shows its failure. This runs the bundle's repro.sh
    #[command(after_help = EXIT_CODES)]
    Verify {
        /// A bundle's folder or tarball
        bundle: PathBuf,
        /// The CUDA toolkit to use [default: CUDA_HOME, else the nvcc on PATH]
        #[arg(long, value_name = "DIR")]
        toolkit: Option<PathBuf>,
    },
    /// List the failures that --sig can name
    Signatures,
}

#[derive(Args)]
pub struct Input {
    /// The source file that fails to compile
    file: Option<PathBuf>,
    /// The failure to expect, from `offrepro signatures` [default: the one that shows]
    #[arg(long, value_name = "NAME")]
    sig: Option<String>,
    /// The folder that holds compile_commands.json [default: look near the file]
    #[arg(short = 'p', long, value_name = "DIR", conflicts_with = "command")]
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
    /// Stop searching after this long (90s, 10m, 2h), and package the best result
    #[arg(long, value_name = "TIME", value_parser = duration)]
    time_limit: Option<Duration>,
    /// Only make the file standalone: preprocess and package it
    #[arg(long)]
    no_reduce: bool,
    /// Show time, queries and gain for each phase, stage and pass
    #[arg(long)]
    pub stats: bool,
}

impl Input {
    pub fn question(&self) -> Result<Question, Problem> {
        let signature = self.sig.as_deref().map(Signature::named).transpose()?;
        let command = self.command.iter().map(text::from_os).collect();
        let build =
            intake::find(&Hints { file: self.file.clone(), command, database: self.build_dir.clone() })?;
        // Until a first run has shown what a compile needs, only a few run at once.
        Ok(Question { build, signature, jobs: self.jobs().unwrap_or(machine::processors().min(4)) })
    }

    fn jobs(&self) -> Option<usize> {
        self.jobs.map(|jobs| jobs.get().into())
    }
}

impl Reduce {
    pub fn settings(&self) -> Settings {
        Settings {
            output: self.output.clone(),
            jobs: self.input.jobs(),
            time_limit: self.time_limit,
            only_preprocess: self.no_reduce,
        }
    }
}

/// A bare number is seconds.
fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text))
}
