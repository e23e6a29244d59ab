//! A session as it stood at an event, and its checkpoints.

use super::{Seen, Timeline};
use crate::debugger::model::{Checkpoint, list, object};
use crate::debugger::problem::Result;
use crate::wire::{Json, quote};
use serde_json::json;
use std::collections::BTreeMap;

/// A checkpoint lists this many of the files changed last, so that a list of them does not grow as a square.
const FILES_IN_A_CHECKPOINT: usize = 100;

#[derive(Default)]
struct State<'a> {
    plan: Option<String>,
    mode: Json<'a>,
    model: Json<'a>,
    context: [Json<'a>; 2],
    /// For each path as JSON: the place of its last change, and the lines added and removed.
    files: BTreeMap<&'a str, (usize, [u64; 2])>,
    by_last_change: BTreeMap<usize, Vec<&'a str>>,
    tokens: [u64; 2],
    cost: f64,
    calls: u64,
    errors: u64,
}

impl<'a> State<'a> {
    fn take(&mut self, timeline: &Timeline, place: usize, event: &Seen<'a>) -> Result<()> {
        let name = event.get("name");
        if event.is("decision") && name.is("plan") {
            let whole = event
                .get("plan")
                .given()
                .is_none()
                .then(|| timeline.tx.event(timeline.session, &event.text("id")))
                .transpose()?;
            self.plan = whole
                .as_ref()
                .map_or(event.get("plan"), |whole| whole.fields().get("plan"))
                .given()
                .map(|plan| plan.raw().into());
        } else if event.is("note") && name.is("mode") {
            self.mode = event.summary("title");
        } else if event.is("note") && name.is("model") {
            self.model = event.summary("title");
        } else if event.is("llm_response") {
            let counts = ["input_tokens", "output_tokens"].map(|key| event.get("usage").get(key).count().unwrap_or(0));
            self.tokens = [0, 1].map(|nth| self.tokens[nth].saturating_add(counts[nth]));
            self.cost += event.get("cost_usd").float().unwrap_or(0.0);
            self.model = event.get("model").or(self.model);
        } else if event.is("checkpoint") && event.acp("context_used").given().is_some() {
            self.context = [event.acp("context_used"), event.acp("context_size")];
        } else if event.is("tool_call") {
            self.calls += u64::from(!event.acp("step").is("client_tool"));
        } else if event.is("tool_result") {
            event.get("files").items().into_iter().for_each(|file| self.changed(place, file));
        }
        self.errors += u64::from(event.failed());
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
        let [used, size] = self.context.map(raw);
        object(&[
            ("plan", &self.plan.as_deref().unwrap_or("null")),
            ("mode", &raw(self.mode)),
            ("model", &raw(self.model)),
            ("context", &if used == "null" { used.into() } else { object(&[("used", &used), ("size", &size)]) }),
            ("files", &list(files)),
            ("file_count", &self.files.len()),
            ("input_tokens", &self.tokens[0]),
            ("output_tokens", &self.tokens[1]),
            ("total_tokens", &self.tokens[0].saturating_add(self.tokens[1])),
            ("cost_usd", &json!((self.cost * 1e9).round() / 1e9)),
            ("tool_calls", &self.calls),
            ("errors", &self.errors),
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
fn events_before(timeline: &Timeline, checkpoint: &Checkpoint) -> usize {
    let by_time = || timeline.events.partition_point(|event| event.time() <= checkpoint.time);
    match checkpoint.event_id.as_deref().and_then(|id| timeline.place(id).ok()) {
        Some(place) if timeline.events[place].is("agent_start") => by_time().max(place + 1),
        Some(place) => place + 1,
        None => by_time(),
    }
}
