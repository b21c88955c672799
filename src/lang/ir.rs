//! LLVM IR as text, read as lines at the top level and in function bodies.

use std::sync::LazyLock;

use regex::Regex;

use super::{Kind, Span, Syntax, Token};

/// Comments go. Numbered values get names, as older releases refuse a gap in the numbers.
pub fn tokens(text: &str) -> Vec<Token> {
    static PIECE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#";.*|[%@!$c]?"[^"]*"|[%@!#$]?[-\w.$+]+|\s+|."#).expect("valid"));
    let (mut spaced, mut starts_line) = (false, true);
    let mut tokens: Vec<Token> = Vec::new();
    for found in PIECE.find_iter(text) {
        let piece = found.as_str();
        let is_number = |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        let is_label = starts_line && text[found.end()..].starts_with(':');
        let (kind, spelled) = match piece.as_bytes() {
            [b';' | b' ' | b'\t' | b'\r' | b'\n', ..] => {
                spaced = true;
                starts_line |= piece.contains('\n');
                continue;
            }
            [b'%' | b'@', ..] if is_number(&piece[1..]) => {
                (Kind::Name, format!("{}_{}", &piece[..1], &piece[1..]))
            }
            _ if is_label && is_number(piece) => (Kind::Name, format!("_{piece}")),
            [b'%' | b'@' | b'$' | b'#', _, ..] | [b'!', b'0'..=b'9', ..] => (Kind::Name, piece.to_owned()),
            [.., b'"'] => (Kind::Quoted, without_folders(piece, &tokens)),
            [b'0'..=b'9' | b'-', ..] => (Kind::Number, piece.to_owned()),
            [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.' | b'!', _, ..] | [b'a'..=b'z' | b'A'..=b'Z'] => {
                (Kind::Keyword, piece.to_owned())
            }
            _ => (Kind::Punctuation, piece.to_owned()),
        };
        tokens.push(Token { spaced, starts_line, ..Token::new(&spelled, kind) });
        (spaced, starts_line) = (false, false);
    }
    with_entry_labels(Syntax::new(tokens))
}

/// The lines of a span. Brackets hold a line together, and so do the words that go on from one.
pub fn lines(syntax: &Syntax, span: Span) -> Vec<Span> {
    let starts_line = |&at: &usize| {
        at == span.start
            || (syntax.tokens[at].starts_line
                && !matches!(syntax.at(at), "to" | "catch" | "cleanup" | "filter" | "{"))
    };
    let starts: Vec<usize> = syntax.top_level(span.clone()).filter(starts_line).collect();
    starts.iter().zip(starts.iter().skip(1).chain([&span.end])).map(|(&start, &end)| start..end).collect()
}

pub struct Function {
    pub span: Span,
    pub name: usize,
    /// The position of its opening brace.
    pub body: usize,
}

pub fn functions(syntax: &Syntax) -> Vec<Function> {
    let read = |span: Span| {
        let name = syntax.top_level(span.clone()).find(|&at| syntax.at(at).starts_with('@'))?;
        let body = syntax
            .opener(span.end - 1)
            .filter(|&open| syntax.at(open) == "{" && syntax.opens(name + 1, "("))?;
        Some(Function { span, name, body })
    };
    lines(syntax, 0..syntax.len())
        .into_iter()
        .filter(|it| syntax.at(it.start) == "define")
        .filter_map(read)
        .collect()
}

/// The entry block has the number after those of the parameters, which is left unwritten.
fn with_entry_labels(syntax: Syntax) -> Vec<Token> {
    let mut edit = super::Edit::default();
    for function in functions(&syntax).iter().filter(|it| syntax.at(it.body + 2) != ":") {
        let is_numbered = |item: &Span| {
            let last = syntax.before(item.end);
            last != "..."
                && (item.len() == 1
                    || !last.starts_with('%')
                    || last.strip_prefix("%_").is_some_and(|it| it.parse::<u32>().is_ok()))
        };
        let label =
            format!("_{}", syntax.items(function.name + 1).iter().filter(|it| is_numbered(it)).count());
        if syntax.mentions(syntax.inside(function.body), &format!("%{label}")) {
            let colon = Token { spaced: false, ..Token::new(":", Kind::Punctuation) };
            edit.insert(
                function.body + 1,
                vec![Token { starts_line: true, ..Token::new(&label, Kind::Name) }, colon],
            );
        }
    }
    super::apply(&syntax.tokens, [&edit]).tokens
}

fn without_folders(string: &str, before: &[Token]) -> String {
    let key = before.len().checked_sub(2).map_or("", |at| before[at].text.as_str());
    match key {
        "directory" => "\"\"".to_owned(),
        "filename" | "source_filename" if string.contains('/') => {
            format!("\"{}", crate::text::file_name(string))
        }
        _ => string.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{Spelling, print};

    #[test]
    fn names_numbered_values_and_hides_folders() {
        let text = "source_filename = \"/home/me/k.py\"\ndefine void @k(i32 %0) {\n  br label %2\n\n2: ; preds\n  %3 = phi i32 [ %0, %1 ]\n}\n";
        assert_eq!(
            print(&tokens(text), Spelling::Written).text,
            "source_filename = \"k.py\"\ndefine void @k(i32 %_0) {\n  _1:\n  br label %_2\n  _2:\n  %_3 = phi i32 [%_0, %_1]\n}\n"
        );
    }
}
