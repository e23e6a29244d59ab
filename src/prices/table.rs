//! Looks a model up in the user's prices, and then in those that `genai-prices` bundles.

use super::Rates;
use crate::wire::Micros;
use genai_prices::{Calculator, PriceCalculation, PriceRequest, Usage, UsageKey};
use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

const DAY: Micros = 86_400_000_000;
/// Providers' tiers begin at multiples of this many tokens, so requests between two multiples have the same rates.
const TIER_STEP: u64 = 4000;
const MAX_REMEMBERED: usize = 10_000;

static USERS_TABLE: OnceLock<Calculator> = OnceLock::new();
static USERS_FINGERPRINT: OnceLock<u64> = OnceLock::new();
/// A look-up tries many patterns, and a session asks the same thing for call after call.
static REMEMBERED: Mutex<BTreeMap<RatesQuery, Option<Rates>>> = Mutex::new(BTreeMap::new());

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RatesQuery {
    day: u64,
    request_size: u64,
    model: String,
}

/// Takes the text of a prices file, before anything is priced.
pub fn use_table(json: &str) -> Result<(), String> {
    let table = Calculator::from_json(json.trim_start_matches('\u{feff}')).map_err(|error| error.to_string())?;
    USERS_FINGERPRINT.get_or_init(|| siphasher::sip::SipHasher13::new().hash(json.as_bytes()));
    USERS_TABLE.set(table).map_err(|_| "only one prices file can be given".into())
}

/// Differs between two runs that were given different prices. It loads none.
pub fn table_fingerprint() -> u64 {
    USERS_FINGERPRINT.get().copied().unwrap_or(0)
}

/// The rates on that day, for a request with so many tokens of input. Nothing if the model is unknown.
pub fn rates(model: &str, at: Micros, request_size: u64) -> Option<Rates> {
    let request_size = request_size.max(1).div_ceil(TIER_STEP).saturating_mul(TIER_STEP);
    let query = RatesQuery { day: at / DAY, request_size, model: model.into() };
    let mut remembered = REMEMBERED.lock().unwrap_or_else(PoisonError::into_inner);
    if remembered.len() >= MAX_REMEMBERED {
        remembered.clear();
    }
    *remembered.entry(query).or_insert_with_key(look_up)
}

fn look_up(query: &RatesQuery) -> Option<Rates> {
    // Agents add a setting, as in `opus[1m]`, and gateways a provider, as in `openai/gpt-5`.
    let without_setting = query.model.split('[').next()?;
    let names = [&query.model, without_setting, without_setting.rsplit('/').next()?];
    if let Some(table) = USERS_TABLE.get() {
        // A private model's name need not say whose it is, so each provider is asked.
        for provider in table.providers() {
            let found = names.iter().find_map(|name| rates_in(table, Some(provider.id()), name, query));
            if found.is_some() {
                return found;
            }
        }
    }
    names.iter().find_map(|name| rates_in(Calculator::bundled(), None, name, query))
}

/// The crate gives prices and not rates, so this prices requests that are all of one kind of token.
fn rates_in(table: &Calculator, provider: Option<&str>, model: &str, query: &RatesQuery) -> Option<Rates> {
    let size = query.request_size as f64;
    let noon = UNIX_EPOCH.checked_add(Duration::from_micros((query.day * DAY).saturating_add(DAY / 2)))?;
    let price = |kinds: &[UsageKey]| -> Option<PriceCalculation> {
        let usage = Usage::from_iter(kinds.iter().cloned().chain([UsageKey::INPUT_TOKENS]).map(|kind| (kind, size)));
        let mut request = PriceRequest::new(model, &usage).with_timestamp(noon);
        request.provider_id = provider;
        table.calculate(&request).ok()
    };
    let uncached = price(&[UsageKey::OUTPUT_TOKENS])?;
    Some(Rates {
        input: uncached.input_price / size,
        output: uncached.output_price / size,
        cache_read: price(&[UsageKey::CACHE_READ_TOKENS])?.input_price / size,
        cache_write: price(&[UsageKey::CACHE_WRITE_TOKENS])?.input_price / size,
        cache_write_1h: price(&[UsageKey::CACHE_WRITE_TOKENS, UsageKey::CACHE_WRITE_1H_TOKENS])?.input_price / size,
    })
}
