//! Paths and bytes as JSON strings, which serde alone refuses unless they are UTF-8.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::text;

pub mod path {
    use std::path::{Path, PathBuf};

    use super::*;

    pub fn serialize<S: Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
        text::from_os(path).serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<PathBuf, D::Error> {
        Ok(text::to_path(&String::deserialize(from)?))
    }
}

pub mod optional_path {
    use std::path::PathBuf;

    use super::*;

    pub fn serialize<S: Serializer>(path: &Option<PathBuf>, out: S) -> Result<S::Ok, S::Error> {
        path.as_ref().map(text::from_os).serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<PathBuf>, D::Error> {
        Ok(Option::<String>::deserialize(from)?.as_deref().map(text::to_path))
    }
}
