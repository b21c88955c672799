//! Resolves the names that one declaration uses.

use ustr::{Ustr, UstrMap, ustr};

use super::names::{GLOBAL, GroupId, NamespaceId, Place, class_of};
use super::{DeclarationId, Names, cuda};
use crate::lang::{Kind, Span, Unit, tokens};

pub struct Resolver<'a> {
    unit: &'a Unit,
    names: &'a Names,
    id: DeclarationId,
    /// Parameters and local variables, each with the position at which its scope ends.
    locals: UstrMap<usize>,
    /// The targets of using-directives in the body.
    imports: Vec<NamespaceId>,
}

impl<'a> Resolver<'a> {
    pub fn new(unit: &'a Unit, id: DeclarationId) -> Self {
        let mut resolver =
            Self { unit, names: unit.names(), id, locals: UstrMap::default(), imports: Vec::new() };
        let declarations = &unit.outline.declarations;
        for scope in std::iter::successors(Some(id), |&it| class_of(unit, &declarations[it])) {
            let header = declarations[scope].span.start..declarations[scope].head;
            let parameters = header.filter(|&at| unit.outline.declares(at));
            resolver.locals.extend(parameters.map(|at| (unit.text(at), usize::MAX)));
        }
        resolver
    }

    /// Calls `visit` with each position in `span` that refers to a group, and the group.
    pub fn resolve(&mut self, span: Span, visit: &mut impl FnMut(usize, GroupId)) {
        let unit = self.unit;
        for at in span {
            let mut found = |group| visit(at, group);
            match (unit.tokens[at].kind, unit.at(at)) {
                (Kind::Name, _) if unit.outline.declares(at) => self.declare(at, &mut found),
                (Kind::Name, _) => self.name(at, &mut found),
                (Kind::Directive, line) => {
                    for word in tokens(&line[1..]).iter().filter(|it| it.kind == Kind::Name) {
                        self.unqualified(word.text, at, &mut found);
                    }
                }
                (Kind::Punctuation, "<<<") => self.implicit(&cuda::LAUNCH_NEEDS, &mut found),
                (Kind::Punctuation, "(" | ")" | "," | ";" | "{" | "}" | "::" | "." | "=" | "]") => {}
                (Kind::Punctuation, ":") if unit.enclosing(at).is_some_and(|it| unit.before(it) == "for") => {
                    self.implicit(&["begin", "end", "initializer_list"], &mut found);
                }
                (Kind::Punctuation, "[") if matches!(unit.before(at), "auto" | "&" | "&&") => {
                    self.implicit(&["get", "tuple_size", "tuple_element", "type", "value"], &mut found);
                }
                (Kind::Punctuation, _) if unit.closer(at).or(unit.opener(at)).is_some() => {}
                (Kind::Punctuation, _) | (Kind::Keyword, "new" | "delete") => {
                    self.anywhere(unit.text(at), &mut found)
                }
                (Kind::Keyword, "typeid") => self.implicit(&["type_info"], &mut found),
                (Kind::Keyword, "namespace") if unit.before(at) == "using" => {
                    let home = self.names.home(self.id);
                    self.imports.push(self.names.follow(unit, home, at + 1..unit.name_end(at + 1)).0);
                }
                (Kind::Number | Kind::Quoted, literal) if has_own_suffix(literal) => {
                    self.anywhere(ustr("\"\""), &mut found);
                }
                _ => {}
            }
        }
    }

    fn declare(&mut self, at: usize, found: &mut impl FnMut(GroupId)) {
        let unit = self.unit;
        let declaration = &unit.outline.declarations[self.id];
        if declaration.has_name_at(at) {
            if unit.before(at) == "::" {
                self.name(at, found);
            }
            return;
        }
        let block = std::iter::successors(unit.enclosing(at), |&open| unit.enclosing(open))
            .find(|&open| unit.at(open) == "{");
        let end = block.map_or(usize::MAX, |open| unit.skip(open));
        let known = self.locals.entry(unit.text(at)).or_insert(end);
        *known = end.max(*known);
        // A function declared in a block is the one of the enclosing namespace.
        if unit.at(at + 1) == "(" && unit.at(unit.skip(at + 1)) == "__attribute__" {
            self.anywhere(unit.text(at), found);
        }
    }

    fn name(&self, at: usize, found: &mut impl FnMut(GroupId)) {
        let (unit, name) = (self.unit, self.unit.text(at));
        let link = if unit.before(at) == "template" { at - 1 } else { at };
        // The `->` of a trailing return type is followed by an ordinary name.
        let is_return_type =
            || unit.owner(at).and_then(|it| it.trailing_type(unit)).is_some_and(|it| it.start == at);
        match unit.before(link) {
            "." => self.member(name, found),
            "->" if unit.before(link - 1) == "this" || unit.is_name(link.wrapping_sub(2)) => {
                self.member(name, found)
            }
            "->" => {
                if !is_return_type() {
                    self.member(name, found);
                }
                if unit.at(at + 1) != "(" {
                    self.unqualified(name, at, found);
                }
            }
            "::" => match self.qualifying_namespace(at) {
                Some(namespace) => drop(self.in_namespace(namespace, name, at, found)),
                None => self.member(name, found),
            },
            _ => self.unqualified(name, at, found),
        }
    }

    fn qualifying_namespace(&self, at: usize) -> Option<NamespaceId> {
        let unit = self.unit;
        let mut start = unit.name_start(at);
        start += usize::from(unit.at(start) == "typename");
        if self.is_local(unit.text(start), at) || unit.at(start) == "decltype" {
            return None;
        }
        let starting_points = std::iter::once(self.names.home(self.id)).chain(self.imports.iter().copied());
        let mut paths = starting_points.map(|from| self.names.follow(unit, from, start..at));
        paths.find(|(_, class)| class.is_none()).map(|(namespace, _)| namespace)
    }

    fn is_local(&self, name: Ustr, at: usize) -> bool {
        self.locals.get(&name).is_some_and(|&end| at < end)
    }

    fn unqualified(&self, name: Ustr, at: usize, found: &mut impl FnMut(GroupId)) {
        let (unit, names) = (self.unit, self.names);
        if self.is_local(name, at) {
            return;
        }
        let declarations = &unit.outline.declarations;
        let parent = |id: &DeclarationId| class_of(unit, &declarations[*id]);
        let mut may_be_inherited = names.class_outside(self.id).is_some();
        for class in std::iter::successors(parent(&self.id), parent) {
            let is_own_name = declarations[class].key(unit) == Some(name);
            if let Some(group) = names.group(Place::Class(class), name).filter(|_| !is_own_name) {
                found(group);
                // In `using size = size;` the second name is the outer one.
                if names.groups[group].declarations != [self.id] {
                    return;
                }
            }
            may_be_inherited |= declarations[class].colon.is_some() || names.class_outside(class).is_some();
        }
        if may_be_inherited {
            self.member(name, found);
        }
        if unit.at(unit.part_end(at)) == "(" {
            names.group(Place::AnyNamespace, name).into_iter().for_each(&mut *found);
        }
        for &namespace in &self.imports {
            self.in_namespace(namespace, name, at, found);
        }
        names.outwards(names.home(self.id)).any(|namespace| self.in_namespace(namespace, name, at, found));
    }

    /// Says whether the name is declared here before `at`, and so hides those further out.
    fn in_namespace(
        &self,
        namespace: NamespaceId,
        name: Ustr,
        at: usize,
        found: &mut impl FnMut(GroupId),
    ) -> bool {
        let mut hides = false;
        self.names.with_imports(namespace, |searched| {
            if let Some(group) = self.names.group(Place::Namespace(searched), name) {
                found(group);
                let first = &self.unit.outline.declarations[self.names.groups[group].declarations[0]];
                hides |= searched == namespace && first.body.unwrap_or(first.span.end) <= at;
            }
        });
        hides
    }

    fn member(&self, name: Ustr, found: &mut impl FnMut(GroupId)) {
        self.names.group(Place::AnyClass, name).into_iter().for_each(found);
    }

    fn anywhere(&self, name: Ustr, found: &mut impl FnMut(GroupId)) {
        self.member(name, found);
        self.names.group(Place::AnyNamespace, name).into_iter().for_each(found);
    }

    /// Names that the language itself looks up, globally or in `std`.
    fn implicit(&self, needed: &[&str], found: &mut impl FnMut(GroupId)) {
        let standard = self.names.namespace_in(GLOBAL, ustr("std"));
        for name in needed.iter().map(|name| ustr(name)) {
            self.anywhere(name, found);
            for namespace in standard.into_iter().chain([GLOBAL]) {
                self.in_namespace(namespace, name, 0, found);
            }
        }
    }
}

fn has_own_suffix(literal: &str) -> bool {
    let tail = literal.rsplit(['"', '\'']).next().unwrap_or_default();
    tail.contains('_')
}
