//! Reads the lines of either source form: it drops comments and joins continuation lines.
//!
//! A *sentinel* is the start of a comment that makes it a directive, such as `!$omp`, or a line for
//! conditional compilation, such as `!$` or `!@cuf`.

use std::sync::LazyLock;

use regex::Regex;

use super::columns::bytewise;

/// In fixed form, the label has the first five columns. A mark in the sixth makes a continuation line.
const LABEL_WIDTH: usize = 5;
const CODE_START: usize = LABEL_WIDTH + 1;

/// The source form of a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Free,
    /// Columns past this one are ignored.
    Fixed(usize),
}

/// The options of a compile that change how its lines are read.
#[derive(Clone, Debug, Default)]
pub struct Extensions {
    /// The sentinels of conditional compilation that are switched off, so that their lines are comments.
    pub inactive_sentinels: Vec<&'static str>,
    /// Whether a backslash in a string escapes the next character.
    pub has_backslash_escapes: bool,
}

/// The sentinels that make the rest of their line ordinary code under OpenMP, OpenACC and CUDA Fortran.
pub const CONDITIONAL_SENTINELS: [&str; 3] = ["!$", "!@acc", "!@cuf"];

/// A line with all its continuation lines.
pub struct LogicalLine {
    pub is_for_preprocessor: bool,
    /// In lower case, and starting with `!` in either form. It is empty for plain code.
    pub sentinel: String,
    pub text: String,
}

/// One line of the file that is not a comment.
struct PhysicalLine {
    sentinel: String,
    /// The text without the sentinel and without the mark of a continuation line.
    code: String,
    continues_previous: bool,
}

/// The logical lines of a file. The preprocessor's line markers are dropped, and its other lines kept.
pub fn logical_lines(text: &str, layout: Layout, extensions: &Extensions) -> Vec<LogicalLine> {
    let mut lines: Vec<LogicalLine> = Vec::new();
    // The quote of a string that the previous line left open.
    let mut open_quote = None;
    let mut follows_ampersand = false;
    for raw in text.lines() {
        if let Some(after_hash) = raw.strip_prefix('#') {
            let directive = after_hash.trim_start();
            let is_line_marker =
                directive.starts_with("line ") || directive.starts_with(|first: char| first.is_ascii_digit());
            if !is_line_marker {
                lines.push(LogicalLine {
                    is_for_preprocessor: true,
                    sentinel: String::new(),
                    text: raw.into(),
                });
            }
            continue;
        }
        let line = match layout {
            Layout::Free => read_free_form(raw, follows_ampersand),
            Layout::Fixed(width) => read_fixed_form(raw, width),
        };
        let Some(line) = line else { continue };
        if line.is_comment_after(lines.last(), extensions) {
            continue;
        }
        if !line.continues_previous {
            open_quote = None;
        }
        let uncommented = without_comment(&line.code, &mut open_quote, extensions);
        let mut code = uncommented.as_str();
        if layout == Layout::Free {
            let before_ampersand = code.trim_end().strip_suffix('&');
            follows_ampersand = before_ampersand.is_some();
            code = before_ampersand.unwrap_or(code);
        }
        match lines.last_mut() {
            Some(previous) if line.continues_previous => previous.text.push_str(code),
            _ => lines.push(LogicalLine {
                is_for_preprocessor: false,
                sentinel: line.sentinel,
                text: code.to_owned(),
            }),
        }
    }
    lines
}

impl PhysicalLine {
    /// Whether the line is a comment in spite of its sentinel.
    fn is_comment_after(&self, previous: Option<&LogicalLine>, extensions: &Extensions) -> bool {
        let sentinel = self.sentinel.as_str();
        if sentinel.is_empty() || CONDITIONAL_SENTINELS.contains(&sentinel) {
            return extensions.inactive_sentinels.contains(&sentinel);
        }
        // A directive can only continue one of its own kind. Anywhere else inside a statement, it must be
        // one that the compiler ignores.
        self.continues_previous && previous.is_some_and(|previous| previous.sentinel != sentinel)
    }
}

/// Returns `None` for an empty line or a comment.
fn read_free_form(line: &str, continues_previous: bool) -> Option<PhysicalLine> {
    let line = line.trim_start();
    if line.is_empty() {
        return None;
    }
    let (sentinel, rest) = match line.strip_prefix('!') {
        Some(comment) => split_sentinel(comment)?,
        None => (String::new(), line),
    };
    // After a leading `&` the line goes on in the middle of a token. Without one, a new token starts.
    let code = match rest.trim_start().strip_prefix('&') {
        Some(after_ampersand) if continues_previous => after_ampersand.to_owned(),
        _ => format!(" {rest}"),
    };
    Some(PhysicalLine { sentinel, code, continues_previous })
}

/// Returns `None` for an empty line or a comment.
fn read_fixed_form(line: &str, width: usize) -> Option<PhysicalLine> {
    let sentinel = match line.strip_prefix(['c', 'C', '*', '!']) {
        Some(comment) => split_sentinel(comment).map(|(sentinel, _)| sentinel)?,
        None => String::new(),
    };
    let blanked = " ".repeat(sentinel.len()) + line.get(sentinel.len()..)?;
    let columns: Vec<char> = bytewise(&with_tab_expanded(blanked)).take(width).collect();
    let first_used = columns.iter().position(|character| !character.is_whitespace())?;
    let continues_previous = first_used == LABEL_WIDTH && columns[first_used] != '0';
    if columns[first_used] == '!' && !continues_previous {
        return None;
    }
    let mut code = String::new();
    if !continues_previous {
        code.extend(columns.iter().take(LABEL_WIDTH).filter(|character| !character.is_whitespace()));
        code.push(' ');
    }
    code.extend(columns.iter().skip(CODE_START));
    // The compiler pads a short line with blanks, which end its last token.
    if columns.len() < width {
        code.push(' ');
    }
    Some(PhysicalLine { sentinel, code, continues_previous })
}

/// A tab in the margin moves to the code's first column, or to the column before it if a digit follows
/// that marks a continuation line.
fn with_tab_expanded(line: String) -> String {
    match line.split_once('\t') {
        Some((label, rest)) if label.len() < CODE_START => {
            let is_continuation = rest.starts_with(|first| matches!(first, '1'..='9'));
            let margin = if is_continuation { LABEL_WIDTH } else { CODE_START };
            format!("{label:margin$}{rest}")
        }
        _ => line,
    }
}

/// Splits the text after a comment's first character into the sentinel and the rest, if it has a sentinel.
fn split_sentinel(comment: &str) -> Option<(String, &str)> {
    static SENTINEL: LazyLock<Regex> = LazyLock::new(|| {
        let directive = r"(?<directive>\$(?:ompx?|acc|cuf)|(?:dir|gcc|dec|pgi)\$)";
        let conditional = r"(?<conditional>\$|@acc|@cuf)(?:[\s&]|$)";
        Regex::new(&format!("^(?i)(?:{directive}|{conditional})")).expect("valid")
    });
    let found = SENTINEL.captures(comment)?;
    let name = found.name("directive").or(found.name("conditional"))?;
    Some((format!("!{}", name.as_str().to_ascii_lowercase()), &comment[name.end()..]))
}

/// The code before any `!` that is outside a constant. `open_quote` follows the strings from line to line.
///
/// A quote that a backslash escapes is doubled instead, which means the same to every compiler.
fn without_comment(line: &str, open_quote: &mut Option<char>, extensions: &Extensions) -> String {
    let mut code = String::new();
    let mut characters = line.char_indices();
    let mut hollerith_ends_at = 0;
    while let Some((at, character)) = characters.next() {
        match (*open_quote, character) {
            _ if at < hollerith_ends_at => {}
            (None, '!') => break,
            (None, '\'' | '"') => *open_quote = Some(character),
            (None, '1'..='9') => hollerith_ends_at = hollerith_end(line, at).unwrap_or(0),
            (Some(quote), '\\') if extensions.has_backslash_escapes => {
                let escaped = characters.next().map(|(_, escaped)| escaped);
                code.push(if escaped == Some(quote) { quote } else { character });
                code.extend(escaped);
                continue;
            }
            (Some(quote), _) if quote == character => *open_quote = None,
            _ => {}
        }
        code.push(character);
    }
    code
}

/// The end of the Hollerith constant that starts at `start`, if one does. In `4HA!'B`, the number says how many
/// characters follow the `H`.
pub fn hollerith_end(code: &str, start: usize) -> Option<usize> {
    let after_count = code[start..].trim_start_matches(|digit: char| digit.is_ascii_digit());
    let characters = after_count.strip_prefix(['h', 'H'])?;
    let count: usize = code[start..code.len() - after_count.len()].parse().ok()?;
    let before = code[..start].trim_end();
    // A `*` may follow a repeat count, as in `2*4HNAME`, but `real*8h` declares `h`.
    let is_repeated =
        before.strip_suffix('*').is_some_and(|rest| rest.ends_with(|last: char| last.is_ascii_digit()));
    if !is_repeated && !before.is_empty() && !before.ends_with(['(', ',', '/', '=', '.']) {
        return None;
    }
    let length = characters.char_indices().nth(count).map_or(characters.len(), |(at, _)| at);
    Some(code.len() - characters.len() + length)
}
