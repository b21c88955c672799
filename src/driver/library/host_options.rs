//! The options that a host program takes itself, and does not pass on to its library.

/// Gives NVRTC a name expression.
pub const NAME: &str = "--name";
/// Names a file that lists the headers which NVRTC gets in memory. Each has a line with its name, and then one
/// with the path of its text.
pub const HEADERS: &str = "--headers";
/// Says which result `-o` writes, by the word in the name of the library's function for it, such as `LTOIR`.
pub const RESULT: &str = "--get";
/// Gives libnvvm the toolkit's libdevice.
pub const LIBDEVICE: &str = "--libdevice";
/// Has libnvvm verify the program before it compiles it.
pub const VERIFY: &str = "--verify";
