//! Finds the groups of declarations that the text of one declaration refers to.
//!
//! Where lookup would need types, every group that could be meant is reported.

use ustr::{Ustr, UstrMap, ustr};

use super::names::{GLOBAL, GroupId, NamespaceId, Place};
use super::{DeclarationId, Form, Names, Parsed, cuda};
use crate::lang::{Kind, Span, tokens};

/// The names and operators that a range-based `for` loop uses without spelling them.
const RANGE_FOR_NEEDS: [&str; 6] = ["begin", "end", "initializer_list", "!=", "++", "*"];

/// The names that a structured binding, `auto [a, b] = pair;`, uses without spelling them.
const STRUCTURED_BINDING_NEEDS: [&str; 5] = ["get", "tuple_size", "tuple_element", "type", "value"];

/// The names that the compiler uses to make a coroutine.
const COROUTINE_NEEDS: [&str; 15] = [
    "coroutine_traits",
    "coroutine_handle",
    "from_address",
    "address",
    "promise_type",
    "get_return_object",
    "initial_suspend",
    "final_suspend",
    "unhandled_exception",
    "return_void",
    "return_value",
    "yield_value",
    "await_ready",
    "await_suspend",
    "await_resume",
];

/// The types and values of which the built-in `<=>` makes its result.
const THREE_WAY_COMPARISON_NEEDS: [&str; 9] = [
    "<=>",
    "strong_ordering",
    "weak_ordering",
    "partial_ordering",
    "less",
    "equal",
    "equivalent",
    "greater",
    "unordered",
];

/// The suffixes that the standard library defines for numbers. All others start with an underscore.
const STANDARD_SUFFIXES: [&str; 11] = ["h", "min", "s", "ms", "us", "ns", "d", "y", "i", "if", "il"];

/// Looks up names from the point of view of one declaration.
pub struct Resolver<'a> {
    source: &'a Parsed,
    names: &'a Names,
    /// The declaration whose text is read.
    id: DeclarationId,
    /// The parameters and local variables met so far, each with the position at which its scope ends.
    locals: UstrMap<usize>,
    /// The targets of the `using namespace` directives met so far in a body.
    imports: Vec<NamespaceId>,
}

impl<'a> Resolver<'a> {
    pub fn new(source: &'a Parsed, names: &'a Names, id: DeclarationId) -> Self {
        // The template parameters of the declaration and of the classes around it are visible throughout.
        let mut locals = UstrMap::default();
        let mut scope = Some(id);
        while let Some(declaration) = scope.map(|id| source.declaration(id)) {
            for at in declaration.span.start..declaration.head {
                if source.outline.declares(at) {
                    locals.insert(source.text(at), usize::MAX);
                }
            }
            scope = source.enclosing_class(declaration);
        }
        Self { source, names, id, locals, imports: Vec::new() }
    }

    /// Calls `visit` with each position in `span` that refers to a group, and with that group.
    pub fn resolve(&mut self, span: Span, visit: &mut impl FnMut(usize, GroupId)) {
        let source = self.source;
        for at in span {
            let found = &mut |group| visit(at, group);
            match source.tokens[at].kind {
                Kind::Name if source.outline.declares(at) => self.read_declared_name(at, found),
                Kind::Name => self.read_used_name(at, found),
                Kind::Keyword => self.read_keyword(at, found),
                Kind::Punctuation => self.read_punctuation(at, found),
                Kind::Directive => self.read_directive(at, found),
                Kind::Number | Kind::Quoted => self.read_literal(at, found),
            }
        }
    }

    /// A literal with a suffix calls a literal operator, which is looked up like any other name.
    fn read_literal(&self, at: usize, found: &mut impl FnMut(GroupId)) {
        let Some(suffix) = user_defined_suffix(self.source.at(at)) else { return };
        // The key of `operator"" _x` is its pair of quotes. In `operator""_x` the suffix is part of that token.
        for key in [ustr("\"\""), ustr(&format!("\"\"{suffix}"))] {
            self.look_unqualified(key, at, found);
        }
    }

    fn read_keyword(&mut self, at: usize, found: &mut impl FnMut(GroupId)) {
        let source = self.source;
        match source.at(at) {
            "new" | "delete" => self.look_everywhere(source.text(at), found),
            "co_await" | "co_return" | "co_yield" => self.look_for_implicit(&COROUTINE_NEEDS, found),
            "typeid" => self.look_for_implicit(&["type_info"], found),
            "namespace" if source.before(at) == "using" => {
                let path = at + 1..source.name_end(at + 1);
                self.imports.push(self.names.follow(source, self.names.home(self.id), path).namespace);
            }
            _ => {}
        }
    }

    fn read_punctuation(&self, at: usize, found: &mut impl FnMut(GroupId)) {
        let source = self.source;
        match source.at(at) {
            "<<<" => self.look_for_implicit(&cuda::LAUNCH_NEEDS, found),
            // These cannot be overloaded, or their overloads are kept with their class anyway.
            "(" | ")" | "," | ";" | "{" | "}" | "::" | "." | "=" | "]" => {}
            ":" if source.enclosing(at).is_some_and(|open| source.before(open) == "for") => {
                self.look_for_implicit(&RANGE_FOR_NEEDS, found);
            }
            "[" if matches!(source.before(at), "auto" | "&" | "&&") => {
                self.look_for_implicit(&STRUCTURED_BINDING_NEEDS, found);
            }
            "<=>" => self.look_for_implicit(&THREE_WAY_COMPARISON_NEEDS, found),
            _ if source.is_paired(at) => {}
            // Any other sign may call an overloaded operator.
            _ => self.look_everywhere(source.text(at), found),
        }
    }

    /// A pragma can name variables and functions, as in `#pragma omp declare target(f)`.
    fn read_directive(&self, at: usize, found: &mut impl FnMut(GroupId)) {
        let after_hash = &self.source.at(at)[1..];
        for word in tokens(after_hash) {
            if word.kind == Kind::Name {
                self.look_unqualified(word.text, at, found);
            }
        }
    }

    fn read_declared_name(&mut self, at: usize, found: &mut impl FnMut(GroupId)) {
        let source = self.source;
        if source.declaration(self.id).has_name_at(at) {
            // The definition of `a::f` needs the earlier declaration of `f` in `a`.
            if source.before(at) == "::" {
                self.read_used_name(at, found);
            }
            return;
        }
        // The name of an alias comes into scope only after its type, as in `using size = size<T>;`.
        if source.before(at) == "using" && !self.is_local(source.text(at), at) {
            let end = source.find(at..source.len(), ";").unwrap_or(at);
            for same_name in (at + 1..end).filter(|&other| source.text(other) == source.text(at)) {
                self.read_used_name(same_name, found);
            }
        }
        let mut groups_around = std::iter::successors(source.enclosing(at), |&open| source.enclosing(open));
        let block = groups_around.find(|&open| source.at(open) == "{");
        let scope_end = block.map_or(usize::MAX, |open| source.skip(open));
        let latest_end = self.locals.entry(source.text(at)).or_insert(scope_end);
        *latest_end = scope_end.max(*latest_end);
        // A function that is declared in a block is the one of the namespace around it.
        if source.at(at + 1) == "(" && source.at(source.skip(at + 1)) == "__attribute__" {
            self.look_everywhere(source.text(at), found);
        }
    }

    fn read_used_name(&self, at: usize, found: &mut impl FnMut(GroupId)) {
        let source = self.source;
        let name = source.text(at);
        let start = if source.before(at) == "template" { at - 1 } else { at };
        match source.before(start) {
            "." => self.look_in(Place::AnyClass, name, found),
            "->" if source.before(start - 1) == "this" || source.follows_name(start - 1) => {
                self.look_in(Place::AnyClass, name, found);
            }
            // After a bracket, `->` may also start a result type, which is an ordinary name.
            "->" => {
                if !self.starts_trailing_type(at) {
                    self.look_in(Place::AnyClass, name, found);
                }
                if source.at(at + 1) != "(" {
                    self.look_unqualified(name, at, found);
                }
            }
            "::" => self.look_qualified(name, at, found),
            _ => self.look_unqualified(name, at, found),
        }
    }

    fn starts_trailing_type(&self, at: usize) -> bool {
        let trailing_type = self.source.owner(at).and_then(|function| function.trailing_type(self.source));
        trailing_type.is_some_and(|span| span.start == at)
    }

    /// Looks for a name that follows a `::`.
    fn look_qualified(&self, name: Ustr, at: usize, found: &mut impl FnMut(GroupId)) {
        let source = self.source;
        let mut start = source.name_start(at);
        if source.at(start) == "typename" {
            start += 1;
        }
        let namespaces =
            if source.at(start) == "decltype" { Vec::new() } else { self.namespaces_named(start..at) };
        // A local type hides a namespace here, and a local variable does not. We do not know which of the two it is.
        if namespaces.is_empty() || self.is_local(source.text(start), at) {
            self.look_in(Place::AnyClass, name, found);
        }
        // The enumerators of a plain `enum` also belong to the scope around it.
        let qualifier = source.declarations_of(source.text(at.saturating_sub(2))).next();
        if qualifier.is_some_and(|qualifier| qualifier.form == Form::Enum) {
            self.look_unqualified(name, at, found);
        }
        for namespace in namespaces {
            let is_declared_there = self.look_in_namespace(namespace, name, at, found);
            if is_declared_there {
                break;
            }
        }
    }

    /// The namespaces that a qualifier may mean, the nearest first. The nearest is not always the one, because it
    /// may be opened only later in the text.
    fn namespaces_named(&self, qualifier: Span) -> Vec<NamespaceId> {
        let mut namespaces = Vec::new();
        for from in self.names.outwards(self.names.home(self.id)).chain(self.imports.iter().copied()) {
            let followed = self.names.follow(self.source, from, qualifier.clone());
            if followed.class.is_none() && !namespaces.contains(&followed.namespace) {
                namespaces.push(followed.namespace);
            }
        }
        namespaces
    }

    fn is_local(&self, name: Ustr, at: usize) -> bool {
        self.locals.get(&name).is_some_and(|&scope_end| at < scope_end)
    }

    /// Looks outwards as the compiler does: among locals, then in classes, then in namespaces.
    fn look_unqualified(&self, name: Ustr, at: usize, found: &mut impl FnMut(GroupId)) {
        if self.is_local(name, at) {
            return;
        }
        let is_hidden_by_member = self.look_in_enclosing_classes(name, found);
        if is_hidden_by_member {
            return;
        }
        let is_call = self.source.at(self.source.part_end(at)) == "(";
        if is_call {
            self.look_in(Place::AnyNamespace, name, found);
        }
        for &namespace in &self.imports {
            self.look_in_namespace(namespace, name, at, found);
        }
        for namespace in self.names.outwards(self.names.home(self.id)) {
            let hides_outer = self.look_in_namespace(namespace, name, at, found);
            if hides_outer {
                break;
            }
        }
    }

    /// Returns whether a member has the name, and so hides all that are further out.
    fn look_in_enclosing_classes(&self, name: Ustr, found: &mut impl FnMut(GroupId)) -> bool {
        let source = self.source;
        let names = self.names;
        // We cannot see the members of a base class, or of the class of a definition that is outside it.
        let mut may_be_unseen_member = names.class_outside(self.id).is_some();
        let mut inner = source.declaration(self.id);
        while let Some(class_id) = source.enclosing_class(inner) {
            let class = source.declaration(class_id);
            // The class's own name means the class, and not its constructors.
            if class.key(source) != Some(name)
                && let Some(group) = names.group(Place::Class(class_id), name)
            {
                found(group);
                // In `using size = size;` the second name is the outer one. And `operator T` only uses a `T`.
                let hides = |&member: &DeclarationId| {
                    member != self.id && !source.declaration(member).is_operator(source)
                };
                if names.groups[group].declarations.iter().any(hides) {
                    return true;
                }
            }
            may_be_unseen_member |= class.colon.is_some() || names.class_outside(class_id).is_some();
            inner = class;
        }
        if may_be_unseen_member {
            self.look_in(Place::AnyClass, name, found);
        }
        false
    }

    /// Looks in a namespace and in what it imports. Returns whether the namespace itself declares the name
    /// before the position `at`, and so hides all that are further out.
    fn look_in_namespace(
        &self,
        namespace: NamespaceId,
        name: Ustr,
        at: usize,
        found: &mut impl FnMut(GroupId),
    ) -> bool {
        let mut hides_outer = false;
        for searched in self.names.with_imports(namespace) {
            let Some(group) = self.names.group(Place::Namespace(searched), name) else { continue };
            found(group);
            let first = self.source.declaration(self.names.groups[group].declarations[0]);
            let visible_from = first.body.unwrap_or(first.span.end);
            hides_outer |= searched == namespace && visible_from <= at;
        }
        hides_outer
    }

    fn look_in(&self, place: Place, name: Ustr, found: &mut impl FnMut(GroupId)) {
        if let Some(group) = self.names.group(place, name) {
            found(group);
        }
    }

    /// Looks among the members of all classes and the functions of all namespaces.
    fn look_everywhere(&self, name: Ustr, found: &mut impl FnMut(GroupId)) {
        self.look_in(Place::AnyClass, name, found);
        self.look_in(Place::AnyNamespace, name, found);
    }

    /// Looks for names that the language itself uses. They may also be types, in `std` or global.
    fn look_for_implicit(&self, needed: &[&str], found: &mut impl FnMut(GroupId)) {
        let standard = self.names.namespace_in(GLOBAL, ustr("std"));
        for name in needed.iter().map(|name| ustr(name)) {
            self.look_everywhere(name, found);
            if let Some(standard) = standard {
                self.look_in_namespace(standard, name, 0, found);
            }
            self.look_in_namespace(GLOBAL, name, 0, found);
        }
    }
}

/// The suffix of a literal such as `1_km`, `"text"sv` or `10ms`.
fn user_defined_suffix(literal: &str) -> Option<&str> {
    let is_number = literal.starts_with(|first: char| first.is_ascii_digit() || first == '.');
    if !is_number {
        let suffix = literal.rsplit(['"', '\'']).next()?;
        return if suffix.is_empty() { None } else { Some(suffix) };
    }
    if let Some(underscore) = literal.find('_') {
        return Some(&literal[underscore..]);
    }
    let suffix =
        literal.trim_start_matches(|digit: char| digit.is_ascii_digit() || matches!(digit, '.' | '\''));
    if STANDARD_SUFFIXES.contains(&suffix) { Some(suffix) } else { None }
}
