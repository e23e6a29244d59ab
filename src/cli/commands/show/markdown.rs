//! A story to paste into a bug report. Recorded text is escaped or fenced, so it cannot become markup.

use super::View;
use super::summary::{Lines, all_turns, citation, heading, peers, summary};
use super::waterfall::Waterfall;
use crate::cli::commands::telling::Telling;
use crate::cli::commands::terminal::Terminal;
use crate::log::printable;
use crate::story::{Chapter, Finding, Totals};
use crate::wire::Micros;

pub struct Markdown;

impl View for Markdown {
    fn begin(&mut self, tape: &mut Telling) -> String {
        format!("# {}\n", escape(&peers(tape)))
    }

    fn chapter(&mut self, chapter: &Chapter, now: Micros) -> String {
        let mut text = format!("\n## {}\n", escape(&heading(chapter, now)));
        if let Some(turn) = chapter.turn.as_ref().filter(|turn| !turn.title.is_empty()) {
            text += &format!("\n> {}\n", escape(&turn.title));
        }
        // Each row begins with its number, so none can close the fence.
        let rows = Waterfall(Terminal { width: 100, colour: false }).rows(chapter, now);
        text.extend((!rows.is_empty()).then(|| format!("\n```text\n{rows}```\n")));
        text + &list(summary(chapter))
    }

    fn end(&mut self, totals: &Totals, findings: &[Finding], omitted: u64) -> String {
        let mut text =
            String::from_iter(all_turns(totals).map(|(title, lines)| format!("\n## {title}\n{}", list(lines))));
        text += &format!("\n## Findings\n\n{}", if findings.is_empty() { "None.\n" } else { "" });
        for finding in findings {
            text += &format!("- {} `{}`\n", escape(&finding.message), citation(finding));
            for cause in &finding.causes {
                text += &format!("  - Likely cause: {} `#{}`\n", escape(&cause.message), cause.evidence.record);
            }
        }
        text.extend((omitted > 0).then(|| format!("- And {omitted} more.\n")));
        text
    }
}

fn list(lines: Lines) -> String {
    let items = String::from_iter(lines.iter().map(|(name, value)| format!("- **{name}:** {}\n", escape(value))));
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
