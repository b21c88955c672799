//! What each vendor asks of a report, and where it goes.

use super::{Format, Manifest};

pub fn filing(format: Option<Format>, manifest: &Manifest) -> String {
    let is_hpc_sdk = manifest.signature.starts_with("nvhpc-")
        || manifest.tools.iter().any(|it| it.name.starts_with("nvc+") || it.name == "nvfortran");
    let text = match format {
        Some(Format::Nvidia) if is_hpc_sdk => {
            "Post this in the HPC compilers' section of https://forums.developer.nvidia.com, where staff open the ticket. \
             They first ask for the newest release, so run `offrepro matrix` before."
        }
        Some(Format::Nvidia) => {
            "File this at https://developer.nvidia.com/nvidia_bug/add, which needs a registration, and attach the tarball. \
             NVIDIA first asks for a newer toolkit, so run `offrepro matrix` before. No GPU or GPU driver is involved."
        }
        Some(Format::Llvm) if manifest.stage_command.is_some() => {
            "File this at https://github.com/llvm/llvm-project/issues, and say where the compiler came from. The failure \
             comes after the front end, so lead with the file of `stage/` and its command."
        }
        Some(Format::Llvm) => {
            "File this at https://github.com/llvm/llvm-project/issues, and say where the compiler came from. The source is \
             reduced, and needs no header."
        }
        Some(Format::Gcc) => {
            "File this as https://gcc.gnu.org/bugs/ describes. GCC takes no archives: paste `REPORT.txt`, which holds every \
             source. A bug of a distribution's build goes to that distribution, and one of the linker to binutils."
        }
        Some(Format::Amd) => {
            "File this at https://github.com/ROCm/ROCm/issues. The form needs a GPU model and the ROCm version even for a \
             compile failure: give the GPU target above, and the version of the ROCm that holds the compiler."
        }
        None => {
            "Send this to the vendor of the tool that fails, or to your computing centre's help desk with your job's id."
        }
    };
    text.to_owned()
}
