//! Makes the case for one source, and loads a source of a case again by another approach.

use std::path::Path;
use std::sync::Arc;

use super::load::{self, Loaded};
use super::program;
use crate::case::{
    BuildStep, CaseFile, Compile, Contents, FailureId, FileId, SourceBuild, SourceProgress, TestCase,
    TestScript,
};
use crate::context::{Context, Stopped};
use crate::diagnose::{Diagnosis, FailingBuild, LinkBuild};
use crate::driver::{Approach, FileForm, Product, Step, TextSource};
use crate::intake::{ScriptBuild, limits};
use crate::lang::{Spelling, ptx};
use crate::oracle::fixed_file;
use crate::process::Invocation;
use crate::text;

const ONLY_FILE: FileId = FileId(0);

pub fn case_of_compile(
    build: &Arc<SourceBuild>,
    approach: &Approach,
    stem: String,
    context: &Context,
) -> Result<TestCase, Stopped> {
    let diagnosis = context.diagnosis;
    let loaded = load_with_ptx(build, approach, stem, context)?;
    context.session.progress.size(loaded.input_tokens);
    let compile = loaded.compile(ONLY_FILE, approach, build, diagnosis);
    let mut expected = diagnosis.expectation();
    if let Some(id) = expected.failure_id_mut() {
        add_facts_of_first_run(id, &loaded.source.progress, approach, build, diagnosis);
    }
    Ok(TestCase {
        files: vec![CaseFile { id: ONLY_FILE, contents: Contents::Source(loaded.source) }],
        steps: vec![BuildStep::Compile(compile)],
        expected,
        limits: diagnosis.step_limits(),
    })
}

pub fn case_of_script(script: &ScriptBuild, context: &Context) -> Result<TestCase, Stopped> {
    context.session.enter("preprocess");
    let stem = text::from_os(text::to_path(&script.file_name()).with_extension(""));
    let loaded = load::for_script(script, stem, context.session)?;
    context.session.progress.size(loaded.input_tokens);
    let spelling = if script.source.is_preprocessed() {
        Spelling::Preprocessed
    } else {
        script.source.dialect.spelling()
    };
    let step = TestScript {
        source: ONLY_FILE,
        form: FileForm::new(script.source.own_suffix(), spelling),
        path: script.program.clone(),
        copy: fixed_file::read_under_own_name(&script.program)?,
    };
    Ok(TestCase {
        files: vec![CaseFile { id: ONLY_FILE, contents: Contents::Source(loaded.source) }],
        steps: vec![BuildStep::Test(step)],
        expected: context.diagnosis.expectation(),
        limits: context.diagnosis.step_limits(),
    })
}

/// The driver's approaches to one source of a case, the fastest first.
pub fn approaches_to(case: &TestCase, id: FileId, diagnosis: &Diagnosis) -> Vec<Approach> {
    let Some(Compile { origin, .. }) = case.compile(id) else { return Vec::new() };
    match (&diagnosis.build, case.link()) {
        (FailingBuild::Link(build), Some(link)) => approaches_in_link(origin, build, link.product, diagnosis),
        _ => approaches_alone(origin, diagnosis),
    }
}

/// The approaches to a source that shows the failure by itself.
pub fn approaches_alone(source: &SourceBuild, diagnosis: &Diagnosis) -> Vec<Approach> {
    let all = source.command.driver.approaches(&diagnosis.evidence(source));
    match &diagnosis.wrong_result {
        Some(wrong_result) => program::approaches(all, source, wrong_result, false),
        None => all,
    }
}

/// The approaches to a source that a link takes as `product`.
pub fn approaches_in_link(
    source: &SourceBuild,
    link: &LinkBuild,
    product: Product,
    diagnosis: &Diagnosis,
) -> Vec<Approach> {
    let all = diagnosis.link_evidence(&link.command).for_unit(&source.command, &source.source, product);
    match &diagnosis.wrong_result {
        Some(wrong_result) => program::approaches(all, source, wrong_result, true),
        None => all,
    }
}

/// Replaces one source and its compile by what `approach` makes of the user's files. That is not yet tested.
pub fn reloaded(
    case: &TestCase,
    id: FileId,
    approach: &Approach,
    context: &Context,
) -> Result<TestCase, Stopped> {
    let old = case.source(id);
    let origin = &case.compile(id).expect("only a compiled source has approaches").origin;
    let mut loaded = load_with_ptx(origin, approach, old.stem.clone(), context)?;
    limits::check_nesting(&origin.source.name, &loaded.source.unit)?;
    loaded.source.definitions.clone_from(&old.definitions);
    let mut compile = loaded.compile(id, approach, origin, context.diagnosis);

    let mut reloaded = case.clone();
    if let Some(link) = case.link() {
        let input = link.input(id).expect("each file of a link is an input");
        compile.recipe = link.fit(compile.recipe, &input.object_name);
    } else if let Some(failure_id) = reloaded.expected.failure_id_mut() {
        add_facts_of_first_run(failure_id, &loaded.source.progress, approach, origin, context.diagnosis);
    }
    reloaded.replace_source(loaded.source, compile);
    Ok(reloaded)
}

fn load_with_ptx(
    build: &SourceBuild,
    approach: &Approach,
    stem: String,
    context: &Context,
) -> Result<Loaded, Stopped> {
    context.session.enter("preprocess");
    let mut loaded = load::by_approach(build, approach, &[], stem, context.session)?;
    let ptx = match &approach.text {
        TextSource::Kept(_, Some(path)) => Some(load::read(path)?),
        _ => context.diagnosis.process.details.ptx.clone(),
    };
    loaded.source.progress = SourceProgress::Loaded { ptx: ptx.map(Into::into) };
    Ok(loaded)
}

/// Adds what only the first run of a single source can tell: its PTX, and its failing tool's own command.
fn add_facts_of_first_run(
    id: &mut FailureId,
    progress: &SourceProgress,
    approach: &Approach,
    build: &SourceBuild,
    diagnosis: &Diagnosis,
) {
    // Relocatable code leaves undefined functions to the linker, so it may have any.
    let is_relocatable = Step::new(Invocation::new(&diagnosis.process.words, Path::new(""))).is_relocatable();
    id.allowed_undefined = match progress {
        SourceProgress::Loaded { ptx: Some(ptx) } if !is_relocatable => {
            Some(ptx::undefined_functions(ptx).into_iter().map(String::from).collect())
        }
        _ => None,
    };
    id.original = approach.original.clone().map(|mut original| {
        original.directory.clone_from(&build.command.directory);
        original.with_variable("TMPDIR", diagnosis.temporaries.path())
    });
}
