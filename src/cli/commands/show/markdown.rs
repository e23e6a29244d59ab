//! A story to paste into a bug report. Recorded text is escaped or fenced, so it cannot become markup.

use super::View;
use super::summary::{citation, heading, peers, summary};
use super::waterfall::Waterfall;
use crate::cli::commands::telling::Telling;
use crate::cli::commands::terminal::Terminal;
use crate::log::printable;
use crate::story::{Chapter, Finding};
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
        let lines = String::from_iter(
            summary(chapter).iter().map(|(name, value)| format!("- **{name}:** {}\n", escape(value))),
        );
        text.extend((!lines.is_empty()).then(|| format!("\n{lines}")));
        text
    }

    fn end(&mut self, findings: &[Finding], omitted: u64) -> String {
        let mut text = format!("\n## Findings\n\n{}", if findings.is_empty() { "None.\n" } else { "" });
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

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for (nth, c) in printable(text).chars().enumerate() {
        let special = "\\`*_[]<>#|~&!$".contains(c) || nth == 0 && "-+=".contains(c);
        escaped.extend(special.then_some('\\').into_iter().chain([c]));
    }
    escaped
}
