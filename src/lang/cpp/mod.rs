//! C++ and CUDA, read by heuristics that always return something.

pub mod angles;
pub mod cuda;
mod declaration;
mod declarators;
pub mod expressions;
pub mod keywords;
pub mod layout;
mod marker;
mod names;
mod outline;
pub mod pragmas;
pub mod preprocessed;
mod reach;
mod references;
pub mod statements;
mod weights;

pub use declaration::{Declaration, DeclarationId, Form, leading_type};
pub use names::Names;
pub use outline::{Outline, constraint_end};
pub use reach::{Reach, Sweep, is_emitted};
pub use statements::{Role, Statement};
