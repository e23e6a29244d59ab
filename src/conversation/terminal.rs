//! Terminals, whose exit statuses and output belong to the calls that show them.

use super::table::{self, OpenStep};
use super::{Conversation, Listener};
use crate::acp::{self, Exit};
use crate::wire::Object;

#[derive(Clone, Default)]
pub struct Terminal {
    /// The key of the call that shows it.
    pub call: Option<u64>,
    /// Kept for a call that shows the terminal only after its command has ended.
    unclaimed_exit: Exit,
}

pub fn key(session: u64, fields: &Object) -> Option<u64> {
    fields.get("terminalId").given().map(|id| table::key(!session, &id.as_id().1))
}

impl<L: Listener> Conversation<L> {
    /// Ties a terminal to a call, if this item of the call's content is one.
    pub(super) fn show_terminal(&mut self, session: u64, item: &Object, call: u64) {
        let Some(key) = key(session, item) else { return };
        let unclaimed = self.terminals.get(key).map(|terminal| terminal.unclaimed_exit.clone());
        self.terminals.insert(key, Terminal { call: Some(call), unclaimed_exit: Exit::default() });
        if let Some(OpenStep { detail: tool, .. }) = self.tools.named(call)
            && !tool.exit.is_known()
        {
            tool.exit = unclaimed.unwrap_or_default();
        }
    }

    /// v2's `terminal_update` and `terminal_output_chunk`.
    pub(super) fn terminal_update(&mut self, session: u64, update: &Object) {
        self.turn_at_work(session);
        let (whole, chunk) = (update.at(&["output", "data"]), update.get("data"));
        let output = self.keeps_content().then(|| acp::terminal_data(whole.or(chunk))).flatten();
        let exit = Exit::read(update.get("exitStatus"));
        self.terminal_news(key(session, update), exit, output.as_deref(), whole.given().is_some());
    }

    /// Gives a terminal's exit status and output to the call that shows it.
    pub(super) fn terminal_news(&mut self, key: Option<u64>, exit: Exit, output: Option<&str>, whole: bool) {
        let Some(key) = key else { return };
        let call = self.terminals.get(key).and_then(|terminal| terminal.call);
        let Some(OpenStep { detail: tool, key: call, .. }) = call.and_then(|call| self.tools.named(call)) else {
            if exit.is_known() {
                self.terminals.insert(key, Terminal { call: None, unclaimed_exit: exit });
            }
            return;
        };
        tool.exit.update(exit);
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
