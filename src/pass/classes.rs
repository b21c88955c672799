//! Flattens class hierarchies, and removes classes that only wrap something else.

use ustr::UstrSet;

use super::edits::{base_or_initialiser, removing_declarations_of};
use super::substitute::Bindings;
use super::view::View;
use crate::lang::cpp::{Declaration, Form};
use crate::lang::{Edit, Span, tokens};

/// How many definitions of a base's name are tried. A template has one for each specialisation.
const MAX_DEFINITIONS: usize = 3;

/// Copies a base's members into the derived class, or uses the base wherever the derived class was used.
pub fn merge_base(view: &View, edits: &mut Vec<Edit>) {
    for class in view.of_form(Form::Class) {
        let Some(colon) = class.colon else { continue };
        let Some(body) = class.body else { continue };
        let Some(name) = class.name else { continue };
        for item in view.split(colon + 1..body, ",") {
            let Some(base_name) = view.top_level(item.clone()).filter(|&at| view.is_name(at)).last() else {
                continue;
            };
            let definitions = view
                .declarations_of(view.text(base_name))
                .filter(|base| base.form == Form::Class && base.body.is_some() && base.span != class.span);
            for base in definitions.take(MAX_DEFINITIONS) {
                if view.has_room(base_name, 0..view.len(), base.span.len()) {
                    edits.extend(merging(view, class, base, item.clone(), base_name));
                }
            }
            if class.specialises(view).is_none() && !view.is_crowded(name) {
                edits.push(replacing_class(view, class, name, view.name_start(base_name)..item.end));
            }
        }
    }
}

/// Copies the members of `base` into `class`. `item` is the entry in the list of bases that names it.
fn merging(
    view: &View,
    class: &Declaration,
    base: &Declaration,
    item: Span,
    base_name: usize,
) -> Option<Edit> {
    let body = class.body?;
    let bindings = Bindings::at_use(view, base, base_name);
    let mut edit = Edit::default();

    // The base's own bases take its place in the list.
    if let Some(colon) = base.colon {
        edit.replace(item, bindings.applied(view, colon + 1..base.body?));
    } else if let Some(entry) = base_or_initialiser(view, class, item.start) {
        edit.remove(entry);
    }

    let own_names: UstrSet = view.members(class).filter_map(|member| member.key(view)).collect();
    let mut inherited = Vec::new();
    for member in view.members(base) {
        let is_hidden = member.key(view).is_some_and(|name| own_names.contains(&name));
        if member.form != Form::Access && !view.is_constructor(member) && !is_hidden {
            inherited.extend(bindings.applied(view, member.span.clone()));
        }
    }
    edit.insert(body + 1, inherited);

    // The constructors of the class can no longer call those of the base.
    for at in view.uses_in(view.text(base_name), view.inside(body)) {
        if let Some(initialiser) = view.owner(at).and_then(|owner| base_or_initialiser(view, owner, at)) {
            edit.remove(initialiser);
        }
    }
    Some(edit)
}

/// Replaces a class that has one field by the type of that field.
pub fn unwrap(view: &View, edits: &mut Vec<Edit>) {
    for class in view.of_form(Form::Class) {
        if class.specialises(view).is_none() {
            edits.extend(unwrapping(view, class));
        }
    }
}

fn unwrapping(view: &View, class: &Declaration) -> Option<Edit> {
    let name = class.name?;
    let fields: Vec<_> = view.fields(class).collect();
    let [field] = fields[..] else { return None };
    let field_type = field.leading_type(view)?;
    if view.is_crowded(name) || view.is_crowded(field.name?) {
        return None;
    }
    let mut edit = replacing_class(view, class, name, field_type);
    for at in view.uses(field.key(view)?) {
        match view.before(at) {
            "." => edit.remove(at - 1..at + 1),
            "->" => edit.replace(at - 1..at + 1, tokens("[0]")),
            _ => {}
        }
    }
    Some(edit)
}

/// Removes a class. Each use of it becomes `meaning`, with that use's template arguments filled in.
fn replacing_class(view: &View, class: &Declaration, name: usize, meaning: Span) -> Edit {
    let mut edit = removing_declarations_of(view, view.text(name));
    for at in view.uses(view.text(name)) {
        let value = Bindings::at_use(view, class, at).applied(view, meaning.clone());
        edit.replace(view.qualified_name(at), value);
    }
    edit
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::check;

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
}
