//! Tells apart declarations that only share a spelling.
//!
//! A library has dozens of unrelated things called `get`, `type` or `traits`. A pass that edits one of them
//! should neither count nor change the uses of the others. Where the text does not show which one is meant,
//! a use counts for all that it could mean.

use std::iter::successors;

use ustr::{Ustr, UstrSet};

use super::declared_types::{declared_type, type_name};
use super::locals::{Locals, is_selected};
use crate::lang::Unit;
use crate::lang::cpp::{Declaration, Form};

/// One occurrence of a name that is not a parameter or a local variable.
pub struct Mention {
    pub at: usize,
    meaning: Meaning,
}

/// Which declarations of its name a mention may refer to.
#[derive(Clone, Copy)]
enum Meaning {
    /// Those in a class or namespace of this name. The global namespace has the empty name.
    In(Ustr),
    AnyMember,
    AnyNonMember,
    Anything,
}

/// The class or namespace that a declaration belongs to.
#[derive(Clone, Copy)]
pub struct Home {
    /// `None` if it is not known.
    scope: Option<Ustr>,
    may_be_member: bool,
    may_be_non_member: bool,
}

impl Home {
    pub fn of(unit: &Unit, declaration: &Declaration) -> Self {
        let scope = scopes_around(unit, declaration).next().unwrap_or_default();
        // A constructor shares the mentions of its class, and a friend or an import those of another scope.
        let belongs_elsewhere = declaration.key(unit) == Some(scope)
            || declaration.form == Form::Using
            || declaration.says(unit, "friend");
        if belongs_elsewhere {
            return Self { scope: None, may_be_member: true, may_be_non_member: true };
        }
        let is_in_class = unit.parent(declaration).is_some_and(|parent| parent.form == Form::Class);
        let is_qualified = !declaration.qualifier(unit).is_empty();
        Self {
            scope: Some(scope),
            may_be_member: is_in_class || is_qualified,
            may_be_non_member: !is_in_class,
        }
    }
}

impl Mention {
    /// All mentions of a name, in source order.
    pub fn all(unit: &Unit, locals: &Locals, name: Ustr) -> Vec<Self> {
        let is_function = |declaration: &Declaration| {
            declaration.form == Form::Function && scopes_around(unit, declaration).next() != Some(name)
        };
        let resolver = Resolver {
            unit,
            locals,
            declaring_scopes: declaring_scopes(unit, name),
            names_function: unit.declarations_of(name).any(is_function),
        };
        let mention = |&at: &usize| Some(Self { at, meaning: resolver.meaning(at)? });
        unit.occurrences(name).iter().filter_map(mention).collect()
    }

    /// Whether this mention may refer to a declaration with this home.
    pub fn may_mean(&self, home: Home) -> bool {
        match self.meaning {
            Meaning::In(scope) => home.scope.is_none_or(|own| own == scope),
            Meaning::AnyMember => home.may_be_member,
            Meaning::AnyNonMember => home.may_be_non_member,
            Meaning::Anything => true,
        }
    }
}

/// Resolves the occurrences of one name.
struct Resolver<'a> {
    unit: &'a Unit,
    locals: &'a Locals,
    /// The classes and namespaces that declare the name themselves.
    declaring_scopes: UstrSet,
    /// Whether any function has the name, apart from constructors.
    names_function: bool,
}

impl Resolver<'_> {
    /// Returns `None` for a parameter or a local variable.
    fn meaning(&self, at: usize) -> Option<Meaning> {
        let unit = self.unit;
        let Some(owner) = unit.owner(at) else { return Some(Meaning::Anything) };
        if owner.has_name_at(at) {
            return Some(Home::of(unit, owner).scope.map_or(Meaning::Anything, Meaning::In));
        }
        if is_selected(unit, at) {
            return Some(self.selected(at));
        }
        if unit.outline.declares(at) || self.locals.declaration(unit, at).is_some() {
            return None;
        }
        Some(self.unqualified(owner, at))
    }

    /// The meaning of a name after `::`, `.` or `->`.
    fn selected(&self, at: usize) -> Meaning {
        let unit = self.unit;
        let operator = if unit.before(at) == "template" { at - 2 } else { at - 1 };
        if unit.at(operator) == "::" {
            let last = unit.skip_back(operator);
            let scope = if unit.opens(last, "<") { last.wrapping_sub(1) } else { last };
            return self.within(scope).unwrap_or(Meaning::Anything);
        }
        self.class_of_object(operator).and_then(|class| self.within(class)).unwrap_or(Meaning::AnyMember)
    }

    /// The name of the class of the local variable that stands before a `.` or `->`.
    fn class_of_object(&self, operator: usize) -> Option<usize> {
        let unit = self.unit;
        let object = operator.checked_sub(1)?;
        if !unit.is_name(object) || is_selected(unit, object) {
            return None;
        }
        let object_type = declared_type(unit, self.locals.declaration(unit, object)?)?;
        let is_smart_pointer = unit.at(operator) == "->" && unit.before(object_type.end) != "*";
        if is_smart_pointer { None } else { type_name(unit, object_type) }
    }

    /// The meaning within the class or namespace that is named at `scope`, if that declares the name.
    fn within(&self, scope: usize) -> Option<Meaning> {
        let unit = self.unit;
        let is_known = unit.is_name(scope)
            && self.declaring_scopes.contains(&unit.text(scope))
            && self.locals.declaration(unit, scope).is_none();
        if is_known { Some(Meaning::In(unit.text(scope))) } else { None }
    }

    fn unqualified(&self, owner: &Declaration, at: usize) -> Meaning {
        let unit = self.unit;
        let is_call = self.names_function && unit.at(unit.part_end(at)) == "(";
        for around in successors(Some(owner), |inner| unit.parent(inner)) {
            // The classes of a member that is defined outside them are not followed.
            if !around.qualifier(unit).is_empty() {
                return Meaning::Anything;
            }
            // A call also finds functions in the namespaces of its arguments.
            if around.is_scope() && is_call {
                return Meaning::AnyNonMember;
            }
            let is_inside = around.body.is_some_and(|body| body < at);
            if !is_inside || !(around.is_scope() || around.form == Form::Class) {
                continue;
            }
            if let Some(scope) = around.key(unit).filter(|scope| self.declaring_scopes.contains(scope)) {
                return Meaning::In(scope);
            }
            let may_inherit = around.form == Form::Class && (around.colon.is_some() || around.name.is_none());
            if may_inherit {
                return Meaning::Anything;
            }
        }
        Meaning::AnyNonMember
    }
}

fn declaring_scopes(unit: &Unit, name: Ustr) -> UstrSet {
    let mut declaring = UstrSet::default();
    let mut importing = UstrSet::default();
    for &at in unit.occurrences(name) {
        let Some(declaration) = unit.owner(at).filter(|owner| owner.has_name_at(at)) else { continue };
        if declaration.form == Form::Using {
            importing.extend(unit.parent(declaration).and_then(|parent| parent.key(unit)));
        } else {
            declaring.extend(Home::of(unit, declaration).scope);
        }
    }
    declaring.retain(|scope| !importing.contains(scope));
    declaring
}

/// The names of the classes and namespaces around a declaration, the innermost first. An inline namespace
/// counts as its parent.
fn scopes_around<'a>(unit: &'a Unit, declaration: &'a Declaration) -> impl Iterator<Item = Ustr> + 'a {
    let qualifier = type_name(unit, declaration.qualifier(unit)).map(|at| unit.text(at));
    let parents = successors(unit.parent(declaration), |inner| unit.parent(inner));
    let named_parents = parents.filter_map(|parent| match parent.form {
        Form::Namespace if unit.at(parent.span.start) == "inline" => None,
        // The contents of `namespace a::b` belong to `b`.
        Form::Namespace => parent.names().last().map(|at| unit.text(at)),
        _ => parent.key(unit),
    });
    qualifier.into_iter().chain(named_parents)
}

#[cfg(test)]
mod tests {
    use ustr::ustr;

    use crate::pass::testing::with_view;

    /// Asserts which uses of `x`, counted from 0, may mean its first declaration.
    #[track_caller]
    fn first_declaration_has_uses(source: &str, expected: &[usize]) {
        with_view(source, |view| {
            let all: Vec<usize> = view.uses(ustr("x")).collect();
            let first = view.editable(ustr("x")).next().unwrap();
            let expected: Vec<usize> = expected.iter().map(|&index| all[index]).collect();
            assert_eq!(view.uses_of(first), expected);
        });
    }

    #[test]
    fn a_qualifier_or_an_object_says_which_class_is_meant() {
        first_declaration_has_uses(
            "struct A { int x; }; struct B { int x; int f() { return x; } }; \
             template <class T> void g(A a, B *b, T t, int x) { A::x; B::x; a.x; b->x; t.x; T::x; x; }",
            &[1, 3, 5, 6],
        );
    }

    #[test]
    fn an_inner_declaration_hides_an_outer_one() {
        first_declaration_has_uses(
            "namespace a { int x; int y = x; } namespace b { int x; int y = x; int z = a::x; } int w = s.x;",
            &[0, 2],
        );
    }

    #[test]
    fn inherited_and_imported_names_count() {
        first_declaration_has_uses("struct A { int x; }; struct B : A { int f() { return x; } };", &[0]);
        first_declaration_has_uses(
            "namespace a { void x(A); } namespace b { void x(); int y = x(s); }",
            &[0],
        );
    }
}
