//! The routes. `openapi.json` describes them.

mod access;
mod batch;
mod call;
mod checkpoints;
mod comparison;
mod events;
mod health;
mod otlp;
mod page;
mod page_routes;
mod session_list;
mod sessions;
mod snapshots;
mod stats;
mod step_search;
mod stream;
mod tapes;
mod transfer;
mod whole_session;

pub use access::Access;
pub use events::event_view;
pub use page::page_file;
pub use tapes::wire_line;

use super::cache::SessionCache;
use super::http::{Request, Response, Service};
use super::problem::{self, Problem, Result};
use super::store::Store;
use access::Right::{self, Full, Ingest, Public};
use call::Call;
use percent_encoding::percent_decode_str;
use std::path::PathBuf;
use std::sync::Arc;

pub struct Api {
    pub store: Arc<Store>,
    pub cache: std::sync::Arc<SessionCache>,
    pub access: Access,
    pub tape_folder: PathBuf,
}

type Handler = for<'a> fn(&Call<'a, '_>) -> Result<Response<'a>>;

type Route = (&'static str, &'static str, Right, Handler);

/// `*` stands for an id. The first that fits is taken. The page's files hold nothing recorded, and ask for the key.
const ROUTES: &[Route] = &[
    ("GET", "/", Public, page::file),
    ("GET", "/page/*", Public, page::file),
    ("GET", "/page/*/*", Public, page::file),
    ("GET", "/health", Public, health::get),
    ("GET", "/api/health", Public, health::get),
    ("GET", "/openapi.json", Full, |_| Ok(Response::json(200, include_str!("openapi.json")))),
    ("POST", "/v1/traces", Ingest, otlp::traces),
    ("POST", "/v1/metrics", Ingest, otlp::metrics),
    ("POST", "/v1/logs", Ingest, otlp::logs),
    ("GET", "/api/sessions", Full, session_list::list),
    ("POST", "/api/sessions", Ingest, sessions::create),
    ("GET", "/api/stats", Full, stats::table),
    ("GET", "/api/stats/overview", Full, stats::overview),
    ("POST", "/api/import", Full, transfer::import),
    ("POST", "/api/tapes", Ingest, tapes::upload),
    ("GET", "/api/sessions/*", Full, sessions::get),
    ("PUT", "/api/sessions/*", Ingest, sessions::update),
    ("DELETE", "/api/sessions/*", Full, sessions::delete),
    ("GET", "/api/sessions/*/export", Full, transfer::export),
    ("GET", "/api/sessions/*/trace", Full, whole_session::trace),
    ("GET", "/api/sessions/*/findings", Full, whole_session::findings),
    ("GET", "/api/sessions/*/steps", Full, whole_session::steps),
    ("GET", "/api/sessions/*/overview", Full, page_routes::overview),
    ("GET", "/api/sessions/*/rows", Full, page_routes::rows),
    ("GET", "/api/sessions/*/step", Full, page_routes::step),
    ("GET", "/api/sessions/*/seek", Full, page_routes::seek),
    ("GET", "/api/sessions/*/changes", Full, snapshots::changes),
    ("GET", "/api/sessions/*/files", Full, snapshots::files),
    ("GET", "/api/sessions/*/file", Full, snapshots::file),
    ("GET", "/api/compare", Full, comparison::get),
    ("GET", "/api/sessions/*/stream", Full, stream::open),
    ("POST", "/api/traces", Ingest, batch::post),
    ("GET", "/api/traces/search", Full, events::search),
    ("GET", "/api/sessions/*/traces", Full, events::list),
    ("GET", "/api/sessions/*/tree", Full, events::tree),
    ("GET", "/api/sessions/*/traces/*", Full, events::get),
    ("GET", "/api/sessions/*/traces/*/state", Full, events::state),
    ("GET", "/api/sessions/*/traces/*/similar", Full, events::similar),
    ("GET", "/api/sessions/*/traces/*/view", Full, events::view),
    ("GET", "/api/sessions/*/traces/*/wire", Full, tapes::wire),
    ("POST", "/api/checkpoints", Ingest, checkpoints::post),
    ("GET", "/api/checkpoints/*", Full, checkpoints::get),
    ("GET", "/api/sessions/*/checkpoints", Full, checkpoints::list),
    ("GET", "/api/sessions/*/replay", Full, checkpoints::replay),
    ("POST", "/api/sessions/*/replay", Full, checkpoints::replay),
];

impl Service for Api {
    fn admit(&self, request: &Request) -> Result<()> {
        self.access.check(request, route(request).map_or(Ingest, |((_, _, right, _), _)| *right))
    }

    fn answer<'a>(&'a self, request: &Request) -> Result<Response<'a>> {
        let Some(((.., handler), ids)) = route(request) else { return self.no_route(request) };
        let may_read = self.access.right(request) == Full;
        handler(&Call {
            store: &self.store,
            cache: &self.cache,
            tape_folder: &self.tape_folder,
            request,
            ids: &ids,
            may_read,
        })
    }

    fn explain(&self, request: &Request, mut problem: Problem) -> Response<'static> {
        if problem.status >= 500 {
            problem::report(&problem.detail);
            // Our own troubles name roles, hosts and paths, so one who may not read gets none of their words.
            if self.access.right(request) != Full {
                problem.detail = "the server or its database cannot do this now; the server's log says why".into();
            }
        }
        if otlp::is_otlp(request) { otlp::refusal(request, problem) } else { Response::of_problem(problem) }
    }
}

impl Api {
    fn no_route(&self, request: &Request) -> Result<Response<'static>> {
        let fitting = ROUTES.iter().filter(|(_, pattern, ..)| ids(pattern, request.path()).is_some());
        let allowed = Vec::from_iter(fitting.map(|(method, ..)| *method)).join(", ");
        if allowed.is_empty() {
            return Err(Problem::missing("route", request.path()));
        }
        let refusal = self.explain(request, Problem::new(405, format!("this route takes {allowed}")));
        Ok(Response { headers: format!("Allow: {allowed}\r\n"), ..refusal })
    }
}

fn route(request: &Request) -> Option<(&'static Route, Vec<String>)> {
    let method = if request.method == "HEAD" { "GET" } else { &request.method };
    ROUTES.iter().filter(|(own, ..)| *own == method).find_map(|route| Some((route, ids(route.1, request.path())?)))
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
