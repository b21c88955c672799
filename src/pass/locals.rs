//! Finds the parameter or local variable that a name refers to.

use std::iter::successors;

use ustr::{Ustr, UstrMap};

use crate::lang::{Span, Unit};

/// All parameters and local variables of a unit. Those that share a name are listed in source order.
pub struct Locals {
    by_name: UstrMap<Vec<Local>>,
}

struct Local {
    /// The position of the name in its declaration.
    name: usize,
    scope_end: usize,
    /// The index of the nearest earlier local of the same name whose scope ends later. A look-up follows
    /// these links, and so skips the many locals whose scopes have already ended.
    outer: Option<usize>,
}

impl Locals {
    pub fn new(unit: &Unit) -> Self {
        let mut by_name = UstrMap::<Vec<Local>>::default();
        for name in (0..unit.len()).filter(|&at| declares_local(unit, at)) {
            let same_name = by_name.entry(unit.text(name)).or_default();
            let scope_end = scope_of(unit, name).end;
            let latest = same_name.len().checked_sub(1);
            let outer = outwards(same_name, latest).find(|&index| same_name[index].scope_end > scope_end);
            same_name.push(Local { name, scope_end, outer });
        }
        Self { by_name }
    }

    /// The declaration of `name` that is in scope at `at`. Declarations before `earliest` are ignored.
    pub fn declaration(&self, name: Ustr, at: usize, earliest: usize) -> Option<usize> {
        let same_name = self.by_name.get(&name)?;
        let latest = same_name.partition_point(|local| local.name < at).checked_sub(1);
        for index in outwards(same_name, latest) {
            let local = &same_name[index];
            if local.name < earliest {
                break;
            }
            if at < local.scope_end {
                return Some(local.name);
            }
        }
        None
    }
}

/// The text from a local name's declaration to the end of its block. For a parameter, it runs to the end
/// of the function or template.
pub fn scope_of(unit: &Unit, name: usize) -> Span {
    let owner = unit.owner(name).map_or(0..unit.len(), |owner| owner.span.clone());
    let mut groups = successors(unit.enclosing(name), |&open| unit.enclosing(open));
    let end = match groups.find(|&open| unit.at(open) == "{") {
        Some(block) if owner.contains(&block) => unit.skip(block),
        _ => owner.end,
    };
    name + 1..end
}

fn outwards(same_name: &[Local], first: Option<usize>) -> impl Iterator<Item = usize> + '_ {
    successors(first, |&index| same_name[index].outer)
}

fn declares_local(unit: &Unit, at: usize) -> bool {
    unit.outline.declares(at)
        && unit.is_name(at)
        && unit.owner(at).is_some_and(|owner| !owner.has_name_at(at))
}
