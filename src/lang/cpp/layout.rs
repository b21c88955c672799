//! Lays code out as a person would. It changes only the spaces and line breaks between tokens.

use super::statements::lambda_start;
use super::{Role, spacing};
use crate::lang::{Kind, Span, Token, Unit};

const WIDTH: usize = 100;

/// The printer decides the real indentation. These are guesses at it, for a first line and for the rest.
const ASSUMED_INDENT: usize = 2;
const ASSUMED_CONTINUATION_INDENT: usize = 6;

/// Sets the space before every token, and breaks lines anew within `spans` only. Elsewhere the line breaks
/// stay, because the failure may depend on them.
pub fn format(unit: &Unit, spans: &[Span]) -> Vec<Token> {
    let blocks = blocks(unit);
    let mut tokens = unit.tokens.clone();
    for (at, token) in tokens.iter_mut().enumerate().skip(1) {
        token.spaced = spacing::is_spaced(unit, at, &blocks);
    }
    let mut breaks = breaks_before_declarations_and_statements(unit);
    // Inner blocks come first, because one that takes several lines makes those around it do so too.
    for &open in blocks.iter().rev() {
        lay_out_block(unit, open, &blocks, &mut breaks);
    }
    for span in spans {
        for at in span.clone() {
            tokens[at].starts_line = breaks[at];
        }
        wrap_long_lines(unit, &mut tokens, span.clone());
    }
    tokens
}

/// The opening braces that hold declarations or statements, in order. Other braces hold initialisers.
fn blocks(unit: &Unit) -> Vec<usize> {
    let mut blocks: Vec<usize> =
        unit.outline.declarations.iter().filter_map(|declaration| declaration.body).collect();
    for statement in unit.statements() {
        if statement.role == Role::Block {
            blocks.push(statement.span.start);
        }
        if statement.in_block {
            blocks.extend(unit.enclosing(statement.span.start));
        }
    }
    blocks.extend((0..unit.len()).filter(|&at| unit.opens(at, "{") && lambda_start(unit, at).is_some()));
    blocks.sort_unstable();
    blocks.dedup();
    blocks
}

/// For each token, whether it starts a line if every declaration and statement gets a line of its own.
fn breaks_before_declarations_and_statements(unit: &Unit) -> Vec<bool> {
    let mut breaks = vec![false; unit.len()];
    for declaration in &unit.outline.declarations {
        breaks[declaration.span.start] = true;
        // A template header shares the line with what it declares, unless that makes the line too long.
        let before_body = declaration.span.start..declaration.body.unwrap_or(declaration.span.end);
        if declaration.template.is_some() && width(unit, before_body) > WIDTH {
            breaks[declaration.head.min(declaration.span.end - 1)] = true;
        }
    }
    for statement in unit.statements() {
        if statement.in_block {
            breaks[statement.span.start] = true;
        }
        // An `else` starts a line unless it follows a closing brace.
        if unit.at(statement.span.start) == "if"
            && let [then_branch, _] = &statement.branches[..]
        {
            breaks[then_branch.end] = unit.before(then_branch.end) != "}";
        }
    }
    breaks
}

/// Puts a short and simple block on one line. Any other gets its closing brace on a line of its own.
fn lay_out_block(unit: &Unit, open: usize, blocks: &[usize], breaks: &mut [bool]) {
    let Some(close) = unit.closer(open) else { return };
    let inside = unit.inside(open);
    let lines = inside.clone().filter(|&at| breaks[at]).count();
    let line_start = (0..=open).rev().find(|&at| breaks[at]).unwrap_or(0);
    let is_namespace = unit.owner(open).is_some_and(|owner| owner.is_scope() && owner.body == Some(open));
    let needs_own_line = |at: usize| {
        let opens_filled_block = blocks.binary_search(&at).is_ok() && !unit.inside(at).is_empty();
        opens_filled_block || unit.kind(at) == Some(Kind::Directive)
    };
    let fits_on_one_line = lines <= 1
        && !is_namespace
        && width(unit, line_start..close) < WIDTH
        && !inside.clone().any(needs_own_line);
    if fits_on_one_line {
        breaks[inside].fill(false);
    } else {
        breaks[close] = lines > 0;
    }
}

/// Roughly how many columns a span takes. Counting stops well past `WIDTH`.
fn width(unit: &Unit, span: Span) -> usize {
    let mut columns = 0;
    for at in span.take(2 * WIDTH) {
        columns += unit.at(at).len();
        if unit.tokens[at].is_wordlike() || matches!(unit.at(at), "," | "=" | "{") {
            columns += 1;
        }
    }
    columns
}

/// A place at which a long line can be broken.
struct BreakPoint {
    at: usize,
    column: usize,
}

/// Breaks each line that is too long at the last suitable place.
fn wrap_long_lines(unit: &Unit, tokens: &mut [Token], span: Span) {
    let mut column = 0;
    let mut last_break_point = None;
    for at in span {
        if tokens[at].starts_line {
            column = ASSUMED_INDENT;
            last_break_point = None;
        } else if can_break_before(unit, at) {
            last_break_point = Some(BreakPoint { at, column });
        }
        column += tokens[at].text.len() + usize::from(tokens[at].spaced);
        if column > WIDTH
            && let Some(point) = last_break_point.take()
        {
            tokens[point.at].starts_line = true;
            column = column - point.column + ASSUMED_CONTINUATION_INDENT;
        }
    }
}

/// A line can be broken after a comma, except in a short list, and before a colon in parentheses.
fn can_break_before(unit: &Unit, at: usize) -> bool {
    let group = unit.enclosing(at);
    let is_in_short_group = || group.is_some_and(|open| width(unit, unit.group(open)) < WIDTH / 4);
    let is_in_parentheses = group.is_some_and(|open| unit.at(open) == "(");
    (unit.before(at) == "," && !is_in_short_group()) || (unit.at(at) == ":" && is_in_parentheses)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{Language, Spelling, print, tokens};

    #[test]
    fn writes_code_as_people_do() {
        let expected = "\
template <class T> struct Box { T item; };
template <class F> __global__ void run(F f) { f(); }
void fill(Box<int> *box, int n) {
  run<<<1, 32>>>([=] __device__ {
    int i = -n * (int)threadIdx.x;
    if (i < n) box[i] = {i++};
  });
}
";
        let words: Vec<_> = tokens(expected).iter().map(|token| token.text.as_str()).collect();
        let unit = Unit::new(tokens(&words.join("\n")), Language::Cpp);
        let formatted = format(&unit, std::slice::from_ref(&(0..unit.len())));
        assert_eq!(print(&formatted, Spelling::Written).text, expected);
    }
}
