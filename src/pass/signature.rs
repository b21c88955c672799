//! Reads the parameters of functions and templates.

use crate::lang::cpp::keywords;
use crate::lang::{Span, Unit};

/// Passes look only at this many parameters of a list, since each costs a walk over the whole declaration.
/// Later parameters move up as these are removed.
pub const MAX_PARAMETERS: usize = 200;

/// One parameter of a function or of a template.
pub struct Parameter {
    pub span: Span,
    pub name: Option<usize>,
    /// The text before the name, or before the default if there is no name.
    pub type_span: Span,
    pub default: Option<Span>,
    pub is_pack: bool,
}

impl Parameter {
    /// The parameters in the brackets that open at `open`. The list `(void)` has none.
    pub fn list(unit: &Unit, open: usize) -> Vec<Self> {
        let mut parameters = Vec::new();
        for item in unit.items(open) {
            let is_void = item.len() == 1 && unit.at(item.start) == "void";
            if !item.is_empty() && !is_void {
                parameters.push(Self::new(unit, item));
            }
        }
        parameters
    }

    /// Like [`Self::list`], for a declaration that may have no such brackets.
    pub fn list_if_any(unit: &Unit, open: Option<usize>) -> Vec<Self> {
        open.map(|open| Self::list(unit, open)).unwrap_or_default()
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

    /// Whether a template parameter stands for a type and not for a value.
    pub fn is_type(&self, unit: &Unit) -> bool {
        let introduces_type = matches!(unit.at(self.span.start), "class" | "typename" | "template");
        // `typename T::size N` declares a value.
        introduces_type && unit.find(self.type_span.clone(), "::").is_none()
    }

    /// Whether the function can change the caller's variable through this parameter.
    pub fn is_output(&self, unit: &Unit) -> bool {
        unit.before(self.type_span.end) == "&" && unit.find(self.type_span.clone(), "const").is_none()
    }

    /// The type without its reference and outer qualifiers.
    pub fn value_type(&self, unit: &Unit) -> Span {
        let is_suffix = |word| matches!(word, "&" | "&&" | "...") || keywords::is_qualifier(word);
        let mut span = self.type_span.clone();
        while span.len() > 1 && is_suffix(unit.before(span.end)) {
            span.end -= 1;
        }
        if span.len() > 1 && unit.at(span.start) == "const" && unit.before(span.end) != "*" {
            span.start += 1;
        }
        span
    }

    /// The text that a list of arguments gives to this parameter, which is number `index` of its own list.
    /// A pack takes all the remaining arguments.
    pub fn argument(&self, index: usize, arguments: &[Span]) -> Option<Span> {
        let first = arguments.get(index)?;
        let last = if self.is_pack { arguments.last()? } else { first };
        Some(first.start..last.end)
    }
}

/// Whether a function with these parameters can be called with `count` arguments.
pub fn accepts(parameters: &[Parameter], count: usize) -> bool {
    let is_required = |parameter: &&Parameter| parameter.default.is_none() && !parameter.is_pack;
    let required = parameters.iter().filter(is_required).count();
    let has_pack = parameters.iter().any(|parameter| parameter.is_pack);
    required <= count && (count <= parameters.len() || has_pack)
}
