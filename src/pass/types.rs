//! Replaces types by simpler ones.

use ustr::{Ustr, UstrSet};

use super::edits::{keeping, removing_declarations_of};
use super::view::View;
use crate::lang::cpp::{Declaration, Form, Role, keywords};
use crate::lang::{Edit, Span, tokens};

/// How many of a type's template arguments are tried in its place.
const MAX_ARGUMENTS: usize = 3;
/// A type whose name occurs more often than this is not replaced everywhere.
const MAX_MENTIONS: usize = 200;
/// How many declarations of a name are read to tell whether it is a type.
const MAX_DECLARATIONS: usize = 4;

/// Replaces one mention of a type by `int`, `void`, `auto` or one of its own template arguments.
pub fn simplify(view: &View, edits: &mut Vec<Edit>) {
    for span in view.positions.iter().filter_map(|&at| type_at(view, at)) {
        edits.push(Edit::replacing(span.clone(), tokens("int")));
        let is_return_type = is_return_type(view, &span);
        if is_return_type {
            edits.push(Edit::replacing(span.clone(), tokens("void")));
        }
        if span.len() > 1 && (is_return_type || is_initialised_local(view, span.end)) {
            edits.push(Edit::replacing(span.clone(), tokens("auto")));
        }
        let Some(open) = view.find(span.clone(), "<") else { continue };
        let type_arguments =
            view.items(open).into_iter().filter(|argument| starts_type(view, argument.start));
        for argument in type_arguments.take(MAX_ARGUMENTS) {
            edits.push(keeping(span.clone(), argument));
        }
    }
}

/// Replaces every mention of a class, enumeration or alias by an arithmetic type.
pub fn replace_everywhere(view: &View, edits: &mut Vec<Edit>) {
    let mut seen = UstrSet::default();
    for &at in view.positions.iter().filter(|&&at| view.is_name(at) && !view.outline.declares(at)) {
        let name = view.text(at);
        if !seen.insert(name) || view.occurrences(name).len() > MAX_MENTIONS || !names_type(view, at) {
            continue;
        }
        // An alias such as `uint64_t` may stand for any arithmetic type, and which one may matter.
        let is_plain_alias =
            |alias: &Declaration| matches!(alias.form, Form::Alias | Form::Using) && alias.template.is_none();
        let scalars: &[&str] = if view.declarations_of(name).all(is_plain_alias) {
            &["int", "unsigned", "long", "float"]
        } else {
            &["int"]
        };
        for scalar in scalars {
            edits.push(replacing_type(view, name, scalar));
        }
    }
}

fn replacing_type(view: &View, name: Ustr, scalar: &str) -> Edit {
    let mut edit = removing_declarations_of(view, name);
    for at in view.uses(name) {
        let start = view.name_start(at);
        // Without a `typename` before it, `Type::member` is taken to be a value.
        let is_member_value = view.at(view.part_end(at)) == "::" && view.at(start) != "typename";
        edit.replace(start..view.name_end(at), tokens(if is_member_value { "0" } else { scalar }));
    }
    edit
}

/// The type whose name starts here, with its qualifier and template arguments. Built-in types do not count.
fn type_at(view: &View, at: usize) -> Option<Span> {
    let has_keyword = matches!(view.at(at), "typename" | "decltype");
    if !(view.is_name(at) || has_keyword) || view.name_start(at) != at {
        return None;
    }
    let declares_parameter = view.at(at) == "typename" && view.outline.declares(at + 1);
    if view.outline.declares(at) || view.is_selected(at) || declares_parameter {
        return None;
    }
    let span = at..view.name_end(at);
    let declared_name = view.owner(at).and_then(|owner| owner.name);
    if declared_name.is_some_and(|name| span.contains(&name)) {
        return None;
    }
    let last_name = view.top_level(span.clone()).filter(|&part| view.is_name(part)).last();
    let is_type = has_keyword
        || view.outline.declares(span.end)
        || last_name.is_some_and(|name| names_type(view, name));
    is_type.then_some(span)
}

fn starts_type(view: &View, at: usize) -> bool {
    type_at(view, at).is_some() || keywords::is_type(view.at(at)) || keywords::is_qualifier(view.at(at))
}

/// Whether the name at a position is declared as a type.
fn names_type(view: &View, at: usize) -> bool {
    if let Some(local) = view.local_declaration(at) {
        return matches!(view.before(local), "class" | "typename" | "using");
    }
    let mut declarations = view.declarations_of(view.text(at)).take(MAX_DECLARATIONS);
    declarations.any(|declaration| matches!(declaration.form, Form::Class | Form::Enum | Form::Alias))
}

/// Whether a span stands between a function's template header and its name.
fn is_return_type(view: &View, span: &Span) -> bool {
    let Some(owner) = view.owner(span.start) else { return false };
    owner.form == Form::Function
        && owner.head <= span.start
        && owner.name.is_some_and(|name| span.end <= name)
}

/// Whether a statement declares the name at a position with `=`, so that `auto` could deduce its type.
fn is_initialised_local(view: &View, name: usize) -> bool {
    view.outline.declares(name)
        && view.at(name + 1) == "="
        && view.statement_at(name).is_some_and(|statement| statement.role == Role::Declares(name))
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
