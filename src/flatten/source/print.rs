//! Prints statements, one to a line, and remembers which of the user's lines each comes from.

use std::collections::BTreeSet;

use super::expression::string_literal;
use super::{Action, AssemblyOperand, CType, Expression, Loop, Shape, Statement};
use crate::flatten::source_line::SourceLine;

pub struct Line {
    /// Without indentation.
    pub text: String,
    /// The line that it comes from.
    pub origin: Option<SourceLine>,
}

#[derive(Default)]
pub struct Listing {
    pub lines: Vec<Line>,
}

impl Listing {
    pub fn line(&mut self, text: impl Into<String>, origin: Option<SourceLine>) {
        self.lines.push(Line { text: text.into(), origin });
    }

    pub fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            self.statement(statement);
        }
    }

    /// Puts a `typedef` for each of `vectors` that the text names at the top.
    pub fn define_vectors(&mut self, vectors: &BTreeSet<CType>) {
        for vector in vectors {
            let name = vector.to_string();
            if let (Some(lane), Some(size)) = (vector.element(), vector.size())
                && self.lines.iter().any(|line| line.text.contains(&name))
            {
                let text = format!("typedef {lane} {name} __attribute__((vector_size({size})));");
                self.lines.insert(0, Line { text, origin: None });
            }
        }
    }

    fn statement(&mut self, statement: &Statement) {
        let origin = statement.line;
        match &statement.action {
            Action::If(condition, then, otherwise) if otherwise.is_empty() => {
                self.governed(&format!("if ({condition})"), then, origin);
            }
            Action::If(condition, then, otherwise) => {
                self.line(format!("if ({condition}) {{"), origin);
                self.statements(then);
                self.line("} else {", None);
                self.statements(otherwise);
                self.line("}", None);
            }
            Action::Loop(repeated) => self.governed(&loop_head(repeated), &repeated.body, origin),
            Action::Switch(value, arms) => {
                self.line(format!("switch ({value}) {{"), origin);
                for arm in arms {
                    let labels: Vec<_> = arm
                        .cases
                        .iter()
                        .map(|&case| format!("case {}:", Expression::integer(case)))
                        .collect();
                    let labels = if labels.is_empty() { "default:".to_owned() } else { labels.join(" ") };
                    self.line(labels + " {", None);
                    self.statements(&arm.body);
                    if !arm.body.last().is_some_and(Statement::jumps) {
                        self.line("break;", None);
                    }
                    self.line("}", None);
                }
                self.line("}", None);
            }
            _ => self.line(simple(statement) + ";", origin),
        }
    }

    /// A body of one simple statement needs no braces.
    fn governed(&mut self, head: &str, body: &[Statement], origin: Option<SourceLine>) {
        if let [only] = body
            && only.blocks().is_empty()
            && !matches!(only.action, Action::Declare(..))
        {
            return self.line(format!("{head} {};", simple(only)), only.line.or(origin));
        }
        self.line(format!("{head} {{"), origin);
        self.statements(body);
        self.line("}", None);
    }
}

fn loop_head(repeated: &Loop) -> String {
    let part = |statements: &[Statement]| statements.first().map(simple).unwrap_or_default();
    match &repeated.condition {
        None => "for (;;)".to_owned(),
        Some(condition) if repeated.step.is_empty() => format!("while ({condition})"),
        Some(condition) => format!("for ({}; {condition}; {})", part(&repeated.start), part(&repeated.step)),
    }
}

/// The text of a statement that holds no other, without its semicolon.
fn simple(statement: &Statement) -> String {
    match &statement.action {
        Action::Declare(variable, None) => variable.declaration(),
        Action::Declare(variable, Some(value)) => format!("{} = {value}", variable.declaration()),
        Action::Assign(target, value) => assignment(target, value),
        Action::Evaluate(value) => value.to_string(),
        Action::Assembly { head, outputs, inputs, clobbers } => {
            let clobbers: Vec<_> =
                clobbers.iter().map(|clobber| string_literal(clobber.as_bytes())).collect();
            let sections = [operand_list(outputs), operand_list(inputs), clobbers.join(", ")];
            let used = sections.iter().rposition(|section| !section.is_empty()).map_or(0, |last| last + 1);
            let sections: String = sections[..used].iter().map(|section| format!(" : {section}")).collect();
            format!("{head}{sections})")
        }
        Action::Break => "break".to_owned(),
        Action::Continue => "continue".to_owned(),
        Action::Return(None) => "return".to_owned(),
        Action::Return(Some(value)) => format!("return {value}"),
        Action::Unreachable => "__builtin_unreachable()".to_owned(),
        Action::If(..) | Action::Loop(_) | Action::Switch(..) => unreachable!("these hold other statements"),
    }
}

fn assignment(target: &Expression, value: &Expression) -> String {
    if let Shape::Binary(operator @ ("+" | "-" | "*" | "/" | "%" | "&" | "|" | "^" | "<<" | ">>"), parts) =
        &value.shape
        && parts[0] == *target
    {
        return match (*operator, parts[1].as_integer()) {
            ("+" | "-", Some(1)) => format!("{operator}{operator}{target}"),
            _ => format!("{target} {operator}= {}", parts[1]),
        };
    }
    format!("{target} = {value}")
}

fn operand_list(operands: &[AssemblyOperand]) -> String {
    let spelled: Vec<_> =
        operands.iter().map(|operand| format!("\"{}\"({})", operand.constraint, operand.value)).collect();
    spelled.join(", ")
}
