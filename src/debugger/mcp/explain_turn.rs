//! The tool that explains a turn.

use super::arguments::ToolArguments;
use super::entries::{finding_entry, start_of, step_entry, tape_of};
use super::recordings::ToolContext;
use super::reply::{ReplyObject, as_many_as_fit};
use super::selection::named_session;
use super::tools::{McpTool, choice_schema, offset_schema, string_schema};
use super::turn_choice::{NumberedTurn, findings_by_need, turns_by_need};
use crate::debugger::event_views::OpenSession;
use crate::debugger::page_views::{SessionNow, slowest_under};
use crate::debugger::problem::{Problem, Result};
use crate::session::findings::MAX_FINDINGS;
use crate::session::text::count;
use crate::session::{Finding, Session, Severity, summary};
use serde_json::{Value, json};

const FINDINGS_LISTED: usize = 6;
const FINDINGS_OUTSIDE_LISTED: usize = 3;
const STEPS_LISTED: usize = 12;
const SLOWEST_LISTED: usize = 3;
const TURNS_LISTED: usize = 8;

pub const TOOL: McpTool = McpTool {
    name: "explain_turn",
    title: "Explain a turn",
    description: "Says why a turn (a prompt and all until its answer) went wrong, was slow or was expensive: the verdict, \
        advice, waste, time and cost, findings with their likely causes, and the steps that matter. With no `turn`, it \
        takes the one that most needs explaining. The session's other turns are listed briefly. A verdict with no `wrong` \
        means that no fault was found, not that the work was right. Where advice names an `acpscope` command, give it \
        the path in `tape`.",
    properties,
    required: &["session_id"],
    answer,
};

/// A list that can be asked for whole, a page at a time.
#[derive(Clone, Copy)]
enum WholeList {
    Findings,
    OutsideTurns,
    Steps,
    Turns,
}

impl WholeList {
    const ALL: [WholeList; 4] = [WholeList::Findings, WholeList::OutsideTurns, WholeList::Steps, WholeList::Turns];

    fn name(self) -> &'static str {
        match self {
            WholeList::Findings => "findings",
            WholeList::OutsideTurns => "outside_turns",
            WholeList::Steps => "steps",
            WholeList::Turns => "turns",
        }
    }

    fn named(name: &str) -> Option<WholeList> {
        WholeList::ALL.into_iter().find(|list| list.name() == name)
    }
}

fn properties() -> Value {
    json!({
        "session_id": string_schema("From list_sessions or search_steps"),
        "turn": {"type": "integer", "minimum": 1, "description": "Its number in the session"},
        "list": choice_schema(
            &WholeList::ALL.map(WholeList::name),
            "Gives only this list, in full and in pages: the turn's findings, the findings outside all \
                turns, the turn's steps in order, or the session's turns",
        ),
        "offset": offset_schema(),
    })
}

fn answer(context: &ToolContext, arguments: &ToolArguments, reply: ReplyObject) -> Result<ReplyObject> {
    let (id, number) = (arguments.required("session_id")?, arguments.number("turn", 1..=u32::MAX as usize)?);
    let choices = format!("it must be one of {}", WholeList::ALL.map(WholeList::name).join(", "));
    let (list, offset) = (arguments.parsed("list", &choices, WholeList::named)?, arguments.offset()?);
    if offset > 0 && list.is_none() {
        return Err(Problem::invalid("offset", "it needs `list`"));
    }
    context.store.read(|tx| {
        let record = named_session(tx, id)?;
        let session = &*context.cache.get(tx, &record)?;
        let open = OpenSession { tx, record: &record, session };
        let shown = SessionNow::new(open);
        let turns = turns_by_need(session);
        let chosen = turns.iter().find(|turn| number.is_none_or(|number| turn.number == number as u64)).copied();
        if let (Some(number), None) = (number, chosen) {
            let all = count(turns.len() as u64, "turn");
            return Err(Problem::new(404, format!("there is no turn {number}; the session has {all}")));
        }
        let explanation = TurnExplanation { shown: &shown, session, turns, chosen };
        let reply = reply.value("session_id", &record.id).value("turn", chosen.map(|turn| turn.number));
        Ok(match list {
            Some(list) => explanation.page(reply, list, offset),
            None => {
                let first_step = chosen.map(|turn| turn.root).or(session.steps().next());
                let tape = first_step.map(|step| tape_of(open, step)).transpose()?.flatten();
                explanation.summary(reply.line("tape", tape.as_deref()))
            }
        })
    })
}

struct TurnExplanation<'a> {
    shown: &'a SessionNow<'a>,
    session: &'a Session,
    turns: Vec<NumberedTurn<'a>>,
    /// A session that failed as it began has none.
    chosen: Option<NumberedTurn<'a>>,
}

impl<'a> TurnExplanation<'a> {
    fn findings(&self) -> Vec<&'a Finding> {
        self.chosen.map(|turn| findings_by_need(self.session, Some(turn.number))).unwrap_or_default()
    }

    /// Their indexes. With no turn, they are all of the session's.
    fn steps(&self) -> std::ops::Range<usize> {
        self.chosen.map_or(0..self.session.len(), |turn| turn.index..turn.index + turn.turn.steps.len())
    }

    fn page(mut self, reply: ReplyObject, list: WholeList, offset: usize) -> ReplyObject {
        let page_of_findings = |reply: ReplyObject, findings: Vec<&Finding>| {
            let entries = findings.iter().skip(offset).map(|finding| finding_entry(self.session, finding));
            reply.page(list.name(), entries, offset, findings.len())
        };
        match list {
            WholeList::Findings => page_of_findings(reply, self.findings()),
            WholeList::OutsideTurns => page_of_findings(reply, findings_by_need(self.session, None)),
            WholeList::Steps => {
                let entries = self.steps().skip(offset).map(|index| step_entry(self.shown, self.session, index));
                reply.page(list.name(), entries, offset, self.steps().len())
            }
            WholeList::Turns => {
                self.turns.sort_by_key(|turn| turn.number);
                let entries = self.turns.iter().skip(offset).map(|turn| self.turn_entry(turn));
                reply.page(list.name(), entries, offset, self.turns.len())
            }
        }
    }

    /// Each list takes a share of the room that is left, so that a long one does not crowd out those after it.
    fn summary(&self, reply: ReplyObject) -> ReplyObject {
        let mut reply = match self.chosen {
            Some(turn) => self.with_verdict(reply, &turn),
            None => reply.value("hint", "The session has no turn: no prompt was sent."),
        };
        let mut left_out = Vec::new();
        let mut note = |list: WholeList, noun: &str, listed: usize, all: usize| {
            if listed < all {
                left_out.push(format!("{}; list={} gives all", count((all - listed) as u64, noun), list.name()));
            }
        };

        let (findings, outside) = (self.findings(), findings_by_need(self.session, None));
        let mut listed_findings: Vec<&Finding> = Vec::new();
        for (list, findings, most) in [
            (WholeList::Findings, &findings, FINDINGS_LISTED),
            (WholeList::OutsideTurns, &outside, FINDINGS_OUTSIDE_LISTED),
        ] {
            let entries = findings.iter().take(most).map(|finding| finding_entry(self.session, finding));
            let entries = as_many_as_fit(entries, reply.room() / 2);
            note(list, "finding", entries.len(), findings.len());
            listed_findings.extend(&findings[..entries.len()]);
            reply = reply.list(list.name(), &entries);
        }

        let steps = self.steps_that_matter(&listed_findings, reply.room() * 2 / 3);
        let own_steps = steps.iter().filter(|index| self.steps().contains(index)).count();
        note(WholeList::Steps, "step", own_steps, self.steps().len());
        let entries = Vec::from_iter(steps.into_iter().map(|index| step_entry(self.shown, self.session, index)));
        reply = reply.list("steps_that_matter", &entries);

        let others = self.turns.iter().filter(|turn| Some(turn.number) != self.chosen.map(|chosen| chosen.number));
        let entries = as_many_as_fit(others.take(TURNS_LISTED).map(|turn| self.turn_entry(turn)), reply.room());
        note(WholeList::Turns, "turn", entries.len(), self.turns.len().saturating_sub(1));
        reply = reply.list("other_turns", &entries);

        if self.session.findings_omitted() > 0 {
            let omitted = count(self.session.findings_omitted(), "finding");
            left_out.push(format!("{omitted} of the session, past the {MAX_FINDINGS} that are kept"));
        }
        reply.value("left_out", Some(left_out).filter(|notes| !notes.is_empty()))
    }

    fn with_verdict(&self, reply: ReplyObject, turn: &NumberedTurn) -> ReplyObject {
        let (label, verdict) = (self.shown.label(turn.index), turn.turn.verdict.clone().unwrap_or_default());
        let causes = ReplyObject::default()
            .sentences("wrong", verdict.wrong.as_deref())
            .sentences("time", verdict.time.as_deref())
            .sentences("cost", verdict.cost.as_deref());
        reply
            .value("step_id", &turn.root.id)
            .line("prompt", &*label.title)
            .value("started", start_of(turn.root))
            .line("lasted", &*label.lasted)
            .value("outcome", label.outcome)
            .line("stop_reason", turn.turn.details().and_then(|details| details.stop_reason.as_deref()))
            .object("verdict", causes)
            .value("advice", verdict.advice)
            .value("waste", verdict.waste.describe())
            .object("figures", ReplyObject::of_lines(&summary::of_turn(turn.turn)))
    }

    /// Their indexes, in order: the last reply, what the findings are about and their causes, and the slowest.
    fn steps_that_matter(&self, findings: &[&Finding], room: usize) -> Vec<usize> {
        let mut ids = Vec::from_iter(self.chosen.and_then(|turn| turn.turn.last_reply()).map(|reply| &*reply.id));
        for finding in findings {
            ids.push(finding.subject());
            ids.extend(self.session.causes_of(finding).map(|cause| &*cause.evidence.step));
        }
        let mut candidates = Vec::from_iter(ids.into_iter().filter_map(|id| self.session.index_of(id)));
        if let Some(turn) = self.chosen {
            candidates.extend(slowest_under(self.shown, turn.index).indexes().take(SLOWEST_LISTED));
            // The turn's own step is told of above.
            candidates.retain(|index| *index != turn.index);
        }
        let mut indexes = Vec::new();
        for index in candidates {
            if indexes.len() < STEPS_LISTED && !indexes.contains(&index) {
                indexes.push(index);
            }
        }
        let entries = indexes.iter().map(|&index| step_entry(self.shown, self.session, index));
        indexes.truncate(as_many_as_fit(entries, room).len());
        indexes.sort();
        indexes
    }

    fn turn_entry(&self, turn: &NumberedTurn) -> ReplyObject {
        let label = self.shown.label(turn.index);
        ReplyObject::default()
            .value("turn", turn.number)
            .line("prompt", &*label.title)
            .value("started", start_of(turn.root))
            .value("outcome", label.outcome)
            .value("severity", turn.severity.map(Severity::name))
            .line("lasted", &*label.lasted)
            .line("spend", &*label.spend)
    }
}
