//! Terminals, whose exit codes and output belong to the calls that show them.

use super::table::{self, Open};
use super::{Conversation, Listener};
use crate::acp;
use crate::wire::Object;

#[derive(Clone, Copy, Default)]
pub struct Terminal {
    /// The key of the call that shows it.
    pub call: Option<u64>,
    /// Kept for a call that shows the terminal only after its command has ended.
    unclaimed_exit_code: Option<i64>,
}

pub fn key(session: u64, fields: &Object) -> Option<u64> {
    fields.get("terminalId").given().map(|id| table::key(!session, &id.as_id().1))
}

impl<L: Listener> Conversation<L> {
    /// Ties a terminal to a call, if this item of the call's content is one.
    pub(super) fn show_terminal(&mut self, session: u64, item: &Object, call: u64) {
        let Some(key) = key(session, item) else { return };
        let unclaimed = self.terminals.get(key).and_then(|terminal| terminal.unclaimed_exit_code);
        self.terminals.insert(key, Terminal { call: Some(call), unclaimed_exit_code: None });
        if let Some(Open { detail: tool, .. }) = self.tools.named(call) {
            tool.exit_code = tool.exit_code.or(unclaimed);
        }
    }

    /// v2's `terminal_update` and `terminal_output_chunk`.
    pub(super) fn terminal_update(&mut self, session: u64, update: &Object) {
        self.turn_at_work(session);
        let (whole, chunk) = (update.at(&["output", "data"]), update.get("data"));
        let output = self.keeps_content().then(|| acp::terminal_data(whole.or(chunk))).flatten();
        let exit_code = update.at(&["exitStatus", "exitCode"]).int();
        self.terminal_news(key(session, update), exit_code, output.as_deref(), whole.given().is_some());
    }

    /// Gives a terminal's exit code and output to the call that shows it.
    pub(super) fn terminal_news(
        &mut self,
        key: Option<u64>,
        exit_code: Option<i64>,
        output: Option<&str>,
        whole: bool,
    ) {
        let Some(key) = key else { return };
        let call = self.terminals.get(key).and_then(|terminal| terminal.call);
        let Some(Open { detail: tool, key: call, .. }) = call.and_then(|call| self.tools.named(call)) else {
            if exit_code.is_some() {
                self.terminals.insert(key, Terminal { call: None, unclaimed_exit_code: exit_code });
            }
            return;
        };
        tool.exit_code = exit_code.or(tool.exit_code);
        if let Some(output) = output {
            if whole {
                tool.terminal_output.clear();
            }
            acp::append_within(&mut tool.terminal_output, output, self.options.content_limit);
        }
        let call = *call;
        self.tool_changed(call);
    }
}
