//! What the compiler has said about the sites of a unit, and the edits that follow from it.

use rustc_hash::FxHashMap;

use super::printed_types::{can_precede_a_name, read_types, unwrapped, written_at};
use super::sites::{Site, SiteKind};
use crate::lang::cpp::keywords;
use crate::lang::{Edit, Kind, Span, Token, TokenId, Unit, tokens};
use crate::oracle::probe::Fact;
use crate::pass::View;

/// A fold may make its site longer by this many tokens more than the site is estimated to keep alive.
/// The estimate leaves out what several sites keep alive together.
const GROWTH_ALLOWANCE: f64 = 16.0;

/// The sites that have the same type or value in every instantiation. They are stored by the
/// identities of their tokens, so that they can still be found after other edits.
#[derive(Default)]
pub struct Facts {
    by_first_token: FxHashMap<TokenId, Vec<KnownSite>>,
}

pub struct KnownSite {
    pub kind: SiteKind,
    length: usize,
    last_token: TokenId,
    /// The type or the constant, as the compiler printed it.
    pub value: Vec<Token>,
}

impl Facts {
    /// `answers` come from probes that have the index of their site as their number.
    pub fn new(unit: &Unit, sites: &[Site], answers: &[Fact]) -> Self {
        let mut answers_by_site: Vec<Vec<&str>> = vec![Vec::new(); sites.len()];
        for answer in answers {
            if let Some(seen) = answers_by_site.get_mut(answer.number) {
                seen.push(&answer.types);
            }
        }
        let mut facts = Self::default();
        for (site, seen) in sites.iter().zip(answers_by_site) {
            let printed = match (site.kind, &seen[..]) {
                // One call of a lambda is enough. If the front end crashes in it, that is the last one.
                (SiteKind::LambdaParameter, [.., printed]) | (_, [printed]) => printed,
                _ => continue,
            };
            let Some(value) = read_types(printed).and_then(|mut types| unwrapped(types.pop()?)) else {
                continue;
            };
            let last_token = unit.tokens[site.span.end - 1].id;
            let known = KnownSite { kind: site.kind, length: site.span.len(), last_token, value };
            facts.by_first_token.entry(unit.tokens[site.span.start].id).or_default().push(known);
        }
        facts
    }

    /// The edits that each replace a computed type or constant by its value.
    pub fn folds(&self, unit: &Unit) -> Vec<Edit> {
        let mut edits = Vec::new();
        for (span, site) in self.sites_in(unit) {
            edits.extend(fold(unit, span, site));
        }
        edits
    }

    /// The edits that each replace an expression by a new global variable of its type. Unlike a
    /// constant, a variable keeps the optimiser from removing the code that uses it.
    pub fn replacements_by_variables(&self, view: &View) -> Vec<Edit> {
        let mut edits = Vec::new();
        for (span, site) in self.sites_in(view) {
            if site.kind == SiteKind::Expression {
                edits.extend(replace_by_variable(view, span, &site.value));
            }
        }
        edits
    }

    /// The known sites that `unit` still has, with their present places.
    pub fn sites_in(&self, unit: &Unit) -> Vec<(Span, &KnownSite)> {
        let mut found = Vec::new();
        if self.by_first_token.is_empty() {
            return found;
        }
        for (start, token) in unit.tokens.iter().enumerate() {
            for site in self.by_first_token.get(&token.id).into_iter().flatten() {
                let end = start + site.length;
                if unit.tokens.get(end - 1).is_some_and(|last| last.id == site.last_token) {
                    found.push((start..end, site));
                }
            }
        }
        found
    }
}

fn fold(unit: &Unit, span: Span, site: &KnownSite) -> Option<Edit> {
    if !matches!(site.kind, SiteKind::Type | SiteKind::Constant) {
        return None;
    }
    let mut value = written_at(unit, span.start, &site.value)?;
    let is_plain_name = value.first()?.kind == Kind::Name && !keywords::is_pointer(&value.last()?.text);
    let is_one_operand = value.len() == 1 || is_plain_name;
    if site.kind == SiteKind::Constant {
        if !is_one_operand {
            value = [tokens("("), value, tokens(")")].concat();
        }
    } else {
        // `unsigned long(x)` is not a cast, and `const T` is not `const int *` for a pointer `T`.
        let needs_one_word = matches!(unit.at(span.end), "(" | "{") || unit.before(span.start) == "const";
        let is_reference = value.last().is_some_and(|last| matches!(last.text.as_str(), "&" | "&&"));
        let stacks_references = is_reference && matches!(unit.at(span.end), "&" | "&&" | "*");
        if !can_precede_a_name(&value) || stacks_references || (needs_one_word && !is_one_operand) {
            return None;
        }
    }

    let is_too_long = value.len() as f64 > unit.reach().weight(span.clone()) + GROWTH_ALLOWANCE;
    let is_unchanged = value.iter().map(|token| token.text).eq(span.clone().map(|at| unit.text(at)));
    if is_too_long || is_unchanged {
        return None;
    }
    Some(Edit::replacing(span, value))
}

fn replace_by_variable(view: &View, expression: Span, printed_type: &[Token]) -> Option<Edit> {
    let last_name = view.top_level(expression.clone()).filter(|&at| view.is_name(at)).last();
    let stem = last_name.map_or("some", |at| view.at(at));
    let variable = GlobalVariable::for_use_at(view, expression.start, printed_type, stem)?;
    let mut edit = Edit::default();
    let name = variable.declare(&mut edit);
    edit.replace(expression, tokens(name));
    Some(edit)
}

/// A new global variable of a type that the compiler has printed.
pub struct GlobalVariable {
    name: &'static str,
    declaration: Vec<Token>,
    declare_at: usize,
}

impl GlobalVariable {
    /// One that the function around `at` can use, and that is named after `stem`. Returns `None` if the type
    /// cannot be written before that function.
    pub fn for_use_at(view: &View, at: usize, printed_type: &[Token], stem: &str) -> Option<Self> {
        let function = view.owner(at)?;
        let declare_at = view.outermost(function).span.start;
        let variable_type = written_at(view, declare_at, without_reference(printed_type))?;
        let is_void = variable_type.len() == 1 && variable_type[0].text == "void";
        if is_void || !can_precede_a_name(&variable_type) {
            return None;
        }

        let is_pointer = variable_type.last()?.text == "*";
        let is_scalar = is_pointer || variable_type.iter().all(|token| keywords::is_type(&token.text));
        let storage = if function.runs_on_device(view) {
            "__device__"
        } else if is_scalar {
            ""
        } else {
            // An object of a class may have no default constructor.
            "extern"
        };
        let name = view.unused_name(&format!("{}_value", stem.trim_matches('_'))).as_str();
        let mut declaration = [tokens(storage), variable_type, tokens(&format!(" {name};"))].concat();
        declaration[0].starts_line = true;
        Some(Self { name, declaration, declare_at })
    }

    /// Adds the declaration to an edit, and returns the name.
    pub fn declare(self, edit: &mut Edit) -> &'static str {
        edit.insert(self.declare_at, self.declaration);
        self.name
    }
}

/// The type of an object that can stand for an expression of this type.
pub fn without_reference(mut printed_type: &[Token]) -> &[Token] {
    while let [rest @ .., last] = printed_type
        && matches!(last.text.as_str(), "&" | "&&" | "const")
    {
        printed_type = rest;
    }
    match printed_type {
        [first, .., last] if first.text == "const" && last.text != "*" => &printed_type[1..],
        _ => printed_type,
    }
}

#[cfg(test)]
mod tests {
    use ustr::UstrSet;

    use super::*;
    use crate::lang::{apply, spell};
    use crate::search::specialise::sites::find_sites;
    use crate::search::testing::{parse, span_of, words};

    impl Facts {
        /// The facts of a compiler that gives each answer for the first site with that text.
        pub fn told(unit: &Unit, answers: &[(&str, &str)]) -> Self {
            let sites = find_sites(unit);
            let mut facts = Vec::new();
            for (text, printed) in answers {
                let number =
                    sites.iter().position(|site| spell(&unit.tokens[site.span.clone()]) == *text).unwrap();
                facts.push(Fact { number, types: (*printed).to_owned() });
            }
            Self::new(unit, &sites, &facts)
        }
    }

    fn assert_edited(unit: &Unit, edits: &[Edit], expected: &str) {
        assert_eq!(words(&apply(&unit.tokens, edits).tokens), words(&tokens(expected)));
    }

    #[test]
    fn folds_only_what_has_one_value() {
        let unit = parse("template <class T> struct A { typename T::a x; typename T::b y[T::value]; };");
        let answers = [
            ("typename T::a", "int"),
            ("typename T::a", "char"),
            ("typename T::b", "unsigned long"),
            ("T::value", "offrepro_value<const int, 4>"),
        ];
        let folds = Facts::told(&unit, &answers).folds(&unit);
        assert_edited(&unit, &folds, "template <class T> struct A { typename T::a x; unsigned long y[4]; };");
    }

    #[test]
    fn a_fact_outlives_edits_elsewhere() {
        let unit = parse("int gone; template <class T> struct A { typename T::a x; };");
        let facts = Facts::told(&unit, &[("typename T::a", "int")]);
        let removal = Edit::removing(span_of(&unit.tokens, "int gone;"));
        let later = Unit::new(apply(&unit.tokens, [&removal]).tokens, unit.language);
        assert_edited(&later, &facts.folds(&later), "template <class T> struct A { int x; };");
    }

    #[test]
    fn replaces_a_call_by_a_variable_of_its_type() {
        let unit = parse("template <class T> __device__ int f(T t) { return t.count() / 2; }");
        let facts = Facts::told(&unit, &[("t.count()", "const long &")]);
        let reserved = UstrSet::default();
        assert_edited(
            &unit,
            &facts.replacements_by_variables(&View::new(&unit, &reserved, usize::MAX)),
            "__device__ long count_value; template <class T> __device__ int f(T t) { return count_value / 2; }",
        );
    }
}
