//! Where a turn's time went: to the user while a question is open, else to a tool, else to the agent.

use super::{Step, StepKind, Turn};
use crate::conversation::TimeSplit;
use crate::wire::Micros;
use serde::Serialize;

/// In order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    User,
    Tools,
    Agent,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stretch {
    pub activity: Activity,
    pub start: Micros,
    pub end: Micros,
}

struct Edge {
    t: Micros,
    activity: Activity,
    /// 1 where a step starts, and -1 where it ends.
    change: i32,
}

impl Step {
    /// Whose time it takes.
    pub fn activity(&self) -> Option<Activity> {
        match self.kind {
            StepKind::Permission(_) => Some(Activity::User),
            StepKind::ToolCall(_) => Some(Activity::Tools),
            StepKind::Turn(_) | StepKind::Agent | StepKind::ModelCall(_) => Some(Activity::Agent),
            _ => None,
        }
    }
}

impl Turn {
    /// In order, with a gap wherever nothing was at work. What is open lasts until `now`.
    pub fn stretches(&self, now: Micros) -> Vec<Stretch> {
        if !self.has_duration() {
            return Vec::new();
        }
        let mut edges = Vec::new();
        for step in &self.steps {
            if let (Some(activity), length @ 1..) = (step.activity(), step.duration(now)) {
                edges.push(Edge { t: step.start.t, activity, change: 1 });
                edges.push(Edge { t: step.start.t + length, activity, change: -1 });
            }
        }
        edges.sort_by_key(|edge| edge.t);
        let mut stretches: Vec<Stretch> = Vec::new();
        let mut open = [0; 3];
        let mut since = 0;
        for edge in edges {
            let all = [Activity::User, Activity::Tools, Activity::Agent];
            let activity = all.into_iter().find(|&activity| open[activity as usize] > 0).filter(|_| edge.t > since);
            match (activity, stretches.last_mut()) {
                (Some(activity), Some(last)) if last.activity == activity && last.end == since => last.end = edge.t,
                (Some(activity), _) => stretches.push(Stretch { activity, start: since, end: edge.t }),
                (None, _) => {}
            }
            open[edge.activity as usize] += edge.change;
            since = edge.t;
        }
        stretches
    }

    /// The part of the agent's share in which a model call was open. Nothing if the turn has no model call, or no duration.
    pub fn model_time(&self, now: Micros) -> Option<Micros> {
        if !self.has_duration() {
            return None;
        }
        let mut calls =
            Vec::from_iter(self.model_calls().map(|(step, _)| step.start.t..step.start.t + step.duration(now)));
        calls.sort_by_key(|call| call.start);
        let stretches = Vec::from_iter(self.stretches(now).into_iter().filter(|it| it.activity == Activity::Agent));
        let (mut time, mut counted_until) = (0, calls.first()?.start);
        for call in calls {
            let start = call.start.max(counted_until);
            let first = stretches.partition_point(|stretch| stretch.end <= start);
            for stretch in stretches[first..].iter().take_while(|stretch| stretch.start < call.end) {
                time += stretch.end.min(call.end).saturating_sub(stretch.start.max(start));
            }
            counted_until = counted_until.max(call.end);
        }
        Some(time.min(self.time_split(now).agent))
    }

    /// An ACP turn that has ended was timed on the wire, which also knows what was never a step.
    pub fn time_split(&self, now: Micros) -> TimeSplit {
        if let Some(details) = self.details().filter(|_| self.has_ended()) {
            return details.split;
        }
        let mut split = TimeSplit::default();
        for stretch in self.stretches(now) {
            let share = match stretch.activity {
                Activity::User => &mut split.user,
                Activity::Tools => &mut split.tools,
                Activity::Agent => &mut split.agent,
            };
            *share += stretch.end - stretch.start;
        }
        split
    }
}
