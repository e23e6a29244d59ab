//! Fits spans to what else is known of their session: an ACP agent's own go inside the turns that the proxy saw.

use super::Timeline;
use crate::debugger::model::ACP;
use std::collections::HashMap;

#[derive(Default)]
pub struct Joins {
    /// In place of the one that an event names.
    pub parents: HashMap<usize, usize>,
    /// For an event that only tells of a step again, the event that opens that step.
    pub echoes: HashMap<usize, usize>,
}

pub fn join(timeline: &Timeline) -> Joins {
    let (events, mut joins) = (&timeline.events, Joins::default());
    if !events.iter().any(|event| event.is_traced()) {
        return joins;
    }
    let is_wire_call = |place: &usize| events[*place].is("tool_call") && events[*place].acp_step() == "tool";
    let calls: HashMap<_, _> =
        (0..events.len()).filter(is_wire_call).map(|place| (events[place].acp("call_id").raw(), place)).collect();
    let mut open_turns = Vec::new();
    for (place, event) in events.iter().enumerate() {
        let parent = timeline.parent(place);
        match event.is_traced() {
            false if event.acp_step() != "turn" => {}
            false if event.is("llm_request") => open_turns.push(place),
            false => open_turns.retain(|turn| Some(*turn) != parent),
            true => {
                let is_outermost = parent.is_none_or(|parent| !events[parent].is_traced());
                let turn = open_turns.last().copied().filter(|_| is_outermost && timeline.session.framework == ACP);
                let echoed = if event.is("tool_call") {
                    calls.get(event.get("call_id").raw()).copied().or(parent.filter(|_| event.is_repeat()))
                } else if event.is("agent_start") {
                    turn
                } else {
                    let closes = event.is("tool_result") || event.is("agent_end");
                    parent.filter(|_| closes).and_then(|opening| joins.echoes.get(&opening).copied())
                };
                joins.echoes.extend(echoed.map(|opening| (place, opening)));
                joins.parents.extend(echoed.or(turn).map(|parent| (place, parent)));
            }
        }
    }
    joins
}
