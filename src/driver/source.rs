//! The languages that drivers compile, and how to tell which one a source is in.

use crate::lang::{Language, Spelling};
use crate::text;

/// An input that a driver compiles.
#[derive(Clone, Debug)]
pub struct Source {
    /// The file, as the command names it.
    pub name: String,
    pub dialect: Dialect,
}

/// A language as a driver sees it. Several dialects share one `Language`, and so one parser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    C,
    Cpp,
    Cuda,
    Hip,
    FreeFortran,
    FixedFortran,
    Ptx,
    Ir,
}

/// How a command says that a file is in a dialect.
struct Names {
    dialect: Dialect,
    /// The usual one comes first.
    suffixes: &'static [&'static str],
    /// The values of `-x`.
    languages: &'static [&'static str],
}

const NAMES: [Names; 8] = [
    Names { dialect: Dialect::C, suffixes: &["c", "i"], languages: &["c", "cpp-output"] },
    Names {
        dialect: Dialect::Cpp,
        suffixes: &["cpp", "cc", "cxx", "C", "c++", "cp", "CPP", "ii"],
        languages: &["c++", "c++-cpp-output"],
    },
    Names { dialect: Dialect::Cuda, suffixes: &["cu", "cup"], languages: &["cu", "cuda"] },
    Names { dialect: Dialect::Hip, suffixes: &["hip"], languages: &["hip"] },
    Names {
        dialect: Dialect::FreeFortran,
        suffixes: &["f90", "F90", "f95", "F95", "f03", "F03", "f08", "F08", "f18", "F18", "cuf", "CUF"],
        languages: &["f95", "f95-cpp-input"],
    },
    Names {
        dialect: Dialect::FixedFortran,
        suffixes: &["f", "F", "for", "FOR", "ftn", "FTN", "fpp", "FPP", "f77", "F77"],
        languages: &["f77", "f77-cpp-input"],
    },
    Names { dialect: Dialect::Ptx, suffixes: &["ptx"], languages: &[] },
    Names { dialect: Dialect::Ir, suffixes: &["ll", "bc"], languages: &["ir"] },
];

/// Holds just enough for each offload model to run its device compiler, and nothing that could make it fail.
const TRIVIAL_C: &str = "\
#if defined(__CUDACC__) || defined(__CUDA__) || defined(__HIP__)
__attribute__((global)) void offrepro_trivial() {}
#endif
int main(void) {
#if defined(_OPENMP)
#pragma omp target
#elif defined(_OPENACC)
#pragma acc parallel
#endif
  {}
  return 0;
}
";
const TRIVIAL_FORTRAN: &str = "      program trivial\n!$omp target\n!$omp end target\n      end\n";

impl Source {
    /// The suffix that tells a driver the dialect, for a reproducer, whose command has no `-x`.
    pub fn suffix(&self) -> &'static str {
        // CUDA Fortran is read like any other Fortran, but its compiler needs this suffix.
        if self.own_suffix().eq_ignore_ascii_case("cuf") {
            return "cuf";
        }
        NAMES.iter().find(|names| names.dialect == self.dialect).map_or("", |names| names.suffixes[0])
    }

    /// The suffix that the user's file has.
    pub fn own_suffix(&self) -> &str {
        suffix_of(&self.name)
    }

    pub fn is_preprocessed(&self) -> bool {
        matches!(self.own_suffix(), "i" | "ii" | "cup")
    }

    pub(super) fn needs_preprocessing(&self) -> bool {
        self.dialect.language() == Language::Cpp && !self.is_preprocessed()
    }

    /// A valid input that does nothing. For PTX and IR it takes its target from `original`, which gives
    /// the source's own text.
    pub fn trivial_text(&self, original: impl FnOnce() -> String) -> String {
        match self.dialect.language() {
            Language::Cpp if self.is_preprocessed() => "int main() { return 0; }\n".to_owned(),
            Language::Cpp => TRIVIAL_C.to_owned(),
            Language::Fortran => TRIVIAL_FORTRAN.to_owned(),
            Language::Ptx => {
                let header = lines_starting_with(&original(), &[".version", ".target", ".address_size"]);
                header + ".entry trivial() { ret; }\n"
            }
            Language::Ir => {
                let header = lines_starting_with(&original(), &["target "]);
                header + "define void @trivial() {\n  ret void\n}\n"
            }
        }
    }
}

impl Dialect {
    /// The dialect that a file's suffix stands for.
    pub fn of_file(name: &str) -> Option<Self> {
        let suffix = suffix_of(name);
        NAMES.iter().find(|names| names.suffixes.contains(&suffix)).map(|names| names.dialect)
    }

    /// The dialect that a value of `-x` stands for.
    pub(super) fn named(language: &str) -> Option<Self> {
        NAMES.iter().find(|names| names.languages.contains(&language)).map(|names| names.dialect)
    }

    pub fn language(self) -> Language {
        match self {
            Self::C | Self::Cpp | Self::Cuda | Self::Hip => Language::Cpp,
            Self::FreeFortran | Self::FixedFortran => Language::Fortran,
            Self::Ptx => Language::Ptx,
            Self::Ir => Language::Ir,
        }
    }

    pub(super) fn is_fortran(self) -> bool {
        self.language() == Language::Fortran
    }

    /// How a source that has not been through a preprocessor is written down.
    pub fn spelling(self) -> Spelling {
        match self {
            Self::FreeFortran => Spelling::FreeForm,
            Self::FixedFortran => Spelling::FixedForm,
            _ => Spelling::Written,
        }
    }
}

fn suffix_of(path: &str) -> &str {
    text::file_name(path).rsplit_once('.').map_or("", |(_, suffix)| suffix)
}

fn lines_starting_with(text: &str, starts: &[&str]) -> String {
    let is_wanted = |line: &&str| starts.iter().any(|start| line.trim_start().starts_with(start));
    text.lines().filter(is_wanted).map(|line| format!("{line}\n")).collect()
}
