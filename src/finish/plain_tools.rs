//! Checks whether plain nvcc or ptxas fails as a compiler library does. A vendor then needs no host program.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::stage::StageInput;
use crate::bundle::File;
use crate::case::{FileId, TestCase, TextForm};
use crate::context::Context;
use crate::driver::{Recipe, Step, Toolkit, host_options, version_of};
use crate::failure::Failure;
use crate::lang::{Language, Spelling};
use crate::oracle::Input;
use crate::process::{Cancel, Invocation};
use crate::text;

/// How far above a library's file its toolkit may be, as from `targets/x86_64-linux/lib`.
const MAX_DEPTH: usize = 4;

/// The input and the command with which a tool of the library's own release fails in the same way.
pub fn failing_alike(case: &TestCase, id: FileId, context: &Context) -> Result<Option<StageInput>> {
    let Some(compile) = case.compile(id) else { return Ok(None) };
    let recipe = &compile.recipe;
    let source = File { name: case.written_as(id, TextForm::Plain).name, text: case.text(id) };
    let trial = Trial { case, recipe, context };
    match case.source(id).unit.language {
        Language::Ptx => trial.with_ptxas(source),
        Language::Cpp => {
            if let Some(found) = trial.with_nvcc(source)? {
                return Ok(Some(found));
            }
            match ptx_of(case, id, context)? {
                Some(ptx) => trial.with_ptxas(ptx),
                None => Ok(None),
            }
        }
        _ => Ok(None),
    }
}

struct Trial<'a> {
    case: &'a TestCase,
    recipe: &'a Recipe,
    context: &'a Context<'a>,
}

impl Trial<'_> {
    /// nvcc spells most options as NVRTC does. If it refuses one, it does not fail in the same way.
    fn with_nvcc(&self, mut source: File) -> Result<Option<StageInput>> {
        let mut options = Vec::new();
        for (number, option) in self.recipe.options.concat().into_iter().enumerate() {
            match self.recipe.driver.entity_requested_by(&option) {
                // nvcc has no name expressions, but taking an address instantiates a template too.
                Some(entity) => source.text += &format!("auto *instance{number} = &{entity};\n"),
                None => options.push(option),
            }
        }
        options
            .retain(|option| !option.ends_with("-default-device") && !option.ends_with("-execution-space"));
        let is_virtual = options.iter().any(|option| option.contains("=compute_"));
        options.push(if is_virtual { "-ptx" } else { "-cubin" }.to_owned());
        self.run("nvcc", options, source)
    }

    fn with_ptxas(&self, ptx: File) -> Result<Option<StageInput>> {
        let mut options = Vec::new();
        for option in self.recipe.options.concat() {
            match option.split_once('=') {
                Some(("-arch" | "--gpu-architecture", value)) => options.push(format!("-arch={value}")),
                Some(("-Xptxas" | "--ptxas-options", value)) => options.push(value.to_owned()),
                _ if option.ends_with("-lineinfo") || option.starts_with("-O") => options.push(option),
                _ => {}
            }
        }
        self.run("ptxas", options, ptx)
    }

    fn run(&self, tool: &str, mut arguments: Vec<String>, file: File) -> Result<Option<StageInput>> {
        let Some(program) = of_same_release(tool, &self.recipe.program) else { return Ok(None) };
        arguments.push(file.name.clone());
        let mut command = vec![text::from_os(program)];
        command.extend(arguments);
        let step = Step::new(Invocation::new(&command, Path::new("")));
        let input = Input::alone(file.name.clone(), Spelling::Written);
        let oracle = self.context.oracles.of_tools(self.case, input, vec![step]);
        let Some((seen, _)) = oracle.observe(&file.text, &Cancel::default())? else { return Ok(None) };
        if !self.case.expected.failure().is_some_and(|expected| is_alike(expected, &seen)) {
            tracing::debug!("plain {tool} does not fail as the library does: {seen}");
            return Ok(None);
        }
        command[0] = tool.to_owned();
        Ok(Some(StageInput { file, command }))
    }
}

/// Fault sites cannot be compared between two binaries, and an exit status alone says too little.
fn is_alike(expected: &Failure, seen: &Failure) -> bool {
    let says_enough = expected.signal.is_some() || expected.message.is_some() || expected.exceeds.is_some();
    says_enough
        && expected.signal == seen.signal
        && expected.message == seen.message
        && expected.exceeds == seen.exceeds
}

/// The PTX that NVRTC makes of the source, if it gets that far.
fn ptx_of(case: &TestCase, id: FileId, context: &Context) -> Result<Option<File>> {
    let name = format!("{}.ptx", case.source(id).stem);
    let mut emitting = case.clone();
    let Some(compile) = emitting.compile_mut(id) else { return Ok(None) };
    let result = format!("{}=PTX", host_options::RESULT);
    compile.recipe = compile.recipe.with_phase([result.as_str(), "-o", &name]);
    // For a virtual architecture, NVRTC stops before its ptxas.
    for word in compile.recipe.options.iter_mut().flatten() {
        *word = word.replace("=sm_", "=compute_");
    }
    let oracle = context.oracles.with_driver(&emitting, id, TextForm::Plain)?;
    let Some(folder) = oracle.build(&case.text(id), &Cancel::default())? else { return Ok(None) };
    let Ok(ptx) = text::read(&folder.path().join(&name)) else { return Ok(None) };
    Ok(Some(File { name, text: ptx.trim_end_matches('\0').to_owned() }))
}

/// Looks for a tool around the library, in `CUDA_HOME` and on `PATH`. Another release would prove little.
fn of_same_release(tool: &str, library: &Path) -> Option<PathBuf> {
    let mut candidates = Vec::new();
    for folder in library.ancestors().skip(1).take(MAX_DEPTH) {
        candidates.push(folder.join("bin").join(tool));
        // pip keeps ptxas in a wheel of its own.
        candidates.push(folder.join("cuda_nvcc/bin").join(tool));
    }
    if let Ok(toolkit) = Toolkit::from_environment(tool) {
        candidates.push(toolkit.tool(tool));
    }
    candidates.extend(which::which_all(tool).into_iter().flatten());
    let release = release_of(library)?;
    candidates.into_iter().find(|path| path.is_file() && release_of(path).as_ref() == Some(&release))
}

/// Such as `12.9`. The parts of one release may differ in the last number of their versions.
fn release_of(program: &Path) -> Option<String> {
    Some(version_of(program)?.rsplit_once('.')?.0.to_owned())
}
