//! One small change to the source, and how it is made in the slice.

use crate::lang::{Edit, Span, Token, Unit, apply, tokens};

/// The kinds of change, the mildest first. None alters what the program computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    /// Makes something depend on a result of inline assembly, so that the optimiser cannot drop it.
    UseResult,
    Volatile,
    NoUnrolling,
    /// An empty `asm` across which the compiler moves no access to memory.
    Barrier,
    NoInlining,
    NoRestrict,
    /// Lets the address of a local variable escape, so that the optimiser cannot keep it in registers.
    KeepInMemory,
    NoOptimising,
}

impl Remedy {
    /// What the user gives up.
    pub fn cost(self) -> &'static str {
        match self {
            Self::UseResult => "It adds a branch and a memory fence.",
            Self::Volatile | Self::KeepInMemory => "The value goes through memory, which may be slower.",
            Self::NoUnrolling => "The loop may be slower.",
            Self::Barrier => "The compiler moves no access to memory across that point.",
            Self::NoInlining => "It costs a call.",
            Self::NoRestrict => "Accesses through the pointer may be slower.",
            Self::NoOptimising => "That function is much slower.",
        }
    }
}

/// Where the new text goes, seen from the idea's anchor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placement {
    Before,
    After,
    Instead,
    /// On a line of its own if the anchor starts a line, and else just before it.
    LineBefore,
    /// On a line of its own if the anchor ends a line, and else just after it.
    LineAfter,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Idea {
    pub remedy: Remedy,
    /// The position of a token in the slice.
    pub anchor: usize,
    pub placement: Placement,
    pub text: String,
    /// What the change does, such as `stop Tile::put from being inlined`.
    pub summary: String,
    /// The code that the change has an effect on.
    pub affected: Vec<Span>,
}

impl Idea {
    /// Whether the new text gets a line of its own.
    pub fn adds_line(&self, unit: &Unit) -> bool {
        match self.placement {
            Placement::LineBefore => unit.tokens[self.anchor].starts_line,
            Placement::LineAfter => unit.tokens.get(self.anchor + 1).is_some_and(|next| next.starts_line),
            Placement::Before | Placement::After | Placement::Instead => false,
        }
    }
}

/// The tokens of the slice with these changes made.
pub fn applied(ideas: &[&Idea], unit: &Unit) -> Vec<Token> {
    let mut edit = Edit::default();
    for idea in ideas {
        let line_break = if idea.adds_line(unit) { "\n" } else { "" };
        let new = tokens(&format!("{line_break}{}", idea.text));
        match idea.placement {
            Placement::Before | Placement::LineBefore => edit.insert(idea.anchor, new),
            Placement::After | Placement::LineAfter => edit.insert(idea.anchor + 1, new),
            Placement::Instead => edit.replace(idea.anchor..idea.anchor + 1, new),
        }
    }
    apply(&unit.tokens, [&edit]).tokens
}
