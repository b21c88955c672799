//! Takes parameters and specialisations from templates until they are plain functions and classes.

use rustc_hash::FxHashSet;

use super::calls::Call;
use super::evident_types::evident_type;
use super::signature::{MAX_PARAMETERS, Parameter};
use super::snippets::{comma_separated, copies};
use super::substitute::{Bindings, plainest};
use super::view::View;
use crate::lang::cpp::{Declaration, Form};
use crate::lang::{Edit, Span, Token, spell, tokens};

/// A template that is mentioned more often than this is left for later.
const MAX_MENTIONS: usize = 80;
/// How many values are tried for one parameter.
const MAX_VALUES: usize = 3;

/// All that belongs to one template.
struct Template<'a> {
    primary: &'a Declaration,
    parameters: Vec<Parameter>,
    /// The primary template with its redeclarations, specialisations and explicit instantiations.
    declarations: Vec<&'a Declaration>,
    uses: Vec<usize>,
    /// The `<` after each use that has template arguments.
    argument_lists: Vec<usize>,
}

/// The value of a template parameter: any number of arguments for a pack, and otherwise one.
type Value = Vec<Vec<Token>>;

/// A value for the parameter with this index.
struct Choice<'a> {
    index: usize,
    value: &'a Value,
}

/// Gives one parameter, or all of them, a fixed value, and removes it from every declaration and use.
pub fn fix_parameter(view: &View, edits: &mut Vec<Edit>) {
    for template in templates(view) {
        let count = template.parameters.len().min(MAX_PARAMETERS);
        let values_by_index: Vec<Vec<Value>> = (0..count).map(|index| template.values(view, index)).collect();
        let mut likeliest = Vec::new();
        for (index, values) in values_by_index.iter().enumerate() {
            for value in values {
                edits.push(template.fixing(view, &[Choice { index, value }]));
            }
            likeliest.push(Choice { index, value: &values[0] });
        }
        if likeliest.len() > 1 {
            edits.push(template.fixing(view, &likeliest));
        }
    }
}

/// Fixes each parameter to which every use of its template gives the same value. Unlike a guess, that leaves
/// the meaning of the code as it is.
pub fn inline_argument(view: &View, edits: &mut Vec<Edit>) {
    for template in templates(view) {
        if template.declarations.iter().any(|declaration| declaration.specialises(view).is_some()) {
            continue;
        }
        let indices = 0..template.parameters.len().min(MAX_PARAMETERS);
        let values: Vec<Option<Value>> = indices.map(|index| template.only_value(view, index)).collect();
        let mut choices = Vec::new();
        for (index, value) in values.iter().enumerate() {
            if let Some(value) = value {
                edits.push(template.fixing(view, &[Choice { index, value }]));
                choices.push(Choice { index, value });
            }
        }
        if choices.len() > 1 {
            edits.push(template.fixing(view, &choices));
        }
    }
}

/// Makes one specialisation the only definition of its template.
pub fn pick_specialisation(view: &View, edits: &mut Vec<Edit>) {
    for template in templates(view) {
        for declaration in &template.declarations {
            if declaration.form != Form::Instantiation && declaration.body.is_some() {
                edits.extend(template.picking(view, declaration));
            }
        }
    }
}

/// The templates in view. Each overload of a function is a template of its own.
fn templates<'a>(view: &'a View) -> Vec<Template<'a>> {
    // The start of each declaration that is part of a class template already found.
    let mut seen = FxHashSet::default();
    let mut found = Vec::new();
    for &primary in &view.declarations {
        let Some(header) = primary.template else { continue };
        let is_primary = primary.name.is_some()
            && primary.specialises(view).is_none()
            && primary.qualifier(view).is_empty();
        if !is_primary || view.has_more_mentions(primary, MAX_MENTIONS) {
            continue;
        }
        if primary.form != Form::Function && seen.contains(&primary.span.start) {
            continue;
        }
        let is_operator = view.identifier(primary).is_none();
        let mut declarations = if is_operator { vec![primary] } else { view.family(primary) };
        declarations.retain(|other| belongs_to(view, primary, other));
        seen.extend(declarations.iter().map(|declaration| declaration.span.start));
        let uses = view.uses_of(primary);
        let argument_lists = uses.iter().filter_map(|&at| view.template_arguments(at)).collect();
        let parameters = Parameter::list(view, header);
        found.push(Template { primary, parameters, declarations, uses, argument_lists });
    }
    found
}

/// Whether `other`, which has the same name, is part of the same template as `primary`.
fn belongs_to(view: &View, primary: &Declaration, other: &Declaration) -> bool {
    if other.form == Form::Instantiation {
        return true;
    }
    if other.form != primary.form {
        return false;
    }
    if primary.form != Form::Function {
        return other.template.is_some();
    }
    let length = |list: Option<usize>| list.map(|open| view.items(open).len());
    let is_redeclaration = primary.body.is_some() != other.body.is_some()
        && length(primary.template) == length(other.template)
        && length(primary.parameters) == length(other.parameters);
    other.span == primary.span || other.specialises(view).is_some() || is_redeclaration
}

impl Template<'_> {
    /// The values to try for one parameter, the likeliest first. There is always at least one.
    fn values(&self, view: &View, index: usize) -> Vec<Value> {
        let parameter = &self.parameters[index];
        let mut candidates = self.explicit_values(view, index);
        candidates.extend(self.deduced_values(view, parameter));
        if let Some(default) = &parameter.default {
            candidates.push(vec![view.copy(default.clone())]);
        }
        candidates.push(vec![plainest(view, parameter)]);

        let mut spellings = Vec::new();
        let mut values = Vec::new();
        for value in candidates {
            let spelling = spell(&value.concat());
            if values.len() < MAX_VALUES && !spellings.contains(&spelling) {
                spellings.push(spelling);
                values.push(value);
            }
        }
        if parameter.is_type(view) && values.len() == 1 {
            values.push(vec![tokens("float")]);
        }
        values
    }

    /// The value of a parameter, if all uses of the template spell out the same one or take the default.
    fn only_value(&self, view: &View, index: usize) -> Option<Value> {
        let parameter = &self.parameters[index];
        let mut only: Option<Span> = None;
        for &at in &self.uses {
            let arguments = view.template_arguments(at).map(|open| view.items(open)).unwrap_or_default();
            let given = parameter.argument(index, &arguments);
            let is_own = |own: &&Declaration| own.form != Form::Instantiation && own.span.contains(&at);
            // Within itself, a template may go by its bare name, or pass its own parameter on.
            let names_itself = arguments.is_empty()
                || given
                    .clone()
                    .zip(parameter.name)
                    .is_some_and(|(given, name)| view.same_text(given, name..name + 1));
            if names_itself && self.declarations.iter().any(is_own) {
                continue;
            }
            let value = given.or_else(|| parameter.default.clone())?;
            let differs = only.clone().is_some_and(|earlier| !view.same_text(earlier, value.clone()));
            if differs || !view.is_portable(value.clone()) {
                return None;
            }
            only = Some(value);
        }
        Some(copies(view, &view.split(only?, ",")))
    }

    /// The arguments that uses outside the template itself give to one parameter.
    fn explicit_values(&self, view: &View, index: usize) -> Vec<Value> {
        let mut values = Vec::new();
        for &open in &self.argument_lists {
            let holds_use = |own: &&Declaration| own.form != Form::Instantiation && own.span.contains(&open);
            if self.declarations.iter().any(holds_use) {
                continue;
            }
            let arguments = view.items(open);
            let end = if self.parameters[index].is_pack { arguments.len() } else { index + 1 };
            let Some(given) = arguments.get(index..end) else { continue };
            if given.iter().all(|argument| view.is_portable(argument.clone())) {
                values.push(copies(view, given));
            }
        }
        values
    }

    /// The types that the arguments of calls show for one parameter of a function template.
    fn deduced_values(&self, view: &View, wanted: &Parameter) -> Vec<Value> {
        let Some(name) = wanted.name else { return Vec::new() };
        let function_parameters = Parameter::list_if_any(view, self.primary.parameters);
        let mut values = Vec::new();
        for call in self.uses.iter().filter_map(|&at| Call::at(view, at)) {
            let mut bindings = Bindings::default();
            for (parameter, argument) in function_parameters.iter().zip(view.items(call.arguments)) {
                let actual = evident_type(view, argument).filter(|span| view.is_portable(span.clone()));
                bindings.unify(view, &self.parameters, &[parameter.value_type(view)], actual.as_slice());
            }
            if bindings.has(view.text(name)) {
                values.push(vec![bindings.value_of(view, wanted)]);
            }
        }
        values
    }

    /// Writes the chosen values into the template, and removes their parameters and arguments.
    fn fixing(&self, view: &View, choices: &[Choice]) -> Edit {
        let mut edit = Edit::default();
        let fixes_all = choices.len() == self.parameters.len();
        // Each of these runs from the `<` of a template header to the end of its declaration.
        let mut scopes: Vec<Span> = Vec::new();
        for declaration in &self.declarations {
            if let Some(header) = declaration.template
                && declaration.specialises(view).is_none()
            {
                scopes.push(header..declaration.span.end);
            } else if fixes_all {
                // What is no longer a template can have no specialisation or instantiation.
                edit.remove(declaration.span.clone());
            } else {
                self.fix_in_specialisation(view, declaration, choices, &mut edit);
            }
        }
        for &open in &self.argument_lists {
            self.remove_chosen(view, open, choices, &mut edit);
            if fixes_all {
                edit.remove(view.group(open));
                if view.before(open - 1) == "template" {
                    edit.remove(open - 2..open - 1);
                }
            }
            // A member that is defined outside the class repeats the class's header.
            if let Some(member) = view.owner(open)
                && member.template.is_some()
                && member.qualifier(view).contains(&open)
            {
                scopes.push(member.span.start + 1..member.span.end);
            }
        }
        for scope in scopes {
            let header = scope.start;
            self.remove_chosen(view, header, choices, &mut edit);
            if fixes_all {
                edit.remove(header - 1..view.skip(header));
            }
            // Each declaration may have its own names for the parameters.
            let parameters = Parameter::list(view, header);
            let mut bindings = Bindings::default();
            for &Choice { index, value } in choices {
                bindings.bind_in_order(view, parameters.get(index..=index).unwrap_or_default(), value);
            }
            bindings.put_into(view, scope, &mut edit);
        }
        self.declare_values_earlier(view, choices, &mut edit);
        edit
    }

    /// A partial specialisation must deduce each of its own parameters from its pattern. So those that only
    /// the chosen arguments name get fixed values too.
    fn fix_in_specialisation(
        &self,
        view: &View,
        specialisation: &Declaration,
        choices: &[Choice],
        edit: &mut Edit,
    ) {
        let Some(header) = specialisation.template else { return };
        let Some(pattern) = specialisation.specialises(view) else { return };
        let arguments = view.items(pattern);
        let argument_of = |choice: &Choice| self.parameters[choice.index].argument(choice.index, &arguments);
        let choice_at = |at: usize| {
            choices.iter().find(|choice| argument_of(choice).is_some_and(|span| span.contains(&at)))
        };

        let mut bindings = Bindings::default();
        for parameter in Parameter::list(view, header) {
            let Some(name) = parameter.name else { continue };
            let uses: Vec<usize> = view.uses_in(view.text(name), view.inside(pattern)).collect();
            if uses.iter().any(|&at| choice_at(at).is_none()) {
                continue;
            }
            // In a pattern such as `T *`, the chosen value is not that of `T`.
            let is_whole_argument =
                |&at: &usize| arguments.contains(&(at..at + 1)) || view.at(at + 1) == "...";
            let value = match uses.iter().copied().find(is_whole_argument).and_then(choice_at) {
                Some(choice) => choice.value.clone(),
                None => vec![plainest(view, &parameter)],
            };
            edit.remove(view.with_comma(parameter.span.clone()));
            bindings.bind_in_order(view, &[parameter], &value);
        }
        bindings.put_into(view, view.skip(pattern)..specialisation.span.end, edit);
    }

    /// Removes the chosen items from one list of template parameters or arguments.
    fn remove_chosen(&self, view: &View, open: usize, choices: &[Choice], edit: &mut Edit) {
        let items = view.items(open);
        for choice in choices {
            if let Some(item) = self.parameters[choice.index].argument(choice.index, &items) {
                edit.remove(view.with_comma(item));
            }
        }
    }

    /// Moves the declarations that the chosen values name before the template, if they now come after it.
    fn declare_values_earlier(&self, view: &View, choices: &[Choice], edit: &mut Edit) {
        let place = view.outermost(self.primary).span.start;
        let mut late: Vec<Span> = Vec::new();
        for choice in choices {
            let name = self.parameters[choice.index].name;
            if name.is_some_and(|name| !view.is_used_in(name, self.primary.span.clone())) {
                continue;
            }
            for token in choice.value.iter().flatten() {
                let Some(first) = view.editable(token.text).next() else { continue };
                let comes_later = first.span.start > place && view.class_of(first).is_none();
                if comes_later && !late.contains(&first.span) && !edit.covers(first.span.start) {
                    late.push(first.span.clone());
                }
            }
        }
        late.sort_by_key(|span| span.start);
        edit.insert(place, copies(view, &late).concat());
        for span in late {
            edit.remove(span);
        }
    }

    /// Makes `chosen` the primary template, and rewrites each use for its parameters. Returns `None` if it
    /// is no specialisation.
    fn picking(&self, view: &View, chosen: &Declaration) -> Option<Edit> {
        let pattern = chosen.specialises(view)?;
        let header = chosen.template?;
        let parameters = Parameter::list(view, header);
        let mut edit = Edit::removing(view.group(pattern));
        for other in self.declarations.iter().filter(|other| other.span != chosen.span) {
            edit.remove(other.span.clone());
        }
        if parameters.is_empty() {
            edit.remove(header - 1..view.skip(header));
        }
        for &open in self.argument_lists.iter().filter(|&&open| open != pattern) {
            if parameters.is_empty() {
                edit.remove(view.group(open));
                continue;
            }
            let mut bindings = Bindings::default();
            bindings.bind_template(view, chosen, Some(open));
            let arguments = parameters.iter().map(|parameter| bindings.value_of(view, parameter));
            edit.replace(view.inside(open), comma_separated(arguments));
        }
        Some(edit)
    }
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
    fn a_partial_specialisation_loses_the_parameter_that_it_can_no_longer_deduce() {
        let source = "template <class, class, bool> struct A; \
                      template <class T, class U> struct A<T *, U, true> { T t; U u; }; A<char *, long, true> a;";
        offers(
            fix_parameter,
            source,
            "template <class, bool> struct A; template <class T> struct A<T *, true> { T t; long u; }; A<char *, true> a;",
        );
        offers(
            fix_parameter,
            source,
            "template <class, bool> struct A; template <class U> struct A<U, true> { int t; U u; }; A<long, true> a;",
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

    #[test]
    fn only_an_argument_that_all_uses_share_is_inlined() {
        check(
            inline_argument,
            "template <class T, int N> struct A { T a[N]; A *next; }; A<char, 2> x; A<char, 3> y;",
            &["template <int N> struct A { char a[N]; A *next; }; A<2> x; A<3> y;"],
        );
    }

    #[test]
    fn a_template_of_the_same_name_in_another_namespace_neither_counts_nor_changes() {
        let other = format!(
            "namespace b {{ template <int> struct traits; void f() {{ {} }} }}",
            "traits<1>();".repeat(MAX_MENTIONS)
        );
        offers(
            fix_parameter,
            &format!(
                "namespace a {{ template <class T> struct traits {{ T t; }}; }} a::traits<long> x; {other}"
            ),
            &format!("namespace a {{ struct traits {{ long t; }}; }} a::traits x; {other}"),
        );
    }
}
