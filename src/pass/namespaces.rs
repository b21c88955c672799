//! Moves the contents of namespaces into their parents.

use ustr::{Ustr, UstrSet};

use super::View;
use crate::lang::cpp::{Declaration, Form};
use crate::lang::{Edit, tokens};

pub fn flatten(view: &View, edits: &mut Vec<Edit>) {
    let scopes =
        view.outline.declarations.iter().filter(|it| it.is_scope() && !view.is_prelude(it.span.start));
    let scopes: Vec<_> = scopes.collect();
    if view.size() > 20_000 {
        return;
    }
    let mut seen = UstrSet::default();
    for scope in &scopes {
        match scope.key(view) {
            Some(name) if !seen.insert(name) => {}
            Some(name) => {
                let is_same = |other: &&Declaration| other.names().any(|at| view.text(at) == name);
                edits.push(flattening(view, &scopes.iter().copied().filter(is_same).collect::<Vec<_>>()));
            }
            None => edits.push(flattening(view, &[scope])),
        }
    }
    if scopes.len() > 1 {
        edits.push(flattening(view, &scopes));
    }
}

fn flattening(view: &View, scopes: &[&Declaration]) -> Edit {
    let mut edit = Edit::default();
    let (mut names, mut moved) = (UstrSet::default(), UstrSet::default());
    for scope in scopes {
        let Some(body) = scope.body else { continue };
        edit.remove(scope.span.start..body + 1);
        edit.remove(scope.span.end - 1..scope.span.end);
        names.extend(scope.names().map(|at| view.text(at)));
        for member in view.members(scope) {
            moved.extend(member.names().map(|at| view.text(at)));
            // `using ::size_t;` would now name itself.
            if member.form == Form::Using && view.at(member.head + 1) == "::" {
                edit.remove(member.span.clone());
            }
        }
    }
    for &name in &names {
        let is_shared_with_prelude = view.occurrences(name).iter().any(|&at| view.is_prelude(at));
        for at in view.uses(name) {
            let declaration =
                view.owner(at).filter(|it| matches!(it.form, Form::UsingNamespace | Form::Using));
            let statement = view
                .statement_at(at)
                .filter(|it| view.at(it.span.start) == "using" && view.find(it.span.clone(), "=").is_none());
            let import = declaration.map(|it| &it.span).or(statement.map(|it| &it.span));
            let is_last_scope = view.at(at + 1) == ";" || view.at(at + 3) == ";";
            if is_shared_with_prelude && !moved.contains(&Ustr::from(view.at(at + 2))) {
                continue;
            }
            match import.filter(|_| is_last_scope) {
                Some(span) => edit.remove(span.clone()),
                None if view.at(at + 1) == "::" => edit.remove(at..at + 2),
                None => {}
            }
        }
    }
    for name in moved.into_iter().filter(|&name| view.is_reserved(name)) {
        let is_import = view.editable(name).all(|it| it.form == Form::Using);
        if !is_import && !view.occurrences(name).iter().any(|&at| view.is_prelude(at)) {
            let renamed = tokens(&view.unused_name(&format!("{name}_")));
            view.occurrences(name).iter().for_each(|&at| edit.replace(at..at + 1, renamed.clone()));
        }
    }
    edit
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
    fn steps_aside_for_a_name_of_the_prelude() {
        check(flatten, "namespace a { struct float2; } a::float2 *p;", &["struct float2_; float2_ *p;"]);
    }
}
