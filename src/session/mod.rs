//! The one model of a session: `Session`, `Turn` and `Step`. Every source is read into it, and every output is a view
//! of it. Findings, totals and the state at a moment are worked out here and nowhere else.

mod blame;
mod call_sizes;
mod collector;
mod compare;
mod compare_figures;
mod duplicates;
mod estimate;
mod file_change;
pub mod findings;
pub mod fingerprint;
mod from_acp;
mod inferred_calls;
mod join;
mod line_edit;
pub mod prose;
mod rankings;
pub mod repeats;
mod shell;
mod shell_words;
mod snapshot_reader;
mod state;
mod state_sweep;
mod step;
mod strip;
pub mod summary;
pub mod text;
mod time_split;
mod totals;
mod turn;
mod turn_files;
mod verdict;
mod waste;
mod whole;
mod without_content;

pub use blame::{Blame, BlamedCall};
pub use call_sizes::{Growth, SizedCall};
pub use collector::{MAX_STEPS_IN_A_TURN, TurnCollector};
pub use compare::{AlignedTurn, Difference, StepPair, TurnPart, difference_outside_turns};
pub use compare_figures::{Figure, Spread};
pub use duplicates::mark_duplicates;
pub use estimate::{Charge, Estimate};
pub use file_change::{FileChange, is_same_file};
pub use findings::{Cause, Evidence, Finding, Findings, Severity};
pub use from_acp::{AcpReader, PATH_KEYS, describe_connection_end};
pub use join::{Joiner, Nested, depth_first};
pub use line_edit::LineEdit;
pub use rankings::{Ranking, TurnRankings};
pub use snapshot_reader::{PreviousSnapshot, SnapshotDetails};
pub use state::{Change, ChangedFile, Effect, State};
pub use step::{
    ConnectionEnd, Decision, Duplicate, End, ModelCall, NoteKind, Part, Permission, Spend, Step, StepKind, StepSource,
    ToolCall, TurnDetails, UsageReport,
};
pub use strip::{Strip, StripPoint, StripRun};
pub use time_split::{Activity, Stretch};
pub use totals::{Greatest, Totals};
pub use turn::{Turn, costs_of, usage_of};
pub use turn_files::{Author, SeenChange, files_changed_in};
pub use verdict::Verdict;
pub use waste::Waste;
pub use whole::{ContextReport, Session};
