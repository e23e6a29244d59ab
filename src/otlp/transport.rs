//! What all transports have in common: how a request can end, and how to say so.

use super::settings::{Collector, Destination};
use super::{Protocol, Signal, file, http};
use flate2::{Compression, write::GzEncoder};
use std::io::{self, ErrorKind, Write};
use std::time::Duration;

/// The specification's limit on a reply.
pub const MAX_REPLY: u64 = 4 << 20;

pub trait Transport {
    fn send(&mut self, request: Vec<u8>) -> Result<Receipt, Trouble>;
}

/// A request was accepted, perhaps in part.
#[derive(Debug, Default, PartialEq)]
pub struct Receipt {
    pub rejected: u64,
    pub message: String,
}

#[derive(Debug)]
pub struct Trouble {
    pub cause: FailureKind,
    /// What happened and what to do about it, in words that fit after the collector's address.
    pub message: String,
    /// What the collector itself said.
    pub quote: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureKind {
    /// Nobody listens there, so it is not worth delaying our exit for.
    Unreachable,
    TimedOut,
    /// Worth another try, after this long if the collector said so.
    Passing(Option<Duration>),
    Final,
}

impl Trouble {
    pub fn new(cause: FailureKind, message: impl Into<String>) -> Trouble {
        Trouble { cause, message: message.into(), quote: String::new() }
    }

    pub fn timed_out() -> Trouble {
        Trouble::new(FailureKind::TimedOut, "it did not answer in time (OTEL_EXPORTER_OTLP_TIMEOUT, in ms)")
    }

    pub fn unreachable(reason: &dyn std::fmt::Display) -> Trouble {
        let advice =
            "Start a collector or acpscope-debugger there, name another with --otlp-endpoint, or pass --no-export";
        Trouble::new(FailureKind::Unreachable, format!("{reason}. {advice}"))
    }

    pub fn of_io(error: &io::Error) -> Trouble {
        #[cfg(feature = "tls")]
        if let Some(error) = error.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>()) {
            return super::tls::trouble(error);
        }
        match error.kind() {
            ErrorKind::TimedOut | ErrorKind::WouldBlock => Trouble::timed_out(),
            ErrorKind::ConnectionReset
            | ErrorKind::ConnectionAborted
            | ErrorKind::BrokenPipe
            | ErrorKind::UnexpectedEof => {
                let advice = "If it does so every time, check --otlp-protocol (grpc or http), the scheme (http:// or https://), and whether it wants OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE";
                Trouble::new(
                    FailureKind::Passing(None),
                    format!("it closed the connection without an answer. {advice}"),
                )
            }
            _ => Trouble::unreachable(error),
        }
    }
}

pub fn open(signal: Signal, route: &Destination) -> Result<Box<dyn Transport>, Trouble> {
    Ok(match route {
        Destination::File(path) => Box::new(file::File(path.clone())),
        #[cfg(feature = "grpc")]
        Destination::Collector(collector) if collector.protocol == Protocol::Grpc => {
            Box::new(super::grpc::Grpc::new(signal, collector)?)
        }
        Destination::Collector(collector) => Box::new(http::Http::new(signal, collector)?),
    })
}

impl Destination {
    pub fn is_json(&self) -> bool {
        !matches!(self, Destination::Collector(collector) if collector.protocol != Protocol::Json)
    }

    pub fn name(&self) -> String {
        match self {
            Destination::File(path) => path.display().to_string(),
            Destination::Collector(collector) => collector.endpoint.origin(),
        }
    }

    /// A collector's words, short and with no credential of ours echoed in them.
    pub fn quote(&self, said: &str) -> String {
        let said = said.trim_ascii();
        // Marked first and replaced afterwards, since one secret may be a part of another.
        let mut hidden = vec![false; said.len()];
        if let Destination::Collector(collector) = self {
            let uri = &collector.endpoint.0;
            let query = uri.query().unwrap_or_default().split('&');
            let query = query.map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
            let addresses = [&collector.endpoint].into_iter().chain(&collector.proxy);
            let passwords = addresses.filter_map(|address| address.login()?.rsplit(':').next());
            let headers = collector.headers.iter().flat_map(|(_, value)| [Some(&**value), value.rsplit(' ').next()]);
            for secret in headers.flatten().chain(query).chain(passwords).filter(|secret| secret.len() > 2) {
                said.match_indices(secret).for_each(|(at, _)| hidden[at..at + secret.len()].fill(true));
            }
        }
        let mut shown = String::new();
        for (at, letter) in said.char_indices() {
            if !hidden[at] {
                shown.push(letter);
            } else if at == 0 || !hidden[at - 1] {
                shown += crate::privacy::PLACEHOLDER;
            }
        }
        if shown.is_empty() { shown } else { format!(" It said: {}", crate::acp::clip(&shown)) }
    }
}

impl Collector {
    pub fn compress(&self, request: Vec<u8>) -> Result<Vec<u8>, Trouble> {
        if !self.gzip {
            return Ok(request);
        }
        // Spans repeat so much that the fastest level does nearly as well as the best.
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder
            .write_all(&request)
            .and_then(|()| encoder.finish())
            .map_err(|error| Trouble::new(FailureKind::Final, error.to_string()))
    }
}
