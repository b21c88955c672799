//! The compilers that are libraries, and so run inside the user's program: NVRTC, libnvvm and nvJitLink.
//!
//! A call of one is described like any other command. Its program is the library's file, and its arguments are
//! the call's options and the files that hold its inputs. To run such a command, a small *host program* in C
//! loads the library and makes the call. The same host program goes into the bundle.

mod driver;
mod host;
pub mod host_options;
mod installation;
mod options;
mod preprocessed;

pub use host::build_c;
pub use installation::{LIBRARY_FOLDERS, Library};
