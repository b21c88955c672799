//! The declarations that are needed although no name in the text refers to them.

use ustr::Ustr;

use super::names::{GroupId, Place};
use super::{Declaration, DeclarationId, Form, Names, Parsed};
use crate::lang::Kind;

/// An explicit instantiation of a class looks at the members of at most this many classes of that name.
const MAX_SPECIALISATIONS: usize = 200;

/// Whether a declaration takes effect without its name being spelled, as a constructor or a field does.
pub fn is_used_implicitly(source: &Parsed, declaration: &Declaration) -> bool {
    let is_implicit_operator = is_implicit_operator(source, declaration);
    let Some(class) = source.enclosing_class(declaration) else {
        let is_free_operator = is_implicit_operator && declaration.qualifier(source).is_empty();
        return is_free_operator || declaration.form == Form::UsingNamespace;
    };
    match declaration.form {
        Form::Function => {
            let is_constructor_or_destructor =
                declaration.key(source) == source.declaration(class).key(source);
            is_implicit_operator
                || is_constructor_or_destructor
                || declaration.says_any(source, &["virtual", "override", "final"])
        }
        // A field decides the layout of its class.
        Form::Variable => !declaration.says(source, "static"),
        // An anonymous union and `struct Inner {} field;` are fields too.
        Form::Class => {
            declaration.name.is_none()
                || !declaration.other_names.is_empty()
                || declaration.says(source, "friend")
        }
        Form::Using => is_implicit_operator || inherits_constructors(source, declaration),
        Form::Access | Form::Directive => true,
        _ => false,
    }
}

/// The groups that a declaration needs without naming them.
pub fn companions(source: &Parsed, names: &Names, id: DeclarationId) -> Vec<GroupId> {
    let declaration = source.declaration(id);
    let Some(name) = declaration.key(source) else { return Vec::new() };
    let mut groups = Vec::new();
    let mut add = |place: Place| groups.extend(names.group(place, name));
    if let Some(class) = source.enclosing_class(declaration) {
        // A member needs its definition outside the class, and a virtual function needs its overriders.
        if let Some(class_name) = source.declaration(class).key(source) {
            add(Place::Outside(class_name));
        }
        if declaration.says(source, "virtual") {
            add(Place::AnyClass);
        } else if declaration.body.is_some() {
            add(Place::Friends);
        }
        return groups;
    }
    match declaration.form {
        // A later opening of a namespace needs the first, which may be the one that says `inline`.
        Form::Namespace => add(Place::Namespace(names.namespace_around(declaration))),
        Form::Function => add(Place::Friends),
        // A class needs its other declarations, such as the primary template of a specialisation.
        Form::Class | Form::Enum => add(Place::Namespace(names.home(id))),
        Form::Instantiation if declaration.parameters.is_none() => return members_of(source, names, name),
        _ => {}
    }
    groups
}

/// The explicit instantiation of a class instantiates all of its members.
fn members_of(source: &Parsed, names: &Names, class_name: Ustr) -> Vec<GroupId> {
    let mut groups = Vec::new();
    for class in source.declarations_of(class_name).take(MAX_SPECIALISATIONS) {
        for &member in &class.children {
            if let Some(name) = source.declaration(member).key(source) {
                groups.extend(names.group(Place::AnyClass, name));
            }
        }
    }
    groups
}

/// Whether it is an operator whose calls cannot be recognised by its symbol: a conversion, an operator
/// whose symbol has other meanings, or a comparison from which the compiler derives others.
fn is_implicit_operator(source: &Parsed, declaration: &Declaration) -> bool {
    let Some(name) = declaration.name else { return false };
    if source.at(name) != "operator" {
        return false;
    }
    match source.at(name + 1) {
        "new" | "delete" => false,
        "(" | "[" | "=" | "," | "==" | "<=>" => true,
        symbol => symbol == "::" || matches!(source.kind(name + 1), Some(Kind::Name | Kind::Keyword)),
    }
}

/// Recognises `using Base::Base;`.
fn inherits_constructors(source: &Parsed, using: &Declaration) -> bool {
    using.name.is_some_and(|name| source.mentions(using.head..name, source.at(name)))
}
