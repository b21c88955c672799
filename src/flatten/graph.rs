//! Finds the dominators and the loops of a control-flow graph whose entry is node 0.

use anyhow::{Result, ensure};
use rustc_hash::FxHashSet;

/// The nodes that can be reached, each before its successors except along the back edge of a loop.
pub fn reverse_postorder(successors: &[Vec<usize>]) -> Vec<usize> {
    let mut order = Vec::new();
    let mut is_seen = vec![false; successors.len()];
    let mut path = vec![0];
    is_seen[0] = true;
    while let Some(&node) = path.last() {
        // Visiting the last successor first puts the first one first in the result.
        match successors[node].iter().rfind(|&&next| !is_seen[next]) {
            Some(&next) => {
                is_seen[next] = true;
                path.push(next);
            }
            None => order.extend(path.pop()),
        }
    }
    order.reverse();
    order
}

pub struct Graph {
    /// The nodes in reverse postorder.
    pub order: Vec<usize>,
    /// The position of each node in `order`.
    rank: Vec<usize>,
    /// One entry for each edge that is not the back edge of a loop.
    pub forward_predecessors: Vec<Vec<usize>>,
    pub immediate_dominator: Vec<usize>,
    /// An outer loop comes before the loops in it.
    pub loops: Vec<Loop>,
}

pub struct Loop {
    pub header: usize,
    pub nodes: FxHashSet<usize>,
    /// The nodes outside the loop that it has an edge to.
    pub exits: FxHashSet<usize>,
}

impl Graph {
    /// Fails if a loop can be entered in its middle, which only `goto` could express.
    pub fn new(successors: &[Vec<usize>]) -> Result<Self> {
        let count = successors.len();
        let mut graph = Self {
            order: reverse_postorder(successors),
            rank: vec![0; count],
            forward_predecessors: vec![Vec::new(); count],
            immediate_dominator: vec![0; count],
            loops: Vec::new(),
        };
        for (rank, &node) in graph.order.iter().enumerate() {
            graph.rank[node] = rank;
        }
        let mut latches = vec![Vec::new(); count];
        for &node in &graph.order {
            for &next in &successors[node] {
                let is_back_edge = graph.rank[next] <= graph.rank[node];
                if is_back_edge {
                    latches[next].push(node)
                } else {
                    graph.forward_predecessors[next].push(node)
                }
            }
        }
        // Where every loop has one entry, the back edges make no difference to dominance.
        for node in graph.order.clone() {
            let predecessors = graph.forward_predecessors[node].iter().copied();
            graph.immediate_dominator[node] =
                predecessors.reduce(|first, second| graph.common_dominator(first, second)).unwrap_or(0);
        }
        for header in graph.order.clone().into_iter().filter(|&node| !latches[node].is_empty()) {
            let has_one_entry =
                latches[header].iter().all(|&latch| graph.common_dominator(header, latch) == header);
            ensure!(has_one_entry, "a loop has two entries");
            let mut nodes = FxHashSet::from_iter([header]);
            let mut pending = latches[header].clone();
            while let Some(node) = pending.pop() {
                if nodes.insert(node) {
                    pending.extend(graph.forward_predecessors[node].iter().chain(&latches[node]));
                }
            }
            let targets = nodes.iter().flat_map(|&node| &successors[node]).copied();
            let exits = targets.filter(|target| !nodes.contains(target)).collect();
            graph.loops.push(Loop { header, nodes, exits });
        }
        Ok(graph)
    }

    pub fn is_back_edge(&self, from: usize, to: usize) -> bool {
        self.rank[to] <= self.rank[from]
    }

    fn common_dominator(&self, mut first: usize, mut second: usize) -> usize {
        while first != second {
            if self.rank[first] > self.rank[second] {
                first = self.immediate_dominator[first];
            } else {
                second = self.immediate_dominator[second];
            }
        }
        first
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_loop_around_a_diamond() {
        let graph = Graph::new(&[vec![1], vec![2, 3], vec![4], vec![4], vec![1, 5], vec![]]).unwrap();
        assert_eq!(graph.immediate_dominator, [0, 0, 1, 1, 1, 4]);
        assert_eq!(graph.loops[0].nodes, FxHashSet::from_iter([1, 2, 3, 4]));
        assert_eq!(graph.loops[0].exits, FxHashSet::from_iter([5]));
    }

    #[test]
    fn refuses_a_loop_with_two_entries() {
        assert!(Graph::new(&[vec![1, 2], vec![2], vec![1]]).is_err());
    }
}
