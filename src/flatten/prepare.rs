//! Rewrites a sliced unit so that clang can compile it, and so that its IR tells what it must.
//!
//! clang cannot read every toolkit's headers in its CUDA mode, and its IR for OpenMP is mostly calls of a
//! runtime library. So unless clang is the user's own CUDA compiler, it gets the text as plain C++: kernels
//! and regions become annotated functions, and CUDA's kinds of memory become sections.

use ustr::UstrSet;

use super::markers;
use super::prelude;
use super::setting::{Model, Region, Setting};
use crate::lang::cpp::statements::{lambda_parameter_list, lambda_start};
use crate::lang::cpp::{Form, is_emitted, pragmas};
use crate::lang::{Edit, Kind, Span, Token, Unit, Zone, apply, spell, tokens};

/// The language in which clang is to read the text.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    PlainCpp,
    /// CUDA or HIP, by the user's own clang.
    Kernels,
}

/// gcc's `__integer_pack(N)...` is written with clang's `__make_integer_seq` and this.
const INDICES: &str = "template <class T, T... I> struct __offrepro_indices { template <template <T...> class X> using in = X<I...>; };";

pub fn prepare(unit: &Unit, reading: Reading, reserved: &UstrSet) -> (Vec<Token>, Setting) {
    let has_kernels =
        unit.outline.declarations.iter().any(|it| !unit.is_prelude(it.span.start) && it.runs_on_device(unit));
    let model = match pragmas::launch_in(unit, 0..unit.len()) {
        _ if has_kernels => Model::Kernels,
        Some(_) => Model::Regions,
        None => Model::Host,
    };
    let mut preparer = Preparer { unit, reading, edit: Edit::default(), regions: Vec::new() };
    let prototypes = prelude::keep_calls(unit, &mut preparer.edit);
    preparer.insert(0, &format!("{INDICES}\n{}\n", region_runner()));
    if reading == Reading::Kernels {
        // Without its device libraries, clang launches kernels through this function of older toolkits.
        preparer.insert(0, "int cudaConfigureCall(...);\n");
    }
    if reading == Reading::PlainCpp {
        preparer.drop_second_declarations();
    }
    preparer.mark_functions(model);
    for at in 0..unit.len() {
        match unit.kind(at) {
            _ if unit.is_prelude(at) && preparer.edit.covers(at) => {}
            Some(Kind::Directive) => preparer.directive(at),
            Some(Kind::Keyword | Kind::Name) if unit.at(at) == "alignas" => preparer.alignment(at),
            Some(Kind::Keyword | Kind::Name) if unit.at(at).contains("__") || unit.at(at) == "noinline" => {
                preparer.word(at)
            }
            Some(Kind::Punctuation) if unit.at(at) == "{" && unit.tokens[at].zone == Zone::Own => {
                preparer.mark_lambda(at)
            }
            Some(Kind::Punctuation) if unit.at(at) == "<<<" && reading == Reading::PlainCpp => {
                preparer.launch(at)
            }
            _ => {}
        }
    }
    let has_main = unit.declarations_of("main".into()).any(|main| main.body.is_some());
    let setting =
        Setting { model, regions: preparer.regions, has_main, prototypes, reserved: reserved.clone() };
    (apply(&unit.tokens, [&preparer.edit]).tokens, setting)
}

/// The function that each region becomes, when it is given the region as a lambda.
fn region_runner() -> String {
    let attributes = format!("__attribute__((noinline, used, annotate(\"{}\", N)))", markers::REGION);
    format!("template <int N, class F> {attributes} void __offrepro_region(const F &region) {{ region(); }}")
}

struct Preparer<'a> {
    unit: &'a Unit,
    reading: Reading,
    edit: Edit,
    regions: Vec<Region>,
}

impl Preparer<'_> {
    /// The new tokens do not count as the user's.
    fn replace(&mut self, span: Span, text: &str) {
        let new = tokens(text).into_iter().map(|token| Token { zone: Zone::Library, ..token });
        self.edit.replace(span, new.collect());
    }

    fn insert(&mut self, at: usize, text: &str) {
        self.replace(at..at, text);
    }

    /// nvcc's prelude declares the `constexpr` functions of `<cmath>` once more without that word, which clang refuses.
    fn drop_second_declarations(&mut self) {
        let unit = self.unit;
        for function in unit.outline.declarations.iter().filter(|it| unit.is_prelude(it.span.start)) {
            let is_in_namespace = unit.parent(function).is_some_and(|scope| scope.form == Form::Namespace);
            let is_bare =
                function.form == Form::Function && function.body.is_none() && function.template.is_none();
            if !is_in_namespace || !is_bare || !unit.mentions(function.span.clone(), "cudart_builtin") {
                continue;
            }
            let Some(name) = function.key(unit) else { continue };
            if unit.declarations_of(name).any(|other| other.says(unit, "constexpr")) {
                self.edit.remove(function.span.clone());
            }
        }
    }

    /// nvcc takes `alignas` after a word such as `__shared__`, where clang takes only an attribute.
    fn alignment(&mut self, at: usize) {
        let unit = self.unit;
        if matches!(unit.before(at), "__shared__" | "__constant__" | "__device__") && unit.opens(at + 1, "(")
        {
            self.replace(at..at + 1, "__attribute__((aligned");
            self.insert(unit.skip(at + 1) - 1, "))");
        }
    }

    fn mark_functions(&mut self, model: Model) {
        let unit = self.unit;
        for function in &unit.outline.declarations {
            if function.form != Form::Function || function.body.is_none() || function.name.is_none() {
                continue;
            }
            let is_compiled = match model {
                Model::Kernels => function.says(unit, "__device__"),
                Model::Regions => false,
                Model::Host => true,
            };
            let mut marks = String::new();
            if is_compiled && is_emitted(unit, function) {
                marks = format!("__attribute__((annotate(\"{}\"))) ", markers::EXPORTED);
            }
            if unit.zone_of(function) == Zone::Own {
                marks.push_str(markers::OWN_FUNCTION);
            }
            self.insert(function.qualifier(unit).start, &marks);
        }
    }

    /// `open` is a brace, which may start the body of a lambda. Attributes go after the parameters.
    fn mark_lambda(&mut self, open: usize) {
        let unit = self.unit;
        let Some(captures) = lambda_start(unit, open) else { return };
        let parameters = lambda_parameter_list(unit, captures, open);
        let after_parameters = parameters.map_or(open, |parameters| unit.skip(parameters));
        self.insert(after_parameters, markers::OWN_FUNCTION);
    }

    fn word(&mut self, at: usize) {
        let unit = self.unit;
        let word = unit.at(at);
        let is_plain = self.reading == Reading::PlainCpp;
        let is_in_attribute =
            unit.enclosing(at).is_some_and(|open| unit.at(open.wrapping_sub(2)).starts_with("__attribute"));
        let replacement = match word {
            "__global__" => {
                let kept = if is_plain { "__attribute__((noinline))" } else { word };
                format!("{kept} __attribute__((used, annotate(\"{}\")))", markers::KERNEL)
            }
            "__device__" | "__host__" | "__managed__" | "__grid_constant__" if is_plain => String::new(),
            "__shared__" | "__constant__" if is_plain => self.placed_in_section(at),
            "noinline" | "__noinline__" if is_in_attribute => {
                "noinline, annotate(\"__noinline__\")".to_owned()
            }
            "__noinline__" => "__attribute__((noinline, annotate(\"__noinline__\")))".to_owned(),
            // The user's own functions stay functions on the rung that keeps calls.
            "__forceinline__" if unit.tokens[at].zone == Zone::Own => {
                "inline __attribute__((annotate(\"__forceinline__\")))".to_owned()
            }
            "__launch_bounds__" | "__cluster_dims__" | "__maxnreg__" if unit.opens(at + 1, "(") => {
                let comma = if unit.inside(at + 1).is_empty() { "" } else { "," };
                self.replace(at..at + 2, &format!("__attribute__((annotate(\"{word}\"{comma}"));
                return self.insert(unit.skip(at + 1) - 1, "))");
            }
            // Only gcc lets this attribute name the function that frees the memory.
            "__malloc__" if unit.opens(at + 1, "(") => return self.edit.remove(unit.group(at + 1)),
            // EDG and gcc have this built in under another name than clang.
            "__remove_reference" if is_plain && unit.opens(at + 1, "(") => "__remove_reference_t".to_owned(),
            "__integer_pack" => return self.integer_pack(at),
            _ => return,
        };
        self.replace(at..at + 1, &replacement);
    }

    /// Each variable gets its own section, as clang refuses to put constants beside variables in one.
    /// `used` keeps the optimiser from splitting the variable, or from folding its zeros.
    fn placed_in_section(&self, at: usize) -> String {
        let unit = self.unit;
        let needs_static = unit.statement_at(at).is_some_and(|statement| {
            !unit.mentions(statement.span.clone(), "static")
                && !unit.mentions(statement.span.clone(), "extern")
        });
        let storage = if needs_static { "static" } else { "" };
        format!("{storage} __attribute__((used, section(\"{}.{at}\")))", unit.at(at).trim_matches('_'))
    }

    /// Rewrites `X<T, __integer_pack(N)...>` and `X<__integer_pack(N)...>`.
    fn integer_pack(&mut self, at: usize) {
        let unit = self.unit;
        let Some(open) = unit.enclosing(at).filter(|&open| unit.at(open) == "<") else { return };
        let mut start = unit.name_start(open.saturating_sub(1));
        if unit.at(start) == "typename" {
            start += 1;
        }
        let spelled = |span: Span| spell(&unit.tokens[span]);
        let template = spelled(start..open);
        let length = spelled(unit.group(at + 1));
        let replacement = if at == open + 1 {
            format!(
                "typename __make_integer_seq<__offrepro_indices, unsigned long, {length}>::template in<{template}>"
            )
        } else {
            format!("__make_integer_seq<{template}, {} {length}>", spelled(open + 1..at))
        };
        self.replace(start..unit.skip(open), &replacement);
    }

    /// A launch becomes a call, which instantiates the kernel just the same.
    fn launch(&mut self, at: usize) {
        let unit = self.unit;
        let closes =
            |&end: &usize| (0..3).all(|index| unit.at(end + index) == ">") && unit.at(end + 3) == "(";
        let end = match unit.closer(at) {
            Some(closer) => Some(closer + 1),
            None => (at..unit.len()).take_while(|&end| unit.at(end) != ";").find(closes).map(|end| end + 3),
        };
        if let Some(end) = end {
            let arguments = (end..end + 3).find(|&next| unit.at(next) != ">").unwrap_or(end);
            self.edit.remove(at..arguments);
        }
    }

    fn directive(&mut self, at: usize) {
        let unit = self.unit;
        let text = unit.at(at);
        if !pragmas::is_offload_model(text) || self.edit.covers(at) {
            return;
        }
        // Without OpenMP, the variants for the device would clash with the functions that they replace.
        if text.contains("begin declare variant") {
            let mut depth = 0;
            let end = (at..unit.len()).find(|&later| {
                depth += i32::from(unit.at(later).contains("begin declare variant"));
                depth -= i32::from(unit.at(later).contains("end declare variant"));
                depth == 0
            });
            return self.edit.remove(at..end.unwrap_or(at) + 1);
        }
        let moves_data = ["target data", "target enter", "target exit", "target update"]
            .iter()
            .any(|it| text.contains(it));
        let directive = pragmas::launch_in(unit, at..at + 1);
        let first = (at..unit.len()).find(|&next| unit.kind(next) != Some(Kind::Directive)).unwrap_or(at);
        let statement = unit.statements().iter().find(|statement| statement.span.start == first);
        let (Some(directive), Some(statement), false) = (directive, statement, moves_data) else {
            return self.edit.remove(at..at + 1);
        };
        let function = unit.owner(at).and_then(|owner| owner.name).map_or("", |name| unit.at(name));
        self.replace(at..at + 1, &format!("__offrepro_region<{}>([&] {{", self.regions.len()));
        self.insert(statement.span.end, "});");
        self.regions.push(Region { function: function.to_owned(), directive });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::Language;

    /// Compares without spaces, and without the helpers that every text starts with.
    fn check(before: &str, after: &str) {
        let unit = Unit::new(tokens(before), Language::Cpp);
        let (prepared, _) = prepare(&unit, Reading::PlainCpp, &UstrSet::default());
        let helpers = tokens(INDICES).len() + tokens(&region_runner()).len();
        assert_eq!(spell(&prepared[helpers..]).replace(' ', ""), after.replace(' ', ""));
    }

    #[test]
    fn a_kernel_becomes_a_function_and_its_launch_a_call() {
        check(
            "__global__ void __launch_bounds__(N) k() { __shared__ int s; } void f() { k<<<1, g<2>()>>>(); }",
            "__attribute__((noinline)) __attribute__((used, annotate(\"kernel\"))) void \
             __attribute__((annotate(\"__launch_bounds__\", N))) __OFFREPRO_OWN k() \
             { static __attribute__((used, section(\"shared.10\"))) int s; } void __OFFREPRO_OWN f() { k(); }",
        );
    }

    #[test]
    fn an_alignment_after_a_kind_of_memory_becomes_an_attribute() {
        check(
            "extern __shared__ alignas(16) int s[]; struct alignas(8) A;",
            "extern __attribute__((used, section(\"shared.1\"))) __attribute__((aligned(16))) int s[]; \
             struct alignas(8) A;",
        );
    }

    #[test]
    fn a_region_becomes_a_lambda() {
        check(
            "void f(int *p) {\n#pragma omp target data map(p[0:9])\n#pragma omp target teams\n#pragma omp loop\n\
             for (;;) *p = 1;\n g(); }",
            "void __OFFREPRO_OWN f(int *p) { __offrepro_region<0>([&] { for (;;) *p = 1; }); g(); }",
        );
    }

    #[test]
    fn respells_the_integer_pack_of_gcc() {
        check(
            "template <class T, T...> struct seq; using A = seq<T, __integer_pack(N)...>;",
            "template <class T, T...> struct seq; using A = __make_integer_seq<seq, T, (N)>;",
        );
    }
}
