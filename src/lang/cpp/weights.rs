//! Estimates how much text each use of a name keeps alive.
//!
//! What only one declaration needs is known well, from dominators: a node *dominates* another if every
//! path from the roots to the other goes through it. What several declarations need goes only when all of
//! them stop using it. The few uses near the roots get some credit for that too, because a large library
//! is best cut off where the project first touches it.

use rustc_hash::FxHashMap;

use super::marker::{Marker, Node, Step, Use};
use super::names::Place;
use super::{DeclarationId, Names, Parsed};
use crate::lang::{Span, Zone};

/// The credit for shared text falls by this factor with each declaration between a root and the use.
const FADING: f64 = 0.3;

/// A member name that more declarations than this have is a common one, such as `size` or `type`.
const MAX_MEMBERS_OF_RARE_NAME: usize = 3;

/// The number of the node that leads to all roots.
const START: usize = 0;

/// The graph of what needs what. Its nodes are numbered in the order in which marking reached them.
pub struct Graph<'a> {
    source: &'a Parsed,
    marker: &'a Marker<'a>,
    numbers: FxHashMap<Node, usize>,
    /// For each node, the one that first led to it, which always has a lower number.
    causes: Vec<usize>,
    /// For each node, all that need it.
    predecessors: Vec<Vec<usize>>,
    /// For each node, the number of its own tokens.
    sizes: Vec<f64>,
    /// For each node, the number of library declarations on the way to it from a root or the user's code.
    depths: Vec<i32>,
}

impl<'a> Graph<'a> {
    pub fn new(source: &'a Parsed, names: &Names, marker: &'a Marker<'a>) -> Self {
        let numbers = marker.trail.iter().map(|step| step.node).zip(START + 1..).collect();
        let mut graph = Self {
            source,
            marker,
            numbers,
            causes: vec![START],
            predecessors: vec![Vec::new()],
            sizes: vec![0.0],
            depths: vec![0],
        };
        for step in &marker.trail {
            graph.add_node(names, step);
        }
        for mention in &marker.uses {
            let (user, group) = graph.ends_of(mention);
            if graph.predecessors[group].last() != Some(&user) {
                graph.predecessors[group].push(user);
            }
        }
        graph
    }

    /// The running totals of the tokens' weights: entry `n` is the weight of the first `n` tokens. A token
    /// weighs one, plus its share of what it keeps alive.
    pub fn running_totals(&self) -> Vec<f64> {
        let dominators = self.dominators();
        let dominated_size = self.subtree_sizes(&dominators);
        let discovered_size = self.subtree_sizes(&self.causes);

        // A use from deeper in a library than the group itself gets no credit for shared text.
        let is_near_roots = |user: usize, group: usize| self.depths[user] <= self.depths[group];
        let mut uses_by_same_user = FxHashMap::<(usize, usize), f64>::default();
        let mut uses_near_roots = vec![0.0; self.sizes.len()];
        for mention in &self.marker.uses {
            let (user, group) = self.ends_of(mention);
            *uses_by_same_user.entry((user, group)).or_default() += 1.0;
            if is_near_roots(user, group) {
                uses_near_roots[group] += 1.0;
            }
        }

        let mut totals = vec![1.0; self.source.len() + 1];
        totals[0] = 0.0;
        for mention in &self.marker.uses {
            let (user, group) = self.ends_of(mention);
            let mut credit: f64 = 0.0;
            if dominators[group] == user {
                credit = dominated_size[group] / uses_by_same_user[&(user, group)];
            }
            if is_near_roots(user, group) {
                let share = discovered_size[group] / uses_near_roots[group];
                credit = credit.max(share * FADING.powi(self.depths[user] + 1));
            }
            totals[mention.at + 1] += credit;
        }
        for at in 1..totals.len() {
            totals[at] += totals[at - 1];
        }
        totals
    }

    /// The live declarations, those nearest to a root first.
    pub fn nearest_first(&self) -> Vec<DeclarationId> {
        let mut ranked = Vec::new();
        for (step, &depth) in self.marker.trail.iter().zip(&self.depths[START + 1..]) {
            if let Node::Declaration(id) = step.node {
                ranked.push((depth, id));
            }
        }
        ranked.sort_by_key(|&(depth, _)| depth);
        ranked.into_iter().map(|(_, id)| id).collect()
    }

    fn add_node(&mut self, names: &Names, step: &Step) {
        let source = self.source;
        let mut cause = step.cause.map_or(START, |node| self.numbers[&node]);
        let mut size = 0;
        let mut depth = self.depths[cause];
        if let Node::Declaration(id) = step.node {
            let declaration = source.declaration(id);
            let zone = source.zone_of(declaration);
            if zone != Zone::Prelude {
                size = declaration.own_spans(source).iter().map(Span::len).sum();
            }
            depth = if zone == Zone::Own || step.cause.is_none() { 0 } else { depth + 1 };
            // A common member name is always in use somewhere, so it is the class that keeps such a member.
            if let Some(class) = source.enclosing_class(declaration)
                && step.cause.is_some_and(|node| is_common_member_name(names, node))
            {
                cause = self.numbers[&Node::Declaration(class)];
            }
        }
        self.causes.push(cause);
        self.predecessors.push(vec![cause]);
        self.sizes.push(size as f64);
        self.depths.push(depth);
    }

    /// The numbers of the declaration that uses a group, and of the group.
    fn ends_of(&self, mention: &Use) -> (usize, usize) {
        (self.numbers[&Node::Declaration(mention.user)], self.numbers[&Node::Group(mention.group)])
    }

    /// The immediate dominator of each node. This starts from the tree of causes, and moves each node up
    /// until its parent is an ancestor of all its predecessors.
    fn dominators(&self) -> Vec<usize> {
        let mut dominators = self.causes.clone();
        let mut has_changed = true;
        while has_changed {
            has_changed = false;
            for node in START + 1..dominators.len() {
                let mut dominator = dominators[node];
                for &predecessor in &self.predecessors[node] {
                    dominator = common_ancestor(&dominators, dominator, predecessor);
                }
                has_changed |= dominator != dominators[node];
                dominators[node] = dominator;
            }
        }
        dominators
    }

    /// The size of each node together with all below it, in the tree that `parents` describes.
    fn subtree_sizes(&self, parents: &[usize]) -> Vec<f64> {
        let mut sizes = self.sizes.clone();
        for node in (START + 1..sizes.len()).rev() {
            sizes[parents[node]] += sizes[node];
        }
        sizes
    }
}

fn is_common_member_name(names: &Names, node: Node) -> bool {
    let Node::Group(id) = node else { return false };
    let group = &names.groups[id];
    group.place == Place::AnyClass && group.declarations.len() > MAX_MEMBERS_OF_RARE_NAME
}

/// A parent always has a lower number than its children, so the higher of the two nodes is the one to move up.
fn common_ancestor(parents: &[usize], mut left: usize, mut right: usize) -> usize {
    while left != right && left != START {
        if left > right {
            left = parents[left];
        } else {
            right = parents[right];
        }
    }
    left
}
