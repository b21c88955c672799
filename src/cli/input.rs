//! The options that say which build fails, and what counts as its failure.

use std::ffi::OsString;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;

use super::amounts;
use super::run_options::RunOptions;
use crate::diagnose::{DiagnoseRequest, Requested};
use crate::failure::{Detector, Pattern, Signature};
use crate::intake::{self, Hints, ScriptBuild};
use crate::problem::Problem;
use crate::process::{Threshold, Watchdog, machine, tool_name};
use crate::text;

const DEFAULT_HANG: Duration = Duration::from_secs(60);
const DEFAULT_MEMORY: u64 = 4 << 30;
/// Until a first run has shown how much memory a compile needs, no more than this run at once.
const MAX_FIRST_JOBS: usize = 4;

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
    #[command(flatten)]
    run: RunOptions,
    /// The failing command [default: from compile_commands.json, else guessed]
    #[arg(last = true)]
    command: Vec<OsString>,
}

impl Input {
    /// Finds the failing command. This looks at the user's tree, and with `--build` runs their whole build.
    pub fn request(&self) -> Result<DiagnoseRequest, Problem> {
        let signature = self.sig.as_deref().map(Signature::named).transpose()?;
        let detector = self.detector(signature)?;
        let build = match (&self.test, &self.file, self.run.request()) {
            (_, _, Some(run)) => {
                Requested::Program(Box::new(intake::find_program(&self.hints(), &run.line)?), run)
            }
            (Some(script), Some(file), _) => Requested::Script(ScriptBuild::new(
                script,
                file,
                &std::env::current_dir().unwrap_or_default(),
            )?),
            _ => Requested::Commands(Box::new(intake::find(&self.hints(), &detector)?)),
        };
        Ok(DiagnoseRequest {
            build,
            signature,
            detector,
            passes_with: self.passes_with.clone(),
            jobs: self.jobs().unwrap_or(machine::processors().min(MAX_FIRST_JOBS)),
            tries: self.tries.map(|tries| tries.get().into()),
        })
    }

    /// The same for a resumed run, in the `directory` in which the first run was started.
    pub fn request_again(&self, directory: &Path) -> Result<DiagnoseRequest, Problem> {
        let refuse = |why: String| {
            Problem::unusable(
                format!("the run has no copy of the source yet, and {why}"),
                "start anew with `offrepro reduce`",
            )
        };
        // Reading standard input again would wait for ever.
        if self.log.as_deref() == Some("-".as_ref()) {
            return Err(refuse("its log came from standard input".to_owned()));
        }
        std::env::set_current_dir(directory)
            .map_err(|error| refuse(format!("cannot enter {}: {error}", directory.display())))?;
        self.request()
    }

    pub fn runs_program(&self) -> bool {
        self.run.request().is_some()
    }

    pub fn jobs(&self) -> Option<usize> {
        self.jobs.map(|jobs| jobs.get().into())
    }

    fn hints(&self) -> Hints {
        Hints {
            file: self.file.clone(),
            command: self.command.iter().map(text::from_os).collect(),
            database: self.build_dir.clone(),
            log: self.log.clone(),
            build: self.build.clone(),
            failure: self.failure,
            runs_substitutions: self.run_substitutions,
        }
    }

    fn detector(&self, signature: Option<&Signature>) -> Result<Detector, Problem> {
        let name = signature.map(|signature| signature.name.as_str());
        let has_description = self.pattern.is_some() || self.passes_with.is_some();
        if let Some(name @ ("message" | "compile-error" | "test" | "wrong-result")) = name
            && !has_description
        {
            let what = format!("--sig {name} says nothing alone");
            return Err(Problem::unusable(what, "use --match, --passes-with, --test or --run"));
        }
        if let Some(threshold) = self.threshold(name)? {
            let tool = self.tool.as_deref().map(|tool| tool_name(tool).to_owned());
            return Ok(Detector::Threshold(Watchdog { threshold, tool }));
        }
        Ok(match &self.pattern {
            Some(pattern) => Detector::Message(pattern.clone()),
            None if self.passes_with.is_some() => Detector::Error(None),
            None => Detector::Catalogue,
        })
    }

    /// Returns `None` unless the signature is that of a hang or of a blow-up of memory.
    fn threshold(&self, signature: Option<&str>) -> Result<Option<Threshold>, Problem> {
        let given = self.threshold.as_deref();
        let unreadable = |example: &str| {
            let what = format!("cannot read the threshold '{}'", given.unwrap_or_default());
            Problem::unusable(what, format!("write it like {example}"))
        };
        match signature {
            Some("hang") => match given.map_or(Ok(DEFAULT_HANG), amounts::duration) {
                Ok(time) if time.as_millis() > 0 => {
                    Ok(Some(Threshold::CpuMilliseconds(time.as_millis() as u64)))
                }
                _ => Err(unreadable("90s or 10m")),
            },
            Some("memory") => match given.map_or(Some(DEFAULT_MEMORY), amounts::bytes) {
                Some(bytes) => Ok(Some(Threshold::ResidentBytes(bytes))),
                None => Err(unreadable("500M or 16G")),
            },
            _ if given.is_some() || self.tool.is_some() => Err(Problem::unusable(
                "--threshold and --tool are for a hang or for memory",
                "add --sig hang or --sig memory",
            )),
            _ => Ok(None),
        }
    }
}
