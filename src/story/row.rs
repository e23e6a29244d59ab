//! A step in a line: what it was, when, and how it ended. Its content stays on the tape.

use super::words::{count, last_words, one_line, relative, unwrapped};
use super::{FileChange, fingerprint};
use crate::acp::{self, Answer, Block, Blocks, Cost, Usage};
use crate::conversation::{
    Context, Detail, Ending, Event, Fault, Moment, Note, Outcome, Phase, Request, Role, Silence, StepId, TimeSplit,
    Tool, Turn, TurnLink,
};
use crate::wire::{Json, Loss, Micros, Side};

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub id: StepId,
    pub parent: Option<StepId>,
    /// The turn's number.
    pub turn: Option<u64>,
    pub session: Option<String>,
    /// A tool's name, a method, or a word such as "thought".
    pub name: String,
    pub title: String,
    pub start: Moment,
    /// With how it ended.
    pub end: Option<(Moment, Outcome)>,
    /// The JSON-RPC error's code.
    pub error_code: Option<i64>,
    /// What it said on failing.
    pub problem: String,
    /// The same for two ended steps that said or were given the same.
    pub fingerprint: u64,
    /// A message that its sender cleared.
    pub retracted: bool,
    /// What a subagent's own session reported.
    pub spent: Option<Box<Spent>>,
    pub about: About,
}

#[derive(Clone, Debug)]
pub struct Spent {
    pub usage: Option<Usage>,
    pub cost: Option<Cost>,
}

#[derive(Clone, Debug, Default)]
pub enum About {
    Connection(Ending),
    Turn(Box<TurnFacts>),
    Tool(Box<Call>),
    /// A file, terminal or MCP tool request.
    ClientTool(Box<Call>),
    /// A permission or a question, and the call that it is about.
    Ask(Option<Answer>, Option<String>),
    Request(Side),
    Subagent,
    Message(Role),
    #[default]
    Note,
    Stderr,
    Fault(Side, Fault),
    Lost(Loss, u64),
}

#[derive(Clone, Debug, Default)]
pub struct TurnFacts {
    pub stop_reason: Option<String>,
    pub has_output: bool,
    pub first_token: Option<Micros>,
    pub split: TimeSplit,
    /// The longest with no tool open, and with one.
    pub silences: [Silence; 2],
    pub model: Option<String>,
    pub mode: Option<String>,
    pub usage: Option<Usage>,
    pub cost: Option<Cost>,
    pub context: Option<Context>,
    pub session_title: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Call {
    pub id: String,
    pub kind: String,
    pub command: Option<String>,
    /// The start of its arguments.
    pub input: String,
    pub exit_code: Option<i64>,
    /// The signal that ended its command.
    pub signal: Option<String>,
    /// Known once it has ended.
    pub changes: Vec<FileChange>,
}

impl Row {
    /// Nothing for an event that only brings figures up to date. Paths are given from `folder`.
    pub fn of(event: &Event, folder: Option<&str>) -> Option<Row> {
        let step = event.step;
        let ended = event.phase == Phase::Closed;
        let (name, title, about) = match event.detail {
            Detail::Connection(ending) => ("connection", String::new(), About::Connection(ending.clone())),
            Detail::Turn(turn) => {
                let facts = TurnFacts::of(turn, step.turn.as_ref()?);
                ("turn", turn.prompt.as_ref().map(opening).unwrap_or_default(), About::Turn(Box::new(facts)))
            }
            Detail::Tool(tool) => {
                let call = Call::of_tool(tool, ended, folder);
                (tool.name(), tool_title(tool, &call), About::Tool(Box::new(call)))
            }
            Detail::Request(request) => describe_request(request, folder),
            Detail::Subagent(subagent) => ("subagent", subagent.title.clone().unwrap_or_default(), About::Subagent),
            Detail::Message(message) => {
                let title = if message.retracted { "(retracted)".into() } else { opening(&message.blocks) };
                (role_name(message.role), title, About::Message(message.role))
            }
            Detail::Note(note) => describe_note(note).map(|(name, title)| (name, title, About::Note))?,
            Detail::Stderr(line) => ("stderr", one_line(line), About::Stderr),
            Detail::Fault { from, fault, line } => ("noise", line.into(), About::Fault(from, fault)),
            Detail::Lost(why, lost) => ("lost", format!("{lost} {}", why.explain()), About::Lost(why, lost)),
        };
        let problem = match event.detail {
            Detail::Tool(tool) if ended && step.outcome != Outcome::Ok => last_words(&tool.result_text()),
            Detail::Turn(Turn { air_failure: Some(failure), .. }) => failure.title.clone(),
            Detail::Request(Request { mcp: Some(_), result: Some(result), .. }) if step.outcome == Outcome::Error => {
                let content = Json::parse(result).unwrap_or_default().get("content");
                last_words(&Blocks::read(content, result.len()).text())
            }
            _ => step.failure.as_ref().map(|failure| unwrapped(&failure.text())).unwrap_or_default(),
        };
        let spent = match event.detail {
            Detail::Subagent(subagent) if subagent.usage.is_some() || subagent.cost.is_some() => {
                Some(Box::new(Spent { usage: subagent.usage.clone(), cost: subagent.cost.clone() }))
            }
            _ => None,
        };
        Some(Row {
            id: step.id,
            parent: step.parent,
            turn: step.turn.as_ref().map(|turn| turn.number),
            session: step.session.as_deref().map(String::from),
            name: name.into(),
            title: one_line(&relative(&title, folder)),
            start: step.start,
            end: step.end.filter(|_| ended).map(|end| (end, step.outcome)),
            error_code: step.failure.as_ref().and_then(|failure| failure.code),
            problem: one_line(&relative(&problem, folder)),
            fingerprint: if ended { fingerprint::of(event.detail, folder) } else { 0 },
            retracted: matches!(event.detail, Detail::Message(message) if message.retracted),
            spent,
            about,
        })
    }

    /// Nothing while it is open.
    pub fn outcome(&self) -> Option<Outcome> {
        self.end.map(|(_, outcome)| outcome)
    }

    pub fn status(&self) -> &'static str {
        self.outcome().map_or("running", Outcome::name)
    }

    /// What is open has lasted until `now`.
    pub fn duration(&self, now: Micros) -> Micros {
        self.end.map_or(now, |(end, _)| end.t).saturating_sub(self.start.t)
    }

    pub fn is_turn(&self) -> bool {
        matches!(self.about, About::Turn(_))
    }

    pub fn turn_facts(&self) -> Option<&TurnFacts> {
        match &self.about {
            About::Turn(facts) => Some(facts),
            _ => None,
        }
    }

    pub fn call(&self) -> Option<&Call> {
        match &self.about {
            About::Tool(call) | About::ClientTool(call) => Some(call),
            _ => None,
        }
    }

    /// The name, and the title unless that only repeats it.
    pub fn label(&self) -> String {
        let title = self.title.strip_prefix(&self.name).filter(|rest| rest.is_empty() || rest.starts_with(' '));
        format!("{} {}", self.name, title.unwrap_or(&self.title).trim_start()).trim_end().into()
    }
}

impl TurnFacts {
    fn of(turn: &Turn, link: &TurnLink) -> TurnFacts {
        TurnFacts {
            stop_reason: turn.stop_reason.clone(),
            has_output: turn.has_output,
            first_token: turn.first_token,
            split: link.split(),
            silences: [false, true].map(|during_tool| link.longest_silence(during_tool)),
            model: turn.model.clone(),
            mode: turn.mode.clone(),
            usage: turn.usage.clone(),
            cost: turn.cost.clone(),
            context: turn.context,
            session_title: turn.session_title.clone(),
        }
    }
}

impl Call {
    fn of_tool(tool: &Tool, ended: bool, folder: Option<&str>) -> Call {
        let brief = |text: &str| one_line(&relative(acp::first_chars(text, 1024), folder));
        Call {
            id: tool.call_id.clone(),
            kind: tool.kind().into(),
            command: tool.command().as_deref().map(brief),
            input: tool.input.as_deref().map(brief).unwrap_or_default(),
            exit_code: tool.exit.code,
            signal: tool.exit.signal.clone(),
            changes: if ended { FileChange::by_tool(tool, folder) } else { Vec::new() },
        }
    }
}

/// A command or a file says more than the phrase that some agents give as a title.
fn tool_title(tool: &Tool, call: &Call) -> String {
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

fn describe_request<'a>(request: &'a Request, folder: Option<&str>) -> (&'a str, String, About) {
    if let Some(ask) = &request.ask {
        let name = if request.is_permission() { "permission" } else { "question" };
        return (name, ask.title.clone().unwrap_or_default(), About::Ask(ask.answer, ask.call_id.clone()));
    }
    if let Some(mcp) = &request.mcp {
        let Some(tool) = &mcp.tool else { return (&request.method, mcp.method.clone(), About::Request(request.from)) };
        let input = one_line(request.params.as_deref().unwrap_or_default());
        let call = Call { id: request.id.clone(), kind: "other".into(), input: input.clone(), ..Call::default() };
        return (tool, input, About::ClientTool(Box::new(call)));
    }
    if !acp::is_client_tool(&request.method) {
        return (&request.method, String::new(), About::Request(request.from));
    }
    let params = request.params.as_deref().and_then(Json::parse).unwrap_or_default().object();
    let words = [params.get("command")].into_iter().chain(params.get("args").items()).filter_map(Json::str);
    let command = Some(one_line(&Vec::from_iter(words).join(" "))).filter(|command| !command.is_empty());
    let path = params.get("path").str();
    let written = path.as_ref().filter(|_| request.method == "fs/write_text_file");
    let call = Call {
        id: request.id.clone(),
        kind: if written.is_some() {
            "edit"
        } else if path.is_some() {
            "read"
        } else {
            "execute"
        }
        .into(),
        command: command.clone(),
        input: String::new(),
        exit_code: request.exit.code,
        signal: request.exit.signal.clone(),
        changes: Vec::from_iter(written.map(|path| FileChange::named(path, folder))),
    };
    (&request.method, path.map(String::from).or(command).unwrap_or_default(), About::ClientTool(Box::new(call)))
}

fn describe_note(note: &Note) -> Option<(&'static str, String)> {
    Some(match note {
        Note::Plan(entries) => {
            let done = entries.iter().filter(|entry| entry.status == "completed").count();
            let next =
                entries.iter().find(|entry| entry.status != "completed").map(|entry| format!(": {}", entry.text));
            ("plan", format!("{done} of {} done{}", entries.len(), next.unwrap_or_default()))
        }
        Note::Mode(mode) => ("mode", mode.clone()),
        Note::Model(model) => ("model", model.clone()),
        Note::Cancel => ("cancel", "from the client".into()),
        Note::Notice { severity, title } => ("notice", format!("{severity}: {title}")),
        Note::Compaction { status } => ("compaction", status.clone()),
        Note::Retry => ("retry", "of a model call".into()),
        Note::Replayed(updates) => ("history", format!("{} replayed", count(*updates, "update"))),
        Note::Usage { .. } | Note::Folder(_) | Note::Title(_) => return None,
    })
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
