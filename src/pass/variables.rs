//! Inlines, merges and simplifies variables, and makes new ones to stand for unknown values.

use rustc_hash::FxHashMap;

use super::View;
use super::calls::declared_type;
use super::expressions::values;
use super::signature::Parameter;
use super::substitute::{as_operand, parenthesised};
use crate::lang::cpp::{Declaration, Form, Role, keywords};
use crate::lang::{Edit, Kind, Span, Token, tokens};

/// Replaces a constant, an enumerator or a local variable by its value.
pub fn inline(view: &View, edits: &mut Vec<Edit>) {
    for statement in view.statements.iter().filter(|it| it.in_block) {
        let Role::Declares(name) = statement.role else { continue };
        let (Some(value), false) = (initial_value(view, name), view.at(statement.span.start) == "using")
        else {
            continue;
        };
        let cast = declared_type(view, name)
            .filter(|span| view.at(span.start) != "auto" && view.before(span.end) != "*");
        let typed = cast.map(|span| match span.len() {
            1 => [view.copy(span), parenthesised(value.clone())].concat(),
            _ => [parenthesised(view.copy(span)), value.clone()].concat(),
        });
        for value in std::iter::once(value)
            .chain(typed)
            .filter(|it| view.has_room(name, view.scope_of(name), it.len()))
        {
            let mut edit = Edit::removing(statement.span.clone());
            for at in view.plain_uses_in(view.text(name), view.scope_of(name)) {
                edit.replace(at..at + 1, value.clone());
            }
            edits.push(edit);
        }
    }
    for declaration in view.declarations.iter().filter(|it| it.template.is_none()) {
        let constants: Vec<_> = match declaration.form {
            Form::Variable if declaration.says(view, "const") || declaration.says(view, "constexpr") => {
                declaration.names().filter_map(|name| Some((name, initial_value(view, name)?))).collect()
            }
            Form::Enum => {
                let enumerators = declaration.other_names.iter().enumerate().take(16);
                enumerators
                    .map(|(index, &name)| {
                        (name, initial_value(view, name).unwrap_or(tokens(&index.to_string())))
                    })
                    .collect()
            }
            _ => continue,
        };
        for (name, value) in constants {
            let scope = match view.class_of(declaration).filter(|it| it.template.is_some()) {
                Some(class) => class.span.clone(),
                None if view.is_crowded(name) => continue,
                None => 0..view.len(),
            };
            if !view.has_room(name, scope.clone(), value.len()) {
                continue;
            }
            let mut edit = Edit::default();
            for at in view.uses_in(view.text(name), scope).filter(|&at| view.local_declaration(at).is_none())
            {
                edit.replace(view.access_start(at)..at + 1, value.clone());
            }
            edits.push(edit);
        }
    }
}

/// Lets one variable of a function do the work of another.
pub fn merge(view: &View, edits: &mut Vec<Edit>) {
    for function in view.of_form(Form::Function) {
        let variables = variables_of(view, function);
        for (index, (name, _)) in variables.iter().enumerate() {
            let own_type = declared_type(view, *name);
            let has_same_type = |other: usize| {
                declared_type(view, other).zip(own_type.clone()).is_some_and(|(a, b)| view.same_text(a, b))
            };
            let mut earlier: Vec<usize> = variables[..index]
                .iter()
                .map(|it| it.0)
                .filter(|&it| view.scope_of(it).contains(name))
                .collect();
            earlier.sort_by_key(|&other| !has_same_type(other));
            for other in earlier.into_iter().take(2) {
                let mut edit = Edit::default();
                let uses: Vec<_> = view.plain_uses_in(view.text(*name), view.scope_of(*name)).collect();
                uses.iter().for_each(|&at| edit.replace(at..at + 1, view.copy(other..other + 1)));
                if !uses.is_empty() {
                    let is_local = function.body.is_some_and(|body| *name > body);
                    let whole = variables[index].1.clone();
                    edit.remove(if is_local || !is_called(view, function) {
                        whole
                    } else {
                        *name..*name + 1
                    });
                    edits.push(edit);
                }
            }
        }
    }
}

/// Makes a local or device variable a parameter of a function that nothing calls.
/// That is the shortest way to have a value that the compiler cannot know.
pub fn to_parameter(view: &View, edits: &mut Vec<Edit>) {
    // The variables that one declaration alone uses, by its start.
    let mut private = FxHashMap::<usize, Vec<(usize, Span)>>::default();
    for variable in view.of_form(Form::Variable).filter(|it| view.class_of(it).is_none()) {
        let Some(name) = variable.name.filter(|&name| !view.is_crowded(name)) else { continue };
        let mut uses = view.uses(view.text(name));
        let user = uses.next().and_then(|at| view.owner(at));
        if let Some(user) = user.filter(|user| uses.all(|at| user.span.contains(&at))) {
            private.entry(user.span.start).or_default().push((name, variable.span.clone()));
        }
    }
    for function in view.of_form(Form::Function).filter(|it| !is_called(view, it)) {
        let (Some(open), Some(body)) = (function.parameters, function.body) else { continue };
        let locals = variables_of(view, function).into_iter().filter(|(name, _)| *name > body);
        let globals = private.remove(&function.span.start).unwrap_or_default();
        for (name, whole) in locals.chain(globals) {
            let Some(declared) = declared_type(view, name).filter(|span| view.at(span.start) != "auto")
            else {
                continue;
            };
            let mut edit = Edit::removing(whole);
            let separator = if view.inside(open).is_empty() { "" } else { "," };
            let pointer = if view.at(name + 1) == "[" { "*" } else { "" };
            let parameter =
                [tokens(separator), view.copy(declared), tokens(pointer), view.copy(name..name + 1)];
            edit.insert(view.inside(open).end, on_one_line(parameter.concat()));
            edits.push(edit);
        }
    }
}

/// Turns an object into a plain device variable or array, and each access into one to that.
/// Statements that use the object as a whole go: device memory needs no filling and no saving.
pub fn to_device_memory(view: &View, edits: &mut Vec<Edit>) {
    for function in view.of_form(Form::Function).filter(|it| it.runs_on_device(view)) {
        for (name, whole) in variables_of(view, function) {
            let uses = view.plain_uses_in(view.text(name), view.scope_of(name));
            let (accesses, others): (Vec<_>, Vec<_>) = uses.partition(|&at| view.access_end(at + 1) > at + 1);
            let is_local = function.body.is_some_and(|body| name > body);
            let subscript = |at: usize| {
                (view.closer(at + 1).is_some() && view.items(at + 1).len() == 1).then(|| view.inside(at + 1))
            };
            let variable = view.unused_name(&format!("{}_value", view.at(name)));
            let shapes: &[&str] = match accesses.iter().filter_map(|&at| subscript(at)).count() {
                _ if accesses.is_empty() => &[],
                0 | 1 => &[""],
                _ => &["", "[64]"],
            };
            for (scalar, shape) in scalar_guesses(view, whole.clone())
                .into_iter()
                .flat_map(|it| shapes.iter().map(move |shape| (it, shape)))
            {
                let mut edit = declaring_global(view, function, scalar, &format!("{variable}{shape}"));
                edit.remove(if is_local { whole.clone() } else { name..name + 1 });
                for &at in &accesses {
                    let index = subscript(at).map_or(tokens("0"), |span| view.copy(span));
                    let element = if shape.is_empty() {
                        Vec::new()
                    } else {
                        [tokens("["), index, tokens("]")].concat()
                    };
                    edit.replace(at..view.access_end(at + 1), [tokens(&variable), element].concat());
                }
                for statement in others.iter().filter_map(|&at| view.statement_at(at)) {
                    edit.replace(statement.span.clone(), tokens(if statement.in_block { "" } else { ";" }));
                }
                edits.push(edit);
            }
        }
    }
}

/// Replaces an expression in device code by a new device variable.
pub fn from_expression(view: &View, edits: &mut Vec<Edit>) {
    let variable = view.unused_name("value");
    let marks: Vec<usize> = (0..view.len()).filter(|&at| view.at(at) == "__device__").collect();
    for span in values(view).filter(|span| view.reach().weight(span.clone()) > 12.0) {
        let Some(function) =
            view.owner(span.start).filter(|it| it.body.is_some_and(|body| body < span.start))
        else {
            continue;
        };
        let mark = marks.get(marks.partition_point(|&at| at < function.span.start));
        if mark.is_none_or(|&at| at >= span.start) && !function.is_kernel(view) {
            continue;
        }
        for scalar in scalar_guesses(view, span.clone()) {
            let mut edit = declaring_global(view, function, scalar, &variable);
            edit.replace(span.clone(), tokens(&variable));
            edits.push(edit);
        }
    }
}

/// The parameters and local variables, each with the span that declares it and nothing else.
fn variables_of(view: &View, function: &Declaration) -> Vec<(usize, Span)> {
    let (Some(open), Some(body)) = (function.parameters, function.body) else { return Vec::new() };
    let parameters =
        Parameter::list(view, open).into_iter().filter_map(|it| Some((it.name?, view.with_comma(it.span))));
    let start = view.statements.partition_point(|it| it.span.start < body);
    let statements = view.statements[start..].iter().take_while(|it| it.span.start < function.span.end);
    let locals = statements.filter_map(|statement| match statement.role {
        Role::Declares(name) if statement.in_block && view.find(statement.span.clone(), ",").is_none() => {
            let declares_type = matches!(view.at(statement.span.start), "using" | "typedef");
            (!declares_type).then(|| (name, statement.span.clone()))
        }
        _ => None,
    });
    parameters.chain(locals).collect()
}

fn initial_value(view: &View, name: usize) -> Option<Vec<Token>> {
    let value = match view.at(name + 1) {
        "=" => {
            let mut rest = view.top_level(name + 2..view.len());
            name + 2..rest.find(|&at| matches!(view.at(at), ";" | "," | "}"))?
        }
        "{" | "(" if view.items(name + 1).len() <= 1 => view.inside(name + 1),
        _ => return None,
    };
    let is_zero = value.is_empty() || (view.at(value.start) == "{" && value.len() == 2);
    Some(if is_zero { tokens("0") } else { as_operand(view, value) })
}

fn is_called(view: &View, function: &Declaration) -> bool {
    function.name.is_none_or(|name| {
        !view.is_name(name) || view.is_crowded(name) || view.uses(view.text(name)).next().is_some()
    })
}

/// The arithmetic types that a span hints at, or else the two commonest.
fn scalar_guesses(view: &View, span: Span) -> Vec<&'static str> {
    let hinted = span.filter_map(|at| match (view.at(at), view.kind(at)) {
        ("auto" | "void", _) => None,
        (word, _) if keywords::is_type(word) => Some(word),
        (word, Some(Kind::Name)) if word.contains("int64") || word == "size_t" => Some("long"),
        (word, Some(Kind::Name)) if word.contains("int32") => Some("unsigned"),
        _ => None,
    });
    let mut guesses = Vec::new();
    for guess in hinted.take(1).chain(["int", "float"]) {
        if !guesses.contains(&guess) && guesses.len() < 2 {
            guesses.push(guess);
        }
    }
    guesses
}

fn declaring_global(view: &View, user: &Declaration, scalar: &str, name: &str) -> Edit {
    let mut edit = Edit::default();
    edit.insert(view.outermost(user).span.start, tokens(&format!("\n__device__ {scalar} {name};")));
    edit
}

pub fn on_one_line(mut tokens: Vec<Token>) -> Vec<Token> {
    tokens.iter_mut().for_each(|token| token.starts_line = false);
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::{check, offers};

    #[test]
    fn inlines_locals_constants_and_enumerators() {
        offers(inline, "void f() { int a = b + 1; g(a * 2); }", "void f() { g((b + 1) * 2); }");
        offers(inline, "void f() { long a = 0; g(a); }", "void f() { g(long(0)); }");
        offers(inline, "enum class E { x, y }; int a[E::y];", "enum class E { x, y }; int a[1];");
    }

    #[test]
    fn merges_variables_of_one_type() {
        offers(merge, "void f(int a, int b) { g(a, b); }", "void f(int a) { g(a, a); }");
    }

    #[test]
    fn a_local_array_becomes_a_pointer_parameter() {
        check(
            to_parameter,
            "void k(int n) { float a[4]; a[n] = 0; }",
            &["void k(int n, float *a) { a[n] = 0; }"],
        );
    }

    #[test]
    fn an_object_becomes_a_device_variable() {
        offers(
            to_device_memory,
            "__global__ void k() { Tile c(float{}); g(c(0), c.x); }",
            "__device__ float c_value; __global__ void k() { g(c_value, c_value); }",
        );
        offers(
            to_device_memory,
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
