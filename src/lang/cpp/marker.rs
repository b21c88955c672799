//! Marks the declarations that a set of roots needs, as a garbage collector marks objects.
//!
//! A live declaration *demands* the groups that its names refer to. Each declaration of a demanded group
//! is then a *candidate*. Its name alone does not make an overload or a specialisation live: the classes
//! in its signature must be needed for another reason too, and until they are, the candidate waits. That
//! is what keeps a slice of a template library small.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::implicit_uses::{companions, is_used_implicitly};
use super::names::{GLOBAL, GroupId, NamespaceId, Place};
use super::references::Resolver;
use super::{DeclarationId, Form, Names, Parsed, signatures};

/// Something that marking can reach, and that a candidate can wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// Reached when the declaration becomes live.
    Declaration(DeclarationId),
    /// Reached when the group is demanded.
    Group(GroupId),
    /// Reached when anything in the namespace, or in one inside it, becomes live.
    Namespace(NamespaceId),
}

/// A node that was reached, and the node that led to it. A root has no cause.
pub struct Step {
    pub node: Node,
    pub cause: Option<Node>,
}

/// A token of a live declaration that refers to a group.
pub struct Use {
    pub user: DeclarationId,
    pub at: usize,
    pub group: GroupId,
}

/// A declaration that becomes live once its condition holds.
#[derive(Clone, Copy)]
struct Candidate {
    id: DeclarationId,
    condition: Condition,
}

#[derive(Clone, Copy, PartialEq)]
enum Condition {
    Always,
    /// Its class, if it is a member, and the classes in its signature must be needed.
    IfUsable,
    /// It must be usable, and argument-dependent lookup must be able to find it. If its signature names no
    /// class, we take that to mean that something else in its namespace is needed.
    IfAssociated,
}

/// The state of marking. More roots can be added at any time.
pub struct Marker<'a> {
    source: &'a Parsed,
    names: &'a Names,
    /// For each declaration, whether it is needed.
    pub live: Vec<bool>,
    /// Every node that was reached, in order.
    pub trail: Vec<Step>,
    pub uses: Vec<Use>,
    /// For each group, whether a live declaration refers to it.
    demanded: Vec<bool>,
    /// For each namespace, whether anything in it is live.
    namespace_is_used: Vec<bool>,
    /// The candidates to look at next, each with the node that led to it.
    queue: VecDeque<(Candidate, Option<Node>)>,
    /// The candidates that are looked at again when a node is reached.
    waiting: FxHashMap<Node, Vec<Candidate>>,
    /// The groups that a lookup found for certain, so that at least one of their declarations must stay.
    certain_groups: Vec<GroupId>,
}

impl<'a> Marker<'a> {
    pub fn new(source: &'a Parsed, names: &'a Names) -> Self {
        let mut marker = Self {
            source,
            names,
            live: vec![false; source.outline.declarations.len()],
            trail: Vec::new(),
            uses: Vec::new(),
            demanded: vec![false; names.groups.len()],
            namespace_is_used: vec![false; names.namespace_count()],
            queue: VecDeque::new(),
            waiting: FxHashMap::default(),
            certain_groups: Vec::new(),
        };
        marker.namespace_is_used[GLOBAL] = true;
        for (id, declaration) in source.outline.declarations.iter().enumerate() {
            if source.enclosing_class(declaration).is_none() && is_used_implicitly(source, declaration) {
                marker.propose(id, Condition::IfAssociated, None);
            }
        }
        marker
    }

    /// Makes the roots live, and all that they need.
    pub fn mark(&mut self, roots: impl IntoIterator<Item = DeclarationId>) {
        for id in roots {
            self.propose(id, Condition::Always, None);
        }
        self.work_off_queue();
        while let Some(group) = self.certain_groups.pop() {
            // If no overload of a called function was usable, an argument must be converted implicitly.
            // We cannot tell for which overload, so all of them stay.
            let overloads = &self.names.groups[group].declarations;
            if !overloads.iter().any(|&id| self.live[id]) {
                for &id in overloads {
                    self.propose(id, Condition::Always, Some(Node::Group(group)));
                }
                self.work_off_queue();
            }
        }
    }

    fn work_off_queue(&mut self) {
        while let Some((candidate, cause)) = self.queue.pop_front() {
            if self.live[candidate.id] {
                continue;
            }
            match self.obstacle(candidate) {
                Some(node) => self.waiting.entry(node).or_default().push(candidate),
                None => self.make_live(candidate.id, cause),
            }
        }
    }

    fn propose(&mut self, id: DeclarationId, condition: Condition, cause: Option<Node>) {
        if !self.live[id] {
            self.queue.push_back((Candidate { id, condition }, cause));
        }
    }

    /// Records a node, and wakes the candidates that were waiting for it.
    fn reach(&mut self, node: Node, cause: Option<Node>) {
        self.trail.push(Step { node, cause });
        for candidate in self.waiting.remove(&node).unwrap_or_default() {
            self.queue.push_back((candidate, Some(node)));
        }
    }

    fn make_live(&mut self, id: DeclarationId, cause: Option<Node>) {
        let source = self.source;
        let declaration = source.declaration(id);
        let node = Node::Declaration(id);
        self.live[id] = true;
        self.reach(node, cause);
        if let Some(parent) = declaration.parent {
            self.propose(parent, Condition::Always, Some(node));
        }
        let declares_an_entity =
            !declaration.is_scope() && !matches!(declaration.form, Form::UsingNamespace | Form::Directive);
        if declares_an_entity {
            self.use_namespaces_around(id);
        }
        if declaration.form == Form::Class {
            for &member in &declaration.children {
                if is_used_implicitly(source, source.declaration(member)) {
                    self.propose(member, Condition::IfUsable, Some(node));
                }
            }
        }
        for group in companions(source, self.names, id) {
            self.demand(group, node);
        }
        self.demand_what_is_named_in(id);
    }

    fn use_namespaces_around(&mut self, id: DeclarationId) {
        let names = self.names;
        for namespace in names.outwards(names.home(id)) {
            if self.namespace_is_used[namespace] {
                break;
            }
            self.namespace_is_used[namespace] = true;
            self.reach(Node::Namespace(namespace), Some(Node::Declaration(id)));
        }
    }

    fn demand_what_is_named_in(&mut self, user: DeclarationId) {
        let source = self.source;
        let mut resolver = Resolver::new(source, self.names, user);
        for span in source.declaration(user).own_spans(source) {
            resolver.resolve(span, &mut |at, group| {
                self.uses.push(Use { user, at, group });
                self.demand(group, Node::Declaration(user));
            });
        }
    }

    fn demand(&mut self, group: GroupId, cause: Node) {
        if self.demanded[group] {
            return;
        }
        self.demanded[group] = true;
        self.reach(Node::Group(group), Some(cause));
        let place = self.names.groups[group].place;
        if matches!(place, Place::Namespace(_) | Place::Class(_)) {
            self.certain_groups.push(group);
        }
        let condition =
            if place == Place::AnyNamespace { Condition::IfAssociated } else { Condition::IfUsable };
        for &id in &self.names.groups[group].declarations {
            self.propose(id, condition, Some(Node::Group(group)));
        }
    }

    /// A node that must be reached before the candidate's condition can hold. There is none if it holds now.
    fn obstacle(&self, candidate: Candidate) -> Option<Node> {
        if candidate.condition == Condition::Always {
            return None;
        }
        let declaration = self.source.declaration(candidate.id);
        let class = self.source.enclosing_class(declaration);
        if let Some(class) = class
            && !self.live[class]
        {
            return Some(Node::Declaration(class));
        }
        let signature = self.check_signature(candidate.id);
        if let Some(group) = signature.missing_class {
            return Some(Node::Group(group));
        }
        // A proxy need not be named by anyone, provided that another class leads to the function.
        if class.is_some() {
            return None;
        }
        if let Some(group) = signature.missing_proxy
            && !signature.has_needed_class
        {
            return Some(Node::Group(group));
        }
        if candidate.condition == Condition::IfUsable {
            return None;
        }
        let home = self.names.home(candidate.id);
        let namespace = match declaration.form {
            Form::UsingNamespace => {
                self.names.follow(self.source, home, declaration.used_namespace()).namespace
            }
            _ if signature.has_needed_class => return None,
            _ => home,
        };
        if self.namespace_is_used[namespace] { None } else { Some(Node::Namespace(namespace)) }
    }

    fn check_signature(&self, id: DeclarationId) -> SignatureCheck {
        let mut check = SignatureCheck::default();
        signatures::visit_classes(self.source, self.names, id, |class| {
            if self.demanded[class.group] {
                check.has_needed_class = true;
            } else if class.is_parameter && signatures::is_proxy(self.source, self.names, class.group) {
                check.missing_proxy = Some(class.group);
            } else {
                check.missing_class = Some(class.group);
            }
        });
        check
    }
}

/// Which of the classes in a signature are needed so far.
#[derive(Default)]
struct SignatureCheck {
    has_needed_class: bool,
    /// The last class that is not needed, and is no proxy.
    missing_class: Option<GroupId>,
    /// The last proxy that is not needed.
    missing_proxy: Option<GroupId>,
}
