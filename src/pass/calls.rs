//! Finds where a function is called.

use super::view::View;
use crate::lang::Span;
use crate::lang::cpp::expressions;

/// A call of a function, or a launch of a kernel.
pub struct Call {
    pub name: usize,
    /// From the object or qualifier to the closing parenthesis.
    pub span: Span,
    /// The parenthesis that opens the arguments.
    pub arguments: usize,
    pub is_launch: bool,
}

impl Call {
    /// The call of the name at a position, if that name is being called.
    pub fn at(view: &View, name: usize) -> Option<Self> {
        let mut arguments = view.part_end(name);
        let is_launch = view.at(arguments) == "<<<";
        if is_launch {
            arguments = expressions::launch_end(view, arguments)?;
        }
        let is_being_declared = view.owner(name).is_some_and(|owner| owner.name == Some(name));
        if !view.opens(arguments, "(") || is_being_declared {
            return None;
        }
        let span = view.access_start(name)..view.skip(arguments);
        Some(Self { name, span, arguments, is_launch })
    }

    /// The text before the name: `object.`, `Class::`, or nothing.
    pub fn prefix(&self, view: &View) -> Span {
        let end = if view.before(self.name) == "template" { self.name - 1 } else { self.name };
        self.span.start..end
    }
}
