//! Finds the functions of the prelude that flattened code calls by name, such as `atomicAdd`.
//!
//! Their bodies are the compiler's own business, and differ between its releases.

use rustc_hash::FxHashMap;
use ustr::Ustr;

use crate::lang::cpp::{Declaration, Form, keywords};
use crate::lang::{Edit, Span, Token, Unit, Zone, spell, tokens};

/// Adds to `edit` the removal of their bodies, and returns the parameter types of each overload.
/// These are the global functions that take and return only numbers and pointers to numbers.
pub fn keep_calls(unit: &Unit, edit: &mut Edit) -> FxHashMap<Ustr, Vec<Vec<String>>> {
    let mut prototypes = FxHashMap::<Ustr, Vec<Vec<String>>>::default();
    for function in unit.outline.declarations.iter().filter(|it| is_plain_global_function(unit, it)) {
        let (Some(name), Some(open)) = (function.name, function.parameters) else { continue };
        let types: Option<Vec<String>> =
            unit.items(open).into_iter().map(|item| parameter_type(unit, item)).collect();
        let returns_scalar = function.leading_type(unit).is_some_and(|span| is_scalar(unit, span));
        match (types, function.body) {
            (Some(types), Some(body)) if returns_scalar => {
                let semicolon = Token { zone: Zone::Library, ..tokens(";")[0] };
                edit.replace(body..function.span.end, vec![semicolon]);
                prototypes.entry(unit.text(name)).or_default().push(types);
            }
            // Without a body it stays a call in any case, and only C++ can tell whether the arguments fit.
            (types, None) => prototypes.entry(unit.text(name)).or_default().push(types.unwrap_or_default()),
            _ => {}
        }
    }
    prototypes
}

fn is_plain_global_function(unit: &Unit, declaration: &Declaration) -> bool {
    declaration.form == Form::Function
        && unit.is_prelude(declaration.span.start)
        && declaration.template.is_none()
        && !declaration.is_operator(unit)
        && !declaration.says(unit, "constexpr")
        && std::iter::successors(unit.parent(declaration), |scope| unit.parent(scope))
            .all(|scope| scope.form == Form::Linkage)
}

/// The type of a parameter without its name and its default, if that is a scalar.
fn parameter_type(unit: &Unit, parameter: Span) -> Option<String> {
    let mut end = unit.find(parameter.clone(), "=").unwrap_or(parameter.end);
    if end > parameter.start + 1 && unit.is_name(end - 1) {
        end -= 1;
    }
    if !is_scalar(unit, parameter.start..end) {
        return None;
    }
    Some(spell(&unit.tokens[parameter.start..end]))
}

fn is_scalar(unit: &Unit, ty: Span) -> bool {
    ty.map(|at| unit.at(at)).all(|word| {
        (keywords::is_type(word) && word != "auto")
            || keywords::is_qualifier(word)
            || matches!(word, "*" | "size_t" | "...")
    })
}
