//! The debugger's server: three ways in, one store, an API and a page. `docs/debugger.md` is its manual.

mod allowance;
mod api;
mod cache;
mod catch_up;
mod event_views;
mod events;
mod http;
mod intake;
pub mod mcp;
mod page_views;
mod problem;
mod render;
mod retention;
mod search;
mod share;
pub mod stats;
mod store;
mod upkeep;

pub use api::Access;
pub use catch_up::{CatchUp, LocalSources};
pub use intake::Depth;
pub use problem::Problem;
pub use retention::Retention;
pub use share::{ShareOptions, SharedFile, share};
#[cfg(feature = "postgres")]
pub use store::Address;
pub use store::Store;

use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Arc;

/// Follows the tapes in `tape_folder` and answers requests, for as long as the process lives.
pub fn serve(
    listener: TcpListener,
    store: Store,
    access: Access,
    retention: Retention,
    tape_folder: PathBuf,
    agent_logs: crate::agent_log::LogPlaces,
    reads_history: bool,
) -> std::io::Result<()> {
    let store = Arc::new(store);
    if reads_history {
        let (places, store) = (agent_logs.clone(), store.clone());
        std::thread::Builder::new()
            .name("history".into())
            .spawn(move || intake::follow_agent_history(&places, &store))?;
    }
    let (folder, for_tapes) = (tape_folder.clone(), store.clone());
    std::thread::Builder::new().name("tapes".into()).spawn(move || intake::follow(&folder, &agent_logs, &for_tapes))?;
    if retention != Retention::default() {
        let store = store.clone();
        std::thread::Builder::new().name("retention".into()).spawn(move || retention.enforce(&store))?;
    }
    let cache = Arc::new(cache::SessionCache::default());
    let (for_upkeep, shared_cache) = (store.clone(), cache.clone());
    std::thread::Builder::new().name("upkeep".into()).spawn(move || upkeep::run(&for_upkeep, &shared_cache))?;
    http::serve(listener, Arc::new(api::Api { store, cache, access, tape_folder }))
}
