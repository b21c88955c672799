//! Turns the IR that clang made of a unit into the tokens of plain C++.

use anyhow::Result;

use super::input::ClangInput;
use super::ladder::Rung;
use super::parameters::{split_captures, split_structs};
use super::program::Program;
use super::read::read;

use super::simplify::{count_effects, keep_effects, simplify};
use super::translate::translate;
use crate::lang::{Origins, Token, tokens};

/// A unit's IR, read and ready to be printed.
pub struct Lowered {
    program: Program,
    input: ClangInput,
}

pub struct Flattened {
    /// Without the prelude, which the caller puts before them.
    pub tokens: Vec<Token>,
    /// The user's line that each statement comes from.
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
        Ok(Self { program, input })
    }

    /// A number for each store, call and other effect.
    pub fn effects(&self) -> Vec<usize> {
        (0..count_effects(&self.program)).collect()
    }

    /// The code with only these of its effects, in their order. `origins` knows the user's tokens in the unit.
    pub fn flattened(&self, effects: &[usize], origins: &Origins) -> Result<Flattened> {
        let mut program = self.program.clone();
        keep_effects(&mut program, effects);
        let place_of =
            |line| self.input.own_tokens(line).find_map(|token| origins.places(token).first().copied());
        let mut flattened = Flattened { tokens: Vec::new(), origins: Origins::default() };
        for line in translate(&program, &self.input.setting)? {
            let on_line = tokens(&format!("\n{}", line.text));
            if let Some(place) = line.origin.and_then(place_of) {
                for token in &on_line {
                    flattened.origins.record(token, place);
                }
            }
            flattened.tokens.extend(on_line);
        }
        Ok(flattened)
    }
}
