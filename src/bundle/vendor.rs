//! Which vendor a report is for, where it goes, and what that vendor asks of it.

use super::contents::Bundle;
use super::manifest::Manifest;
use super::owner::Owner;
use super::v1::Format;
use crate::driver::{Vendor, driver_of};

/// The vendor that the user chose, or else that of the tool at fault.
pub fn of(bundle: &Bundle) -> Option<Format> {
    bundle.manifest.findings.report_format.or_else(|| at_fault(bundle))
}

/// The vendor as a sentence names it.
pub fn name(vendor: Format) -> &'static str {
    match vendor {
        Format::Nvidia => "NVIDIA",
        Format::Llvm => "LLVM",
        Format::Gcc => "GCC",
        Format::Amd => "AMD",
        Format::Intel => "Intel",
    }
}

/// The vendor of the tool at fault. `None` if offrepro does not know whose it is.
pub fn at_fault(bundle: &Bundle) -> Option<Format> {
    let manifest = &bundle.manifest;
    if Owner::of(bundle).is_driver() {
        return of_driver(manifest);
    }
    if !manifest.libraries().is_empty() {
        return Some(Format::Nvidia);
    }
    // GCC brings its own compiler and linker for each kind of GPU.
    if manifest.signature.starts_with("gcc-") {
        return Some(Format::Gcc);
    }
    match manifest.failure.tool.as_str() {
        "ptxas" | "cicc" | "cudafe++" | "nvlink" | "fatbinary" | "nvcc" => Some(Format::Nvidia),
        _ if manifest.signature.starts_with("nvhpc-") => Some(Format::Nvidia),
        "ocloc" => Some(Format::Intel),
        // icpx runs its own builds of LLVM's tools.
        _ if of_driver(manifest) == Some(Format::Intel) => Some(Format::Intel),
        _ if goes_to_amd(manifest) => Some(Format::Amd),
        "clang" | "flang" | "llc" | "opt" | "lld" => Some(Format::Llvm),
        "cc1" | "cc1plus" | "f951" | "lto1" | "gcc" | "g++" | "gfortran" => Some(Format::Gcc),
        _ => None,
    }
}

/// AMD answers for the compilers of ROCm, and for LLVM's code generator for its GPUs. ROCm's flang has a name of
/// its own, so any other flang is LLVM's.
fn goes_to_amd(manifest: &Manifest) -> bool {
    if manifest.driver().is_some_and(|driver| driver.name.starts_with("amd")) {
        return true;
    }
    let is_for_amd = manifest.command_words().any(|word| word.contains("=gfx") || word.contains("amdgcn"));
    let is_for_host = manifest.command_words().any(|word| word.ends_with("-host-only"));
    let is_gcc = of_driver(manifest) == Some(Format::Gcc);
    is_for_amd && !is_for_host && !is_gcc && manifest.failure.tool != "flang"
}

fn of_driver(manifest: &Manifest) -> Option<Format> {
    Some(match driver_of(&manifest.driver()?.name).traits().vendor? {
        Vendor::Nvidia => Format::Nvidia,
        Vendor::Llvm => Format::Llvm,
        Vendor::Gcc => Format::Gcc,
        Vendor::Intel => Format::Intel,
    })
}

/// The paragraph of the report that says where and how to file it.
pub fn filing_advice(bundle: &Bundle) -> &'static str {
    let manifest = &bundle.manifest;
    match of(bundle) {
        Some(Format::Nvidia) if is_from_hpc_sdk(manifest) => {
            "Post this in the HPC compilers' section of https://forums.developer.nvidia.com, where staff open the ticket."
        }
        Some(Format::Nvidia) => {
            "File this at https://developer.nvidia.com/nvidia_bug/add, which needs a registration, and attach the tarball."
        }
        Some(Format::Llvm) if bundle.stage.iter().any(|file| file.extension() == "ll") => {
            "File this at https://github.com/llvm/llvm-project/issues, and say where the compiler came from. The failure \
             comes after the front end, so lead with the file of `stage/` and its command."
        }
        Some(Format::Llvm) => {
            "File this at https://github.com/llvm/llvm-project/issues, and say where the compiler came from."
        }
        Some(Format::Gcc) => {
            "File this as https://gcc.gnu.org/bugs/ describes. GCC takes no archives: paste `REPORT.txt`, which holds every \
             source. A bug of a distribution's build goes to that distribution, and one of the linker to binutils."
        }
        Some(Format::Amd) => {
            "File this at https://github.com/ROCm/ROCm/issues. The form needs a GPU model and the ROCm version even for a \
             compile failure: give the GPU target below, and the version of the ROCm that holds the compiler."
        }
        Some(Format::Intel) => {
            "File a failure of ocloc at https://github.com/intel/intel-graphics-compiler/issues, with the version of \
             the GPU driver that it came with. Any other goes to https://github.com/intel/llvm/issues, or to Intel's support."
        }
        None => {
            "Send this to the vendor of the tool at fault, or to your computing centre's help desk with your job's id."
        }
    }
}

/// NVIDIA takes reports on its HPC compilers in another place than those on the CUDA toolkit.
fn is_from_hpc_sdk(manifest: &Manifest) -> bool {
    let is_hpc_compiler = |name: &str| driver_of(name).traits().reads_nvhpc_cuda_home;
    manifest.signature.starts_with("nvhpc-") || manifest.tools.iter().any(|tool| is_hpc_compiler(&tool.name))
}
