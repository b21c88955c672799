//! Turns the IR that clang made of a unit into the tokens of plain C++.

use anyhow::Result;

use super::input::ClangInput;
use super::ladder::Rung;
use super::parameters::{split_captures, split_structs};
use super::program::Program;
use super::read::read;

use super::simplify::{count_effects, keep_effects, simplify};
use super::source_line::{SourceLine, SourceLines};
use super::translate::translate;
use crate::lang::{CallStack, Frame, Origins, Place, Token, tokens};

/// A unit's IR, read and ready to be printed.
pub struct Lowered {
    program: Program,
    input: ClangInput,
    source_lines: SourceLines,
}

pub struct Flattened {
    /// Without the prelude, which the caller puts before them.
    pub tokens: Vec<Token>,
    /// The user's line that each statement comes from, and the calls that lead to it.
    pub origins: Origins,
}

impl Lowered {
    /// `ir` is what clang made of `input`. Fails if no entry point in it has a form in C++.
    pub fn new(ir: &str, input: ClangInput, rung: Rung) -> Result<Self> {
        let mut program = read(ir, &|line| input.own_tokens(line).next().is_some())?;
        simplify(&mut program);
        if rung.splits_structs() {
            split_structs(&mut program);
        }
        for _ in 0..2 {
            split_captures(&mut program);
            simplify(&mut program);
        }
        Ok(Self { program, input, source_lines: SourceLines::new(ir) })
    }

    /// A number for each store, call and other effect.
    pub fn effects(&self) -> Vec<usize> {
        (0..count_effects(&self.program)).collect()
    }

    /// The code with only these of its effects, in their order. `origins` knows the user's tokens in the unit.
    pub fn flattened(&self, effects: &[usize], origins: &Origins) -> Result<Flattened> {
        let mut program = self.program.clone();
        keep_effects(&mut program, effects);
        let mut flattened = Flattened { tokens: Vec::new(), origins: Origins::default() };
        for line in translate(&program, &self.input.setting)? {
            let on_line = tokens(&format!("\n{}", line.text));
            if let Some((place, stack)) = line.origin.and_then(|line| self.trace(line, origins)) {
                for token in &on_line {
                    flattened.origins.record(token, place);
                    flattened.origins.record_stack(token, &stack);
                }
            }
            flattened.tokens.extend(on_line);
        }
        Ok(flattened)
    }

    /// The innermost of the user's lines on the way to a statement, and that whole way.
    fn trace(&self, line: SourceLine, origins: &Origins) -> Option<(Place, CallStack)> {
        let mut own_place = None;
        let mut frames = Vec::new();
        for call in self.source_lines.way_to(line) {
            let mut tokens = self.input.tokens_on(call.line).iter();
            let Some(place) = tokens.find_map(|token| origins.place(token)) else { continue };
            if self.input.own_tokens(call.line).any(|token| origins.place(token) == Some(place)) {
                own_place = Some(place);
            }
            frames.push(Frame { place, is_call_operator: call.is_call_operator });
        }
        Some((own_place?, frames.into()))
    }
}
