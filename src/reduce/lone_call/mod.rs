//! Leaves the host program of a CUDA miscompile behind: one device function is called alone, on made-up data.
//!
//! The host code is most of what a build costs, and no small edit can take a `thrust::device_vector` away. A
//! program that only calls one function is one more candidate. If the data do not suit the function, that costs a
//! query, and the whole program is reduced as it is.

mod callee;
mod callers;
mod phase;
mod sources;

pub use phase::run;
