//! The stored shapes of small values: enums, paths and files.

use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{case, driver, lang, text};

/// Declares a stored enum whose variants have no fields, with its conversions.
macro_rules! stored_enum {
    ($name:ident for $module:ident: $($variant:ident),+) => {
        #[derive(Clone, Copy, Serialize, Deserialize)]
        pub enum $name { $($variant),+ }

        impl From<$module::$name> for $name {
            fn from(working: $module::$name) -> Self {
                match working { $($module::$name::$variant => Self::$variant),+ }
            }
        }

        impl From<$name> for $module::$name {
            fn from(stored: $name) -> Self {
                match stored { $($name::$variant => Self::$variant),+ }
            }
        }
    };
}

stored_enum!(Language for lang: Cpp, Ptx, Fortran, Ir);
stored_enum!(Spelling for lang: Preprocessed, Written, Expanded, FreeForm, FixedForm);
stored_enum!(Dialect for driver: C, Cpp, Cuda, Hip, FreeFortran, FixedFortran, Ptx, Ir);
stored_enum!(Device for case: Host, Cuda, Offload);
stored_enum!(Symptom for case: Output, Status, Crash, Hang);
stored_enum!(Sanitizer for case:
    UndefinedAndAddress, Undefined, Memory, FilledVariables, Memcheck, Racecheck, Initcheck, Synccheck,
    BlockingLaunches);
stored_enum!(Product for driver: Object, DeviceCode);
stored_enum!(Purpose for driver: Input, Phase, Output, SideEffect, OptionsFile, Language, Preprocessor, Modules,
    Architecture, HostCompiler, Host, Link, Diagnostics, Code);

/// Converts every item of a list.
pub fn all<From: Into<To>, To, List: FromIterator<To>>(items: impl IntoIterator<Item = From>) -> List {
    items.into_iter().map(Into::into).collect()
}

/// A path as a JSON string, which serde alone refuses unless the path is UTF-8.
#[derive(Clone, Default)]
pub struct Path(pub PathBuf);

impl Serialize for Path {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        text::from_os(&self.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Path {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(text::to_path(&String::deserialize(deserializer)?)))
    }
}

/// A state that was written by a later release, or was damaged, names something that this one does not know.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(pub String);

#[derive(Clone, Serialize, Deserialize)]
pub struct FixedFile {
    pub name: String,
    /// Any bytes, escaped as `text::decode` does it.
    contents: String,
    is_executable: bool,
}

impl From<&case::FixedFile> for FixedFile {
    fn from(file: &case::FixedFile) -> Self {
        let contents = text::decode(&file.contents).into_owned();
        Self { name: file.name.clone(), contents, is_executable: file.is_executable }
    }
}

impl From<FixedFile> for case::FixedFile {
    fn from(file: FixedFile) -> Self {
        Self {
            name: file.name,
            contents: text::encode(&file.contents).into(),
            is_executable: file.is_executable,
        }
    }
}
