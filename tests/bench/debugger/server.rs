//! A debugger, on a free loopback port.

use crate::process::{Process, own_path};
use crate::run::Storage;
use serde_json::Value;
use std::io::{self, BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

pub struct Server {
    pub process: Process,
    pub url: String,
    pub client: ureq::Agent,
}

/// One that Cargo built with this program.
pub fn binary(name: &str) -> String {
    own_path().replace("examples/bench-debugger", name)
}

impl Server {
    /// Returns once it has answered.
    pub fn start(debugger: &str, storage: &Storage) -> Server {
        let mut command = Command::new(debugger);
        command.env_clear().args(["--listen", "0", "--db", &storage.database, "--tape-dir"]).arg(storage.tapes());
        let mut process = Process(command.stdout(Stdio::piped()).spawn().unwrap());
        let first = BufReader::new(process.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let client = ureq::Agent::config_builder().proxy(None).build().into();
        let server = Server { process, url: first.strip_prefix("Listening on ").unwrap().into(), client };
        server.get("/health");
        server
    }

    /// Reads all of the answer, and keeps none.
    pub fn get(&self, path: &str) {
        self.try_get(path).unwrap();
    }

    pub fn try_get(&self, path: &str) -> Result<(), ureq::Error> {
        let response = self.client.get(format!("{}{path}", self.url)).call()?;
        io::copy(&mut response.into_body().into_reader(), &mut io::sink())?;
        Ok(())
    }

    pub fn json(&self, path: &str) -> Value {
        let response = self.client.get(format!("{}{path}", self.url)).call().unwrap();
        serde_json::from_reader(BufReader::new(response.into_body().into_reader())).unwrap()
    }

    pub fn post(&self, path: &str, body: &str) {
        self.client.post(format!("{}{path}", self.url)).send(body).unwrap().body_mut().read_to_vec().unwrap();
    }

    /// Of an agent's first 1,000 sessions.
    pub fn count_events(&self, agent: &str) -> usize {
        let list = self.json(&format!("/api/sessions?agent_name={agent}&limit=1000"));
        list["sessions"].as_array().unwrap().iter().map(|it| it["event_count"].as_u64().unwrap() as usize).sum()
    }

    /// Returns once this many tapes have been read to their ends.
    pub fn wait_for_tapes(&self, count: usize) {
        while self.json("/api/sessions?status=completed&limit=1")["total"].as_u64().unwrap() < count as u64 {
            std::thread::sleep(Duration::from_millis(250));
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.0.kill().and_then(|()| self.process.0.wait());
    }
}
