//! A proxy that ends one span on demand, and a collector that follows a script.

use crate::support::{ACPSCOPE, Answer, Request, Running, Sink, attribute, bare, wait_for};
use serde_json::Value;
use std::net::TcpListener;
use tempfile::TempDir;

/// Answers the nth line with `turn-n`, `$WORDS` words and the end of the turn.
const AGENT: &str = r#"text=$(yes word | head -n "${WORDS:-1}" | tr '\n' ' '); n=0
while read -r line; do
  printf '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"%s"}}}}\n' "turn-$n $text"
  printf '{"jsonrpc":"2.0","id":%s,"result":{"stopReason":"end_turn"}}\n' $n; n=$((n + 1))
done"#;

pub struct Session {
    proxy: Running,
    /// Holds the log, which is a file so that it can be read before the exit.
    folder: TempDir,
    turns: usize,
}

impl Session {
    /// Sends spans to `url` as JSON. Metrics are off unless `variables` turn them on.
    pub fn to(url: &str, variables: &[(&str, &str)]) -> Session {
        let options = ["--otlp-endpoint", url, "--otlp-protocol", "http-json"];
        Session::start(&options, &[&[("OTEL_METRICS_EXPORTER", "none")], variables].concat())
    }

    pub fn start(options: &[&str], variables: &[(&str, &str)]) -> Session {
        let folder = tempfile::tempdir().unwrap();
        let mut command = bare("sh");
        command.args(["-c", r#"exec "$@" 2>"$0""#]).arg(folder.path().join("log"));
        command.args([ACPSCOPE, "--record-content"]).args(options).args(["--", "sh", "-c", AGENT]);
        command.env("OTEL_BSP_SCHEDULE_DELAY", "0").envs(variables.iter().copied());
        Session { proxy: Running::start(&mut command), folder, turns: 0 }
    }

    pub fn turn(&mut self) {
        let params = r#"{"sessionId":"s","prompt":[]}"#;
        let id = self.turns;
        self.proxy.send(format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"session/prompt","params":{params}}}"#) + "\n");
        self.proxy.line();
        assert!(self.proxy.line().contains("end_turn"));
        self.turns += 1;
    }

    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        wait_for(text, || {
            std::fs::read_to_string(self.folder.path().join("log")).ok().filter(|log| log.contains(text))
        });
    }

    /// Returns the log.
    pub fn finish(mut self) -> String {
        self.proxy.close_stdin();
        assert_eq!(self.proxy.finish().code, Some(0));
        std::fs::read_to_string(self.folder.path().join("log")).unwrap()
    }
}

/// `head` is a status and any header lines.
pub fn reply(head: &str, body: impl AsRef<[u8]>) -> Answer {
    let body = body.as_ref();
    Answer::Bytes([format!("HTTP/1.1 {head}\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat())
}

/// Gives these answers, and then accepts everything.
pub fn collector(answers: &[Answer]) -> Sink {
    let answers = answers.to_vec();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    Sink::on(listener, move |nth| answers.get(nth).cloned().unwrap_or(reply("200 OK", "")))
}

#[track_caller]
pub fn nth_request(sink: &Sink, nth: usize) -> Request {
    wait_for("a request", || sink.requests().into_iter().nth(nth))
}

/// The numbers of the turns in a request of OTLP/JSON.
pub fn turns(body: &[u8]) -> Vec<usize> {
    let body: Value = serde_json::from_slice(body).unwrap();
    let spans = body["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().into_iter().flatten();
    spans
        .filter_map(|span| {
            attribute(span, "gen_ai.output.messages")?.split_once("turn-")?.1.split(' ').next()?.parse().ok()
        })
        .collect()
}

/// The latest count of spans lost for this reason.
pub fn dropped(sink: &Sink, reason: &str) -> Option<usize> {
    let metric = sink.metrics().into_iter().rfind(|metric| metric["name"] == "acp.proxy.dropped")?;
    let point = metric["sum"]["dataPoints"].as_array()?.iter().find(|point| point.to_string().contains(reason))?;
    point["asInt"].as_str()?.parse().ok()
}
