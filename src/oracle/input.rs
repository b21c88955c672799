//! How a candidate gets into the folder in which it is tested.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use ustr::Ustr;

use crate::lang::Spelling;
use crate::process::Scratch;
use crate::text;

/// Makes the front end as lenient as it is in system headers. Line numbers stay as they were.
pub const SYSTEM_HEADER_MARKER: &str = "# 1 \"preprocessed\" 3\n";

#[derive(Clone, Serialize, Deserialize)]
pub struct Input {
    pub file: String,
    pub spelling: Spelling,
    pub preamble: Ustr,
    pub companions: Vec<Companion>,
}

/// A file that is copied beside every candidate. A link would let a tool write to the user's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Companion {
    pub name: String,
    #[serde(with = "crate::stored_as::bytes")]
    pub contents: Arc<[u8]>,
    is_executable: bool,
}

impl Companion {
    pub fn read(name: String, path: &Path) -> io::Result<Self> {
        let is_executable = path.metadata()?.permissions().mode() & 0o111 != 0;
        Ok(Self { name, contents: std::fs::read(path)?.into(), is_executable })
    }

    pub fn under_own_name(path: &Path) -> io::Result<Self> {
        Self::read(text::from_os(path.file_name().unwrap_or_default()), path)
    }

    pub fn write(&self, path: &Path) -> io::Result<()> {
        std::fs::write(path, &self.contents)?;
        if self.is_executable {
            std::fs::set_permissions(path, PermissionsExt::from_mode(0o755))
        } else {
            Ok(())
        }
    }
}

impl Input {
    pub fn alone(file: String, spelling: Spelling) -> Self {
        Self { file, spelling, preamble: Ustr::default(), companions: Vec::new() }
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
            companion.write(&place(&companion.name)?)?;
        }
        std::fs::write(place(&self.file)?, text::encode(&[&self.preamble, candidate].concat()))?;
        Ok(folder)
    }

    /// Whether a diagnostic that names this file is about the candidate.
    pub(super) fn is_named_by(&self, file: &str) -> bool {
        text::file_name(file) == text::file_name(&self.file) || file == "preprocessed"
    }
}
