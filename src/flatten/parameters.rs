//! Replaces a struct that an entry point only reads by one parameter for each member that it reads.
//!
//! That is what turns a functor, a view or the closure of a lambda into plain pointers and numbers.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::program::{Function, Operand, Operation, Parameter, Program, Role, Type, Value, ValueId};

/// Leaves copies behind, so the program has to be simplified afterwards.
pub fn split_structs(program: &mut Program) {
    for function in program.functions.iter_mut().filter(|function| function.role == Role::Kernel) {
        split_where(function, &mut program.values, |parameter| parameter.by_value.is_some());
    }
}

/// A region gets the address of a closure, which holds the address of each variable that the region uses.
/// So one call of this yields those addresses, and a second one the variables.
pub fn split_captures(program: &mut Program) {
    for function in program.functions.iter_mut().filter(|function| matches!(function.role, Role::Region(_))) {
        split_where(function, &mut program.values, |_| true);
    }
}

fn split_where(function: &mut Function, values: &mut Vec<Value>, is_chosen: impl Fn(&Parameter) -> bool) {
    for parameter in std::mem::take(&mut function.parameters) {
        let loads = match loads_from(parameter.value, function) {
            Some(loads) if is_chosen(&parameter) => loads,
            _ => {
                function.parameters.push(parameter);
                continue;
            }
        };
        let mut members = BTreeMap::<(i64, Type), ValueId>::new();
        for instruction in function.instructions_mut() {
            let Some(&offset) = instruction.results.first().and_then(|result| loads.get(result)) else {
                continue;
            };
            let ty = values[instruction.results[0]].ty;
            let member = members.entry((offset, ty)).or_insert_with(|| {
                let field = parameter.fields.iter().rfind(|field| field.bytes.contains(&offset));
                let name = field.map_or(&values[parameter.value].name, |field| &field.name).clone();
                values.push(Value { ty, name });
                values.len() - 1
            });
            instruction.operation = Operation::Copy;
            instruction.operands = vec![Operand::Value(*member)];
        }
        let members =
            members.into_values().map(|value| Parameter { value, by_value: None, fields: Vec::new() });
        function.parameters.extend(members);
    }
}

/// The values that are loaded from `pointer`, each with its offset. `None` if it has any other use.
fn loads_from(pointer: ValueId, function: &Function) -> Option<FxHashMap<ValueId, i64>> {
    let mut addresses = FxHashMap::from_iter([(pointer, 0)]);
    for instruction in function.instructions() {
        if let Operation::Address { offset, .. } = instruction.operation
            && instruction.operands == [Operand::Value(pointer)]
        {
            addresses.insert(instruction.results[0], offset);
        }
    }
    let mut loads = FxHashMap::default();
    for instruction in function.instructions() {
        let Some(&offset) = instruction.used_values().find_map(|value| addresses.get(&value)) else {
            continue;
        };
        match instruction.operation {
            Operation::Load { is_volatile: false } => {
                loads.insert(instruction.results[0], offset);
            }
            Operation::Address { .. } if addresses.contains_key(&instruction.results[0]) => {}
            _ => return None,
        }
    }
    Some(loads)
}
