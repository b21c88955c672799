//! Puts arguments in the place of parameters.

use ustr::{Ustr, UstrMap};

use super::View;
use super::signature::Parameter;
use crate::lang::cpp::{Declaration, expressions, keywords};
use crate::lang::{Edit, Span, Token, tokens};

#[derive(Clone, Default)]
pub struct Bindings {
    values: UstrMap<Vec<Token>>,
    packs: UstrMap<Vec<Vec<Token>>>,
}

impl Bindings {
    pub fn bind(&mut self, name: Ustr, value: Vec<Token>) {
        self.values.entry(name).or_insert(value);
    }

    pub fn bind_pack(&mut self, name: Ustr, values: Vec<Vec<Token>>) {
        self.packs.entry(name).or_insert(values);
    }

    pub fn has(&self, name: Ustr) -> bool {
        self.values.contains_key(&name) || self.packs.contains_key(&name)
    }

    /// What a template parameter is bound to, or the plainest value of its kind.
    pub fn value_of(&self, view: &View, parameter: &Parameter) -> Vec<Token> {
        let name = parameter.name.map(|at| view.text(at)).unwrap_or_default();
        let pack = self.packs.get(&name).map(|values| comma_separated(values.iter().cloned()));
        pack.or_else(|| self.values.get(&name).cloned()).unwrap_or_else(|| plainest(view, parameter))
    }

    /// Binds by position; parameters that are left over take their defaults.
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

    /// Binds the parameters of a template, or of its partial specialisation, to the `<...>` of a use.
    pub fn bind_template(&mut self, view: &View, template: &Declaration, arguments: Option<usize>) {
        let Some(header) = template.template else { return };
        let parameters = Parameter::list(view, header);
        let given = arguments.map(|open| view.items(open)).unwrap_or_default();
        match template.specialises(view) {
            Some(pattern) => self.unify(view, &parameters, &view.items(pattern), &given),
            None => {
                let given: Vec<_> = given.into_iter().map(|span| view.copy(span)).collect();
                self.bind_in_order(view, &parameters, &given);
            }
        }
    }

    /// Gives each parameter that is still free its default, or else the plainest value of its kind.
    pub fn guess_template(&mut self, view: &View, header: Option<usize>) {
        for parameter in header.map(|open| Parameter::list(view, open)).unwrap_or_default() {
            if let Some(name) = parameter.name.map(|at| view.text(at)).filter(|&name| !self.has(name)) {
                let value = match &parameter.default {
                    Some(default) => self.applied(view, default.clone()),
                    None => plainest(view, &parameter),
                };
                if parameter.is_pack { self.bind_pack(name, vec![value]) } else { self.bind(name, value) }
            }
        }
    }

    /// Reads parameters off `actual` where they stand in `patterns`; what does not fit is ignored.
    pub fn unify(&mut self, view: &View, parameters: &[Parameter], patterns: &[Span], actual: &[Span]) {
        let parameter_at = |at: usize| {
            parameters.iter().find(|it| it.name.is_some_and(|name| view.text(name) == view.text(at)))
        };
        for (index, pattern) in patterns.iter().enumerate().filter(|(_, it)| !it.is_empty()) {
            if pattern.len() == 2 && view.at(pattern.start + 1) == "..." {
                let rest = actual.iter().skip(index).map(|span| view.copy(span.clone()));
                self.bind_pack(view.text(pattern.start), rest.collect());
                continue;
            }
            let Some(given) = actual.get(index) else { continue };
            if let (Some(inner), Some(other)) =
                (view.find(pattern.clone(), "<"), view.find(given.clone(), "<"))
            {
                self.unify(view, parameters, &view.items(inner), &view.items(other));
            } else if let Some(at) = view.top_level(pattern.clone()).find(|&at| parameter_at(at).is_some()) {
                let mut value = given.clone();
                if at > pattern.start && view.text(pattern.start) == view.text(value.start) {
                    value.start += 1;
                }
                if at + 1 < pattern.end && view.before(pattern.end) == view.before(value.end) {
                    value.end -= 1;
                }
                self.bind(view.text(at), view.copy(value));
            }
        }
    }

    /// A copy of `span` with the bindings put in.
    pub fn applied(&self, view: &View, span: Span) -> Vec<Token> {
        let mut edit = Edit::default();
        self.put_into(view, span.clone(), &mut edit);
        edit.applied_within(&view.tokens, span)
    }

    /// Adds to `edit` the splices that put the bindings into `span`.
    pub fn put_into(&self, view: &View, span: Span, edit: &mut Edit) {
        for at in span.clone() {
            if view.at(at) == "..." && !self.packs.is_empty() {
                self.expand_pack(view, at, span.start, edit);
            }
            let is_free = || {
                view.at(at) == "this"
                    || (view.is_name(at) && !view.is_selected(at) && !view.outline.declares(at))
            };
            if let Some(value) = self.values.get(&view.text(at)).filter(|_| is_free()) {
                edit.replace(at..at + 1, fitted(view, at..at + 1, value.clone()));
            }
        }
    }

    fn expand_pack(&self, view: &View, dots: usize, limit: usize, edit: &mut Edit) {
        if view.before(dots) == "sizeof" {
            if let Some(values) = self.packs.get(&Ustr::from(view.at(dots + 2))) {
                edit.replace(dots - 1..view.skip(dots + 1), tokens(&values.len().to_string()));
            }
            return;
        }
        let mut start = dots;
        while start > limit && !matches!(view.before(start), "," | ":") && view.closer(start - 1).is_none() {
            start = view.skip_back(start);
        }
        let pattern = start..dots;
        let packs: Vec<_> =
            pattern.clone().filter_map(|at| self.packs.get_key_value(&view.text(at))).collect();
        let Some(count) = packs.iter().map(|(_, values)| values.len()).min() else { return };
        let mut element = Self { values: self.values.clone(), packs: UstrMap::default() };
        let copies = (0..count).map(|index| {
            element.values.extend(packs.iter().map(|(name, values)| (**name, values[index].clone())));
            element.applied(view, pattern.clone())
        });
        let expanded = comma_separated(copies);
        let end = dots + 1 + usize::from(count == 0 && view.outline.declares(dots + 1));
        edit.replace(if count == 0 { view.with_comma(start..end) } else { start..end }, expanded);
    }
}

/// `int` for a type parameter, zero for a value.
pub fn plainest(view: &View, parameter: &Parameter) -> Vec<Token> {
    let is_builtin = keywords::is_type(view.at(parameter.span.start));
    match (parameter.is_type(view), is_builtin) {
        (true, _) => tokens("int"),
        (false, true) => tokens("0"),
        (false, false) => [view.copy(parameter.value_type(view)), tokens("{}")].concat(),
    }
}

/// Adjusts a type to the place that it is put in: `unsigned long(x)` is no cast.
pub fn fitted(view: &View, place: Span, mut value: Vec<Token>) -> Vec<Token> {
    let starts_with_typename = value.first().is_some_and(|first| first.text == "typename");
    if starts_with_typename && (view.before(place.start) == "typename" || view.at(place.end) == "::") {
        value.remove(0);
    }
    let ends_type = value.last().is_some_and(|last| keywords::is_type(&last.text) || last.text == "*");
    if ends_type && value.len() > 1 && view.opens(place.end, "(") && !view.inside(place.end).is_empty() {
        return parenthesised(value);
    }
    value
}

/// A copy of an expression that can stand beside any operator.
pub fn as_operand(view: &View, span: Span) -> Vec<Token> {
    let copy = view.copy(span.clone());
    if expressions::is_atom(view, span) { copy } else { parenthesised(copy) }
}

pub fn parenthesised(value: Vec<Token>) -> Vec<Token> {
    [tokens("("), value, tokens(")")].concat()
}

pub fn comma_separated(items: impl IntoIterator<Item = Vec<Token>>) -> Vec<Token> {
    let mut list = Vec::new();
    for mut item in items {
        if let Some(first) = item.first_mut().filter(|_| !list.is_empty()) {
            first.spaced = true;
            list.extend(tokens(","));
        }
        list.extend(item);
    }
    list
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
