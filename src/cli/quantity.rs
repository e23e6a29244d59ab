//! Durations and sizes in arguments.

use super::{Stop, options};
use lexopt::Parser;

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
        let number = text[..text.len() - unit.len()].parse::<f64>().ok();
        let scale = units.iter().find(|(name, _)| *name == unit.trim());
        number.zip(scale).map(|(number, (_, scale))| (number * *scale as f64).round() as u64).ok_or_else(|| {
            let names = Vec::from_iter(units.iter().map(|(name, _)| *name)).join(", ");
            format!("'{text}' is not a number followed by one of {names}")
        })
    })
}
