//! `acpscope show`

mod summary;
mod waterfall;

use super::tapes::{open_tape, trouble, warn_of_damage};
use super::terminal::Terminal;
use crate::cli::{Stop, options};
use crate::conversation::{Conversation, Options};
use crate::story::{Chapter, READING, Story};
use crate::tape::{self, Header};
use crate::wire::Micros;
use lexopt::{Arg, Parser};
use std::io::Write;
use std::path::PathBuf;
use waterfall::Waterfall;

const HELP: &str = "\
Shows each turn of a tape as a waterfall, with its time, tokens, cost and files.

Usage: acpscope show [TAPE] [--tape-dir DIR]

With no TAPE, it shows the newest one in DIR [$XDG_STATE_HOME/acpscope/tapes].
";

struct Opened {
    path: PathBuf,
    header: Header,
    has_header: bool,
}

/// A way to print a story, piece by piece.
trait View {
    fn begin(&mut self, tape: &Opened, story: &Story) -> String;

    fn chapter(&mut self, chapter: &Chapter, now: Micros) -> String;

    fn end(&mut self, story: &Story) -> String;
}

pub fn run(mut arguments: Parser) -> Result<i32, Stop> {
    let (mut path, mut folder) = (None, tape::default_folder());
    while let Some(argument) = arguments.next()? {
        match argument {
            Arg::Value(word) if path.is_none() => path = Some(PathBuf::from(word)),
            Arg::Long("tape-dir") => folder = options::path(&mut arguments, "--tape-dir")?,
            Arg::Short('h') | Arg::Long("help") => return Err(Stop::Print(HELP)),
            unknown => return Err(unknown.unexpected().into()),
        }
    }
    let newest = || tape::shelved(&folder).ok()?.into_iter().next().map(|tape| tape.path);
    let path =
        path.or_else(newest).ok_or_else(|| trouble(&folder, "no tapes; record one with `acpscope --tape -- AGENT`"))?;
    let mut reader = open_tape(&path)?;
    let tape = Opened { path, header: reader.header.clone(), has_header: reader.has_header };
    let mut conversation = Conversation::new(Options { basis: tape.header.basis, ..READING }, Story::default());
    let (mut view, mut begun) = (Waterfall(Terminal::of_stdout()), false);
    let mut more = true;
    while more {
        more = reader
            .next(|record, text| conversation.feed(record, text))
            .map_err(|error| trouble(&tape.path, error))?
            .is_some();
        let now = conversation.now().t;
        if !more {
            conversation.close(now);
        }
        let story = conversation.listener();
        while let Some(chapter) = if more { story.next_chapter(false) } else { story.last_chapter() } {
            let opening = if std::mem::replace(&mut begun, true) { String::new() } else { view.begin(&tape, story) };
            let _ = std::io::stdout().write_all((opening + &view.chapter(&chapter, now)).as_bytes());
        }
    }
    let _ = std::io::stdout().write_all(view.end(conversation.listener()).as_bytes());
    warn_of_damage(&tape.path, &reader);
    Ok(0)
}
