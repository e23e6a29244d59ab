//! The real proxy with a faulty observer, which talks to the cases through files in the current folder.

use crate::support::wait_for;
use acpscope::proxy::{self, Cue, Needs, Observer};
use acpscope::wire::{Entry, Loss, Micros, Record};
use std::fs;
use std::process::Command;
use std::time::Instant;

/// Every line that the cases count has this length, without its newline.
pub const LINE_LENGTH: usize = 999;

/// `fault` is `panic`, `hang` or `pause`, then ` in `, then `setup`, `record`, `rest` or `finish`.
pub fn run(fault: String, script: &str) -> i32 {
    let mut agent = Command::new("sh");
    agent.args(["-c", script]);
    let make_observer = || -> Box<dyn Observer> {
        let observer = Faulty { fault, whole: 0, torn: 0, lost: 0 };
        observer.pass("setup");
        Box::new(observer)
    };
    let status = proxy::run(agent, Needs { stderr: true, whole_strings: true }, Box::new(make_observer));
    acpscope::log::flush();
    status
}

struct Faulty {
    fault: String,
    whole: u64,
    torn: u64,
    lost: u64,
}

impl Faulty {
    fn pass(&self, place: &str) {
        let Some(kind) = self.fault.strip_suffix(&format!(" in {place}")) else { return };
        if fs::exists("resume").unwrap() {
            return;
        }
        fs::write("struck", "").unwrap();
        match kind {
            "panic" => panic!("planted fault"),
            "pause" => wait_for("leave to resume", || fs::exists("resume").unwrap().then_some(())),
            _ => loop {
                std::thread::park();
            },
        }
    }
}

impl Observer for Faulty {
    fn record(&mut self, record: Record) {
        self.pass("record");
        match record.entry {
            Entry::Line { bytes, .. } if bytes.len() == LINE_LENGTH => self.whole += 1,
            Entry::Line { .. } => self.torn += 1,
            Entry::Lost { why: Loss::ObserverBehind, count } => self.lost += count,
            _ => {}
        }
    }

    fn cue(&mut self, cue: Cue, _: Micros) {
        if let Cue::Finish(_) = cue {
            self.pass("finish");
        }
    }

    fn rest(&mut self) -> Option<Instant> {
        self.pass("rest");
        fs::write("tally", format!("[{},{},{}]", self.whole, self.torn, self.lost)).unwrap();
        None
    }
}
