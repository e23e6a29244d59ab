//! A debugger on a free loopback port, with a database and a tape folder of its own.

use crate::support::{Running, bare, wait_for};
use serde_json::{Value, json};
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

pub const DEBUGGER: &str = env!("CARGO_BIN_EXE_acpscope-debugger");

pub struct Debugger {
    pub url: String,
    pub process: Option<Running>,
    pub folder: TempDir,
    client: ureq::Agent,
}

impl Debugger {
    pub fn start() -> Debugger {
        Debugger::start_with(&mut bare(DEBUGGER))
    }

    pub fn start_with(command: &mut Command) -> Debugger {
        let client = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        let mut debugger = Debugger { url: String::new(), process: None, folder: TempDir::new().unwrap(), client };
        std::fs::create_dir(debugger.tapes()).unwrap();
        debugger.run(command);
        debugger
    }

    /// Kills it with SIGKILL, and starts another on the same files.
    pub fn restart(&mut self) {
        self.process = None;
        self.run(&mut bare(DEBUGGER));
    }

    fn run(&mut self, command: &mut Command) {
        command.args(["--listen", "0", "--db", "data/db", "--tape-dir", "tapes"]).current_dir(&self.folder);
        let mut process = Running::start(command);
        self.url = process.line().strip_prefix("Listening on ").unwrap().into();
        self.process = Some(process);
    }

    pub fn tapes(&self) -> PathBuf {
        self.folder.path().join("tapes")
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> (u16, Value) {
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let mut response = self.client.run(request.body(body).unwrap()).unwrap();
        (response.status().as_u16(), serde_json::from_reader(response.body_mut().as_reader()).unwrap_or_default())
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

    pub fn sessions(&self) -> Vec<Value> {
        self.get("/api/sessions?limit=1000")["sessions"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn wait_for_session(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        wait_for("the session", || self.sessions().into_iter().find(&wanted))
    }
}

/// One field of each item, with spaces between.
pub fn each(list: &Value, key: &str) -> String {
    let text = |item: &Value| item[key].as_str().map_or_else(|| item[key].to_string(), String::from);
    Vec::from_iter(list.as_array().unwrap().iter().map(text)).join(" ")
}
