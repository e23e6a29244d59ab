//! The instruments, and their totals so far.

use std::borrow::Cow;

/// Past this many series, new ones share one that is marked `otel.metric.overflow`.
const MAX_SERIES: usize = 500;

/// From a cached read to an hour's turn.
const SECONDS: &[f64] =
    &[0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1., 2.5, 5., 10., 20., 40., 80., 160., 320., 640., 1280., 1800., 3600.];
const TOKENS: &[f64] =
    &[1., 4., 16., 64., 256., 1024., 4096., 16384., 65536., 262144., 1048576., 4194304., 16777216., 67108864.];

pub static OPERATION_DURATION: Instrument = histogram("gen_ai.client.operation.duration", "GenAI operation duration");
pub static TURN_DURATION: Instrument = histogram("gen_ai.client.invoke_agent.duration", "Duration of a turn");
pub static FIRST_TOKEN: Instrument = histogram("gen_ai.server.time_to_first_token", "Time to generate first token");
pub static TOOL_DURATION: Instrument = histogram("gen_ai.execute_tool.duration", "Duration of a tool call");
pub static PERMISSION_WAIT: Instrument =
    histogram("acp.permission.wait", "Time until a permission request was answered");
pub static TOKEN_USAGE: Instrument = Instrument {
    name: "gen_ai.client.token.usage",
    description: "Tokens in a turn",
    unit: "{token}",
    data: Data::Histogram(TOKENS),
};
pub static TOKEN_COUNTERS: [Instrument; 5] = [
    tokens("gen_ai.client.inference.usage.input_tokens", "Input tokens, with the cache"),
    tokens("gen_ai.client.inference.usage.output_tokens", "Output tokens, with reasoning"),
    tokens("gen_ai.client.inference.usage.cache_read.input_tokens", "Input tokens read from the cache"),
    tokens("gen_ai.client.inference.usage.cache_write.input_tokens", "Input tokens written to the cache"),
    tokens("gen_ai.client.inference.usage.reasoning.output_tokens", "Output tokens spent on reasoning"),
];
pub static COST: Instrument = Instrument {
    name: "acp.cost",
    description: "Cost that the agent reported",
    unit: "{currency}",
    data: Data::Amount,
};
static DROPPED: Instrument = Instrument {
    name: "acp.proxy.dropped",
    description: "What was forwarded but not kept",
    unit: "{item}",
    data: Data::Count,
};

#[derive(Debug)]
pub struct Instrument {
    pub name: &'static str,
    pub description: &'static str,
    pub unit: &'static str,
    pub data: Data,
}

#[derive(Clone, Copy, Debug)]
pub enum Data {
    /// With these upper bounds.
    Histogram(&'static [f64]),
    Count,
    Amount,
}

const fn histogram(name: &'static str, description: &'static str) -> Instrument {
    Instrument { name, description, unit: "s", data: Data::Histogram(SECONDS) }
}

const fn tokens(name: &'static str, description: &'static str) -> Instrument {
    Instrument { name, description, unit: "{token}", data: Data::Count }
}

pub type Label<'a> = (&'static str, Cow<'a, str>);

#[derive(Debug)]
pub struct Series {
    pub instrument: &'static Instrument,
    pub labels: Vec<Label<'static>>,
    pub is_overflow: bool,
    pub count: u64,
    pub sum: f64,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub buckets: Vec<u64>,
    /// No point of this series has been exported yet.
    pub is_new: bool,
}

impl Series {
    /// The series as it stood before its first measurement.
    pub fn zero(&self) -> Series {
        let (labels, buckets) = (self.labels.clone(), vec![0; self.buckets.len()]);
        Series { labels, buckets, count: 0, sum: 0.0, min: None, max: None, ..*self }
    }
}

#[derive(Debug, Default)]
pub struct Metrics {
    /// The series of one instrument stand together.
    pub series: Vec<Series>,
    /// Something was recorded since this was last cleared.
    pub changed: bool,
}

impl Metrics {
    pub fn dropped(&mut self, why: crate::wire::Loss, count: u64) {
        self.record(&DROPPED, &[("acp.drop.reason", why.name().into())], count as f64);
    }

    pub(super) fn record(&mut self, instrument: &'static Instrument, labels: &[Label], value: f64) {
        let own = |series: &Series| std::ptr::eq(series.instrument, instrument);
        let find = |labels: &[Label], is_overflow| {
            self.series.iter().position(|it| own(it) && it.is_overflow == is_overflow && it.labels == labels)
        };
        let (labels, found, is_overflow) = match find(labels, false) {
            None if self.series.len() >= MAX_SERIES => (&[][..], find(&[], true), true),
            found => (labels, found, false),
        };
        let bounds = if let Data::Histogram(bounds) = instrument.data { bounds } else { &[] };
        let at = found.unwrap_or_else(|| {
            let at = self.series.iter().rposition(own).map_or(self.series.len(), |last| last + 1);
            let labels = labels.iter().map(|(key, value)| (*key, value.to_string().into())).collect();
            let buckets = vec![0; bounds.len() + 1];
            self.series.insert(
                at,
                Series {
                    instrument,
                    labels,
                    is_overflow,
                    count: 0,
                    sum: 0.0,
                    min: None,
                    max: None,
                    buckets,
                    is_new: true,
                },
            );
            at
        });
        let series = &mut self.series[at];
        series.count += 1;
        series.sum += value;
        series.min = Some(series.min.map_or(value, |min| min.min(value)));
        series.max = Some(series.max.map_or(value, |max| max.max(value)));
        series.buckets[bounds.partition_point(|&bound| bound < value)] += 1;
        self.changed = true;
    }
}
