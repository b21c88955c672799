//! What a unit's roots keep alive, and what goes once they no longer do.

use rustc_hash::{FxHashMap, FxHashSet};

use super::marker::Marker;
use super::names::{Place, class_of};
use super::weights::Graph;
use super::{Declaration, DeclarationId, Form};
use crate::lang::{Edit, Span, TokenId, Unit, Zone};

/// Accounts for every declaration of a unit: each is an anchor, an orphan, or needed by one of those.
pub struct Reach {
    /// The marks of declarations that nothing is seen to need. A sweep leaves them alone, as
    /// they are there for a reason that only the compiler knows, or have not been tried yet.
    pub orphans: FxHashSet<TokenId>,
    /// The declarations, nearest to a root first.
    pub order: Vec<DeclarationId>,
    /// Running totals of the tokens that each token stands for.
    totals: Vec<f64>,
}

impl Reach {
    pub fn new(unit: &Unit) -> Self {
        let declarations = &unit.outline.declarations;
        let mut marker = Marker::new(unit);
        marker.mark((0..declarations.len()).filter(|&id| is_anchor(unit, &declarations[id])));
        let mut orphans = FxHashSet::default();
        // Users come after what they use, and a class should be met before its members.
        let mut by_end: Vec<DeclarationId> = (0..declarations.len()).collect();
        by_end.sort_by_key(|&id| std::cmp::Reverse(declarations[id].span.end));
        for id in by_end {
            if !marker.live[id] && !is_filler(unit, &declarations[id]) {
                orphans.insert(declarations[id].mark(unit));
                marker.mark([id]);
            }
        }
        let graph = Graph::new(unit, &marker);
        Self { orphans, order: graph.nearest_first(&marker), totals: graph.totals(unit, &marker) }
    }

    /// An estimate of the tokens that go with a span, counting what only it keeps alive.
    pub fn weight(&self, span: Span) -> f64 {
        self.totals[span.end] - self.totals[span.start]
    }

    pub fn is_orphan(&self, unit: &Unit, declaration: &Declaration) -> bool {
        self.orphans.contains(&declaration.mark(unit))
    }

    pub fn is_root(&self, unit: &Unit, declaration: &Declaration) -> bool {
        is_anchor(unit, declaration) || self.is_orphan(unit, declaration)
    }
}

/// The declarations that given roots need.
pub struct Sweep<'a> {
    unit: &'a Unit,
    marker: Marker<'a>,
}

impl<'a> Sweep<'a> {
    pub fn new(unit: &'a Unit, is_root: impl Fn(&Declaration) -> bool) -> Self {
        let declarations = &unit.outline.declarations;
        let mut marker = Marker::new(unit);
        marker.mark((0..declarations.len()).filter(|&id| is_root(&declarations[id])));
        Self { unit, marker }
    }

    pub fn keeps(&self, id: DeclarationId) -> bool {
        self.marker.live[id]
    }

    pub fn edit(&self) -> Edit {
        let mut edit = Edit::default();
        self.swept().for_each(|declaration| edit.remove(declaration.span.clone()));
        edit
    }

    /// The declarations through whose text one of `targets` is reached, and the targets.
    pub fn leading_to(&self, targets: Vec<DeclarationId>) -> FxHashSet<DeclarationId> {
        let (unit, names) = (self.unit, self.unit.names());
        let mut users = FxHashMap::<DeclarationId, Vec<usize>>::default();
        let mut users_of_group = vec![Vec::new(); names.groups.len()];
        self.marker.uses.iter().for_each(|it| users_of_group[it.group].push(it.user));
        for (index, group) in names.groups.iter().enumerate() {
            let live = group.declarations.iter().filter(|&&id| self.keeps(id));
            live.for_each(|&id| users.entry(id).or_default().push(index));
        }
        let is_own =
            |id: DeclarationId| unit.tokens[unit.outline.declarations[id].span.start].zone == Zone::Own;
        let (mut found, mut pending) = (FxHashSet::default(), targets);
        while let Some(id) = pending.pop() {
            if !found.insert(id) {
                continue;
            }
            for &group in users.get(&id).into_iter().flatten() {
                // A library that uses the same name does not mean the project's function.
                let is_guess = matches!(names.groups[group].place, Place::AnyClass | Place::AnyNamespace);
                let is_possible = |user: &mut DeclarationId| !is_guess || is_own(*user) || !is_own(id);
                pending.extend(users_of_group[group].extract_if(.., is_possible));
            }
            let declaration = &unit.outline.declarations[id];
            if let Some(class) = class_of(unit, declaration) {
                let is_called_unnamed = declaration.key(unit) == unit.outline.declarations[class].key(unit)
                    || declaration.name.is_some_and(|name| unit.at(name) == "operator")
                    || declaration.says(unit, "override")
                    || declaration.says(unit, "virtual");
                pending.extend(is_called_unnamed.then_some(class));
            }
            if let (Some(_), Some(name)) = (names.class_outside(id), declaration.key(unit)) {
                let in_class = names.group(Place::AnyClass, name);
                let members = in_class.into_iter().flat_map(|group| &names.groups[group].declarations);
                pending.extend(members.filter(|&&member| self.keeps(member)));
            }
        }
        found
    }

    /// The dead declarations whose class, if they have one, is alive.
    pub fn swept(&self) -> impl Iterator<Item = &'a Declaration> + '_ {
        let all = self.unit.outline.declarations.iter().enumerate();
        let dead = all.filter(|(id, _)| !self.keeps(*id)).map(|(_, declaration)| declaration);
        dead.filter(|declaration| class_of(self.unit, declaration).is_none_or(|class| self.keeps(class)))
    }
}

/// Whether a declaration stays when its last use goes: it may hold the trigger on its own.
pub fn is_anchor(unit: &Unit, declaration: &Declaration) -> bool {
    let is_helper = || match declaration.form {
        Form::Function if declaration.is_kernel(unit) => false,
        Form::Function | Form::Variable => {
            unit.tokens[declaration.span.start].zone != Zone::Own || declaration.runs_on_device(unit)
        }
        _ => false,
    };
    is_emitted(unit, declaration) && !is_helper()
}

/// Whether the compiler makes code or data for a declaration even if nothing uses it.
pub fn is_emitted(unit: &Unit, declaration: &Declaration) -> bool {
    if unit.tokens[declaration.span.start].zone == Zone::Prelude || class_of(unit, declaration).is_some() {
        return false;
    }
    let says_any = |words: &[&str]| words.iter().any(|word| declaration.says(unit, word));
    let is_template = declaration.template.is_some_and(|open| !unit.inside(open).is_empty())
        || unit.at(declaration.span.start + 2) != ">" && declaration.template.is_some();
    match declaration.form {
        _ if is_template => false,
        Form::Instantiation => unit.at(declaration.head) != "extern",
        Form::Function => {
            let is_lazy = ["inline", "__inline", "__inline__", "__forceinline__", "static", "constexpr"];
            declaration.body.is_some() && (declaration.is_kernel(unit) || !says_any(&is_lazy))
        }
        Form::Variable => !says_any(&["extern", "const", "constexpr", "static", "inline", "concept"]),
        Form::Directive => !is_filler(unit, declaration),
        _ => false,
    }
}

/// Text that changes no code.
fn is_filler(unit: &Unit, declaration: &Declaration) -> bool {
    let first = unit.at(declaration.span.start);
    let only_tunes_warnings =
        || ["diag", "GCC visibility", "system_header", "pragma once"].iter().any(|it| first.contains(it));
    declaration.is_scope() || first == ";" || (declaration.form == Form::Directive && only_tunes_warnings())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{Language, apply, spell, tokens};

    /// Text between `/*-*/` marks is expected to go.
    fn check(marked: &str) {
        let unit = Unit::new(tokens(marked), Language::Cpp);
        let sweep = Sweep::new(&unit, |it| it.is_kernel(&unit));
        let expected: String = marked.split("/*-*/").step_by(2).collect();
        let words = |text: String| text.split_whitespace().collect::<String>();
        assert_eq!(words(spell(&apply(&unit.tokens, [&sweep.edit()]).tokens)), words(expected));
    }

    #[test]
    fn looks_names_up_by_scope() {
        check(
            "/*-*/ int x; namespace a { int y; } /*-*/ namespace b { int y; /*-*/ int z; /*-*/ \
             __global__ void k(int x, S s) { x = y + s.z; } }",
        );
    }

    #[test]
    fn keeps_fields_and_constructors_but_only_named_members() {
        check(
            "struct S { int field; S(); int used(); /*-*/ int unused(); using type = int; /*-*/ }; \
             inline int S::used() { return 1; } /*-*/ inline int S::unused() { return 2; } /*-*/ \
             __global__ void k() { S().used(); }",
        );
    }

    #[test]
    fn drops_overloads_and_specialisations_for_dead_classes() {
        check(
            "struct A {}; /*-*/ struct B {}; /*-*/ template <class T> struct trait; template <> struct trait<A> {}; \
             /*-*/ using C = B; template <> struct trait<C> {}; void f(const B &); /*-*/ void f(A); \
             __global__ void k(A a) { trait<A> t; f(a); }",
        );
    }

    #[test]
    fn follows_arguments_imports_and_conversions() {
        check(
            "namespace n { struct A {}; void swap(A); int operator+(A, A); /*-*/ int operator-(A, A); /*-*/ } \
             namespace m { namespace i { int v; } } using namespace m; struct C { C(int); }; void g(C); \
             __global__ void k(n::A a) { swap(a); g(a + a); i::v = 1; }",
        );
    }

    #[test]
    fn keeps_friends_proxies_and_globally_qualified_names() {
        check(
            "struct Zero { Zero(int); }; namespace n { void f(); template <class> struct T; struct U; } \
             struct A { friend void n::f(); friend bool operator<(A, Zero); }; \
             __global__ void k(A a, n::T< ::n::U> *) { n::f(); a < 0; }",
        );
    }

    #[test]
    fn a_launch_needs_the_call_configuration() {
        check("unsigned __cudaPushCallConfiguration(int); __global__ void k() { k<<<1, 1>>>(); }");
    }

    #[test]
    fn a_use_weighs_what_it_keeps_alive() {
        let unit = Unit::new(
            tokens("struct Big { int a, b, c; }; __global__ void k() { Big b; int i; }"),
            Language::Cpp,
        );
        let weights: Vec<_> =
            unit.statements().iter().map(|it| unit.reach().weight(it.span.clone())).collect();
        assert_eq!(weights, [15.0, 3.0]);
    }
}
