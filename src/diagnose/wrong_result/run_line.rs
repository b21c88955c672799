//! Turns the command of `--run` into one that works in an empty folder, and finds the files that it reads.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use regex::{Captures, Regex};

use crate::case::{Device, Execute, FixedFile, PROGRAM};
use crate::diagnose::request::RunRequest;
use crate::driver::Dialect;
use crate::intake::{RUN_WORD, normalised};
use crate::oracle::fixed_file;
use crate::problem::Problem;
use crate::text;

/// A file that is only guessed to be an input is left out if it is larger than this.
const MAX_GUESSED_BYTES: u64 = 64 << 20;
/// At most this many entries of a folder are looked at for such a guess.
const MAX_ENTRIES: usize = 500;

/// `users_program` is the file that the user's build writes, and `built` is offrepro's copy of it.
pub fn execute_step(
    request: &RunRequest,
    users_program: &Path,
    built: &Path,
    device: Device,
) -> Result<Execute> {
    let here = std::env::current_dir()?;
    let users_program = normalised(users_program);
    let mut inputs = Inputs { here: &here, users_program: &users_program, files: Vec::new() };
    let mut names_program = false;
    let words = Regex::new(RUN_WORD).expect("valid");
    let line = words.replace_all(&request.line, |word: &Captures| {
        let path = normalised(&here.join(text::to_path(&word[0])));
        // A word without a slash would be looked for on `PATH`, but a script may be given it as an argument.
        if path == users_program && word[0].contains('/') {
            names_program = true;
            return format!("./{PROGRAM}");
        }
        if inputs.is_data_or_script(&path) { inputs.add(&path) } else { word[0].to_owned() }
    });
    let line = line.into_owned();

    for given in &request.inputs {
        inputs.add_all_below(&normalised(&here.join(given)))?;
    }
    inputs.add_mentioned_in(built)?;
    let program = if names_program { PROGRAM.to_owned() } else { inputs.name_for(&users_program) };
    let mut execute =
        Execute { line, program, inputs: Vec::new(), timeout: request.timeout, device, is_exclusive: false };
    for path in &inputs.files {
        let file = fixed_file::read(inputs.name_for(path), path);
        execute.inputs.push(file.with_context(|| format!("cannot read {}", path.display()))?);
    }
    if !names_program {
        require_mention(&execute, &users_program)?;
    }
    Ok(execute)
}

/// A run that does not start the program would give the same result for every build.
fn require_mention(execute: &Execute, users_program: &Path) -> Result<(), Problem> {
    let name = text::from_os(users_program.file_name().unwrap_or_default());
    let mentions_it = |file: &FixedFile| text::decode(&file.contents).contains(&name);
    if execute.line.contains(&name) || execute.inputs.iter().any(mentions_it) {
        return Ok(());
    }
    let problem = Problem::unusable(
        "the command of --run does not start the program that the build makes",
        "name that program in --run by its path, as in --run './app input.dat'",
    );
    Err(problem.with("the build makes", users_program.display()).with("--run", &execute.line))
}

/// The user's files that a run needs copies of.
struct Inputs<'a> {
    here: &'a Path,
    users_program: &'a Path,
    files: Vec<PathBuf>,
}

impl Inputs<'_> {
    /// An installed program, such as mpirun, is started where it is. So are the files of the kernel.
    fn is_data_or_script(&self, path: &Path) -> bool {
        let is_installed_program = !path.starts_with(self.here) && which::which(path).is_ok();
        let is_of_kernel = ["/proc", "/sys", "/dev"].iter().any(|folder| path.starts_with(folder));
        path.is_file() && path != self.users_program && !is_installed_program && !is_of_kernel
    }

    /// Returns the word by which the run finds the copy.
    fn add(&mut self, path: &Path) -> String {
        if !self.files.iter().any(|known| known == path) {
            self.files.push(path.to_owned());
        }
        let name = self.name_for(path);
        if which::which(path).is_ok() { format!("./{name}") } else { name }
    }

    fn add_all_below(&mut self, path: &Path) -> Result<()> {
        if path.is_file() {
            self.add(path);
            return Ok(());
        }
        let entries = path.read_dir().map_err(|error| {
            let what = format!("cannot read the input {}: {error}", path.display());
            Problem::unusable(what, "give --run-input a file or a folder that the program reads")
        })?;
        for entry in entries {
            let inner = entry?.path();
            if inner != self.users_program {
                self.add_all_below(&inner)?;
            }
        }
        Ok(())
    }

    /// Adds the files nearby whose names are written into the program, or into a file that it is given.
    fn add_mentioned_in(&mut self, program: &Path) -> Result<()> {
        let mut texts = vec![std::fs::read(program)?];
        for path in self.files.iter().filter(|path| is_small(path)) {
            texts.push(std::fs::read(path)?);
        }
        let mut nearby = entries_of(self.here);
        nearby.extend(nearby.iter().flat_map(|entry| entries_of(entry)).collect::<Vec<_>>());
        for path in nearby {
            let name = self.name_for(&path);
            let is_mentioned = |bytes: &Vec<u8>| memchr::memmem::find(bytes, &text::encode(&name)).is_some();
            if may_be_data(&name)
                && is_small(&path)
                && self.is_data_or_script(&path)
                && texts.iter().any(is_mentioned)
            {
                self.add(&path);
            }
        }
        Ok(())
    }

    /// A file keeps its path below the current folder. One from elsewhere keeps only its name.
    fn name_for(&self, path: &Path) -> String {
        match path.strip_prefix(self.here) {
            Ok(relative) => text::from_os(relative),
            Err(_) => text::from_os(path.file_name().unwrap_or_default()),
        }
    }
}

/// A program holds the names of its own sources, and any short name by chance.
fn may_be_data(name: &str) -> bool {
    let is_code = [".h", ".hpp", ".cuh", ".o", ".a", ".mod"].iter().any(|suffix| name.ends_with(suffix));
    name.len() > 3
        && name != PROGRAM
        && !name.starts_with('.')
        && !is_code
        && Dialect::of_file(name).is_none()
}

fn is_small(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.len() <= MAX_GUESSED_BYTES)
}

fn entries_of(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.take(MAX_ENTRIES).map(|entry| entry.path()).collect()
}
