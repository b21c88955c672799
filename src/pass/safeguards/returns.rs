//! Keeps a `return` at the end of every function that has a result. Up to release 12.2, nvcc does not warn
//! of a missing one in device code.

use super::watched::{Watch, Watched};
use crate::lang::cpp::{Declaration, Form, Role, Statement};
use crate::lang::{Edit, Language, Span, Unit, tokens};
use crate::pass::bodies::plainest_return;
use crate::pass::jumps::is_label;
use crate::pass::view::View;

/// A longer function is not parsed again for each edit. It gets a new `return`, needed or not.
const LONGEST_PARSED: usize = 2000;

/// The `return` statements that keep functions from running off their ends, each with its function.
pub struct Returns<'a> {
    keywords: Watched<&'a Declaration>,
}

impl<'a> Returns<'a> {
    pub fn new(view: &View<'a>) -> Self {
        let mut watches = Vec::new();
        for function in view.of_form(Form::Function) {
            let Some(body) = function.body else { continue };
            let is_main = function.name.is_some_and(|name| view.at(name) == "main");
            if is_main || !function.returns_value(view) {
                continue;
            }
            let guarded = match exit_of(view, body) {
                Some(exit) => exit.span.clone(),
                // Its `if constexpr` branches may each return another type, which one new `return` cannot suit.
                None if function.deduces_result(view) => continue,
                // We cannot tell which returns it relies on, as in a `switch`, so all of them count.
                None => view.inside(body),
            };
            for statement in view.statements_in(guarded) {
                if statement.role == Role::Return && statement.span.len() > 2 {
                    watches.push(Watch { at: statement.span.start, reason: function });
                }
            }
        }
        Self { keywords: Watched::new(watches) }
    }

    /// Adds a `return` to each function that the edit would leave without one.
    pub fn complete(&self, view: &View, edit: &mut Edit) {
        let mut functions: Vec<&Declaration> =
            self.keywords.touched_by(edit).map(|(_, watch)| watch.reason).collect();
        functions.dedup_by_key(|function| function.span.start);
        for function in functions {
            let Some(body) = function.body else { continue };
            let close = view.inside(body).end;
            let replaces_body = edit.covers(body) || edit.covers(close);
            if !replaces_body && runs_off_end(view, function, edit) {
                edit.insert(close, tokens(plainest_return(view, function)));
            }
        }
    }
}

/// Whether the function still has a result after the edit, and may reach its closing brace.
fn runs_off_end(view: &View, function: &Declaration, edit: &Edit) -> bool {
    if function.span.len() > LONGEST_PARSED {
        let changes_result = function.leading_type(view).is_some_and(|result| edit.covers(result.start));
        return !changes_result;
    }
    let edited = Unit::new(edit.applied_within(&view.tokens, function.span.clone()), Language::Cpp);
    let reserved = Default::default();
    let edited = View::new(&edited, &reserved, usize::MAX);
    // The edit may have put other declarations before the function.
    let Some(function) = edited.of_form(Form::Function).last() else { return false };
    let Some(body) = function.body else { return false };
    let becomes_void = function.deduces_result(&edited) && !edited.mentions(edited.inside(body), "return");
    function.returns_value(&edited) && !becomes_void && exit_of(&edited, body).is_none()
}

/// The statement of a block that returns on every path, so that nothing after it runs.
fn exit_of<'v>(view: &'v View, block: usize) -> Option<&'v Statement> {
    let Span { start: mut next, end } = view.inside(block);
    let mut exit = None;
    while next < end {
        let statement = view.statement_at(next).filter(|statement| statement.span.start == next)?;
        if is_label(view, statement) {
            exit = None;
        } else if exit.is_none() && always_returns(view, statement) {
            exit = Some(statement);
        }
        next = statement.span.end;
    }
    exit
}

fn always_returns(view: &View, statement: &Statement) -> bool {
    let branch_returns = |branch: &Span| {
        view.statement_at(branch.start)
            .is_some_and(|inner| inner.span == *branch && always_returns(view, inner))
    };
    match statement.role {
        Role::Return => true,
        Role::Block => exit_of(view, statement.span.start).is_some(),
        // Both an `if` with its `else` and a `try` with its handlers have several branches.
        Role::Control => statement.branches.len() > 1 && statement.branches.iter().all(branch_returns),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use crate::pass::testing::{check_guarded, never_offers};

    #[test]
    fn no_pass_leaves_a_result_unreturned() {
        let source =
            "struct C { int v; __device__ __attribute__((noinline)) operator int() { return v + 1; } };";
        never_offers(source, |result| result.contains("operator int ( ) { v + 1 ; }"));
        never_offers(source, |result| result.contains("operator int ( ) { }"));
    }

    #[test]
    fn a_branch_that_loses_its_return_gets_one_at_the_end() {
        check_guarded(
            "unwrap-statement",
            "int f() { if (a) return b + c; else return g(d, e); }",
            &[
                "int f() { return b + c; }",
                "int f() { return g(d, e); }",
                "int f() { if (a) return b + c; return 0; }",
            ],
        );
    }

    #[test]
    fn a_function_that_becomes_void_needs_none() {
        check_guarded("return-void", "int f() { return g(); }", &["void f() { g(); }"]);
    }
}
