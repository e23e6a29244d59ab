//! What `acpscope setup` changes in an editor's settings: text in, and the new text out.
//!
//! Each edit has an exact inverse, and a wrapped command carries a mark that says how to take it back. So undoing needs
//! nothing but the file.

mod acpx;
mod agent_entry;
mod command;
mod editor;
mod jetbrains;
mod jsonc;
mod listing;
pub mod paste;
mod plan;
pub mod registry;
mod undo;
mod vscode;
mod words;
mod wrap;
mod zed;

pub use editor::Editor;
pub use listing::{ListedAgent, list_agents};
pub use plan::{AgentChoice, AgentDecision, AgentPlan, EarlierOptions, SettingsPlan, WrapRequest};
pub use undo::plan_undo;
pub use words::{LAUNCHER, MARK, PROXY, WrappedBy, shell_line};
pub use wrap::plan_wrap;
