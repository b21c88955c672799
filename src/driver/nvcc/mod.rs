//! The driver for NVIDIA's nvcc, which runs cudafe++, cicc, ptxas and a host compiler.

mod approaches;
mod culprit;
mod driver;
mod generated_line;
mod host_code;
mod options;
mod stage;
mod steps;

pub use driver::Nvcc;
pub use steps::complete_from_log;
