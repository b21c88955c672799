//! Reduces the failing tool's own input, which is PTX or LLVM IR, for the bundle's `stage/` folder.
//! With that, a vendor can reproduce the failure without the front end.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use ustr::UstrSet;

use super::plain_tools;
use crate::bundle::File;
use crate::case::{Expectation, FailureId, FileId, TestCase, TextForm};
use crate::context::Context;
use crate::driver::{Recipe, Step};
use crate::failure::{BAD_PTX, Detector, Failure, is_in_clang_front_end};
use crate::lang::{Language, Spelling, Unit, ir, print, ptx};
use crate::oracle::{Input, Oracle, Replay};
use crate::process::{Cancel, Invocation, interruption, tool_beside};
use crate::reduce::source::{ptxas_alone, with_llvm_reduce};
use crate::search::{EditLimits, Search, State};
use crate::text;

pub struct StageInput {
    pub file: File,
    /// The command that runs the tool alone on that file.
    pub command: Vec<String>,
}

/// Returns `None` unless the case is one polished source on which ptxas, LLVM or a compiler library fails.
pub fn reduced(case: &TestCase, context: &Context) -> Result<Option<StageInput>> {
    let Some(id) = case.single_source() else { return Ok(None) };
    let (Some(compile), Some(failure)) = (case.compile(id), case.expected.failure()) else { return Ok(None) };
    let source = case.source(id);
    if source.form == TextForm::Raw || interruption().is_some() {
        return Ok(None);
    }
    if compile.recipe.driver.library().is_some() {
        return plain_tools::failing_alike(case, id, context);
    }
    if source.unit.language == Language::Ptx {
        return Ok(None);
    }
    // Bad PTX matters as the compiler wrote it. Reduced, it would be any text that ptxas refuses.
    if context.diagnosis.signature.name == BAD_PTX {
        return Ok(None);
    }
    if failure.tool == "ptxas" {
        return reduced_ptx(case, id, context);
    }
    if source.unit.language == Language::Ir
        || !failure.is_in_llvm()
        || is_in_clang_front_end(&context.diagnosis.run.output)
        || !compile.recipe.driver.traits().emits_llvm_ir
    {
        return Ok(None);
    }
    for tool in [LlvmTool::BackEnd, LlvmTool::Optimiser] {
        if let Some(found) = FailingIr::find(tool, case, id, &compile.recipe, context)? {
            return found.reduced(case, &compile.recipe, context);
        }
    }
    Ok(None)
}

fn reduced_ptx(case: &TestCase, id: FileId, context: &Context) -> Result<Option<StageInput>> {
    let fast = context.oracles.fast(case, id)?;
    let text = print(case.source(id).tokens(), fast.input.spelling).text;
    let Some((_, process)) = fast.observe(&text, &Cancel::default())? else { return Ok(None) };
    let Some(ptx) = &process.details.ptx else { return Ok(None) };
    let Some(oracle) = ptxas_alone(&process, case, id, context.oracles) else { return Ok(None) };
    context.session.enter("reduce PTX");
    Ok(searched(Unit::new(ptx::tokens(ptx), Language::Ptx), &oracle, "ptxas", context))
}

/// Reduces the input of the oracle's one tool, which the bundle calls `program`. After the time limit, the
/// input is only checked.
fn searched(unit: Unit, oracle: &Replay, program: &str, context: &Context) -> Option<StageInput> {
    if !oracle.test(&unit.tokens, &Cancel::default()).is_same_failure() {
        tracing::debug!("the bundle gets no stage, because {program} alone does not show the failure");
        return None;
    }
    let jobs = context.workers.current_num_threads();
    let search = Search {
        oracle,
        width: &|| jobs,
        edit_limits: EditLimits { reserved: &UstrSet::default(), is_assembled: false },
        cancel: &context.cancel,
        worthwhile_below: usize::MAX,
    };
    let start = Arc::new(State::new(unit, 0));
    let (mut best, _) = search.run(Arc::clone(&start), &mut context.statistics.borrow_mut(), |_| {});
    if !oracle.fails_again(&best.unit.tokens) {
        best = start;
    }
    let mut command = oracle.steps[0].invocation.words.clone();
    command[0] = program.to_owned();
    let text = print(&best.unit.tokens, oracle.input.spelling).text;
    Some(StageInput { file: File { name: oracle.input.file.clone(), text }, command })
}

/// llvm-reduce takes ten seconds even on a few hundred tokens, which our own passes reduce in one.
const LLVM_REDUCE_FROM: usize = 5000;

#[derive(Clone, Copy, PartialEq)]
enum LlvmTool {
    /// `llc` reads the optimised IR. If clang cannot even emit that, its optimiser is what fails.
    BackEnd,
    Optimiser,
}

impl LlvmTool {
    fn name(self) -> &'static str {
        match self {
            Self::BackEnd => "llc",
            Self::Optimiser => "opt",
        }
    }
}

/// IR on which one of LLVM's own tools fails as clang does on the source.
struct FailingIr {
    tool: LlvmTool,
    text: String,
    input: Input,
    step: Step,
    failure: Failure,
}

impl FailingIr {
    fn find(
        tool: LlvmTool,
        case: &TestCase,
        id: FileId,
        recipe: &Recipe,
        context: &Context,
    ) -> Result<Option<Self>> {
        let Some(program) = tool_beside(&recipe.program, tool.name()) else { return Ok(None) };
        let file = format!("{}.ll", case.source(id).stem);
        let Some(text) = emitted_ir(tool, case, id, &file, context)? else { return Ok(None) };
        let mut words = vec![text::from_os(program), optimisation_level(recipe).to_owned()];
        match tool {
            LlvmTool::BackEnd => words.extend(target_options(&text)),
            LlvmTool::Optimiser => words.push("-disable-output".to_owned()),
        }
        words.push(file.clone());
        let step = Step::new(Invocation::new(words, Path::new("")));
        let input = Input::alone(file, Spelling::Written);
        let oracle = context.oracles.of_tools(case, input.clone(), vec![step.clone()]);
        let Some((failure, _)) = oracle.observe(&text, &Cancel::default())? else { return Ok(None) };
        if !case.expected.failure().is_some_and(|expected| is_same_in_another_tool(expected, &failure)) {
            tracing::debug!("the IR is dropped, because on it {failure}");
            return Ok(None);
        }
        Ok(Some(Self { tool, text, input, step, failure }))
    }

    fn reduced(self, case: &TestCase, recipe: &Recipe, context: &Context) -> Result<Option<StageInput>> {
        context.session.enter("reduce IR");
        let expected = Expectation::fails(FailureId::new(self.failure.clone(), Detector::default()));
        let oracle = context.oracles.unrelated(expected, case.limits, self.input, vec![self.step]);
        let mut tokens = ir::tokens(&self.text);
        if tokens.len() >= LLVM_REDUCE_FROM {
            tokens = with_llvm_reduce(&tokens, &oracle, &self.failure, context)?.unwrap_or(tokens);
        }
        // Beside a clang-15, the tool may be installed as llc-15.
        let mut program = self.tool.name().to_owned();
        if let Some((_, version)) = recipe.program_name().rsplit_once('-')
            && which::which(format!("{program}-{version}")).is_ok()
        {
            program = format!("{program}-{version}");
        }
        Ok(searched(Unit::new(tokens, Language::Ir), &oracle, &program, context))
    }
}

/// Has clang write the IR that `tool` would read.
fn emitted_ir(
    tool: LlvmTool,
    case: &TestCase,
    id: FileId,
    file: &str,
    context: &Context,
) -> Result<Option<String>> {
    let mut emitting = case.clone();
    let Some(compile) = emitting.compile_mut(id) else { return Ok(None) };
    let side = compile.recipe.phase.iter().map(String::as_str).find(|word| word.ends_with("-only"));
    let mut phase: Vec<&str> = side.into_iter().collect();
    phase.extend(["-S", "-emit-llvm", "-o", file]);
    if tool == LlvmTool::Optimiser {
        phase.extend(["-Xclang", "-disable-llvm-passes"]);
    }
    compile.recipe = compile.recipe.with_phase(phase);
    let oracle = context.oracles.with_driver(&emitting, id, TextForm::Raw)?;
    let folder =
        oracle.build(&print(case.source(id).tokens(), oracle.input.spelling).text, &Cancel::default())?;
    Ok(folder.and_then(|folder| text::read(&folder.path().join(file)).ok()))
}

/// The recipe's level, as far as LLVM's own tools know it.
fn optimisation_level(recipe: &Recipe) -> &str {
    let given =
        recipe.options.iter().rev().map(|option| option[0].as_str()).find(|name| name.starts_with("-O"));
    match given.unwrap_or("-O0") {
        level @ ("-O0" | "-O1" | "-O2" | "-O3") => level,
        _ => "-O2",
    }
}

/// Older back ends take the processor and the PTX version from the command line, and not from each function.
fn target_options(ir: &str) -> Vec<String> {
    let attribute = |key: &str| ir.split(&format!("\"{key}\"=\"")).nth(1)?.split('"').next();
    let mut options = Vec::new();
    if let Some(processor) = attribute("target-cpu") {
        options.push(format!("-mcpu={processor}"));
    }
    let mut features = attribute("target-features").unwrap_or_default().split(',');
    if let Some(version) = features.find(|feature| feature.starts_with("+ptx")) {
        options.push(format!("-mattr={version}"));
    }
    options
}

/// After a fatal error clang exits, and LLVM's own tools abort. So if there is a message, only that counts.
fn is_same_in_another_tool(expected: &Failure, seen: &Failure) -> bool {
    let dies_alike = expected.signal == seen.signal && expected.site == seen.site;
    expected.message == seen.message && (expected.message.is_some() || dies_alike)
}
