//! The parameters of functions and templates.

use crate::lang::cpp::keywords;
use crate::lang::{Span, Unit};

/// Removing one costs a walk over its declaration. Later ones move up as these go.
pub const MAX_PARAMETERS: usize = 200;

pub struct Parameter {
    pub span: Span,
    pub name: Option<usize>,
    /// All before the name, or before the default if there is no name.
    pub type_span: Span,
    pub default: Option<Span>,
    pub is_pack: bool,
}

impl Parameter {
    pub fn list(unit: &Unit, open: usize) -> Vec<Self> {
        let items = unit.items(open).into_iter();
        let parameters =
            items.filter(|item| !item.is_empty() && (item.len() > 1 || unit.at(item.start) != "void"));
        parameters.map(|span| Self::new(unit, span)).collect()
    }

    fn new(unit: &Unit, span: Span) -> Self {
        let equals = unit.find(span.clone(), "=");
        let declarator = span.start..equals.unwrap_or(span.end);
        let name = unit.top_level(declarator.clone()).filter(|&at| unit.outline.declares(at)).last();
        Self {
            name,
            type_span: span.start..name.unwrap_or(declarator.end),
            default: equals.map(|equals| equals + 1..span.end),
            is_pack: unit.find(declarator, "...").is_some(),
            span,
        }
    }

    /// For a template parameter: whether it stands for a type and not a value.
    pub fn is_type(&self, unit: &Unit) -> bool {
        let introduces_type = matches!(unit.at(self.span.start), "class" | "typename" | "template");
        introduces_type && unit.find(self.type_span.clone(), "::").is_none()
    }

    /// Whether the function can change the caller's variable through it.
    pub fn is_output(&self, unit: &Unit) -> bool {
        unit.before(self.type_span.end) == "&" && unit.find(self.type_span.clone(), "const").is_none()
    }

    /// The type without its reference and outer qualifiers.
    pub fn value_type(&self, unit: &Unit) -> Span {
        let Span { mut start, mut end } = self.type_span;
        while end > start + 1
            && (matches!(unit.before(end), "&" | "&&" | "...") || keywords::is_qualifier(unit.before(end)))
        {
            end -= 1;
        }
        start += usize::from(unit.at(start) == "const" && unit.before(end) != "*" && end > start + 1);
        start..end
    }
}

/// Whether a call with `count` arguments fits.
pub fn accepts(parameters: &[Parameter], count: usize) -> bool {
    let required = parameters.iter().filter(|it| it.default.is_none() && !it.is_pack).count();
    required <= count && (count <= parameters.len() || parameters.iter().any(|it| it.is_pack))
}
