//! How a candidate gets into the folder in which it is tested.

use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{fixed_file, kernel_launcher};
use crate::case::{FixedFile, WrittenAs};
use crate::lang::Spelling;
use crate::process::Scratch;
use crate::text;

#[derive(Clone)]
pub struct Input {
    /// The candidate's name in its folder. It is empty for steps that read no candidate.
    pub file: String,
    pub spelling: Spelling,
    /// The text that is written before the candidate.
    pub preamble: &'static str,
    /// The files that are copied beside every candidate.
    pub other_files: Vec<FixedFile>,
    /// Whether the candidate is a program of kernels, whose host code is replaced by a launcher.
    pub has_kernel_launcher: bool,
}

impl Input {
    pub fn new(written: WrittenAs, other_files: Vec<FixedFile>) -> Self {
        Self { preamble: written.preamble, other_files, ..Self::alone(written.name, written.spelling) }
    }

    pub fn alone(file: String, spelling: Spelling) -> Self {
        Self { file, spelling, preamble: "", other_files: Vec::new(), has_kernel_launcher: false }
    }

    /// For steps that only read files which exist already, such as a link.
    pub fn nothing() -> Self {
        Self::alone(String::new(), Spelling::Written)
    }

    /// Makes a new folder that holds the candidate and the other files.
    pub fn write(&self, candidate: &str, scratch: &Scratch) -> io::Result<TempDir> {
        let folder = scratch.folder()?;
        for file in &self.other_files {
            fixed_file::write(file, &prepare_path(folder.path(), &file.name)?)?;
        }
        if !self.file.is_empty() {
            let mut contents = [self.preamble, candidate].concat();
            if self.has_kernel_launcher {
                contents = kernel_launcher::prepare(&contents, folder.path())?;
            }
            std::fs::write(prepare_path(folder.path(), &self.file)?, text::encode(&contents))?;
        }
        Ok(folder)
    }

    /// Whether a diagnostic that names `file` is about the candidate.
    pub(super) fn is_named_by(&self, file: &str) -> bool {
        // The marker of a system header gives the text the name "preprocessed".
        text::file_name(file) == text::file_name(&self.file) || file == "preprocessed"
    }
}

/// Makes the folders that a name such as `src/a.c` needs.
fn prepare_path(folder: &Path, name: &str) -> io::Result<PathBuf> {
    let path = folder.join(text::to_path(name));
    if name.contains('/')
        && let Some(parent) = path.parent()
    {
        std::fs::create_dir_all(parent)?;
    }
    Ok(path)
}
