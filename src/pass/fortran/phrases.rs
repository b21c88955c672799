//! Shortens single statements.

use crate::lang::fortran::{Layout, Node, Outline, Role, tokens};
use crate::lang::{Edit, Kind, Span};
use crate::pass::View;
use crate::pass::directives::clause_spans;
use crate::pass::statements::keeping;

const OPERATORS: [&str; 8] = ["+", "-", "*", "/", "**", "//", ".and.", ".or."];
const MAX_RUN: usize = 3;

pub fn trim_directive(view: &View, edits: &mut Vec<Edit>) {
    let outline = Outline::new(view);
    for node in outline.nodes.iter().filter(|it| view.kind(it.start) == Some(Kind::Keyword)) {
        for span in clause_spans(view, node.start + 1..node.head.end) {
            // The directive that ends a region repeats the words of its name.
            let mut edit = Edit::removing(span.clone());
            let repeated =
                (node.tail.start + 2..node.tail.end).filter(|&at| view.mentions(span.clone(), view.at(at)));
            repeated.for_each(|at| edit.remove(at..at + 1));
            edits.push(edit);
        }
    }
}

/// Arguments, subscripts, attributes, kinds and initial values.
pub fn remove_item(view: &View, edits: &mut Vec<Edit>) {
    for node in plain_statements(view, &Outline::new(view)) {
        for open in node.head.clone().filter(|&at| view.opens(at, "(") && view.skip(at) <= node.head.end) {
            edits.push(Edit::removing(view.group(open)));
            edits.extend(view.items(open).into_iter().map(|it| Edit::removing(view.with_comma(it))));
        }
        let colons = view.find(node.head.clone(), "::");
        let attributes = colons.into_iter().flat_map(|end| view.split(node.start..end, ",")).skip(1);
        edits.extend(attributes.map(|it| Edit::removing(it.start - 1..it.end)));
        edits.extend(colons.map(|at| Edit::removing(at..at + 1)));
        if node.role == Role::Declaration {
            let values =
                node.items(view).into_iter().filter_map(|it| Some(view.find(it.clone(), "=")?..it.end));
            edits.extend(values.map(Edit::removing));
        }
    }
}

pub fn simplify_expression(view: &View, edits: &mut Vec<Edit>) {
    for node in plain_statements(view, &Outline::new(view)) {
        let groups = node.head.clone().filter(|&at| view.opens(at, "(") && view.skip(at) <= node.head.end);
        let mut expressions: Vec<Span> = groups.flat_map(|open| view.items(open)).collect();
        if node.role == Role::Procedure {
            continue;
        }
        if let Some(equals) = view.find(node.head.clone(), "=").filter(|_| node.role != Role::Declaration) {
            expressions.extend(view.split(equals + 1..node.head.end, ","));
        }
        for span in expressions.into_iter().filter(|it| !it.is_empty()) {
            let is_condition = matches!(view.at(span.start.wrapping_sub(2)), "if" | "while" | "elseif");
            let constant = tokens(if is_condition { ".true." } else { "1" }, Layout::Free);
            edits.push(Edit::replacing(span.clone(), constant));
            for at in
                view.top_level(span.clone()).filter(|&at| at > span.start && OPERATORS.contains(&view.at(at)))
            {
                edits.extend([Edit::removing(span.start..at + 1), Edit::removing(at..span.end)]);
            }
            if let Some(open) = view.opener(span.end - 1).filter(|&open| open <= span.start + 1) {
                edits.extend(view.items(open).into_iter().map(|it| keeping(span.clone(), it)));
            }
        }
    }
}

/// Short runs of tokens, for what no other pass sees.
pub fn remove_words(view: &View, edits: &mut Vec<Edit>) {
    for node in &Outline::new(view).nodes {
        for line in [&node.head, &node.tail] {
            for start in
                line.clone().filter(|&at| view.opener(at).is_none() && view.kind(at) != Some(Kind::Keyword))
            {
                let run =
                    view.top_level(start..line.end).take(MAX_RUN).take_while(|&at| view.opener(at).is_none());
                edits.extend(run.map(|last| Edit::removing(start..view.skip(last))));
            }
        }
    }
}

fn plain_statements<'a>(view: &'a View, outline: &'a Outline) -> impl Iterator<Item = &'a Node> {
    outline.nodes.iter().filter(|it| !matches!(view.kind(it.start), Some(Kind::Keyword | Kind::Directive)))
}

#[cfg(test)]
mod tests {
    use super::super::offers;
    use super::*;

    #[test]
    fn a_combined_directive_is_shortened_at_both_ends() {
        let source = "!$omp target teams map(to: a, b)\n!$omp end target teams";
        offers(trim_directive, source, "!$omp target map(to: a, b)\n!$omp end target");
        offers(trim_directive, source, "!$omp target teams map(to: a)\n!$omp end target teams");
    }

    #[test]
    fn a_declaration_loses_its_kind_attributes_and_value() {
        let source = "real(dp), save :: a = 1";
        for expected in ["real, save :: a = 1", "real(dp) :: a = 1", "real(dp), save :: a"] {
            offers(remove_item, source, expected);
        }
    }

    #[test]
    fn an_expression_becomes_a_constant_or_a_part() {
        offers(simplify_expression, "a = f(b) + c", "a = 1");
        offers(simplify_expression, "a = f(b) + c", "a = f(b)");
        offers(simplify_expression, "a = f(b)", "a = b");
    }

    #[test]
    fn a_prefix_goes_as_a_word() {
        offers(remove_words, "pure subroutine s\nend", "subroutine s\nend");
    }
}
