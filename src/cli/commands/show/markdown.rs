//! A tape to paste into a bug report. Recorded text is escaped or fenced, so it cannot become markup.

use super::View;
use super::headings::{SessionChanges, citation, heading, peers, totals_heading};
use super::waterfall::Waterfall;
use crate::cli::commands::tape_turns::TapeTurns;
use crate::cli::commands::terminal::Screen;
use crate::log::printable;
use crate::session::summary::{self, Line};
use crate::session::{Finding, Totals, Turn};
use crate::wire::Micros;

#[derive(Default)]
pub struct Markdown {
    sessions: SessionChanges,
}

impl View for Markdown {
    fn begin(&mut self, tape: &mut TapeTurns) -> String {
        format!("# {}\n", escape(&peers(tape)))
    }

    fn turn(&mut self, turn: &Turn, now: Micros) -> String {
        let mut text =
            format!("\n## {}\n", escape(&(heading(turn, now) + &self.sessions.suffix(turn).unwrap_or_default())));
        if let Some(prompt) = turn.root().filter(|prompt| !prompt.title.is_empty()) {
            text += &format!("\n> {}\n", escape(&prompt.title));
        }
        text += &list(summary::of_verdict(turn));
        // Each row begins with its number, so none can close the fence.
        let rows = Waterfall::new(Screen { width: 100, colour: false }).rows(turn, now);
        text.extend((!rows.is_empty()).then(|| format!("\n```text\n{rows}```\n")));
        text + &list(summary::of_turn(turn))
    }

    fn end(&mut self, totals: &Totals, findings: &[Finding], omitted: u64) -> String {
        let mut text = String::from_iter(
            totals_heading(totals).map(|title| format!("\n## {title}\n{}", list(summary::of_totals(totals)))),
        );
        text += &format!("\n## Findings\n\n{}", if findings.is_empty() { "None.\n" } else { "" });
        for finding in findings {
            text +=
                &format!("- **{}:** {} `{}`\n", finding.severity.name(), escape(&finding.message), citation(finding));
            text.extend(finding.waste.describe().map(|waste| format!("  - Waste: {}\n", escape(&waste))));
            for cause in &finding.causes {
                text += &format!("  - Likely cause: {} `#{}`\n", escape(&cause.message), cause.evidence.at.record);
            }
        }
        text.extend((omitted > 0).then(|| format!("- And {omitted} more.\n")));
        text
    }
}

fn list(lines: Vec<Line>) -> String {
    let items = String::from_iter(lines.iter().map(|Line { name, text }| format!("- **{name}:** {}\n", escape(text))));
    if items.is_empty() { items } else { format!("\n{items}") }
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for (nth, c) in printable(text).chars().enumerate() {
        let special = "\\`*_[]<>#|~&!$".contains(c) || nth == 0 && "-+=".contains(c);
        escaped.extend(special.then_some('\\').into_iter().chain([c]));
    }
    escaped
}
