//! A story for programs, written a turn at a time. `docs/tapes.md` describes it.

use super::View;
use crate::acp::{Cost, Peer, Usage};
use crate::cli::commands::telling::Telling;
use crate::log::printable;
use crate::story::{About, Chapter, FileChange, Finding, ROWS_IN_A_TURN, Row, Totals};
use crate::wire::{Members, Micros, list, quote, to_hex};

#[derive(Default)]
pub struct Json {
    turns: u64,
    outside: Vec<String>,
}

impl View for Json {
    fn begin(&mut self, tape: &mut Telling) -> String {
        let peer = |peer: &Peer| {
            Members::default()
                .put("name", string(peer.name.as_deref()))
                .put("version", string(peer.version.as_deref()))
                .to_string()
        };
        let (peers, header) = (tape.story().peers.clone(), &tape.reader.header);
        let started = tape.reader.has_header.then(|| humantime::format_rfc3339_micros(header.started()).to_string());
        let opening = Members::default()
            .put("id", string(Some(&to_hex(&header.identity.id.0))))
            .put("started", string(started.as_deref()))
            .put("live", Some(tape.live))
            .put("agent", Some(peer(&peers.agent)))
            .put("client", Some(peer(&peers.client)))
            .put("protocol", peers.protocol)
            .put("turns", Some("["));
        format!("{{{}", opening.inside())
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
        let rest = Members::default()
            .put("outside_turns", Some(list(self.outside.drain(..))))
            .put("findings", Some(list(findings.iter().map(finding))))
            .put("findings_omitted", Some(omitted).filter(|omitted| *omitted > 0));
        format!("\n],{}}}\n", rest.inside())
    }
}

fn turn(chapter: &Chapter, now: Micros) -> Option<String> {
    let (row, facts) = (chapter.turn.as_ref()?, chapter.facts()?);
    let [user, tools, agent] = facts.split.millis().map(Some);
    let time = Members::default().put("agent_ms", agent).put("tools_ms", tools).put("user_ms", user);
    let context =
        facts.context.map(|context| Members::default().put("used", Some(context.used)).put("size", context.size));
    let others = chapter.steps().filter(|row| !matches!(row.about, About::Tool(_)));
    let fields = Members::default()
        .put("turn", row.turn)
        .put("session_id", string(row.session.as_deref()))
        .put("session_title", string(facts.session_title.as_deref()))
        .put("prompt", string(Some(&row.title)));
    let fields = outcome(fields, row, now)
        .put("stop_reason", string(facts.stop_reason.as_deref()))
        .put("first_token_ms", facts.first_token.map(|wait| wait / 1000))
        .put("model", string(facts.model.as_deref()))
        .put("mode", string(facts.mode.as_deref()))
        .put("time", row.end.map(|_| time))
        .put("usage", facts.usage.as_ref().map(usage))
        .put("cost", facts.cost.as_ref().map(cost))
        .put("context", context)
        .put("files", Some(list(chapter.files().iter().map(file))))
        .put("tools", Some(list(chapter.tools().map(|(row, _)| step(row, now)))))
        .put("steps", Some(list(others.map(|row| step(row, now)))))
        .put("steps_omitted", Some(chapter.omitted).filter(|omitted| *omitted > 0));
    Some(fields.to_string())
}

fn usage(usage: &Usage) -> Members {
    let (tokens, share) = (usage.tokens, |share| Some(share).filter(|share| *share > 0));
    Members::default()
        .put("input_tokens", tokens.input)
        .put("output_tokens", tokens.output)
        .put("cache_read_tokens", share(tokens.cache_read))
        .put("cache_write_tokens", share(tokens.cache_write))
        .put("reasoning_tokens", share(tokens.reasoning))
        .put("basis", string(Some(usage.basis.name())))
}

fn cost(cost: &Cost) -> Members {
    Members::default().put("amount", Some(cost.amount)).put("currency", string(cost.currency.as_deref()))
}

fn step(row: &Row, now: Micros) -> String {
    let (answer, about_call) = match &row.about {
        About::Ask(answer, call) => (answer.map(|answer| answer.name()), call.as_deref()),
        _ => (None, None),
    };
    let call = row.call();
    let fields = Members::default().put("name", string(Some(&row.name))).put("title", string(Some(&row.title)));
    outcome(fields, row, now)
        .put("call_id", string(call.map(|call| call.id.as_str()).or(about_call)))
        .put("kind", string(call.map(|call| call.kind.as_str())))
        .put("exit_code", call.and_then(|call| call.exit_code))
        .put("signal", string(call.and_then(|call| call.signal.as_deref())))
        .put("answer", string(answer))
        .put("retracted", row.retracted.then_some(true))
        .put("usage", row.spent.as_ref().and_then(|spent| spent.usage.as_ref()).map(usage))
        .put("cost", row.spent.as_ref().and_then(|spent| spent.cost.as_ref()).map(cost))
        .to_string()
}

fn outcome(fields: Members, row: &Row, now: Micros) -> Members {
    fields
        .put("record", Some(row.start.record))
        .put("outcome", string(Some(row.status())))
        .put("start_ms", Some((row.start.t + 500) / 1000))
        .put("duration_ms", Some((row.duration(now) + 500) / 1000))
        .put("error_code", row.error_code)
        .put("error", string(Some(&row.problem)))
}

fn file(change: &FileChange) -> String {
    let (added, removed) = change.lines.map(|lines| (lines.added, lines.removed)).unzip();
    Members::default().put("path", string(Some(&change.path))).put("added", added).put("removed", removed).to_string()
}

fn finding(finding: &Finding) -> String {
    let causes = finding.causes.iter().map(|cause| {
        Members::default()
            .put("message", string(Some(&cause.message)))
            .put("record", Some(cause.evidence.record))
            .to_string()
    });
    Members::default()
        .put("kind", string(Some(finding.kind)))
        .put("message", string(Some(&finding.message)))
        .put("turn", Some(&finding.turn.map_or("null".into(), |turn| turn.to_string())))
        .put("records", Some(list(finding.evidence.iter().map(|evidence| evidence.record.to_string()))))
        .put("causes", Some(list(causes)))
        .to_string()
}

/// JSON allows some characters raw that drive a terminal, so those are escaped too.
fn string(text: Option<&str>) -> Option<String> {
    let quoted = quote(text.filter(|text| !text.is_empty())?);
    let neutral = printable(&quoted);
    let spell = |(c, safe): (char, char)| if c == safe { c.to_string() } else { format!("\\u{:04x}", c as u32) };
    Some(if neutral == quoted { neutral } else { quoted.chars().zip(neutral.chars()).map(spell).collect() })
}
