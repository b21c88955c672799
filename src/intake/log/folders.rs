//! Works out which folder each logged command ran in.
//!
//! A log seldom says so on the command's own line. It may tell of several folders that parallel jobs
//! are in, or of none. So we keep a list of candidates, and see which of them has the command's files.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use crate::intake::step::RecordedStep;
use crate::text;

/// Only this many of the folders that the log named last are remembered.
const MAX_FOLDERS: usize = 64;
/// A folder is judged by this many of a step's inputs.
const INPUTS_CHECKED: usize = 4;

/// The folders that the build may be in at one point of its log.
pub struct Folders<'a> {
    /// Where the build may have started, the likeliest first.
    homes: &'a [PathBuf],
    /// Where the user went with `cd`, the latest first.
    visited: VecDeque<PathBuf>,
    /// Where build tools say that they are, the latest first. Parallel jobs are in several at once.
    entered: VecDeque<PathBuf>,
    /// The files that earlier steps made. They count as present, even if they have been deleted since.
    made: FxHashSet<PathBuf>,
}

impl<'a> Folders<'a> {
    pub fn new(homes: &'a [PathBuf]) -> Self {
        Self { homes, visited: VecDeque::new(), entered: VecDeque::new(), made: FxHashSet::default() }
    }

    pub fn visit(&mut self, folder: PathBuf) {
        remember(&mut self.visited, folder);
    }

    pub fn enter(&mut self, folder: PathBuf) {
        remember(&mut self.entered, folder);
    }

    pub fn leave(&mut self, folder: PathBuf) {
        match self.entered.iter().position(|entered| *entered == folder) {
            Some(index) => {
                self.entered.remove(index);
            }
            // The log has been cut after the folder was entered, and other jobs may still be there.
            None => self.enter(folder),
        }
    }

    pub fn note_made(&mut self, file: PathBuf) {
        self.made.insert(file);
    }

    /// The likeliest folder for the build to be in.
    pub fn current(&self) -> PathBuf {
        self.resolve(".")
    }

    /// The full path of a folder that the log names.
    pub fn resolve(&self, name: &str) -> PathBuf {
        let path = text::to_path(name);
        let folder: PathBuf = self.holding(&path).join(&path).components().collect();
        outside_bazel_sandbox(folder)
    }

    /// The likeliest folder in which the relative `path` exists, or else the likeliest of all.
    pub fn holding(&self, path: &Path) -> PathBuf {
        let candidates = || self.entered.iter().chain(&self.visited).chain(self.homes);
        let holder = candidates().find(|folder| folder.join(path).exists());
        holder.or_else(|| candidates().next()).cloned().unwrap_or_default()
    }

    /// Starts a step from the candidate that has most of its files. Of equals, the likeliest wins.
    pub fn place(&self, step: &RecordedStep) -> Option<RecordedStep> {
        let candidates: Vec<&PathBuf> = if self.entered.is_empty() {
            self.visited.iter().chain(self.homes).collect()
        } else {
            self.entered.iter().collect()
        };
        if let [only] = candidates[..] {
            return Some(step.started_from(only));
        }
        let placed = candidates.into_iter().map(|folder| step.started_from(folder));
        placed.min_by_key(|step| Reverse(self.fit_of(step)))
    }

    /// Each input that is present counts for more than that there is a folder for the output.
    fn fit_of(&self, step: &RecordedStep) -> usize {
        let is_present = |path: &&PathBuf| self.made.contains(*path) || path.exists();
        let present_inputs = step.inputs().iter().take(INPUTS_CHECKED).filter(is_present).count();
        let can_write = step.outputs().iter().all(|output| output.parent().is_some_and(Path::is_dir));
        2 * present_inputs + usize::from(can_write)
    }
}

fn remember(folders: &mut VecDeque<PathBuf>, folder: PathBuf) {
    folders.push_front(folder);
    folders.truncate(MAX_FOLDERS);
}

/// Bazel runs a command in a sandbox of links, which it deletes afterwards. The folder that the
/// sandbox mirrored stays.
fn outside_bazel_sandbox(folder: PathBuf) -> PathBuf {
    static SANDBOX: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"/sandbox/[\w-]+/\d+/execroot/").expect("valid"));
    let name = text::from_os(&folder);
    if !SANDBOX.is_match(&name) || folder.is_dir() {
        return folder;
    }
    text::to_path(&SANDBOX.replace(&name, "/execroot/"))
}
