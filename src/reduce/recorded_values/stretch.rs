//! Finds the stretches of plain arithmetic in a unit.

use crate::lang::cpp::{Role, Statement};
use crate::lang::{Kind, Span, Unit, spell};

/// The signs that a stretch may use. One that skips an operand, as `&&` does, could hide a bad read.
const SIGNS: [&str; 12] = ["+", "-", "*", "/", "%", "&", "|", "^", "~", "<<", "(", ")"];
const ASSIGNMENTS: [&str; 11] = ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="];
/// The words that a cast may use.
const TYPE_WORDS: [&str; 8] = ["float", "double", "int", "unsigned", "signed", "long", "short", "char"];
/// The functions that a stretch may call.
const MATH: [&str; 16] = [
    "sqrt", "cbrt", "exp", "log", "pow", "sin", "cos", "tan", "atan", "atan2", "tanh", "fabs", "fma", "fmin",
    "fmax", "floor",
];

/// Statements that follow each other, and each of which assigns or returns the result of plain arithmetic.
pub type Stretch = Vec<Formula>;

pub struct Formula {
    pub statement: Span,
    /// What is assigned to. A `return` has nothing.
    pub target: Option<Operand>,
    /// `=`, or a sign such as `+=`.
    pub assignment: &'static str,
    pub terms: Vec<Term>,
}

pub enum Term {
    Operand(Operand),
    /// A sign, a literal, or the name of a type or of a function.
    Other(String),
}

/// A variable, a member or an element, as the source spells it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Operand(pub String);

pub fn stretches(unit: &Unit) -> Vec<Stretch> {
    let mut stretches: Vec<Stretch> = Vec::new();
    for statement in unit.statements() {
        let Some(formula) = Formula::of(unit, statement) else { continue };
        let follows = |stretch: &&mut Stretch| {
            statement.in_block
                && stretch.last().is_some_and(|last| last.statement.end == statement.span.start)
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
        if owner.says_any(unit, &["constexpr", "consteval"]) || unit.before(end) != ";" {
            return None;
        }
        // No statement can be added inside the parentheses of a `for`.
        if unit.at(unit.enclosing(start)?) != "{" {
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
        let terms = terms(unit, sign_at + 1..end - 1)?;
        // A `return` of one operand computes nothing, and the operand is often a struct.
        if target.is_none() && terms.len() == 1 {
            return None;
        }
        Some(Self {
            statement: start..end,
            target: target.map(|span| Operand(spell(&unit.tokens[span]))),
            assignment,
            terms,
        })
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

/// Returns `None` unless the expression is plain arithmetic.
fn terms(unit: &Unit, expression: Span) -> Option<Vec<Term>> {
    let mut terms = Vec::new();
    let mut at = expression.start;
    while at < expression.end {
        let word = unit.at(at);
        let is_math = MATH.contains(&word.strip_suffix('f').unwrap_or(word)) && unit.at(at + 1) == "(";
        let is_argument_comma = word == "," && unit.depth(at) > unit.depth(expression.start);
        let is_plain =
            SIGNS.contains(&word) || TYPE_WORDS.contains(&word) || unit.kind(at) == Some(Kind::Number);
        if word == "std" && unit.at(at + 1) == "::" && unit.at(at + 3) == "(" {
            at += 2;
        } else if word == ">" && unit.at(at + 1) == ">" {
            // The lexer makes two tokens of a right shift.
            terms.push(Term::Other(">>".to_owned()));
            at += 2;
        } else if is_math || is_argument_comma || is_plain {
            terms.push(Term::Other(word.to_owned()));
            at += 1;
        } else {
            let end = operand_end(unit, at)?;
            // After a name in parentheses, only an operator shows that it is no cast.
            let may_be_cast =
                unit.before(at) == "(" && unit.at(end) == ")" && !follows_function(unit, at - 1);
            if unit.at(end) == "(" || may_be_cast {
                return None;
            }
            terms.push(Term::Operand(Operand(spell(&unit.tokens[at..end]))));
            at = end;
        }
    }
    if terms.is_empty() { None } else { Some(terms) }
}

fn follows_function(unit: &Unit, parenthesis: usize) -> bool {
    unit.follows_name(parenthesis) || TYPE_WORDS.contains(&unit.before(parenthesis))
}

/// The end of a chain such as `cells[i + 1].mass`. Returns `None` if none starts here, or if reading it twice
/// could do harm.
fn operand_end(unit: &Unit, start: usize) -> Option<usize> {
    if !unit.is_name(start) && unit.at(start) != "this" {
        return None;
    }
    let mut end = start + 1;
    loop {
        match unit.at(end) {
            "." | "->" | "::" if unit.is_name(end + 1) => end += 2,
            "[" => {
                terms(unit, unit.inside(end))?;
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

    #[test]
    fn a_right_shift_is_plain_arithmetic_and_a_comparison_is_not() {
        let count = |text| stretches(&Unit::new(tokens(text), Language::Cpp)).len();
        assert_eq!(count("int f(int a, int b) { return a >> b; }"), 1);
        assert_eq!(count("int f(int a, int b) { return a > b; }"), 0);
    }
}
