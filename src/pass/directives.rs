//! Trims OpenMP and OpenACC directives, and removes the preprocessor's directives.

use super::combined::Combined;
use super::edits::keeping;
use super::view::View;
use crate::lang::cpp::pragmas::{closes_region, is_offload_model, opens_region};
use crate::lang::{Edit, Kind, Span, Syntax, apply, spell, tokens};

/// The most edits for one directive, since each holds a copy of it. Later clauses move up as these go.
const MAX_TRIMS: usize = 200;
/// The most directives that are expected in a row before one statement.
const MAX_STACKED: usize = 16;

/// Shortens an OpenMP or OpenACC directive. A directive is one token, so its text is lexed again here.
pub fn trim_clause(view: &View, edits: &mut Vec<Edit>) {
    for at in offload_directives(view) {
        let words = Syntax::new(tokens(&view.at(at)[1..]));
        let mut parts = removable_parts(&words, Combined::NAME_START..words.len());
        // Another pass knows which words of a combined name can go.
        if let Some(combined) = Combined::parse(view.at(at)).filter(|combined| combined.name().len() > 1) {
            parts.retain(|part| part.start >= combined.name().end);
        }
        for span in parts.into_iter().take(MAX_TRIMS) {
            let shorter = spell(&apply(&words.tokens, [&Edit::removing(span)]).tokens);
            let directive = view.tokens[at].with_text(&format!("#{shorter}"));
            edits.push(Edit::replacing(at..at + 1, vec![directive]));
        }
    }
}

/// What can go from the words of a directive: one clause or word of its name, all from there to the end,
/// or a part of a clause's arguments.
pub fn removable_parts(syntax: &Syntax, words: Span) -> Vec<Span> {
    let mut parts = Vec::new();
    // The two ends of a region must agree, so neither is trimmed alone.
    if matches!(syntax.at(words.start), "end" | "begin") {
        return parts;
    }
    for at in syntax.top_level(words.clone()).filter(|&at| syntax.tokens[at].is_wordlike()) {
        let has_arguments = syntax.opens(at + 1, "(") && syntax.skip(at + 1) <= words.end;
        let end = if has_arguments { syntax.skip(at + 1) } else { at + 1 };
        let is_first = at == words.start;
        let is_last = end >= words.end;
        if !(is_first && is_last) {
            parts.push(syntax.with_comma(at..end));
        }
        if !is_first && !is_last {
            parts.push(at..words.end);
        }
        if has_arguments {
            parts.extend(removable_arguments(syntax, at + 1));
        }
    }
    parts.retain(|part| !part.is_empty());
    parts
}

/// What can go from `(to: a[0:2], b)`: the modifier `to:`, either variable, or the section `[0:2]`.
fn removable_arguments(syntax: &Syntax, open: usize) -> Vec<Span> {
    let inside = syntax.inside(open);
    let list_start = syntax.find(inside.clone(), ":").map_or(inside.start, |colon| colon + 1);
    let modifier = inside.start..list_start;
    let mut parts = vec![modifier];
    let items = syntax.split(list_start..inside.end, ",");
    for item in items.iter().filter(|item| !item.is_empty()) {
        if items.len() > 1 {
            parts.push(syntax.with_comma(item.clone()));
        }
        parts.push(item.start + 1..item.end);
    }
    parts
}

/// Removes both ends of a region such as `declare target`, and keeps what lies between them.
pub fn remove_region(view: &View, edits: &mut Vec<Edit>) {
    let mut open_regions = Vec::new();
    for at in directives(view) {
        if opens_region(view.at(at)) {
            open_regions.push(at);
        } else if closes_region(view.at(at))
            && let Some(start) = open_regions.pop()
        {
            edits.push(keeping(start..at + 1, start + 1..at));
        }
    }
}

/// Removes an offload directive together with the statement that it governs, or empties that statement.
pub fn remove_governed(view: &View, edits: &mut Vec<Edit>) {
    for at in offload_directives(view) {
        let is_code = |&next: &usize| view.kind(next) != Some(Kind::Directive);
        let Some(start) = (at..=at + MAX_STACKED).find(is_code) else { continue };
        let Some(statement) = view.statement_at(start) else { continue };
        if statement.span.start == start {
            edits.push(Edit::removing(at..statement.span.end));
            edits.push(Edit::replacing(statement.span.clone(), tokens(";")));
        }
    }
}

/// Replaces `#if … #endif` by one of its branches, or by none.
pub fn resolve_conditional(view: &View, edits: &mut Vec<Edit>) {
    // For each conditional that is still open, the positions of its `#if`, `#elif` and `#else` lines.
    let mut open_conditionals: Vec<Vec<usize>> = Vec::new();
    for at in directives(view) {
        let text = after_hash(view, at);
        if text.starts_with("if") {
            open_conditionals.push(vec![at]);
        } else if text.starts_with("el")
            && let Some(lines) = open_conditionals.last_mut()
        {
            lines.push(at);
        } else if text.starts_with("endif")
            && let Some(mut lines) = open_conditionals.pop()
        {
            lines.push(at);
            let whole = lines[0]..at + 1;
            edits.push(Edit::removing(whole.clone()));
            for pair in lines.windows(2) {
                edits.push(keeping(whole.clone(), pair[0] + 1..pair[1]));
            }
        }
    }
}

/// Removes an `#include`. It is only one token, but the library behind it slows down every query.
pub fn remove_include(view: &View, edits: &mut Vec<Edit>) {
    for at in directives(view) {
        if after_hash(view, at).starts_with("include") {
            edits.push(Edit::removing(at..at + 1));
        }
    }
}

/// Every directive outside the prelude, whether it is in view or not.
fn directives<'a>(view: &'a View) -> impl Iterator<Item = usize> + 'a {
    (0..view.len()).filter(|&at| view.kind(at) == Some(Kind::Directive) && !view.is_prelude(at))
}

fn offload_directives<'a>(view: &'a View) -> impl Iterator<Item = usize> + 'a {
    view.positions.iter().copied().filter(|&at| is_offload_model(view.at(at)))
}

fn after_hash(view: &View, directive: usize) -> &'static str {
    view.at(directive)[1..].trim_start()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::{check, offers};

    #[test]
    fn a_directive_loses_a_clause_or_a_part_of_one() {
        let with = |rest: &str| format!("void f() {{\n#pragma omp target {rest}\n; }}");
        for expected in ["teams", "teams map(a[0:2], b)", "teams map(to: b)", "teams map(to: a, b)"] {
            offers(trim_clause, &with("teams map(to: a[0:2], b)"), &with(expected));
        }
    }

    #[test]
    fn both_ends_of_a_region_go_together() {
        check(
            remove_region,
            "#pragma omp declare target\nint a;\n#pragma omp end declare target",
            &["int a;"],
        );
    }

    #[test]
    fn a_directive_goes_with_its_statement() {
        check(
            remove_governed,
            "void f() {\n#pragma acc parallel\n{ g(); } h(); }",
            &["void f() { h(); }", "void f() {\n#pragma acc parallel\n; h(); }"],
        );
    }

    #[test]
    fn a_conditional_becomes_one_branch_or_none() {
        check(resolve_conditional, "#if A\nint a;\n#else\nint b;\n#endif", &["", "int a;", "int b;"]);
        check(remove_include, "#include <map>\nint a;", &["int a;"]);
    }
}
