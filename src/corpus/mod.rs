//! A folder of reproducers, each with the result that is expected of each toolchain.

mod adding;
mod entry;
mod html;
mod junit;
mod run;
mod status;

pub use adding::{Added, add};
pub use entry::{Entry, Listed, list};
pub use html::html;
pub use junit::junit;
pub use run::{Cell, Results, accept, run};
pub use status::Status;
