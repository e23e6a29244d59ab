//! The reader of the events API: an event as a step, or as the start or the end of one.

use super::{Time, acp_to_step};
use crate::acp::{Basis, Cost, LineCount, PlanEntry, Tokens, Usage};
use crate::conversation::{Moment, Outcome};
use crate::session::prose::Prose;
use crate::session::text::one_line;
use crate::session::{
    Decision, Duplicate, End, FileChange, ModelCall, NoteKind, Part, Spend, Step, StepKind, StepSource, ToolCall,
};
use crate::wire::{Json, Micros, Object};

/// A decision's step lists this many of its alternatives, and of its evidence.
const LISTED: usize = 8;
const MAX_TOKENS: u64 = 1 << 40;

/// A stored event, split into its members.
pub struct EventMembers<'a> {
    top: Object<'a>,
    data: Object<'a>,
    pub summary: Object<'a>,
}

impl<'a> EventMembers<'a> {
    pub fn parse(text: &'a str) -> EventMembers<'a> {
        let top = Object::parse(text).unwrap_or_default();
        EventMembers { data: top.get("data").object(), summary: top.get("summary").object(), top }
    }

    /// Some senders put a type's own fields at the top, and some in `data`.
    pub fn get(&self, key: &str) -> Json<'a> {
        self.top.get(key).given().unwrap_or_else(|| self.data.get(key))
    }

    pub(super) fn text(&self, key: &str) -> Option<String> {
        self.get(key).str().map(String::from)
    }

    fn fingerprint(&self, key: &str) -> Option<u64> {
        u64::from_str_radix(&self.summary.get(key).str()?, 16).ok()
    }

    pub fn has_failed(&self) -> bool {
        self.summary.get("failed").raw() == "true"
    }

    /// Whether its step needs a field that is too large for an event's head.
    pub fn needs_body(&self) -> bool {
        let is_span = self.top.get("otel").is_object();
        let is_thought = self.top.at(&["acp", "step"]).is("thought");
        let is_programs_answer = self.get("event_type").is("llm_response") && self.top.get("acp").is_absent();
        let is_needed = |field: &Json| {
            self.get("event_type").is("decision") && !is_thought
                || field.is("data") && !is_span
                || field.is("content") && is_programs_answer
        };
        self.top.get("omitted").items().iter().any(is_needed)
    }

    /// `sequence` orders events that have the same time. Nothing for an event that adds nothing to any step.
    pub fn to_step(&self, time: Time, sequence: i64) -> Option<Step> {
        let at = Moment { t: time.max(0) as Micros, record: sequence as u64 };
        let mut step = Step {
            id: self.text("id")?,
            parent: self.top.get("parent_id").str().map(String::from),
            source: if self.top.get("otel").is_object() { StepSource::Span } else { StepSource::Event },
            order: sequence as u64,
            name: self.text("name").unwrap_or_default(),
            title: self.summary.get("title").str().unwrap_or_default().into(),
            start: at,
            error: self.summary.get("problem").str().unwrap_or_default().into(),
            fingerprint: self.fingerprint("call").unwrap_or(0),
            paths: texts(self.summary.get("paths")),
            based_on: [self.get("upstream_event_ids"), self.get("evidence_event_ids")]
                .into_iter()
                .flat_map(texts)
                .collect(),
            importance: self.top.get("importance").float().unwrap_or(0.0),
            ..Step::default()
        };
        if self.top.at(&["acp", "step"]).str().is_some() {
            return acp_to_step::read(self, step);
        }
        self.read_kind(&mut step);
        self.read_ending(&mut step);
        Some(step)
    }

    fn read_kind(&self, step: &mut Step) {
        let event_type = self.get("event_type").str().unwrap_or_default();
        step.part = match &*event_type {
            "llm_response" if step.source == StepSource::Span && step.id.ends_with(".bill") => Part::Spend,
            "agent_start" | "llm_request" | "tool_call" => Part::Start,
            "agent_end" | "llm_response" | "tool_result" => Part::End,
            _ => Part::Whole,
        };
        step.kind = match (&*event_type, &*step.name) {
            ("agent_start" | "agent_end", _) => StepKind::Agent,
            ("llm_request" | "llm_response", _) => {
                let response_id = self.top.at(&["otel", "response_id"]).str().map(String::from);
                StepKind::ModelCall(Box::new(ModelCall { response_id, ..ModelCall::default() }))
            }
            ("tool_call" | "tool_result", _) => {
                let id = self.text("call_id").unwrap_or_default();
                let (changes, result_fingerprint) = (self.files(), self.fingerprint("result"));
                StepKind::ToolCall(Box::new(ToolCall { id, changes, result_fingerprint, ..ToolCall::default() }))
            }
            ("decision", "plan") if self.get("plan").is_array() => StepKind::Plan(self.plan()),
            ("decision", _) => StepKind::Decision(Box::new(self.decision())),
            ("checkpoint", _) => StepKind::Checkpoint(self.text("checkpoint_id")),
            ("error", _) => StepKind::Error,
            ("note", "mode") => StepKind::Note(NoteKind::Mode),
            ("note", "model") => StepKind::Note(NoteKind::Model),
            _ => StepKind::Other,
        };
        let own_name = match step.kind {
            StepKind::Agent => self.text("agent_name"),
            StepKind::Error => self.text("error_type"),
            _ => self.text("tool_name"),
        };
        if let Some(name) = own_name {
            step.name = name;
        }
        if matches!(step.kind, StepKind::ModelCall(_)) {
            step.spend = self.spend(event_type == "llm_response");
            step.prose = self.get("content").str().map(|answer| Box::new(Prose::of_reply(&answer)));
        }
    }

    fn read_ending(&self, step: &mut Step) {
        let is_repeat = self.top.at(&["otel", "repeats"]).raw() == "true";
        step.duplicate = Duplicate { call: is_repeat, spend: is_repeat, failure: false };
        if step.part == Part::Start {
            return;
        }
        let has_failed = self.has_failed();
        let ends_badly =
            self.get("outcome").is("error") || step.kind == StepKind::Agent && self.get("status").is("error");
        let outcome = match self.get("outcome") {
            _ if has_failed || ends_badly => Outcome::Error,
            outcome if outcome.is("cancelled") => Outcome::Cancelled,
            _ => Outcome::Ok,
        };
        // An exception is recorded by the step that it ends first. Those around that one only end badly.
        step.duplicate.failure = ends_badly && !has_failed;
        self.set_times(step, outcome);
    }

    /// An end is stamped with its own time, and a whole step with that of its start.
    pub(super) fn set_times(&self, step: &mut Step, outcome: Outcome) {
        let lasted = self.get("duration_ms").float().map_or(0, |millis| (millis * 1e3).round() as Micros);
        let mut at = step.start;
        if step.part == Part::Whole {
            at.t = at.t.saturating_add(lasted);
        } else {
            step.start.t = at.t.saturating_sub(lasted);
        }
        step.end = Some(End { at, outcome });
    }

    pub(super) fn spend(&self, with_figures: bool) -> Option<Box<Spend>> {
        let mut spend = Spend { model: self.text("model"), ..Spend::default() };
        if with_figures {
            let dollars = self.get("cost_usd").float().filter(|amount| (0.0..=1e15).contains(amount));
            let dollars = dollars.map(|amount| Cost { amount, currency: Some("USD".into()) });
            spend.usage = read_usage(self.get("usage"));
            spend.cost = dollars.or_else(|| Cost::read(self.get("cost")));
        }
        spend.if_any()
    }

    /// A file may be given as its path alone.
    pub(super) fn files(&self) -> Vec<FileChange> {
        let mut files = Vec::new();
        for file in self.get("files").items() {
            let Some(path) = file.get("path").or(file).str() else { continue };
            let (added, removed) = (file.get("added").count(), file.get("removed").count());
            let count = |lines: Option<u64>| lines.unwrap_or(0).min(u32::MAX.into());
            let mut change = FileChange::named(&path, None);
            change.lines = added.or(removed).map(|_| LineCount { added: count(added), removed: count(removed) });
            files.push(change);
        }
        files
    }

    pub(super) fn plan(&self) -> Vec<PlanEntry> {
        let entry = |item: Json| PlanEntry {
            text: item.get("content").or(item).str().unwrap_or(item.raw().into()).into(),
            status: item.get("status").str().unwrap_or_default().into(),
            plan_id: None,
        };
        self.get("plan").items().into_iter().filter_map(Json::given).map(entry).collect()
    }

    pub(super) fn decision(&self) -> Decision {
        let briefs = |key| self.get(key).items().into_iter().take(LISTED).map(brief).collect();
        Decision {
            reasoning: self.get("reasoning").given().map(brief),
            confidence: self.get("confidence").float().filter(|confidence| (0.0..=1.0).contains(confidence)),
            chosen: self.get("chosen_action").given().map(brief),
            alternatives: briefs("alternatives"),
            evidence: briefs("evidence"),
        }
    }
}

/// OpenAI's names for the two counts are taken too.
pub(super) fn read_usage(usage: Json) -> Option<Usage> {
    let usage = usage.object();
    let count = |key| usage.get(key).count().map(|count| count.min(MAX_TOKENS));
    let tokens = Tokens {
        input: count("input_tokens").or(count("prompt_tokens")),
        output: count("output_tokens").or(count("completion_tokens")),
        cache_read: count("cache_read_tokens").unwrap_or(0),
        cache_write: count("cache_write_tokens").unwrap_or(0),
        reasoning: count("reasoning_tokens").unwrap_or(0),
    };
    let basis = usage.get("basis").str().and_then(|name| Basis::of_name(&name)).unwrap_or(Basis::SumOfCalls);
    tokens.input.or(tokens.output).map(|_| Usage { tokens, basis, by_model: Vec::new() })
}

fn texts(list: Json) -> Vec<String> {
    list.items().into_iter().filter_map(Json::str).map(String::from).collect()
}

fn brief(json: Json) -> String {
    let named = || ["action", "name", "content", "text", "source"].iter().find_map(|key| json.get(key).str());
    one_line(&json.str().or_else(named).unwrap_or(json.raw().into()))
}
