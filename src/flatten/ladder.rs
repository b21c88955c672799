//! The ways to have clang make IR of a unit, from the one that removes the most to the one that keeps the most.

use super::markers;
use super::setting::Model;
use crate::lang::{Kind, Token, Unit};

/// An optimiser can remove a trigger as well as the templates, so each rung is one more chance to keep it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rung {
    /// Everything is inlined and simplified, and large loops stay loops.
    Optimised,
    /// The libraries are inlined, and the user's own functions and lambdas stay. Some failures need calls.
    WithOwnCalls,
    /// Only what the libraries force is inlined.
    WithAllCalls,
    /// Loops are unrolled as their pragmas ask, which `asm` with constant operands can need.
    Unrolled,
    /// Calls are inlined and structs are taken apart, and nothing else is done. It needs LLVM's `opt`.
    InlinedOnly,
}

pub const LADDER: [Rung; 5] =
    [Rung::Optimised, Rung::WithOwnCalls, Rung::InlinedOnly, Rung::Unrolled, Rung::WithAllCalls];

const INLINE_ALL: &str = "-inline-threshold=20000";

const FOR_EVERY_RUNG: [&str; 27] = [
    "-S",
    "-emit-llvm",
    "-O1",
    // These give the user's names and lines. For a GPU, `-g` alone would give only the lines.
    "-g",
    "-Xclang",
    "-debug-info-kind=limited",
    "-fno-discard-value-names",
    // These accept more of what other front ends accept, and make the errors quick to read.
    "-Wno-everything",
    "-fdelayed-template-parsing",
    "-fno-access-control",
    "-ferror-limit=0",
    "-fno-spell-checking",
    "-fno-caret-diagnostics",
    "-fno-color-diagnostics",
    "-fno-crash-diagnostics",
    // These keep loops, counters and expressions in the shapes in which they were written.
    "-fno-unroll-loops",
    "-fno-jump-tables",
    "-ffp-contract=off",
    "-fno-builtin-printf",
    "-fno-stack-protector",
    "-fno-vectorize",
    "-mllvm",
    "-rotation-max-header-size=0",
    "-mllvm",
    "-indvars-widen-indvars=false",
    "-mllvm",
    "-disable-lftr",
];

impl Rung {
    /// Whether the rung can give anything that an earlier one does not.
    pub fn suits(self, unit: &Unit) -> bool {
        let asks_to_unroll = |token: &Token| token.kind == Kind::Directive && token.text.contains("unroll");
        self != Self::Unrolled || unit.tokens.iter().any(asks_to_unroll)
    }

    pub fn clang_options(self) -> Vec<String> {
        let own: &[&str] = match self {
            Self::Optimised | Self::WithOwnCalls => {
                &["-mllvm", INLINE_ALL, "-mllvm", "-pragma-unroll-threshold=0"]
            }
            Self::WithAllCalls => &["-fno-inline", "-mllvm", "-pragma-unroll-threshold=0"],
            Self::Unrolled => &["-mllvm", INLINE_ALL],
            Self::InlinedOnly => &["-Xclang", "-disable-llvm-passes"],
        };
        let attribute = if self == Self::WithOwnCalls { "__attribute__((noinline))" } else { "" };
        let definition = format!("-D{}={attribute}", markers::OWN_FUNCTION);
        FOR_EVERY_RUNG.iter().chain(own).map(|&option| option.to_owned()).chain([definition]).collect()
    }

    /// The options of `opt`, if it has to run on what clang writes.
    pub fn opt_options(self) -> Option<[&'static str; 3]> {
        let passes = "-passes=always-inline,cgscc(inline,function(sroa,early-cse,simplifycfg)),function(sroa,instsimplify,simplifycfg)";
        if self == Self::InlinedOnly { Some(["-S", INLINE_ALL, passes]) } else { None }
    }

    /// Whether a struct that a kernel takes by value is replaced by the members that it reads.
    pub fn splits_structs(self) -> bool {
        self != Self::InlinedOnly
    }
}

/// What clang needs to read as plain C++ a text that was written for `model`.
pub fn plain_options(model: Model) -> &'static [&'static str] {
    // The target decides which constraints `asm` may have. In device code for nvcc, a static variable
    // has no guard and is never destroyed. That includes every `__shared__` one.
    match model {
        Model::Kernels => {
            &["--target=nvptx64-nvidia-cuda", "-fno-threadsafe-statics", "-fno-c++-static-destructors"]
        }
        Model::Regions => &["--target=nvptx64-nvidia-cuda"],
        Model::Host => &[],
    }
}
