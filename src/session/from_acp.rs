//! The reader of ACP traffic: what a conversation tells its listener, as steps.

use super::prose::Prose;
use super::snapshot_reader::SnapshotReader;
use super::text::{count, error_in_json, file_names, last_words, one_line, relative};
use super::{
    ConnectionEnd, Decision, End, FileChange, LineEdit, NoteKind, Permission, Spend, Step, StepKind, ToolCall,
    TurnDetails, UsageReport, fingerprint, shell,
};
use crate::acp::{self, Block, Blocks, Cost, Quirks};
use crate::conversation::{
    self, Ask, Detail, Ending, Moment, Note, Outcome, Phase, Role, RpcRequest, Silence, StepId, StepUpdate, Tool,
    TurnLink,
};
use crate::telemetry::Identity;
use crate::wire::{Json, Micros, to_hex};
use std::collections::{BTreeMap, VecDeque};

/// So many lines are kept in case the agent crashes.
const STDERR_LINES: usize = 50;
pub(super) const MAX_PATHS: usize = 16;
/// What tools call the argument that names a file.
pub const PATH_KEYS: [&str; 4] = ["path", "file_path", "filePath", "filename"];

pub struct AcpReader {
    identity: Identity,
    stderr: VecDeque<Step>,
    /// Something has been left unfinished.
    was_cut_off: bool,
    /// What each open turn has cost so far.
    turn_costs: BTreeMap<StepId, Cost>,
    snapshots: SnapshotReader,
    /// The number of the last record that was a guard's cancel.
    guard_record: Option<u64>,
}

impl AcpReader {
    pub fn new(identity: Identity) -> AcpReader {
        AcpReader {
            identity,
            stderr: VecDeque::new(),
            was_cut_off: false,
            turn_costs: BTreeMap::new(),
            snapshots: SnapshotReader::default(),
            guard_record: None,
        }
    }

    /// The step as it now stands, if the event is about one. Its id is that of its span.
    pub fn read(&mut self, event: &StepUpdate) -> Option<Step> {
        let (header, folder) = (event.step, event.step.folder.as_deref());
        let has_ended = event.phase == Phase::Closed;
        let mut step = Step {
            id: self.span_id(header.id),
            parent: header.parent.map(|parent| self.span_id(parent)),
            order: header.id.0,
            start: self.moment(header.start),
            end: header.end.filter(|_| has_ended).map(|end| End { at: self.moment(end), outcome: header.outcome }),
            is_untimed: self.identity.is_untimed,
            error_code: header.failure.as_ref().and_then(|failure| failure.code),
            error: header.failure.as_ref().map(|failure| error_in_json(&failure.text())).unwrap_or_default(),
            fingerprint: if has_ended { fingerprint::of(event.detail, folder) } else { 0 },
            session: header.root_session.as_deref().map(String::from),
            ..Step::default()
        };
        self.was_cut_off |= step.outcome() == Some(Outcome::Unfinished);
        match event.detail {
            Detail::Connection(ending) => describe_connection_end(&mut step, ending),
            Detail::Turn(turn) => self.describe_turn(&mut step, turn, header.turn.as_ref()?, folder),
            Detail::Tool(tool) => {
                let input_began = tool.input_began.map(|began| self.identity.started.saturating_add(began));
                describe_tool(&mut step, tool, input_began, folder)
            }
            Detail::Request(request) => describe_request(&mut step, request, folder),
            Detail::Subagent(subagent) => {
                step.set(StepKind::Agent, "subagent", subagent.title.clone().unwrap_or_default());
                step.spend = Spend { model: None, usage: subagent.usage.clone(), cost: subagent.cost.clone() }.if_any();
                // Whether the turn's figures include it is not known, so it is shown and not added.
                step.duplicate.spend = true;
            }
            Detail::Message(message) => {
                let title = if message.retracted { "(retracted)".into() } else { opening(&message.blocks) };
                step.set(StepKind::Message(message.role), role_name(message.role), title);
                step.retracted = message.retracted;
                step.prose = match message.role {
                    _ if !has_ended || message.retracted => None,
                    Role::Agent => Some(Box::new(Prose::of_reply(&message.blocks.text()))),
                    Role::Thought => Prose::of_thought(&message.blocks.text()).map(Box::new),
                    Role::User => None,
                };
            }
            Detail::Note(&Note::Usage { context, call_tokens, call_duration, .. }) => {
                let turn_cost = header.turn.as_ref().and_then(|turn| self.turn_costs.get(&turn.id)).cloned();
                // A subagent's own context is not the session's.
                let context = context.filter(|_| header.session == header.root_session);
                let follows_tools =
                    Quirks::of(event.peers.agent.name.as_deref().unwrap_or_default()).reports_after_tools;
                // An untimed turn has no room for a call of that length.
                let call_duration = call_duration.map(|duration| if step.is_untimed { 0 } else { duration });
                let report = UsageReport { context, turn_cost, call_tokens, call_duration, follows_tools };
                step.set(StepKind::UsageReport(Box::new(report)), "usage", String::new());
            }
            Detail::Note(note @ Note::Guard(_)) => {
                self.guard_record = Some(header.start.record);
                describe_note(&mut step, note)?
            }
            Detail::Note(Note::Cancel) if self.guard_record == Some(header.start.record) => {
                step.set(StepKind::Note(NoteKind::Cancel), "cancel", "from a guard".into())
            }
            Detail::Note(note) => describe_note(&mut step, note)?,
            Detail::Snapshot(snapshot) => self.snapshots.describe(&mut step, snapshot)?,
            Detail::Stderr(line) => {
                step.set(StepKind::Stderr, "stderr", one_line(line));
                self.stderr.drain(..self.stderr.len().saturating_sub(STDERR_LINES - 1));
                self.stderr.push_back(step);
                return None;
            }
            Detail::Fault { from, fault, line } => step.set(StepKind::Fault { from, fault }, "noise", line.into()),
            Detail::Lost(why, count) => {
                step.set(StepKind::Lost { why, count }, "lost", format!("{count} {}", why.explain()))
            }
        }
        step.title = one_line(&relative(&step.title, folder));
        step.error = one_line(&relative(&step.error, folder));
        self.snapshots.note(&step, event);
        Some(step)
    }

    /// The last lines of stderr, if this step is a connection's end that may need explaining.
    pub fn stderr_before(&mut self, step: &Step) -> Vec<Step> {
        let StepKind::ConnectionEnd(end) = &step.kind else { return Vec::new() };
        let Ending { exit_code, signal, input_ended } = end.ending;
        let is_orderly =
            signal.is_some() || exit_code.is_none_or(|code| code == 0) && (input_ended || !self.was_cut_off);
        if is_orderly { Vec::new() } else { self.stderr.drain(..).collect() }
    }

    fn span_id(&self, id: StepId) -> String {
        to_hex(&self.identity.id.span_id(id))
    }

    fn moment(&self, moment: Moment) -> Moment {
        Moment { t: self.identity.started.saturating_add(moment.t), ..moment }
    }

    fn silence(&self, silence: Silence) -> Silence {
        if silence.duration() == 0 {
            return Silence::default();
        }
        Silence { from: self.moment(silence.from), to: self.moment(silence.to) }
    }

    fn describe_turn(
        &mut self,
        step: &mut Step,
        turn: &conversation::TurnTracker,
        link: &TurnLink,
        folder: Option<&str>,
    ) {
        match &turn.cost {
            Some(cost) if step.end.is_none() => self.turn_costs.insert(link.id, cost.clone()),
            _ => self.turn_costs.remove(&link.id),
        };
        let mut details = TurnDetails {
            stop_reason: turn.stop_reason.clone(),
            has_output: turn.has_output,
            first_token: turn.first_token.filter(|_| !step.is_untimed),
            mode: turn.mode.clone(),
            context: turn.context,
            session_title: turn.session_title.clone(),
            folder: folder.map(String::from),
            ..TurnDetails::default()
        };
        if step.has_duration() {
            details.split = link.split();
            details.idle_silence = self.silence(link.longest_silences().idle);
            details.tool_silence = self.silence(link.longest_silences().during_tool);
        }
        step.set(StepKind::Turn(Box::new(details)), "turn", turn.prompt.as_ref().map(opening).unwrap_or_default());
        step.spend = Spend { model: turn.model.clone(), usage: turn.usage.clone(), cost: turn.cost.clone() }.if_any();
        if let Some(failure) = &turn.air_failure {
            step.error = failure.title.clone();
        }
    }
}

impl Step {
    pub fn set(&mut self, kind: StepKind, name: &str, title: String) {
        (self.kind, self.name, self.title) = (kind, name.into(), title);
    }
}

impl Spend {
    pub fn if_any(self) -> Option<Box<Spend>> {
        (self != Spend::default()).then(|| Box::new(self))
    }
}

/// Makes the step of a whole connection into that of the moment at which it ended.
pub fn describe_connection_end(step: &mut Step, ending: &Ending) {
    let end = ConnectionEnd { ending: ending.clone(), duration: step.duration(0), session_was_idle: false };
    step.set(StepKind::ConnectionEnd(Box::new(end)), "connection", String::new());
    step.id += ".end";
    step.order = u64::MAX;
    step.start = step.last_moment();
    if let Some(code) = ending.exit_code.filter(|code| *code != 0 && ending.signal.is_none()) {
        step.end = Some(End { at: step.start, outcome: Outcome::Error });
        step.error = format!("the agent exited with status {code}");
    }
}

fn describe_tool(step: &mut Step, tool: &Tool, input_began: Option<Micros>, folder: Option<&str>) {
    let brief = |text: &str| one_line(&relative(acp::first_chars(text, 1024), folder));
    let mut call = ToolCall {
        id: tool.call_id.clone(),
        kind: tool.kind().into(),
        by_client: false,
        command: tool.command().as_deref().map(brief),
        input: tool.input.as_deref().map(brief).unwrap_or_default(),
        input_began,
        output_bytes: if step.end.is_some() { tool.result_bytes() as u64 } else { 0 },
        exit_code: tool.exit.code,
        signal: tool.exit.signal.clone(),
        changes: if step.end.is_some() { FileChange::by_tool(tool, folder) } else { Vec::new() },
        result_fingerprint: if step.succeeded() { fingerprint::of_result(&tool.result_text()) } else { None },
        ..ToolCall::default()
    };
    if step.end.is_some() {
        call.ids_fingerprint = tool.input.as_deref().and_then(Json::parse).map_or(0, fingerprint::of_ids);
        call.writes = tool.command().map(|line| shell::files_written(&relative(&line, folder))).unwrap_or_default();
    }
    if step.succeeded() {
        call.edits = tool.content.diffs.iter().take(MAX_PATHS).filter_map(|diff| LineEdit::of(diff, folder)).collect();
    } else if step.end.is_some() {
        let output = tool.result_text();
        step.error = last_words(&output);
        call.files_in_output = file_names(&relative(&output, folder), MAX_PATHS);
    }
    step.paths = paths_of(tool, folder);
    let title = tool_title(tool, &call);
    step.set(StepKind::ToolCall(Box::new(call)), tool.name(), title);
}

fn paths_of(tool: &Tool, folder: Option<&str>) -> Vec<String> {
    let shown = tool.content.diffs.iter().map(|diff| &diff.path).chain(&tool.locations);
    let mut paths = Vec::from_iter(shown.take(MAX_PATHS).cloned());
    if paths.is_empty() {
        let arguments = tool.input.as_deref().and_then(Json::parse).unwrap_or_default().object();
        paths.extend(PATH_KEYS.iter().find_map(|key| arguments.get(key).str()).map(String::from));
    }
    let mut distinct = Vec::new();
    for path in paths.iter().map(|path| one_line(&relative(path, folder))) {
        if !distinct.contains(&path) {
            distinct.push(path);
        }
    }
    distinct
}

/// A command or a file says more than the phrase that some agents give as a title.
fn tool_title(tool: &Tool, call: &ToolCall) -> String {
    let title = tool.title.clone().unwrap_or_default();
    let mut paths = tool.locations.iter().chain(tool.content.diffs.iter().map(|diff| &diff.path));
    let only_path = paths.next().filter(|first| paths.all(|path| path == *first));
    match (&call.command, only_path) {
        // A title that is part of the command is the command without its shell.
        (Some(command), _) if !command.contains(&title) || title.is_empty() => command.clone(),
        (None, Some(path)) if matches!(tool.kind(), "read" | "edit" | "delete") => path.clone(),
        _ => title,
    }
}

fn describe_request(step: &mut Step, request: &RpcRequest, folder: Option<&str>) {
    match (&request.ask, &request.mcp, request.tool_name()) {
        (Some(ask), ..) => describe_permission(step, ask, request.is_permission()),
        (_, Some(_), Some(tool)) => describe_mcp_call(step, request, tool),
        (_, None, Some(_)) => describe_file_or_terminal_request(step, request, folder),
        (_, mcp, None) => {
            let title = mcp.as_ref().map(|mcp| mcp.method.clone()).unwrap_or_default();
            step.set(StepKind::Request(request.from), &request.method, title)
        }
    }
}

fn describe_permission(step: &mut Step, ask: &Ask, is_permission: bool) {
    let mut options = Decision { chosen: ask.answer.map(|answer| answer.name().into()), ..Decision::default() };
    for (nth, choice) in ask.choices.iter().enumerate() {
        if ask.taken == Some(nth) {
            options.chosen = Some(one_line(&choice.name));
        } else {
            options.alternatives.push(one_line(&choice.name));
        }
    }
    let asked = Permission { is_question: !is_permission, answer: ask.answer, call_id: ask.call_id.clone(), options };
    let name = if is_permission { "permission" } else { "question" };
    step.set(StepKind::Permission(Box::new(asked)), name, ask.title.clone().unwrap_or_default());
}

fn describe_mcp_call(step: &mut Step, request: &RpcRequest, tool: &str) {
    let input = one_line(request.params.as_deref().unwrap_or_default());
    let call = ToolCall { id: request.id.clone(), kind: "other".into(), by_client: true, ..ToolCall::default() };
    step.set(StepKind::ToolCall(Box::new(ToolCall { input: input.clone(), ..call })), tool, input);
    if let Some(result) = request.result.as_ref().filter(|_| step.outcome() == Some(Outcome::Error)) {
        let content = Json::parse(result).unwrap_or_default().get("content");
        step.error = last_words(&Blocks::read(content, result.len()).text());
    }
}

fn describe_file_or_terminal_request(step: &mut Step, request: &RpcRequest, folder: Option<&str>) {
    let params = request.params.as_deref().and_then(Json::parse).unwrap_or_default().object();
    let words = [params.get("command")].into_iter().chain(params.get("args").items()).filter_map(Json::str);
    let command = Some(one_line(&Vec::from_iter(words).join(" "))).filter(|command| !command.is_empty());
    let file = params.get("path").str().map(|path| FileChange::named(&path, folder));
    let kind = match file {
        Some(_) if request.method == "fs/write_text_file" => "edit",
        Some(_) => "read",
        None => "execute",
    };
    step.paths.extend(file.iter().map(|file| file.path.clone()));
    let title = step.paths.first().or(command.as_ref()).cloned().unwrap_or_default();
    let call = ToolCall {
        id: request.id.clone(),
        kind: kind.into(),
        by_client: true,
        command,
        exit_code: request.exit.code,
        signal: request.exit.signal.clone(),
        changes: Vec::from_iter(file.filter(|_| kind == "edit")),
        ..ToolCall::default()
    };
    step.set(StepKind::ToolCall(Box::new(call)), &request.method, title);
}

/// Returns nothing for a note that is no step.
fn describe_note(step: &mut Step, note: &Note) -> Option<()> {
    let (kind, name, title) = match note {
        Note::Plan(entries) => {
            let done = entries.iter().filter(|entry| entry.status == "completed").count();
            let next = entries.iter().find(|entry| entry.status != "completed");
            let next = next.map(|entry| format!(": {}", entry.text)).unwrap_or_default();
            step.set(StepKind::Plan(entries.clone()), "plan", format!("{done} of {} done{next}", entries.len()));
            return Some(());
        }
        Note::Mode(mode) => (NoteKind::Mode, "mode", mode.clone()),
        Note::Model(model) => (NoteKind::Model, "model", model.clone()),
        Note::Guard(trip) => (NoteKind::Guard, "guard", trip.message.clone()),
        Note::Cancel => (NoteKind::Cancel, "cancel", "from the client".into()),
        Note::Notice { severity, title } => (NoteKind::Other, "notice", format!("{severity}: {title}")),
        Note::Compaction { status } => (NoteKind::Compaction, "compaction", status.clone()),
        Note::Retry => (NoteKind::Retry, "retry", "of a model call".into()),
        Note::Replayed(updates) => (NoteKind::Other, "history", format!("{} replayed", count(*updates, "update"))),
        Note::Usage { .. } | Note::Folder(_) | Note::Title(_) => return None,
    };
    step.set(StepKind::Note(kind), name, title);
    Some(())
}

fn role_name(role: Role) -> &'static str {
    match role {
        Role::User => "prompt",
        Role::Agent => "reply",
        Role::Thought => "thought",
    }
}

/// Costs the same however long the message is, since it is asked for at every chunk.
fn opening(blocks: &Blocks) -> String {
    let start = |block: &Block| match block {
        Block::Text(text) => Block::Text(one_line(text)),
        Block::Resource { uri, .. } => Block::Resource { uri: uri.clone(), mime: None, text: None },
        media => media.clone(),
    };
    let mut first = Blocks::default();
    first.list = blocks.list.iter().take(4).map(start).collect();
    first.text()
}
