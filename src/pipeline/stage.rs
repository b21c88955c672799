//! Works on PTX with ptxas alone: finds the guilty function, and reduces the PTX for `stage/`.

use std::sync::Arc;

use anyhow::Result;
use rayon::ThreadPool;

use super::isolate::Setup;
use super::session::Session;
use super::slice::failing_half;
use crate::bundle::File;
use crate::lang::ptx::{self, Module};
use crate::lang::{Language, Spelling, Token, Unit, print};
use crate::oracle::{Input, Oracle, Replay};
use crate::process::Cancel;
use crate::search::{Search, State, Statistics};

pub struct Assembler<'a> {
    oracle: Replay<'a>,
    workers: &'a ThreadPool,
}

impl<'a> Assembler<'a> {
    /// `None` unless ptxas is the tool that fails.
    pub fn new(setup: &Setup, session: &'a Session, workers: &'a ThreadPool) -> Result<Option<Self>> {
        let Some(step) = setup.fast(session)?.steps.pop() else { return Ok(None) };
        let Some(file) = step.ptx_input().map(String::from) else { return Ok(None) };
        let input = Input { file, spelling: Spelling::Written, preamble: "" };
        Ok(Some(Self {
            oracle: Replay::new(input, vec![step], setup.pinned.clone(), &session.scratch, &session.ledger),
            workers,
        }))
    }

    /// The one function that fails with only its callees beside it, found by halving.
    pub fn guilty_function(&self, text: &str, cancel: &Cancel) -> Option<String> {
        let module = Module::new(text);
        let roots = module.roots();
        let mut suspects = &roots[..];
        while suspects.len() > 1 {
            let fails = |half: &[&str], cancel: &Cancel| {
                self.oracle.test_text(&module.keeping(half), cancel).is_same_failure().then_some(())
            };
            (suspects, ()) = failing_half(suspects, fails, self.workers, cancel)?;
        }
        suspects.first().map(|name| (*name).to_owned())
    }

    /// The file and its command. With `cancel` set, the PTX is only checked.
    pub fn reduce(
        &self,
        text: &str,
        statistics: &mut Statistics,
        cancel: &Cancel,
    ) -> Option<(File, Vec<String>)> {
        let tokens: Vec<Token> = ptx::tokens(text);
        if !self.oracle.test(&tokens, &Cancel::default()).is_same_failure() {
            return None;
        }
        let search = Search {
            oracle: &self.oracle,
            workers: self.workers,
            reserved: &Default::default(),
            cancel,
            worthwhile_below: usize::MAX,
        };
        let (best, _) =
            search.run(Arc::new(State::new(Unit::new(tokens, Language::Ptx), 0)), statistics, |_| {});
        let step = &self.oracle.steps[0];
        let command = std::iter::once(&step.tool).chain(&step.invocation.words[1..]).cloned().collect();
        Some((
            File {
                name: self.oracle.input.file.clone(),
                text: print(&best.unit.tokens, Spelling::Written).text,
            },
            command,
        ))
    }
}
