//! How a candidate gets into the folder in which it is tested.

use std::io;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::lang::Spelling;
use crate::process::Scratch;
use crate::text;

/// Makes the front end as lenient as it is in system headers. Line numbers stay as they were.
pub const SYSTEM_HEADER_MARKER: &str = "# 1 \"preprocessed\" 3\n";

#[derive(Clone)]
pub struct Input {
    pub file: String,
    pub spelling: Spelling,
    pub preamble: &'static str,
    pub companions: Vec<Companion>,
}

/// A file that is copied beside every candidate. A link would let a tool write to the user's.
#[derive(Clone, Debug)]
pub struct Companion {
    pub name: String,
    pub path: PathBuf,
}

impl Input {
    pub fn alone(file: String, spelling: Spelling) -> Self {
        Self { file, spelling, preamble: "", companions: Vec::new() }
    }

    pub fn write(&self, candidate: &str, scratch: &Scratch) -> io::Result<TempDir> {
        let folder = scratch.folder()?;
        let place = |name: &str| {
            let path = folder.path().join(text::to_path(name));
            path.parent()
                .filter(|_| name.contains('/'))
                .map_or(Ok(()), std::fs::create_dir_all)
                .map(|()| path)
        };
        for companion in &self.companions {
            std::fs::copy(&companion.path, place(&companion.name)?)?;
        }
        std::fs::write(place(&self.file)?, text::encode(&[self.preamble, candidate].concat()))?;
        Ok(folder)
    }

    /// Whether a diagnostic that names this file is about the candidate.
    pub(super) fn is_named_by(&self, file: &str) -> bool {
        text::file_name(file) == text::file_name(&self.file) || file == "preprocessed"
    }
}
