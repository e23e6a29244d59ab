//! W3C trace context, from `_meta` or the environment.

use crate::wire::{Json, from_hex, to_hex};

/// The W3C limit, past which a `tracestate` may be dropped.
const MAX_STATE: usize = 512;

#[derive(Clone, Debug, PartialEq)]
pub struct TraceParent {
    pub trace_id: [u8; 16],
    pub span_id: [u8; 8],
    pub sampled: bool,
    pub state: String,
}

impl TraceParent {
    pub fn parse(header: &str, state: &str) -> Option<TraceParent> {
        let mut fields = header.trim_ascii().split('-');
        let [version] = from_hex(fields.next()?)?;
        let (trace_id, span_id) = (from_hex(fields.next()?)?, from_hex(fields.next()?)?);
        let [flags] = from_hex(fields.next()?)?;
        let well_formed = version != 0xff && (version > 0 || fields.next().is_none());
        let state = if state.len() <= MAX_STATE { state.to_owned() } else { String::new() };
        (well_formed && trace_id != [0; 16] && span_id != [0; 8]).then_some(TraceParent {
            trace_id,
            span_id,
            sampled: flags & 1 == 1,
            state,
        })
    }

    pub fn from_meta(meta: Json) -> Option<TraceParent> {
        TraceParent::parse(&meta.get("traceparent").str()?, &meta.get("tracestate").str().unwrap_or_default())
    }

    pub fn header(&self) -> String {
        format!("00-{}-{}-0{}", to_hex(&self.trace_id), to_hex(&self.span_id), u8::from(self.sampled))
    }
}
