//! Turns the pattern of `--match` into one for `grep -E`, because `repro.sh` runs without offrepro.

use regex_syntax::hir::{Class, Hir, HirKind, Look, Repetition};

use crate::text;

/// The characters that `grep -E` takes literally only after a backslash.
const SPECIAL: &str = r"\.[()*+?{|^$";

/// The same pattern in the syntax of `grep -E`, for the C locale.
pub fn translate(pattern: &str) -> String {
    match regex_syntax::parse(pattern) {
        Ok(tree) => spell(&tree),
        Err(_) => pattern.to_owned(),
    }
}

fn spell(tree: &Hir) -> String {
    match tree.kind() {
        HirKind::Empty => String::new(),
        HirKind::Literal(literal) => escape(&text::decode(&literal.0)),
        HirKind::Class(class) => bracket_expression(class),
        HirKind::Look(Look::Start | Look::StartLF | Look::StartCRLF) => "^".to_owned(),
        HirKind::Look(Look::End | Look::EndLF | Look::EndCRLF) => "$".to_owned(),
        HirKind::Look(Look::WordAsciiNegate | Look::WordUnicodeNegate) => r"\B".to_owned(),
        HirKind::Look(_) => r"\b".to_owned(),
        HirKind::Repetition(Repetition { sub, min, max, .. }) => {
            let max = max.map(|count| count.to_string()).unwrap_or_default();
            format!("({}){{{min},{max}}}", spell(sub))
        }
        HirKind::Capture(group) => spell(&group.sub),
        HirKind::Concat(parts) => parts.iter().map(spell).collect(),
        HirKind::Alternation(choices) => {
            let choices: Vec<String> = choices.iter().map(spell).collect();
            format!("({})", choices.join("|"))
        }
    }
}

fn escape(literal: &str) -> String {
    let mut escaped = String::new();
    for character in literal.chars() {
        if SPECIAL.contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// Spells a class by listing printable ASCII characters.
///
/// In the C locale, grep sees bytes. So a class that reaches to the end of Unicode is written as the characters
/// that it leaves out, and then takes every byte beyond ASCII.
fn bracket_expression(class: &Class) -> String {
    let is_negated = contains(class, char::MAX);
    let printable = std::iter::once('\t').chain(' '..='~');
    let listed: Vec<char> = printable.filter(|&character| contains(class, character) != is_negated).collect();

    // Three characters are literal only in certain places: `]` first, `^` anywhere but first, and `-` at an end.
    let mut members = String::new();
    if listed.contains(&']') {
        members.push(']');
    }
    members.extend(listed.iter().filter(|character| !matches!(character, ']' | '^' | '-')));
    members.extend(['^', '-'].into_iter().filter(|character| listed.contains(character)));

    match members.as_str() {
        "" => ".".to_owned(),
        _ if is_negated => format!("[^{members}]"),
        "^-" => "[-^]".to_owned(),
        _ => format!("[{members}]"),
    }
}

fn contains(class: &Class, character: char) -> bool {
    match class {
        Class::Unicode(class) => class.iter().any(|range| (range.start()..=range.end()).contains(&character)),
        Class::Bytes(class) => {
            let Ok(byte) = u8::try_from(character) else { return false };
            class.iter().any(|range| (range.start()..=range.end()).contains(&byte))
        }
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use regex::Regex;

    fn grep_finds(pattern: &str, line: &str) -> bool {
        let script = r#"printf '%s\n' "$1" | LC_ALL=C grep -Eq -e "$0""#;
        Command::new("sh").args(["-c", script, pattern, line]).status().unwrap().success()
    }

    #[test]
    fn grep_agrees_with_the_pattern() {
        let patterns =
            [r"used \d+ reg", r"(?i)^used [a-z]$", r"[\]-]\w", r"\bf\(.*\)\.(y|z)", r"[^a-z ]{2}", r"^\S+$"];
        for pattern in patterns {
            for line in ["used 32 registers", "USED x", "a-b]", "f(x).y", ""] {
                let expected = Regex::new(pattern).unwrap().is_match(line);
                assert_eq!(grep_finds(&super::translate(pattern), line), expected, "{pattern} on {line}");
            }
        }
    }
}
