//! A read-only MCP server on a pair of streams, through which an agent asks about sessions. `docs/mcp.md` is its manual.

mod arguments;
mod entries;
mod explain_turn;
mod get_stats;
mod get_step;
mod list_sessions;
mod protocol;
mod recordings;
mod reply;
mod search_steps;
mod selection;
mod tools;
mod turn_choice;

pub use recordings::Recordings;

use std::io::{self, BufRead, Read, Write};

/// Answers each line in turn, until the input ends.
pub fn serve(mut input: impl BufRead, mut output: impl Write, mut recordings: Recordings) -> io::Result<()> {
    let mut line = Vec::new();
    loop {
        line.clear();
        if input.by_ref().take(protocol::MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let answer = if line.len() > protocol::MAX_LINE_BYTES && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            Some(protocol::line_is_too_long())
        } else {
            protocol::answer_line(&line, &mut |tool, arguments| tool.call(&mut recordings, arguments))
        };
        if let Some(answer) = answer {
            output.write_all(format!("{answer}\n").as_bytes())?;
            output.flush()?;
        }
    }
}
