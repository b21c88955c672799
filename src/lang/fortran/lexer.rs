//! Joins continuation lines, drops comments, and cuts statements into tokens.
//!
//! A directive is a statement whose first token is its sentinel, such as `!$omp`.

use std::sync::LazyLock;

use regex::Regex;

use crate::lang::{Kind, Token};
use crate::text::{decode, encode};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Free,
    /// Columns past this one are ignored.
    Fixed(usize),
}

#[derive(Default)]
struct Statement {
    /// Empty for plain code, `#` for the preprocessor's line.
    sentinel: String,
    text: String,
}

/// Names are put in lower case, so that each has one spelling, unless macros could tell the difference.
pub fn tokens(text: &str, layout: Layout) -> Vec<Token> {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| {
        let quoted = r#"'(?:''|[^'])*'?|"(?:""|[^"])*"?"#;
        // The dot of `1.eq.x` belongs to the operator.
        let number = r"\d+\.[a-zA-Z]{2,}\.|(?:\d+\.?\d*|\.\d+)(?:[eEdDqQ][+-]?\d+)?_?";
        let signs = r"\.[a-zA-Z]+\.|::|=>|\*\*|//|==|/=|<=|>=|<<<|>>>";
        Regex::new(&format!(r"{quoted}|{number}|{signs}|[a-zA-Z_][\w$]*|\S")).expect("valid")
    });
    let keeps_case = text.contains("#define");
    let mut tokens = Vec::new();
    for Statement { sentinel, text } in statements(text.trim_start_matches('\u{feff}'), layout) {
        let text = rejoined(&text);
        if sentinel == "#" {
            tokens.push(Token { starts_line: true, ..Token::new(&text, Kind::Directive) });
            continue;
        }
        let (mut starts_line, mut end) = (true, 0);
        while let Some(found) = PIECE.find_at(&text, end) {
            let piece = match found.as_str().split_once('.') {
                Some((digits, rest))
                    if !digits.is_empty()
                        && digits.bytes().all(|it| it.is_ascii_digit())
                        && rest.ends_with('.') =>
                {
                    digits
                }
                _ => found.as_str(),
            };
            let spaced = found.start() > end || starts_line;
            end = found.start() + piece.len();
            if piece == ";" {
                starts_line = true;
                continue;
            }
            if starts_line && !sentinel.is_empty() {
                tokens.push(Token { starts_line, ..Token::new(&sentinel, Kind::Keyword) });
                starts_line = false;
            }
            let kind = match piece.as_bytes() {
                [b'\'' | b'"', ..] => Kind::Quoted,
                [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => Kind::Number,
                [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => Kind::Name,
                _ => Kind::Punctuation,
            };
            let spelled = if kind == Kind::Quoted || keeps_case {
                piece.to_owned()
            } else {
                piece.to_ascii_lowercase()
            };
            tokens.push(Token { spaced, starts_line, ..Token::new(&spelled, kind) });
            starts_line = false;
        }
    }
    tokens
}

fn statements(text: &str, layout: Layout) -> Vec<Statement> {
    let mut found: Vec<Statement> = Vec::new();
    // The quote of a string that runs on from the line before, and whether that line ended with `&`.
    let (mut quote, mut is_continued) = (None, false);
    for line in text.lines() {
        if let Some(rest) = line.strip_prefix('#') {
            let is_marker = rest.trim_start().starts_with(|first: char| first.is_ascii_digit());
            found.extend((!is_marker).then(|| Statement { sentinel: "#".to_owned(), text: line.to_owned() }));
            continue;
        }
        let parts = match layout {
            Layout::Free => free_line(line, is_continued),
            Layout::Fixed(width) => fixed_line(line, width),
        };
        let Some((sentinel, code, continues)) = parts else { continue };
        quote = quote.filter(|_| continues);
        let mut code = without_comment(&code, &mut quote);
        if layout == Layout::Free {
            let before_ampersand = code.trim_end().strip_suffix('&');
            is_continued = before_ampersand.is_some();
            code = before_ampersand.unwrap_or(code);
        }
        match found.last_mut().filter(|_| continues) {
            Some(last) => last.text.push_str(code),
            None => found.push(Statement { sentinel, text: code.to_owned() }),
        }
    }
    found
}

/// The sentinel, the code, and whether the line goes on from the one before; `None` for a comment.
fn free_line(line: &str, is_continued: bool) -> Option<(String, String, bool)> {
    let (sentinel, rest) = match line.trim_start() {
        "" => return None,
        comment if comment.starts_with('!') => sentinel_of(&comment[1..])?,
        code => (String::new(), code),
    };
    let joined = rest.trim_start().strip_prefix('&').filter(|_| is_continued);
    Some((sentinel, joined.map_or_else(|| format!(" {rest}"), String::from), is_continued))
}

fn fixed_line(line: &str, width: usize) -> Option<(String, String, bool)> {
    let is_comment = line.starts_with(['c', 'C', '*', '!']);
    let sentinel = if is_comment { sentinel_of(&line[1..])?.0 } else { String::new() };
    let blanked = format!("{}{}", " ".repeat(sentinel.len()), line.get(sentinel.len()..)?);
    // A tab stands for the first six columns, or for five before a digit that marks a continuation.
    let untabbed = match blanked.split_once('\t').filter(|(label, _)| label.len() < 6) {
        Some((label, rest)) if rest.starts_with(|first| matches!(first, '1'..='9')) => {
            format!("{label:5}{rest}")
        }
        Some((label, rest)) => format!("{label:6}{rest}"),
        None => blanked,
    };
    let columns: Vec<char> = bytewise(&untabbed).take(width).collect();
    let first = columns.iter().position(|it| !it.is_whitespace())?;
    let continues = first == 5 && columns[5] != '0';
    if columns[first] == '!' && !continues {
        return None;
    }
    let label: String = columns.iter().take(5).filter(|it| !it.is_whitespace()).collect();
    let code: String = columns.iter().skip(6).collect();
    // A short line is padded with blanks, which end its last token.
    let padding = if columns.len() < width { " " } else { "" };
    Some((sentinel, if continues { code + padding } else { format!("{label} {code}{padding}") }, continues))
}

/// One character for each byte, as compilers count columns.
pub(super) fn bytewise(text: &str) -> impl Iterator<Item = char> {
    encode(text).into_owned().into_iter().filter_map(|byte| decode(&[byte]).chars().next())
}

/// Makes whole characters again of what `bytewise` took apart.
pub(super) fn rejoined(text: &str) -> String {
    decode(&encode(text)).into_owned()
}

/// For the text after a comment's first character.
fn sentinel_of(comment: &str) -> Option<(String, &str)> {
    static SENTINEL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?i)(?:(\$(?:ompx?|acc|cuf)|(?:dir|gcc|dec|pgi)\$)|(\$)(?:[\s&]|$))").expect("valid")
    });
    let found = SENTINEL.captures(comment)?;
    let name = found.get(1).or(found.get(2))?;
    Some((format!("!{}", name.as_str().to_ascii_lowercase()), &comment[name.end()..]))
}

fn without_comment<'a>(code: &'a str, quote: &mut Option<char>) -> &'a str {
    for (at, character) in code.char_indices() {
        match (*quote, character) {
            (None, '!') => return &code[..at],
            (None, '\'' | '"') => *quote = Some(character),
            (Some(open), _) if open == character => *quote = None,
            _ => {}
        }
    }
    code
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str, layout: Layout) -> String {
        let piece = |it: &Token| format!("{}{}", if it.starts_line { "\n" } else { " " }, it.text);
        tokens(text, layout).iter().map(piece).collect()
    }

    #[test]
    fn joins_free_form_and_keeps_directives() {
        let text = "! note\r\nX = 'a!&\n  &b' // & ! why\n\n c; IF (1.eq.n) y = 1.5_dp\n!$OMP target &\n!$omp& map(x)\n!$ n = 1\n";
        assert_eq!(
            lines(text, Layout::Free),
            "\nx = 'a!b' // c\nif ( 1 .eq. n ) y = 1.5_ dp\n!$omp target map ( x )\n!$ n = 1"
        );
    }

    #[test]
    fn reads_fixed_form_by_its_columns() {
        let text = format!(
            "C note\n{:72}SEQ00010\n     &  + 2\nc$omp target\n*$omp+ map(x)\n\tk = 1\n\t1 + 2\n",
            "   10 X = 1"
        );
        assert_eq!(lines(&text, Layout::Fixed(72)), "\n10 x = 1 + 2\n!$omp target map ( x )\nk = 1 + 2");
    }
}
