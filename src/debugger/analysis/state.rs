//! A session as it stood at an event, and its checkpoints.

use super::{Seen, Timeline};
use crate::debugger::model::{ACP, Checkpoint, Share};
use crate::debugger::problem::Result;
use crate::wire::{Json, Members, list, object, quote};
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
    figures: Figures,
}

/// Input and output tokens, billionths of a dollar, tool calls and failures.
type Figures = [u64; 5];

/// The running totals of events that came as other programs' spans, and of the rest.
#[derive(Default)]
struct Tally([Figures; 2]);

impl Tally {
    /// Returns by how much the totals rise, which in an ACP session are the larger of the two.
    fn add(&mut self, timeline: &Timeline, event: &Seen, figures: Figures) -> Figures {
        let [own, other] = if event.is_traced() && timeline.session.framework == ACP { [1, 0] } else { [0, 1] };
        std::array::from_fn(|nth| {
            let before = self.0[own][nth].max(self.0[other][nth]);
            self.0[own][nth] = self.0[own][nth].saturating_add(figures[nth]);
            self.0[own][nth].saturating_sub(before)
        })
    }
}

impl<'a> Change<'a> {
    fn of(timeline: &Timeline, event: &Seen<'a>, tally: &mut Tally) -> Result<Change<'a>> {
        let context = event.acp("context_used").count().map(|used| (used, event.acp("context_size").count()));
        let (mut change, name) = (Change { context, ..Change::default() }, event.get("name"));
        let share = Share::of(&event.text("event_type"), |key| event.get(key));
        let (input, output, cost) = (share.input_tokens, share.output_tokens, (share.cost_usd * 1e9).round() as u64);
        if event.is("decision") && name.is("plan") {
            change.plan = Some(timeline.in_full(event, "plan", |plan| plan.given().map_or("null", Json::raw).into())?);
        } else if event.is("note") && name.is("mode") {
            change.mode = event.summary("title");
        } else if event.is("note") && name.is("model") {
            change.model = event.summary("title");
        } else if event.is("llm_response") {
            change.model = event.get("model");
            if timeline.session.framework != ACP && input > 0 {
                // One model call's tokens are its context. An ACP agent reports its own.
                change.context = Some((input.saturating_add(output), None));
            }
        } else if event.is("tool_result") {
            change.files = event.get("files");
        }
        change.figures =
            tally.add(timeline, event, [input, output, cost, share.is_tool_call.into(), event.failed().into()]);
        Ok(change)
    }
}

/// The change that each event makes, if any, so that the page can stand at any moment without asking.
pub fn changes(timeline: &Timeline) -> Result<String> {
    let (mut all, mut tally) = (Vec::new(), Tally::default());
    for (place, event) in timeline.events.iter().enumerate() {
        let change = Change::of(timeline, event, &mut tally)?;
        if change == Change::default() {
            continue;
        }
        let [input, output, cost, calls, errors] = change.figures.map(|count| Some(count).filter(|count| *count > 0));
        let members = Members::default()
            .put("at", Some(place))
            .put("plan", change.plan)
            .json("mode", change.mode)
            .text("model", change.model)
            .put("context", change.context.map(context_json))
            .json("files", change.files)
            .put("input_tokens", input)
            .put("output_tokens", output)
            .put("cost_usd", cost.map(dollars))
            .put("tool_calls", calls)
            .put("errors", errors);
        all.push(members);
    }
    Ok(list(all))
}

fn dollars(billionths: u64) -> Value {
    json!(billionths as f64 / 1e9)
}

fn context_json((used, size): (u64, Option<u64>)) -> Value {
    json!({"used": used, "size": size})
}

#[derive(Default)]
struct State<'a> {
    /// All the changes so far as one, but for their files.
    sum: Change<'a>,
    tally: Tally,
    /// For each path as JSON: the place of its last change, and the lines added and removed.
    files: BTreeMap<&'a str, (usize, [u64; 2])>,
    by_last_change: BTreeMap<usize, Vec<&'a str>>,
}

impl<'a> State<'a> {
    fn take(&mut self, timeline: &Timeline, place: usize, event: &Seen<'a>) -> Result<()> {
        let (change, sum) = (Change::of(timeline, event, &mut self.tally)?, &mut self.sum);
        sum.plan = change.plan.or(sum.plan.take());
        (sum.mode, sum.model) = (change.mode.or(sum.mode), change.model.or(sum.model));
        sum.context = change.context.or(sum.context);
        sum.figures = std::array::from_fn(|nth| sum.figures[nth].saturating_add(change.figures[nth]));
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
        let (sum, [input, output, cost, calls, errors]) = (&self.sum, self.sum.figures);
        object(&[
            ("plan", &sum.plan.as_deref().unwrap_or("null")),
            ("mode", &raw(sum.mode)),
            ("model", &raw(sum.model)),
            ("context", &sum.context.map(context_json).unwrap_or_default()),
            ("files", &list(files)),
            ("file_count", &self.files.len()),
            ("input_tokens", &input),
            ("output_tokens", &output),
            ("total_tokens", &input.saturating_add(output)),
            ("cost_usd", &dollars(cost)),
            ("tool_calls", &calls),
            ("errors", &errors),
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
