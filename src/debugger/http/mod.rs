//! An HTTP/1.1 server with a thread for each connection.

mod request;
mod response;
mod streaming;
#[cfg(test)]
mod tests;

pub use request::Request;
pub use response::{Body, Response};
pub use streaming::Recipient;

use super::problem::{Problem, Result, catching_panics};
use request::Incoming;
use std::io::{self, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

const MAX_CONNECTIONS: usize = 256;
/// Past this, a connection is closed after its answer, so that idle ones leave room for the rest.
const MAX_KEPT: usize = MAX_CONNECTIONS / 2;
/// A reader that takes nothing for this long is dropped.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);
const LINGER: Duration = Duration::from_secs(1);

pub trait Service: Send + Sync {
    /// Called before the body is read.
    fn admit(&self, request: &Request) -> Result<()>;

    fn answer<'a>(&'a self, request: &Request) -> Result<Response<'a>>;

    /// The response that tells this request's sender of a problem.
    fn explain(&self, request: &Request, problem: Problem) -> Response<'static>;
}

/// One connection's place among `MAX_CONNECTIONS`. Dropping it frees the place.
#[derive(Clone, Default)]
struct Slot(Arc<()>);

impl Slot {
    /// How many connections hold one. The listener's own, from which the others are cloned, is not counted.
    fn in_use(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }
}

pub fn serve(listener: TcpListener, service: Arc<dyn Service>) -> io::Result<()> {
    let slots = Slot::default();
    loop {
        let Ok((stream, _)) = listener.accept() else {
            // Most likely there are no file descriptors left, until some connection ends.
            std::thread::sleep(Duration::from_millis(10));
            continue;
        };
        if slots.in_use() >= MAX_CONNECTIONS {
            let _ =
                Response::from(Problem::new(503, "the server has 256 connections open")).send(&stream, false, false);
            continue;
        }
        let (service, slot) = (service.clone(), slots.clone());
        let _ = std::thread::Builder::new().name("http".into()).spawn(move || converse(&stream, &*service, slot));
    }
}

fn converse(stream: &TcpStream, service: &dyn Service, slot: Slot) -> io::Result<()> {
    stream.set_nodelay(true)?;
    stream.set_write_timeout(Some(WRITE_TIMEOUT))?;
    let mut incoming = Incoming::new(stream);
    loop {
        let mut request = match catching_panics(|| incoming.next_head()) {
            Ok(Some(request)) => request,
            Ok(None) => return Ok(()),
            Err(problem) => return refuse(stream, problem.into()),
        };
        let received = catching_panics(|| {
            service.admit(&request)?;
            incoming.read_body(&mut request)
        });
        if let Err(problem) = received {
            return refuse(stream, service.explain(&request, problem));
        }
        let answer = catching_panics(|| service.answer(&request));
        let response = answer.unwrap_or_else(|problem| service.explain(&request, problem));
        let head_only = request.method == "HEAD";
        let is_stream = matches!(response.body, Body::Stream(_));
        let keep_alive = request.keep_alive && !is_stream && slot.in_use() < MAX_KEPT;
        drop(request);
        response.send(stream, keep_alive, head_only)?;
        match response.body {
            Body::Stream(write) if !head_only => return streaming::run(stream, slot, write),
            _ if !keep_alive => return Ok(()),
            _ => {}
        }
    }
}

/// Closing with input unread would reset the connection, and the client might never see why.
fn refuse(mut stream: &TcpStream, response: Response) -> io::Result<()> {
    response.send(stream, false, false)?;
    stream.shutdown(Shutdown::Write)?;
    stream.set_read_timeout(Some(LINGER))?;
    let until = Instant::now() + LINGER;
    while Instant::now() < until && stream.read(&mut [0; 16 << 10])? > 0 {}
    Ok(())
}
