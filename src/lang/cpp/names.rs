//! Which declarations a name can mean, scope by scope.

use rustc_hash::FxHashMap;
use ustr::{Ustr, ustr};

use super::{Declaration, DeclarationId, Form};
use crate::lang::{Span, Unit};

pub type NamespaceId = usize;
pub type GroupId = usize;

pub const GLOBAL: NamespaceId = 0;
/// Every lookup goes through a namespace's imports. What a later one offers counts as an orphan.
const MAX_IMPORTS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Namespace(NamespaceId),
    Class(DeclarationId),
    /// After `.`, `->` or a type's `::`, where the class is not known.
    AnyClass,
    /// Found by argument-dependent lookup.
    AnyNamespace,
    /// Friend declarations, which a function needs for its access.
    Friends,
    /// Members of the class of this name that are defined outside it.
    Outside(Ustr),
}

/// All declarations of one name in one place.
pub struct Group {
    pub place: Place,
    pub declarations: Vec<DeclarationId>,
}

#[derive(Default)]
struct Namespace {
    parent: Option<NamespaceId>,
    /// The targets of its using-directives.
    imports: Vec<NamespaceId>,
}

/// Inline and unnamed namespaces count as their parent.
pub struct Names {
    pub groups: Vec<Group>,
    index: FxHashMap<(Place, Ustr), GroupId>,
    namespaces: Vec<Namespace>,
    nested: FxHashMap<(NamespaceId, Ustr), NamespaceId>,
    /// For each declaration, the namespace in which its names are looked up.
    homes: Vec<NamespaceId>,
    /// For a member defined outside its class, the position of the class's name.
    outside: FxHashMap<DeclarationId, usize>,
}

impl Names {
    pub fn new(unit: &Unit) -> Self {
        let mut names = Self {
            groups: Vec::new(),
            index: FxHashMap::default(),
            namespaces: vec![Namespace::default()],
            nested: FxHashMap::default(),
            homes: Vec::new(),
            outside: FxHashMap::default(),
        };
        for (id, declaration) in unit.outline.declarations.iter().enumerate() {
            let home = declaration.parent.map_or(GLOBAL, |parent| names.homes[parent]);
            names.homes.push(home);
            match declaration.form {
                Form::Namespace => names.open_namespace(unit, id),
                Form::NamespaceAlias | Form::UsingNamespace => names.link_namespace(unit, id),
                _ if class_of(unit, declaration).is_some() => names.add_member(unit, id),
                Form::Instantiation => {}
                _ => names.add_to_namespace(unit, id),
            }
        }
        names
    }

    pub fn group(&self, place: Place, name: Ustr) -> Option<GroupId> {
        self.index.get(&(place, name)).copied()
    }

    pub fn home(&self, id: DeclarationId) -> NamespaceId {
        self.homes[id]
    }

    pub fn namespace_count(&self) -> usize {
        self.namespaces.len()
    }

    pub fn class_outside(&self, id: DeclarationId) -> Option<usize> {
        self.outside.get(&id).copied()
    }

    pub fn outwards(&self, from: NamespaceId) -> impl Iterator<Item = NamespaceId> + '_ {
        std::iter::successors(Some(from), |&it| self.namespaces[it].parent)
    }

    /// Calls `visit` for a namespace and for all that it imports.
    pub fn with_imports(&self, namespace: NamespaceId, mut visit: impl FnMut(NamespaceId)) {
        visit(namespace);
        self.namespaces[namespace].imports.iter().copied().for_each(visit);
    }

    pub fn namespace_in(&self, namespace: NamespaceId, name: Ustr) -> Option<NamespaceId> {
        let mut found = None;
        self.with_imports(namespace, |it| found = found.or_else(|| self.nested.get(&(it, name)).copied()));
        found
    }

    /// Follows a qualified name while its parts are namespaces; also gives the first that is not.
    pub fn follow(&self, unit: &Unit, from: NamespaceId, path: Span) -> (NamespaceId, Option<usize>) {
        let mut current = (unit.at(path.start) == "::").then_some(GLOBAL);
        for at in unit.top_level(path).filter(|&at| unit.is_name(at)) {
            let next = match current {
                Some(namespace) => self.namespace_in(namespace, unit.text(at)),
                None => self.outwards(from).find_map(|it| self.namespace_in(it, unit.text(at))),
            };
            if next.is_none() {
                return (current.unwrap_or(from), Some(at));
            }
            current = next;
        }
        (current.unwrap_or(from), None)
    }

    fn add(&mut self, place: Place, name: Ustr, id: DeclarationId) {
        let group = *self.index.entry((place, name)).or_insert_with(|| {
            self.groups.push(Group { place, declarations: Vec::new() });
            self.groups.len() - 1
        });
        self.groups[group].declarations.push(id);
    }

    fn open_namespace(&mut self, unit: &Unit, id: DeclarationId) {
        let declaration = &unit.outline.declarations[id];
        for at in declaration.names() {
            let (parent, name) = (self.homes[id], unit.text(at));
            self.homes[id] = self.nested.get(&(parent, name)).copied().unwrap_or_else(|| {
                // Only the first opening is needed for the name to exist.
                self.add(Place::Namespace(parent), name, id);
                if unit.at(declaration.span.start) == "inline" {
                    return parent;
                }
                self.namespaces.push(Namespace { parent: Some(parent), imports: Vec::new() });
                self.namespaces.len() - 1
            });
            self.nested.insert((parent, name), self.homes[id]);
        }
    }

    fn link_namespace(&mut self, unit: &Unit, id: DeclarationId) {
        let (declaration, home) = (&unit.outline.declarations[id], self.homes[id]);
        let path = declaration.equals.map_or(declaration.head + 2, |equals| equals + 1);
        let (target, None) = self.follow(unit, home, path..declaration.span.end) else { return };
        if let (Form::NamespaceAlias, Some(name)) = (declaration.form, declaration.key(unit)) {
            self.nested.insert((home, name), target);
            self.add(Place::Namespace(home), name, id);
            return;
        }
        let mut imports = self.namespaces[target].imports.clone();
        imports.push(target);
        imports.retain(|it| !self.namespaces[home].imports.contains(it));
        self.namespaces[home].imports.extend(imports);
        self.namespaces[home].imports.truncate(MAX_IMPORTS);
    }

    fn add_member(&mut self, unit: &Unit, id: DeclarationId) {
        let declaration = &unit.outline.declarations[id];
        let Some(class) = class_of(unit, declaration) else { return };
        if declaration.says(unit, "friend") {
            if let (Form::Function, Some(name)) = (declaration.form, declaration.key(unit)) {
                self.add(Place::AnyNamespace, name, id);
                self.add(Place::Friends, name, id);
            }
            return;
        }
        for name in keys(unit, declaration) {
            self.add(Place::Class(class), name, id);
            self.add(Place::AnyClass, name, id);
        }
    }

    fn add_to_namespace(&mut self, unit: &Unit, id: DeclarationId) {
        let declaration = &unit.outline.declarations[id];
        let qualifier = if declaration.form == Form::Using { 0..0 } else { declaration.qualifier(unit) };
        let (home, class) = self.follow(unit, self.homes[id], qualifier.clone());
        self.homes[id] = home;
        if let (Some(class), Some(name)) = (class, declaration.key(unit)) {
            let innermost = unit.top_level(qualifier).filter(|&at| unit.is_name(at)).last();
            self.outside.insert(id, class);
            self.add(Place::Outside(innermost.map_or(ustr(""), |at| unit.text(at))), name, id);
            return;
        }
        for name in keys(unit, declaration) {
            self.add(Place::Namespace(home), name, id);
            if declaration.form == Form::Function {
                self.add(Place::AnyNamespace, name, id);
            }
        }
    }
}

pub fn class_of(unit: &Unit, declaration: &Declaration) -> Option<DeclarationId> {
    declaration.parent.filter(|&parent| unit.outline.declarations[parent].form == Form::Class)
}

fn keys<'a>(unit: &'a Unit, declaration: &'a Declaration) -> impl Iterator<Item = Ustr> + 'a {
    let is_scoped_enum = declaration.form == Form::Enum
        && (declaration.says(unit, "class") || declaration.says(unit, "struct"));
    let others = declaration.other_names.iter().filter(move |_| !is_scoped_enum);
    declaration.key(unit).into_iter().chain(others.map(|&at| unit.text(at)))
}
