//! An HTTP/1.1 server with a thread for each connection.

mod request;
mod response;

pub use request::Request;
pub use response::{Body, Response};

use super::problem::{Problem, Result};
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

    fn answer<'a>(&'a self, request: &Request) -> Response<'a>;
}

pub fn serve(listener: TcpListener, service: Arc<dyn Service>) -> io::Result<()> {
    loop {
        let Ok((stream, _)) = listener.accept() else {
            // Most likely there are no file descriptors left, until some connection ends.
            std::thread::sleep(Duration::from_millis(10));
            continue;
        };
        // Each connection's thread holds one reference.
        if Arc::strong_count(&service) > MAX_CONNECTIONS {
            let _ =
                Response::from(Problem::new(503, "the server has 256 connections open")).send(&stream, false, false);
            continue;
        }
        let service = service.clone();
        let _ = std::thread::Builder::new().name("http".into()).spawn(move || converse(&stream, &service));
    }
}

fn converse(stream: &TcpStream, service: &Arc<dyn Service>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    stream.set_write_timeout(Some(WRITE_TIMEOUT))?;
    let mut incoming = Incoming::new(stream);
    loop {
        match incoming.next(&**service) {
            Ok(None) => return Ok(()),
            Ok(Some(request)) => {
                let (response, head_only) = (service.answer(&request), request.method == "HEAD");
                let keep_alive = request.keep_alive && Arc::strong_count(service) <= MAX_KEPT;
                drop(request);
                if !response.send(stream, keep_alive, head_only)? {
                    return Ok(());
                }
            }
            Err(problem) => return refuse(stream, problem),
        }
    }
}

/// Closing with input unread would reset the connection, and the client might never see why.
fn refuse(mut stream: &TcpStream, problem: Problem) -> io::Result<()> {
    Response::from(problem).send(stream, false, false)?;
    stream.shutdown(Shutdown::Write)?;
    stream.set_read_timeout(Some(LINGER))?;
    let until = Instant::now() + LINGER;
    while Instant::now() < until && stream.read(&mut [0; 64 << 10])? > 0 {}
    Ok(())
}
