//! Every request but a prompt, in either direction, and what its success changes.

use super::clock::Wait;
use super::table::{self, OpenStep};
use super::{Conversation, Detail, Listener, Note, Outcome, Phase, RpcError, StepHeader, StepId, terminal};
use crate::acp::{self, Answer, Choice, Exit, McpRequest, McpResponse, Peer, Quirks, Selection, TraceParent};
use crate::wire::{self, Json, Loss, Object, Side};

#[derive(Clone, Debug)]
pub struct RpcRequest {
    pub from: Side,
    pub method: String,
    pub id: String,
    pub exit: Exit,
    /// What an `mcp/message` carries.
    pub mcp: Option<McpRequest>,
    /// The caller's trace context. It is linked to, since the request belongs in its turn or connection.
    pub caller: Option<Box<TraceParent>>,
    /// A permission or a question.
    pub ask: Option<Box<Ask>>,
    /// JSON, for client tools and questions when content is kept. Of an MCP tool, they are its arguments and result.
    pub params: Option<String>,
    pub result: Option<String>,
    effect: RequestEffect,
}

#[derive(Clone, Debug, Default)]
pub struct Ask {
    pub title: Option<String>,
    pub call_id: Option<String>,
    pub choices: Vec<Choice>,
    pub taken: Option<usize>,
    pub answer: Option<Answer>,
    /// An elicitation's mode: `form` or `url`.
    pub mode: Option<String>,
    call: Option<u64>,
}

#[derive(Clone, Debug)]
enum RequestEffect {
    None,
    Initialize,
    /// Makes a session, in this folder. A fork has a past of unknown cost, so it is not `fresh`.
    Create {
        fresh: bool,
        folder: Option<String>,
    },
    /// Loads or resumes a session. With `until_marker` the replay may go on after the answer.
    Attach {
        until_marker: bool,
        folder: Option<String>,
    },
    Select(Box<Selection>),
    Retitle(Option<String>),
    /// Sends the user to a URL. The key is of the id that `elicitation/complete` will name.
    OpenUrl(u64),
    Close,
    Terminal(Option<u64>),
}

impl RpcRequest {
    pub fn is_permission(&self) -> bool {
        self.method == "session/request_permission"
    }

    pub fn creates_session(&self) -> bool {
        matches!(&*self.method, "session/new" | "session/fork")
    }

    /// The name of the tool that the request has the client run: a file or terminal method, or an MCP tool.
    pub fn tool_name(&self) -> Option<&str> {
        match &self.mcp {
            Some(mcp) => mcp.tool.as_deref(),
            None => acp::is_client_tool(&self.method).then_some(&self.method),
        }
    }

    fn keeps_bodies(&self) -> bool {
        self.wait().is_some() && !self.is_permission()
    }

    fn wait(&self) -> Option<Wait> {
        self.ask.as_ref().map(|_| Wait::User).or(self.tool_name().map(|_| Wait::Tool))
    }
}

/// Each side numbers its own requests.
pub fn key(from: Side, id: Json) -> u64 {
    let (is_string, text) = id.as_id();
    table::key(1 + 2 * from as u64 + u64::from(is_string), &text)
}

/// What fails after its turn was cancelled was most likely stopped by that.
fn failure_or_cancel(step: &StepHeader) -> Outcome {
    if step.turn.as_ref().is_some_and(|turn| turn.cancel_requested()) { Outcome::Cancelled } else { Outcome::Error }
}

fn elicitation_key(params: &Object) -> u64 {
    table::key(0, &params.get("elicitationId").as_id().1)
}

impl<L: Listener> Conversation<L> {
    pub(super) fn request(&mut self, from: Side, method: &str, message: &wire::Message) {
        let params = &message.params;
        // A question may name the prompt that it belongs to in place of a session.
        let of_prompt =
            self.turns.find(key(from.other(), params.get("requestId"))).filter(|_| method == "elicitation/create");
        let session = self.session(params.get("sessionId")).or_else(|| self.turns.get(of_prompt?)?.session);
        let names_call = matches!(method, "elicitation/create" | "mcp/message");
        let named_call = session.filter(|_| names_call).and_then(|session| self.call_named(session, params));
        let ask = match method {
            "session/request_permission" => Some(self.permission(session, params)),
            "elicitation/create" => Some(self.question(named_call, params)),
            _ => None,
        };
        let mut step = self.begin(session);
        let call = ask.as_ref().and_then(|ask| ask.call).or(named_call);
        if let Some(tool) = call.and_then(|call| self.announced_tool(call)) {
            (step.parent, step.turn) = (Some(tool.id), tool.turn.clone());
        }
        let mut request = RpcRequest {
            from,
            method: acp::clip(method).to_owned(),
            id: acp::clip(&message.id_text()).to_owned(),
            exit: Exit::default(),
            mcp: if method == "mcp/message" { McpRequest::read(params) } else { None },
            caller: TraceParent::from_meta(params.get("_meta")).map(Box::new),
            ask,
            params: None,
            result: None,
            effect: self.effect(method, session, params),
        };
        if self.keeps_content() && request.keeps_bodies() {
            let given =
                if request.mcp.is_some() { McpRequest::arguments(params) } else { message.json().get("params") };
            request.params = given.given().map(|json| acp::json_within(json, self.options.content_limit));
        }
        if let (Some(turn), Some(wait)) = (&step.turn, request.wait()) {
            turn.count(wait, 1, self.now);
            self.turns.get_mut(turn.id).into_iter().for_each(|turn| turn.detail.has_output = true);
        }
        self.out.emit(Phase::Opened, &step, Detail::Request(&request));
        if let Some(oldest) =
            self.requests.insert(Box::new(OpenStep { step, detail: request, key: key(from, message.id), session }))
        {
            self.instant(None, Detail::Lost(Loss::TooManyOpen, 1));
            self.end_request(oldest, Outcome::Unfinished);
        }
    }

    fn permission(&mut self, session: Option<u64>, params: &Object) -> Box<Ask> {
        let subject = acp::subject(params);
        let call = session.and_then(|session| self.tool_proposed(session, subject));
        let of_call = call.and_then(|key| self.tools.named(key)?.detail.title.clone());
        Box::new(Ask {
            title: of_call.or(acp::label(params.get("title"))),
            call_id: acp::label(subject.get("toolCallId")),
            choices: acp::choices(params),
            call,
            ..Ask::default()
        })
    }

    fn question(&self, call: Option<u64>, params: &Object) -> Box<Ask> {
        Box::new(Ask {
            title: acp::label(params.get("message")).filter(|_| self.keeps_content()),
            call_id: acp::label(params.get("toolCallId")),
            mode: acp::label(params.get("mode")),
            call,
            ..Ask::default()
        })
    }

    /// Accepting a URL only opens it, so the agent's silence until the user has finished there is the user's time.
    /// That is counted afterwards, because this notification need not come.
    pub(super) fn elicitation_completed(&mut self, params: &Object) {
        let Some(&turn) = self.opened_urls.get(elicitation_key(params)) else { return };
        if let Some(link) = self.turns.get(turn).and_then(|turn| turn.step.turn.as_ref()) {
            link.waited_for_user(self.now);
        }
    }

    /// Does what a request does at once, and notes what it will do if it succeeds.
    fn effect(&mut self, method: &str, session: Option<u64>, params: &Object) -> RequestEffect {
        let folder = acp::label(params.get("cwd"));
        match (method, session) {
            ("initialize", _) => {
                self.out.peers.client = Peer::read(params);
                RequestEffect::Initialize
            }
            ("session/new" | "session/fork", _) => RequestEffect::Create { fresh: method == "session/new", folder },
            ("session/load" | "session/resume", Some(key)) => {
                let until_marker = params.get("replayFrom").given().is_some();
                if until_marker || method == "session/load" {
                    self.begin_replay(key);
                }
                RequestEffect::Attach { until_marker, folder }
            }
            ("session/set_mode" | "session/set_model" | "session/set_config_option", _) => {
                RequestEffect::Select(Box::new(Selection::read(params, self.quirks)))
            }
            ("session/set_title", _) => RequestEffect::Retitle(acp::label(params.get("title"))),
            ("elicitation/create", _) if params.get("mode").is("url") => {
                RequestEffect::OpenUrl(elicitation_key(params))
            }
            ("session/close" | "session/delete", Some(key)) => {
                self.cancel_session(key);
                RequestEffect::Close
            }
            ("terminal/output" | "terminal/wait_for_exit", _) => {
                RequestEffect::Terminal(session.and_then(|session| terminal::key(session, params)))
            }
            ("tool_call/cancel" | "terminal/cancel", Some(key)) => {
                self.cancel_tool(self.call_named(key, params));
                RequestEffect::None
            }
            // A notification by the specification, but some clients give it an id.
            ("session/cancel", Some(key)) => {
                self.cancel_session(key);
                RequestEffect::None
            }
            _ => RequestEffect::None,
        }
    }

    pub(super) fn request_answered(&mut self, id: StepId, message: &wire::Message) {
        let Some(mut open) = self.requests.take(id) else { return };
        open.step.failure = RpcError::read(message.error, self.options.content_limit);
        let outcome = match open.step.failure.as_ref().map(|failure| failure.code) {
            None if open.detail.mcp.is_some() => self.mcp_answered(&mut open, message.result),
            None => self.request_succeeded(&mut open, message.result),
            Some(Some(acp::CANCELLED)) => Outcome::Cancelled,
            Some(Some(acp::METHOD_NOT_FOUND)) if self.quirks.optional_methods.contains(&&*open.detail.method) => {
                Outcome::Rejected
            }
            Some(_) => Outcome::Error,
        };
        self.end_request(open, outcome);
    }

    fn mcp_answered(&self, open: &mut OpenStep<RpcRequest>, result: Json) -> Outcome {
        let (response, limit) = (McpResponse::read(result), self.options.content_limit);
        if self.keeps_content() && open.detail.keeps_bodies() {
            open.detail.result = response.result.given().map(|json| acp::json_within(json, limit));
        }
        open.step.failure = RpcError::read(response.error, limit);
        let failed = open.step.failure.is_some() || response.tool_failed();
        if failed { failure_or_cancel(&open.step) } else { Outcome::Ok }
    }

    fn request_succeeded(&mut self, open: &mut OpenStep<RpcRequest>, result: Json) -> Outcome {
        let request = &mut open.detail;
        if request.params.is_some() {
            request.result = Some(acp::json_within(result, self.options.content_limit));
        }
        match std::mem::replace(&mut request.effect, RequestEffect::None) {
            RequestEffect::None => {}
            RequestEffect::Initialize => {
                let (peers, fields) = (&mut self.out.peers, result.object());
                (peers.agent, peers.protocol) = (Peer::read(&fields), fields.get("protocolVersion").int());
                self.quirks = Quirks::of(peers.agent.name.as_deref().unwrap_or_default());
            }
            RequestEffect::Create { fresh, folder } => {
                open.session = self.session(result.get("sessionId"));
                open.step.session =
                    open.session.and_then(|key| self.sessions.get(key)).map(|session| session.id.clone());
                open.step.root_session = open.step.session.clone();
                open.session.filter(|_| fresh).into_iter().for_each(|key| self.session_created(key));
                self.attached(open.session, folder, result);
            }
            RequestEffect::Attach { until_marker, folder } => {
                open.session.filter(|_| !until_marker).into_iter().for_each(|key| self.end_replay(key));
                self.attached(open.session, folder, result);
            }
            RequestEffect::Select(asked) => {
                open.session.into_iter().for_each(|key| self.select(key, (*asked).clone()));
                self.attached(open.session, None, result);
            }
            RequestEffect::Retitle(title) => {
                if let Some(key) = open.session {
                    self.retitle(key, title);
                }
            }
            RequestEffect::OpenUrl(elicitation) => {
                if let Some(turn) = &open.step.turn
                    && Answer::of_question(result) == Some(Answer::Allowed)
                {
                    self.opened_urls.insert(elicitation, turn.id);
                }
            }
            RequestEffect::Close => open.session.into_iter().for_each(|key| self.session_closed(key)),
            RequestEffect::Terminal(terminal) => {
                request.exit = Exit::read(result.get("exitStatus").or(result));
                let output = self.keeps_content().then(|| result.get("output").str()).flatten();
                self.terminal_news(terminal, request.exit.clone(), output.as_deref(), true);
            }
        }
        let is_permission = request.is_permission();
        if let Some(ask) = &mut request.ask {
            (ask.answer, ask.taken) =
                if is_permission { Answer::read(result, &ask.choices) } else { (Answer::of_question(result), None) };
            ask.call
                .and_then(|key| self.tools.named(key))
                .into_iter()
                .for_each(|tool| tool.detail.permission = ask.answer);
        }
        let command_failed = request.method == "terminal/wait_for_exit" && request.exit.is_failure();
        match request.ask.as_ref().and_then(|ask| ask.answer) {
            Some(Answer::Rejected) => Outcome::Rejected,
            Some(Answer::Cancelled) => Outcome::Cancelled,
            _ if command_failed => failure_or_cancel(&open.step),
            _ => Outcome::Ok,
        }
    }

    fn attached(&mut self, session: Option<u64>, folder: Option<String>, result: Json) {
        if let Some(key) = session {
            let keeps_content = self.keeps_content();
            if let (Some(folder), Some(session)) = (folder, self.sessions.get_mut(key)) {
                session.project = acp::project_name(&folder).map(Into::into);
                if keeps_content {
                    session.folder = Some(folder.as_str().into());
                    self.note(key, Note::Folder(folder));
                }
            }
            self.select(key, Selection::read(&result.object(), self.quirks));
        }
    }

    pub(super) fn end_request(&mut self, mut open: Box<OpenStep<RpcRequest>>, outcome: Outcome) {
        let OpenStep { step, detail: request, session, .. } = &mut *open;
        if let (RequestEffect::Attach { .. }, Some(key)) = (&request.effect, session) {
            self.end_replay(*key);
        }
        if let (Some(turn), Some(wait)) = (&step.turn, request.wait()) {
            turn.count(wait, -1, self.now);
        }
        // The call may have been announced only while its permission was open.
        if let Some(tool) = request.ask.as_ref().and_then(|ask| self.announced_tool(ask.call?))
            && tool.turn.as_ref().map(|turn| turn.id) == step.turn.as_ref().map(|turn| turn.id)
        {
            step.parent = Some(tool.id);
        }
        (step.end, step.outcome) = (Some(self.now), outcome);
        self.out.emit(Phase::Closed, step, Detail::Request(request));
    }
}
