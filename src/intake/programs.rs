//! Recognises compilers, archivers and their files by name. No other program is ever run from a log.

use crate::driver::{Dialect, driver_of};
use crate::process::tool_name;

/// Compilers, and wrappers around compilers, that offrepro has no driver for.
const OTHER_COMPILERS: &[&str] = &[
    // The system's compilers, and Cray's.
    "cc",
    "CC",
    "ftn",
    "f77",
    "f95",
    "craycc",
    "crayCC",
    "craycxx",
    "crayftn",
    // Intel's.
    "icc",
    "icpc",
    "ifort",
    "ifx",
    // AMD's, Arm's and IBM's.
    "hipcc",
    "hipfc",
    "armclang",
    "armclang++",
    "armflang",
    "xlc",
    "xlC",
    "xlc++",
    "xlf",
    "xlf90",
    "xlf95",
    "xlf2003",
    "xlf2008",
    "xlcuf",
    "ibm-clang",
    "ibm-clang++",
    // AdaptiveCpp's, Kokkos', HDF5's, Charm++'s and UPC++'s.
    "acpp",
    "syclcc",
    "nvcc_wrapper",
    "h5cc",
    "h5c++",
    "h5fc",
    "h5pcc",
    "h5pfc",
    "charmc",
    "upcxx",
    // Those of Bazel's toolchains.
    "crosstool_wrapper_driver_is_not_gcc",
    "cc_wrapper",
];

/// What stands before the language in the wrappers of MPI and OpenSHMEM, as in `mpicxx` and `oshcc`.
const PARALLEL_PREFIXES: [&str; 2] = ["mpi", "osh"];
/// What stands after that prefix, unless it is a compiler's own name, as in `mpiifort` and `mpigcc`.
const LANGUAGES: [&str; 7] = ["cxx", "gxx", "fort", "f90", "f08", "fc", "xlcxx"];

const ARCHIVERS: [&str; 3] = ["ar", "llvm-ar", "gcc-ar"];
const BINARY_SUFFIXES: [&str; 6] = [".o", ".obj", ".a", ".so", ".cubin", ".fatbin"];

/// Whether a program compiles, links or archives.
pub fn is_step_program(program: &str) -> bool {
    is_compiler(tool_name(program)) || is_archiver(program)
}

pub fn is_archiver(program: &str) -> bool {
    ARCHIVERS.contains(&tool_name(program))
}

/// Whether a name is that of an object or a library.
pub fn is_binary(name: &str) -> bool {
    BINARY_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

/// Whether a word of a command names a source, an object or a library.
pub fn is_build_file(word: &str) -> bool {
    is_binary(word) || Dialect::of_file(word).is_some()
}

fn is_compiler(name: &str) -> bool {
    // Score-P puts its name before that of the compiler that it wraps.
    let name = name.strip_prefix("scorep-").unwrap_or(name);
    // A wrapper may have a suffix, as in `cc_wrapper.sh`, and in Debian's `mpicxx.openmpi`.
    let name = name.split_once('.').map_or(name, |(stem, suffix)| match suffix {
        "sh" | "openmpi" | "mpich" | "mvapich" => stem,
        _ => name,
    });
    // IBM's thread-safe variants end in `_r`.
    let name = name.strip_suffix("_r").unwrap_or(name);
    let is_plain_compiler = |name: &str| driver_of(name).traits().is_known || OTHER_COMPILERS.contains(&name);
    match PARALLEL_PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix)) {
        Some(rest) => LANGUAGES.contains(&rest) || is_plain_compiler(rest),
        None => is_plain_compiler(name),
    }
}

#[cfg(test)]
mod tests {
    use super::is_step_program;

    #[test]
    fn wrappers_are_known_by_their_many_names() {
        let compilers = "mpicc mpic++ mpiCC mpif77 mpiifort mpiicc mpiicpc mpiicpx mpif08 mpifc mpigxx mpicxx.mpich \
                         oshcc h5pcc hipfc acpp icpc armclang++ xlC_r scorep-nvcc scorep-mpicxx \
                         /usr/bin/x86_64-redhat-linux-g++ external/cc/cc_wrapper.sh llvm-ar-19";
        for program in compilers.split(' ') {
            assert!(is_step_program(program), "{program}");
        }
        for program in ["mpirun", "mpiexec", "oshrun", "scorep-score", "rm", "cc.o", "mpi"] {
            assert!(!is_step_program(program), "{program}");
        }
    }
}
