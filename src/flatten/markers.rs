//! The annotations by which the text for clang tells the reader of its IR what a function is.
//!
//! An annotation that starts with two underscores is an attribute of CUDA, and is printed back as it is.

pub const KERNEL: &str = "kernel";
/// Takes the number of the region as its argument.
pub const REGION: &str = "region";
pub const EXPORTED: &str = "exported";

/// A macro that stands where an attribute can on each of the user's functions and lambdas. Each rung defines it.
pub const OWN_FUNCTION: &str = "__OFFREPRO_OWN";
