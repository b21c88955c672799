//! Tells whether the toolchain is still the one that showed the failure.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::driver::{Toolkit, version_of};
use crate::pipeline::diagnose::Diagnosis;
use crate::problem::Problem;
use crate::text;

#[derive(Clone, Serialize, Deserialize)]
pub struct Fingerprint {
    programs: Vec<Program>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Program {
    #[serde(with = "crate::stored_as::path")]
    path: PathBuf,
    hash: String,
    version: Option<String>,
    /// Whether the user named it without a folder, so that loading another module would change it.
    is_from_path: bool,
}

impl Fingerprint {
    /// The driver, the failing tool and the toolkit's stages. `arguments` are the user's to offrepro.
    pub fn of(diagnosis: &Diagnosis, arguments: &[String]) -> Self {
        let Diagnosis { command, process, run, .. } = diagnosis;
        let stages = run.processes.iter().filter(|it| Toolkit::holds(it.name())).chain([process]);
        let mut paths = vec![command.program.clone()];
        for path in stages.map(|it| command.directory.join(&it.executable)) {
            paths.extend(Some(path).filter(|it| !paths.contains(it)));
        }
        let program = |path: PathBuf| {
            let is_from_path = path == command.program && arguments.contains(&command.name());
            Some(Program { hash: hash_of(&path)?, version: version_of(&path), is_from_path, path })
        };
        // Nothing says which compilers a user's script runs.
        Self { programs: paths.into_iter().filter(|_| !command.is_script()).filter_map(program).collect() }
    }

    /// For a worker, whose own `PATH` is of no account.
    pub fn check_files(&self) -> Result<(), Problem> {
        self.programs.iter().try_for_each(|it| it.check(&it.path))
    }

    pub fn check_files_and_path(&self) -> Result<(), Problem> {
        self.check_files()?;
        let mut named = self.programs.iter().filter(|it| it.is_from_path);
        named.try_for_each(|it| {
            which::which(it.path.file_name().unwrap_or_default()).map_or(Ok(()), |found| it.check(&found))
        })
    }
}

impl Program {
    fn check(&self, path: &Path) -> Result<(), Problem> {
        let described = |path: &Path, version: Option<String>| {
            [text::from_os(path)].into_iter().chain(version).collect::<Vec<_>>().join(" ")
        };
        let now = match hash_of(path) {
            Some(hash) if hash == self.hash => return Ok(()),
            Some(_) => format!(
                "{}, with other contents",
                described(path, self.version.as_ref().and_then(|_| version_of(path)))
            ),
            None => "it is not there".to_owned(),
        };
        let problem = Problem::unusable(
            "the toolchain is different from the one that showed the failure",
            "load or restore the earlier toolchain, or start anew with `offrepro reduce`",
        );
        Err(problem.with("then", described(&self.path, self.version.clone())).with("now", now))
    }
}

fn hash_of(path: &Path) -> Option<String> {
    let file = std::fs::File::open(path).ok().filter(|_| path.is_file())?;
    Some(blake3::Hasher::new().update_reader(file).ok()?.finalize().to_hex().to_string())
}
