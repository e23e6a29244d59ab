//! Reads requests, within limits of size and time.

use crate::debugger::problem::{Problem, Result};
use flate2::read::MultiGzDecoder;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

const MAX_HEAD: usize = 32 << 10;
const MAX_BODY: usize = 64 << 20;
/// Of all requests together.
const MAX_HELD: usize = 4 * MAX_BODY;
const IDLE: Duration = Duration::from_secs(60);
/// A request has this long, and then more for as long as it keeps up the lowest rate.
const GRACE: Duration = Duration::from_secs(5);
const LOWEST_BYTES_A_SECOND: f64 = 8192.0;

static HELD: AtomicUsize = AtomicUsize::new(0);

pub struct Request {
    pub method: String,
    /// The path and the query.
    target: String,
    pub keep_alive: bool,
    /// With names in lower case.
    headers: Vec<(String, String)>,
    body: Held,
}

impl Request {
    pub fn path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }

    pub fn query(&self) -> &str {
        self.target.split_once('?').map_or("", |(_, query)| query)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// Inflated, if it came gzipped.
    pub fn body(&self) -> &[u8] {
        &self.body.0
    }
}

/// A body, counted against the limits as it grows.
#[derive(Default)]
struct Held(Vec<u8>);

impl Held {
    /// Returns how many bytes the source had.
    fn fill(&mut self, mut source: impl Read) -> Result<u64> {
        const PIECE: u64 = 256 << 10;
        let start = self.0.len();
        loop {
            let before = self.0.len();
            let read = source.by_ref().take(PIECE).read_to_end(&mut self.0);
            let held = HELD.fetch_add(self.0.len() - before, Relaxed);
            match read.map_err(unreadable)? as u64 {
                _ if self.0.len() > MAX_BODY => return Err(too_large()),
                _ if held > MAX_HELD => {
                    return Err(Problem::new(503, "too many large requests are being read at once"));
                }
                PIECE => {}
                _ => return Ok((self.0.len() - start) as u64),
            }
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        HELD.fetch_sub(self.0.len(), Relaxed);
    }
}

struct Timed<'a> {
    stream: &'a TcpStream,
    deadline: Instant,
}

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.deadline.checked_duration_since(Instant::now()).filter(|left| !left.is_zero());
        self.stream.set_read_timeout(Some(left.ok_or(ErrorKind::TimedOut)?))?;
        let count = self.stream.read(buffer)?;
        // A fast start earns no long stall.
        let earned = self.deadline + Duration::from_secs_f64(count as f64 / LOWEST_BYTES_A_SECOND);
        self.deadline = earned.min(Instant::now() + GRACE);
        Ok(count)
    }
}

pub struct Incoming<'a>(BufReader<Timed<'a>>);

impl<'a> Incoming<'a> {
    pub fn new(stream: &'a TcpStream) -> Incoming<'a> {
        Incoming(BufReader::with_capacity(16 << 10, Timed { stream, deadline: Instant::now() }))
    }

    /// Nothing if the client has left, or has been idle too long.
    pub fn next_head(&mut self) -> Result<Option<Request>> {
        self.0.get_mut().deadline = Instant::now() + IDLE;
        if !self.0.fill_buf().is_ok_and(|start| !start.is_empty()) {
            return Ok(None);
        }
        self.0.get_mut().deadline = Instant::now() + GRACE;
        self.head().map(Some)
    }

    pub fn read_body(&mut self, request: &mut Request) -> Result<()> {
        request.body = self.body(request)?;
        Ok(())
    }

    fn head(&mut self) -> Result<Request> {
        let mut head = Vec::new();
        loop {
            let before = head.len();
            self.line(&mut head)?;
            let mut headers = [httparse::EMPTY_HEADER; 100];
            let mut parsed = httparse::Request::new(&mut headers);
            // The first line is tried at once, so that another protocol is refused at once.
            if (before == 0 || head[before..].trim_ascii().is_empty())
                && parsed.parse(&head).map_err(not_http)?.is_complete()
            {
                let pair = |header: &httparse::Header| {
                    (header.name.to_ascii_lowercase(), String::from_utf8_lossy(header.value).into())
                };
                let mut request = Request {
                    method: parsed.method.unwrap_or_default().into(),
                    target: parsed.path.unwrap_or_default().into(),
                    keep_alive: parsed.version == Some(1),
                    headers: parsed.headers.iter().map(pair).collect(),
                    body: Held::default(),
                };
                request.keep_alive &=
                    !request.header("connection").is_some_and(|value| value.eq_ignore_ascii_case("close"));
                return Ok(request);
            }
        }
    }

    fn body(&mut self, request: &Request) -> Result<Held> {
        let framings = Vec::from_iter(
            request.headers.iter().filter(|(name, _)| name == "content-length" || name == "transfer-encoding"),
        );
        let length = match &framings[..] {
            [] => Some(0),
            [(name, value)] if name == "content-length" => {
                Some(value.parse().map_err(|_| Problem::new(400, "Content-Length: it must be a number"))?)
            }
            [(_, value)] if value.eq_ignore_ascii_case("chunked") => None,
            _ => return Err(Problem::new(400, "give one Content-Length, or Transfer-Encoding: chunked")),
        };
        if length > Some(MAX_BODY as u64) {
            return Err(too_large());
        }
        if request.header("expect").is_some_and(|value| value.eq_ignore_ascii_case("100-continue")) {
            self.0.get_mut().stream.write_all(b"HTTP/1.1 100 Continue\r\n\r\n").map_err(unreadable)?;
        }
        let mut body = Held::default();
        match length {
            Some(length) => self.exactly(length, &mut body)?,
            None => self.chunks(&mut body)?,
        }
        match request.header("content-encoding").map(str::to_ascii_lowercase).as_deref() {
            None | Some("identity") => Ok(body),
            Some("gzip") => {
                let mut inflated = Held::default();
                inflated.fill(MultiGzDecoder::new(&body.0[..])).map(|_| inflated)
            }
            Some(_) => Err(Problem::new(415, "Content-Encoding: it must be gzip, or absent")),
        }
    }

    fn chunks(&mut self, body: &mut Held) -> Result<()> {
        let malformed = || Problem::new(400, "body: its chunks are malformed");
        loop {
            let mut line = Vec::new();
            self.line(&mut line)?;
            let Ok(httparse::Status::Complete((_, size))) = httparse::parse_chunk_size(&line) else {
                return Err(malformed());
            };
            if size > MAX_BODY as u64 {
                return Err(too_large());
            }
            self.exactly(size, body)?;
            // The last chunk may be followed by trailers, which are passed over.
            let mut start = line.len();
            while self.line(&mut line).map(|()| &line[start..] != b"\r\n")? {
                start = Some(line.len()).filter(|_| size == 0).ok_or_else(malformed)?;
            }
            if size == 0 {
                return Ok(());
            }
        }
    }

    fn exactly(&mut self, length: u64, body: &mut Held) -> Result<()> {
        let whole = body.fill(self.0.by_ref().take(length))? == length;
        whole.then_some(()).ok_or_else(|| Problem::new(400, "body: it ended early"))
    }

    fn line(&mut self, text: &mut Vec<u8>) -> Result<()> {
        let (before, room) = (text.len(), (MAX_HEAD - text.len()) as u64);
        self.0.by_ref().take(room).read_until(b'\n', text).map_err(unreadable)?;
        match text[before..].last() {
            Some(b'\n') => Ok(()),
            _ if text.len() == MAX_HEAD => Err(Problem::new(431, "the headers are longer than 32 KiB")),
            _ => Err(Problem::new(400, "the request ended early")),
        }
    }
}

fn too_large() -> Problem {
    Problem::new(413, "body: it is larger than 64 MiB, as sent or once inflated")
}

fn not_http(error: httparse::Error) -> Problem {
    Problem::new(400, format!("this is not an HTTP/1.1 request ({error}); for OTLP, use http and not grpc"))
}

fn unreadable(error: io::Error) -> Problem {
    match error.kind() {
        ErrorKind::TimedOut | ErrorKind::WouldBlock => Problem::new(408, "the request came too slowly"),
        _ => Problem::new(400, format!("body: it cannot be read ({error})")),
    }
}
