//! A run that starts at a later turn, and is told the conversation before it.

use crate::acp::{self, Blocks};
use crate::tape::play::script::{Script, ScriptLine};
use crate::tape::play::{CANCEL, PROMPT};
use crate::wire::Side;
use serde_json::{Value, json};

/// Of one prompt or reply, and of them all. The oldest turns give way.
const MAX_MESSAGE_BYTES: usize = 20_000;
const MAX_CONTEXT_BYTES: usize = 200_000;

const INTRODUCTION: &str = "For context, this is our conversation before the message above. \
Its work is already in the files, so do not do it again.";

pub struct Branch {
    /// Where the first prompt to play is in the script.
    first_prompt: usize,
    session: Option<String>,
    new_prompt: Option<String>,
}

impl Branch {
    /// Nothing if the session has no such turn.
    pub fn new(script: &Script, session: &str, turn: u64, new_prompt: Option<String>) -> Option<Branch> {
        let mut branch = Branch { first_prompt: 0, session: Some(session.into()), new_prompt };
        let first_prompt = branch.prompts(script).nth(usize::try_from(turn).ok()?.checked_sub(1)?)?;
        branch.first_prompt = first_prompt;
        Some(branch)
    }

    /// Whether the client's recorded move is made. Settings such as the mode are, even those of earlier turns.
    pub(super) fn plays(&self, script: &Script, index: usize) -> bool {
        let step = &script.steps[index];
        if !step.is(PROMPT) && !step.is(CANCEL) {
            return true;
        }
        let cancels_replaced_prompt = self.new_prompt.is_some() && step.cause == Some(self.first_prompt);
        index >= self.first_prompt && step.session == self.session && !(step.is(CANCEL) && cancels_replaced_prompt)
    }

    /// Puts the new words and the context into the first prompt. `rename` takes and gives JSON.
    pub(super) fn adapt(&self, script: &Script, index: usize, message: &mut Value, rename: impl Fn(&str) -> String) {
        // The tape cannot answer for other files and commands, so the agent must read, write and run by itself.
        if let Some(offers) = message.pointer_mut("/params/clientCapabilities").and_then(Value::as_object_mut) {
            offers.retain(|name, _| !matches!(name.as_str(), "fs" | "terminal"));
        }
        if index != self.first_prompt {
            return;
        }
        let block = |text: &str| {
            serde_json::from_str(&rename(&json!({"type": "text", "text": text}).to_string())).unwrap_or_default()
        };
        let Some(blocks) = message.pointer_mut("/params/prompt").and_then(Value::as_array_mut) else { return };
        if let Some(text) = &self.new_prompt {
            *blocks = vec![block(text)];
        }
        // The context comes last, so that the turn is still known by its prompt's first words.
        blocks.extend(self.context(script).map(|context| block(&context)));
    }

    fn prompts(&self, script: &Script) -> impl Iterator<Item = usize> {
        let is_prompt =
            |step: &ScriptLine| step.from == Side::Client && step.is(PROMPT) && step.session == self.session;
        (0..script.steps.len()).filter(move |&index| is_prompt(&script.steps[index]))
    }

    fn context(&self, script: &Script) -> Option<String> {
        let mut turns: Vec<EarlierTurn> = Vec::new();
        for step in script.steps[..self.first_prompt].iter().filter(|step| step.session == self.session) {
            if step.from == Side::Client && step.is(PROMPT) {
                let prompt = Blocks::read(step.json().at(&["params", "prompt"]), MAX_MESSAGE_BYTES).text();
                turns.push(EarlierTurn { prompt, reply: String::new() });
            } else if let Some(turn) = turns.last_mut() {
                turn.hear(step);
            }
        }
        let (mut told, mut size) = (Vec::new(), 0);
        for EarlierTurn { prompt, reply } in turns.iter().rev() {
            size += prompt.len() + reply.len();
            if size > MAX_CONTEXT_BYTES {
                told.push("[Earlier turns are left out.]".into());
                break;
            }
            told.push(format!("<user>\n{prompt}\n</user>\n<agent>\n{}\n</agent>", reply.trim()));
        }
        told.reverse();
        (!told.is_empty()).then(|| format!("\n\n{INTRODUCTION}\n\n{}", told.join("\n")))
    }
}

struct EarlierTurn {
    prompt: String,
    /// The agent's words, with the titles of its calls between them.
    reply: String,
}

impl EarlierTurn {
    fn hear(&mut self, step: &ScriptLine) {
        let update = step.json().at(&["params", "update"]);
        let content = update.get("content");
        let text = match update.get("sessionUpdate").str().as_deref() {
            Some("agent_message_chunk") => content.get("text").str().map(String::from),
            Some("agent_message") => Some(Blocks::read(content, MAX_MESSAGE_BYTES).text()),
            Some("tool_call" | "tool_call_update") => {
                let line = acp::label(update.get("title")).map(|title| format!("\n[tool call: {title}]\n"));
                line.filter(|line| !self.reply.ends_with(line))
            }
            _ => None,
        };
        acp::append_within(&mut self.reply, &text.unwrap_or_default(), MAX_MESSAGE_BYTES);
    }
}
