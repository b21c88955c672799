//! Translates the body of a function: its blocks, and the phis on the edges between them.

use anyhow::{Context, Result};

use super::scope::Scope;
use crate::flatten::graph::reverse_postorder;
use crate::flatten::program::{BlockId, Instruction, Operand, Operation, Role, ValueId};
use crate::flatten::source::{
    Action, CType, Expression, Shape, Statement, declare_variables, form_for_loops, remove_dead_code, tidy,
};
use crate::flatten::structure::{Edge, Node, Target, structure};

/// The assignment to one phi's variable.
struct Copy {
    target: Expression,
    value: Expression,
}

impl Scope<'_> {
    pub fn body(mut self) -> Result<Vec<Statement>> {
        let function = self.function;
        for phi in function.instructions().filter(|instruction| is_phi(instruction)) {
            self.variable_for(phi.results[0], self.file.type_of(phi.results[0]));
        }
        let mut nodes: Vec<Node> = function.blocks.iter().map(|_| Node::default()).collect();
        for block in reverse_postorder(&function.successors()) {
            nodes[block] = self.node(block)?;
        }
        let may_return = !matches!(function.role, Role::Region(_));
        let mut statements = structure(nodes, may_return, &mut || self.new_variable("skip", CType::Bool))?;
        remove_dead_code(&mut statements, &self.variables);
        let mut statements = tidy(statements);
        declare_variables(&mut statements, &self.variables);
        form_for_loops(&mut statements);
        self.arrays.extend(statements);
        Ok(self.arrays)
    }

    fn node(&mut self, id: BlockId) -> Result<Node> {
        let block = &self.function.blocks[id];
        let (last, earlier) = block.instructions.split_last().context("a block is empty")?;
        for instruction in earlier.iter().filter(|instruction| !is_phi(instruction)) {
            self.instruction(instruction)?;
        }
        self.line = last.line;
        let mut node =
            Node { statements: std::mem::take(&mut self.statements), line: last.line, ..Node::default() };
        match &last.operation {
            Operation::Branch => {
                node.test = last.operands.first().map(|&test| self.operand(test).to(&CType::Bool));
                node.edges = block.successors.iter().map(|&to| self.edge(id, to)).collect();
            }
            Operation::Switch(cases) => {
                let test = self.operand(last.operands[0]);
                let ty = test.ty.with_sign(true);
                node.test = Some(test.to(&ty).to(&ty.promoted()));
                node.edges = self.switch_edges(id, cases);
            }
            _ => node.edges.push(self.leaving(last, &last.operands)),
        }
        Ok(node)
    }

    /// One edge for each block that a `switch` goes to, the default first.
    fn switch_edges(&mut self, from: BlockId, cases: &[i128]) -> Vec<Edge> {
        let successors = &self.function.blocks[from].successors;
        let mut edges = vec![self.edge(from, successors[0])];
        for (index, &to) in successors.iter().enumerate() {
            if !successors[..index].contains(&to) && index > 0 {
                let own_cases = cases.iter().zip(&successors[1..]).filter(|(_, target)| **target == to);
                edges.push(Edge { cases: own_cases.map(|(case, _)| *case).collect(), ..self.edge(from, to) });
            }
        }
        edges
    }

    fn edge(&mut self, from: BlockId, to: BlockId) -> Edge {
        let instructions = &self.function.blocks[to].instructions;
        let incoming: Vec<(ValueId, Operand)> =
            instructions.iter().filter_map(|phi| incoming_value(phi, from)).collect();
        // The optimiser joins all returns in one block. Returning at once needs neither a variable nor a flag.
        if let [last] = &instructions[incoming.len()..]
            && matches!(last.operation, Operation::Return | Operation::Unreachable)
        {
            let resolve = |operand: &Operand| {
                incoming
                    .iter()
                    .find(|(phi, _)| Some(*phi) == operand.value())
                    .map_or(*operand, |(_, value)| *value)
            };
            return self.leaving(last, &last.operands.iter().map(resolve).collect::<Vec<_>>());
        }
        let copy = |&(phi, value): &(ValueId, Operand)| Copy {
            target: self.operand(Operand::Value(phi)),
            value: self.operand(value),
        };
        let copies = incoming.iter().map(copy).filter(|copy| copy.target != copy.value).collect();
        self.assign_all_at_once(copies);
        Edge { cases: Vec::new(), statements: std::mem::take(&mut self.statements), target: Target::Node(to) }
    }

    /// Orders the assignments so that none overwrites what a later one reads. A cycle takes a temporary.
    fn assign_all_at_once(&mut self, mut copies: Vec<Copy>) {
        // A loop's counter is usually its first phi, and is best advanced last.
        copies.reverse();
        while !copies.is_empty() {
            let is_still_read = |index: usize| {
                let mut others = copies.iter().enumerate().filter(|(other, _)| *other != index);
                copies[index]
                    .target
                    .as_name()
                    .is_some_and(|name| others.any(|(_, other)| other.value.mentions(name)))
            };
            if let Some(free) = (0..copies.len()).find(|&index| !is_still_read(index)) {
                let Copy { target, value } = copies.remove(free);
                self.assign(target, value);
                continue;
            }
            let reads_a_target = |copy: &Copy| {
                copies.iter().filter_map(|other| other.target.as_name()).any(|name| copy.value.mentions(name))
            };
            let blocking = copies.iter().position(reads_a_target).unwrap_or(0);
            let temporary = self.new_variable("next", copies[blocking].target.ty.clone());
            let value = std::mem::replace(&mut copies[blocking].value, temporary.clone());
            self.assign(temporary, value);
        }
    }

    /// The edge for an instruction that leaves the function.
    fn leaving(&self, instruction: &Instruction, returned: &[Operand]) -> Edge {
        let signature = &self.file.signatures[&self.function.address];
        let action = match returned {
            _ if instruction.operation == Operation::Unreachable => Action::Unreachable,
            [] => return Edge { cases: Vec::new(), statements: Vec::new(), target: Target::End },
            [only] => Action::Return(Some(self.operand(*only).assigned_to(&signature.result))),
            _ => {
                let members =
                    returned.iter().zip(&signature.members).map(|(&member, ty)| self.operand(member).to(ty));
                Action::Return(Some(Expression::new(
                    Shape::List(members.collect()),
                    signature.result.clone(),
                )))
            }
        };
        Edge {
            cases: Vec::new(),
            statements: vec![Statement { action, line: self.line }],
            target: Target::Nowhere,
        }
    }
}

/// If the instruction is a phi: its result, and the value that it takes when control comes from `from`.
fn incoming_value(instruction: &Instruction, from: BlockId) -> Option<(ValueId, Operand)> {
    let Operation::Phi(sources) = &instruction.operation else { return None };
    let position = sources.iter().position(|&source| source == from)?;
    Some((instruction.results[0], instruction.operands[position]))
}

fn is_phi(instruction: &Instruction) -> bool {
    matches!(instruction.operation, Operation::Phi(_))
}
