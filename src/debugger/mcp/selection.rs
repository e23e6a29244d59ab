//! The arguments that choose among sessions, which listing, search and totals share.

use super::arguments::ToolArguments;
use super::tools::string_schema;
use crate::acp::clip;
use crate::debugger::events::{SessionRecord, Time};
use crate::debugger::problem::{Problem, Result};
use crate::debugger::stats::{Calendar, TIME_FORMS};
use crate::debugger::store::{Facet, SessionFilter, TurnFilter, Tx, UNKNOWN};
use serde_json::{Value, json};
use std::ops::Range;

pub struct SessionChoice {
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub project: Option<String>,
    pub agent: Option<String>,
}

impl SessionChoice {
    pub fn properties() -> Value {
        json!({
            "since": string_schema(
                "today, yesterday, a day (2026-01-05), a time (2026-01-05T10:00:00), an age (7d, 3h) or all. Local time."
            ),
            "until": string_schema("The same forms. A day is included, so give both as yesterday for that day alone."),
            "project": string_schema("The name of the session's folder, or a part of it"),
            "agent": string_schema("The agent's name, or a part of it, such as claude"),
        })
    }

    pub fn read(tx: &Tx, arguments: &ToolArguments) -> Result<SessionChoice> {
        let extent = |name| arguments.parsed(name, TIME_FORMS, |text| Calendar::Local.parse(text));
        let choice = SessionChoice {
            since: extent("since")?.map(|extent| extent.start),
            until: extent("until")?.map(|extent| extent.end),
            project: known_name(arguments, "project", || tx.facet(Facet::Project))?,
            agent: known_name(arguments, "agent", || tx.agent_names())?,
        };
        if choice.period().is_empty() {
            return Err(Problem::invalid("since", "it must be before until"));
        }
        Ok(choice)
    }

    pub fn period(&self) -> Range<Time> {
        self.since.unwrap_or(Time::MIN)..self.until.unwrap_or(Time::MAX)
    }

    /// A session may go on for days, so it is in the period if one of its turns is. The last active comes first.
    pub fn session_filter(&self) -> SessionFilter {
        let is_all_time = self.period() == (Time::MIN..Time::MAX);
        SessionFilter {
            status: None,
            agent_name: self.agent.clone(),
            framework: None,
            tag: None,
            project: self.project.clone(),
            user: None,
            host: None,
            with_turn: TurnFilter {
                // Both ends are given, since the turns that are in no period are stored as beginning at `Time::MAX`.
                since: (!is_all_time).then_some(self.period().start),
                until: (!is_all_time).then_some(self.period().end),
                ..TurnFilter::default()
            },
            has_errors: None,
            started: (Time::MIN, Time::MAX),
            order: "updated_at",
            ascending: false,
        }
    }
}

/// The one known name that an argument is, or is part of. A wrong guess is an error, since no sessions would read as no
/// trouble.
pub fn known_name(
    arguments: &ToolArguments,
    argument: &str,
    known: impl FnOnce() -> Result<Vec<String>>,
) -> Result<Option<String>> {
    let Some(given) = arguments.text(argument)? else { return Ok(None) };
    let known = known()?;
    if given == UNKNOWN || known.iter().any(|name| name == given) {
        return Ok(Some(given.into()));
    }
    let part = given.to_lowercase();
    let matching = Vec::from_iter(known.iter().filter(|name| name.to_lowercase().contains(&part)).cloned());
    let rule = match &matching[..] {
        [name] => return Ok(Some(name.clone())),
        [] if known.is_empty() => "no session has one".into(),
        [] => format!("no session has '{}'; they have {}", clip(given), known.join(", ")),
        several => format!("'{}' is part of several; choose from {}", clip(given), several.join(", ")),
    };
    Err(Problem::invalid(argument, &rule))
}

pub fn named_session(tx: &Tx, id: &str) -> Result<SessionRecord> {
    let missing = || Problem::new(404, format!("there is no session '{}'; list_sessions gives their ids", clip(id)));
    tx.find_session(id)?.ok_or_else(missing)
}
