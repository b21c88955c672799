//! Splits a log into lines, without colours, and with continued lines joined.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// The lines of a log that are not empty. They are made one at a time, since a log can be huge.
pub fn lines(contents: &str) -> impl Iterator<Item = Cow<'_, str>> {
    // A progress display ends its lines with a lone carriage return.
    let mut saved_lines = contents.split(['\n', '\r']).filter(|line| !line.is_empty()).map(without_escapes);
    std::iter::from_fn(move || {
        let first = saved_lines.next()?;
        let Some(start) = before_backslash(&first) else { return Some(first) };
        let mut joined = start.to_owned();
        for line in saved_lines.by_ref() {
            // Each part of a continued line has a time stamp or a label of its own.
            let text = without_margin(&line, &first);
            if text.len() < line.len() {
                joined.push(' ');
            }
            let unfinished = before_backslash(text);
            joined.push_str(unfinished.unwrap_or(text));
            if unfinished.is_none() {
                break;
            }
        }
        Some(Cow::Owned(joined))
    })
}

/// Takes off the *margin* of a line: the time stamp, label or prompt that stands before its own text.
///
/// We do not know the forms of margins. But all lines of a log have the same form, so the margin is
/// the start that `line` shares with `other_line`, if all numbers count as equal.
pub fn without_margin<'a>(line: &'a str, other_line: &str) -> &'a str {
    let mut rest = line.trim_start_matches(is_padding);
    let mut other_rest = other_line.trim_start_matches(is_padding);
    let mut after_margin = rest;
    while let Some(next) = rest.chars().next() {
        if next.is_ascii_digit() && other_rest.starts_with(is_digit) {
            rest = rest.trim_start_matches(is_digit);
            other_rest = other_rest.trim_start_matches(is_digit);
        } else if is_padding(next) && other_rest.starts_with(is_padding) {
            rest = rest.trim_start_matches(is_padding);
            other_rest = other_rest.trim_start_matches(is_padding);
            after_margin = rest;
        } else if let Some(after_next) = other_rest.strip_prefix(next) {
            rest = &rest[next.len_utf8()..];
            other_rest = after_next;
            // A margin ends at a space or a separator, never in the middle of a word or a path.
            if matches!(next, ']' | '|' | ':' | ',') {
                after_margin = rest;
            }
        } else {
            break;
        }
    }
    after_margin
}

fn is_digit(character: char) -> bool {
    character.is_ascii_digit()
}

/// `>` counts too. A shell shows it before a continued line, and mail and Spack before a quoted one.
fn is_padding(character: char) -> bool {
    character.is_whitespace() || character == '>'
}

/// The text of a line that ends in a backslash, and so goes on in the next.
fn before_backslash(line: &str) -> Option<&str> {
    line.trim_end().strip_suffix('\\')
}

/// Removes a terminal's control sequences. Logs that were joined have byte-order marks in the middle,
/// and those go too.
fn without_escapes(line: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let colour_or_cursor = r"\x1b\[[\d;?]*[A-Za-z]|\x1b\(B";
        let title_or_link = r"\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)";
        Regex::new(&format!(r"{colour_or_cursor}|{title_or_link}|\u{{feff}}")).expect("valid")
    });
    ESCAPE.replace_all(line, "")
}
