//! The turns and tallies that a question is about.

use super::Calendar;
use crate::debugger::events::{Time, format_time};
use crate::debugger::problem::Result;
use crate::debugger::store::{SessionLabels, StoredTally, TallyKind, TurnFigures, Tx, UNKNOWN};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::ops::Range;

#[derive(Default)]
pub struct StatsFilter {
    /// A turn belongs to the moment at which it began.
    pub period: Range<Time>,
    pub calendar: Calendar,
    pub project: Option<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub user: Option<String>,
}

impl StatsFilter {
    /// The parameters with which the list of sessions takes the same ones, within `period`.
    pub(super) fn for_session_list(&self, period: &Range<Time>) -> Value {
        let (since, until) = (self.period.start.max(period.start), self.period.end.min(period.end));
        let mut parameters = json!({});
        for (name, value) in [
            ("turns_since", &(since > Time::MIN).then(|| format_time(since))),
            ("turns_until", &(until < Time::MAX).then(|| format_time(until))),
            ("project", &self.project),
            ("agent_name", &self.agent),
            ("model", &self.model),
            ("user", &self.user),
        ] {
            if let Some(value) = value {
                parameters[name] = json!(value);
            }
        }
        parameters
    }
}

pub(super) struct SelectedTurns<'a> {
    pub tx: &'a Tx<'a>,
    pub filter: &'a StatsFilter,
    sessions: HashMap<i64, SessionLabels>,
}

impl<'a> SelectedTurns<'a> {
    pub fn new(tx: &'a Tx<'a>, filter: &'a StatsFilter) -> Result<SelectedTurns<'a>> {
        let mut sessions = tx.session_labels()?;
        sessions.retain(|_, labels| {
            passes(&filter.project, &labels.project)
                && passes(&filter.agent, &labels.agent)
                && passes(&filter.user, &labels.user)
        });
        Ok(SelectedTurns { tx, filter, sessions })
    }

    /// Gives each turn as one share for each of its models. All but tokens and estimates goes to the turn's own model.
    pub fn each_turn(&self, mut each: impl FnMut(&SessionLabels, &[TurnFigures])) -> Result<()> {
        self.tx.each_turn(&self.filter.period, &mut |mut turn| {
            let Some(labels) = self.sessions.get(&turn.session) else { return };
            let is_wanted = |share: &TurnFigures| passes(&self.filter.model, share.model.unwrap_or_default());
            let others = std::mem::take(&mut turn.other_models);
            if others.is_empty() {
                if is_wanted(&turn) {
                    each(labels, &[turn]);
                }
                return;
            }
            let mut shares = Vec::new();
            for other in &others {
                turn.tokens = turn.tokens.minus(other.tokens);
                turn.unpriced_tokens = turn.unpriced_tokens.saturating_sub(other.unpriced_tokens);
                if let Some(part) = other.estimated_cost_usd {
                    // Where the other models account for all of the estimate, only rounding is left.
                    let rest = turn.estimated_cost_usd.map(|whole| whole - part);
                    turn.estimated_cost_usd = rest.filter(|rest| *rest > 1e-12);
                }
                shares.push(TurnFigures {
                    session: turn.session,
                    place: turn.place,
                    started_at: turn.started_at,
                    model: Some(&other.model),
                    tokens: other.tokens,
                    estimated_cost_usd: other.estimated_cost_usd,
                    unpriced_tokens: other.unpriced_tokens,
                    ..TurnFigures::default()
                });
            }
            shares.insert(0, turn);
            shares.retain(is_wanted);
            if !shares.is_empty() {
                each(labels, &shares);
            }
        })
    }

    pub fn each_tally(&self, kind: TallyKind, mut each: impl FnMut(&StoredTally)) -> Result<()> {
        self.tx.each_tally(kind, &self.filter.period, &mut |tally| {
            if self.sessions.contains_key(&tally.session) && passes(&self.filter.model, tally.model.unwrap_or_default())
            {
                each(tally);
            }
        })
    }

    pub fn labels_of(&self, session: i64) -> &SessionLabels {
        &self.sessions[&session]
    }
}

pub(super) fn or_unknown(label: &str) -> &str {
    if label.is_empty() { UNKNOWN } else { label }
}

fn passes(wanted: &Option<String>, label: &str) -> bool {
    wanted.as_ref().is_none_or(|wanted| wanted == or_unknown(label))
}
