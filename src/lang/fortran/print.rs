//! Writes statements in either form, indented by their nesting.

use super::lexer::{bytewise, rejoined};
use super::{Outline, Role};
use crate::lang::{Kind, Printed, Span, Syntax, Token};

const FREE_WIDTH: usize = 120;
const FIXED_WIDTH: usize = 72;
const MAX_INDENT: usize = 10;

pub fn print(tokens: &[Token], is_fixed: bool) -> Printed {
    let syntax = Syntax::new(tokens.to_vec());
    let outline = Outline::new(&syntax);
    let mut statements: Vec<(Span, usize)> = Vec::new();
    for node in &outline.nodes {
        let is_indenting = |it: &&super::Node| syntax.kind(it.start) != Some(Kind::Keyword);
        let around = outline.outwards(node).skip(1).filter(is_indenting).take(MAX_INDENT + 1).count();
        let depth = around.saturating_sub(usize::from(node.role == Role::Divider)).min(MAX_INDENT);
        statements.extend([(node.head.clone(), depth), (node.tail.clone(), depth)]);
    }
    statements.retain(|(span, _)| !span.is_empty());
    statements.sort_by_key(|(span, _)| span.start);
    let mut printed = Printed::starting();
    for (span, depth) in statements {
        for line in lines(&tokens[span.clone()], depth, is_fixed) {
            printed.text.push_str(&rejoined(&line));
            printed.break_line(span.end);
        }
    }
    printed
}

/// Both forms allow a break anywhere, even in a string, if the line is full or `&` marks both ends.
fn lines(statement: &[Token], depth: usize, is_fixed: bool) -> Vec<String> {
    let first = statement[0];
    if first.kind == Kind::Directive {
        return vec![first.text.to_string()];
    }
    let sentinel = if first.kind == Kind::Keyword { first.text.as_str() } else { "" };
    let has_margin = !sentinel.is_empty() || (is_fixed && first.kind == Kind::Number);
    let (margin, indent) = (if has_margin { first.text.as_str() } else { "" }, "  ".repeat(depth));
    let code = spell(&statement[usize::from(has_margin)..]);
    let (mut line, width, next, end) = match is_fixed {
        true => (
            format!("{margin:5} {}", if sentinel.is_empty() { &indent } else { "" }),
            FIXED_WIDTH,
            format!("{sentinel:5}&"),
            "",
        ),
        false => (
            format!("{indent}{margin}{}", if has_margin { " " } else { "" }),
            FREE_WIDTH,
            format!("{sentinel}&"),
            "&",
        ),
    };
    let (mut lines, mut column) = (Vec::new(), line.len());
    for character in bytewise(&code) {
        if column >= width {
            lines.push(std::mem::replace(&mut line, next.clone()) + end);
            column = next.len();
        }
        line.push(character);
        column += 1;
    }
    lines.push(line);
    lines
}

fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for (at, token) in tokens.iter().enumerate() {
        if let Some(before) = at.checked_sub(1).map(|it| tokens[it]) {
            let is_word = |it: &Token| matches!(it.kind, Kind::Name | Kind::Number);
            let would_fuse = is_word(&before)
                && is_word(token)
                && !(before.kind == Kind::Number && before.text.ends_with('_'));
            let is_assignment = token.text == "=" && tokens.get(at + 1).is_some_and(|next| next.spaced);
            let hugs = matches!(token.text.as_str(), "," | ")") || before.text == "(";
            text.push_str(if would_fuse || is_assignment || (token.spaced && !hugs) { " " } else { "" });
        }
        text.push_str(&token.text);
    }
    text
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
            assert_eq!(crate::text::encode(&printed).iter().position(|&it| it == b'\n'), Some(FIXED_WIDTH));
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
            let words = |tokens: &[Token]| tokens.iter().map(|it| (it.text, it.starts_line)).collect::<Vec<_>>();
            let source = tokens(&format!("x {}", pieces.concat()), Layout::Free);
            let layout = if is_fixed { Layout::Fixed(FIXED_WIDTH) } else { Layout::Free };
            prop_assert_eq!(words(&tokens(&print(&source, is_fixed).text, layout)), words(&source));
        }
    }
}
