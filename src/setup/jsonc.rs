//! JSON with comments, edited by splicing its text so that every other byte stays. The parser's own editor is not
//! used, because removing what it inserted does not give the same bytes back.

use crate::wire::quote;
use jsonc_parser::ast::{Array, Object, ObjectProp, StringLit, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, parse_to_ast};
use std::collections::BTreeSet;
use std::ops::Range;

const BOM: char = '\u{feff}';

/// What the editors accept. They refuse the parser's other extensions, such as a missing comma.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

impl Splice {
    pub fn insert(at: usize, text: String) -> Splice {
        Splice { range: at..at, text }
    }

    pub fn replace(node: &impl Ranged, text: String) -> Splice {
        Splice { range: node.start()..node.end(), text }
    }

    fn delete(range: Range<usize>) -> Splice {
        Splice { range, text: String::new() }
    }
}

pub struct JsoncDocument<'a> {
    bom: &'a str,
    /// What follows the byte order mark. All positions are in this.
    text: &'a str,
    /// Absent if the file has only blanks and comments.
    pub root: Option<Object<'a>>,
    commas: Vec<usize>,
    comments: Vec<Range<usize>>,
}

impl<'a> JsoncDocument<'a> {
    pub fn parse(file: &'a str) -> Result<JsoncDocument<'a>, String> {
        let text = file.strip_prefix(BOM).unwrap_or(file);
        let collect = CollectOptions { comments: CommentCollectionStrategy::AsTokens, tokens: true };
        let parsed = parse_to_ast(text, &collect, &SYNTAX).map_err(|error| format!("it is not valid JSON: {error}"))?;
        let root = match parsed.value {
            Some(Value::Object(root)) => Some(root),
            Some(_) => return Err("it does not hold a JSON object".into()),
            None => None,
        };
        let (mut commas, mut comments) = (Vec::new(), Vec::new());
        for token in parsed.tokens.iter().flatten() {
            match token.token {
                Token::Comma => commas.push(token.range.start),
                Token::CommentLine(_) | Token::CommentBlock(_) => comments.push(token.range.start..token.range.end),
                _ => {}
            }
        }
        Ok(JsoncDocument { bom: &file[..file.len() - text.len()], text, root, commas, comments })
    }

    /// The whole file with the splices made. They must not overlap.
    pub fn spliced(&self, mut splices: Vec<Splice>) -> Result<String, String> {
        splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
        let (mut file, mut copied) = (self.bom.to_owned(), 0);
        for splice in splices {
            file += &self.text[copied..splice.range.start];
            file += &splice.text;
            copied = splice.range.end;
        }
        file += &self.text[copied..];
        match JsoncDocument::parse(&file) {
            Ok(_) => Ok(file),
            Err(_) => Err("the edit would have damaged it, which is a fault in acpscope".into()),
        }
    }

    /// The node as it is spelled in the file.
    pub fn source(&self, node: &impl Ranged) -> &'a str {
        &self.text[node.start()..node.end()]
    }

    pub fn line_end(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }

    /// What to write after a comma to line a neighbour up with the node: its line break and indent, or a space.
    pub fn lead(&self, node: &impl Ranged) -> &'a str {
        let before = &self.text[..node.start()];
        let blanks = &before[before.trim_end().len()..];
        match blanks.rfind('\n') {
            Some(newline) => &blanks[newline - usize::from(blanks[..newline].ends_with('\r'))..],
            None => " ",
        }
    }

    /// Adds members, each already spelled as `"name": value`, after one that is there.
    pub fn insert_members_after(&self, member: &ObjectProp, members: &[String]) -> Splice {
        let lead = self.lead(&member.name);
        Splice::insert(member.value.end(), members.iter().map(|member| format!(",{lead}{member}")).collect())
    }

    /// Adds members at the end of an object that is `depth` levels inside the root.
    pub fn append_members(&self, object: &Object, depth: usize, members: &[String]) -> Splice {
        if let Some(last) = object.properties.last() {
            return self.insert_members_after(last, members);
        }
        let outer = self.line_end().to_owned() + &"  ".repeat(depth);
        let lines = Vec::from_iter(members.iter().map(|member| format!("{outer}  {member}")));
        Splice::insert(object.start() + 1, lines.join(",") + &outer)
    }

    pub fn insert_strings_before(&self, element: &StringLit, strings: &[String]) -> Splice {
        let lead = self.lead(element);
        Splice::insert(element.start(), strings.iter().map(|string| format!("{string},{lead}")).collect())
    }

    pub fn remove_members(&self, object: &Object, is_removed: impl Fn(&str) -> bool) -> Vec<Splice> {
        let item = |member: &ObjectProp| ListItem {
            range: member.name.start()..member.value.end(),
            is_removed: is_removed(member.name.as_str()),
        };
        self.remove_items(object, object.properties.iter().map(item).collect())
    }

    pub fn remove_elements(&self, array: &Array, removed: Range<usize>) -> Vec<Splice> {
        let item = |(index, element): (usize, &Value)| ListItem {
            range: element.start()..element.end(),
            is_removed: removed.contains(&index),
        };
        self.remove_items(array, array.elements.iter().enumerate().map(item).collect())
    }

    /// Each item goes with one comma and the blanks after that comma. Comments stay, even those inside an item.
    fn remove_items(&self, list: &impl Ranged, items: Vec<ListItem>) -> Vec<Splice> {
        let inside = list.start() + 1..list.end() - 1;
        let starts_on_new_line = items.first().is_some_and(|it| self.text[inside.start..it.range.start].contains('\n'));
        if items.iter().all(|item| item.is_removed) && starts_on_new_line && self.comments_in(&inside).is_empty() {
            return vec![Splice::delete(inside)];
        }
        let (mut splices, mut follows_kept) = (Vec::new(), false);
        for (index, item) in items.iter().enumerate() {
            if !item.is_removed {
                follows_kept = true;
                continue;
            }
            splices.push(Splice { range: item.range.clone(), text: self.comments_in(&item.range) });
            let gap = if follows_kept {
                items[index - 1].range.end..item.range.start
            } else {
                item.range.end..items.get(index + 1).map_or(inside.end, |next| next.range.start)
            };
            let next_comma = self.commas.get(self.commas.partition_point(|&comma| comma < gap.start));
            if let Some(&comma) = next_comma.filter(|&&comma| comma < gap.end) {
                let rest = self.text[comma + 1..gap.end].trim_start();
                splices.push(Splice::delete(comma..if rest.is_empty() { gap.end } else { comma + 1 }));
            }
        }
        splices
    }

    /// As text that can stand between any two tokens.
    fn comments_in(&self, range: &Range<usize>) -> String {
        let mut text = String::new();
        for comment in self.comments.iter().filter(|comment| range.contains(&comment.start)) {
            let comment = &self.text[comment.clone()];
            text += comment;
            if comment.starts_with("//") {
                text += self.line_end();
            }
        }
        text
    }
}

/// A member of an object, or an element of an array.
struct ListItem {
    range: Range<usize>,
    is_removed: bool,
}

pub fn member<'a>(object: &'a Object<'a>, name: &str) -> Option<&'a ObjectProp<'a>> {
    object.properties.iter().find(|member| member.name.as_str() == name)
}

/// Programs differ in which of two equal keys they take, so neither can be edited safely.
pub fn refuse_duplicates<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<(), String> {
    let mut seen = BTreeSet::new();
    match names.into_iter().find(|name| !seen.insert(*name)) {
        Some(name) => Err(format!("it has the key {} twice", quote(name))),
        None => Ok(()),
    }
}

pub fn quote_each(words: &[String]) -> Vec<String> {
    words.iter().map(|word| quote(word)).collect()
}

/// The `command` and `args` members that run these words.
pub fn command_members(words: &[String]) -> [String; 2] {
    [format!("\"command\": {}", quote(&words[0])), args_member(&quote_each(&words[1..]))]
}

pub fn args_member(quoted: &[String]) -> String {
    format!("\"args\": [{}]", quoted.join(", "))
}
