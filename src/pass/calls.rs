//! Finds where a function is called.

use ustr::Ustr;

use super::View;
use crate::lang::cpp::expressions;
use crate::lang::{Span, Token};

pub struct Call {
    pub name: usize,
    /// From the object or qualifier to the closing parenthesis.
    pub span: Span,
    pub arguments: usize,
    pub is_launch: bool,
}

impl Call {
    pub fn at(view: &View, name: usize) -> Option<Self> {
        let mut arguments = view.part_end(name);
        let is_launch = view.at(arguments) == "<<<";
        if is_launch {
            arguments = expressions::launch_end(view, arguments)?;
        }
        let is_call = view.opens(arguments, "(") && view.owner(name).is_none_or(|it| it.name != Some(name));
        is_call.then(|| Self {
            name,
            span: view.access_start(name)..view.skip(arguments),
            arguments,
            is_launch,
        })
    }

    pub fn all<'a>(view: &'a View, name: Ustr) -> impl Iterator<Item = Self> + 'a {
        view.uses(name).filter_map(|at| Self::at(view, at))
    }

    pub fn template_arguments(&self, view: &View) -> Option<usize> {
        Some(self.name + 1).filter(|&open| view.opens(open, "<"))
    }

    /// All before the name: `object.`, `Class::`, or nothing.
    pub fn prefix(&self, view: &View) -> Span {
        self.span.start..self.name - usize::from(view.before(self.name) == "template")
    }
}

/// The type of an argument, where its spelling shows it: a temporary, a cast or a variable.
pub fn evident_type(view: &View, argument: Span) -> Option<Span> {
    let first = argument.start;
    let name_end = view.name_end(first);
    if argument.len() == 1 && view.is_name(first) {
        return declared_type(view, view.local_declaration(first)?)
            .filter(|span| view.at(span.start) != "auto");
    }
    let builds_temporary =
        view.is_name(first) && view.at(name_end) == "{" && view.skip(name_end) == argument.end;
    if builds_temporary {
        return Some(first..name_end);
    }
    let is_cast = crate::lang::cpp::keywords::is_cast(view.at(first)) && view.opens(first + 1, "<");
    is_cast.then(|| view.inside(first + 1))
}

/// The type before a declared name, without its reference and `const`.
pub fn declared_type(view: &View, name: usize) -> Option<Span> {
    let mut start = name;
    while start > 0
        && !matches!(view.before(start), ";" | "," | "}" | ":")
        && view.closer(start - 1).is_none()
    {
        let previous = view.skip_back(start);
        if view.at(previous) == "(" && matches!(view.before(previous), "if" | "for" | "while") {
            break;
        }
        start = previous;
    }
    let Span { mut start, mut end } = crate::lang::cpp::leading_type(view, start..name)?;
    while end > start + 1 && matches!(view.before(end), "&" | "&&" | "const" | "__restrict__") {
        end -= 1;
    }
    start += usize::from(view.at(start) == "const" && view.before(end) != "*");
    (start < end).then_some(start..end)
}

pub fn copies(view: &View, spans: Vec<Span>) -> Vec<Vec<Token>> {
    spans.into_iter().map(|span| view.copy(span)).collect()
}
