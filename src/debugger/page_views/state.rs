//! The plan, the files and the figures as of the cursor.

use super::SessionNow;
use crate::acp::{LineCount, PlanEntry};
use crate::conversation::Moment;
use crate::session::State;
use crate::session::summary::{self, Line};
use crate::session::text::{count, estimated_money, number, percent};
use serde::Serialize;

const FILES_LISTED: usize = 200;
const CHART_COLUMNS: usize = 60;

#[derive(Serialize)]
pub struct StateView<'a> {
    /// The model, tokens, cost and context.
    figures: Vec<Line>,
    /// The same in a few words each, for the page's top line.
    brief: Vec<String>,
    mode: Option<String>,
    tool_calls: u64,
    failures: u64,
    /// How to get the figures that the session lacks.
    remedy: Option<&'static str>,
    pub(super) plan: Option<Vec<PlanEntry>>,
    /// The last changed comes first.
    pub(super) files: Vec<FileView<'a>>,
    file_count: usize,
    /// The record that called for the snapshot which has the files as of the cursor.
    snapshot: Option<u64>,
    pub(super) context_chart: Option<ContextChart>,
}

#[derive(Serialize)]
pub(super) struct FileView<'a> {
    path: String,
    lines: Option<LineCount>,
    /// The id of the last step that changed it, or of its turn if no one step can be named.
    step: &'a str,
}

#[derive(Serialize)]
pub(super) struct ContextChart {
    peak: u64,
    columns: Vec<ContextColumn>,
}

#[derive(Serialize)]
struct ContextColumn {
    used: u64,
    is_later: bool,
}

impl<'a> StateView<'a> {
    pub fn at(shown: &SessionNow<'a>, index: usize) -> StateView<'a> {
        StateView::of(shown, index, &shown.session.state_at(index))
    }

    pub(super) fn of(shown: &SessionNow<'a>, index: usize, state: &State) -> StateView<'a> {
        let session = shown.session;
        let mut files = Vec::new();
        for file in state.files().take(FILES_LISTED) {
            files.push(FileView {
                path: file.change.path.clone(),
                lines: file.change.lines,
                step: &session.step(file.step).id,
            });
        }
        let file_count = state.files().len();
        StateView {
            figures: summary::of_state(state, session),
            brief: brief(state),
            remedy: remedy(shown),
            files,
            file_count,
            snapshot: shown.snapshot_at(index).map(|(_, snapshot)| snapshot.record),
            context_chart: context_chart(shown, session.moment_of(index)),
            mode: state.mode.clone(),
            tool_calls: state.tool_calls,
            failures: state.failures,
            plan: state.plan.clone(),
        }
    }
}

fn brief(state: &State) -> Vec<String> {
    let mut parts = Vec::new();
    if state.tokens.total() > 0 {
        parts.push(count(state.tokens.total(), "token"));
    }
    parts.extend(summary::costs(&state.costs));
    parts.extend(state.estimated_dollars.map(estimated_money));
    if let Some(context) = state.context.filter(|context| context.used > 0) {
        let share = context.size.filter(|size| *size > 0).map(|size| percent(context.used, size));
        parts.push(format!("context {}", share.unwrap_or_else(|| number(context.used))));
    }
    parts
}

fn remedy(shown: &SessionNow) -> Option<&'static str> {
    let totals = shown.session.totals();
    // An agent may still report both when its first turn ends.
    if !totals.costs.is_empty() || shown.is_running && shown.is_acp() && totals.turns < 2 && totals.with_tokens == 0 {
        return None;
    }
    if totals.estimate.price.is_some() {
        return Some("This agent reports no cost, so its tokens are priced at list prices. You may pay less.");
    }
    Some(match (shown.is_acp(), totals.tokens.total() > 0) {
        (true, true) => {
            "This agent reports no cost, and no price is known for its model. Give the debugger one with --prices."
        }
        (true, false) => {
            "The wire has only what the agent reports. If the agent exports OpenTelemetry of its own, send that here \
             to see its model calls."
        }
        (false, true) => "To see cost, have each model call record its cost.",
        (false, false) => "To see tokens and cost, have each model call record its usage.",
    })
}

/// Of more reports than there are columns, an even sample is drawn.
fn context_chart(shown: &SessionNow, cursor: Moment) -> Option<ContextChart> {
    let reports = shown.session.context_reports();
    let last = reports.last().filter(|last| reports.len() > 1 && last.peak > 0)?;
    let sample = reports.iter().step_by(reports.len().div_ceil(CHART_COLUMNS));
    let columns = sample.map(|report| ContextColumn { used: report.used, is_later: report.at > cursor }).collect();
    Some(ContextChart { peak: last.peak, columns })
}
