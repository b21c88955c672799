//! Keeps edits from making code that still fails, but misleads its reader.
//!
//! The compiler accepts a missing `return`, a read of an unset variable or an inflated array, and not every
//! compiler warns of them. So each edit for C++ passes through here, whichever pass made it. A safeguard
//! completes the edit where it can, and otherwise drops it.

mod array_sizes;
mod dangling_else;
mod loop_pragmas;
mod main_function;
mod returns;
mod unset_variables;
mod watched;

use super::catalogue::Pass;
use super::view::View;
use crate::lang::{Edit, Language};
use array_sizes::ArraySizes;
use dangling_else::DanglingElse;
use loop_pragmas::LoopPragmas;
use main_function::MainFunction;
use returns::Returns;
use unset_variables::UnsetVariables;

/// What must stay true of one unit.
pub struct Safeguards<'a> {
    view: &'a View<'a>,
    array_sizes: ArraySizes,
    dangling_else: DanglingElse,
    loop_pragmas: LoopPragmas,
    main_function: Option<MainFunction>,
    returns: Returns<'a>,
    unset_variables: UnsetVariables,
}

impl<'a> Safeguards<'a> {
    /// The view must hold the whole unit.
    pub fn new(view: &'a View<'a>) -> Self {
        Self {
            view,
            array_sizes: ArraySizes::new(view),
            dangling_else: DanglingElse::new(view),
            loop_pragmas: LoopPragmas::new(view),
            main_function: MainFunction::find(view),
            returns: Returns::new(view),
            unset_variables: UnsetVariables::new(view),
        }
    }

    /// Completes or drops each of the edits that a pass has proposed.
    pub fn apply(&self, pass: &Pass, edits: Vec<Edit>) -> Vec<Edit> {
        if pass.language != Language::Cpp {
            return edits;
        }
        let mut safe_edits = Vec::with_capacity(edits.len());
        for mut edit in edits {
            if self.allows(pass, &edit) {
                self.returns.complete(self.view, &mut edit);
                self.unset_variables.complete(self.view, &mut edit);
                self.loop_pragmas.complete(self.view, &mut edit);
                safe_edits.push(edit);
            }
        }
        safe_edits
    }

    fn allows(&self, pass: &Pass, edit: &Edit) -> bool {
        self.array_sizes.allows(edit, pass.keeps_meaning)
            && self.dangling_else.allows(edit)
            && self.unset_variables.allows(edit)
            && self.main_function.as_ref().is_none_or(|main| main.allows(self.view, edit))
    }
}
