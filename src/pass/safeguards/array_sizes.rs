//! Keeps edits from making an array larger.
//!
//! When a build fails on a limit of shared, constant or local memory, the user needs to see what really adds
//! up. But turning `a[n / 8]` into `a[n]` keeps that failure too, and then everything else can go.
//!
//! Without types we cannot compute sizes. Instead we find the text that they are computed from: bounds and
//! element types, and from there constants, aliases, fields and template arguments. A guess may remove such
//! text together with what it belongs to, but may not change it. A bound may always become 1, so an
//! array whose size does not matter is no obstacle. It may not become 0, since every access would then be out of bounds.

use rustc_hash::FxHashSet;
use ustr::{Ustr, UstrMap};

use super::watched::{Watch, Watched};
use crate::lang::cpp::{Declaration, Form};
use crate::lang::{Edit, Span, Splice, Zone};
use crate::pass::declared_types::{declaration_start, declared_type};
use crate::pass::limited_memory::LIMITED_SPACES;
use crate::pass::signature::Parameter;
use crate::pass::view::View;

/// The search for sources stops at this many tokens, which bounds the work on generated code.
const MAX_TOKENS: usize = 200_000;

/// The tokens that the sizes of arrays depend on.
pub struct ArraySizes {
    sources: Vec<Source>,
    tokens: Watched<SourceToken>,
}

/// Text that a size is computed from.
struct Source {
    span: Span,
    /// The text that must go if the source is to go, such as the name that it defines.
    holder: Span,
    is_bound: bool,
}

struct SourceToken {
    /// The index of its source.
    source: usize,
    /// Whether it is a name that may mean several definitions, so that any one of them is a guess.
    is_ambiguous: bool,
}

impl ArraySizes {
    pub fn new(view: &View) -> Self {
        let mut search = Search::new(view);
        for &name in view.positions.iter().filter(|&&at| view.outline.declares(at)) {
            search.start_from(name);
        }
        search.run()
    }

    /// `keeps_meaning` says that the edit's pass replaces a name by its definition, and not by a guess.
    pub fn allows(&self, edit: &Edit, keeps_meaning: bool) -> bool {
        self.tokens.touched_by(edit).all(|(splice, watch)| {
            let source = &self.sources[watch.reason.source];
            let removes_holder =
                splice.span.start <= source.holder.start && source.holder.end <= splice.span.end;
            let is_faithful = keeps_meaning && (splice.replacement.is_empty() || !watch.reason.is_ambiguous);
            removes_holder || is_faithful || source.is_minimised_by(splice)
        })
    }
}

impl Source {
    fn is_minimised_by(&self, splice: &Splice) -> bool {
        let is_least = matches!(&splice.replacement[..], [value] if value.text == "1");
        self.is_bound && splice.span == self.span && is_least
    }
}

/// Follows the names in each source to further sources.
struct Search<'a> {
    view: &'a View<'a>,
    pending: Vec<Pending>,
    seen: FxHashSet<Span>,
    /// The template parameters and the declarations that have been followed, by the position of their name.
    followed: FxHashSet<usize>,
    definitions: UstrMap<Vec<usize>>,
}

struct Pending {
    source: Source,
    /// Whether all its names are followed, or only template parameters. A library has many small arrays
    /// that count towards no limit, and following their names would freeze most of it.
    follows_names: bool,
}

impl<'a> Search<'a> {
    fn new(view: &'a View<'a>) -> Self {
        Self {
            view,
            pending: Vec::new(),
            seen: FxHashSet::default(),
            followed: FxHashSet::default(),
            definitions: UstrMap::default(),
        }
    }

    /// Adds the sources of a declared name, if it is an array or lives in a limited memory space.
    fn start_from(&mut self, name: usize) {
        let view = self.view;
        let is_parameter = view.enclosing(name).is_some_and(|open| view.at(open) != "{");
        if is_parameter || !matches!(view.at(name + 1), "[" | ";" | "=" | "{" | ",") {
            return;
        }
        let is_limited =
            (declaration_start(view, name)..name).any(|at| LIMITED_SPACES.contains(&view.at(at)));
        let is_array = self.add_bounds(name, is_limited);
        let Some(element) = declared_type(view, name) else { return };
        if is_array && (is_limited || self.is_own(name)) {
            self.add_type(element.clone(), element.start..name + 1);
        } else if is_limited {
            // One object may become an `int`, but no part of its type may change.
            self.add_type(element.clone(), element);
        }
    }

    /// Adds the bounds after a declared name, and says whether any of them may be above 1.
    fn add_bounds(&mut self, name: usize, follows_names: bool) -> bool {
        let view = self.view;
        let mut has_bound = false;
        let mut open = name + 1;
        while view.opens(open, "[") {
            let bound = view.inside(open);
            let is_least = bound.len() == 1 && matches!(view.at(bound.start), "0" | "1");
            if !bound.is_empty() {
                has_bound |= !is_least;
                self.add(Source { span: bound, holder: view.group(open), is_bound: true }, follows_names);
            }
            open = view.skip(open);
        }
        has_bound
    }

    fn add_type(&mut self, span: Span, holder: Span) {
        let view = self.view;
        if view.before(span.end) == "*" {
            return;
        }
        // These words do not change a size, and so they may go.
        let is_neutral =
            |at: usize| matches!(view.at(at), "const" | "volatile" | "signed" | "unsigned" | "typename");
        let start = span.clone().find(|&at| !is_neutral(at)).unwrap_or(span.start);
        self.add(Source { span: start..span.end, holder, is_bound: false }, true);
    }

    fn add_text(&mut self, span: Span, holder: Span, follows_names: bool) {
        self.add(Source { span, holder, is_bound: false }, follows_names);
    }

    fn add(&mut self, source: Source, follows_names: bool) {
        if !source.span.is_empty() && self.seen.insert(source.span.clone()) {
            let follows_names = follows_names || self.is_own(source.span.start);
            self.pending.push(Pending { source, follows_names });
        }
    }

    fn is_own(&self, at: usize) -> bool {
        self.view.tokens[at].zone == Zone::Own
    }

    fn run(mut self) -> ArraySizes {
        let view = self.view;
        let mut sources = Vec::new();
        let mut watches = Vec::new();
        // What is followed in full goes first, since each span is taken only once.
        self.pending.sort_by_key(|pending| pending.follows_names);
        while watches.len() < MAX_TOKENS
            && let Some(Pending { source, follows_names }) = self.pending.pop()
        {
            for at in source.span.clone() {
                let is_ambiguous = view.is_name(at) && self.follow(at, follows_names);
                watches.push(Watch { at, reason: SourceToken { source: sources.len(), is_ambiguous } });
            }
            sources.push(source);
        }
        ArraySizes { sources, tokens: Watched::new(watches) }
    }

    /// Adds what the name at a position stands for, and says whether it has several definitions.
    fn follow(&mut self, at: usize, follows_names: bool) -> bool {
        let view = self.view;
        if view.outline.declares(at) {
            return false;
        }
        if !view.is_selected(at)
            && let Some(local) = view.local_declaration(at)
        {
            if self.followed.insert(local) {
                self.follow_local(local, follows_names);
            }
            return false;
        }
        if !follows_names {
            return false;
        }
        let mut count = 0;
        for name in self.definitions_of(view.text(at)) {
            let Some(definition) = view.owner(name).filter(|owner| view.may_mean(at, owner)) else {
                continue;
            };
            // The specialisations of a class matter only through the members that are selected from them.
            if definition.form != Form::Class {
                count += 1;
            }
            if self.followed.insert(name) {
                self.follow_definition(definition, name);
            }
        }
        count > 1
    }

    /// The positions at which a name is defined outside functions and the prelude.
    fn definitions_of(&mut self, name: Ustr) -> Vec<usize> {
        let view = self.view;
        let defines = |&at: &usize| {
            let Some(owner) = view.owner(at).filter(|owner| owner.has_name_at(at)) else { return false };
            let has_definition = match owner.form {
                Form::Function => owner.body.is_some() && owner.says(view, "constexpr"),
                Form::Class | Form::Enum => owner.body.is_some(),
                form => matches!(form, Form::Variable | Form::Alias),
            };
            has_definition && !view.is_prelude(at)
        };
        let find =
            || view.occurrences(name).iter().copied().filter(defines).take(View::MAX_SAME_NAME).collect();
        self.definitions.entry(name).or_insert_with(find).clone()
    }

    fn follow_local(&mut self, name: usize, follows_names: bool) {
        let view = self.view;
        if let Some(header) = view.enclosing(name).filter(|&open| view.before(open) == "template") {
            self.follow_template_parameter(header, name, follows_names);
            return;
        }
        // The bound of an array of variable length may come from any variable. Such an array has no fixed
        // size that could count towards a limit.
        let words = declaration_start(view, name)..name;
        let is_fixed =
            ["const", "constexpr", "using", "typedef"].iter().any(|word| view.mentions(words.clone(), word));
        if follows_names && is_fixed {
            self.add_definition(name);
        }
    }

    /// Adds the default of a template parameter, and the argument for it in every use of the template.
    fn follow_template_parameter(&mut self, header: usize, name: usize, follows_names: bool) {
        let view = self.view;
        let Some(template) = view.owner(header) else { return };
        let parameters = Parameter::list(view, header);
        let Some(index) = parameters.iter().position(|parameter| parameter.name == Some(name)) else {
            return;
        };
        let parameter = &parameters[index];
        if let Some(default) = parameter.default.clone() {
            self.add_text(default, view.group(header), follows_names);
        }
        for at in view.uses_of(template) {
            let Some(open) = view.template_arguments(at) else { continue };
            // The parameters of a partial specialisation are matched against all the arguments.
            let argument = match template.specialises(view) {
                Some(_) => Some(view.inside(open)),
                None => parameter.argument(index, &view.items(open)),
            };
            if let Some(argument) = argument {
                self.add_text(argument, at..view.skip(open), follows_names);
            }
        }
    }

    fn follow_definition(&mut self, definition: &'a Declaration, name: usize) {
        let view = self.view;
        match (definition.form, definition.body) {
            (Form::Class, Some(body)) => {
                if let Some(colon) = definition.colon {
                    for base in view.split(colon + 1..body, ",") {
                        self.add_text(base.clone(), base, true);
                    }
                }
                for field in view.fields(definition).flat_map(Declaration::names) {
                    self.add_bounds(field, true);
                    let is_reference = matches!(view.before(field), "&" | "&&");
                    if !is_reference && let Some(field_type) = declared_type(view, field) {
                        self.add_type(field_type.clone(), field_type.start..field + 1);
                    }
                }
            }
            (Form::Function, Some(body)) => self.add_text(view.inside(body), name..view.skip(body), true),
            (Form::Variable, _) if !definition.says(view, "const") && !definition.says(view, "constexpr") => {
            }
            _ => self.add_definition(name),
        }
    }

    /// Adds what a constant, an enumerator or an alias is defined as.
    fn add_definition(&mut self, name: usize) {
        let view = self.view;
        let start = declaration_start(view, name);
        if view.at(start) == "typedef" {
            self.add_bounds(name, true);
            self.add_type(start + 1..name, start..name + 1);
        } else if view.at(name + 1) == "=" {
            let mut rest = view.top_level(name + 2..view.len());
            let end = rest.find(|&at| matches!(view.at(at), ";" | "," | "}")).unwrap_or(view.len());
            self.add_text(name + 2..end, name..end, true);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::pass::testing::{check_guarded, never_offers, offers_guarded};

    #[test]
    fn a_bound_is_folded_or_minimised_and_otherwise_stays() {
        let source = "__shared__ char a[4096 / 8];";
        check_guarded("expression-to-operand", source, &[]);
        check_guarded("expression-to-one", source, &["__shared__ char a[1];"]);
        check_guarded("fold-constant", source, &["__shared__ char a[512];"]);
        check_guarded("remove-parentheses", "__shared__ char a[(n + 8)];", &["__shared__ char a[n + 8];"]);
        never_offers(source, |result| result.contains("[ 4096 ]"));
    }

    #[test]
    fn no_array_loses_its_last_element() {
        for source in ["struct S { int a[3]; };", "struct S { int a[1]; };"] {
            never_offers(source, |result| result.contains("[ 0 ]") || result.contains("[ ]"));
        }
    }

    #[test]
    fn the_constants_and_arguments_behind_a_bound_stay() {
        let source = "enum { Step = 8 }; constexpr int n = 4096 / Step; \
                      template <int N> struct Tile { char a[N]; }; __shared__ Tile<n - 2> tile;";
        check_guarded("expression-to-operand", source, &[]);
        never_offers(source, |result| result.contains("Step = 1") || result.contains("n = 4096 ;"));
        offers_guarded("inline-variable", source, &source.replace("/ Step", "/ 8"));
    }

    #[test]
    fn an_element_type_does_not_grow() {
        let source = "typedef unsigned char byte; __constant__ byte a[4096];";
        never_offers(source, |result| result.contains("int a [ 4096") || result.contains("unsigned byte"));
        offers_guarded("inline-alias", source, "__constant__ unsigned char a[4096];");
    }

    #[test]
    fn two_instantiations_do_not_share_the_larger_size() {
        let source = "template <int N> struct T { char a[N]; }; __shared__ T<4096> x; __shared__ T<2> y;";
        never_offers(source, |result| result.contains("a [ 4096 ]"));
    }

    #[test]
    fn a_member_of_several_classes_is_not_guessed() {
        let source = "struct A { static const int n = 2; }; struct B { static const int n = 4096; }; \
                      template <class P> struct T { char a[P::n]; }; __shared__ T<A> x;";
        never_offers(source, |result| result.contains("a [ 4096 ]"));
    }
}
