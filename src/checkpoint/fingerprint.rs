//! Tells whether the toolchain is still the one that showed the failure. These structs are stored.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::parts;
use crate::diagnose::Diagnosis;
use crate::driver::{Toolkit, version_of};
use crate::problem::Problem;
use crate::text;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Fingerprint {
    programs: Vec<Program>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Program {
    path: parts::Path,
    hash: String,
    version: Option<String>,
    /// Whether the user named it without a folder, so that loading another module would change it.
    is_from_path: bool,
}

impl Fingerprint {
    /// Covers the driver, the failing tool and the toolkit's stages. `arguments` are offrepro's own.
    pub fn of(diagnosis: &Diagnosis, arguments: &[String]) -> Self {
        // Nothing says which compilers a user's script runs.
        let Some(command) = diagnosis.build.command() else { return Self::default() };
        let stages = diagnosis.run.processes.iter().filter(|process| Toolkit::holds(process.name()));
        let mut paths: Vec<PathBuf> = vec![command.program.clone()];
        // The process that runs a compiler library is a host program, which each run builds anew.
        let failed = if command.driver.library().is_none() { Some(&diagnosis.process) } else { None };
        for process in stages.chain(failed) {
            let path = command.directory.join(&process.executable);
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
        let mut programs = Vec::new();
        for path in paths {
            let Some(hash) = hash_of(&path) else { continue };
            let is_from_path = path == command.program && arguments.contains(&command.name());
            programs.push(Program {
                hash,
                version: version_of(&path),
                is_from_path,
                path: parts::Path(path),
            });
        }
        Self { programs }
    }

    /// Checks that each program is unchanged. That is enough for a worker, which starts them by their paths.
    pub fn check_files(&self) -> Result<(), Problem> {
        self.programs.iter().try_for_each(|program| program.check(&program.path.0))
    }

    /// Also checks that `PATH` does not lead to another compiler now, which the user would expect to be used.
    pub fn check_files_and_path(&self) -> Result<(), Problem> {
        self.check_files()?;
        for program in self.programs.iter().filter(|program| program.is_from_path) {
            if let Ok(found) = which::which(program.path.0.file_name().unwrap_or_default()) {
                program.check(&found)?;
            }
        }
        Ok(())
    }
}

impl Program {
    fn check(&self, path: &Path) -> Result<(), Problem> {
        let now = match hash_of(path) {
            Some(hash) if hash == self.hash => return Ok(()),
            Some(_) => {
                let version = if self.version.is_some() { version_of(path) } else { None };
                format!("{}, with other contents", described(path, version.as_deref()))
            }
            None => "it is not there".to_owned(),
        };
        let problem = Problem::unusable(
            "the toolchain is different from the one that showed the failure",
            "load or restore the earlier toolchain, or start anew with `offrepro reduce`",
        );
        Err(problem.with("then", described(&self.path.0, self.version.as_deref())).with("now", now))
    }
}

fn described(path: &Path, version: Option<&str>) -> String {
    match version {
        Some(version) => format!("{} {version}", text::from_os(path)),
        None => text::from_os(path),
    }
}

fn hash_of(path: &Path) -> Option<String> {
    if !path.is_file() {
        return None;
    }
    Some(crate::oracle::fixed_file::hash(path).ok()?.to_hex().to_string())
}
