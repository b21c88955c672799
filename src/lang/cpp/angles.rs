//! Pairs brackets, and tells the `<` of a template from a comparison.

use ustr::UstrSet;

use super::keywords;
use crate::lang::{Kind, Token};

/// Reports each pair. Pairs nest properly; a bracket with no partner is left out.
pub fn pair_brackets(tokens: &[Token], pair: impl FnMut(usize, usize)) {
    let mut templates = UstrSet::default();
    // The first scan only learns names, as a member template can be used before it is declared.
    scan(tokens, &mut templates, |_, _| {});
    scan(tokens, &mut templates, pair);
}

fn scan(tokens: &[Token], templates: &mut UstrSet, mut pair: impl FnMut(usize, usize)) {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text.as_str());
    let mut open: Vec<(usize, u8)> = Vec::new();
    // The depths at which a template header has ended and the declared name is still to come.
    let mut unnamed: Vec<usize> = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let awaits_name = unnamed.last() == Some(&open.len());
        if token.kind == Kind::Name && awaits_name {
            match text(at + 1) {
                "(" | "=" | ";" | "{" | ":" | "," | ">" | "final" | ")" => {
                    templates.insert(token.text);
                    unnamed.pop();
                }
                "<" => drop(templates.insert(token.text)),
                _ => {}
            }
        }
        if token.kind != Kind::Punctuation {
            continue;
        }
        let before = at.wrapping_sub(1);
        match *token.text.as_bytes() {
            [bracket @ (b'(' | b'[' | b'{')] => {
                if awaits_name && bracket == b'{' {
                    unnamed.pop();
                }
                open.push((at, bracket));
            }
            [b'<'] => {
                let follows_template = tokens.get(before).is_some_and(|it| templates.contains(&it.text))
                    || text(before) == "template"
                    || keywords::is_cast(text(before))
                    || (text(at.wrapping_sub(2)) == "template" && tokens[before].kind == Kind::Name)
                    || (text(at.wrapping_sub(2)) == "operator" && text(before) != "(")
                    || (text(at.wrapping_sub(3)) == "operator" && matches!(text(before), ")" | "]"))
                    || (text(before) == "]" && matches!(text(at + 1), "class" | "typename"));
                if follows_template {
                    open.push((at, b'<'));
                }
            }
            [b'>'] if text(before) != "operator" => {
                if let Some((start, _)) = open.pop_if(|top| top.1 == b'<') {
                    pair(start, at);
                    if text(start.wrapping_sub(1)) == "template" && unnamed.last() != Some(&open.len()) {
                        unnamed.push(open.len());
                    }
                }
            }
            [b';'] => {
                while open.pop_if(|top| top.1 == b'<').is_some() {}
                unnamed.pop_if(|depth| *depth == open.len());
            }
            [closer @ (b')' | b']' | b'}')] => {
                while open.pop_if(|top| top.1 == b'<').is_some() {}
                // A brace closes through unclosed parentheses, so that damage stays in one block.
                while closer == b'}' && open.pop_if(|top| top.1 != b'{').is_some() {}
                let fits = |top: &mut (usize, u8)| {
                    matches!([top.1, closer], [b'(', b')'] | [b'[', b']'] | [b'{', b'}'])
                };
                if let Some((start, _)) = open.pop_if(fits) {
                    pair(start, at);
                }
            }
            _ => {}
        }
        while unnamed.pop_if(|depth| *depth > open.len()).is_some() {}
    }
}

#[cfg(test)]
mod tests {
    use crate::lang::{Syntax, spell, tokens};

    fn angle_groups(source: &str) -> Vec<String> {
        let syntax = Syntax::new(tokens(source));
        let opens = (0..syntax.len()).filter(|&at| syntax.opens(at, "<"));
        opens.map(|at| spell(&syntax.copy(syntax.group(at)))).collect()
    }

    #[test]
    fn a_comparison_is_no_template_argument_list() {
        assert_eq!(
            angle_groups("template <int N> struct A; A<n < 3> a; bool b = x < y && y > z;"),
            ["<int N>", "<n < 3>"]
        );
    }

    #[test]
    fn knows_a_member_template_before_its_declaration() {
        assert_eq!(
            angle_groups("struct S { int f() { return g<1>(); } template <int> int g(); };"),
            ["<1>", "<int>"]
        );
    }
}
