//! Reads from a tool's message which memory is too small, and by how much.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// A memory of the GPU, by its name in CUDA.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemorySpace {
    Shared,
    Constant,
    Local,
}

/// What a kernel or a whole program needs of one memory, in bytes.
#[derive(Debug, PartialEq)]
pub struct Demand {
    pub space: MemorySpace,
    /// `None` for a limit on all the code together.
    pub kernel: Option<String>,
    pub needed: u64,
    pub limit: u64,
}

impl Demand {
    /// A tool prints one message for each kernel that is over the limit. This reads the first.
    pub fn first_in(output: &str) -> Option<Self> {
        messages(output).find_map(|message| read(&message))
    }

    /// The most bytes that any message of `output` says are needed.
    pub fn most_bytes_in(output: &str) -> Option<u64> {
        messages(output).filter_map(|message| read(&message)).map(|demand| demand.needed).max()
    }
}

fn messages(output: &str) -> impl Iterator<Item = Captures<'_>> {
    static OF_NVIDIA: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(concat!(
            r"(?:Entry function '(?<kernel>[^'\n]*)'|File) uses too much (?:global )?(?<space>shared|constant|local) data ",
            r"\((?:bank \d+, )?(?<needed>0x[0-9a-f]+) bytes(?: \+ (?<system>0x[0-9a-f]+) bytes system)?, ",
            r"(?<limit>0x[0-9a-f]+) max\)",
        ))
        .expect("valid")
    });
    static OF_AMD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(concat!(
            r"(?<space>local memory|stack frame size) \((?<needed>\d+)\) exceeds limit \((?<limit>\d+)\) ",
            r"in (?:function )?'(?<kernel>[^'\n]*)'",
        ))
        .expect("valid")
    });
    OF_NVIDIA.captures_iter(output).chain(OF_AMD.captures_iter(output))
}

fn read(found: &Captures) -> Option<Demand> {
    let space = match &found["space"] {
        // What AMD calls local memory, CUDA and HIP call shared.
        "shared" | "local memory" => MemorySpace::Shared,
        "constant" => MemorySpace::Constant,
        _ => MemorySpace::Local,
    };
    Some(Demand {
        space,
        kernel: found.name("kernel").map(|kernel| kernel.as_str().to_owned()),
        needed: number(found, "needed")?.saturating_add(number(found, "system").unwrap_or(0)),
        limit: number(found, "limit")?,
    })
}

fn number(found: &Captures, group: &str) -> Option<u64> {
    let digits = found.name(group)?.as_str();
    match digits.strip_prefix("0x") {
        Some(hexadecimal) => u64::from_str_radix(hexadecimal, 16).ok(),
        None => digits.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_messages_of_both_vendors() {
        let read = |message: &str| {
            Demand::first_in(message).map(|demand| (demand.space, demand.needed, demand.limit))
        };
        assert_eq!(
            read("File uses too much global constant data (0x13880 bytes, 0x10000 max)"),
            Some((MemorySpace::Constant, 80_000, 65_536))
        );
        assert_eq!(
            read("Entry function 'k' uses too much local data (0x100 bytes + 0x10 bytes system, 0x80 max)"),
            Some((MemorySpace::Local, 272, 128))
        );
        assert_eq!(
            read("error: local memory (72000) exceeds limit (65536) in 'k(float*, int)'"),
            Some((MemorySpace::Shared, 72_000, 65_536))
        );
        assert_eq!(read("error: scalar registers (110) exceeds limit (102) in 'k'"), None);
    }

    #[test]
    fn the_first_kernel_need_not_be_the_one_that_needs_most() {
        let output = "Entry function 'a' uses too much shared data (0xd000 bytes, 0xc000 max)\n\
                      Entry function 'b' uses too much shared data (0xe000 bytes, 0xc000 max)";
        assert_eq!(Demand::first_in(output).unwrap().kernel.unwrap(), "a");
        assert_eq!(Demand::most_bytes_in(output), Some(0xe000));
    }
}
