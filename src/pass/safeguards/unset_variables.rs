//! Keeps local numbers, pointers and arrays of them from being read before they have a value.

use ustr::UstrMap;

use super::watched::{Watch, Watched};
use crate::lang::cpp::Role;
use crate::lang::cpp::pragmas::is_offload_model;
use crate::lang::{Edit, Kind, Syntax, tokens};
use crate::pass::declared_types::{declaration_start, declared_type, is_scalar};
use crate::pass::expression_sites::is_asm_output;
use crate::pass::view::View;

/// A variable with one of these words needs no initialiser, or may not have one.
const NOT_AUTOMATIC: [&str; 5] = ["static", "extern", "__shared__", "typedef", "thread_local"];

/// The places where the local variables that are read get their values.
pub struct UnsetVariables {
    variables: Vec<Variable>,
    /// The first token of each initialiser, with the index of its variable.
    initialisers: Watched<usize>,
    /// The writes to the variables that have no initialiser, each with the index of its variable.
    writes: Watched<usize>,
}

struct Variable {
    name: usize,
    /// The position after the name and its array bounds.
    declarator_end: usize,
    reads: Vec<usize>,
}

impl UnsetVariables {
    pub fn new(view: &View) -> Self {
        let mut variables = Vec::new();
        let mut initialisers = Vec::new();
        let mut writes = Vec::new();
        let directives = directives_by_word(view);
        for name in view.positions.iter().copied().filter(|&at| starts_unset(view, at)) {
            let declarator_end = subscripts_end(view, name);
            let is_array = declarator_end > name + 1;
            let (mut sources, mut reads): (Vec<usize>, Vec<usize>) =
                view.uses_of_local(name).partition(|&at| is_written(view, at, is_array));
            let has_initialiser = matches!(view.at(declarator_end), "=" | "{" | "(");

            // A variable that is first passed to a function is taken to be set by it, through a reference.
            if !has_initialiser
                && sources.is_empty()
                && reads.first().is_some_and(|&at| is_argument(view, at))
            {
                sources.push(reads.remove(0));
            }
            // A clause such as `reduction(+: x)` or `firstprivate(x)` reads the variable too.
            if let Some(mentions) = directives.get(&view.text(name)) {
                let scope = view.scope_of(name);
                let later = &mentions[mentions.partition_point(|&at| at < scope.start)..];
                reads.extend(later.iter().take_while(|&&at| at < scope.end));
            }
            let Some(&first_read) = reads.iter().min() else { continue };
            let is_set_at_once =
                sources.first().is_some_and(|&at| at < first_read && always_runs(view, name, at));
            let index = variables.len();
            if !has_initialiser {
                if is_set_at_once && !is_array {
                    sources.truncate(1);
                }
                writes.extend(
                    sources.into_iter().map(|at| Watch { at: writing_token(view, at), reason: index }),
                );
            } else if !(is_set_at_once && is_asm_output(view, &(sources[0]..sources[0] + 1))) {
                initialisers.push(Watch { at: declarator_end, reason: index });
            }
            variables.push(Variable { name, declarator_end, reads });
        }
        Self { variables, initialisers: Watched::new(initialisers), writes: Watched::new(writes) }
    }

    /// An initialiser may go only with its variable, or with all the reads of it.
    pub fn allows(&self, edit: &Edit) -> bool {
        self.initialisers.touched_by(edit).all(|(splice, watch)| {
            !splice.replacement.is_empty() || !self.variables[watch.reason].is_read_after(edit)
        })
    }

    /// Gives an initialiser to each variable that is still read, and loses a write in this edit.
    pub fn complete(&self, view: &View, edit: &mut Edit) {
        let mut unset = Vec::new();
        for (splice, watch) in self.writes.touched_by(edit) {
            let name = view.text(self.variables[watch.reason].name);
            // New text that mentions the variable, as an inlined call does, is taken to set it still.
            if !splice.replacement.iter().any(|token| token.text == name) {
                unset.push(watch.reason);
            }
        }
        unset.sort_unstable();
        unset.dedup();
        for variable in unset.into_iter().map(|index| &self.variables[index]) {
            if variable.is_read_after(edit) {
                let is_array = variable.declarator_end > variable.name + 1;
                edit.insert(variable.declarator_end, tokens(if is_array { " = {}" } else { " = 0" }));
            }
        }
    }
}

impl Variable {
    fn is_read_after(&self, edit: &Edit) -> bool {
        !edit.covers(self.name) && self.reads.iter().any(|&at| !edit.covers(at))
    }
}

/// For each word, the positions of the OpenMP and OpenACC directives that have it in parentheses.
fn directives_by_word(view: &View) -> UstrMap<Vec<usize>> {
    let mut directives = UstrMap::<Vec<usize>>::default();
    for &at in view.positions.iter().filter(|&&at| is_offload_model(view.at(at))) {
        let words = Syntax::new(tokens(&view.at(at)[1..]));
        for word in (0..words.len()).filter(|&word| words.is_name(word) && words.depth(word) > 0) {
            directives.entry(words.text(word)).or_default().push(at);
        }
    }
    directives
}

/// Whether a local variable is declared here that has no value unless it is given one.
fn starts_unset(view: &View, name: usize) -> bool {
    if !view.outline.declares(name) || matches!(view.before(name), "&" | "&&") {
        return false;
    }
    let Some(statement) = view.statement_at(name) else { return false };
    let is_loop_variable = statement.condition.is_some() && statement.condition == view.enclosing(name);
    if statement.role != Role::Declares(name) && !(is_loop_variable && view.at(name + 1) == "=") {
        return false;
    }
    // An array of variable length cannot have an initialiser.
    let has_variable_length =
        (name + 1..subscripts_end(view, name)).any(|at| view.kind(at) == Some(Kind::Name));
    let is_automatic = !(declaration_start(view, name)..name).any(|at| NOT_AUTOMATIC.contains(&view.at(at)));
    is_automatic
        && !has_variable_length
        && declared_type(view, name).is_some_and(|span| is_scalar(view, span))
}

/// The position after the name at `at` and the `[…]` that follow it.
fn subscripts_end(view: &View, at: usize) -> usize {
    let mut end = at + 1;
    while view.opens(end, "[") {
        end = view.skip(end);
    }
    end
}

/// Whether this use sets the variable, or hands out its address so that other code can.
fn is_written(view: &View, at: usize, is_array: bool) -> bool {
    let end = if is_array { subscripts_end(view, at) } else { at + 1 };
    let is_assigned = view.at(end) == "=" && (is_array || view.before(at) != "*");
    let follows_operand = view.kind(at.wrapping_sub(2)) != Some(Kind::Punctuation);
    let gives_address = (view.before(at) == "&" && !follows_operand) || (is_array && end == at + 1);
    is_assigned || gives_address || is_asm_output(view, &(at..end))
}

/// The token that cannot go without the write going: the `=` of an assignment, or else the name.
fn writing_token(view: &View, at: usize) -> usize {
    let end = subscripts_end(view, at);
    if view.at(end) == "=" { end } else { at }
}

fn is_argument(view: &View, at: usize) -> bool {
    matches!(view.before(at), "(" | ",") && matches!(view.at(at + 1), "," | ")")
}

/// Whether the statement at `at` stands directly in the block that declares `name`.
fn always_runs(view: &View, name: usize, at: usize) -> bool {
    view.statement_at(at).is_some_and(|statement| {
        statement.in_block
            && statement.role != Role::Control
            && view.enclosing(statement.span.start) == view.enclosing(name)
    })
}

#[cfg(test)]
mod tests {
    use crate::pass::testing::{check_guarded, never_offers, offers_guarded};

    #[test]
    fn an_initialiser_stays_while_its_variable_is_read() {
        never_offers("void f() { int x = 1; g(x + 1); }", |result| result.contains("int x ; g ( x"));
        never_offers("void f() { for (int i = 1; i;) g(); }", |result| result.contains("int i ; i"));
        never_offers("void f() { int x = 1;\n#pragma omp target teams reduction(+: x)\n; }", |result| {
            result.contains("int x ; #")
        });
        offers_guarded("remove-tokens", "void f() { int x = 1; g(); }", "void f() { int x; g(); }");
    }

    #[test]
    fn a_variable_that_loses_a_write_starts_at_zero() {
        let source = "void f() { int x; if (c) x = a; else x = b; g(x); }";
        offers_guarded("unwrap-statement", source, "void f() { int x = 0; if (c) x = a; g(x); }");
        offers_guarded(
            "remove-statement",
            r#"void f() { float v[2]; asm("" : "=f"(v[0])); g(v[0]); }"#,
            "void f() { float v[2] = {}; g(v[0]); }",
        );
    }

    #[test]
    fn a_write_goes_freely_if_it_is_not_the_first_or_nothing_reads_it() {
        check_guarded("remove-statement", "void f() { int x; x = 1; }", &["void f() { int x; }"]);
        offers_guarded(
            "remove-statement",
            "void f() { int x; x = 1; x = 2; g(x); }",
            "void f() { int x; x = 1; g(x); }",
        );
    }
}
