//! Removes the branches, loops and variables on which no store, call or returned value depends.

use std::collections::BTreeMap;

use ustr::{Ustr, UstrSet};

use super::{Action, CType, Expression, Shape, Statement};

/// `variables` are the locals that live in no memory, so assigning one has no effect by itself.
pub fn remove_dead_code(statements: &mut Vec<Statement>, variables: &BTreeMap<Ustr, CType>) {
    let mut liveness = Liveness { variables, needed: UstrSet::default() };
    loop {
        let known = liveness.needed.len();
        liveness.mark(statements);
        if liveness.needed.len() == known {
            return liveness.sweep(statements);
        }
    }
}

struct Liveness<'a> {
    variables: &'a BTreeMap<Ustr, CType>,
    /// The names that live statements mention.
    needed: UstrSet,
}

impl Liveness<'_> {
    /// Uses come after definitions, so going backwards needs the fewest rounds.
    fn mark(&mut self, statements: &[Statement]) {
        for statement in statements.iter().rev() {
            if !self.is_live(statement, true) {
                continue;
            }
            for block in statement.blocks() {
                self.mark(block);
            }
            for expression in statement.expressions() {
                expression.walk(&mut |part| self.needed.extend(part.as_name()));
            }
        }
    }

    fn sweep(&self, statements: &mut Vec<Statement>) {
        statements.retain(|statement| self.is_live(statement, true));
        for block in statements.iter_mut().flat_map(Statement::blocks_mut) {
            self.sweep(block);
        }
    }

    /// `break` and `continue` count only once something else has shown that their loop is live.
    fn is_live(&self, statement: &Statement, is_in_live_loop: bool) -> bool {
        let holds_live = |is_in_live_loop| {
            statement.blocks().into_iter().flatten().any(|inner| self.is_live(inner, is_in_live_loop))
        };
        match &statement.action {
            _ if statement.expressions().into_iter().any(may_have_effect) => true,
            Action::Assign(target, _) => target
                .as_name()
                .is_none_or(|name| self.needed.contains(&name) || !self.variables.contains_key(&name)),
            Action::Break | Action::Continue => is_in_live_loop,
            Action::If(..) | Action::Switch(..) => holds_live(is_in_live_loop),
            // Without an endless loop, control could reach the end of a function that returns a value.
            Action::Loop(repeated) => holds_live(false) || !repeated.body.iter().any(breaks),
            _ => true,
        }
    }
}

/// A volatile access goes through a pointer to a named type.
fn may_have_effect(expression: &Expression) -> bool {
    let mut is_found = false;
    expression.walk(&mut |part| {
        let is_volatile = matches!(part.ty.element(), Some(CType::Named(name)) if name.ends_with("volatile"));
        is_found |= is_volatile || matches!(part.shape, Shape::Call(..));
    });
    is_found
}

/// Whether the statement holds a `break` of the loop around it.
fn breaks(statement: &Statement) -> bool {
    match statement.action {
        Action::Break => true,
        Action::Loop(_) => false,
        _ => statement.blocks().into_iter().flatten().any(breaks),
    }
}
