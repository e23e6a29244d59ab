//! The records themselves, numbered as findings cite them.

use super::follow::pause;
use crate::cli::Stop;
use crate::cli::commands::tapes::{open_tape, trouble, warn_of_damage};
use crate::cli::commands::terminal::{Ink, Terminal, print};
use crate::log::printable;
use crate::wire::{Entry, Record, Side};
use std::path::Path;

pub fn print_all(path: &Path, mut follow: bool) -> Result<(), Stop> {
    let (mut reader, terminal, mut number) = (open_tape(path)?, Terminal::of_stdout(), 0);
    let mut line = |Record { t, entry }: Record, text: &str| {
        number += entry.weight();
        let (source, ink, text) = match entry {
            Entry::Line { from: Side::Client, .. } => ("client", Ink::Green, printable(text)),
            Entry::Line { from: Side::Agent, .. } => ("agent", Ink::Cyan, printable(text)),
            Entry::Stderr { .. } => ("stderr", Ink::Yellow, printable(text)),
            Entry::Eof(side) => ("eof", Ink::Bold, side.name().into()),
            Entry::Signal(signal) => ("signal", Ink::Bold, signal.to_string()),
            Entry::Exit(status) => ("exit", Ink::Bold, status.to_string()),
            Entry::Lost { why, count } => ("lost", Ink::Red, format!("{count} {}", why.explain())),
        };
        let place = terminal.paint(Ink::Dim, &format!("{:>6} {:9.3}", format!("#{number}"), t as f64 / 1e6));
        format!("{place} {} {text}\n", terminal.paint(ink, &format!("{source:6}")))
    };
    loop {
        match reader.next(&mut line).map_err(|error| trouble(path, error))? {
            Some(line) => print(&line)?,
            None if follow => follow = pause(path),
            None => break,
        }
    }
    warn_of_damage(path, &reader);
    Ok(())
}
