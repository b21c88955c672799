//! LLVM IR in its text form: its tokens, lines and functions.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::token::spans_between;
use super::{Edit, Kind, Span, Syntax, Token, apply};
use crate::text;

/// Cuts a module into tokens, without its comments and without the folders of its source files.
///
/// A numbered value such as `%3` is given the name `%_3`. Older releases of LLVM refuse a gap in the
/// numbers, so no instruction could be removed otherwise.
pub fn tokens(text: &str) -> Vec<Token> {
    // A comment, a string or quoted name, a word, white space, or any other single character.
    static PIECE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#";.*|[%@!$c]?"[^"]*"|[%@!#$]?[-\w.$+]+|\s+|."#).expect("valid"));
    let mut tokens: Vec<Token> = Vec::new();
    let mut spaced = false;
    let mut starts_line = true;
    for found in PIECE.find_iter(text) {
        let piece = found.as_str();
        if piece.starts_with([';', ' ', '\t', '\r', '\n']) {
            spaced = true;
            starts_line |= piece.contains('\n');
            continue;
        }
        let is_label = starts_line && text[found.end()..].starts_with(':');
        let token = match (named_instead_of_numbered(piece, is_label), kind_of(piece)) {
            (Some(name), _) => Token::new(&name, Kind::Name),
            (None, Kind::Quoted) => Token::new(&without_folders(piece, &tokens), Kind::Quoted),
            (None, kind) => Token::new(piece, kind),
        };
        tokens.push(Token { spaced, starts_line, ..token });
        spaced = false;
        starts_line = false;
    }
    with_entry_labels(&Syntax::new(tokens))
}

/// The logical lines of a span: its top-level entities, or its instructions.
///
/// A line break inside brackets does not start a line. Nor does one before a word that continues an
/// `invoke` or a `landingpad`, or before the brace of a function.
pub fn lines(syntax: &Syntax, span: Span) -> Vec<Span> {
    let continues_line = |at: usize| matches!(syntax.at(at), "to" | "catch" | "cleanup" | "filter" | "{");
    let starts_line = |at: usize| at == span.start || (syntax.tokens[at].starts_line && !continues_line(at));
    let starts: Vec<usize> = syntax.top_level(span.clone()).filter(|&at| starts_line(at)).collect();
    spans_between(&starts, span.end)
}

/// The definition of a function.
pub struct Function {
    pub span: Span,
    /// The position of its name, which the parameters follow.
    pub name: usize,
    /// The position of its opening brace.
    pub body: usize,
}

/// The functions that a module defines.
pub fn functions(syntax: &Syntax) -> Vec<Function> {
    lines(syntax, 0..syntax.len()).into_iter().filter_map(|line| function_on(syntax, line)).collect()
}

fn function_on(syntax: &Syntax, line: Span) -> Option<Function> {
    if syntax.at(line.start) != "define" {
        return None;
    }
    let name = syntax.top_level(line.clone()).find(|&at| syntax.at(at).starts_with('@'))?;
    let body = syntax.opener(line.end - 1)?;
    if syntax.at(body) != "{" || !syntax.opens(name + 1, "(") {
        return None;
    }
    Some(Function { span: line, name, body })
}

fn kind_of(piece: &str) -> Kind {
    match piece.as_bytes() {
        [b'%' | b'@' | b'$' | b'#', _, ..] | [b'!', b'0'..=b'9', ..] => Kind::Name,
        [.., b'"'] => Kind::Quoted,
        [b'0'..=b'9' | b'-', ..] => Kind::Number,
        [b'a'..=b'z' | b'A'..=b'Z', ..] | [b'_' | b'.' | b'!', _, ..] => Kind::Keyword,
        _ => Kind::Punctuation,
    }
}

/// The name for a numbered value, global or label. There is none for any other piece.
fn named_instead_of_numbered(piece: &str, is_label: bool) -> Option<String> {
    let is_number = |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    match piece.strip_prefix(['%', '@']) {
        Some(digits) if is_number(digits) => Some(format!("{}_{digits}", &piece[..1])),
        None if is_label && is_number(piece) => Some(format!("_{piece}")),
        _ => None,
    }
}

/// Writes out the label of each entry block that is referred to.
///
/// An entry block without a label has the number that follows those of the parameters. Now that numbers
/// have become names, a reference to it needs a label to refer to.
fn with_entry_labels(syntax: &Syntax) -> Vec<Token> {
    let mut edit = Edit::default();
    for function in functions(syntax) {
        let has_entry_label = syntax.at(function.body + 2) == ":";
        if has_entry_label {
            continue;
        }
        let parameters = syntax.items(function.name + 1);
        let number = parameters.iter().filter(|parameter| takes_a_number(syntax, parameter)).count();
        let label = format!("_{number}");
        if syntax.mentions(syntax.inside(function.body), &format!("%{label}")) {
            let name = Token { starts_line: true, ..Token::new(&label, Kind::Name) };
            let colon = Token { spaced: false, ..Token::new(":", Kind::Punctuation) };
            edit.insert(function.body + 1, vec![name, colon]);
        }
    }
    apply(&syntax.tokens, [&edit]).tokens
}

/// Whether a parameter used up a number, by being written with one or with no name at all.
fn takes_a_number(syntax: &Syntax, parameter: &Span) -> bool {
    let last = syntax.before(parameter.end);
    if last == "..." {
        return false;
    }
    let is_unnamed = parameter.len() == 1 || !last.starts_with('%');
    let was_numbered = last.strip_prefix("%_").is_some_and(|digits| digits.parse::<u32>().is_ok());
    is_unnamed || was_numbered
}

/// Takes the folders out of a string that is the value of `directory:`, `filename:` or `source_filename =`.
fn without_folders<'a>(string: &'a str, tokens_before: &[Token]) -> Cow<'a, str> {
    let [.., key, _separator] = tokens_before else { return string.into() };
    match key.text.as_str() {
        "directory" => "\"\"".into(),
        "filename" | "source_filename" if string.contains('/') => {
            format!("\"{}", text::file_name(string)).into()
        }
        _ => string.into(),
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
