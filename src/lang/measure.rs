//! The size that offrepro reports: the number of tokens that a lexer for C would find.

use super::Kind;
use super::lexer::{Lexeme, lex};

/// Counts the tokens of a text. Comments and line markers count for nothing.
pub fn count_tokens(text: &str) -> usize {
    let mut count = 0;
    let mut after_lone_angle = false;
    for (lexeme, piece) in lex(text) {
        // Our lexer reads `>>` as two tokens, where a lexer for C reads one.
        let completes_shift = after_lone_angle && piece == ">";
        after_lone_angle = piece == ">" && !completes_shift;
        count += match lexeme {
            Lexeme::Space | Lexeme::Newline => 0,
            Lexeme::Token(Kind::Directive) => count_directive(piece),
            Lexeme::Token(_) if completes_shift => 0,
            Lexeme::Token(_) if counts_twice(piece) => 2,
            Lexeme::Token(_) => 1,
        };
    }
    count
}

/// The operators that are one token to our lexer, but are counted as two shorter ones.
fn counts_twice(operator: &str) -> bool {
    matches!(operator, "<<<" | "<<=" | ">>=" | "<=>" | "->*" | ".*" | "##")
}

fn count_directive(line: &str) -> usize {
    let after_hash = line.trim_start_matches(['#', ' ', '\t']);
    let is_line_marker =
        after_hash.starts_with(|first: char| first.is_ascii_digit()) || after_hash.starts_with("line ");
    if is_line_marker {
        return 0;
    }
    1 + lex(after_hash).filter(|(lexeme, _)| matches!(lexeme, Lexeme::Token(_))).count()
}

#[cfg(test)]
mod tests {
    use super::count_tokens;

    #[test]
    fn counts_directives_but_not_markers_or_comments() {
        assert_eq!(count_tokens("# 1 \"a.cu\"\n#pragma unroll\nint a; // b"), 6);
    }

    #[test]
    fn counts_a_launch_as_a_c_lexer_would() {
        assert_eq!(count_tokens("k<<<1, 1>>>();"), 11);
    }
}
