//! A bundle in memory: its manifest, and the files that come from the user's code.

use super::manifest::Manifest;
use crate::case::FixedFile;
use crate::text;

/// A reproducer with all that is known of it. The report and `repro.sh` are made from this.
pub struct Bundle {
    pub manifest: Manifest,
    /// The files of `src/`.
    pub sources: Vec<File>,
    /// The user's own script, from `--test`.
    pub test_script: Option<File>,
    /// The failing tool's own inputs, such as the PTX for ptxas.
    pub stage: Vec<File>,
    /// The text of `workaround.patch`. It holds the user's own code, so it goes only into the output folder.
    pub patch: Option<String>,
}

#[derive(Clone)]
pub struct File {
    pub name: String,
    /// The contents as `text::decode` gives them, so that they may be any bytes.
    pub text: String,
}

impl From<&FixedFile> for File {
    fn from(fixed: &FixedFile) -> Self {
        Self { name: fixed.name.clone(), text: text::decode(&fixed.contents).into_owned() }
    }
}

impl File {
    /// The part of the name after its last dot.
    pub fn extension(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// Whether a compiler or a linker wrote the file, so that a person cannot read it.
    pub fn is_binary(&self) -> bool {
        // The extension of a shared library may be its version, as in `libm.so.6`.
        self.text.starts_with("\x7fELF")
            || matches!(self.extension(), "mod" | "o" | "obj" | "a" | "so" | "cubin" | "fatbin")
    }
}
