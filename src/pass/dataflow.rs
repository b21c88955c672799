//! Shortens long functions in which values flow from one local variable to the next.
//!
//! Removing one statement there leaves a chain of variables unused. Taken one by one, each link of the chain
//! would cost a round of queries.

use super::declared_types::declaration_start;
use super::edits::removing_all;
use super::snippets::as_operand;
use super::variables::variables_of;
use super::view::View;
use crate::lang::cpp::{Declaration, Form, Role, Statement};
use crate::lang::{Edit, Span, tokens};

/// A block is cut into this many runs of statements.
const RUN_COUNTS: [usize; 4] = [2, 4, 8, 16];
/// A function needs this many local variables for whole chains of them to be worth an edit.
const FEWEST_VARIABLES: usize = 3;
/// Each edit looks at every variable of its function, so only this many blocks of a function get edits.
const MAX_BLOCKS: usize = 8;

/// Removes a run of statements together with every local variable that is then unused.
pub fn remove_with_inputs(view: &View, edits: &mut Vec<Edit>) {
    for function in view.of_form(Form::Function) {
        let Some(body) = function.body else { continue };
        let statements = view.statements_in(body..function.span.end);
        let declarations: Vec<&Statement> = statements
            .iter()
            .copied()
            .filter(|statement| declared_alone(view, statement).is_some())
            .collect();
        if declarations.len() < FEWEST_VARIABLES {
            continue;
        }
        let mut runs = vec![Vec::new()];
        for actions in actions_by_block(view, statements).into_iter().take(MAX_BLOCKS) {
            for count in RUN_COUNTS.into_iter().filter(|&count| count < 2 * actions.len()) {
                runs.extend(actions.chunks(actions.len().div_ceil(count)).map(<[Span]>::to_vec));
            }
        }
        for run in runs {
            edits.extend(with_unused_variables(view, run, &declarations));
        }
    }
}

/// The statements that do something besides declaring or returning, for each block. The longest list is first.
fn actions_by_block(view: &View, statements: &[&Statement]) -> Vec<Vec<Span>> {
    let mut actions = statements.to_vec();
    actions.retain(|statement| {
        statement.in_block
            && matches!(statement.role, Role::Expression | Role::Asm | Role::Control | Role::Block)
    });
    let block_of = |statement: &Statement| view.enclosing(statement.span.start);
    actions.sort_by_key(|statement| block_of(statement));
    let mut blocks = Vec::new();
    for block in actions.chunk_by(|left, right| block_of(left) == block_of(right)) {
        blocks.push(block.iter().map(|statement| statement.span.clone()).collect::<Vec<_>>());
    }
    blocks.sort_by_key(|block| std::cmp::Reverse(block.len()));
    blocks
}

/// Returns `None` if only one statement would go, since `remove-statement` proposes that.
fn with_unused_variables(view: &View, run: Vec<Span>, declarations: &[&Statement]) -> Option<Edit> {
    let mut removed = run.len();
    let mut edit = removing_all(run);
    // Going backwards, we meet every use of a variable before its declaration.
    for statement in declarations.iter().rev() {
        let Role::Declares(name) = statement.role else { continue };
        if !edit.covers(name) && view.uses_of_local(name).all(|at| edit.covers(at)) {
            edit.remove(statement.span.clone());
            removed += 1;
        }
    }
    (removed > 1).then_some(edit)
}

/// The name that a statement declares, if it declares only one and can be removed.
fn declared_alone(view: &View, statement: &Statement) -> Option<usize> {
    let Role::Declares(name) = statement.role else { return None };
    (statement.in_block && view.find(statement.span.clone(), ",").is_none()).then_some(name)
}

/// Turns `int x; … x = a;` into `… int x = a;`, after which the variable can be inlined.
pub fn declare_at_assignment(view: &View, edits: &mut Vec<Edit>) {
    for function in view.of_form(Form::Function) {
        for variable in variables_of(view, function).into_iter().filter(|variable| !variable.is_parameter) {
            edits.extend(moving_declaration(view, function, variable.name, variable.declaration));
        }
    }
}

fn moving_declaration(view: &View, function: &Declaration, name: usize, declaration: Span) -> Option<Edit> {
    let uses: Vec<usize> = view.uses_of_local(name).collect();
    let first = *uses.first()?;
    let assignment = view.statement_at(first)?;
    let is_plain_assignment =
        assignment.in_block && assignment.span.start == first && view.at(first + 1) == "=";
    let reads_old_value = uses.get(1).is_some_and(|second| assignment.span.contains(second));
    let is_reference_or_array = matches!(view.before(name), "&" | "&&") || view.at(name + 1) == "[";
    let outlives_call =
        ["static", "__shared__"].iter().any(|word| view.mentions(declaration.start..name, word));
    let block = view.group(view.enclosing(first).or(function.body)?);
    let is_used_after_block = uses.iter().any(|at| !block.contains(at));
    if !is_plain_assignment
        || reads_old_value
        || is_reference_or_array
        || outlives_call
        || is_used_after_block
    {
        return None;
    }
    let mut edit = Edit::removing(declaration);
    edit.replace(
        first..first + 2,
        [view.copy(declaration_start(view, name)..name + 1), tokens("=")].concat(),
    );
    Some(edit)
}

/// Turns `x = a; f(x);` into `f(a);`, for a local `x` that the next statement reads once.
pub fn forward_assignment(view: &View, edits: &mut Vec<Edit>) {
    for statement in view.statements.iter().filter(|statement| statement.in_block) {
        edits.extend(forwarding(view, statement));
    }
}

fn forwarding(view: &View, assignment: &Statement) -> Option<Edit> {
    let target = assignment.span.start;
    if assignment.role != Role::Expression || view.at(target + 1) != "=" {
        return None;
    }
    let variable = view.local_declaration(target)?;
    let next =
        view.statement_at(assignment.span.end).filter(|next| next.span.start == assignment.span.end)?;
    let is_read = |at: &usize| next.span.contains(at) && view.at(at + 1) != "=";
    let reads: Vec<usize> = view.uses_of_local(variable).filter(is_read).collect();
    let [read] = reads[..] else { return None };
    let mut edit = Edit::removing(assignment.span.clone());
    edit.replace(read..read + 1, as_operand(view, target + 2..assignment.span.end - 1));
    Some(edit)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::check;

    #[test]
    fn a_statement_takes_the_chain_of_its_inputs_with_it() {
        check(
            remove_with_inputs,
            "void f(int n) { int a = n; int b = a * 2; int c = n; g(b); h(c); }",
            &["void f(int n) { int c = n; h(c); }", "void f(int n) { int a = n; int b = a * 2; g(b); }"],
        );
    }

    #[test]
    fn unused_chains_go_in_one_edit() {
        check(remove_with_inputs, "void f() { int a = 1; int b = a; int c = b; }", &["void f() {}"]);
    }

    #[test]
    fn an_assigned_value_moves_into_the_next_statement() {
        check(
            forward_assignment,
            "void f(int n, long *p) { n = *p % 3; *p = n; }",
            &["void f(int n, long *p) { *p = (*p % 3); }"],
        );
        check(
            forward_assignment,
            "void f(int n) { { n = g(); } h(n); n = g(); h(n, n); n = 1; n = 2; }",
            &[],
        );
    }

    #[test]
    fn a_declaration_moves_to_the_assignment_that_every_use_follows() {
        check(
            declare_at_assignment,
            "void f() { float *p = 0; int n; if (c) { p = g(); n = 1; *p = 1; } h(n); }",
            &["void f() { int n; if (c) { float *p = g(); n = 1; *p = 1; } h(n); }"],
        );
    }
}
