//! Runs a tape through the core and collects its spans.

use acpscope::conversation::{Conversation, Options};
use acpscope::privacy::PrivacyLevel;
use acpscope::tape::{Header, Reader};
use acpscope::telemetry::{self, Attributes, SpanSink, Telemetry, Value};
use acpscope::wire::Loss;
use expect_test::Expect;
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Cursor;

/// Compares a tape's span tree with the expected one, and returns the spans for a closer look.
#[track_caller]
pub fn check(tape: Tape, expected: Expect) -> Trace {
    let trace = tape.run();
    expected.assert_eq(&crate::tree::draw(&trace));
    trace
}

/// A tape, and the settings to read it with.
pub struct Tape {
    pub reader: Reader,
    pub level: PrivacyLevel,
}

impl Tape {
    /// `name` is a path in `fixtures/`, without the extension.
    pub fn fixture(name: &str) -> Tape {
        let path = format!("{}/fixtures/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
        Tape::new(std::fs::read(&path).unwrap_or_else(|error| panic!("{path}: {error}")))
    }

    /// Each line is the time in seconds, `client` or `agent`, and what that side wrote.
    /// `2 s plan {...}` is short for a `plan` update in session `s`, and `1 s prompt 7` for a prompt with id 7.
    pub fn inline(lines: &str) -> Tape {
        let record = |line: &str| {
            let [t, from, line] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("bad line: {line}") };
            let (from, line) = match (from, line.split_once(' ').unwrap_or((line, "{}"))) {
                ("client" | "agent", _) => (from, line.to_owned()),
                (session, ("prompt", id)) => (
                    "client",
                    format!(r#"{{"id":{id},"method":"session/prompt","params":{{"sessionId":"{session}"}}}}"#),
                ),
                (session, (variant, fields)) => {
                    let mut update: serde_json::Value = serde_json::from_str(fields).unwrap();
                    update["sessionUpdate"] = variant.into();
                    let params = json!({"sessionId": session, "update": update});
                    ("agent", json!({"method": "session/update", "params": params}).to_string())
                }
            };
            format!("{}\n", json!({"t": t.parse::<f64>().unwrap(), "from": from, "line": line}))
        };
        Tape::new(lines.trim().lines().map(str::trim).map(record).collect::<String>().into())
    }

    /// An inline tape that follows an `initialize` which settles on this version.
    pub fn version(version: u8, lines: &str) -> Tape {
        let hello = r#"0 client {"id":0,"method":"initialize","params":{"protocolVersion":2}}"#;
        Tape::inline(&format!(
            "{hello}\n0 agent {}\n{}",
            json!({"id": 0, "result": {"protocolVersion": version}}),
            lines.trim()
        ))
    }

    fn new(bytes: Vec<u8>) -> Tape {
        let mut reader = Reader::new(Box::new(Cursor::new(bytes)), 0).unwrap();
        // Spans then count their times from the start of the tape.
        reader.header.identity.started = 0;
        Tape { reader, level: PrivacyLevel { content: false, titles: true } }
    }

    /// As with `--record-content`.
    pub fn with_content(mut self) -> Tape {
        self.level.content = true;
        self
    }

    /// Changes the settings that a header holds, such as `--usage` and `--trace-per`.
    pub fn with_header(mut self, change: impl FnOnce(&mut Header)) -> Tape {
        change(&mut self.reader.header);
        self
    }

    pub fn run(mut self) -> Trace {
        let mut core = self.core();
        while self.reader.next(|record, text| core.feed(record, text)).unwrap().is_some() {}
        Trace::at_end_of(core)
    }

    /// A core with this tape's settings that has been fed nothing.
    pub fn core(&self) -> Conversation<Telemetry<Trace>> {
        let header = &self.reader.header;
        let options = Options::new(self.level.content, header.basis);
        Conversation::new(options, Telemetry::new(header.identity.clone(), self.level, Trace::default()))
    }
}

/// All that a connection exported, in order.
#[derive(Debug, Default, PartialEq)]
pub struct Trace {
    pub spans: Vec<Span>,
    pub lost: Vec<(Loss, u64)>,
}

pub type Fields = BTreeMap<String, serde_json::Value>;

/// Times are nanoseconds since the tape began.
#[derive(Debug, PartialEq)]
pub struct Span {
    pub name: String,
    pub kind: telemetry::SpanKind,
    pub trace_id: [u8; 16],
    pub span_id: [u8; 8],
    pub parent_id: Option<[u8; 8]>,
    pub parent_is_remote: bool,
    pub trace_state: String,
    pub start: u64,
    pub end: u64,
    pub attributes: Fields,
    pub events: Vec<(&'static str, u64, Fields)>,
    pub links: Vec<[u8; 8]>,
    pub error: Option<String>,
}

impl Trace {
    /// Closes the connection, and checks what must hold whatever the traffic was.
    pub fn at_end_of(mut core: Conversation<Telemetry<Trace>>) -> Trace {
        core.close(0);
        let trace = core.into_listener().sink;
        let ids: BTreeSet<_> = trace.spans.iter().map(|span| (span.trace_id, span.span_id)).collect();
        assert_eq!(ids.len(), trace.spans.len(), "two spans share an id");
        for span in &trace.spans {
            assert!(span.start <= span.end, "ends before it starts: {span:?}");
            let parent = span.parent_id.filter(|_| !span.parent_is_remote);
            assert!(parent.is_none_or(|id| ids.contains(&(span.trace_id, id))), "its parent is missing: {span:?}");
            let shares = span.attributes.iter().filter(|(key, _)| key.starts_with("acp.time."));
            let total = shares.filter_map(|(_, ms)| ms.as_u64()).reduce(|sum, ms| sum + ms);
            let duration = (span.end - span.start + 500_000) / 1_000_000;
            assert!(total.is_none_or(|total| total == duration), "its time does not add up: {span:?}");
        }
        trace
    }

    pub fn named(&self, prefix: &str) -> Vec<&Span> {
        self.spans.iter().filter(|span| span.name.starts_with(prefix)).collect()
    }
}

impl SpanSink for Trace {
    fn span(&mut self, span: &telemetry::Span) {
        self.spans.push(Span {
            name: span.name.clone(),
            kind: span.kind,
            trace_id: span.trace_id,
            span_id: span.span_id,
            parent_id: span.parent_id,
            parent_is_remote: span.parent_is_remote,
            trace_state: span.trace_state.clone(),
            start: span.start,
            end: span.end,
            attributes: fields(&span.attributes),
            events: span.events.iter().map(|event| (event.name, event.time, fields(&event.attributes))).collect(),
            links: span.links.iter().map(|link| link.span_id).collect(),
            error: span.error.clone(),
        });
    }

    fn lost(&mut self, why: Loss, count: u64) {
        self.lost.push((why, count));
    }
}

fn fields(attributes: &Attributes) -> Fields {
    let owned = |value: &Value| match value {
        Value::Text(text) => json!(text),
        Value::Int(number) => json!(number),
        Value::Float(number) => json!(number),
        Value::Bool(flag) => json!(flag),
        Value::List(item) => json!([item]),
    };
    let fields: Fields = attributes.0.iter().map(|(key, value)| (key.to_string(), owned(value))).collect();
    assert_eq!(fields.len(), attributes.0.len(), "a key is set twice: {attributes:?}");
    fields
}
