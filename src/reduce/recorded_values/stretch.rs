//! Finds the stretches of plain arithmetic in the user's own code.

use crate::lang::cpp::statements::lambda_start;
use crate::lang::cpp::{Role, Statement};
use crate::lang::{Kind, Span, Unit, Zone, spell};

/// The signs that any stretch may use.
const SIGNS: [&str; 17] =
    ["+", "-", "*", "/", "%", "&", "|", "^", "~", "<<", "(", ")", "!", "==", "!=", "<=", ">="];
/// These skip an operand. The recorder reads every operand, so beside them only plain variables are safe.
const SKIPPING_SIGNS: [&str; 4] = ["&&", "||", "?", ":"];
const ASSIGNMENTS: [&str; 11] = ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="];
/// The words that a cast may use.
const TYPE_WORDS: [&str; 8] = ["float", "double", "int", "unsigned", "signed", "long", "short", "char"];
/// The functions that a stretch may call.
const MATH: [&str; 20] = [
    "sqrt", "cbrt", "exp", "log", "pow", "sin", "cos", "tan", "atan", "atan2", "tanh", "fabs", "fma", "fmin",
    "fmax", "floor", "isnan", "isinf", "isfinite", "signbit",
];

/// Statements that follow each other, and each of which assigns, returns or branches on the result of plain arithmetic.
pub type Stretch = Vec<Formula>;

pub struct Formula {
    pub statement: Span,
    /// What is assigned to. A `return` and an `if` have nothing.
    pub target: Option<Operand>,
    /// `=`, or a sign such as `+=`.
    pub assignment: &'static str,
    pub terms: Vec<Term>,
}

pub enum Term {
    Operand(Operand),
    /// A cast to a type that only the user's program knows by this name.
    Cast(Operand),
    /// A sign, a literal, or the name of a type or of a function.
    Other(String),
}

/// A variable, a member, an element, a call or a type, as the source spells it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Operand(pub String);

pub fn stretches(unit: &Unit) -> Vec<Stretch> {
    let mut stretches: Vec<Stretch> = Vec::new();
    for statement in unit.statements().iter().filter(|it| unit.tokens[it.span.start].zone == Zone::Own) {
        let Some(formula) = Formula::of(unit, statement) else { continue };
        let follows = |stretch: &&mut Stretch| {
            let leads_here =
                |last: &Formula| last.target.is_some() && last.statement.end == statement.span.start;
            statement.in_block && stretch.last().is_some_and(leads_here)
        };
        match stretches.last_mut().filter(follows) {
            Some(stretch) => stretch.push(formula),
            None => stretches.push(vec![formula]),
        }
    }
    // A stretch that only copies cannot go wrong.
    stretches
        .retain(|stretch| stretch.iter().any(|formula| formula.terms.len() > 1 || formula.assignment != "="));
    stretches
}

impl Formula {
    fn of(unit: &Unit, statement: &Statement) -> Option<Self> {
        let Span { start, end } = statement.span;
        let owner = unit.owner(start)?;
        // Such a function could not call the one that records.
        if owner.says_any(unit, &["constexpr", "consteval"]) {
            return None;
        }
        // No statement can be added inside the parentheses of a `for`.
        if unit.at(unit.enclosing(start)?) != "{" {
            return None;
        }
        if unit.at(start) == "if" && unit.opens(start + 1, "(") {
            let terms = terms(unit, unit.inside(start + 1)).filter(|terms| terms.len() > 1)?;
            return Some(Self { statement: start..end, target: None, assignment: "=", terms });
        }
        if unit.before(end) != ";" {
            return None;
        }
        let (target, sign_at) = match statement.role {
            Role::Return => (None, start),
            Role::Declares(name) if statement.in_block && !matches!(unit.before(name), "*" | "&") => {
                (Some(name..name + 1), name + 1)
            }
            Role::Expression => {
                let target_end = operand_end(unit, start)?;
                (Some(start..target_end), target_end)
            }
            _ => return None,
        };
        let assignment = if target.is_some() { unit.at(sign_at) } else { "=" };
        if !ASSIGNMENTS.contains(&assignment) {
            return None;
        }
        let mut terms = terms(unit, sign_at + 1..end - 1)?;
        // One operand computes nothing. It is often a struct, or a call that must not be made twice.
        if terms.len() == 1 && (target.is_none() || unit.before(end - 1) == ")") {
            return None;
        }
        // The conversion to a narrow result can be a part of what the compiler gets wrong.
        if target.is_none()
            && let Some(result) = named_result_type(unit, statement)
        {
            terms.splice(0..0, [Term::Cast(result), Term::Other("(".to_owned())]);
            terms.push(Term::Other(")".to_owned()));
        }
        Some(Self {
            statement: start..end,
            target: target.map(|span| Operand(spell(&unit.tokens[span]))),
            assignment,
            terms,
        })
    }

    /// The types that it casts to.
    pub fn types(&self) -> Vec<&Operand> {
        let mut types = Vec::new();
        for term in &self.terms {
            if let Term::Cast(ty) = term {
                types.push(ty);
            }
        }
        types
    }

    /// The operands that it reads.
    pub fn inputs(&self) -> Vec<&Operand> {
        let mut inputs = Vec::new();
        if self.assignment != "=" {
            inputs.extend(&self.target);
        }
        for term in &self.terms {
            if let Term::Operand(operand) = term {
                inputs.push(operand);
            }
        }
        inputs
    }
}

/// The result type of the function that a `return` leaves. Returns `None` in a lambda, and for a type that is deduced
/// or is no plain value.
fn named_result_type(unit: &Unit, statement: &Statement) -> Option<Operand> {
    let function = unit.owner(statement.span.start)?;
    let mut braces =
        std::iter::successors(unit.enclosing(statement.span.start), |&open| unit.enclosing(open));
    let innermost = braces.find(|&open| Some(open) == function.body || lambda_start(unit, open).is_some())?;
    let result = function.leading_type(unit)?;
    let is_plain = !result.clone().any(|at| matches!(unit.at(at), "auto" | "void" | "&" | "&&" | "*" | ","));
    if Some(innermost) != function.body || !is_plain {
        return None;
    }
    Some(Operand(spell(&unit.tokens[result])))
}

/// Returns `None` unless the expression is plain arithmetic.
fn terms(unit: &Unit, expression: Span) -> Option<Vec<Term>> {
    let mut terms = Vec::new();
    let mut at = expression.start;
    while at < expression.end {
        let (term, end) = term_at(unit, at, unit.depth(expression.start))?;
        terms.push(term);
        at = end;
    }
    let skips = expression.clone().any(|at| SKIPPING_SIGNS.contains(&unit.at(at)));
    let may_fault =
        |term: &Term| matches!(term, Term::Operand(operand) if operand.0.contains(['[', '(', '>']));
    if terms.is_empty() || (skips && terms.iter().any(may_fault)) { None } else { Some(terms) }
}

/// The term that starts at a position, and its end. `depth` is that of the whole expression.
fn term_at(unit: &Unit, at: usize, depth: usize) -> Option<(Term, usize)> {
    let word = unit.at(at);
    let spelled = |span: Span| Operand(spell(&unit.tokens[span]));
    let as_it_is = |end: usize| Some((Term::Other(unit.at(end - 1).to_owned()), end));
    if let Some(end) = math_function_end(unit, at) {
        return as_it_is(end);
    }
    match word {
        // The lexer makes two tokens of a right shift.
        ">" if unit.at(at + 1) == ">" => return Some((Term::Other(">>".to_owned()), at + 2)),
        // Without spaces, these may be the brackets of a template.
        "<" | ">" if unit.tokens[at].spaced && !unit.is_paired(at) => return as_it_is(at + 1),
        "," if unit.depth(at) > depth => return as_it_is(at + 1),
        "sizeof" if unit.opens(at + 1, "(") => {
            let end = unit.skip(at + 1);
            return Some((Term::Operand(spelled(at..end)), end));
        }
        "static_cast" if unit.opens(at + 1, "<") => {
            return Some((cast_to(unit, unit.inside(at + 1))?, unit.skip(at + 1)));
        }
        "(" if is_cast_to_named_type(unit, at) => {
            return Some((cast_to(unit, unit.inside(at))?, unit.skip(at)));
        }
        _ => {}
    }
    let is_sign = SIGNS.contains(&word) || SKIPPING_SIGNS.contains(&word);
    if is_sign || TYPE_WORDS.contains(&word) || unit.kind(at) == Some(Kind::Number) {
        return as_it_is(at + 1);
    }
    let end = operand_end(unit, at)?;
    // A name in parentheses may be a type, as in `(real)(a + b)` or `(real)-a`.
    let may_be_type = unit.before(at) == "(" && unit.at(end) == ")" && !follows_function(unit, at - 1);
    if may_be_type || unit.at(end) == "{" {
        return None;
    }
    Some((Term::Operand(spelled(at..end)), end))
}

/// The end of a name such as `sqrtf` or `std::sqrt`, if it is called.
fn math_function_end(unit: &Unit, start: usize) -> Option<usize> {
    let name = if unit.at(start) == "std" && unit.at(start + 1) == "::" { start + 2 } else { start };
    let word = unit.at(name);
    let is_math = MATH.contains(&word) || word.strip_suffix('f').is_some_and(|stem| MATH.contains(&stem));
    if is_math && unit.at(name + 1) == "(" { Some(name + 1) } else { None }
}

/// Only a cast can be followed by an operand. No function is called through a name in parentheses here.
fn is_cast_to_named_type(unit: &Unit, open: usize) -> bool {
    let after = unit.skip(open);
    let holds_one_name = unit.is_name(open + 1) && unit.name_end(open + 1) == after - 1;
    let starts_operand =
        unit.is_name(after) || unit.kind(after) == Some(Kind::Number) || unit.at(after) == "(";
    holds_one_name && starts_operand && !follows_function(unit, open)
}

fn cast_to(unit: &Unit, ty: Span) -> Option<Term> {
    if ty.clone().any(|at| matches!(unit.at(at), "*" | "&" | "&&" | ",")) {
        return None;
    }
    Some(Term::Cast(Operand(spell(&unit.tokens[ty]))))
}

fn follows_function(unit: &Unit, parenthesis: usize) -> bool {
    let before = unit.before(parenthesis);
    unit.follows_name(parenthesis) || TYPE_WORDS.contains(&before) || matches!(before, ">" | ")")
}

/// The end of a chain such as `cells[i + 1].mass` or `grid.at(i, j)`. Returns `None` if none starts here, or if it
/// has an assignment or an increment in it, which the recorder would make a second time.
fn operand_end(unit: &Unit, start: usize) -> Option<usize> {
    if !unit.is_name(start) && unit.at(start) != "this" {
        return None;
    }
    let mut end = start + 1;
    loop {
        match unit.at(end) {
            "." | "->" | "::" if unit.is_name(end + 1) => end += 2,
            "[" | "(" => {
                for item in unit.items(end) {
                    terms(unit, item)?;
                }
                end = unit.skip(end);
            }
            _ => return Some(end),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{Language, tokens};

    /// The terms of `x = expression;`, with operands in square brackets and the types of casts in braces.
    fn terms_of(expression: &str) -> Option<String> {
        let unit = Unit::new(tokens(&format!("void f() {{ x = {expression}; }}")), Language::Cpp);
        let spelled = |term: &Term| match term {
            Term::Operand(operand) => format!("[{}]", operand.0),
            Term::Cast(ty) => format!("{{{}}}", ty.0),
            Term::Other(text) => text.clone(),
        };
        Some(stretches(&unit).first()?[0].terms.iter().map(spelled).collect())
    }

    #[test]
    fn operands_casts_and_signs_are_told_apart() {
        let examples = [
            ("a >> (8 * sizeof(Word) - 1)", "[a]>>(8*[sizeof(Word)]-1)"),
            ("static_cast<Real>(n) / (size_t)m", "{Real}([n])/{size_t}[m]"),
            ("std::sqrt(u(i, j)) * v.size()", "sqrt([u(i, j)])*[v.size()]"),
            ("a < b ? a : b", "[a]<[b]?[a]:[b]"),
        ];
        for (expression, expected) in examples {
            assert_eq!(terms_of(expression).as_deref(), Some(expected));
        }
    }

    #[test]
    fn the_condition_of_an_if_ends_a_stretch() {
        let unit =
            Unit::new(tokens("void f() { x = a / b; if (std::isnan(x)) {} y = x + 1; }"), Language::Cpp);
        assert_eq!(stretches(&unit).iter().map(Vec::len).collect::<Vec<_>>(), [2, 1]);
    }

    #[test]
    fn what_is_unsafe_to_read_once_more_makes_no_stretch() {
        for expression in ["a[i++] + 1", "i < n && a[i]", "p ? p->size : 0", "max<int>(a, b) + 1", "next()"] {
            assert_eq!(terms_of(expression), None, "{expression}");
        }
    }
}
