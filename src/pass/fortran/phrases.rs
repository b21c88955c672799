//! Shortens single Fortran statements and directives.

use crate::lang::fortran::{Layout, Node, Outline, Role, tokens};
use crate::lang::{Edit, Kind, Span};
use crate::pass::directives::removable_parts;
use crate::pass::edits::keeping;
use crate::pass::view::View;

const OPERATORS: [&str; 8] = ["+", "-", "*", "/", "**", "//", ".and.", ".or."];
/// The longest run of tokens to remove. A pair of brackets with its contents counts as one.
const MAX_RUN: usize = 3;

/// Shortens an OpenMP or OpenACC directive. Its sentinel, such as `!$omp`, is lexed as a keyword.
pub fn trim_directive(view: &View, edits: &mut Vec<Edit>) {
    let outline = Outline::new(view);
    for node in outline.nodes.iter().filter(|node| view.kind(node.start) == Some(Kind::Keyword)) {
        for part in removable_parts(view, node.start + 1..node.head.end) {
            let mut edit = Edit::removing(part.clone());
            // After `!$omp end`, the line that ends a region repeats the words of the directive's name.
            for at in node.tail.start + 2..node.tail.end {
                if view.mentions(part.clone(), view.at(at)) {
                    edit.remove(at..at + 1);
                }
            }
            edits.push(edit);
        }
    }
}

/// Removes an argument, a subscript, a kind, an attribute or an initial value.
pub fn remove_item(view: &View, edits: &mut Vec<Edit>) {
    for node in plain_statements(view, &Outline::new(view)) {
        for open in parentheses(view, node) {
            edits.push(Edit::removing(view.group(open)));
            for item in view.items(open) {
                edits.push(Edit::removing(view.with_comma(item)));
            }
        }
        if let Some(colons) = view.find(node.head.clone(), "::") {
            // The first item is the type.
            for attribute in view.split(node.start..colons, ",").into_iter().skip(1) {
                edits.push(Edit::removing(attribute.start - 1..attribute.end));
            }
            edits.push(Edit::removing(colons..colons + 1));
        }
        if node.role == Role::Declaration {
            for item in node.items(view) {
                if let Some(equals) = view.find(item.clone(), "=") {
                    edits.push(Edit::removing(equals..item.end));
                }
            }
        }
    }
}

/// Replaces an expression by a constant or by a part of itself.
pub fn simplify_expression(view: &View, edits: &mut Vec<Edit>) {
    for node in plain_statements(view, &Outline::new(view)) {
        if node.role == Role::Procedure {
            continue;
        }
        let mut expressions: Vec<Span> = parentheses(view, node).flat_map(|open| view.items(open)).collect();
        if node.role != Role::Declaration
            && let Some(equals) = view.find(node.head.clone(), "=")
        {
            expressions.extend(view.split(equals + 1..node.head.end, ","));
        }
        for expression in expressions.into_iter().filter(|expression| !expression.is_empty()) {
            simplify(view, expression, edits);
        }
    }
}

fn simplify(view: &View, expression: Span, edits: &mut Vec<Edit>) {
    let is_condition = matches!(view.at(expression.start.wrapping_sub(2)), "if" | "while" | "elseif");
    let constant = if is_condition { ".true." } else { "1" };
    edits.push(Edit::replacing(expression.clone(), tokens(constant, Layout::Free)));
    // The first token is skipped, since an operator there is a sign.
    for at in view.top_level(expression.clone()).skip(1) {
        if OPERATORS.contains(&view.at(at)) {
            edits.push(Edit::removing(expression.start..at + 1));
            edits.push(Edit::removing(at..expression.end));
        }
    }
    // `f(a, b)` and `(a)` become one of their items.
    if let Some(open) = view.opener(expression.end - 1)
        && open <= expression.start + 1
    {
        for item in view.items(open) {
            edits.push(keeping(expression.clone(), item));
        }
    }
}

/// Removes short runs of tokens. This catches what no other pass understands.
pub fn remove_words(view: &View, edits: &mut Vec<Edit>) {
    for node in &Outline::new(view).nodes {
        remove_words_from(view, node.head.clone(), edits);
        remove_words_from(view, node.tail.clone(), edits);
    }
}

fn remove_words_from(view: &View, line: Span, edits: &mut Vec<Edit>) {
    for start in line.clone().filter(|&at| view.kind(at) != Some(Kind::Keyword)) {
        for last in view.top_level(start..line.end).take(MAX_RUN) {
            let closes_bracket = view.opener(last).is_some();
            if closes_bracket {
                break;
            }
            edits.push(Edit::removing(start..view.skip(last)));
        }
    }
}

/// The statements that are not directives, whether of OpenMP, OpenACC or the preprocessor.
fn plain_statements<'a>(view: &'a View, outline: &'a Outline) -> impl Iterator<Item = &'a Node> {
    outline
        .nodes
        .iter()
        .filter(|node| !matches!(view.kind(node.start), Some(Kind::Keyword | Kind::Directive)))
}

/// The parentheses, at any depth, that open and close in the first line of a node.
fn parentheses<'a>(view: &'a View, node: &'a Node) -> impl Iterator<Item = usize> + 'a {
    node.head.clone().filter(|&at| view.opens(at, "(") && view.skip(at) <= node.head.end)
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
