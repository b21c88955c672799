//! What every part of one command shares: scratch space, counters, and the way to the user's terminal.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use crate::case::TestCase;
use crate::lang::Origins;
use crate::oracle::{QueryStats, write_launcher};
use crate::problem::Problem;
use crate::process::{self, Scratch, clock, machine};

/// Tells the user how the work is going.
pub trait Progress {
    fn phase(&self, name: &str);
    /// The size of the whole case, and never that of one file of a link.
    fn size(&self, tokens: usize);
    /// The run is resumed, and has taken this long so far.
    fn resumed(&self, elapsed: Duration);
    /// A checkpoint of this size is now on disk.
    fn saved(&self, tokens: usize);
    fn note(&self, message: &str);
}

pub struct Session<'a> {
    pub scratch: Scratch,
    pub query_stats: Arc<QueryStats>,
    pub progress: &'a dyn Progress,
    pub start: Instant,
    /// The time that a resumed run had taken before `start`.
    earlier_time: Cell<Duration>,
    /// The line of the user's files that each loaded token came from.
    pub origins: RefCell<Origins>,
    /// A single source after its first cut. That still has the user's own functions, so the report names them
    /// from it, and patches are screened on it.
    pub slice: RefCell<Option<Arc<TestCase>>>,
    /// The size of each source before it was reduced, by its stem.
    pub input_tokens: RefCell<BTreeMap<String, usize>>,
    /// The script through which built programs are run, if they run on another machine.
    launcher: OnceCell<PathBuf>,
    /// Each phase that was entered, with its start.
    phases: RefCell<Vec<(&'static str, Instant)>>,
    given_notes: RefCell<FxHashSet<String>>,
    /// The case up to which `origins` has followed the edits.
    followed: RefCell<Option<TestCase>>,
}

impl<'a> Session<'a> {
    pub fn new(progress: &'a dyn Progress, query_stats: Arc<QueryStats>) -> Result<Self, Problem> {
        let scratch = Scratch::new().map_err(|error| {
            Problem::unusable(
                format!("cannot make a temporary folder: {error}"),
                "set TMPDIR to a folder that you can write in",
            )
        })?;
        Ok(Self {
            scratch,
            query_stats,
            progress,
            start: clock::now(),
            earlier_time: Cell::default(),
            origins: RefCell::default(),
            slice: RefCell::default(),
            followed: RefCell::default(),
            input_tokens: RefCell::default(),
            launcher: OnceCell::new(),
            phases: RefCell::default(),
            given_notes: RefCell::default(),
        })
    }

    pub fn enter(&self, phase: &'static str) {
        tracing::debug!("entering the phase '{phase}'");
        self.phases.borrow_mut().push((phase, clock::now()));
        self.progress.phase(phase);
    }

    /// Adds the time and the queries of the earlier legs of a resumed run.
    pub fn count_on_from(&self, earlier_time: Duration, earlier_queries: u64) {
        self.earlier_time.set(earlier_time);
        self.query_stats.count_queries(earlier_queries);
        self.progress.resumed(self.elapsed());
    }

    /// The time of the whole run, without the pauses between its legs.
    pub fn elapsed(&self) -> Duration {
        self.earlier_time.get() + clock::since(self.start)
    }

    /// From now on, built programs are run by a shell that these words start.
    pub fn launch_runs_through(&self, words: &[String]) -> std::io::Result<()> {
        let script = write_launcher(words, &self.scratch)?;
        self.launcher.get_or_init(|| script);
        Ok(())
    }

    pub fn launcher(&self) -> Option<&Path> {
        self.launcher.get().map(PathBuf::as_path)
    }

    /// Brings `origins` up to date with the edits that have led from the case of the last call to this one.
    pub fn follow_edits(&self, case: &TestCase) {
        let Some(earlier) = self.followed.replace(Some(case.clone())) else { return };
        for (id, before) in earlier.sources() {
            let Some((_, after)) = case.sources().find(|(other, _)| *other == id) else { continue };
            if !Arc::ptr_eq(&before.unit, &after.unit) {
                self.origins.borrow_mut().follow_edits(before.tokens(), after.tokens());
            }
        }
    }

    /// How many compiles to run at once on this machine. `given` is the value of `-j`.
    pub fn jobs(&self, given: Option<usize>) -> usize {
        if let Some(jobs) = given {
            return jobs;
        }
        if machine::is_login_node() {
            self.progress.note(&format!(
                "this looks like a login node, so at most {} jobs run at once; -j sets another number",
                machine::LOGIN_NODE_JOBS
            ));
        }
        machine::default_jobs()
    }

    /// A source can be loaded in several ways, and counts with the largest of them.
    pub fn count_input(&self, stem: &str, tokens: usize) {
        let mut sizes = self.input_tokens.borrow_mut();
        let size = sizes.entry(stem.to_owned()).or_default();
        *size = tokens.max(*size);
    }

    /// Tells the user about the shell substitutions of a logged command, once for each.
    pub fn note_substitutions(&self, substitutions: &[String], are_run: bool) {
        let fate = if are_run { "it is run" } else { "it is left out, unless you pass --run-substitutions" };
        for inner in substitutions {
            self.note_once(&format!("a command has the substitution $({inner}); {fate}"));
        }
    }

    /// Gives a note, unless the same one has been given before.
    pub fn note_once(&self, message: &str) {
        let is_new = self.given_notes.borrow_mut().insert(message.to_owned());
        if is_new {
            self.progress.note(message);
        }
    }

    /// Each phase lasts until the next one starts.
    pub fn phase_seconds(&self) -> Vec<(&'static str, f64)> {
        let phases = self.phases.borrow();
        let mut seconds = Vec::new();
        for (index, &(name, start)) in phases.iter().enumerate() {
            let end = phases.get(index + 1).map_or_else(clock::now, |&(_, next_start)| next_start);
            seconds.push((name, (end - start).as_secs_f64()));
        }
        seconds
    }
}

/// A signal came before there was any result.
#[derive(Debug, thiserror::Error)]
#[error("interrupted before there was a result")]
pub struct Interrupted;

pub fn check_interrupt() -> Result<(), Interrupted> {
    match process::interruption() {
        Some(_) => Err(Interrupted),
        None => Ok(()),
    }
}
