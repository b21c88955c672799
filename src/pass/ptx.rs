//! Reduces PTX, whose statements end with `;` or, for directives, with their line.

use ustr::{UstrMap, UstrSet};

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

/// Gives mangled names short ones, and cuts lists of data bytes down to their last.
pub fn shorten(view: &View, edits: &mut Vec<Edit>) {
    let (mut seen, mut counts) = (UstrSet::default(), UstrMap::<usize>::default());
    let mut renaming = Edit::default();
    for at in 0..view.len() {
        let name = view.text(at);
        if view.is_name(at) && name.len() > LONGEST_KEPT_NAME && name.starts_with('_') && seen.insert(name) {
            let stem = if name.contains("_param_") {
                "param"
            } else if view.before(at) == ".entry" {
                "kernel"
            } else {
                "symbol"
            };
            let count = counts.entry(stem.into()).or_default();
            let short = view.unused_name(&format!("{stem}_{count}"));
            *count += 1;
            view.occurrences(name)
                .iter()
                .for_each(|&it| renaming.replace(it..it + 1, vec![view.tokens[it].with_text(&short)]));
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
    fn shortens_mangled_names() {
        offers_ptx(
            shorten,
            ".entry _ZN3sim6detail5entryEv(.param .u32 _ZN3sim6detail5entryEv_param_0) {}",
            ".entry kernel_0(.param .u32 param_0) {}",
        );
    }
}
