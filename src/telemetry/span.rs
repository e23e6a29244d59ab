//! A span, borrowed from the step that it describes.

use std::borrow::Cow;

#[derive(Clone, Debug, Default)]
pub struct Span<'a> {
    pub name: String,
    pub kind: SpanKind,
    pub trace_id: [u8; 16],
    pub span_id: [u8; 8],
    pub parent_id: Option<[u8; 8]>,
    pub parent_is_remote: bool,
    pub trace_state: String,
    /// What the caller decided, if the trace was begun elsewhere.
    pub sampled_by_caller: Option<bool>,
    /// Nanoseconds since the Unix epoch.
    pub start: u64,
    pub end: u64,
    pub attributes: Attributes<'a>,
    pub events: Vec<SpanEvent>,
    pub dropped_events: u32,
    pub links: Vec<Link>,
    /// The message of an ERROR status. The status is otherwise unset.
    pub error: Option<String>,
}

/// The values are OTLP's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum SpanKind {
    #[default]
    Internal = 1,
    Client = 3,
}

#[derive(Clone, Debug)]
pub struct SpanEvent {
    pub name: &'static str,
    pub time: u64,
    pub attributes: Attributes<'static>,
}

#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub trace_id: [u8; 16],
    pub span_id: [u8; 8],
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes<'a>(pub Vec<(&'a str, Value<'a>)>);

impl<'a> Attributes<'a> {
    pub fn set(&mut self, key: &'a str, value: impl Into<Value<'a>>) -> &mut Self {
        self.push(key, Some(value.into()))
    }

    /// What the wire did not say is left out.
    pub fn maybe(&mut self, key: &'a str, value: Option<impl Into<Value<'a>>>) -> &mut Self {
        self.push(key, value.map(Into::into))
    }

    pub fn get(&self, key: &str) -> Option<&Value<'a>> {
        self.0.iter().find(|(own, _)| *own == key).map(|(_, value)| value)
    }

    #[inline(never)]
    fn push(&mut self, key: &'a str, value: Option<Value<'a>>) -> &mut Self {
        self.0.extend(value.map(|value| (key, value)));
        self
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    Text(Cow<'a, str>),
    Int(i64),
    Float(f64),
    Bool(bool),
    /// An array of one string, which is the only kind of array that we export.
    List(&'a str),
}

impl Value<'_> {
    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = self { Some(text) } else { None }
    }
}

macro_rules! from {
    ($($kind:ty => |$it:ident| $value:expr),*) => {
        $(impl<'a> From<$kind> for Value<'a> { fn from($it: $kind) -> Self { $value } })*
    };
}

from! {
    &'a str => |it| Value::Text(it.into()),
    String => |it| Value::Text(it.into()),
    i64 => |it| Value::Int(it),
    u64 => |it| Value::Int(it.try_into().unwrap_or(i64::MAX)),
    f64 => |it| Value::Float(it),
    bool => |it| Value::Bool(it)
}
