//! Decides between which tokens a person would put a space.

use super::{Form, Role, expressions, keywords};
use crate::lang::{Kind, Unit};

/// Whether a space belongs before the token at a position, which must not be the first. `blocks` are the
/// opening braces that hold declarations or statements, in order.
pub fn is_spaced(unit: &Unit, at: usize, blocks: &[usize]) -> bool {
    let is_block_brace = |brace: usize| blocks.binary_search(&unit.opener(brace).unwrap_or(brace)).is_ok();
    let left = unit.before(at);
    let right = unit.at(at);
    // The first rule that fits decides.
    match (left, right) {
        // `{}` and `operator+`, but `operator int`.
        ("{", "}") | ("operator", _) => unit.tokens[at].is_wordlike(),
        ("," | ";", _) => true,

        // `f() { x; }`, but `T{1, 2}` and `a = {1, 2}`.
        ("{", _) => is_block_brace(at - 1),
        (_, "}") => is_block_brace(at),
        (_, "{") => is_block_brace(at) || matches!(left, "=" | "return"),

        ("." | "::" | "~" | "!" | "<<<", _) | (_, "." | "..." | "<<<") => false,
        (_, "::") => {
            let continues_name = unit.follows_name(at) || matches!(left, ">" | "<" | ")");
            !continues_name || starts_asm_operands(unit, at)
        }

        // `template <class T>` and `Box<T>`. The halves of `>>` and the parts of `>>>` stay together.
        (_, "<") if unit.is_paired(at) => left == "template",
        (_, ">") if unit.is_paired(at) || left == ">" || ends_launch(unit, at) => false,
        ("<", _) if unit.is_paired(at - 1) => false,

        ("if" | "for" | "while" | "switch" | "catch" | "return" | "constexpr" | "else", _) => true,
        // `f(x)`, `sizeof(x)` and `a[i]`, but `void (*pointer)()`.
        (_, "(" | "[")
            if ends_operand(unit, at - 1) || unit.kind(at - 1) == Some(Kind::Keyword) || left == ">" =>
        {
            keywords::is_type(left) && keywords::is_pointer(unit.at(at + 1))
        }

        // `f() -> int`, but `pointer->member`.
        (_, "->") => starts_trailing_type(unit, at),
        ("->", _) => starts_trailing_type(unit, at - 1),

        (_, "++" | "--") => !ends_operand(unit, at - 1) && !is_prefix(unit, at - 1),
        (_, ":") => !matches!(left, "public" | "private" | "protected" | "default"),
        (")", _) if is_operand_of_cast(unit, at) => false,
        _ => !is_prefix(unit, at - 1),
    }
}

/// Whether a `::` is the two colons before the inputs of `asm("..." :: "r"(x))`.
fn starts_asm_operands(unit: &Unit, at: usize) -> bool {
    unit.statement_at(at).is_some_and(|statement| statement.role == Role::Asm)
        && unit.kind(at + 1) == Some(Kind::Quoted)
}

fn ends_launch(unit: &Unit, at: usize) -> bool {
    unit.at(at + 1) == ">" && unit.at(at + 2) == ">"
}

fn starts_trailing_type(unit: &Unit, arrow: usize) -> bool {
    let Some(owner) = unit.owner(arrow) else { return false };
    owner.form == Form::Function && owner.trailing_type(unit).is_some_and(|span| span.start == arrow + 1)
}

/// In `(int)x` it is, but not in `if (a) x;`, where the parentheses only look like a cast.
fn is_operand_of_cast(unit: &Unit, at: usize) -> bool {
    expressions::is_c_cast(unit, unit.skip_back(at))
        && unit.statement_at(at).is_some_and(|statement| statement.span.start != at)
}

fn ends_operand(unit: &Unit, at: usize) -> bool {
    matches!(unit.kind(at), Some(Kind::Name | Kind::Number | Kind::Quoted))
        || unit.opener(at).is_some()
        || keywords::is_value(unit.at(at))
}

/// Whether a token belongs to what follows it: a unary operator, or the `*` or `&` of a declarator.
fn is_prefix(unit: &Unit, at: usize) -> bool {
    match unit.at(at) {
        "*" | "&" | "&&" if unit.outline.declares(at + 1) || keywords::is_qualifier(unit.at(at + 1)) => true,
        "*" | "&" | "&&" | "-" | "+" | "++" | "--" => {
            !ends_operand(unit, at.wrapping_sub(1))
                || unit.statement_at(at).is_some_and(|statement| statement.span.start == at)
                || expressions::is_c_cast(unit, unit.skip_back(at))
        }
        _ => false,
    }
}
