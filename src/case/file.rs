//! The files of a test case, and how far the reduction of each has come.

use std::sync::Arc;

use ustr::UstrSet;

use super::definitions::Definitions;
use crate::lang::{Token, Unit, Zone};

/// Identifies a file of a case. It stays the same while other files are removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(pub usize);

#[derive(Clone)]
pub struct CaseFile {
    pub id: FileId,
    pub contents: Contents,
}

#[derive(Clone)]
pub enum Contents {
    Source(SourceText),
    /// An input of a link whose source is not known.
    Binary(FixedFile),
}

/// A file that is never edited, such as an object, a Fortran module file or a script.
#[derive(Clone, Debug)]
pub struct FixedFile {
    pub name: String,
    pub contents: Arc<[u8]>,
    pub is_executable: bool,
}

/// A source that the reduction edits.
#[derive(Clone)]
pub struct SourceText {
    /// The file's name in the reproducer, without its suffix.
    pub stem: String,
    pub unit: Arc<Unit>,
    pub form: TextForm,
    pub progress: SourceProgress,
    /// The global names that the driver's own headers declare. No edit may declare one of them again.
    pub prelude_names: Arc<UstrSet>,
    /// Whether the text has been through the preprocessor.
    pub is_preprocessed: bool,
    /// Whether the raw text is marked as a system header, in which compilers allow more.
    pub is_lenient: bool,
    /// The number of tokens in the user's own files before preprocessing. This is `None` if that is not known,
    /// or if there is no reason to go back to those files.
    pub own_size: Option<usize>,
    /// How many places of undefined behaviour the compiler warns of. No edit may add one.
    /// This is `None` until the text has been tested beside the other files as they are now.
    pub warnings: Option<usize>,
    /// If the link misses a symbol that this source defines, these definitions must stay.
    pub definitions: Option<Definitions>,
}

/// The two ways to write a source down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextForm {
    /// As the search has it: preprocessed, with the part of the driver's headers that it needs.
    /// This compiles fastest, because the driver includes nothing.
    Raw,
    /// As a person would write it.
    Plain,
}

/// Says which phase a source needs next. A resumed run goes on from here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SourceProgress {
    /// An input of a link as the user wrote it, with their own headers pasted in.
    Gathered,
    /// The text is loaded, but has not yet been seen to fail alone.
    Loaded {
        /// The PTX that ptxas failed on, in which the guilty function can be found quickly.
        ptx: Option<Arc<str>>,
    },
    /// The first cut has been made.
    Sliced,
    Searching,
    /// The search has ended, and the result is still to be polished.
    Searched,
    /// Nothing more can be removed while the other files stay as they are.
    Finished,
}

impl SourceText {
    pub fn tokens(&self) -> &[Token] {
        &self.unit.tokens
    }

    /// Whether macros have made the user's own code larger than it is in their files.
    pub fn exceeds_own_size(&self) -> bool {
        self.own_size.is_some_and(|own_size| self.own_tokens() > own_size)
    }

    /// Whether the user's own code is the larger part, and not that of libraries.
    pub fn is_mostly_own(&self) -> bool {
        2 * self.own_tokens() > self.unit.size()
    }

    fn own_tokens(&self) -> usize {
        self.tokens().iter().filter(|token| token.zone == Zone::Own).count()
    }

    pub fn set_tokens(&mut self, tokens: Vec<Token>) {
        self.unit = Arc::new(Unit::new(tokens, self.unit.language));
    }
}
