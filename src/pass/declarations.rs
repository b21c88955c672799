//! Removes whole declarations.

use super::bodies::plainest_return;
use super::edits::{base_or_initialiser, remove_statement, removing_all};
use super::view::View;
use crate::lang::cpp::{Declaration, Form, Role};
use crate::lang::{Edit, tokens};

/// More uses than this are not worth tracing.
const MAX_USES: usize = 40;
/// How many occurrences of a name are searched for a second declaration of it.
const MAX_SEARCHED: usize = 160;

/// Removes a declaration that nothing is seen to need.
pub fn remove_orphan(view: &View, edits: &mut Vec<Edit>) {
    for declaration in &view.declarations {
        if view.reach().is_orphan(view, declaration) {
            edits.push(Edit::removing(declaration.span.clone()));
        }
    }
}

/// Removes any declaration, unless it is plain that the rest would not compile without it.
pub fn remove(view: &View, edits: &mut Vec<Edit>) {
    for declaration in &view.declarations {
        let is_needed = if declaration.is_scope() {
            !declaration.children.is_empty()
        } else {
            declaration.name.is_some_and(|name| is_needed_by_name(view, declaration, name))
        };
        if !is_needed {
            edits.push(Edit::removing(declaration.span.clone()));
        }
    }
}

/// Removes a function, field or variable together with the statements and initialisers that use it.
pub fn remove_with_uses(view: &View, edits: &mut Vec<Edit>) {
    for declaration in &view.declarations {
        edits.extend(removing_with_uses(view, declaration));
    }
    for statement in view.statements.iter().filter(|statement| statement.in_block) {
        let Role::Declares(name) = statement.role else { continue };
        let edit = Edit::removing(statement.span.clone());
        edits.extend(with_uses_removed(view, edit, view.uses_of_local(name).collect()));
    }
}

fn removing_with_uses(view: &View, declaration: &Declaration) -> Option<Edit> {
    if !declaration.other_names.is_empty() || declaration.is_scope() || view.is_constructor(declaration) {
        return None;
    }
    view.identifier(declaration)?;
    if view.has_more_mentions(declaration, MAX_USES) {
        return None;
    }
    // All overloads and redeclarations go in one edit, which is proposed for the first of them.
    let family = view.family(declaration);
    if family.first()?.span != declaration.span {
        return None;
    }
    let edit = removing_all(family.iter().map(|member| member.span.clone()));
    with_uses_removed(view, edit, view.uses_of(declaration))
}

/// Whether this is the only declaration of a name that is used elsewhere.
fn is_needed_by_name(view: &View, declaration: &Declaration, name: usize) -> bool {
    let occurrences = view.occurrences(view.text(name)).iter();
    let mut elsewhere = occurrences.filter(|at| !declaration.span.contains(at)).peekable();
    view.outline.declares(name)
        && elsewhere.peek().is_some()
        && !elsewhere.take(MAX_SEARCHED).any(|&at| view.outline.declares(at))
}

/// Extends an edit to remove the code around each of the `pending` uses, and then the uses of whatever that
/// code declared. Returns `None` if there are too many, or if a whole class would have to go.
fn with_uses_removed(view: &View, mut edit: Edit, mut pending: Vec<usize>) -> Option<Edit> {
    let mut removed = 0;
    while let Some(at) = pending.pop() {
        if edit.covers(at) {
            continue;
        }
        removed += 1;
        if removed > MAX_USES {
            return None;
        }
        if let Some(statement) = view.statement_at(at) {
            match statement.role {
                Role::Return => edit.replace(statement.span.clone(), tokens(return_in_place_of(view, at))),
                _ => remove_statement(statement, &mut edit),
            }
            if let Role::Declares(name) = statement.role {
                pending.extend(view.uses_of_local(name));
            }
            continue;
        }
        let owner = view.owner(at)?;
        if let Some(item) = base_or_initialiser(view, owner, at) {
            edit.remove(item);
            continue;
        }
        if owner.form == Form::Class {
            return None;
        }
        edit.remove(owner.span.clone());
        for name in owner.names().filter(|&name| is_needed_by_name(view, owner, name)) {
            pending.extend(view.uses_of_name(owner, view.text(name)));
        }
    }
    Some(edit)
}

fn return_in_place_of(view: &View, at: usize) -> &'static str {
    match view.owner(at) {
        Some(function) if function.form == Form::Function && function.returns_value(view) => {
            plainest_return(view, function)
        }
        _ => "return {};",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::{check, offers};

    #[test]
    fn never_removes_the_only_declaration_of_a_used_name() {
        check(remove, "int a; int b = a;", &["int a;"]);
    }

    #[test]
    fn an_orphan_is_what_nothing_uses() {
        check(
            remove_orphan,
            "struct A; struct B; __global__ void k(A *) {}",
            &["struct A; __global__ void k(A *) {}"],
        );
    }

    #[test]
    fn a_field_goes_with_its_initialiser_and_its_uses() {
        offers(
            remove_with_uses,
            "struct S { int a, c; int b; S() : a(1), b(2) { int t = b; a = t; c = 3; } };",
            "struct S { int a, c; S() : a(1) { c = 3; } };",
        );
    }

    #[test]
    fn the_uses_of_another_member_of_that_name_neither_count_nor_go() {
        let others = format!("struct B {{ int n; }}; void g(B b) {{ {} }}", "b.n++;".repeat(MAX_USES));
        offers(
            remove_with_uses,
            &format!("struct A {{ int n; }}; void f(A a) {{ a.n++; }} {others}"),
            &format!("struct A {{}}; void f(A a) {{}} {others}"),
        );
    }
}
