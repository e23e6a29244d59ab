//! The table of `acpscope stats` and `/api/stats`.

use super::calendar::DayFinder;
use super::selection::{SelectedTurns, or_unknown};
use super::sums::{TallySums, TurnSums, group_of};
use super::{Calendar, StatsFigures, StatsFilter};
use crate::debugger::events::{Time, format_time};
use crate::debugger::problem::Result;
use crate::debugger::store::{Store, TallyKind};
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    #[default]
    Day,
    Project,
    Agent,
    Model,
    User,
    Tool,
    Finding,
}

impl Grouping {
    pub const ALL: [Grouping; 7] = {
        use Grouping::*;
        [Day, Project, Agent, Model, User, Tool, Finding]
    };
    pub const CHOICES: &str = "it must be one of day, project, agent, model, user, tool, finding";

    pub fn name(self) -> &'static str {
        match self {
            Grouping::Day => "day",
            Grouping::Project => "project",
            Grouping::Agent => "agent",
            Grouping::Model => "model",
            Grouping::User => "user",
            Grouping::Tool => "tool",
            Grouping::Finding => "finding",
        }
    }

    pub fn named(name: &str) -> Option<Grouping> {
        Grouping::ALL.into_iter().find(|grouping| grouping.name() == name)
    }
}

#[derive(Serialize)]
pub struct StatsTable {
    pub by: Grouping,
    pub since: Option<String>,
    pub until: Option<String>,
    /// Days are in order, and otherwise the one that took most comes first.
    pub rows: Vec<StatsRow>,
    /// Of all the selected turns, whatever the grouping.
    pub total: StatsFigures,
}

#[derive(Serialize)]
pub struct StatsRow {
    pub key: String,
    #[serde(flatten)]
    pub figures: StatsFigures,
}

pub fn stats_table(store: &Store, filter: &StatsFilter, by: Grouping) -> Result<StatsTable> {
    store.read(|tx| table_of(&SelectedTurns::new(tx, filter)?, by))
}

fn table_of(selected: &SelectedTurns, by: Grouping) -> Result<StatsTable> {
    let mut total = TurnSums::default();
    let mut by_day: BTreeMap<i64, TurnSums> = BTreeMap::new();
    let mut by_name: BTreeMap<String, TurnSums> = BTreeMap::new();
    let mut days = DayFinder::new(selected.filter.calendar);
    selected.each_turn(|labels, shares| {
        for share in shares {
            total.add(share);
            let group = match by {
                Grouping::Day => by_day.entry(days.day_of(share.started_at)).or_default(),
                Grouping::Project => group_of(&mut by_name, or_unknown(&labels.project)),
                Grouping::Agent => group_of(&mut by_name, or_unknown(&labels.agent)),
                Grouping::Model => group_of(&mut by_name, or_unknown(share.model.unwrap_or_default())),
                Grouping::User => group_of(&mut by_name, or_unknown(&labels.user)),
                Grouping::Tool | Grouping::Finding => continue,
            };
            group.add(share);
        }
    })?;

    let mut rows = Vec::new();
    match by {
        Grouping::Day => {
            for (day, sums) in by_day {
                rows.push(StatsRow { key: Calendar::name_of(day), figures: sums.figures() });
            }
        }
        Grouping::Tool => {
            for (key, sums) in tallies_by_name(selected, TallyKind::Tool)? {
                rows.push(StatsRow { key, figures: sums.figures_of_tool() });
            }
            rows.sort_by_key(|row| std::cmp::Reverse(row.figures.time.tools_ms));
        }
        Grouping::Finding => {
            for (key, sums) in tallies_by_name(selected, TallyKind::Finding)? {
                rows.push(StatsRow { key, figures: sums.figures_of_finding() });
            }
            rows.sort_by_key(|row| std::cmp::Reverse((row.figures.waste.time, row.figures.findings)));
            let dollars = |row: &StatsRow| row.figures.waste.dollars.unwrap_or(0.0);
            rows.sort_by(|a, b| dollars(b).total_cmp(&dollars(a)));
        }
        Grouping::Project | Grouping::Agent | Grouping::Model | Grouping::User => {
            let mut groups = Vec::from_iter(by_name);
            groups.sort_by(|(_, a), (_, b)| b.spending.weight().total_cmp(&a.spending.weight()));
            rows.extend(groups.into_iter().map(|(key, sums)| StatsRow { key, figures: sums.figures() }));
        }
    }
    let period = &selected.filter.period;
    let since = (period.start > Time::MIN).then(|| format_time(period.start));
    let until = (period.end < Time::MAX).then(|| format_time(period.end));
    Ok(StatsTable { by, since, until, rows, total: total.figures() })
}

pub(super) fn tallies_by_name(selected: &SelectedTurns, kind: TallyKind) -> Result<BTreeMap<String, TallySums>> {
    let mut groups: BTreeMap<String, TallySums> = BTreeMap::new();
    selected.each_tally(kind, |tally| group_of(&mut groups, tally.name).add(tally))?;
    Ok(groups)
}
