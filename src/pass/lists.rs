//! Removes items from comma-separated lists.

use super::edits::base_or_initialiser;
use super::view::View;
use crate::lang::cpp::{Form, Role, keywords};
use crate::lang::{Edit, Span};

/// Removes an item from a list that may have any length: initialisers, enumerators, bases or declarators.
pub fn remove_item(view: &View, edits: &mut Vec<Edit>) {
    for open in view.openers("{") {
        if holds_list(view, open) {
            remove_each(view, view.items(open), edits);
        }
    }
    for declaration in &view.declarations {
        if let Some(colon) = declaration.colon
            && let Some(body) = declaration.body
        {
            for item in view.split(colon + 1..body, ",") {
                edits.extend(base_or_initialiser(view, declaration, item.start).map(Edit::removing));
            }
        }
        if matches!(declaration.form, Form::Variable | Form::Alias)
            && let Some(name) = declaration.name
        {
            remove_declarators(view, declaration.span.clone(), name, edits);
        }
    }
    for statement in &view.statements {
        if let Role::Declares(name) = statement.role {
            remove_declarators(view, statement.span.clone(), name, edits);
        }
    }
}

/// Removes an argument and leaves its parameter. That compiles only where a default, an overload or
/// deduction makes up for it.
pub fn remove_argument(view: &View, edits: &mut Vec<Edit>) {
    for &open in &view.positions {
        if view.opens(open, "<") && view.before(open) != "template" {
            edits.push(Edit::removing(view.group(open)));
            if let Some(last) = view.items(open).pop() {
                edits.push(Edit::removing(view.with_comma(last)));
            }
        } else if view.opens(open, "(") {
            let is_in_asm = view.statement_at(open).is_some_and(|statement| statement.role == Role::Asm);
            // A condition, a cast or a group with one item cannot be left empty.
            let follows_callee = view.is_name(open.wrapping_sub(1))
                || matches!(view.before(open), ">" | ")" | "]")
                || keywords::is_type(view.before(open))
                || keywords::is_specifier(view.before(open));
            if !is_in_asm && (follows_callee || view.items(open).len() > 1) {
                remove_each(view, view.items(open), edits);
            }
        }
    }
}

/// Whether braces hold initialisers or enumerators, and not members or statements.
fn holds_list(view: &View, open: usize) -> bool {
    let is_body = view.owner(open).is_some_and(|owner| owner.body == Some(open) && owner.form != Form::Enum);
    !is_body && view.at(open + 1) != "if" && view.find(view.inside(open), ";").is_none()
}

/// Proposes to remove all the items, and each alone.
fn remove_each(view: &View, items: Vec<Span>, edits: &mut Vec<Edit>) {
    if let [first, .., last] = &items[..] {
        edits.push(Edit::removing(first.start..last.end));
    }
    for item in items {
        // Each takes the comma after it. The edits of neighbours then do not overlap, and can share a query.
        let span = if view.at(item.end) == "," { item.start..item.end + 1 } else { view.with_comma(item) };
        edits.push(Edit::removing(span));
    }
}

/// Proposes to remove each declarator of a declaration such as `int x, y;`.
fn remove_declarators(view: &View, declaration: Span, first_name: usize, edits: &mut Vec<Edit>) {
    let parts = view.split(declaration.start..declaration.end - 1, ",");
    if parts.len() < 2 {
        return;
    }
    // The first part also holds the type, which stays.
    edits.push(Edit::removing(first_name..parts[1].start));
    for part in &parts[1..] {
        edits.push(Edit::removing(part.start - 1..part.end));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::{check, offers};

    #[test]
    fn removes_bases_and_declarators() {
        check(
            remove_item,
            "struct A : B, C {}; int x, y;",
            &[
                "struct A : C {}; int x, y;",
                "struct A : B {}; int x, y;",
                "struct A : B, C {}; int y;",
                "struct A : B, C {}; int x;",
            ],
        );
    }

    #[test]
    fn removes_initialisers_and_arguments() {
        offers(remove_item, "int a[] = {1, f(2, 3)};", "int a[] = {f(2, 3)};");
        offers(remove_argument, "int a = f(2, 3);", "int a = f(2);");
        check(remove_argument, "void f() { if (a) b = (long)c; }", &[]);
    }
}
