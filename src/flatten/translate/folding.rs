//! Decides which values are written where they are used, and so need no variable.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::flatten::graph::reverse_postorder;
use crate::flatten::program::{BlockId, Function, Instruction, Operation, Program, Scalar, Type, ValueId};

/// An expression that is nested more deeply is hard to read.
const MAX_DEPTH: usize = 5;

/// Where a value is used, or where the statement stands that it ends up in.
#[derive(Clone, Copy)]
struct Place {
    block: BlockId,
    position: usize,
    /// Whether the place may be skipped, as a branch of `?:` is.
    is_conditional: bool,
    depth: usize,
}

pub fn folded_values(function: &Function, program: &Program) -> FxHashSet<ValueId> {
    let mut folded = FxHashSet::default();
    let mut uses = FxHashMap::<ValueId, Vec<Place>>::default();
    // A phi is printed as an assignment at the end of each block that leads to it.
    for instruction in function.instructions() {
        let Operation::Phi(sources) = &instruction.operation else { continue };
        for (&block, operand) in sources.iter().zip(&instruction.operands) {
            let place = Place {
                block,
                position: function.blocks[block].instructions.len() - 1,
                is_conditional: true,
                depth: 0,
            };
            if let Some(value) = operand.value() {
                uses.entry(value).or_default().push(place);
            }
        }
    }
    // Going backwards meets every use of a value before its definition.
    for block in reverse_postorder(&function.successors()).into_iter().rev() {
        let instructions = &function.blocks[block].instructions;
        for (position, instruction) in instructions.iter().enumerate().rev() {
            if matches!(instruction.operation, Operation::Phi(_)) {
                continue;
            }
            let mut places = vec![Place { block, position, is_conditional: false, depth: 0 }];
            if let [result] = instruction.results[..] {
                let used_at = uses.remove(&result).unwrap_or_default();
                let moves = matches!(used_at[..], [place] if place.block == block && can_move(instructions, position, place));
                if moves || is_trivial(instruction, program) {
                    folded.insert(result);
                    places = used_at;
                }
            }
            for value in instruction.used_values() {
                let inside = places.iter().map(|place| Place {
                    is_conditional: place.is_conditional || short_circuits(instruction, program),
                    depth: place.depth + usize::from(!is_trivial(instruction, program)),
                    ..*place
                });
                uses.entry(value).or_default().extend(inside.take(2));
            }
        }
    }
    folded
}

/// Whether the instruction at `position` does the same if it runs at a later place of its block.
fn can_move(instructions: &[Instruction], position: usize, place: Place) -> bool {
    let instruction = &instructions[position];
    let between = &instructions[position + 1..place.position];
    let is_load = |other: &Instruction| matches!(other.operation, Operation::Load { .. });
    match instruction.operation {
        _ if place.depth > MAX_DEPTH => false,
        Operation::Local(_) | Operation::Assembly(_) => false,
        _ if instruction.has_effect() => {
            // A branch whose arms turn out to be empty is dropped, together with its condition.
            let ends_block = matches!(instructions[place.position].operation, Operation::Branch);
            !place.is_conditional
                && !ends_block
                && !between.iter().any(|other| other.has_effect() || is_load(other))
        }
        Operation::Load { .. } => !between.iter().any(Instruction::has_effect),
        _ => true,
    }
}

/// Whether a person would sooner repeat the expression than name it.
fn is_trivial(instruction: &Instruction, program: &Program) -> bool {
    match &instruction.operation {
        Operation::Register(_) => true,
        Operation::Address { scales, .. } => scales.is_empty(),
        Operation::Convert(_) => {
            let types = [program.type_of(instruction.operands[0]), program.values[instruction.results[0]].ty];
            matches!(types.map(|ty| ty.scalar), [Scalar::Integer(from), Scalar::Integer(to)] if from < to)
        }
        _ => false,
    }
}

fn short_circuits(instruction: &Instruction, program: &Program) -> bool {
    match instruction.operation {
        Operation::Select => true,
        Operation::Binary("&" | "|", _) => program.type_of(instruction.operands[0]) == Type::BOOL,
        _ => false,
    }
}
