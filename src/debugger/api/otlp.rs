//! OTLP over HTTP. Every answer, a refusal too, is in the encoding of its request.

use super::Call;
use crate::debugger::http::{Body, Request, Response};
use crate::debugger::intake::{Encoding, receive_spans};
use crate::debugger::problem::{Problem, Result};
use crate::log;
use crate::otlp::proto::collector::trace::v1::{ExportTracePartialSuccess, ExportTraceServiceResponse};
use prost::Message;
use serde_json::json;

const NOT_KEPT: &str = "metrics and logs are acknowledged and not kept; the debugger stores only traces";

/// `google.rpc.Status`
#[derive(Message)]
struct RefusalBody {
    #[prost(int32, tag = "1")]
    code: i32,
    #[prost(string, tag = "2")]
    message: String,
}

pub fn traces<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let encoding = encoding(call.request)?;
    let rejected = receive_spans(call.store, call.request.body(), encoding)?;
    Ok(accepted(encoding, "rejectedSpans", rejected.count(), rejected.message()))
}

pub fn metrics<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    log::once("discarded", NOT_KEPT);
    let encoding = encoding(call.request)?;
    let rejected = encoding.discard_metrics(call.request.body())?;
    Ok(accepted(encoding, "rejectedDataPoints", rejected.count(), rejected.message()))
}

pub fn logs<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    log::once("discarded", NOT_KEPT);
    let encoding = encoding(call.request)?;
    let rejected = encoding.discard_logs(call.request.body())?;
    Ok(accepted(encoding, "rejectedLogRecords", rejected.count(), rejected.message()))
}

pub fn is_otlp(request: &Request) -> bool {
    request.path().starts_with("/v1/")
}

/// A problem as a `RefusalBody`. In JSON it also has the `detail` that every other route's refusal has.
pub fn refusal(request: &Request, problem: Problem) -> Response<'static> {
    // These are the statuses that an exporter knows to retry, and not to.
    let status = match problem.status {
        507 => 503,
        422 => 400,
        other => other,
    };
    let (code, message) = (rpc_code(status), problem.detail);
    let response = match encoding(request) {
        Ok(Encoding::Protobuf) => protobuf(status, &RefusalBody { code, message }),
        _ => Response::json(status, json!({"code": code, "message": message, "detail": message})),
    };
    response.with_headers_of_status()
}

/// The `google.rpc.Code` that goes with an HTTP status.
fn rpc_code(status: u16) -> i32 {
    match status {
        401 => 16,       // UNAUTHENTICATED
        403 => 7,        // PERMISSION_DENIED
        404 | 405 => 12, // UNIMPLEMENTED
        408 => 4,        // DEADLINE_EXCEEDED
        413 => 8,        // RESOURCE_EXHAUSTED
        503 => 14,       // UNAVAILABLE
        500.. => 13,     // INTERNAL
        _ => 3,          // INVALID_ARGUMENT
    }
}

fn encoding(request: &Request) -> Result<Encoding> {
    let content_type = request.header("content-type").unwrap_or_default();
    let media_type = content_type.split(';').next().unwrap_or_default();
    match &*media_type.trim().to_ascii_lowercase() {
        "application/x-protobuf" | "application/protobuf" => Ok(Encoding::Protobuf),
        "application/json" => Ok(Encoding::Json),
        _ => Err(Problem::new(415, "Content-Type: it must be application/x-protobuf or application/json")),
    }
}

/// The responses of the three signals differ only in the name that the count has in JSON.
fn accepted(encoding: Encoding, count_name: &str, rejected: u64, error_message: String) -> Response<'static> {
    match encoding {
        Encoding::Json if rejected == 0 => Response::json(200, "{}"),
        Encoding::Json => {
            let partial_success = json!({count_name: rejected.to_string(), "errorMessage": error_message});
            Response::json(200, json!({"partialSuccess": partial_success}))
        }
        Encoding::Protobuf => {
            let partial_success = ExportTracePartialSuccess { rejected_spans: rejected as i64, error_message };
            protobuf(200, &ExportTraceServiceResponse { partial_success: (rejected > 0).then_some(partial_success) })
        }
    }
}

fn protobuf(status: u16, message: &impl Message) -> Response<'static> {
    let body = Body::Bytes(message.encode_to_vec());
    Response { status, content_type: "application/x-protobuf", headers: String::new(), body }
}
