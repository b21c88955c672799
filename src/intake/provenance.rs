//! Traces objects and archives back to the steps that made them.

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::step::{BuildStep, normalised};
use super::{database, log};
use crate::driver::{Command, Source};
use crate::problem::Problem;
use crate::process::{self, Invocation, Limits};
use crate::text;

#[derive(Clone, Default)]
pub struct Provenance {
    /// The steps that make each file. An archive can grow over several.
    makers: FxHashMap<PathBuf, Vec<BuildStep>>,
    /// The files that offrepro built in the place of missing ones.
    stand_ins: FxHashMap<PathBuf, PathBuf>,
    pub runs_substitutions: bool,
    /// The folder that the user named for the compile database.
    database: Option<PathBuf>,
}

impl Provenance {
    pub(super) fn new(hints: &super::Hints) -> Self {
        Self {
            runs_substitutions: hints.runs_substitutions,
            database: hints.database.clone(),
            ..Self::default()
        }
    }

    /// A later step replaces an earlier one, as it did in the build.
    pub fn record(&mut self, steps: impl IntoIterator<Item = BuildStep>) {
        for step in steps.into_iter().filter(|it| !it.lacks_response_file()) {
            for output in step.outputs() {
                let makers = self.makers.entry(output).or_default();
                makers.retain(|it| it.is_archiving());
                makers.push(step.clone());
            }
        }
    }

    /// Asks the compile database and then the build tools about the files that no step makes yet.
    pub fn complete(&mut self, files: &[PathBuf], directory: &Path) {
        type Ask<'a> = &'a dyn Fn(&[&PathBuf]) -> Vec<BuildStep>;
        let sources: [Ask; 3] = [
            &|_| database::steps_near(self.database.as_deref(), directory),
            &|_| of_ninja(directory),
            &|missing| of_make(missing, directory),
        ];
        let mut found = Self::default();
        for source in sources {
            let is_traced = |it: &Self, file: &Path| it.makers.contains_key(file);
            let lacks_members = |file: &Path| {
                self.members_of(file)
                    .is_some_and(|all| all.iter().any(|it| !is_traced(self, it) && !is_traced(&found, it)))
            };
            let missing: Vec<_> = files
                .iter()
                .filter(|it| lacks_members(it) || (!is_traced(self, it) && !is_traced(&found, it)))
                .collect();
            if missing.is_empty() {
                break;
            }
            let mut more = Self::default();
            more.record(source(&missing));
            found.adopt(more);
        }
        self.adopt(found);
    }

    fn adopt(&mut self, other: Self) {
        for (file, steps) in other.makers {
            self.makers.entry(file).or_insert(steps);
        }
    }

    pub fn stands_for(&mut self, copy: &Path, original: &Path) {
        self.stand_ins.insert(normalised(copy), original.to_owned());
    }

    /// The path by which the build knows a file.
    pub fn original(&self, file: &Path) -> PathBuf {
        let path = normalised(file);
        self.stand_ins.get(&path).cloned().unwrap_or(path)
    }

    pub fn step_for(&self, file: &Path) -> Option<&BuildStep> {
        self.makers.get(&normalised(file))?.last()
    }

    pub fn substitutions_for(&self, file: &Path) -> &[String] {
        self.step_for(file).map_or(&[], |step| &step.substitutions)
    }

    /// The command that compiles an object, and nothing else.
    pub fn compile_of(&self, object: &Path) -> Result<Option<(Command, Source)>, Problem> {
        let Some(step) = self.step_for(object).filter(|it| !it.is_archiving()) else { return Ok(None) };
        let command = step.command(self.runs_substitutions)?;
        let mut sources = command.sources();
        if sources.len() > 1 {
            sources.retain(|it| text::to_path(&it.name).file_stem() == object.file_stem());
        }
        let source = sources.pop().filter(|it| !command.links() && command.path_of(&it.name).is_file());
        Ok(source.map(|source| (command.with_source(&source, &source.name), source)))
    }

    pub fn members_of(&self, archive: &Path) -> Option<Vec<PathBuf>> {
        let (steps, mut seen) = (self.makers.get(&normalised(archive))?, FxHashSet::default());
        let members = steps.iter().filter(|it| it.is_archiving()).flat_map(BuildStep::inputs);
        Some(members.filter(|it| seen.insert(it.clone())).collect::<Vec<_>>()).filter(|it| !it.is_empty())
    }

    /// The object that became a member of an archive, which keeps only its name.
    pub fn object_for(&self, archive: &Path, name: &str, bytes: &[u8]) -> Option<PathBuf> {
        let mut named = self.members_of(archive).unwrap_or_else(|| self.makers.keys().cloned().collect());
        named.retain(|path| path.ends_with(text::to_path(name)));
        let is_same = |path: &&PathBuf| std::fs::read(path).is_ok_and(|it| it == bytes);
        named.iter().find(is_same).or(named.first().filter(|it| named.len() == 1 && !it.exists())).cloned()
    }
}

fn of_ninja(directory: &Path) -> Vec<BuildStep> {
    let Some(top) = directory.ancestors().find(|it| it.join("build.ninja").exists()) else {
        return Vec::new();
    };
    let steps_of = |lines: &str| log::read(lines, &[top.to_owned()]).steps;
    let steps = steps_of(&output_of(&["ninja", "-t", "commands"], top));
    if !steps.iter().any(BuildStep::lacks_response_file) {
        return steps;
    }
    // Only this listing puts the contents of response files in their place.
    let listing = output_of(&["ninja", "-t", "compdb", "-x"], top);
    let records: Vec<serde_json::Value> = serde_json::from_str(&listing).unwrap_or_default();
    steps_of(&records.iter().filter_map(|it| it["command"].as_str()).collect::<Vec<_>>().join("\n"))
}

/// A dry run of all that the files need. Even a dry run remakes makefiles, so those are declared old.
fn of_make(files: &[&PathBuf], directory: &Path) -> Vec<BuildStep> {
    let is_top = |it: &&Path| it.join("CMakeCache.txt").exists() && it.join("Makefile").exists();
    if let Some(top) = directory.ancestors().find(is_top) {
        let targets = text::read(&top.join("CMakeFiles/TargetDirectories.txt")).unwrap_or_default();
        let has_rules = |target: &&str| text::to_path(target).join("build.make").exists();
        let dry_run = |target: &str| {
            let target = text::from_os(text::to_path(target).strip_prefix(top).unwrap_or(target.as_ref()));
            output_of(
                &["make", "-nBk", "-f", &format!("{target}/build.make"), &format!("{target}/build")],
                top,
            )
        };
        return log::read(
            &targets.lines().filter(has_rules).map(dry_run).collect::<String>(),
            &[top.to_owned()],
        )
        .steps;
    }
    if !["GNUmakefile", "makefile", "Makefile"].iter().any(|name| directory.join(name).exists()) {
        return Vec::new();
    }
    let (directory, rules) = (normalised(directory), output_of(&["make", "-pq", ".DEFAULT"], directory));
    let makefiles = rules.lines().find_map(|line| line.strip_prefix("MAKEFILE_LIST :=")).unwrap_or_default();
    let goals: Vec<String> =
        files.iter().filter_map(|it| it.strip_prefix(&directory).ok()).map(text::from_os).collect();
    let old = makefiles.split_whitespace().flat_map(|name| ["-o", name]);
    let words: Vec<&str> = ["make", "-nBkw"]
        .into_iter()
        .chain(old)
        .chain(["--"])
        .chain(goals.iter().map(String::as_str))
        .collect();
    if goals.is_empty() {
        Vec::new()
    } else {
        log::read(&output_of(&words, &directory), std::slice::from_ref(&directory)).steps
    }
}

fn output_of(words: &[&str], directory: &Path) -> String {
    process::run(&Invocation::new(words.iter().copied(), directory), &Limits::brief())
        .map(|run| run.output)
        .unwrap_or_default()
}
