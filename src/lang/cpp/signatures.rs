//! Finds the classes that an overload or a specialisation is written for.
//!
//! `void f(const Matrix &)` and `struct trait<Matrix>` can only be chosen in a program that has a `Matrix`.

use super::names::{GroupId, Place};
use super::references::Resolver;
use super::{Declaration, DeclarationId, Form, Names, Parsed};
use crate::lang::Span;

/// A class with more members than this is not taken for a proxy.
const MAX_PROXY_MEMBERS: usize = 8;

/// A name is followed through at most this many aliases to the class behind it.
const MAX_ALIAS_CHAIN: usize = 3;

/// A class that the signature of a declaration names.
pub struct SignatureClass {
    pub group: GroupId,
    /// Whether it is the type of a function's parameter, and not a scope or a template argument.
    pub is_parameter: bool,
}

/// Calls `visit` for each class that decides whether a declaration can ever be chosen, in source order.
pub fn visit_classes(
    source: &Parsed,
    names: &Names,
    id: DeclarationId,
    mut visit: impl FnMut(SignatureClass),
) {
    let declaration = source.declaration(id);
    let spans = signature_spans(source, declaration);
    if spans.is_empty() {
        return;
    }
    let mut resolver = Resolver::new(source, names, id);
    for span in spans {
        resolver.resolve(span, &mut |at, named| {
            // Braces make an `initializer_list` without naming it.
            if source.at(at) != "initializer_list"
                && let Some(group) = class_behind(source, names, named)
            {
                let is_parameter = declaration.parameters.is_some_and(|open| at > open);
                visit(SignatureClass { group, is_parameter });
            }
        });
    }
}

/// Whether a class is a *proxy*: a small one with a converting constructor. An argument can turn into a
/// proxy without the caller naming it, as the `0` of `a < 0` may.
pub fn is_proxy(source: &Parsed, names: &Names, group: GroupId) -> bool {
    names.groups[group].declarations.iter().map(|&id| source.declaration(id)).any(|class| {
        let is_converting_constructor = |member: &Declaration| {
            member.key(source) == class.key(source) && !member.says(source, "explicit")
        };
        class.template.is_none()
            && class.children.len() <= MAX_PROXY_MEMBERS
            && class.children.iter().any(|&member| is_converting_constructor(source.declaration(member)))
    })
}

/// The parts of a declaration that name its scope, its template arguments and the types of its parameters.
fn signature_spans(source: &Parsed, declaration: &Declaration) -> Vec<Span> {
    let mut spans = Vec::new();
    if declaration.form == Form::Class && declaration.says(source, "friend") {
        spans.push(declaration.head..declaration.span.end);
    }
    if declaration.form != Form::Using {
        spans.push(declaration.qualifier(source));
    }
    for list in [declaration.specialises(source), declaration.parameters].into_iter().flatten() {
        for item in source.items(list) {
            let before_default = item.start..source.find(item.clone(), "=").unwrap_or(item.end);
            spans.extend(class_path(source, before_default));
        }
    }
    spans.retain(|span| !span.is_empty());
    spans
}

/// The class that a name in a namespace stands for, directly or through aliases that only forward to it.
fn class_behind(source: &Parsed, names: &Names, mut group: GroupId) -> Option<GroupId> {
    for _ in 0..=MAX_ALIAS_CHAIN {
        if !matches!(names.groups[group].place, Place::Namespace(_)) {
            return None;
        }
        let id = names.groups[group].declarations[0];
        if matches!(source.declaration(id).form, Form::Class | Form::Enum) {
            return Some(group);
        }
        group = alias_target(source, names, id)?;
    }
    None
}

/// What an alias or a using-declaration refers to. There is nothing for any other declaration.
fn alias_target(source: &Parsed, names: &Names, id: DeclarationId) -> Option<GroupId> {
    let alias = source.declaration(id);
    let semicolon = alias.span.end - 1;
    let meaning = match (alias.form, alias.equals) {
        (Form::Alias, Some(equals)) => equals + 1..semicolon,
        (Form::Alias, None) => alias.head + 1..alias.name?,
        (Form::Using, _) => alias.head + 1..semicolon,
        _ => return None,
    };
    let path = class_path(source, meaning)?;
    let mut target = None;
    Resolver::new(source, names, id).resolve(path.clone(), &mut |at, group| {
        let is_last_part = at + 1 == path.end;
        if is_last_part && target.is_none() {
            target = Some(group);
        }
    });
    target
}

/// The qualified name of a type, without its template arguments. A type such as `helper<T>::type` has
/// none, because the template only computes it, and need not be part of the program otherwise.
fn class_path(source: &Parsed, type_span: Span) -> Option<Span> {
    let first_name = source.top_level(type_span.clone()).find(|&at| source.is_name(at))?;
    // In `int count`, the first name is that of the parameter.
    if source.outline.declares(first_name) {
        return None;
    }
    let path = source.name_start(first_name)..source.name_end(first_name).min(type_span.end);
    if source.at(path.start) == "typename" {
        return None;
    }
    match source.find(path.clone(), "<") {
        None => Some(path),
        Some(arguments) if source.skip(arguments) == path.end => Some(path.start..arguments),
        Some(_) => None,
    }
}
