//! The statements of flattened code.

use ustr::Ustr;

use super::{CType, Expression};
use crate::flatten::source_line::SourceLine;

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub action: Action,
    /// The line that it comes from.
    pub line: Option<SourceLine>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Declare(Variable, Option<Expression>),
    /// The target and the value.
    Assign(Expression, Expression),
    Evaluate(Expression),
    Assembly {
        head: String,
        outputs: Vec<AssemblyOperand>,
        inputs: Vec<AssemblyOperand>,
        clobbers: Vec<String>,
    },
    If(Expression, Vec<Statement>, Vec<Statement>),
    Loop(Loop),
    Switch(Expression, Vec<Arm>),
    Break,
    Continue,
    Return(Option<Expression>),
    Unreachable,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// Such as `__shared__ `, with a space after each word.
    pub specifiers: String,
    pub ty: CType,
    pub name: Ustr,
    /// Such as `[4]`, for an array.
    pub bounds: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AssemblyOperand {
    pub constraint: String,
    pub value: Expression,
}

/// The start and the step are each one statement or none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Loop {
    pub start: Vec<Statement>,
    pub condition: Option<Expression>,
    pub step: Vec<Statement>,
    pub body: Vec<Statement>,
}

/// An arm without cases is the default. No arm falls through to the next.
#[derive(Clone, Debug, PartialEq)]
pub struct Arm {
    pub cases: Vec<i128>,
    pub body: Vec<Statement>,
}

impl Variable {
    pub fn scalar(name: Ustr, ty: CType) -> Self {
        Self { specifiers: String::new(), ty, name, bounds: String::new() }
    }

    pub fn declaration(&self) -> String {
        format!("{}{}{}", self.specifiers, self.ty.declaring(&self.name), self.bounds)
    }
}

impl From<Action> for Statement {
    fn from(action: Action) -> Self {
        Self { action, line: None }
    }
}

impl Statement {
    /// The expressions of the statement itself, without those of the statements inside it.
    pub fn expressions(&self) -> Vec<&Expression> {
        match &self.action {
            Action::Declare(_, value) | Action::Return(value) => value.iter().collect(),
            Action::Assign(target, value) => vec![target, value],
            Action::Evaluate(value) | Action::If(value, ..) | Action::Switch(value, _) => vec![value],
            Action::Assembly { outputs, inputs, .. } => {
                outputs.iter().chain(inputs).map(|operand| &operand.value).collect()
            }
            Action::Loop(repeated) => repeated.condition.iter().collect(),
            Action::Break | Action::Continue | Action::Unreachable => Vec::new(),
        }
    }

    pub fn blocks(&self) -> Vec<&Vec<Statement>> {
        match &self.action {
            Action::If(_, then, otherwise) => vec![then, otherwise],
            Action::Loop(Loop { start, step, body, .. }) => vec![start, step, body],
            Action::Switch(_, arms) => arms.iter().map(|arm| &arm.body).collect(),
            _ => Vec::new(),
        }
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Vec<Statement>> {
        match &mut self.action {
            Action::If(_, then, otherwise) => vec![then, otherwise],
            Action::Loop(Loop { start, step, body, .. }) => vec![start, step, body],
            Action::Switch(_, arms) => arms.iter_mut().map(|arm| &mut arm.body).collect(),
            _ => Vec::new(),
        }
    }

    /// Calls `visit` on every expression in the statement, however deep.
    pub fn walk(&self, visit: &mut dyn FnMut(&Expression)) {
        for expression in self.expressions() {
            expression.walk(visit);
        }
        for inner in self.blocks().into_iter().flatten() {
            inner.walk(visit);
        }
    }

    pub fn mentions(&self, name: Ustr) -> bool {
        let mut is_found = false;
        self.walk(&mut |expression| is_found |= expression.as_name() == Some(name));
        is_found
    }

    /// Whether control never goes on to the next statement.
    pub fn jumps(&self) -> bool {
        matches!(self.action, Action::Break | Action::Continue | Action::Return(_) | Action::Unreachable)
    }
}
