//! Writes Fortran statements in either source form, indented by their nesting.

use super::columns::{bytewise, rejoined};
use super::{Node, Outline, Role};
use crate::lang::{Kind, Printed, Span, Syntax, Token};

const FREE_WIDTH: usize = 120;
const FIXED_WIDTH: usize = 72;
const MAX_INDENT_LEVEL: usize = 10;

/// Prints one statement to a line, with continuation lines where it is too long.
pub fn print(tokens: &[Token], is_fixed: bool) -> Printed {
    let syntax = Syntax::new(tokens.to_vec());
    let outline = Outline::new(&syntax);
    let mut statements: Vec<(Span, usize)> = Vec::new();
    for node in &outline.nodes {
        let level = indent_level(&syntax, &outline, node);
        statements.push((node.head.clone(), level));
        if !node.tail.is_empty() {
            statements.push((node.tail.clone(), level));
        }
    }
    statements.sort_by_key(|(span, _)| span.start);
    let mut printed = Printed::starting();
    for (span, level) in statements {
        for line in lines_of(&tokens[span.clone()], level, is_fixed) {
            printed.text.push_str(&rejoined(&line));
            printed.break_line(span.end);
        }
    }
    printed
}

/// The region of a directive indents nothing, and a divider such as `else` lines up with its block.
fn indent_level(syntax: &Syntax, outline: &Outline, node: &Node) -> usize {
    let is_region = |block: &Node| syntax.kind(block.start) == Some(Kind::Keyword);
    let blocks_around = outline.outwards(node).skip(1).filter(|block| !is_region(block));
    let mut level = blocks_around.take(MAX_INDENT_LEVEL + 1).count();
    if node.role == Role::Divider {
        level = level.saturating_sub(1);
    }
    level.min(MAX_INDENT_LEVEL)
}

fn lines_of(statement: &[Token], level: usize, is_fixed: bool) -> Vec<String> {
    let first = statement[0].text.as_str();
    let rest = &statement[1..];
    let indent = "  ".repeat(level);
    let (margin, code) = match statement[0].kind {
        Kind::Directive => return vec![first.to_owned()],
        Kind::Keyword if is_fixed => (format!("{first:5} "), rest),
        Kind::Keyword => (format!("{indent}{first} "), rest),
        Kind::Number if is_fixed => (format!("{first:5} {indent}"), rest),
        _ if is_fixed => (format!("      {indent}"), statement),
        _ => (indent, statement),
    };
    let sentinel = if statement[0].kind == Kind::Keyword { first } else { "" };
    let wrapping = if is_fixed {
        Wrapping { width: FIXED_WIDTH, line_end: "", next_margin: format!("{sentinel:5}&") }
    } else {
        Wrapping { width: FREE_WIDTH, line_end: "&", next_margin: format!("{sentinel}&") }
    };
    wrapping.wrap(margin, &spell(code))
}

/// How a long statement is continued. It can be broken anywhere, even in a string: in fixed form because
/// the line is full, and in free form because `&` marks both sides of the break.
struct Wrapping {
    width: usize,
    line_end: &'static str,
    next_margin: String,
}

impl Wrapping {
    fn wrap(&self, first_margin: String, code: &str) -> Vec<String> {
        let mut lines = Vec::new();
        let mut column = first_margin.len();
        let mut line = first_margin;
        for character in bytewise(code) {
            if column >= self.width {
                lines.push(line + self.line_end);
                line = self.next_margin.clone();
                column = line.len();
            }
            line.push(character);
            column += 1;
        }
        lines.push(line);
        lines
    }
}

fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for (at, token) in tokens.iter().enumerate() {
        if at > 0 && needs_space(&tokens[at - 1], token, tokens.get(at + 1)) {
            text.push(' ');
        }
        text.push_str(&token.text);
    }
    text
}

fn needs_space(previous: &Token, token: &Token, next: Option<&Token>) -> bool {
    let is_word = |token: &Token| matches!(token.kind, Kind::Name | Kind::Number);
    // The lexer makes two tokens of `1.0_dp`, so that the kind is a name like any other.
    let is_kind_suffix = previous.kind == Kind::Number && previous.text.ends_with('_');
    if is_word(previous) && is_word(token) && !is_kind_suffix {
        return true;
    }
    // A `=` with a space after it gets one before it too.
    if token.text == "=" && next.is_some_and(|next| next.spaced) {
        return true;
    }
    token.spaced && !matches!(token.text.as_str(), "," | ")") && previous.text != "("
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::lang::fortran::{Layout, tokens};

    #[test]
    fn a_column_is_a_byte() {
        for letter in [&b"\xE9"[..], "é".as_bytes(), "€".as_bytes()] {
            let statement = [b"x = '", &letter.repeat(80)[..], b"'"].concat();
            let source = tokens(&crate::text::decode(&statement), Layout::Free);
            let printed = print(&source, true).text;
            assert_eq!(
                crate::text::encode(&printed).iter().position(|&byte| byte == b'\n'),
                Some(FIXED_WIDTH)
            );
            assert_eq!(tokens(&printed, Layout::Fixed(FIXED_WIDTH))[2].text, source[2].text);
        }
    }

    #[test]
    fn indents_free_form_and_keeps_the_columns_of_fixed_form() {
        let source =
            tokens("subroutine s\n!$omp target\n10 x = 1.0_dp\n!$omp end target\nend\n", Layout::Free);
        assert_eq!(
            print(&source, false).text,
            "subroutine s\n  !$omp target\n  10 x = 1.0_dp\n  !$omp end target\nend\n"
        );
        assert_eq!(
            print(&source, true).text,
            "      subroutine s\n!$omp target\n10      x = 1.0_dp\n!$omp end target\n      end\n"
        );
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn what_is_printed_reads_back_the_same(
            pieces in prop::collection::vec(prop::sample::select(vec![
                "name ", "'a long string, with ! and & in it' ", "1.5e3 ", "(", ")", ", ", "= ", "\ndo ", "\nend\nx ", "\n!$omp target ",
            ]), 1..80),
            is_fixed: bool,
        ) {
            let words = |tokens: &[Token]| tokens.iter().map(|token| (token.text, token.starts_line)).collect::<Vec<_>>();
            let source = tokens(&format!("x {}", pieces.concat()), Layout::Free);
            let layout = if is_fixed { Layout::Fixed(FIXED_WIDTH) } else { Layout::Free };
            prop_assert_eq!(words(&tokens(&print(&source, is_fixed).text, layout)), words(&source));
        }
    }
}
