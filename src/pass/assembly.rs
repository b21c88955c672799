//! Trims inline `asm` by instruction and by operand.
//!
//! Only the assembler reads the text of such a statement. If the failure comes before it, nothing would notice
//! an edit that spoils the text, and the release with the fix would refuse the reproducer. So the edits that
//! may spoil it are a pass of their own.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::snippets::comma_separated;
use super::view::View;
use crate::lang::cpp::{Role, Statement};
use crate::lang::{Edit, Kind, Span, tokens};

/// Each edit holds a whole copy of the text, so at most this many remove instructions, and as many remove
/// registers. A longer statement loses several adjacent instructions in each edit.
const MAX_EDITS: usize = 100;

/// A reference to an operand, such as `%2`. It also matches `%%`, so that `%%2` is not taken for one.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"%%|%(\d+)").expect("valid"));
static INSTRUCTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[.@\w][^;]*;").expect("valid"));
/// The declaration of a scratch register, such as `.reg .pred p;`.
static REGISTER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\.reg\s*\.\w+\s+(\w+)\s*;").expect("valid"));
/// The start of a declaration, such as `.reg`, or a label.
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(?:\.|[\w$]+\s*:)").expect("valid"));
/// Comments, white space, and the escapes for a new line and a tab.
static SPACE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?://.*?(?:\\n|$)|\\[nt]|\s)+").expect("valid"));

/// Removes instructions and merges operands, in ways that leave a valid statement valid.
pub fn trim(view: &View, edits: &mut Vec<Edit>) {
    propose(view, Assembly::valid_texts, edits);
}

/// Removes declarations, labels and braces, and writes constants for registers. The assembler may refuse that.
pub fn simplify(view: &View, edits: &mut Vec<Edit>) {
    propose(view, Assembly::guessed_texts, edits);
}

fn propose(view: &View, texts_of: fn(&Assembly, &View) -> Vec<String>, edits: &mut Vec<Edit>) {
    for assembly in view.statements.iter().filter_map(|statement| Assembly::parse(view, statement)) {
        for text in texts_of(&assembly, view) {
            edits.push(assembly.rebuilt(view, &text));
        }
    }
}

/// The parts of an `asm` statement.
pub struct Assembly {
    /// The text between the statement's parentheses.
    pub inside: Span,
    /// The string literals joined, with their escapes as written.
    text: String,
    /// Outputs come first, so that the index is the `N` of `%N`.
    pub operands: Vec<Operand>,
    /// How many of the operands are outputs.
    pub outputs: usize,
}

/// An operand such as `"=r"(x)`.
pub struct Operand {
    pub span: Span,
}

impl Operand {
    /// The letter of the constraint, such as `r` or `f`.
    pub fn register_class(&self, view: &View) -> &'static str {
        view.at(self.span.start).trim_matches(['"', '+', '='])
    }

    /// The expression in the parentheses.
    pub fn value(&self, view: &View) -> Span {
        view.inside(self.span.start + 1)
    }

    /// The operand's value, if that is a single number.
    pub fn literal(&self, view: &View) -> Option<&'static str> {
        let value = self.span.start + 2;
        let is_literal = self.span.len() == 4 && view.kind(value) == Some(Kind::Number);
        is_literal.then_some(view.at(value))
    }

    /// Whether the operand is written into the text as a number, and not held in a register.
    fn is_immediate(&self, view: &View) -> bool {
        matches!(self.register_class(view), "n" | "i")
    }

    fn is_read(&self, view: &View) -> bool {
        !view.at(self.span.start).contains('=')
    }
}

impl Assembly {
    /// Returns `None` for any other statement, and for `asm` that uses macros or named operands.
    pub fn parse(view: &View, statement: &Statement) -> Option<Self> {
        if statement.role != Role::Asm {
            return None;
        }
        let inside = view.inside(view.find(statement.span.clone(), "(")?);
        let sections = sections(view, inside.clone());
        let mut text = String::new();
        for at in sections[0].clone() {
            text += view.at(at).strip_prefix('"')?.strip_suffix('"')?;
        }
        let text = SPACE.replace_all(&text, " ").trim().to_owned();
        let items =
            |index: usize| sections.get(index).map(|span| view.split(span.clone(), ",")).unwrap_or_default();
        let outputs = items(1);
        let inputs = items(2);
        let mut operands = Vec::new();
        for span in outputs.iter().chain(&inputs) {
            if view.kind(span.start) != Some(Kind::Quoted) {
                return None;
            }
            operands.push(Operand { span: span.clone() });
        }
        Some(Self { inside, text, operands, outputs: outputs.len() })
    }

    /// The first text is unchanged, since rebuilding alone drops clobbers and unused operands.
    fn valid_texts(&self, view: &View) -> Vec<String> {
        let mut texts = vec![self.text.clone()];
        for run in self.runs_of_instructions().iter().filter(|run| self.is_self_contained(run)) {
            texts.push(without(&self.text, run));
        }
        for (index, operand) in self.operands.iter().enumerate() {
            if let Some(literal) = operand.literal(view).filter(|_| operand.is_immediate(view)) {
                texts.push(self.with_operand_as(index, literal));
            }
            if let Some(twin) = self.earlier_twin(view, index) {
                texts.push(self.with_operand_as(index, &format!("%{twin}")));
            }
        }
        texts
    }

    fn guessed_texts(&self, view: &View) -> Vec<String> {
        let text = &self.text;
        let mut texts = Vec::new();
        let runs = self.runs_of_instructions();
        for run in runs.iter().filter(|run| !self.is_self_contained(run)) {
            texts.push(without(text, run));
        }
        if let Some(inner) = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            texts.push(inner.trim().to_owned());
        }
        let instructions = runs.concat();
        for register in REGISTER.captures_iter(text).take(MAX_EDITS) {
            texts.extend(without_register(text, &instructions, &register[1]));
        }
        for (index, operand) in self.operands.iter().enumerate().skip(self.outputs) {
            let is_real = matches!(operand.register_class(view), "f" | "d");
            let constants = if is_real { ["0.0", "1.0"] } else { ["0", "1"] };
            for constant in operand.literal(view).into_iter().chain(constants) {
                texts.push(self.with_operand_as(index, constant));
            }
        }
        texts
    }

    /// The ranges of bytes of the instructions, in groups of which one edit removes one.
    fn runs_of_instructions(&self) -> Vec<Vec<Span>> {
        let instructions: Vec<Span> = INSTRUCTION.find_iter(&self.text).map(|found| found.range()).collect();
        let run_length = instructions.len().div_ceil(MAX_EDITS).max(1);
        instructions.chunks(run_length).map(<[Span]>::to_vec).collect()
    }

    /// Whether these instructions hold nothing that another may need: no declaration, label or lone brace.
    fn is_self_contained(&self, run: &[Span]) -> bool {
        run.iter().all(|range| {
            let instruction = &self.text[range.clone()];
            !DEFINITION.is_match(instruction)
                && instruction.matches('{').count() == instruction.matches('}').count()
        })
    }

    /// The first earlier operand that the text could name in place of this one.
    fn earlier_twin(&self, view: &View, index: usize) -> Option<usize> {
        let operand = &self.operands[index];
        // Immediates select the form of an instruction, so one does not stand for another.
        if operand.is_immediate(view) {
            return None;
        }
        // A register that is only written holds nothing to read, so it cannot stand in for one that is read.
        let can_stand_in = |other: &Operand| {
            other.register_class(view) == operand.register_class(view)
                && (other.is_read(view) || !operand.is_read(view))
        };
        self.operands[..index].iter().position(can_stand_in)
    }

    fn with_operand_as(&self, index: usize, stand_in: &str) -> String {
        with_references_replaced(&self.text, |other| (other == index).then(|| stand_in.to_owned()))
    }

    /// Writes the statement with this text, and with only the operands that the text mentions.
    fn rebuilt(&self, view: &View, text: &str) -> Edit {
        let mentioned: Vec<usize> =
            REFERENCE.captures_iter(text).filter_map(|reference| operand_index(&reference)).collect();
        let kept: Vec<usize> = (0..self.operands.len()).filter(|index| mentioned.contains(index)).collect();
        let mut text = with_references_replaced(text, |old_index| {
            let new_index = kept.iter().position(|&index| index == old_index)?;
            Some(format!("%{new_index}"))
        });
        // In an `asm` statement without operands, `%` is not an escape.
        if kept.is_empty() {
            text = text.replace("%%", "%");
        }
        let (outputs, inputs) = kept.split_at(kept.partition_point(|&index| index < self.outputs));
        let list = |indices: &[usize]| {
            comma_separated(indices.iter().map(|&index| view.copy(self.operands[index].span.clone())))
        };
        let mut inside = tokens(&format!("\"{text}\""));
        if !outputs.is_empty() {
            inside.extend(tokens(":"));
            inside.extend(list(outputs));
        }
        if !inputs.is_empty() {
            inside.extend(tokens(if outputs.is_empty() { "::" } else { ":" }));
            inside.extend(list(inputs));
        }
        Edit::replacing(self.inside.clone(), inside)
    }
}

/// Splits the inside of an `asm` statement at its colons. The token `::` counts as two.
fn sections(view: &View, inside: Span) -> Vec<Span> {
    let mut sections = Vec::new();
    let mut start = inside.start;
    for colon in view.top_level(inside.clone()).filter(|&at| matches!(view.at(at), ":" | "::")) {
        sections.push(start..colon);
        if view.at(colon) == "::" {
            sections.push(colon..colon);
        }
        start = colon + 1;
    }
    sections.push(start..inside.end);
    sections
}

/// The text without these ranges of bytes, which are in ascending order.
fn without(text: &str, ranges: &[Span]) -> String {
    let mut rest = String::new();
    let mut start = 0;
    for range in ranges {
        rest += text[start..range.start].trim_start();
        start = range.end;
    }
    rest + text[start..].trim_start()
}

/// Removes the declaration of a scratch register, and the instructions that set it. The last instruction that
/// mentions it is taken to be the one that reads it, so that one stays, with `1` in the register's place.
fn without_register(text: &str, instructions: &[Span], register: &str) -> Option<String> {
    let mention = Regex::new(&format!(r"\b{register}\b")).ok()?;
    let mut users = instructions.to_vec();
    users.retain(|instruction| mention.is_match(&text[instruction.clone()]));
    users.pop();
    Some(mention.replace_all(&without(text, &users), "1").into_owned())
}

/// Replaces each `%N` for which `replacement` returns a text.
fn with_references_replaced(text: &str, replacement: impl Fn(usize) -> Option<String>) -> String {
    let replace = |reference: &Captures| {
        operand_index(reference).and_then(&replacement).unwrap_or_else(|| reference[0].to_owned())
    };
    REFERENCE.replace_all(text, replace).into_owned()
}

fn operand_index(reference: &Captures) -> Option<usize> {
    reference.get(1)?.as_str().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::{check, offers};

    fn asm(inside: &str) -> String {
        format!("void f() {{ asm({inside}); }}")
    }

    #[track_caller]
    fn trims(before: &str, after: &str) {
        offers(trim, &asm(before), &asm(after));
    }

    #[test]
    fn an_instruction_takes_its_operands_with_it() {
        trims(
            r#""{ a %1;\n" " b %0, %2; }" : "=r"(x) : "r"(y), "l"(z) : "memory""#,
            r#""{ a %0; }" :: "r"(y)"#,
        );
    }

    #[test]
    fn an_operand_becomes_a_literal_or_its_twin() {
        trims(r#""a %0, %1, %%tid;" :: "n"(7), "r"(y)"#, r#""a 7, %0, %%tid;" :: "r"(y)"#);
        trims(r#""a %0, %1;" : "+f"(x), "+f"(y)"#, r#""a %0, %0;" : "+f"(x)"#);
    }

    #[test]
    fn an_input_becomes_a_constant_but_never_an_unset_output() {
        let source = asm(r#""%0 %1" : "=r"(x) : "r"(y)"#);
        check(trim, &source, &[&source]);
        check(simplify, &source, &[&asm(r#""%0 0" : "=r"(x)"#), &asm(r#""%0 1" : "=r"(x)"#)]);
    }

    #[test]
    fn a_scratch_register_becomes_a_constant() {
        let source = asm(r#""{ .reg .pred p; setp p, %0; mma p; }" :: "r"(x)"#);
        offers(simplify, &source, &asm(r#""{ mma 1; }""#));
    }

    #[test]
    fn without_an_assembler_declarations_labels_and_braces_stay() {
        let source = asm(r#""{.reg .f16 low,high; again: { mov {low,high},%0; } bra again;}" :: "r"(0)"#);
        let without_jump = asm(r#""{.reg .f16 low,high; again: { mov {low,high},%0; } }" :: "r"(0)"#);
        check(trim, &source, &[&source, &without_jump]);
    }
}
