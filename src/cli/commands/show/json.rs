//! A story for programs, written a turn at a time. `docs/tapes.md` describes it.

use super::View;
use crate::acp::{self, Peer};
use crate::cli::commands::telling::Telling;
use crate::log::printable;
use crate::story::{About, Chapter, FileChange, Finding, ROWS_IN_A_TURN, Row, Totals};
use crate::wire::{Micros, quote};
use std::fmt::Display;

#[derive(Default)]
pub struct Json {
    turns: u64,
    outside: Vec<String>,
}

impl View for Json {
    fn begin(&mut self, tape: &mut Telling) -> String {
        let peer = |peer: &Peer| {
            Object::default().text("name", peer.name.as_deref()).text("version", peer.version.as_deref()).end()
        };
        let (peers, header) = (tape.story().peers.clone(), &tape.reader.header);
        let started = tape.reader.has_header.then(|| humantime::format_rfc3339_micros(header.started()).to_string());
        let opening = Object::default()
            .text("id", Some(&acp::to_hex(&header.identity.id.0)))
            .text("started", started.as_deref())
            .set("live", Some(&tape.live))
            .set("agent", Some(&peer(&peers.agent)))
            .set("client", Some(&peer(&peers.client)))
            .number("protocol", peers.protocol)
            .set("turns", Some(&"["));
        format!("{{{}", opening.0)
    }

    fn chapter(&mut self, chapter: &Chapter, now: Micros) -> String {
        let Some(turn) = turn(chapter, now) else {
            let room = ROWS_IN_A_TURN.saturating_sub(self.outside.len());
            self.outside.extend(chapter.steps().take(room).map(|row| step(row, now)));
            return String::new();
        };
        self.turns += 1;
        format!("{}\n{turn}", if self.turns > 1 { "," } else { "" })
    }

    fn end(&mut self, _: &Totals, findings: &[Finding], omitted: u64) -> String {
        let rest = Object::default()
            .list("outside_turns", self.outside.drain(..))
            .list("findings", findings.iter().map(finding))
            .count("findings_omitted", Some(omitted).filter(|omitted| *omitted > 0));
        format!("\n],{}}}\n", rest.0)
    }
}

fn turn(chapter: &Chapter, now: Micros) -> Option<String> {
    let (row, facts) = (chapter.turn.as_ref()?, chapter.facts()?);
    let [user, tools, agent] = facts.split.millis().map(Some);
    let time = Object::default().count("agent_ms", agent).count("tools_ms", tools).count("user_ms", user);
    let usage = facts.usage.as_ref().map(|usage| {
        let (tokens, share) = (usage.tokens, |share| Some(share).filter(|share| *share > 0));
        let counts = Object::default().count("input_tokens", tokens.input).count("output_tokens", tokens.output);
        let counts = counts
            .count("cache_read_tokens", share(tokens.cache_read))
            .count("cache_write_tokens", share(tokens.cache_write));
        counts.count("reasoning_tokens", share(tokens.reasoning)).text("basis", Some(usage.basis.name()))
    });
    let cost = facts
        .cost
        .as_ref()
        .map(|cost| Object::default().set("amount", Some(&cost.amount)).text("currency", cost.currency.as_deref()));
    let context =
        facts.context.map(|context| Object::default().count("used", Some(context.used)).count("size", context.size));
    let others = chapter.steps().filter(|row| !matches!(row.about, About::Tool(_)));
    let fields = Object::default()
        .count("turn", row.turn)
        .text("session_id", row.session.as_deref())
        .text("prompt", Some(&row.title));
    let fields = outcome(fields, row, now)
        .text("stop_reason", facts.stop_reason.as_deref())
        .count("first_token_ms", facts.first_token.map(|wait| wait / 1000))
        .text("model", facts.model.as_deref())
        .text("mode", facts.mode.as_deref())
        .object("time", row.end.map(|_| time))
        .object("usage", usage)
        .object("cost", cost)
        .object("context", context)
        .list("files", chapter.files().iter().map(file))
        .list("tools", chapter.tools().map(|(row, _)| step(row, now)))
        .list("steps", others.map(|row| step(row, now)))
        .count("steps_omitted", Some(chapter.omitted).filter(|omitted| *omitted > 0));
    Some(fields.end())
}

fn step(row: &Row, now: Micros) -> String {
    let (answer, about_call) = match &row.about {
        About::Ask(answer, call) => (answer.map(|answer| answer.name()), call.as_deref()),
        _ => (None, None),
    };
    let call = row.call();
    let fields = Object::default().text("name", Some(&row.name)).text("title", Some(&row.title));
    outcome(fields, row, now)
        .text("call_id", call.map(|call| call.id.as_str()).or(about_call))
        .text("kind", call.map(|call| call.kind.as_str()))
        .number("exit_code", call.and_then(|call| call.exit_code))
        .text("answer", answer)
        .end()
}

fn outcome(fields: Object, row: &Row, now: Micros) -> Object {
    fields
        .count("record", Some(row.start.record))
        .text("outcome", Some(row.status()))
        .count("start_ms", Some((row.start.t + 500) / 1000))
        .count("duration_ms", Some((row.duration(now) + 500) / 1000))
        .number("error_code", row.error_code)
        .text("error", Some(&row.problem))
}

fn file(change: &FileChange) -> String {
    let (added, removed) = change.lines.unzip();
    Object::default().text("path", Some(&change.path)).count("added", added).count("removed", removed).end()
}

fn finding(finding: &Finding) -> String {
    let causes = finding.causes.iter().map(|cause| {
        Object::default().text("message", Some(&cause.message)).count("record", Some(cause.evidence.record)).end()
    });
    Object::default()
        .text("kind", Some(finding.kind))
        .text("message", Some(&finding.message))
        .set("turn", Some(&finding.turn.map_or("null".into(), |turn| turn.to_string())))
        .list("records", finding.evidence.iter().map(|evidence| evidence.record.to_string()))
        .list("causes", causes)
        .end()
}

/// The members of an object, without those that have no value.
#[derive(Default)]
struct Object(String);

impl Object {
    fn set(mut self, key: &str, json: Option<&dyn Display>) -> Object {
        let comma = if self.0.is_empty() { "" } else { "," };
        self.0.extend(json.map(|json| format!("{comma}\"{key}\":{json}")));
        self
    }

    fn count(self, key: &str, count: Option<u64>) -> Object {
        self.set(key, count.as_ref().map(|count| count as _))
    }

    fn number(self, key: &str, number: Option<i64>) -> Object {
        self.set(key, number.as_ref().map(|number| number as _))
    }

    /// JSON allows some characters raw that drive a terminal, so those are escaped too.
    fn text(self, key: &str, text: Option<&str>) -> Object {
        let Some(quoted) = text.filter(|text| !text.is_empty()).map(quote) else { return self };
        let neutral = printable(&quoted);
        let spell = |(c, safe): (char, char)| if c == safe { c.to_string() } else { format!("\\u{:04x}", c as u32) };
        let escaped =
            if neutral == quoted { neutral } else { quoted.chars().zip(neutral.chars()).map(spell).collect() };
        self.set(key, Some(&escaped))
    }

    fn object(self, key: &str, object: Option<Object>) -> Object {
        self.set(key, object.map(Object::end).as_ref().map(|json| json as _))
    }

    fn list(self, key: &str, items: impl Iterator<Item = String>) -> Object {
        self.set(key, Some(&format!("[{}]", Vec::from_iter(items).join(","))))
    }

    fn end(self) -> String {
        format!("{{{}}}", self.0)
    }
}
