//! Reads literal constants: numbers, and aggregates of numbers.

use anyhow::{Context, Result, bail};

use super::cursor::{Cursor, string_bytes};
use super::layout::{Layout, Types};
use crate::flatten::program::{Operand, Scalar, Type};

/// The scalars of a constant in order, with a vector taken apart into its lanes.
pub fn scalars<'a>(cursor: &mut Cursor<'a>, layout: &Layout, types: &Types<'a>) -> Result<Vec<Operand>> {
    let word = cursor.take();
    let mut found = Vec::new();
    if is_zero(word) {
        for leaf in layout.leaves()? {
            found.extend(vec![Operand::Integer(0, leaf.ty.lane()); leaf.ty.lanes.unwrap_or(1) as usize]);
        }
        return Ok(found);
    }
    if word.starts_with("c\"") {
        return Ok(string_bytes(word)
            .into_iter()
            .map(|byte| Operand::Integer((byte as i8).into(), Type::BYTE))
            .collect());
    }
    let is_packed = word == "<" && cursor.eat("{");
    let closer = match word {
        "splat" if cursor.eat("(") => ")",
        "[" => "]",
        "<" if !is_packed => ">",
        "<" | "{" => "}",
        _ => return Ok(vec![number(word, layout.simple()?)?]),
    };
    while cursor.has_item_before(closer)? {
        let member = types.read(cursor)?;
        found.extend(scalars(cursor, &member, types)?);
    }
    if is_packed {
        cursor.expect(">")?;
    }
    if word == "splat" {
        found = found.repeat(layout.simple()?.lanes.unwrap_or(1) as usize);
    }
    Ok(found)
}

/// An undefined value counts as zero, so that the printed code reads nothing unset.
pub fn is_zero(word: &str) -> bool {
    matches!(word, "zeroinitializer" | "null" | "undef" | "poison")
}

pub fn number(word: &str, ty: Type) -> Result<Operand> {
    let unreadable = || format!("cannot read the constant `{word}`");
    Ok(match (word, ty.scalar) {
        ("true", _) => Operand::Integer(1, ty),
        ("false", _) => Operand::Integer(0, ty),
        (_, Scalar::Integer(_)) => Operand::Integer(word.parse().with_context(unreadable)?, ty),
        (_, Scalar::Pointer) => bail!(unreadable()),
        _ => Operand::Real(real(word).with_context(unreadable)?, ty),
    })
}

/// A number that has no short decimal form is given by its bits, after a letter that names the format.
fn real(word: &str) -> Option<f64> {
    let Some(digits) = word.strip_prefix("0x") else { return word.parse().ok() };
    let bits = |digits: &str| u128::from_str_radix(digits, 16).ok();
    Some(match digits.split_at_checked(1)? {
        ("H", digits) => from_bits(bits(digits)?, 5, 10),
        ("R", digits) => from_bits(bits(digits)?, 8, 7),
        ("K", digits) => {
            // The x87 format stores the leading one of the fraction, which the others leave out.
            let stored = bits(digits)?;
            from_bits((stored >> 64 << 63) | (stored & (u128::from(u64::MAX) >> 1)), 15, 63)
        }
        // The low half is written first.
        ("L", digits) => from_bits(bits(digits)?.rotate_left(64), 15, 112),
        ("M", digits) => f64::from_bits((bits(digits)? >> 64) as u64),
        _ => f64::from_bits(bits(digits)? as u64),
    })
}

fn from_bits(bits: u128, exponent_width: u32, fraction_width: u32) -> f64 {
    let all_ones = (1_i32 << exponent_width) - 1;
    let exponent = (bits >> fraction_width) as i32 & all_ones;
    let fraction = (bits & ((1 << fraction_width) - 1)) as f64 / 2_f64.powi(fraction_width as i32);
    let magnitude = match exponent {
        0 => fraction * 2_f64.powi(1 - all_ones / 2),
        _ if exponent < all_ones => (1.0 + fraction) * 2_f64.powi(exponent - all_ones / 2),
        _ if fraction == 0.0 => f64::INFINITY,
        _ => f64::NAN,
    };
    if bits >> (exponent_width + fraction_width) == 1 { -magnitude } else { magnitude }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_format_of_real_number() {
        for word in [
            "-1.500000e+00",
            "0xBFF8000000000000",
            "0xHBE00",
            "0xRBFC0",
            "0xKBFFFC000000000000000",
            "0xL0000000000000000BFFF800000000000",
        ] {
            assert_eq!(real(word), Some(-1.5), "{word}");
        }
    }
}
