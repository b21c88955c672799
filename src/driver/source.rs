//! The languages that drivers take, and how to tell them.

use serde::{Deserialize, Serialize};

use crate::lang::{Language, Spelling};
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

use Dialect::*;

/// The suffixes, the usual one first, and the values of `-x`.
const NAMES: [(Dialect, &str, &str); 8] = [
    (C, "c i", "c cpp-output"),
    (Cpp, "cpp cc cxx C c++ cp CPP ii", "c++ c++-cpp-output"),
    (Cuda, "cu cup", "cu cuda"),
    (Hip, "hip", "hip"),
    (FreeFortran, "f90 F90 f95 F95 f03 F03 f08 F08 f18 F18 cuf CUF", "f95 f95-cpp-input"),
    (FixedFortran, "f F for FOR ftn FTN fpp FPP f77 F77", "f77 f77-cpp-input"),
    (Ptx, "ptx", ""),
    (Ir, "ll bc", "ir"),
];

/// Holds what each offload model needs to run its device compiler, and nothing that could be a trigger.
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    /// As the command names it.
    pub name: String,
    pub dialect: Dialect,
}

impl Dialect {
    pub fn of_file(name: &str) -> Option<Self> {
        let (_, suffix) = text::file_name(name).rsplit_once('.')?;
        NAMES.iter().find(|(_, suffixes, _)| suffixes.split(' ').any(|it| it == suffix)).map(|row| row.0)
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|(.., names)| names.split_whitespace().any(|it| it == name)).map(|row| row.0)
    }

    pub fn language(self) -> Language {
        match self {
            C | Cpp | Cuda | Hip => Language::Cpp,
            FreeFortran | FixedFortran => Language::Fortran,
            Ptx => Language::Ptx,
            Ir => Language::Ir,
        }
    }

    /// How a source that has not been through a preprocessor is written down.
    pub fn spelling(self) -> Spelling {
        match self {
            FreeFortran => Spelling::FreeForm,
            FixedFortran => Spelling::FixedForm,
            _ => Spelling::Written,
        }
    }
}

impl Source {
    /// For a reproducer, whose command has no `-x`.
    pub fn suffix(&self) -> &'static str {
        let usual = NAMES.iter().find(|row| row.0 == self.dialect).and_then(|row| row.1.split(' ').next());
        if self.own_suffix().eq_ignore_ascii_case("cuf") { "cuf" } else { usual.unwrap_or_default() }
    }

    pub fn own_suffix(&self) -> &str {
        text::file_name(&self.name).rsplit_once('.').map_or("", |(_, suffix)| suffix)
    }

    pub fn is_preprocessed(&self) -> bool {
        matches!(self.own_suffix(), "i" | "ii" | "cup")
    }

    pub(super) fn needs_preprocessing(&self) -> bool {
        self.dialect.language() == Language::Cpp && !self.is_preprocessed()
    }

    /// Valid input for the same target as `original`, the source's own text.
    pub fn trivial_text(&self, original: impl FnOnce() -> String) -> String {
        let lines_with = |text: String, starts: &[&str]| -> String {
            let is_header = |line: &&str| starts.iter().any(|start| line.trim_start().starts_with(start));
            text.lines().filter(is_header).map(|line| format!("{line}\n")).collect()
        };
        match self.dialect.language() {
            Language::Cpp if self.is_preprocessed() => "int main() { return 0; }\n".to_owned(),
            Language::Cpp => TRIVIAL_C.to_owned(),
            Language::Fortran => TRIVIAL_FORTRAN.to_owned(),
            Language::Ptx => {
                lines_with(original(), &[".version", ".target", ".address_size"])
                    + ".entry trivial() { ret; }\n"
            }
            Language::Ir => {
                lines_with(original(), &["target "]) + "define void @trivial() {\n  ret void\n}\n"
            }
        }
    }
}
