//! Reads the version that every stored format carries, so that a newer file is refused and not misread.

use serde::Deserialize;

use crate::problem::Problem;

/// The one field that all versions of a stored file share. Read this first, and only then the rest.
#[derive(Deserialize)]
pub struct Versioned {
    pub format_version: u32,
}

impl Versioned {
    /// Fails if a later offrepro wrote the file. `what` names the file, and `next` says what the user can do.
    pub fn require_at_most(&self, newest: u32, what: &str, next: &str) -> Result<(), Problem> {
        let found = self.format_version;
        if found > newest {
            let cause = format!("{what} has format version {found}, and this offrepro reads up to {newest}");
            return Err(Problem::unusable(cause, next));
        }
        Ok(())
    }
}
