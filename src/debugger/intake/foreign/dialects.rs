//! The one table of what each instrumentation calls things. `docs/contributing.md` says how to add to it.

use Field::*;
use Place::*;
use Sign::*;
use SpanRole::*;

#[derive(Clone, Copy, PartialEq)]
pub enum SpanRole {
    Agent,
    Model,
    Tool,
    /// Known to say nothing about a run, so it is not kept.
    Plumbing,
    /// Shown with its attributes.
    Other,
}

/// How a span's role is told.
pub enum Sign {
    /// An attribute has one of these values, in any case.
    Is(&'static str, &'static [&'static str]),
    Named(&'static str),
    Has(Place),
    Always,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Session,
    /// Takes the place of the span's id, where several spans tell of one thing.
    Subject,
    AgentName,
    ModelName,
    ResponseId,
    InputTokens,
    /// Input tokens that leave out those read from or written to a cache.
    UncachedTokens,
    OutputTokens,
    CacheRead,
    CacheWrite,
    ReasoningTokens,
    Dollars,
    Instructions,
    Messages,
    Reply,
    /// Why a model was called.
    Purpose,
    ToolName,
    CallId,
    /// Of a tool or an agent.
    Input,
    Output,
}

#[derive(Clone, Copy)]
pub enum Place {
    Key(&'static str),
    /// A JSON pointer into an attribute that holds JSON.
    Within(&'static str, &'static str),
    /// A list spread over attributes, as in `PREFIX.0.role`.
    Numbered(&'static str),
    /// The UUID that ends an attribute.
    Uuid(&'static str),
    /// The attributes of the span's events that have these names.
    Events(&'static [&'static str]),
}

pub struct Dialect {
    /// It applies to instrumentation scopes whose names begin so.
    pub scope: &'static str,
    pub roles: &'static [(Sign, SpanRole)],
    pub fields: &'static [(Field, Place)],
}

/// A part of a scope's name, and the framework that it stands for.
pub const FRAMEWORKS: [(&str, &str); 4] =
    [("pydantic-ai", "pydantic_ai"), ("langchain", "langchain"), ("langsmith", "langchain"), ("autogen", "autogen")];

/// Spans mix dialects, so for each role and field the first entry that fits is taken, whichever dialect it is in.
pub const DIALECTS: &[Dialect] = &[
    // The runtime of an AutoGen team. Only the messages that it carries have the task and the tokens.
    Dialect {
        scope: "autogen ",
        roles: &[
            (Has(Within("message", "/message/models_usage")), Model),
            (Has(Within("message", "/output_task_messages")), Agent),
            (Always, Plumbing),
        ],
        fields: &[
            (Session, Uuid("recipient_agent_type")),
            (Subject, Within("message", "/message/id")),
            (Subject, Within("message", "/messages/0/id")),
            (AgentName, Within("message", "/message/source")),
            (AgentName, Key("sender_agent_class")),
            (AgentName, Key("recipient_agent_class")),
            (InputTokens, Within("message", "/message/models_usage/prompt_tokens")),
            (OutputTokens, Within("message", "/message/models_usage/completion_tokens")),
            (Reply, Within("message", "/message")),
            (Input, Within("message", "/messages")),
        ],
    },
    Dialect { scope: "autogen-core", roles: &[], fields: &[(Session, Uuid("gen_ai.agent.id"))] },
    Dialect {
        scope: "com.anthropic.claude_code",
        roles: &[(Is("span.type", &["llm_request"]), Model)],
        fields: &[
            (Purpose, Key("query_source_safe")),
            (UncachedTokens, Key("input_tokens")),
            (OutputTokens, Key("output_tokens")),
            (CacheRead, Key("cache_read_tokens")),
            (CacheWrite, Key("cache_creation_tokens")),
        ],
    },
    // Codex traces its own functions, some 600 spans a turn.
    Dialect {
        scope: "codex",
        roles: &[(Named("run_turn"), Agent), (Named("try_run_sampling_request"), Model), (Always, Plumbing)],
        fields: &[(Session, Key("conversation.id")), (ModelName, Key("model"))],
    },
    // OpenLLMetry, whose GenAI attributes for a tool are inside wrappers.
    Dialect {
        scope: "",
        roles: &[
            (Is("traceloop.span.kind", &["agent"]), Agent),
            (Is("traceloop.span.kind", &["tool"]), Tool),
            (Is("llm.request.type", &["chat", "completion"]), Model),
        ],
        fields: &[
            (Input, Within("traceloop.entity.input", "/inputs")),
            (Output, Within("traceloop.entity.output", "/output")),
            (Output, Within("traceloop.entity.output", "/outputs")),
        ],
    },
    // The GenAI conventions, with what PydanticAI and Gemini CLI add.
    Dialect {
        scope: "",
        roles: &[
            (Is("gen_ai.operation.name", &["invoke_agent", "invoke_workflow"]), Agent),
            (Is("gen_ai.operation.name", &["chat", "text_completion", "generate_content", "llm_call"]), Model),
            (Is("gen_ai.operation.name", &["execute_tool"]), Tool),
            (Is("gen_ai.operation.name", &["create_agent"]), Plumbing),
        ],
        fields: &[
            (Session, Key("session.id")),
            (Session, Key("gen_ai.conversation.id")),
            (AgentName, Key("gen_ai.agent.name")),
            (ResponseId, Key("gen_ai.response.id")),
            (ModelName, Key("gen_ai.response.model")),
            (ModelName, Key("gen_ai.request.model")),
            (InputTokens, Key("gen_ai.usage.input_tokens")),
            (OutputTokens, Key("gen_ai.usage.output_tokens")),
            (CacheRead, Key("gen_ai.usage.cache_read.input_tokens")),
            (CacheWrite, Key("gen_ai.usage.cache_write.input_tokens")),
            (CacheWrite, Key("gen_ai.usage.cache_creation.input_tokens")),
            (ReasoningTokens, Key("gen_ai.usage.reasoning.output_tokens")),
            (Dollars, Key("gen_ai.usage.cost")),
            (Dollars, Key("operation.cost")),
            (Instructions, Key("gen_ai.system_instructions")),
            (Messages, Key("gen_ai.input.messages")),
            (Reply, Key("gen_ai.output.messages")),
            (ToolName, Key("gen_ai.tool.name")),
            (CallId, Key("gen_ai.tool.call.id")),
            (Input, Key("gen_ai.tool.call.arguments")),
            (Input, Key("gen_ai.input.messages")),
            (Input, Key("pydantic_ai.all_messages")),
            (Output, Key("gen_ai.tool.call.result")),
            (Output, Key("gen_ai.output.messages")),
            (Output, Key("final_result")),
        ],
    },
    // OpenInference.
    Dialect {
        scope: "",
        roles: &[
            (Is("openinference.span.kind", &["agent"]), Agent),
            (Is("openinference.span.kind", &["llm"]), Model),
            (Is("openinference.span.kind", &["tool", "retriever"]), Tool),
        ],
        fields: &[
            (ModelName, Key("llm.model_name")),
            (InputTokens, Key("llm.token_count.prompt")),
            (OutputTokens, Key("llm.token_count.completion")),
            (CacheRead, Key("llm.token_count.prompt_details.cache_read")),
            (CacheWrite, Key("llm.token_count.prompt_details.cache_write")),
            (ReasoningTokens, Key("llm.token_count.completion_details.reasoning")),
            (Dollars, Key("llm.cost.total")),
            (Messages, Numbered("llm.input_messages")),
            (Messages, Key("input.value")),
            (Reply, Numbered("llm.output_messages")),
            (Reply, Key("output.value")),
            (ToolName, Key("tool.name")),
            (Input, Key("input.value")),
            (Output, Key("output.value")),
        ],
    },
    // LangSmith.
    Dialect {
        scope: "",
        roles: &[
            (Is("langsmith.span.kind", &["llm"]), Model),
            (Is("langsmith.span.kind", &["tool", "retriever"]), Tool),
        ],
        fields: &[
            (Session, Key("langsmith.metadata.thread_id")),
            (Session, Key("langsmith.metadata.session_id")),
            (CacheRead, Within("langsmith.metadata.usage_metadata", "/input_token_details/cache_read")),
            (CacheWrite, Within("langsmith.metadata.usage_metadata", "/input_token_details/cache_creation")),
            (ReasoningTokens, Within("langsmith.metadata.usage_metadata", "/output_token_details/reasoning")),
            (Input, Key("gen_ai.prompt")),
            (Output, Within("gen_ai.completion", "/output")),
            (Output, Key("gen_ai.completion")),
        ],
    },
    // The Vercel AI SDK, whose tool attributes have two spellings.
    Dialect {
        scope: "",
        roles: &[
            (
                Is("ai.operationId", &["ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject"]),
                Agent,
            ),
            (Is("ai.operationId", &["ai.generateText.doGenerate", "ai.streamText.doStream"]), Model),
            (Is("ai.operationId", &["ai.generateObject.doGenerate", "ai.streamObject.doStream"]), Model),
            (Is("ai.operationId", &["ai.toolCall"]), Tool),
        ],
        fields: &[
            (AgentName, Key("ai.telemetry.functionId")),
            (ResponseId, Key("ai.response.id")),
            (ModelName, Key("ai.model.id")),
            (InputTokens, Key("ai.usage.inputTokens")),
            (InputTokens, Key("ai.usage.promptTokens")),
            (OutputTokens, Key("ai.usage.outputTokens")),
            (OutputTokens, Key("ai.usage.completionTokens")),
            (Messages, Key("ai.prompt.messages")),
            (Reply, Key("ai.response.text")),
            (Reply, Key("ai.response.object")),
            (ToolName, Key("ai.toolCall.name")),
            (CallId, Key("ai.toolCall.id")),
            (Input, Key("ai.toolCall.input")),
            (Input, Key("ai.toolCall.args")),
            (Input, Within("ai.prompt", "/prompt")),
            (Input, Key("ai.prompt")),
            (Output, Key("ai.toolCall.output")),
            (Output, Key("ai.toolCall.result")),
            (Output, Key("ai.response.text")),
            (Output, Key("ai.response.object")),
        ],
    },
    // The older GenAI conventions, and the rest of OpenLLMetry.
    Dialect {
        scope: "",
        roles: &[(Has(Key("gen_ai.operation.name")), Other), (Has(Key("gen_ai.request.model")), Model)],
        fields: &[
            (Session, Key("traceloop.association.properties.thread_id")),
            (Session, Key("traceloop.association.properties.session_id")),
            (ModelName, Key("traceloop.association.properties.ls_model_name")),
            (InputTokens, Key("gen_ai.usage.prompt_tokens")),
            (OutputTokens, Key("gen_ai.usage.completion_tokens")),
            (CacheRead, Key("gen_ai.usage.cache_read_input_tokens")),
            (CacheWrite, Key("gen_ai.usage.cache_creation_input_tokens")),
            (Messages, Key("gen_ai.prompt")),
            (Messages, Numbered("gen_ai.prompt")),
            (Messages, Events(&["gen_ai.content.prompt"])),
            (
                Messages,
                Events(&[
                    "gen_ai.system.message",
                    "gen_ai.user.message",
                    "gen_ai.assistant.message",
                    "gen_ai.tool.message",
                ]),
            ),
            (Reply, Key("gen_ai.completion")),
            (Reply, Numbered("gen_ai.completion")),
            (Reply, Events(&["gen_ai.content.completion", "gen_ai.choice"])),
            (ToolName, Key("traceloop.entity.name")),
            (CallId, Key("traceloop.association.properties.lc_tool_call_id")),
            (Input, Key("traceloop.entity.input")),
            (Output, Key("traceloop.entity.output")),
        ],
    },
];
