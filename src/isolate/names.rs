//! The names that files get in a reproducer.

use std::path::Path;

use crate::text;

/// What a file is called under `--anonymize`, in place of the user's name for it.
pub const NEUTRAL_STEM: &str = "anonymized";
const MAX_STEM_LENGTH: usize = 100;

/// A file's name without its suffix, made safe for a shell, because nvcc passes file names through one.
pub fn stem_of(source: &Path) -> String {
    let stem = text::from_os(source.file_stem().unwrap_or_default());
    let is_unsafe =
        |character: char| !character.is_ascii_alphanumeric() && !matches!(character, '_' | '-' | '.');
    match stem.replace(is_unsafe, "_").trim_start_matches(['-', '.']) {
        "" => "unit".to_owned(),
        safe => safe.chars().take(MAX_STEM_LENGTH).collect(),
    }
}
