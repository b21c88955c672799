//! The driver for clang, with CUDA, HIP and OpenMP offload, and for flang.

mod approaches;
mod driver;
mod overrides;
mod steps;

pub use driver::Clang;
