//! Takes one connection's spans and metrics, and hands them to their lanes.

use super::lane::{EncodedItem, Lane, Patience, Tally};
use super::settings::{Batching, DEFAULT_SERVICE_NAME, Settings, as_attributes};
use super::transport::{self, Receipt};
use super::{Encoder, SCOPE, Signal, VERSION, Window};
use crate::telemetry::{Identity, Metrics, Series, Span, SpanSink};
use crate::wire::{Loss, to_hex};
use crate::{log, platform};
use std::time::{Duration, Instant, SystemTime};

/// How many nanoseconds before a series' first value its zero is dated: near enough to fall in any query's window.
const ZERO_LEAD: u64 = 1_000_000_000;

pub struct Exporter {
    settings: Settings,
    traces: Option<Lane>,
    metrics: Option<Lane>,
    metrics_since: u64,
    metrics_due: Instant,
}

impl Exporter {
    pub fn new(settings: Settings, identity: &Identity, host: Option<&str>, patience: Patience) -> Exporter {
        let resource = resource(&settings, identity, host);
        let lane = |signal: Signal, route: &Option<_>, batching| {
            let route: super::settings::Destination = route.clone()?;
            log::verbose(1, format_args!("exporting {} to {}", signal.name(), route.name()));
            Some(Lane::new(signal, route, resource.clone(), batching, patience))
        };
        let at_once = Batching { delay: Duration::ZERO, max_batch: usize::MAX, max_queue: usize::MAX };
        Exporter {
            traces: lane(Signal::Traces, &settings.traces, settings.batching),
            metrics: lane(Signal::Metrics, &settings.metrics, at_once),
            metrics_since: identity.nanos(0),
            metrics_due: Instant::now() + settings.metric_interval,
            settings,
        }
    }

    /// Sends changed metrics if they are due or `now`, and returns when they next will be.
    /// Metrics that have not changed are not sent again, so an idle proxy never wakes.
    pub fn metrics(&mut self, metrics: &mut Metrics, now: bool) -> Option<Instant> {
        if metrics.changed && (now || self.metrics_due <= Instant::now()) {
            self.metrics_until(metrics, platform::unix_micros(SystemTime::now()) * 1000);
            self.metrics_due = Instant::now() + self.settings.metric_interval;
        }
        metrics.changed.then_some(self.metrics_due)
    }

    /// Sends the metrics as they stood at `end`, in nanoseconds since the Unix epoch.
    pub fn metrics_until(&mut self, metrics: &mut Metrics, end: u64) {
        let delta = self.settings.delta;
        let window = Window {
            start: self.metrics_since,
            end: end.max(self.metrics_since),
            temporality: if delta { 1 } else { 2 },
        };
        if let Some(lane) = self.metrics.as_mut().filter(|_| !metrics.series.is_empty()) {
            let encoding = lane.encoding();
            let mut items = Vec::new();
            if !delta {
                items.extend(zero_points(&metrics.series, encoding, window));
            }
            for series in by_instrument(&metrics.series) {
                items.push(EncodedItem { bytes: encoding.metric(series, window), is_running_total: !delta });
            }
            lane.push(&mut items.into_iter(), !delta);
        }
        metrics.series.iter_mut().for_each(|series| series.is_new = false);
        if delta {
            metrics.series.clear();
            self.metrics_since = window.end;
        }
        metrics.changed = false;
    }

    pub fn hurry(&self) {
        self.traces.iter().chain(&self.metrics).for_each(Lane::hurry);
    }

    /// Sends what is left, and returns how the spans and the metrics fared.
    pub fn finish(&self, deadline: Option<Instant>) -> [Tally; 2] {
        self.traces.iter().chain(&self.metrics).for_each(|lane| lane.close(deadline));
        let tallies = [&self.traces, &self.metrics].map(|lane| lane.as_ref().map(Lane::drain).unwrap_or_default());
        log::verbose(1, format_args!("{} span(s) exported, {} not", tallies[0].accepted, tallies[0].failed));
        tallies
    }
}

impl SpanSink for Exporter {
    fn span(&mut self, span: &Span) {
        if let Some(lane) =
            self.traces.as_mut().filter(|_| self.settings.sampler.keeps(span.trace_id, span.sampled_by_caller))
        {
            let encoded = lane.encoding().span(span, &self.settings.limits);
            lane.push(&mut std::iter::once(EncodedItem { bytes: encoded, is_running_total: false }), false);
        }
    }

    fn lost(&mut self, why: Loss, count: u64) {
        log::lost(why, count);
    }
}

fn by_instrument(series: &[Series]) -> impl Iterator<Item = &[Series]> {
    series.chunk_by(|a, b| std::ptr::eq(a.instrument, b.instrument))
}

/// A point of zero for each new cumulative series. A backend such as Prometheus takes an increase between two points,
/// so without it the first value would never count, and for many connections that is the only one.
fn zero_points(series: &[Series], encoding: &dyn Encoder, window: Window) -> Vec<EncodedItem> {
    let before = Window { end: window.end.saturating_sub(ZERO_LEAD).max(window.start), ..window };
    let zeros: Vec<Series> = series.iter().filter(|series| series.is_new).map(Series::zero).collect();
    by_instrument(&zeros)
        .map(|zeros| EncodedItem { bytes: encoding.metric(zeros, before), is_running_total: false })
        .collect()
}

/// Sends one span, once, whatever the sampler says. Either result is a sentence for the user.
pub fn probe(settings: &Settings, identity: &Identity, span: &Span) -> Result<String, String> {
    let route = settings.traces.as_ref().ok_or("the export of traces is off, so there is nothing to try")?;
    let resource = resource(settings, identity, platform::host_name().as_deref());
    let mut resource = as_attributes(&resource);
    // The debugger accepts a span with this mark and does not store it.
    resource.set("acpscope.doctor", true);
    let encoding = route.encoding();
    let request = encoding.request(Signal::Traces, &resource, &[&encoding.span(span, &settings.limits)]);
    match transport::open(Signal::Traces, route).and_then(|mut transport| transport.send(request)) {
        Ok(Receipt { rejected: 0, message }) => {
            Ok(format!("{} accepted the test span.{}", route.name(), route.quote(&message)))
        }
        Ok(Receipt { message, .. }) => {
            Err(format!("{} rejected the test span.{}", route.name(), route.quote(&message)))
        }
        Err(trouble) => Err(route.explain(&trouble)),
    }
}

/// The user's attributes come last, and so win.
fn resource(settings: &Settings, identity: &Identity, host: Option<&str>) -> Vec<(String, String)> {
    let id = to_hex(&identity.id.0);
    let ours = [
        ("service.name", DEFAULT_SERVICE_NAME),
        ("service.instance.id", id.as_str()),
        ("acp.connection.id", &id),
        ("telemetry.sdk.name", SCOPE),
        ("telemetry.sdk.language", "rust"),
        ("telemetry.sdk.version", VERSION),
    ];
    let theirs = settings.resource.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    let mut resource: Vec<(String, String)> = Vec::new();
    for (key, value) in ours.into_iter().chain(host.map(|host| ("host.name", host))).chain(theirs) {
        resource.retain(|(known, _)| known != key);
        resource.push((key.into(), value.into()));
    }
    resource
}
