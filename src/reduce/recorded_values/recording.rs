//! Makes a program print the operands of its stretches, and writes programs that run one stretch on those values.

use std::collections::BTreeMap;

use super::stretch::{Formula, Operand, Stretch, Term};
use crate::lang::{Spelling, Token, Unit, print, tokens};

/// Each recorded value is printed on a line that starts with this.
const MARK: &str = "offrepro-value";

/// Defines `OFFREPRO_RECORD`. It prints the first 16 values of an operand, and then ever fewer. Each line holds the
/// operand's number, its type and its value. An operand that is no number is not printed.
const RECORDER: &str = r#"#include <stdio.h>
static void offrepro_print(int operand, const char *type, long double value) {
  static unsigned long counts[OPERANDS];
  unsigned long count = ++counts[operand];
  if (type && (count <= 16 || !(count & (count - 1)))) printf("\nMARK;%d;%s;%.21Lg\n", operand, type, value);
}
#define OFFREPRO_TYPES(X) X(float) X(double) X(char) X(signed char) X(unsigned char) X(short) X(unsigned short) \
  X(int) X(unsigned) X(long) X(unsigned long) X(long long) X(unsigned long long)
#ifdef __cplusplus
template <class Other> void offrepro_record(int, const Other &) {}
#define OFFREPRO_OVERLOAD(type) \
  inline void offrepro_record(int operand, type value) { offrepro_print(operand, #type, value); }
OFFREPRO_TYPES(OFFREPRO_OVERLOAD)
#define OFFREPRO_RECORD(operand, value) offrepro_record(operand, value);
#else
#define OFFREPRO_NAME(type) type: #type,
#define OFFREPRO_IS_NUMBER(type) type: offrepro_copy,
#define OFFREPRO_RECORD(operand, value) { __auto_type offrepro_copy = value; offrepro_print(operand, \
  _Generic(offrepro_copy, OFFREPRO_TYPES(OFFREPRO_NAME) default: (char *)0), \
  _Generic(offrepro_copy, OFFREPRO_TYPES(OFFREPRO_IS_NUMBER) default: 0)); }
#endif
"#;

/// The operands of one stretch, each with the number under which it is recorded.
pub struct Recording<'a> {
    stretch: &'a Stretch,
    variables: Vec<Variable<'a>>,
}

struct Variable<'a> {
    operand: &'a Operand,
    number: usize,
    /// The index of the formula that first mentions it.
    formula: usize,
    /// Whether the stretch reads it before it assigns to it. Otherwise only its type is of use.
    is_input: bool,
}

/// The type and the values of each operand, by its number.
pub type Values<'a> = BTreeMap<usize, Vec<(&'a str, &'a str)>>;

pub fn recordings(stretches: &[Stretch]) -> Vec<Recording<'_>> {
    let mut recordings = Vec::new();
    let mut number = 0;
    for stretch in stretches {
        let mut variables: Vec<Variable> = Vec::new();
        for (index, formula) in stretch.iter().enumerate() {
            let inputs = formula.inputs();
            for operand in inputs.iter().copied().chain(&formula.target) {
                if variables.iter().all(|known| known.operand != operand) {
                    variables.push(Variable {
                        operand,
                        number,
                        formula: index,
                        is_input: inputs.contains(&operand),
                    });
                    number += 1;
                }
            }
        }
        recordings.push(Recording { stretch, variables });
    }
    recordings
}

/// The text of the unit, with the statements that record.
pub fn instrumented(unit: &Unit, recordings: &[Recording], spelling: Spelling) -> String {
    let mut insertions: BTreeMap<usize, String> = BTreeMap::new();
    for recording in recordings {
        for (index, formula) in recording.stretch.iter().enumerate() {
            let (before, after) = recording.statements_around(index);
            let is_alone = unit.statement_at(formula.statement.start).is_some_and(|it| !it.in_block);
            let (open, close) = if is_alone { ("{", "}") } else { ("", "") };
            *insertions.entry(formula.statement.start).or_default() += &format!(" {open}{before}");
            *insertions.entry(formula.statement.end).or_default() += &format!(" {after}{close}");
        }
    }
    let mut all: Vec<Token> = Vec::new();
    for (at, token) in unit.tokens.iter().enumerate() {
        if let Some(text) = insertions.get(&at) {
            all.extend(tokens(text));
        }
        all.push(*token);
    }
    let operands: usize = recordings.iter().map(|recording| recording.variables.len()).sum();
    let recorder = RECORDER.replace("OPERANDS", &(operands + 1).to_string()).replace("MARK", MARK);
    recorder + &print(&all, spelling).text
}

/// Reads what the instrumented program has printed.
pub fn values(output: &str) -> Values<'_> {
    let mut values = Values::new();
    for line in output.lines() {
        if let [MARK, number, type_name, value] = line.split(';').collect::<Vec<_>>()[..]
            && let Ok(number) = number.parse()
        {
            values.entry(number).or_default().push((type_name, value));
        }
    }
    values
}

impl Recording<'_> {
    /// The statements that record before one formula, and those that record after it.
    fn statements_around(&self, formula: usize) -> (String, String) {
        let mut before = String::new();
        let mut after = String::new();
        for variable in self.variables.iter().filter(|variable| variable.formula == formula) {
            let side = if variable.is_input { &mut before } else { &mut after };
            *side += &format!("OFFREPRO_RECORD({}, ({})) ", variable.number, variable.operand.0);
        }
        (before, after)
    }

    /// A program that runs the stretch once for each set of recorded values, and prints what it assigns.
    /// Returns `None` if the stretch has not run, or has an operand that is no number.
    pub fn replay(&self, values: &Values) -> Option<String> {
        let mut parameters = Vec::new();
        let mut columns = Vec::new();
        let mut declared = Vec::new();
        for variable in self.variables.iter().filter(|variable| variable.is_input) {
            let recorded = values.get(&variable.number)?;
            parameters.push(format!("{} {}", recorded[0].0, self.name_of(variable.operand)));
            columns.push(recorded);
            declared.push(variable.operand);
        }

        let mut body = String::new();
        for formula in self.stretch {
            let expression = self.expression_of(formula);
            let Some(target) = &formula.target else {
                body += &printing(&format!("({expression})"));
                continue;
            };
            if !declared.contains(&target) {
                let variable = self.variables.iter().find(|variable| variable.operand == target)?;
                body += &format!("{} ", values.get(&variable.number)?[0].0);
                declared.push(target);
            }
            let name = self.name_of(target);
            body += &format!("{name} {} {expression};\n{}", formula.assignment, printing(&name));
        }

        let mut calls = Vec::new();
        for row in 0..columns.iter().map(|column| column.len()).min()? {
            let arguments: Option<Vec<String>> = columns.iter().map(|column| literal(column[row])).collect();
            let Some(arguments) = arguments else { continue };
            let call = format!("compute({});\n", arguments.join(", "));
            if !calls.contains(&call) {
                calls.push(call);
            }
        }
        Some(format!(
            "#include <math.h>\n#include <stdio.h>\nvoid compute({}) {{\n{body}}}\nint main() {{\n{}}}\n",
            parameters.join(", "),
            calls.concat()
        ))
    }

    fn expression_of(&self, formula: &Formula) -> String {
        let spelled = |term: &Term| match term {
            Term::Operand(operand) => self.name_of(operand),
            Term::Other(text) => text.clone(),
        };
        formula.terms.iter().map(spelled).collect::<Vec<_>>().join(" ").replace("( ", "(").replace(" )", ")")
    }

    /// `next.sum` becomes `next_sum`. If that gives two operands the same name, the later one gets a number too.
    fn name_of(&self, operand: &Operand) -> String {
        let plain = |operand: &Operand| {
            let words = operand.0.split(|character: char| !character.is_alphanumeric());
            words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
        };
        let name = plain(operand);
        let earlier = self.variables.iter().take_while(|variable| variable.operand != operand);
        match earlier.filter(|variable| plain(variable.operand) == name).count() {
            0 => name,
            namesakes => format!("{name}_{namesakes}"),
        }
    }
}

/// With 17 digits, no two values of a `double` are printed alike.
fn printing(value: &str) -> String {
    format!("printf(\"%.17g\\n\", (double){value});\n")
}

/// The shortest literal for a recorded value. An infinity and a NaN have none.
fn literal((type_name, value): (&str, &str)) -> Option<String> {
    let number: f64 = value.parse().ok()?;
    if !number.is_finite() {
        return None;
    }
    Some(match type_name {
        "float" => format!("{:?}f", number as f32),
        "double" => format!("{number:?}"),
        _ if type_name.starts_with("unsigned long") => format!("{value}u"),
        _ => value.to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::super::stretch::stretches;
    use super::*;
    use crate::lang::Language;

    #[test]
    fn a_stretch_is_replayed_on_the_values_that_it_had() {
        let source = "void f() { g(); float step = a[i] - b.lost; b.lost += step * 2; g(); c = g() + 1; }";
        let stretches = stretches(&Unit::new(tokens(source), Language::Cpp));
        let recordings = recordings(&stretches);
        assert_eq!(recordings.len(), 1);
        let output = "offrepro-value;0;float;0.100000001490116119385\n7\noffrepro-value;1;int;3\n\
                      offrepro-value;2;float;0\n";
        let program = recordings[0].replay(&values(output)).unwrap();
        for part in ["compute(float a_i, int b_lost)", "float step = a_i - b_lost;", "compute(0.1f, 3);"] {
            assert!(program.contains(part), "{program}");
        }
        assert!(recordings[0].replay(&values("")).is_none());
    }
}
