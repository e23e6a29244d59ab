//! Where the money and time went, across sessions. All is summed from the store's rows of turns, so no session is loaded.

mod advice;
mod calendar;
mod groups;
mod overview;
mod selection;
mod sums;

pub use calendar::{Calendar, TIME_FORMS};
pub use groups::{Grouping, StatsRow, StatsTable, stats_table};
pub use overview::overview;
pub use selection::StatsFilter;
pub use sums::StatsFigures;
