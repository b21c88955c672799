//! The compilers that can give a second opinion on whether a reduced source is still valid.
//!
//! The compiler that fails is a poor judge. It may crash before it warns, or lack a warning altogether: nvcc 12.0
//! says nothing about a missing return in device code.

use std::path::{Path, PathBuf};

use super::installed_clang::newest_clang;
use super::recipe::Recipe;
use super::source::Dialect;
use super::step::Step;
use crate::process::Invocation;
use crate::text;

const CLANG_CHECKS: [&str; 8] = [
    "-fsyntax-only",
    "-Winfinite-recursion",
    "-Wuninitialized",
    "-Wreturn-type",
    "-Wno-invalid-constexpr",
    "-Wno-c++11-narrowing",
    "-fno-spell-checking",
    "-fno-crash-diagnostics",
];
/// gcc finds unset variables only while it generates code.
const GCC_CHECKS: [&str; 7] =
    ["-S", "-o", "/dev/null", "-O1", "-Wuninitialized", "-Wno-maybe-uninitialized", "-Wreturn-type"];

/// Returns one step for each installed compiler that can check `file`, the most independent one first.
/// The file must be written without CUDA's own syntax.
pub fn second_compilers(recipe: &Recipe, dialect: Dialect, file: &str) -> Vec<Step> {
    let mut commands = Vec::new();
    match dialect {
        Dialect::FreeFortran | Dialect::FixedFortran => commands.extend(gfortran()),
        Dialect::C | Dialect::Cpp if is_run_by(recipe, "clang") => commands.extend(gcc(recipe, dialect)),
        Dialect::C | Dialect::Cpp if is_run_by(recipe, "gcc") => commands.extend(clang(recipe, dialect)),
        Dialect::C | Dialect::Cpp => {
            commands.extend(clang(recipe, dialect));
            commands.extend(gcc(recipe, dialect));
        }
        // gcc cannot read what clang's headers make of `threadIdx`. For such code, clang's own front end is
        // the best judge that there is.
        Dialect::Cuda | Dialect::Hip if is_run_by(recipe, "clang") => {
            commands.extend(gcc(recipe, dialect));
            commands.extend(clang(recipe, dialect));
        }
        // gcc knows no GPU's assembly, so for device code it is only the second choice.
        Dialect::Cuda | Dialect::Hip => {
            commands.extend(clang(recipe, dialect).or_else(|| gcc(recipe, dialect)))
        }
        Dialect::Ptx | Dialect::Ir => {}
    }
    let as_step = |mut words: Vec<String>| {
        words.push(file.to_owned());
        Step::new(Invocation::new(words, Path::new("")))
    };
    commands.into_iter().map(as_step).collect()
}

fn clang(recipe: &Recipe, dialect: Dialect) -> Option<Vec<String>> {
    let mut words = command(newest_clang()?, &CLANG_CHECKS);
    // The target decides which built-in functions exist, and which constraints an `asm` statement may have.
    // clang's headers define `threadIdx.x` with `__declspec`.
    let for_device: &[&str] = match dialect {
        Dialect::Cuda => &["--target=nvptx64-nvidia-cuda", "-fdeclspec"],
        Dialect::Hip => &["--target=amdgcn-amd-amdhsa", "-nogpulib", "-fdeclspec"],
        _ => &[],
    };
    words.extend(for_device.iter().map(|&option| option.to_owned()));
    words.extend(language_options(recipe, dialect));
    Some(words)
}

fn gcc(recipe: &Recipe, dialect: Dialect) -> Option<Vec<String>> {
    let is_device_code = matches!(dialect, Dialect::Cuda | Dialect::Hip);
    let checks: &[&str] = if is_device_code { &["-fsyntax-only", "-Wreturn-type"] } else { &GCC_CHECKS };
    let mut words = command(which::which("g++").ok()?, checks);
    words.extend(["-Werror=main", "-foffload=disable"].map(String::from));
    words.extend(language_options(recipe, dialect));
    Some(words)
}

/// Without OpenMP and OpenACC, even the gfortran that fails is a second opinion: it then gets past the
/// directives that it crashes on, and on to its warnings.
fn gfortran() -> Option<Vec<String>> {
    let mut words = command(which::which("gfortran").ok()?, &GCC_CHECKS);
    words.push("-ffree-line-length-none".to_owned());
    Some(words)
}

fn is_run_by(recipe: &Recipe, compiler: &str) -> bool {
    recipe.driver.traits().is_known && recipe.driver.answers_to(compiler)
}

fn command(program: PathBuf, options: &[&str]) -> Vec<String> {
    let mut words = vec![text::from_os(program)];
    words.extend(options.iter().map(|&option| option.to_owned()));
    words
}

/// The options that say what the source means, in the spelling that gcc and clang share.
fn language_options(recipe: &Recipe, dialect: Dialect) -> Vec<String> {
    // A C++ driver compiles a `.c` file as C++.
    let is_c = dialect == Dialect::C && !recipe.program_name().contains("++");
    let mut words = vec!["-x".to_owned(), if is_c { "c" } else { "c++" }.to_owned()];
    for option in &recipe.options {
        let joined = option.join("=");
        if let Some(standard) = joined.trim_start_matches('-').strip_prefix("std=") {
            words.push(format!("-std={standard}"));
        } else if joined == "-fopenmp"
            || ["-D", "-U", "-I", "-isystem"].iter().any(|name| joined.starts_with(name))
        {
            words.extend_from_slice(option);
        }
    }
    words
}
