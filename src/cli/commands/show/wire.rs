//! The records themselves, numbered as findings cite them.

use super::ShowOutput;
use super::follow::pause;
use crate::cli::Stop;
use crate::cli::commands::tape_turns::TapeTurns;
use crate::cli::commands::tapes::{trouble, warn_of_damage};
use crate::cli::commands::terminal::{Ink, Screen};
use crate::log::printable;
use crate::wire::{Entry, Record, Side};

/// The records are followed into turns only for a gate, which needs their findings.
pub fn print_all(tape: &mut TapeTurns, mut follow: bool, output: ShowOutput) -> Result<(), Stop> {
    let (terminal, is_untimed, mut number) = (Screen::of_stdout(), tape.reader.header.identity.is_untimed, 0);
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
        let time = if is_untimed { String::new() } else { format!(" {:9.3}", t as f64 / 1e6) };
        let place = terminal.paint(Ink::Dim, &format!("{:>6}{time}", format!("#{number}")));
        format!("{place} {} {text}\n", terminal.paint(ink, &format!("{source:6}")))
    };
    loop {
        let read = if output.is_gated {
            while tape.collector().next_turn(false).is_some() {}
            tape.read_record_and(&mut line)?
        } else {
            tape.reader.next(&mut line).map_err(|error| trouble(&tape.path, error))?
        };
        match read {
            Some(line) => output.print(&line)?,
            None if follow => follow = pause(&tape.path),
            None => break,
        }
    }
    if output.is_gated {
        tape.live = false;
        while tape.next_turn()?.is_some() {}
        tape.collector().findings.finish();
    } else {
        warn_of_damage(&tape.path, &tape.reader);
    }
    Ok(())
}
