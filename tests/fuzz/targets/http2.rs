//! Whatever a gRPC server sends, we write whole frames that carry the request in order and within the connection's
//! window, and only status 0 is a success. The server is a list of frames in memory.
#![no_main]

use acpscope::otlp::{Http2Connection, Signal};
use arbitrary::Arbitrary;
use ringline_h2::HeaderField;
use std::cell::RefCell;
use std::io::{self, Cursor, Read, Write};
use std::rc::Rc;

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const FIRST_WINDOW: usize = 65_535;
const DATA: u8 = 0;
const HEADERS: u8 = 1;
const SETTINGS: u8 = 4;
const WINDOW_UPDATE: u8 = 8;
const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;
const NAMES: [&str; 4] = [":status", "grpc-status", "grpc-message", "grpc-status-details-bin"];
const VALUES: [&str; 7] = ["200", "0", "8", "14", "503", "%ff%", RETRY_IN_A_SECOND];
const RETRY_IN_A_SECOND: &str = "Gh0KFS9nb29nbGUucnBjLlJldHJ5SW5mbxIECgIIAQ";

#[derive(Arbitrary, Debug)]
enum Frame<'a> {
    Any { kind: u8, flags: u8, stream: u8, payload: &'a [u8] },
    Headers { stream: u8, ends: bool, fields: Vec<(u8, Result<u8, &'a [u8]>)> },
    Setting(u8, u32),
    WindowUpdate(u8, u32),
    Bytes(&'a [u8]),
}

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<Frame>)| {
    let (size, script) = input;
    let request = b"0123456789".repeat(1 + usize::from(size).pow(2) / 8);
    let said = [Frame::Setting(3, 100)].iter().chain(&script).flat_map(Frame::bytes).collect::<Vec<_>>();
    let heard = Rc::default();
    let server = Server { said: Cursor::new(said.clone()), heard: Rc::clone(&heard) };
    let mut connection = Http2Connection::open(Box::new(server)).expect("the first frame is sound");
    let headers = [(":method", "POST"), (":scheme", "http"), (":path", "/")];
    let headers = headers.map(|(name, value)| HeaderField::new(name, value));
    for _ in 0..3 {
        let Ok(answer) = connection.request(&headers, &request) else { break };
        let status = answer.field("grpc-status").and_then(|code| str::from_utf8(code).ok()?.parse::<u64>().ok());
        assert_eq!(answer.verdict(Signal::Traces).is_ok(), status == Some(0));
        if !connection.reusable {
            break;
        }
    }
    check_sent(&heard.borrow(), &request, &said);
});

fn check_sent(heard: &[u8], request: &[u8], said: &[u8]) {
    let mut heard = heard.strip_prefix(PREFACE).expect("the preface comes first");
    let (mut unsent, mut total) = (request, 0);
    while let Some((kind, flags, _, payload)) = next_frame(&mut heard) {
        assert!(payload.len() <= 16_384, "a frame is too long");
        if kind == HEADERS {
            unsent = request;
        } else if kind == DATA {
            unsent = unsent.strip_prefix(payload).expect("the request is sent in order");
            assert_eq!(flags & END_STREAM != 0, unsent.is_empty(), "the stream ends with the request");
            total += payload.len();
        }
    }
    assert!(heard.is_empty(), "a frame is torn");
    let (mut said, mut window) = (said, FIRST_WINDOW);
    while let Some(frame) = next_frame(&mut said) {
        if let (WINDOW_UPDATE, _, 0, &[a, b, c, d]) = frame {
            window += u32::from_be_bytes([a & 0x7f, b, c, d]) as usize;
        }
    }
    assert!(total <= window, "{total} bytes were sent into a window of {window}");
}

/// The type, flags, stream and payload.
fn next_frame<'a>(bytes: &mut &'a [u8]) -> Option<(u8, u8, u32, &'a [u8])> {
    let (&[high, middle, low, kind, flags, a, b, c, d], rest) = bytes.split_first_chunk()?;
    let (payload, rest) = rest.split_at_checked(u32::from_be_bytes([0, high, middle, low]) as usize)?;
    *bytes = rest;
    Some((kind, flags, u32::from_be_bytes([a & 0x7f, b, c, d]), payload))
}

impl Frame<'_> {
    fn bytes(&self) -> Vec<u8> {
        let (kind, flags, stream, payload) = match *self {
            Frame::Any { kind, flags, stream, payload } => (kind % 11, flags, stream, payload.to_vec()),
            Frame::Headers { stream, ends, ref fields } => {
                (HEADERS, END_HEADERS | u8::from(ends), stream, fields.iter().flat_map(literal_field).collect())
            }
            Frame::Setting(id, value) => (SETTINGS, 0, 0, [&[0, id % 8][..], &value.to_be_bytes()].concat()),
            Frame::WindowUpdate(stream, more) => (WINDOW_UPDATE, 0, stream, more.to_be_bytes().to_vec()),
            Frame::Bytes(bytes) => return bytes.to_vec(),
        };
        [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags, 0, 0, 0, stream % 6], &payload].concat()
    }
}

/// HPACK's plainest form, with a value from the list or of the fuzzer's own.
fn literal_field(&(name, value): &(u8, Result<u8, &[u8]>)) -> Vec<u8> {
    let name = NAMES[usize::from(name) % NAMES.len()].as_bytes();
    let value =
        value.map_or_else(|own| &own[..own.len().min(126)], |nth| VALUES[usize::from(nth) % VALUES.len()].as_bytes());
    [&[0, name.len() as u8], name, &[value.len() as u8], value].concat()
}

struct Server {
    said: Cursor<Vec<u8>>,
    heard: Rc<RefCell<Vec<u8>>>,
}

impl Read for Server {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.said.read(buffer)
    }
}

impl Write for Server {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.heard.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
