//! One signal's bounded backlog, and the thread that sends it in batches and tries again.

use super::settings::{Batching, Destination, as_attributes};
use super::transport::{self, FailureKind, Receipt, Transport, Trouble};
use super::{Encoder, Signal, json, protobuf};
use crate::monitor::Monitor;
use crate::wire::Loss;
use crate::{log, platform};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

const MAX_BACKLOG: usize = 8 << 20;
/// gRPC servers refuse 4 MiB; this leaves room for the envelope.
const MAX_BATCH: usize = 3_800_000;
/// A batch leaves at this size, and is larger only if it gathered while the last was in flight.
const FULL_BATCH: usize = 1 << 20;
const MIN_BATCH: usize = 64 << 10;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(8);
/// A collector's `Retry-After` is honoured up to this.
const MAX_ASKED_WAIT: Duration = Duration::from_secs(600);
const TRIES_FOR_A_TAPE: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Patience {
    /// The caller never waits, and the lane never gives up: a full backlog loses its oldest.
    Live,
    /// The caller waits for room, and the lane gives up after a few tries.
    Tape,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub accepted: u64,
    pub failed: u64,
}

/// An encoded span or metric.
pub struct EncodedItem {
    pub bytes: Vec<u8>,
    /// The next cumulative export makes it out of date.
    pub is_running_total: bool,
}

#[derive(Default)]
struct Backlog {
    items: VecDeque<EncodedItem>,
    bytes: usize,
    in_flight: usize,
    /// The running totals in flight are out of date, and not worth another try.
    superseded: bool,
    tally: Tally,
    hurry: bool,
    /// No more is coming.
    closing: bool,
    deadline: Option<Instant>,
    given_up: bool,
}

pub struct Lane {
    /// Everything but the transport, which the thread opens when there is first something to send.
    shared: Arc<Shared>,
    started: bool,
}

struct Shared {
    signal: Signal,
    route: Destination,
    resource: Vec<(String, String)>,
    batching: Batching,
    patience: Patience,
    backlog: Monitor<Backlog>,
}

impl Destination {
    pub(super) fn encoding(&self) -> &'static dyn Encoder {
        if self.is_json() { &json::JsonEncoder } else { &protobuf::Protobuf }
    }

    pub(super) fn explain(&self, trouble: &Trouble) -> String {
        let proxy = if let Destination::Collector(collector) = self { collector.proxy.as_ref() } else { None };
        let way = proxy.map(|proxy| format!(" through the proxy {}", proxy.origin())).unwrap_or_default();
        format!("cannot export to {}{way}: {}.{}", self.name(), trouble.message, self.quote(&trouble.quote))
    }
}

impl Lane {
    pub fn new(
        signal: Signal,
        route: Destination,
        resource: Vec<(String, String)>,
        batching: Batching,
        patience: Patience,
    ) -> Lane {
        Lane {
            shared: Arc::new(Shared { signal, route, resource, batching, patience, backlog: Monitor::default() }),
            started: false,
        }
    }

    pub(super) fn encoding(&self) -> &'static dyn Encoder {
        self.shared.route.encoding()
    }

    /// With `supersede`, these make the running totals that are waiting out of date.
    pub fn push(&mut self, items: &mut dyn Iterator<Item = EncodedItem>, supersede: bool) {
        let shared = &self.shared;
        if !std::mem::replace(&mut self.started, true) {
            let own = shared.clone();
            let thread = std::thread::Builder::new().name("export".into()).spawn(move || own.run());
            shared.backlog.lock().given_up = thread.is_err();
        }
        let mut backlog = shared.backlog.lock();
        if shared.patience == Patience::Tape {
            backlog =
                shared.backlog.wait(backlog, None, &|backlog| !shared.has_full_batch(backlog) || backlog.given_up);
        }
        if supersede {
            backlog.items.retain(|item| !item.is_running_total);
            backlog.bytes = backlog.items.iter().map(|item| item.bytes.len()).sum();
            backlog.superseded = true;
        }
        let before = (backlog.items.is_empty(), shared.has_full_batch(&backlog));
        for item in items {
            backlog.bytes += item.bytes.len();
            backlog.items.push_back(item);
        }
        shared.trim(&mut backlog);
        if before != (false, shared.has_full_batch(&backlog)) {
            shared.backlog.notify();
        }
    }

    /// From now on, items leave at once.
    pub fn hurry(&self) {
        self.shared.backlog.lock().hurry = true;
        self.shared.backlog.notify();
    }

    pub fn close(&self, deadline: Option<Instant>) {
        let mut backlog = self.shared.backlog.lock();
        (backlog.hurry, backlog.closing, backlog.deadline) = (true, true, deadline);
        self.shared.backlog.notify();
    }

    /// Waits for a closed lane to empty. What is left at its deadline has failed.
    pub fn drain(&self) -> Tally {
        let backlog = self.shared.backlog.lock();
        let deadline = backlog.deadline;
        let backlog =
            self.shared.backlog.wait(backlog, deadline, &|it| it.in_flight == 0 && it.items.is_empty() || it.given_up);
        let left = (backlog.items.len() + backlog.in_flight) as u64;
        // Giving up has been explained already.
        if !backlog.given_up {
            self.shared.lost(Loss::ExportBacklog, left);
        }
        Tally { failed: backlog.tally.failed + left, ..backlog.tally }
    }
}

impl Shared {
    fn has_full_batch(&self, backlog: &Backlog) -> bool {
        backlog.bytes >= FULL_BATCH || backlog.items.len() >= self.batching.max_batch
    }

    fn trim(&self, backlog: &mut Backlog) {
        let may_drop = self.patience == Patience::Live || backlog.given_up;
        while may_drop && (backlog.bytes > MAX_BACKLOG || backlog.items.len() > self.batching.max_queue) {
            backlog.bytes -= backlog.items.pop_front().map_or(0, |oldest| oldest.bytes.len());
            backlog.tally.failed += 1;
            self.lost(Loss::ExportBacklog, 1);
        }
    }

    /// Only spans count as lost: a later export makes up for a cumulative metric.
    fn lost(&self, why: Loss, count: u64) {
        if self.signal == Signal::Traces && self.patience == Patience::Live {
            if why == Loss::ExportRefused { log::count_lost(why, count) } else { log::lost(why, count) }
        }
    }

    fn run(&self) {
        let mut transport: Option<Box<dyn Transport>> = None;
        let (mut failures, mut batch_limit) = (0, MAX_BATCH);
        loop {
            let (batch, was_closing) = self.next_batch(batch_limit, failures > 0);
            if batch.is_empty() {
                return;
            }
            let encoded: Vec<&[u8]> = batch.iter().map(|item| &item.bytes[..]).collect();
            let request = self.route.encoding().request(self.signal, &as_attributes(&self.resource), &encoded);
            let result = match &mut transport {
                Some(transport) => transport.send(request),
                unopened => {
                    transport::open(self.signal, &self.route).and_then(|opened| unopened.insert(opened).send(request))
                }
            };
            let refused = self.report(&result, batch.len() as u64);
            match result {
                Err(Trouble { cause, .. }) if cause != FailureKind::Final => {
                    failures += 1;
                    // On a slow link a smaller batch may arrive in time.
                    batch_limit =
                        if cause == FailureKind::TimedOut { (batch_limit / 2).max(MIN_BATCH) } else { batch_limit };
                    if !self.back_off(batch, cause, failures, was_closing) {
                        return;
                    }
                }
                _ => {
                    (failures, batch_limit) = (0, (batch_limit * 2).min(MAX_BATCH));
                    self.lost(Loss::ExportRefused, refused);
                    let mut backlog = self.backlog.lock();
                    backlog.tally.failed += refused;
                    backlog.tally.accepted += batch.len() as u64 - refused;
                    backlog.in_flight = 0;
                    self.backlog.notify();
                }
            }
        }
    }

    fn next_batch(&self, limit: usize, overdue: bool) -> (Vec<EncodedItem>, bool) {
        let mut backlog = self.backlog.lock();
        let gather = backlog.items.is_empty() && !overdue;
        backlog = self.backlog.wait(backlog, None, &|backlog| !backlog.items.is_empty() || backlog.closing);
        if gather && !backlog.closing {
            let due = Instant::now() + self.batching.delay;
            backlog = self.backlog.wait(backlog, Some(due), &|backlog| backlog.hurry || self.has_full_batch(backlog));
        }
        let mut size = 0;
        let fits = |item: &&EncodedItem| {
            size += item.bytes.len() + 4;
            size <= limit
        };
        let count =
            backlog.items.iter().take(self.batching.max_batch).take_while(fits).count().max(1).min(backlog.items.len());
        let batch: Vec<EncodedItem> = backlog.items.drain(..count).collect();
        backlog.bytes -= batch.iter().map(|item| item.bytes.len()).sum::<usize>();
        (backlog.in_flight, backlog.superseded) = (count, false);
        self.backlog.notify();
        (batch, backlog.closing)
    }

    /// Logs how a request went, and returns how many of its items were refused.
    fn report(&self, result: &Result<Receipt, Trouble>, count: u64) -> u64 {
        let (signal, name) = (self.signal.name(), self.route.name());
        match result {
            Ok(Receipt { rejected, message }) => {
                log::verbose(2, format_args!("sent {count} item(s) of {signal} to {name}"));
                if *rejected > 0 || !message.is_empty() {
                    // A mere warning must not use up the one line that a loss gets.
                    let (topic, how) = match rejected {
                        0 => ("warned", "with a warning".into()),
                        _ => ("rejected", format!("but rejected {rejected} item(s)")),
                    };
                    let said = self.route.quote(message);
                    log::once(&[topic, signal].concat(), &format!("{name} took {signal} {how}.{said}"));
                }
                count.min(*rejected)
            }
            Err(trouble) => {
                log::once(&[name, trouble.message.clone()].concat(), &self.route.explain(trouble));
                log::verbose(2, format_args!("{count} item(s) of {signal} were not taken"));
                count
            }
        }
    }

    /// Puts the batch back and waits before the next try. Returns false to give up.
    fn back_off(&self, mut batch: Vec<EncodedItem>, cause: FailureKind, failures: u32, was_closing: bool) -> bool {
        let mut backlog = self.backlog.lock();
        backlog.in_flight = 0;
        batch.retain(|item| !(backlog.superseded && item.is_running_total));
        for item in batch.into_iter().rev() {
            backlog.bytes += item.bytes.len();
            backlog.items.push_front(item);
        }
        self.trim(&mut backlog);
        let asked = if let FailureKind::Passing(asked) = cause { asked.filter(|asked| !asked.is_zero()) } else { None };
        let live = self.patience == Patience::Live;
        let doublings = if live && was_closing { 0 } else { (failures - 1).min(8) };
        let backoff =
            (FIRST_BACKOFF * (1 << doublings)).min(MAX_BACKOFF) / 100 * (50 + (platform::random() % 51) as u32);
        let due = Instant::now() + asked.map_or(backoff, |asked| asked.min(MAX_ASKED_WAIT));
        // The end of input or of the process earns one try at once, unless the collector asked us to wait.
        let last_chance = |backlog: &Backlog| live && backlog.closing && !was_closing;
        let hurried = backlog.hurry;
        let cut_short =
            |backlog: &Backlog| last_chance(backlog) || live && backlog.hurry && !hurried && asked.is_none();
        let hopeless =
            if live { was_closing && cause == FailureKind::Unreachable } else { failures >= TRIES_FOR_A_TAPE };
        let too_late = |backlog: &Backlog| {
            backlog.deadline.is_some_and(|deadline| deadline < due) && (was_closing || asked.is_some())
        };
        if !hopeless && !too_late(&backlog) {
            backlog = self.backlog.wait(backlog, Some(due), &cut_short);
        }
        backlog.given_up = hopeless || too_late(&backlog);
        self.backlog.notify();
        if asked.is_some() && !backlog.given_up {
            backlog = self.backlog.wait(backlog, Some(due), &|_| false);
        }
        !backlog.given_up
    }
}
