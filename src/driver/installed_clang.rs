//! Finds a clang for offrepro's own use, whichever compiler the user builds with.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::process;

/// Older releases write IR with typed pointers, which flattening cannot read.
const RELEASES: RangeInclusive<u32> = 15..=30;

/// The newest of `clang++` and the programs such as `clang++-19` on `PATH`.
pub fn newest_clang() -> Option<PathBuf> {
    let plain = which::which("clang++").ok();
    let plain_release = plain.as_deref().and_then(release_of);
    if plain_release.is_some_and(|release| release > *RELEASES.end()) {
        return plain;
    }
    for release in RELEASES.rev() {
        if plain_release == Some(release) {
            return plain;
        }
        if let Ok(numbered) = which::which(format!("clang++-{release}")) {
            return Some(numbered);
        }
    }
    None
}

fn release_of(clang: &Path) -> Option<u32> {
    process::ask(clang, "-dumpversion")?.split('.').next()?.trim().parse().ok()
}
