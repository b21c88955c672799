//! Finds the parameter or local variable that a name refers to.

use std::iter::successors;

use ustr::UstrMap;

use crate::lang::cpp::{Declaration, Form};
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

    /// The declaration of the parameter or local variable that is used at a position.
    pub fn declaration(&self, unit: &Unit, at: usize) -> Option<usize> {
        let same_name = self.by_name.get(&unit.text(at))?;
        // A member also sees the template parameters of the classes around it.
        let class_of = |inner: &&Declaration| unit.parent(inner).filter(|parent| parent.form == Form::Class);
        let earliest = successors(unit.owner(at), class_of).last()?.span.start;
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

/// Whether the name at `at` is selected from an object or a scope, by `.`, `->` or `::`.
pub fn is_selected(unit: &Unit, at: usize) -> bool {
    let start = if unit.before(at) == "template" { at - 1 } else { at };
    match unit.before(start) {
        "." | "::" => true,
        "->" => {
            // The arrow before a trailing return type selects nothing.
            let return_type = unit.owner(at).and_then(|owner| owner.trailing_type(unit));
            return_type.is_none_or(|span| span.start != at)
        }
        _ => false,
    }
}

fn outwards(same_name: &[Local], first: Option<usize>) -> impl Iterator<Item = usize> + '_ {
    successors(first, |&index| same_name[index].outer)
}

fn declares_local(unit: &Unit, at: usize) -> bool {
    unit.outline.declares(at)
        && unit.is_name(at)
        && unit.owner(at).is_some_and(|owner| !owner.has_name_at(at))
}
