//! Where a turn's time goes.

use super::Moment;
use crate::wire::{Micros, millis};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wait {
    User,
    Tool,
}

/// The three shares add up to the turn's duration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TimeSplit {
    pub user: Micros,
    pub tools: Micros,
    pub agent: Micros,
}

impl TimeSplit {
    pub fn whole(self) -> Micros {
        self.user.saturating_add(self.tools).saturating_add(self.agent)
    }

    pub fn plus(self, other: TimeSplit) -> TimeSplit {
        TimeSplit {
            user: self.user.saturating_add(other.user),
            tools: self.tools.saturating_add(other.tools),
            agent: self.agent.saturating_add(other.agent),
        }
    }

    /// User, tools and agent in whole milliseconds, rounded so that they still add up.
    pub fn millis(self) -> [u64; 3] {
        let [user, waits, all] = [self.user, self.user + self.tools, self.whole()].map(millis);
        [user, waits - user, all - waits]
    }
}

/// A stretch with nothing on the wire, while the user was not being asked anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Silence {
    pub from: Moment,
    pub to: Moment,
}

impl Silence {
    pub fn duration(self) -> Micros {
        self.to.t - self.from.t
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct LongestSilences {
    /// With no tool open.
    pub idle: Silence,
    pub during_tool: Silence,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TurnClock {
    pub split: TimeSplit,
    pub longest: LongestSilences,
    counted_to: Micros,
    last_heard: Moment,
    questions: u32,
    tools: u32,
    /// When a tool or a question last opened or closed.
    last_change: Micros,
}

impl TurnClock {
    pub fn starting(now: Moment) -> TurnClock {
        TurnClock { counted_to: now.t, last_heard: now, ..TurnClock::default() }
    }

    pub fn count(&mut self, wait: Wait, change: i32, now: Moment) {
        self.heard(now);
        let open = if wait == Wait::User { &mut self.questions } else { &mut self.tools };
        *open = open.saturating_add_signed(change);
        self.last_change = now.t;
    }

    /// An open tool turns out to have been waiting for its input since `since`. That time was the model's, as far as
    /// nothing else was open.
    pub fn input_streamed(&mut self, since: Micros, now: Moment) {
        if self.tools != 1 || self.questions > 0 {
            return;
        }
        let counted = self.counted_to.saturating_sub(since.max(self.last_change)).min(self.split.tools);
        self.split.tools -= counted;
        self.split.agent += counted;
        self.tools = 0;
        self.heard(now);
        self.tools = 1;
    }

    /// Gives the tools whatever the agent's share has gained since it stood at `earlier`.
    pub fn backdate_tool(&mut self, earlier: Micros) {
        let gained = self.split.agent.saturating_sub(earlier);
        self.split.agent -= gained;
        self.split.tools += gained;
    }

    /// Gives the user the silence that ends now.
    pub fn waited_for_user(&mut self, now: Moment) {
        self.questions += 1;
        self.skip_to(now);
        self.questions -= 1;
    }

    pub fn heard(&mut self, now: Moment) {
        let silence = Silence { from: self.last_heard, to: now };
        let longest = if self.tools > 0 { &mut self.longest.during_tool } else { &mut self.longest.idle };
        if self.questions == 0 && silence.duration() > longest.duration() {
            *longest = silence;
        }
        self.skip_to(now);
    }

    /// Moves on without calling the gap a silence.
    pub fn skip_to(&mut self, now: Moment) {
        let share = match (self.questions, self.tools) {
            (1.., _) => &mut self.split.user,
            (0, 1..) => &mut self.split.tools,
            (0, 0) => &mut self.split.agent,
        };
        *share += now.t - self.counted_to;
        (self.counted_to, self.last_heard) = (now.t, now);
    }
}
