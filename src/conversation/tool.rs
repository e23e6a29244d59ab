//! A tool call: one step, however many updates describe it.

use super::clock::Wait;
use super::table::{OpenStep, key};
use super::{Conversation, Detail, Listener, Moment, Outcome, Phase, StepHeader, StepId, terminal};
use crate::acp::{self, Answer, Exit, Status, ToolContent, ToolName};
use crate::wire::{Json, Loss, Micros, Object};

const MAX_LOCATIONS: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Tool {
    pub call_id: String,
    pub real_name: Option<String>,
    pub title: Option<String>,
    pub stated_kind: Option<String>,
    pub exit: Exit,
    pub permission: Option<Answer>,
    /// When the model began to stream its input, if the call began only later.
    pub input_began: Option<Micros>,
    /// `rawInput` as JSON. This and the fields after it are filled only when content is kept.
    pub input: Option<String>,
    /// A hash of the whole `rawInput`, if `input` had to be cut.
    pub cut_input_fingerprint: Option<u64>,
    pub output: Option<String>,
    pub content: ToolContent,
    pub terminal_output: String,
    pub locations: Vec<String>,
    /// False while only a permission request has spoken of it. Such a call makes no events.
    announced: bool,
    /// Whether the client asked it to stop, where that is not simply whether its turn was cancelled.
    stop_asked: Option<bool>,
    /// The agent's share of the turn when the call was first spoken of, which is where its step starts.
    agent_time: Micros,
    /// The length of its input so far, while more may be streamed.
    streamed_input: Option<usize>,
}

impl Tool {
    pub fn kind(&self) -> &str {
        self.stated_kind.as_deref().unwrap_or("other")
    }

    pub fn name(&self) -> &str {
        self.real_name.as_deref().unwrap_or(self.kind())
    }

    /// What the call printed or returned, as a person would want to read it.
    pub fn result_text(&self) -> String {
        if let Some(said) = [&self.terminal_output, &self.content.text].into_iter().find(|text| !text.is_empty()) {
            return said.clone();
        }
        let raw = self.output.as_deref().and_then(Json::parse).unwrap_or_default();
        raw.or(raw.get("error")).str().map(String::from).unwrap_or_default()
    }

    pub fn result_bytes(&self) -> usize {
        self.terminal_output.len().max(self.content.text.len()).max(self.output.as_ref().map_or(0, String::len))
    }

    /// The command line of a call that runs one.
    pub fn command(&self) -> Option<String> {
        if self.kind() != "execute" {
            return None;
        }
        let input = self.input.as_deref().and_then(Json::parse).unwrap_or_default().object();
        let command = input.get("command").or(input.get("cmd"));
        let words: Vec<_> = command.items().into_iter().chain([command]).filter_map(Json::str).collect();
        let stated = (!words.is_empty()).then(|| words.join(" "));
        stated.or_else(|| self.title.clone())
    }
}

fn call_key(session: u64, id: Json) -> Option<u64> {
    id.given().map(|id| key(session, &id.as_id().1))
}

impl<L: Listener> Conversation<L> {
    /// `announcement` is v1's `tool_call`, the only message that may reuse the id of a finished call.
    pub(super) fn tool_update(&mut self, session: u64, update: &Object, announcement: bool) {
        let Some(key) = call_key(session, update.get("toolCallId")) else { return };
        let status = Status::read(update.get("status"));
        // v2 has no announcement; a title with a fresh status is the nearest thing.
        let announcement = announcement
            || self.is_v2() && status.is_some_and(|s| !s.is_final()) && update.get("title").given().is_some();
        let known = self.current_tool(key);
        if known.is_none() && !announcement && self.settled.get(key).is_some() {
            return;
        }
        let meta = update.get("_meta").object();
        let id = known.unwrap_or_else(|| self.begin_tool(session, key, update, &meta));
        let fresh = self.tools.get(id).is_some_and(|open| !open.detail.announced);
        self.follow_streamed_input(id, update, status, known.is_none());
        // News of an earlier turn's call is no work of this turn.
        self.turn_at_work(session).into_iter().for_each(|turn| turn.detail.has_output |= fresh);
        if fresh {
            self.close_message(session);
        }
        self.patch_tool(session, id, update, &meta);
        let Some(OpenStep { step, detail: tool, .. }) = self.tools.get_mut(id) else { return };
        if fresh {
            tool.announced = true;
            tool.real_name = tool.real_name.take().or_else(|| implied_name(tool, self.quirks.tool_name, status));
            step.turn.iter().for_each(|turn| turn.count_tool_since(tool.agent_time, self.now));
        }
        match status.filter(|status| status.is_final()) {
            None => self.out.emit(if fresh { Phase::Opened } else { Phase::Changed }, step, Detail::Tool(tool)),
            Some(status) => {
                let outcome = outcome(status, step, tool);
                self.tools.take(id).into_iter().for_each(|open| self.end_tool(open, outcome, self.now));
            }
        }
    }

    /// Some agents announce a call as soon as the model names it, and stream its input afterwards. The call then starts
    /// with the last piece of its input.
    fn follow_streamed_input(&mut self, id: StepId, update: &Object, status: Option<Status>, is_new: bool) {
        const EMPTY_INPUT: usize = "{}".len();
        let Some(OpenStep { step, detail: tool, .. }) = self.tools.get_mut(id) else { return };
        let length = update.get("rawInput").given().map_or(0, |input| input.raw().len());
        let is_pending = status.is_none_or(|status| status == Status::Pending);
        if is_new {
            tool.streamed_input = (is_pending && length <= EMPTY_INPUT).then_some(EMPTY_INPUT);
        } else if tool.streamed_input.is_some_and(|known| length > known) && !status.is_some_and(Status::is_final) {
            step.turn.iter().for_each(|turn| turn.input_streamed(step.start.t, self.now));
            tool.input_began.get_or_insert(step.start.t);
            tool.streamed_input = Some(length);
            step.start.t = self.now.t;
        }
        tool.streamed_input.take_if(|_| !is_pending);
    }

    /// A permission request describes its call too, sometimes before anything else does. Returns the call's key.
    pub(super) fn tool_proposed(&mut self, session: u64, call: Json) -> Option<u64> {
        let call = call.object();
        let key = call_key(session, call.get("toolCallId"))?;
        let meta = call.get("_meta").object();
        let id = self.current_tool(key).unwrap_or_else(|| self.begin_tool(session, key, &call, &meta));
        self.patch_tool(session, id, &call, &meta);
        self.tools.get_mut(id).into_iter().for_each(|open| open.detail.streamed_input = None);
        self.tool_changed(key);
        Some(key)
    }

    /// The open call with this key. One that an ended turn only asked permission for is dropped, as its id is free.
    fn current_tool(&mut self, key: u64) -> Option<StepId> {
        let OpenStep { step, detail: tool, .. } = self.tools.named(key)?;
        let id = step.id;
        if !tool.announced && step.turn.as_ref().is_some_and(|turn| turn.ended().is_some()) {
            self.tools.take(id);
            return None;
        }
        Some(id)
    }

    /// The step of a call that has been announced.
    pub(super) fn announced_tool(&self, key: u64) -> Option<&StepHeader> {
        self.tools.get(self.tools.find(key)?).filter(|open| open.detail.announced).map(|open| &open.step)
    }

    pub(super) fn tool_replayed(&mut self, session: u64, update: &Object) {
        call_key(session, update.get("toolCallId")).map(|key| self.settled.insert(key, ()));
    }

    /// A step under the call that `_meta` names as its parent, or else under the session's turn or subagent.
    pub(super) fn begin_under_call(&mut self, session: u64, parent_call: Json) -> StepHeader {
        let mut step = self.begin(Some(session));
        if let Some(parent) = call_key(session, parent_call).and_then(|key| self.announced_tool(key)) {
            (step.parent, step.turn) = (Some(parent.id), parent.turn.clone());
        }
        step
    }

    fn begin_tool(&mut self, session: u64, key: u64, call: &Object, meta: &Object) -> StepId {
        let step = self.begin_under_call(session, acp::parent_call_id(meta));
        let (id, call_id) = (step.id, acp::clip(&call.get("toolCallId").as_id().1).to_owned());
        let agent_time = step.turn.as_ref().map_or(0, |turn| turn.agent_time(self.now));
        let open =
            OpenStep { step, detail: Tool { call_id, agent_time, ..Tool::default() }, key, session: Some(session) };
        if let Some(oldest) = self.tools.insert(Box::new(open)) {
            self.instant(None, Detail::Lost(Loss::TooManyOpen, 1));
            self.abandon_tool(oldest);
        }
        id
    }

    fn patch_tool(&mut self, session: u64, id: StepId, call: &Object, meta: &Object) {
        let (is_v2, limit) = (self.is_v2(), self.options.content_limit);
        let folder = self.folder(session);
        let folder = folder.as_deref();
        let Some(OpenStep { detail: tool, key, .. }) = self.tools.get_mut(id) else { return };
        let key = *key;
        // A value replaces. Null changes nothing in v1, and clears in v2.
        let field = |name| Some(call.get(name)).filter(|value| !value.is_absent() && (is_v2 || !value.is_null()));
        field("title").into_iter().for_each(|title| tool.title = acp::label(title));
        field("kind").into_iter().for_each(|kind| tool.stated_kind = acp::label(kind));
        tool.real_name = acp::stated_name(call, meta).or(tool.real_name.take());
        tool.exit.update(Exit::of_call(call, meta, self.quirks));
        // Without content, the list matters only if it ties a terminal to the call.
        let content = field("content").filter(|content| limit > 0 || content.raw().contains("terminalId"));
        let items: Vec<Object> = content.unwrap_or_default().items().into_iter().map(Json::object).collect();
        if limit > 0 && content.is_some() {
            let earlier = std::mem::take(&mut tool.content);
            items.iter().for_each(|item| tool.content.add(item, limit, folder));
            // Agents replace a diff with "done" at the end, but the diff is what the user wants to see.
            if tool.content.diffs.is_empty() {
                tool.content.diffs = earlier.diffs;
            }
        }
        if limit > 0 {
            let json = |value: Json| value.given().map(|value| acp::json_within(value, limit));
            if let Some(input) = field("rawInput") {
                tool.input = json(input);
                tool.cut_input_fingerprint =
                    (input.raw().len() > limit).then(|| acp::fingerprint(&[input.raw()], folder));
            }
            field("rawOutput").into_iter().for_each(|output| tool.output = json(output));
            if let Some(locations) = field("locations") {
                let paths = locations.items().into_iter().filter_map(|location| acp::label(location.get("path")));
                tool.locations = paths.take(MAX_LOCATIONS).collect();
            }
            let streamed = meta.get("terminal_output_delta").or(meta.get("terminal_output")).get("data");
            acp::append_within(&mut tool.terminal_output, &streamed.str().unwrap_or_default(), limit);
        }
        items.iter().for_each(|item| self.show_terminal(session, item, key));
    }

    pub(super) fn tool_content_chunk(&mut self, session: u64, update: &Object) {
        self.turn_at_work(session);
        let Some(key) = call_key(session, update.get("toolCallId")) else { return };
        let item = update.get("content").object();
        self.show_terminal(session, &item, key);
        let folder = self.folder(session);
        if let (limit @ 1.., Some(open)) = (self.options.content_limit, self.tools.named(key)) {
            open.detail.content.add(&item, limit, folder.as_deref());
            self.tool_changed(key);
        }
    }

    /// The client asked for this one call to stop.
    pub(super) fn cancel_tool(&mut self, key: Option<u64>) {
        key.and_then(|key| self.tools.named(key)).into_iter().for_each(|open| open.detail.stop_asked = Some(true));
    }

    /// What an `idle` lists as going on in the background is spared by its turn's cancel.
    pub(super) fn spare_background(&mut self, session: u64, background: Json) {
        for work in background.items() {
            let key = self.call_named(session, &work.object());
            key.and_then(|key| self.tools.named(key)).map(|open| open.detail.stop_asked.get_or_insert(false));
        }
    }

    /// The key of the call that `fields` names, by its own id or its terminal's.
    pub(super) fn call_named(&self, session: u64, fields: &Object) -> Option<u64> {
        call_key(session, fields.get("toolCallId"))
            .or_else(|| self.terminals.get(terminal::key(session, fields)?)?.call)
    }

    pub(super) fn tool_changed(&mut self, key: u64) {
        if let Some(open) = self.tools.named(key).filter(|open| open.detail.announced) {
            self.out.emit(Phase::Changed, &open.step, Detail::Tool(&open.detail));
        }
    }

    /// Ends a call whose end was never reported.
    pub(super) fn abandon_tool(&mut self, open: Box<OpenStep<Tool>>) {
        if open.detail.announced {
            let (end, by_turn) = self.abandoned(&open.step);
            let by_itself = |asked| if asked { Outcome::Cancelled } else { Outcome::Unfinished };
            let outcome = open.detail.stop_asked.map_or(by_turn, by_itself);
            let failed = open.detail.exit.is_failure() && matches!(outcome, Outcome::Unfinished | Outcome::Unknown);
            self.end_tool(open, if failed { Outcome::Error } else { outcome }, end);
        }
    }

    /// When and how a step ends that was left open: with its turn, if that has ended.
    pub(super) fn abandoned(&self, step: &StepHeader) -> (Moment, Outcome) {
        match step.turn.as_ref().and_then(|turn| turn.ended()) {
            Some((end, outcome)) => {
                let end = if end.record < step.start.record { step.start } else { end };
                (
                    end,
                    if matches!(outcome, Outcome::Cancelled | Outcome::Unknown) {
                        outcome
                    } else {
                        Outcome::Unfinished
                    },
                )
            }
            None if step.turn.as_ref().is_some_and(|turn| turn.cancel_requested()) => (self.now, Outcome::Cancelled),
            None => (self.now, self.left_open()),
        }
    }

    fn end_tool(&mut self, mut open: Box<OpenStep<Tool>>, outcome: Outcome, end: Moment) {
        open.step.turn.iter().for_each(|turn| turn.count(Wait::Tool, -1, self.now));
        (open.step.end, open.step.outcome) = (Some(end), outcome);
        self.settled.insert(open.key, ());
        self.out.emit(Phase::Closed, &open.step, Detail::Tool(&open.detail));
    }
}

fn outcome(status: Status, step: &StepHeader, tool: &Tool) -> Outcome {
    let failed = status != Status::Completed || tool.exit.is_failure();
    let with_turn = step.turn.as_ref().is_some_and(|turn| turn.cancel_requested());
    let cancelled = status == Status::Cancelled || tool.stop_asked.unwrap_or(with_turn);
    match tool.permission {
        _ if !failed => Outcome::Ok,
        Some(Answer::Rejected) => Outcome::Rejected,
        answer if cancelled || answer == Some(Answer::Cancelled) => Outcome::Cancelled,
        _ => Outcome::Error,
    }
}

/// A title stands for the name only on a call that has not begun: later it is a path or a command.
fn implied_name(tool: &Tool, place: ToolName, status: Option<Status>) -> Option<String> {
    let name = match place {
        ToolName::Nowhere => None,
        ToolName::FirstTitle => tool.title.as_deref().filter(|_| status.is_none_or(|status| status == Status::Pending)),
        ToolName::IdPrefix => tool.call_id.split_once("__").map(|(name, _)| name),
    };
    let is_name = |name: &&str| {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-/".contains(&byte))
    };
    name.filter(is_name).map(String::from)
}
