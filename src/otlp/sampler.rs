//! Decides by trace, so that a turn is kept or dropped whole.

use super::variables::Variables;

const NAMES: [&str; 6] = [
    "parentbased_always_on",
    "parentbased_always_off",
    "parentbased_traceidratio",
    "always_on",
    "always_off",
    "traceidratio",
];

#[derive(Clone, Copy, Debug)]
pub struct Sampler {
    pub name: &'static str,
    pub ratio: f64,
}

impl Sampler {
    pub fn read(variables: &mut Variables) -> Sampler {
        let name = variables.choice(&["TRACES_SAMPLER"], &NAMES).unwrap_or(NAMES[0]);
        let source = variables.source.clone();
        let parse = |value: &str| {
            let padded = if value.starts_with('.') { format!("0{value}") } else { value.to_owned() };
            let ratio = crate::wire::Json::parse(&padded)
                .and_then(|json| json.float())
                .filter(|ratio| (0.0..=1.0).contains(ratio));
            ratio.ok_or_else(|| format!("'{value}' is not a ratio from 0 to 1"))
        };
        let ratio = match name {
            _ if name.ends_with("ratio") => variables.first(&["TRACES_SAMPLER_ARG"], &parse).unwrap_or(1.0),
            _ if name.ends_with("off") => 0.0,
            _ => 1.0,
        };
        variables.source = source;
        Sampler { name, ratio }
    }

    /// `by_caller` is the decision that came with an inherited trace.
    pub fn keeps(self, trace_id: [u8; 16], by_caller: Option<bool>) -> bool {
        // W3C trace context makes the last 56 bits of an id the random ones.
        let chance = (u128::from_be_bytes(trace_id) as u64 & ((1 << 56) - 1)) as f64 / (1u64 << 56) as f64;
        let by_caller = by_caller.filter(|_| self.name.starts_with("parentbased"));
        by_caller.unwrap_or(self.ratio == 1.0 || chance < self.ratio)
    }
}
