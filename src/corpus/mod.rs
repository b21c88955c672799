//! A folder of reproducers, each with the result that is expected of each toolchain.

mod adding;
mod duplicates;
mod entry;
mod html;
mod junit;
mod markup;
mod record;
mod results;
mod run;
mod status;

pub use adding::{Added, add};
pub use entry::{Entry, Listed, list};
pub use html::html;
pub use junit::junit;
pub use results::{Cell, Results};
pub use run::{accept, run};
pub use status::Status;
