//! Lets the host compiler read CUDA source as the user wrote it.
//!
//! When the host compiler refuses code that nvcc has generated, this tells whose fault that is. nvcc's own
//! front end accepts some invalid C++, and passes it on unchanged.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::step::Step;
use crate::text;

/// The plain copy keeps the candidate's name, so that its errors can be traced to the candidate's lines.
const FOLDER: &str = "plain-cpp";

/// A run of the host compiler on a copy of the candidate that is without CUDA's syntax.
pub struct HostCheck {
    pub step: Step,
    /// The candidate's name in its folder.
    pub(super) file: String,
}

impl HostCheck {
    /// Writes the copy that the step reads. `folder` must hold the candidate.
    pub fn prepare(&self, folder: &Path) -> io::Result<()> {
        let candidate = text::read(&folder.join(text::to_path(&self.file)))?;
        Self::write_as_plain_cpp(&candidate, &self.file, folder)?;
        Ok(())
    }

    /// Where the copy of a file is, as seen from the file's folder.
    pub(super) fn path_of(file: &str) -> String {
        format!("{FOLDER}/{file}")
    }

    /// Writes the copy of preprocessed CUDA `source` below `folder`, and returns its path.
    pub(super) fn write_as_plain_cpp(source: &str, file: &str, folder: &Path) -> io::Result<PathBuf> {
        std::fs::create_dir_all(folder.join(FOLDER))?;
        let path = folder.join(text::to_path(&Self::path_of(file)));
        std::fs::write(&path, text::encode(&as_plain_cpp(source)))?;
        Ok(path)
    }
}

/// Turns each launch into a call, and drops the attributes that may stand where C++ allows none, such as
/// before the parameters of a lambda. Every line keeps its number. This works on text and not on tokens,
/// because the line markers must stay: they say which errors are at the user's lines.
fn as_plain_cpp(source: &str) -> String {
    static CUDA_SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
        // A template of `operator<<` is named with `<<<` too, so it is matched first and kept.
        let operator = r"(?<kept>\boperator\s*<<)";
        let launch = r"<<\s*<[^;]*?>>\s*>(?<call>\s*\()";
        let attribute = r"__attribute__\s*\(\s*\(\s*(?:host|device)\s*\)\s*\)";
        Regex::new(&format!("{operator}|{launch}|{attribute}")).expect("valid")
    });
    let replacement = |found: &Captures| {
        if let Some(kept) = found.name("kept") {
            return kept.as_str().to_owned();
        }
        let line_breaks = "\n".repeat(found[0].matches('\n').count());
        if found.name("call").is_some() { line_breaks + "(" } else { line_breaks }
    };
    CUDA_SYNTAX.replace_all(source, replacement).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launch_becomes_a_call_on_the_same_line() {
        assert_eq!(as_plain_cpp("k<T><<<n >> 1,\nsize<A<B<int>>>::n>>>(x);"), "k<T>\n(x);");
        assert_eq!(as_plain_cpp("[] __attribute__((device)) () {};"), "[]  () {};");
        let friend = "friend S operator<<<A<B<T>>>(S, T);";
        assert_eq!(as_plain_cpp(friend), friend);
    }
}
