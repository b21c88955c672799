//! Asks ninja and make for the commands of a build, without letting them build anything.

use std::path::{Path, PathBuf};

use super::log;
use super::paths::normalised;
use super::step::RecordedStep;
use crate::process::{self, Invocation, Limits};
use crate::text;

/// The options for make to print the commands for its goals (`-n`), even if those are up to date
/// (`-B`), and to go on past errors (`-k`).
const DRY_RUN: &str = "-nBk";

/// Every step of the ninja build that `directory` lies in.
pub fn ninja_steps(directory: &Path) -> Vec<RecordedStep> {
    let Some(top) = directory.ancestors().find(|folder| folder.join("build.ninja").exists()) else {
        return Vec::new();
    };
    let steps = steps_in(&output_of(&["ninja", "-t", "commands"], top), top);
    if !steps.iter().any(RecordedStep::lacks_response_file) {
        return steps;
    }
    // Only this listing puts the contents of response files in their place.
    let listing = output_of(&["ninja", "-t", "compdb", "-x"], top);
    let records: Vec<serde_json::Value> = serde_json::from_str(&listing).unwrap_or_default();
    let commands: Vec<&str> = records.iter().filter_map(|record| record["command"].as_str()).collect();
    steps_in(&commands.join("\n"), top)
}

/// The steps by which make would build `files`, and all that those need.
pub fn make_steps(files: &[&PathBuf], directory: &Path) -> Vec<RecordedStep> {
    let is_cmake_top =
        |folder: &&Path| folder.join("CMakeCache.txt").exists() && folder.join("Makefile").exists();
    if let Some(top) = directory.ancestors().find(is_cmake_top) {
        return cmake_make_steps(top);
    }
    if ["GNUmakefile", "makefile", "Makefile"].iter().any(|name| directory.join(name).exists()) {
        return plain_make_steps(files, &normalised(directory));
    }
    Vec::new()
}

/// CMake's top makefile starts other makes, which a dry run would really run. So the makefile of each
/// target is asked directly.
fn cmake_make_steps(top: &Path) -> Vec<RecordedStep> {
    let targets = text::read(&top.join("CMakeFiles/TargetDirectories.txt")).unwrap_or_default();
    let mut commands = String::new();
    for folder in targets.lines().map(text::to_path) {
        if !folder.join("build.make").exists() {
            continue;
        }
        let target = text::from_os(folder.strip_prefix(top).unwrap_or(&folder));
        let makefile = format!("{target}/build.make");
        let goal = format!("{target}/build");
        commands += &output_of(&["make", DRY_RUN, "-f", &makefile, &goal], top);
    }
    steps_in(&commands, top)
}

fn plain_make_steps(files: &[&PathBuf], directory: &Path) -> Vec<RecordedStep> {
    let goals: Vec<String> =
        files.iter().filter_map(|file| file.strip_prefix(directory).ok()).map(text::from_os).collect();
    if goals.is_empty() {
        return Vec::new();
    }
    // Even a dry run remakes the makefiles, such as those with dependencies. `-o` forbids that for one.
    let rules = output_of(&["make", "-pq", ".DEFAULT"], directory);
    let makefiles = rules.lines().find_map(|line| line.strip_prefix("MAKEFILE_LIST :=")).unwrap_or_default();
    // With `-w`, make says which folder each command runs in.
    let mut words = vec!["make", DRY_RUN, "-w"];
    for makefile in makefiles.split_whitespace() {
        words.extend(["-o", makefile]);
    }
    words.push("--");
    words.extend(goals.iter().map(String::as_str));
    steps_in(&output_of(&words, directory), directory)
}

fn steps_in(commands: &str, directory: &Path) -> Vec<RecordedStep> {
    log::read(commands, &[directory.to_owned()]).steps
}

/// What a tool prints. That is nothing if it is not installed.
fn output_of(words: &[&str], directory: &Path) -> String {
    match process::run(&Invocation::new(words.iter().copied(), directory), &Limits::brief()) {
        Ok(run) => run.output,
        Err(error) => {
            tracing::debug!("{} cannot be asked for its commands: {error}", words[0]);
            String::new()
        }
    }
}
