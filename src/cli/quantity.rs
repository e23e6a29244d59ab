//! Durations and sizes in arguments.

use super::{Stop, options};
use lexopt::Parser;

#[cfg(feature = "commands")]
pub const SECONDS: &[(&str, u64)] = &[("s", 1), ("m", 60), ("h", 3600), ("d", 86_400), ("w", 7 * 86_400)];
pub const BYTES: &[(&str, u64)] = &[
    ("B", 1),
    ("KB", 1000),
    ("MB", 1_000_000),
    ("GB", 1_000_000_000),
    ("TB", 1_000_000_000_000),
    ("KiB", 1 << 10),
    ("MiB", 1 << 20),
    ("GiB", 1 << 30),
];

/// The unit is required: a bare `30` that was meant as days must not delete as seconds.
pub fn quantity(arguments: &mut Parser, flag: &str, units: &[(&str, u64)]) -> Result<u64, Stop> {
    options::parsed(arguments, flag, &|text| {
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = &text[..text.len() - unit.len()];
        let scale = units.iter().find(|(name, _)| *name == unit.trim());
        scale.and_then(|(_, scale)| scaled(number, *scale)).ok_or_else(|| {
            let names = Vec::from_iter(units.iter().map(|(name, _)| *name)).join(", ");
            format!("'{text}' is not a number followed by one of {names}")
        })
    })
}

/// A decimal number times `scale`, rounded. Whole numbers keep the parser of floats out of the smallest build.
fn scaled(number: &str, scale: u64) -> Option<u64> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u64 = [whole, fraction].concat().parse().ok()?;
    let divisor = u128::from(10u64.checked_pow(fraction.len() as u32)?);
    let product = u128::from(digits) * u128::from(scale);
    Some(((product + divisor / 2) / divisor).try_into().unwrap_or(u64::MAX))
}
