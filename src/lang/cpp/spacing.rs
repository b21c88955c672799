//! Decides between which tokens a person would put a space.
//!
//! A position outside the unit has the empty text, so the rules can look at neighbours without checking.

use super::{Form, Role, expressions, keywords};
use crate::lang::{Kind, Unit};

/// Whether a space belongs before the token at a position, which must not be the first. `blocks` are the
/// opening braces that hold declarations or statements, in order.
pub fn is_spaced(unit: &Unit, at: usize, blocks: &[usize]) -> bool {
    let is_block_brace = |brace: usize| {
        // A closing brace is known by the one that opens its group.
        let opening = unit.opener(brace).unwrap_or(brace);
        blocks.binary_search(&opening).is_ok()
    };
    let left = unit.before(at);
    let right = unit.at(at);
    // The first rule that fits decides.
    match (left, right) {
        ("{", "}") => false,
        // `operator+`, but `operator int`.
        ("operator", _) => unit.tokens[at].is_wordlike(),
        ("," | ";", _) => true,

        // `f() { x; }`, but `T{1, 2}` and `a = {1, 2}`.
        ("{", _) => is_block_brace(at - 1),
        (_, "}") => is_block_brace(at),
        (_, "{") => is_block_brace(at) || matches!(left, "=" | "return"),

        ("." | "::" | "~" | "!" | "<<<", _) | (_, "." | "..." | "<<<") => false,
        // `std::size_t`, `Box<T>::type`, `Box<::T>` and `decltype(x)::type`, but `return ::global`.
        (_, "::") => {
            let joins_left = unit.follows_name(at) || matches!(left, ">" | "<" | ")");
            !joins_left || starts_asm_operands(unit, at)
        }

        // A `<` or `>` that has a partner is a template's bracket, and not a comparison.
        // `template <class T>` and `Box<T>`. The halves of `>>` and the parts of `>>>` stay together.
        (_, "<") if unit.is_paired(at) => left == "template",
        (_, ">") if unit.is_paired(at) || left == ">" || ends_launch(unit, at) => false,
        ("<", _) if unit.is_paired(at - 1) => false,

        ("if" | "for" | "while" | "switch" | "catch" | "return" | "constexpr" | "else", _) => true,
        // `void (*pointer)()`.
        (_, "(" | "[") if keywords::is_type(left) && keywords::is_pointer(unit.at(at + 1)) => true,
        // `f(x)`, `a[i]`, `sizeof(x)` and `f<T>(x)`.
        (_, "(" | "[") if ends_operand(unit, at - 1) => false,
        (_, "(" | "[") if unit.kind(at - 1) == Some(Kind::Keyword) || left == ">" => false,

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

/// Whether the `>>>` of a CUDA launch starts here. The lexer makes each `>` a token, since it may close a template.
fn ends_launch(unit: &Unit, at: usize) -> bool {
    unit.at(at + 1) == ">" && unit.at(at + 2) == ">"
}

/// Whether an arrow is that of a function's result type, as in `auto f() -> int`.
fn starts_trailing_type(unit: &Unit, arrow: usize) -> bool {
    let Some(declaration) = unit.owner(arrow) else { return false };
    declaration.form == Form::Function
        && declaration.trailing_type(unit).is_some_and(|span| span.start == arrow + 1)
}

/// Whether a token follows a cast, as the `x` of `(int)x` does. The `x` of `if (a) x;` only seems to, and is
/// told apart by starting a statement.
fn is_operand_of_cast(unit: &Unit, at: usize) -> bool {
    follows_cast(unit, at) && unit.statement_at(at).is_some_and(|statement| statement.span.start != at)
}

fn follows_cast(unit: &Unit, at: usize) -> bool {
    let start_of_group_before = unit.skip_back(at);
    expressions::is_c_cast(unit, start_of_group_before)
}

/// Whether a token is a name, a literal, a closing bracket, or a keyword such as `true` or `this`.
fn ends_operand(unit: &Unit, at: usize) -> bool {
    matches!(unit.kind(at), Some(Kind::Name | Kind::Number | Kind::Quoted))
        || unit.opener(at).is_some()
        || keywords::is_value(unit.at(at))
}

/// Whether a token belongs to what follows it: a unary operator, or the `*` or `&` of a declarator.
fn is_prefix(unit: &Unit, at: usize) -> bool {
    match unit.at(at) {
        // `int *name` and `int *const name`.
        "*" | "&" | "&&" if unit.outline.declares(at + 1) || keywords::is_qualifier(unit.at(at + 1)) => true,
        // An operator is unary if it has no operand on its left.
        "*" | "&" | "&&" | "-" | "+" | "++" | "--" => {
            !ends_operand(unit, at.wrapping_sub(1))
                || unit.statement_at(at).is_some_and(|statement| statement.span.start == at)
                || follows_cast(unit, at)
        }
        _ => false,
    }
}
