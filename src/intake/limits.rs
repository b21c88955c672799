//! How large and how deep an input may be. `docs/limits.md` states the same figures.

use std::fs::File;
use std::io::{self, Read};

use crate::lang::{self, Language, Unit, fortran};
use crate::problem::Problem;

/// The limit for a source, and for its preprocessed text.
pub(super) const MAX_UNIT_BYTES: u64 = 256 << 20;
/// The limit for a log or a compile database. It is higher, since those tell of a whole build.
const MAX_RECORD_BYTES: u64 = 1 << 30;
const MAX_NESTING: usize = 5000;

/// Refuses a text that is too large. `name` says which source or preprocessed text it is.
pub fn check_size(name: &str, bytes: u64) -> Result<(), Problem> {
    if bytes <= MAX_UNIT_BYTES {
        return Ok(());
    }
    Err(Problem::unusable(
        format!("{name} is {} MiB, and the limit is {} MiB", bytes.div_ceil(1 << 20), MAX_UNIT_BYTES >> 20),
        "take out generated tables or embedded data that the failure does not need, and try again",
    ))
}

/// Refuses a unit whose brackets, or whose Fortran constructs, nest too deeply to be reduced.
pub fn check_nesting(name: &str, unit: &Unit) -> Result<(), Problem> {
    const TOKENS_SHOWN: usize = 12;
    const CHARACTERS_SHOWN: usize = 100;

    let Some(position) = first_too_deep(unit) else { return Ok(()) };
    let text_before = lang::spell(&unit.tokens[position.saturating_sub(TOKENS_SHOWN)..position]);
    let problem = Problem::unusable(
        format!("{name} nests more than {MAX_NESTING} levels deep, which is the limit"),
        "the depth itself may be the trigger: pass --no-reduce to bundle the file as it is",
    );
    Err(problem.with("near", text_before.chars().take(CHARACTERS_SHOWN).collect::<String>()))
}

/// Reads a log or a compile database, unless it is too large.
pub fn read_record(file: &File) -> io::Result<Vec<u8>> {
    let too_large = || {
        let reason = format!("it is larger than the limit of {} GiB", MAX_RECORD_BYTES >> 30);
        io::Error::new(io::ErrorKind::FileTooLarge, reason)
    };
    let stated_length = file.metadata()?.len();
    if stated_length > MAX_RECORD_BYTES {
        return Err(too_large());
    }
    // A pipe or a device states no length, and may have no end.
    let mut bytes = Vec::with_capacity(stated_length as usize);
    file.take(MAX_RECORD_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_RECORD_BYTES {
        return Err(too_large());
    }
    Ok(bytes)
}

/// The position of a token that lies deeper than the limit.
fn first_too_deep(unit: &Unit) -> Option<usize> {
    let in_brackets = (0..unit.len()).find(|&position| unit.depth(position) > MAX_NESTING);
    if in_brackets.is_some() || unit.language != Language::Fortran {
        return in_brackets;
    }
    let constructs = fortran::Outline::new(unit).nodes;
    constructs.iter().find(|construct| construct.depth > MAX_NESTING).map(|construct| construct.start)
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
