//! Finds the command that links the program which `--run` starts.

use std::path::{Path, PathBuf};

use regex::Regex;

use super::found::{Build, CommandSource};
use super::hints::Hints;
use super::lookup::find;
use super::paths::normalised;
use super::provenance::Provenance;
use super::step::RecordedStep;
use super::{log, watched};
use crate::failure::Detector;
use crate::problem::Problem;
use crate::text;

/// Matches each part of a line of shell that could be a path.
pub const RUN_WORD: &str = r#"[^\s'"<>|&;()=]+"#;

/// The link is the command after `--`, or else the step of the build that makes a file which `run_line` names.
pub fn find_program(hints: &Hints, run_line: &str) -> Result<Build, Problem> {
    if !hints.command.is_empty() {
        return find(hints, &Detector::default());
    }
    let here = std::env::current_dir().unwrap_or_default();
    let mut provenance = Provenance::new(hints);
    let mut origin = CommandSource::Watched;
    if let Some(path) = &hints.log {
        provenance.record(&log::read_file(path, hints.database.as_deref(), &here)?.steps);
        origin = CommandSource::Log(path.clone());
    }
    if let Some(line) = &hints.build {
        provenance.record(&watched::run_passing_build(line, &here)?.steps);
        origin = CommandSource::Watched;
    }

    let words = Regex::new(RUN_WORD).expect("valid");
    let named: Vec<PathBuf> =
        words.find_iter(run_line).map(|word| normalised(&here.join(text::to_path(word.as_str())))).collect();
    // A build that is up to date runs no step, so the build tool is asked for them.
    for program in named.iter().filter(|path| which::which(path).is_ok()) {
        for folder in [program.parent().unwrap_or(&here), &here] {
            provenance.complete(std::slice::from_ref(program), folder);
        }
    }
    let Some((program, step)) = link_among(&named, &provenance) else {
        return Err(Problem::unusable(
            "no known step of the build links a program that --run names",
            "give the command that builds the program after --, or a --build that makes it anew",
        ));
    };
    let commands = vec![step.command(hints.runs_substitutions)?];
    let substitutions = step.substitutions().to_vec();
    Ok(Build { commands, origin, source: program, provenance, substitutions, triton_version: None })
}

/// After a `cd` in the line, a word has only the program's name in common with its path.
fn link_among(named: &[PathBuf], provenance: &Provenance) -> Option<(PathBuf, RecordedStep)> {
    let has_named_name = |made: &&PathBuf| named.iter().any(|path| path.file_name() == made.file_name());
    let namesakes = provenance.made_files().into_iter().filter(has_named_name);
    let link_of = |path: &Path| {
        provenance.step_for(path).filter(|step| !step.only_compiles() && !step.is_archiving()).cloned()
    };
    named.iter().chain(namesakes).find_map(|path| Some((path.clone(), link_of(path)?)))
}
