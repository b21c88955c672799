//! Traces objects and archives back to the steps that made them.

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::hints::Hints;
use super::paths::normalised;
use super::step::RecordedStep;
use super::{build_tools, database};
use crate::driver::{Command, Source};
use crate::problem::Problem;
use crate::text;

/// Which step of the user's build makes which file.
#[derive(Clone, Default)]
pub struct Provenance {
    /// The steps that make each file. Only an archive has several, since it can be added to.
    makers: FxHashMap<PathBuf, Vec<RecordedStep>>,
    /// For each file that offrepro built because the user's own was missing, the path of that one.
    originals: FxHashMap<PathBuf, PathBuf>,
    /// Whether a `$(...)` in a step may be run.
    pub runs_substitutions: bool,
    /// The compile database that the user named, or its folder.
    database: Option<PathBuf>,
}

/// Who can be asked about a file that no recorded step makes.
#[derive(Clone, Copy)]
enum Informant {
    Database,
    Ninja,
    Make,
}

impl Provenance {
    pub(super) fn new(hints: &Hints) -> Self {
        Self {
            runs_substitutions: hints.runs_substitutions,
            database: hints.database.clone(),
            ..Self::default()
        }
    }

    /// A later step replaces an earlier one that makes the same file, as it did in the build.
    pub fn record(&mut self, steps: &[RecordedStep]) {
        for step in steps.iter().filter(|step| !step.lacks_response_file()) {
            for output in step.outputs() {
                let makers = self.makers.entry(output).or_insert_with(|| Vec::with_capacity(1));
                makers.retain(RecordedStep::is_archiving);
                makers.push(step.clone());
            }
        }
    }

    /// Looks for the steps of those `files` that are not traced yet, in the build around `directory`.
    pub fn complete(&mut self, files: &[PathBuf], directory: &Path) {
        let mut learned = Self::default();
        // The cheapest is asked first, and its answers take precedence.
        for informant in [Informant::Database, Informant::Ninja, Informant::Make] {
            let untraced: Vec<&PathBuf> =
                files.iter().filter(|file| !self.is_traced(file, &learned)).collect();
            if untraced.is_empty() {
                break;
            }
            let steps = match informant {
                Informant::Database => database::steps_near(self.database.as_deref(), directory),
                Informant::Ninja => build_tools::ninja_steps(directory),
                Informant::Make => build_tools::make_steps(&untraced, directory),
            };
            let mut answer = Self::default();
            answer.record(&steps);
            learned.add_missing_from(answer);
        }
        self.add_missing_from(learned);
    }

    /// Notes that offrepro has built `copy` in the place of the user's missing file `original`.
    pub fn stands_for(&mut self, copy: &Path, original: &Path) {
        self.originals.insert(normalised(copy), original.to_owned());
    }

    /// The path by which the user's build knows a file.
    pub fn original(&self, file: &Path) -> PathBuf {
        let path = normalised(file);
        self.originals.get(&path).cloned().unwrap_or(path)
    }

    /// Every file that a known step makes, in the order of their paths.
    pub fn made_files(&self) -> Vec<&PathBuf> {
        let mut files: Vec<&PathBuf> = self.makers.keys().collect();
        files.sort();
        files
    }

    pub fn step_for(&self, file: &Path) -> Option<&RecordedStep> {
        self.makers.get(&normalised(file))?.last()
    }

    pub fn substitutions_for(&self, file: &Path) -> &[String] {
        self.step_for(file).map_or(&[], RecordedStep::substitutions)
    }

    /// The source of an object, with a command that compiles that source and nothing else.
    pub fn compile_of(&self, object: &Path) -> Result<Option<(Command, Source)>, Problem> {
        let Some(step) = self.step_for(object) else { return Ok(None) };
        if step.is_archiving() {
            return Ok(None);
        }
        let command = step.command(self.runs_substitutions)?;
        if command.links() {
            return Ok(None);
        }
        let mut sources = command.sources();
        if sources.len() > 1 {
            // Such a command names each object after its source.
            sources.retain(|source| text::to_path(&source.name).file_stem() == object.file_stem());
        }
        match sources.pop() {
            Some(source) if command.path_of(&source.name).is_file() => {
                Ok(Some((command.with_source(&source, &source.name), source)))
            }
            _ => Ok(None),
        }
    }

    /// The objects that were put into an archive, in order. `None` if none are known.
    pub fn members_of(&self, archive: &Path) -> Option<Vec<PathBuf>> {
        let steps = self.makers.get(&normalised(archive))?;
        let mut seen = FxHashSet::default();
        let mut members = Vec::new();
        for member in steps.iter().filter(|step| step.is_archiving()).flat_map(RecordedStep::inputs) {
            if seen.insert(member.clone()) {
                members.push(member);
            }
        }
        if members.is_empty() { None } else { Some(members) }
    }

    /// The object that became the member `name` of an archive, and has these `bytes`.
    ///
    /// An archive keeps only file names, so objects from different folders can share one.
    pub fn object_for(&self, archive: &Path, name: &str, bytes: &[u8]) -> Option<PathBuf> {
        let mut namesakes = self.members_of(archive).unwrap_or_else(|| self.makers.keys().cloned().collect());
        namesakes.retain(|path| path.ends_with(text::to_path(name)));
        if let [only] = namesakes.as_slice()
            && !only.exists()
        {
            // The build has deleted it, so there is nothing to compare.
            return Some(only.clone());
        }
        namesakes.into_iter().find(|path| std::fs::read(path).is_ok_and(|contents| contents == bytes))
    }

    /// Whether this or `learned` has a step for a file and, if it is an archive, for all its members.
    fn is_traced(&self, file: &Path, learned: &Self) -> bool {
        let has_maker = |path: &Path| self.makers.contains_key(path) || learned.makers.contains_key(path);
        has_maker(file) && self.members_of(file).unwrap_or_default().iter().all(|member| has_maker(member))
    }

    fn add_missing_from(&mut self, other: Self) {
        for (file, steps) in other.makers {
            self.makers.entry(file).or_insert(steps);
        }
    }
}
