//! C++ and CUDA, read by heuristics that need no types and always return something.
//!
//! Each step builds on those before it:
//!
//! 1. `angles` pairs brackets, those of templates too.
//! 2. `outline` finds the declarations, and `statements` the statements in their bodies.
//! 3. `names` groups the declarations by name and scope, and `references` finds the groups that a
//!    declaration uses.
//! 4. `marker` follows those uses from a set of roots, as a garbage collector does.
//! 5. `sweep` removes what was not marked, and `reach` tells how much each use keeps alive.

pub mod angles;
pub mod cuda;
mod declaration;
mod declaration_parser;
mod declarators;
pub mod expressions;
mod host_code;
mod implicit_uses;
pub mod keywords;
pub mod layout;
mod marker;
mod names;
mod offload;
mod outline;
mod parsed;
pub mod pragmas;
pub mod preprocessed;
mod reach;
mod references;
mod respell;
mod signatures;
mod spacing;
pub mod statements;
mod sweep;
mod weights;

pub use declaration::{Declaration, DeclarationId, Form, leading_type};
pub use declaration_parser::constraint_end;
pub use host_code::as_host_code;
pub use names::Names;
pub use offload::OffloadModel;
pub use outline::Outline;
pub use parsed::Parsed;
pub use reach::{Reach, is_emitted};
pub use statements::{Role, Statement};
pub use sweep::Sweep;
