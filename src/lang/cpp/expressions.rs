//! Takes an expression apart, one level at a time.

use super::keywords;
use crate::lang::{Kind, Span, Syntax};

/// Bounds the search for a `>>>` that may be missing.
const LONGEST_LAUNCH: usize = 500;

/// The operands of the loosest binary or conditional operator, if there is one.
pub fn operands(syntax: &Syntax, span: Span) -> Option<Vec<Span>> {
    let mut loosest: Option<(u8, Span)> = None;
    let mut after_operand = false;
    let mut resume = span.start;
    for at in syntax.top_level(span.clone()) {
        if at < resume {
            continue;
        }
        if syntax.at(at) == "<<<" {
            resume = launch_end(syntax, at).unwrap_or(span.end);
            continue;
        }
        let is_shift = syntax.at(at) == ">" && syntax.at(at + 1) == ">";
        let operator = if is_shift { "<<" } else { syntax.at(at) };
        resume = at + 1 + usize::from(is_shift);
        let binding = precedence(operator).filter(|_| after_operand && syntax.closer(at).is_none());
        // Assignments and conditionals group to the right, the rest to the left.
        let is_looser =
            |level| loosest.as_ref().is_none_or(|it| level < it.0 || (level == it.0 && level > 1));
        if let Some(level) = binding.filter(|&level| is_looser(level)) {
            loosest = Some((level, at..resume));
        }
        after_operand = match syntax.kind(at) {
            Some(Kind::Punctuation) => {
                (syntax.closer(at).is_some() && !is_c_cast(syntax, at)) || matches!(operator, "++" | "--")
            }
            Some(Kind::Keyword) => matches!(operator, "this" | "true" | "false" | "nullptr"),
            _ => true,
        };
    }
    let (_, operator) = loosest?;
    let (left, right) = (span.start..operator.start, operator.end..span.end);
    let colon = syntax.find(right.clone(), ":").filter(|_| syntax.at(operator.start) == "?");
    let parts = match colon {
        Some(colon) => vec![left, right.start..colon, colon + 1..right.end],
        None => vec![left, right],
    };
    parts.iter().all(|part| !part.is_empty()).then_some(parts)
}

/// Whether the expression can stand beside any operator without parentheses.
pub fn is_atom(syntax: &Syntax, span: Span) -> bool {
    let is_prefixed = syntax.kind(span.start) == Some(Kind::Punctuation)
        && !matches!(syntax.at(span.start), "(" | "{" | "[" | "::");
    !is_prefixed && !is_c_cast(syntax, span.start) && operands(syntax, span).is_none()
}

/// Whether a group such as `(const T *)` opens here.
pub fn is_c_cast(syntax: &Syntax, open: usize) -> bool {
    if !syntax.opens(open, "(")
        || syntax.is_name(open.wrapping_sub(1))
        || matches!(syntax.before(open), ">" | ")" | "]" | "sizeof")
    {
        return false;
    }
    let after = syntax.skip(open);
    let last = syntax.before(after - 1);
    keywords::is_type(last)
        || keywords::is_pointer(last)
        || matches!(syntax.kind(after), Some(Kind::Name | Kind::Number))
}

/// The position after the `>>>` of the launch that opens here.
pub fn launch_end(syntax: &Syntax, open: usize) -> Option<usize> {
    let mut rest =
        syntax.top_level(open + 1..syntax.len()).take(LONGEST_LAUNCH).take_while(|&at| syntax.at(at) != ";");
    rest.find(|&at| (at..at + 3).all(|it| syntax.at(it) == ">")).map(|at| at + 3)
}

fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "," => 0,
        "=" | "+=" | "-=" | "*=" | "/=" | "%=" | "&=" | "|=" | "^=" | "<<=" | ">>=" | "?" => 1,
        "||" | "or" => 2,
        "&&" | "and" => 3,
        "|" => 4,
        "^" => 5,
        "&" => 6,
        "==" | "!=" => 7,
        "<" | ">" | "<=" | ">=" | "<=>" => 8,
        "<<" => 9,
        "+" | "-" => 10,
        "*" | "/" | "%" => 11,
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
