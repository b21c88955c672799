//! Removes statements, and lifts them out of the control flow around them.

use super::View;
use crate::lang::cpp::{Form, Role, Statement};
use crate::lang::{Edit, Kind, Span, tokens};

pub fn remove(view: &View, edits: &mut Vec<Edit>) {
    for statement in &view.statements {
        let ends_function = || {
            let owner = view.owner(statement.span.start);
            owner.is_some_and(|it| it.span.end == statement.span.end + 1 && it.returns_value(view))
        };
        match statement.role {
            Role::Declares(name) if is_used_later(view, statement, name) => {}
            Role::Return if ends_function() => {}
            _ if statement.in_block => edits.push(Edit::removing(statement.span.clone())),
            _ => edits.push(Edit::replacing(statement.span.clone(), tokens(";"))),
        }
    }
}

pub fn remove_assertion(view: &View, edits: &mut Vec<Edit>) {
    let assertions =
        view.statements.iter().filter(|it| it.in_block && view.at(it.span.start) == "static_assert");
    edits.extend(assertions.map(|it| Edit::removing(it.span.clone())));
}

/// Keeps one statement of a function, with the declarations that it needs.
pub fn keep_one(view: &View, edits: &mut Vec<Edit>) {
    for function in view.of_form(Form::Function) {
        let Some(body) = function.body else { continue };
        let start = view.statements.partition_point(|it| it.span.start < body);
        let inside = view.statements[start..].iter().take_while(|it| it.span.start < function.span.end);
        let top: Vec<_> = inside.filter(|it| it.parent.is_none()).collect();
        if !(4..200).contains(&top.len()) {
            continue;
        }
        for kept in top.iter().filter(|it| !matches!(it.role, Role::Declares(_) | Role::Other)) {
            let (mut edit, mut needed) = (Edit::default(), vec![kept.span.clone()]);
            for statement in top.iter().rev().filter(|it| it.span != kept.span) {
                let stays = match statement.role {
                    Role::Declares(name) => {
                        needed.iter().any(|span| view.uses_in(view.text(name), span.clone()).next().is_some())
                    }
                    // So do the directives that govern it.
                    Role::Other => {
                        let between = statement.span.start..kept.span.start;
                        !between.is_empty()
                            && between.into_iter().all(|at| view.kind(at) == Some(Kind::Directive))
                    }
                    role => role == Role::Return,
                };
                if stays { needed.push(statement.span.clone()) } else { edit.remove(statement.span.clone()) }
            }
            edits.push(edit);
        }
    }
}

/// Replaces an `if constexpr` by its only branch that holds code.
pub fn resolve_choice(view: &View, edits: &mut Vec<Edit>) {
    for choice in view.statements.iter().filter(|it| view.at(it.span.start + 1) == "constexpr") {
        let mut filled = choice.branches.iter().filter(|branch| branch.len() > 2);
        match (filled.next(), filled.next()) {
            (Some(branch), None) => edits.push(keeping(choice.span.clone(), branch.clone())),
            (None, _) if !choice.branches.is_empty() => {
                edits.push(keeping(choice.span.clone(), choice.branches[0].clone()))
            }
            _ => {}
        }
    }
}

pub fn unwrap(view: &View, edits: &mut Vec<Edit>) {
    for statement in &view.statements {
        let span = statement.span.clone();
        match statement.role {
            Role::Block if statement.in_block || holds_one_statement(view, &span) => {
                edits.push(keeping(span.clone(), view.inside(span.start)));
            }
            Role::Control => {
                for branch in &statement.branches {
                    let mut edit = keeping(span.clone(), branch.clone());
                    if let Some(variable) = loop_variable(view, statement) {
                        let mut with_variable = Edit::replacing(span.start..variable.start, tokens("{"));
                        with_variable.remove(variable.end..branch.start);
                        with_variable.insert(span.end, tokens("}"));
                        edit = with_variable;
                    }
                    edits.push(edit);
                }
                if let [first, _] = &statement.branches[..] {
                    edits.push(Edit::removing(first.end..span.end));
                }
                // A condition can hold the call that matters.
                if let Some(open) = statement.condition.filter(|&open| view.mentions(view.inside(open), "("))
                {
                    let mut edit = Edit::removing(span.start..open + 1);
                    edit.replace(view.inside(open).end..span.end, tokens(";"));
                    edits.push(edit);
                }
            }
            Role::Declares(name) if view.at(name + 1) == "=" && !is_used_later(view, statement, name) => {
                edits.push(Edit::removing(span.start..name + 2));
            }
            _ => {}
        }
    }
}

/// Removes what `outer` holds around `inner`.
pub fn keeping(outer: Span, inner: Span) -> Edit {
    let mut edit = Edit::removing(outer.start..inner.start);
    edit.remove(inner.end..outer.end);
    edit
}

fn is_used_later(view: &View, statement: &Statement, name: usize) -> bool {
    view.plain_uses_in(view.text(name), statement.span.end..view.scope_of(name).end).next().is_some()
}

fn holds_one_statement(view: &View, block: &Span) -> bool {
    let inside = view.inside(block.start);
    view.statement_at(inside.start).is_some_and(|first| first.span == inside)
}

/// The `int i = 0;` of a loop whose body uses it.
fn loop_variable(view: &View, statement: &Statement) -> Option<Span> {
    let header = view.inside(statement.condition?);
    let start = header.start..view.find(header, ";")? + 1;
    let name = start.clone().find(|&at| view.outline.declares(at))?;
    view.uses_in(view.text(name), statement.branches.first()?.clone()).next().map(|_| start)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::{check, offers};

    #[test]
    fn keeps_used_declarations_and_the_last_return() {
        check(remove, "int f() { int a; g(); return a; }", &["int f() { int a; return a; }"]);
    }

    #[test]
    fn removes_assertions() {
        check(remove_assertion, "void f() { static_assert(1); g(); }", &["void f() { g(); }"]);
    }

    #[test]
    fn an_if_constexpr_with_one_branch_left_becomes_that_branch() {
        check(resolve_choice, "void f() { if constexpr (a) {} else { g(); } }", &["void f() { { g(); } }"]);
    }

    #[test]
    fn keeps_one_statement_with_what_it_needs() {
        offers(
            keep_one,
            "void f() { int a; int b = a; int c; g(c); h(b); }",
            "void f() { int a; int b = a; h(b); }",
        );
    }

    #[test]
    fn unwraps_branches_and_loops() {
        check(
            unwrap,
            "void f() { if (a) b; else c; }",
            &["void f() { b; }", "void f() { c; }", "void f() { if (a) b; }"],
        );
        check(
            unwrap,
            "void f() { for (int i = 0; i < 4; ++i) a[i]; }",
            &["void f() { { int i = 0; a[i]; } }"],
        );
    }
}
