//! What collectors answer.

use super::proto::collector::trace::v1::ExportTraceServiceResponse;
use super::transport::Receipt;
use crate::wire::{self, Json};
use prost::Message;

/// `google.rpc.Status`, as far as we read it.
#[derive(Message)]
pub struct RpcStatus {
    #[prost(string, tag = "2")]
    pub message: String,
    #[cfg(feature = "grpc")]
    #[prost(message, repeated, tag = "3")]
    pub details: Vec<super::grpc::Any>,
}

/// Reads `partial_success`, which has the same shape for both signals. A body that says nothing is a full success.
pub fn receipt(body: &[u8]) -> Receipt {
    let text = wire::decode(body);
    if let Some(json) = Json::parse(&text) {
        let partial = json.get("partialSuccess");
        let count = partial.get("rejectedSpans").or(partial.get("rejectedDataPoints"));
        let rejected = count.count().or_else(|| count.str()?.parse().ok()).unwrap_or(0);
        return Receipt { rejected, message: partial.get("errorMessage").str().unwrap_or_default().into_owned() };
    }
    let partial =
        ExportTraceServiceResponse::decode(body).ok().and_then(|reply| reply.partial_success).unwrap_or_default();
    Receipt { rejected: partial.rejected_spans.try_into().unwrap_or(0), message: partial.error_message }
}

/// An error's body should be a `RpcStatus`, but may be JSON or plain text.
pub fn complaint(body: &[u8], is_protobuf: bool) -> String {
    let text = wire::decode(body);
    let in_json = || Json::parse(&text).and_then(|json| json.get("message").or(json.get("detail")).str());
    let in_status = is_protobuf.then(|| RpcStatus::decode(body).ok()).flatten().map(|status| status.message);
    in_status.unwrap_or_else(|| in_json().unwrap_or(text.clone()).into_owned())
}
