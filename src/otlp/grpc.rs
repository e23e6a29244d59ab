//! OTLP/gRPC: one unary call at a time over a blocking socket. `ringline-h2` does the frames and HPACK, with no I/O.

use super::settings::Collector;
use super::transport::{Cause, MAX_REPLY, Receipt, Transport, Trouble};
use super::{Signal, USER_AGENT, reply};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::percent_decode;
use prost::Message;
use ringline_h2::{ErrorCode, H2Connection, H2Error, H2Event, HeaderField, Settings};
use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

const FRAME: usize = 16_384;

pub struct Grpc {
    signal: Signal,
    collector: Collector,
    #[cfg(feature = "tls")]
    tls: Option<std::sync::Arc<rustls::ClientConfig>>,
    connection: Option<Connection>,
}

struct Connection {
    /// A second handle on the socket, to set timeouts under TLS.
    socket: TcpStream,
    stream: Box<dyn Duplex>,
    h2: H2Connection,
}

pub trait Duplex: Read + Write {}

impl<T: Read + Write> Duplex for T {}

#[derive(Default)]
pub struct Answer {
    /// The headers and then the trailers.
    fields: Vec<HeaderField>,
    body: Vec<u8>,
    /// The connection must not be used again.
    last: bool,
}

impl Grpc {
    pub fn new(signal: Signal, collector: &Collector) -> Result<Grpc, Trouble> {
        Ok(Grpc {
            signal,
            collector: collector.clone(),
            #[cfg(feature = "tls")]
            tls: collector.endpoint.is_tls().then(|| super::tls::for_grpc(collector)).transpose()?,
            connection: None,
        })
    }

    fn connect(&self, deadline: Instant) -> io::Result<Connection> {
        let endpoint = &self.collector.endpoint;
        let addresses: Vec<_> = (endpoint.host(), endpoint.port()).to_socket_addrs()?.collect();
        let mut socket = Err(io::Error::other("the host has no address"));
        for (nth, address) in addresses.iter().enumerate() {
            let share = time_left(deadline)? / (addresses.len() - nth) as u32;
            socket = socket.or_else(|_| TcpStream::connect_timeout(address, share));
        }
        let socket = socket?;
        socket.set_nodelay(true)?;
        let stream: Box<dyn Duplex> = Box::new(socket.try_clone()?);
        #[cfg(feature = "tls")]
        let stream: Box<dyn Duplex> = match &self.tls {
            Some(config) => {
                let name = endpoint.host().to_owned().try_into().map_err(io::Error::other)?;
                Box::new(rustls::StreamOwned::new(
                    rustls::ClientConnection::new(config.clone(), name).map_err(io::Error::other)?,
                    stream,
                ))
            }
            None => stream,
        };
        Ok(Connection { socket, stream, h2: H2Connection::new(Settings::client_default()) })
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
            HeaderField::new("user-agent", USER_AGENT),
        ];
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

    fn exchange(&mut self, message: &[u8], deadline: Instant) -> Result<Answer, Trouble> {
        let mut connection = self
            .connection
            .take()
            .map_or_else(|| self.connect(deadline), Ok)
            .map_err(|error| Trouble::of_io(&error))?;
        let Connection { socket, stream, h2 } = &mut connection;
        let keep_time = || {
            let left = Some(time_left(deadline)?);
            socket.set_read_timeout(left).and(socket.set_write_timeout(left))
        };
        let answer = call(h2, stream, &self.headers(), message, &keep_time)?;
        self.connection = Some(connection).filter(|_| !answer.last);
        Ok(answer)
    }
}

impl Transport for Grpc {
    fn send(&mut self, request: Vec<u8>) -> Result<Receipt, Trouble> {
        let body = self.collector.compress(request)?;
        let message = [&[u8::from(self.collector.gzip)][..], &(body.len() as u32).to_be_bytes(), &body].concat();
        let (deadline, reused) = (Instant::now() + self.collector.timeout, self.connection.is_some());
        match self.exchange(&message, deadline) {
            // A server closes an idle connection as a matter of course, which is no trouble to report.
            Err(Trouble { cause: Cause::Passing(_), .. }) if reused => self.exchange(&message, deadline),
            answer => answer,
        }?
        .verdict(self.signal)
    }
}

/// Sends one request within the peer's flow-control windows, and reads until its stream ends.
pub fn call(
    h2: &mut H2Connection,
    stream: &mut dyn Duplex,
    headers: &[HeaderField],
    mut unsent: &[u8],
    keep_time: &dyn Fn() -> io::Result<()>,
) -> Result<Answer, Trouble> {
    let (mut answer, mut id, mut buffer) = (Answer::default(), None, vec![0; FRAME]);
    loop {
        // A new connection takes requests only once the server's settings have come.
        id = id.or_else(|| h2.send_request(headers, false).ok());
        let mut size = FRAME.min(unsent.len());
        while let Some(id) = id.filter(|_| size > 0) {
            // The library does not tell the window's size, so it is found by halving.
            match h2.send_data(id, &unsent[..size], size == unsent.len()) {
                Ok(()) => unsent = &unsent[size..],
                Err(H2Error::FlowControlError) => size /= 2,
                Err(_) => break,
            }
            size = size.min(unsent.len());
        }
        let mut transfer = || {
            for piece in h2.take_pending_send().chunks(4 * FRAME) {
                keep_time().and_then(|()| stream.write_all(piece))?;
            }
            stream.flush().and_then(|()| keep_time()).and_then(|()| stream.read(&mut buffer))
        };
        let received = match transfer() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Ok(0) => return Err(Trouble::of_io(&io::ErrorKind::UnexpectedEof.into())),
            length => &buffer[..length.map_err(|error| Trouble::of_io(&error))?],
        };
        if id.is_none() && received.starts_with(b"HTTP/1") {
            return Err(Trouble::new(Cause::Unreachable, "it speaks HTTP/1, not gRPC. Pass --otlp-protocol http"));
        }
        let fault = h2.recv(received).err();
        let mut ended = false;
        while let Some(event) = h2.poll_event() {
            ended |= answer.take(event, id, ended)?;
        }
        if ended {
            // A stream that was answered early is still half open.
            answer.last |= !unsent.is_empty() || fault.is_some() || stream.write_all(&h2.take_pending_send()).is_err();
            return Ok(answer);
        }
        fault.map_or(Ok(()), |fault| Err(not_http2(&fault)))?;
    }
}

impl Answer {
    /// Returns whether the event ends the stream `id`.
    fn take(&mut self, event: H2Event, id: Option<u32>, ended: bool) -> Result<bool, Trouble> {
        let again = |message: &str| Err(Trouble::new(Cause::Passing(None), message));
        match event {
            H2Event::GoAway { last_stream_id, .. } if ended || id.is_some_and(|id| id <= last_stream_id) => {
                self.last = true
            }
            H2Event::GoAway { .. } => return again("it is shutting the connection down"),
            _ if ended => {}
            H2Event::Response { stream_id, headers, end_stream } if Some(stream_id) == id => {
                self.fields = headers;
                return Ok(end_stream);
            }
            H2Event::Data { stream_id, data, end_stream } if Some(stream_id) == id => {
                self.body.extend(data);
                return if self.body.len() as u64 > MAX_REPLY {
                    Err(Trouble::new(Cause::Final, "its answer is over 4 MiB"))
                } else {
                    Ok(end_stream)
                };
            }
            H2Event::Trailers { stream_id, headers } if Some(stream_id) == id => {
                self.fields.extend(headers);
                return Ok(true);
            }
            H2Event::StreamReset { stream_id, error_code } if Some(stream_id) == id => {
                return match error_code {
                    ErrorCode::RefusedStream | ErrorCode::Cancel => again("it did not take the call"),
                    code => Err(Trouble::new(Cause::Final, format!("it reset the call with {code:?}"))),
                };
            }
            H2Event::Error(fault) => return Err(not_http2(&fault)),
            _ => {}
        }
        Ok(false)
    }

    fn field(&self, name: &str) -> Option<&[u8]> {
        self.fields.iter().rfind(|field| field.name == name.as_bytes()).map(|field| &field.value[..])
    }

    pub fn verdict(&self, signal: Signal) -> Result<Receipt, Trouble> {
        let number = |name| std::str::from_utf8(self.field(name)?).ok()?.parse::<usize>().ok();
        let Some(code) = number("grpc-status") else {
            let status = number(":status").unwrap_or(0);
            let cause = if matches!(status, 429 | 502 | 503 | 504) { Cause::Passing(None) } else { Cause::Final };
            return Err(Trouble::new(
                cause,
                format!("it answered HTTP {status} with no gRPC status. If it is OTLP/HTTP, pass --otlp-protocol http"),
            ));
        };
        let (cause, advice) = match code {
            0 => return Ok(reply::receipt(&self.message())),
            1 | 4 | 10 | 11 | 14 | 15 => (Cause::Passing(self.retry_delay()), ""),
            8 => (self.retry_delay().map_or(Cause::Final, |delay| Cause::Passing(Some(delay))), ""),
            7 | 16 => (Cause::Final, ". Check the credentials in OTEL_EXPORTER_OTLP_HEADERS"),
            12 if signal == Signal::Metrics => {
                (Cause::Final, " to metrics. If it takes only traces, set OTEL_METRICS_EXPORTER=none")
            }
            12 => (Cause::Final, ". If it cannot inflate gzip, set OTEL_EXPORTER_OTLP_COMPRESSION=none"),
            _ => (Cause::Final, ""),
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
        let status = reply::Status::decode(&BASE64_STANDARD_NO_PAD.decode(encoded).ok()?[..]).ok()?;
        let detail = status.details.iter().find(|detail| detail.type_url.ends_with("/google.rpc.RetryInfo"))?;
        let delay = RetryInfo::decode(&detail.value[..]).ok()?.delay.unwrap_or_default();
        Some(Duration::from_secs(delay.seconds.into()) + Duration::from_nanos(delay.nanos.into()))
    }
}

fn not_http2(fault: &H2Error) -> Trouble {
    Trouble::new(
        Cause::Unreachable,
        format!("its answer is not HTTP/2 ({fault}). Check --otlp-protocol, and the scheme in --otlp-endpoint"),
    )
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
