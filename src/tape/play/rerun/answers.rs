//! The recorded client's answers, found by what the agent asks. Nothing is granted that the tape did not grant.

use super::calls::Calls;
use super::credentials;
use crate::acp::{self, Answer, Choice, METHOD_NOT_FOUND};
use crate::tape::play::renames::Renames;
use crate::tape::play::script::Script;
use crate::tape::play::{INTERNAL_ERROR, PERMISSION, PROMPT, QUESTION, failure, success, value};
use crate::wire::{Json, Message, Micros, Side};
use serde_json::{Value, json};
use std::collections::HashMap;

pub const CANCELLED_OUTCOME: &str = r#"{"outcome":{"outcome":"cancelled"}}"#;

pub struct Answers<'s> {
    script: &'s Script,
    /// By the request's meaning, in the tape's order.
    recorded: HashMap<Value, Vec<Asked>>,
}

struct Asked {
    request: usize,
    turn: usize,
    used: bool,
}

pub struct Reply {
    pub line: String,
    /// How long the recorded client took.
    pub delay: Micros,
    pub source: AnswerSource,
}

#[derive(PartialEq)]
pub enum AnswerSource {
    Tape,
    /// The recorded client cancelled or left while this permission was being asked.
    Interrupted,
    NotOnTape,
}

impl<'s> Answers<'s> {
    /// From the script's first `steps`. `renames` has the folders of this run.
    pub fn new(script: &'s Script, steps: usize, renames: &Renames) -> Self {
        let (mut recorded, mut calls, mut turn) = (HashMap::<_, Vec<_>>::new(), Calls::default(), 0);
        for (request, step) in script.steps[..steps].iter().enumerate() {
            if step.from == Side::Client {
                turn += usize::from(step.is(PROMPT));
                continue;
            }
            step.read(|message| {
                calls.agent_said(message);
                if step.is_request() {
                    let meaning = renames.apply(&calls.meaning(message).to_string());
                    let asked = Asked { request, turn, used: false };
                    recorded.entry(serde_json::from_str(&meaning).unwrap_or_default()).or_default().push(asked);
                }
            });
        }
        Answers { script, recorded }
    }

    pub fn reply(&mut self, request: &Message, meaning: &Value, turn: usize, renames: &Renames) -> Reply {
        let (script, id, method) = (self.script, request.id.raw(), request.method.as_deref().unwrap_or_default());
        let asked = self.take(meaning, turn, !matches!(method, PERMISSION | QUESTION));
        let answer = asked.and_then(|asked| script.answer(asked));
        let delay = asked.zip(answer).map_or(0, |(asked, answer)| answer.t - script.steps[asked].t);
        let recorded = answer.map(|answer| answer.json()).unwrap_or_default();
        let mut source = if asked.is_some() { AnswerSource::Tape } else { AnswerSource::NotOnTape };
        let line = if method == PERMISSION && recorded.get("error").is_absent() {
            let offered = acp::choices(&request.params);
            let taken = asked.and_then(|asked| recorded_choice(script, asked, recorded.get("result")));
            if asked.is_some() && taken.is_none() {
                source = AnswerSource::Interrupted;
            }
            let choice = choose(&offered, taken.as_ref()).filter(|_| source != AnswerSource::Interrupted);
            let selected =
                |choice: &Choice| json!({"outcome": {"outcome": "selected", "optionId": choice.id}}).to_string();
            success(id, &choice.map_or(CANCELLED_OUTCOME.into(), selected))
        } else if method == QUESTION && (answer.is_none() || credentials::has_placeholder(&value(recorded))) {
            source = AnswerSource::NotOnTape;
            success(id, r#"{"action":"decline"}"#)
        } else if answer.is_some() {
            let part = if recorded.get("error").given().is_some() { "error" } else { "result" };
            format!(
                r#"{{"jsonrpc":"2.0","id":{id},"{part}":{}}}"#,
                renames.apply(&value(recorded.get(part)).to_string())
            )
        } else {
            let code = if acp::is_client_tool(method) { INTERNAL_ERROR } else { METHOD_NOT_FOUND };
            failure(id, code, &format!("the recording has no answer to this {method}"))
        };
        Reply { line, delay, source }
    }

    /// An answer serves once, unless it only tells something. What this turn was told beats what another was.
    fn take(&mut self, meaning: &Value, turn: usize, repeatable: bool) -> Option<usize> {
        let alike = self.recorded.get_mut(meaning)?;
        let in_turn = alike.iter().any(|asked| asked.turn == turn);
        let mut last = None;
        for asked in alike.iter_mut().filter(|asked| !in_turn || asked.turn == turn) {
            last = Some(asked.request);
            if !std::mem::replace(&mut asked.used, true) {
                return last;
            }
        }
        last.filter(|_| repeatable)
    }
}

fn recorded_choice(script: &Script, request: usize, result: Json) -> Option<Choice> {
    let mut choices = acp::choices(&script.steps[request].json().get("params").object());
    Answer::read(result, &choices).1.map(|taken| choices.swap_remove(taken))
}

/// The recorded choice or its like, and never one that grants more. Failing that, a refusal.
fn choose<'c>(offered: &'c [Choice], recorded: Option<&Choice>) -> Option<&'c Choice> {
    let of_kind = |kind: &str| offered.iter().find(|choice| choice.kind == kind);
    let repeated = recorded.and_then(|recorded| {
        let same = offered.iter().find(|choice| choice.id == recorded.id && choice.kind == recorded.kind);
        same.or_else(|| of_kind("allow_once").filter(|_| recorded.meaning() == Some(Answer::Allowed)))
    });
    repeated.or_else(|| of_kind("reject_once"))
}
