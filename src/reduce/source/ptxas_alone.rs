//! Tests PTX with ptxas alone, which is far quicker than compiling the source that it came from.

use std::path::Path;

use rayon::ThreadPool;

use crate::case::{FileId, TestCase};
use crate::driver::Step;
use crate::lang::Spelling;
use crate::lang::ptx::Module;
use crate::minimise::failing_half;
use crate::oracle::{Input, Oracles, Replay};
use crate::process::{self, Cancel, Invocation, Process};
use crate::text;

/// An oracle for PTX that runs ptxas with the options that `process` had. Returns `None` for any other tool.
pub fn ptxas_alone<'a>(
    process: &Process,
    case: &TestCase,
    id: FileId,
    oracles: &Oracles<'a>,
) -> Option<Replay<'a>> {
    let recipe = &case.compile(id)?.recipe;
    let file = format!("{}.ptx", text::file_name(&case.source(id).stem));
    let mut words = process.words.clone();
    words[process::ptx_input(&process.words)?] = file.clone();
    if let Some(output) = words.iter().position(|word| matches!(word.as_str(), "-o" | "--output-file")) {
        words.drain(output..words.len().min(output + 2));
    }
    // The other paths lead into the folder of the run that `process` was a part of.
    words.retain(|word| !word.contains('/') || *word == process.words[0]);
    words[0] = text::from_os(&process.executable);
    let step = Step::new(recipe.in_environment(Invocation::new(words, Path::new(""))));
    Some(oracles.of_tools(case, Input::alone(file, Spelling::Written), vec![step]))
}

/// Finds by halving the one function of a PTX module that fails with only its callees beside it.
pub fn guilty_function_in(
    ptx: &str,
    oracle: &Replay,
    workers: &ThreadPool,
    cancel: &Cancel,
) -> Option<String> {
    let module = Module::new(ptx);
    let roots = module.roots();
    let fails_alone = |half: &[&str], cancel: &Cancel| {
        if oracle.test_text(&module.keeping(half), cancel).is_same_failure() { Some(()) } else { None }
    };
    let mut suspects = &roots[..];
    while suspects.len() > 1 {
        let (half, ()) = failing_half(suspects, fails_alone, workers, cancel)?;
        suspects = half;
    }
    suspects.first().map(|&name| name.to_owned())
}
