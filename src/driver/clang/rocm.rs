//! Lets a recipe find the headers, the device libraries and the compiler of AMD's ROCm without naming a path.

use crate::driver::command::Command;
use crate::driver::recipe::Recipe;
use crate::text;

/// Each option that names a folder of ROCm, and the variable by which clang learns the same.
/// `repro.sh` sets these variables for the machine that it runs on.
const FOLDERS: [(&str, &str); 4] = [
    ("--rocm-path", "ROCM_PATH"),
    ("--hip-path", "HIP_PATH"),
    ("--hip-device-lib-path", "HIP_DEVICE_LIB_PATH"),
    ("--rocm-device-lib-path", "HIP_DEVICE_LIB_PATH"),
];

/// Makes the recipe use the installation of ROCm that the command uses.
pub fn with_installation(mut recipe: Recipe, command: &Command) -> Recipe {
    for (option, variable) in FOLDERS {
        if let Some(folder) = command.path_in(option) {
            recipe.local_variables.push((variable.to_owned(), Some(text::from_os(folder))));
        }
    }
    // hipcc runs ROCm's own `clang++` from a folder that is not on `PATH`. Under that name, `repro.sh` would
    // find another clang or none. ROCm installs the same compiler as `amdclang++` too.
    let branded = command.program.with_file_name(format!("amd{}", command.name()));
    if matches!(command.name().as_str(), "clang" | "clang++") && branded.is_file() {
        recipe.program = branded;
    }
    recipe
}
