//! Reduces each source of a case. Those of a link take turns, until none of them gets smaller.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use ustr::UstrSet;

use super::{drop_inputs, source, together};
use crate::case::{FileId, SourceProgress, SourceText, TestCase, fortran_modules};
use crate::context::{Context, Stopped};
use crate::isolate;
use crate::lang::{Token, Zone};
use crate::process::interruption;

/// A source can lose a definition only after another source has lost its use, so one round is not enough.
const MAX_ROUNDS: usize = 4;
/// How many reduced sources are tried in the place of one that has not been reduced yet.
const MAX_PATTERNS: usize = 2;

pub fn run(case: TestCase, context: &Context) -> Result<TestCase, Stopped> {
    let Some(id) = case.single_source() else { return in_rounds(case, context) };
    let reduced = source::reduce(case, id, context)?;
    // A polish that was cut short is not saved, so that a resumed run does it again.
    if !context.cancel.is_set() {
        (context.on_gain)(&reduced);
    }
    Ok(reduced)
}

fn in_rounds(case: TestCase, context: &Context) -> Result<TestCase, Stopped> {
    let together::Reduced { mut case, files: reduced_together } = together::reduce(case, context)?;
    // These sources could not be reduced beside the others as they are now.
    let mut stuck: FxHashSet<FileId> = FxHashSet::default();
    for _ in 0..MAX_ROUNDS {
        for id in case.source_ids() {
            if context.cancel.is_set() {
                return Ok(case);
            }
            if stuck.contains(&id) || !is_due(&case, id) {
                continue;
            }
            let Some(mut reduced) = reduce_input(&case, id, context)? else {
                stuck.insert(id);
                case = drop_inputs::run(case, context)?;
                continue;
            };
            let old = case.source(id);
            if context.cancel.is_set() && reduced.size() > case.size() {
                // The time ran out while the preprocessed text was still larger than the user's file.
                return Ok(case);
            }
            if old.progress == SourceProgress::Gathered || reduced.source(id).unit.size() < old.unit.size() {
                reopen_others(&mut reduced, id, &reduced_together);
                stuck.clear();
            }
            case = drop_inputs::run(reduced, context)?;
        }
    }
    Ok(case)
}

fn is_due(case: &TestCase, id: FileId) -> bool {
    // The sources that use a Fortran module were compiled against it as it is, so it never changes alone.
    case.has_file(id)
        && case.source(id).progress != SourceProgress::Finished
        && !fortran_modules::is_needed_by(case, id, &case.source_ids())
}

/// Once a source has shrunk, the others may have more to give. Those that were reduced together stay as they
/// are, because an edit of only one of them could make their declarations disagree.
fn reopen_others(case: &mut TestCase, changed: FileId, reduced_together: &[FileId]) {
    for id in case.source_ids() {
        let source = case.source_mut(id);
        if id != changed && !reduced_together.contains(&id) && source.progress == SourceProgress::Finished {
            source.progress = SourceProgress::Searching;
            source.warnings = None;
        }
    }
}

/// Returns `None` if no way of reducing the source keeps the failure.
fn reduce_input(case: &TestCase, id: FileId, context: &Context) -> Result<Option<TestCase>, Stopped> {
    let is_untouched = case.source(id).progress == SourceProgress::Gathered;
    if is_untouched && let Some(copied) = with_copy_of_another(case, id, context) {
        return Ok(Some(copied));
    }
    if let Some(compile) = case.compile(id) {
        context.session.progress.note(&format!("reducing {}", compile.origin.source.name));
    }
    if !is_untouched {
        return checked(source::reduce(case.clone(), id, context), id, context);
    }
    for approach in isolate::approaches_to(case, id, context.diagnosis) {
        if context.cancel.is_set() {
            break;
        }
        let loaded = isolate::reloaded(case, id, &approach, context);
        let reduced = loaded.and_then(|loaded| source::reduce(loaded, id, context));
        if let Some(reduced) = checked(reduced, id, context)? {
            return Ok(Some(reduced));
        }
    }
    Ok(None)
}

/// The search tests with shortcuts, so its result is built once more as the bundle would build it.
fn checked(
    result: Result<TestCase, Stopped>,
    id: FileId,
    context: &Context,
) -> Result<Option<TestCase>, Stopped> {
    let case = match result {
        Err(Stopped::NotReproduced { seen }) => {
            tracing::debug!("a way to reduce a source of the link is dropped: {seen}");
            return Ok(None);
        }
        result => result?,
    };
    if !case.is_tested() {
        // The time ran out before this text was tested.
        return Ok(None);
    }
    // After an interrupt nothing can be compiled, so the last gain is taken as it was tested.
    if interruption().is_some() || is_acceptable(&case, id, context) {
        return Ok(Some(case));
    }
    tracing::debug!("a reduced source is dropped, because the whole link does not fail with it");
    Ok(None)
}

fn is_acceptable(case: &TestCase, id: FileId, context: &Context) -> bool {
    let definitions = case.source(id).definitions.as_ref();
    let keeps_definitions = definitions.is_none_or(|definitions| definitions.are_kept_in(&case.text(id)));
    keeps_definitions && context.oracles.shows_with_symbols_defined(case)
}

/// Sources that add up to a limit are often alike, so one that is reduced may do for one that is not.
fn with_copy_of_another(case: &TestCase, id: FileId, context: &Context) -> Option<TestCase> {
    let link = case.link()?;
    let position = link.inputs.iter().position(|input| input.file == id)?;
    let own = case.source(id);
    let mut patterns: Vec<(FileId, &SourceText)> = case.sources().collect();
    patterns.retain(|(_, source)| source.progress != SourceProgress::Gathered);
    patterns.sort_by_key(|(_, source)| source.tokens().len());
    for (pattern_id, pattern) in patterns.into_iter().take(MAX_PATTERNS) {
        let mut source = SourceText {
            stem: own.stem.clone(),
            progress: SourceProgress::Searching,
            warnings: None,
            definitions: own.definitions.clone(),
            ..pattern.clone()
        };
        source.set_tokens(with_numbered_names(pattern, position + 1));
        let mut compile = case.compile(pattern_id)?.clone();
        compile.source = id;
        compile.origin = Arc::clone(&case.compile(id)?.origin);
        compile.recipe = link.fit(compile.recipe, &link.inputs[position].object_name);
        let mut copied = case.clone();
        copied.replace_source(source, compile);
        if is_acceptable(&copied, id, context) {
            return Some(copied);
        }
    }
    None
}

/// Puts a number after each global name that a source defines, so that a copy of it can be linked with it.
fn with_numbered_names(source: &SourceText, number: usize) -> Vec<Token> {
    let unit = &source.unit;
    let mut defined = UstrSet::default();
    for declaration in &unit.outline.declarations {
        let is_global = unit.parent(declaration).is_none_or(|parent| parent.is_scope());
        let is_definition = declaration.body.is_some() || declaration.parameters.is_none();
        if is_global && is_definition && !declaration.is_scope() && !unit.is_prelude(declaration.span.start) {
            let positions = declaration.names().filter(|&position| unit.is_name(position));
            defined.extend(positions.map(|position| unit.text(position)));
        }
    }
    let mut tokens = source.tokens().to_vec();
    for token in &mut tokens {
        if token.zone != Zone::Prelude && defined.contains(&token.text) {
            let without_number = token.text.trim_end_matches(|character: char| character.is_ascii_digit());
            *token = token.with_text(&format!("{without_number}{number}"));
        }
    }
    tokens
}
