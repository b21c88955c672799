//! Takes an expression apart, one level at a time.

use super::keywords;
use crate::lang::{Kind, Span, Syntax};

/// The search for the `>>>` of a launch gives up after this many tokens, as it may be missing.
const LONGEST_LAUNCH: usize = 500;

/// How tightly a binary operator binds, the loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Comma,
    /// The conditional operator is at this level too.
    Assignment,
    LogicalOr,
    LogicalAnd,
    BitOr,
    BitXor,
    BitAnd,
    Equality,
    Comparison,
    Shift,
    Sum,
    Product,
}

/// The operands of the outermost binary or conditional operator, if the expression has one.
pub fn operands(syntax: &Syntax, span: Span) -> Option<Vec<Span>> {
    let operator = outermost_operator(syntax, span.clone())?;
    let left = span.start..operator.start;
    let right = operator.end..span.end;
    let colon = if syntax.at(operator.start) == "?" { syntax.find(right.clone(), ":") } else { None };
    let operands = match colon {
        Some(colon) => vec![left, right.start..colon, colon + 1..right.end],
        None => vec![left, right],
    };
    if operands.iter().any(Span::is_empty) {
        return None;
    }
    Some(operands)
}

/// Whether the expression can stand beside any operator without parentheses.
pub fn is_atom(syntax: &Syntax, span: Span) -> bool {
    let starts_with_operator = syntax.kind(span.start) == Some(Kind::Punctuation)
        && !matches!(syntax.at(span.start), "(" | "{" | "[" | "::");
    !starts_with_operator && !is_c_cast(syntax, span.start) && operands(syntax, span).is_none()
}

/// Whether a cast such as `(const T *)` opens here.
pub fn is_c_cast(syntax: &Syntax, open: usize) -> bool {
    let holds_arguments =
        syntax.follows_name(open) || matches!(syntax.before(open), ">" | ")" | "]" | "sizeof");
    if !syntax.opens(open, "(") || holds_arguments {
        return false;
    }
    let after = syntax.skip(open);
    let last_inside = syntax.before(after - 1);
    keywords::is_type(last_inside)
        || keywords::is_pointer(last_inside)
        || matches!(syntax.kind(after), Some(Kind::Name | Kind::Number))
}

/// The position after the `>>>` of the launch whose `<<<` is at `open`.
pub fn launch_end(syntax: &Syntax, open: usize) -> Option<usize> {
    for at in syntax.top_level(open + 1..syntax.len()).take(LONGEST_LAUNCH) {
        if syntax.at(at) == ";" {
            break;
        }
        if (at..at + 3).all(|angle| syntax.at(angle) == ">") {
            return Some(at + 3);
        }
    }
    None
}

/// The tokens of the operator that binds most loosely. That is two tokens for `>>`.
fn outermost_operator(syntax: &Syntax, span: Span) -> Option<Span> {
    let mut outermost: Option<(Precedence, Span)> = None;
    // Only an operator after an operand is a binary one.
    let mut follows_operand = false;
    let mut next_unread = span.start;
    for at in syntax.top_level(span.clone()) {
        if at < next_unread {
            continue;
        }
        if syntax.at(at) == "<<<" {
            next_unread = launch_end(syntax, at).unwrap_or(span.end);
            continue;
        }
        let is_right_shift = syntax.at(at) == ">" && syntax.at(at + 1) == ">";
        let sign = if is_right_shift { ">>" } else { syntax.at(at) };
        next_unread = if is_right_shift { at + 2 } else { at + 1 };
        if follows_operand
            && syntax.closer(at).is_none()
            && let Some(level) = precedence(sign)
            && outermost.as_ref().is_none_or(|&(earlier, _)| is_outside_earlier(level, earlier))
        {
            outermost = Some((level, at..next_unread));
        }
        follows_operand = ends_operand(syntax, at);
    }
    outermost.map(|(_, operator)| operator)
}

/// Of two operators at one level the later is the outer one, as in `(a - b) - c`. Assignments, conditionals
/// and commas are split at the first instead.
fn is_outside_earlier(level: Precedence, earlier: Precedence) -> bool {
    level < earlier || (level == earlier && level > Precedence::Assignment)
}

/// Whether an operand is complete after the token or group at a position.
fn ends_operand(syntax: &Syntax, at: usize) -> bool {
    match syntax.kind(at) {
        Some(Kind::Punctuation) if syntax.closer(at).is_some() => !is_c_cast(syntax, at),
        Some(Kind::Punctuation) => matches!(syntax.at(at), "++" | "--"),
        Some(Kind::Keyword) => keywords::is_value(syntax.at(at)),
        _ => true,
    }
}

fn precedence(operator: &str) -> Option<Precedence> {
    Some(match operator {
        "," => Precedence::Comma,
        "=" | "+=" | "-=" | "*=" | "/=" | "%=" | "&=" | "|=" | "^=" | "<<=" | ">>=" | "?" => {
            Precedence::Assignment
        }
        "||" | "or" => Precedence::LogicalOr,
        "&&" | "and" => Precedence::LogicalAnd,
        "|" => Precedence::BitOr,
        "^" => Precedence::BitXor,
        "&" => Precedence::BitAnd,
        "==" | "!=" => Precedence::Equality,
        "<" | ">" | "<=" | ">=" | "<=>" => Precedence::Comparison,
        "<<" | ">>" => Precedence::Shift,
        "+" | "-" => Precedence::Sum,
        "*" | "/" | "%" => Precedence::Product,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{spell, tokens};

    fn split(source: &str) -> Vec<String> {
        let syntax = Syntax::new(tokens(source));
        let parts = operands(&syntax, 0..syntax.len()).unwrap_or_default();
        parts.into_iter().map(|part| spell(&syntax.copy(part))).collect()
    }

    #[test]
    fn splits_at_the_loosest_operator() {
        assert_eq!(split("a * -b + c >> d"), ["a * -b + c", "d"]);
        assert_eq!(split("a < b ? f(c, d) : e"), ["a < b", "f(c, d)", "e"]);
        assert_eq!(split("a = b = c"), ["a", "b = c"]);
        assert!(split("(int *)&a").is_empty());
        assert!(split("k<<<1, 2>>>(a)").is_empty());
    }
}
