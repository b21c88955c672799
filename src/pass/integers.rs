//! Evaluates integer expressions that consist of literals, for a target whose `long` has 64 bits.

use crate::lang::cpp::{expressions, keywords};
use crate::lang::{Kind, Span, Syntax, Token, tokens};

/// Deeper expressions are not evaluated. They get shallower as their parts are folded.
const MAX_DEPTH: usize = 24;

/// A value with its type.
#[derive(Clone, Copy)]
pub struct Integer {
    value: i128,
    kind: IntegerType,
}

/// In ascending order of rank, so that arithmetic on two types gives the greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum IntegerType {
    Bool,
    Int,
    Unsigned,
    Long,
    UnsignedLong,
}

impl Integer {
    /// Returns `None` if the expression holds a name, or if any step overflows, wraps or divides by zero.
    pub fn evaluate(syntax: &Syntax, span: Span) -> Option<Self> {
        if span.clone().any(|at| syntax.is_name(at)) {
            return None;
        }
        evaluate(syntax, span, MAX_DEPTH)
    }

    pub fn is_zero(self) -> bool {
        self.value == 0
    }

    /// The value as it is written, with the suffix for its type.
    pub fn literal(self) -> Vec<Token> {
        let suffix = match self.kind {
            IntegerType::Bool => return tokens(if self.is_zero() { "false" } else { "true" }),
            IntegerType::Int => "",
            IntegerType::Unsigned => "u",
            IntegerType::Long => "L",
            IntegerType::UnsignedLong => "uL",
        };
        tokens(&format!("{}{suffix}", self.value))
    }

    /// Returns `None` if the type cannot hold the value. The most negative values are left out, since they
    /// cannot be written as a literal with a sign.
    fn new(value: i128, kind: IntegerType) -> Option<Self> {
        let fits = match kind {
            IntegerType::Bool => return Some(Self::truth(value != 0)),
            IntegerType::Int => value.unsigned_abs() <= i32::MAX as u128,
            IntegerType::Unsigned => u32::try_from(value).is_ok(),
            IntegerType::Long => value.unsigned_abs() <= i64::MAX as u128,
            IntegerType::UnsignedLong => u64::try_from(value).is_ok(),
        };
        fits.then_some(Self { value, kind })
    }

    fn truth(holds: bool) -> Self {
        Self { value: holds.into(), kind: IntegerType::Bool }
    }

    /// The type that the value has in arithmetic.
    fn promoted(self) -> IntegerType {
        self.kind.max(IntegerType::Int)
    }
}

fn evaluate(syntax: &Syntax, span: Span, depth: usize) -> Option<Integer> {
    let depth = depth.checked_sub(1)?;
    let part = |span: &Span| evaluate(syntax, span.clone(), depth);
    match expressions::operands(syntax, span.clone()).as_deref() {
        Some([left, right]) => {
            // `>>` is two tokens.
            let operator = if right.start - left.end == 2 { ">>" } else { syntax.at(left.end) };
            return binary(part(left)?, operator, part(right)?);
        }
        Some([condition, if_true, if_false]) => {
            let if_true = part(if_true)?;
            let if_false = part(if_false)?;
            let chosen = if part(condition)?.is_zero() { if_false } else { if_true };
            return Integer::new(chosen.value, if_true.kind.max(if_false.kind));
        }
        _ => {}
    }
    let first = span.start;
    // This is what follows the first token, or the whole group if that token is a bracket.
    let rest = syntax.skip(first)..span.end;
    match syntax.at(first) {
        _ if span.is_empty() => None,
        word if span.len() == 1 => literal(word, syntax.kind(first)?),
        "(" if rest.is_empty() => part(&syntax.inside(first)),
        // This is `(T)x`.
        "(" => cast(syntax, syntax.inside(first), part(&rest)?),
        "sizeof" if syntax.group(rest.start) == rest => size_of(syntax, syntax.inside(rest.start)),
        "static_cast" => {
            let target_type = syntax.inside(rest.start);
            let operand = syntax.skip(rest.start)..span.end;
            cast(syntax, target_type, part(&operand)?)
        }
        // This is `T(x)`.
        word if keywords::is_type(word) => cast(syntax, first..rest.start, part(&rest)?),
        operator => unary(operator, part(&rest)?),
    }
}

fn literal(word: &str, kind: Kind) -> Option<Integer> {
    if matches!(word, "true" | "false") {
        return Some(Integer::truth(word == "true"));
    }
    if kind != Kind::Number {
        return None;
    }
    let word = word.to_ascii_lowercase().replace('\'', "");
    let number = word.trim_end_matches(['u', 'l']);
    let suffix = &word[number.len()..];
    let (digits, radix) = match number.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ if number.starts_with('0') => (number, 8),
        _ => (number, 10),
    };
    let value = i128::from_str_radix(digits, radix).ok()?;
    // A literal has the first of these types that its suffix and base allow, and that can hold it.
    let may_be_signed = !suffix.contains('u');
    let may_be_unsigned = suffix.contains('u') || radix != 10;
    let may_have_32_bits = !suffix.contains('l');
    let types = [
        (IntegerType::Int, may_be_signed && may_have_32_bits),
        (IntegerType::Unsigned, may_be_unsigned && may_have_32_bits),
        (IntegerType::Long, may_be_signed),
        (IntegerType::UnsignedLong, may_be_unsigned),
    ];
    types.into_iter().filter(|&(_, is_allowed)| is_allowed).find_map(|(kind, _)| Integer::new(value, kind))
}

fn unary(operator: &str, operand: Integer) -> Option<Integer> {
    match operator {
        "!" => Some(Integer::truth(operand.is_zero())),
        "+" => Integer::new(operand.value, operand.promoted()),
        "-" => Integer::new(-operand.value, operand.promoted()),
        "~" => Integer::new(!operand.value, operand.promoted()),
        _ => None,
    }
}

fn binary(left: Integer, operator: &str, right: Integer) -> Option<Integer> {
    match operator {
        "&&" => return Some(Integer::truth(!left.is_zero() && !right.is_zero())),
        "||" => return Some(Integer::truth(!left.is_zero() || !right.is_zero())),
        "<<" | ">>" => {
            let width = if left.kind >= IntegerType::Long { 64 } else { 32 };
            let count = u32::try_from(right.value).ok().filter(|&count| count < width)?;
            let value =
                if operator == "<<" { left.value.checked_mul(1 << count)? } else { left.value >> count };
            return Integer::new(value, left.promoted());
        }
        _ => {}
    }
    let kind = left.promoted().max(right.promoted());
    let left = Integer::new(left.value, kind)?.value;
    let right = Integer::new(right.value, kind)?.value;
    match operator {
        "+" => Integer::new(left + right, kind),
        "-" => Integer::new(left - right, kind),
        "*" => Integer::new(left.checked_mul(right)?, kind),
        "/" => Integer::new(left.checked_div(right)?, kind),
        "%" => Integer::new(left.checked_rem(right)?, kind),
        "&" => Integer::new(left & right, kind),
        "|" => Integer::new(left | right, kind),
        "^" => Integer::new(left ^ right, kind),
        "==" => Some(Integer::truth(left == right)),
        "!=" => Some(Integer::truth(left != right)),
        "<" => Some(Integer::truth(left < right)),
        "<=" => Some(Integer::truth(left <= right)),
        ">" => Some(Integer::truth(left > right)),
        ">=" => Some(Integer::truth(left >= right)),
        _ => None,
    }
}

fn cast(syntax: &Syntax, target: Span, operand: Integer) -> Option<Integer> {
    let words: Vec<&str> = target.map(|at| syntax.at(at)).collect();
    let kind = match words[..] {
        ["bool"] => IntegerType::Bool,
        ["int"] => IntegerType::Int,
        ["unsigned"] | ["unsigned", "int"] => IntegerType::Unsigned,
        ["long"] | ["long", "long"] => IntegerType::Long,
        ["unsigned", "long"] | ["unsigned", "long", "long"] => IntegerType::UnsignedLong,
        _ => return None,
    };
    Integer::new(operand.value, kind)
}

fn size_of(syntax: &Syntax, operand: Span) -> Option<Integer> {
    let words: Vec<&str> =
        operand.map(|at| syntax.at(at)).filter(|word| !matches!(*word, "signed" | "unsigned")).collect();
    let bytes = match words[..] {
        ["char" | "bool"] => 1,
        ["short"] => 2,
        // `signed` or `unsigned` alone leaves no word, and means `int`.
        [] | ["int" | "float"] => 4,
        ["long" | "double"] | ["long", "long"] | [.., "*"] => 8,
        _ => return None,
    };
    Integer::new(bytes, IntegerType::UnsignedLong)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::spell;

    fn value_of(expression: &str) -> Option<String> {
        let syntax = Syntax::new(tokens(expression));
        Integer::evaluate(&syntax, 0..syntax.len()).map(|value| spell(&value.literal()))
    }

    #[test]
    fn values_have_the_types_that_the_language_gives_them() {
        for (expression, expected) in [
            ("10 - 3 - 2 * 2", "3"),
            ("-7 / 2", "-3"),
            ("0x10 + 010 + 0b1 + 1'000", "1025"),
            ("0xffffffff >> 4", "268435455u"),
            ("(long)1 << 40", "1099511627776L"),
            ("static_cast<unsigned>(3) % 2", "1u"),
            ("1 ? 2 : 3L", "2L"),
            ("!0 && 1 != 2", "true"),
        ] {
            assert_eq!(value_of(expression).as_deref(), Some(expected), "{expression}");
        }
    }

    #[test]
    fn what_overflows_wraps_or_is_no_integer_has_no_value() {
        for expression in ["1 / 0", "2147483647 + 1", "1u - 2", "-1 == 1u", "1 << 32", "1.5 + 1", "1e3 + n"] {
            assert_eq!(value_of(expression), None, "{expression}");
        }
    }
}
