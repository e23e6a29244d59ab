//! Deflates the long texts that are stored.

use super::damaged;
use crate::debugger::problem::Result;
use flate2::{Compression, bufread::DeflateDecoder, write::DeflateEncoder};
use parking_lot::Mutex;
use std::io::{Read, Write};

/// Making an encoder takes longer than deflating a kilobyte, so a few are kept. Each holds about 300 KB.
static IDLE_ENCODERS: Mutex<Vec<DeflateEncoder<Vec<u8>>>> = Mutex::new(Vec::new());
const MAX_IDLE_ENCODERS: usize = 4;

pub fn deflate(text: &str) -> Vec<u8> {
    let idle = IDLE_ENCODERS.lock().pop();
    let mut encoder = idle.unwrap_or_else(|| DeflateEncoder::new(Vec::new(), Compression::fast()));
    let written = encoder.write_all(text.as_bytes()).and_then(|()| encoder.reset(Vec::new()));
    let mut idle = IDLE_ENCODERS.lock();
    if idle.len() < MAX_IDLE_ENCODERS {
        idle.push(encoder);
    }
    written.expect("writing to memory cannot fail")
}

pub fn inflate(bytes: &[u8]) -> Result<String> {
    let mut text = String::new();
    DeflateDecoder::new(bytes).read_to_string(&mut text).map_err(damaged)?;
    Ok(text)
}
