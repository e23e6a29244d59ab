//! The disk's side of `acpscope setup`: where editors keep their settings and agents, and safe writes.

mod own_programs;
mod places;
mod registry_agents;
mod saved_copy;
mod search;
mod settings_file;

pub use own_programs::OwnPrograms;
pub use places::{EditorPlaces, SettingsPlace};
pub use registry_agents::{AgentLaunch, find_launch, installed_agents};
pub use saved_copy::{Original, SavedCopy};
pub use search::find_program;
pub use settings_file::{check_writable, read_settings, replace_settings};
