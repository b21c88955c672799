//! Reads and saves the entries of a corpus. An entry is a bundle's folder with an `entry.toml` in it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::record::{self, Record};
use crate::bundle::{SCRIPT, Stored, replace_file};
use crate::problem::Problem;
use crate::text;

pub struct Entry {
    pub path: PathBuf,
    pub bundle: Stored,
    pub record: Record,
}

/// A folder of the corpus.
pub struct Listed {
    pub name: String,
    /// Each entry has its own error, so that one that cannot be read does not hide the others.
    pub entry: Result<Entry, Problem>,
}

/// The entries of a corpus, in the order of their names. If `wanted` is not empty, only those that it names.
pub fn list(corpus: &Path, wanted: &[String]) -> Result<Vec<Listed>, Problem> {
    let names = entry_names(corpus)?;
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(name)) {
        let cause = format!("the corpus has no entry '{unknown}'");
        return Err(Problem::unusable(cause, "see `offrepro corpus list`"));
    }
    let mut entries = Vec::new();
    for name in names {
        if wanted.is_empty() || wanted.contains(&name) {
            let entry = Entry::open(&corpus.join(text::to_path(&name)));
            entries.push(Listed { name, entry });
        }
    }
    Ok(entries)
}

/// The sorted names of the corpus's folders, without hidden ones such as `.git`.
fn entry_names(corpus: &Path) -> Result<Vec<String>, Problem> {
    let children = corpus.read_dir().map_err(|error| {
        Problem::unusable(
            format!("cannot read the corpus {}: {error}", corpus.display()),
            "name it with --corpus, or start one with `offrepro corpus add`",
        )
    })?;
    let mut names = Vec::new();
    for child in children.flatten() {
        let name = text::from_os(child.file_name());
        if child.path().is_dir() && !name.starts_with('.') {
            names.push(name);
        }
    }
    names.sort();
    Ok(names)
}

impl Entry {
    /// Reads an entry. A plain bundle will do too, and expects what its manifest has seen.
    pub(super) fn open(path: &Path) -> Result<Self, Problem> {
        let bundle = Stored::open(path)?;
        // An empty script exits 0, which would count as the failure. With CRLF, the shell misreads every line.
        let script = text::decode(&bundle.files[SCRIPT]);
        if script.trim().is_empty() || script.contains("\r\n") {
            let next = "restore it, and keep git from converting it";
            return Err(Problem::unusable("repro.sh is empty, or has CRLF line ends", next));
        }
        let record = match record_text(&bundle) {
            Some(source) => Record::parse(&source)?,
            None => Record::from_manifest(&bundle.manifest),
        };
        Ok(Self { path: path.to_owned(), bundle, record })
    }

    /// Writes `entry.toml`, and keeps its comments and layout.
    pub(super) fn save(&self) -> io::Result<()> {
        let toml = self.record.to_toml(record_text(&self.bundle).as_deref()).map_err(io::Error::other)?;
        let target = self.path.join(record::FILE_NAME);
        // A corpus is often shared by a group, so only the umask limits who may write.
        replace_file(&self.path, &target, 0o666, |file| file.write_all(&text::encode(&toml)))
    }
}

/// The text of `entry.toml` as it was when the entry was opened.
fn record_text(bundle: &Stored) -> Option<String> {
    let bytes = bundle.files.get(record::FILE_NAME)?;
    Some(text::without_mark(&text::decode_file(bytes)).to_owned())
}
