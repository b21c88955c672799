//! Declares each variable in the innermost block that holds all its uses, and as late as it can.

use std::collections::BTreeMap;

use ustr::Ustr;

use super::{Action, CType, Expression, Statement, Variable};

/// A variable whose first mention is not a plain assignment starts at zero, so nothing reads it unset.
pub fn declare_variables(statements: &mut Vec<Statement>, variables: &BTreeMap<Ustr, CType>) {
    // For each variable, the positions of the first and the last statement that mention it.
    let mut ranges = BTreeMap::<Ustr, [usize; 2]>::new();
    for (at, statement) in statements.iter().enumerate() {
        statement.walk(&mut |expression| {
            if let Some(name) = expression.as_name().filter(|name| variables.contains_key(name)) {
                ranges.entry(name).or_insert([at, at])[1] = at;
            }
        });
    }
    let mut starting_at = vec![Vec::new(); statements.len()];
    for (name, [first, last]) in ranges {
        starting_at[first].push((name, first == last));
    }

    for (mut statement, starting) in std::mem::take(statements).into_iter().zip(starting_at) {
        let mut inner = vec![BTreeMap::new(); statement.blocks().len()];
        for (name, is_only_here) in starting {
            let ty = variables[&name].clone();
            if is_only_here && let Some(block) = only_block_with(name, &statement) {
                inner[block].insert(name, ty);
            } else if let Action::Assign(target, value) = &statement.action
                && target.as_name() == Some(name)
                && !value.mentions(name)
            {
                statement.action = Action::Declare(Variable::scalar(name, ty), Some(value.clone()));
            } else {
                let is_written_first = is_assembly_output(name, &statement);
                let zero = (!is_written_first).then(|| Expression::integer(0).assigned_to(&ty));
                statements.push(Action::Declare(Variable::scalar(name, ty), zero).into());
            }
        }
        for (block, variables) in statement.blocks_mut().into_iter().zip(&inner) {
            declare_variables(block, variables);
        }
        statements.push(statement);
    }
}

fn only_block_with(name: Ustr, statement: &Statement) -> Option<usize> {
    if statement.expressions().iter().any(|expression| expression.mentions(name)) {
        return None;
    }
    let blocks = statement.blocks();
    let mut using = (0..blocks.len()).filter(|&block| blocks[block].iter().any(|inner| inner.mentions(name)));
    let first = using.next();
    if using.next().is_some() { None } else { first }
}

fn is_assembly_output(name: Ustr, statement: &Statement) -> bool {
    let Action::Assembly { outputs, .. } = &statement.action else { return false };
    outputs.iter().any(|output| output.value.as_name() == Some(name) && output.constraint.starts_with('='))
}
