//! Takes templates apart with the help of the compiler, which knows what the passes can only guess.
//!
//! Each step plants probes, has the front end compile them once, and makes edits from its answers:
//!
//! - `survey` removes the template code that is never instantiated.
//! - `reroot` replaces the program by one use of the deepest instantiation that shows the failure.
//! - `fold` replaces computed types and constants by their values.
//!
//! `schedule` says when they run. The `facts` that folding has learned are kept, and the scheduler gets
//! further edits from them, as it does from a pass. The other files make probes and read the answers.

mod closures;
mod facts;
mod fold;
mod instantiations;
mod isolation;
mod lambda_calls;
mod printed_types;
mod reroot;
mod root_function;
mod schedule;
mod sites;
mod step;
mod survey;

pub use facts::Facts;
pub use isolation::isolate_computations;
pub use lambda_calls::direct_calls;
pub use schedule::Schedule;
pub use step::Step;
