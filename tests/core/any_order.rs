//! Messages that can be put in any order, and what must hold for all orders. The fuzzer shares this file.

use crate::harness::Tape;
use acpscope::conversation::{Conversation, Detail, Listener, Options, Phase, StepId, StepUpdate};
use std::collections::BTreeSet;

/// Lines of an inline tape. Each `$WORD` is replaced by one of its `CHOICES`.
const LINES: &str = r#"
    $S prompt $ID
    $S prompt $ID
    client {"id":$ID,"method":"session/prompt","params":{"sessionId":"$S","idempotencyKey":"$NAME"}}
    client {"id":$ID,"method":"$ASK","params":{"sessionId":"$S","toolCallId":"$NAME","replayFrom":$MAYBE}}
    client {"method":"session/cancel","params":{"sessionId":"$S"}}
    client {"method":"$/cancel_request","params":{"requestId":$ID}}
    client {"id":$ID,"result":{"outcome":{"outcome":"selected","optionId":"$NAME"},"exitCode":$N,"action":"decline"}}
    agent {"id":$ID,"method":"$NEED","params":{"sessionId":"$S","terminalId":"$NAME","toolCall":{"toolCallId":"$NAME"},"options":[{"optionId":"a","kind":"reject_once"}]}}
    agent {"id":$ID,"result":{"sessionId":"$S","stopReason":$STOP,"usage":{"inputTokens":$N,"cachedReadTokens":$N}}}
    agent [{"id":$ID,"result":{"messageId":"$NAME"}},{"id":$ID,"error":{"code":-32800}}]
    agent not a message
    $S tool_call {"toolCallId":"$NAME","status":$STATUS,"_meta":{"parentToolCallId":"$NAME"}}
    $S tool_call_update {"toolCallId":"$NAME","title":"$NAME","status":$STATUS,"content":[{"terminalId":"$NAME"}]}
    $S terminal_update {"terminalId":"$NAME","exitStatus":{"exitCode":$N}}
    $S state_update {"state":"$STATE","stopReason":$STOP,"background":[{"toolCallId":"$NAME"}]}
    $S subagent_update {"sessionId":"$S","state":{"state":"$STATE"}}
    $S agent_message_chunk {"messageId":"$NAME","content":{"type":"text","text":"Hi"}}
    $S agent_message {"messageId":"$NAME","content":[{"type":"text","text":"Hi"}]}
    $S agent_message {"messageId":"$NAME","content":null}
    $S usage_update {"used":$N,"cost":{"amount":$N}}
    $S $OTHER"#;

/// A word comes before any that begins it.
const CHOICES: [(&str, &str); 11] = [
    ("$STATUS", r#"null "pending" "in_progress" "completed" "failed" "cancelled""#),
    ("$STATE", "running idle idle requires_action unknown"),
    ("$STOP", r#"null "end_turn" "cancelled" "error""#),
    ("$S", "s s s s t u"),
    ("$ID", r#"1 1 2 3 "1" null"#),
    ("$NAME", "a b c"),
    ("$NEED", "session/request_permission elicitation/create mcp/message fs/read_text_file terminal/wait_for_exit"),
    ("$N", "0 3 -1 null 9223372036854775807"),
    ("$ASK", "session/new session/fork session/load session/resume session/close tool_call/cancel"),
    ("$MAYBE", "null {}"),
    ("$OTHER", "plan notice replay_complete compaction_update unheard_of"),
];

/// A line of an inline tape, without its time. `below` chooses a number below the one that it is given.
pub fn any_line(below: &mut dyn FnMut(usize) -> usize) -> String {
    let mut choose = |choices: Vec<&'static str>| choices[below(choices.len())];
    let mut line = choose(LINES.trim().lines().collect()).trim().to_owned();
    for (word, choices) in CHOICES {
        while line.contains(word) {
            line = line.replacen(word, choose(choices.split(' ').collect()), 1);
        }
    }
    line
}

pub fn check_tape(tape: impl Fn() -> Tape) {
    tape().run();
    tape().with_content().run();
    [0, 64].into_iter().for_each(|limit| check_steps(tape(), limit));
}

fn check_steps(mut tape: Tape, content_limit: usize) {
    let mut core = Conversation::new(Options { content_limit, ..Options::default() }, Steps::default());
    while tape.reader.next(|record, text| core.feed(record, text)).unwrap().is_some() {}
    core.close(0);
    let steps = core.into_listener();
    assert_eq!(steps.open, BTreeSet::new(), "never closed");
    assert!(steps.parents.is_subset(&steps.closed), "a parent is missing");
}

#[derive(Default)]
struct Steps {
    open: BTreeSet<StepId>,
    closed: BTreeSet<StepId>,
    parents: BTreeSet<StepId>,
}

impl Listener for Steps {
    fn hear(&mut self, StepUpdate { phase, step, detail, .. }: &StepUpdate) {
        self.parents.extend(step.parent);
        // A message that goes on or is restated is the one thing that opens again.
        if *phase == Phase::Changed && matches!(detail, Detail::Message(_)) && self.closed.remove(&step.id) {
            self.open.insert(step.id);
        }
        assert!(!self.closed.contains(&step.id), "heard of after its end: {step:?}");
        match phase {
            Phase::Opened => assert!(self.open.insert(step.id), "opened twice: {step:?}"),
            Phase::Changed => assert!(self.open.contains(&step.id), "never opened: {step:?}"),
            Phase::Closed => {
                self.open.remove(&step.id);
                self.closed.insert(step.id);
            }
        }
        if let (Phase::Closed, Detail::Turn(_)) = (phase, detail) {
            let split = step.turn.as_ref().unwrap().split();
            assert_eq!(split.user + split.tools + split.agent, step.duration());
        }
    }
}
