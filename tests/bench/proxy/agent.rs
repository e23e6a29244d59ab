//! The agent. All that it writes follows from the request, so the client can check every byte.

use crate::process::unbuffered;
use std::io::{Write, stdin, stdout};
use std::sync::LazyLock;

pub const SESSION: &str = r#""sessionId":"5f0c2a9e-bench-session""#;

/// A MiB of source code as it stands in a JSON string, with an escape every 20 bytes or so.
static SOURCE: LazyLock<String> = LazyLock::new(|| {
    let line = r#"        report.insert(\"elapsed\", started.elapsed().as_secs());\n"#;
    let lines = line.repeat((1 << 20) / line.len());
    " ".repeat((1 << 20) - lines.len()) + &lines
});

pub fn run() {
    let mut output = unbuffered(stdout());
    for request in stdin().lines() {
        answer(&request.unwrap(), &mut |piece| output.write_all(piece.as_bytes()).unwrap());
    }
}

/// Calls `write` once for each write of the answer.
pub fn answer(request: &str, write: &mut dyn FnMut(&str)) {
    let field = |name: &str, end: char| request.split_once(name).unwrap().1.split(end).next().unwrap();
    let id = field(r#""id":"#, ',');
    let result = match field(r#""method":""#, '"') {
        "initialize" => r#""protocolVersion":1,"agentInfo":{"name":"bench","version":"1"}"#.to_owned(),
        "session/new" if id == "1" => SESSION.to_owned(),
        "session/new" => format!(r#""sessionId":"5f0c2a9e-bench-session-{id}""#),
        "session/prompt" => {
            let (task, count) = field(r#""text":""#, '"').split_once(' ').unwrap();
            work(task, id, count.parse().unwrap(), write);
            r#""stopReason":"end_turn""#.to_owned()
        }
        _ => String::new(),
    };
    write(&format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"result\":{{{result}}}}}\n"));
}

fn work(task: &str, turn: &str, count: usize, write: &mut dyn FnMut(&str)) {
    let chunk = |text| update("agent_message_chunk", &format!(r#""content":{{"type":"text","text":"{text}"}}"#));
    match task {
        "stream" => {
            let line = chunk("a few more words, 0000000");
            (0..count).for_each(|_| write(&line));
        }
        "big_down" => {
            let line = chunk(&SOURCE);
            (0..count).for_each(|_| write(&line));
        }
        "tools" => (0..count).flat_map(|nth| tool_call(&format!("{turn}_{nth}"), "42 lines")).for_each(|it| write(&it)),
        "one_long_result" => {
            let lines = tool_call(turn, "\0").concat();
            let (before, after) = lines.split_once('\0').unwrap();
            write(before);
            (0..count).for_each(|_| write(&SOURCE));
            write(after);
        }
        "requests" => (0..count).for_each(|id| {
            let params = format!(r#"{SESSION},"path":"/project/src/part_{id}.rs""#);
            write(&request(id, "fs/read_text_file", &params));
        }),
        unknown => panic!("no task is called {unknown}"),
    }
}

pub fn request(id: usize, method: &str, params: &str) -> String {
    format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"{method}\",\"params\":{{{params}}}}}\n")
}

fn tool_call(name: &str, result: &str) -> [String; 3] {
    let (id, path) = (format!(r#""toolCallId":"tool_{name}""#), format!(r#"{{"path":"/project/src/part_{name}.rs"}}"#));
    let about = format!(r#""title":"Read part_{name}.rs","kind":"read","locations":[{path}],"rawInput":{path}"#);
    let content = format!(r#""content":[{{"type":"content","content":{{"type":"text","text":"{result}"}}}}]"#);
    [
        update("tool_call", &format!(r#"{id},"status":"pending",{about}"#)),
        update("tool_call_update", &format!(r#"{id},"status":"in_progress""#)),
        update("tool_call_update", &format!(r#"{id},"status":"completed",{content},"rawOutput":{{"lines":42}}"#)),
    ]
}

fn update(variant: &str, fields: &str) -> String {
    let head = r#"{"jsonrpc":"2.0","method":"session/update","params":{"#;
    [head, SESSION, r#","update":{"sessionUpdate":""#, variant, "\",", fields, "}}}\n"].concat()
}
