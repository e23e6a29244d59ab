//! The writing end of a stream that a guard may add lines to. They go in only between whole lines: by the forwarder
//! while traffic flows, and by a thread of the outlet's own while it does not. The observer only leaves them here.

use super::forward::{self, Stream, write_all};
use super::queue::Queue;
use crate::guard::Interjection;
use crate::monitor::Monitor;
use crate::wire::{self, Side};
use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::sync::Arc;

/// A longer line is no answer to a permission.
const MAX_ANSWER: usize = 64 << 10;
const MAX_REMEMBERED: usize = 1024;
/// Only a peer that has stopped reading lets so many gather.
const MAX_WAITING: usize = 65_536;

#[derive(Default)]
pub struct Outlet {
    /// Never held during a write.
    waiting: Monitor<WaitingLines>,
    pipe: Monitor<Option<OutletPipe>>,
}

#[derive(Default)]
struct WaitingLines {
    interjections: Vec<Interjection>,
    has_news: bool,
}

struct OutletPipe {
    stream: Stream,
    file: File,
    queue: Arc<Queue>,
    mid_line: bool,
    /// The client's current line, while it is short enough to be an answer.
    line: Option<Vec<u8>>,
    /// That line has not been passed on, because it may answer a request that we have answered.
    is_held: bool,
    /// Ids of answers that the guard may not have seen yet.
    answered_by_client: VecDeque<String>,
    answered_by_us: Vec<String>,
}

impl Outlet {
    pub fn interject(&self, interjection: Interjection) {
        let mut waiting = self.waiting.lock();
        if waiting.interjections.len() < MAX_WAITING {
            waiting.interjections.push(interjection);
        }
        waiting.has_news = true;
        self.waiting.notify();
    }

    pub(super) fn open(self: &Arc<Self>, stream: Stream, file: File, queue: Arc<Queue>) {
        let (line, answered_by_client, answered_by_us) = Default::default();
        *self.pipe.lock() = Some(OutletPipe {
            stream,
            file,
            queue,
            mid_line: false,
            line,
            is_held: false,
            answered_by_client,
            answered_by_us,
        });
        let outlet = self.clone();
        let started = std::thread::Builder::new().name(forward::THREAD.into()).spawn(move || outlet.write_when_idle());
        if let Err(error) = started {
            crate::log::say(&format!("the guards may act late or never: cannot start a thread: {error}"));
        }
    }

    pub(super) fn pass(&self, mut bytes: &[u8]) -> io::Result<()> {
        let mut pipe = self.pipe.lock();
        let Some(pipe) = pipe.as_mut() else { return Ok(()) };
        while !bytes.is_empty() {
            self.write_waiting(pipe)?;
            // The client's lines are read one by one. The agent's go together, up to the last line end.
            let end = match pipe.stream {
                Stream::Wire(Side::Client) => memchr::memchr(b'\n', bytes),
                _ => memchr::memrchr(b'\n', bytes),
            };
            let (piece, rest) = bytes.split_at(end.map_or(bytes.len(), |end| end + 1));
            pipe.pass(piece)?;
            bytes = rest;
        }
        self.write_waiting(pipe)
    }

    pub(super) fn close(&self, source_ended: bool) {
        if let Some(mut pipe) = self.pipe.lock().take() {
            let _ = pipe.release();
            if source_ended {
                pipe.queue.end(pipe.stream);
            }
        }
    }

    fn write_when_idle(&self) {
        loop {
            self.waiting.wait(self.waiting.lock(), None, &|waiting| waiting.has_news).has_news = false;
            let mut pipe = self.pipe.lock();
            if pipe.as_mut().is_none_or(|pipe| self.write_waiting(pipe).is_err()) {
                return;
            }
        }
    }

    fn write_waiting(&self, pipe: &mut OutletPipe) -> io::Result<()> {
        if pipe.mid_line {
            return Ok(());
        }
        let interjections = std::mem::take(&mut self.waiting.lock().interjections);
        interjections.into_iter().try_for_each(|interjection| pipe.interject(interjection))
    }
}

impl OutletPipe {
    fn interject(&mut self, interjection: Interjection) -> io::Result<()> {
        match interjection {
            Interjection::Line(line) => self.write((line + "\n").as_bytes())?,
            Interjection::Answer { id, .. } if self.answered_by_client.contains(&id) => {}
            Interjection::Answer { id, line } => {
                self.answered_by_us.push(id);
                self.write((line + "\n").as_bytes())?;
            }
            Interjection::Answered { id } => self.answered_by_client.retain(|known| *known != id),
            Interjection::Reused { id } => self.answered_by_us.retain(|known| *known != id),
        }
        Ok(())
    }

    fn pass(&mut self, piece: &[u8]) -> io::Result<()> {
        let begins_line = !self.mid_line;
        self.mid_line = !piece.ends_with(b"\n");
        if begins_line && self.stream == Stream::Wire(Side::Client) {
            (self.line, self.is_held) = (Some(Vec::new()), !self.answered_by_us.is_empty());
        }
        match &mut self.line {
            Some(line) if line.len() + piece.len() <= MAX_ANSWER => line.extend_from_slice(piece),
            _ => self.release()?,
        }
        if !self.is_held {
            self.write(piece)?;
        }
        if self.mid_line { Ok(()) } else { self.end_line() }
    }

    fn end_line(&mut self) -> io::Result<()> {
        let text = wire::decode(self.line.as_deref().unwrap_or_default());
        let (mut answers, mut messages) = (Vec::new(), 0);
        if !wire::too_deep(&text) {
            wire::read_line(&text, &mut |message| {
                messages += 1;
                answers.extend(message.method.is_none().then(|| message.id_text().into_owned()));
            });
        }
        for id in answers {
            if let Some(place) = self.answered_by_us.iter().position(|known| *known == id) {
                self.answered_by_us.remove(place);
                // A batch goes on whole.
                self.line.take_if(|_| messages == 1);
            } else {
                self.answered_by_client.truncate(MAX_REMEMBERED - 1);
                self.answered_by_client.push_front(id);
            }
        }
        self.release()
    }

    /// Stops reading the current line, and passes on what was held of it.
    fn release(&mut self) -> io::Result<()> {
        let was_held = std::mem::take(&mut self.is_held);
        self.line.take().filter(|_| was_held).map_or(Ok(()), |held| self.write(&held))
    }

    fn write(&self, bytes: &[u8]) -> io::Result<()> {
        self.queue.copy(self.stream, bytes);
        write_all(&self.file, bytes)
    }
}
