//! Removes the words around declarations: specifiers, attributes, constraints and qualifiers.

use super::View;
use super::signature::Parameter;
use crate::lang::cpp::{Form, Role, constraint_end, keywords};
use crate::lang::{Edit, Span, tokens};

/// Words without which device code does not compile, or is no longer device code.
const EXECUTION_SPACES: [&str; 2] = ["__device__", "__global__"];

pub fn remove(view: &View, edits: &mut Vec<Edit>) {
    for &at in &view.positions {
        edits.extend(removable(view, at).map(Edit::removing));
        if view.at(at) == "class" && view.owner(at).is_some_and(|it| it.form == Form::Class && it.head == at)
        {
            edits.push(Edit::replacing(at..at + 1, tokens("struct")));
        }
    }
    for declaration in &view.declarations {
        edits.extend(declaration.trailing_type(view).map(|span| Edit::removing(span.start - 1..span.end)));
        let lists = declaration.template.into_iter().chain(declaration.parameters);
        for parameter in lists.flat_map(|open| Parameter::list(view, open)) {
            edits.extend(parameter.default.map(|default| Edit::removing(default.start - 1..default.end)));
            let is_unused =
                |&name: &usize| view.uses_in(view.text(name), declaration.span.clone()).next().is_none();
            edits.extend(parameter.name.filter(is_unused).map(|name| Edit::removing(name..name + 1)));
        }
    }
}

/// Removes `scope::` and `this->`, and the words that go with dependent names.
pub fn remove_qualifier(view: &View, edits: &mut Vec<Edit>) {
    for &at in &view.positions {
        let is_last_scope = view.at(at) == "::" && view.at(view.part_end(at + 1)) != "::";
        if is_last_scope && view.is_name(at + 1) && !view.outline.declares(at + 1) {
            edits.push(Edit::removing(view.name_start(at + 1)..at + 1));
        } else if (view.at(at), view.at(at + 1)) == ("this", "->") {
            edits.push(Edit::removing(at..at + 2));
        } else if (view.at(at) == "template" && view.is_name(at + 1))
            || (view.at(at) == "typename" && view.name_end(at) > at + 2)
        {
            edits.push(Edit::removing(at..at + 1));
        }
    }
}

fn removable(view: &View, at: usize) -> Option<Span> {
    let word = view.at(at);
    let is_statement =
        || view.statement_at(at).is_some_and(|it| it.span.start == at && it.role == Role::Expression);
    match word {
        _ if EXECUTION_SPACES.contains(&word) => None,
        "requires" => Some(at..constraint_end(view, at + 1).min(view.len())),
        "[" if view.at(at + 1) == "[" => Some(view.group(at)),
        "(" if view.before(at) == "__device__" && view.inside(at).is_empty() => Some(view.group(at)),
        "&" | "&&" if view.outline.declares(at + 1) || matches!(view.at(at + 1), "," | ")") => {
            Some(at..at + 1)
        }
        "public" if view.at(at + 1) != ":" => Some(at..at + 1),
        _ if keywords::is_annotation(word) && !is_statement() => {
            Some(at..if view.opens(at + 1, "(") { view.skip(at + 1) } else { at + 1 })
        }
        _ if keywords::is_specifier(word) || keywords::is_qualifier(word) => Some(at..at + 1),
        _ if keywords::is_type(word) && keywords::is_type(view.at(at + 1)) => Some(at..at + 1),
        _ if keywords::is_type(word) && keywords::is_type(view.before(at)) => Some(at..at + 1),
        _ if word.starts_with('#') && view.owner(at).is_some_and(|it| it.span.len() > 1) => Some(at..at + 1),
        _ => None,
    }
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
