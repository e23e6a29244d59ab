//! A response body that goes on until its writer ends or its client leaves.

use super::Slot;
use crate::debugger::problem::{catching_panics, report};
use std::io::{self, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub type Writer<'a> = Box<dyn FnOnce(&Recipient) -> io::Result<()> + 'a>;

/// The client of a stream.
pub struct Recipient<'a> {
    socket: &'a TcpStream,
    has_left: AtomicBool,
}

impl Recipient<'_> {
    pub fn send(&self, text: &str) -> io::Result<()> {
        let mut socket = self.socket;
        socket.write_all(text.as_bytes())
    }

    pub fn has_left(&self) -> bool {
        self.has_left.load(Relaxed)
    }

    fn wait_until_gone(&self) {
        let mut socket = self.socket;
        // An error means the same as the end of its input.
        let _ = io::copy(&mut socket, &mut io::sink());
        self.has_left.store(true, Relaxed);
    }
}

/// A writer with nothing to write cannot tell that its client has left, so a second thread watches for that, and
/// frees the connection's slot at once.
pub(super) fn run(socket: &TcpStream, slot: Slot, write: Writer) -> io::Result<()> {
    socket.set_read_timeout(None)?;
    let recipient = Recipient { socket, has_left: AtomicBool::new(false) };
    std::thread::scope(|scope| {
        std::thread::Builder::new().name("hang-up".into()).spawn_scoped(scope, || {
            recipient.wait_until_gone();
            drop(slot);
            let _ = socket.shutdown(Shutdown::Both);
        })?;
        // The status has been sent, so after a panic or an error the stream can only end.
        if let Err(problem) = catching_panics(|| Ok(write(&recipient))) {
            report(&problem.detail);
        }
        // This wakes the watching thread.
        socket.shutdown(Shutdown::Both)
    })
}
