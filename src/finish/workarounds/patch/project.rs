//! Knows the top folder of the user's project, and so which files a patch may change.

use std::path::{Path, PathBuf};

use crate::case::SourceBuild;
use crate::finish::workarounds::cmake;

pub struct Project {
    /// The top of the git repository, or else of the CMake project, or else the folder of the source.
    pub root: PathBuf,
    pub is_repository: bool,
    /// A build folder of CMake's. What lies in it is generated or downloaded, so a change would not last.
    build_folder: Option<PathBuf>,
}

impl Project {
    pub fn of(build: &SourceBuild) -> Option<Self> {
        let source = build.path().canonicalize().ok()?;
        let directory = build.command.directory.canonicalize().ok()?;
        let repository = source.ancestors().find(|folder| folder.join(".git").exists());
        let folders = cmake::Folders::around(&directory);
        let cmake_root = folders.as_ref().map(|folders| folders.sources.as_path());
        let others = [cmake_root, Some(&directory)];
        let other_root = others.into_iter().flatten().find(|folder| source.starts_with(folder));
        let root = repository.or(other_root).or(source.parent())?.to_owned();
        // A build in the source tree itself has no folder of its own.
        let build_folder = folders.map(|folders| folders.build).filter(|build| !root.starts_with(build));
        Some(Self { root, is_repository: repository.is_some(), build_folder })
    }

    /// `file` has no links in its path. `is_own` says that it is already known to be the user's.
    pub fn may_change(&self, file: &Path, is_own: bool) -> bool {
        let is_generated = self.build_folder.as_ref().is_some_and(|folder| file.starts_with(folder));
        // git applies no patch outside its repository. Without one, the patch can start from a higher folder.
        let is_within_reach = file.starts_with(&self.root) || (is_own && !self.is_repository);
        is_within_reach && !is_generated
    }
}
