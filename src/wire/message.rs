//! JSON-RPC messages. One pass reads the envelope, `params` and `params.update`: all that a streamed chunk needs.

use super::json::{Json, Object, Text};
use super::text::too_deep;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::fmt;

/// Each try may scan the rest of the line, so their number is bounded.
const TRIES_IN_JUNK: usize = 16;

#[derive(Debug, Default)]
pub struct Message<'a> {
    pub id: Json<'a>,
    pub method: Option<Cow<'a, str>>,
    pub params: Object<'a>,
    pub update: Object<'a>,
    pub result: Json<'a>,
    pub error: Json<'a>,
    pub(super) text: &'a str,
    versioned: bool,
    foreign_keys: bool,
}

impl<'a> Message<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let mut message = Message { text, ..Message::default() };
        let mut parser = serde_json::Deserializer::from_str(text);
        MessageVisitor(Nesting::Envelope, &mut message).deserialize(&mut parser).and_then(|()| parser.end()).ok()?;
        let answers = !(message.id.is_absent() || message.result.is_absent() && message.error.is_absent());
        // A structured log line may have an `id` or a `method` too, but it has other keys beside them.
        let is_rpc = (message.method.is_some() || answers) && (message.versioned || !message.foreign_keys);
        is_rpc.then_some(message)
    }

    /// The whole message, parsed anew.
    pub fn json(&self) -> Json<'a> {
        Json::parse(self.text).unwrap_or_default()
    }

    /// The id as text, the same however it was spelled.
    pub fn id_text(&self) -> Cow<'a, str> {
        id_text(self.id)
    }
}

impl<'a> Json<'a> {
    /// This value as a request id: whether it is a string, and its text. `7` and `"7"` are different ids.
    pub fn as_id(self) -> (bool, Cow<'a, str>) {
        (self.raw().starts_with('"'), id_text(self))
    }
}

fn id_text(id: Json<'_>) -> Cow<'_, str> {
    let respelled = || id.raw().contains(['.', 'e', 'E']).then(|| id.int()).flatten().map(|n| n.to_string().into());
    id.str().or_else(respelled).unwrap_or(id.raw().into())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// A message, a batch of them, or a blank line.
    Clean,
    /// A message with junk around it, which a strict peer would not read.
    InJunk,
    Noise,
}

pub fn read_line<'a>(line: &'a str, on_message: &mut dyn FnMut(&Message<'a>)) -> Reading {
    let line = line.trim_start_matches('\u{feff}').trim_ascii();
    let mut read = |text: &'a str| Message::parse(text).as_ref().map(&mut *on_message).is_some();
    if line.is_empty() || line.starts_with('{') && read(line) {
        return Reading::Clean;
    }
    let mut found = false;
    if let Some(json) = Json::parse(line) {
        if json.is_array() {
            json.for_each(&mut |_, item| found |= read(item.raw()));
        }
        return if found { Reading::Clean } else { Reading::Noise };
    }
    for (at, value) in embedded_values(line) {
        // `received: {...}` is a log line that quotes a message, often the other side's.
        let quoted = line[..at].trim_ascii_end().ends_with([':', '=', '>', '-', ']', ',', '[']);
        found |= !quoted && read(value.raw());
    }
    if found { Reading::InJunk } else { Reading::Noise }
}

/// The whole JSON objects inside a line that is not JSON, with their offsets. One that is too deep is left out.
pub fn embedded_values(line: &str) -> Vec<(usize, Json<'_>)> {
    let (mut values, mut from) = (Vec::new(), 0);
    for _ in 0..TRIES_IN_JUNK {
        let Some(start) = line[from..].find('{').map(|at| from + at) else { break };
        from = start + 1;
        if let Some(Ok(raw)) = serde_json::Deserializer::from_str(&line[start..]).into_iter::<&RawValue>().next() {
            from = start + raw.get().len();
            if !too_deep(raw.get()) {
                values.extend(Json::parse(raw.get()).map(|value| (start, value)));
            }
        }
    }
    values
}

#[derive(Clone, Copy)]
enum Nesting {
    Envelope,
    Params,
    Update,
}

struct MessageVisitor<'a, 'm>(Nesting, &'m mut Message<'a>);

impl<'a> DeserializeSeed<'a> for MessageVisitor<'a, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! ignore {
    ($($visit:ident($($kind:ty)?)),*) => {
        $(fn $visit<E>(self $(, _: $kind)?) -> Result<(), E> { Ok(()) })*
    };
}

impl<'a> Visitor<'a> for MessageVisitor<'a, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        let MessageVisitor(level, message) = self;
        while let Some(Text(key)) = map.next_key()? {
            match (level, &*key) {
                (Nesting::Envelope, "params") => map.next_value_seed(MessageVisitor(Nesting::Params, message))?,
                (Nesting::Params, "update") => map.next_value_seed(MessageVisitor(Nesting::Update, message))?,
                (Nesting::Params, _) => message.params.push(key, map.next_value()?),
                (Nesting::Update, _) => message.update.push(key, map.next_value()?),
                (Nesting::Envelope, key) => {
                    let value: Json = map.next_value()?;
                    match key {
                        "jsonrpc" => message.versioned = true,
                        "id" => message.id = value,
                        "method" => message.method = value.str(),
                        "result" => message.result = value,
                        "error" => message.error = value,
                        _ => message.foreign_keys = true,
                    }
                }
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'a>>(self, seq: A) -> Result<(), A::Error> {
        IgnoredAny.visit_seq(seq).map(drop)
    }

    ignore!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));
}
