//! Collects the lowered instructions of one function, and gives its values and symbols their numbers.

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use super::cursor::bare_name;
use super::layout::Layout;
use super::module::Module;
use crate::flatten::program::{BlockId, Instruction, Operand, Operation, Program, Sign, Type, ValueId};
use crate::flatten::source_line::SourceLine;

/// The program so far, with the symbols that it mentions.
#[derive(Clone, Default)]
pub struct Linked<'a> {
    pub program: Program,
    addresses: FxHashMap<&'a str, ValueId>,
    /// The functions that are mentioned, but have not been read yet.
    pub unread: Vec<(&'a str, ValueId)>,
}

impl<'a> Linked<'a> {
    pub fn address_of(&mut self, symbol: &'a str, module: &Module<'a>) -> Result<ValueId> {
        let symbol = module.aliases.get(symbol).copied().unwrap_or(symbol);
        if let Some(&address) = self.addresses.get(symbol) {
            return Ok(address);
        }
        let function = module.functions.get(symbol);
        let text = function.map(|function| function.header).or(module.variables.get(symbol).copied());
        let name = module.source_name(symbol, text.with_context(|| format!("unknown symbol {symbol}"))?);
        let address = self.program.add_value(Type::POINTER, &name);
        self.addresses.insert(symbol, address);
        if function.is_some() {
            self.unread.push((symbol, address));
        } else {
            self.program.globals.push(module.global(symbol, address)?);
        }
        Ok(address)
    }
}

pub struct Builder<'a, 'b> {
    pub module: &'b Module<'a>,
    pub linked: &'b mut Linked<'a>,
    /// The scalars of each local name.
    pub locals: FxHashMap<&'a str, Vec<ValueId>>,
    pub labels: FxHashMap<&'a str, BlockId>,
    /// The instructions of the block that is being read.
    pub instructions: Vec<Instruction>,
    /// What constant expressions are lowered to. They go first in the entry block, since a phi can use one.
    pub constants: Vec<Instruction>,
    /// The line of the instruction that is being read.
    pub line: Option<SourceLine>,
}

impl<'a> Builder<'a, '_> {
    /// The values that a local name stands for. It may be used before it is defined.
    pub fn local(&mut self, name: &'a str, types: &[Type]) -> Vec<ValueId> {
        let program = &mut self.linked.program;
        let create = || types.iter().map(|&ty| program.add_value(ty, bare_name(name))).collect();
        self.locals.entry(name).or_insert_with(create).clone()
    }

    pub fn type_of(&self, operand: Operand) -> Type {
        self.linked.program.type_of(operand)
    }

    /// Adds an instruction with one result.
    pub fn compute(&mut self, ty: Type, operation: Operation, operands: &[Operand]) -> Operand {
        self.emit(&[ty], operation, operands)[0]
    }

    pub fn emit(&mut self, types: &[Type], operation: Operation, operands: &[Operand]) -> Vec<Operand> {
        let results: Vec<_> = types.iter().map(|&ty| self.linked.program.add_value(ty, "")).collect();
        let as_operands = results.iter().copied().map(Operand::Value).collect();
        self.instructions.push(Instruction {
            results,
            operation,
            operands: operands.to_vec(),
            line: self.line,
        });
        as_operands
    }

    pub fn binary(&mut self, left: Operand, operator: &'static str, sign: Sign, right: Operand) -> Operand {
        let is_comparison = matches!(operator, "==" | "!=" | "<" | "<=" | ">" | ">=");
        let ty = if is_comparison { Type::BOOL } else { self.type_of(left) };
        self.compute(ty, Operation::Binary(operator, sign), &[left, right])
    }

    pub fn select(&mut self, condition: Operand, chosen: Operand, otherwise: Operand) -> Operand {
        self.compute(self.type_of(chosen), Operation::Select, &[condition, chosen, otherwise])
    }

    pub fn offset(&mut self, address: Operand, offset: i64) -> Operand {
        self.compute(Type::POINTER, Operation::Address { scales: Vec::new(), offset }, &[address])
    }

    /// One lane of a vector. A scalar is the same in every lane.
    pub fn lane(&mut self, vector: Operand, index: u32) -> Operand {
        let ty = self.type_of(vector);
        if ty.lanes.is_none() {
            return vector;
        }
        self.compute(ty.lane(), Operation::Lane, &[vector, Operand::Integer(index.into(), Type::INT)])
    }

    pub fn vector(&mut self, lanes: &[Operand]) -> Operand {
        let ty = Type { lanes: Some(lanes.len() as u32), ..self.type_of(lanes[0]) };
        self.compute(ty, Operation::Vector, lanes)
    }

    /// Applies an operation on scalars to each lane of the operands, or just once if they are scalars.
    pub fn lanewise(
        &mut self,
        operands: &[Operand],
        operation: impl Fn(&mut Self, &[Operand]) -> Result<Operand>,
    ) -> Result<Operand> {
        let Some(count) = operands.iter().find_map(|&operand| self.type_of(operand).lanes) else {
            return operation(self, operands);
        };
        let mut lanes = Vec::new();
        for index in 0..count {
            let scalars: Vec<_> = operands.iter().map(|&operand| self.lane(operand, index)).collect();
            lanes.push(operation(self, &scalars)?);
        }
        Ok(self.vector(&lanes))
    }
}

pub fn leaf_types(layout: &Layout) -> Result<Vec<Type>> {
    Ok(layout.leaves()?.iter().map(|leaf| leaf.ty).collect())
}
