//! The records themselves, numbered as findings cite them.

use super::follow::pause;
use crate::cli::Stop;
use crate::cli::commands::tapes::{open_tape, trouble, warn_of_damage};
use crate::cli::commands::terminal::{Ink, Screen, print};
use crate::log::printable;
use crate::wire::{Entry, Record, Side};
use std::path::Path;

pub fn print_all(path: &Path, mut follow: bool) -> Result<(), Stop> {
    let (mut reader, terminal, mut number) = (open_tape(path)?, Screen::of_stdout(), 0);
    let mut line = |Record { t, entry }: Record, text: &str| {
        number += entry.weight();
        let ink = match entry {
            Entry::Line { from: Side::Client, .. } => Ink::Green,
            Entry::Line { from: Side::Agent, .. } => Ink::Cyan,
            Entry::Stderr { .. } => Ink::Yellow,
            Entry::Lost { .. } => Ink::Red,
            _ => Ink::Bold,
        };
        let (source, text) = entry.describe(&printable(text));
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
