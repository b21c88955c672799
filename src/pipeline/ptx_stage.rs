//! Works on PTX with ptxas alone: finds the guilty function, and reduces the PTX for `stage/`.

use std::path::Path;

use anyhow::Result;
use rayon::ThreadPool;

use super::reducer::Reducer;
use super::session::Session;
use super::setup::Setup;
use super::slice::failing_half;
use crate::bundle::File;
use crate::driver::Step;
use crate::lang::ptx::{self, Module};
use crate::lang::{Language, Spelling, Token, Unit, print};
use crate::oracle::{Input, Replay};
use crate::process::{self, Cancel, Invocation, Process};
use crate::text;

pub struct Assembler<'a> {
    oracle: Replay<'a>,
}

impl<'a> Assembler<'a> {
    /// Runs ptxas as `process` did, on a file of its own. `None` for any other tool.
    pub fn new(process: &Process, setup: &Setup, session: &'a Session) -> Option<Self> {
        let (mut words, file) = (process.words.clone(), format!("{}.ptx", text::file_name(&setup.stem)));
        let input = process::ptx_input(&words)?;
        words[input] = file.clone();
        if let Some(at) = words.iter().position(|word| matches!(word.as_str(), "-o" | "--output-file")) {
            words.drain(at..words.len().min(at + 2));
        }
        words.retain(|word| !word.contains('/') || word == &process.words[0]);
        words[0] = text::from_os(&process.executable);
        let step = Step::new(setup.recipe.in_environment(Invocation::new(words, Path::new(""))));
        let input = Input::alone(file, Spelling::Written);
        Some(Self {
            oracle: Replay::new(input, vec![step], setup.pinned.clone(), &session.scratch, &session.ledger),
        })
    }

    /// The one function that fails with only its callees beside it, found by halving.
    pub fn guilty_function(&self, text: &str, workers: &ThreadPool, cancel: &Cancel) -> Option<String> {
        let module = Module::new(text);
        let roots = module.roots();
        let mut suspects = &roots[..];
        while suspects.len() > 1 {
            let fails = |half: &[&str], cancel: &Cancel| {
                self.oracle.test_text(&module.keeping(half), cancel).is_same_failure().then_some(())
            };
            (suspects, ()) = failing_half(suspects, fails, workers, cancel)?;
        }
        suspects.first().map(|name| (*name).to_owned())
    }
}

/// The PTX of a reproducer on which ptxas fails, reduced, and its command.
pub fn reduced(tokens: &[Token], setup: &Setup, reducer: &Reducer) -> Result<Option<(File, Vec<String>)>> {
    let session = reducer.session;
    let text = print(tokens, setup.recipe.raw.spelling).text;
    let Some((_, process)) = setup.fast(session)?.observe(&text, &Cancel::default())? else {
        return Ok(None);
    };
    let (Some(assembler), Some(ptx)) = (Assembler::new(&process, setup, session), &process.details.ptx)
    else {
        return Ok(None);
    };
    session.enter("reduce PTX");
    Ok(reducer.stage(Unit::new(ptx::tokens(ptx), Language::Ptx), &assembler.oracle, "ptxas"))
}
