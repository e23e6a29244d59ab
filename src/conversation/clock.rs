//! Where a turn's time goes.

use super::Moment;
use crate::wire::Micros;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wait {
    User,
    Tool,
}

/// The three shares add up to the turn's duration.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TimeSplit {
    pub user: Micros,
    pub tools: Micros,
    pub agent: Micros,
}

impl TimeSplit {
    pub fn whole(self) -> Micros {
        self.user + self.tools + self.agent
    }

    /// User, tools and agent in whole milliseconds, rounded so that they still add up.
    pub fn millis(self) -> [u64; 3] {
        let [user, waits, all] = [self.user, self.user + self.tools, self.whole()].map(|t| (t + 500) / 1000);
        [user, waits - user, all - waits]
    }
}

/// A stretch with nothing on the wire, while the user was not being asked anything.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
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
pub struct Clock {
    pub split: TimeSplit,
    /// The longest silence with no tool open, and with one.
    pub longest: [Silence; 2],
    counted_to: Micros,
    last_heard: Moment,
    questions: u32,
    tools: u32,
}

impl Clock {
    pub fn starting(now: Moment) -> Clock {
        Clock { counted_to: now.t, last_heard: now, ..Clock::default() }
    }

    pub fn count(&mut self, wait: Wait, change: i32, now: Moment) {
        self.heard(now);
        let open = if wait == Wait::User { &mut self.questions } else { &mut self.tools };
        *open = open.saturating_add_signed(change);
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
        let longest = &mut self.longest[usize::from(self.tools > 0)];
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
