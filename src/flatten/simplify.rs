//! Removes from a function what lowering has left behind: copies, chains of addresses, and unused values.

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::reverse_postorder;
use super::program::{Function, Instruction, Operand, Operation, Program, Sign, Type, Value, ValueId};

/// The variables that nvcc declares and defines nowhere. All but the last have the members x, y and z.
const BUILT_IN_VARIABLES: [&str; 5] = ["threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize"];

pub fn simplify(program: &mut Program) {
    let globals: FxHashSet<ValueId> = program.globals.iter().map(|global| global.address).collect();
    for function in program.functions.iter_mut().filter(|function| !function.blocks.is_empty()) {
        drop_dead_edges(function);
        propagate_copies(function, &mut program.values);
        rewrite_instructions(function, &program.values, &globals);
        propagate_copies(function, &mut program.values);
        drop_unused(function, || true);
    }
}

/// The number of stores, calls and other instructions that run for their effect.
pub fn count_effects(program: &Program) -> usize {
    program
        .functions
        .iter()
        .flat_map(Function::instructions)
        .filter(|instruction| is_optional_effect(instruction))
        .count()
}

/// Removes the effects whose numbers are not in the sorted list `kept`, and all that only they need.
/// One whose result is still needed stays, so no value is ever left unset.
pub fn keep_effects(program: &mut Program, kept: &[usize]) {
    let mut number = 0;
    for function in &mut program.functions {
        drop_unused(function, || {
            number += 1;
            kept.binary_search(&(number - 1)).is_ok()
        });
    }
}

fn is_optional_effect(instruction: &Instruction) -> bool {
    instruction.has_effect() && !instruction.ends_block()
}

pub fn count_uses(function: &Function) -> FxHashMap<ValueId, usize> {
    let mut uses = FxHashMap::default();
    for value in function.instructions().flat_map(Instruction::used_values) {
        *uses.entry(value).or_default() += 1;
    }
    uses
}

/// Takes from each phi the values that come from blocks which were not read, and makes a copy of it if
/// only one value is left.
fn drop_dead_edges(function: &mut Function) {
    let successors = function.successors();
    for (id, block) in function.blocks.iter_mut().enumerate() {
        for instruction in &mut block.instructions {
            let Operation::Phi(sources) = &instruction.operation else { continue };
            let mut live_sources = Vec::new();
            let mut live_operands = Vec::new();
            for (&source, &operand) in sources.iter().zip(&instruction.operands) {
                if successors[source].contains(&id) && !live_sources.contains(&source) {
                    live_sources.push(source);
                    live_operands.push(operand);
                }
            }
            instruction.operation =
                if live_sources.len() == 1 { Operation::Copy } else { Operation::Phi(live_sources) };
            instruction.operands = live_operands;
        }
    }
}

/// A value that has no name of its own takes that of its copy.
fn propagate_copies(function: &mut Function, values: &mut [Value]) {
    let is_copy = |instruction: &Instruction| instruction.operation == Operation::Copy;
    let copies: Vec<(ValueId, Operand)> = function
        .instructions()
        .filter(|instruction| is_copy(instruction))
        .map(|copy| (copy.results[0], copy.operands[0]))
        .collect();
    let sources: FxHashMap<ValueId, Operand> = copies.iter().copied().collect();
    let original_of = |mut operand: Operand| {
        while let Some(&source) = operand.value().and_then(|value| sources.get(&value)) {
            operand = source;
        }
        operand
    };
    for (copy, source) in copies {
        if let Operand::Value(original) = original_of(source)
            && !values[original].name.starts_with(|first: char| !first.is_ascii_digit())
        {
            values[original].name = values[copy].name.clone();
        }
    }
    for block in &mut function.blocks {
        block.instructions.retain(|instruction| !is_copy(instruction));
    }
    for operand in function.instructions_mut().flat_map(|instruction| &mut instruction.operands) {
        *operand = original_of(*operand);
    }
}

/// Visits each instruction after those that define its operands, and combines it with them where that reads better.
fn rewrite_instructions(function: &mut Function, values: &[Value], globals: &FxHashSet<ValueId>) {
    let mut rewriter =
        Rewriter { uses: count_uses(function), definitions: FxHashMap::default(), values, globals };
    for block in reverse_postorder(&function.successors()) {
        for instruction in &mut function.blocks[block].instructions {
            rewriter.rewrite(instruction);
            if let [result] = instruction.results[..] {
                rewriter.definitions.insert(result, instruction.clone());
            }
        }
    }
}

struct Rewriter<'a> {
    uses: FxHashMap<ValueId, usize>,
    definitions: FxHashMap<ValueId, Instruction>,
    values: &'a [Value],
    globals: &'a FxHashSet<ValueId>,
}

impl Rewriter<'_> {
    fn rewrite(&self, instruction: &mut Instruction) {
        for operand in &mut instruction.operands {
            if let Some(Instruction { operation: Operation::Copy, operands, .. }) = self.definition(*operand)
            {
                *operand = operands[0];
            }
        }
        match instruction.operation {
            Operation::Address { .. } => self.merge_addresses(instruction),
            Operation::Load { .. } => self.read_built_in_variable(instruction),
            Operation::Lane => self.pick_lane(instruction),
            _ => {}
        }
    }

    fn definition(&self, operand: Operand) -> Option<&Instruction> {
        self.definitions.get(&operand.value()?)
    }

    fn merge_addresses(&self, instruction: &mut Instruction) {
        let Instruction { operation: Operation::Address { scales, offset }, operands, .. } = instruction
        else {
            return;
        };
        // Newer releases count in bytes, and multiply the index themselves.
        for (index, scale) in operands[1..].iter_mut().zip(scales.iter_mut()) {
            if let Some((factor, multiplier)) = self.as_multiple(*index)
                && *scale == 1
            {
                *index = factor;
                *scale = multiplier;
            }
        }
        let is_moved = !scales.is_empty() || *offset != 0;
        if let Some(inner) = self.definition(operands[0])
            && let Operation::Address { scales: inner_scales, offset: inner_offset } = &inner.operation
            && is_moved
            && (inner_scales.is_empty() || self.uses.get(&inner.results[0]) == Some(&1))
        {
            operands.splice(..1, inner.operands.iter().copied());
            scales.splice(..0, inner_scales.iter().copied());
            *offset = offset.wrapping_add(*inner_offset);
        }
        if scales.is_empty() && *offset == 0 {
            instruction.operation = Operation::Copy;
        }
    }

    fn as_multiple(&self, index: Operand) -> Option<(Operand, i64)> {
        let product = self.definition(index)?;
        match (&product.operation, &product.operands[..]) {
            (
                Operation::Binary("*", Sign::Either),
                &[factor, Operand::Integer(multiplier @ 1..1_000_000, _)],
            ) => Some((factor, multiplier as i64)),
            (Operation::Binary("<<", _), &[factor, Operand::Integer(shift @ 0..20, _)]) => {
                Some((factor, 1 << shift))
            }
            _ => None,
        }
    }

    fn read_built_in_variable(&self, load: &mut Instruction) {
        let (base, offset) = match self.definition(load.operands[0]) {
            Some(Instruction { operation: Operation::Address { offset, .. }, operands, .. }) => {
                (operands[0], *offset)
            }
            _ => (load.operands[0], 0),
        };
        let Some(global) = base.value().filter(|value| self.globals.contains(value)) else { return };
        let name = &self.values[global].name;
        if !BUILT_IN_VARIABLES.contains(&name.as_str()) || self.values[load.results[0]].ty != Type::INT {
            return;
        }
        let member = match offset {
            _ if name == "warpSize" => "",
            0 => ".x",
            4 => ".y",
            _ => ".z",
        };
        load.operation = Operation::Register(format!("{name}{member}"));
        load.operands.clear();
    }

    fn pick_lane(&self, instruction: &mut Instruction) {
        let lane = match instruction.operands[..] {
            [Operand::Integer(zero, ty), _] => Some(Operand::Integer(zero, ty.lane())),
            [vector, Operand::Integer(index, _)] => match self.definition(vector) {
                Some(Instruction { operation: Operation::Vector, operands, .. }) => {
                    operands.get(index as usize).copied()
                }
                _ => None,
            },
            _ => None,
        };
        if let Some(lane) = lane {
            instruction.operation = Operation::Copy;
            instruction.operands = vec![lane];
        }
    }
}

/// `keeps_effect` is asked about each optional effect in turn.
fn drop_unused(function: &mut Function, mut keeps_effect: impl FnMut() -> bool) {
    let instructions: Vec<&Instruction> = function.instructions().collect();
    let mut definitions = FxHashMap::default();
    let mut pending = Vec::new();
    for (position, instruction) in instructions.iter().enumerate() {
        definitions.extend(instruction.results.iter().map(|&result| (result, position)));
        if instruction.ends_block() || (is_optional_effect(instruction) && keeps_effect()) {
            pending.push(position);
        }
    }
    let mut is_needed = vec![false; instructions.len()];
    while let Some(position) = pending.pop() {
        if !is_needed[position] {
            is_needed[position] = true;
            pending.extend(instructions[position].used_values().filter_map(|value| definitions.get(&value)));
        }
    }
    let mut is_needed = is_needed.into_iter();
    for block in &mut function.blocks {
        block.instructions.retain(|_| is_needed.next() == Some(true));
    }
}
