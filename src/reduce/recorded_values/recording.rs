//! Makes a program print the operands of its stretches, and writes programs that run one stretch on those values.

use std::collections::BTreeMap;

use super::stretch::{Formula, Operand, Stretch, Term};
use crate::lang::{Spelling, Token, Unit, print, tokens};

/// Each recorded value is printed on a line that starts with this.
const MARK: &str = "offrepro-value";

/// Defines `OFFREPRO_RECORD`. It prints the first 16 values of an operand, and then ever fewer. Each line holds the
/// operand's number, its type, its value, and whether that is a constant. An operand that is no number is not printed.
/// `OFFREPRO_RECORD_TYPE` prints such a line for the type of a cast. It includes no header, because preprocessed text may follow.
const RECORDER: &str = r#"static void offrepro_print(int operand, const char *type, long double value, int is_constant) {
  static unsigned long counts[OPERANDS];
  unsigned long count = ++counts[operand];
  if (type && (count <= 16 || !(count & (count - 1))))
    __builtin_printf("\nMARK;%d;%s;%.21Lg;%d\n", operand, type, value, is_constant);
}
#define OFFREPRO_TYPES(X) X(float) X(double) X(char) X(signed char) X(unsigned char) X(short) X(unsigned short) \
  X(int) X(unsigned) X(long) X(unsigned long) X(long long) X(unsigned long long)
#ifdef __cplusplus
template <class Other> void offrepro_record(int, const Other &, int) {}
inline void offrepro_record_type(int, const volatile void *) {}
#define OFFREPRO_OVERLOAD(type) \
  inline void offrepro_record(int operand, type value, int is_constant) { \
    offrepro_print(operand, #type, value, is_constant); } \
  inline void offrepro_record_type(int operand, const type *) { offrepro_print(operand, #type, 0, 1); }
OFFREPRO_TYPES(OFFREPRO_OVERLOAD)
#define OFFREPRO_RECORD(operand, value) offrepro_record(operand, value, __builtin_constant_p(value));
#define OFFREPRO_RECORD_TYPE(operand, type) offrepro_record_type(operand, (type *)0);
#else
#define OFFREPRO_NAME(type) type: #type,
#define OFFREPRO_POINTEE(type) type *: #type,
#define OFFREPRO_IS_NUMBER(type) type: offrepro_copy,
#define OFFREPRO_RECORD(operand, value) { __auto_type offrepro_copy = value; offrepro_print(operand, \
  _Generic(offrepro_copy, OFFREPRO_TYPES(OFFREPRO_NAME) default: (char *)0), \
  _Generic(offrepro_copy, OFFREPRO_TYPES(OFFREPRO_IS_NUMBER) default: 0), __builtin_constant_p(value)); }
#define OFFREPRO_RECORD_TYPE(operand, type) \
  offrepro_print(operand, _Generic((type *)0, OFFREPRO_TYPES(OFFREPRO_POINTEE) default: (char *)0), 0, 1);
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
    part: Part,
}

/// What a stretch needs to know of a variable.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    /// The stretch reads it before it assigns to it.
    Input,
    /// The stretch assigns to it first, so only its type is of use.
    Output,
    /// It is the type of a cast.
    Type,
}

/// One line that the instrumented program has printed.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    type_name: &'a str,
    value: &'a str,
    is_constant: bool,
}

/// The samples of each operand, by its number.
pub type Values<'a> = BTreeMap<usize, Vec<Sample<'a>>>;

pub fn recordings(stretches: &[Stretch]) -> Vec<Recording<'_>> {
    let mut recordings = Vec::new();
    let mut number = 0;
    for stretch in stretches {
        let mut variables: Vec<Variable> = Vec::new();
        for (index, formula) in stretch.iter().enumerate() {
            let inputs = formula.inputs().into_iter().map(|operand| (operand, Part::Input));
            let types = formula.types().into_iter().map(|operand| (operand, Part::Type));
            let output = formula.target.iter().map(|operand| (operand, Part::Output));
            for (operand, part) in inputs.chain(types).chain(output) {
                if variables.iter().all(|known| known.operand != operand) {
                    variables.push(Variable { operand, number, formula: index, part });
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
        if let [MARK, number, type_name, value, constancy] = line.split(';').collect::<Vec<_>>()[..]
            && let Ok(number) = number.parse()
        {
            values.entry(number).or_default().push(Sample {
                type_name,
                value,
                is_constant: constancy == "1",
            });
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
            let Variable { number, operand: Operand(operand), .. } = variable;
            match variable.part {
                Part::Input => before += &format!("OFFREPRO_RECORD({number}, ({operand})) "),
                Part::Type => before += &format!("OFFREPRO_RECORD_TYPE({number}, {operand}) "),
                Part::Output => after += &format!("OFFREPRO_RECORD({number}, ({operand})) "),
            }
        }
        (before, after)
    }

    /// A program that runs the stretch once for each set of recorded values, and prints what it assigns.
    /// Returns `None` if the stretch has not run, or has an operand that is no number.
    pub fn replay(&self, values: &Values) -> Option<String> {
        let mut parameters = Vec::new();
        let mut columns = Vec::new();
        let mut declared = Vec::new();
        for variable in self.variables.iter().filter(|variable| variable.part == Part::Input) {
            let recorded = values.get(&variable.number)?;
            if self.constant_for(variable.operand, values).is_none() {
                parameters.push(format!("{} {}", recorded[0].type_name, self.name_of(variable.operand)));
                columns.push(recorded);
                declared.push(variable.operand);
            }
        }

        let mut body = String::new();
        for formula in self.stretch {
            let expression = self.expression_of(formula, values)?;
            let Some(target) = &formula.target else {
                body += &printing(&format!("({expression})"));
                continue;
            };
            if !declared.contains(&target) {
                body += &format!("{} ", self.first_sample(target, values)?.type_name);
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
        // Inlined into `main`, the stretch would be computed by the compiler, and not by the code that it makes.
        let compute =
            format!("__attribute__((noinline)) void compute({}) {{\n{body}}}", parameters.join(", "));
        Some(format!(
            "#include <math.h>\n#include <stdio.h>\n{compute}\nint main() {{\n{}}}\n",
            calls.concat()
        ))
    }

    /// Returns `None` if a cast is to a type that is no number.
    fn expression_of(&self, formula: &Formula, values: &Values) -> Option<String> {
        let mut words = Vec::new();
        for term in &formula.terms {
            words.push(match term {
                Term::Operand(operand) => {
                    self.constant_for(operand, values).unwrap_or_else(|| self.name_of(operand))
                }
                Term::Cast(ty) => format!("({})", self.first_sample(ty, values)?.type_name),
                Term::Other(text) => text.clone(),
            });
        }
        Some(words.join(" ").replace("( ", "(").replace(" )", ")"))
    }

    /// A constant stays one, because the compiler may need to know its value to go wrong.
    fn constant_for(&self, operand: &Operand, values: &Values) -> Option<String> {
        let sample = self.first_sample(operand, values)?;
        let is_assigned = self.stretch.iter().any(|formula| formula.target.as_ref() == Some(operand));
        if !sample.is_constant || is_assigned {
            return None;
        }
        Some(format!("(({}){})", sample.type_name, literal(sample)?))
    }

    fn first_sample<'v>(&self, operand: &Operand, values: &Values<'v>) -> Option<Sample<'v>> {
        let variable = self.variables.iter().find(|variable| variable.operand == operand)?;
        values.get(&variable.number)?.first().copied()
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

/// The shortest literal for a recorded value.
fn literal(Sample { type_name, value, .. }: Sample) -> Option<String> {
    let number: f64 = value.parse().ok()?;
    Some(match type_name {
        _ if number.is_nan() => "NAN".to_owned(),
        _ if number == f64::INFINITY => "INFINITY".to_owned(),
        _ if number == f64::NEG_INFINITY => "-INFINITY".to_owned(),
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
        let source = "void f() { g(); float step = a[i] - b.lost; b.lost += step * 2; g(); c = g(i++) + 1; }";
        let stretches = stretches(&Unit::new(tokens(source), Language::Cpp));
        let recordings = recordings(&stretches);
        assert_eq!(recordings.len(), 1);
        let output = "offrepro-value;0;float;0.100000001490116119385;0\n7\noffrepro-value;1;int;3;0\n\
                      offrepro-value;2;float;0;0\n";
        let program = recordings[0].replay(&values(output)).unwrap();
        for part in ["compute(float a_i, int b_lost)", "float step = a_i - b_lost;", "compute(0.1f, 3);"] {
            assert!(program.contains(part), "{program}");
        }
        assert!(recordings[0].replay(&values("")).is_none());
    }

    #[test]
    fn constants_and_the_type_of_the_result_are_written_in() {
        let source = "template <class Word> Word f(Word x) { return x >> sizeof(Word); }";
        let stretches = stretches(&Unit::new(tokens(source), Language::Cpp));
        let output =
            "offrepro-value;0;short;5;0\noffrepro-value;1;unsigned long;2;1\noffrepro-value;2;short;0;1\n";
        let program = recordings(&stretches)[0].replay(&values(output)).unwrap();
        for part in ["compute(short x)", "(short) (x >> ((unsigned long)2u))", "compute(5);"] {
            assert!(program.contains(part), "{program}");
        }
    }
}
