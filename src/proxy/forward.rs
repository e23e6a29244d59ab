//! One blocking thread for each stream: read, copy to the queue, write.

use super::queue::Queue;
use super::supervise::News;
use crate::platform;
use crate::wire::Side;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak, mpsc::Sender};
use std::thread::{self, JoinHandle};

pub const THREAD: &str = "forward";
const CHUNK: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Wire(Side),
    Stderr,
}

impl Stream {
    pub const ALL: [Stream; 3] = [Stream::Wire(Side::Client), Stream::Wire(Side::Agent), Stream::Stderr];

    /// The number of our standard stream that carries it.
    pub fn number(self) -> usize {
        match self {
            Stream::Wire(side) => side as usize,
            Stream::Stderr => 2,
        }
    }
}

/// Where the two sides' bytes go when a guard may add lines to them.
#[derive(Clone, Default)]
pub struct Outlets {
    #[cfg(feature = "guards")]
    pub by_side: Option<[Arc<super::outlet::Outlet>; 2]>,
}

pub struct Forwarder {
    pub stream: Stream,
    /// Weak, because the pipe must close when its thread ends.
    source: Weak<InputPipe>,
    thread: JoinHandle<()>,
}

struct InputPipe {
    file: File,
    cut_off: AtomicBool,
}

impl Forwarder {
    /// Joins the agent's `pipe` to our own standard stream.
    pub fn start(
        stream: Stream,
        pipe: File,
        outlets: Outlets,
        queue: Arc<Queue>,
        news: Sender<News>,
    ) -> io::Result<Forwarder> {
        let number = stream.number() as i32;
        let ours = platform::standard_stream(number)?;
        let (from, to) = if stream == Stream::Wire(Side::Client) { (ours, pipe) } else { (pipe, ours) };
        let from = Arc::new(InputPipe { file: from, cut_off: AtomicBool::new(false) });
        let source = Arc::downgrade(&from);
        let thread = thread::Builder::new().name(THREAD.into()).spawn(move || {
            let source_ended = outlets.carry(stream, &from, to, &queue);
            // Whichever end closed, the other sees it, as it would with no proxy between them.
            drop(from);
            if stream != Stream::Stderr {
                platform::close_standard_stream(number);
            }
            let _ = news.send(News::Closed { stream, source_ended });
        })?;
        Ok(Forwarder { stream, source, thread })
    }

    /// Stops after what is in the pipe now, though a grandchild holds it open.
    pub fn cut_off(&self) {
        if let Some(source) = self.source.upgrade() {
            source.cut_off.store(true, SeqCst);
            platform::interrupt_read(&source.file, &self.thread);
        }
    }
}

impl Outlets {
    /// Carries the stream to its end, and closes `to`. Returns false if it was the destination that closed.
    fn carry(&self, stream: Stream, source: &InputPipe, to: File, queue: &Arc<Queue>) -> bool {
        #[cfg(feature = "guards")]
        if let Some(outlet) = self.by_side.as_ref().and_then(|outlets| outlets.get(stream.number())) {
            outlet.open(stream, to, queue.clone());
            let source_ended = pump(source, |bytes| outlet.pass(bytes).is_ok());
            outlet.close(source_ended);
            return source_ended;
        }
        let source_ended = pump(source, |bytes| {
            // The copy goes first, or a reply could reach the queue before its request.
            queue.copy(stream, bytes);
            // Closing the agent's stderr would end it with SIGPIPE, so what ours does not take is only taped.
            write_all(&to, bytes).is_ok() || stream == Stream::Stderr
        });
        if source_ended {
            queue.end(stream);
        }
        source_ended
    }
}

/// Returns false as soon as `deliver` does.
fn pump(source: &InputPipe, deliver: impl Fn(&[u8]) -> bool) -> bool {
    let mut buffer = vec![0; CHUNK];
    let mut left: Option<usize> = None;
    loop {
        if left.is_none() && source.cut_off.load(SeqCst) {
            left = Some(platform::bytes_in_pipe(&source.file));
        }
        if left == Some(0) {
            return true;
        }
        match (&source.file).read(&mut buffer) {
            Ok(0) => return true,
            Ok(length) => {
                left = left.map(|left| left.saturating_sub(length));
                if !deliver(&buffer[..length]) {
                    return false;
                }
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(_) if left.is_none() && source.cut_off.load(SeqCst) => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock && left.is_none() => {
                platform::wait_until_ready(&source.file, false)
            }
            Err(_) => return true,
        }
    }
}

pub(super) fn write_all(mut to: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match to.write(bytes) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(written) => bytes = &bytes[written..],
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => platform::wait_until_ready(to, true),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
