//! Cuts Fortran into tokens.
//!
//! An OpenMP or OpenACC line becomes a statement whose first token is its sentinel, such as `!$omp`.
//! Sentinels are the only tokens of `Kind::Keyword`, because Fortran reserves no words. `Kind::Directive`
//! is for the lines of the C preprocessor, as in every other language.

use std::sync::LazyLock;

use regex::Regex;

use super::columns::rejoined;
use super::source_form::{Extensions, Layout, hollerith_end, logical_lines};
use crate::lang::{Kind, Token};
use crate::text;

static PIECE: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r#"'(?:''|[^'])*'?|"(?:""|[^"])*"?"#;
    // In `1.eq.x` the dot belongs to the operator. `number_before_operator` takes this match apart again.
    let number_and_operator = r"\d+\.[a-zA-Z]{2,}\.";
    // The kind in `1.5_dp` is the name of a constant. It is a token of its own, so that it counts as a use.
    let number = r"(?:\d+\.?\d*|\.\d+)(?:[eEdDqQ][+-]?\d+)?_?";
    let operator = r"\.[a-zA-Z]+\.|::|=>|\*\*|//|==|/=|<=|>=|<<<|>>>";
    let name = r"[a-zA-Z_][\w$]*";
    Regex::new(&format!(r"{quoted}|{number_and_operator}|{number}|{operator}|{name}|\S")).expect("valid")
});

/// The tokens of a file. Names are put in lower case, so that each has one spelling, unless the file
/// defines macros: the preprocessor does tell the cases apart.
pub fn tokens(text: &str, layout: Layout) -> Vec<Token> {
    tokens_with(text, layout, &Extensions::default())
}

/// Like `tokens`, for a file whose compile is known.
pub fn tokens_with(text: &str, layout: Layout, extensions: &Extensions) -> Vec<Token> {
    let keeps_case = text.contains("#define");
    let mut tokens = Vec::new();
    let without_byte_order_mark = text::without_mark(text);
    for line in logical_lines(without_byte_order_mark, layout, extensions) {
        // Columns count bytes, so a line was cut up bytewise. This makes whole characters again.
        let code = rejoined(&line.text);
        if line.is_for_preprocessor {
            tokens.push(Token { starts_line: true, ..Token::new(&code, Kind::Directive) });
        } else {
            push_statements(&mut tokens, &line.sentinel, &code, keeps_case);
        }
    }
    tokens
}

/// Adds the tokens of one logical line. A `;` in it is dropped, and the next statement starts a line.
fn push_statements(tokens: &mut Vec<Token>, sentinel: &str, code: &str, keeps_case: bool) {
    let mut starts_line = true;
    let mut end = 0;
    while let Some(found) = PIECE.find_at(code, end) {
        let hollerith = hollerith_end(code, found.start()).map(|end| &code[found.start()..end]);
        let piece = hollerith.unwrap_or_else(|| number_before_operator(found.as_str()));
        // A statement's first word must stay apart from a sentinel that is printed before it.
        let spaced = found.start() > end || starts_line;
        end = found.start() + piece.len();
        if piece == ";" {
            starts_line = true;
            continue;
        }
        if starts_line && !sentinel.is_empty() {
            tokens.push(Token { starts_line, ..Token::new(sentinel, Kind::Keyword) });
            starts_line = false;
        }
        let kind = if hollerith.is_some() { Kind::Quoted } else { kind_of(piece) };
        let token = if kind == Kind::Quoted || keeps_case {
            Token::new(piece, kind)
        } else {
            Token::new(&piece.to_ascii_lowercase(), kind)
        };
        tokens.push(Token { spaced, starts_line, ..token });
        starts_line = false;
    }
}

/// If the piece is an integer and an operator, such as `1.eq.`, returns the integer. Any other piece is
/// returned whole.
fn number_before_operator(piece: &str) -> &str {
    let Some((digits, rest)) = piece.split_once('.') else { return piece };
    let is_integer = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    if is_integer && rest.ends_with('.') { digits } else { piece }
}

fn kind_of(piece: &str) -> Kind {
    match piece.as_bytes() {
        [b'\'' | b'"', ..] => Kind::Quoted,
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => Kind::Number,
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => Kind::Name,
        _ => Kind::Punctuation,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str, layout: Layout) -> String {
        lines_with(text, layout, &Extensions::default())
    }

    fn lines_with(text: &str, layout: Layout, extensions: &Extensions) -> String {
        let piece = |token: &Token| format!("{}{}", if token.starts_line { "\n" } else { " " }, token.text);
        tokens_with(text, layout, extensions).iter().map(piece).collect()
    }

    #[test]
    fn a_conditional_line_is_code_only_while_its_extension_is_on() {
        let text = "!@cuf use cudafor\n!@acc n = 1\nx = a &\n!$ + b &\n!$acc wait\n + c\n#line \"a.F90\" 1\n";
        assert_eq!(lines(text, Layout::Free), "\n!@cuf use cudafor\n!@acc n = 1\nx = a + b + c");
        let only_cuda = Extensions { inactive_sentinels: vec!["!$", "!@acc"], ..Extensions::default() };
        assert_eq!(lines_with(text, Layout::Free, &only_cuda), "\n!@cuf use cudafor\nx = a + c");
    }

    #[test]
    fn no_comment_starts_inside_a_constant() {
        assert_eq!(
            lines("data a /2*4HA!'b/ ! note\nreal*8h", Layout::Free),
            "\ndata a / 2 * 4HA!'b /\nreal * 8 h"
        );
        let escaping = Extensions { has_backslash_escapes: true, ..Extensions::default() };
        assert_eq!(lines_with(r"s = 'a\'!\\' ! note", Layout::Free, &escaping), "\ns = 'a''!\\\\'");
        assert_eq!(lines(r"s = 'a\' ! note", Layout::Free), "\ns = 'a\\'");
    }

    #[test]
    fn joins_free_form_and_keeps_directives() {
        let check = |text, expected| assert_eq!(lines(text, Layout::Free), expected);
        // A `&` continues a line, even inside a string or before a comment and a blank line.
        check("! note\r\nX = 'a!&\n  &b' // & ! why\n\n c\n", "\nx = 'a!b' // c");
        // A `;` starts a new statement.
        check("c = 1; IF (1.eq.n) y = 1.5_dp\n", "\nc = 1\nif ( 1 .eq. n ) y = 1.5_ dp");
        // A continued OpenMP line repeats its sentinel.
        check("!$OMP target &\n!$omp& map(x)\n", "\n!$omp target map ( x )");
        // A line after `!$` is code when OpenMP is on.
        check("!$ n = 1\n", "\n!$ n = 1");
    }

    #[test]
    fn reads_fixed_form_by_its_columns() {
        let check = |text: &str, expected| assert_eq!(lines(text, Layout::Fixed(72)), expected);
        // What stands after column 72 is ignored, and a mark in column 6 continues the line before.
        check(&format!("C note\n{:72}SEQ00010\n     &  + 2\n", "   10 X = 1"), "\n10 x = 1 + 2");
        // A sentinel may start with any of the marks of a comment.
        check("c$omp target\n*$omp+ map(x)\n", "\n!$omp target map ( x )");
        // A tab leads to column 7, and a digit right after it continues the line before.
        check("\tk = 1\n\t1 + 2\n", "\nk = 1 + 2");
    }
}
