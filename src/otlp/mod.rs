//! OTLP export: settings, encoding, batching, retries and transports. `docs/exporting.md` is its manual.

mod endpoint;
mod exporter;
mod file;
#[cfg(feature = "grpc")]
mod grpc;
mod http;
#[cfg(feature = "grpc")]
mod http2;
mod http_connection;
mod http_proxy;
mod json;
mod lane;
pub mod proto;
mod protobuf;
mod reply;
mod sampler;
mod settings;
#[cfg(feature = "tls")]
mod tls;
mod transport;
mod variables;

pub use endpoint::{Endpoint, Protocol};
pub use exporter::{Exporter, probe};
#[cfg(feature = "grpc")]
#[doc(hidden)] // For the fuzzer.
pub use http2::Http2Connection;
pub use lane::{Patience, Tally};
pub use settings::{Flags, Settings};
#[cfg(feature = "postgres")]
pub use tls::trusting as tls_trusting;

use crate::telemetry::{Attributes, Series, Span};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Signal {
    Traces,
    Metrics,
}

impl Signal {
    pub fn name(self) -> &'static str {
        match self {
            Signal::Traces => "traces",
            Signal::Metrics => "metrics",
        }
    }
}

const SCOPE: &str = "acpscope";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const USER_AGENT: &str = concat!("acpscope-otlp-rust/", env!("CARGO_PKG_VERSION"));

/// Spans and metrics are encoded one by one as they end, so that the backlog's size is known exactly.
trait Encoder: Sync {
    fn span(&self, span: &Span, limits: &settings::Limits) -> Vec<u8>;

    /// `series` are all of one instrument.
    fn metric(&self, series: &[Series], window: Window) -> Vec<u8>;

    fn request(&self, signal: Signal, resource: &Attributes, items: &[&[u8]]) -> Vec<u8>;
}

/// The time that a set of metric points covers.
#[derive(Clone, Copy)]
struct Window {
    start: u64,
    end: u64,
    /// OTLP's number: 1 is delta and 2 cumulative.
    temporality: i32,
}

/// Sampled, with whether the parent is remote known, and then that bit.
fn span_flags(span: &Span) -> u32 {
    0x101 | if span.parent_is_remote { 0x200 } else { 0 }
}

fn labels(series: &Series) -> Attributes<'_> {
    let mut attributes = Attributes(series.labels.iter().map(|(key, text)| (*key, text.as_ref().into())).collect());
    attributes.maybe("otel.metric.overflow", series.is_overflow.then_some(true));
    attributes
}
