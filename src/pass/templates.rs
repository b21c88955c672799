//! Takes parameters and specialisations from templates until they are plain functions and classes.

use ustr::{Ustr, UstrSet};

use super::View;
use super::calls::{Call, evident_type};
use super::signature::{MAX_PARAMETERS, Parameter};
use super::substitute::{Bindings, comma_separated, plainest};
use crate::lang::cpp::{Declaration, Form};
use crate::lang::{Edit, Span, Token, spell, tokens};

/// A template that is mentioned more often than this is left for later.
const MAX_MENTIONS: usize = 80;
/// Values to try for one parameter.
const MAX_VALUES: usize = 3;

/// All that belongs to the name of one template.
struct Template<'a> {
    primary: &'a Declaration,
    parameters: Vec<Parameter>,
    declarations: Vec<&'a Declaration>,
    /// The `<` after each mention.
    argument_lists: Vec<usize>,
}

/// Gives one parameter, or all, a fixed value and removes it everywhere.
pub fn fix_parameter(view: &View, edits: &mut Vec<Edit>) {
    for template in templates(view) {
        let choices: Vec<_> = (0..template.parameters.len())
            .take(MAX_PARAMETERS)
            .map(|index| template.values(view, index))
            .collect();
        for (index, values) in choices.iter().enumerate() {
            edits.extend(values.iter().map(|value| template.fixing(view, &[(index, value)])));
        }
        let first_choices: Vec<_> = choices.iter().filter_map(|values| values.first()).enumerate().collect();
        if choices.len() > 1 && first_choices.len() == choices.len() {
            edits.push(template.fixing(view, &first_choices));
        }
    }
}

/// Makes one specialisation the only definition of its template.
pub fn pick_specialisation(view: &View, edits: &mut Vec<Edit>) {
    for template in templates(view) {
        for chosen in
            template.declarations.iter().filter(|it| it.form != Form::Instantiation && it.body.is_some())
        {
            let (Some(pattern), Some(header)) = (chosen.specialises(view), chosen.template) else { continue };
            let parameters = Parameter::list(view, header);
            let mut edit = Edit::removing(view.group(pattern));
            template
                .declarations
                .iter()
                .filter(|it| it.span != chosen.span)
                .for_each(|it| edit.remove(it.span.clone()));
            if parameters.is_empty() {
                edit.remove(header - 1..view.skip(header));
            }
            for &open in template.argument_lists.iter().filter(|&&open| open != pattern) {
                let mut bindings = Bindings::default();
                bindings.bind_template(view, chosen, Some(open));
                let arguments = parameters.iter().map(|it| bindings.value_of(view, it));
                if parameters.is_empty() {
                    edit.remove(view.group(open));
                } else {
                    edit.replace(view.inside(open), comma_separated(arguments));
                }
            }
            edits.push(edit);
        }
    }
}

fn templates<'a>(view: &'a View) -> Vec<Template<'a>> {
    let mut seen = UstrSet::default();
    let mut found = Vec::new();
    for &primary in &view.declarations {
        let (Some(header), Some(name)) = (primary.template, primary.key(view)) else { continue };
        let is_primary = primary.specialises(view).is_none() && primary.qualifier(view).is_empty();
        if !is_primary || view.occurrences(name).len() > MAX_MENTIONS {
            continue;
        }
        let is_function = primary.form == Form::Function;
        if !is_function && !seen.insert(name) {
            continue;
        }
        let belongs = |other: &&Declaration| match (is_function, other.form) {
            (_, Form::Instantiation) => true,
            (true, form) => {
                form == Form::Function
                    && (other.span == primary.span || is_redeclaration(view, primary, other))
            }
            (false, form) => form == primary.form && other.template.is_some(),
        };
        let is_operator = primary.name.is_some_and(|at| !view.is_name(at));
        let declarations =
            if is_operator { vec![primary] } else { view.editable(name).filter(belongs).collect() };
        let mentions =
            view.occurrences(name).iter().filter(|&&at| !view.is_prelude(at) && view.opens(at + 1, "<"));
        let argument_lists = mentions.map(|at| at + 1).collect();
        found.push(Template {
            primary,
            parameters: Parameter::list(view, header),
            declarations,
            argument_lists,
        });
    }
    found
}

fn is_redeclaration(view: &View, function: &Declaration, other: &Declaration) -> bool {
    let arity = |it: &Declaration| {
        (it.template.map(|open| view.items(open).len()), it.parameters.map(|open| view.items(open).len()))
    };
    other.specialises(view).is_some()
        || (arity(function) == arity(other) && function.body.is_some() != other.body.is_some())
}

impl Template<'_> {
    /// The likeliest values first. A pack's value is a list.
    fn values(&self, view: &View, index: usize) -> Vec<Vec<Vec<Token>>> {
        let parameter = &self.parameters[index];
        let is_outside = |open: &&usize| {
            !self.declarations.iter().any(|it| it.form != Form::Instantiation && it.span.contains(open))
        };
        let mut values = Vec::new();
        for items in self.argument_lists.iter().filter(is_outside).map(|&open| view.items(open)) {
            let given = items.get(index..if parameter.is_pack { items.len() } else { index + 1 });
            let portable = given.filter(|spans| spans.iter().all(|span| view.is_portable(span.clone())));
            values.extend(portable.map(|spans| spans.iter().map(|span| view.copy(span.clone())).collect()));
        }
        values.extend(self.deduced(view, parameter).map(|value| vec![value]));
        values.extend(parameter.default.clone().map(|default| vec![view.copy(default)]));
        values.push(vec![plainest(view, parameter)]);
        let mut seen = Vec::new();
        values.retain(|value: &Vec<Vec<Token>>| {
            let text = spell(&value.concat());
            let is_new = !seen.contains(&text);
            seen.push(text);
            is_new
        });
        values.truncate(MAX_VALUES);
        if parameter.is_type(view) && values.len() == 1 {
            values.push(vec![tokens("float")]);
        }
        values
    }

    fn deduced<'a>(&'a self, view: &'a View, wanted: &'a Parameter) -> impl Iterator<Item = Vec<Token>> + 'a {
        let parameters = self.primary.parameters.map(|open| Parameter::list(view, open)).unwrap_or_default();
        Call::all(view, self.name(view)).filter_map(move |call| {
            let mut bindings = Bindings::default();
            for (parameter, argument) in parameters.iter().zip(view.items(call.arguments)) {
                let actual = evident_type(view, argument).filter(|span| view.is_portable(span.clone()));
                bindings.unify(
                    view,
                    &self.parameters,
                    &[parameter.value_type(view)],
                    &Vec::from_iter(actual),
                );
            }
            bindings.has(view.text(wanted.name?)).then(|| bindings.value_of(view, wanted))
        })
    }

    fn name(&self, view: &View) -> Ustr {
        self.primary.key(view).unwrap_or_default()
    }

    fn fixing(&self, view: &View, fixed: &[(usize, &Vec<Vec<Token>>)]) -> Edit {
        let mut edit = Edit::default();
        let takes_all = fixed.len() == self.parameters.len();
        let remove_from = |open: usize, lead: usize, edit: &mut Edit| {
            let items = view.items(open);
            for (index, _) in fixed {
                let last = if self.parameters[*index].is_pack { items.last() } else { items.get(*index) };
                if let (Some(first), Some(last)) = (items.get(*index), last) {
                    edit.remove(view.with_comma(first.start..last.end));
                }
            }
            if takes_all {
                edit.remove(open - lead..view.skip(open));
            }
        };
        let mut headers = Vec::new();
        for declaration in &self.declarations {
            match declaration.template.filter(|_| declaration.specialises(view).is_none()) {
                Some(header) => headers.push((header, declaration.span.end)),
                None if takes_all => edit.remove(declaration.span.clone()),
                None => {}
            }
        }
        for &open in &self.argument_lists {
            remove_from(open, 0, &mut edit);
            if takes_all && view.before(open - 1) == "template" {
                edit.remove(open - 2..open - 1);
            }
            // A member that is defined outside the class repeats the class's header.
            let member =
                view.owner(open).filter(|it| it.template.is_some() && it.qualifier(view).contains(&open));
            headers.extend(member.map(|it| (it.span.start + 1, it.span.end)));
        }
        for (header, end) in headers {
            remove_from(header, 1, &mut edit);
            let (parameters, mut bindings) = (Parameter::list(view, header), Bindings::default());
            for (index, value) in fixed {
                bindings.bind_in_order(view, parameters.get(*index..=*index).unwrap_or_default(), value);
            }
            bindings.put_into(view, header..end, &mut edit);
        }
        let used = fixed.iter().filter(|(index, _)| {
            self.parameters[*index]
                .name
                .is_none_or(|name| view.uses_in(view.text(name), self.primary.span.clone()).next().is_some())
        });
        declare_earlier(view, used.flat_map(|(_, value)| value.iter().flatten()), self.primary, &mut edit);
        edit
    }
}

/// Moves the classes that `value` names before `user`, where they now come after it.
fn declare_earlier<'a>(
    view: &View,
    value: impl Iterator<Item = &'a Token>,
    user: &Declaration,
    edit: &mut Edit,
) {
    let place = view.outermost(user).span.start;
    let mut late: Vec<Span> = Vec::new();
    for token in value {
        let first = view
            .editable(token.text)
            .next()
            .filter(|it| it.span.start > place && view.class_of(it).is_none());
        late.extend(
            first.map(|it| it.span.clone()).filter(|span| !late.contains(span) && !edit.covers(span.start)),
        );
    }
    late.sort_by_key(|span| span.start);
    edit.insert(place, late.iter().flat_map(|span| view.copy(span.clone())).collect());
    late.into_iter().for_each(|span| edit.remove(span));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::{check, offers};

    #[test]
    fn a_template_becomes_a_plain_class() {
        offers(
            fix_parameter,
            "template <class T, int N> struct A { T f(); }; template <class U, int M> U A<U, M>::f() { return M; } \
             template struct A<float, 2>;",
            "struct A { float f(); }; float A::f() { return 2; }",
        );
    }

    #[test]
    fn one_parameter_goes_from_every_use() {
        offers(
            fix_parameter,
            "template <class T, int N> struct A { T a[N]; }; template <class V> using B = A<V, 3>;",
            "template <class T> struct A { T a[3]; }; template <class V> using B = A<V>;",
        );
    }

    #[test]
    fn a_deduced_class_moves_before_its_user() {
        offers(
            fix_parameter,
            "template <class T> void k(T t) {} struct S {}; void f() { k<<<1, 1>>>(S{}); }",
            "struct S {}; void k(S t) {} void f() { k<<<1, 1>>>(S{}); }",
        );
    }

    #[test]
    fn a_specialisation_replaces_its_template() {
        check(
            pick_specialisation,
            "template <bool, class> struct I; template <class T> struct I<true, T> { T t; }; I<1 < 2, int> i;",
            &["template <class T> struct I { T t; }; I<int> i;"],
        );
    }
}
