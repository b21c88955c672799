//! Removes the declarations that a chosen set of roots does not need.

use rustc_hash::{FxHashMap, FxHashSet};

use super::marker::Marker;
use super::names::{GroupId, Place};
use super::{Declaration, DeclarationId};
use crate::lang::{Edit, Unit, Zone};

/// A unit's declarations, divided into those that the roots need and the rest.
pub struct Sweep<'a> {
    unit: &'a Unit,
    marker: Marker<'a>,
}

impl<'a> Sweep<'a> {
    pub fn new(unit: &'a Unit, is_root: impl Fn(&Declaration) -> bool) -> Self {
        let declarations = &unit.outline.declarations;
        let mut marker = Marker::new(unit, unit.names());
        marker.mark((0..declarations.len()).filter(|&id| is_root(&declarations[id])));
        Self { unit, marker }
    }

    pub fn keeps(&self, id: DeclarationId) -> bool {
        self.marker.live[id]
    }

    /// The edit that removes all that is not needed.
    pub fn edit(&self) -> Edit {
        let mut edit = Edit::default();
        for declaration in self.swept() {
            edit.remove(declaration.span.clone());
        }
        edit
    }

    /// The declarations that are not needed. The members of a class that goes as a whole are not listed.
    pub fn swept(&self) -> impl Iterator<Item = &'a Declaration> + '_ {
        let unit = self.unit;
        let is_swept = move |id: DeclarationId| {
            !self.keeps(id)
                && unit.enclosing_class(unit.declaration(id)).is_none_or(|class| self.keeps(class))
        };
        (0..unit.outline.declarations.len()).filter(move |&id| is_swept(id)).map(|id| unit.declaration(id))
    }

    /// The targets, and every kept declaration that uses one of them, directly or through others.
    pub fn leading_to(&self, targets: Vec<DeclarationId>) -> FxHashSet<DeclarationId> {
        let unit = self.unit;
        let groups_of = self.groups_by_declaration();
        // A user is taken from its list once it is found, so that no list is read through twice.
        let mut users_of = self.users_by_group();
        let is_own = |id: DeclarationId| unit.zone_of(unit.declaration(id)) == Zone::Own;
        let mut found = FxHashSet::default();
        let mut pending = targets;
        while let Some(id) = pending.pop() {
            if !found.insert(id) {
                continue;
            }
            for &group in groups_of.get(&id).into_iter().flatten() {
                // A library that happens to use the same name does not mean the project's function.
                let is_guess =
                    matches!(unit.names().groups[group].place, Place::AnyClass | Place::AnyNamespace);
                if is_guess && is_own(id) {
                    pending.extend(users_of[group].extract_if(.., |user| is_own(*user)));
                } else {
                    pending.append(&mut users_of[group]);
                }
            }
            pending.extend(self.class_that_calls(id));
            pending.extend(self.declarations_in_class(id));
        }
        found
    }

    /// The groups that each kept declaration belongs to.
    fn groups_by_declaration(&self) -> FxHashMap<DeclarationId, Vec<GroupId>> {
        let mut groups_of = FxHashMap::<DeclarationId, Vec<GroupId>>::default();
        for (group_id, group) in self.unit.names().groups.iter().enumerate() {
            for &id in &group.declarations {
                if self.keeps(id) {
                    groups_of.entry(id).or_default().push(group_id);
                }
            }
        }
        groups_of
    }

    /// The kept declarations that refer to each group.
    fn users_by_group(&self) -> Vec<Vec<DeclarationId>> {
        let mut users_of = vec![Vec::new(); self.unit.names().groups.len()];
        for mention in &self.marker.uses {
            users_of[mention.group].push(mention.user);
        }
        users_of
    }

    /// The class of a constructor, a destructor, an operator or a virtual function. Whoever uses the class
    /// may call these without naming them.
    fn class_that_calls(&self, id: DeclarationId) -> Option<DeclarationId> {
        let unit = self.unit;
        let member = unit.declaration(id);
        let class = unit.enclosing_class(member)?;
        let is_called_implicitly = member.key(unit) == unit.declaration(class).key(unit)
            || member.is_operator(unit)
            || member.says_any(unit, &["override", "virtual"]);
        if is_called_implicitly { Some(class) } else { None }
    }

    /// For a member that is defined outside its class, the kept members of that name. Its callers refer to those.
    fn declarations_in_class(&self, id: DeclarationId) -> Vec<DeclarationId> {
        let names = self.unit.names();
        if names.class_outside(id).is_some()
            && let Some(name) = self.unit.declaration(id).key(self.unit)
            && let Some(group) = names.group(Place::AnyClass, name)
        {
            return names.groups[group]
                .declarations
                .iter()
                .copied()
                .filter(|&member| self.keeps(member))
                .collect();
        }
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{Language, apply, spell, tokens};

    /// Text between `/*-*/` marks is expected to go.
    fn check(marked: &str) {
        let unit = Unit::new(tokens(marked), Language::Cpp);
        let sweep = Sweep::new(&unit, |declaration| declaration.is_kernel(&unit));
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
    fn a_literal_needs_its_operator_from_an_imported_namespace() {
        check(
            r#"namespace a { int operator"" _c(char); } namespace b { int operator""ms(long double);
            /*-*/ int operator""us(long double); /*-*/ }
            using namespace b; __global__ void k() { using namespace a; 'x'_c; 1.5ms; 1u; }"#,
        );
    }

    #[test]
    fn a_loop_over_a_range_needs_the_operators_of_its_iterator() {
        check(
            "struct I { int operator*(); void operator++(); /*-*/ void operator--(); /*-*/ }; bool operator!=(I, I); \
             struct R { I begin(); I end(); }; __global__ void k(R r) { for (int a : r) {} }",
        );
    }

    #[test]
    fn a_conversion_does_not_hide_its_own_type() {
        check("struct Raw {}; struct Half { operator Raw(); Half(Raw); }; __global__ void k(Half) {}");
    }

    #[test]
    fn a_variable_does_not_hide_a_namespace() {
        check("namespace sid { void get(int); } __global__ void k(int sid) { sid::get(sid); }");
    }

    #[test]
    fn a_namespace_that_is_opened_later_does_not_hide_an_outer_one() {
        check(
            "namespace detail { int a; } namespace n { __global__ void k() { detail::a = 1; } \
             namespace detail { /*-*/ int b; /*-*/ } }",
        );
    }

    #[test]
    fn a_local_alias_does_not_hide_the_name_in_its_own_type() {
        check("template <class> struct size; __global__ void k() { using size = size<int>; }");
    }

    #[test]
    fn an_enumerator_is_the_same_with_and_without_the_name_of_its_enum() {
        check(
            "enum Scope { block, grid }; template <int> struct tag; template <> struct tag<block> {}; \
             /*-*/ template <> struct tag<grid> {}; /*-*/ __global__ void k(tag<Scope::block>) {}",
        );
    }

    #[test]
    fn a_coroutine_needs_its_promise() {
        check(
            "struct Task { struct promise_type { void return_void(); }; }; __global__ Task k() { co_return; }",
        );
    }

    #[test]
    fn a_three_way_comparison_needs_its_results() {
        check(
            "namespace std { struct strong_ordering { static const strong_ordering less, equal, greater; }; } \
             __global__ void k(int a) { a <=> 1; }",
        );
    }

    #[test]
    fn a_launch_needs_the_call_configuration() {
        check("unsigned __cudaPushCallConfiguration(int); __global__ void k() { k<<<1, 1>>>(); }");
    }
}
