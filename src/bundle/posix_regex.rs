//! Turns the pattern of `--match` into one for `grep -E`, as `repro.sh` runs without offrepro.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

use crate::text;

/// The script runs in the C locale, so a class that takes any letter beyond ASCII takes all their bytes.
pub fn translate(pattern: &str) -> String {
    regex_syntax::parse(pattern).map_or_else(|_| pattern.to_owned(), |tree| spell(&tree))
}

fn spell(tree: &Hir) -> String {
    match tree.kind() {
        HirKind::Empty => String::new(),
        HirKind::Literal(literal) => {
            let escape =
                |it: char| if r"\.[()*+?{|^$".contains(it) { format!("\\{it}") } else { it.to_string() };
            text::decode(&literal.0).chars().map(escape).collect()
        }
        HirKind::Class(Class::Unicode(class)) => {
            bracket(class.ranges().iter().map(|it| (it.start().into(), it.end().into())).collect())
        }
        HirKind::Class(Class::Bytes(class)) => {
            bracket(class.ranges().iter().map(|it| (it.start().into(), it.end().into())).collect())
        }
        HirKind::Look(Look::Start | Look::StartLF | Look::StartCRLF) => "^".to_owned(),
        HirKind::Look(Look::End | Look::EndLF | Look::EndCRLF) => "$".to_owned(),
        HirKind::Look(Look::WordAsciiNegate | Look::WordUnicodeNegate) => r"\B".to_owned(),
        HirKind::Look(_) => r"\b".to_owned(),
        HirKind::Repetition(repeated) => {
            let most = repeated.max.map(|it| it.to_string()).unwrap_or_default();
            format!("({}){{{},{most}}}", spell(&repeated.sub), repeated.min)
        }
        HirKind::Capture(group) => spell(&group.sub),
        HirKind::Concat(parts) => parts.iter().map(spell).collect(),
        HirKind::Alternation(choices) => {
            format!("({})", choices.iter().map(spell).collect::<Vec<_>>().join("|"))
        }
    }
}

fn bracket(ranges: Vec<(u32, u32)>) -> String {
    let holds = |code: u32| ranges.iter().any(|&(start, end)| (start..=end).contains(&code));
    let is_negated = holds(0x10FFFF);
    let listed: Vec<char> =
        ('\t'..='~').filter(|&it| (it == '\t' || it >= ' ') && holds(it.into()) != is_negated).collect();
    // These three are literal only in their own places.
    let mut members: String = listed.iter().filter(|it| !matches!(it, ']' | '^' | '-')).collect();
    if listed.contains(&']') {
        members.insert(0, ']');
    }
    members.extend(['^', '-'].into_iter().filter(|it| listed.contains(it)));
    match (members.as_str(), is_negated) {
        ("", _) => ".".to_owned(),
        (_, true) => format!("[^{members}]"),
        ("^-", _) => "[-^]".to_owned(),
        _ => format!("[{members}]"),
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    #[test]
    fn grep_agrees_with_the_pattern() {
        let lines = ["used 32 registers", "USED x", "a-b]", "f(x).y", ""];
        for pattern in
            [r"used \d+ reg", r"(?i)^used [a-z]$", r"[\]-]\w", r"\bf\(.*\)\.(y|z)", r"[^a-z ]{2}", r"^\S+$"]
        {
            for line in lines {
                let script = r#"printf '%s\n' "$1" | LC_ALL=C grep -Eq -e "$0""#;
                let grep = Command::new("sh")
                    .args(["-c", script, &super::translate(pattern), line])
                    .status()
                    .unwrap();
                assert_eq!(
                    grep.success(),
                    regex::Regex::new(pattern).unwrap().is_match(line),
                    "{pattern} on {line}"
                );
            }
        }
    }
}
