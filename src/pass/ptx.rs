//! Reduces PTX. Its statements end with `;`, except for some directives, which end with their line.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};
use ustr::{Ustr, UstrMap};

use super::edits::{keeping, remove_runs};
use super::view::View;
use crate::lang::ptx::tokens;
use crate::lang::{Edit, Kind, Span};

/// ptxas 12.0 segfaults on any file whose header it rejects, so these lines are never offered for deletion.
const HEADER: [&str; 3] = [".version", ".target", ".address_size"];
/// The other directives that end with their line.
const LINE_DIRECTIVES: [&str; 6] = [".loc", ".file", ".b8", ".b16", ".b32", ".b64"];
const LAUNCH_BOUNDS: [&str; 4] = [".maxntid", ".reqntid", ".minnctapersm", ".maxnreg"];

/// Longer names are mangled ones, which only make the file hard to read.
const LONGEST_KEPT_NAME: usize = 16;

/// Removes a function, a variable, a section or a parameter.
pub fn remove_item(view: &View, edits: &mut Vec<Edit>) {
    // The result should build cleanly once the bug is fixed, and ptxas warns of a `.loc` without its `.file`.
    let needs_files = view.mentions(0..view.len(), ".loc");
    for item in statements(view, 0..view.len()) {
        let directive = view.at(item.start);
        if HEADER.contains(&directive) || (directive == ".file" && needs_files) {
            continue;
        }
        edits.push(Edit::removing(item.clone()));
        for open in view.top_level(item).filter(|&at| view.opens(at, "(")) {
            for parameter in view.items(open) {
                edits.push(Edit::removing(view.with_comma(parameter)));
            }
        }
    }
}

/// Removes a statement, the braces of an inner block, or the predicate of an instruction.
pub fn remove_statement(view: &View, edits: &mut Vec<Edit>) {
    let mut blocks: Vec<usize> = bodies(view).collect();
    while let Some(open) = blocks.pop() {
        for statement in statements(view, view.inside(open)) {
            let start = statement.start;
            if view.opens(start, "{") {
                blocks.push(start);
                edits.push(keeping(statement.clone(), view.inside(start)));
            } else if view.at(start) == "@" {
                let predicate = if view.at(start + 1) == "!" { start + 2 } else { start + 1 };
                edits.push(Edit::removing(start..predicate + 1));
            }
            edits.push(Edit::removing(statement));
        }
    }
}

/// Removes runs of instructions from a long function. Labels and registers stay, so that the rest assembles.
pub fn remove_instructions(view: &View, edits: &mut Vec<Edit>) {
    let can_go = |statement: &Span| {
        let first = view.at(statement.start);
        let is_instruction = !is_label(view, statement) && !first.starts_with('.');
        is_instruction || first == ".loc"
    };
    for body in bodies(view) {
        let instructions: Vec<Span> = statements(view, view.inside(body)).filter(can_go).collect();
        remove_runs(&instructions, edits);
    }
}

/// Removes, in one edit, all the labels, registers and variables that nothing mentions.
pub fn remove_unused(view: &View, edits: &mut Vec<Edit>) {
    let mentions = Mentions::count(view);
    let mut all: Vec<Span> = statements(view, 0..view.len()).collect();
    for body in bodies(view).filter(|&body| view.before(body) != ".debug_str") {
        all.extend(statements(view, view.inside(body)));
    }
    // Adding to an edit is cheap only at its end.
    all.sort_by_key(|statement| statement.start);
    let mut edit = Edit::default();
    for statement in all {
        let is_declaration = view.at(statement.start).starts_with('.') && view.before(statement.end) == ";";
        if !is_declaration && !is_label(view, &statement) {
            continue;
        }
        let mut names = view.top_level(statement.clone()).filter(|&at| view.is_name(at)).peekable();
        if names.peek().is_some() && names.all(|at| mentions.is_unused(view.at(at))) {
            edit.remove(statement);
        }
    }
    edits.push(edit);
}

/// How often each name occurs.
#[derive(Default)]
struct Mentions {
    counts: FxHashMap<&'static str, usize>,
    /// The names that occur with a number after them. `.reg .b32 %r<9>;` is used wherever `%r1` is.
    numbered: FxHashSet<&'static str>,
}

impl Mentions {
    fn count(view: &View) -> Self {
        let mut mentions = Self::default();
        for word in (0..view.len()).filter(|&at| view.is_name(at)).map(|at| view.at(at)) {
            // `%v.x` mentions the vector `%v`.
            let name = word.split_once('.').map_or(word, |(vector, _)| vector);
            *mentions.counts.entry(name).or_default() += 1;
            let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
            if stem.len() < name.len() {
                mentions.numbered.insert(stem);
            }
        }
        mentions
    }

    fn is_unused(&self, name: &str) -> bool {
        self.counts.get(name) == Some(&1) && !self.numbered.contains(name)
    }
}

/// Turns a register that is read into a constant, or drops a function's linkage or launch bounds.
pub fn simplify(view: &View, edits: &mut Vec<Edit>) {
    for at in 0..view.len() {
        let word = view.at(at);
        if matches!(word, ".visible" | ".weak") {
            edits.push(Edit::removing(at..at + 1));
        } else if view.before(at) == ")" && LAUNCH_BOUNDS.contains(&word) {
            if let Some(body) = (at..view.len()).find(|&next| view.at(next) == "{") {
                edits.push(Edit::removing(at..body));
            }
        } else if word.starts_with('%') && matches!(view.before(at), "," | "[") {
            edits.push(Edit::replacing(at..at + 1, tokens("0")));
        }
    }
}

/// Cuts each list of data bytes down to its last, and gives all mangled names short ones.
pub fn shorten(view: &View, edits: &mut Vec<Edit>) {
    for at in 0..view.len() {
        if view.at(at) == ".b8" && view.kind(at + 1) == Some(Kind::Number) {
            let mut last = at + 1;
            while view.at(last + 1) == "," {
                last += 2;
            }
            edits.push(Edit::removing(at + 1..last));
        }
    }
    edits.push(renaming_mangled(view));
}

fn renaming_mangled(view: &View) -> Edit {
    let mut short_names = UstrMap::<Ustr>::default();
    let mut next_numbers = FxHashMap::<&str, usize>::default();
    let mut edit = Edit::default();
    for at in 0..view.len() {
        let name = view.text(at);
        let is_mangled = view.is_name(at) && name.len() > LONGEST_KEPT_NAME && name.starts_with('_');
        if !is_mangled {
            continue;
        }
        if let Entry::Vacant(entry) = short_names.entry(name) {
            let stem = stem_for(view, at);
            let number = next_numbers.entry(stem).or_default();
            entry.insert(view.unused_name(&format!("{stem}_{number}")));
            *number += 1;
        }
        edit.replace(at..at + 1, vec![view.tokens[at].with_text(&short_names[&name])]);
    }
    edit
}

/// The word that the short name for the mangled name at a position starts with.
fn stem_for(view: &View, at: usize) -> &'static str {
    if view.at(at).contains("_param_") {
        "param"
    } else if view.before(at) == ".entry" {
        "kernel"
    } else {
        "symbol"
    }
}

/// The opening braces of functions and sections. Braces after `=` hold data instead.
fn bodies<'a>(view: &'a View) -> impl Iterator<Item = usize> + 'a {
    view.top_level(0..view.len()).filter(|&at| view.opens(at, "{") && view.before(at) != "=")
}

fn is_label(view: &View, statement: &Span) -> bool {
    view.before(statement.end) == ":"
}

/// The statements directly in a span. A label is a statement, and so is a whole block or function.
fn statements<'a>(view: &'a View, span: Span) -> impl Iterator<Item = Span> + 'a {
    let first = first_statement(view, span.clone());
    std::iter::successors(first, move |previous| first_statement(view, previous.end..span.end))
}

fn first_statement(view: &View, span: Span) -> Option<Span> {
    if span.is_empty() {
        return None;
    }
    let start = span.start;
    let ends_with_line = LINE_DIRECTIVES.contains(&view.at(start)) || HEADER.contains(&view.at(start));
    let is_last = |&at: &usize| match view.at(at) {
        _ if ends_with_line => view.tokens.get(view.skip(at)).is_none_or(|next| next.starts_line),
        // Braces before `;` or `,` are a vector operand, and not a block.
        "{" => !matches!(view.at(view.skip(at)), ";" | ","),
        ":" => at == start + 1,
        text => text == ";",
    };
    let end = view.top_level(span.clone()).find(is_last).map_or(span.end, |at| view.skip(at));
    Some(start..end)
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
