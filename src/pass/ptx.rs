//! Reduces PTX, whose statements end with `;` or, for directives, with their line.

use rustc_hash::{FxHashMap, FxHashSet};
use ustr::UstrMap;

use super::View;
use crate::lang::{Edit, Kind, Span};

// ptxas 12.0 segfaults on any file whose header it rejects, so these lines are never offered for deletion.
const HEADER: [&str; 3] = [".version", ".target", ".address_size"];

/// Longer names are mangled ones, which only make the file hard to read.
const LONGEST_KEPT_NAME: usize = 16;

/// Functions, variables, sections and parameters.
pub fn remove_item(view: &View, edits: &mut Vec<Edit>) {
    // A ptxas with the fix warns of `.loc` lines that have no `.file`.
    let has_positions = view.mentions(0..view.len(), ".loc");
    let stays = |first: &str| HEADER.contains(&first) || (first == ".file" && has_positions);
    for item in statements(view, 0..view.len()).filter(|item| !stays(view.at(item.start))) {
        edits.push(Edit::removing(item.clone()));
        for open in view.top_level(item).filter(|&at| view.opens(at, "(")) {
            edits.extend(
                view.items(open).into_iter().map(|parameter| Edit::removing(view.with_comma(parameter))),
            );
        }
    }
}

pub fn remove_statement(view: &View, edits: &mut Vec<Edit>) {
    let mut blocks: Vec<usize> =
        view.top_level(0..view.len()).filter(|&at| view.opens(at, "{") && view.before(at) != "=").collect();
    while let Some(open) = blocks.pop() {
        for statement in statements(view, view.inside(open)) {
            if view.opens(statement.start, "{") {
                blocks.push(statement.start);
                edits.push(super::statements::keeping(statement.clone(), view.inside(statement.start)));
            } else if view.at(statement.start) == "@" {
                edits.push(Edit::removing(
                    statement.start..statement.start + 2 + usize::from(view.at(statement.start + 1) == "!"),
                ));
            }
            edits.push(Edit::removing(statement));
        }
    }
}

/// Parts of the instructions of a long function. Labels and registers stay, so the rest assembles.
pub fn remove_instructions(view: &View, edits: &mut Vec<Edit>) {
    for open in view.top_level(0..view.len()).filter(|&at| view.opens(at, "{") && view.before(at) != "=") {
        let is_instruction = |it: &Span| view.before(it.end) != ":" && !view.at(it.start).starts_with('.');
        let is_position = |it: &Span| view.at(it.start) == ".loc";
        let all: Vec<Span> =
            statements(view, view.inside(open)).filter(|it| is_instruction(it) || is_position(it)).collect();
        super::lists::remove_runs(&all, edits);
    }
}

/// Labels, registers and variables that nothing mentions, in one edit.
pub fn remove_unused(view: &View, edits: &mut Vec<Edit>) {
    let stem = |name: &'static str| name.split('.').next().unwrap_or(name);
    let (mut counts, mut numbered) = (FxHashMap::<&str, usize>::default(), FxHashSet::default());
    for name in (0..view.len()).filter(|&at| view.is_name(at)).map(|at| stem(view.at(at))) {
        *counts.entry(name).or_default() += 1;
        numbered.extend(
            Some(name.trim_end_matches(|it: char| it.is_ascii_digit())).filter(|it| it.len() < name.len()),
        );
    }
    let bodies = view.top_level(0..view.len()).filter(|&at| view.opens(at, "{") && view.before(at) != "=");
    let inner = bodies
        .filter(|&open| view.before(open) != ".debug_str")
        .flat_map(|open| statements(view, view.inside(open)));
    let mut edit = Edit::default();
    let mut all: Vec<Span> = statements(view, 0..view.len()).chain(inner).collect();
    // An edit grows cheaply only at its end.
    all.sort_by_key(|statement| statement.start);
    for statement in all {
        let declares = view.before(statement.end) == ":"
            || (view.at(statement.start).starts_with('.') && view.before(statement.end) == ";");
        let names: Vec<&str> =
            view.top_level(statement.clone()).filter(|&at| view.is_name(at)).map(|at| view.at(at)).collect();
        let is_unused = |name: &&str| counts.get(name) == Some(&1) && !numbered.contains(name);
        if declares && !names.is_empty() && names.iter().all(is_unused) {
            edit.remove(statement);
        }
    }
    edits.push(edit);
}

/// Turns a register that is read into a constant, and drops linkage and launch bounds.
pub fn simplify(view: &View, edits: &mut Vec<Edit>) {
    for at in 0..view.len() {
        match (view.before(at), view.at(at)) {
            (_, ".visible" | ".weak") => edits.push(Edit::removing(at..at + 1)),
            (")", ".maxntid" | ".reqntid" | ".minnctapersm" | ".maxnreg") => {
                edits.extend(
                    (at..view.len()).find(|&it| view.at(it) == "{").map(|body| Edit::removing(at..body)),
                );
            }
            ("," | "[", name) if name.starts_with('%') => {
                edits.push(Edit::replacing(at..at + 1, crate::lang::ptx::tokens("0")));
            }
            _ => {}
        }
    }
}

/// Gives mangled names short ones, and cuts lists of data bytes down to their last.
pub fn shorten(view: &View, edits: &mut Vec<Edit>) {
    let (mut short_names, mut counts) = (UstrMap::default(), UstrMap::<usize>::default());
    let mut renaming = Edit::default();
    for at in 0..view.len() {
        let name = view.text(at);
        if view.is_name(at) && name.len() > LONGEST_KEPT_NAME && name.starts_with('_') {
            let short = short_names.entry(name).or_insert_with(|| {
                let stem = if name.contains("_param_") {
                    "param"
                } else if view.before(at) == ".entry" {
                    "kernel"
                } else {
                    "symbol"
                };
                let count = counts.entry(stem.into()).or_default();
                *count += 1;
                view.unused_name(&format!("{stem}_{}", *count - 1))
            });
            renaming.replace(at..at + 1, vec![view.tokens[at].with_text(short)]);
        }
        if view.at(at) == ".b8" && view.kind(at + 1) == Some(Kind::Number) {
            let last = (at + 1..).step_by(2).find(|&it| view.at(it + 1) != ",").unwrap_or(at);
            edits.push(Edit::removing(at + 1..last));
        }
    }
    edits.push(renaming);
}

fn statements<'a>(view: &'a View, span: Span) -> impl Iterator<Item = Span> + 'a {
    let mut start = span.start;
    std::iter::from_fn(move || {
        let ends_with_line = matches!(view.at(start), ".loc" | ".file" | ".b8" | ".b16" | ".b32" | ".b64")
            || HEADER.contains(&view.at(start));
        let is_last = |&at: &usize| match view.at(at) {
            _ if ends_with_line => view.tokens.get(view.skip(at)).is_none_or(|next| next.starts_line),
            "{" => !matches!(view.at(view.skip(at)), ";" | ","),
            ":" => at == start + 1,
            text => text == ";",
        };
        let end = view.top_level(start..span.end).find(is_last).map_or(span.end, |at| view.skip(at));
        let statement = start..end;
        start = end;
        (!statement.is_empty()).then_some(statement)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::offers_ptx;

    #[test]
    fn removes_functions_and_parameters() {
        let header = ".version 8.0\n.target sm_90\n";
        offers_ptx(
            remove_item,
            &format!("{header}.entry a() {{ ret; }} .entry b() {{}}"),
            &format!("{header}.entry b() {{}}"),
        );
        offers_ptx(remove_item, ".entry a(.param .u32 x, .param .u32 y) {}", ".entry a(.param .u32 x) {}");
    }

    #[test]
    fn tells_vectors_from_blocks_and_lines_from_statements() {
        let source = ".entry a() {\n.loc 1 2 3\nst.v2 [%a], {%b, %c};\nL: ret; }";
        offers_ptx(remove_statement, source, ".entry a() {\n.loc 1 2 3\nL: ret; }");
        offers_ptx(remove_statement, source, ".entry a() {\nst.v2 [%a], {%b, %c};\nL: ret; }");
    }

    #[test]
    fn a_long_function_loses_half_its_instructions_and_none_of_its_labels() {
        let with = |count| format!(".entry a() {{ .reg .b32 %r<2>; L: {} }}", "bra L;".repeat(count));
        offers_ptx(remove_instructions, &with(16), &with(8));
    }

    #[test]
    fn unused_names_go_and_numbered_registers_stay() {
        offers_ptx(
            remove_unused,
            ".entry a() { .reg .b32 %r<2>; .reg .b32 %q<2>; L: not.b32 %r1, 0; }",
            ".entry a() { .reg .b32 %r<2>; not.b32 %r1, 0; }",
        );
        offers_ptx(simplify, ".entry a() { not.b32 %r1, %r2; }", ".entry a() { not.b32 %r1, 0; }");
    }

    #[test]
    fn shortens_mangled_names() {
        offers_ptx(
            shorten,
            ".entry _ZN3sim6detail5entryEv(.param .u32 _ZN3sim6detail5entryEv_param_0) {}",
            ".entry kernel_0(.param .u32 param_0) {}",
        );
    }
}
