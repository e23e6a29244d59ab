//! Markdown as a tree, in which a node is a string, or a list of an element's name and its children.
//!
//! A reader of a recording must see all that was written. So only what is plainly formatting becomes an element, and
//! whatever Markdown would drop or rewrite stays as it was written.

use crate::debugger::events::{Fields, field};
use crate::wire::Json;
use pulldown_cmark::{CodeBlockKind, Event, LinkType, OffsetIter, Options, Parser, Tag};
use serde_json::{Value, json};
use std::ops::Range;

/// A longer text is shown plain.
const MAX_BYTES: usize = 256 << 10;
/// What is nested deeper stays as it was written.
const MAX_DEPTH: usize = 32;
/// The characters that formatting is written with. Any other, but for white space, must be in the tree.
const SYNTAX: &str = "*_~`#>|-=:[]()";

/// The tree of each field that holds prose; null where one does not.
pub fn prose(event: &Fields) -> Value {
    let parsed = |json: Json| json.str().filter(|text| text.len() <= MAX_BYTES).map(|text| tree(&text));
    let messages = field(event, "messages").items().into_iter().map(|message| parsed(message.get("content")));
    let [content, reasoning] = ["content", "reasoning"].map(|key| parsed(field(event, key)));
    json!({"content": content, "reasoning": reasoning, "messages": Vec::from_iter(messages)})
}

fn tree(source: &str) -> Value {
    let events = Parser::new_ext(source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).into_offset_iter();
    let mut reader = MarkdownReader { source, events, text_end: 0, in_code_block: false };
    let (mut blocks, mut read_to) = (Vec::new(), 0);
    while let Some((event, range)) = reader.events.next() {
        // The parser says nothing of link definitions, which lie between blocks.
        blocks.extend(verbatim(&source[read_to.min(range.start)..range.start]));
        read_to = range.end;
        let mut nodes = Vec::new();
        reader.read(event, range.clone(), 0, &mut nodes);
        if has_all_of(&source[range.clone()], &nodes) {
            blocks.append(&mut nodes);
        } else {
            blocks.extend(verbatim(&source[range]));
        }
    }
    blocks.extend(verbatim(&source[read_to..]));
    element("div", blocks)
}

struct MarkdownReader<'a> {
    source: &'a str,
    events: OffsetIter<'a>,
    /// Where the last text or line break ended.
    text_end: usize,
    in_code_block: bool,
}

impl MarkdownReader<'_> {
    /// Adds what the event stands for to `nodes`. The start of an element reads on to its end.
    fn read(&mut self, event: Event, range: Range<usize>, depth: usize, nodes: &mut Vec<Value>) {
        let written = &self.source[range.clone()];
        match event {
            Event::Start(tag) => return self.read_element(tag, range, depth, nodes),
            Event::Text(text) if self.in_code_block => nodes.push(json!(&*text)),
            Event::Text(_) => {
                // The source keeps an entity as it was written, and has an escape's backslash just before the range.
                let is_escaped = range.start > self.text_end && self.source[..range.start].ends_with('\\');
                nodes.push(json!(&self.source[range.start - usize::from(is_escaped)..range.end]));
            }
            Event::Code(code) => nodes.push(json!(["code", &*code])),
            // In a chat, a line ends where its writer ended it.
            Event::SoftBreak | Event::HardBreak => {
                nodes.extend(written.starts_with('\\').then(|| json!("\\")));
                nodes.push(json!(["br"]));
                let next_line = &self.source[range.end..];
                let indent = &next_line[..next_line.len() - next_line.trim_start_matches([' ', '\t']).len()];
                // Inside a list or a quotation, the indent is that block's.
                nodes.extend((depth == 1 && !indent.is_empty()).then(|| json!(indent)));
            }
            Event::Rule => nodes.push(json!(["hr"])),
            _ => nodes.push(json!(written)),
        }
        self.text_end = range.end;
    }

    fn read_element(&mut self, tag: Tag, range: Range<usize>, depth: usize, nodes: &mut Vec<Value>) {
        let written = &self.source[range.clone()];
        let is_formatting = depth < MAX_DEPTH && is_formatting(&tag, self.source, range.clone());
        if !is_formatting {
            self.skip_element();
            self.text_end = range.end;
            return match tag {
                Tag::Paragraph | Tag::Heading { .. } | Tag::BlockQuote(_) => nodes.extend(verbatim(written)),
                _ => nodes.push(json!(written)),
            };
        }
        let mut children = Vec::from_iter(first_child(&tag, written));
        self.in_code_block = matches!(tag, Tag::CodeBlock(_));
        while let Some((event, range)) = self.events.next().filter(|(event, _)| !matches!(event, Event::End(_))) {
            self.read(event, range, depth + 1, &mut children);
        }
        self.in_code_block = false;
        nodes.push(element(name_of(&tag), children));
    }

    fn skip_element(&mut self) {
        let mut open = 1;
        for (event, _) in &mut self.events {
            match event {
                Event::Start(_) => open += 1,
                Event::End(_) if open == 1 => return,
                Event::End(_) => open -= 1,
                _ => {}
            }
        }
    }
}

/// Whether the writer meant the element, and it can show all that is written in it.
fn is_formatting(tag: &Tag, source: &str, range: Range<usize>) -> bool {
    let written = &source[range.clone()];
    match tag {
        // Underscores are far more often part of a name, as in `__init__`.
        Tag::Emphasis | Tag::Strong => written.starts_with('*') && is_around_words(source, range),
        Tag::Strikethrough => written.starts_with("~~") && is_around_words(source, range),
        Tag::Link { link_type: LinkType::Inline, dest_url, .. } => written.ends_with(&format!("]({dest_url})")),
        Tag::Link { .. } | Tag::Image { .. } => false,
        Tag::Heading { .. } => !written.trim_matches(['#', ' ', '\r', '\n']).is_empty(),
        Tag::BlockQuote(_) => {
            // `>= 5` is a comparison, and `>>> x` is Python's prompt.
            let quoted = written.trim_start().trim_start_matches('>');
            quoted.starts_with(char::is_whitespace) && !quoted.trim().is_empty() && !written.starts_with(">>> ")
        }
        _ => true,
    }
}

/// Whether the marks at the ends of `range` stand outside whole words, unlike those in `2*3*4` or `*test*.py`.
fn is_around_words(source: &str, range: Range<usize>) -> bool {
    const MARKS: [char; 2] = ['*', '~'];
    let before = source[..range.start].trim_end_matches(MARKS).chars().next_back();
    let mut after = source[range.end..].trim_start_matches(MARKS).chars();
    let opens = before.is_none_or(|it| it.is_whitespace() || "([|—".contains(it));
    let closes = match after.next() {
        Some('.') => after.next().is_none_or(|it| !it.is_alphanumeric()),
        Some(next) => next.is_whitespace() || ",:;!?)]|—".contains(next),
        None => true,
    };
    let inner = source[range].trim_matches(MARKS);
    let is_glob = inner.starts_with(['/', '.']) || inner.ends_with('/');
    opens && closes && !is_glob
}

/// A link's address, a numbered list's first number, an item's own marker, or what follows a code fence.
fn first_child(tag: &Tag, written: &str) -> Option<Value> {
    match tag {
        Tag::Link { dest_url, .. } => Some(json!(&**dest_url)),
        Tag::List(Some(first)) => Some(json!(first.to_string())),
        Tag::Item => Some(json!(["marker", written.split_whitespace().next()?])),
        Tag::CodeBlock(CodeBlockKind::Fenced(info)) if !info.is_empty() => Some(json!(["info", &**info])),
        _ => None,
    }
}

fn name_of(tag: &Tag) -> &'static str {
    match tag {
        Tag::Link { .. } => "a",
        Tag::List(Some(_)) => "ol",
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
    }
}

fn element(name: &str, mut children: Vec<Value>) -> Value {
    children.insert(0, json!(name));
    children.into()
}

/// A paragraph of the text as it was written, unless it is blank.
fn verbatim(written: &str) -> Option<Value> {
    let text = written.trim_end().trim_start_matches(['\r', '\n']);
    (!text.is_empty()).then(|| json!(["p", text]))
}

/// False where the parser dropped something, such as a cell past a table's last column.
fn has_all_of(written: &str, nodes: &[Value]) -> bool {
    let mut shown = String::new();
    append_text(nodes, &mut shown);
    let is_content = |it: &char| !it.is_whitespace() && !SYNTAX.contains(*it);
    written.chars().filter(is_content).eq(shown.chars().filter(is_content))
}

/// The text that the page shows for `nodes`.
fn append_text(nodes: &[Value], text: &mut String) {
    for node in nodes {
        match node.as_array().map(Vec::as_slice) {
            None => text.push_str(node.as_str().unwrap_or_default()),
            Some([name, address, children @ ..]) if name == "a" => {
                append_text(children, text);
                text.push_str(address.as_str().unwrap_or_default());
            }
            Some([name, _first_number, items @ ..]) if name == "ol" => append_text(items, text),
            Some(element) => append_text(&element[1..], text),
        }
    }
}
