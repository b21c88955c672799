//! All that is known of each compiler driver.

pub mod nvcc;
