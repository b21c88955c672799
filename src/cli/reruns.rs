//! The commands that run finished bundles: `matrix` and `corpus`.

mod output;

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};

use super::amounts::duration;
use super::output::Output;
use crate::corpus::{self, Cell, Listed, Results};
use crate::matrix::{self, Choice};
use crate::process::Limits;
use crate::session::{Session, check_interrupt};

const EXIT_CODES: &str = "Exit codes: 0 nothing needs attention; 1 an entry regressed or changed, \
    or with --strict is fixed or flaky; 2 bad usage; 3 an error, or nothing ran.";
const NEEDS_ATTENTION: u8 = 1;
const INCOMPLETE: u8 = 3;

// The comments on these structs are not doc comments, because clap would print those as help.

// The options that choose toolchains.
#[derive(Args)]
pub struct Toolchains {
    /// A CUDA toolkit, or a folder with a lone bin/ptxas [default: those that are installed]
    #[arg(long, value_name = "DIR")]
    toolkit: Vec<PathBuf>,
    /// A shell line that selects a toolchain, such as 'module load cuda/12.4'
    #[arg(long, value_name = "LINE")]
    setup: Vec<String>,
    /// CUDA releases to fetch into a cache with micromamba, conda or pip
    #[arg(long, value_name = "11.8,12.4", value_delimiter = ',', value_parser = release)]
    cuda: Vec<String>,
}

// The arguments of `offrepro corpus`.
#[derive(Args)]
pub struct Corpus {
    #[command(subcommand)]
    action: CorpusAction,
    /// The corpus's folder
    #[arg(long, global = true, value_name = "DIR", default_value = "corpus")]
    corpus: PathBuf,
}

#[derive(Subcommand)]
enum CorpusAction {
    /// Copy a bundle into the corpus, unless it is there already
    Add {
        /// A bundle's folder or tarball
        bundle: PathBuf,
        /// The entry's name [default: the bundle's]
        #[arg(long)]
        name: Option<String>,
        /// The vendor's ticket, such as 'nvbug 123'
        #[arg(long, default_value = "")]
        ticket: String,
    },
    /// List the entries and what is expected of them
    List,
    /// Run the entries, and compare with what is expected. This runs each entry's repro.sh
    #[command(after_help = EXIT_CODES)]
    Run {
        #[command(flatten)]
        selection: Selection,
        /// Fail the run for a fixed or flaky entry too
        #[arg(long)]
        strict: bool,
        #[command(flatten)]
        files: ResultFiles,
    },
    /// Run the entries, and expect from now on what the toolchains show
    Accept(Selection),
}

// Which entries run, on what, and how.
#[derive(Args)]
struct Selection {
    /// The entries to run [default: all]
    entries: Vec<String>,
    #[command(flatten)]
    toolchains: Toolchains,
    /// Builds to run at once [default: one for each processor, and at most 4 on a login node]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroU16>,
    /// Take only the I-th of N equal shares of the entries, counted from 1
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<Shard>,
    /// A build that takes longer is an error
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "30m")]
    timeout: Duration,
}

// The files into which a run also writes its results.
#[derive(Args)]
struct ResultFiles {
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the results as JSON, as --json prints them
    #[arg(long, value_name = "FILE")]
    results: Option<PathBuf>,
    /// Write the results as one static page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

/// One of several equal shares of the entries.
#[derive(Clone, Copy)]
struct Shard {
    /// Counted from 1.
    index: usize,
    count: usize,
}

impl Toolchains {
    /// Performs `offrepro matrix`.
    pub fn matrix(&self, bundle: &Path, session: &Session) -> Result<Output> {
        let comparison = matrix::compare(bundle, &self.choice(), session)?;
        Ok(output::matrix(&comparison))
    }

    fn choice(&self) -> Choice {
        Choice {
            toolkits: self.toolkit.clone(),
            setups: self.setup.clone(),
            releases: self.cuda.clone(),
            is_lenient: false,
        }
    }
}

impl Corpus {
    /// Performs `offrepro corpus`.
    pub fn perform(&self, session: &Session) -> Result<Output> {
        match &self.action {
            CorpusAction::Add { bundle, name, ticket } => {
                let added = corpus::add(&self.corpus, bundle, name.as_deref(), ticket)?;
                Ok(output::added(&added))
            }
            CorpusAction::List => Ok(output::listed(&corpus::list(&self.corpus, &[])?)),
            CorpusAction::Run { selection, strict, files } => self.run(selection, *strict, files, session),
            CorpusAction::Accept(selection) => self.accept(selection, session),
        }
    }

    fn run(
        &self,
        selection: &Selection,
        is_strict: bool,
        files: &ResultFiles,
        session: &Session,
    ) -> Result<Output> {
        let entries = selection.entries_of(&self.corpus)?;
        let results = Results { cells: selection.run(&entries, session)?, is_strict };
        let mut output = output::results(&results);
        if let Some(path) = &files.junit {
            write_file(path, &corpus::junit(&results)?)?;
        }
        if let Some(path) = &files.html {
            write_file(path, &corpus::html(&results)?)?;
        }
        if let Some(path) = &files.results {
            write_file(path, &format!("{:#}\n", output.json))?;
        }
        if results.is_incomplete() {
            output.code = INCOMPLETE;
        } else if results.needs_attention() {
            output.code = NEEDS_ATTENTION;
        }
        Ok(output)
    }

    fn accept(&self, selection: &Selection, session: &Session) -> Result<Output> {
        let mut entries = selection.entries_of(&self.corpus)?;
        let results = Results { cells: selection.run(&entries, session)?, is_strict: false };
        let changes = corpus::accept(&mut entries, &results.cells)?;
        let mut output = output::accepted(&changes, &results);
        if results.is_incomplete() {
            output.code = INCOMPLETE;
        }
        Ok(output)
    }
}

impl Selection {
    fn entries_of(&self, corpus: &Path) -> Result<Vec<Listed>> {
        let entries = corpus::list(corpus, &self.entries)?;
        let Some(Shard { index, count }) = self.shard else { return Ok(entries) };
        Ok(entries.into_iter().skip(index - 1).step_by(count).collect())
    }

    fn run(&self, entries: &[Listed], session: &Session) -> Result<Vec<Cell>> {
        // One toolchain that cannot be set up must not stop a nightly run on the others.
        let choice = Choice { is_lenient: true, ..self.toolchains.choice() };
        let toolchains = choice.toolchains(session)?;
        session.enter("corpus");

        let jobs = session.jobs(self.jobs.map(|jobs| jobs.get().into()));
        let workers = rayon::ThreadPoolBuilder::new().num_threads(jobs).build()?;
        let scratch = &session.scratch;
        let limits = Limits { timeout: Some(self.timeout), ..Limits::default() };
        let cells = workers.install(|| corpus::run(entries, &toolchains, scratch, &limits));
        check_interrupt()?;
        Ok(cells)
    }
}

/// Writes a file, and makes its folder if that is missing.
fn write_file(path: &Path, contents: &str) -> Result<()> {
    let context = || format!("cannot write {}", path.display());
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder).with_context(context)?;
    }
    std::fs::write(path, contents).with_context(context)
}

/// Parses a value of `--cuda`.
fn release(text: &str) -> Result<String, &'static str> {
    match matrix::major_of(text) {
        Some(_) => Ok(text.to_owned()),
        None => Err("write a CUDA release like 12.4"),
    }
}

/// Parses the value of `--shard`.
fn shard(text: &str) -> Result<Shard, &'static str> {
    const ADVICE: &str = "write it like 2/8, with I from 1 to N";
    let (index, count) = text.split_once('/').ok_or(ADVICE)?;
    let index = index.parse().map_err(|_| ADVICE)?;
    let count = count.parse().map_err(|_| ADVICE)?;
    if !(1..=count).contains(&index) {
        return Err(ADVICE);
    }
    Ok(Shard { index, count })
}
