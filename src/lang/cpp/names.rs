//! Which declarations a name can mean, scope by scope.
//!
//! Without types we cannot choose among overloads, so a name always means a whole *group*: all
//! declarations of that name in one place.

use rustc_hash::FxHashMap;
use ustr::{Ustr, ustr};

use super::{Declaration, DeclarationId, Form, Parsed};
use crate::lang::Span;

pub type NamespaceId = usize;
pub type GroupId = usize;

pub const GLOBAL: NamespaceId = 0;

/// Every lookup in a namespace goes through all that it imports, so their number is bounded. A declaration
/// that only a later import would find seems unused, and is kept as an orphan.
const MAX_IMPORTS: usize = 200;

/// Where a name is looked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Namespace(NamespaceId),
    Class(DeclarationId),
    /// The members of all classes. A name after `.`, `->` or a type's `::` is looked for here, because its
    /// class is not known.
    AnyClass,
    /// The functions of all namespaces, any of which argument-dependent lookup may find.
    AnyNamespace,
    /// The friend declarations of functions, without which a function loses its access.
    Friends,
    /// The members of the class with this name that are defined outside it.
    Outside(Ustr),
}

/// All declarations of one name in one place.
pub struct Group {
    pub place: Place,
    pub declarations: Vec<DeclarationId>,
}

/// How far a qualified name leads through namespaces.
pub struct Followed {
    pub namespace: NamespaceId,
    /// The position of the first part that is no namespace. It is presumably a class.
    pub class: Option<usize>,
}

#[derive(Default)]
struct Namespace {
    parent: Option<NamespaceId>,
    /// The targets of its `using namespace` directives, and what those import in turn.
    imports: Vec<NamespaceId>,
}

/// The symbol table of a file. An inline or unnamed namespace counts as part of its parent.
pub struct Names {
    pub groups: Vec<Group>,
    group_ids: FxHashMap<(Place, Ustr), GroupId>,
    namespaces: Vec<Namespace>,
    /// The namespace that a name stands for within another namespace.
    nested: FxHashMap<(NamespaceId, Ustr), NamespaceId>,
    /// For each declaration, the namespace in which the names that it uses are looked up.
    homes: Vec<NamespaceId>,
    /// For each member that is defined outside its class, the position of the class's name.
    outside: FxHashMap<DeclarationId, usize>,
}

impl Names {
    pub fn new(source: &Parsed) -> Self {
        let mut names = Self {
            groups: Vec::new(),
            group_ids: FxHashMap::default(),
            namespaces: vec![Namespace::default()],
            nested: FxHashMap::default(),
            homes: Vec::new(),
            outside: FxHashMap::default(),
        };
        for (id, declaration) in source.outline.declarations.iter().enumerate() {
            let home = names.namespace_around(declaration);
            names.homes.push(home);
            match (declaration.form, source.enclosing_class(declaration)) {
                (Form::Namespace, _) => names.open_namespace(source, id),
                (Form::NamespaceAlias, _) => names.add_namespace_alias(source, id),
                (Form::UsingNamespace, _) => names.add_import(source, id),
                (_, Some(class)) => names.add_member(source, id, class),
                (Form::Instantiation, None) => {}
                (_, None) => names.add_to_namespace(source, id),
            }
        }
        names
    }

    pub fn group(&self, place: Place, name: Ustr) -> Option<GroupId> {
        self.group_ids.get(&(place, name)).copied()
    }

    /// The namespace in which the names that a declaration uses are looked up. For `void a::f() {}` and
    /// for `namespace a {}`, that is `a`.
    pub fn home(&self, id: DeclarationId) -> NamespaceId {
        self.homes[id]
    }

    /// The namespace in whose braces a declaration stands.
    pub fn namespace_around(&self, declaration: &Declaration) -> NamespaceId {
        declaration.parent.map_or(GLOBAL, |parent| self.homes[parent])
    }

    pub fn namespace_count(&self) -> usize {
        self.namespaces.len()
    }

    /// For a member that is defined outside its class, the position of the class's name.
    pub fn class_outside(&self, id: DeclarationId) -> Option<usize> {
        self.outside.get(&id).copied()
    }

    /// A namespace, and then those around it.
    pub fn outwards(&self, from: NamespaceId) -> impl Iterator<Item = NamespaceId> + '_ {
        std::iter::successors(Some(from), |&inner| self.namespaces[inner].parent)
    }

    /// A namespace, and then all that it imports.
    pub fn with_imports(&self, namespace: NamespaceId) -> impl Iterator<Item = NamespaceId> + '_ {
        std::iter::once(namespace).chain(self.namespaces[namespace].imports.iter().copied())
    }

    /// The namespace that `namespace::name` is, if it is one.
    pub fn namespace_in(&self, namespace: NamespaceId, name: Ustr) -> Option<NamespaceId> {
        self.with_imports(namespace).find_map(|searched| self.nested.get(&(searched, name)).copied())
    }

    /// Follows a qualified name that is used in the namespace `from`, as long as its parts are namespaces.
    pub fn follow(&self, source: &Parsed, from: NamespaceId, path: Span) -> Followed {
        let mut reached = if source.at(path.start) == "::" { Some(GLOBAL) } else { None };
        for at in source.top_level(path).filter(|&at| source.is_name(at)) {
            let name = source.text(at);
            let next = match reached {
                Some(namespace) => self.namespace_in(namespace, name),
                None => self.outwards(from).find_map(|namespace| self.namespace_in(namespace, name)),
            };
            if next.is_none() {
                return Followed { namespace: reached.unwrap_or(from), class: Some(at) };
            }
            reached = next;
        }
        Followed { namespace: reached.unwrap_or(from), class: None }
    }

    fn add(&mut self, place: Place, name: Ustr, id: DeclarationId) {
        let unused_id = self.groups.len();
        let group = *self.group_ids.entry((place, name)).or_insert(unused_id);
        if group == unused_id {
            self.groups.push(Group { place, declarations: Vec::new() });
        }
        self.groups[group].declarations.push(id);
    }

    /// Enters each namespace of `namespace a::b` in turn, and creates those that are new.
    fn open_namespace(&mut self, source: &Parsed, id: DeclarationId) {
        let declaration = source.declaration(id);
        let is_inline = source.at(declaration.span.start) == "inline";
        for at in declaration.names() {
            let parent = self.homes[id];
            let name = source.text(at);
            if !self.nested.contains_key(&(parent, name)) {
                // Only the first opening of a namespace is needed for its name to exist.
                self.add(Place::Namespace(parent), name, id);
                let namespace = if is_inline { parent } else { self.create_namespace(parent) };
                self.nested.insert((parent, name), namespace);
            }
            self.homes[id] = self.nested[&(parent, name)];
        }
    }

    fn create_namespace(&mut self, parent: NamespaceId) -> NamespaceId {
        self.namespaces.push(Namespace { parent: Some(parent), imports: Vec::new() });
        self.namespaces.len() - 1
    }

    fn add_namespace_alias(&mut self, source: &Parsed, id: DeclarationId) {
        let declaration = source.declaration(id);
        let (Some(name), Some(equals)) = (declaration.key(source), declaration.equals) else { return };
        let home = self.homes[id];
        let target = self.follow(source, home, equals + 1..declaration.span.end);
        if target.class.is_none() {
            self.nested.insert((home, name), target.namespace);
            self.add(Place::Namespace(home), name, id);
        }
    }

    fn add_import(&mut self, source: &Parsed, id: DeclarationId) {
        let home = self.homes[id];
        let target = self.follow(source, home, source.declaration(id).used_namespace());
        if target.class.is_some() {
            return;
        }
        let mut added = self.namespaces[target.namespace].imports.clone();
        added.push(target.namespace);
        let imports = &mut self.namespaces[home].imports;
        added.retain(|namespace| !imports.contains(namespace));
        imports.extend(added);
        imports.truncate(MAX_IMPORTS);
    }

    fn add_member(&mut self, source: &Parsed, id: DeclarationId, class: DeclarationId) {
        let declaration = source.declaration(id);
        if !declaration.says(source, "friend") {
            for name in declared_keys(source, declaration) {
                self.add(Place::Class(class), name, id);
                self.add(Place::AnyClass, name, id);
            }
        } else if let (Form::Function, Some(name)) = (declaration.form, declaration.key(source)) {
            self.add(Place::AnyNamespace, name, id);
            self.add(Place::Friends, name, id);
        }
    }

    fn add_to_namespace(&mut self, source: &Parsed, id: DeclarationId) {
        let declaration = source.declaration(id);
        // `using a::f;` declares `f` where it stands, not in `a`.
        let qualifier = if declaration.form == Form::Using { 0..0 } else { declaration.qualifier(source) };
        let scope = self.follow(source, self.homes[id], qualifier.clone());
        self.homes[id] = scope.namespace;
        if let (Some(class), Some(name)) = (scope.class, declaration.key(source)) {
            let innermost_class = source.top_level(qualifier).filter(|&at| source.is_name(at)).last();
            self.outside.insert(id, class);
            self.add(Place::Outside(innermost_class.map_or(ustr(""), |at| source.text(at))), name, id);
            return;
        }
        for name in declared_keys(source, declaration) {
            self.add(Place::Namespace(scope.namespace), name, id);
            if declaration.form == Form::Function {
                self.add(Place::AnyNamespace, name, id);
            }
        }
    }
}

/// The names that a declaration adds to the scope around it. The enumerators of an `enum class` are not
/// among them.
fn declared_keys<'a>(source: &'a Parsed, declaration: &'a Declaration) -> impl Iterator<Item = Ustr> + 'a {
    let is_scoped_enum = declaration.form == Form::Enum && declaration.says_any(source, &["class", "struct"]);
    let other_names: &[usize] = if is_scoped_enum { &[] } else { &declaration.other_names };
    declaration.key(source).into_iter().chain(other_names.iter().map(|&at| source.text(at)))
}
