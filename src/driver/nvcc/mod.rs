//! NVIDIA's driver, and the tools that it runs: cudafe++, cicc and ptxas.

mod culprit;
mod driver;
mod options;
mod steps;

pub use driver::Nvcc;
pub use steps::complete_from_log;
