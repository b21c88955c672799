//! Lowers LLVM's intrinsics to plain operations, or to the built-in functions that they come from.

use anyhow::{Result, bail};

use super::builder::Builder;
use super::cursor::Cursor;
use crate::flatten::program::{Builtin, Operand, Operation, Scalar, Sign, Type};

/// These only inform the optimiser.
const HINTS: [&str; 9] = [
    "lifetime",
    "dbg",
    "assume",
    "experimental.noalias",
    "invariant",
    "stackrestore",
    "stacksave",
    "donothing",
    "prefetch",
];
/// These return their first argument.
const IDENTITIES: [&str; 6] = ["expect", "launder", "strip", "threadlocal", "ptr.annotation", "canonicalize"];
/// The special registers of PTX, and the variables by which CUDA reads them.
const REGISTERS: [(&str, &str); 4] =
    [("tid", "threadIdx"), ("ntid", "blockDim"), ("ctaid", "blockIdx"), ("nctaid", "gridDim")];

impl<'a> Builder<'a, '_> {
    /// `name` comes without its `llvm.`, and the cursor stands before the arguments.
    pub fn intrinsic(
        &mut self,
        name: &str,
        results: &[Type],
        cursor: &mut Cursor<'a>,
    ) -> Result<Vec<Operand>> {
        if HINTS.iter().any(|hint| name.starts_with(hint)) {
            return Ok(results.iter().map(|&ty| Operand::Integer(0, ty)).collect());
        }
        let arguments = self.arguments(cursor)?;
        if IDENTITIES.iter().any(|identity| name.starts_with(identity)) {
            return Ok(arguments[..1].to_vec());
        }
        let parts: Vec<&str> = name.split('.').filter(|part| !is_type_suffix(part)).collect();
        let (builtin, arguments) = match parts[..] {
            [copy @ ("memcpy" | "memmove" | "memset"), ..] => (format!("__builtin_{copy}"), &arguments[..3]),
            ["trap" | "debugtrap" | "ubsantrap"] => ("__builtin_trap".to_owned(), &[][..]),
            ["nvvm", "barrier0"] | ["nvvm", "barrier", "cta", "sync", "aligned", "all"] => {
                ("__syncthreads".to_owned(), &[][..])
            }
            ["nvvm", "read", "ptx", "sreg", register, axis] if variable_for(register).is_some() => {
                let variable = format!("{}.{axis}", variable_for(register).unwrap_or_default());
                return Ok(self.emit(results, Operation::Register(variable), &[]));
            }
            ["nvvm", ..] => (format!("__{}", name.replace('.', "_")), &arguments[..]),
            ["amdgcn", ..] => (format!("__builtin_{}", parts.join("_")), &arguments[..]),
            ["x86", _, ref rest @ ..] => (format!("__builtin_ia32_{}", rest.concat()), &arguments[..]),
            [operation, "with", "overflow"] => {
                return self.with_overflow(operation, arguments[0], arguments[1]);
            }
            ["vector", "reduce", operation] => return Ok(vec![self.reduction(operation, &arguments)?]),
            _ => {
                let result =
                    self.lanewise(&arguments, |builder, lanes| builder.arithmetic(&parts, lanes, results))?;
                return Ok(vec![result]);
            }
        };
        let builtin = Builtin { name: builtin, pointee: None, is_pure: false };
        Ok(self.emit(results, Operation::Builtin(builtin), arguments))
    }

    /// The intrinsics that the optimiser makes of ordinary expressions become those expressions again.
    fn arithmetic(&mut self, parts: &[&str], arguments: &[Operand], results: &[Type]) -> Result<Operand> {
        let (Some(&first), Some(result)) = (arguments.first(), results.first()) else {
            bail!("unknown intrinsic llvm.{}", parts.join("."));
        };
        let ty = self.type_of(first);
        let second = arguments.get(1).copied().unwrap_or(first);
        let constant = |number| Operand::Integer(number, ty);
        let sign = if parts[0].starts_with('u') { Sign::Unsigned } else { Sign::Signed };
        Ok(match parts {
            [extreme @ ("smax" | "umax" | "smin" | "umin")] => {
                let wins = self.binary(first, if extreme.ends_with("max") { ">" } else { "<" }, sign, second);
                self.select(wins, first, second)
            }
            ["abs"] => {
                let is_negative = self.binary(first, "<", sign, constant(0));
                let negated = self.compute(ty, Operation::Negate, &[first]);
                self.select(is_negative, negated, first)
            }
            ["usub", "sat"] => {
                let fits = self.binary(first, ">", sign, second);
                let difference = self.binary(first, "-", sign, second);
                self.select(fits, difference, constant(0))
            }
            ["uadd", "sat"] => {
                let sum = self.binary(first, "+", sign, second);
                let wraps = self.binary(sum, "<", sign, first);
                self.select(wraps, constant(-1), sum)
            }
            ["scmp" | "ucmp"] => {
                let is_less = self.binary(first, "<", sign, second);
                let is_greater = self.binary(first, ">", sign, second);
                let otherwise =
                    self.compute(result.lane(), Operation::Convert(Sign::Unsigned), &[is_greater]);
                self.select(is_less, Operand::Integer(-1, result.lane()), otherwise)
            }
            ["fmuladd"] => {
                let product = self.binary(first, "*", Sign::Either, second);
                self.binary(product, "+", Sign::Either, arguments[2])
            }
            [shift @ ("fshl" | "fshr")] => self.funnel_shift(*shift == "fshl", arguments),
            [count @ ("ctpop" | "ctlz" | "cttz")] => {
                let stem = if *count == "ctpop" { "popcount".to_owned() } else { count.replacen('t', "", 1) };
                let suffix = if ty.size() > 4 { "ll" } else { "" };
                self.pure_builtin(format!("__builtin_{stem}{suffix}"), ty, &[first])
            }
            [swap @ ("bswap" | "bitreverse")] => {
                self.pure_builtin(format!("__builtin_{swap}{}", ty.size() * 8), ty, &[first])
            }
            ["is", "fpclass"] => self.class_test(first, second),
            ["minnum" | "minimum"] => self.mathematical("fmin", arguments)?,
            ["maxnum" | "maximum"] => self.mathematical("fmax", arguments)?,
            [function] if result.lane() == ty => self.mathematical(function, arguments)?,
            _ => bail!("unknown intrinsic llvm.{}", parts.join(".")),
        })
    }

    /// `classes` has a bit for each kind of floating-point number. Only clang has a function that takes such a mask.
    fn class_test(&mut self, number: Operand, classes: Operand) -> Operand {
        let function = match classes {
            Operand::Integer(0b00_0000_0011, _) => "isnan",
            Operand::Integer(0b10_0000_0100, _) => "isinf",
            Operand::Integer(0b01_1111_1000, _) => "isfinite",
            _ => return self.pure_builtin("__builtin_isfpclass".to_owned(), Type::BOOL, &[number, classes]),
        };
        self.pure_builtin(format!("__builtin_{function}"), Type::BOOL, &[number])
    }

    /// Calls a function of the C library, in the precision of its first argument.
    pub fn mathematical(&mut self, function: &str, arguments: &[Operand]) -> Result<Operand> {
        let ty = self.type_of(arguments[0]);
        let suffix = match ty.scalar {
            Scalar::Integer(_) | Scalar::Pointer => bail!("unknown intrinsic llvm.{function}"),
            Scalar::Half | Scalar::BrainFloat | Scalar::Float => "f",
            Scalar::Double => "",
            Scalar::LongDouble | Scalar::Quad => "l",
        };
        Ok(self.pure_builtin(format!("__builtin_{function}{suffix}"), ty, arguments))
    }

    fn pure_builtin(&mut self, name: String, ty: Type, arguments: &[Operand]) -> Operand {
        self.compute(ty, Operation::Builtin(Builtin { name, pointee: None, is_pure: true }), arguments)
    }

    /// Shifts two integers as if they were one of twice the width, and keeps one half.
    fn funnel_shift(&mut self, is_left: bool, arguments: &[Operand]) -> Operand {
        let ty = self.type_of(arguments[0]);
        let width = Operand::Integer((ty.size() * 8).into(), ty);
        let amount = arguments[2];
        let rest = self.binary(width, "-", Sign::Either, amount);
        let high = self.binary(arguments[0], "<<", Sign::Either, if is_left { amount } else { rest });
        let low = self.binary(arguments[1], ">>", Sign::Unsigned, if is_left { rest } else { amount });
        self.binary(high, "|", Sign::Either, low)
    }

    /// The wrapped result, and whether it differs from the one computed in twice the width.
    fn with_overflow(&mut self, operation: &str, left: Operand, right: Operand) -> Result<Vec<Operand>> {
        let sign = if operation.starts_with('u') { Sign::Unsigned } else { Sign::Signed };
        let operator = match &operation[1..] {
            "add" => "+",
            "sub" => "-",
            _ => "*",
        };
        let ty = self.type_of(left);
        let wide = match ty {
            Type { scalar: Scalar::Integer(bits @ ..=64), lanes: None } => Type::integer(bits * 2),
            _ => bail!("no type is wide enough to check {operation}"),
        };
        let [left, right] =
            [left, right].map(|operand| self.compute(wide, Operation::Convert(sign), &[operand]));
        let exact = self.binary(left, operator, sign, right);
        let wrapped = self.compute(ty, Operation::Convert(Sign::Either), &[exact]);
        let widened = self.compute(wide, Operation::Convert(sign), &[wrapped]);
        Ok(vec![wrapped, self.binary(widened, "!=", Sign::Either, exact)])
    }

    /// Combines the lanes of the last argument. For real numbers, a starting value comes before it.
    fn reduction(&mut self, operation: &str, arguments: &[Operand]) -> Result<Operand> {
        let operator = match operation {
            "add" | "fadd" => "+",
            "mul" | "fmul" => "*",
            "and" => "&",
            "or" => "|",
            "xor" => "^",
            _ => bail!("unknown reduction {operation}"),
        };
        let mut scalars = Vec::new();
        for &argument in arguments {
            for index in 0..self.type_of(argument).lanes.unwrap_or(1) {
                scalars.push(self.lane(argument, index));
            }
        }
        Ok(scalars[1..]
            .iter()
            .fold(scalars[0], |total, &next| self.binary(total, operator, Sign::Either, next)))
    }
}

fn variable_for(register: &str) -> Option<&'static str> {
    REGISTERS.iter().find(|(name, _)| *name == register).map(|(_, variable)| *variable)
}

/// An overloaded intrinsic ends in its types, such as `i32`, `p0`, `bf16` or `v4f32`.
fn is_type_suffix(part: &str) -> bool {
    let digits = part.strip_prefix("bf").or(part.strip_prefix(['i', 'f', 'p', 'v']));
    digits.is_some_and(|digits| digits.starts_with(|first: char| first.is_ascii_digit()))
}
