//! Chooses the calls to replace by the bodies of their functions and lambdas.

use super::calls::Call;
use super::expansion::{Callee, Passing};
use super::function_objects::{calls_of_objects, lambda_parameters};
use super::signature::{Parameter, accepts};
use super::substitute::has_generic_shared_array;
use super::view::View;
use crate::lang::cpp::statements::lambda_start;
use crate::lang::cpp::{Declaration, Form, Role, expressions};
use crate::lang::{Edit, Span};

/// A function with more overloads and redeclarations than this is left for later.
const MAX_OVERLOADS: usize = 8;
/// The most calls that one edit replaces.
const MAX_CALLS: usize = 16;
/// The same for a function that only forwards, whose body is about as long as a call of it.
const MAX_FORWARDED_CALLS: usize = 200;
/// How many calls of one function also get an edit of their own.
const MAX_SINGLE_CALLS: usize = 4;

/// A callee with the calls that may mean it.
struct Inlining<'a> {
    callee: Callee<'a>,
    calls: Vec<Call>,
    /// The definition, if it has no uses but these calls. It goes once they have been replaced. The sweep
    /// would keep it if it is emitted anyway, or if something else of its name is in use.
    definition: Option<Span>,
}

/// Inlines each function and lambda, at all of its calls together and at a few of them alone.
pub fn calls(view: &View, edits: &mut Vec<Edit>) {
    for function in view.of_form(Form::Function) {
        if let Some(inlining) = Inlining::of_function(view, function, MAX_CALLS) {
            inlining.propose(view, edits);
        }
    }
    for body in view.openers("{") {
        if let Some(inlining) = Inlining::of_lambda(view, body) {
            inlining.propose(view, edits);
        }
    }
}

/// Inlines, at all its calls, a function that only passes its arguments on to one call or cast. Libraries
/// have layers of these, and inlining one almost never changes what is compiled.
pub fn forwarders(view: &View, edits: &mut Vec<Edit>) {
    for function in view.of_form(Form::Function).filter(|function| view.identifier(function).is_some()) {
        if callee_of(view, function).is_some_and(|callee| only_forwards(view, &callee))
            && let Some(inlining) = Inlining::of_function(view, function, MAX_FORWARDED_CALLS)
        {
            edits.extend(inlining.everywhere(view, Passing::ByName));
        }
    }
}

fn only_forwards(view: &View, callee: &Callee) -> bool {
    let Some(expression) = callee.only_expression(view) else { return false };
    let names = callee.parameters.iter().filter_map(|parameter| parameter.name);
    let mut use_counts = names.map(|name| view.uses_in(view.text(name), expression.clone()).count());
    expressions::is_atom(view, expression.clone()) && use_counts.all(|count| count <= 1)
}

fn callee_of<'a>(view: &View, function: &'a Declaration) -> Option<Callee<'a>> {
    let body = function.body?;
    Some(Callee {
        parameters: Parameter::list(view, function.parameters?),
        body,
        declaration: Some(function),
    })
}

/// Libraries often have one overload call another, to fill in a default or a tag. So a call in a function's own
/// body is taken to mean an overload, if there is one.
fn means_another_overload(view: &View, at: usize, function: &Declaration, callee: &Callee) -> bool {
    let Some(call) = Call::at(view, at) else { return false };
    let fits = accepts(&callee.parameters, view.items(call.arguments).len());
    !fits || (function.span.contains(&at) && has_overloads(view, function))
}

fn has_overloads(view: &View, function: &Declaration) -> bool {
    view.family(function).iter().any(|other| other.body.is_some() && other.span != function.span)
}

impl<'a> Inlining<'a> {
    fn of_function(view: &View, function: &'a Declaration, max_calls: usize) -> Option<Self> {
        let name = function.name?;
        let callee = callee_of(view, function)?;
        if function.is_kernel(view)
            || view.is_in_large_class(function)
            || has_generic_shared_array(view, function)
        {
            return None;
        }
        let mut use_count = None;
        let is_operator = view.at(name) == "operator";
        let mut calls = if is_operator {
            match view.at(name + 1) {
                bracket @ ("(" | "[") => calls_of_objects(view, bracket),
                _ => return None,
            }
        } else if view.is_crowded(name) || view.family(function).len() > MAX_OVERLOADS {
            return None;
        } else {
            let mut uses = view.uses_of(function);
            uses.retain(|&at| !means_another_overload(view, at, function, &callee));
            use_count = Some(uses.len());
            uses.into_iter().filter_map(|at| Call::at(view, at)).collect()
        };
        calls.retain(|call| {
            let is_recursive = function.span.contains(&call.name);
            !call.is_launch && !is_recursive && accepts(&callee.parameters, view.items(call.arguments).len())
        });
        calls.truncate(max_calls);
        // In `f(f(x))` only the outer call is replaced, so the inner one still needs the definition.
        let has_nested_calls = calls.windows(2).any(|pair| pair[1].span.start < pair[0].span.end);
        let replaces_all_uses = is_operator || (use_count == Some(calls.len()) && !has_nested_calls);
        Some(Self { callee, calls, definition: replaces_all_uses.then_some(function.span.clone()) })
    }

    /// For a lambda that is called on the spot, or through the local variable that it initialises.
    fn of_lambda(view: &View, body: usize) -> Option<Self> {
        let start = lambda_start(view, body)?;
        let callee = Callee { parameters: lambda_parameters(view, start, body), body, declaration: None };
        let end = view.skip(body);
        if view.opens(end, "(") {
            let call = Call { name: start, span: start..view.skip(end), arguments: end, is_launch: false };
            return Some(Self { callee, calls: vec![call], definition: None });
        }
        let statement = view.statement_at(start)?;
        let Role::Declares(name) = statement.role else { return None };
        if !view.has_room(name, view.scope_of(name), end - body) {
            return None;
        }
        let uses = view.uses_in(view.text(name), view.scope_of(name));
        let calls = uses.filter_map(|at| Call::at(view, at)).collect();
        Some(Self { callee, calls, definition: Some(statement.span.clone()) })
    }

    fn propose(&self, view: &View, edits: &mut Vec<Edit>) {
        self.propose_passing(view, Passing::ByName, edits);
        if self.callee.parameters.iter().any(|parameter| parameter.name.is_some()) {
            self.propose_passing(view, Passing::ByVariable, edits);
        }
    }

    fn propose_passing(&self, view: &View, passing: Passing, edits: &mut Vec<Edit>) {
        edits.extend(self.everywhere(view, passing));
        if self.calls.len() > 1 {
            for call in self.calls.iter().take(MAX_SINGLE_CALLS) {
                let mut edit = Edit::default();
                self.callee.inline_at(view, call, passing, &mut edit);
                // The other calls may all mean other operators or overloads.
                if let Some(function) = self.callee.declaration
                    && (view.identifier(function).is_none() || has_overloads(view, function))
                    && !edit.is_empty()
                {
                    edit.remove(function.span.clone());
                }
                edits.push(edit);
            }
        }
    }

    fn everywhere(&self, view: &View, passing: Passing) -> Option<Edit> {
        let mut edit = Edit::default();
        for call in &self.calls {
            self.callee.inline_at(view, call, passing, &mut edit);
        }
        if edit.is_empty() {
            return None;
        }
        if let Some(definition) = &self.definition
            && self.calls.iter().all(|call| edit.covers(call.name))
        {
            edit.remove(definition.clone());
        }
        Some(edit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::{check, offers};

    /// The callee has one caller, and so its definition goes.
    #[track_caller]
    fn inlines(callee: &str, before: &str, after: &str) {
        offers(calls, &format!("{callee} void k() {{ {before} }}"), &format!("void k() {{ {after} }}"));
    }

    #[test]
    fn inlines_into_an_expression() {
        inlines(
            "template <class T> T twice(T a) { return T(a) + a; }",
            "x = twice<int>(b * 2);",
            "x = (int((b * 2)) + (b * 2));",
        );
    }

    #[test]
    fn returned_braces_keep_their_type() {
        inlines("Pair f(int a) { return {a, 0}; }", "x = f(1).first;", "x = Pair{1, 0}.first;");
    }

    #[test]
    fn inlines_statements_before_their_use() {
        inlines("int f(long a) { int t = a; return t; }", "x = f(0);", "long a = 0; int t = a; x = t;");
    }

    #[test]
    fn inlines_an_operator_at_a_temporary_and_leaves_the_call_of_another_object() {
        offers(
            calls,
            "struct V { int *p; int &operator()() { return *p; } }; template <class F> void k(F f) { f(); V{}() = 1; }",
            "struct V { int *p; }; template <class F> void k(F f) { f(); (*V{}.p) = 1; }",
        );
    }

    #[test]
    fn inlines_a_method_with_its_object() {
        offers(
            calls,
            "struct S { int n; void set(int v) { n = v; } }; void k() { s[0].set(1); }",
            "struct S { int n; }; void k() { s[0].n = 1; }",
        );
    }

    #[test]
    fn inlines_lambdas() {
        inlines("", "auto f = [](int a) { return a; }; x = f(2);", "x = 2;");
        inlines("", "[=] __device__ { g(); }();", "g();");
    }

    #[test]
    fn inlines_a_static_member_that_names_its_own_class() {
        check(
            calls,
            "struct G { G(int); static void make() { static G g(0); } }; void k() { G::make(); }",
            &["struct G { G(int); }; void k() { static G g(0); }"],
        );
    }

    #[test]
    fn a_member_gets_the_template_arguments_and_aliases_of_its_object() {
        offers(
            calls,
            "template <class T> struct S { using U = T; T v; U get() { return U(v); } }; int k(S<long> s) { return s.get(); }",
            "template <class T> struct S { using U = T; T v; }; int k(S<long> s) { return long(s.v); }",
        );
    }

    #[test]
    fn inlines_a_member_that_is_defined_outside_its_class() {
        offers(
            calls,
            "struct S { int n; int get(); }; int S::get() { return n; } int k(S *s) { return s->get(); }",
            "struct S { int n; int get(); }; int k(S *s) { return s->n; }",
        );
    }

    #[test]
    fn inlines_a_subscript_operator_but_not_at_a_pointer() {
        let class = "struct V { int *p; int &operator[](int i) { return p[i]; } };";
        offers(
            calls,
            &format!("{class} void k(V v, int *q) {{ v[1] = q[2]; }}"),
            "struct V { int *p; }; void k(V v, int *q) { v.p[1] = q[2]; }",
        );
    }

    #[test]
    fn a_forwarding_template_goes_with_its_forwarding() {
        check(
            forwarders,
            "template <class T> T forward(T); template <class... A> auto call(A &&...a) { return g(std::forward<A>(a)...); } void k() { x = call(1, y); call(z); }",
            &["template <class T> T forward(T); void k() { x = g(1, y); g(z); }"],
        );
        check(
            forwarders,
            "template <class T> T &&pass(T &t) { return static_cast<T &&>(t); } void k() { g(pass(a.b)); }",
            &["void k() { g(a.b); }"],
        );
        check(forwarders, "int twice(int a) { return g(a, a); } int x = twice(1);", &[]);
    }

    #[test]
    fn an_overload_that_calls_another_goes_when_it_is_inlined() {
        offers(
            forwarders,
            "void run(long n, F f) { g(n); g(f); } void run(F f) { run(0, f); } void k() { run(h); }",
            "void run(long n, F f) { g(n); g(f); } void k() { run(0, h); }",
        );
        offers(
            forwarders,
            "void run(A a) { g(a); g(a); } void run(B b) { run(b.a); } void k() { run(h); }",
            "void run(A a) { g(a); g(a); } void k() { run(h.a); }",
        );
    }

    #[test]
    fn an_overload_goes_with_the_one_call_that_means_it() {
        offers(
            calls,
            "void put(A) { a(); } void put(B) { b(); } void k() { put(x); put(y); }",
            "void put(B) { b(); } void k() { a(); put(y); }",
        );
    }
}
