//! Panics. The product has no route that panics, so these tests serve one of their own.

use super::{Body, MAX_CONNECTIONS, Request, Response, Service, serve};
use crate::debugger::problem::{Problem, Result};
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

/// Panics at the stage that the path names.
struct Buggy;

impl Service for Buggy {
    fn admit(&self, request: &Request) -> Result<()> {
        assert!(request.path() != "/admit", "a bug in admit");
        Ok(())
    }

    fn answer<'a>(&'a self, request: &Request) -> Result<Response<'a>> {
        let fine = Response::json(200, "{}");
        match request.path() {
            "/answer" => panic!("a bug in {}", request.path()),
            "/stream" => Ok(Response { body: Body::Stream(Box::new(|_| panic!("a bug in a stream"))), ..fine }),
            _ => Ok(fine),
        }
    }

    fn explain(&self, _: &Request, problem: Problem) -> Response<'static> {
        problem.into()
    }
}

/// Reads the response to its end.
fn status(server: SocketAddr, path: &str) -> String {
    let mut stream = TcpStream::connect(server).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response["HTTP/1.1 ".len()..][..3].into()
}

#[test]
fn a_panic_costs_one_request_and_no_slot() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = listener.local_addr().unwrap();
    std::thread::spawn(move || serve(listener, Arc::new(Buggy)));
    for (path, expected) in [("/admit", "500"), ("/answer", "500"), ("/stream", "200")] {
        for _ in 0..=MAX_CONNECTIONS {
            assert_eq!(status(server, path), expected, "{path}");
        }
    }
    assert_eq!(status(server, "/"), "200");
    crate::log::flush();
}

/// The log goes to the process's stderr, so the test above is run in a process of its own.
#[test]
fn a_panic_is_logged_once() {
    let mut tests = Command::new(std::env::current_exe().unwrap());
    let log = String::from_utf8(tests.arg("a_panic_costs_one_request").output().unwrap().stderr).unwrap();
    for message in ["a bug in admit", "a bug in /answer", "a bug in a stream"] {
        assert_eq!(log.matches(&format!("acpscope: this met a bug in acpscope: {message}\n")).count(), 1, "{log}");
    }
}
