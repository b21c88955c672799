//! Lays code out as a person would. It sets only the spacing and line breaks of tokens.

use super::statements::lambda_start;
use super::{Form, Role, expressions, keywords};
use crate::lang::{Kind, Span, Token, Unit};

const WIDTH: usize = 100;

/// Spaces every token, and breaks lines anew within `spans` only.
pub fn format(unit: &Unit, spans: &[Span]) -> Vec<Token> {
    let blocks = blocks(unit);
    let is_block = |at: usize| blocks.binary_search(&unit.opener(at).unwrap_or(at)).is_ok();
    let mut tokens = unit.tokens.clone();
    for (at, token) in tokens.iter_mut().enumerate().skip(1) {
        token.spaced = is_spaced(unit, at, &is_block);
    }
    let breaks = line_breaks(unit, &blocks);
    for span in spans {
        span.clone().for_each(|at| tokens[at].starts_line = breaks[at]);
        wrap(unit, &mut tokens, span.clone());
    }
    tokens
}

/// The braces that hold declarations or statements, in order.
fn blocks(unit: &Unit) -> Vec<usize> {
    let bodies = unit.outline.declarations.iter().filter_map(|it| it.body);
    let nested = unit.statements().iter().filter(|it| it.role == Role::Block).map(|it| it.span.start);
    let lambdas = (0..unit.len()).filter(|&at| unit.opens(at, "{") && lambda_start(unit, at).is_some());
    let holders =
        unit.statements().iter().filter(|it| it.in_block).filter_map(|it| unit.enclosing(it.span.start));
    let mut blocks: Vec<usize> = bodies.chain(nested).chain(lambdas).chain(holders).collect();
    blocks.sort_unstable();
    blocks.dedup();
    blocks
}

fn line_breaks(unit: &Unit, blocks: &[usize]) -> Vec<bool> {
    let mut breaks = vec![false; unit.len()];
    for declaration in &unit.outline.declarations {
        breaks[declaration.span.start] = true;
        if declaration.template.is_some()
            && width(unit, declaration.span.start..declaration.body.unwrap_or(declaration.span.end)) > WIDTH
        {
            breaks[declaration.head.min(declaration.span.end - 1)] = true;
        }
    }
    unit.statements().iter().filter(|it| it.in_block).for_each(|it| breaks[it.span.start] = true);
    for statement in unit.statements().iter().filter(|it| unit.at(it.span.start) == "if") {
        if let [first, _] = &statement.branches[..] {
            breaks[first.end] = unit.before(first.end) != "}";
        }
    }
    // Inner blocks first: one that stays open keeps those around it open.
    for &open in blocks.iter().rev() {
        let (inside, Some(close)) = (unit.inside(open), unit.closer(open)) else { continue };
        let lines = inside.clone().filter(|&at| breaks[at]).count();
        let line_start = (0..=open).rev().find(|&at| breaks[at]).unwrap_or(0);
        let is_namespace = unit.owner(open).is_some_and(|it| it.is_scope() && it.body == Some(open));
        let holds_block = inside.clone().any(|at| {
            (blocks.binary_search(&at).is_ok() && !unit.inside(at).is_empty())
                || unit.kind(at) == Some(Kind::Directive)
        });
        if lines <= 1 && width(unit, line_start..close) < WIDTH && !is_namespace && !holds_block {
            inside.for_each(|at| breaks[at] = false);
        } else {
            breaks[close] = lines > 0;
        }
    }
    breaks
}

fn width(unit: &Unit, span: Span) -> usize {
    let spaced =
        |at: usize| usize::from(unit.tokens[at].is_wordlike() || matches!(unit.at(at), "," | "=" | "{"));
    span.take(2 * WIDTH).map(|at| unit.at(at).len() + spaced(at)).sum()
}

/// Breaks long lines after a comma or before a colon.
fn wrap(unit: &Unit, tokens: &mut [Token], span: Span) {
    let (mut column, mut chance) = (0, None);
    for at in span {
        if tokens[at].starts_line {
            (column, chance) = (2, None);
        } else if (unit.before(at) == "," && !is_in_short_group(unit, at))
            || (unit.at(at) == ":" && unit.enclosing(at).is_some_and(|it| unit.at(it) == "("))
        {
            chance = Some((at, column));
        }
        column += tokens[at].text.len() + usize::from(tokens[at].spaced);
        if let Some((place, before)) = chance.take_if(|_| column > WIDTH) {
            tokens[place].starts_line = true;
            column = column - before + 6;
        }
    }
}

fn is_in_short_group(unit: &Unit, at: usize) -> bool {
    unit.enclosing(at).is_some_and(|open| width(unit, unit.group(open)) < WIDTH / 4)
}

fn is_spaced(unit: &Unit, at: usize, is_block: &impl Fn(usize) -> bool) -> bool {
    let (left, right) = (unit.before(at), unit.at(at));
    let is_angle =
        |at: usize| matches!(unit.at(at), "<" | ">") && unit.closer(at).or(unit.opener(at)).is_some();
    match (left, right) {
        ("{", "}") | ("operator", _) => unit.tokens[at].is_wordlike(),
        ("," | ";", _) => true,
        ("{", _) => is_block(at - 1),
        (_, "}") => is_block(at),
        (_, "{") => is_block(at) || matches!(left, "=" | "return"),
        ("." | "::" | "~" | "!" | "<<<", _) | (_, "." | "..." | "<<<") => false,
        (_, "::") => !unit.is_name(at - 1) && !matches!(left, ">" | "<" | ")") || is_asm_colons(unit, at),
        (_, "<") if is_angle(at) => left == "template",
        (_, ">") if is_angle(at) || left == ">" || (unit.at(at + 1), unit.at(at + 2)) == (">", ">") => false,
        ("<", _) if is_angle(at - 1) => false,
        ("if" | "for" | "while" | "switch" | "catch" | "return" | "constexpr" | "else", _) => true,
        (_, "(" | "[")
            if ends_operand(unit, at - 1) || unit.kind(at - 1) == Some(Kind::Keyword) || left == ">" =>
        {
            keywords::is_pointer(unit.at(at + 1)) && keywords::is_type(left)
        }
        (_, "->") => is_trailing_return(unit, at),
        ("->", _) => is_trailing_return(unit, at - 1),
        (_, "++" | "--") => !ends_operand(unit, at - 1) && !is_prefix(unit, at - 1),
        (_, ":") => !matches!(left, "public" | "private" | "protected" | "default"),
        (")", _)
            if expressions::is_c_cast(unit, unit.skip_back(at))
                && unit.statement_at(at).is_some_and(|it| it.span.start != at) =>
        {
            false
        }
        _ => !is_prefix(unit, at - 1),
    }
}

fn is_asm_colons(unit: &Unit, at: usize) -> bool {
    unit.statement_at(at).is_some_and(|it| it.role == Role::Asm) && unit.kind(at + 1) == Some(Kind::Quoted)
}

fn is_trailing_return(unit: &Unit, arrow: usize) -> bool {
    let function = unit.owner(arrow).filter(|it| it.form == Form::Function);
    function.and_then(|it| it.trailing_type(unit)).is_some_and(|span| span.start == arrow + 1)
}

fn ends_operand(unit: &Unit, at: usize) -> bool {
    matches!(unit.kind(at), Some(Kind::Name | Kind::Number | Kind::Quoted))
        || unit.opener(at).is_some()
        || matches!(unit.at(at), "this" | "true" | "false" | "nullptr")
}

/// Whether the token binds to what follows: a sign, or the `*` of a declarator.
fn is_prefix(unit: &Unit, at: usize) -> bool {
    let before = at.wrapping_sub(1);
    match unit.at(at) {
        "*" | "&" | "&&" if unit.outline.declares(at + 1) || keywords::is_qualifier(unit.at(at + 1)) => true,
        "*" | "&" | "&&" | "-" | "+" | "++" | "--" => {
            !ends_operand(unit, before)
                || unit.statement_at(at).is_some_and(|it| it.span.start == at)
                || expressions::is_c_cast(unit, unit.skip_back(at))
        }
        _ => false,
    }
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
