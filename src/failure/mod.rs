//! Tells what failed in a run, whether two failures are the same, and which signature a failure is listed under.

mod bad_input;
mod catalogue;
mod cause;
mod classify;
mod crash_places;
mod demand;
mod detector;
mod excerpt;
mod generated_names;
mod messages;
mod normalise;
mod observed;
mod parsed_output;
mod pattern;
mod signature;
#[cfg(test)]
mod tests;

pub use bad_input::{BAD_HOST_CODE, BAD_PTX, CompilerError, compiler_errors, is_compiler_error};
pub use catalogue::Catalogue;
pub use crash_places::{crash_places, is_in_clang_front_end};
pub use demand::{Demand, MemorySpace};
pub use detector::Detector;
pub use excerpt::{excerpt, excerpt_with_message};
pub use messages::{errors, guilty_function};
pub use normalise::{portable_parts, without_folders, without_names};
pub use observed::{Failure, WRONG_RESULT};
pub use parsed_output::{ParsedOutput, SIGNAL_WORDS, look_alike};
pub use pattern::Pattern;
pub use signature::{Signature, Suspect};
