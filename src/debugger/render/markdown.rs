//! Markdown as a tree, in which a node is a string, or a list of an element's name and its children.

use crate::debugger::events::{Fields, field};
use crate::wire::Json;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

/// A longer text is shown plain.
const MAX_BYTES: usize = 256 << 10;
/// What is nested deeper keeps its text and loses its form.
const MAX_DEPTH: usize = 32;

/// The tree of each field that holds prose; null where one does not.
pub fn prose(event: &Fields) -> Value {
    let parsed = |json: Json| json.str().filter(|text| text.len() <= MAX_BYTES).map(|text| tree(&text));
    let messages = field(event, "messages").items().into_iter().map(|message| parsed(message.get("content")));
    let [content, reasoning] = ["content", "reasoning"].map(|key| parsed(field(event, key)));
    json!({"content": content, "reasoning": reasoning, "messages": Vec::from_iter(messages)})
}

fn tree(text: &str) -> Vec<Value> {
    let (mut node, mut parents, mut too_deep) = (vec![json!("div")], Vec::new(), 0);
    for event in
        Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS)
    {
        match event {
            Event::Start(_) if parents.len() == MAX_DEPTH => too_deep += 1,
            Event::End(_) if too_deep > 0 => too_deep -= 1,
            Event::Start(tag) => parents.push(std::mem::replace(&mut node, open(tag))),
            Event::End(_) => {
                let done = std::mem::replace(&mut node, parents.pop().unwrap_or_default());
                node.push(done.into());
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => node.push(json!(&*text)),
            Event::Code(code) => node.push(json!(["code", &*code])),
            // In a chat, a line ends where its writer ended it.
            Event::SoftBreak | Event::HardBreak => node.push(json!(["br"])),
            Event::Rule => node.push(json!(["hr"])),
            Event::TaskListMarker(done) => node.push(json!(if done { "☑ " } else { "☐ " })),
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {}
        }
    }
    node
}

/// A link or an image has its address first, and a numbered list its first number.
fn open(tag: Tag) -> Vec<Value> {
    let name = match tag {
        Tag::Link { dest_url, .. } => return vec![json!("a"), json!(&*dest_url)],
        Tag::Image { dest_url, .. } => return vec![json!("img"), json!(&*dest_url)],
        Tag::List(Some(first)) => return vec![json!("ol"), json!(first.to_string())],
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Paragraph => "p",
        Tag::Heading { .. } => "h4",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::Table(_) => "table",
        Tag::TableHead => "thead",
        Tag::TableRow => "tr",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        _ => "span",
    };
    vec![json!(name)]
}
