//! The client: starts the agent behind a wrapper, and holds what arrives to what the agent wrote.

use crate::agent::{self, SESSION};
use crate::process::{self, Process, Usage};
use crate::scenarios::Run;
use crate::sink::{Received, Sink};
use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

const MEMORY_CAP: u64 = 256 << 20;

pub struct Client {
    pub wrapper: Process,
    /// From the start of the wrapper to the answer to `initialize`.
    pub first_byte: Duration,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    next_id: usize,
    sink: Sink,
    project: TempDir,
    _tapes: TempDir,
}

impl Client {
    /// Returns once a session is open.
    pub fn start(run: &Run, sink: Sink) -> Client {
        let tapes = TempDir::new().unwrap();
        let project = TempDir::new().unwrap();
        let fill = |word: &String| word.replace("{url}", &sink.url).replace("{folder}", tapes.path().to_str().unwrap());
        let mut command = Command::new(&run.wrapper.words[0]);
        command.args(run.wrapper.words[1..].iter().map(fill)).args([&process::own_path(), "agent"]);
        // Nothing from the shell may send the telemetry elsewhere.
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "HOME"));
        command.env("OTEL_EXPORTER_OTLP_ENDPOINT", &sink.url).stdin(Stdio::piped()).stdout(Stdio::piped());
        let began = Instant::now();
        let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot run {}: {error}", run.wrapper.name));
        let (input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let (wrapper, output) = (Process(child), BufReader::with_capacity(64 << 10, output));
        let mut client =
            Client { wrapper, first_byte: Duration::ZERO, input, output, next_id: 0, sink, project, _tapes: tapes };
        client.call("initialize", r#""protocolVersion":1,"clientInfo":{"name":"bench","version":"1"}"#);
        client.first_byte = began.elapsed();
        if run.capped {
            client.wrapper.limit(libc::RLIMIT_DATA as _, MEMORY_CAP);
        }
        client.new_session();
        client
    }

    pub fn new_session(&mut self) {
        self.call("session/new", &format!(r#""cwd":"{}","mcpServers":[]"#, self.project.path().display()));
    }

    pub fn prompt(&mut self, task: &str, count: usize) -> Duration {
        self.call("session/prompt", &format!(r#"{SESSION},"prompt":[{{"type":"text","text":"{task} {count}"}}]"#))
    }

    /// Returns how long the whole answer took.
    pub fn call(&mut self, method: &str, params: &str) -> Duration {
        let request = agent::request(self.next_id, method, params);
        self.next_id += 1;
        let began = Instant::now();
        self.input.write_all(request.as_bytes()).unwrap();
        agent::answer(&request, &mut |piece| self.expect(piece.as_bytes()));
        began.elapsed()
    }

    fn expect(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let arrived = self.output.fill_buf().unwrap();
            let length = arrived.len().min(bytes.len());
            assert!(length > 0 && arrived[..length] == bytes[..length], "the wrapper lost or changed bytes");
            self.output.consume(length);
            bytes = &bytes[length..];
        }
    }

    pub fn close(self) -> (Usage, Received) {
        drop(self.input);
        (self.wrapper.wait(), self.sink.close())
    }
}
