//! What the page shows of a session as a whole. Its size and its work have a bound, however long the session is.

use super::SessionNow;
use super::branch::ParentView;
use super::findings::FindingView;
use crate::acp::{Costs, Tokens};
use crate::debugger::events::SessionRecord;
use crate::debugger::problem::Result;
use crate::debugger::store::Tx;
use crate::session::summary::{self, Line};
use crate::session::text::{duration, percent};
use crate::session::{Activity, StepKind, StripPoint, StripRun};
use serde::Serialize;
use serde_json::Value;
use std::cmp::Reverse;
use std::hash::{DefaultHasher, Hash, Hasher};

const STRIP_COLUMNS: usize = 1000;
const FINDINGS_LISTED: usize = 100;

#[derive(Serialize)]
pub struct Overview<'a> {
    session: Value,
    revision: i64,
    /// Where a branch began.
    parent: Option<ParentView>,
    /// What a running session is at.
    at_work: Option<AtWork<'a>>,
    /// Left out if the asker has it, as is `time` unless something is at work.
    #[serde(flatten)]
    summary: Option<SessionSummary<'a>>,
    #[serde(flatten)]
    time: Option<SessionTime>,
    /// Left out too if the session has changed and they have not.
    #[serde(flatten)]
    findings: Option<FindingList<'a>>,
}

#[derive(Serialize)]
struct FindingList<'a> {
    /// The most severe come first, and of those the latest.
    findings: Vec<FindingView<'a>>,
    findings_version: String,
}

#[derive(Serialize)]
struct SessionSummary<'a> {
    totals: TotalsView<'a>,
    /// What `show` prints under all the turns.
    lines: Vec<Line>,
    warnings: Vec<Line>,
    finding_count: u64,
}

#[derive(Serialize)]
struct TotalsView<'a> {
    turns: u64,
    steps: usize,
    tool_calls: u64,
    failures: u64,
    tokens: Tokens,
    /// One for each currency.
    costs: &'a Costs,
}

#[derive(Serialize)]
struct SessionTime {
    /// Null if no turn has a duration.
    busy: Option<String>,
    shares: Vec<ShareView>,
    strip: StripView,
}

#[derive(Serialize)]
struct ShareView {
    activity: Activity,
    percent: String,
}

#[derive(Serialize)]
struct StripView {
    columns: usize,
    runs: Vec<StripRun>,
    /// The columns that have one.
    failures: Vec<usize>,
}

#[derive(Serialize)]
struct AtWork<'a> {
    step: &'a str,
    sentence: String,
}

impl<'a> Overview<'a> {
    /// `since` is the revision of the overview that the asker has, and `known_findings` the version of its findings.
    pub fn new(shown: &SessionNow<'a>, since: Option<i64>, known_findings: Option<&str>) -> Result<Overview<'a>> {
        let record = shown.open.record;
        let (has_changed, at_work) = (since != Some(record.revision), at_work(shown));
        Ok(Overview {
            session: record.json(),
            revision: record.revision,
            summary: has_changed.then(|| session_summary(shown)),
            time: (has_changed || at_work.is_some()).then(|| session_time(shown)),
            findings: has_changed.then(|| changed_findings(shown, known_findings)).flatten(),
            at_work,
            parent: ParentView::of(shown.open.tx, record)?,
        })
    }
}

/// Until an agent names its session, the connection's records are kept under the connection's id. This finds the
/// session that took them over.
pub fn successor_of(tx: &Tx, id: &str) -> Result<Option<SessionRecord>> {
    if tx.find_session(id)?.is_some_and(|record| record.events > 0) {
        return Ok(None);
    }
    Ok(tx.sessions_of(id)?.into_iter().find(|record| record.id != id))
}

fn session_summary<'a>(shown: &SessionNow<'a>) -> SessionSummary<'a> {
    let (session, totals) = (shown.session, shown.session.totals());
    SessionSummary {
        totals: TotalsView {
            turns: totals.turns,
            steps: session.len(),
            tool_calls: totals.calls,
            failures: totals.failures,
            tokens: totals.tokens,
            costs: &totals.costs,
        },
        lines: summary::of_totals(totals),
        warnings: [log_warnings(shown.open.record), summary::warnings(totals)].concat(),
        finding_count: session.findings().len() as u64 + session.findings_omitted(),
    }
}

fn log_warnings(record: &SessionRecord) -> Vec<Line> {
    let mut texts = Vec::from_iter(record.is_untimed().then(|| "has no times".to_owned()));
    texts.extend(record.log().iter().flat_map(|log| log.caveats()));
    texts.into_iter().map(|text| Line { name: "this log", text }).collect()
}

fn changed_findings<'a>(shown: &SessionNow<'a>, known_version: Option<&str>) -> Option<FindingList<'a>> {
    let mut listed = Vec::from_iter(shown.session.findings().iter().rev());
    listed.sort_by_key(|finding| Reverse(finding.severity));
    listed.truncate(FINDINGS_LISTED);
    let mut hasher = DefaultHasher::new();
    for finding in &listed {
        (finding.subject(), &finding.message, finding.severity.name(), finding.waste.describe()).hash(&mut hasher);
        shown.session.causes_of(finding).for_each(|cause| (&cause.evidence.step, &cause.message).hash(&mut hasher));
    }
    let findings_version = format!("{:x}", hasher.finish());
    if known_version == Some(&findings_version) {
        return None;
    }
    let findings = listed.into_iter().map(|finding| shown.finding_view(finding)).collect();
    Some(FindingList { findings, findings_version })
}

fn session_time(shown: &SessionNow) -> SessionTime {
    let split = shown.strip.split();
    let mut shares = Vec::new();
    for (activity, part) in
        [(Activity::Agent, split.agent), (Activity::Tools, split.tools), (Activity::User, split.user)]
    {
        shares.extend((part > 0).then(|| ShareView { activity, percent: percent(part, split.whole()) }));
    }
    let strip =
        StripView { columns: STRIP_COLUMNS, runs: shown.strip.runs(STRIP_COLUMNS), failures: failure_columns(shown) };
    let is_known = shown.session.totals().time().is_some() && !shown.open.record.is_untimed();
    SessionTime { busy: is_known.then(|| duration(split.whole())), shares, strip }
}

/// Of more failures than there are columns, an even sample is drawn.
fn failure_columns(shown: &SessionNow) -> Vec<usize> {
    let (session, failures) = (shown.session, shown.session.failures());
    let mut columns = Vec::new();
    for &index in failures.iter().step_by(failures.len().div_ceil(STRIP_COLUMNS).max(1)) {
        let point = StripPoint { turn: session.place_of_turn(index), time: session.step(index).last_moment().t };
        columns.push((shown.strip.position_of(point) * STRIP_COLUMNS as f64).round() as usize);
    }
    columns.dedup();
    columns
}

/// A question to the user matters most, and then a call that has not returned.
fn at_work<'a>(shown: &SessionNow<'a>) -> Option<AtWork<'a>> {
    if !shown.is_running || shown.open.record.is_untimed() {
        return None;
    }
    let urgency = |kind: &StepKind| match kind {
        StepKind::Permission(_) => 2,
        StepKind::ToolCall(_) | StepKind::ModelCall(_) | StepKind::Request(_) => 1,
        _ => 0,
    };
    let (index, step) = shown.session.open_steps().max_by_key(|(_, step)| urgency(&step.kind))?;
    let (label, lasted) = (shown.label(index), duration(step.duration(shown.now)));
    let what = format!("{} {}", label.name, label.title);
    let sentence = match step.kind {
        StepKind::Permission(_) => format!("Waiting for you for {lasted}: {}", what.trim()),
        StepKind::Turn(_) | StepKind::Agent => {
            let quiet = shown.now.saturating_sub(shown.open.record.updated_at.max(0) as u64);
            format!("The agent is at work, and its last step was {} ago.", duration(quiet))
        }
        _ => format!("Running for {lasted}: {}", what.trim()),
    };
    Some(AtWork { step: &step.id, sentence })
}
