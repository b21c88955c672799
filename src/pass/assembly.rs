//! Trims inline `asm` by instruction and operand.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::View;
use super::substitute::comma_separated;
use crate::lang::cpp::Role;
use crate::lang::{Edit, Kind, Span, Token, tokens};

/// Each variant is a copy of the text, so a longer statement loses its instructions in runs.
const MAX_VARIANTS: usize = 100;

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"%%|%(\d+)").expect("valid"));
static INSTRUCTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[.@\w][^;]*;").expect("valid"));
static REGISTER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\.reg\s*\.\w+\s+(\w+)\s*;").expect("valid"));
static SPACE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?://.*?(?:\\n|$)|\\[nt]|\s)+").expect("valid"));

pub struct Assembly {
    pub inside: Span,
    /// The string literals joined, with their escapes as written.
    text: String,
    /// Outputs first, as `%N` counts them.
    pub operands: Vec<Span>,
    pub outputs: usize,
}

pub fn trim(view: &View, edits: &mut Vec<Edit>) {
    for statement in view.statements.iter().filter(|it| it.role == Role::Asm) {
        let Some(assembly) =
            view.find(statement.span.clone(), "(").and_then(|open| Assembly::parse(view, open))
        else {
            continue;
        };
        edits.extend(assembly.variants(view).iter().map(|text| assembly.rebuilt(view, text)));
    }
}

impl Assembly {
    pub fn parse(view: &View, open: usize) -> Option<Self> {
        let inside = view.inside(open);
        let mut sections = vec![inside.clone()];
        for at in view.top_level(inside.clone()).filter(|&at| matches!(view.at(at), ":" | "::")) {
            sections.last_mut()?.end = at;
            sections.extend((view.at(at) == "::").then_some(at..at));
            sections.push(at + 1..inside.end);
        }
        let literals = sections[0].clone().map(|at| view.at(at).strip_prefix('"')?.strip_suffix('"'));
        let text = SPACE.replace_all(&literals.collect::<Option<String>>()?, " ").trim().to_owned();
        let section =
            |index: usize| sections.get(index).map(|span| view.split(span.clone(), ",")).unwrap_or_default();
        let operands = [section(1), section(2)].concat();
        let is_plain = operands.iter().all(|it| view.kind(it.start) == Some(Kind::Quoted));
        is_plain.then(|| Self { inside, text, operands, outputs: section(1).len() })
    }

    fn variants(&self, view: &View) -> Vec<String> {
        let text = &self.text;
        let mut variants = vec![text.clone()];
        let without_all = |spans: &[Span]| {
            let starts = std::iter::once(0).chain(spans.iter().map(|span| span.end));
            let ends = spans.iter().map(|span| span.start).chain([text.len()]);
            starts.zip(ends).map(|(start, end)| text[start..end].trim_start()).collect::<String>()
        };
        let instructions: Vec<Span> = INSTRUCTION.find_iter(text).map(|found| found.range()).collect();
        variants
            .extend(instructions.chunks(instructions.len().div_ceil(MAX_VARIANTS).max(1)).map(without_all));
        if let Some(inner) = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            variants.push(inner.trim().to_owned());
        }
        for register in REGISTER.captures_iter(text).take(MAX_VARIANTS) {
            let Ok(mention) = Regex::new(&format!(r"\b{}\b", &register[1])) else { continue };
            // The last instruction that mentions the register reads a constant; the others go.
            let mut users: Vec<Span> =
                instructions.iter().filter(|&span| mention.is_match(&text[span.clone()])).cloned().collect();
            users.pop();
            variants.push(mention.replace_all(&without_all(&users), "1").into_owned());
        }
        let class = |operand: &Span| view.at(operand.start).trim_matches(['"', '+', '=']);
        for (index, operand) in self.operands.iter().enumerate() {
            let mut stand_ins = Vec::new();
            if index >= self.outputs {
                let is_literal = operand.len() == 4 && view.kind(operand.start + 2) == Some(Kind::Number);
                stand_ins.extend(is_literal.then(|| view.at(operand.start + 2).to_owned()));
                stand_ins.extend(
                    if matches!(class(operand), "f" | "d") { ["0.0", "1.0"] } else { ["0", "1"] }
                        .map(String::from),
                );
            }
            // A register that is only written holds nothing to read.
            let is_read = |operand: &Span| !view.at(operand.start).contains('=');
            let fits = |other: &Span| class(other) == class(operand) && (is_read(other) || !is_read(operand));
            let twin = self.operands[..index].iter().position(fits);
            stand_ins.extend(twin.map(|twin| format!("%{twin}")));
            variants.extend(
                stand_ins
                    .iter()
                    .map(|stand_in| renumbered(text, |it| (it == index).then(|| stand_in.clone()))),
            );
        }
        variants
    }

    /// Writes the statement with this text and only the operands that the text mentions.
    fn rebuilt(&self, view: &View, text: &str) -> Edit {
        let mentioned: Vec<usize> =
            REFERENCE.captures_iter(text).filter_map(|it| it.get(1)?.as_str().parse().ok()).collect();
        let kept: Vec<usize> = (0..self.operands.len()).filter(|index| mentioned.contains(index)).collect();
        let mut text =
            renumbered(text, |index| Some(format!("%{}", kept.iter().position(|&it| it == index)?)));
        if kept.is_empty() {
            text = text.replace("%%", "%");
        }
        let (outputs, inputs) = kept.split_at(kept.partition_point(|&index| index < self.outputs));
        let list = |indices: &[usize]| {
            comma_separated(indices.iter().map(|&index| view.copy(self.operands[index].clone())))
        };
        let lists: Vec<Vec<Token>> = match (outputs, inputs) {
            ([], []) => Vec::new(),
            (_, []) => vec![tokens(":"), list(outputs)],
            ([], _) => vec![tokens("::"), list(inputs)],
            _ => vec![tokens(":"), list(outputs), tokens(":"), list(inputs)],
        };
        Edit::replacing(self.inside.clone(), [tokens(&format!("\"{text}\"")), lists.concat()].concat())
    }
}

fn renumbered(text: &str, replacement: impl Fn(usize) -> Option<String>) -> String {
    let replace = |found: &Captures| {
        let index = found.get(1).and_then(|digits| digits.as_str().parse().ok());
        index.and_then(&replacement).unwrap_or_else(|| found[0].to_owned())
    };
    REFERENCE.replace_all(text, replace).into_owned()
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
