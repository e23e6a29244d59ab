//! Writes responses.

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

type Writer<'a> = Box<dyn FnOnce(&TcpStream) -> io::Result<()> + 'a>;

pub enum Body<'a> {
    Text(String),
    /// It lasts until the connection closes.
    Stream(Writer<'a>),
}

impl Response<'_> {
    pub fn json(status: u16, json: impl ToString) -> Response<'static> {
        Response {
            status,
            content_type: "application/json",
            headers: String::new(),
            body: Body::Text(json.to_string()),
        }
    }

    /// Returns whether the connection can take another request.
    pub fn send(self, mut stream: &TcpStream, keep_alive: bool, head_only: bool) -> io::Result<bool> {
        let Response { status, content_type, headers, body } = self;
        let reason =
            ureq::http::StatusCode::from_u16(status).ok().and_then(|code| code.canonical_reason()).unwrap_or_default();
        let mut head = format!("HTTP/1.1 {status} {reason}\r\nContent-Type: {content_type}\r\n{ALWAYS}{headers}");
        let keep_alive = keep_alive && matches!(body, Body::Text(_));
        if let Body::Text(text) = &body {
            head += &format!("Content-Length: {}\r\n", text.len());
        }
        head += if keep_alive { "\r\n" } else { "Connection: close\r\n\r\n" };
        match body {
            _ if head_only => stream.write_all(head.as_bytes()),
            Body::Text(text) if text.len() < 64 << 10 => stream.write_all((head + &text).as_bytes()),
            Body::Text(text) => stream.write_all(head.as_bytes()).and_then(|()| stream.write_all(text.as_bytes())),
            Body::Stream(write) => stream.write_all(head.as_bytes()).and_then(|()| write(stream)),
        }
        .map(|()| keep_alive)
    }
}

impl From<Problem> for Response<'static> {
    fn from(Problem { status, detail }: Problem) -> Self {
        if status >= 500 {
            problem::report(&detail);
        }
        let headers = match status {
            401 => "WWW-Authenticate: Bearer\r\n",
            503 => "Retry-After: 1\r\n",
            _ => "",
        };
        Response { headers: headers.into(), ..Response::json(status, json!({"detail": detail})) }
    }
}
