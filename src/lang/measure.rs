//! The size that offrepro reports: C-family tokens, without comments and line markers.

use super::Kind;
use super::lexer::{Lexeme, lex};

pub fn count_tokens(text: &str) -> usize {
    let mut count = 0;
    let mut after_lone_angle = false;
    for (lexeme, piece) in lex(text) {
        let completes_shift = after_lone_angle && piece == ">";
        after_lone_angle = piece == ">" && !completes_shift;
        count += match lexeme {
            Lexeme::Space | Lexeme::Newline => 0,
            Lexeme::Token(Kind::Directive) => count_directive(piece),
            Lexeme::Token(_) if completes_shift => 0,
            Lexeme::Token(_) => match piece {
                "<<<" | "<<=" | ">>=" | "<=>" | "->*" | ".*" | "##" => 2,
                _ => 1,
            },
        };
    }
    count
}

fn count_directive(line: &str) -> usize {
    let rest = line.trim_start_matches(['#', ' ', '\t']);
    if rest.starts_with(|first: char| first.is_ascii_digit()) || rest.starts_with("line ") {
        return 0;
    }
    1 + lex(rest).filter(|(lexeme, _)| matches!(lexeme, Lexeme::Token(_))).count()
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
