//! Flattens class hierarchies and takes members out of classes.

use ustr::UstrSet;

use super::View;
use super::declarations::colon_item;
use super::substitute::Bindings;
use crate::lang::cpp::{Declaration, Form};
use crate::lang::{Edit, Span, Token, tokens};

/// Copies a base's members into the class, or lets the base stand for the class.
pub fn merge_base(view: &View, edits: &mut Vec<Edit>) {
    for class in view.of_form(Form::Class) {
        let (Some(colon), Some(body), Some(name)) = (class.colon, class.body, class.name) else { continue };
        for item in view.split(colon + 1..body, ",") {
            let Some(base_name) = view.top_level(item.clone()).filter(|&at| view.is_name(at)).last() else {
                continue;
            };
            let arguments = Some(base_name + 1).filter(|&open| view.opens(open, "<"));
            let bases = view
                .declarations_of(view.text(base_name))
                .filter(|it| it.form == Form::Class && it.span != class.span);
            let bases = bases.filter(|it| it.body.is_some()).take(3);
            for base in bases.filter(|it| view.has_room(base_name, 0..view.len(), it.span.len())) {
                let mut bindings = Bindings::default();
                bindings.bind_template(view, base, arguments);
                let mut edit = Edit::default();
                let inherited =
                    base.colon.zip(base.body).map(|(colon, body)| bindings.applied(view, colon + 1..body));
                match inherited {
                    Some(bases) => edit.replace(item.clone(), bases),
                    None => {
                        colon_item(view, class, item.start).into_iter().for_each(|span| edit.remove(span))
                    }
                }
                let own: UstrSet = view.members(class).filter_map(|it| it.key(view)).collect();
                let is_hidden = |member: &Declaration| {
                    member.key(view) == base.key(view)
                        || member.key(view).is_some_and(|key| own.contains(&key))
                };
                let members = view.members(base).filter(|it| it.form != Form::Access && !is_hidden(it));
                edit.insert(
                    body + 1,
                    members.flat_map(|it| bindings.applied(view, it.span.clone())).collect(),
                );
                for at in view.uses_in(view.text(base_name), view.inside(body)) {
                    edit.remove(view.owner(at).and_then(|it| colon_item(view, it, at)).unwrap_or_default());
                }
                edits.push(edit);
            }
            if class.specialises(view).is_none() && !view.is_crowded(name) {
                edits.push(replacing_class(view, class, name, view.name_start(base_name)..item.end));
            }
        }
    }
}

/// Replaces a class that has one field by that field.
pub fn unwrap(view: &View, edits: &mut Vec<Edit>) {
    for class in view.of_form(Form::Class).filter(|it| it.specialises(view).is_none()) {
        let fields: Vec<_> =
            view.members(class).filter(|it| it.form == Form::Variable && !it.says(view, "static")).collect();
        let ([field], Some(name)) = (&fields[..], class.name) else { continue };
        let (Some(field_type), Some(field_name)) = (field.leading_type(view), field.key(view)) else {
            continue;
        };
        if view.is_crowded(name) || field.name.is_some_and(|name| view.is_crowded(name)) {
            continue;
        }
        let mut edit = replacing_class(view, class, name, field_type);
        for at in view.uses(field_name) {
            match view.before(at) {
                "." => edit.remove(at - 1..at + 1),
                "->" => edit.replace(at - 1..at + 1, tokens("[0]")),
                _ => {}
            }
        }
        edits.push(edit);
    }
}

/// Makes a member function, type or constant a declaration of the namespace.
pub fn lift_member(view: &View, edits: &mut Vec<Edit>) {
    for member in view.declarations.iter().filter(|it| !view.is_in_large_class(it)) {
        let Some(name) =
            member.name.filter(|&at| view.is_name(at) && view.occurrences(view.text(at)).len() < 40)
        else {
            continue;
        };
        let class = view.class_of(member);
        let is_liftable = match member.form {
            Form::Function => member.body.is_some() && member.leading_type(view).is_some(),
            Form::Class | Form::Enum | Form::Alias => true,
            _ => member.says(view, "static"),
        };
        if !is_liftable || (class.is_none() && member.qualifier(view).is_empty()) {
            continue;
        }
        let new_name = if view.is_reserved(view.text(name)) {
            view.unused_name(&format!("{}_", view.at(name)))
        } else {
            view.text(name)
        };
        let mut edit = Edit::default();
        for at in view
            .uses(view.text(name))
            .filter(|&at| !member.span.contains(&at) && view.local_declaration(at).is_none())
        {
            edit.replace(view.access_start(at)..at + 1, tokens(&new_name));
        }
        let lifted = free_standing(view, member, class, name, &new_name);
        match class {
            Some(class) => {
                edit.insert(view.outermost(class).span.start, lifted);
                edit.remove(member.span.clone());
            }
            None => {
                edit.replace(member.span.clone(), lifted);
                view.editable(view.text(name))
                    .filter(|it| it.body.is_none())
                    .for_each(|it| edit.remove(it.span.clone()));
            }
        }
        edits.push(edit);
    }
}

/// The fields that a member function uses, each as `Type name`.
pub fn fields_used(view: &View, function: &Declaration, bindings: &Bindings) -> Vec<Vec<Token>> {
    let outside = || {
        view.editable(view.text(function.qualifier(view).find(|&at| view.is_name(at))?))
            .find(|it| it.body.is_some())
    };
    let Some(class) = view.class_of(function).or_else(outside) else { return Vec::new() };
    let mut used = Vec::new();
    for field in view.members(class).filter(|it| it.form == Form::Variable && !it.says(view, "static")) {
        for name in field
            .names()
            .filter(|&name| view.plain_uses_in(view.text(name), function.span.clone()).next().is_some())
        {
            let pointer = tokens(if view.at(name + 1) == "[" { "*" } else { "" });
            used.extend(
                field
                    .leading_type(view)
                    .map(|span| [bindings.applied(view, span), pointer, view.copy(name..name + 1)].concat()),
            );
        }
    }
    used
}

fn free_standing(
    view: &View,
    member: &Declaration,
    class: Option<&Declaration>,
    name: usize,
    new_name: &str,
) -> Vec<Token> {
    let mut bindings = Bindings::default();
    let mut edit = Edit::replacing(member.qualifier(view).start..name + 1, tokens(new_name));
    let class_header = match class {
        Some(class) => class.template,
        None => member
            .template
            .map(|_| member.span.start + 1)
            .inspect(|&open| edit.remove(open - 1..view.skip(open))),
    };
    bindings.guess_template(view, class_header);
    bindings.put_into(view, member.span.clone(), &mut edit);
    let tail = member.parameters.zip(member.body).map_or(0..0, |(open, body)| view.skip(open)..body);
    let is_for_members = |&at: &usize| {
        matches!(view.at(at), "static" | "virtual" | "friend" | "override" | "final")
            || (tail.contains(&at) && view.at(at) == "const")
    };
    view.top_level(member.head..tail.end.max(name))
        .filter(is_for_members)
        .for_each(|at| edit.remove(at..at + 1));
    let space = if member.runs_on_device(view) { "\n__device__" } else { "" };
    let fields = fields_used(view, member, &bindings)
        .into_iter()
        .flat_map(|field| [tokens(space), field, tokens(";")].concat());
    fields.chain(edit.applied_within(&view.tokens, member.span.clone())).collect()
}

/// Removes a class and writes `meaning`, with the class's parameters filled in, at each use.
fn replacing_class(view: &View, class: &Declaration, name: usize, meaning: Span) -> Edit {
    let mut edit = Edit::default();
    view.editable(view.text(name)).for_each(|it| edit.remove(it.span.clone()));
    for at in view.uses(view.text(name)) {
        let mut bindings = Bindings::default();
        bindings.bind_template(view, class, Some(at + 1).filter(|&open| view.opens(open, "<")));
        edit.replace(view.name_start(at)..view.part_end(at), bindings.applied(view, meaning.clone()));
    }
    edit
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::{check, offers};

    #[test]
    fn a_base_is_merged_or_takes_over() {
        let base = "template <class T> struct B { T b; };";
        check(
            merge_base,
            &format!("{base} struct D : B<int> {{ int d; }}; D x;"),
            &[&format!("{base} struct D {{ int b; int d; }}; D x;"), &format!("{base} B<int> x;")],
        );
    }

    #[test]
    fn a_wrapper_becomes_its_field() {
        check(
            unwrap,
            "template <class T> struct W { T v; }; int f(W<int> w) { return w.v; }",
            &["int f(int w) { return w; }"],
        );
    }

    #[test]
    fn a_method_becomes_a_function() {
        offers(
            lift_member,
            "template <int N> struct S { int n; __device__ int get() const { return n + N; } }; int x = s.get();",
            "__device__ int n; __device__ int get() { return n + 0; } template <int N> struct S { int n; }; int x = get();",
        );
        offers(
            lift_member,
            "template <class T> struct S { void f(); }; template <class T> void S<T>::f() { T t; }",
            "template <class T> struct S {}; void f() { int t; }",
        );
    }
}
