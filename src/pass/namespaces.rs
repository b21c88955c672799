//! Moves the contents of namespaces, and of `extern "C"` blocks, into their parents.

use ustr::{Ustr, UstrSet};

use super::edits::replace_each;
use super::view::View;
use crate::lang::cpp::{Declaration, Form};
use crate::lang::{Edit, Span, tokens};

/// A unit with more tokens than this keeps its namespaces until it has shrunk.
const LARGEST_UNIT: usize = 20_000;

/// Flattens each namespace, with all the places that open it, and then all namespaces at once.
pub fn flatten(view: &View, edits: &mut Vec<Edit>) {
    if view.size() > LARGEST_UNIT {
        return;
    }
    let is_editable_scope = |scope: &&Declaration| scope.is_scope() && !view.is_prelude(scope.span.start);
    let scopes: Vec<_> = view.outline.declarations.iter().filter(is_editable_scope).collect();
    let mut seen = UstrSet::default();
    for scope in &scopes {
        let Some(name) = scope.key(view) else {
            edits.push(flattening(view, &[scope]));
            continue;
        };
        if seen.insert(name) {
            let has_name = |other: &&Declaration| other.names().any(|at| view.text(at) == name);
            let openings: Vec<_> = scopes.iter().copied().filter(has_name).collect();
            let mut edit = flattening(view, &openings);
            rename_clashing_members(view, name, &openings, &mut edit);
            edits.push(edit);
        }
    }
    if scopes.len() > 1 {
        edits.push(flattening(view, &scopes));
    }
}

fn flattening(view: &View, scopes: &[&Declaration]) -> Edit {
    let mut edit = Edit::default();
    let mut namespaces = UstrSet::default();
    let mut moved = UstrSet::default();
    for scope in scopes {
        let Some(body) = scope.body else { continue };
        edit.remove(scope.span.start..body + 1);
        edit.remove(scope.span.end - 1..scope.span.end);
        namespaces.extend(scope.names().map(|at| view.text(at)));
        for member in view.members(scope) {
            moved.extend(member.names().map(|at| view.text(at)));
            // `using ::size_t;` would now name itself.
            if member.form == Form::Using && view.at(member.head + 1) == "::" {
                edit.remove(member.span.clone());
            }
            if let Some(arguments) = arguments_of_stranded_specialisation(view, member) {
                edit.remove(arguments);
            }
        }
    }
    // An alias of a namespace goes with it.
    for alias in
        view.outline.declarations.iter().filter(|declaration| declaration.form == Form::NamespaceAlias)
    {
        if !view.is_prelude(alias.span.start) && namespaces.contains(&view.text(alias.span.end - 2)) {
            edit.remove(alias.span.clone());
            namespaces.extend(alias.key(view));
        }
    }
    for &namespace in &namespaces {
        remove_mentions(view, namespace, &moved, &mut edit);
    }
    for name in moved {
        rename_if_reserved(view, name, &mut edit);
    }
    edit
}

/// The `<A, B>` of a partial specialisation whose template only the prelude declares, as it does `std::tuple`.
/// That declaration cannot leave its namespace, so the specialisation must become a template of its own.
fn arguments_of_stranded_specialisation(view: &View, member: &Declaration) -> Option<Span> {
    let arguments = member.specialises(view)?;
    let is_partial = !view.inside(member.template?).is_empty();
    let is_stranded = member.form == Form::Class && is_partial && view.family(member).len() == 1;
    is_stranded.then(|| view.group(arguments))
}

/// Removes each `namespace::`, and each `using` that imports the namespace or one of its members.
fn remove_mentions(view: &View, namespace: Ustr, moved: &UstrSet, edit: &mut Edit) {
    let is_shared_with_prelude = occurs_in_prelude(view, namespace);
    for at in view.uses(namespace) {
        // The prelude's part of a namespace such as `std` stays in it, and so keeps its qualifier.
        if is_shared_with_prelude && !moved.contains(&Ustr::from(view.at(at + 2))) {
            continue;
        }
        let is_last_scope = view.at(at + 1) == ";" || view.at(at + 3) == ";";
        if is_last_scope && let Some(import) = import_at(view, at) {
            edit.remove(import);
        } else if view.at(at + 1) == "::" {
            edit.remove(at..at + 2);
        }
    }
}

/// The using-declaration or using-directive around a position.
fn import_at(view: &View, at: usize) -> Option<Span> {
    if let Some(owner) = view.owner(at)
        && matches!(owner.form, Form::UsingNamespace | Form::Using)
    {
        return Some(owner.span.clone());
    }
    let statement = view.statement_at(at)?.span.clone();
    let is_import = view.at(statement.start) == "using" && view.find(statement.clone(), "=").is_none();
    is_import.then_some(statement)
}

/// Renames a declaration that would clash with a global of the prelude once it has left its namespace.
fn rename_if_reserved(view: &View, name: Ustr, edit: &mut Edit) {
    if !view.is_reserved(name) || occurs_in_prelude(view, name) {
        return;
    }
    let is_only_imported = view.editable(name).all(|declaration| declaration.form == Form::Using);
    if !is_only_imported {
        let new_name = tokens(&view.unused_name(&format!("{name}_")));
        replace_each(view.occurrences(name).iter().copied(), &new_name, edit);
    }
}

/// Renames each member whose name the scope around the namespace has too. Libraries often have a function
/// `fold` beside a class `detail::fold`.
fn rename_clashing_members(view: &View, namespace: Ustr, openings: &[&Declaration], edit: &mut Edit) {
    let name_of_scope = |declaration: &Declaration| view.parent(declaration).map(|scope| scope.key(view));
    let mut renamed = UstrSet::default();
    for &opening in openings {
        for member in view.members(opening) {
            let Some(name) = view.identifier(member).map(|at| view.text(at)) else { continue };
            let clashes = |other: &Declaration| {
                let are_overloads = member.form == Form::Function && other.form == Form::Function;
                let is_import = member.form == Form::Using || other.form == Form::Using;
                name_of_scope(other) == name_of_scope(opening) && !are_overloads && !is_import
            };
            if member.is_scope() || !view.editable(name).any(clashes) || !renamed.insert(name) {
                continue;
            }
            let declared_at = view.family(member).into_iter().filter_map(|declaration| declaration.name);
            let new_name = tokens(&view.unused_name(&format!("{namespace}_{name}")));
            let mut uses = view.uses_of(member);
            // Outside the namespace, the bare name means the other declaration.
            uses.retain(|&at| {
                view.is_selected(at) || openings.iter().any(|opening| opening.span.contains(&at))
            });
            replace_each(declared_at.chain(uses), &new_name, edit);
        }
    }
}

fn occurs_in_prelude(view: &View, name: Ustr) -> bool {
    view.occurrences(name).iter().any(|&at| view.is_prelude(at))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::check;

    #[test]
    fn removes_every_opening_qualifier_and_import() {
        check(
            flatten,
            "namespace a { int x; } using namespace a; using a::x; int y = a::x;",
            &["int x; int y = x;"],
        );
    }

    #[test]
    fn a_specialisation_that_leaves_its_template_behind_becomes_one() {
        check(
            flatten,
            "namespace std { template <class A> struct tuple<A> {}; } std::tuple<int> t;",
            &["template <class A> struct tuple {}; tuple<int> t;"],
        );
        check(
            flatten,
            "namespace n { template <class> struct S; template <class A> struct S<A *> {}; }",
            &["template <class> struct S; template <class A> struct S<A *> {};"],
        );
    }

    #[test]
    fn an_alias_goes_with_its_namespace() {
        check(flatten, "namespace a { int x; } namespace b = a; int y = b::x;", &["int x; int y = x;"]);
    }

    #[test]
    fn a_member_whose_name_is_taken_outside_gets_another() {
        check(
            flatten,
            "namespace of { struct fold { fold(); }; } of::fold fold(); void f() { fold(); }",
            &["struct of_fold { of_fold(); }; of_fold fold(); void f() { fold(); }"],
        );
    }

    #[test]
    fn steps_aside_for_a_name_of_the_prelude() {
        check(flatten, "namespace a { struct float2; } a::float2 *p;", &["struct float2_; float2_ *p;"]);
    }
}
