//! Steps and findings as the tools list them. The words are those of `show` and the page.

use super::reply::ReplyObject;
use crate::debugger::event_views::OpenSession;
use crate::debugger::events::Time;
use crate::debugger::page_views::{SessionNow, problem_of};
use crate::debugger::problem::Result;
use crate::debugger::stats::Calendar;
use crate::session::{Finding, Session, Step};

const CAUSES_LISTED: usize = 3;
const EVIDENCE_LISTED: usize = 5;

pub fn start_of(step: &Step) -> Option<String> {
    (!step.is_untimed).then(|| Calendar::Local.format(step.start.t as Time))
}

/// The path of the tape that a step is on. A session that was loaded again is on several.
pub fn tape_of(open: OpenSession, step: &Step) -> Result<Option<String>> {
    let connection = open.tx.connection_of(open.record, &step.id)?;
    Ok(connection.map(|connection| connection.tape).filter(|tape| !tape.is_empty()))
}

pub fn step_entry(shown: &SessionNow, session: &Session, index: usize) -> ReplyObject {
    let (step, label) = (session.step(index), shown.label(index));
    ReplyObject::default()
        .value("step_id", &step.id)
        .value("record", Some(step.start.record).filter(|record| *record > 0))
        .value("kind", step.kind_name())
        .line("name", &*label.name)
        .line("title", &*label.title)
        .value("outcome", label.outcome)
        .value("answer", step.permission().and_then(|asked| asked.answer).map(|answer| answer.name()))
        .value("exit_code", step.tool_call().and_then(|call| call.exit_code))
        .line("error", problem_of(step))
        .line("lasted", &*label.lasted)
        .line("spend", &*label.spend)
}

pub fn finding_entry(session: &Session, finding: &Finding) -> ReplyObject {
    let mut causes = Vec::new();
    for cause in session.causes_of(finding).take(CAUSES_LISTED) {
        let entry = ReplyObject::default().sentences("message", &*cause.message);
        causes.push(entry.value("step_id", &cause.evidence.step));
    }
    let mut evidence = Vec::new();
    for cited in finding.evidence.iter().filter(|cited| session.index_of(&cited.step).is_some()) {
        if evidence.len() < EVIDENCE_LISTED && !evidence.contains(&&cited.step) {
            evidence.push(&cited.step);
        }
    }
    ReplyObject::default()
        .value("kind", finding.kind)
        .value("severity", finding.severity.name())
        .sentences("message", &*finding.message)
        .list("causes", &causes)
        .value("waste", finding.waste.describe())
        .value("advice", finding.advice)
        .value("step_ids", evidence)
}
