//! Trims inline `asm` by instruction and by operand.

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
/// Comments, white space, and the escapes for a new line and a tab.
static SPACE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?://.*?(?:\\n|$)|\\[nt]|\s)+").expect("valid"));

/// Proposes shorter forms of each `asm` statement.
pub fn trim(view: &View, edits: &mut Vec<Edit>) {
    for assembly in view.statements.iter().filter_map(|statement| Assembly::parse(view, statement)) {
        for text in assembly.shorter_texts(view) {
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

    /// The texts to try. The first is unchanged, since rebuilding alone drops clobbers and unused operands.
    fn shorter_texts(&self, view: &View) -> Vec<String> {
        let text = &self.text;
        let mut texts = vec![text.clone()];
        let instructions: Vec<Span> = INSTRUCTION.find_iter(text).map(|found| found.range()).collect();
        let group_size = instructions.len().div_ceil(MAX_EDITS).max(1);
        for run in instructions.chunks(group_size) {
            texts.push(without(text, run));
        }
        if let Some(inner) = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            texts.push(inner.trim().to_owned());
        }
        for register in REGISTER.captures_iter(text).take(MAX_EDITS) {
            texts.extend(without_register(text, &instructions, &register[1]));
        }
        for index in 0..self.operands.len() {
            for stand_in in self.stand_ins(view, index) {
                let replacement = |other| if other == index { Some(stand_in.clone()) } else { None };
                texts.push(with_references_replaced(text, replacement));
            }
        }
        texts
    }

    /// What the text could say in place of one operand: a constant, or an earlier operand of its class.
    fn stand_ins(&self, view: &View, index: usize) -> Vec<String> {
        let operand = &self.operands[index];
        let class = operand.register_class(view);
        let mut stand_ins = Vec::new();
        if index >= self.outputs {
            stand_ins.extend(operand.literal(view).map(String::from));
            let constants = if matches!(class, "f" | "d") { ["0.0", "1.0"] } else { ["0", "1"] };
            stand_ins.extend(constants.map(String::from));
        }
        // A register that is only written holds nothing to read, so it cannot stand in for one that is read.
        let can_stand_in = |other: &Operand| {
            other.register_class(view) == class && (other.is_read(view) || !operand.is_read(view))
        };
        if let Some(earlier) = self.operands[..index].iter().position(can_stand_in) {
            stand_ins.push(format!("%{earlier}"));
        }
        stand_ins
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

    #[track_caller]
    fn trims(before: &str, after: &str) {
        offers(trim, &format!("void f() {{ asm({before}); }}"), &format!("void f() {{ asm({after}); }}"));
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
    fn an_input_never_becomes_an_unset_output() {
        let asm = |inside: &str| format!("void f() {{ asm({inside}); }}");
        check(
            trim,
            &asm(r#""%0 %1" : "=r"(x) : "r"(y)"#),
            &[
                &asm(r#""%0 %1" : "=r"(x) : "r"(y)"#),
                &asm(r#""%0 0" : "=r"(x)"#),
                &asm(r#""%0 1" : "=r"(x)"#),
            ],
        );
    }

    #[test]
    fn a_scratch_register_becomes_a_constant() {
        trims(r#""{ .reg .pred p; setp p, %0; mma p; }" :: "r"(x)"#, r#""{ mma 1; }""#);
    }
}
