//! `/health`

use super::Call;
use crate::debugger::http::Response;
use crate::debugger::intake::tapes_wait_for_room;
use crate::debugger::problem::Result;
use serde_json::json;

/// A full disk is still a 200, so that a load balancer goes on passing the reads and the deletions that make room.
pub fn get<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.store.check()?;
    let is_full = call.store.is_full() || tapes_wait_for_room();
    let mut health = json!({
        "status": if is_full { "degraded" } else { "ok" },
        "database": if is_full { "disk full" } else { "connected" },
        "mode": "local",
        "engine": call.store.engine(),
        "version": env!("CARGO_PKG_VERSION"),
    });
    // A path names the server's user and its layout, and anyone may ask for this route.
    if call.may_read {
        let folder = std::path::absolute(call.tape_folder).unwrap_or_else(|_| call.tape_folder.into());
        health["tape_dir"] = json!(folder.to_string_lossy());
        health["is_default_tape_dir"] = json!(folder == crate::tape::default_folder());
    }
    Ok(Response::json(200, health))
}
