//! Turns as waterfalls in the terminal.

use super::View;
use super::summary::{Lines, all_turns, citation, heading, peers, summary};
use crate::cli::commands::telling::Telling;
use crate::cli::commands::terminal::{Ink, Terminal, fit, pad};
use crate::conversation::Outcome;
use crate::story::{About, Chapter, Finding, Row, Totals, words};
use crate::wire::Micros;

const NUMBER: usize = 6;
const DURATION: usize = 8;
const STATUS: usize = 10;

pub struct Waterfall(pub Terminal);

impl View for Waterfall {
    fn begin(&mut self, tape: &mut Telling) -> String {
        let Waterfall(terminal) = *self;
        let line = |ink, text: &str| terminal.paint(ink, &fit(text, terminal.width)) + "\n";
        line(Ink::Bold, &peers(tape)) + &line(Ink::Dim, &tape.path.display().to_string())
    }

    fn chapter(&mut self, chapter: &Chapter, now: Micros) -> String {
        let Waterfall(terminal) = *self;
        let mut text = self.heading(&heading(chapter, now));
        if let Some(turn) = chapter.turn.as_ref().filter(|turn| !turn.title.is_empty()) {
            text += &terminal.hang("  > ", Ink::Dim, &turn.title);
        }
        text + &self.rows(chapter, now) + &self.lines(summary(chapter))
    }

    fn end(&mut self, totals: &Totals, findings: &[Finding], omitted: u64) -> String {
        let Waterfall(terminal) = *self;
        let mut text =
            String::from_iter(all_turns(totals).map(|(title, lines)| self.heading(&title) + &self.lines(lines)));
        text += &self.heading(if findings.is_empty() { "No findings" } else { "Findings" });
        for finding in findings {
            text += &terminal.hang("  ✗ ", Ink::Red, &format!("{} ({})", finding.message, citation(finding)));
            for (nth, cause) in finding.causes.iter().enumerate() {
                let lead = if nth == 0 { "    likely cause: " } else { "              or: " };
                text += &terminal.hang(lead, Ink::Dim, &format!("{} (#{})", cause.message, cause.evidence.record));
            }
        }
        text.extend((omitted > 0).then(|| format!("  and {} more\n", words::number(omitted))));
        text
    }
}

impl Waterfall {
    fn heading(&self, title: &str) -> String {
        format!("\n{}\n", self.0.paint(Ink::Bold, &fit(title, self.0.width)))
    }

    fn lines(&self, lines: Lines) -> String {
        let ink = |name| if name == "error" { Ink::Red } else { Ink::Dim };
        lines.into_iter().map(|(name, value)| self.0.hang(&format!("  {name:8}"), ink(name), &value)).collect()
    }

    pub fn rows(&self, chapter: &Chapter, now: Micros) -> String {
        let extent = chapter.extent(now);
        chapter.rows.iter().map(|(depth, row)| self.row(*depth, row, extent, now)).collect()
    }

    fn row(&self, depth: usize, row: &Row, extent: (Micros, Micros), now: Micros) -> String {
        let Waterfall(terminal) = *self;
        let number = format!("{:>NUMBER$} ", format!("#{}", row.start.record));
        let room = terminal.width.saturating_sub(number.len() + DURATION + STATUS + 3);
        let track = if room < 36 { 0 } else { room * 2 / 5 };
        let (glyph, ink) = match row.about {
            About::Ask(..) => ('░', Ink::Yellow),
            About::Message(_) => ('▒', Ink::Blue),
            About::Note | About::Fault(..) | About::Lost(..) => ('◆', Ink::Dim),
            _ if row.outcome() == Some(Outcome::Error) => ('█', Ink::Red),
            _ => ('█', Ink::Cyan),
        };
        let [before, during, after] = cells(row.start.t, row.duration(now), extent, track);
        let quiet = matches!(row.about, About::Message(_) | About::Note);
        let label = if matches!(row.about, About::Ask(..)) && depth > 0 { row.name.clone() } else { row.label() };
        let timed = glyph != '◆' && !(quiet && row.duration(now) == 0);
        let (status, status_ink) = status(row);
        let line = format!(
            "{}{} {}{}{} {:>DURATION$} {}",
            terminal.paint(Ink::Dim, &number),
            terminal.paint(
                if quiet { Ink::Dim } else { Ink::Plain },
                &pad(&("  ".repeat(depth.min(8)) + &label), room - track)
            ),
            terminal.paint(Ink::Dim, &"·".repeat(before)),
            terminal.paint(ink, &glyph.to_string().repeat(during)),
            terminal.paint(Ink::Dim, &"·".repeat(after)),
            if timed { words::duration(row.duration(now)) } else { String::new() },
            terminal.paint(status_ink, &fit(&status, STATUS)),
        );
        format!("{}\n", line.trim_end())
    }
}

/// Says nothing of a step that simply worked.
fn status(row: &Row) -> (String, Ink) {
    if let (Some(Outcome::Error), Some(signal)) = (row.outcome(), row.call().and_then(|call| call.signal.as_ref())) {
        return (signal.clone(), Ink::Red);
    }
    match (row.outcome(), &row.about, row.call().and_then(|call| call.exit_code)) {
        (Some(Outcome::Ok), About::Ask(Some(answer), _), _) => (answer.name().into(), Ink::Green),
        (Some(Outcome::Ok), ..) => (String::new(), Ink::Plain),
        (Some(Outcome::Error), _, Some(code)) if code != 0 => (format!("exit {code}"), Ink::Red),
        (Some(Outcome::Error), ..) => (row.status().into(), Ink::Red),
        _ => (row.status().into(), Ink::Yellow),
    }
}

/// The cells of a track before, during and after a step, which always gets one.
fn cells(start: Micros, duration: Micros, (from, to): (Micros, Micros), track: usize) -> [usize; 3] {
    let cell = |t: Micros| (t.saturating_sub(from) as f64 / (to - from).max(1) as f64 * track as f64).round() as usize;
    let first = cell(start).min(track.saturating_sub(1));
    let end = cell(start + duration).max(first + 1).min(track);
    [first, end - first, track - end]
}
