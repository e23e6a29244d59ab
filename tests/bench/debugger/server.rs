//! The release build, on a free loopback port.

use crate::process::{Process, own_path};
use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

pub struct Server {
    pub process: Process,
    pub url: String,
    pub client: ureq::Agent,
}

pub fn binary(name: &str) -> String {
    own_path().replace("examples/bench-debugger", name)
}

impl Server {
    /// Returns once it has answered.
    pub fn start(database: &str, tapes: &Path) -> Server {
        let mut command = Command::new(binary("acpscope-debugger"));
        command.env_clear().args(["--listen", "0", "--db", database, "--tape-dir"]).arg(tapes);
        let mut process = Process(command.stdout(Stdio::piped()).spawn().unwrap());
        let first = BufReader::new(process.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let client = ureq::Agent::config_builder().proxy(None).build().into();
        let server = Server { process, url: first.strip_prefix("Listening on ").unwrap().into(), client };
        server.get("/health");
        server
    }

    pub fn get(&self, path: &str) -> Vec<u8> {
        let response = self.client.get(format!("{}{path}", self.url)).call().unwrap();
        response.into_body().into_with_config().read_to_vec().unwrap()
    }

    pub fn json(&self, path: &str) -> Value {
        serde_json::from_slice(&self.get(path)).unwrap()
    }

    pub fn post(&self, path: &str, body: &str) {
        self.client.post(format!("{}{path}", self.url)).send(body).unwrap().body_mut().read_to_vec().unwrap();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.0.kill().and_then(|()| self.process.0.wait());
    }
}
