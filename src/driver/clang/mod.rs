//! The drivers that are built on clang's: clang itself, Intel's icpx, and flang.

mod approaches;
mod driver;
mod flang;
mod overrides;
mod rocm;
mod steps;
mod sycl;

pub use driver::Clang;
pub use flang::Flang;
