//! The commands that run finished bundles: `matrix` and `corpus`.

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde_json::json;

use super::arguments::duration;
use super::results::Output;
use crate::bundle::{conclusions, version_table};
use crate::corpus::{self, Added, Cell, Listed, Results, Status};
use crate::matrix::{self, Choice};
use crate::pipeline::{Session, check_interrupt};
use crate::process::Limits;
use crate::text;

const EXIT_CODES: &str = "Exit codes: 0 nothing needs attention; 1 an entry regressed or changed, \
    or with --strict is fixed or flaky; 2 bad usage; 3 an error, or nothing ran.";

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
        /// Write the results as JUnit XML
        #[arg(long, value_name = "FILE")]
        junit: Option<PathBuf>,
        /// Write the results as JSON, as --json prints them
        #[arg(long, value_name = "FILE")]
        results: Option<PathBuf>,
        /// Write the results as one static page
        #[arg(long, value_name = "FILE")]
        html: Option<PathBuf>,
    },
    /// Run the entries, and expect from now on what the toolchains show
    Accept(Selection),
}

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
    shard: Option<(usize, usize)>,
    /// A build that takes longer is an error
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "30m")]
    timeout: Duration,
}

impl Toolchains {
    pub fn matrix(&self, bundle: &Path, session: &Session) -> Result<Output> {
        let [results, known] = matrix::matrix(bundle, &self.choice(false), session)?;
        Ok(Output::new(
            version_table(&results, &known) + "\n",
            json!({ "results": results, "conclusions": conclusions(&known) }),
        ))
    }

    fn choice(&self, is_lenient: bool) -> Choice {
        Choice {
            toolkits: self.toolkit.clone(),
            setups: self.setup.clone(),
            releases: self.cuda.clone(),
            is_lenient,
        }
    }
}

impl Corpus {
    pub fn perform(&self, session: &Session) -> Result<Output> {
        match &self.action {
            CorpusAction::Add { bundle, name, ticket } => {
                Ok(added(corpus::add(&self.corpus, bundle, name.as_deref(), ticket)?))
            }
            CorpusAction::List => Ok(listed(&corpus::list(&self.corpus, &[])?)),
            CorpusAction::Run { selection, strict, junit, html, results: as_json } => {
                let results = Results { cells: selection.run(&self.corpus, session)?.1, is_strict: *strict };
                let write = |path: &PathBuf, contents: String| {
                    path.parent()
                        .map_or(Ok(()), std::fs::create_dir_all)
                        .and_then(|()| std::fs::write(path, contents))
                        .with_context(|| format!("cannot write {}", path.display()))
                };
                junit.iter().try_for_each(|path| write(path, corpus::junit(&results)?))?;
                html.iter().try_for_each(|path| write(path, corpus::html(&results)))?;
                let json = json!({ "summary": results.summary(), "results": results.cells });
                as_json.iter().try_for_each(|path| write(path, format!("{json:#}\n")))?;
                Ok(Output { code: results.exit_code(), ..Output::new(table(&results), json) })
            }
            CorpusAction::Accept(selection) => {
                let (mut entries, cells) = selection.run(&self.corpus, session)?;
                let changes = corpus::accept(&mut entries, &cells)?;
                let results = Results { cells, is_strict: false };
                let is_open =
                    |it: &&Cell| matches!(it.status, Status::Changed | Status::Flaky | Status::Error);
                let open = results
                    .cells
                    .iter()
                    .filter(is_open)
                    .map(|it| format!("not accepted: {}\n", explained(it)));
                let mut text: String =
                    changes.iter().map(|it| format!("now expected: {it}\n")).chain(open).collect();
                text += &format!(
                    "expectations changed: {}{}\n",
                    changes.len(),
                    if results.nothing_ran() { "; nothing ran" } else { "" }
                );
                let code = if results.exit_code() == 3 { 3 } else { 0 };
                Ok(Output {
                    code,
                    ..Output::new(text, json!({ "accepted": changes, "results": results.cells }))
                })
            }
        }
    }
}

impl Selection {
    fn run(&self, folder: &Path, session: &Session) -> Result<(Vec<Listed>, Vec<Cell>)> {
        let (mut entries, toolchains) =
            (corpus::list(folder, &self.entries)?, self.toolchains.choice(true).toolchains(session)?);
        if let Some((index, count)) = self.shard {
            entries = entries.into_iter().skip(index - 1).step_by(count).collect();
        }
        session.enter("corpus");
        let jobs = session.jobs(self.jobs.map(|it| it.get().into()));
        let (scratch, limits) =
            (&session.scratch, Limits { timeout: Some(self.timeout), ..Limits::default() });
        let cells = rayon::ThreadPoolBuilder::new()
            .num_threads(jobs)
            .build()?
            .install(|| corpus::run(&entries, &toolchains, scratch, &limits));
        check_interrupt()?;
        Ok((entries, cells))
    }
}

fn release(text: &str) -> Result<String, &'static str> {
    matrix::major_of(text).map(|_| text.to_owned()).ok_or("write a CUDA release like 12.4")
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    numbers
        .filter(|&(index, count)| (1..=count).contains(&index))
        .ok_or("write it like 2/8, with I from 1 to N")
}

fn added(added: Added) -> Output {
    match added {
        Added::Duplicate(name) => Output::new(
            format!("not added: it is a duplicate of {name}\n"),
            json!({ "added": null, "duplicate_of": name }),
        ),
        Added::New(path, alike) => {
            let hints: String = alike
                .iter()
                .map(|it| format!("it fails in the same place as {it}, and may be the same bug\n"))
                .collect();
            Output::new(
                format!("added {}\n{hints}", path.display()),
                json!({ "added": text::from_os(path), "duplicate_of": null, "similar_to": alike }),
            )
        }
    }
}

fn listed(entries: &[Listed]) -> Output {
    let describe = |Listed { name, entry }: &Listed| match entry {
        Ok(corpus::Entry { bundle, record, .. }) => {
            let (signature, ticket) = (&bundle.manifest.signature, &record.ticket);
            let expected: Vec<_> =
                record.expected.iter().map(|(toolchain, it)| format!("{toolchain} {}", it.word())).collect();
            let json = json!({ "name": name, "signature": signature, "ticket": ticket, "expected": record.expected });
            (format!("{name:<32} {signature:<22} {ticket:<12} {}\n", expected.join(", ")), json)
        }
        Err(problem) => {
            (format!("{name:<32} error: {}\n", problem.what), json!({ "name": name, "error": problem.what }))
        }
    };
    let (text, entries): (String, Vec<_>) = entries.iter().map(describe).unzip();
    Output::new(text, json!({ "entries": entries }))
}

fn table(results: &Results) -> String {
    let toolchains = results.toolchains();
    let width = results.cells.iter().map(|it| it.entry.chars().count()).max().unwrap_or(0).max(5);
    let line = |first: &str, rest: Vec<&str>| {
        format!("{first:<width$}  {}", rest.iter().map(|it| format!("{it:<14} ")).collect::<String>())
            .trim_end()
            .to_owned()
    };
    let row = |cells: &[Cell]| {
        let of = |name: &&str| {
            cells
                .iter()
                .find(|it| it.toolchain == *name || it.toolchain.is_empty())
                .map_or("", |it| it.status.words())
        };
        line(&cells[0].entry, toolchains.iter().map(of).collect())
    };
    let notable = results
        .cells
        .iter()
        .filter(|it| !matches!(it.status, Status::Ok | Status::StillFailing))
        .map(explained);
    let lines = std::iter::once(line("entry", toolchains.clone()))
        .chain(results.rows().map(row))
        .chain([String::new()]);
    lines.chain(notable).chain([results.summary()]).map(|it| text::printable(&it) + "\n").collect()
}

fn explained(cell: &Cell) -> String {
    let place = if cell.toolchain.is_empty() { String::new() } else { format!(" on {}", cell.toolchain) };
    format!("{}{place}: {} ({})", cell.entry, cell.status.words(), cell.explanation())
}
