//! What models charge for their tokens. The table is loaded on first use, and wrapping uses it only for `--max-cost`.

#[cfg(feature = "prices")]
mod table;

#[cfg(feature = "prices")]
pub use table::{rates, table_fingerprint, use_table};

use crate::acp::Tokens;

/// Dollars for one token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rates {
    pub input: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub cache_write_1h: f64,
    pub output: f64,
}

/// Dollars, by what they were paid for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Price {
    /// Input that was not read from the cache, whether or not it was written there.
    pub new_input: f64,
    pub cached_input: f64,
    pub output: f64,
}

impl Rates {
    /// `written_for_1h` is the part of the cache writes that is kept for an hour.
    pub fn price(&self, tokens: Tokens, written_for_1h: u64) -> Price {
        let written_for_1h = written_for_1h.min(tokens.cache_write);
        let uncached = tokens.input.unwrap_or(0).saturating_sub(tokens.cache_read).saturating_sub(tokens.cache_write);
        Price {
            new_input: uncached as f64 * self.input
                + (tokens.cache_write - written_for_1h) as f64 * self.cache_write
                + written_for_1h as f64 * self.cache_write_1h,
            cached_input: tokens.cache_read as f64 * self.cache_read,
            output: tokens.output.unwrap_or(0) as f64 * self.output,
        }
    }
}

impl Price {
    pub fn total(self) -> f64 {
        self.new_input + self.cached_input + self.output
    }

    pub fn plus(self, other: Price) -> Price {
        Price {
            new_input: self.new_input + other.new_input,
            cached_input: self.cached_input + other.cached_input,
            output: self.output + other.output,
        }
    }
}

#[cfg(not(feature = "prices"))]
pub fn rates(_model: &str, _at: crate::wire::Micros, _request_size: u64) -> Option<Rates> {
    None
}

#[cfg(not(feature = "prices"))]
pub fn use_table(_json: &str) -> Result<(), String> {
    Err("this build has no prices (the `prices` feature)".into())
}

#[cfg(not(feature = "prices"))]
pub fn table_fingerprint() -> u64 {
    1
}
