//! Reads the operands of instructions, and the operations that can also be constant expressions.

use anyhow::{Context, Result, bail};

use super::builder::{Builder, leaf_types};
use super::constants;
use super::cursor::Cursor;
use super::layout::Layout;
use crate::flatten::program::{Operand, Operation, Scalar, Sign, Type};

impl<'a> Builder<'a, '_> {
    /// Reads a type and a value, with the comma before them and any flags or attributes.
    pub fn typed(&mut self, cursor: &mut Cursor<'a>) -> Result<(Layout, Vec<Operand>)> {
        let layout = self.module.types.read_next(cursor)?;
        while !cursor.is_at_end() && !starts_value(cursor.peek()) {
            cursor.eat("align");
            cursor.skip_attribute();
        }
        let leaves = self.value(cursor, &layout)?;
        Ok((layout, leaves))
    }

    /// The same for a scalar or a vector.
    pub fn simple(&mut self, cursor: &mut Cursor<'a>) -> Result<Operand> {
        let (_, leaves) = self.typed(cursor)?;
        leaves.first().copied().context("an operand is empty")
    }

    /// Reads a value of a known type, as one operand for each leaf of the type.
    pub fn value(&mut self, cursor: &mut Cursor<'a>, layout: &Layout) -> Result<Vec<Operand>> {
        let types = leaf_types(layout)?;
        let word = cursor.peek();
        if word.starts_with('%') {
            return Ok(self.local(cursor.take(), &types).into_iter().map(Operand::Value).collect());
        }
        if word.starts_with('@') {
            return Ok(vec![Operand::Value(self.linked.address_of(cursor.take(), self.module)?)]);
        }
        if constants::is_zero(word) {
            cursor.take();
            return Ok(types.into_iter().map(|ty| Operand::Integer(0, ty)).collect());
        }
        let first_new = self.instructions.len();
        let leaves = self.constant(cursor, layout, &types)?;
        self.constants.extend(self.instructions.drain(first_new..));
        Ok(leaves)
    }

    fn constant(&mut self, cursor: &mut Cursor<'a>, layout: &Layout, types: &[Type]) -> Result<Vec<Operand>> {
        if is_expression(cursor.peek()) {
            let opcode = cursor.take();
            while !cursor.is_at_end() && !cursor.eat("(") {
                if cursor.peek() == "inrange" {
                    cursor.skip_attribute();
                } else {
                    cursor.take();
                }
            }
            let result = self.expression(opcode, cursor, true)?;
            cursor.expect(")")?;
            return Ok(vec![result]);
        }
        let scalars = constants::scalars(cursor, layout, &self.module.types)?;
        let mut rest = &scalars[..];
        let mut leaves = Vec::new();
        for ty in types {
            let lanes =
                rest.split_off(..ty.lanes.unwrap_or(1) as usize).context("a constant is too short")?;
            leaves.push(if ty.lanes.is_some() { self.vector(lanes) } else { lanes[0] });
        }
        Ok(leaves)
    }

    /// Reads what follows the opcode of an address, a cast, or an operation on two numbers.
    /// A constant expression repeats the type before its second operand.
    pub fn expression(
        &mut self,
        opcode: &str,
        cursor: &mut Cursor<'a>,
        is_constant: bool,
    ) -> Result<Operand> {
        if opcode == "getelementptr" {
            return self.address(cursor);
        }
        if is_cast(opcode) {
            return self.cast(opcode, cursor);
        }
        let Some((operator, sign)) = binary_operator(opcode) else { bail!("unknown instruction `{opcode}`") };
        let [left, right] =
            if is_constant { [self.simple(cursor)?, self.simple(cursor)?] } else { self.pair(cursor)? };
        // C++ has these operators for whole vectors too, but no vector of `bool`.
        if sign == Sign::Either && opcode != "frem" && self.type_of(left).lane() != Type::BOOL {
            return Ok(self.binary(left, operator, sign, right));
        }
        self.lanewise(&[left, right], |builder, lanes| match opcode {
            "frem" => builder.mathematical("fmod", lanes),
            _ => Ok(builder.binary(lanes[0], operator, sign, lanes[1])),
        })
    }

    /// Reads one type and two values of it.
    pub fn pair(&mut self, cursor: &mut Cursor<'a>) -> Result<[Operand; 2]> {
        let left = self.simple(cursor)?;
        cursor.expect(",")?;
        let right = self.value(cursor, &Layout::Simple(self.type_of(left)))?;
        Ok([left, right[0]])
    }

    fn address(&mut self, cursor: &mut Cursor<'a>) -> Result<Operand> {
        // The first index steps over whole objects, as if the pointer led into an array.
        let mut layout = Layout::Array(0, self.module.types.read_next(cursor)?.into());
        let mut operands = vec![self.simple(cursor)?];
        let mut scales = Vec::new();
        let mut offset = 0_i64;
        while cursor.eat(",") && !cursor.peek().starts_with('!') {
            let index = self.simple(cursor)?;
            if let Operand::Integer(index, _) = index {
                let (member_offset, member) = layout.member(index as i64)?;
                offset = offset.wrapping_add(member_offset);
                layout = member;
            } else {
                let (scale, element) = layout.member(1)?;
                operands.push(index);
                scales.push(scale);
                layout = element;
            }
        }
        let operation = Operation::Address { scales, offset };
        self.lanewise(&operands, |builder, lanes| {
            Ok(builder.compute(Type::POINTER, operation.clone(), lanes))
        })
    }

    fn cast(&mut self, opcode: &str, cursor: &mut Cursor<'a>) -> Result<Operand> {
        // Either extension gives the same for a number that is not negative, and the signed one needs no cast.
        let is_non_negative = cursor.peek() == "nneg";
        let source = self.simple(cursor)?;
        let target = self.module.types.read_next(cursor)?.simple()?;
        if self.type_of(source) == target {
            return Ok(source);
        }
        if opcode == "bitcast" && self.type_of(source).lane() == Type::BOOL {
            return Ok(self.mask_of(source, target));
        }
        if opcode == "bitcast" {
            return Ok(self.compute(target, Operation::Reinterpret, &[source]));
        }
        let sign = match opcode {
            "zext" | "uitofp" | "fptoui" if !is_non_negative => Sign::Unsigned,
            "zext" | "uitofp" | "trunc" => Sign::Either,
            _ => Sign::Signed,
        };
        self.lanewise(&[source], |builder, lanes| {
            Ok(builder.compute(target.lane(), Operation::Convert(sign), lanes))
        })
    }

    /// The integer that has one bit for each lane of a vector of truth values.
    fn mask_of(&mut self, vector: Operand, ty: Type) -> Operand {
        let zero = Operand::Integer(0, ty);
        let mut mask = zero;
        let Scalar::Integer(bits) = ty.scalar else { return mask };
        for index in 0..bits {
            let lane = self.lane(vector, index);
            let bit = self.select(lane, Operand::Integer(1 << index, ty), zero);
            mask = self.binary(bit, "|", Sign::Either, mask);
        }
        mask
    }
}

fn starts_value(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit() || "%@-+<{[".contains(first))
        || word.starts_with("c\"")
        || matches!(word, "true" | "false" | "splat")
        || constants::is_zero(word)
        || is_expression(word)
}

fn is_expression(word: &str) -> bool {
    word == "getelementptr" || is_cast(word) || binary_operator(word).is_some()
}

fn is_cast(opcode: &str) -> bool {
    const CASTS: [&str; 14] = [
        "trunc",
        "zext",
        "sext",
        "fptrunc",
        "fpext",
        "fptoui",
        "fptosi",
        "uitofp",
        "sitofp",
        "ptrtoint",
        "ptrtoaddr",
        "inttoptr",
        "bitcast",
        "addrspacecast",
    ];
    CASTS.contains(&opcode)
}

fn binary_operator(opcode: &str) -> Option<(&'static str, Sign)> {
    Some(match opcode {
        "add" | "fadd" => ("+", Sign::Either),
        "sub" | "fsub" => ("-", Sign::Either),
        "mul" | "fmul" => ("*", Sign::Either),
        "fdiv" => ("/", Sign::Either),
        "frem" => ("%", Sign::Either),
        "sdiv" => ("/", Sign::Signed),
        "udiv" => ("/", Sign::Unsigned),
        "srem" => ("%", Sign::Signed),
        "urem" => ("%", Sign::Unsigned),
        "shl" => ("<<", Sign::Either),
        "ashr" => (">>", Sign::Signed),
        "lshr" => (">>", Sign::Unsigned),
        "and" => ("&", Sign::Either),
        "or" => ("|", Sign::Either),
        "xor" => ("^", Sign::Either),
        _ => return None,
    })
}
