//! Puts together what the report says about the trigger's place.

use super::chain::Chains;
use super::source_map::SourceMap;
use super::suspects::{Suspect, suspects};
use crate::bundle::{CodeLine, TriggerPlace};
use crate::case::TestCase;
use crate::isolate::COPY_STEM;
use crate::lang::cpp::Role;
use crate::lang::{Origins, Place};
use crate::text;

/// `slice` is the case after its first cut. Without it, only the file and the line are known.
pub fn locate(result: &TestCase, slice: Option<&TestCase>, origins: &Origins) -> Option<TriggerPlace> {
    // A failure that needs several files together has no one place.
    if result.sources().count() > 1 {
        return None;
    }
    let sliced_source = slice.and_then(|slice| slice.sources().next());
    let map = sliced_source.map(|(_, source)| SourceMap::new(&source.unit, origins));
    let suspects = suspects(result, origins, map.as_ref());
    if let Some(found) = map.and_then(|map| in_slice(&map, &suspects))
        && !found.line.file.starts_with(COPY_STEM)
    {
        return Some(found);
    }
    let mut own_lines =
        suspects.iter().filter(|suspect| suspect.is_own).map(|suspect| code_line(suspect.place, None));
    let line = own_lines.find(|line| !line.file.starts_with(COPY_STEM))?;
    Some(TriggerPlace { line, kernel: None, chain: Vec::new() })
}

/// The lines of the calls through which the trigger is reached. The reproducer may have nothing of them.
pub fn lines_of_chain(map: &SourceMap, suspects: &[Suspect]) -> Vec<Place> {
    let Some((_, chain)) = trigger_and_chain(map, suspects, &Chains::new(map, suspects)) else {
        return Vec::new();
    };
    chain.into_iter().filter_map(|at| map.place_at(at)).collect()
}

/// The position of the trigger in the slice, and those of the calls that lead through it.
fn trigger_and_chain(map: &SourceMap, suspects: &[Suspect], chains: &Chains) -> Option<(usize, Vec<usize>)> {
    let likeliest = suspects.iter().find(|suspect| suspect.is_own);
    let stack = likeliest.and_then(|suspect| suspect.stack.as_ref());
    let trigger = match likeliest {
        Some(suspect) => {
            let own_frame = stack.and_then(|stack| stack.iter().rfind(|frame| frame.place == suspect.place));
            map.position_of(suspect.place, own_frame.is_none_or(|frame| frame.is_call_operator))?
        }
        None => chains.own_caller_of_library().or_else(|| map.start_of_only_kernel())?,
    };
    // Inline assembly often spans lines, and is known by its first.
    let assembly = map.unit.statement_at(trigger).filter(|statement| statement.role == Role::Asm);
    let trigger = assembly.map_or(trigger, |statement| statement.span.start);
    let chain = match stack {
        Some(stack) => chains.of_stack(stack, trigger),
        None => chains.by_names(trigger),
    };
    Some((trigger, chain))
}

fn in_slice(map: &SourceMap, suspects: &[Suspect]) -> Option<TriggerPlace> {
    let chains = Chains::new(map, suspects);
    let (trigger, chain) = trigger_and_chain(map, suspects, &chains)?;
    let mut in_kernel = chain.iter().copied().find(|&at| map.is_in_kernel(at));
    if in_kernel.is_none() && map.may_run_on_device(trigger) {
        in_kernel = chains.surviving_kernel();
    }
    let line_at = |at: usize| Some(code_line(map.place_at(at)?, map.describe(at)));
    Some(TriggerPlace {
        line: line_at(trigger)?,
        kernel: in_kernel.and_then(|at| map.describe_function(at)),
        chain: chain.into_iter().filter_map(line_at).collect(),
    })
}

/// The folder is left out, because a report must not name any.
fn code_line((path, line): Place, function: Option<String>) -> CodeLine {
    CodeLine { file: text::file_name(path.as_str()).to_owned(), line, function }
}
