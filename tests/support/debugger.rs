//! A debugger on a free loopback port, with a database and a tape folder of its own.

use crate::Database;
use crate::support::{DEADLINE, Running, bare, wait_for};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;
use ureq::http::Response;

pub const DEBUGGER: &str = env!("CARGO_BIN_EXE_acpscope-debugger");

pub struct Debugger {
    pub url: String,
    pub process: Option<Running>,
    pub folder: TempDir,
    pub database: Database,
    client: ureq::Agent,
}

impl Debugger {
    pub fn start() -> Debugger {
        Debugger::start_with(&mut bare(DEBUGGER))
    }

    pub fn start_with(command: &mut Command) -> Debugger {
        Debugger::new(command, Database::new())
    }

    pub fn start_on(database: Database) -> Debugger {
        Debugger::new(&mut bare(DEBUGGER), database)
    }

    fn new(command: &mut Command, database: Database) -> Debugger {
        let client = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        let mut debugger =
            Debugger { url: String::new(), process: None, folder: TempDir::new().unwrap(), database, client };
        std::fs::create_dir(debugger.tapes()).unwrap();
        debugger.run(command);
        debugger
    }

    /// Kills it with SIGKILL, and starts another on the same files.
    pub fn restart(&mut self) {
        self.restart_with(&[]);
    }

    pub fn restart_with(&mut self, options: &[&str]) {
        self.process = None;
        self.run(bare(DEBUGGER).args(options));
    }

    fn run(&mut self, command: &mut Command) {
        command
            .args(["--listen", "0", "--db", &self.database.location, "--tape-dir", "tapes"])
            .current_dir(&self.folder);
        let mut process = Running::start(command);
        self.url = process.line().strip_prefix("Listening on ").unwrap().into();
        self.process = Some(process);
    }

    pub fn tapes(&self) -> PathBuf {
        self.folder.path().join("tapes")
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> (u16, Value) {
        let response = self.exchange(method, path, headers, body);
        (response.status().as_u16(), serde_json::from_slice(response.body()).unwrap_or_default())
    }

    pub fn exchange(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Response<Vec<u8>> {
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let response = self.client.run(request.body(body).unwrap()).unwrap();
        response.map(|mut body| body.with_config().read_to_vec().unwrap())
    }

    #[track_caller]
    pub fn call(&self, method: &str, path: &str, body: &Value) -> Value {
        let (status, reply) =
            self.send(method, path, &[("content-type", "application/json")], body.to_string().as_bytes());
        assert!((200..300).contains(&status), "{method} {path}: {status} {reply}");
        reply
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("GET", path, &Value::Null)
    }

    /// Makes a session with these events.
    pub fn session(&self, id: &str, events: Value) {
        self.call("POST", "/api/sessions", &json!({"id": id}));
        self.add(id, events);
    }

    pub fn add(&self, session: &str, mut events: Value) {
        events.as_array_mut().unwrap().iter_mut().for_each(|event| event["session_id"] = json!(session));
        self.call("POST", "/api/traces", &events);
    }

    /// A session's project and estimate follow its events a moment later, but asking for totals brings them at once.
    pub fn sessions(&self) -> Vec<Value> {
        self.send("GET", "/api/stats", &[], b"");
        self.sessions_as_they_stand()
    }

    fn sessions_as_they_stand(&self) -> Vec<Value> {
        self.get("/api/sessions?limit=1000")["sessions"].as_array().unwrap().clone()
    }

    pub fn upload(&self, tape: &[u8]) -> (u16, Value) {
        self.send("POST", "/api/tapes", &[], tape)
    }

    /// Without the time that it was made.
    pub fn export(&self, session: &Value) -> Value {
        let id = utf8_percent_encode(session["id"].as_str().unwrap(), NON_ALPHANUMERIC);
        let mut export = self.get(&format!("/api/sessions/{id}/export"));
        export["exported_at"] = Value::Null;
        export
    }

    #[track_caller]
    pub fn wait_for_session(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        wait_for("the session", || {
            self.sessions_as_they_stand().into_iter().find(&wanted)?;
            self.sessions().into_iter().find(&wanted)
        })
    }
}

/// A reader of a session's stream.
pub struct Listener(BufReader<TcpStream>);

impl Listener {
    pub fn open(it: &Debugger, session: &str, headers: &str) -> Listener {
        let mut stream = TcpStream::connect(&it.url["http://".len()..]).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        write!(stream, "GET /api/sessions/{session}/stream HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n").unwrap();
        let mut reader = BufReader::new(stream);
        assert!((&mut reader).lines().any(|line| line.unwrap() == ": open"));
        Listener(reader)
    }

    /// Hangs up, and waits until the server has too. It must notice that without writing.
    pub fn leave(self) {
        self.0.get_ref().shutdown(Shutdown::Write).unwrap();
        self.0.lines().for_each(|line| assert_eq!(line.unwrap(), ""));
    }

    /// The next message's id, name and data.
    pub fn next(&mut self) -> (String, String, Value) {
        let (mut id, mut name) = (String::new(), String::new());
        for line in (&mut self.0).lines() {
            match line.unwrap().split_once(": ") {
                Some(("id", value)) => id = value.into(),
                Some(("event", value)) => name = value.into(),
                Some(("data", value)) => return (id, name, serde_json::from_str(value).unwrap()),
                _ => {}
            }
        }
        panic!("the stream ended")
    }
}

/// Each database in `fixtures/formats` has a session from a tape, and one from the API with a large event and a checkpoint.
pub fn assert_holds_the_fixture(it: &Debugger) {
    assert_eq!(each(&json!(it.sessions()), "source"), "api tape");
    assert_eq!(it.get("/api/sessions/posted/traces/large")["result"], "word ".repeat(1000));
    assert_eq!(it.get("/api/checkpoints/kept")["state"], json!({"step": 1}));
    assert_eq!(each(&it.get("/api/traces/search?query=word")["results"], "id"), "large");
    let elsewhere = Debugger::start();
    for session in it.sessions() {
        let export = it.export(&session);
        assert_eq!(export["events"].as_array().unwrap().len(), session["event_count"]);
        (0..2).for_each(|_| _ = elsewhere.call("POST", "/api/import", &export));
        // An import works these out again, by today's rules.
        let as_sent = |mut export: Value| {
            export["session"]["updated_at"].take();
            export["events"].as_array_mut().unwrap().iter_mut().for_each(|event| _ = event["summary"].take());
            export
        };
        assert_eq!(as_sent(elsewhere.export(&session)), as_sent(export));
    }
    it.session("later", json!([{"event_type": "x"}]));
}

/// One field of each item, with spaces between.
pub fn each(list: &Value, key: &str) -> String {
    let text = |item: &Value| item[key].as_str().map_or_else(|| item[key].to_string(), String::from);
    Vec::from_iter(list.as_array().unwrap().iter().map(text)).join(" ")
}
