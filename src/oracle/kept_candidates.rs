//! Keeps a copy of each candidate that is tested, for `--keep-candidates`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use super::input::Input;
use super::verdict::Verdict;
use crate::problem::Problem;
use crate::text;

pub struct KeptCandidates {
    folder: PathBuf,
    count: AtomicU64,
}

impl KeptCandidates {
    /// The folder must be new or empty, so that no file of the user's is mixed in or replaced.
    pub fn new(folder: &Path) -> Result<Self, Problem> {
        let refuse = |reason: String| {
            Problem::unusable(
                format!("cannot keep the candidates in {}: {reason}", folder.display()),
                "give --keep-candidates a new or empty folder",
            )
        };
        let refuse_for = |error: io::Error| refuse(error.to_string());
        fs::create_dir_all(folder).map_err(refuse_for)?;
        if folder.read_dir().map_err(refuse_for)?.next().is_some() {
            return Err(refuse("it is not empty".to_owned()));
        }
        Ok(Self { folder: folder.canonicalize().map_err(refuse_for)?, count: AtomicU64::new(0) })
    }

    /// Writes a file such as `000017-lost-kernel.cup`. The reduction goes on even if that fails.
    pub(super) fn keep(&self, input: &Input, candidate: &str, verdict: &Verdict) {
        let number = self.count.fetch_add(1, Ordering::Relaxed) + 1;
        let name = format!("{number:06}-{}-{}", verdict.name(), text::file_name(&input.file));
        let contents = [input.preamble, candidate].concat();
        let created = File::create_new(self.folder.join(text::to_path(&name)));
        if let Err(error) = created.and_then(|mut file| file.write_all(&text::encode(&contents))) {
            tracing::warn!("cannot keep the candidate {name}: {error}");
        }
    }
}
