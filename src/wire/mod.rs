//! Bytes to lines to JSON-RPC messages. Nothing here rejects input: what cannot be read is named as such.

mod children;
mod escapes;
mod hex;
mod json;
mod line_template;
mod lines;
mod members;
mod message;
mod record;
mod shorten;
mod snapshot;
mod strings;
mod text;

pub use escapes::{escape, unescape};
pub use hex::{from_hex, to_hex};
pub use json::{Json, Object, quote};
pub use line_template::{LineTemplate, text_start};
pub use lines::{Lines, MAX_LINE};
pub use members::{Members, list, object};
pub use message::{Message, Reading, embedded_values, read_line};
pub use record::{Entry, Loss, Micros, Record, Side, millis};
pub use shorten::KEPT_OF_A_STRING;
pub use snapshot::{ChangeStatus, Snapshot, SnapshotChange, SnapshotReason};
pub use strings::{Literal, literals};
pub use text::{MAX_DEPTH, decode, too_deep, unicode_escapes};
