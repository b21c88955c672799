//! Replaces types by simpler ones.

use ustr::UstrSet;

use super::View;
use super::statements::keeping;
use crate::lang::cpp::{Form, Role, keywords};
use crate::lang::{Edit, Span, tokens};

/// Replaces one mention of a type by `int`, `auto` or one of its own arguments.
pub fn simplify(view: &View, edits: &mut Vec<Edit>) {
    for span in view.positions.iter().filter_map(|&at| type_at(view, at)) {
        let is_result = view.owner(span.start).is_some_and(|it| {
            it.form == Form::Function && it.name.is_some_and(|name| span.end <= name && span.start >= it.head)
        });
        edits.push(Edit::replacing(span.clone(), tokens("int")));
        if is_result {
            edits.push(Edit::replacing(span.clone(), tokens("void")));
        }
        let initialises = view.outline.declares(span.end)
            && view.at(span.end + 1) == "="
            && view.statement_at(span.end).is_some_and(|it| it.role == Role::Declares(span.end));
        if span.len() > 1 && (initialises || is_result) {
            edits.push(Edit::replacing(span.clone(), tokens("auto")));
        }
        let arguments = view.find(span.clone(), "<").map(|open| view.items(open)).unwrap_or_default();
        let is_type = |item: &Span| {
            type_at(view, item.start).is_some()
                || keywords::is_type(view.at(item.start))
                || keywords::is_qualifier(view.at(item.start))
        };
        edits.extend(arguments.into_iter().filter(is_type).take(3).map(|item| keeping(span.clone(), item)));
    }
}

/// Replaces every mention of a class, enumeration or alias by an arithmetic type.
pub fn replace_everywhere(view: &View, edits: &mut Vec<Edit>) {
    let mut seen = UstrSet::default();
    for &at in view.positions.iter().filter(|&&at| view.is_name(at) && !view.outline.declares(at)) {
        let name = view.text(at);
        if !seen.insert(name) || view.occurrences(name).len() > 200 || !is_declared_type(view, at) {
            continue;
        }
        let is_plain_alias = view
            .declarations_of(name)
            .all(|it| matches!(it.form, Form::Alias | Form::Using) && it.template.is_none());
        for scalar in
            ["int", "unsigned", "long", "float"].into_iter().take(if is_plain_alias { 4 } else { 1 })
        {
            let mut edit = Edit::default();
            view.editable(name).for_each(|it| edit.remove(it.span.clone()));
            for at in view.uses(name) {
                let is_member_value =
                    view.at(view.part_end(at)) == "::" && view.at(view.name_start(at)) != "typename";
                edit.replace(
                    view.name_start(at)..view.name_end(at),
                    tokens(if is_member_value { "0" } else { scalar }),
                );
            }
            edits.push(edit);
        }
    }
}

/// The type whose name starts here.
fn type_at(view: &View, at: usize) -> Option<Span> {
    let starts_name =
        (view.is_name(at) || matches!(view.at(at), "typename" | "decltype")) && view.name_start(at) == at;
    if !starts_name
        || view.outline.declares(at)
        || view.is_selected(at)
        || view.outline.declares(at + 1) && view.at(at) == "typename"
    {
        return None;
    }
    let span = at..view.name_end(at);
    let last = view.top_level(span.clone()).filter(|&it| view.is_name(it)).last();
    let is_type = !view.is_name(at)
        || view.outline.declares(span.end)
        || last.is_some_and(|last| is_declared_type(view, last));
    let is_own_name = view.owner(at).is_some_and(|it| it.name.is_some_and(|name| span.contains(&name)));
    (is_type && !is_own_name).then_some(span)
}

fn is_declared_type(view: &View, at: usize) -> bool {
    match view.local_declaration(at) {
        Some(local) => matches!(view.before(local), "class" | "typename" | "using"),
        None => view
            .declarations_of(view.text(at))
            .take(4)
            .any(|it| matches!(it.form, Form::Class | Form::Enum | Form::Alias)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::{check, offers};

    #[test]
    fn drops_enable_if() {
        let enable_if = "template <bool, class> struct enable_if;";
        offers(
            simplify,
            &format!("{enable_if} typename enable_if<a && b, float>::type f();"),
            &format!("{enable_if} float f();"),
        );
    }

    #[test]
    fn a_class_becomes_int_everywhere() {
        check(
            replace_everywhere,
            "namespace n { struct S { int a; }; } n::S f(n::S *);",
            &["namespace n {} int f(int *);"],
        );
    }
}
