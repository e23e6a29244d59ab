//! OTLP JSON Lines, for a host with no network.

use super::Signal;
use super::transport::{FailureKind, Receipt, Transport, Trouble};
use crate::platform;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

pub struct File(pub PathBuf);

/// The specification has one signal to a file, so metrics go beside the traces. A pipe or a device takes both.
pub fn path_for(signal: Signal, path: &Path) -> PathBuf {
    let is_special = path.metadata().is_ok_and(|metadata| !metadata.is_file()) || path.starts_with("/dev");
    if signal == Signal::Traces || is_special { path.to_owned() } else { path.with_extension("metrics.jsonl") }
}

impl Transport for File {
    /// One write of a whole line to a file opened anew, so proxies can share the file and it can be rotated.
    fn send(&mut self, mut request: Vec<u8>) -> Result<Receipt, Trouble> {
        request.push(b'\n');
        let trouble = |error: std::io::Error| Trouble::new(FailureKind::Unreachable, error.to_string());
        let mut file = platform::private_file().append(true).create(true).open(&self.0).map_err(trouble)?;
        let written = file.write(&request).map_err(trouble)?;
        let start = file.stream_position().map(|end| end.saturating_sub(written as u64));
        let rest = file.write_all(&request[written..]);
        // A full disk must not leave half a line for the next try to continue. Another proxy's lines must stay.
        if let (Err(_), Ok(start), Ok(end), Ok(metadata)) = (&rest, start, file.stream_position(), file.metadata())
            && metadata.len() == end
        {
            _ = file.set_len(start);
        }
        rest.map(|()| Receipt::default()).map_err(trouble)
    }
}
