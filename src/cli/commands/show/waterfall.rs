//! Turns as waterfalls in the terminal.

use super::View;
use super::headings::{SessionChanges, citation, heading, peers, totals_heading};
use crate::cli::commands::tape_turns::TapeTurns;
use crate::cli::commands::terminal::{Ink, Screen, fit, pad};
use crate::conversation::Outcome;
use crate::session::summary::{self, Line};
use crate::session::{Finding, Severity, Step, StepKind, Totals, Turn, text};
use crate::wire::Micros;
use std::ops::Range;

const NUMBER: usize = 6;
const DURATION: usize = 8;
const STATUS: usize = 10;

pub struct Waterfall {
    terminal: Screen,
    sessions: SessionChanges,
}

impl View for Waterfall {
    fn begin(&mut self, tape: &mut TapeTurns) -> String {
        let terminal = self.terminal;
        let line = |ink, text: &str| terminal.paint(ink, &fit(text, terminal.width)) + "\n";
        line(Ink::Bold, &peers(tape)) + &line(Ink::Dim, &tape.path.display().to_string())
    }

    fn turn(&mut self, turn: &Turn, now: Micros) -> String {
        let terminal = self.terminal;
        let title = heading(turn, now) + &self.sessions.suffix(turn).unwrap_or_default();
        let mut text = self.heading(&title);
        if let Some(prompt) = turn.root().filter(|prompt| !prompt.title.is_empty()) {
            text += &terminal.hang("  > ", Ink::Dim, &prompt.title);
        }
        text + &self.lines(summary::of_verdict(turn)) + &self.rows(turn, now) + &self.lines(summary::of_turn(turn))
    }

    fn end(&mut self, totals: &Totals, findings: &[Finding], omitted: u64) -> String {
        let terminal = self.terminal;
        let mut text = String::from_iter(
            totals_heading(totals).map(|title| self.heading(&title) + &self.lines(summary::of_totals(totals))),
        );
        text += &self.heading(if findings.is_empty() { "No findings" } else { "Findings" });
        for finding in findings {
            let (mark, ink) = match finding.severity {
                Severity::Error => ("  ✗ ", Ink::Red),
                Severity::Warning => ("  ! ", Ink::Yellow),
                Severity::Note => ("  · ", Ink::Dim),
            };
            text += &terminal.hang(mark, ink, &format!("{} ({})", finding.message, citation(finding)));
            text.extend(finding.waste.describe().map(|waste| terminal.hang("    waste: ", Ink::Dim, &waste)));
            for (nth, cause) in finding.causes.iter().enumerate() {
                let lead = if nth == 0 { "    likely cause: " } else { "              or: " };
                text += &terminal.hang(lead, Ink::Dim, &format!("{} (#{})", cause.message, cause.evidence.at.record));
            }
        }
        text.extend((omitted > 0).then(|| format!("  and {} more\n", text::number(omitted))));
        text
    }
}

impl Waterfall {
    pub fn new(terminal: Screen) -> Waterfall {
        Waterfall { terminal, sessions: SessionChanges::default() }
    }

    fn heading(&self, title: &str) -> String {
        format!("\n{}\n", self.terminal.paint(Ink::Bold, &fit(title, self.terminal.width)))
    }

    fn lines(&self, lines: Vec<Line>) -> String {
        let ink = |name| match name {
            "error" => Ink::Red,
            "verdict" | "advice" => Ink::Bold,
            _ => Ink::Dim,
        };
        lines
            .into_iter()
            .map(|Line { name, text }| self.terminal.hang(&format!("  {name:8}"), ink(name), &text))
            .collect()
    }

    pub fn rows(&self, turn: &Turn, now: Micros) -> String {
        let extent = turn.extent(now);
        let top = usize::from(turn.root().is_some());
        turn.listed_steps()
            .map(|step| self.row(step.depth.saturating_sub(top), step, &label(turn, step), &extent, now))
            .collect()
    }

    fn row(&self, depth: usize, step: &Step, label: &str, extent: &Range<Micros>, now: Micros) -> String {
        let terminal = self.terminal;
        let number = format!("{:>NUMBER$} ", format!("#{}", step.start.record));
        let room = terminal.width.saturating_sub(number.len() + DURATION + STATUS + 3);
        let track = if room < 36 || step.is_untimed { 0 } else { room * 2 / 5 };
        let (glyph, ink) = match step.kind {
            StepKind::Permission(_) => ('░', Ink::Yellow),
            StepKind::ModelCall(_) => ('▓', Ink::Blue),
            StepKind::Message(_) => ('▒', Ink::Blue),
            StepKind::Note(_) | StepKind::Plan(_) | StepKind::Fault { .. } | StepKind::Lost { .. } => ('◆', Ink::Dim),
            _ if step.outcome() == Some(Outcome::Error) => ('█', Ink::Red),
            _ => ('█', Ink::Cyan),
        };
        let [before, during, after] = cells(step.start.t, step.duration(now), extent, track);
        let quiet = matches!(step.kind, StepKind::Message(_) | StepKind::Note(_) | StepKind::Plan(_));
        let timed = glyph != '◆' && !(quiet && step.duration(now) == 0);
        let (status, status_ink) = status(step);
        let line = format!(
            "{}{} {}{}{} {:>DURATION$} {}",
            terminal.paint(Ink::Dim, &number),
            terminal.paint(
                if quiet { Ink::Dim } else { Ink::Plain },
                &pad(&("  ".repeat(depth.min(8)) + label), room - track)
            ),
            terminal.paint(Ink::Dim, &"·".repeat(before)),
            terminal.paint(ink, &glyph.to_string().repeat(during)),
            terminal.paint(Ink::Dim, &"·".repeat(after)),
            step.known_duration(now).filter(|_| timed).map(text::duration).unwrap_or_default(),
            terminal.paint(status_ink, &fit(&status, STATUS)),
        );
        format!("{}\n", line.trim_end())
    }
}

fn label(turn: &Turn, step: &Step) -> String {
    let is_under_another = step.depth > usize::from(turn.root().is_some());
    match step.kind {
        StepKind::Permission(_) if is_under_another => step.name.clone(),
        StepKind::ModelCall(_) => format!("{} {}", step.name, summary::of_model_call(turn, step)),
        _ => step.label(),
    }
}

/// Says nothing of a step that simply worked.
fn status(step: &Step) -> (String, Ink) {
    if let (Some(Outcome::Error), Some(signal)) =
        (step.outcome(), step.tool_call().and_then(|call| call.signal.as_ref()))
    {
        return (signal.clone(), Ink::Red);
    }
    match (step.outcome(), &step.kind, step.tool_call().and_then(|call| call.exit_code)) {
        (Some(Outcome::Ok), StepKind::Permission(asked), _) => {
            (asked.answer.map_or("", |answer| answer.name()).into(), Ink::Green)
        }
        (Some(Outcome::Ok), ..) => (String::new(), Ink::Plain),
        (Some(Outcome::Error), _, Some(code)) if code != 0 => (format!("exit {code}"), Ink::Red),
        (Some(Outcome::Error), ..) => (step.status().into(), Ink::Red),
        _ => (step.status().into(), Ink::Yellow),
    }
}

/// The cells of a track before, during and after a step, which always gets one.
fn cells(start: Micros, duration: Micros, extent: &Range<Micros>, track: usize) -> [usize; 3] {
    let cell = |t: Micros| {
        (t.saturating_sub(extent.start) as f64 / (extent.end - extent.start).max(1) as f64 * track as f64).round()
            as usize
    };
    let first = cell(start).min(track.saturating_sub(1));
    let end = cell(start + duration).max(first + 1).min(track);
    [first, end - first, track - end]
}
