//! The script of `--test`, which takes the place of the failing command.

use std::path::{Path, PathBuf};

use super::limits;
use super::paths::readable_file;
use crate::driver::{Dialect, Source};
use crate::problem::Problem;
use crate::text;

/// A script that is run beside a copy of one source, and exits 0 while the failure shows.
#[derive(Clone)]
pub struct ScriptBuild {
    pub program: PathBuf,
    /// The folder that the source's name is relative to.
    pub directory: PathBuf,
    pub source: Source,
}

impl ScriptBuild {
    pub fn new(script: &Path, file: &Path, directory: &Path) -> Result<Self, Problem> {
        let path = readable_file(directory, file)?;
        let name = text::from_os(path.strip_prefix(directory).unwrap_or(&path));
        limits::check_size(&name, path.metadata().map_or(0, |metadata| metadata.len()))?;
        // A script may test any kind of file, and the passes for C++ do best on an unknown one.
        let dialect = Dialect::of_file(&name).unwrap_or(Dialect::Cpp);
        let program = executable_file(directory, script)?;
        Ok(Self { program, directory: directory.to_owned(), source: Source { name, dialect } })
    }

    pub fn path(&self) -> PathBuf {
        self.directory.join(text::to_path(&self.source.name))
    }

    /// The name under which the script expects the file in its folder. A script for C-Vise uses either the
    /// file's own name, or the relative path that was given.
    pub fn file_name(&self) -> String {
        let given = self.source.name.trim_start_matches("./");
        let is_below = !given.starts_with('/') && !given.split('/').any(|part| part == "..");
        if is_below && text::read(&self.program).is_ok_and(|script| script.contains(given)) {
            return given.to_owned();
        }
        text::file_name(given).to_owned()
    }
}

fn executable_file(here: &Path, script: &Path) -> Result<PathBuf, Problem> {
    which::which(readable_file(here, script)?).map_err(|_| {
        Problem::unusable(
            format!("{} is not executable", script.display()),
            "run `chmod +x` on it, and start it with #!",
        )
    })
}
