//! Translates inline assembly from LLVM's spelling back to that of the source.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::{Captures, Regex};

use super::scope::Scope;
use crate::flatten::program::{Assembly, Operand, ValueId};
use crate::flatten::source::{Action, AssemblyOperand, CType, Expression, string_literal};

/// clang adds these to every statement for x86.
const IMPLIED_CLOBBERS: [&str; 3] = ["dirflag", "fpsr", "flags"];

impl Scope<'_> {
    pub fn assembly(&mut self, assembly: &Assembly, results: &[ValueId], operands: &[Operand]) -> Result<()> {
        let mut results = results.iter();
        let mut operands = operands.iter();
        let mut outputs = Vec::new();
        let mut inputs = Vec::new();
        let mut clobbers = Vec::new();
        for constraint in assembly.constraints.split(',').filter(|constraint| !constraint.is_empty()) {
            if let Some(clobber) = constraint.strip_prefix('~') {
                clobbers.push(clobber.trim_matches(['{', '}']).to_owned());
                continue;
            }
            let is_output = constraint.starts_with('=');
            let is_in_memory = constraint.contains('*');
            let value = if is_output && !is_in_memory {
                let result = *results.next().context("an output of `asm` has no result")?;
                self.variable_for(result, self.file.type_of(result))
            } else {
                let operand = self.operand(*operands.next().context("an input of `asm` has no operand")?);
                as_input(operand, is_in_memory)
            };
            let list = if is_output { &mut outputs } else { &mut inputs };
            list.push(AssemblyOperand { constraint: source_constraint(constraint), value });
        }
        self.merge_tied_inputs(&mut outputs, &mut inputs);
        clobbers.retain(|clobber| !IMPLIED_CLOBBERS.contains(&clobber.as_str()));

        let is_extended = !(outputs.is_empty() && inputs.is_empty() && clobbers.is_empty());
        let template = string_literal(source_template(&assembly.template, is_extended).as_bytes());
        let head = format!("asm{}({template}", if assembly.is_volatile { " volatile" } else { "" });
        self.push(Action::Assembly { head, outputs, inputs, clobbers });
        Ok(())
    }

    /// clang writes `"+r"(x)` as an output, and an input at the very end that is tied to it by its number.
    fn merge_tied_inputs(&mut self, outputs: &mut [AssemblyOperand], inputs: &mut Vec<AssemblyOperand>) {
        let tied_to = |input: &AssemblyOperand| input.constraint.parse::<usize>().ok();
        let first_tied = inputs.iter().rposition(|input| tied_to(input).is_none()).map_or(0, |last| last + 1);
        for input in inputs.split_off(first_tied) {
            if let Some(output) = tied_to(&input).and_then(|number| outputs.get_mut(number)) {
                output.constraint = output.constraint.replacen('=', "+", 1);
                self.assign(output.value.clone(), input.value);
            }
        }
    }
}

/// nvcc compares the size of an operand with its constraint, so every operand keeps its exact type.
fn as_input(operand: Expression, is_in_memory: bool) -> Expression {
    match operand.ty {
        _ if is_in_memory => operand.dereferenced(),
        CType::Bool => operand.to(&CType::INT),
        CType::Pointer(_) if operand.as_integer().is_some() => operand.to(&CType::LONG),
        _ => operand,
    }
}

fn source_constraint(constraint: &str) -> String {
    const SPELLINGS: [(&str, &str); 9] = [
        ("*", ""),
        ("|", ","),
        ("^", ""),
        ("{ax}", "a"),
        ("{bx}", "b"),
        ("{cx}", "c"),
        ("{dx}", "d"),
        ("{si}", "S"),
        ("{di}", "D"),
    ];
    SPELLINGS.iter().fold(constraint.to_owned(), |text, (llvm, source)| text.replace(llvm, source))
}

/// A statement without operands is not searched for `%`, so there it needs no escape.
fn source_template(template: &str, is_extended: bool) -> String {
    static SPECIAL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"%|\$(?:(\d+)|\{(\d+):(\w+)\}|\{:uid\}|[$(|)])").expect("valid"));
    let respell = |found: &Captures| match &found[0] {
        "%" if is_extended => "%%".to_owned(),
        "%" => "%".to_owned(),
        "$$" => "$".to_owned(),
        "$(" => "{".to_owned(),
        "$|" => "|".to_owned(),
        "$)" => "}".to_owned(),
        "${:uid}" => "%=".to_owned(),
        _ if found.get(1).is_some() => format!("%{}", &found[1]),
        _ => format!("%{}{}", &found[3], &found[2]),
    };
    SPECIAL.replace_all(template, respell).into_owned()
}
