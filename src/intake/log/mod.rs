//! Finds the steps of a build in its log, and which of them failed. A log is data: nothing is run here.
//!
//! `lines` undoes what terminals and shells do to lines. `embedded` finds a command inside a line,
//! whatever stands before it. `folders` works out where each command ran. Build tools name the target
//! that failed; where none does, `blame` goes by the compiler's message. `reader` ties these together.

mod blame;
mod embedded;
mod folders;
mod lines;
mod reader;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

pub use reader::{Log, LoggedFailure, read};

use super::{database, limits};
use crate::problem::Problem;
use crate::text;

/// Reads the log at `path`, or the standard input for `-`. `build_folder` is what the user gave to `-p`.
pub fn read_file(path: &Path, build_folder: Option<&Path>, here: &Path) -> Result<Log, Problem> {
    let bytes = open(path).and_then(|file| limits::read_record(&file)).map_err(|error| {
        let next = match error.kind() {
            ErrorKind::FileTooLarge => {
                "pass the part of the log that ends with the failure, as `tail` gives it"
            }
            _ => "check the path of the log",
        };
        Problem::unusable(format!("cannot read {}: {error}", path.display()), next)
    })?;
    let contents = text::decode_file(&bytes);
    let mut homes = possible_homes(&here.join(path), build_folder, here);
    // ninja does not say where it runs, so if it wrote the log, its folders come first.
    if contents.contains("FAILED: ") {
        homes.sort_by_key(|home| !home.join("build.ninja").exists());
    }
    Ok(read(&contents, &homes))
}

fn open(path: &Path) -> io::Result<File> {
    if path == Path::new("-") {
        return Ok(File::from(io::stdin().as_fd().try_clone_to_owned()?));
    }
    File::open(path)
}

/// The folders in which the build may have started, the likeliest first.
fn possible_homes(log: &Path, build_folder: Option<&Path>, here: &Path) -> Vec<PathBuf> {
    let mut homes = Vec::new();
    if let Some(folder) = build_folder {
        homes.push(here.join(folder));
    }
    homes.push(here.to_owned());
    homes.push(log.parent().unwrap_or(here).to_owned());
    homes.dedup();
    let below: Vec<PathBuf> = homes.iter().flat_map(|home| database::build_folders(home)).collect();
    homes.extend(below);
    homes
}
