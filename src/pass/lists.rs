//! Removes items from comma-separated lists.

use super::View;
use super::declarations::colon_item;
use crate::lang::cpp::{Form, Role};
use crate::lang::{Edit, Span};

/// Initialisers, enumerators, base classes, captures and declarators: lists of any length.
pub fn remove_item(view: &View, edits: &mut Vec<Edit>) {
    for &open in view.positions.iter().filter(|&&at| view.opens(at, "{")) {
        let is_body = view.owner(open).is_some_and(|it| it.body == Some(open) && it.form != Form::Enum);
        if !is_body && view.find(view.inside(open), ";").is_none() && !view.mentions(open + 1..open + 2, "if")
        {
            remove_each(view, view.items(open), edits);
        }
    }
    for declaration in &view.declarations {
        if let (Some(colon), Some(body)) = (declaration.colon, declaration.body) {
            let items = view.split(colon + 1..body, ",").into_iter();
            edits.extend(
                items.filter_map(|item| colon_item(view, declaration, item.start)).map(Edit::removing),
            );
        }
        if matches!(declaration.form, Form::Variable | Form::Alias) {
            remove_declarators(view, declaration.span.clone(), declaration.name, edits);
        }
    }
    for statement in &view.statements {
        if let Role::Declares(name) = statement.role {
            remove_declarators(view, statement.span.clone(), Some(name), edits);
        }
    }
}

/// Arguments, which go alone only where defaults, overloads or deduction stand in.
pub fn remove_argument(view: &View, edits: &mut Vec<Edit>) {
    for &open in &view.positions {
        let is_asm = || view.statement_at(open).is_some_and(|it| it.role == Role::Asm);
        if view.opens(open, "<") && view.before(open) != "template" {
            edits.push(Edit::removing(view.group(open)));
            edits.extend(view.items(open).pop().map(|last| Edit::removing(view.with_comma(last))));
        } else if view.opens(open, "(") && !is_asm() {
            remove_each(view, view.items(open), edits);
        }
    }
}

/// Halves, quarters and eighths of a long list, which spare many slow queries while it is long.
pub fn remove_runs(items: &[Span], edits: &mut Vec<Edit>) {
    for parts in [2, 4, 8].into_iter().filter(|parts| items.len() >= 8 * parts) {
        for run in items.chunks(items.len().div_ceil(parts)) {
            let mut edit = Edit::default();
            run.iter().for_each(|item| edit.remove(item.clone()));
            edits.push(edit);
        }
    }
}

fn remove_each(view: &View, items: Vec<Span>, edits: &mut Vec<Edit>) {
    if let [first, .., last] = &items[..] {
        edits.push(Edit::removing(first.start..last.end));
    }
    // Each takes the comma after it, so that neighbours can go in one query.
    let with_comma =
        |item: Span| if view.at(item.end) == "," { item.start..item.end + 1 } else { view.with_comma(item) };
    edits.extend(items.into_iter().map(|item| Edit::removing(with_comma(item))));
}

fn remove_declarators(view: &View, span: Span, first_name: Option<usize>, edits: &mut Vec<Edit>) {
    let (Some(name), parts) = (first_name, view.split(span.start..span.end - 1, ",")) else { return };
    if parts.len() > 1 {
        edits.push(Edit::removing(name..parts[1].start));
        edits.extend(parts[1..].iter().map(|part| Edit::removing(part.start - 1..part.end)));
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
    }
}
