//! Finds the user's functions that a kernel of a library is instantiated for.
//!
//! In Kokkos, AMReX and the like, every loop is the same kernel template with another lambda. A lambda's type is
//! named after the function that it stands in, its *owner*, so the name of the guilty kernel says which loop it is.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use crate::lang::cpp::{Declaration, DeclarationId, Form, Sweep, is_emitted};
use crate::lang::{Unit, Zone};
use crate::pass::Parameter;

/// What follows the name of a function when a lambda or a class inside it is named. `main` has no parameter list
/// there, and clang numbers some lambdas as `$_0`.
static INTO_FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?<parameters>\))(?: const| volatile| &&?)*::|::(?:\{|\$_)").expect("valid")
});

/// The user's functions among `kept` that can have no part in instantiating the function `guilty`, whose name is
/// demangled. There are none unless that name holds a lambda or a local class of the user's.
pub fn bystanders(unit: &Unit, kept: &Sweep, guilty: &str) -> FxHashSet<DeclarationId> {
    let is_own_function = |&id: &DeclarationId| {
        let function = unit.declaration(id);
        function.form == Form::Function && function.body.is_some() && unit.zone_of(function) == Zone::Own
    };
    let all = 0..unit.outline.declarations.len();
    let functions: Vec<DeclarationId> = all.filter(|&id| kept.keeps(id)).filter(is_own_function).collect();
    let mut bystanders = FxHashSet::default();
    let mut all_owners = FxHashSet::default();
    for owner in Owner::all_in(guilty) {
        let fits = |&id: &DeclarationId| owner.may_be(unit, unit.declaration(id));
        let owners: Vec<DeclarationId> = functions.iter().copied().filter(fits).collect();
        if owners.is_empty() {
            continue;
        }
        all_owners.extend(owners.iter().copied());
        let needing_callers = owners.into_iter().filter(|&id| needs_caller(unit, unit.declaration(id)));
        let callers = kept.leading_to(needing_callers.collect());
        bystanders.extend(functions.iter().copied().filter(|id| !callers.contains(id)));
    }
    bystanders.retain(|&id| !all_owners.contains(&id) && !takes_any_type(unit, unit.declaration(id)));
    bystanders
}

/// Whether the lambdas of a function reach a kernel only if something calls it. It may not be compiled otherwise,
/// or it may return them.
fn needs_caller(unit: &Unit, owner: &Declaration) -> bool {
    !is_emitted(unit, owner) || owner.deduces_result(unit) || takes_any_type(unit, owner)
}

/// Only such a function can be handed a lambda with its own type, and pass it on to a kernel.
fn takes_any_type(unit: &Unit, function: &Declaration) -> bool {
    unit.is_in_template(function)
        || function.parameters.is_some_and(|open| unit.mentions(unit.inside(open), "auto"))
}

/// A function whose lambda or local class appears in a demangled name.
#[derive(PartialEq, Eq, Hash)]
struct Owner<'a> {
    /// Its name without scopes and template arguments.
    name: &'a str,
    /// This tells most overloads apart. It is not known for `main`.
    parameter_count: Option<usize>,
}

impl<'a> Owner<'a> {
    fn all_in(demangled: &'a str) -> FxHashSet<Self> {
        let mut owners = FxHashSet::default();
        for found in INTO_FUNCTION.captures_iter(demangled) {
            let end = found.name("parameters").map_or(found.get_match().start(), |closer| closer.end());
            owners.insert(Self::at_end_of(&demangled[..end]));
        }
        owners
    }

    fn at_end_of(text: &'a str) -> Self {
        let (text, parameter_count) = split_off_list(text, '(', ')');
        let (text, _) = split_off_list(text, '<', '>');
        // This is a tag of the ABI, such as `[abi:cxx11]`.
        let (text, _) = split_off_list(text, '[', ']');
        let before_name =
            text.trim_end_matches(|character: char| character.is_alphanumeric() || character == '_');
        Self { name: &text[before_name.len()..], parameter_count }
    }

    fn may_be(&self, unit: &Unit, function: &Declaration) -> bool {
        if function.key(unit).is_none_or(|name| name != self.name) {
            return false;
        }
        // A pack of a template stands for any number of parameters.
        takes_any_type(unit, function)
            || self
                .parameter_count
                .is_none_or(|count| count == Parameter::list_if_any(unit, function.parameters).len())
    }
}

/// If a text ends with a list in these brackets, returns the text before it and the number of its items.
fn split_off_list(text: &str, opener: char, closer: char) -> (&str, Option<usize>) {
    let Some(unclosed) = text.strip_suffix(closer) else { return (text, None) };
    let mut depth = 0;
    let mut commas = 0;
    for (at, character) in unclosed.char_indices().rev() {
        match character {
            _ if depth == 0 && character == opener => {
                let is_empty = at + 1 == unclosed.len();
                return (&text[..at], Some(if is_empty { 0 } else { commas + 1 }));
            }
            ')' | '>' => depth += 1,
            '(' | '<' => depth -= 1,
            ',' if depth == 0 => commas += 1,
            _ => {}
        }
    }
    (text, None)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::ptx::Symbol;
    use crate::lang::{Language, tokens};

    fn owners_in(mangled: &str) -> Vec<String> {
        let symbol = Symbol::new(mangled);
        let mut names =
            Vec::from_iter(Owner::all_in(&symbol.qualified).iter().map(|owner| owner.name.to_owned()));
        names.sort();
        names
    }

    #[test]
    fn reads_the_owner_from_the_names_that_compilers_give() {
        assert_eq!(owners_in("_Z3runIZN3sim4stepEPiiEUliE_EvT_"), ["step"]);
        assert_eq!(owners_in("_Z3runIZNK4Mesh5relaxIdEEvT_EUliE_EvS2_"), ["relax"]);
        assert_eq!(owners_in("_Z3runIZ4mainEUliE_EvT_"), ["main"]);
        assert_eq!(owners_in("_Z3runIZ4mainE3$_0EvT_"), ["main"]);
        assert_eq!(owners_in("_Z3runIZ4stepvE5LocalEvT_"), ["step"]);
        assert_eq!(owners_in("_Z3runIZ5labelB5cxx11vEUliE_EvT_"), ["label"]);
        assert_eq!(owners_in("_Z3runIZ6submitIZ5resetP4SlotiEUlvE_EviT_EUlvE_EvS4_"), ["reset", "submit"]);
        assert!(owners_in("_Z3runIN3sim4StepEEvT_").is_empty());
    }

    fn bystanders_of(source: &str, guilty: &str) -> Vec<String> {
        let unit = Unit::new(tokens(source), Language::Cpp);
        let kept = Sweep::new(&unit, |declaration| is_emitted(&unit, declaration));
        let mut ids = Vec::from_iter(bystanders(&unit, &kept, guilty));
        ids.sort_unstable();
        ids.into_iter().map(|id| unit.declaration(id).key(&unit).unwrap().to_string()).collect()
    }

    const OTHERS: &str = "template <class F> void submit(F f) { run(f); } void forward(auto f) { submit(f); }
                          void other() { submit([] {}); }";

    #[test]
    fn an_owner_that_is_always_compiled_needs_only_templates() {
        let source =
            format!("{OTHERS} void step() {{ forward([] {{}}); }} int main() {{ step(); other(); }}");
        assert_eq!(bystanders_of(&source, "run<step()::{lambda()#1}>"), ["other", "main"]);
        let wrapped = "run<submit<step()::{lambda()#1}>(step()::{lambda()#1})::{lambda()#1}>";
        assert_eq!(bystanders_of(&source, wrapped), ["other", "main"]);
    }

    #[test]
    fn any_other_owner_needs_its_callers() {
        for owner in ["static void step() { submit([] {}); }", "auto step() { return [] {}; }"] {
            let source =
                format!("{OTHERS} {owner} void drive() {{ step(); }} int main() {{ drive(); other(); }}");
            assert_eq!(bystanders_of(&source, "run<step()::{lambda()#1}>"), ["other"], "{owner}");
        }
    }

    #[test]
    fn an_overload_with_another_number_of_parameters_is_not_the_owner() {
        let source = "void step(Pair<int, int> p) { run([] {}); } void step(int a, int b) { run([] {}); }
                      template <class, class> struct Pair;";
        let unit = Unit::new(tokens(source), Language::Cpp);
        let kept = Sweep::new(&unit, |_| true);
        let bystanders_for = |guilty: &str| Vec::from_iter(bystanders(&unit, &kept, guilty));
        assert_eq!(bystanders_for("run<step(Pair<int, int>)::{lambda()#1}>"), [1]);
        assert_eq!(bystanders_for("run<step(int, int)::{lambda()#1}>"), [0]);
    }

    #[test]
    fn a_lambda_of_a_library_says_nothing_about_the_users_functions() {
        assert!(bystanders_of(OTHERS, "run<lib::fill(int)::{lambda()#1}>").is_empty());
    }
}
