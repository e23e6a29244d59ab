//! Picks the sessions that have a certain turn, which is how an item of the overview leads to its sessions.

use super::TallyKind;
use super::sql::Cell::{self, Int, Text};
use crate::debugger::events::Time;

/// One turn must pass all that is set.
#[derive(Clone, Default)]
pub struct TurnFilter {
    pub since: Option<Time>,
    /// A turn that began at this moment is left out.
    pub until: Option<Time>,
    pub model: Option<String>,
    pub tool: Option<String>,
    /// It has a finding of any kind.
    pub has_findings: bool,
    pub finding: Option<String>,
    /// Narrows `finding`.
    pub subject: Option<String>,
    pub failure: Option<String>,
    pub permission: Option<String>,
}

impl TurnFilter {
    /// A condition on a row of `sessions`, whose parameters are added to `cells`. Nothing if all sessions pass.
    pub(super) fn condition<'a>(&'a self, cells: &mut Vec<Cell<'a>>) -> Option<String> {
        let mut parameter = |cell| {
            cells.push(cell);
            format!("?{}", cells.len())
        };
        let has_tally = |kind: TallyKind, test: String| {
            let of_turn = "tallies.session = turns.session AND tallies.place = turns.place";
            format!("EXISTS (SELECT 1 FROM tallies WHERE kind = {} AND {of_turn} AND {test})", kind as i64)
        };
        let mut tests = Vec::new();
        tests.extend(self.since.map(|since| format!("turns.started_at >= {}", parameter(Int(since)))));
        tests.extend(self.until.map(|until| format!("turns.started_at < {}", parameter(Int(until)))));
        tests.extend(self.has_findings.then(|| "turns.findings <> ''".to_owned()));
        if let Some(model) = &self.model {
            let model = parameter(Text(model));
            let beside_its_own = has_tally(TallyKind::OtherModel, format!("name = {model}"));
            tests.push(format!("(coalesce(turns.model, '{}') = {model} OR {beside_its_own})", super::UNKNOWN));
        }
        for (kind, name) in [
            (TallyKind::Tool, &self.tool),
            (TallyKind::Finding, &self.finding),
            (TallyKind::Failure, &self.failure),
            (TallyKind::Permission, &self.permission),
        ] {
            let Some(name) = name else { continue };
            let mut test = format!("name = {}", parameter(Text(name)));
            if let Some(subject) = self.subject.as_ref().filter(|_| kind == TallyKind::Finding) {
                test += &format!(" AND subject = {}", parameter(Text(subject)));
            }
            tests.push(has_tally(kind, test));
        }
        (!tests.is_empty()).then(|| {
            format!("EXISTS (SELECT 1 FROM turns WHERE turns.session = sessions.key AND {})", tests.join(" AND "))
        })
    }
}
