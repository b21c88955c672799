//! Cuts C-family text into lexemes. It accepts anything, and the pieces add up to the input.

use super::cpp::keywords;
use super::{Kind, Token};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lexeme {
    Token(Kind),
    /// Blanks, comments and line splices.
    Space,
    Newline,
}

/// `>>` is absent: it stays two tokens, so that each can close a template argument list.
const OPERATORS: [&str; 27] = [
    "<<<", "<<=", ">>=", "<=>", "->*", "...", "::", "->", "<<", "<=", ">=", "==", "!=", "&&", "||", "++",
    "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", ".*", "##",
];

pub fn tokens(text: &str) -> Vec<Token> {
    let (mut spaced, mut starts_line) = (true, false);
    let mut tokens = Vec::new();
    for (lexeme, piece) in lex(text) {
        match lexeme {
            Lexeme::Space => spaced = true,
            Lexeme::Newline => (spaced, starts_line) = (true, true),
            Lexeme::Token(kind) => {
                tokens.push(Token { spaced, starts_line, ..Token::new(piece, kind) });
                (spaced, starts_line) = (false, false);
            }
        }
    }
    tokens
}

pub fn lex(mut rest: &str) -> impl Iterator<Item = (Lexeme, &str)> {
    let mut at_line_start = true;
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let (lexeme, length) = next_lexeme(rest, at_line_start);
        if lexeme != Lexeme::Space {
            at_line_start = lexeme == Lexeme::Newline;
        }
        let piece;
        (piece, rest) = rest.split_at(length);
        Some((lexeme, piece))
    })
}

/// Whether two tokens would be read as something else with no space between them.
pub fn would_fuse(left: &Token, right: &Token) -> bool {
    if left.is_wordlike() && right.is_wordlike() {
        return true;
    }
    let (first, second) = (left.text.as_bytes(), right.text.as_bytes());
    match (left.kind, right.kind, first.last(), second.first()) {
        (Kind::Number, _, Some(b'e' | b'E' | b'p' | b'P'), Some(b'+' | b'-')) => true,
        (Kind::Number, _, _, Some(b'.')) | (_, Kind::Number, Some(b'.'), _) => true,
        (_, _, Some(b'/'), Some(b'/' | b'*')) | (_, _, Some(b'.'), Some(b'.')) => true,
        (_, _, Some(b'>'), Some(b'>')) => right.text != ">",
        (Kind::Punctuation, Kind::Punctuation, _, Some(next)) => OPERATORS
            .iter()
            .any(|long| long.as_bytes().strip_prefix(first).and_then(<[u8]>::first) == Some(next)),
        _ => false,
    }
}

fn next_lexeme(text: &str, at_line_start: bool) -> (Lexeme, usize) {
    let bytes = text.as_bytes();
    match bytes {
        [b'\r', b'\n', ..] => (Lexeme::Newline, 2),
        // gcc and clang end a line at a lone carriage return too.
        [b'\n' | b'\r', ..] => (Lexeme::Newline, 1),
        [first, ..] if is_blank(*first) => (Lexeme::Space, run(bytes, 0, is_blank)),
        [0xEF, 0xBB, 0xBF, ..] | [b'\\', b'\r', b'\n', ..] => (Lexeme::Space, 3),
        [b'\\', b'\n' | b'\r', ..] => (Lexeme::Space, 2),
        [b'/', b'/', ..] => (Lexeme::Space, logical_line(bytes)),
        [b'/', b'*', ..] => (Lexeme::Space, through(text, 2, "*/")),
        [b'#', ..] if at_line_start => (Lexeme::Token(Kind::Directive), directive(text)),
        [b'"' | b'\'', ..] => (Lexeme::Token(Kind::Quoted), quoted(bytes, 0)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Lexeme::Token(Kind::Number), number(bytes)),
        [first, ..] if is_word_byte(*first) => word(text),
        [b'\\', b'u' | b'U', ..] => word(text),
        [b'(' | b')' | b',' | b';' | b'{' | b'}', ..] => (Lexeme::Token(Kind::Punctuation), 1),
        _ => {
            let operator = OPERATORS.iter().find(|operator| text.starts_with(**operator));
            (Lexeme::Token(Kind::Punctuation), operator.map_or(1, |operator| operator.len()))
        }
    }
}

fn word(text: &str) -> (Lexeme, usize) {
    let bytes = text.as_bytes();
    let mut end = run(bytes, 0, is_word_byte);
    // gcc's preprocessor writes `é` in a name as `\U000000e9`.
    while let [b'\\', b'u' | b'U', ..] = bytes[end..] {
        end = run(bytes, end + 1, is_word_byte);
    }
    match (&text[..end], bytes.get(end)) {
        ("R" | "LR" | "uR" | "UR" | "u8R", Some(b'"')) => {
            (Lexeme::Token(Kind::Quoted), raw_string(text, end))
        }
        ("L" | "u" | "U" | "u8", Some(b'"' | b'\'')) => (Lexeme::Token(Kind::Quoted), quoted(bytes, end)),
        (word, _) if keywords::is_keyword(word) => (Lexeme::Token(Kind::Keyword), end),
        _ => (Lexeme::Token(Kind::Name), end),
    }
}

/// An unterminated literal ends with its line.
fn quoted(bytes: &[u8], open: usize) -> usize {
    let mut at = open + 1;
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\n' | b'\r' => return at,
            b'\\' if bytes[at..].starts_with(b"\\\r\n") => at += 3,
            b'\\' => at += 2,
            _ if byte == bytes[open] => return run(bytes, at + 1, is_word_byte),
            _ => at += 1,
        }
    }
    bytes.len()
}

fn raw_string(text: &str, quote: usize) -> usize {
    let bytes = text.as_bytes();
    match bytes[quote..].iter().take(18).position(|&byte| byte == b'(') {
        Some(length) => {
            let closer = format!("){}\"", &text[quote + 1..quote + length]);
            run(bytes, through(text, quote + length, &closer), is_word_byte)
        }
        None => quoted(bytes, quote),
    }
}

fn number(bytes: &[u8]) -> usize {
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

/// A block comment that opens on a directive's line carries the directive past the line's end.
fn directive(text: &str) -> usize {
    let mut at = 1;
    while at < text.len() {
        match next_lexeme(&text[at..], false) {
            (Lexeme::Newline, _) => break,
            (_, length) => at += length,
        }
    }
    at
}

fn logical_line(bytes: &[u8]) -> usize {
    memchr::memchr2_iter(b'\n', b'\r', bytes)
        .find(|&at| !bytes[..at].ends_with(b"\\") && !bytes[..at].ends_with(b"\\\r"))
        .unwrap_or(bytes.len())
}

fn through(text: &str, from: usize, closer: &str) -> usize {
    text[from..].find(closer).map_or(text.len(), |at| from + at + closer.len())
}

fn run(bytes: &[u8], from: usize, accept: fn(u8) -> bool) -> usize {
    from + bytes[from..].iter().take_while(|&&byte| accept(byte)).count()
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | 0x0B | 0x0C)
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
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
