//! Gives branches and loops the shapes in which people write them.

use ustr::Ustr;

use super::{Action, Loop, Statement};

/// Removes empty branches, takes the long branch out of an `else`, and moves a loop's first test into its head.
pub fn tidy(statements: Vec<Statement>) -> Vec<Statement> {
    let mut tidied = Vec::new();
    for mut statement in statements {
        for block in statement.blocks_mut() {
            *block = tidy(std::mem::take(block));
        }
        let line = statement.line;
        match statement.action {
            Action::If(mut condition, mut then, mut otherwise) => {
                if then.is_empty() || exit_length(&otherwise) < exit_length(&then) {
                    condition = condition.negated();
                    std::mem::swap(&mut then, &mut otherwise);
                }
                let mut after = Vec::new();
                if exit_length(&then) < usize::MAX {
                    after = std::mem::take(&mut otherwise);
                }
                if !then.is_empty() {
                    tidied.push(Statement { action: Action::If(condition, then, otherwise), line });
                }
                tidied.extend(after);
            }
            Action::Loop(repeated) => tidied.push(with_condition(repeated)),
            _ => tidied.push(statement),
        }
    }
    tidied
}

/// The length of a block that ends in a jump. Any other counts as longer than all of those.
fn exit_length(block: &[Statement]) -> usize {
    if block.last().is_some_and(Statement::jumps) { block.len() } else { usize::MAX }
}

fn with_condition(mut repeated: Loop) -> Statement {
    let mut line = None;
    if let Some(first) = repeated.body.first()
        && let Action::If(condition, then, otherwise) = &first.action
        && matches!(then[..], [Statement { action: Action::Break, .. }])
        && otherwise.is_empty()
    {
        line = first.line;
        repeated.condition = Some(condition.clone().negated());
        repeated.body.remove(0);
    }
    Statement { action: Action::Loop(repeated), line }
}

/// Makes a `for` loop of a `while` loop whose body ends by advancing a variable of its condition.
/// Variables must have been declared, so that the declaration of the counter can move into the head.
pub fn form_for_loops(statements: &mut Vec<Statement>) {
    let mut at = 0;
    while at < statements.len() {
        statements[at].blocks_mut().into_iter().for_each(form_for_loops);
        if let Some(counter) = take_step(&mut statements[at])
            && let Some(declaration) = movable_declaration(counter, statements, at)
        {
            let start = statements.remove(declaration);
            at -= 1;
            if let Action::Loop(repeated) = &mut statements[at].action {
                repeated.start.push(start);
            }
        }
        at += 1;
    }
}

/// Moves the last assignment of a loop's body into its head, and returns the variable that it sets.
fn take_step(statement: &mut Statement) -> Option<Ustr> {
    let Action::Loop(Loop { condition: Some(condition), step, body, .. }) = &mut statement.action else {
        return None;
    };
    let (last, earlier) = body.split_last()?;
    let Action::Assign(target, _) = &last.action else { return None };
    let counter = target.as_name()?;
    let needs_the_body = |earlier: &Statement| match &earlier.action {
        Action::Declare(variable, _) => last.mentions(variable.name),
        _ => continues(earlier),
    };
    if !condition.mentions(counter) || earlier.iter().any(needs_the_body) {
        return None;
    }
    step.extend(body.pop());
    Some(counter)
}

/// Whether the statement holds a `continue` of the loop around it, which must not run that loop's step.
fn continues(statement: &Statement) -> bool {
    match statement.action {
        Action::Continue => true,
        Action::Loop(_) => false,
        _ => statement.blocks().into_iter().flatten().any(continues),
    }
}

fn movable_declaration(counter: Ustr, statements: &[Statement], loop_at: usize) -> Option<usize> {
    let before = loop_at.checked_sub(1)?;
    let declares_counter =
        matches!(&statements[before].action, Action::Declare(variable, _) if variable.name == counter);
    let is_used_later = statements[loop_at + 1..].iter().any(|later| later.mentions(counter));
    (declares_counter && !is_used_later).then_some(before)
}
