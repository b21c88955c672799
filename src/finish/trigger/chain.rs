//! Finds the functions through which the trigger is reached.
//!
//! Flattened code brings its call stack from clang. Otherwise calls are followed by their names, and only
//! where a name can mean just one function, so that a chain may have gaps but has no wrong link.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::source_map::SourceMap;
use super::suspects::Suspect;
use crate::lang::cpp::{Declaration, Form};
use crate::lang::{CallStack, Span};

/// Each chain is a list of positions in the slice, the outermost call first.
pub struct Chains<'a> {
    map: &'a SourceMap<'a>,
    /// The functions that the reproducer has something of, each by its first position.
    surviving: FxHashSet<usize>,
    /// The library's line that most of the reproducer comes from.
    library_line: Option<usize>,
}

impl<'a> Chains<'a> {
    pub fn new(map: &'a SourceMap<'a>, suspects: &[Suspect]) -> Self {
        let positions = suspects.iter().filter_map(|suspect| map.position_of(suspect.place, true));
        let surviving =
            positions.clone().filter_map(|at| map.function_at(at)).map(|function| function.span.start);
        let library_line = positions.clone().find(|&at| !map.is_own(at) && !map.is_in_kernel(at));
        Self { map, surviving: surviving.collect(), library_line }
    }

    /// The part of a call stack that matters. It starts at the kernel, or at the function that holds the
    /// trigger if that is the one which launches the kernel.
    pub fn of_stack(&self, stack: &CallStack, trigger: usize) -> Vec<usize> {
        let map = self.map;
        let mut chain: Vec<usize> =
            stack.iter().filter_map(|frame| map.position_of(frame.place, frame.is_call_operator)).collect();
        chain.dedup();
        let start = chain.iter().position(|&at| map.is_in_kernel(at) || self.share_function(at, trigger));
        chain.split_off(start.unwrap_or(0))
    }

    pub fn by_names(&self, trigger: usize) -> Vec<usize> {
        let mut chain =
            self.launch_of_lambda(trigger).or_else(|| self.calls_from_kernel(trigger)).unwrap_or_default();
        chain.push(trigger);
        let line = self.map.place_at(trigger).map(|place| self.map.span_of(place));
        if let Some(into_library) = self.calls_to_library(line) {
            chain.extend(
                into_library
                    .into_iter()
                    .filter(|&at| !self.map.is_own(at) || !self.share_function(at, trigger)),
            );
        }
        chain
    }

    /// The user's line that calls into the library, for a reproducer that has only the library's code.
    pub fn own_caller_of_library(&self) -> Option<usize> {
        let map = self.map;
        let functions =
            map.unit.outline.declarations.iter().filter(|function| function.form == Form::Function);
        let own_bodies = functions.filter_map(|function| function.body).filter(|&body| map.is_own(body));
        let chain = self.calls_to_library(own_bodies.map(|body| map.unit.group(body)))?;
        chain.into_iter().rfind(|&at| map.is_own(at))
    }

    /// A position in the only kernel that the reproducer has something of.
    pub fn surviving_kernel(&self) -> Option<usize> {
        let surviving: Vec<&Declaration> = self.kernels().filter(|kernel| self.survives(kernel)).collect();
        match surviving[..] {
            [only] => only.name,
            _ => None,
        }
    }

    /// From the statement of host code that holds a lambda, to the kernel that the lambda is handed to.
    fn launch_of_lambda(&self, trigger: usize) -> Option<Vec<usize>> {
        let map = self.map;
        let lambda = map.lambda_at(trigger)?;
        if map.function_at(trigger)?.runs_on_device(map.unit) || map.is_in_region(trigger) {
            return None;
        }
        let before_lambda = map.unit.statement_at(lambda)?.span.start..lambda;
        let region_in = |function: &Declaration| function.span.clone().find(|&at| map.is_in_region(at));
        let kernel_in = |function: &Declaration| {
            if function.is_kernel(map.unit) { function.name } else { region_in(function) }
        };
        self.shortest_way([before_lambda], &kernel_in)
    }

    /// The calls from a kernel to the function that holds the trigger.
    fn calls_from_kernel(&self, trigger: usize) -> Option<Vec<usize>> {
        let map = self.map;
        if map.is_in_kernel(trigger) {
            return None;
        }
        let mut kernels: Vec<&Declaration> = self.kernels().collect();
        kernels.sort_by_key(|kernel| !self.survives(kernel));
        let mut starts: Vec<Span> =
            kernels.iter().filter_map(|kernel| kernel.body).map(|body| map.unit.group(body)).collect();
        if !map.has_kernels {
            let statements = map.unit.statements().iter().map(|statement| statement.span.clone());
            starts.extend(statements.filter(|span| map.is_own(span.start) && map.is_in_region(span.start)));
        }
        let mut calls = self.way_to(starts, trigger)?;
        calls.pop();
        Some(calls)
    }

    fn calls_to_library(&self, starts: impl IntoIterator<Item = Span>) -> Option<Vec<usize>> {
        self.way_to(starts, self.library_line?)
    }

    /// The calls that lead to the function around `target`, and then `target`.
    fn way_to(&self, starts: impl IntoIterator<Item = Span>, target: usize) -> Option<Vec<usize>> {
        self.shortest_way(starts, &|function| function.span.contains(&target).then_some(target))
    }

    /// Follows calls, breadth first, to a function in which `goal_in` finds a position.
    /// Returns the position of each call, and then that one.
    fn shortest_way(
        &self,
        starts: impl IntoIterator<Item = Span>,
        goal_in: &dyn Fn(&Declaration) -> Option<usize>,
    ) -> Option<Vec<usize>> {
        let mut pending: VecDeque<(Span, Vec<usize>)> =
            starts.into_iter().map(|span| (span, Vec::new())).collect();
        let mut seen = FxHashSet::default();
        while let Some((span, calls)) = pending.pop_front() {
            for at in span {
                let Some(callee) = self.callee_at(at) else { continue };
                if !seen.insert(callee.span.start) {
                    continue;
                }
                let mut longer = calls.clone();
                longer.push(at);
                if let Some(goal) = goal_in(callee) {
                    longer.push(goal);
                    return Some(longer);
                }
                pending.push_back((self.map.unit.group(callee.body?), longer));
            }
        }
        None
    }

    /// The function that is called at a position. Of several overloads, it is the only one that survives.
    fn callee_at(&self, at: usize) -> Option<&'a Declaration> {
        let unit = self.map.unit;
        let is_call = matches!(unit.at(at + 1), "(" | "<" | "<<<");
        if !unit.is_name(at) || !is_call || unit.outline.declares(at) {
            return None;
        }
        let mut overloads: Vec<&Declaration> = unit.declarations_of(unit.text(at)).collect();
        overloads.retain(|function| function.form == Form::Function && function.body.is_some());
        if overloads.len() > 1 {
            overloads.retain(|function| self.survives(function));
        }
        match overloads[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    fn kernels(&self) -> impl Iterator<Item = &'a Declaration> {
        let unit = self.map.unit;
        unit.outline
            .declarations
            .iter()
            .filter(move |function| function.is_kernel(unit) && function.body.is_some())
    }

    fn survives(&self, function: &Declaration) -> bool {
        self.surviving.contains(&function.span.start)
    }

    fn share_function(&self, one: usize, other: usize) -> bool {
        self.map.function_at(one).is_some_and(|function| function.span.contains(&other))
    }
}
