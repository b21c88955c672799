//! Changes what a program finds in memory that it has not set, or has freed.
//!
//! A compiler that reads such memory crashes wherever the old contents lead it. Those depend on the input, and even on
//! the length of a path. Running one input with other contents shows which fault sites belong to one bug.

use super::invocation::Invocation;

/// The variable that makes glibc overwrite all memory that is freed or newly given out. Small blocks escape that while
/// they lie in the cache of a thread, so the cache is turned off.
pub const POISON: (&str, &str) = ("GLIBC_TUNABLES", "glibc.malloc.perturb=90:glibc.malloc.tcache_count=0");

pub fn poisoned(invocation: Invocation) -> Invocation {
    let (name, value) = POISON;
    invocation.with_variable(name, value)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HeapFill {
    /// New and freed memory holds bytes that make no valid pointer.
    Junk,
    /// New memory holds zeros.
    Zeros,
    Untouched,
}

impl HeapFill {
    /// The fill for a rerun, counted from 0. The fills take turns.
    pub fn of_rerun(number: usize) -> Self {
        const TURNS: [HeapFill; 3] = [HeapFill::Junk, HeapFill::Zeros, HeapFill::Untouched];
        TURNS[number % TURNS.len()]
    }

    /// Sets the variables that jemalloc and glibc read. cicc has jemalloc built in from CUDA 12.4 on.
    pub fn applied_to(self, invocation: Invocation) -> Invocation {
        // glibc fills freed memory with this byte, and new memory with its complement.
        let (jemalloc_option, glibc_byte) = match self {
            Self::Junk => ("junk:true", "90"),
            Self::Zeros => ("zero:true", "255"),
            Self::Untouched => return invocation,
        };
        invocation.with_variable("MALLOC_CONF", jemalloc_option).with_variable("MALLOC_PERTURB_", glibc_byte)
    }
}
