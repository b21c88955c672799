//! The cuts that the slice tries. Each chooses some declarations as roots, and keeps only what those reach.

use rayon::ThreadPool;
use rustc_hash::FxHashSet;
use ustr::Ustr;

use super::lambda_owners::bystanders;
use crate::lang::cpp::{Declaration, Form, OffloadModel, Sweep, is_emitted, pragmas};
use crate::lang::ptx::Symbol;
use crate::lang::{Edit, Token, TokenId, Unit, Zone, tokens};
use crate::minimise::{failing_half, first_in_order};
use crate::oracle::{Oracle, Verdict};
use crate::pass::without_body;
use crate::process::Cancel;
use crate::search::{Attempt, State};

/// How often a cut that does not compile is mended and tried again. It is worth more than an ordinary edit.
const REPAIRS: usize = 12;

/// The boldest comes first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cut {
    /// Keeps the declarations at the lines that the crash names.
    NamedLines,
    /// Keeps what `declare target` puts on the device, and none of the regions that use it.
    DeclaredTargets,
    /// Keeps the guilty function alone. If that is a template, it is instantiated by name.
    GuiltyFunction,
    /// Keeps the bodies of the user's device code, and of the host code that leads to the guilty function.
    WithoutLibraryBodies,
    /// Keeps the bodies of the libraries' device code too.
    WithoutHostBodies,
    /// Keeps all that the user's own definitions reach.
    OwnDefinitions,
    /// Keeps all that any declaration of the user's reaches. A front end can fail on one that nothing uses.
    OwnDeclarations,
    /// Removes only the parts of the prelude that nothing uses.
    AllButPrelude,
}

impl Cut {
    /// The bold cuts that leave a program which can be linked and run.
    pub const KEEPING_BODIES: [Self; 2] = [Self::OwnDefinitions, Self::OwnDeclarations];

    pub const BOLD: [Self; 7] = [
        Self::NamedLines,
        Self::DeclaredTargets,
        Self::GuiltyFunction,
        Self::WithoutLibraryBodies,
        Self::WithoutHostBodies,
        Self::OwnDefinitions,
        Self::OwnDeclarations,
    ];
}

pub struct Slicer<'a> {
    pub whole: &'a State,
    /// The mangled name of the function on which the back end fails.
    pub guilty: Option<&'a str>,
    /// The position of a token on each of the user's lines that the crash names.
    pub named_tokens: &'a [usize],
    pub oracle: &'a dyn Oracle,
    pub workers: &'a ThreadPool,
}

type IsRoot<'a> = &'a (dyn Fn(&Unit, &Declaration) -> bool + Sync);

impl Slicer<'_> {
    /// Tries the cuts side by side, and takes the first in their order that shows the failure.
    pub fn first_of(&self, cuts: &[Cut], cancel: &Cancel) -> Option<State> {
        let attempt = |&cut: &Cut, cancel: &Cancel| Some((cut, self.try_cut(cut, cancel)?));
        let (cut, state) = first_in_order(cuts, attempt, self.workers, cancel)?;
        tracing::debug!("the cut {cut:?} keeps the failure, with {} tokens", state.unit.size());
        Some(state)
    }

    /// Halves the roots for as long as one half shows the failure. That finds a declaration of a library
    /// on which the front end fails although nothing uses it.
    pub fn halve_roots(&self, cancel: &Cancel) -> Option<State> {
        let whole = &self.whole.unit;
        let can_be_root =
            |declaration: &&Declaration| !declaration.is_scope() && !whole.is_prelude(declaration.span.start);
        let roots = whole.outline.declarations.iter().filter(can_be_root);
        let marks: Vec<TokenId> = roots.map(|root| root.mark(whole)).collect();
        let mut suspects = &marks[..];
        let mut best = None;
        while suspects.len() > 1 {
            let base = best.as_ref().unwrap_or(self.whole);
            let keeping_only = |half: &[TokenId], cancel: &Cancel| {
                let half: FxHashSet<&TokenId> = half.iter().collect();
                let is_root = |unit: &Unit, declaration: &Declaration| half.contains(&declaration.mark(unit));
                Attempt { base, edits: Vec::new(), is_root: &is_root, repairs: REPAIRS }
                    .run(self.oracle, cancel)
                    .accepted
            };
            let Some((half, state)) = failing_half(suspects, keeping_only, self.workers, cancel) else {
                break;
            };
            suspects = half;
            best = Some(state);
        }
        best
    }

    /// Tests tokens as they are.
    pub fn tested(&self, tokens: Vec<Token>, cancel: &Cancel) -> Option<State> {
        let Verdict::SameFailure(warnings) = self.oracle.test(&tokens, cancel) else { return None };
        Some(State::new(Unit::new(tokens, self.whole.unit.language), warnings.len()))
    }

    fn try_cut(&self, cut: Cut, cancel: &Cancel) -> Option<State> {
        let roles = Roles::new(&self.whole.unit, self.guilty);
        let attempt = |edits: &[Edit], is_root: IsRoot| {
            let attempt =
                Attempt { base: self.whole, edits: edits.iter().collect(), is_root, repairs: REPAIRS };
            let outcome = attempt.run(self.oracle, cancel);
            if outcome.accepted.is_none() && !cancel.is_set() {
                tracing::debug!(
                    "the cut {cut:?} is dropped: after {} queries it does not show the failure",
                    outcome.queries
                );
            }
            outcome.accepted
        };
        let is_own_definition =
            |unit: &Unit, declaration: &Declaration| roles.is_own_definition(unit, declaration);
        let keeping = |roots: FxHashSet<TokenId>| {
            if roots.is_empty() {
                return None;
            }
            attempt(&[], &|unit, declaration| {
                roots.contains(&declaration.mark(unit)) || roles.is_in_force(unit, declaration)
            })
        };
        match cut {
            Cut::NamedLines => keeping(owners_of(&self.whole.unit, self.named_tokens)),
            // If the back end names a function, the next cut is the better one.
            Cut::DeclaredTargets if self.guilty.is_some() => None,
            Cut::DeclaredTargets => keeping(declared_targets(&self.whole.unit)),
            Cut::GuiltyFunction => match roles.way_to_guilty_function(&self.whole.unit) {
                WayIn::Definition => attempt(&[], &|unit, declaration| {
                    roles.is_guilty(unit, declaration) || roles.is_in_force(unit, declaration)
                }),
                WayIn::Instantiation(appended) => attempt(&[appended], &|unit, declaration| {
                    declaration.span.end == unit.len() || roles.is_in_force(unit, declaration)
                }),
                WayIn::None(reason) => {
                    tracing::debug!("the cut {cut:?} is dropped: {reason}");
                    None
                }
            },
            Cut::WithoutLibraryBodies | Cut::WithoutHostBodies => {
                let edits = roles.removals_of_bodies(&self.whole.unit, cut);
                if edits.is_empty() {
                    tracing::debug!("the cut {cut:?} is dropped: it would remove no body");
                    return None;
                }
                attempt(&edits, &is_own_definition)
            }
            Cut::OwnDefinitions => attempt(&[], &is_own_definition),
            Cut::OwnDeclarations => {
                attempt(&[], &|unit, declaration| is_emitted(unit, declaration) || is_own(unit, declaration))
            }
            Cut::AllButPrelude => attempt(&[], &|unit, declaration| !unit.is_prelude(declaration.span.start)),
        }
    }
}

/// How the guilty function can be kept without its callers.
enum WayIn {
    /// Its definition alone makes the compiler emit it.
    Definition,
    /// It is a template, and this edit appends a line that instantiates it.
    Instantiation(Edit),
    None(&'static str),
}

/// Knows what part each declaration of a unit plays in the failure.
struct Roles {
    guilty: Option<Symbol>,
    /// The guilty function's scopes and then its own name. This is empty if it is not known.
    guilty_path: Vec<Ustr>,
    model: OffloadModel,
}

impl Roles {
    fn new(unit: &Unit, guilty: Option<&str>) -> Self {
        let guilty = guilty.map(Symbol::new);
        let guilty_path = guilty.as_ref().map(Symbol::path).unwrap_or_default();
        Self { guilty, guilty_path, model: OffloadModel::of(unit) }
    }

    fn is_guilty(&self, unit: &Unit, declaration: &Declaration) -> bool {
        if declaration.form != Form::Function {
            return false;
        }
        if self.model.has_regions() && self.guilty_path.is_empty() {
            return self.model.has_region_in(unit, declaration.span.clone());
        }
        let may_run_on_device = self.model.has_regions() || declaration.runs_on_device(unit);
        let scopes = std::iter::successors(unit.parent(declaration), |scope| unit.parent(scope));
        may_run_on_device
            && declaration.key(unit).as_ref() == self.guilty_path.last()
            && scopes.filter_map(|scope| scope.key(unit)).all(|scope| self.guilty_path.contains(&scope))
    }

    /// Whether a declaration is a directive that changes the meaning of the code after it. In CUDA code,
    /// pragmas only switch warnings on and off.
    fn is_in_force(&self, unit: &Unit, declaration: &Declaration) -> bool {
        declaration.form == Form::Directive
            && is_emitted(unit, declaration)
            && (self.model.has_regions() || !unit.at(declaration.span.start).contains("pragma"))
    }

    fn is_own_definition(&self, unit: &Unit, declaration: &Declaration) -> bool {
        is_emitted(unit, declaration)
            && (is_own(unit, declaration)
                || declaration.form == Form::Directive
                || self.is_guilty(unit, declaration))
    }

    fn way_to_guilty_function(&self, unit: &Unit) -> WayIn {
        let Some(Symbol { qualified, .. }) = &self.guilty else {
            return if self.model.has_regions() {
                WayIn::Definition
            } else {
                WayIn::None("no function is known to be guilty")
            };
        };
        if !qualified.contains('<') {
            return WayIn::Definition;
        }
        if qualified.contains(['{', '#', '$']) || qualified.contains(")::") {
            return WayIn::None(
                "its template arguments hold a lambda or a local type, which have no name to write",
            );
        }
        let instantiation = tokens(&format!("\nauto *instance = &{qualified};"));
        WayIn::Instantiation(Edit::replacing(unit.len()..unit.len(), instantiation))
    }

    /// The edits that leave only a declaration of each function which does not lead to the guilty one.
    fn removals_of_bodies(&self, unit: &Unit, cut: Cut) -> Vec<Edit> {
        let declarations = &unit.outline.declarations;
        let reached = Sweep::new(unit, |declaration| self.is_own_definition(unit, declaration));
        let kept: Vec<usize> = (0..declarations.len()).filter(|&index| reached.keeps(index)).collect();
        let guilty = kept.iter().copied().filter(|&index| self.is_guilty(unit, &declarations[index]));
        let leading = reached.leading_to(guilty.collect());
        let guilty_name = self.guilty.as_ref().map_or("", |symbol| &symbol.qualified);
        let bystanders = bystanders(unit, &reached, guilty_name);
        let mut reached_by_regions = None;
        if self.model.has_regions() {
            let is_launcher = |function: &Declaration| {
                function.form == Form::Function && self.model.has_region_in(unit, function.span.clone())
            };
            reached_by_regions = Some(Sweep::new(unit, is_launcher));
        }
        let mut edits = Vec::new();
        for index in kept {
            let declaration = &declarations[index];
            let is_bystander = bystanders.contains(&index);
            if leading.contains(&index) && !is_bystander {
                continue;
            }
            let is_on_device = match &reached_by_regions {
                Some(sweep) => sweep.keeps(index),
                None => declaration.runs_on_device(unit),
            };
            let loses_body = if is_own(unit, declaration) {
                let is_other_kernel = is_bystander && declaration.is_kernel(unit);
                // If no function is known to be guilty, any of the user's own may lead to the failure.
                (!is_on_device || is_other_kernel) && !leading.is_empty()
            } else {
                !is_on_device || cut == Cut::WithoutLibraryBodies
            };
            if loses_body && let Some(edit) = removal_of_body(unit, declaration) {
                edits.push(edit);
            }
        }
        edits
    }
}

/// The marks of the innermost declarations around these tokens.
fn owners_of(unit: &Unit, positions: &[usize]) -> FxHashSet<TokenId> {
    let owners = positions.iter().filter_map(|&position| unit.owner(position));
    owners.filter(|owner| !owner.is_scope()).map(|owner| owner.mark(unit)).collect()
}

/// The marks of the user's definitions between `declare target` and its `end`.
fn declared_targets(unit: &Unit) -> FxHashSet<TokenId> {
    let mut marks = FxHashSet::default();
    let mut is_inside = false;
    for declaration in unit.outline.declarations.iter().filter(|declaration| is_own(unit, declaration)) {
        let first = unit.at(declaration.span.start);
        if pragmas::opens_region(first) && pragmas::is_offload_model(first) {
            is_inside = true;
        } else if pragmas::closes_region(first) {
            is_inside = false;
        } else if is_inside && is_emitted(unit, declaration) {
            marks.insert(declaration.mark(unit));
        }
    }
    marks
}

fn is_own(unit: &Unit, declaration: &Declaration) -> bool {
    unit.tokens[declaration.span.start].zone == Zone::Own && !declaration.is_scope()
}

/// Nothing is linked, so a function needs its body only if the compiler evaluates it or deduces its type.
fn removal_of_body(unit: &Unit, function: &Declaration) -> Option<Edit> {
    let needs_body =
        function.says(unit, "constexpr") || function.says(unit, "consteval") || function.deduces_result(unit);
    if function.form != Form::Function || needs_body || unit.is_prelude(function.span.start) {
        return None;
    }
    without_body(unit, function)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{Language, spell};

    /// Shows the failure while the candidate has all of these words.
    struct NeedsWords(&'static [&'static str]);

    impl Oracle for NeedsWords {
        fn test(&self, candidate: &[Token], _: &Cancel) -> Verdict {
            let has = |word: &&str| candidate.iter().any(|token| token.text == *word);
            if self.0.iter().all(has) { Verdict::SameFailure(Vec::new()) } else { Verdict::Lost }
        }
    }

    /// Returns the text that `cut` leaves, without spaces. The crash names each line with `named_by_crash`.
    fn slice(
        library: &str,
        own: &str,
        guilty: Option<&str>,
        needed: &'static [&'static str],
        cut: impl Fn(&Slicer) -> Option<State>,
    ) -> Option<String> {
        let mut all: Vec<Token> =
            tokens(library).into_iter().map(|token| Token { zone: Zone::Library, ..token }).collect();
        all.extend(tokens(own));
        let whole = State::new(Unit::new(all, Language::Cpp), 0);
        let workers = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
        let is_named = |&position: &usize| whole.unit.at(position) == "named_by_crash";
        let named_tokens: Vec<usize> = (0..whole.unit.len()).filter(is_named).collect();
        let oracle = NeedsWords(needed);
        let state = cut(&Slicer {
            whole: &whole,
            guilty,
            named_tokens: &named_tokens,
            oracle: &oracle,
            workers: &workers,
        })?;
        Some(spell(&state.unit.tokens).replace(' ', ""))
    }

    fn boldly(slicer: &Slicer) -> Option<State> {
        slicer.first_of(&Cut::BOLD, &Cancel::default())
    }

    #[test]
    fn the_guilty_kernel_is_kept_with_its_callees_and_nothing_else() {
        let own = "__device__ void used() {} __global__ void bad() { used(); } __global__ void good() {}";
        let kept = slice("struct unused {};", own, Some("_Z3badv"), &["bad"], boldly);
        assert_eq!(kept.unwrap(), "__device__voidused(){}__global__voidbad(){used();}");
    }

    #[test]
    fn the_member_at_the_line_of_a_crash_is_kept_with_what_it_uses() {
        let own = "struct Used {}; struct A { void named_by_crash(Used) {} }; int main() { A(); }";
        let kept = slice("", own, None, &["named_by_crash"], boldly);
        assert_eq!(kept.unwrap(), "structUsed{};structA{voidnamed_by_crash(Used){}};");
    }

    #[test]
    fn regions_go_if_the_declared_targets_fail_alone() {
        let own = "#pragma omp declare target\nint bad() { return 1; }\n#pragma omp end declare target\n\
                   void launch() {\n#pragma omp target\nbad(); }";
        assert!(!slice("", own, None, &["bad"], boldly).unwrap().contains("launch"));
        assert!(slice("", own, None, &["launch"], boldly).unwrap().contains("launch"));
    }

    #[test]
    fn a_guilty_template_is_instantiated_without_its_caller() {
        let own = "template <class T> __global__ void bad() {} void launch() { bad<int><<<1, 1>>>(); }";
        let kept = slice("", own, Some("_Z3badIiEvv"), &["bad"], boldly);
        assert_eq!(kept.unwrap(), "template<classT>__global__voidbad(){}auto*instance=&bad<int>;");
    }

    #[test]
    fn library_bodies_go_unless_the_failure_needs_them() {
        let library = "inline __device__ void step() { trigger; } inline void log() { noise; }";
        let own = "__global__ void kernel() { step(); } void host() { log(); }";
        let without_any = slice(library, own, None, &["kernel"], boldly).unwrap();
        assert!(!without_any.contains("trigger") && !without_any.contains("noise"), "{without_any}");
        let with_device_code = slice(library, own, None, &["trigger"], boldly).unwrap();
        assert!(
            with_device_code.contains("trigger") && !with_device_code.contains("noise"),
            "{with_device_code}"
        );
    }

    #[test]
    fn of_all_loops_only_the_one_whose_lambda_is_in_the_guilty_name_stays() {
        let library = "template <class F> __global__ void run(F f) { f(); }";
        let own = "void step() { run<<<1, 1>>>([] { bad; }); } void other() { run<<<1, 1>>>([] { good; }); }
                   __global__ void plain() { good; } int main() { step(); other(); }";
        let kept = slice(library, own, Some("_Z3runIZ4stepvEUlvE_EvT_"), &["bad"], boldly).unwrap();
        assert!(!kept.contains("good") && !kept.contains("main"), "{kept}");
    }

    #[test]
    fn halving_finds_a_declaration_that_nothing_uses() {
        let library: String = (0..40).map(|number| format!("struct s{number} {{}};")).collect();
        assert_eq!(slice(&library, "int own;", None, &["s27"], boldly), None);
        let kept =
            slice(&library, "int own;", None, &["s27"], |slicer| slicer.halve_roots(&Cancel::default()));
        assert_eq!(kept.unwrap(), "structs27{};");
    }
}
