//! Simplifies how the program of a wrong result is run: its command, its input files, and the lines to leave out.

use crate::case::{PROGRAM, TestCase, WrongResult};
use crate::context::{Context, Stopped};
use crate::minimise::minimise;

pub fn run(case: TestCase, context: &Context) -> Result<TestCase, Stopped> {
    let Some(mut simplest) = case.wrong_result() else { return Ok(case) };
    if context.cancel.is_set() {
        return Ok(case);
    }
    let oracles = context.oracles;
    let case_with = |wrong_result: &WrongResult| {
        let mut changed = case.clone();
        changed.set_wrong_result(wrong_result.clone());
        changed
    };

    let mut bare = simplest.clone();
    bare.execute.line = format!("./{PROGRAM}");
    bare.execute.program = PROGRAM.to_owned();
    if bare.execute.line != simplest.execute.line && oracles.shows(&case_with(&bare)) {
        simplest = bare;
    }

    let is_enough = |inputs: &[_]| {
        let mut fewer = simplest.clone();
        fewer.execute.inputs = inputs.to_vec();
        oracles.shows(&case_with(&fewer))
    };
    simplest.execute.inputs =
        minimise(simplest.execute.inputs.clone(), is_enough, context.workers, &context.cancel);

    let mut exact = simplest.clone();
    exact.difference.comparison.ignored_shapes.clear();
    let ignores_lines = !simplest.difference.comparison.ignored_shapes.is_empty();
    if ignores_lines && oracles.shows(&case_with(&exact)) {
        simplest = exact;
    }
    Ok(case_with(&simplest))
}
