//! Trims OpenMP and OpenACC directives by clause, and removes directives that come in pairs.

use super::View;
use crate::lang::cpp::pragmas::{closes_region, is_offload_model, opens_region};
use crate::lang::{Edit, Kind, Span, Syntax, apply, spell, tokens};

/// Each edit holds a copy of the directive. Later parts move up as these go.
const MAX_TRIMS: usize = 200;
/// The directives that can govern one statement.
const MAX_STACKED: usize = 16;

pub fn trim_clause(view: &View, edits: &mut Vec<Edit>) {
    for &at in view.positions.iter().filter(|&&at| is_offload_model(view.at(at))) {
        let words = Syntax::new(tokens(&view.at(at)[1..]));
        // The first two words are `pragma` and the model's name.
        for span in clause_spans(&words, 2..words.len()).into_iter().take(MAX_TRIMS) {
            let shorter = spell(&apply(&words.tokens, [&Edit::removing(span)]).tokens);
            edits.push(Edit::replacing(at..at + 1, vec![view.tokens[at].with_text(&format!("#{shorter}"))]));
        }
    }
}

/// What can go from a directive: all clauses, one, a word of its name, a modifier, a variable or a section.
pub fn clause_spans(syntax: &Syntax, words: Span) -> Vec<Span> {
    let mut spans = Vec::new();
    if matches!(syntax.at(words.start), "end" | "begin") {
        return spans;
    }
    for at in syntax.top_level(words.clone()).filter(|&at| syntax.tokens[at].is_wordlike()) {
        let has_arguments = syntax.opens(at + 1, "(") && syntax.skip(at + 1) <= words.end;
        let end = if has_arguments { syntax.skip(at + 1) } else { at + 1 };
        if words.start < at || end < words.end {
            spans.push(syntax.with_comma(at..end));
        }
        if words.start < at && end < words.end {
            spans.push(at..words.end);
        }
        if has_arguments {
            let inside = syntax.inside(at + 1);
            let list = syntax.find(inside.clone(), ":").map_or(inside.start, |colon| colon + 1)..inside.end;
            spans.push(inside.start..list.start);
            let items = syntax.split(list, ",");
            for item in items.iter().filter(|it| !it.is_empty()) {
                spans.extend((items.len() > 1).then(|| syntax.with_comma(item.clone())));
                spans.push(item.start + 1..item.end);
            }
        }
    }
    spans.retain(|span| !span.is_empty());
    spans
}

/// `declare target` and its kin with their ends, with and without what lies between.
pub fn remove_region(view: &View, edits: &mut Vec<Edit>) {
    let mut open = Vec::new();
    for at in directives(view) {
        if opens_region(view.at(at)) {
            open.push(at);
        } else if let Some(start) = closes_region(view.at(at)).then(|| open.pop()).flatten() {
            edits.push(super::statements::keeping(start..at + 1, start + 1..at));
        }
    }
}

/// An offload directive goes with its statement, or keeps an empty one.
pub fn remove_governed(view: &View, edits: &mut Vec<Edit>) {
    for &at in view.positions.iter().filter(|&&at| is_offload_model(view.at(at))) {
        let Some(first) = (at..=at + MAX_STACKED).find(|&it| view.kind(it) != Some(Kind::Directive)) else {
            continue;
        };
        if let Some(statement) = view.statement_at(first).filter(|it| it.span.start == first) {
            edits.push(Edit::removing(at..statement.span.end));
            edits.push(Edit::replacing(statement.span.clone(), tokens(";")));
        }
    }
}

/// Replaces `#if ... #endif` by one of its branches, or by none.
pub fn resolve_conditional(view: &View, edits: &mut Vec<Edit>) {
    let mut open: Vec<Vec<usize>> = Vec::new();
    for at in directives(view) {
        let name = view.at(at)[1..].trim_start();
        if name.starts_with("if") {
            open.push(vec![at]);
        } else if name.starts_with("el") {
            open.last_mut().into_iter().for_each(|marks| marks.push(at));
        } else if let Some(mut marks) = name.starts_with("endif").then(|| open.pop()).flatten() {
            marks.push(at);
            let whole = marks[0]..at + 1;
            edits.push(Edit::removing(whole.clone()));
            edits.extend(
                marks.windows(2).map(|it| super::statements::keeping(whole.clone(), it[0] + 1..it[1])),
            );
        }
    }
}

/// Libraries cost more to compile than their one token says.
pub fn remove_include(view: &View, edits: &mut Vec<Edit>) {
    let includes = directives(view).filter(|&at| view.at(at)[1..].trim_start().starts_with("include"));
    edits.extend(includes.map(|at| Edit::removing(at..at + 1)));
}

fn directives<'a>(view: &'a View) -> impl Iterator<Item = usize> + 'a {
    (0..view.len()).filter(|&at| view.kind(at) == Some(Kind::Directive) && !view.is_prelude(at))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::{check, offers};

    #[test]
    fn a_directive_loses_a_word_a_clause_or_a_part_of_one() {
        let with = |rest: &str| format!("void f() {{\n#pragma omp target {rest}\n; }}");
        for expected in
            ["map(to: a[0:2], b)", "teams", "teams map(a[0:2], b)", "teams map(to: b)", "teams map(to: a, b)"]
        {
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
