//! How large and how deep an input may be. `docs/limits.md` states the same figures.

use std::fs::File;
use std::io::{self, Read};

use crate::lang::{Language, Unit, fortran};
use crate::problem::Problem;

const MAX_UNIT_BYTES: u64 = 256 << 20;
/// For a log or a compile database, which tell of a whole build.
const MAX_RECORD_BYTES: u64 = 1 << 30;
const MAX_NESTING: usize = 5000;

/// `name` is a source, or says which preprocessed text is meant.
pub fn check_size(name: &str, bytes: u64) -> Result<(), Problem> {
    if bytes <= MAX_UNIT_BYTES {
        return Ok(());
    }
    Err(Problem::unusable(
        format!("{name} is {} MiB, and the limit is {} MiB", bytes.div_ceil(1 << 20), MAX_UNIT_BYTES >> 20),
        "take out generated tables or embedded data that the failure does not need, and try again",
    ))
}

pub fn check_nesting(name: &str, unit: &Unit) -> Result<(), Problem> {
    let nodes =
        if unit.language == Language::Fortran { fortran::Outline::new(unit).nodes } else { Vec::new() };
    let constructs = nodes.iter().map(|node| (node.depth, node.start));
    let mut depths = (0..unit.len()).map(|at| (unit.depth(at), at)).chain(constructs);
    let Some((_, at)) = depths.find(|(depth, _)| *depth > MAX_NESTING) else { return Ok(()) };
    let near = crate::lang::spell(&unit.tokens[at.saturating_sub(12)..at]);
    let problem = Problem::unusable(
        format!("{name} nests more than {MAX_NESTING} levels deep, which is the limit"),
        "the depth itself may be the trigger: pass --no-reduce to bundle the file as it is",
    );
    Err(problem.with("near", near.chars().take(100).collect::<String>()))
}

/// Reads a log or a compile database. A pipe or a device has no length, and may have no end.
pub fn read_record(file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let stated = file.metadata()?.len();
    if stated > MAX_RECORD_BYTES
        || file.take(MAX_RECORD_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_RECORD_BYTES
    {
        let reason = format!("it is larger than the limit of {} GiB", MAX_RECORD_BYTES >> 30);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, reason));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::tokens;

    #[test]
    fn brackets_and_constructs_may_nest_up_to_the_limit() {
        for (depth, is_taken) in [(MAX_NESTING, true), (MAX_NESTING + 1, false)] {
            let nested =
                |open: &str, close: &str| format!("{}x = 1\n{}", open.repeat(depth), close.repeat(depth));
            let brackets = Unit::new(tokens(&nested("f(", ")")), Language::Cpp);
            let loops = fortran::tokens(&nested("do\n", "end do\n"), fortran::Layout::Free);
            for unit in [brackets, Unit::new(loops, Language::Fortran)] {
                assert_eq!(check_nesting("a", &unit).is_ok(), is_taken);
            }
        }
    }

    #[test]
    fn a_bracket_that_never_closes_is_no_level() {
        assert!(check_nesting("a", &Unit::new(tokens(&"(".repeat(2 * MAX_NESTING)), Language::Cpp)).is_ok());
    }
}
