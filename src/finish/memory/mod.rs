//! Accounts for a limit on a GPU's memory: how much the code needs, and which variables add up to that.

mod account;
mod cubin;
mod declaration;
mod device_code;
mod fatbin;
mod inputs;

pub use inputs::{is_about_memory, of_original, of_reproducer};
