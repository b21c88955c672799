//! Marks the declarations that a set of roots needs.
//!
//! A name alone does not keep an overload or a specialisation: the classes in its signature must
//! be needed for another reason too. That is what keeps a slice of a template library small.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::names::{GLOBAL, GroupId, NamespaceId, Place, class_of};
use super::references::Resolver;
use super::{Declaration, DeclarationId, Form, Names};
use crate::lang::{Kind, Span, Unit};

const MAX_PROXY_MEMBERS: usize = 8;
const MAX_ALIAS_CHAIN: usize = 3;
const MAX_SPECIALISATIONS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Declaration(DeclarationId),
    Group(GroupId),
    /// Met once anything in the namespace, or in one inside it, is needed.
    Inhabited(NamespaceId),
}

pub struct Use {
    pub user: DeclarationId,
    pub at: usize,
    pub group: GroupId,
}

pub struct Marker<'a> {
    unit: &'a Unit,
    names: &'a Names,
    pub live: Vec<bool>,
    demanded: Vec<bool>,
    inhabited: Vec<bool>,
    waiting: FxHashMap<Node, Vec<Offer>>,
    offers: VecDeque<(Offer, Option<Node>)>,
    /// Groups found by plain lookup, of which something must stay.
    unsettled: Vec<GroupId>,
    /// Every node in the order met, with the node that led to it.
    pub trail: Vec<(Node, Option<Node>)>,
    pub uses: Vec<Use>,
}

#[derive(Clone, Copy)]
struct Offer {
    id: DeclarationId,
    terms: Terms,
}

#[derive(Clone, Copy, PartialEq)]
enum Terms {
    Unconditional,
    IfUsable,
    IfAssociated,
}

impl<'a> Marker<'a> {
    pub fn new(unit: &'a Unit) -> Self {
        let names = unit.names();
        let mut marker = Self {
            unit,
            names,
            live: vec![false; unit.outline.declarations.len()],
            demanded: vec![false; names.groups.len()],
            inhabited: vec![false; names.namespace_count()],
            waiting: FxHashMap::default(),
            offers: VecDeque::new(),
            unsettled: Vec::new(),
            trail: Vec::new(),
            uses: Vec::new(),
        };
        marker.inhabited[GLOBAL] = true;
        for (id, declaration) in unit.outline.declarations.iter().enumerate() {
            if class_of(unit, declaration).is_none() && is_used_unnamed(unit, declaration) {
                marker.offer(id, Terms::IfAssociated, None);
            }
        }
        marker
    }

    pub fn mark(&mut self, roots: impl IntoIterator<Item = DeclarationId>) {
        roots.into_iter().for_each(|id| self.offer(id, Terms::Unconditional, None));
        loop {
            while let Some((offer, cause)) = self.offers.pop_front() {
                if self.live[offer.id] {
                    continue;
                }
                match self.obstacle(offer) {
                    Some(node) => self.waiting.entry(node).or_default().push(offer),
                    None => self.keep(offer.id, cause),
                }
            }
            // With no overload left, an argument must be converted implicitly.
            let Some(group) = self.unsettled.pop() else { return };
            let declarations = &self.names.groups[group].declarations;
            if !declarations.iter().any(|&id| self.live[id]) {
                for &id in declarations {
                    self.offer(id, Terms::Unconditional, Some(Node::Group(group)));
                }
            }
        }
    }

    fn offer(&mut self, id: DeclarationId, terms: Terms, cause: Option<Node>) {
        if !self.live[id] {
            self.offers.push_back((Offer { id, terms }, cause));
        }
    }

    fn reach(&mut self, node: Node, cause: Option<Node>) {
        self.trail.push((node, cause));
        let released = self.waiting.remove(&node).unwrap_or_default();
        self.offers.extend(released.into_iter().map(|offer| (offer, Some(node))));
    }

    fn demand(&mut self, group: GroupId, cause: Node) {
        if std::mem::replace(&mut self.demanded[group], true) {
            return;
        }
        self.reach(Node::Group(group), Some(cause));
        let place = self.names.groups[group].place;
        if matches!(place, Place::Namespace(_) | Place::Class(_)) {
            self.unsettled.push(group);
        }
        let terms = if place == Place::AnyNamespace { Terms::IfAssociated } else { Terms::IfUsable };
        for &id in &self.names.groups[group].declarations {
            self.offer(id, terms, Some(Node::Group(group)));
        }
    }

    fn keep(&mut self, id: DeclarationId, cause: Option<Node>) {
        let (unit, names) = (self.unit, self.names);
        let declaration = &unit.outline.declarations[id];
        let node = Node::Declaration(id);
        self.live[id] = true;
        self.reach(node, cause);
        if let Some(parent) = declaration.parent {
            self.offer(parent, Terms::Unconditional, Some(node));
        }
        let is_scaffolding =
            declaration.is_scope() || matches!(declaration.form, Form::UsingNamespace | Form::Directive);
        for namespace in names.outwards(names.home(id)).filter(|_| !is_scaffolding) {
            if std::mem::replace(&mut self.inhabited[namespace], true) {
                break;
            }
            self.reach(Node::Inhabited(namespace), Some(node));
        }
        if declaration.form == Form::Class {
            for &child in &declaration.children {
                if is_used_unnamed(unit, &unit.outline.declarations[child]) {
                    self.offer(child, Terms::IfUsable, Some(node));
                }
            }
        }
        for group in self.companions(id) {
            self.demand(group, node);
        }
        let first_use = self.uses.len();
        let mut resolver = Resolver::new(unit, id);
        for span in declaration.own_spans(unit) {
            resolver.resolve(span, &mut |at, group| self.uses.push(Use { user: id, at, group }));
        }
        for index in first_use..self.uses.len() {
            self.demand(self.uses[index].group, node);
        }
    }

    /// The groups that a declaration needs without naming them.
    fn companions(&self, id: DeclarationId) -> Vec<GroupId> {
        let (unit, names) = (self.unit, self.names);
        let declarations = &unit.outline.declarations;
        let declaration = &declarations[id];
        let Some(name) = declaration.key(unit) else { return Vec::new() };
        let places = match (class_of(unit, declaration), declaration.form) {
            (Some(class), _) => {
                let definitions = declarations[class].key(unit).map(Place::Outside);
                let overriders = declaration.says(unit, "virtual").then_some(Place::AnyClass);
                [definitions, overriders.or(declaration.body.and(Some(Place::Friends)))]
            }
            (None, Form::Namespace) => {
                [Some(Place::Namespace(declaration.parent.map_or(GLOBAL, |it| names.home(it)))), None]
            }
            (None, Form::Function) => [Some(Place::Friends), None],
            (None, Form::Class | Form::Enum) => [Some(Place::Namespace(names.home(id))), None],
            (None, Form::Instantiation) if declaration.parameters.is_none() => {
                let members =
                    unit.declarations_of(name).take(MAX_SPECIALISATIONS).flat_map(|class| &class.children);
                let member_names = members.filter_map(|&member| declarations[member].key(unit));
                return member_names.filter_map(|it| names.group(Place::AnyClass, it)).collect();
            }
            _ => [None, None],
        };
        places.into_iter().flatten().filter_map(|place| names.group(place, name)).collect()
    }

    /// What must be needed first for the offered declaration to be of any use.
    fn obstacle(&self, offer: Offer) -> Option<Node> {
        if offer.terms == Terms::Unconditional {
            return None;
        }
        let (unit, names) = (self.unit, self.names);
        let declaration = &unit.outline.declarations[offer.id];
        let class = class_of(unit, declaration);
        if let Some(class) = class.filter(|&class| !self.live[class]) {
            return Some(Node::Declaration(class));
        }
        let (mut missing, mut convertible) = (None, None);
        let (mut names_a_class, mut names_a_live_class) = (false, class.is_some());
        let spans = signature(unit, declaration);
        if !spans.is_empty() {
            let mut resolver = Resolver::new(unit, offer.id);
            for span in spans {
                resolver.resolve(span, &mut |at, group| {
                    if let Some(group) = self
                        .class_behind(group, MAX_ALIAS_CHAIN)
                        .filter(|_| unit.at(at) != "initializer_list")
                    {
                        let is_parameter = declaration.parameters.is_some_and(|open| at > open);
                        names_a_class = true;
                        match self.demanded[group] {
                            true => names_a_live_class = true,
                            false if is_parameter && self.is_proxy(group) => {
                                convertible = Some(Node::Group(group))
                            }
                            false => missing = Some(Node::Group(group)),
                        }
                    }
                });
            }
        }
        let missing = missing.or(convertible.filter(|_| !names_a_live_class));
        if missing.is_some() || offer.terms == Terms::IfUsable || class.is_some() {
            return missing;
        }
        let namespace = match declaration.form {
            Form::UsingNamespace => {
                names.follow(unit, names.home(offer.id), declaration.head + 2..declaration.span.end).0
            }
            _ if names_a_class => return None,
            _ => names.home(offer.id),
        };
        (!self.inhabited[namespace]).then_some(Node::Inhabited(namespace))
    }

    /// Whether a class is a small one that an argument can turn into without naming it.
    fn is_proxy(&self, group: GroupId) -> bool {
        let (unit, all) = (self.unit, &self.unit.outline.declarations);
        self.names.groups[group].declarations.iter().map(|&id| &all[id]).any(|class| {
            let converts =
                |&id: &DeclarationId| all[id].key(unit) == class.key(unit) && !all[id].says(unit, "explicit");
            class.template.is_none()
                && class.children.len() <= MAX_PROXY_MEMBERS
                && class.children.iter().any(converts)
        })
    }

    /// The class that a name at namespace level stands for, through aliases that only forward to it.
    fn class_behind(&self, group: GroupId, steps_left: usize) -> Option<GroupId> {
        let (unit, named) = (self.unit, &self.names.groups[group]);
        let id = Some(named.declarations[0]).filter(|_| matches!(named.place, Place::Namespace(_)))?;
        let declaration = &unit.outline.declarations[id];
        let meaning = match (declaration.form, declaration.equals) {
            (Form::Class | Form::Enum, _) => return Some(group),
            (Form::Alias, Some(equals)) => equals + 1..declaration.span.end - 1,
            (Form::Alias, None) => declaration.head + 1..declaration.name?,
            (Form::Using, _) => declaration.head + 1..declaration.span.end - 1,
            _ => return None,
        };
        let (mut target, steps_left) = (None, steps_left.checked_sub(1)?);
        let path = class_path(unit, meaning)?;
        Resolver::new(unit, id).resolve(path.clone(), &mut |at, found| {
            target = target.or((at + 1 == path.end).then_some(found))
        });
        self.class_behind(target?, steps_left)
    }
}

/// The parts of a declaration whose classes decide whether it can ever be chosen.
fn signature(unit: &Unit, declaration: &Declaration) -> Vec<Span> {
    let mut spans = Vec::new();
    if declaration.form == Form::Class && declaration.says(unit, "friend") {
        spans.push(declaration.head..declaration.span.end);
    }
    if declaration.form != Form::Using {
        spans.push(declaration.qualifier(unit));
    }
    for item in declaration
        .specialises(unit)
        .into_iter()
        .chain(declaration.parameters)
        .flat_map(|open| unit.items(open))
    {
        spans.extend(class_path(unit, item.start..unit.find(item.clone(), "=").unwrap_or(item.end)));
    }
    spans.retain(|span| !span.is_empty());
    spans
}

/// The name of a type without its template arguments. A type that is picked from a template with
/// `::` has none: the template may be a mere helper.
fn class_path(unit: &Unit, type_span: Span) -> Option<Span> {
    let start = unit.top_level(type_span.clone()).find(|&at| unit.is_name(at))?;
    let path = unit.name_start(start)..unit.name_end(start).min(type_span.end);
    let arguments = unit.find(path.clone(), "<");
    let is_direct =
        arguments.is_none_or(|open| unit.skip(open) == path.end) && unit.at(path.start) != "typename";
    (is_direct && !unit.outline.declares(start)).then(|| path.start..arguments.unwrap_or(path.end))
}

/// Whether a declaration takes effect without its name being spelled.
fn is_used_unnamed(unit: &Unit, declaration: &Declaration) -> bool {
    let class = class_of(unit, declaration).map(|id| &unit.outline.declarations[id]);
    let is_silent_operator = declaration.name.is_some_and(|name| {
        unit.at(name) == "operator"
            && match unit.at(name + 1) {
                "new" | "delete" => false,
                "(" | "[" | "=" | "," | "==" | "<=>" => true,
                _ => {
                    matches!(unit.kind(name + 1), Some(Kind::Name | Kind::Keyword))
                        || unit.at(name + 1) == "::"
                }
            }
    });
    let Some(class) = class else {
        let is_free_operator = is_silent_operator && declaration.qualifier(unit).is_empty();
        return declaration.form == Form::UsingNamespace || is_free_operator;
    };
    match declaration.form {
        Form::Function => {
            is_silent_operator
                || declaration.key(unit) == class.key(unit)
                || ["virtual", "override", "final"].iter().any(|word| declaration.says(unit, word))
        }
        Form::Variable => !declaration.says(unit, "static"),
        Form::Class => {
            declaration.name.is_none()
                || declaration.says(unit, "friend")
                || !declaration.other_names.is_empty()
        }
        // `using Base::Base` inherits constructors.
        Form::Using => {
            is_silent_operator
                || declaration.name.is_some_and(|name| unit.mentions(declaration.head..name, unit.at(name)))
        }
        Form::Access | Form::Directive => true,
        _ => false,
    }
}
