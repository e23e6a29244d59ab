//! OTLP over HTTP.

use super::Call;
use crate::debugger::http::Response;
use crate::debugger::intake::{Encoding, receive_spans};
use crate::debugger::problem::{Problem, Result};
use crate::log;

pub fn traces<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let encoding = encoding(call)?;
    receive_spans(call.store, call.request.body(), encoding).map_err(|problem| match problem.status {
        // These are the statuses that an exporter knows to retry, and not to.
        507 => Problem { status: 503, ..problem },
        422 => Problem { status: 400, ..problem },
        _ => problem,
    })?;
    Ok(accepted(encoding))
}

pub fn discard<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    log::once("discarded", "metrics and logs are acknowledged and not kept; the debugger stores only traces");
    Ok(accepted(encoding(call)?))
}

fn encoding(call: &Call) -> Result<Encoding> {
    match &*call
        .request
        .header("content-type")
        .unwrap_or_default()
        .split(';')
        .next()
        .unwrap_or_default()
        .trim()
        .to_ascii_lowercase()
    {
        "application/x-protobuf" | "application/protobuf" => Ok(Encoding::Protobuf),
        "application/json" => Ok(Encoding::Json),
        _ => Err(Problem::new(415, "Content-Type: it must be application/x-protobuf or application/json")),
    }
}

fn accepted(encoding: Encoding) -> Response<'static> {
    match encoding {
        Encoding::Json => Response::json(200, "{}"),
        Encoding::Protobuf => Response { content_type: "application/x-protobuf", ..Response::json(200, "") },
    }
}
