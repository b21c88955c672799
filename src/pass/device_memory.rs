//! Replaces objects and expressions by new `__device__` variables. The compiler cannot know the value of
//! such a variable, so the code that uses it stays, while the library that computed the value can go.

use super::edits::remove_statement;
use super::expression_sites::values;
use super::variables::{Variable, variables_of};
use super::view::View;
use crate::lang::cpp::{Declaration, Form, keywords};
use crate::lang::{Edit, Span, tokens};

/// An expression is worth replacing if more tokens than this would go with it.
const LIGHT_EXPRESSION: f64 = 12.0;
/// How many types are tried for a new variable.
const MAX_GUESSES: usize = 2;

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Scalar,
    Array,
}

/// Turns an object into a plain variable or array, and each access to the object into an access to that.
pub fn from_object(view: &View, edits: &mut Vec<Edit>) {
    for function in view.of_form(Form::Function).filter(|function| function.runs_on_device(view)) {
        for object in variables_of(view, function) {
            let accesses: Vec<usize> =
                view.uses_of_local(object.name).filter(|&at| is_access(view, at)).collect();
            if accesses.is_empty() {
                continue;
            }
            let subscripts = accesses.iter().filter_map(|&at| subscript(view, at)).count();
            for scalar in scalar_guesses(view, object.declaration.clone()) {
                edits.push(replacing_object(view, function, &object, scalar, Shape::Scalar));
                // An array of a guessed length and type could be larger than the array that it replaces.
                if subscripts > 1 && view.at(object.name + 1) != "[" {
                    edits.push(replacing_object(view, function, &object, scalar, Shape::Array));
                }
            }
        }
    }
}

fn replacing_object(
    view: &View,
    function: &Declaration,
    object: &Variable,
    scalar: &str,
    shape: Shape,
) -> Edit {
    let new_name = view.unused_name(&format!("{}_value", view.at(object.name)));
    let bounds = if shape == Shape::Array { "[64]" } else { "" };
    let mut edit = declaring_global(view, function, scalar, &format!("{new_name}{bounds}"));
    if object.is_parameter {
        edit.remove(object.name..object.name + 1);
    } else {
        edit.remove(object.declaration.clone());
    }
    let (accesses, whole_uses): (Vec<usize>, Vec<usize>) =
        view.uses_of_local(object.name).partition(|&at| is_access(view, at));
    for at in accesses {
        let mut element = tokens(&new_name);
        if shape == Shape::Array {
            let index = subscript(view, at).map_or(tokens("0"), |span| view.copy(span));
            element.extend([tokens("["), index, tokens("]")].concat());
        }
        edit.replace(at..view.access_end(at + 1), element);
    }
    // Statements that use the object as a whole usually fill it or save it. Device memory needs neither.
    for statement in whole_uses.into_iter().filter_map(|at| view.statement_at(at)) {
        remove_statement(statement, &mut edit);
    }
    edit
}

/// Whether a call, a subscript or a member follows the name at a position.
fn is_access(view: &View, at: usize) -> bool {
    view.access_end(at + 1) > at + 1
}

/// The `i` of `name[i]` or `name(i)`.
fn subscript(view: &View, name: usize) -> Option<Span> {
    let open = name + 1;
    let has_one_index = view.closer(open).is_some() && view.items(open).len() == 1;
    has_one_index.then_some(view.inside(open))
}

/// Replaces an expression in device code by a new variable.
pub fn from_expression(view: &View, edits: &mut Vec<Edit>) {
    let new_name = view.unused_name("value");
    let device_keywords: Vec<usize> = (0..view.len()).filter(|&at| view.at(at) == "__device__").collect();
    for span in values(view).filter(|span| view.reach().weight(span.clone()) > LIGHT_EXPRESSION) {
        let Some(function) = view.owner(span.start) else { continue };
        if function.body.is_none_or(|body| span.start <= body) {
            continue;
        }
        // The keyword may belong to the function, or to a lambda in it.
        let first_keyword = device_keywords.partition_point(|&at| at < function.span.start);
        let follows_keyword = device_keywords.get(first_keyword).is_some_and(|&at| at < span.start);
        if !follows_keyword && !function.is_kernel(view) {
            continue;
        }
        for scalar in scalar_guesses(view, span.clone()) {
            let mut edit = declaring_global(view, function, scalar, &new_name);
            edit.replace(span.clone(), tokens(&new_name));
            edits.push(edit);
        }
    }
}

/// The arithmetic type that a span hints at, if any, and then the commonest ones.
fn scalar_guesses(view: &View, mut span: Span) -> Vec<&'static str> {
    let mut guesses = Vec::from_iter(span.find_map(|at| hinted_scalar(view, at)));
    for common in ["int", "float"] {
        if !guesses.contains(&common) {
            guesses.push(common);
        }
    }
    guesses.truncate(MAX_GUESSES);
    guesses
}

fn hinted_scalar(view: &View, at: usize) -> Option<&'static str> {
    match view.at(at) {
        "auto" | "void" => None,
        word if keywords::is_type(word) => Some(word),
        _ if !view.is_name(at) => None,
        name if name.contains("int64") || name == "size_t" => Some("long"),
        name if name.contains("int32") => Some("unsigned"),
        _ => None,
    }
}

/// Declares a device variable just before the function that will use it.
fn declaring_global(view: &View, user: &Declaration, scalar: &str, declarator: &str) -> Edit {
    let mut edit = Edit::default();
    edit.insert(view.outermost(user).span.start, tokens(&format!("\n__device__ {scalar} {declarator};")));
    edit
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::offers;

    #[test]
    fn an_object_becomes_a_device_variable() {
        offers(
            from_object,
            "__global__ void k() { Tile c(float{}); g(c(0), c.x); }",
            "__device__ float c_value; __global__ void k() { g(c_value, c_value); }",
        );
        offers(
            from_object,
            "__global__ void k() { Tile c(float{}); clear(c); g(c(0), c(1)); }",
            "__device__ float c_value[64]; __global__ void k() { g(c_value[0], c_value[1]); }",
        );
    }

    #[test]
    fn a_heavy_expression_becomes_a_device_variable() {
        let heavy = "__device__ int h(int a) { return a * a + a; }";
        offers(
            from_expression,
            &format!("{heavy} __global__ void k() {{ g(h(1)); }}"),
            &format!("{heavy} __device__ int value; __global__ void k() {{ g(value); }}"),
        );
    }
}
