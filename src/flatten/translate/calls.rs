//! Translates calls: of flattened functions, of the prelude's, of built-in ones, and through pointers.

use anyhow::{Result, bail, ensure};

use super::scope::{Scope, Signature};
use super::signature::member_name;
use crate::flatten::program::{Builtin, Function, Instruction, Operand, Operation, ValueId};
use crate::flatten::source::{Action, CType, Expression, Shape};
use crate::flatten::symbols;

impl Scope<'_> {
    pub fn call(&mut self, instruction: &Instruction) -> Result<()> {
        let Instruction { results, operands, .. } = instruction;
        let declared = results.first().map_or(CType::Void, |&result| self.file.type_of(result));
        // What a function returns is cast if it is a pointer, since the IR does not say to what.
        let returned =
            if matches!(declared, CType::Pointer(_)) { CType::Void.pointer() } else { declared.clone() };
        let (callee, arguments) = if let Operation::Builtin(builtin) = &instruction.operation {
            self.of_builtin(builtin, operands)
        } else if let Some(function) = self.file.program.function_at(operands[0]) {
            match self.file.signatures.get(&function.address) {
                Some(signature) => return self.of_flattened(function, signature, instruction),
                None => self.of_prelude(function, &operands[1..]),
            }
        } else {
            self.through_pointer(operands, &returned)
        };
        ensure!(results.len() <= 1, "{callee} returns a struct");
        let call = Expression::new(Shape::Call(Box::new(callee), arguments), returned);
        self.finish_call(call.to(&declared), results);
        Ok(())
    }

    fn finish_call(&mut self, call: Expression, results: &[ValueId]) {
        match results {
            [result] if self.uses.contains_key(result) => self.define(*result, call),
            _ => self.push(Action::Evaluate(if let Shape::Cast(inner) = call.shape { *inner } else { call })),
        }
    }

    fn of_flattened(
        &mut self,
        function: &Function,
        signature: &Signature,
        instruction: &Instruction,
    ) -> Result<()> {
        if instruction.operands.len() <= signature.parameters.len()
            || instruction.results.len() != function.results.len()
        {
            bail!("{} is called with another type than it has", signature.name);
        }
        let mut arguments = Vec::new();
        for (index, &operand) in instruction.operands[1..].iter().enumerate() {
            let argument = self.operand(operand);
            arguments.push(match signature.parameters.get(index) {
                Some(ty) if function.parameters[index].by_value.is_some() => {
                    argument.to(&ty.clone().pointer()).dereferenced()
                }
                Some(ty) => argument.assigned_to(ty),
                None => argument,
            });
        }
        let callee = Expression::name(&signature.name, CType::Void);
        let call = Expression::new(Shape::Call(Box::new(callee), arguments), signature.result.clone());
        if signature.members.is_empty() {
            self.finish_call(call, &instruction.results);
            return Ok(());
        }
        let whole = self.new_variable("result", signature.result.clone());
        self.assign(whole.clone(), call);
        for (index, (&result, ty)) in instruction.results.iter().zip(&signature.members).enumerate() {
            let member = Shape::Member(Box::new(whole.clone()), member_name(index));
            self.expressions.insert(result, Expression::new(member, ty.clone()));
        }
        Ok(())
    }

    /// Arguments are cast to the types of the parameters where that picks the overload, or C++ would refuse them.
    fn of_prelude(&self, function: &Function, operands: &[Operand]) -> (Expression, Vec<Expression>) {
        let name = &self.file.program.values[function.address].name;
        let overloads = &self.file.setting.prototypes[&name.as_str().into()];
        let is_overloaded = overloads.iter().any(|overload| *overload != overloads[0]);
        let parameters = symbols::parameter_types(&function.symbol).unwrap_or_else(|| overloads[0].clone());
        let mut arguments = Vec::new();
        for (index, &operand) in operands.iter().enumerate() {
            let argument = self.operand(operand);
            // The further arguments of a function such as `printf` have no type to be cast to.
            let Some(parameter) = parameters.get(index).filter(|parameter| *parameter != "...") else {
                arguments.push(argument);
                continue;
            };
            let wanted = normalised(parameter);
            let converts_by_itself = !is_overloaded && (argument.ty.is_number() || wanted == "void*");
            arguments.push(if converts_by_itself {
                argument.unwidened()
            } else if wanted == normalised(&argument.ty.to_string()) {
                argument
            } else {
                argument.to(&CType::Named(parameter.clone()))
            });
        }
        (Expression::name(name, CType::Void), arguments)
    }

    /// `__builtin_sqrtf` is written `sqrtf` where the prelude declares that.
    fn of_builtin(&self, builtin: &Builtin, operands: &[Operand]) -> (Expression, Vec<Expression>) {
        let short_name = builtin.name.trim_start_matches("__builtin_");
        let is_declared = self.file.setting.prototypes.contains_key(&short_name.into());
        let mut arguments: Vec<_> =
            operands.iter().map(|&operand| self.operand(operand).unwidened()).collect();
        if let Some(pointee) = builtin.pointee.map(CType::of) {
            arguments[0] = arguments[0].clone().to(&pointee.clone().pointer());
            for argument in arguments[1..].iter_mut().filter(|argument| !argument.ty.is_number()) {
                *argument = argument.clone().to(&pointee);
            }
        }
        (Expression::name(if is_declared { short_name } else { &builtin.name }, CType::Void), arguments)
    }

    fn through_pointer(&self, operands: &[Operand], returned: &CType) -> (Expression, Vec<Expression>) {
        let arguments: Vec<_> = operands[1..].iter().map(|&operand| self.operand(operand)).collect();
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty.to_string()).collect();
        let pointer = CType::Named(format!("{returned} (*)({})", types.join(", ")));
        (self.operand(operands[0]).to(&pointer), arguments)
    }
}

/// A spelling under which two types are the same if one converts to the other by adding qualifiers.
fn normalised(ty: &str) -> String {
    let unqualified = ["const", "volatile", "__restrict__", "__restrict", " "]
        .iter()
        .fold(ty.to_owned(), |ty, word| ty.replace(word, ""));
    unqualified.replace("unsignedint", "unsigned")
}
