//! Takes members out of their classes.

use super::calls::Call;
use super::function_objects::calls_of_objects;
use super::signature::{Parameter, accepts};
use super::snippets::parenthesised;
use super::substitute::{Bindings, has_generic_shared_array};
use super::view::View;
use crate::lang::cpp::{Declaration, Form};
use crate::lang::{Edit, Token, tokens};

/// A member that is mentioned more often than this is left for later.
const MAX_MENTIONS: usize = 40;
/// An operator that more calls than this may mean is left for later.
const MAX_OPERATOR_CALLS: usize = 4;

/// Makes a member function, type or constant a declaration of the namespace.
pub fn lift(view: &View, edits: &mut Vec<Edit>) {
    for member in &view.declarations {
        let Some(name) = view.identifier(member) else { continue };
        let is_affordable = !view.is_in_large_class(member) && !view.has_more_mentions(member, MAX_MENTIONS);
        if is_affordable && is_liftable(view, member) && !has_generic_shared_array(view, member) {
            edits.push(lifting(view, member, name));
        }
    }
}

/// Makes an `operator()` or `operator[]` a plain function, which the calls that may mean it then call. Such an
/// operator is often all that keeps a library's class of views or vectors alive.
pub fn lift_operator(view: &View, edits: &mut Vec<Edit>) {
    for operator in view.of_form(Form::Function).filter(|function| function.is_operator(view)) {
        let Some(name) = operator.name else { continue };
        let Some(class) = view.class_of(operator) else { continue };
        let (bracket, stem) = match view.at(name + 1) {
            "(" => ("(", "call"),
            "[" => ("[", "element"),
            _ => continue,
        };
        let parameters = Parameter::list_if_any(view, operator.parameters);
        let mut calls = calls_of_objects(view, bracket);
        calls.retain(|call| {
            !class.span.contains(&call.name) && accepts(&parameters, view.items(call.arguments).len())
        });
        if calls.is_empty() || calls.len() > MAX_OPERATOR_CALLS || !is_liftable(view, operator) {
            continue;
        }
        let new_name = view.unused_name(stem);
        let mut lifted = Edit::removing(operator.span.clone());
        lifted.insert(view.outermost(class).span.start, free_standing(view, operator, name, &new_name));
        edits.push(calling(view, lifted.clone(), &calls, &new_name));
        if calls.len() > 1 {
            edits.extend(calls.chunks(1).map(|call| calling(view, lifted.clone(), call, &new_name)));
        }
    }
}

/// Adds to an edit that these calls of objects become calls of a function.
fn calling(view: &View, mut edit: Edit, calls: &[Call], function: &str) -> Edit {
    for call in calls {
        let arguments = view.copy(view.inside(call.arguments));
        edit.replace(call.span.clone(), [tokens(function), parenthesised(arguments)].concat());
    }
    edit
}

fn is_liftable(view: &View, declaration: &Declaration) -> bool {
    let is_member = view.class_of(declaration).is_some() || !declaration.qualifier(view).is_empty();
    let can_stand_alone = match declaration.form {
        Form::Function => {
            // A function that is defined elsewhere is lifted there. A constructor has no return type, and stays.
            let is_defined_elsewhere = declaration.body.is_none()
                && view.family(declaration).iter().any(|other| other.body.is_some());
            !is_defined_elsewhere && declaration.leading_type(view).is_some()
        }
        Form::Class | Form::Enum | Form::Alias => true,
        _ => declaration.says(view, "static"),
    };
    is_member && can_stand_alone
}

fn lifting(view: &View, member: &Declaration, name: usize) -> Edit {
    let old_name = view.text(name);
    let new_name =
        if view.is_reserved(old_name) { view.unused_name(&format!("{old_name}_")) } else { old_name };
    let mut edit = Edit::default();
    for at in view.uses_of(member) {
        if !member.span.contains(&at) {
            edit.replace(view.access_start(at)..at + 1, tokens(&new_name));
        }
    }
    let lifted = free_standing(view, member, name, &new_name);
    if let Some(class) = view.class_of(member) {
        edit.insert(view.outermost(class).span.start, lifted);
        // The sweep would keep a class that nothing uses, because it was a root while it had this member.
        let is_left_unused = class.children.len() == 1 && view.uses_of(class).is_empty();
        edit.remove(if is_left_unused { class.span.clone() } else { member.span.clone() });
    } else {
        // The member is defined outside its class. It stays where it is, and its declaration goes.
        edit.replace(member.span.clone(), lifted);
        for declaration in view.family(member).into_iter().filter(|declaration| declaration.body.is_none()) {
            edit.remove(declaration.span.clone());
        }
    }
    edit
}

/// The text of a member as it would stand in a namespace. The fields that it uses become global variables,
/// and the template parameters of its class get guessed values.
fn free_standing(view: &View, member: &Declaration, name: usize, new_name: &str) -> Vec<Token> {
    let name_end = member.parameters.filter(|_| member.is_operator(view)).unwrap_or(name + 1);
    let mut edit = Edit::replacing(member.qualifier(view).start..name_end, tokens(new_name));
    let mut bindings = Bindings::default();
    if let Some(class) = view.class_of(member) {
        bindings.guess_template(view, class.template);
    } else if member.template.is_some() {
        // A member that is defined outside a class template starts with the header of that class.
        let class_header = member.span.start + 1;
        edit.remove(member.span.start..view.skip(class_header));
        bindings.guess_template(view, Some(class_header));
    }
    bindings.put_into(view, member.span.clone(), &mut edit);
    remove_member_specifiers(view, member, name, &mut edit);

    let memory_space = if member.runs_on_device(view) { "\n__device__" } else { "" };
    let mut text = Vec::new();
    for field in fields_used(view, member, &bindings) {
        text.extend([tokens(memory_space), field, tokens(";")].concat());
    }
    text.extend(edit.applied_within(&view.tokens, member.span.clone()));
    text
}

/// Removes the words that only a member may have, or that mean something else outside a class.
fn remove_member_specifiers(view: &View, member: &Declaration, name: usize, edit: &mut Edit) {
    let head_end = member.body.unwrap_or(member.span.end);
    let after_parameters = member.parameters.map_or(0..0, |open| view.skip(open)..head_end);
    for at in view.top_level(member.head..after_parameters.end.max(name)) {
        let is_specifier = matches!(view.at(at), "static" | "virtual" | "friend" | "override" | "final");
        let qualifies_this = view.at(at) == "const" && after_parameters.contains(&at);
        if is_specifier || qualifies_this {
            edit.remove(at..at + 1);
        }
    }
}

/// The fields that a member function uses, each as `Type name`. An array becomes a pointer.
pub fn fields_used(view: &View, function: &Declaration, bindings: &Bindings) -> Vec<Vec<Token>> {
    let Some(class) = view.class_of(function).or_else(|| class_in_qualifier(view, function)) else {
        return Vec::new();
    };
    let mut used = Vec::new();
    for field in view.fields(class) {
        for name in field.names() {
            if view.plain_uses_in(view.text(name), function.span.clone()).next().is_none() {
                continue;
            }
            let Some(field_type) = field.leading_type(view) else { continue };
            let pointer = tokens(if view.at(name + 1) == "[" { "*" } else { "" });
            used.push([bindings.applied(view, field_type), pointer, view.copy_token(name)].concat());
        }
    }
    used
}

/// The definition of `S`, for a function that is defined as `S::f`.
pub fn class_in_qualifier<'a>(view: &View<'a>, function: &Declaration) -> Option<&'a Declaration> {
    let class_name = function.qualifier(view).find(|&at| view.is_name(at))?;
    view.editable(view.text(class_name)).find(|class| class.body.is_some())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::offers;

    #[test]
    fn a_method_becomes_a_function() {
        offers(
            lift,
            "template <int N> struct S { int n; __device__ int get() const { return n + N; } }; int x = s.get();",
            "__device__ int n; __device__ int get() { return n + 0; } template <int N> struct S { int n; }; int x = get();",
        );
        offers(
            lift,
            "template <class T> struct S { void f(); }; template <class T> void S<T>::f() { T t; }",
            "template <class T> struct S {}; void f() { int t; }",
        );
    }

    #[test]
    fn a_method_that_is_never_defined_becomes_a_declaration() {
        offers(lift, "struct S { int get() const; }; int x = s.get();", "int get(); int x = get();");
    }

    #[test]
    fn an_emptied_class_goes_unless_it_is_used() {
        offers(lift, "struct S { void f(auto) {} };", "void f(auto) {}");
        offers(lift, "struct S { void f(auto) {} }; S s;", "void f(auto) {} struct S {}; S s;");
    }

    #[test]
    fn an_operator_becomes_a_function() {
        offers(
            lift_operator,
            "struct V { int *p; int &operator()(int i, int j) const { return p[i]; } }; void k(V v) { v(1, 2) = 0; }",
            "int *p; int &call(int i, int j) { return p[i]; } struct V { int *p; }; void k(V v) { call(1, 2) = 0; }",
        );
    }

    #[test]
    fn one_of_two_subscripts_may_mean_the_operator() {
        offers(
            lift_operator,
            "struct V { int operator[](int); }; void k(W w) { V()[0]; w[1]; }",
            "int element(int); struct V {}; void k(W w) { element(0); w[1]; }",
        );
    }
}
