//! A session as it stood at an event, and its checkpoints.

use super::{Seen, Timeline};
use crate::debugger::model::{Checkpoint, Members, list, object};
use crate::debugger::problem::Result;
use crate::wire::{Json, quote};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// A checkpoint lists this many of the files changed last, so that a list of them does not grow as a square.
const FILES_IN_A_CHECKPOINT: usize = 100;

/// What one event does to the state.
#[derive(Default, PartialEq)]
struct Change<'a> {
    plan: Option<String>,
    mode: Json<'a>,
    model: Json<'a>,
    context: Option<(u64, Option<u64>)>,
    files: Json<'a>,
    tokens: [u64; 2],
    cost: f64,
    calls: u64,
    errors: u64,
}

impl<'a> Change<'a> {
    fn of(timeline: &Timeline, event: &Seen<'a>) -> Result<Change<'a>> {
        let context = event.acp("context_used").count().map(|used| (used, event.acp("context_size").count()));
        let (mut change, name) =
            (Change { context, errors: event.failed().into(), ..Change::default() }, event.get("name"));
        if event.is("decision") && name.is("plan") {
            change.plan = Some(timeline.in_full(event, "plan", |plan| plan.given().map_or("null", Json::raw).into())?);
        } else if event.is("note") && name.is("mode") {
            change.mode = event.summary("title");
        } else if event.is("note") && name.is("model") {
            change.model = event.summary("title");
        } else if event.is("llm_response") {
            let usage = event.get("usage").object();
            change.tokens = ["input_tokens", "output_tokens"].map(|key| usage.get(key).count().unwrap_or(0));
            change.cost = event.get("cost_usd").float().unwrap_or(0.0);
            change.model = event.get("model");
            if event.acp("step").is_absent() && change.tokens[0] > 0 {
                // One model call's tokens are its context. An ACP turn's are the sum of many calls'.
                change.context = Some((change.tokens[0].saturating_add(change.tokens[1]), None));
            }
        } else if event.is("tool_call") {
            change.calls = u64::from(!event.acp("step").is("client_tool"));
        } else if event.is("tool_result") {
            change.files = event.get("files");
        }
        Ok(change)
    }
}

/// The change that each event makes, if any, so that the page can stand at any moment without asking.
pub fn changes(timeline: &Timeline) -> Result<String> {
    let mut all = Vec::new();
    for (place, event) in timeline.events.iter().enumerate() {
        let change = Change::of(timeline, event)?;
        if change == Change::default() {
            continue;
        }
        let count = |count: u64| Some(count).filter(|count| *count > 0);
        let members = Members::default()
            .put("at", Some(place))
            .put("plan", change.plan)
            .json("mode", change.mode)
            .text("model", change.model)
            .put("context", change.context.map(context_json))
            .json("files", change.files)
            .put("input_tokens", count(change.tokens[0]))
            .put("output_tokens", count(change.tokens[1]))
            .put("cost_usd", Some(change.cost).filter(|cost| *cost > 0.0))
            .put("tool_calls", count(change.calls))
            .put("errors", count(change.errors));
        all.push(members);
    }
    Ok(list(all))
}

fn context_json((used, size): (u64, Option<u64>)) -> Value {
    json!({"used": used, "size": size})
}

#[derive(Default)]
struct State<'a> {
    /// All the changes so far as one, but for their files.
    sum: Change<'a>,
    /// For each path as JSON: the place of its last change, and the lines added and removed.
    files: BTreeMap<&'a str, (usize, [u64; 2])>,
    by_last_change: BTreeMap<usize, Vec<&'a str>>,
}

impl<'a> State<'a> {
    fn take(&mut self, timeline: &Timeline, place: usize, event: &Seen<'a>) -> Result<()> {
        let (change, sum) = (Change::of(timeline, event)?, &mut self.sum);
        sum.plan = change.plan.or(sum.plan.take());
        (sum.mode, sum.model) = (change.mode.or(sum.mode), change.model.or(sum.model));
        sum.context = change.context.or(sum.context);
        sum.tokens = [0, 1].map(|nth| sum.tokens[nth].saturating_add(change.tokens[nth]));
        (sum.cost, sum.calls, sum.errors) =
            (sum.cost + change.cost, sum.calls + change.calls, sum.errors + change.errors);
        change.files.items().into_iter().for_each(|file| self.changed(place, file));
        Ok(())
    }

    fn changed(&mut self, place: usize, file: Json<'a>) {
        let Some(path) = Some(file.get("path").or(file)).filter(|path| path.str().is_some()).map(Json::raw) else {
            return;
        };
        let (last, lines) = self.files.entry(path).or_default();
        if let Some(paths) = self.by_last_change.get_mut(last) {
            paths.retain(|known| *known != path);
            paths.is_empty().then(|| self.by_last_change.remove(last));
        }
        *last = place;
        *lines = [0, 1].map(|nth| lines[nth].saturating_add(file.get(["added", "removed"][nth]).count().unwrap_or(0)));
        self.by_last_change.entry(place).or_default().push(path);
    }

    fn json(&self, timeline: &Timeline, most_files: usize) -> String {
        let raw = |json: Json<'a>| json.given().map_or("null", Json::raw);
        let files = self.by_last_change.values().rev().flatten().take(most_files).map(|path| {
            let (place, [added, removed]) = self.files[path];
            object(&[
                ("path", path),
                ("added", &added),
                ("removed", &removed),
                ("event_id", &quote(&timeline.events[place].text("id"))),
            ])
        });
        let sum = &self.sum;
        object(&[
            ("plan", &sum.plan.as_deref().unwrap_or("null")),
            ("mode", &raw(sum.mode)),
            ("model", &raw(sum.model)),
            ("context", &sum.context.map(context_json).unwrap_or_default()),
            ("files", &list(files)),
            ("file_count", &self.files.len()),
            ("input_tokens", &sum.tokens[0]),
            ("output_tokens", &sum.tokens[1]),
            ("total_tokens", &sum.tokens[0].saturating_add(sum.tokens[1])),
            ("cost_usd", &json!((sum.cost * 1e9).round() / 1e9)),
            ("tool_calls", &sum.calls),
            ("errors", &sum.errors),
        ])
    }
}

/// After the first `count` events.
pub fn state_at(timeline: &Timeline, count: usize) -> Result<String> {
    let mut state = State::default();
    timeline.events[..count].iter().enumerate().try_for_each(|(place, event)| state.take(timeline, place, event))?;
    Ok(state.json(timeline, usize::MAX))
}

/// Those that `wanted` names, in order, each with how many events come before it.
pub fn checkpoints(timeline: &Timeline, wanted: &dyn Fn(&str) -> bool) -> Result<Vec<(usize, Checkpoint)>> {
    let (mut state, mut all, mut sequence) = (State::default(), Vec::new(), 0);
    for (place, event) in timeline.events.iter().enumerate() {
        state.take(timeline, place, event)?;
        let is_checkpoint = event.is("checkpoint") && event.acp("step").given().is_some();
        sequence += i64::from(is_checkpoint);
        if is_checkpoint && wanted(&event.text("id")) {
            let checkpoint = Checkpoint {
                id: event.text("id").into(),
                event_id: Some(event.text("id").into()),
                sequence,
                time: event.time(),
                importance: event.get("importance").float().unwrap_or(0.0),
                state: state.json(timeline, FILES_IN_A_CHECKPOINT),
                memory: "{}".into(),
                derived: true,
            };
            all.push((place + 1, checkpoint));
        }
    }
    for (_, checkpoint) in timeline.tx.checkpoints(timeline.session, 0)?.into_iter().filter(|(_, it)| wanted(&it.id)) {
        all.push((events_before(timeline, &checkpoint), checkpoint));
    }
    all.sort_by_key(|(before, _)| *before);
    Ok(all)
}

/// Some senders name the event that it follows, and some the one that it is inside, such as the agent's start.
pub(super) fn events_before(timeline: &Timeline, checkpoint: &Checkpoint) -> usize {
    let by_time = || timeline.events.partition_point(|event| event.time() <= checkpoint.time);
    match checkpoint.event_id.as_deref().and_then(|id| timeline.place(id).ok()) {
        Some(place) if timeline.events[place].is("agent_start") => by_time().max(place + 1),
        Some(place) => place + 1,
        None => by_time(),
    }
}
