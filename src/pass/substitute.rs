//! Puts arguments in the place of parameters, for templates and functions alike.

use ustr::{Ustr, UstrMap};

use super::signature::Parameter;
use super::snippets::{comma_separated, copies, fitted};
use super::view::View;
use crate::lang::cpp::{Declaration, keywords};
use crate::lang::{Edit, Span, Token, tokens};

/// The text that each of some names stands for. The first binding of a name wins, so bind what is certain
/// before what is guessed.
#[derive(Clone, Default)]
pub struct Bindings {
    values: UstrMap<Vec<Token>>,
    packs: UstrMap<Vec<Vec<Token>>>,
    drops_forwarding: bool,
}

impl Bindings {
    /// Bindings that also turn `std::forward<T>(x)` and `static_cast<T &&>(x)` into `x`. Those only pass `x` on,
    /// and `T` is seldom known where a function is inlined.
    pub fn for_inlining() -> Self {
        Self { drops_forwarding: true, ..Self::default() }
    }

    /// The bindings that the template arguments after the name at `at` give to a template.
    pub fn at_use(view: &View, template: &Declaration, at: usize) -> Self {
        let mut bindings = Self::default();
        bindings.bind_template(view, template, view.template_arguments(at));
        bindings
    }

    pub fn bind(&mut self, name: Ustr, value: Vec<Token>) {
        self.values.entry(name).or_insert(value);
    }

    pub fn bind_pack(&mut self, name: Ustr, values: Vec<Vec<Token>>) {
        self.packs.entry(name).or_insert(values);
    }

    pub fn has(&self, name: Ustr) -> bool {
        self.values.contains_key(&name) || self.packs.contains_key(&name)
    }

    /// What a template parameter is bound to, or else the plainest value of its kind.
    pub fn value_of(&self, view: &View, parameter: &Parameter) -> Vec<Token> {
        let name = parameter.name.map(|at| view.text(at)).unwrap_or_default();
        if let Some(values) = self.packs.get(&name) {
            return comma_separated(values.iter().cloned());
        }
        match self.values.get(&name) {
            Some(value) => value.clone(),
            None => plainest(view, parameter),
        }
    }

    /// Binds each parameter to the argument at its position. Those left over take their defaults.
    pub fn bind_in_order(&mut self, view: &View, parameters: &[Parameter], arguments: &[Vec<Token>]) {
        for (index, parameter) in parameters.iter().enumerate() {
            let Some(name) = parameter.name.map(|at| view.text(at)) else { continue };
            if parameter.is_pack {
                self.bind_pack(name, arguments.get(index..).unwrap_or_default().to_vec());
            } else if let Some(argument) = arguments.get(index) {
                self.bind(name, argument.clone());
            } else if let Some(default) = &parameter.default {
                self.bind(name, self.applied(view, default.clone()));
            }
        }
    }

    /// Binds the parameters of a template, or of its partial specialisation, to the `<…>` of a use.
    pub fn bind_template(&mut self, view: &View, template: &Declaration, arguments: Option<usize>) {
        let Some(header) = template.template else { return };
        let parameters = Parameter::list(view, header);
        let given = arguments.map(|open| view.items(open)).unwrap_or_default();
        match template.specialises(view) {
            Some(pattern) => self.unify(view, &parameters, &view.items(pattern), &given),
            None => self.bind_in_order(view, &parameters, &copies(view, &given)),
        }
    }

    /// Guessed values for the template parameters of a function, and for those of the classes around it.
    pub fn guessed_for(view: &View, function: &Declaration) -> Self {
        let mut bindings = Self::default();
        for scope in std::iter::successors(Some(function), |inner| view.class_of(inner)) {
            bindings.guess_template(view, scope.template);
        }
        bindings
    }

    /// Gives each template parameter that is still unbound its default, or else the plainest value of its kind.
    pub fn guess_template(&mut self, view: &View, header: Option<usize>) {
        for parameter in Parameter::list_if_any(view, header) {
            let Some(name) = parameter.name.map(|at| view.text(at)) else { continue };
            if self.has(name) {
                continue;
            }
            let value = match &parameter.default {
                Some(default) => self.applied(view, default.clone()),
                None => plainest(view, &parameter),
            };
            if parameter.is_pack {
                self.bind_pack(name, vec![value]);
            } else {
                self.bind(name, value);
            }
        }
    }

    /// Deduces template parameters by comparing each pattern, such as `A<T *>`, with the actual type at the
    /// same index, such as `A<int *>`. Parts that do not match are ignored.
    pub fn unify(&mut self, view: &View, parameters: &[Parameter], patterns: &[Span], actual: &[Span]) {
        for (index, pattern) in patterns.iter().enumerate() {
            let is_pack = pattern.len() == 2 && view.at(pattern.start + 1) == "...";
            if is_pack {
                let rest = actual.get(index..).unwrap_or_default();
                self.bind_pack(view.text(pattern.start), copies(view, rest));
            } else if let Some(given) = actual.get(index) {
                self.unify_one(view, parameters, pattern.clone(), given.clone());
            }
        }
    }

    fn unify_one(&mut self, view: &View, parameters: &[Parameter], pattern: Span, mut given: Span) {
        if let Some(pattern_arguments) = view.find(pattern.clone(), "<")
            && let Some(given_arguments) = view.find(given.clone(), "<")
        {
            self.unify(view, parameters, &view.items(pattern_arguments), &view.items(given_arguments));
            return;
        }
        let is_parameter = |&at: &usize| {
            parameters
                .iter()
                .filter_map(|parameter| parameter.name)
                .any(|name| view.text(name) == view.text(at))
        };
        let Some(at) = view.top_level(pattern.clone()).find(is_parameter) else { return };
        // In `const T *`, the words around `T` are not part of its value.
        if at > pattern.start && view.text(pattern.start) == view.text(given.start) {
            given.start += 1;
        }
        if at + 1 < pattern.end && view.before(pattern.end) == view.before(given.end) {
            given.end -= 1;
        }
        self.bind(view.text(at), view.copy(given));
    }

    /// A copy of `span` with each bound name replaced.
    pub fn applied(&self, view: &View, span: Span) -> Vec<Token> {
        let mut edit = Edit::default();
        self.put_into(view, span.clone(), &mut edit);
        edit.applied_within(&view.tokens, span)
    }

    /// Extends `edit` so that it replaces each bound name in `span`.
    pub fn put_into(&self, view: &View, span: Span, edit: &mut Edit) {
        for at in span.clone() {
            if self.drops_forwarding {
                remove_forwarding(view, at, edit);
            }
            if view.at(at) == "..." && !self.packs.is_empty() {
                self.expand_pack(view, at, span.start, edit);
            }
            let Some(value) = self.values.get(&view.text(at)) else { continue };
            let is_plain_use = view.is_name(at) && !view.is_selected(at) && !view.outline.declares(at);
            if is_plain_use || view.at(at) == "this" {
                edit.replace(at..at + 1, fitted(view, at..at + 1, value.clone()));
            }
        }
    }

    /// Writes the pattern before the `...` at `dots` once for each element of the packs that it names.
    /// The pattern starts no earlier than `earliest`.
    fn expand_pack(&self, view: &View, dots: usize, earliest: usize, edit: &mut Edit) {
        if view.before(dots) == "sizeof" {
            if let Some(values) = self.packs.get(&Ustr::from(view.at(dots + 2))) {
                edit.replace(dots - 1..view.skip(dots + 1), tokens(&values.len().to_string()));
            }
            return;
        }
        let mut start = dots;
        while start > earliest && !matches!(view.before(start), "," | ":") && view.closer(start - 1).is_none()
        {
            start = view.skip_back(start);
        }
        let pattern = start..dots;
        let packs: Vec<_> =
            pattern.clone().filter_map(|at| self.packs.get_key_value(&view.text(at))).collect();
        let Some(count) = packs.iter().map(|(_, values)| values.len()).min() else { return };
        if count == 0 {
            // In `T... rest`, the declared name goes too.
            let end = if view.outline.declares(dots + 1) { dots + 2 } else { dots + 1 };
            edit.remove(view.with_comma(start..end));
            return;
        }
        let mut element = Self { values: self.values.clone(), packs: UstrMap::default(), ..*self };
        let mut expanded = Vec::new();
        for index in 0..count {
            for &(name, values) in &packs {
                element.values.insert(*name, values[index].clone());
            }
            expanded.push(element.applied(view, pattern.clone()));
        }
        edit.replace(start..dots + 1, comma_separated(expanded));
    }
}

/// If `forward<T>(x)` or `static_cast<T &&>(x)` stands at a position, removes all of it but `x`.
fn remove_forwarding(view: &View, at: usize, edit: &mut Edit) {
    let Some(arguments) = view.template_arguments(at) else { return };
    let open = view.skip(arguments);
    let is_forwarding =
        view.at(at) == "forward" || (view.at(at) == "static_cast" && view.before(open - 1) == "&&");
    if is_forwarding && view.opens(open, "(") && view.inside(open).len() == 1 {
        edit.remove(view.name_start(at)..open + 1);
        edit.remove(open + 2..open + 3);
    }
}

/// Whether a function has an array in shared memory whose element type is a template parameter. A guess at
/// that type could make the array larger.
pub fn has_generic_shared_array(view: &View, function: &Declaration) -> bool {
    function.span.clone().any(|at| {
        view.at(at) == "__shared__"
            && view.is_name(at + 1)
            && view.at(at + 3) == "["
            && view.local_declaration(at + 1).is_some()
    })
}

/// The plainest argument for a template parameter: `int` for a type, and zero for a value.
pub fn plainest(view: &View, parameter: &Parameter) -> Vec<Token> {
    if parameter.is_type(view) {
        tokens("int")
    } else if keywords::is_type(view.at(parameter.span.start)) {
        tokens("0")
    } else {
        [view.copy(parameter.value_type(view)), tokens("{}")].concat()
    }
}

#[cfg(test)]
mod tests {
    use crate::pass::aliases;
    use crate::pass::testing::offers;

    #[test]
    fn expands_packs_and_their_sizes() {
        let alias =
            "template <class...> struct L; template <class... T> using A = L<int[sizeof...(T)], T *...>;";
        offers(
            aliases::inline,
            &format!("{alias} A<x, y> a; A<> b;"),
            "template <class...> struct L; L<int[2], x *, y *> a; L<int[0]> b;",
        );
    }
}
