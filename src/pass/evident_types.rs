//! Works out the type of an expression, where the text spells that type out somewhere.

use super::calls::Call;
use super::declared_types::{explicit_type, is_scalar};
use super::view::View;
use crate::lang::cpp::{Form, expressions, keywords};
use crate::lang::{Kind, Span};

/// A type is followed through this many operators and accesses.
const MAX_DEPTH: usize = 6;
/// Arithmetic on two types gives the one that has the later of these words.
const ARITHMETIC_RANKS: [&str; 6] = ["unsigned", "long", "__int128", "float", "double", "*"];

/// The type of an expression whose spelling shows it: a local variable, a temporary `T{…}` or a named cast.
pub fn evident_type(view: &View, expression: Span) -> Option<Span> {
    let first = expression.start;
    if view.is_name(first) {
        if expression.len() == 1 {
            return explicit_type(view, view.local_declaration(first)?);
        }
        let name_end = view.name_end(first);
        if view.at(name_end) == "{" && view.skip(name_end) == expression.end {
            return Some(first..name_end);
        }
    }
    if keywords::is_cast(view.at(first)) && view.opens(first + 1, "<") {
        return Some(view.inside(first + 1));
    }
    None
}

/// Like [`evident_type`], but it also follows arithmetic, C-style casts, pointers, fields and calls. It
/// ignores overloaded operators, and so may be wrong.
pub fn likely_type(view: &View, expression: Span) -> Option<Span> {
    type_within_depth(view, expression, MAX_DEPTH)
}

fn type_within_depth(view: &View, expression: Span, depth: usize) -> Option<Span> {
    if expression.is_empty() {
        return None;
    }
    let depth = depth.checked_sub(1)?;
    if let Some(operands) = expressions::operands(view, expression.clone()) {
        return result_of_operator(view, &operands, depth);
    }
    let Span { start, end } = expression;
    let last = view.skip_back(end);
    match view.at(start) {
        "(" if last == start => type_within_depth(view, view.inside(start), depth),
        "(" if expressions::is_c_cast(view, start) => Some(view.inside(start)),
        "-" | "+" | "~" => type_within_depth(view, start + 1..end, depth),
        "*" => element_type(view, start + 1..end, depth),
        _ if view.kind(start) == Some(Kind::Punctuation) && view.at(start) != "(" => None,
        _ if view.at(last) == "[" => element_type(view, start..last, depth),
        _ if view.is_name(last) => {
            let name = declared_name(view, last)?;
            let is_array = view.at(name + 1) == "[";
            if is_array { None } else { explicit_type(view, name) }
        }
        word if keywords::is_type(word) && last == start + 1 => Some(start..last),
        _ => evident_type(view, start..end).or_else(|| result_of_call(view, start..end)),
    }
}

fn result_of_operator(view: &View, operands: &[Span], depth: usize) -> Option<Span> {
    let candidates = match view.at(operands[0].end) {
        "?" => &operands[1..],
        "=" | "<<" => &operands[..1],
        "+" | "-" | "*" | "/" | "%" | "&" | "|" | "^" => operands,
        // `>>` is two tokens.
        ">" if view.at(operands[0].end + 1) == ">" => &operands[..1],
        _ => return None,
    };
    let types = candidates.iter().filter_map(|operand| type_within_depth(view, operand.clone(), depth));
    let rank = |span: &Span| ARITHMETIC_RANKS.iter().rposition(|word| view.mentions(span.clone(), word));
    types.filter(|span| is_scalar(view, span.clone())).max_by_key(rank)
}

/// What a pointer points at, or what an array holds.
fn element_type(view: &View, container: Span, depth: usize) -> Option<Span> {
    if view.is_name(container.end.wrapping_sub(1))
        && let Some(name) = declared_name(view, container.end - 1)
        && view.at(name + 1) == "["
    {
        return explicit_type(view, name);
    }
    let mut pointer = type_within_depth(view, container, depth)?;
    if view.before(pointer.end) != "*" {
        return None;
    }
    pointer.end -= 1;
    if view.at(pointer.start) == "const" && view.before(pointer.end) != "*" {
        pointer.start += 1;
    }
    if pointer.is_empty() { None } else { Some(pointer) }
}

/// Where the variable or field that is used at a position is declared, if there is only one such place.
fn declared_name(view: &View, at: usize) -> Option<usize> {
    if !view.is_selected(at)
        && let Some(local) = view.local_declaration(at)
    {
        return Some(local);
    }
    let mut declarations = view.declarations_of(view.text(at));
    let only = declarations.next().filter(|declaration| declaration.form == Form::Variable)?;
    if declarations.next().is_some() { None } else { only.name }
}

/// The return type of a function that is not overloaded, if that type depends on no template parameter.
fn result_of_call(view: &View, expression: Span) -> Option<Span> {
    let name = view.skip_back(expression.end).checked_sub(1).filter(|&name| view.is_name(name))?;
    Call::at(view, name)?;
    let mut declarations = view.declarations_of(view.text(name));
    let function = declarations.next().filter(|declaration| declaration.form == Form::Function)?;
    if declarations.next().is_some() || function.deduces_result(view) || !function.returns_value(view) {
        return None;
    }
    let result = function.trailing_type(view).or_else(|| function.leading_type(view))?;
    view.is_portable(result.clone()).then_some(result)
}
