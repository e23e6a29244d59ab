//! An event's Markdown and diffs as data. The page builds elements from it, so recorded text is never markup.

mod diff;
mod markdown;

pub use diff::{diff_deadline, diffs, file_diff};
pub use markdown::prose;
