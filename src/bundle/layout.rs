//! The names and modes of the files in a bundle.

use std::collections::BTreeMap;

pub const MANIFEST: &str = "manifest.json";
pub const SCRIPT: &str = "repro.sh";
/// The user's own script, from `--test`.
pub const TEST: &str = "test";
pub const MARKDOWN_REPORT: &str = "REPORT.md";
pub const PLAIN_REPORT: &str = "REPORT.txt";
/// A change to the user's own source. It lies beside the bundle's files, and is never packed with them.
pub const PATCH: &str = "workaround.patch";
/// The folder of the reproducer.
pub const SOURCES: &str = "src";
/// The folder of the failing tool's own input, such as PTX.
pub const STAGE: &str = "stage";

/// The folder of the host programs, through which `repro.sh` calls compiler libraries.
pub const HOST: &str = "host";

/// The contents of a bundle's files, by their path in the bundle.
pub type Files = BTreeMap<String, Vec<u8>>;

/// The hash by which the manifest lists a file.
pub fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex().to_string()
}

/// Whether a bundle may have a file at this path.
pub fn is_reserved(path: &str) -> bool {
    let top = path.split('/').next().unwrap_or(path);
    [SOURCES, STAGE, HOST, MARKDOWN_REPORT, PLAIN_REPORT, SCRIPT, TEST, MANIFEST, PATCH].contains(&top)
}

/// The permissions of a file: only the two scripts are executable.
pub fn mode_of(path: &str) -> u32 {
    if matches!(path, SCRIPT | TEST) { 0o755 } else { 0o644 }
}

/// The rest of `path`, if it lies below `folder`.
pub fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    path.strip_prefix(folder)?.strip_prefix('/')
}
