//! Joins the guards, which live on the observer's thread, to the two streams.

use super::outlet::Outlet;
use crate::guard::{GuardSettings, Guards};
use crate::tape::Header;
use crate::wire::Micros;
use std::sync::Arc;
use std::time::{Duration, Instant};

#[derive(Clone)]
pub struct Guarding {
    pub settings: GuardSettings,
    /// By the side whose lines they carry. There are none without a limit, since `--notify` adds no line.
    pub(super) outlets: Option<[Arc<Outlet>; 2]>,
    started: Instant,
}

pub struct LiveGuards {
    pub guards: Guards,
    guarding: Guarding,
}

impl Guarding {
    /// Make it just before the agent is run: its clock stands for the connection's.
    pub fn new(settings: GuardSettings) -> Guarding {
        let outlets = (settings.limits != Default::default()).then(Default::default);
        Guarding { settings, outlets, started: Instant::now() }
    }

    pub(super) fn start(self, header: &Header) -> LiveGuards {
        LiveGuards { guards: Guards::new(self.settings.clone(), header), guarding: self }
    }
}

impl LiveGuards {
    /// Returns when to call it again if nothing happens.
    pub fn act(&mut self) -> Option<Instant> {
        let Guarding { outlets, started, .. } = &self.guarding;
        let wake_at = self.guards.act(started.elapsed().as_micros() as Micros, &|from, interjection| {
            if let Some(outlets) = outlets {
                outlets[from as usize].interject(interjection);
            }
        });
        started.checked_add(Duration::from_micros(wake_at?))
    }
}
