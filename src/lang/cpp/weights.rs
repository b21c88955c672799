//! Estimates how much text each use of a name keeps alive.
//!
//! What only one declaration needs is known well, from dominators. What several need goes only
//! when all let go of it. The few uses near the roots get credit for that too, since a large
//! library is best cut off where the project first touches it.

use rustc_hash::FxHashMap;

use super::DeclarationId;
use super::marker::{Marker, Node, Use};
use super::names::{Place, class_of};
use crate::lang::{Span, Unit, Zone};

/// The credit for shared text falls by this factor with each declaration between a root and the use.
const FADING: f64 = 0.3;

/// Nodes are numbered in the order in which they were met. Node 0 leads to the roots.
pub struct Graph {
    numbers: FxHashMap<Node, usize>,
    causes: Vec<usize>,
    predecessors: Vec<Vec<usize>>,
    sizes: Vec<f64>,
    /// The library declarations on the way from a root.
    depths: Vec<i32>,
}

impl Graph {
    pub fn new(unit: &Unit, marker: &Marker) -> Self {
        let numbers = marker.trail.iter().enumerate().map(|(index, (node, _))| (*node, index + 1)).collect();
        let mut graph = Self {
            numbers,
            causes: vec![0],
            predecessors: vec![Vec::new()],
            sizes: vec![0.0],
            depths: vec![0],
        };
        for &(node, cause) in &marker.trail {
            let mut from = cause.map_or(0, |cause| graph.numbers[&cause]);
            let (mut size, mut depth) = (0, graph.depths[from]);
            if let Node::Declaration(id) = node {
                let declaration = &unit.outline.declarations[id];
                let zone = unit.tokens[declaration.span.start].zone;
                size = declaration.own_spans(unit).iter().map(Span::len).sum::<usize>()
                    * usize::from(zone != Zone::Prelude);
                depth = if zone == Zone::Own || cause.is_none() { 0 } else { depth + 1 };
                // A common member name is always in use somewhere, so the member hangs on its class.
                let is_common = |group: usize| {
                    unit.names().groups[group].place == Place::AnyClass
                        && unit.names().groups[group].declarations.len() > 3
                };
                if let (Some(Node::Group(group)), Some(class)) = (cause, class_of(unit, declaration))
                    && is_common(group)
                {
                    from = graph.numbers[&Node::Declaration(class)];
                }
            }
            graph.causes.push(from);
            graph.predecessors.push(vec![from]);
            graph.sizes.push(size as f64);
            graph.depths.push(depth);
        }
        for (user, group) in marker.uses.iter().map(|it| graph.ends(it)).collect::<Vec<_>>() {
            if graph.predecessors[group].last() != Some(&user) {
                graph.predecessors[group].push(user);
            }
        }
        graph
    }

    /// Running totals, over the unit's tokens, of one for the token and what it keeps alive.
    pub fn totals(&self, unit: &Unit, marker: &Marker) -> Vec<f64> {
        let dominators = self.dominators();
        let (exclusive, discovered) = (self.masses(&dominators), self.masses(&self.causes));
        let mut mentions = FxHashMap::<(usize, usize), f64>::default();
        let mut sharers = vec![0.0; self.sizes.len()];
        let is_early = |user: usize, group: usize| self.depths[user] <= self.depths[group];
        for (user, group) in marker.uses.iter().map(|it| self.ends(it)) {
            *mentions.entry((user, group)).or_default() += 1.0;
            sharers[group] += f64::from(is_early(user, group));
        }
        let mut totals = vec![1.0; unit.len() + 1];
        totals[0] = 0.0;
        for mention in &marker.uses {
            let (user, group) = self.ends(mention);
            let alone =
                if dominators[group] == user { exclusive[group] / mentions[&(user, group)] } else { 0.0 };
            let shared = if is_early(user, group) { discovered[group] / sharers[group] } else { 0.0 };
            totals[mention.at + 1] += alone.max(shared * FADING.powi(self.depths[user] + 1));
        }
        for at in 1..totals.len() {
            totals[at] += totals[at - 1];
        }
        totals
    }

    pub fn nearest_first(&self, marker: &Marker) -> Vec<DeclarationId> {
        let declarations =
            marker.trail.iter().zip(&self.depths[1..]).filter_map(|((node, _), depth)| match node {
                Node::Declaration(id) => Some((*depth, *id)),
                _ => None,
            });
        let mut ranked: Vec<_> = declarations.collect();
        ranked.sort_by_key(|(depth, _)| *depth);
        ranked.into_iter().map(|(_, id)| id).collect()
    }

    fn ends(&self, mention: &Use) -> (usize, usize) {
        (self.numbers[&Node::Declaration(mention.user)], self.numbers[&Node::Group(mention.group)])
    }

    /// Starts from the tree of causes, and moves each node up until it is below all its predecessors.
    fn dominators(&self) -> Vec<usize> {
        let mut dominators = self.causes.clone();
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (node, predecessors) in self.predecessors.iter().enumerate().skip(1) {
                let common = predecessors.iter().fold(dominators[node], |mut left, &start| {
                    let mut right = start;
                    while left != right && left != 0 {
                        if left > right { left = dominators[left] } else { right = dominators[right] }
                    }
                    left
                });
                has_changed |= std::mem::replace(&mut dominators[node], common) != common;
            }
        }
        dominators
    }

    /// The size of each node with all below it in a tree.
    fn masses(&self, parents: &[usize]) -> Vec<f64> {
        let mut masses = self.sizes.clone();
        (1..masses.len()).rev().for_each(|node| masses[parents[node]] += masses[node]);
        masses
    }
}
