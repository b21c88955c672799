//! Leaves the rest of a host program behind: a few lines of its arithmetic are run alone, on the values that they had.
//!
//! The numbers that matter mostly reach the guilty lines through files and containers, and no small edit can take a
//! `std::map` away. So one run records the operands of each stretch of plain arithmetic. Each stretch then becomes a
//! function that `main` calls with those values. That is one more candidate, and if none shows the difference, the
//! whole program is reduced as it is.

mod phase;
mod recording;
mod stretch;

pub use phase::run;
