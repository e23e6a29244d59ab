//! Where real agents depart from the specification or fill its gaps. A new agent is a row here and a tape.

use super::usage::Basis;

type Path = &'static [&'static str];

#[derive(Debug)]
pub struct Quirks {
    /// Part of the name that the agent gives in `initialize`, in lower case.
    name: &'static str,
    pub basis: Basis,
    pub input_includes_cache: bool,
    pub output_includes_reasoning: bool,
    /// `_meta.quota.model_usage` also counts subagents and hidden calls, which `usage` leaves out.
    pub prefers_model_usage: bool,
    /// The `usage_update` for a model call comes only when that call's tools have ended.
    pub reports_after_tools: bool,
    pub tool_name: ToolName,
    /// Finds the exit code in a failed command's output.
    pub exit_code_in_text: fn(&str) -> Option<&str>,
    /// The agent offers these to any client and expects "method not found".
    pub optional_methods: &'static [&'static str],
    /// Where a `session_info_update` flags a failed turn that will still end with `end_turn`, and the flag.
    pub failure_flag: Option<(Path, &'static str)>,
    /// Turns the value of the model option into the model's name.
    pub model_name: fn(&str) -> &str,
}

/// Where the tool's name is when the call does not state it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ToolName {
    Nowhere,
    FirstTitle,
    /// The id is `name__suffix`.
    IdPrefix,
}

const SPEC: Quirks = Quirks {
    name: "",
    basis: Basis::Turn,
    input_includes_cache: false,
    output_includes_reasoning: true,
    prefers_model_usage: false,
    reports_after_tools: false,
    tool_name: ToolName::Nowhere,
    exit_code_in_text: |_| None,
    optional_methods: &[],
    failure_flag: None,
    model_name: |value| value,
};

static AGENTS: [Quirks; 7] = [
    Quirks {
        name: "claude",
        prefers_model_usage: true,
        exit_code_in_text: |text| text.strip_prefix("Exit code ")?.split_ascii_whitespace().next(),
        ..SPEC
    },
    Quirks {
        name: "codex",
        reports_after_tools: true,
        failure_flag: Some((&["_meta", "codex", "threadStatus", "type"], "systemError")),
        model_name: |value| before(value, '['), // gpt-5.5[medium]
        ..SPEC
    },
    Quirks {
        name: "gemini",
        input_includes_cache: true,
        output_includes_reasoning: false,
        tool_name: ToolName::IdPrefix,
        ..SPEC
    },
    Quirks {
        name: "opencode",
        basis: Basis::LastCall,
        output_includes_reasoning: false,
        tool_name: ToolName::FirstTitle,
        model_name: |value| value.split_once('/').map_or(value, |(_provider, model)| model),
        ..SPEC
    },
    Quirks {
        name: "qwen",
        basis: Basis::SumOfCalls,
        input_includes_cache: true,
        optional_methods: &["craft/drainMidTurnQueue"],
        model_name: |value| before(value.rsplit('|').next().unwrap_or(value), '('), // $runtime|openai|model(openai)
        ..SPEC
    },
    Quirks { name: "mistral-vibe", basis: Basis::SessionDelta, input_includes_cache: true, ..SPEC },
    Quirks {
        name: "fast-agent",
        exit_code_in_text: |text| text.rsplit_once("[Exit code: ")?.1.strip_suffix(']'),
        tool_name: ToolName::FirstTitle,
        ..SPEC
    },
];

impl Quirks {
    /// An agent that is not in the table gets the specification's reading.
    pub fn of(agent_name: &str) -> &'static Quirks {
        let name = agent_name.to_ascii_lowercase();
        AGENTS.iter().find(|quirks| name.contains(quirks.name)).unwrap_or(&SPEC)
    }
}

fn before(text: &str, mark: char) -> &str {
    text.split(mark).next().unwrap_or(text)
}
