//! The user's choices that bear on how a case is made.

#[derive(Clone, Copy)]
pub struct IsolateOptions {
    /// Whether files get neutral names in place of the user's.
    pub anonymizes: bool,
    /// This is false for `--no-reduce`, under which a link keeps all its inputs.
    pub will_reduce: bool,
}
