//! Translates one instruction that neither starts nor ends a block.

use anyhow::{Result, bail};

use super::scope::Scope;
use crate::flatten::program::{Extent, Instruction, Operand, Operation, Scalar, Sign, Type};
use crate::flatten::source::{Action, CType, Expression, Shape, Statement};

impl Scope<'_> {
    pub fn instruction(&mut self, instruction: &Instruction) -> Result<()> {
        let Instruction { results, operands, .. } = instruction;
        self.line = instruction.line;
        let declared = results.first().map_or(CType::Void, |&result| self.file.type_of(result));
        let expression = match &instruction.operation {
            Operation::Binary(operator, sign) => self.binary(operands[0], operator, *sign, operands[1]),
            Operation::Negate => self.operand(operands[0]).prefixed("-"),
            Operation::Convert(sign) => {
                self.conversion(operands[0], *sign, self.file.program.values[results[0]].ty, &declared)
            }
            Operation::Reinterpret => {
                Expression::new(Shape::BitCast(Box::new(self.operand(operands[0]))), declared)
            }
            Operation::Select => {
                let [chosen, otherwise] = self.of_one_type(operands[1], Sign::Either, operands[2]);
                self.operand(operands[0]).to(&CType::Bool).choosing(chosen, otherwise)
            }
            Operation::Address { scales, offset } => self.address(operands, scales, *offset),
            Operation::Load { is_volatile } => self.object_at(operands[0], &declared, *is_volatile),
            Operation::Store { is_volatile } => {
                let value = self.operand(operands[1]);
                let target = self.object_at(operands[0], &value.ty, *is_volatile);
                self.assign(target, value);
                return Ok(());
            }
            Operation::Local(extent) => {
                let name = self.names.fresh(&self.file.program.values[results[0]].name);
                let (variable, address) =
                    self.file.storage(results[0], name, Extent { size: extent.size.max(1), ..*extent });
                let zero =
                    variable.bounds.is_empty().then(|| Expression::integer(0).assigned_to(&variable.ty));
                self.arrays.push(Statement { action: Action::Declare(variable, zero), line: self.line });
                self.expressions.insert(results[0], address);
                return Ok(());
            }
            Operation::Register(name) => Expression::name(name, CType::INT.with_sign(name == "warpSize")),
            Operation::Lane => {
                self.operand(operands[0]).at(self.operand(operands[1]).unwidened()).to(&declared)
            }
            Operation::Vector => {
                let lane = declared.element().cloned().unwrap_or(CType::INT);
                let lanes = operands.iter().map(|&operand| self.operand(operand).to(&lane));
                Expression::new(Shape::List(lanes.collect()), declared)
            }
            Operation::Call | Operation::Builtin(_) => return self.call(instruction),
            Operation::Assembly(assembly) => return self.assembly(assembly, results, operands),
            other => bail!("{other:?} stands in the middle of a block"),
        };
        self.define(results[0], expression);
        Ok(())
    }

    fn binary(&self, left: Operand, operator: &'static str, sign: Sign, right: Operand) -> Expression {
        if matches!((left, operator), (Operand::Integer(0, _), "-")) {
            return self.operand(right).prefixed("-");
        }
        let [left, right] = self.of_one_type(left, sign, right);
        left.binary(operator, right)
    }

    /// Where the sign makes no difference, it is the one that needs no cast.
    fn of_one_type(&self, left: Operand, sign: Sign, right: Operand) -> [Expression; 2] {
        let both = [self.operand(left), self.operand(right)];
        let leading = both.iter().find(|operand| operand.as_integer().is_none()).unwrap_or(&both[0]);
        let ty = match sign {
            Sign::Either => leading.ty.with_sign(!both.iter().any(|operand| operand.ty.is_unsigned())),
            _ => leading.ty.with_sign(sign == Sign::Signed),
        };
        both.map(|operand| operand.to(&ty))
    }

    fn conversion(&self, source: Operand, sign: Sign, target: Type, declared: &CType) -> Expression {
        let mut value = self.operand(source);
        let source = self.file.program.type_of(source);
        if source.scalar == Scalar::Pointer || target.scalar == Scalar::Pointer {
            return if source.scalar == target.scalar { value } else { value.to(&CType::LONG).to(declared) };
        }
        if sign != Sign::Either {
            let ty = value.ty.with_sign(sign == Sign::Signed);
            value = value.to(&ty);
        }
        match target.scalar {
            Scalar::Integer(_) if source == Type::BOOL && sign == Sign::Signed => {
                value.to(declared).prefixed("-")
            }
            // C++ has no integer of this width, so the bits above it are cleared in a wider one.
            Scalar::Integer(bits)
                if i64::from(bits) != target.size() * 8 && matches!(value.ty, CType::Integer { .. }) =>
            {
                let mask = Expression::integer((1 << bits) - 1).to(&value.ty);
                value.binary("&", mask).to(declared)
            }
            _ if matches!(value.ty, CType::Real(_)) => value.to(&declared.with_sign(sign != Sign::Unsigned)),
            _ => value.to(declared),
        }
    }
}
