//! Finds a clang, and has it compile a unit to LLVM IR.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::driver::{Recipe, newest_clang};
use crate::flatten::{ClangInput, Reading, Rung, plain_options};
use crate::process::{self, Invocation, Limits, Scratch};
use crate::text;

/// Dropping what clang refuses can show further errors, so it is done this many times at most.
const MAX_MENDINGS: usize = 6;
const IR_FILE: &str = "unit.ll";

pub struct Clang<'a> {
    program: PathBuf,
    /// The user's own command.
    recipe: &'a Recipe,
    pub reading: Reading,
}

impl<'a> Clang<'a> {
    /// The user's own compiler if that is clang, and else the newest on `PATH`.
    pub fn find(recipe: &'a Recipe) -> Option<Self> {
        if recipe.driver.traits().emits_llvm_ir {
            let has_kernels = matches!(recipe.raw.suffix.as_str(), "cu" | "hip");
            let reading = if has_kernels { Reading::Kernels } else { Reading::PlainCpp };
            return Some(Self { program: recipe.program.clone(), recipe, reading });
        }
        Some(Self { program: newest_clang()?, recipe, reading: Reading::PlainCpp })
    }

    /// Returns the IR, and the input as it was after what clang refused had been dropped from it.
    pub fn compile(
        &self,
        mut input: ClangInput,
        rung: Rung,
        scratch: &Scratch,
        limits: &Limits,
    ) -> Result<(String, ClangInput)> {
        let folder = scratch.folder()?;
        let (file, mut invocation) = self.invocation(&input);
        invocation.words.extend(rung.clang_options());
        invocation.words.extend(["-o", IR_FILE].map(String::from));
        invocation.directory = folder.path().to_owned();
        for _ in 0..=MAX_MENDINGS {
            std::fs::write(folder.path().join(&file), text::encode(&input.text()))?;
            let run = process::run(&invocation, limits)?;
            if run.succeeded() {
                return Ok((self.optimised(rung, folder.path(), limits)?, input));
            }
            let errors: Vec<_> = run.output.lines().filter(|line| line.contains("error")).collect();
            tracing::debug!("clang refuses {} parts of the unit, first: {:?}", errors.len(), errors.first());
            input = input
                .mended(&run.output)
                .context("clang fails, and points at nothing that can be dropped")?;
        }
        bail!("clang still refuses the unit after {MAX_MENDINGS} rounds of dropping what it points at")
    }

    /// The name of the input file, and the command that reads it.
    fn invocation(&self, input: &ClangInput) -> (String, Invocation) {
        let recipe = self.recipe;
        if self.reading == Reading::Kernels {
            let file = format!("unit.{}", recipe.raw.suffix);
            let device = recipe.with_phase(["--cuda-device-only", "-nogpulib"]);
            let invocation = device.step(&recipe.raw, &[&file]).invocation;
            return (file, invocation);
        }
        let file = "unit.cpp".to_owned();
        let mut words = vec![text::from_os(&self.program), file.clone(), standard(recipe)];
        let target = plain_options(input.setting.model);
        words.extend(target.iter().map(|&option| option.to_owned()));
        // Host code may use the built-in functions of the processor that it is compiled for.
        if target.is_empty() {
            let options = recipe.options.iter().map(|option| &option[0]);
            let is_for_processor = |option: &&String| {
                ["-march", "-mavx", "-msse", "-mfma", "--target="].iter().any(|it| option.starts_with(it))
            };
            words.extend(options.filter(is_for_processor).cloned());
        }
        (file, Invocation::new(words, Path::new("")))
    }

    /// The IR in `folder`, after `opt` has run on it if the rung asks for that.
    fn optimised(&self, rung: Rung, folder: &Path, limits: &Limits) -> Result<String> {
        if let Some(options) = rung.opt_options() {
            let opt = self.program.canonicalize()?.with_file_name("opt");
            let words = options.into_iter().chain([IR_FILE, "-o", IR_FILE]).map(String::from);
            let invocation = Invocation::new(std::iter::once(text::from_os(opt)).chain(words), folder);
            let run = process::run(&invocation, limits)?;
            ensure!(run.succeeded(), "opt fails: {}", run.output);
        }
        Ok(text::read(&folder.join(IR_FILE))?)
    }
}

/// The user's language standard with the GNU extensions, which the headers may have been expanded for.
fn standard(recipe: &Recipe) -> String {
    let given = recipe.options.iter().rfind(|option| {
        option[0].trim_start_matches('-').starts_with("std") && option.concat().contains("++")
    });
    let given = given.map(|option| option.concat()).unwrap_or_default();
    match given.rsplit_once("++").map_or("17", |(_, year)| year) {
        // Every release of clang knows this standard by its draft's name.
        "23" => "-std=gnu++2b".to_owned(),
        year => format!("-std=gnu++{year}"),
    }
}
