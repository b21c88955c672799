//! Turns a control-flow graph into nested `if`, `switch` and loops, with no `goto`.
//!
//! A node with one way in is printed where the edge to it is. A node with several is a *follower*: it is
//! printed after all of the node that dominates it. A jump to a follower is then nothing at all, a `break`
//! or a `continue`. Where none of those will do, a flag makes control skip what lies between.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::graph::Graph;
use super::source::{Action, Arm, CType, Expression, Loop, Statement};
use crate::flatten::source_line::SourceLine;

#[derive(Default)]
pub struct Node {
    pub statements: Vec<Statement>,
    /// What chooses among the edges, if there are several.
    pub test: Option<Expression>,
    /// For a test of type `bool`, the first is taken if it holds.
    pub edges: Vec<Edge>,
    pub line: Option<SourceLine>,
}

pub struct Edge {
    /// The values of a `switch` that take this edge. None for the default.
    pub cases: Vec<i128>,
    /// What runs on the way.
    pub statements: Vec<Statement>,
    pub target: Target,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Node(usize),
    /// The end of a function that returns nothing.
    End,
    /// The statements of the edge have already left the function.
    Nowhere,
}

/// `may_return` is false for an offloaded region, which can only be left at its end.
pub fn structure(
    nodes: Vec<Node>,
    may_return: bool,
    new_flag: &mut dyn FnMut() -> Expression,
) -> Result<Vec<Statement>> {
    let targets = |node: &Node| {
        let target = |edge: &Edge| if let Target::Node(target) = edge.target { Some(target) } else { None };
        node.edges.iter().filter_map(target).collect()
    };
    let graph = Graph::new(&nodes.iter().map(targets).collect::<Vec<_>>())?;
    let mut structurer = Structurer {
        followers: followers(&graph),
        graph,
        nodes,
        may_return,
        new_flag,
        flags: BTreeMap::new(),
    };
    let body = structurer.node(0, Context { next: Label::End, on_break: None, on_continue: None });
    Ok(structurer.with_flag_reset(Label::End, body).statements)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    Node(usize),
    /// The end of the body of the loop with this header.
    Repeat(usize),
    End,
}

/// Where control goes from the statements that are being built.
#[derive(Clone, Copy)]
struct Context {
    /// Where it goes at their end.
    next: Label,
    on_break: Option<Label>,
    on_continue: Option<Label>,
}

#[derive(Default)]
struct Code {
    statements: Vec<Statement>,
    /// The labels whose flags may be set at the end of the statements.
    skipping_to: BTreeSet<Label>,
}

/// What each follower is printed after.
#[derive(Clone, Copy, PartialEq)]
enum Anchor {
    Node(usize),
    Loop(usize),
}

fn followers(graph: &Graph) -> Vec<Option<Anchor>> {
    let mut anchors = vec![None; graph.immediate_dominator.len()];
    for &node in &graph.order[1..] {
        let dominator = graph.immediate_dominator[node];
        let is_join = graph.forward_predecessors[node].len() > 1;
        let mut left_loops =
            graph.loops.iter().filter(|left| left.nodes.contains(&dominator) && !left.nodes.contains(&node));
        // Where a loop has several exits, each that is not a join stays inside it, and needs no flag.
        let follows = |left: &&super::graph::Loop| is_join || left.exits.len() == 1;
        anchors[node] = match left_loops.find(follows) {
            Some(left) => Some(Anchor::Loop(left.header)),
            None if is_join => Some(Anchor::Node(dominator)),
            None => None,
        };
    }
    anchors
}

struct Structurer<'a> {
    nodes: Vec<Node>,
    graph: Graph,
    followers: Vec<Option<Anchor>>,
    may_return: bool,
    new_flag: &'a mut dyn FnMut() -> Expression,
    flags: BTreeMap<Label, Expression>,
}

impl Structurer<'_> {
    /// The code of a node, and of all the nodes that it dominates.
    fn node(&mut self, node: usize, context: Context) -> Code {
        let is_header = self.graph.loops.iter().any(|found| found.header == node);
        self.with_followers(if is_header { Anchor::Loop(node) } else { Anchor::Node(node) }, context)
    }

    fn with_followers(&mut self, anchor: Anchor, context: Context) -> Code {
        let followers: Vec<usize> =
            self.graph.order.iter().copied().filter(|&node| self.followers[node] == Some(anchor)).collect();
        let before = |index: usize| Context {
            next: followers.get(index).map_or(context.next, |&node| Label::Node(node)),
            ..context
        };
        let mut code = match anchor {
            Anchor::Loop(header) => self.repeated(header, before(0)),
            Anchor::Node(node) => self.branching(node, before(0)),
        };
        for (index, &follower) in followers.iter().enumerate() {
            code = self.with_flag_reset(Label::Node(follower), code);
            let following = self.node(follower, before(index + 1));
            match self.any_flag(&code.skipping_to) {
                Some(is_skipping) => code
                    .statements
                    .push(Action::If(is_skipping.negated(), following.statements, Vec::new()).into()),
                None => code.statements.extend(following.statements),
            }
            code.skipping_to.extend(following.skipping_to);
        }
        code
    }

    fn repeated(&mut self, header: usize, context: Context) -> Code {
        let repeat = Label::Repeat(header);
        let inside = Context { next: repeat, on_break: Some(context.next), on_continue: Some(repeat) };
        let body = self.with_followers(Anchor::Node(header), inside);
        let Code { statements: mut body, skipping_to } = self.with_flag_reset(repeat, body);
        if let Some(is_skipping) = self.any_flag(&skipping_to) {
            body.push(Action::If(is_skipping, vec![Action::Break.into()], Vec::new()).into());
        }
        Code { statements: vec![Action::Loop(Loop { body, ..Loop::default() }).into()], skipping_to }
    }

    /// The statements of a node, and its edges.
    fn branching(&mut self, from: usize, mut context: Context) -> Code {
        let Node { statements, test, edges, line } = std::mem::take(&mut self.nodes[from]);
        let is_switch = test.as_ref().is_some_and(|test| test.ty != CType::Bool);
        if is_switch {
            context.on_break = None;
        }
        let mut code = Code { statements, ..Code::default() };
        let mut arms = Vec::new();
        for Edge { cases, statements: mut body, target } in edges {
            let rest = match target {
                Target::Nowhere => Code::default(),
                Target::End => self.jump(Label::End, context),
                Target::Node(to) if self.graph.is_back_edge(from, to) => {
                    self.jump(Label::Repeat(to), context)
                }
                Target::Node(to) if self.followers[to].is_some() => self.jump(Label::Node(to), context),
                Target::Node(to) => self.node(to, context),
            };
            body.extend(rest.statements);
            code.skipping_to.extend(rest.skipping_to);
            arms.push(Arm { cases, body });
        }
        match test {
            Some(test) if is_switch => {
                arms.rotate_left(1);
                code.statements.push(Statement { action: Action::Switch(test, arms), line });
            }
            Some(test) => {
                let [then, otherwise] = [0, 1].map(|arm| std::mem::take(&mut arms[arm].body));
                code.statements.push(Statement { action: Action::If(test, then, otherwise), line });
            }
            None => code.statements.extend(arms.into_iter().flat_map(|arm| arm.body)),
        }
        code
    }

    fn jump(&mut self, label: Label, context: Context) -> Code {
        let mut code = Code::default();
        let action = if label == context.next {
            return code;
        } else if Some(label) == context.on_break {
            Action::Break
        } else if Some(label) == context.on_continue {
            Action::Continue
        } else if label == Label::End && self.may_return {
            Action::Return(None)
        } else {
            code.skipping_to.insert(label);
            let flag = self.flags.entry(label).or_insert_with(&mut self.new_flag);
            Action::Assign(flag.clone(), Expression::integer(1).to(&CType::Bool))
        };
        code.statements.push(action.into());
        code
    }

    /// `code` ends at `label`. If it may skip there, the flag for that is cleared before it.
    fn with_flag_reset(&self, label: Label, mut code: Code) -> Code {
        if code.skipping_to.remove(&label) {
            let reset = Action::Assign(self.flags[&label].clone(), Expression::integer(0).to(&CType::Bool));
            code.statements.insert(0, reset.into());
        }
        code
    }

    fn any_flag(&self, labels: &BTreeSet<Label>) -> Option<Expression> {
        labels.iter().map(|label| self.flags[label].clone()).reduce(|first, second| first.binary("|", second))
    }
}
