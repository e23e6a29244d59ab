//! Printing for people: the width, colour, and recorded text that stays text.

use crate::cli::Stop;
use crate::log::printable;
use crate::platform;
use std::io::{ErrorKind, IsTerminal, Write};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const WIDTH_OF_A_PIPE: usize = 100;

#[derive(Clone, Copy)]
pub struct Screen {
    pub width: usize,
    pub colour: bool,
}

/// The values are ANSI's.
#[derive(Clone, Copy, PartialEq)]
pub enum Ink {
    Plain = 0,
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Blue = 34,
    Cyan = 36,
}

impl Screen {
    pub fn of_stdout() -> Screen {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let width = platform::terminal_width().or_else(|| variable("COLUMNS")?.parse().ok());
        let plain = variable("NO_COLOR").is_some() || variable("TERM").is_some_and(|term| term == "dumb");
        Screen {
            width: width.unwrap_or(WIDTH_OF_A_PIPE).clamp(32, 200),
            colour: !plain && std::io::stdout().is_terminal(),
        }
    }

    /// `text` must have been made printable.
    pub fn paint(self, ink: Ink, text: &str) -> String {
        if self.colour && ink != Ink::Plain && !text.is_empty() {
            format!("\x1b[{}m{text}\x1b[0m", ink as u8)
        } else {
            text.into()
        }
    }

    /// `text` after `lead`, folded so that its further lines start under its first.
    pub fn hang(self, lead: &str, ink: Ink, text: &str) -> String {
        let lines = fold(text, self.width.saturating_sub(lead.width()).max(8));
        format!("{}{}\n", self.paint(ink, lead), lines.join(&format!("\n{}", " ".repeat(lead.width()))))
    }
}

/// A reader that has gone, such as `head`, ends the command quietly.
pub fn print(text: &str) -> Result<(), Stop> {
    let mut stdout = std::io::stdout();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).map_err(|error| match error.kind() {
        ErrorKind::BrokenPipe => Stop::Print(""),
        _ => Stop::Trouble(format!("cannot write to stdout: {error}")),
    })
}

/// Printable, and no wider than `width`.
pub fn fit(text: &str, width: usize) -> String {
    let text = printable(text);
    if text.width() <= width { text } else { format!("{}…", start_within(&text, width.saturating_sub(1))) }
}

/// Printable, and exactly `width` wide.
pub fn pad(text: &str, width: usize) -> String {
    let text = fit(text, width);
    let blank = " ".repeat(width.saturating_sub(text.width()));
    text + &blank
}

fn fold(text: &str, width: usize) -> Vec<String> {
    let text = printable(text);
    let (mut lines, mut rest) = (Vec::new(), text.as_str());
    while rest.width() > width {
        let start = start_within(rest, width);
        let line = start
            .rfind(' ')
            .filter(|&at| at > 0 && !rest[start.len()..].starts_with(' '))
            .map_or(start, |at| &start[..at]);
        lines.push(line.trim_end().to_owned());
        rest = rest[line.len()..].trim_start();
    }
    lines.push(rest.into());
    lines
}

fn start_within(text: &str, width: usize) -> &str {
    let mut used = 0;
    let over = text.char_indices().find(|(_, c)| {
        // A variation selector makes the symbol before it wide.
        used += c.width().unwrap_or(0) + usize::from(*c == '\u{fe0f}');
        used > width
    });
    over.map_or(text, |(end, _)| &text[..end])
}
