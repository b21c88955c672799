//! The driver for the compilers of NVIDIA's HPC SDK: nvc, nvc++, nvfortran, and their older PGI names.
//! It uses only options that NVIDIA documents.

use std::path::Path;

use super::approach::Approach;
use super::command::Command;
use super::contract::Driver;
use super::evidence::Evidence;
use super::flags::Purpose::*;
use super::flags::{Options, starts_with_any};
use super::gnu_options;
use super::recipe::Recipe;
use super::toolkit::Toolkit;
use super::traits::{Traits, Vendor};
use super::variables::{Variables, include_options};
use crate::process::tool_name;
use crate::text;

/// The front end includes these before the user's first line, and its line markers may not say so.
const PRELUDE: [&str; 4] =
    ["_cplus_preinclude.h", "_c_preinclude.h", "_cuda_preinclude.h", "_cplus_macros.h"];

/// gcc's table will not do, because here `-A`, `-B` and `-F` take no value, and would swallow the next word.
#[rustfmt::skip]
const OPTIONS: Options = Options {
    entries: &[
        (Phase, &["-c", "-S", "-E", "-F", "-P", "-M", "-MM", "-fsyntax-only", "--dependencies"]),
        (Output, &["=-o"]),
        (SideEffect, &[
            "=-MF", "=-MT", "=-MQ", "-v", "-#", "-###", "-dryrun", "-show", "-time", "-Mkeepasm", "-Mkeepobj", "-Manno",
            "-Mlist", "-Mextract", "=--dependencies_to_file", "--pch", "=--pch_dir", "=--create_pch", "=--use_pch",
        ]),
        (Language, &["=-x"]),
        (Preprocessor, &[
            "=-I", "=-isystem", "=-iquote", "=-idirafter", "=-include --preinclude", "=-D", "=-U", "-cpp -Mpreprocess",
        ]),
        (Modules, &["=-J -module"]),
        (Link, &[
            "=-l", "=-L", "=-R", "=-Xlinker", "=-u", "=-rpath", "=-soname", "-shared", "-static", "-static-nvidia",
            "-Bstatic", "-Bdynamic", "-c++libs", "-fortranlibs", "-Mnomain",
        ]),
        (Diagnostics, &["-w", "=--diag_error", "=--diag_warning", "=--diag_remark", "=--diag_suppress"]),
        (Code, &["=-tp", "=-rc"]),
    ],
    ..gnu_options::OPTIONS
};

pub struct Nvhpc;

impl Driver for Nvhpc {
    fn name(&self) -> &'static str {
        "nvhpc"
    }

    fn answers_to(&self, program: &str) -> bool {
        matches!(
            program,
            "nvc" | "nvc++" | "nvfortran" | "pgcc" | "pgc++" | "pgf77" | "pgf90" | "pgf95" | "pgfortran"
        )
    }

    fn approaches(&self, evidence: &Evidence) -> Vec<Approach> {
        Approach::preprocessed_then_sources(evidence.source, Recipe::for_each_stopping_point(evidence))
    }

    fn traits(&self) -> &'static Traits {
        &Traits { vendor: Some(Vendor::Nvidia), reads_nvhpc_cuda_home: true, ..Traits::USUAL }
    }

    fn options(&self) -> &'static Options {
        &OPTIONS
    }

    fn with_variables(&self, arguments: Vec<String>, variables: Variables) -> Vec<String> {
        with_device_options_joined(arguments)
            .into_iter()
            .filter_map(without_keep)
            .chain(include_options(variables))
            .collect()
    }

    fn redirection(&self, command: &Command, folder: &str) -> Vec<String> {
        command.module_redirection("-module", folder)
    }

    fn is_essential(&self, _recipe: &Recipe, option: &str) -> bool {
        // Without `-gpu`, the target is whatever GPU the machine has.
        starts_with_any(option, &["-std", "--c++", "-gpu", "-ta", "-cuda", "-acc", "-mp", "-stdpar"])
    }

    fn is_prelude(&self, path: &str, is_forced: bool) -> bool {
        is_forced || PRELUDE.contains(&text::file_name(path))
    }

    fn note_on_tool(&self, program: &Path, tool: &Path) -> Option<String> {
        let is_of_toolkit = Toolkit::holds(tool_name(&text::from_os(tool)));
        if !is_of_toolkit || !tool.is_file() {
            return None;
        }
        // A release of the HPC SDK keeps its `cuda` folder beside its `compilers` folder.
        let resolved = program.canonicalize().unwrap_or_default();
        let compilers = resolved.ancestors().find(|folder| folder.ends_with("compilers"));
        let release = compilers.and_then(Path::parent).or(resolved.parent());
        if release.is_some_and(|folder| tool.starts_with(folder)) {
            return None;
        }
        let name = text::from_os(program.file_name()?);
        Some(format!("from another CUDA installation, not the one that comes with {name}"))
    }
}

/// Spells `-gpu cc80` as `-gpu=cc80`, so that its list is not taken for an input.
fn with_device_options_joined(arguments: Vec<String>) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for word in arguments {
        match words.last_mut() {
            Some(option) if option == "-gpu" && !word.starts_with('-') => *option = format!("-gpu={word}"),
            _ => words.push(word),
        }
    }
    words
}

/// Takes `keep` out of an option for the device, because it would leave the device's files in the user's
/// folder. Returns `None` if nothing is left of the option.
fn without_keep(word: String) -> Option<String> {
    let Some((name @ ("-gpu" | "-ta" | "-Mcuda"), values)) = word.split_once('=') else {
        return Some(word);
    };
    let others: Vec<&str> = values.split(',').filter(|value| !value.starts_with("keep")).collect();
    if others.is_empty() {
        return None;
    }
    Some(format!("{name}={}", others.join(",")))
}
