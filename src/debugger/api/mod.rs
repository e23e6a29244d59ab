//! The routes. `openapi.json` describes them.

mod access;
mod batch;
mod call;
mod checkpoints;
mod events;
mod otlp;
mod page;
mod sessions;
mod stream;
mod tapes;

pub use access::Access;

use super::http::{Request, Response, Service};
use super::problem::{Problem, Result};
use super::store::Store;
use call::Call;
use percent_encoding::percent_decode_str;
use serde_json::json;
use std::path::PathBuf;
use std::sync::Arc;

pub struct Api {
    pub store: Arc<Store>,
    pub access: Access,
    pub tape_folder: PathBuf,
}

type Handler = for<'a> fn(&Call<'a, '_>) -> Result<Response<'a>>;

/// `*` stands for an id. The first that fits is taken.
const ROUTES: &[(&str, &str, Handler)] = &[
    ("GET", "/", page::file),
    ("GET", "/page/*", page::file),
    ("GET", "/health", health),
    ("GET", "/api/health", health),
    ("GET", "/openapi.json", |_| Ok(Response::json(200, include_str!("openapi.json")))),
    ("POST", "/v1/traces", otlp::traces),
    ("POST", "/v1/metrics", otlp::discard),
    ("POST", "/v1/logs", otlp::discard),
    ("GET", "/api/sessions", sessions::list),
    ("POST", "/api/sessions", sessions::create),
    ("POST", "/api/import", sessions::import),
    ("POST", "/api/tapes", tapes::upload),
    ("GET", "/api/sessions/*", sessions::get),
    ("PUT", "/api/sessions/*", sessions::update),
    ("DELETE", "/api/sessions/*", sessions::delete),
    ("GET", "/api/sessions/*/export", sessions::export),
    ("GET", "/api/sessions/*/trace", sessions::whole),
    ("GET", "/api/sessions/*/findings", sessions::findings),
    ("GET", "/api/sessions/*/steps", sessions::steps),
    ("GET", "/api/sessions/*/stream", stream::open),
    ("POST", "/api/traces", batch::post),
    ("GET", "/api/traces/search", events::search),
    ("GET", "/api/sessions/*/traces", events::list),
    ("GET", "/api/sessions/*/tree", events::tree),
    ("GET", "/api/sessions/*/traces/*", events::get),
    ("GET", "/api/sessions/*/traces/*/state", events::state),
    ("GET", "/api/sessions/*/traces/*/similar", events::similar),
    ("GET", "/api/sessions/*/traces/*/view", events::view),
    ("GET", "/api/sessions/*/traces/*/wire", tapes::wire),
    ("POST", "/api/checkpoints", checkpoints::post),
    ("GET", "/api/checkpoints/*", checkpoints::get),
    ("GET", "/api/sessions/*/checkpoints", checkpoints::list),
    ("GET", "/api/sessions/*/replay", checkpoints::replay),
    ("POST", "/api/sessions/*/replay", checkpoints::replay),
];

impl Service for Api {
    fn admit(&self, request: &Request) -> Result<()> {
        self.access.check(request)
    }

    fn answer<'a>(&'a self, request: &Request) -> Response<'a> {
        let path = request.path();
        let routes = Vec::from_iter(
            ROUTES.iter().filter_map(|(method, pattern, handler)| Some((*method, handler, ids(pattern, path)?))),
        );
        let method = if request.method == "HEAD" { "GET" } else { &request.method };
        match routes.iter().find(|(own, ..)| *own == method) {
            Some((_, handler, ids)) => {
                handler(&Call { store: &self.store, tape_folder: &self.tape_folder, request, ids })
                    .unwrap_or_else(|problem| problem.into())
            }
            None if routes.is_empty() => Problem::missing("route", path).into(),
            None => {
                let allowed = Vec::from_iter(routes.iter().map(|(method, ..)| *method)).join(", ");
                Response {
                    headers: format!("Allow: {allowed}\r\n"),
                    ..Problem::new(405, format!("this route takes {allowed}")).into()
                }
            }
        }
    }
}

/// What stands at each `*`, if the path fits the pattern.
fn ids(pattern: &str, path: &str) -> Option<Vec<String>> {
    let parts = || pattern.split('/').zip(path.split('/'));
    let fits = pattern.split('/').count() == path.split('/').count()
        && parts().all(|(wanted, part)| wanted == "*" || wanted == part);
    fits.then(|| {
        parts()
            .filter(|(wanted, _)| *wanted == "*")
            .map(|(_, id)| percent_decode_str(id).decode_utf8_lossy().into())
            .collect()
    })
}

fn health<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.store.read(|tx| tx.find_session(""))?;
    Ok(Response::json(
        200,
        json!({"status": "ok", "mode": "local", "database": "connected", "version": env!("CARGO_PKG_VERSION")}),
    ))
}
