//! Goes back and forth between the lines of the user's files and the tokens of the slice.

use rustc_hash::FxHashMap;

use crate::lang::cpp::statements::{is_for_device, lambda_start};
use crate::lang::cpp::{Declaration, Form, pragmas};
use crate::lang::{Kind, Origins, Place, Span, Unit, Zone};

pub struct SourceMap<'a> {
    pub unit: &'a Unit,
    /// Whether the code is CUDA or HIP, in which keywords say what runs on the device.
    pub has_kernels: bool,
    /// The line of each token. Punctuation has that of the word before it, unless it starts a line.
    places: Vec<Option<Place>>,
    spans: FxHashMap<Place, Span>,
}

impl<'a> SourceMap<'a> {
    pub fn new(unit: &'a Unit, origins: &Origins) -> Self {
        let mut places = Vec::with_capacity(unit.len());
        let mut spans = FxHashMap::<Place, Span>::default();
        let mut current = None;
        for (at, token) in unit.tokens.iter().enumerate() {
            if token.starts_line || token.kind != Kind::Punctuation {
                current = origins.place(token);
            }
            places.push(current);
            let Some(place) = current else { continue };
            let span = spans.entry(place).or_insert(at..at);
            // Of a header that is included twice, only the first copy counts.
            if span.end == at {
                span.end += 1;
            }
        }
        let has_kernels = unit.outline.declarations.iter().any(|function| function.runs_on_device(unit));
        Self { unit, has_kernels, places, spans }
    }

    pub fn place_at(&self, at: usize) -> Option<Place> {
        self.places.get(at).copied().flatten()
    }

    /// The tokens that the slice has of a line.
    pub fn span_of(&self, place: Place) -> Span {
        self.spans.get(&place).cloned().unwrap_or_default()
    }

    /// The token that stands for a line. One line can hold a lambda, the function around it, and the ends of
    /// other declarations.
    pub fn position_of(&self, place: Place, prefers_lambda: bool) -> Option<usize> {
        let words = || self.span_of(place).filter(|&at| self.unit.kind(at) != Some(Kind::Punctuation));
        let in_functions = || words().filter(|&at| self.function_at(at).is_some());
        let preferred = in_functions().find(|&at| self.lambda_at(at).is_some() == prefers_lambda);
        preferred.or_else(|| in_functions().next()).or_else(|| words().next())
    }

    pub fn is_own(&self, at: usize) -> bool {
        self.unit.tokens[at].zone == Zone::Own
    }

    /// The function whose definition holds a position.
    pub fn function_at(&self, at: usize) -> Option<&'a Declaration> {
        self.unit.owner(at).filter(|owner| owner.form == Form::Function && owner.body.is_some())
    }

    /// The opening brace of the innermost lambda around a position.
    pub fn lambda_at(&self, at: usize) -> Option<usize> {
        let unit = self.unit;
        let function_body = self.function_at(at).and_then(|function| function.body);
        let outwards = std::iter::successors(unit.enclosing(at), |&open| unit.enclosing(open));
        let mut within_function = outwards.take_while(|&open| Some(open) != function_body);
        within_function.find(|&open| unit.at(open) == "{" && lambda_start(unit, open).is_some())
    }

    /// Whether a directive of OpenMP or OpenACC sends the statement at a position to the device.
    pub fn is_in_region(&self, at: usize) -> bool {
        let unit = self.unit;
        let launches = |directive: usize| {
            pragmas::launch_in(unit, directive..directive + 1).is_some()
                && !unit.at(directive).contains(" data")
                && !unit.at(directive).contains(" update")
        };
        let mut outwards =
            std::iter::successors(unit.statement_at(at), |inner| Some(&unit.statements()[inner.parent?]));
        outwards.any(|statement| launches(statement.span.start.wrapping_sub(1)))
    }

    /// Whether a position is directly in a kernel, or in a region, which becomes one.
    pub fn is_in_kernel(&self, at: usize) -> bool {
        self.function_at(at).is_some_and(|function| function.is_kernel(self.unit)) || self.is_in_region(at)
    }

    /// Whether a position is in a lambda that host code marks for the device, to hand it to a kernel.
    fn is_in_device_lambda(&self, at: usize) -> bool {
        let mut outwards = std::iter::successors(self.lambda_at(at), |&body| self.lambda_at(body));
        outwards.any(|body| is_for_device(self.unit, body))
    }

    /// The first word of the user's own kernel, region or lambda for the device, if the slice has just one. A
    /// library's code that fails on the device must be reached from there, even if no call by name leads to it.
    pub fn start_of_only_kernel(&self) -> Option<usize> {
        let is_own_in_kernel =
            |at: usize| self.is_own(at) && (self.is_in_kernel(at) || self.is_in_device_lambda(at));
        let is_start = |&at: &usize| is_own_in_kernel(at) && (at == 0 || !is_own_in_kernel(at - 1));
        let mut starts = (0..self.unit.len()).filter(is_start);
        let first = starts.next()?;
        if starts.next().is_none() { Some(first) } else { None }
    }

    /// Outside CUDA and HIP, any function may be compiled for the device.
    pub fn may_run_on_device(&self, at: usize) -> bool {
        let Some(function) = self.function_at(at) else { return false };
        !self.has_kernels || function.runs_on_device(self.unit) || self.lambda_at(at).is_some()
    }

    /// Whether a line has nothing but the declaration or the code of a function for the host.
    pub fn is_host_code(&self, place: Place) -> bool {
        // With clang, and with an option of nvcc, a `constexpr` function can run on the device without a mark.
        let is_host_function = |function: &Declaration| {
            function.form == Form::Function
                && !function.runs_on_device(self.unit)
                && !function.says(self.unit, "constexpr")
        };
        let is_on_host =
            |at: usize| self.unit.owner(at).is_some_and(is_host_function) && self.lambda_at(at).is_none();
        let mut line = self.span_of(place);
        self.has_kernels && !line.is_empty() && line.all(is_on_host)
    }

    /// Says what a position is in, such as `a lambda in sim::Swarm::step`.
    pub fn describe(&self, at: usize) -> Option<String> {
        let function = self.describe_function(at)?;
        Some(if self.lambda_at(at).is_some() { format!("a lambda in {function}") } else { function })
    }

    /// The same without regard to lambdas, such as `the kernel sim::step`.
    pub fn describe_function(&self, at: usize) -> Option<String> {
        let function = self.function_at(at)?;
        let name = self.qualified_name(function)?;
        Some(if function.is_kernel(self.unit) {
            format!("the kernel {name}")
        } else if self.is_in_region(at) {
            format!("the offloaded region in {name}")
        } else {
            name
        })
    }

    /// The name of a function with its namespaces and classes, and without template arguments.
    pub fn qualified_name(&self, function: &Declaration) -> Option<String> {
        let unit = self.unit;
        let name = function.name?;
        let scopes = std::iter::successors(unit.parent(function), |scope| unit.parent(scope));
        let mut parts: Vec<String> =
            scopes.filter_map(|scope| scope.key(unit)).map(|key| key.to_string()).collect();
        parts.reverse();
        let qualifiers = unit.top_level(function.qualifier(unit)).filter(|&at| unit.is_name(at));
        parts.extend(qualifiers.map(|at| unit.at(at).to_owned()));
        let start = if unit.before(name) == "~" { name - 1 } else { name };
        let end = if function.is_operator(unit) { function.parameters? } else { name + 1 };
        parts.push(crate::lang::spell(&unit.copy(start..end)));
        Some(parts.join("::"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{Language, tokens};

    fn start_of_only_kernel(source: &str) -> Option<&'static str> {
        let unit = Unit::new(tokens(source), Language::Cpp);
        let start = SourceMap::new(&unit, &Origins::default()).start_of_only_kernel()?;
        Some(unit.at(start))
    }

    #[test]
    fn one_region_stands_for_the_trigger_and_two_do_not() {
        let region = "#pragma omp target\nfor (;;) { inside(); }\n";
        assert_eq!(start_of_only_kernel(&format!("void f() {{ before();\n{region}after(); }}")), Some("for"));
        assert_eq!(start_of_only_kernel(&format!("void f() {{\n{region}{region}}}")), None);
    }

    #[test]
    fn host_code_is_what_no_device_can_run() {
        let source = "__constant__ int table[9];\nvoid step();\n__device__ void helper();\nvoid step() {\n\
                      each([] __device__ {\nhelper();\n});\n}\nconstexpr int either();";
        let all = tokens(source);
        let mut origins = Origins::default();
        origins.record_file("a.cu".into(), source, &all);
        let unit = Unit::new(all, Language::Cpp);
        let map = SourceMap::new(&unit, &origins);
        let host_lines =
            Vec::from_iter((1..=6).chain([9]).filter(|&line| map.is_host_code(("a.cu".into(), line))));
        assert_eq!(host_lines, [2, 4, 5]);
    }

    #[test]
    fn a_lambda_for_the_device_counts_as_a_kernel() {
        let on_device = "each([=] __device__(int i) { inside([] { nested; }); });";
        let on_host = "each([=](int i) { outside; });";
        assert_eq!(start_of_only_kernel(&format!("void f() {{ {on_host} {on_device} }}")), Some("inside"));
        assert_eq!(
            start_of_only_kernel(&format!("__global__ void k() {{}} void f() {{ {on_device} }}")),
            None
        );
    }
}
