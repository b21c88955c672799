//! Lowers one instruction of LLVM IR.

use anyhow::{Context, Result, bail, ensure};

use super::builder::{Builder, leaf_types};
use super::constants;
use super::cursor::{Cursor, bare_name, string_bytes};
use super::layout::Layout;
use crate::flatten::program::{
    Assembly, BlockId, Builtin, Extent, Instruction, Operand, Operation, Sign, Type,
};
use crate::flatten::source_line::SourceLine;

impl<'a> Builder<'a, '_> {
    /// Lowers the instruction at the cursor. Returns the successors of the block, if it ends the block.
    pub fn instruction(&mut self, mut cursor: Cursor<'a>) -> Result<Vec<BlockId>> {
        let cursor = &mut cursor;
        self.line = cursor.word_after("!dbg").and_then(SourceLine::of_node);
        let mut name = None;
        if cursor.peek().starts_with('%') {
            name = Some(cursor.take());
            cursor.expect("=")?;
        }
        let opcode = cursor.take();
        let results = match opcode {
            "br" | "switch" | "ret" | "unreachable" => return self.terminator(opcode, cursor),
            "call" | "tail" | "musttail" | "notail" | "invoke" => self.call(cursor)?,
            "phi" => self.phi(cursor)?,
            "select" => self.selection(cursor)?,
            "freeze" => self.typed(cursor)?.1,
            "extractvalue" | "insertvalue" => self.member_access(opcode, cursor)?,
            "load" => self.load(cursor)?,
            "store" => self.store(cursor)?,
            "atomicrmw" | "cmpxchg" | "fence" => self.atomic(opcode, cursor)?,
            "alloca" => vec![self.allocation(cursor)?],
            "icmp" | "fcmp" => vec![self.comparison(opcode, cursor)?],
            "extractelement" | "insertelement" | "shufflevector" => vec![self.lane_access(opcode, cursor)?],
            "fneg" => {
                let number = self.simple(cursor)?;
                vec![self.compute(self.type_of(number), Operation::Negate, &[number])]
            }
            _ => vec![self.expression(opcode, cursor, false)?],
        };
        if let Some(name) = name {
            self.bind(name, &results);
        }
        if opcode != "invoke" {
            return Ok(Vec::new());
        }
        // The code that handles an exception is left out.
        self.emit(&[], Operation::Branch, &[]);
        Ok(vec![self.block_named(cursor.word_after("label").unwrap_or_default())])
    }

    fn bind(&mut self, name: &'a str, results: &[Operand]) {
        let types: Vec<_> = results.iter().map(|&result| self.type_of(result)).collect();
        for (value, &result) in self.local(name, &types).into_iter().zip(results) {
            let copy = Instruction {
                results: vec![value],
                operation: Operation::Copy,
                operands: vec![result],
                line: None,
            };
            self.instructions.push(copy);
        }
    }

    /// Only the entry block can be without a label.
    fn block_named(&self, label: &str) -> BlockId {
        self.labels.get(bare_name(label)).copied().unwrap_or(0)
    }

    fn terminator(&mut self, opcode: &str, cursor: &mut Cursor<'a>) -> Result<Vec<BlockId>> {
        let has_operand = opcode != "unreachable" && !matches!(cursor.peek(), "label" | "void");
        let operands = if has_operand { self.typed(cursor)?.1 } else { Vec::new() };
        let mut successors = Vec::new();
        let mut cases = Vec::new();
        while !cursor.is_at_end() {
            let word = cursor.take();
            if word == "label" {
                successors.push(self.block_named(cursor.take()));
            } else if let Ok(Operand::Integer(case, _)) = constants::number(word, Type::INT) {
                cases.push(case);
            }
        }
        let operation = match opcode {
            "br" => Operation::Branch,
            "switch" => Operation::Switch(cases),
            "ret" => Operation::Return,
            _ => Operation::Unreachable,
        };
        self.emit(&[], operation, &operands);
        Ok(successors)
    }

    fn phi(&mut self, cursor: &mut Cursor<'a>) -> Result<Vec<Operand>> {
        let layout = self.module.types.read_next(cursor)?;
        let mut blocks = Vec::new();
        let mut incoming = Vec::new();
        while cursor.eat("[") {
            incoming.push(self.value(cursor, &layout)?);
            cursor.expect(",")?;
            blocks.push(self.block_named(cursor.take()));
            cursor.expect("]")?;
            cursor.eat(",");
        }
        let mut results = Vec::new();
        for (leaf, ty) in leaf_types(&layout)?.into_iter().enumerate() {
            let operands: Vec<_> = incoming.iter().map(|leaves| leaves[leaf]).collect();
            results.push(self.compute(ty, Operation::Phi(blocks.clone()), &operands));
        }
        Ok(results)
    }

    fn selection(&mut self, cursor: &mut Cursor<'a>) -> Result<Vec<Operand>> {
        let condition = self.simple(cursor)?;
        let (_, chosen) = self.typed(cursor)?;
        let (_, otherwise) = self.typed(cursor)?;
        let select = |builder: &mut Self, lanes: &[Operand]| Ok(builder.select(lanes[0], lanes[1], lanes[2]));
        let pairs = chosen.into_iter().zip(otherwise);
        pairs.map(|(chosen, otherwise)| self.lanewise(&[condition, chosen, otherwise], select)).collect()
    }

    fn member_access(&mut self, opcode: &str, cursor: &mut Cursor<'a>) -> Result<Vec<Operand>> {
        let (whole, mut leaves) = self.typed(cursor)?;
        let inserted = if opcode == "insertvalue" { Some(self.typed(cursor)?.1) } else { None };
        let mut member = whole.clone();
        let mut offset = 0;
        while cursor.eat(",") && !cursor.peek().starts_with('!') {
            let (inner_offset, inner) = member.member(cursor.number()?)?;
            offset += inner_offset;
            member = inner;
        }
        let first = whole.leaves()?.partition_point(|leaf| leaf.offset < offset);
        let range = first..first + member.leaves()?.len();
        let Some(inserted) = inserted else { return Ok(leaves[range].to_vec()) };
        leaves.splice(range, inserted);
        Ok(leaves)
    }

    fn lane_access(&mut self, opcode: &str, cursor: &mut Cursor<'a>) -> Result<Operand> {
        let first = self.simple(cursor)?;
        let second = self.simple(cursor)?;
        let ty = self.type_of(first);
        if opcode == "extractelement" {
            return Ok(self.compute(ty.lane(), Operation::Lane, &[first, second]));
        }
        let count = ty.lanes.context("expected a vector")?;
        let mut lanes = Vec::new();
        if opcode == "insertelement" {
            let position = self.simple(cursor)?;
            for index in 0..count {
                let old = self.lane(first, index);
                let here = Operand::Integer(index.into(), self.type_of(position));
                lanes.push(if position.value().is_some() {
                    let is_here = self.binary(position, "==", Sign::Either, here);
                    self.select(is_here, second, old)
                } else if position == here {
                    second
                } else {
                    old
                });
            }
            return Ok(self.vector(&lanes));
        }
        let mask = self.module.types.read_next(cursor)?;
        for index in constants::scalars(cursor, &mask, &self.module.types)? {
            let Operand::Integer(index, _) = index else { bail!("a shuffle's mask is not constant") };
            let source = if (index as u32) < count { first } else { second };
            lanes.push(self.lane(source, index as u32 % count));
        }
        Ok(self.vector(&lanes))
    }

    fn comparison(&mut self, opcode: &str, cursor: &mut Cursor<'a>) -> Result<Operand> {
        const FLAGS: [&str; 9] =
            ["samesign", "fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"];
        while FLAGS.contains(&cursor.peek()) {
            cursor.take();
        }
        let predicate = cursor.take();
        let operands = self.pair(cursor)?;
        self.lanewise(&operands, |builder, lanes| match opcode {
            "fcmp" => builder.compare_reals(predicate, lanes[0], lanes[1]),
            _ => {
                let (sign, relation) = match predicate.split_at_checked(1) {
                    Some(("s", relation)) => (Sign::Signed, relation),
                    Some(("u", relation)) => (Sign::Unsigned, relation),
                    _ => (Sign::Either, predicate),
                };
                Ok(builder.binary(lanes[0], relation_operator(relation)?, sign, lanes[1]))
            }
        })
    }

    /// C's comparisons are false for a NaN, except `!=`. LLVM has each relation both ways.
    fn compare_reals(&mut self, predicate: &str, left: Operand, right: Operand) -> Result<Operand> {
        let mut compare = |left, operator, right| self.binary(left, operator, Sign::Either, right);
        let (first, operator, second) = match predicate {
            "une" => return Ok(compare(left, "!=", right)),
            "one" => (compare(left, "<", right), "|", compare(left, ">", right)),
            "ord" => (compare(left, "==", left), "&", compare(right, "==", right)),
            "uno" => (compare(left, "!=", left), "|", compare(right, "!=", right)),
            _ => {
                let opposite = match predicate {
                    "ueq" => "one",
                    "ult" => "oge",
                    "ule" => "ogt",
                    "ugt" => "ole",
                    "uge" => "olt",
                    _ => {
                        return Ok(compare(
                            left,
                            relation_operator(predicate.trim_start_matches('o'))?,
                            right,
                        ));
                    }
                };
                (self.compare_reals(opposite, left, right)?, "^", Operand::Integer(1, Type::BOOL))
            }
        };
        Ok(self.binary(first, operator, Sign::Either, second))
    }

    fn allocation(&mut self, cursor: &mut Cursor<'a>) -> Result<Operand> {
        let natural = self.module.types.read_next(cursor)?.extent();
        let alignment = cursor.word_after("align").and_then(|word| word.parse().ok());
        let extent = Extent { alignment: alignment.unwrap_or(natural.alignment), ..natural };
        if !(cursor.eat(",") && cursor.peek().starts_with('i')) {
            return Ok(self.compute(Type::POINTER, Operation::Local(extent), &[]));
        }
        let count = self.simple(cursor)?;
        let bytes =
            self.binary(count, "*", Sign::Either, Operand::Integer(extent.size.into(), self.type_of(count)));
        let builtin = Builtin { name: "__builtin_alloca".to_owned(), pointee: None, is_pure: false };
        Ok(self.compute(Type::POINTER, Operation::Builtin(builtin), &[bytes]))
    }

    fn load(&mut self, cursor: &mut Cursor<'a>) -> Result<Vec<Operand>> {
        if cursor.eat("atomic") {
            return self.atomic("load", cursor);
        }
        let operation = Operation::Load { is_volatile: cursor.eat("volatile") };
        let layout = self.module.types.read(cursor)?;
        let address = self.simple(cursor)?;
        let mut results = Vec::new();
        for leaf in layout.leaves()? {
            let address = self.offset(address, leaf.offset);
            results.push(self.compute(leaf.ty, operation.clone(), &[address]));
        }
        Ok(results)
    }

    fn store(&mut self, cursor: &mut Cursor<'a>) -> Result<Vec<Operand>> {
        if cursor.eat("atomic") {
            return self.atomic("store", cursor);
        }
        let operation = Operation::Store { is_volatile: cursor.eat("volatile") };
        let (layout, values) = self.typed(cursor)?;
        let address = self.simple(cursor)?;
        for (leaf, value) in layout.leaves()?.into_iter().zip(values) {
            let address = self.offset(address, leaf.offset);
            self.emit(&[], operation.clone(), &[address, value]);
        }
        Ok(Vec::new())
    }

    fn call(&mut self, cursor: &mut Cursor<'a>) -> Result<Vec<Operand>> {
        let result_types = leaf_types(&self.module.types.read_next(cursor)?)?;
        // The parameter types of a variadic function come before its name.
        while !cursor.is_at_end() && !cursor.peek().starts_with(['@', '%']) && cursor.peek() != "asm" {
            cursor.take();
        }
        if cursor.eat("asm") {
            let is_volatile = cursor.eat("sideeffect");
            while !cursor.is_at_end() && !cursor.peek().starts_with('"') {
                cursor.take();
            }
            let template = String::from_utf8_lossy(&string_bytes(cursor.take())).into_owned();
            cursor.expect(",")?;
            let assembly =
                Assembly { template, constraints: bare_name(cursor.take()).to_owned(), is_volatile };
            let arguments = self.arguments(cursor)?;
            return Ok(self.emit(&result_types, Operation::Assembly(assembly), &arguments));
        }
        if let Some(intrinsic) = cursor.peek().strip_prefix("@llvm.") {
            cursor.take();
            return self.intrinsic(intrinsic, &result_types, cursor);
        }
        if let Some(operator) = allocation_operator(cursor.peek()) {
            cursor.take();
            let mut arguments = self.arguments(cursor)?;
            arguments.truncate(1);
            let builtin = Builtin { name: operator.to_owned(), pointee: None, is_pure: false };
            return Ok(self.emit(&result_types, Operation::Builtin(builtin), &arguments));
        }
        let mut operands = self.value(cursor, &Layout::Simple(Type::POINTER))?;
        operands.extend(self.arguments(cursor)?);
        Ok(self.emit(&result_types, Operation::Call, &operands))
    }

    pub fn arguments(&mut self, cursor: &mut Cursor<'a>) -> Result<Vec<Operand>> {
        cursor.expect("(")?;
        let mut arguments = Vec::new();
        while cursor.has_item_before(")")? {
            ensure!(cursor.peek() != "metadata", "a call takes metadata");
            arguments.extend(self.typed(cursor)?.1);
        }
        Ok(arguments)
    }
}

/// Every compiler declares these functions by itself, so flattened code calls them by their names.
fn allocation_operator(callee: &str) -> Option<&'static str> {
    match callee {
        "@_Znwm" | "@_Znam" => Some("operator new"),
        "@_ZdlPv" | "@_ZdaPv" | "@_ZdlPvm" | "@_ZdaPvm" => Some("operator delete"),
        _ => None,
    }
}

fn relation_operator(relation: &str) -> Result<&'static str> {
    Ok(match relation {
        "eq" => "==",
        "ne" => "!=",
        "lt" => "<",
        "le" => "<=",
        "gt" => ">",
        "ge" => ">=",
        _ => bail!("unknown comparison `{relation}`"),
    })
}
