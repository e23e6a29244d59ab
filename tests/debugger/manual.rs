//! Sends the examples of `docs/api.md`, in order.

use crate::debugger::Debugger;
use serde_json::Value;

const MANUAL: &str = include_str!("../../docs/api.md");
/// The manual names these in a sentence.
const WITHOUT_EXAMPLE: [&str; 2] = ["/", "/api/health"];

struct Example {
    method: &'static str,
    path: &'static str,
    body: &'static str,
    status: u16,
    reply: &'static str,
}

fn examples() -> Vec<Example> {
    let mut examples = Vec::new();
    for block in MANUAL.split("```http\n").skip(1) {
        let (request, reply) = block.split_once("\n```").unwrap().0.split_once("\n\n").unwrap();
        let (first_line, body) = request.split_once('\n').unwrap_or((request, ""));
        let (method, path) = first_line.split_once(' ').unwrap();
        let (status, reply) = reply.split_at(3);
        examples.push(Example { method, path, body, status: status.parse().unwrap(), reply: reply.trim() });
    }
    examples
}

/// An example may leave out an object's keys, and the end of a list that is not empty.
fn is_part_of(shown: &Value, whole: &Value) -> bool {
    match (shown, whole) {
        (Value::Object(shown), Value::Object(whole)) => {
            shown.iter().all(|(key, value)| whole.get(key).is_some_and(|found| is_part_of(value, found)))
        }
        (Value::Array(shown), Value::Array(whole)) if !shown.is_empty() => {
            shown.len() <= whole.len() && shown.iter().zip(whole).all(|(shown, whole)| is_part_of(shown, whole))
        }
        _ => shown == whole,
    }
}

#[test]
fn each_example_gets_its_reply() {
    let it = Debugger::start();
    let mut wrong = Vec::new();
    for Example { method, path, body, status, reply } in examples() {
        let response = it.exchange(method, path, &[("content-type", "application/json")], body.as_bytes());
        let text = String::from_utf8_lossy(response.body());
        let fits = match serde_json::from_str(&text) {
            Ok(whole) => is_part_of(&serde_json::from_str(reply).unwrap(), &whole),
            Err(_) => text.contains(reply),
        };
        if response.status() != status || !fits {
            wrong.push(format!("{method} {path}: {} {text:.600}", response.status()));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_route_has_an_example() {
    let examples = examples();
    for (route, operations) in Debugger::start().get("/openapi.json")["paths"].as_object().unwrap() {
        if WITHOUT_EXAMPLE.contains(&route.as_str()) || route.starts_with("/page/") {
            continue;
        }
        for method in operations.as_object().unwrap().keys().filter(|key| *key != "parameters") {
            let fits = |example: &Example| example.method.eq_ignore_ascii_case(method) && is_on(route, example.path);
            assert!(examples.iter().any(fits), "{method} {route}");
        }
    }
}

fn is_on(route: &str, path: &str) -> bool {
    let (wanted, given) =
        (Vec::from_iter(route.split('/')), Vec::from_iter(path.split('?').next().unwrap().split('/')));
    wanted.len() == given.len() && wanted.iter().zip(given).all(|(part, given)| part.starts_with('{') || *part == given)
}
