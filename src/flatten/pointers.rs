//! Recovers what each pointer points to, which LLVM IR no longer says.
//!
//! Pointers that flow into each other form a class, and a class points to the type that is most often
//! loaded or stored through it. Any other access is printed with a cast, so a poor guess is only untidy.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::program::{Function, Initializer, Instruction, Operand, Operation, Program, Type, ValueId};
use super::source::CType;

/// A pointer to pointers ends in `char` after this many steps, as a linked list would never end.
const MAX_INDIRECTION: usize = 2;

pub struct Pointers {
    /// A forest in which the values of one class have one root.
    parents: Vec<ValueId>,
    /// For each root, the type that wins.
    pointees: FxHashMap<ValueId, Type>,
    /// For each root, one of the pointers that are kept where it points.
    stored_pointers: FxHashMap<ValueId, ValueId>,
}

impl Pointers {
    pub fn new(program: &Program) -> Self {
        let mut pointers = Self {
            parents: (0..program.values.len()).collect(),
            pointees: FxHashMap::default(),
            stored_pointers: FxHashMap::default(),
        };
        for function in &program.functions {
            for instruction in function.instructions() {
                pointers.follow_flow(instruction, function, program);
            }
        }
        pointers.choose_pointees(program);
        pointers
    }

    /// The type with which to declare a value.
    pub fn type_of(&self, value: ValueId, program: &Program) -> CType {
        match program.values[value].ty {
            Type::POINTER => self.pointee(value, MAX_INDIRECTION).pointer(),
            ty => CType::of(ty),
        }
    }

    fn pointee(&self, pointer: ValueId, steps_left: usize) -> CType {
        let root = self.root(pointer);
        match (self.pointees.get(&root), self.stored_pointers.get(&root)) {
            (Some(&Type::POINTER), Some(&stored)) if steps_left > 0 => {
                self.pointee(stored, steps_left - 1).pointer()
            }
            (pointee, _) => CType::of(pointee.copied().unwrap_or(Type::BYTE)),
        }
    }

    fn follow_flow(&mut self, instruction: &Instruction, function: &Function, program: &Program) {
        let Instruction { results, operands, .. } = instruction;
        let mut flows: Vec<(ValueId, Operand)> = Vec::new();
        match instruction.operation {
            Operation::Phi(_) | Operation::Select | Operation::Address { .. } => {
                flows.extend(operands.iter().map(|&operand| (results[0], operand)));
            }
            Operation::Return => flows.extend(function.results.iter().copied().zip(operands.iter().copied())),
            Operation::Call => {
                if let Some(callee) =
                    program.function_at(operands[0]).filter(|callee| !callee.blocks.is_empty())
                {
                    let parameters = callee.parameters.iter().map(|parameter| parameter.value);
                    flows.extend(parameters.zip(operands[1..].iter().copied()));
                    flows.extend(
                        results.iter().copied().zip(callee.results.iter().copied().map(Operand::Value)),
                    );
                }
            }
            _ => {}
        }
        for (target, source) in flows {
            if let Operand::Value(source) = source
                && program.values[source].ty == Type::POINTER
            {
                let roots = [self.root(source), self.root(target)];
                self.parents[roots[0].max(roots[1])] = roots[0].min(roots[1]);
            }
        }
    }

    fn choose_pointees(&mut self, program: &Program) {
        let mut votes = BTreeMap::<(ValueId, Type), usize>::new();
        for instruction in program.functions.iter().flat_map(Function::instructions) {
            let Some(Operand::Value(address)) = instruction.operands.first() else { continue };
            let accessed = match &instruction.operation {
                Operation::Load { .. } => Operand::Value(instruction.results[0]),
                Operation::Store { .. } => instruction.operands[1],
                Operation::Builtin(builtin) => Operand::Integer(0, builtin.pointee.unwrap_or(Type::BYTE)),
                _ => continue,
            };
            let root = self.root(*address);
            let ty = program.type_of(accessed);
            *votes.entry((root, ty)).or_default() += if ty == Type::BYTE { 1 } else { 2 };
            if let (Operand::Value(stored), Type::POINTER) = (accessed, ty) {
                self.stored_pointers.entry(root).or_insert(stored);
            }
        }
        for global in &program.globals {
            let weight = if matches!(global.initializer, Initializer::Numbers(_)) { 1000 } else { 1 };
            *votes.entry((self.root(global.address), global.first_scalar)).or_default() += weight;
        }
        let mut ranked: Vec<_> = votes.into_iter().collect();
        ranked.sort_by_key(|(_, count)| *count);
        self.pointees.extend(ranked.into_iter().map(|(candidate, _)| candidate));
    }

    fn root(&self, mut value: ValueId) -> ValueId {
        while self.parents[value] != value {
            value = self.parents[value];
        }
        value
    }
}
