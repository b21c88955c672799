//! Removes the words around declarations: specifiers, attributes, constraints and qualifiers.

use super::signature::Parameter;
use super::view::View;
use crate::lang::cpp::{Declaration, Form, Role, constraint_end, keywords};
use crate::lang::{Edit, Span, tokens};

/// Words without which device code does not compile, or is no longer device code.
const EXECUTION_SPACES: [&str; 2] = ["__device__", "__global__"];

/// Removes one optional part of a declaration, or turns a `class` into a `struct`, which needs no `public`.
pub fn remove(view: &View, edits: &mut Vec<Edit>) {
    for &at in &view.positions {
        edits.extend(optional_part(view, at).map(Edit::removing));
        let starts_class = |owner: &Declaration| owner.form == Form::Class && owner.head == at;
        if view.at(at) == "class" && view.owner(at).is_some_and(starts_class) {
            edits.push(Edit::replacing(at..at + 1, tokens("struct")));
        }
    }
    for declaration in &view.declarations {
        trim_signature(view, declaration, edits);
    }
}

/// Removes a trailing return type, a default argument, or the name of an unused parameter.
fn trim_signature(view: &View, declaration: &Declaration, edits: &mut Vec<Edit>) {
    if let Some(return_type) = declaration.trailing_type(view) {
        edits.push(Edit::removing(return_type.start - 1..return_type.end));
    }
    let lists = declaration.template.into_iter().chain(declaration.parameters);
    for parameter in lists.flat_map(|open| Parameter::list(view, open)) {
        if let Some(default) = parameter.default {
            edits.push(Edit::removing(default.start - 1..default.end));
        }
        if let Some(name) = parameter.name
            && !view.is_used_in(name, declaration.span.clone())
        {
            edits.push(Edit::removing(name..name + 1));
        }
    }
}

/// Removes `scope::` and `this->`, and the `template` and `typename` that go with dependent names.
pub fn remove_qualifier(view: &View, edits: &mut Vec<Edit>) {
    for &at in &view.positions {
        let next = at + 1;
        match view.at(at) {
            "::" if view.is_name(next) && !view.outline.declares(next) => {
                let is_last_scope = view.at(view.part_end(next)) != "::";
                if is_last_scope {
                    edits.push(Edit::removing(view.name_start(next)..next));
                }
            }
            "this" if view.at(next) == "->" => edits.push(Edit::removing(at..next + 1)),
            "template" if view.is_name(next) => edits.push(Edit::removing(at..next)),
            // A `typename` before a single name declares a template parameter.
            "typename" if view.name_end(at) > next + 1 => edits.push(Edit::removing(at..next)),
            _ => {}
        }
    }
}

/// The specifier, attribute or constraint that starts at a position, if one does.
fn optional_part(view: &View, at: usize) -> Option<Span> {
    let word = view.at(at);
    let next = view.at(at + 1);
    match word {
        _ if EXECUTION_SPACES.contains(&word) => None,
        "requires" => Some(at..constraint_end(view, at + 1).min(view.len())),
        "[" if next == "[" => Some(view.group(at)),
        // These are the empty parameters of a lambda.
        "(" if view.before(at) == "__device__" && view.inside(at).is_empty() => Some(view.group(at)),
        _ if keywords::is_annotation(word) && !starts_expression_statement(view, at) => {
            Some(view.with_arguments(at))
        }
        _ if is_optional_word(view, at) => Some(at..at + 1),
        _ => None,
    }
}

fn is_optional_word(view: &View, at: usize) -> bool {
    let word = view.at(at);
    let next = view.at(at + 1);
    match word {
        // A reference becomes a value.
        "&" | "&&" => view.outline.declares(at + 1) || matches!(next, "," | ")"),
        "public" => next != ":",
        // One word of a type such as `unsigned long` can go.
        _ if keywords::is_type(word) => keywords::is_type(next) || keywords::is_type(view.before(at)),
        // A directive that stands alone is a declaration, which another pass removes.
        _ if word.starts_with('#') => view.owner(at).is_some_and(|owner| owner.span.len() > 1),
        _ => keywords::is_specifier(word) || keywords::is_qualifier(word),
    }
}

/// Tells the `throw` of a statement from that of an exception specification.
fn starts_expression_statement(view: &View, at: usize) -> bool {
    view.statement_at(at)
        .is_some_and(|statement| statement.span.start == at && statement.role == Role::Expression)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::check;

    #[test]
    fn removes_each_annotation_but_the_execution_space() {
        check(
            remove,
            "[[nodiscard]] __device__ int f(int a = 1) noexcept(true);",
            &[
                "__device__ int f(int a = 1) noexcept(true);",
                "[[nodiscard]] __device__ int f(int a = 1);",
                "[[nodiscard]] __device__ int f(int a) noexcept(true);",
                "[[nodiscard]] __device__ int f(int = 1) noexcept(true);",
            ],
        );
    }

    #[test]
    fn removes_a_whole_qualifier() {
        check(remove_qualifier, "int x = a::b::c;", &["int x = c;"]);
    }
}
