//! Where a collector or an HTTP proxy listens, and what it speaks.

use super::Signal;
use std::net::IpAddr;
use ureq::http::Uri;

pub const GRPC_PORT: u16 = 4317;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Grpc,
    Protobuf,
    Json,
}

impl Protocol {
    pub fn parse(name: &str) -> Result<Protocol, String> {
        match &*name.to_ascii_lowercase() {
            "grpc" if cfg!(feature = "grpc") => Ok(Protocol::Grpc),
            "grpc" => Err("this build has no gRPC (the `grpc` feature)".into()),
            "http" | "http/protobuf" => Ok(Protocol::Protobuf),
            "http-json" | "http/json" => Ok(Protocol::Json),
            _ => Err(format!("'{name}' is not grpc, http or http-json")),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Protocol::Grpc => "grpc",
            Protocol::Protobuf => "http/protobuf",
            Protocol::Json => "http/json",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Endpoint(pub Uri);

impl Endpoint {
    /// The error does not repeat the URL, which may hold a credential.
    pub fn parse(url: &str) -> Result<Endpoint, String> {
        let uri: Uri = url.parse().map_err(|error| format!("not a URL ({error})"))?;
        let authority = uri.authority().map_or("", |authority| authority.as_str());
        let after_host = authority.rsplit(['@', ']']).next().unwrap_or_default();
        match uri.scheme_str() {
            Some("https") if !cfg!(feature = "tls") => Err("this build has no TLS (the `tls` feature)".into()),
            Some("http" | "https") if uri.host().is_none_or(str::is_empty) => Err("the URL has no host".into()),
            Some("http" | "https") if after_host.contains(':') && uri.port_u16().is_none_or(|port| port == 0) => {
                Err("the URL's port is not a number from 1 to 65535".into())
            }
            Some("http" | "https") => Ok(Endpoint(uri)),
            _ => Err("the URL must begin with http:// or https://".into()),
        }
    }

    pub fn is_tls(&self) -> bool {
        self.0.scheme_str() == Some("https")
    }

    /// Without the brackets of an IPv6 address.
    pub fn host(&self) -> &str {
        self.0.host().unwrap_or_default().trim_matches(['[', ']'])
    }

    pub fn port(&self) -> u16 {
        self.0.port_u16().unwrap_or(if self.is_tls() { 443 } else { 80 })
    }

    pub fn authority(&self) -> String {
        format!("{}:{}", self.0.host().unwrap_or_default(), self.port())
    }

    /// The `user:password` before the host, still percent-encoded.
    pub fn login(&self) -> Option<&str> {
        Some(self.0.authority()?.as_str().rsplit_once('@')?.0)
    }

    pub fn is_loopback(&self) -> bool {
        let host = self.host().to_ascii_lowercase();
        host == "localhost"
            || host.ends_with(".localhost")
            || host.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback() || ip.is_unspecified())
    }

    /// Takes this as a base URL. Its path prefix and query stay.
    pub fn for_signal(&self, signal: Signal) -> Endpoint {
        let path = self.0.path().trim_end_matches('/');
        let prefix = path.strip_suffix("/v1/traces").or(path.strip_suffix("/v1/metrics")).unwrap_or(path);
        let query = self.0.query().map(|query| format!("?{query}")).unwrap_or_default();
        let mut parts = self.0.clone().into_parts();
        parts.path_and_query = format!("{prefix}/v1/{}{query}", signal.name()).parse().ok();
        Uri::from_parts(parts).map_or_else(|_| self.clone(), Endpoint)
    }

    /// Safe to print: it has no password, path or query.
    pub fn origin(&self) -> String {
        format!("{}://{}", self.0.scheme_str().unwrap_or_default(), self.authority())
    }
}
