//! Reads from a command which extensions of Fortran's source form are on.

use super::command::Command;
use super::traits::Vendor;
use crate::lang::fortran::Extensions;

impl Command {
    pub fn fortran_extensions(&self) -> Extensions {
        // The defaults of any other compiler are not known, so all its conditional lines are kept.
        let Some(vendor) = self.driver.traits().vendor else { return Extensions::default() };
        let has_any = |options: &[&str]| options.iter().any(|option| self.has(option));
        let has_openacc = has_any(&["-fopenacc", "-acc", "-ta", "-stdpar"]);
        let has_cuda = has_any(&["-cuda", "-Mcuda"])
            || self.values_of("-x").any(|language| language == "cuda")
            || self.sources().iter().any(|source| source.suffix() == "cuf");
        // gfortran reads `!$` lines under OpenACC too, and has no sentinel of its own for that.
        let is_gfortran = vendor == Vendor::Gcc;

        let mut inactive_sentinels = Vec::new();
        if !(has_any(&["-fopenmp", "-fopenmp-simd", "-mp"]) || (is_gfortran && has_openacc)) {
            inactive_sentinels.push("!$");
        }
        if !has_openacc || is_gfortran {
            inactive_sentinels.push("!@acc");
        }
        if !has_cuda {
            inactive_sentinels.push("!@cuf");
        }
        let has_backslash_escapes = match vendor {
            Vendor::Nvidia => !has_any(&["-Mbackslash", "-Mstandard"]),
            Vendor::Llvm => self.has("-fbackslash"),
            // Even with `-fbackslash`, gfortran lets no backslash escape a quote.
            Vendor::Gcc | Vendor::Intel => false,
        };
        Extensions { inactive_sentinels, has_backslash_escapes }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::process::Invocation;

    fn extensions_of(line: &str) -> Extensions {
        Command::parse(Invocation::new(line.split(' '), Path::new("/"))).unwrap().fortran_extensions()
    }

    #[test]
    fn each_compiler_has_its_own_options_and_defaults() {
        assert_eq!(extensions_of("nvfortran -acc=gpu a.cuf").inactive_sentinels, ["!$"]);
        assert_eq!(extensions_of("flang -fopenmp -x cuda a.f90").inactive_sentinels, ["!@acc"]);
        assert_eq!(extensions_of("gfortran -fopenacc a.f90").inactive_sentinels, ["!@acc", "!@cuf"]);
        assert!(extensions_of("ftn a.f90").inactive_sentinels.is_empty());
        assert!(extensions_of("nvfortran a.f90").has_backslash_escapes);
        assert!(!extensions_of("nvfortran -Mbackslash a.f90").has_backslash_escapes);
    }
}
