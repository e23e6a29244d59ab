//! HTTP/2, one request at a time over a blocking socket. `ringline-h2` does the frames and HPACK, with no I/O.

use super::transport::{FailureKind, MAX_REPLY, Trouble};
use ringline_h2::{ErrorCode, H2Connection, H2Error, H2Event, HeaderField, Settings};
use std::io::{Read, Write};

const MAX_PAYLOAD: usize = 16_384;
/// Each frame begins with a length (3 bytes), a type, flags and a stream (4 bytes).
const HEAD: usize = 9;
const SETTINGS: u8 = 4;
const GOAWAY: u8 = 7;
const ACK: u8 = 1;
/// An id (2 bytes) and a value.
const SETTING: usize = 6;
const TLS_ALERT: [u8; 2] = [0x15, 3];

pub trait Duplex: Read + Write {}

impl<T: Read + Write> Duplex for T {}

pub struct Http2Connection {
    stream: Box<dyn Duplex>,
    h2: H2Connection,
    /// The server's settings so far, as they are written in a frame.
    settings: Vec<u8>,
    pub reusable: bool,
}

#[derive(Default)]
pub struct Http2Response {
    /// The headers and then the trailers.
    pub fields: Vec<HeaderField>,
    pub body: Vec<u8>,
}

impl Http2Connection {
    /// Waits for the server's settings, so that no header or span goes to a server that speaks something else.
    pub fn open(stream: Box<dyn Duplex>) -> Result<Http2Connection, Trouble> {
        let h2 = H2Connection::new(Settings::client_default());
        let mut connection = Http2Connection { stream, h2, settings: Vec::new(), reusable: true };
        connection.flush()?;
        let mut head = [0; HEAD];
        connection.read(&mut head[..TLS_ALERT.len()])?;
        if head.starts_with(&TLS_ALERT) {
            return Err(Trouble::new(FailureKind::Unreachable, "it speaks TLS. Use https:// in --otlp-endpoint"));
        }
        connection.read(&mut head[TLS_ALERT.len()..])?;
        if head[3] != SETTINGS {
            let message = "it does not speak gRPC. If it is OTLP/HTTP, pass --otlp-protocol http";
            return Err(Trouble::new(FailureKind::Unreachable, message));
        }
        connection.receive(head, 1)?;
        Ok(connection)
    }

    /// Sends one request within the server's flow-control windows, and reads until its stream ends.
    pub fn request(&mut self, headers: &[HeaderField], mut unsent: &[u8]) -> Result<Http2Response, Trouble> {
        let id = self.h2.send_request(headers, false).map_err(|_| not_taken())?;
        let mut answer = Http2Response::default();
        loop {
            self.send_what_fits(id, &mut unsent)?;
            let mut head = [0; HEAD];
            self.read(&mut head)?;
            self.receive(head, id)?;
            while let Some(event) = self.h2.poll_event() {
                if answer.take(event, id)? {
                    // A stream that was answered early is still half open.
                    self.reusable &= unsent.is_empty() && self.flush().is_ok();
                    return Ok(answer);
                }
            }
        }
    }

    fn send_what_fits(&mut self, id: u32, unsent: &mut &[u8]) -> Result<(), Trouble> {
        let mut size = MAX_PAYLOAD.min(unsent.len());
        while size > 0 {
            // The library does not tell the window's size, so it is found by halving.
            match self.h2.send_data(id, &unsent[..size], size == unsent.len()) {
                Ok(()) => *unsent = &unsent[size..],
                Err(H2Error::FlowControlError) => size /= 2,
                Err(_) => break,
            }
            size = size.min(unsent.len());
        }
        self.flush()
    }

    /// Reads the rest of a frame and gives it to the library, making up for two things that it gets wrong.
    fn receive(&mut self, head: [u8; HEAD], id: u32) -> Result<(), Trouble> {
        let [high, middle, low, kind, flags, ..] = head;
        let length = u32::from_be_bytes([0, high, middle, low]) as usize;
        if length > MAX_PAYLOAD {
            return Err(broken(&"a frame is too long"));
        }
        let mut payload = vec![0; length];
        self.read(&mut payload)?;
        match (kind, payload.first_chunk()) {
            // It reads nothing after a GOAWAY, though the server still answers the calls that it has taken.
            (GOAWAY, Some(&last)) => {
                self.reusable = false;
                let taken = id <= u32::from_be_bytes(last) & 0x7fff_ffff;
                return if taken { Ok(()) } else { Err(not_taken()) };
            }
            // It resets the settings that a frame leaves out, though they keep their values.
            (SETTINGS, _) if flags & ACK == 0 => {
                let is_changed = |old: &[u8]| payload.chunks(SETTING).any(|new| new.get(..2) == old.get(..2));
                let kept: Vec<u8> =
                    self.settings.chunks(SETTING).filter(|old| !is_changed(old)).flatten().copied().collect();
                payload.splice(..0, kept);
                self.settings.clone_from(&payload);
            }
            _ => {}
        }
        let frame = [&(payload.len() as u32).to_be_bytes()[1..], &head[3..], &payload].concat();
        self.h2.recv(&frame).map_err(|fault| broken(&fault))
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<(), Trouble> {
        self.stream.read_exact(buffer).map_err(|error| Trouble::of_io(&error))
    }

    fn flush(&mut self) -> Result<(), Trouble> {
        let written = self.stream.write_all(&self.h2.take_pending_send());
        written.and_then(|()| self.stream.flush()).map_err(|error| Trouble::of_io(&error))
    }
}

impl Http2Response {
    /// Returns whether the event ends the stream `id`.
    fn take(&mut self, event: H2Event, id: u32) -> Result<bool, Trouble> {
        match event {
            H2Event::Response { stream_id, headers, end_stream } if stream_id == id => {
                self.fields = headers;
                Ok(end_stream)
            }
            H2Event::Data { stream_id, data, end_stream } if stream_id == id => {
                self.body.extend(data);
                if self.body.len() as u64 > MAX_REPLY {
                    return Err(Trouble::new(FailureKind::Final, "its answer is over 4 MiB"));
                }
                Ok(end_stream)
            }
            H2Event::Trailers { stream_id, headers } if stream_id == id => {
                self.fields.extend(headers);
                Ok(true)
            }
            H2Event::StreamReset { stream_id, error_code } if stream_id == id => Err(match error_code {
                ErrorCode::RefusedStream | ErrorCode::Cancel => not_taken(),
                code => Trouble::new(FailureKind::Final, format!("it reset the call with {code:?}")),
            }),
            H2Event::Error(fault) => Err(broken(&fault)),
            _ => Ok(false),
        }
    }

    pub fn field(&self, name: &str) -> Option<&[u8]> {
        self.fields.iter().rfind(|field| field.name == name.as_bytes()).map(|field| &field.value[..])
    }
}

fn not_taken() -> Trouble {
    Trouble::new(FailureKind::Passing(None), "it did not take the call")
}

fn broken(fault: &dyn std::fmt::Display) -> Trouble {
    Trouble::new(FailureKind::Unreachable, format!("its answer is not valid HTTP/2 ({fault}). Check --otlp-protocol"))
}
