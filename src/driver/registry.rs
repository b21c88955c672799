//! The list of drivers, and how to find one by its program or its name.

use super::clang::{Clang, Flang};
use super::contract::Driver;
use super::gcc::Gcc;
use super::generic::Generic;
use super::library::Library;
use super::nvcc::Nvcc;
use super::nvhpc::Nvhpc;
use super::tool::Tool;
use crate::process::tool_name;

/// The first that answers to a program is its driver. `Generic` answers to every program.
const DRIVERS: &[&dyn Driver] = &[
    &Nvcc,
    &Clang::Llvm,
    &Clang::Intel,
    &Flang,
    &Gcc,
    &Nvhpc,
    &Tool,
    &Library::Nvrtc,
    &Library::Nvvm,
    &Library::NvJitLink,
    &Generic,
];

/// The driver for a program, which may be named with its folder, target prefix and version.
pub fn driver_of(program: &str) -> &'static dyn Driver {
    let name = tool_name(program);
    DRIVERS.iter().copied().find(|driver| driver.answers_to(name)).unwrap_or(&Generic)
}

/// The driver whose [`Driver::name`] this is.
pub fn named(name: &str) -> Option<&'static dyn Driver> {
    DRIVERS.iter().copied().find(|driver| driver.name() == name)
}
