//! Finds the places whose type or value only the compiler knows, and where to ask about each.

use ustr::UstrSet;

use crate::lang::cpp::statements::lambda_start;
use crate::lang::cpp::{Declaration, Form, Role, keywords};
use crate::lang::{Kind, Span, Token, Unit, tokens};
use crate::pass::{Parameter, lambda_parameters};

/// A longer piece of text gets no probe, since the probes of nested pieces would repeat it.
const MAX_SITE_TOKENS: usize = 300;

/// A piece of text to ask the compiler about.
pub struct Site {
    pub kind: SiteKind,
    pub span: Span,
    /// The position before which a probe can stand and mean the same by the text.
    pub probe_at: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SiteKind {
    /// A computed type, such as `typename A<T>::type`, `alias_t<T>` or `decltype(x)`.
    Type,
    /// A computed constant, such as `A<T>::value`, or the initialiser of a constant.
    Constant,
    /// A call or the initialiser of a local variable. The compiler is asked for its type.
    Expression,
    /// A use of a parameter or a local variable. The compiler is asked for its type.
    Variable,
    /// The name of a lambda's parameter. The compiler is asked for its type.
    LambdaParameter,
}

impl Site {
    /// The type that the site's probe reports.
    pub fn question(&self, unit: &Unit) -> Vec<Token> {
        let mut text = unit.copy(self.span.clone());
        for token in &mut text {
            token.starts_line = false;
        }
        match self.kind {
            SiteKind::Type => {
                // A base class is written without the `typename` that it needs elsewhere.
                let is_qualified = unit.find(self.span.clone(), "::").is_some();
                let needs_typename = is_qualified && unit.at(self.span.start) != "typename";
                if needs_typename { [tokens("typename"), text].concat() } else { text }
            }
            SiteKind::Constant => {
                [tokens("offrepro_value<decltype("), text.clone(), tokens("), ("), text, tokens(")>")]
                    .concat()
            }
            SiteKind::Expression | SiteKind::Variable | SiteKind::LambdaParameter => {
                [tokens("decltype("), text, tokens(")")].concat()
            }
        }
    }
}

/// Every site outside the prelude. One site may lie inside another.
pub fn find_sites(unit: &Unit) -> Vec<Site> {
    let mut sites = Vec::new();
    for declaration in &unit.outline.declarations {
        if unit.is_prelude(declaration.span.start) {
            continue;
        }
        let mut finder = Finder { unit, packs: packs_around(unit, declaration), sites: &mut sites };
        match (declaration.form, declaration.body) {
            (Form::Function, Some(body)) => finder.in_function(declaration, body),
            (Form::Class, Some(body)) => finder.in_bases(declaration, body),
            (Form::Alias | Form::Variable | Form::Enum | Form::Function, _) => finder.in_other(declaration),
            _ => {}
        }
    }
    sites
}

/// The names of the parameter packs that a declaration can use.
fn packs_around(unit: &Unit, declaration: &Declaration) -> UstrSet {
    let mut packs = UstrSet::default();
    for scope in std::iter::successors(Some(declaration), |inner| unit.parent(inner)) {
        for open in [scope.template, scope.parameters].into_iter().flatten() {
            let parameters = Parameter::list(unit, open).into_iter().filter(|parameter| parameter.is_pack);
            packs.extend(parameters.filter_map(|parameter| parameter.name).map(|name| unit.text(name)));
        }
    }
    packs
}

/// The names of a function's parameters and local variables.
fn variables_of(unit: &Unit, function: &Declaration) -> UstrSet {
    let parameters = Parameter::list_if_any(unit, function.parameters);
    let mut names: Vec<usize> = parameters.iter().filter_map(|parameter| parameter.name).collect();
    let first = unit.statements().partition_point(|statement| statement.span.start < function.span.start);
    for statement in
        unit.statements()[first..].iter().take_while(|statement| statement.span.start < function.span.end)
    {
        if let Role::Declares(name) = statement.role
            && !matches!(unit.at(statement.span.start), "typedef" | "using" | "struct" | "class")
        {
            names.push(name);
        }
    }
    names.into_iter().map(|name| unit.text(name)).collect()
}

/// Whether the name at `at` stands by itself beside an arithmetic operator.
fn is_operand(unit: &Unit, at: usize) -> bool {
    let is_arithmetic = |sign: &str| matches!(sign, "+" | "-" | "*" | "/" | "%" | "<<" | "&" | "|" | "^");
    let is_part_of_more =
        matches!(unit.before(at), "." | "->" | "::") || matches!(unit.at(at + 1), "." | "->" | "(");
    !is_part_of_more
        && !unit.outline.declares(at)
        && (is_arithmetic(unit.before(at)) || is_arithmetic(unit.at(at + 1)))
}

/// Collects the sites of one declaration.
struct Finder<'a> {
    unit: &'a Unit,
    packs: UstrSet,
    sites: &'a mut Vec<Site>,
}

impl Finder<'_> {
    fn in_function(&mut self, function: &Declaration, body: usize) {
        let unit = self.unit;
        // The signature of a definition outside its class must stay as the class declares it.
        if function.qualifier(unit).is_empty() {
            self.computed_names(function.head..function.colon.unwrap_or(body), body + 1);
        }
        let variables = variables_of(unit, function);
        for at in unit.inside(body) {
            if unit.at(at) == "{" {
                self.in_lambda(at);
            }
            let name = computed_name(unit, at);
            let expression = expression_at(unit, at);
            let is_variable = variables.contains(&unit.text(at)) && is_operand(unit, at);
            if name.is_none() && expression.is_none() && !is_variable {
                continue;
            }
            let Some(probe_at) = start_of_statement(unit, at) else { continue };
            if let Some((kind, span)) = name {
                self.add(kind, span, probe_at);
            }
            if let Some(span) = expression {
                self.add(SiteKind::Expression, span, probe_at);
            }
            if is_variable {
                self.add(SiteKind::Variable, at..at + 1, probe_at);
            }
        }
    }

    /// Does nothing unless the brace opens the body of a lambda.
    fn in_lambda(&mut self, body: usize) {
        let Some(start) = lambda_start(self.unit, body) else { return };
        for parameter in lambda_parameters(self.unit, start, body) {
            if let Some(name) = parameter.name
                && !parameter.is_pack
            {
                self.add(SiteKind::LambdaParameter, name..name + 1, body + 1);
            }
        }
    }

    fn in_bases(&mut self, class: &Declaration, body: usize) {
        let unit = self.unit;
        let Some(colon) = class.colon else { return };
        let probe_at = unit.inside(body).end;
        for base in unit.split(colon + 1..body, ",") {
            let is_access = |at: usize| matches!(unit.at(at), "public" | "protected" | "private" | "virtual");
            let Some(start) = base.clone().find(|&at| !is_access(at)) else { continue };
            if is_member_of_template(unit, start..base.end) && unit.name_end(start) == base.end {
                self.add(SiteKind::Type, start..base.end, probe_at);
                self.computed_names(start + 1..base.end, probe_at);
            } else {
                self.computed_names(start..base.end, probe_at);
            }
        }
    }

    /// Handles aliases, variables, enumerations, and functions without a body.
    fn in_other(&mut self, declaration: &Declaration) {
        let unit = self.unit;
        // No probe can stand inside an alias template or the like, where its parameters are known.
        if declaration.template.is_some() || !declaration.qualifier(unit).is_empty() {
            return;
        }
        // At the end of a class, a probe does not instantiate anything before the class would.
        let class_body =
            unit.parent(declaration).filter(|parent| parent.form == Form::Class).and_then(|class| class.body);
        let probe_at = class_body.map_or(declaration.span.end, |body| unit.inside(body).end);
        self.computed_names(declaration.head..declaration.span.end, probe_at);
        for initialiser in constant_initialisers(unit, declaration) {
            if initialiser.len() > 1
                && computed_name(unit, initialiser.start).is_none_or(|(_, name)| name != initialiser)
            {
                self.add(SiteKind::Constant, initialiser, probe_at);
            }
        }
    }

    fn computed_names(&mut self, text: Span, probe_at: usize) {
        for at in text {
            if let Some((kind, span)) = computed_name(self.unit, at) {
                self.add(kind, span, probe_at);
            }
        }
    }

    /// Adds a site, unless its text cannot be repeated in a probe.
    fn add(&mut self, kind: SiteKind, span: Span, probe_at: usize) {
        let unit = self.unit;
        if span.len() > MAX_SITE_TOKENS {
            return;
        }
        let names_a_pack = span.clone().any(|at| self.packs.contains(&unit.text(at)));
        let is_expanded_outside = names_a_pack && !unit.mentions(span.clone(), "...");
        let holds_code = span.clone().any(|at| {
            unit.kind(at) == Some(Kind::Directive) || (unit.at(at) == "{" && lambda_start(unit, at).is_some())
        });
        if !is_expanded_outside && !holds_code {
            self.sites.push(Site { kind, span, probe_at });
        }
    }
}

/// The computed type or constant whose name starts at `start`, if there is one.
fn computed_name(unit: &Unit, start: usize) -> Option<(SiteKind, Span)> {
    let first = unit.at(start);
    let can_start = unit.is_name(start) || matches!(first, "typename" | "decltype");
    if !can_start || matches!(unit.before(start), "::" | "." | "->" | "typename" | "template" | "using" | "&")
    {
        return None;
    }
    let span = start..unit.name_end(start);
    let last_part =
        unit.top_level(span.clone()).filter(|&at| unit.is_name(at) || unit.at(at) == "decltype").last()?;
    if unit.at(span.end) == "::" || unit.outline.declares(last_part) {
        return None;
    }
    if unit.at(last_part) == "decltype" {
        return if unit.at(last_part + 2) == "auto" { None } else { Some((SiteKind::Type, span)) };
    }
    let is_qualified = unit.find(span.clone(), "::").is_some();
    if first == "typename" {
        return if is_qualified { Some((SiteKind::Type, span)) } else { None };
    }
    if !is_qualified && !unit.opens(last_part + 1, "<") {
        return None;
    }

    let is_declared_as =
        |form: Form| unit.declarations_of(unit.text(last_part)).any(|declaration| declaration.form == form);
    let is_computed = unit.mentions(span.clone(), "<") || unit.at(last_part) == "value";
    if !is_computed {
        None
    } else if is_declared_as(Form::Alias) && !is_declared_as(Form::Variable) {
        Some((SiteKind::Type, span))
    } else if unit.at(span.end) == "(" || is_declared_as(Form::Class) && !is_declared_as(Form::Variable) {
        None
    } else if is_declared_as(Form::Variable) || !is_declared_as(Form::Function) {
        // A name with no declaration of its own is an enumerator.
        Some((SiteKind::Constant, span))
    } else {
        None
    }
}

/// Whether a name has the form `A<T>::member`.
fn is_member_of_template(unit: &Unit, name: Span) -> bool {
    unit.top_level(name).any(|at| unit.at(at) == "::" && matches!(unit.before(at), ">" | ")"))
}

/// The values that a declaration gives to an integral constant or to enumerators.
fn constant_initialisers(unit: &Unit, declaration: &Declaration) -> Vec<Span> {
    if let (Form::Enum, Some(body)) = (declaration.form, declaration.body) {
        let value_of = |item: Span| Some(unit.find(item.clone(), "=")? + 1..item.end);
        return unit.items(body).into_iter().filter_map(value_of).collect();
    }
    let says_any = |words: &[&str]| words.iter().any(|word| declaration.says(unit, word));
    let is_constant = declaration.form == Form::Variable && says_any(&["const", "constexpr"]);
    let may_be_integral = !says_any(&["float", "double", "*", "&", "["]);
    match declaration.equals {
        Some(equals) if is_constant && may_be_integral && declaration.other_names.is_empty() => {
            let initialiser = equals + 1..declaration.span.end - 1;
            if unit.at(initialiser.start) == "{" { Vec::new() } else { vec![initialiser] }
        }
        _ => Vec::new(),
    }
}

/// The call whose arguments open at `at`, or the initialiser that follows the `=` at `at`.
fn expression_at(unit: &Unit, at: usize) -> Option<Span> {
    if unit.at(at) == "=" {
        let statement = unit.statement_at(at)?;
        let initialiser = at + 1..statement.span.end - 1;
        let is_initialiser = matches!(statement.role, Role::Declares(name) if name + 1 == at);
        // A call at the end is found by its own parentheses, if it is the whole initialiser.
        let is_call = expression_at(unit, unit.skip_back(initialiser.end)).as_ref() == Some(&initialiser);
        let is_single = unit.find(initialiser.clone(), ",").is_none() && unit.at(at + 1) != "{";
        return if is_initialiser && is_single && !is_call && initialiser.len() > 2 {
            Some(initialiser)
        } else {
            None
        };
    }
    if !unit.opens(at, "(") {
        return None;
    }
    let callee = if unit.before(at) == ">" { unit.opener(at - 1)?.checked_sub(1)? } else { at - 1 };
    if !unit.is_name(callee) || unit.outline.declares(callee) || keywords::is_annotation(unit.at(callee)) {
        return None;
    }
    let call = unit.access_start(callee)..unit.skip(at);
    // The value of a call that is a statement of its own is not used.
    let is_statement = unit.statement_at(at)?.span == (call.start..call.end + 1);
    if is_statement || unit.before(call.start) == "new" { None } else { Some(call) }
}

/// Where a probe can stand before the statement that holds `at`.
fn start_of_statement(unit: &Unit, at: usize) -> Option<usize> {
    let mut statement = unit.statement_at(at)?;
    while !statement.in_block {
        statement = &unit.statements()[statement.parent?];
    }
    // The variables of a loop are not declared before it.
    if unit.at(statement.span.start) == "for" {
        return None;
    }
    // A directive must stay next to the statement that it governs.
    let mut start = statement.span.start;
    while unit.kind(start - 1) == Some(Kind::Directive) {
        start -= 1;
    }
    Some(start)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::spell;
    use crate::search::testing::parse;

    fn check(source: &str, kind: SiteKind, expected: &[&str]) {
        let unit = parse(source);
        let sites = find_sites(&unit).into_iter().filter(|site| site.kind == kind);
        let found: Vec<String> = sites.map(|site| spell(&unit.tokens[site.span])).collect();
        assert_eq!(found, expected);
    }

    #[test]
    fn finds_computed_types_in_bases_members_and_signatures() {
        check(
            "template <class> struct B; template <class> struct C; template <class T> using id_t = typename I<T>::type; \
             template <class T> struct A : public B<T>::type { typedef typename C<id_t<T>>::type U; \
             template <class V> decltype(V()) f(A<V>) {} };",
            SiteKind::Type,
            &["B<T>::type", "typename C<id_t<T>>::type", "id_t<T>", "decltype(V())"],
        );
    }

    #[test]
    fn finds_constants_and_their_initialisers() {
        check(
            "template <int> struct B; \
             template <int N> struct A { static const int n = B<N>::value + 1; enum { e = N * 2, f = 3 }; };",
            SiteKind::Constant,
            &["B<N>::value", "B<N>::value + 1", "N * 2"],
        );
    }

    #[test]
    fn finds_the_calls_and_initialisers_whose_value_is_used() {
        check(
            "template <class> int h(int); \
             int f(A a) { g(1); auto d = a - a; auto e = h<int>(d); return a.b().c(); }",
            SiteKind::Expression,
            &["a - a", "h<int>(d)", "a.b()", "a.b().c()"],
        );
    }

    #[test]
    fn skips_what_a_probe_cannot_repeat() {
        check(
            "template <class... T> void f(T... t) { int a = g(h(t)...); int b = g([] {}); for (int i;;) x = g(i); }",
            SiteKind::Expression,
            &["g(h(t)...)"],
        );
    }
}
