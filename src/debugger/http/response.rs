//! Writes responses.

use super::streaming::Writer;
use crate::debugger::problem::{self, Problem};
use serde_json::json;
use std::io::{self, Write};
use std::net::TcpStream;

/// A browser runs and loads only the page's own files, cannot turn a string into markup, and keeps nothing.
const ALWAYS: &str = "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\nReferrer-Policy: no-referrer\r\n\
    Cross-Origin-Resource-Policy: same-origin\r\n\
    Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'\r\n";

pub struct Response<'a> {
    pub status: u16,
    pub content_type: &'static str,
    /// Whole lines.
    pub headers: String,
    pub body: Body<'a>,
}

pub enum Body<'a> {
    Bytes(Vec<u8>),
    /// It lasts until the connection closes.
    Stream(Writer<'a>),
}

impl Response<'_> {
    pub fn json(status: u16, json: impl ToString) -> Response<'static> {
        Response {
            status,
            content_type: "application/json",
            headers: String::new(),
            body: Body::Bytes(json.to_string().into_bytes()),
        }
    }

    /// Adds the header that goes with its status, if any does.
    pub fn with_headers_of_status(mut self) -> Self {
        self.headers += match self.status {
            401 => "WWW-Authenticate: Bearer\r\n",
            503 => "Retry-After: 1\r\n",
            _ => "",
        };
        self
    }

    /// Of a stream, this sends only the head.
    pub(super) fn send(&self, mut stream: &TcpStream, keep_alive: bool, head_only: bool) -> io::Result<()> {
        let Response { status, content_type, headers, body } = self;
        let reason =
            ureq::http::StatusCode::from_u16(*status).ok().and_then(|code| code.canonical_reason()).unwrap_or_default();
        let mut head = format!("HTTP/1.1 {status} {reason}\r\nContent-Type: {content_type}\r\n{ALWAYS}{headers}");
        match body {
            Body::Bytes(bytes) => head += &format!("Content-Length: {}\r\n", bytes.len()),
            // Without this, nginx holds a stream back until its buffer is full.
            Body::Stream(_) => head += "X-Accel-Buffering: no\r\n",
        }
        head += if keep_alive { "\r\n" } else { "Connection: close\r\n\r\n" };
        let bytes = match body {
            Body::Bytes(bytes) if !head_only => &bytes[..],
            _ => &[],
        };
        if bytes.len() < 64 << 10 {
            return stream.write_all(&[head.as_bytes(), bytes].concat());
        }
        stream.write_all(head.as_bytes())?;
        stream.write_all(bytes)
    }
}

impl Response<'static> {
    /// Unlike `from`, this does not log the problem.
    pub fn of_problem(Problem { status, detail }: Problem) -> Self {
        Response::json(status, json!({"detail": detail})).with_headers_of_status()
    }
}

impl From<Problem> for Response<'static> {
    fn from(problem: Problem) -> Self {
        if problem.status >= 500 {
            problem::report(&problem.detail);
        }
        Response::of_problem(problem)
    }
}
