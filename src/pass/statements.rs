//! Removes statements, and lifts them out of the control flow around them.

use super::edits::{keeping, remove_statement};
use super::jumps::is_jump_target;
use super::view::View;
use crate::lang::cpp::{Role, Statement};
use crate::lang::{Edit, Span, tokens};

/// Removes one statement, unless it declares a variable or label in use, or is the function's last `return`.
pub fn remove(view: &View, edits: &mut Vec<Edit>) {
    for statement in &view.statements {
        let is_needed = match statement.role {
            Role::Declares(name) => is_used_later(view, statement, name),
            Role::Return => ends_function_with_result(view, statement),
            _ => is_jump_target(view, statement),
        };
        if !is_needed {
            let mut edit = Edit::default();
            remove_statement(statement, &mut edit);
            edits.push(edit);
        }
    }
}

/// Removes a `static_assert`. It has a pass of its own because that almost always succeeds.
pub fn remove_assertion(view: &View, edits: &mut Vec<Edit>) {
    for statement in &view.statements {
        if statement.in_block && view.at(statement.span.start) == "static_assert" {
            edits.push(Edit::removing(statement.span.clone()));
        }
    }
}

/// Replaces an `if constexpr` by its only branch that holds code.
pub fn resolve_choice(view: &View, edits: &mut Vec<Edit>) {
    for choice in &view.statements {
        if view.at(choice.span.start + 1) != "constexpr" {
            continue;
        }
        // An empty branch is `{}` or `;`.
        let mut filled = choice.branches.iter().filter(|branch| branch.len() > 2);
        let Some(branch) = filled.next().or(choice.branches.first()) else { continue };
        if filled.next().is_none() {
            edits.push(keeping(choice.span.clone(), branch.clone()));
        }
    }
}

/// Replaces a statement by a part of itself: a block by its contents, an `if` or a loop by a branch, and
/// the declaration of an unused variable by its initialiser.
pub fn unwrap(view: &View, edits: &mut Vec<Edit>) {
    for statement in &view.statements {
        let span = statement.span.clone();
        match statement.role {
            Role::Block if statement.in_block || holds_one_statement(view, &span) => {
                edits.push(keeping(span.clone(), view.inside(span.start)));
            }
            Role::Control => unwrap_control(view, statement, edits),
            Role::Declares(name) if view.at(name + 1) == "=" && !is_used_later(view, statement, name) => {
                edits.push(Edit::removing(span.start..name + 2));
            }
            _ => {}
        }
    }
}

fn unwrap_control(view: &View, statement: &Statement, edits: &mut Vec<Edit>) {
    let span = statement.span.clone();
    for branch in &statement.branches {
        let mut edit = match loop_variable(view, statement) {
            None => keeping(span.clone(), branch.clone()),
            // The loop becomes a block that declares the variable and runs the body once.
            Some(variable) => {
                let mut edit = Edit::replacing(span.start..variable.start, tokens("{"));
                edit.remove(variable.end..branch.start);
                edit.insert(span.end, tokens("}"));
                edit
            }
        };
        for jump in view.statements_in(branch.clone()) {
            if loop_left_by(view, jump).is_some_and(|left| left.span == span) {
                remove_statement(jump, &mut edit);
            }
        }
        edits.push(edit);
    }
    // An `if` loses its `else`.
    if let [first, _] = &statement.branches[..] {
        edits.push(Edit::removing(first.end..span.end));
    }
    // The condition may hold the call that matters, so it is also tried as a statement of its own.
    if let Some(open) = statement.condition
        && view.mentions(view.inside(open), "(")
    {
        let mut edit = Edit::removing(span.start..open + 1);
        edit.replace(view.inside(open).end..span.end, tokens(";"));
        edits.push(edit);
    }
}

/// The loop that a `break` or a `continue` belongs to. Returns `None` for any other statement.
fn loop_left_by<'a>(view: &'a View, jump: &Statement) -> Option<&'a Statement> {
    let word = view.at(jump.span.start);
    if !matches!(word, "break" | "continue") {
        return None;
    }
    let parent_of = |statement: &Statement| statement.parent.map(|index| &view.statements()[index]);
    for outer in std::iter::successors(parent_of(jump), |inner| parent_of(inner)) {
        match view.at(outer.span.start) {
            "for" | "while" | "do" => return Some(outer),
            "switch" if word == "break" => return None,
            _ => {}
        }
    }
    None
}

fn ends_function_with_result(view: &View, statement: &Statement) -> bool {
    let Some(function) = view.owner(statement.span.start) else { return false };
    function.span.end == statement.span.end + 1 && function.returns_value(view)
}

fn is_used_later(view: &View, statement: &Statement, name: usize) -> bool {
    let rest_of_scope = statement.span.end..view.scope_of(name).end;
    view.plain_uses_in(view.text(name), rest_of_scope).next().is_some()
}

fn holds_one_statement(view: &View, block: &Span) -> bool {
    let inside = view.inside(block.start);
    view.statement_at(inside.start).is_some_and(|first| first.span == inside)
}

/// The `int i = 0;` of a loop whose body uses `i`.
fn loop_variable(view: &View, statement: &Statement) -> Option<Span> {
    let header = view.inside(statement.condition?);
    let declaration = header.start..view.find(header, ";")? + 1;
    let name = declaration.clone().find(|&at| view.outline.declares(at))?;
    let body = statement.branches.first()?.clone();
    view.is_used_in(name, body).then_some(declaration)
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
    fn a_loop_takes_its_own_jumps_along() {
        offers(
            unwrap,
            "void f() { for (;;) { if (a) break; while (b) { continue; } switch (c) { default: break; } } }",
            "void f() { { if (a); while (b) { continue; } switch (c) { default: break; } } }",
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
