//! OTLP/gRPC: one unary call at a time.

use super::http2::{Duplex, Http2Connection, Http2Response};
use super::settings::Collector;
use super::transport::{FailureKind, MAX_REPLY, Receipt, Transport, Trouble};
use super::{Signal, USER_AGENT, reply};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::percent_decode;
use prost::Message;
use ringline_h2::HeaderField;
use std::cell::Cell;
use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::rc::Rc;
use std::time::{Duration, Instant};

pub struct Grpc {
    signal: Signal,
    collector: Collector,
    #[cfg(feature = "tls")]
    tls: Option<std::sync::Arc<rustls::ClientConfig>>,
    connection: Option<Http2Connection>,
    /// When the present call must be over.
    deadline: Rc<Cell<Instant>>,
}

/// A socket that keeps the deadline however many reads and writes the layers above it make.
struct Socket {
    tcp: TcpStream,
    deadline: Rc<Cell<Instant>>,
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.tcp.set_read_timeout(Some(time_left(self.deadline.get())?))?;
        self.tcp.read(buffer)
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.tcp.set_write_timeout(Some(time_left(self.deadline.get())?))?;
        self.tcp.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.tcp.flush()
    }
}

impl Grpc {
    pub fn new(signal: Signal, collector: &Collector) -> Result<Grpc, Trouble> {
        Ok(Grpc {
            signal,
            collector: collector.clone(),
            #[cfg(feature = "tls")]
            tls: collector.endpoint.is_tls().then(|| super::tls::for_grpc(collector)).transpose()?,
            connection: None,
            deadline: Rc::new(Cell::new(Instant::now())),
        })
    }

    fn connect(&self) -> io::Result<Box<dyn Duplex>> {
        let endpoint = &self.collector.endpoint;
        let addresses: Vec<_> = (endpoint.host(), endpoint.port()).to_socket_addrs()?.collect();
        let mut socket = Err(io::Error::other("the host has no address"));
        for (nth, address) in addresses.iter().enumerate() {
            let ways_left = (addresses.len() - nth) as u32;
            socket =
                socket.or_else(|_| TcpStream::connect_timeout(address, time_left(self.deadline.get())? / ways_left));
        }
        let socket = Socket { tcp: socket?, deadline: self.deadline.clone() };
        socket.tcp.set_nodelay(true)?;
        #[cfg(feature = "tls")]
        if let Some(config) = &self.tls {
            let name = endpoint.host().to_owned().try_into().map_err(io::Error::other)?;
            let tls = rustls::ClientConnection::new(config.clone(), name).map_err(io::Error::other)?;
            return Ok(Box::new(rustls::StreamOwned::new(tls, socket)));
        }
        Ok(Box::new(socket))
    }

    fn open(&self) -> Result<Http2Connection, Trouble> {
        Http2Connection::open(self.connect().map_err(|error| Trouble::of_io(&error))?)
    }

    fn headers(&self) -> Vec<HeaderField> {
        let Collector { endpoint, timeout, gzip, headers, .. } = &self.collector;
        let service = if self.signal == Signal::Traces { "trace.v1.TraceService" } else { "metrics.v1.MetricsService" };
        let mut fields = vec![
            HeaderField::new(":method", "POST"),
            HeaderField::new(":scheme", if endpoint.is_tls() { "https" } else { "http" }),
            HeaderField::new(":path", format!("/opentelemetry.proto.collector.{service}/Export")),
            HeaderField::new(":authority", endpoint.authority()),
            HeaderField::new("te", "trailers"),
            HeaderField::new("grpc-timeout", format!("{}m", timeout.as_millis().min(99_999_999))),
            HeaderField::new("content-type", "application/grpc"),
            HeaderField::new("grpc-accept-encoding", "gzip"),
        ];
        let has_own_agent = headers.iter().any(|(name, _)| name == "user-agent");
        fields.extend((!has_own_agent).then(|| HeaderField::new("user-agent", USER_AGENT)));
        fields.extend(gzip.then(|| HeaderField::new("grpc-encoding", "gzip")));
        let reserved = |name: &str| {
            let hop_by_hop =
                ["te", "host", "connection", "keep-alive", "transfer-encoding", "upgrade", "proxy-connection"];
            name.starts_with("grpc-") || name.starts_with("content-") || hop_by_hop.contains(&name)
        };
        fields.extend(
            headers.iter().filter(|(name, _)| !reserved(name)).map(|(name, value)| HeaderField::new(&**name, &**value)),
        );
        fields
    }

    fn exchange(&mut self, message: &[u8]) -> Result<Http2Response, Trouble> {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => self.open()?,
        };
        let answer = connection.request(&self.headers(), message)?;
        self.connection = connection.reusable.then_some(connection);
        Ok(answer)
    }
}

impl Transport for Grpc {
    fn send(&mut self, request: Vec<u8>) -> Result<Receipt, Trouble> {
        let body = self.collector.compress(request)?;
        let message = [&[u8::from(self.collector.gzip)][..], &(body.len() as u32).to_be_bytes(), &body].concat();
        let reused = self.connection.is_some();
        self.deadline.set(Instant::now() + self.collector.timeout);
        let answer = match self.exchange(&message) {
            // A server closes an idle connection as a matter of course, which is no trouble to report.
            Err(Trouble { cause: FailureKind::Passing(_), .. }) if reused => self.exchange(&message),
            answer => answer,
        };
        answer.and_then(|answer| answer.verdict(self.signal)).map_err(|trouble| {
            // The server keeps our deadline too, and its timer may wake before ours.
            let is_late = trouble.cause == FailureKind::Passing(None) && time_left(self.deadline.get()).is_err();
            if is_late { Trouble::timed_out() } else { trouble }
        })
    }
}

impl Http2Response {
    pub fn verdict(&self, signal: Signal) -> Result<Receipt, Trouble> {
        let number = |name| std::str::from_utf8(self.field(name)?).ok()?.parse::<usize>().ok();
        let Some(code) = number("grpc-status") else {
            let status = number(":status").unwrap_or(0);
            let cause =
                if matches!(status, 429 | 502 | 503 | 504) { FailureKind::Passing(None) } else { FailureKind::Final };
            return Err(Trouble::new(
                cause,
                format!("it answered HTTP {status} with no gRPC status. If it is OTLP/HTTP, pass --otlp-protocol http"),
            ));
        };
        let (cause, advice) = match code {
            0 => return Ok(reply::receipt(&self.message())),
            1 | 4 | 10 | 11 | 14 | 15 => (FailureKind::Passing(self.retry_delay()), ""),
            8 => match self.retry_delay() {
                None => (FailureKind::Final, ". If the batch was too large, lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE"),
                delay => (FailureKind::Passing(delay), ""),
            },
            7 | 16 => (FailureKind::Final, ". Check the credentials in OTEL_EXPORTER_OTLP_HEADERS"),
            12 if signal == Signal::Metrics => {
                (FailureKind::Final, " to metrics. If it takes only traces, set OTEL_METRICS_EXPORTER=none")
            }
            12 => (FailureKind::Final, ". If it cannot inflate gzip, set OTEL_EXPORTER_OTLP_COMPRESSION=none"),
            _ => (FailureKind::Final, ""),
        };
        let quote = percent_decode(self.field("grpc-message").unwrap_or_default()).decode_utf8_lossy().into_owned();
        Err(Trouble {
            cause,
            message: format!("it answered gRPC status {code} ({}){advice}", STATUSES.get(code).unwrap_or(&"UNKNOWN")),
            quote,
        })
    }

    fn message(&self) -> Vec<u8> {
        let message = self.body.get(5..).unwrap_or_default();
        if self.body.first() != Some(&1) {
            return message.to_vec();
        }
        let mut inflated = Vec::new();
        let _ = flate2::read::GzDecoder::new(message).take(MAX_REPLY).read_to_end(&mut inflated);
        inflated
    }

    fn retry_delay(&self) -> Option<Duration> {
        let encoded = std::str::from_utf8(self.field("grpc-status-details-bin")?).ok()?.trim_end_matches('=');
        let status = reply::RpcStatus::decode(&BASE64_STANDARD_NO_PAD.decode(encoded).ok()?[..]).ok()?;
        let detail = status.details.iter().find(|detail| detail.type_url.ends_with("/google.rpc.RetryInfo"))?;
        let delay = RetryInfo::decode(&detail.value[..]).ok()?.delay.unwrap_or_default();
        Some(Duration::from_secs(delay.seconds.into()) + Duration::from_nanos(delay.nanos.into()))
    }
}

fn time_left(deadline: Instant) -> io::Result<Duration> {
    Some(deadline.saturating_duration_since(Instant::now()))
        .filter(|left| left.as_millis() > 0)
        .ok_or(io::ErrorKind::TimedOut.into())
}

const STATUSES: [&str; 17] = [
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
];

/// `google.protobuf.Any`.
#[derive(Message)]
pub struct Any {
    #[prost(string, tag = "1")]
    type_url: String,
    #[prost(bytes = "vec", tag = "2")]
    value: Vec<u8>,
}

#[derive(Message)]
struct RetryInfo {
    #[prost(message, optional, tag = "1")]
    delay: Option<Delay>,
}

#[derive(Message)]
struct Delay {
    #[prost(uint32, tag = "1")]
    seconds: u32,
    #[prost(uint32, tag = "2")]
    nanos: u32,
}
