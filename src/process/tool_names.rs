//! Gives each tool one name, however it is installed.

use std::path::{Path, PathBuf};

use crate::text;

/// Other names of a tool, each with the usual one.
const SYNONYMS: &[(&str, &str)] = &[
    ("clang++", "clang"),
    ("amdclang", "clang"),
    ("amdclang++", "clang"),
    ("ld.bfd", "ld"),
    ("ld.gold", "ld"),
    ("ld.lld", "lld"),
    ("flang-new", "flang"),
    ("amdflang", "flang"),
    // Triton brings two releases of ptxas, and calls the newer one this.
    ("ptxas-blackwell", "ptxas"),
];

/// How the last part of a target triple starts, where it has one after `linux`.
const C_LIBRARIES: [&str; 3] = ["gnu", "musl", "android"];

/// A program's name without folder, target and version: `x86_64-linux-gnu-g++-12` is `g++`.
pub fn tool_name(program: &str) -> &str {
    let name = without_target(without_version(text::file_name(program)));
    match SYNONYMS.iter().find(|(synonym, _)| *synonym == name) {
        Some((_, usual)) => usual,
        None => name,
    }
}

fn without_version(name: &str) -> &str {
    match name.rsplit_once('-') {
        Some((stem, suffix)) if suffix.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') => stem,
        _ => name,
    }
}

/// Debian writes `x86_64-linux-gnu-g++`, and Red Hat `x86_64-redhat-linux-g++`.
fn without_target(name: &str) -> &str {
    let Some((_, after_system)) = name.rsplit_once("-linux-") else { return name };
    match after_system.split_once('-') {
        Some((library, tool)) if C_LIBRARIES.iter().any(|start| library.starts_with(start)) => tool,
        _ => after_system,
    }
}

/// Another tool of the installation that `program` belongs to, such as the `llc` of a `clang-15`.
pub fn tool_beside(program: &Path, tool: &str) -> Option<PathBuf> {
    let path = program.canonicalize().ok()?.with_file_name(tool);
    if path.is_file() { Some(path) } else { None }
}

#[cfg(test)]
mod tests {
    use super::tool_name;

    #[test]
    fn a_tool_has_one_name_however_it_is_installed() {
        let names = [
            ("/usr/bin/clang++-15", "clang"),
            ("x86_64-conda-linux-gnu-g++", "g++"),
            ("x86_64-redhat-linux-g++", "g++"),
            ("aarch64-suse-linux-gcc-ar-13", "gcc-ar"),
            ("x86_64-alpine-linux-musl-gfortran", "gfortran"),
            ("llc-19", "llc"),
            ("ld.lld", "lld"),
            ("cudafe++", "cudafe++"),
        ];
        for (program, expected) in names {
            assert_eq!(tool_name(program), expected);
        }
    }
}
