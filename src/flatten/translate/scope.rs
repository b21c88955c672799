//! What is known while the body of one function is translated.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use ustr::Ustr;

use super::folding::folded_values;
use super::names::Names;
use crate::flatten::source_line::SourceLine;

use crate::flatten::pointers::Pointers;
use crate::flatten::program::{Extent, Function, Operand, Program, ValueId};
use crate::flatten::setting::Setting;
use crate::flatten::simplify::count_uses;
use crate::flatten::source::{Action, CType, Expression, Shape, Statement, Variable};

/// The name and the types by which a flattened function is called.
pub struct Signature {
    pub name: Ustr,
    pub result: CType,
    /// The types of the members of `result`, if the function returns several values.
    pub members: Vec<CType>,
    pub parameters: Vec<CType>,
}

/// What all functions share.
pub struct FileScope<'a> {
    pub program: &'a Program,
    pub setting: &'a Setting,

    pub pointers: Pointers,
    /// By the address of the function. Those of the prelude have none.
    pub signatures: FxHashMap<ValueId, Signature>,
    /// The expression for the address of each global and function.
    pub addresses: FxHashMap<ValueId, Expression>,
}

pub struct Scope<'a> {
    pub file: &'a FileScope<'a>,
    pub function: &'a Function,
    pub names: Names,
    pub folded: FxHashSet<ValueId>,
    /// How often each value is used, if at all.
    pub uses: FxHashMap<ValueId, usize>,
    /// How to write each value that has been met: a variable, or the whole expression if it is folded.
    pub expressions: FxHashMap<ValueId, Expression>,
    /// The variables that are still to be declared.
    pub variables: BTreeMap<Ustr, CType>,
    /// The declarations of the locals that live in memory.
    pub arrays: Vec<Statement>,
    /// The statements of the block that is being translated.
    pub statements: Vec<Statement>,
    pub line: Option<SourceLine>,
}

impl FileScope<'_> {
    pub fn type_of(&self, value: ValueId) -> CType {
        self.pointers.type_of(value, self.program)
    }

    /// An object of the size given, made of what `address` points to, and the expression for that address.
    pub fn storage(&self, address: ValueId, name: Ustr, extent: Extent) -> (Variable, Expression) {
        let guess = self.type_of(address).element().cloned().unwrap_or(CType::CHAR);
        let element =
            if guess.size().is_some_and(|size| extent.size % size == 0) { guess } else { CType::CHAR };
        let element_size = element.size().unwrap_or(1);
        let mut variable = Variable::scalar(name, element.clone());
        if extent.alignment > element_size {
            variable.specifiers = format!("alignas({}) ", extent.alignment);
        }
        if extent.size == element_size {
            return (variable, Expression::name(&name, element).address());
        }
        variable.bounds =
            if extent.size == 0 { "[]".to_owned() } else { format!("[{}]", extent.size / element_size) };
        (variable, Expression::name(&name, element.pointer()))
    }
}

impl<'a> Scope<'a> {
    pub fn new(file: &'a FileScope<'a>, function: &'a Function, names: Names) -> Self {
        Self {
            file,
            function,
            names,
            folded: folded_values(function, file.program),
            uses: count_uses(function),
            expressions: FxHashMap::default(),
            variables: BTreeMap::new(),
            arrays: Vec::new(),
            statements: Vec::new(),
            line: None,
        }
    }

    pub fn operand(&self, operand: Operand) -> Expression {
        match operand {
            Operand::Integer(number, ty) => Expression::integer(number).to(&CType::of(ty)),
            Operand::Real(number, ty) => Expression::new(Shape::Real(number), CType::of(ty)),
            Operand::Value(value) => match self.expressions.get(&value).or(self.file.addresses.get(&value)) {
                Some(expression) => expression.clone(),
                // Only code that cannot be reached uses a value before it is defined.
                None => Expression::integer(0).to(&self.file.type_of(value)),
            },
        }
    }

    pub fn push(&mut self, action: Action) {
        self.statements.push(Statement { action, line: self.line });
    }

    pub fn assign(&mut self, target: Expression, value: Expression) {
        let value = value.assigned_to(&target.ty);
        self.push(Action::Assign(target, value));
    }

    /// Makes `expression` the way to write `value`, through a variable unless the value is folded.
    pub fn define(&mut self, value: ValueId, expression: Expression) {
        if self.folded.contains(&value) {
            self.expressions.insert(value, expression);
        } else {
            let variable = self.variable_for(value, expression.ty.clone());
            self.assign(variable, expression);
        }
    }

    pub fn variable_for(&mut self, value: ValueId, ty: CType) -> Expression {
        let variable = self.new_variable(&self.file.program.values[value].name, ty);
        self.expressions.insert(value, variable.clone());
        variable
    }

    pub fn new_variable(&mut self, wish: &str, ty: CType) -> Expression {
        let name = self.names.fresh(wish);
        self.variables.insert(name, ty.clone());
        Expression::name(&name, ty)
    }
}
