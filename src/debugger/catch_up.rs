//! Brings the store up to date for a command that has no server. It may run beside one.

use super::intake::{Depth, FollowedFolder, read_agent_history};
use super::problem::Result;
use super::store::Store;
use super::upkeep::total_turns_once;
use crate::agent_log::LogPlaces;
use std::path::PathBuf;

#[derive(Clone)]
pub struct LocalSources {
    /// An absolute path, since the database keeps the tapes' paths.
    pub tape_folder: PathBuf,
    pub agent_logs: LogPlaces,
    /// How much to store of the sessions that are only in the agents' own logs.
    pub history: Option<Depth>,
}

/// Each run goes on from where the last one stopped.
pub struct CatchUp<'a> {
    store: &'a Store,
    sources: &'a LocalSources,
    tapes: FollowedFolder<'a>,
}

impl<'a> CatchUp<'a> {
    pub fn new(store: &'a Store, sources: &'a LocalSources) -> CatchUp<'a> {
        CatchUp { store, sources, tapes: FollowedFolder::new(store, &sources.agent_logs) }
    }

    /// `progress` is told what is being done, and how many of how many are done.
    pub fn run(&mut self, progress: &mut dyn FnMut(&str, usize, usize)) -> Result<()> {
        let LocalSources { tape_folder, agent_logs, history } = self.sources;
        self.tapes.read_what_is_new(tape_folder, &mut |done, all| progress("Reading tapes", done, all))?;
        if let Some(depth) = *history {
            let mut progress = |done, all| progress("Reading the agents' logs", done, all);
            read_agent_history(agent_logs, depth, self.store, &mut progress)?;
        }
        total_turns_once(self.store, &mut |done, all| progress("Totalling sessions", done, all))
    }
}
