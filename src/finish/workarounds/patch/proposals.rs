//! Proposes the changes that can be made in one function without changing its meaning.

use super::idea::{Idea, Placement, Remedy};
use crate::finish::trigger::SourceMap;
use crate::lang::cpp::statements::{lambda_parameter_list, lambda_start};
use crate::lang::cpp::{Declaration, Role, Statement, keywords};
use crate::lang::{Kind, Span, Unit};

/// Unlike `__noinline__`, this is understood by every compiler that reads the file, and fits on a lambda.
const NOINLINE: &str = "__attribute__((noinline))";
const OPTNONE: &str = "__attribute__((optnone))";
/// What `__threadfence_block()` compiles to. That function cannot be used, because the slice has lost its declaration.
const FENCE: &str = r#"__asm__ volatile("membar.cta;");"#;

/// A variable with one of these words is no plain local one.
const SPECIAL_STORAGE: [&str; 8] =
    ["static", "extern", "__shared__", "constexpr", "register", "thread_local", "using", "typedef"];

/// `knows_optnone` says whether the compiler is clang.
pub fn ideas_in(function: &Declaration, map: &SourceMap, knows_optnone: bool) -> Vec<Idea> {
    let unit = map.unit;
    let mut proposer = Proposer { unit, map, function, knows_optnone, ideas: Vec::new() };
    proposer.function_attributes();
    proposer.lambda_attributes();
    proposer.without_restrict();
    // The other changes would stop the compiler from evaluating such a function.
    if !function.says_any(unit, &["constexpr", "consteval"]) {
        proposer.volatile_parameters();
        let first = unit.statements().partition_point(|statement| statement.span.start < function.span.start);
        let within = unit.statements()[first..]
            .iter()
            .take_while(|statement| statement.span.start < function.span.end);
        // Outside a block, a second statement would not be governed by the `if` or the loop of the first.
        for statement in within.filter(|statement| statement.in_block) {
            proposer.statement(statement);
        }
    }
    proposer.ideas.retain(|idea| map.may_run_on_device(idea.affected[0].end - 1));
    proposer.ideas
}

struct Proposer<'a> {
    unit: &'a Unit,
    map: &'a SourceMap<'a>,
    function: &'a Declaration,
    knows_optnone: bool,
    ideas: Vec<Idea>,
}

impl Proposer<'_> {
    fn function_attributes(&mut self) {
        let Self { unit, function, .. } = *self;
        let Some(name) = self.map.qualified_name(function) else { return };
        let mut affected = vec![function.span.clone()];
        if let Some(key) = function.key(unit) {
            affected.extend(unit.occurrences(key).iter().map(|&at| at..at + 1));
        }
        let before_name = function.head..function.qualifier(unit).start;
        let forced = unit.find(before_name.clone(), "__forceinline__");
        if forced.is_none() && unit.mentions(before_name.clone(), "always_inline") {
            return;
        }
        let anchor =
            forced.unwrap_or(function.leading_type(unit).map_or(before_name.end, |result| result.start));
        let placement = if forced.is_some() { Placement::Instead } else { Placement::Before };
        let inline = if forced.is_some() { "inline " } else { "" };
        for Attribute { remedy, text, summary } in self.attributes(&name) {
            if remedy == Remedy::NoInlining && function.is_kernel(unit) {
                continue;
            }
            let text = format!("{inline}{text}");
            self.ideas.push(Idea { remedy, anchor, placement, text, summary, affected: affected.clone() });
        }
    }

    fn lambda_attributes(&mut self) {
        let unit = self.unit;
        let Some(function_body) = self.function.body else { return };
        for body in unit.inside(function_body).filter(|&at| unit.opens(at, "{")) {
            let Some(start) = lambda_start(unit, body) else { continue };
            let parameters = lambda_parameter_list(unit, start, body);
            let (anchor, placement) = match parameters.and_then(|open| unit.closer(open)) {
                Some(close) => (close, Placement::After),
                None => (body, Placement::Before),
            };
            for Attribute { remedy, text, summary } in self.attributes("the lambda") {
                let lambda = start..unit.skip(body) - 1;
                let affected = vec![lambda];
                self.ideas.push(Idea { remedy, anchor, placement, text: text.to_owned(), summary, affected });
            }
        }
    }

    /// The attributes that can be put on a function or a lambda, which the summaries call `name`.
    fn attributes(&self, name: &str) -> Vec<Attribute> {
        let summary = format!("stop {name} from being inlined");
        let mut attributes = vec![Attribute { remedy: Remedy::NoInlining, text: NOINLINE, summary }];
        if self.knows_optnone {
            let summary = format!("stop {name} from being optimised");
            attributes.push(Attribute { remedy: Remedy::NoOptimising, text: OPTNONE, summary });
        }
        attributes
    }

    fn without_restrict(&mut self) {
        let unit = self.unit;
        for at in self.function.span.clone() {
            if matches!(unit.at(at), "__restrict" | "__restrict__") && unit.is_name(at + 1) {
                self.ideas.push(Idea {
                    remedy: Remedy::NoRestrict,
                    anchor: at,
                    placement: Placement::Instead,
                    text: String::new(),
                    summary: format!("take {} off {}", unit.at(at), unit.at(at + 1)),
                    affected: self.uses_of(at + 1),
                });
            }
        }
    }

    /// A qualifier on the parameter itself is no part of the function's type, so no caller can tell.
    fn volatile_parameters(&mut self) {
        let unit = self.unit;
        let (Some(parameters), Some(body)) = (self.function.parameters, self.function.body) else { return };
        for name in unit.top_level(unit.inside(parameters)) {
            if !unit.outline.declares(name) || !self.is_scalar(name) {
                continue;
            }
            // nvcc writes host code that takes the address of each parameter of a kernel.
            if self.function.is_kernel(unit) || self.may_show_its_type(name) {
                self.copy_through_volatile(name, body);
            } else {
                self.make_volatile(name);
            }
        }
    }

    fn statement(&mut self, statement: &Statement) {
        let unit = self.unit;
        let start = statement.span.start;
        if matches!(unit.at(start), "for" | "while") {
            self.stop_unrolling(statement);
        }
        // A directive applies to the statement after it, so nothing may come between the two.
        if unit.kind(start.wrapping_sub(1)) == Some(Kind::Directive) {
            return;
        }
        match statement.role {
            Role::Declares(name) => self.local_variable(statement, name),
            Role::Asm if self.map.has_kernels => self.use_results(statement),
            Role::Block | Role::Other => return,
            _ => {}
        }
        let first_token = start..start + 1;
        self.ideas.push(Idea {
            remedy: Remedy::Barrier,
            anchor: start,
            placement: Placement::LineBefore,
            text: r#"__asm__ volatile("" : : : "memory");"#.to_owned(),
            summary: "put a compiler barrier before the statement".to_owned(),
            affected: vec![first_token],
        });
    }

    fn stop_unrolling(&mut self, statement: &Statement) {
        let unit = self.unit;
        let start = statement.span.start;
        let text = if self.map.has_kernels { "#pragma unroll 1" } else { "#pragma GCC unroll 1" };
        let (anchor, placement) = if unit.kind(start - 1) != Some(Kind::Directive) {
            (start, Placement::LineBefore)
        } else if unit.before(start).contains(" unroll") && !unit.before(start).contains("omp") {
            (start - 1, Placement::Instead)
        } else {
            return;
        };
        if unit.tokens[start].starts_line && unit.at(anchor) != text {
            self.ideas.push(Idea {
                remedy: Remedy::NoUnrolling,
                anchor,
                placement,
                text: text.to_owned(),
                summary: "stop the loop from being unrolled".to_owned(),
                affected: vec![statement.span.clone()],
            });
        }
    }

    fn local_variable(&mut self, statement: &Statement, name: usize) {
        let unit = self.unit;
        let has_word = |word: &&str| unit.find(statement.span.start..name, word).is_some();
        if SPECIAL_STORAGE.iter().any(has_word) || matches!(unit.before(name), "&" | "&&") {
            return;
        }
        // A constant may be needed in a constant expression, which `volatile` would forbid.
        let may_be_constant = has_word(&"const") && unit.before(name) != "*";
        if self.is_scalar(name) && !may_be_constant {
            if !self.may_show_its_type(name) {
                return self.make_volatile(name);
            }
            if unit.at(name + 1) == "=" {
                return self.copy_through_volatile(name, statement.span.end - 1);
            }
        }
        let variable = unit.at(name);
        self.ideas.push(Idea {
            remedy: Remedy::KeepInMemory,
            anchor: statement.span.end - 1,
            placement: Placement::LineAfter,
            text: format!("{{ const volatile void *volatile {variable}_address = &{variable}; (void){variable}_address; }}"),
            summary: format!("keep {variable} in memory"),
            affected: self.uses_of(name),
        });
    }

    /// Whether the name that is declared at a position is plainly that of a pointer or a number.
    fn is_scalar(&self, name: usize) -> bool {
        let before = self.unit.before(name);
        let is_constant = self.unit.before(name - 1) == "const" && before != "*";
        let has_scalar_type =
            before == "*" || (keywords::is_type(before) && before != "auto" && !is_constant);
        has_scalar_type && matches!(self.unit.at(name + 1), "=" | ";" | "," | ")")
    }

    /// Whether `volatile` on a variable could select another overload, or change a type that is deduced.
    /// That takes a use which is the variable as a whole: an argument, an initial value, a result or an address.
    fn may_show_its_type(&self, name: usize) -> bool {
        let unit = self.unit;
        self.uses_of(name).iter().skip(1).any(|use_of_name| {
            let before = unit.before(use_of_name.start);
            let after = unit.at(use_of_name.end);
            let is_whole_operand = matches!(before, "(" | "{" | "," | "=" | "return" | "?" | ":")
                && matches!(after, ")" | "}" | "," | ";" | ":");
            is_whole_operand || before == "&"
        })
    }

    /// Hides the value of a variable from the optimiser, and leaves its type as it is.
    fn copy_through_volatile(&mut self, name: usize, after: usize) {
        let variable = self.unit.at(name);
        let copy = format!("{variable}_copy");
        self.ideas.push(Idea {
            remedy: Remedy::Volatile,
            anchor: after,
            placement: Placement::LineAfter,
            text: format!("{{ __typeof__({variable}) volatile {copy} = {variable}; {variable} = {copy}; }}"),
            summary: format!("pass {variable} through a volatile copy"),
            affected: self.uses_of(name),
        });
    }

    fn make_volatile(&mut self, name: usize) {
        self.ideas.push(Idea {
            remedy: Remedy::Volatile,
            anchor: name,
            placement: Placement::Before,
            text: "volatile".to_owned(),
            summary: format!("make {} volatile", self.unit.at(name)),
            affected: self.uses_of(name),
        });
    }

    /// A fence can be added anywhere without harm, and no optimiser removes it or the test before it.
    fn use_results(&mut self, statement: &Statement) {
        let unit = self.unit;
        for at in statement.span.clone() {
            let is_output = unit.at(at).starts_with("\"=") && unit.at(at + 1) == "(";
            if is_output && unit.is_name(at + 2) && unit.at(at + 3) == ")" {
                self.ideas.push(Idea {
                    remedy: Remedy::UseResult,
                    anchor: statement.span.end - 1,
                    placement: Placement::LineAfter,
                    text: format!("if ({}) {FENCE}", unit.at(at + 2)),
                    summary: format!("use the result {} of the inline assembly", unit.at(at + 2)),
                    affected: vec![statement.span.clone()],
                });
            }
        }
    }

    /// The places in the function that spell the name which is declared at a position, from that one on.
    fn uses_of(&self, name: usize) -> Vec<Span> {
        let uses = self.unit.occurrences_in(self.unit.text(name), name..self.function.span.end);
        uses.iter().map(|&at| at..at + 1).collect()
    }
}

struct Attribute {
    remedy: Remedy,
    text: &'static str,
    summary: String,
}

#[cfg(test)]
mod tests {
    use super::super::idea::applied;
    use super::*;
    use crate::lang::{Language, Origins, spell, tokens};

    /// Checks the source after all ideas of one kind have been applied to it. White space does not count.
    #[track_caller]
    fn check(remedy: Remedy, source: &str, expected: &str) {
        let unit = Unit::new(tokens(source), Language::Cpp);
        let map = SourceMap::new(&unit, &Origins::default());
        let functions = unit.outline.declarations.iter().filter(|function| function.parameters.is_some());
        let ideas: Vec<Idea> = functions.flat_map(|function| ideas_in(function, &map, false)).collect();
        let chosen: Vec<&Idea> = ideas.iter().filter(|idea| idea.remedy == remedy).collect();
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        assert_eq!(squeezed(&spell(&applied(&chosen, &unit))), squeezed(expected));
    }

    #[test]
    fn only_device_functions_and_lambdas_lose_their_inlining() {
        check(
            Remedy::NoInlining,
            "__device__ __forceinline__ int f() {} __global__ void k() {} void h() { g([=] __device__(int i) { i; }); }",
            &format!(
                "__device__ inline {NOINLINE} int f() {{}} __global__ void k() {{}} \
                 void h() {{ g([=] __device__(int i) {NOINLINE} {{ i; }}); }}"
            ),
        );
    }

    #[test]
    fn volatile_goes_on_the_variable_and_not_on_what_it_points_to() {
        check(
            Remedy::Volatile,
            "void f(float *p, T &r) { const int n = 2; static int s; int a[2]; const int *q = a; }",
            "void f(float *volatile p, T &r) { const int n = 2; static int s; int a[2]; const int *volatile q = a; }",
        );
    }

    #[test]
    fn a_variable_that_could_choose_an_overload_keeps_its_type() {
        let copy =
            |name| format!("{{ __typeof__({name}) volatile {name}_copy = {name}; {name} = {name}_copy; }}");
        check(
            Remedy::Volatile,
            "void f(int n) { int i = n + 1; int unset; g(n, &i, unset); }",
            &format!(
                "void f(int n) {{ {} int i = n + 1; {} int unset; g(n, &i, unset); }}",
                copy("n"),
                copy("i")
            ),
        );
    }

    #[test]
    fn nothing_comes_between_a_statement_and_what_governs_it() {
        let barrier = r#"__asm__ volatile("" : : : "memory");"#;
        check(
            Remedy::Barrier,
            "void f() { if (a) b();\n#pragma omp atomic\nc++; }",
            &format!("void f() {{ {barrier} if (a) b(); #pragma omp atomic c++; }}"),
        );
    }

    #[test]
    fn a_pragma_that_unrolls_is_replaced() {
        check(
            Remedy::NoUnrolling,
            "__global__ void k() {\n#pragma unroll\nfor (;;) {}\nwhile (a) {}\n}",
            "__global__ void k() { #pragma unroll 1 for (;;) {} #pragma unroll 1 while (a) {} }",
        );
    }
}
