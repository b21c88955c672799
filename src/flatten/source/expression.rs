//! Typed expressions, and their text with no more parentheses than a reader expects.

use std::fmt;

use ustr::Ustr;

use super::CType;
use crate::flatten::program::Scalar;

#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    pub shape: Shape,
    pub ty: CType,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Name(Ustr),
    /// A whole number of any type. It is also the null pointer.
    Integer(i128),
    Real(f64),
    Text(Vec<u8>),
    Prefix(&'static str, Box<Expression>),
    Binary(&'static str, Box<[Expression; 2]>),
    Conditional(Box<[Expression; 3]>),
    /// To the type of the expression.
    Cast(Box<Expression>),
    BitCast(Box<Expression>),
    Index(Box<[Expression; 2]>),
    Member(Box<Expression>, String),
    Call(Box<Expression>, Vec<Expression>),
    /// A vector or a struct, from its parts.
    List(Vec<Expression>),
}

const CONDITIONAL: u8 = 1;
const RELATIONAL: u8 = 8;
const SHIFT: u8 = 9;
const PREFIX: u8 = 12;
const POSTFIX: u8 = 13;

impl Expression {
    pub fn new(shape: Shape, ty: CType) -> Self {
        Self { shape, ty }
    }

    pub fn name(name: &str, ty: CType) -> Self {
        Self::new(Shape::Name(name.into()), ty)
    }

    /// An `int`, or the first wider type that holds the number.
    pub fn integer(number: i128) -> Self {
        let bits = if i32::try_from(number).is_ok() {
            32
        } else if i64::try_from(number).is_ok() {
            64
        } else {
            128
        };
        Self::new(Shape::Integer(number), CType::Integer { bits, is_signed: true })
    }

    pub fn as_name(&self) -> Option<Ustr> {
        match self.shape {
            Shape::Name(name) => Some(name),
            _ => None,
        }
    }

    pub fn as_integer(&self) -> Option<i128> {
        match self.shape {
            Shape::Integer(number) => Some(number),
            _ => None,
        }
    }

    /// Calls `visit` on this expression and on every one inside it.
    pub fn walk(&self, visit: &mut dyn FnMut(&Self)) {
        visit(self);
        let parts: &[Self] = match &self.shape {
            Shape::Name(_) | Shape::Integer(_) | Shape::Real(_) | Shape::Text(_) => &[],
            Shape::Prefix(_, inner)
            | Shape::Cast(inner)
            | Shape::BitCast(inner)
            | Shape::Member(inner, _) => std::slice::from_ref(inner),
            Shape::Binary(_, parts) | Shape::Index(parts) => &parts[..],
            Shape::Conditional(parts) => &parts[..],
            Shape::List(parts) => parts,
            Shape::Call(callee, arguments) => {
                callee.walk(visit);
                arguments
            }
        };
        for part in parts {
            part.walk(visit);
        }
    }

    pub fn mentions(&self, name: Ustr) -> bool {
        let mut is_found = false;
        self.walk(&mut |part| is_found |= part.as_name() == Some(name));
        is_found
    }

    /// A higher number binds more tightly.
    fn precedence(&self) -> u8 {
        match &self.shape {
            Shape::Conditional(_) => CONDITIONAL,
            Shape::Binary(operator, _) => precedence_of(operator),
            // A literal can have a sign or a cast.
            Shape::Prefix(..) | Shape::Cast(_) | Shape::Integer(_) | Shape::Real(_) => PREFIX,
            _ => POSTFIX,
        }
    }

    fn at_least(&self, precedence: u8) -> String {
        if self.precedence() < precedence { format!("({self})") } else { self.to_string() }
    }

    /// Few readers know where the shifts and the bitwise operators rank, so their operands get parentheses.
    fn as_operand_of(&self, operator: &str, is_right: bool) -> String {
        let needed = precedence_of(operator) + u8::from(is_right);
        let is_obscure = matches!(operator, "<<" | ">>" | "&" | "|" | "^");
        match &self.shape {
            Shape::Binary(inner, _) if is_obscure && *inner != operator => self.at_least(PREFIX),
            Shape::Binary(inner, _) if precedence_of(inner) == SHIFT => self.at_least(PREFIX),
            _ => self.at_least(needed),
        }
    }
}

fn precedence_of(operator: &str) -> u8 {
    match operator {
        "||" => 2,
        "&&" => 3,
        "|" => 4,
        "^" => 5,
        "&" => 6,
        "==" | "!=" => 7,
        "<" | "<=" | ">" | ">=" => RELATIONAL,
        "<<" | ">>" => SHIFT,
        "+" | "-" => 10,
        _ => 11,
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let ty = &self.ty;
        formatter.write_str(&match &self.shape {
            Shape::Name(name) => name.to_string(),
            Shape::Integer(number) => integer_literal(*number, ty),
            Shape::Real(number) => real_literal(*number, ty),
            Shape::Text(bytes) => string_literal(bytes),
            // Two minus signs would be a decrement.
            Shape::Prefix("-", inner) => format!("-{}", inner.at_least(POSTFIX)),
            Shape::Prefix(operator, inner) => format!("{operator}{}", inner.at_least(PREFIX)),
            Shape::Binary(operator, parts) => {
                format!(
                    "{} {operator} {}",
                    parts[0].as_operand_of(operator, false),
                    parts[1].as_operand_of(operator, true)
                )
            }
            Shape::Conditional(parts) => {
                let [condition, chosen, otherwise] =
                    parts.each_ref().map(|part| part.at_least(CONDITIONAL + 1));
                format!("{condition} ? {chosen} : {otherwise}")
            }
            Shape::Cast(inner) => format!("({ty}){}", inner.at_least(PREFIX)),
            Shape::BitCast(inner) => format!("__builtin_bit_cast({ty}, {inner})"),
            Shape::Index(parts) => format!("{}[{}]", parts[0].at_least(POSTFIX), parts[1]),
            Shape::Member(object, member) => format!("{}.{member}", object.at_least(POSTFIX)),
            Shape::Call(callee, arguments) => format!("{}({})", callee.at_least(POSTFIX), listed(arguments)),
            Shape::List(parts) => format!("{ty}{{{}}}", listed(parts)),
        })
    }
}

fn listed(expressions: &[Expression]) -> String {
    expressions.iter().map(Expression::to_string).collect::<Vec<_>>().join(", ")
}

fn integer_literal(number: i128, ty: &CType) -> String {
    match *ty {
        CType::Bool => (number != 0).to_string(),
        CType::Pointer(_) if number == 0 => "nullptr".to_owned(),
        CType::Vector(..) => format!("{ty}{{}}"),
        CType::Integer { bits: 32, is_signed: false } => format!("{}u", number as u32),
        CType::Integer { bits: 64, is_signed: false } => format!("{}ul", number as u64),
        // The digits of the most negative number would not fit its type.
        CType::Integer { bits: 32, .. } if number == i32::MIN.into() => "(-2147483647 - 1)".to_owned(),
        CType::Integer { bits: 64, .. } if number == i64::MIN.into() => {
            "(-9223372036854775807 - 1)".to_owned()
        }
        CType::Integer { bits: 32, .. } => number.to_string(),
        CType::Integer { bits: 64, .. } if i32::try_from(number).is_ok() => format!("{number}L"),
        CType::Integer { bits: 64, .. } => number.to_string(),
        _ if i64::try_from(number).is_ok() => format!("({ty}){number}"),
        _ => format!("(({ty}){}ul << 64 | {}ul)", (number >> 64) as u64, number as u64),
    }
}

fn real_literal(number: f64, ty: &CType) -> String {
    let is_float = *ty == CType::Real(Scalar::Float);
    let suffix = if is_float { "f" } else { "" };
    let digits = if number.is_nan() {
        format!("__builtin_nan{suffix}(\"\")")
    } else if number.is_infinite() {
        format!("{}__builtin_huge_val{suffix}()", if number < 0.0 { "-" } else { "" })
    } else if is_float {
        format!("{:?}f", number as f32)
    } else {
        format!("{number:?}")
    };
    if is_float || *ty == CType::Real(Scalar::Double) { digits } else { format!("({ty}){digits}") }
}

pub fn string_literal(bytes: &[u8]) -> String {
    let mut literal = String::from('"');
    for &byte in bytes {
        match byte {
            b'\n' => literal.push_str("\\n"),
            b'\t' => literal.push_str("\\t"),
            b'"' | b'\\' => literal.extend(['\\', char::from(byte)]),
            b' '..=b'~' => literal.push(char::from(byte)),
            _ => literal.push_str(&format!("\\{byte:03o}")),
        }
    }
    literal + "\""
}
