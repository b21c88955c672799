//! Inlines and merges variables, and turns them into parameters.

use rustc_hash::FxHashMap;

use super::declared_types::{declaration_start, declared_type, explicit_type};
use super::edits::replace_each;

use super::signature::Parameter;
use super::snippets::{as_operand, on_one_line, parenthesised};
use super::view::View;
use crate::lang::cpp::{Declaration, Form, Role, Statement};
use crate::lang::{Edit, Span, Token, tokens};

/// How many enumerators of one enumeration are inlined at a time.
const MAX_ENUMERATORS: usize = 16;
/// How many earlier variables are tried in the place of one.
const MAX_MERGES: usize = 2;

/// A parameter or a variable that is declared alone.
pub struct Variable {
    pub name: usize,
    /// The text that goes when the variable goes.
    pub declaration: Span,
    pub is_parameter: bool,
}

/// Replaces a local variable, a constant or an enumerator by its initial value.
pub fn inline(view: &View, edits: &mut Vec<Edit>) {
    for statement in &view.statements {
        if let Role::Declares(name) = statement.role
            && statement.in_block
            && view.at(statement.span.start) != "using"
        {
            inline_local(view, statement, name, edits);
        }
    }
    for declaration in view.declarations.iter().filter(|declaration| declaration.template.is_none()) {
        if declaration.form == Form::Enum {
            inline_enumerators(view, declaration, edits);
        } else if is_constant(view, declaration) {
            for name in declaration.names() {
                let Some(value) = initial_value(view, name) else { continue };
                edits.extend(inlining_constant(view, declaration, name, &value));
            }
        }
    }
}

fn inline_enumerators(view: &View, enumeration: &Declaration, edits: &mut Vec<Edit>) {
    // An enumerator without a value is worth its index, unless an earlier one has a value.
    let mut counts_from_zero = true;
    for (index, &name) in enumeration.other_names.iter().enumerate().take(MAX_ENUMERATORS) {
        if let Some(value) = initial_value(view, name) {
            counts_from_zero &= view.at(name + 2) == index.to_string() && value.len() == 1;
            edits.extend(inlining_constant(view, enumeration, name, &value));
        } else if counts_from_zero {
            edits.extend(inlining_constant(view, enumeration, name, &tokens(&index.to_string())));
        }
    }
}

fn is_constant(view: &View, declaration: &Declaration) -> bool {
    declaration.form == Form::Variable
        && (declaration.says(view, "const") || declaration.says(view, "constexpr"))
}

/// Proposes the value as it is, and also cast to the variable's type, since that type may matter.
fn inline_local(view: &View, statement: &Statement, name: usize, edits: &mut Vec<Edit>) {
    let Some(value) = initial_value(view, name) else { return };
    let mut values = vec![value.clone()];
    if let Some(variable_type) = explicit_type(view, name)
        && view.before(variable_type.end) != "*"
    {
        let cast = if variable_type.len() == 1 {
            [view.copy(variable_type), parenthesised(value)]
        } else {
            [parenthesised(view.copy(variable_type)), value]
        };
        values.push(cast.concat());
    }
    for value in values {
        if view.has_room(name, view.scope_of(name), value.len()) {
            let mut edit = Edit::removing(statement.span.clone());
            replace_each(view.uses_of_local(name), &value, &mut edit);
            edits.push(edit);
        }
    }
}

/// Replaces the uses of a constant. Its declaration is left for the sweep.
fn inlining_constant(view: &View, declaration: &Declaration, name: usize, value: &[Token]) -> Option<Edit> {
    let scope = match view.class_of(declaration) {
        // The value may mention template parameters, which mean nothing outside the class.
        Some(class) if class.template.is_some() => class.span.clone(),
        _ if view.is_crowded(name) => return None,
        _ => 0..view.len(),
    };
    if !view.has_room(name, scope.clone(), value.len()) {
        return None;
    }
    let mut edit = Edit::default();
    for at in view.uses_of_name(declaration, view.text(name)).into_iter().filter(|at| scope.contains(at)) {
        edit.replace(view.access_start(at)..at + 1, value.to_vec());
    }
    Some(edit)
}

/// Replaces a variable by an earlier one of the same function, preferably one of the same type.
pub fn merge(view: &View, edits: &mut Vec<Edit>) {
    for function in view.of_form(Form::Function) {
        let variables = variables_of(view, function);
        for (index, variable) in variables.iter().enumerate() {
            let name = variable.name;
            if view.uses_of_local(name).next().is_none() {
                continue;
            }
            let mut earlier: Vec<usize> = variables[..index].iter().map(|other| other.name).collect();
            earlier.retain(|&other| view.scope_of(other).contains(&name));
            // Otherwise the reads of this variable could become reads of one that is not set yet.
            if !is_declared_unset(view, name) {
                earlier.retain(|&other| !is_declared_unset(view, other));
            }
            earlier.retain(|&other| !are_outputs_of_one_asm(view, name, other));
            earlier.sort_by_cached_key(|&other| !have_same_type(view, name, other));
            for other in earlier.into_iter().take(MAX_MERGES) {
                let mut edit = Edit::default();
                replace_each(view.uses_of_local(name), &view.copy_token(other), &mut edit);
                // Callers still pass the argument, so such a parameter loses only its name.
                if variable.is_parameter && may_be_called(view, function) {
                    edit.remove(name..name + 1);
                } else {
                    edit.remove(variable.declaration.clone());
                }
                edits.push(edit);
            }
        }
    }
}

/// Replaces a number among the parameters by what another parameter points to. The compiler knows neither.
pub fn read_through_pointer(view: &View, edits: &mut Vec<Edit>) {
    for function in view.of_form(Form::Function).filter(|function| !may_be_called(view, function)) {
        let mut parameters = variables_of(view, function);
        parameters.retain(|variable| variable.is_parameter);
        for number in &parameters {
            let Some(pointer) =
                parameters.iter().find(|other| points_to_type_of(view, other.name, number.name))
            else {
                continue;
            };
            let mut edit = Edit::removing(number.declaration.clone());
            let pointee = [tokens("*"), view.copy_token(pointer.name)].concat();
            replace_each(view.uses_of_local(number.name), &pointee, &mut edit);
            edits.push(edit);
        }
    }
}

fn points_to_type_of(view: &View, pointer: usize, name: usize) -> bool {
    let Some(pointer_type) = declared_type(view, pointer) else { return false };
    let Some(value_type) = declared_type(view, name) else { return false };
    view.before(pointer_type.end) == "*"
        && view.same_text(pointer_type.start..pointer_type.end - 1, value_type)
}

/// Which of two outputs a variable would then hold is not defined.
fn are_outputs_of_one_asm(view: &View, name: usize, other_name: usize) -> bool {
    let asm_that_writes = |at: usize| {
        let is_output = view.before(at) == "(" && view.at(at.wrapping_sub(2)).starts_with("\"=");
        if is_output { view.enclosing(at - 1) } else { None }
    };
    let writers: Vec<usize> = view.uses_of_local(name).filter_map(asm_that_writes).collect();
    view.uses_of_local(other_name).filter_map(asm_that_writes).any(|writer| writers.contains(&writer))
}

fn is_declared_unset(view: &View, name: usize) -> bool {
    view.at(name + 1) == ";" && !view.mentions(declaration_start(view, name)..name, "__shared__")
}

fn have_same_type(view: &View, name: usize, other_name: usize) -> bool {
    let types = declared_type(view, name).zip(declared_type(view, other_name));
    types.is_some_and(|(own_type, other_type)| view.same_text(own_type, other_type))
}

/// Makes a local or global variable a parameter of a function that nothing calls. That is the shortest way
/// to have a value that the compiler cannot know.
pub fn to_parameter(view: &View, edits: &mut Vec<Edit>) {
    let mut globals_by_user = globals_with_one_user(view);
    for function in view.of_form(Form::Function).filter(|function| !may_be_called(view, function)) {
        let Some(open) = function.parameters else { continue };
        if function.body.is_none() {
            continue;
        }
        let parameters = view.inside(open);
        let locals = variables_of(view, function).into_iter().filter(|variable| !variable.is_parameter);
        let globals = globals_by_user.remove(&function.span.start).unwrap_or_default();
        for Variable { name, declaration, .. } in locals.chain(globals) {
            let Some(variable_type) = explicit_type(view, name) else { continue };
            let separator = if parameters.is_empty() { "" } else { "," };
            let pointer = if view.at(name + 1) == "[" { "*" } else { "" };
            let parameter =
                [tokens(separator), view.copy(variable_type), tokens(pointer), view.copy_token(name)];
            let mut edit = Edit::removing(declaration);
            edit.insert(parameters.end, on_one_line(parameter.concat()));
            edits.push(edit);
        }
    }
}

/// The global variables that only one declaration uses, by the start of that declaration.
fn globals_with_one_user(view: &View) -> FxHashMap<usize, Vec<Variable>> {
    let mut by_user = FxHashMap::<usize, Vec<Variable>>::default();
    for global in view.of_form(Form::Variable).filter(|variable| view.class_of(variable).is_none()) {
        let Some(name) = global.name.filter(|&name| !view.is_crowded(name)) else { continue };
        let mut uses = view.uses(view.text(name));
        let Some(user) = uses.next().and_then(|at| view.owner(at)) else { continue };
        if uses.all(|at| user.span.contains(&at)) {
            let variable = Variable { name, declaration: global.span.clone(), is_parameter: false };
            by_user.entry(user.span.start).or_default().push(variable);
        }
    }
    by_user
}

/// The parameters of a function that has a body, and the local variables that have a statement to themselves.
pub fn variables_of(view: &View, function: &Declaration) -> Vec<Variable> {
    let mut variables = Vec::new();
    let Some(open) = function.parameters else { return variables };
    let Some(body) = function.body else { return variables };
    for parameter in Parameter::list(view, open) {
        if let Some(name) = parameter.name {
            variables.push(Variable {
                name,
                declaration: view.with_comma(parameter.span),
                is_parameter: true,
            });
        }
    }
    for statement in view.statements_in(body..function.span.end) {
        let Role::Declares(name) = statement.role else { continue };
        let declares_type = matches!(view.at(statement.span.start), "using" | "typedef");
        let declares_several = view.find(statement.span.clone(), ",").is_some();
        if statement.in_block && !declares_type && !declares_several {
            variables.push(Variable { name, declaration: statement.span.clone(), is_parameter: false });
        }
    }
    variables
}

/// The value that the name at a position is initialised with, in a form that can stand beside any operator.
fn initial_value(view: &View, name: usize) -> Option<Vec<Token>> {
    let value = match view.at(name + 1) {
        "=" => {
            let start = name + 2;
            let end = view.top_level(start..view.len()).find(|&at| matches!(view.at(at), ";" | "," | "}"))?;
            start..end
        }
        "{" | "(" if view.items(name + 1).len() <= 1 => view.inside(name + 1),
        _ => return None,
    };
    let is_zero = value.is_empty() || (view.at(value.start) == "{" && value.len() == 2);
    Some(if is_zero { tokens("0") } else { as_operand(view, value) })
}

/// Whether the function's name is used. For an operator or a very common name we assume that it is.
fn may_be_called(view: &View, function: &Declaration) -> bool {
    let Some(name) = view.identifier(function) else { return true };
    view.is_crowded(name) || view.is_used_in(name, 0..view.len())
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
    fn a_parameter_becomes_what_another_points_to() {
        check(
            read_through_pointer,
            "void f(int *p, int n, float x) { g(p, n, x); }",
            &["void f(int *p, float x) { g(p, *p, x); }"],
        );
    }

    #[test]
    fn merges_variables_of_one_type() {
        offers(merge, "void f(int a, int b) { g(a, b); }", "void f(int a) { g(a, a); }");
    }

    #[test]
    fn two_outputs_of_one_asm_are_not_merged() {
        check(merge, r#"void f() { short a; short b; asm("" : "=h"(a), "=h"(b)); }"#, &[]);
    }

    #[test]
    fn a_local_array_becomes_a_pointer_parameter() {
        check(
            to_parameter,
            "void k(int n) { float a[4]; a[n] = 0; }",
            &["void k(int n, float *a) { a[n] = 0; }"],
        );
    }
}
