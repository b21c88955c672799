//! Cuts text of the C family into lexemes. It accepts anything, and the pieces add up to the input.

use super::cpp::keywords;
use super::{Kind, Token};

/// What a piece of the text is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lexeme {
    Token(Kind),
    /// Blanks, a comment, a byte-order mark, or a backslash that joins two lines.
    Space,
    Newline,
}

/// The operators of several characters, the longest first. `>>` is absent: it stays two tokens, so that
/// each can close a template argument list.
const OPERATORS: [&str; 27] = [
    "<<<", "<<=", ">>=", "<=>", "->*", "...", "::", "->", "<<", "<=", ">=", "==", "!=", "&&", "||", "++",
    "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", ".*", "##",
];

/// C++ allows this many characters between the quote and the parenthesis of a raw string.
const LONGEST_RAW_DELIMITER: usize = 16;

/// The tokens of a text, each knowing whether a space or a line break comes before it.
pub fn tokens(text: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut spaced = true;
    let mut starts_line = false;
    for (lexeme, piece) in lex(text) {
        match lexeme {
            Lexeme::Space => spaced = true,
            Lexeme::Newline => {
                spaced = true;
                starts_line = true;
            }
            Lexeme::Token(kind) => {
                tokens.push(Token { spaced, starts_line, ..Token::new(piece, kind) });
                spaced = false;
                starts_line = false;
            }
        }
    }
    tokens
}

/// Every piece of the text in order, white space included.
pub fn lex(text: &str) -> impl Iterator<Item = (Lexeme, &str)> {
    let mut rest = text;
    let mut at_line_start = true;
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let (lexeme, length) = next_lexeme(rest, at_line_start);
        if lexeme != Lexeme::Space {
            at_line_start = lexeme == Lexeme::Newline;
        }
        let (piece, after) = rest.split_at(length);
        rest = after;
        Some((lexeme, piece))
    })
}

/// Whether two tokens would be read as something else with no space between them.
pub fn would_fuse(left: &Token, right: &Token) -> bool {
    if left.is_wordlike() && right.is_wordlike() {
        return true;
    }
    let left_bytes = left.text.as_bytes();
    match (left_bytes.last(), right.text.as_bytes().first()) {
        // The sign would become part of an exponent.
        (Some(b'e' | b'E' | b'p' | b'P'), Some(b'+' | b'-')) if left.kind == Kind::Number => true,
        // The dot would become a decimal point.
        (_, Some(b'.')) if left.kind == Kind::Number => true,
        (Some(b'.'), _) if right.kind == Kind::Number => true,
        // A comment or an ellipsis would begin.
        (Some(b'/'), Some(b'/' | b'*')) | (Some(b'.'), Some(b'.')) => true,
        // `>>` is two tokens anyway, but `>` and `>=` would become `>>=`.
        (Some(b'>'), Some(b'>')) => right.text != ">",
        (_, Some(next)) if left.kind == Kind::Punctuation && right.kind == Kind::Punctuation => {
            OPERATORS.iter().any(|operator| {
                operator.as_bytes().strip_prefix(left_bytes).is_some_and(|rest| rest.first() == Some(next))
            })
        }
        _ => false,
    }
}

/// The lexeme that a text starts with, and its length in bytes.
fn next_lexeme(text: &str, at_line_start: bool) -> (Lexeme, usize) {
    let bytes = text.as_bytes();
    match bytes {
        [b'\r', b'\n', ..] => (Lexeme::Newline, 2),
        // gcc and clang end a line at a lone carriage return too.
        [b'\n' | b'\r', ..] => (Lexeme::Newline, 1),
        [first, ..] if is_blank(*first) => (Lexeme::Space, skip_while(bytes, 0, is_blank)),
        // A byte-order mark.
        [0xEF, 0xBB, 0xBF, ..] => (Lexeme::Space, 3),
        [b'\\', b'\r', b'\n', ..] => (Lexeme::Space, 3),
        [b'\\', b'\n' | b'\r', ..] => (Lexeme::Space, 2),
        [b'/', b'/', ..] => (Lexeme::Space, line_comment_end(bytes)),
        [b'/', b'*', ..] => (Lexeme::Space, skip_past(text, 2, "*/")),
        [b'#', ..] if at_line_start => (Lexeme::Token(Kind::Directive), directive_end(text)),
        [b'"' | b'\'', ..] => (Lexeme::Token(Kind::Quoted), quoted_end(bytes, 0)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Lexeme::Token(Kind::Number), number_end(bytes)),
        [first, ..] if is_word_byte(*first) => word_or_prefixed_literal(text),
        [b'\\', b'u' | b'U', ..] => word_or_prefixed_literal(text),
        // The commonest signs start no longer operator, so the table need not be searched for them.
        [b'(' | b')' | b',' | b';' | b'{' | b'}', ..] => (Lexeme::Token(Kind::Punctuation), 1),
        _ => {
            let operator = OPERATORS.iter().find(|operator| text.starts_with(**operator));
            (Lexeme::Token(Kind::Punctuation), operator.map_or(1, |operator| operator.len()))
        }
    }
}

/// Reads a name, a keyword, or a literal with a prefix such as `L"wide"`.
fn word_or_prefixed_literal(text: &str) -> (Lexeme, usize) {
    let bytes = text.as_bytes();
    let mut end = skip_while(bytes, 0, is_word_byte);
    // gcc's preprocessor writes `é` in a name as `\U000000e9`.
    while let [b'\\', b'u' | b'U', ..] = bytes[end..] {
        end = skip_while(bytes, end + 1, is_word_byte);
    }
    match (&text[..end], bytes.get(end)) {
        ("R" | "LR" | "uR" | "UR" | "u8R", Some(b'"')) => {
            (Lexeme::Token(Kind::Quoted), raw_string_end(text, end))
        }
        ("L" | "u" | "U" | "u8", Some(b'"' | b'\'')) => (Lexeme::Token(Kind::Quoted), quoted_end(bytes, end)),
        (word, _) if keywords::is_keyword(word) => (Lexeme::Token(Kind::Keyword), end),
        _ => (Lexeme::Token(Kind::Name), end),
    }
}

/// The end of the literal whose quote is at `open`, after any suffix. A literal that is never closed
/// ends with its line.
fn quoted_end(bytes: &[u8], open: usize) -> usize {
    let mut at = open + 1;
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\n' | b'\r' => return at,
            b'\\' if bytes[at..].starts_with(b"\\\r\n") => at += 3,
            b'\\' => at += 2,
            _ if byte == bytes[open] => return skip_while(bytes, at + 1, is_word_byte),
            _ => at += 1,
        }
    }
    bytes.len()
}

/// The end of a literal such as `R"x(text)x"`, after any suffix.
fn raw_string_end(text: &str, quote: usize) -> usize {
    let bytes = text.as_bytes();
    let after_quote = &bytes[quote + 1..];
    let Some(length) = after_quote.iter().take(LONGEST_RAW_DELIMITER + 1).position(|&byte| byte == b'(')
    else {
        return quoted_end(bytes, quote);
    };
    let parenthesis = quote + 1 + length;
    let closer = format!("){}\"", &text[quote + 1..parenthesis]);
    let suffix = skip_past(text, parenthesis, &closer);
    skip_while(bytes, suffix, is_word_byte)
}

/// The end of a number, with its exponent, digit separators and suffix.
fn number_end(bytes: &[u8]) -> usize {
    let mut at = 1;
    loop {
        match bytes[at..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => at += 2,
            [b'\'', next, ..] if next.is_ascii_alphanumeric() => at += 2,
            [byte, ..] if is_word_byte(byte) || byte == b'.' => at += 1,
            _ => return at,
        }
    }
}

/// The end of a directive. It is found by lexing, because a block comment that opens on the directive's
/// line carries the directive past the end of that line.
fn directive_end(text: &str) -> usize {
    let mut at = 1;
    while at < text.len() {
        let (lexeme, length) = next_lexeme(&text[at..], false);
        if lexeme == Lexeme::Newline {
            break;
        }
        at += length;
    }
    at
}

/// The position of the first line break that no backslash escapes.
fn line_comment_end(bytes: &[u8]) -> usize {
    let is_escaped = |at: usize| bytes[..at].ends_with(b"\\") || bytes[..at].ends_with(b"\\\r");
    memchr::memchr2_iter(b'\n', b'\r', bytes).find(|&at| !is_escaped(at)).unwrap_or(bytes.len())
}

/// The position after the next `closer`, or the end of the text if there is none.
fn skip_past(text: &str, from: usize, closer: &str) -> usize {
    text[from..].find(closer).map_or(text.len(), |offset| from + offset + closer.len())
}

fn skip_while(bytes: &[u8], from: usize, accept: fn(u8) -> bool) -> usize {
    from + bytes[from..].iter().take_while(|&&byte| accept(byte)).count()
}

fn is_blank(byte: u8) -> bool {
    const VERTICAL_TAB: u8 = 0x0B;
    const FORM_FEED: u8 = 0x0C;
    matches!(byte, b' ' | b'\t' | VERTICAL_TAB | FORM_FEED)
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text;

    fn texts(source: &str) -> Vec<&'static str> {
        tokens(source).iter().map(|token| token.text.as_str()).collect()
    }

    #[test]
    fn keeps_each_literal_whole() {
        assert_eq!(
            texts(r#"R"x(a)" )x" 1'000 0x1p-3f u8"s\"" '\'' "a"_s"#),
            [r#"R"x(a)" )x""#, "1'000", "0x1p-3f", r#"u8"s\"""#, r"'\''", r#""a"_s"#]
        );
    }

    #[test]
    fn a_directive_is_one_token_with_its_continuations() {
        assert_eq!(texts("#define A \\\n 1 /* x\n */\nb # c"), ["#define A \\\n 1 /* x\n */", "b", "#", "c"]);
    }

    #[test]
    fn splits_closing_angles_and_skips_comments() {
        assert_eq!(texts("\u{feff}a<b<c>> // x\n/* y */ d"), ["a", "<", "b", "<", "c", ">", ">", "d"]);
    }

    #[test]
    fn a_line_ends_in_any_of_three_ways() {
        for end in ["\n", "\r\n", "\r"] {
            let source = "#if A\n// b \\\n c\nd \\\n e\n#endif\n".replace('\n', end);
            assert_eq!(texts(&source), ["#if A", "d", "e", "#endif"]);
        }
    }

    #[test]
    fn a_name_holds_its_escaped_letters() {
        assert_eq!(texts(r"caf\U000000e9s+\u00e9"), [r"caf\U000000e9s", "+", r"\u00e9"]);
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn any_bytes_round_trip(pieces in prop::collection::vec(prop_oneof![
            any::<u8>().prop_map(|byte| vec![byte]),
            prop::sample::select(vec![
                "R\"", "(", ")", "\"", "'", "\\", "\n", "\r\n", "/*", "*/", "//", "#", "1e", "é", "\u{10FF41}",
            ]).prop_map(|piece| piece.as_bytes().to_vec()),
        ], 0..60)) {
            let bytes = pieces.concat();
            let decoded = text::decode(&bytes);
            let joined: String = lex(&decoded).map(|(_, piece)| piece).collect();
            prop_assert_eq!(&*text::encode(&joined), &bytes[..]);
        }
    }
}
