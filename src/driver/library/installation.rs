//! The names of the compiler libraries, where they are installed, and which release a file is.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::driver::toolkit::Toolkit;
use crate::problem::Problem;
use crate::text;

/// The folders below `CUDA_HOME` that may hold a library, as patterns of the shell. `repro.sh` has the same list.
pub const LIBRARY_FOLDERS: [&str; 15] = [
    // NVIDIA's installer, conda and Debian.
    "lib64",
    "lib",
    "nvvm/lib64",
    "targets/*/lib",
    "lib/*-linux-gnu",
    // The folder into which pip has installed the wheels, and its subfolder `nvidia`.
    "nvidia/*/lib",
    "nvidia/*/nvvm/lib64",
    "cu*/lib",
    "cu*/nvvm/lib64",
    "nvjitlink/lib",
    // A virtual environment of Python.
    "lib/python*/site-packages/nvidia/*/lib",
    "lib/python*/site-packages/nvidia/*/nvvm/lib64",
    // The wheels beside that of ptxas, which is what counts as the toolkit if it is installed.
    "../cuda_nvrtc/lib",
    "../nvjitlink/lib",
    ".",
];

/// A compiler that a program calls, in place of starting it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Library {
    /// Compiles CUDA C++.
    Nvrtc,
    /// Compiles LLVM IR to PTX. numba uses it.
    Nvvm,
    /// Compiles and links PTX, cubins and the IR of link-time optimisation.
    NvJitLink,
}

impl Library {
    pub const ALL: [Self; 3] = [Self::Nvrtc, Self::Nvvm, Self::NvJitLink];

    /// The name of its host program, by which commands and failures know it.
    pub fn program(self) -> &'static str {
        match self {
            Self::Nvrtc => "nvrtc",
            Self::Nvvm => "nvvm",
            Self::NvJitLink => "nvjitlink",
        }
    }

    /// The name of its file, without the version that may follow.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Nvrtc => "libnvrtc.so",
            Self::Nvvm => "libnvvm.so",
            Self::NvJitLink => "libnvJitLink.so",
        }
    }

    /// The library whose host program has this name.
    pub fn named(program: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|library| library.program() == program)
    }

    /// The library that a file holds. Wheels that bring their own copy put a hash into its name, as in
    /// `libnvrtc-672ee683.so.11.2`.
    pub fn of_file(path: &str) -> Option<Self> {
        let name = text::file_name(path);
        if !name.contains(".so") || name.contains("builtins") {
            return None;
        }
        let stem = name.split(['.', '-']).next()?;
        Self::ALL.into_iter().find(|library| library.file_name().strip_suffix(".so") == Some(stem))
    }

    /// The library's file in a toolkit, a conda prefix or a folder of wheels, as `repro.sh` finds it.
    pub fn find_in(self, home: &Path) -> Option<PathBuf> {
        let home = glob::Pattern::escape(home.to_str()?);
        for folder in LIBRARY_FOLDERS {
            let matches = glob::glob(&format!("{home}/{folder}/{}*", self.file_name())).ok()?;
            if let Some(file) = matches.flatten().find(|file| file.is_file()) {
                return file.canonicalize().ok();
            }
        }
        None
    }

    /// The library of the toolkit at `home`, or else of the one that `repro.sh` would use.
    pub fn locate(self, home: Option<&Path>) -> Result<PathBuf, Problem> {
        let home = match home {
            Some(home) if !home.as_os_str().is_empty() => home.to_owned(),
            _ => default_home(),
        };
        self.find_in(&home).ok_or_else(|| {
            Problem::unusable(
                format!("there is no {} in {}", self.file_name(), home.display()),
                "set CUDA_HOME to a toolkit, a conda prefix or a folder of pip's wheels that has it",
            )
        })
    }

    /// The full version of a library's file, such as `12.9.86`. Its own functions tell only the first two
    /// numbers, or the version of its interface, so this reads the banner that it would put into PTX.
    pub(in crate::driver) fn version_in(file: &Path) -> Option<String> {
        Self::version_by_banner(&std::fs::read(file).ok()?)
    }

    /// The version in the first banner of a text. `repro.sh` prints the banner of the library that it uses.
    pub fn version_by_banner(contents: &[u8]) -> Option<String> {
        static BANNER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"tools, release [0-9.]+, V([0-9.]+)").expect("valid"));
        Some(text::decode(&BANNER.captures(contents)?[1]).into_owned())
    }

    /// Whether these bytes are the libdevice that the host program finds beside libnvvm's `file`.
    pub fn is_own_libdevice(file: &Path, module: &[u8]) -> bool {
        let is_there = |place: &str| std::fs::read(file.with_file_name(place)).is_ok_and(|own| own == module);
        LIBDEVICE_PLACES.into_iter().any(is_there)
    }
}

/// Where libdevice may be, as seen from the folder of libnvvm. The second is for the wheels of CUDA 13, and the
/// last for Debian.
pub(super) const LIBDEVICE_PLACES: [&str; 3] = [
    "../libdevice/libdevice.10.bc",
    "../nvvm/libdevice/libdevice.10.bc",
    "../nvidia-cuda-toolkit/libdevice/libdevice.10.bc",
];

fn default_home() -> PathBuf {
    if let Some(home) = std::env::var_os("CUDA_HOME").filter(|home| !home.is_empty()) {
        return home.into();
    }
    let on_path = Toolkit::from_environment("ptxas").or_else(|_| Toolkit::from_environment("nvcc"));
    on_path.map_or(PathBuf::from("/usr/local/cuda"), |toolkit| toolkit.home)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_a_library_by_the_name_of_its_file() {
        for name in
            ["/a/libnvrtc.so", "libnvrtc.so.13.2.51", "libnvrtc.alt.so.12", "libnvrtc-672ee683.so.11.2"]
        {
            assert_eq!(Library::of_file(name), Some(Library::Nvrtc), "{name}");
        }
        assert_eq!(Library::of_file("libnvJitLink.so.12"), Some(Library::NvJitLink));
        for name in ["libnvrtc-builtins.so.12.9", "libnvrtc_static.a", "libnvrtcx.so", "nvrtc"] {
            assert_eq!(Library::of_file(name), None, "{name}");
        }
    }

    #[test]
    fn finds_a_library_in_each_layout() {
        for place in
            ["lib64/libnvrtc.so", "targets/sbsa-linux/lib/libnvrtc.so.13", "nvidia/cu13/lib/libnvrtc.so.13"]
        {
            let home = tempfile::Builder::new().prefix("a [b]").tempdir().unwrap();
            let file = home.path().join(place);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(&file, "Cuda compilation tools, release 13.2, V13.2.51\0").unwrap();
            let found = Library::Nvrtc.find_in(home.path()).unwrap();
            assert_eq!(Library::version_in(&found).as_deref(), Some("13.2.51"));
            assert_eq!(Library::Nvvm.find_in(home.path()), None);
        }
    }
}
