//! A value that follows a secret's name, in any of the usual syntaxes: `NAME=value`, `name: value`, `"name": "value"`,
//! `--name value`, `<name>value</name>` and `name="NAME" value="value"`.

use super::names::{self, MAX_NAME, SecretName};
use super::search::{boundary, ends_between_words, run_end, up_to};
use super::values::{self, Form};
use std::ops::Range;

/// A value is judged by what stands this near to its name, and only a secret is then followed to its end.
const JUDGED: usize = 320;

const LOOSE_LINKS: &[&str] = &["is ", "is: ", "by ", "(", "| ", "<<<"];

#[derive(Clone, Copy, PartialEq)]
enum Separator {
    /// `=` with no space around it.
    Joined,
    Colon,
    /// ` = `, `:=` or `=>`.
    Assigns,
    /// The `>` of an XML tag.
    Element,
    /// A space, one of `LOOSE_LINKS`, or the comma of `set("NAME", "value")`.
    Next,
}

pub fn name_around(text: &str, sign: Range<usize>) -> Range<usize> {
    let bytes = text.as_bytes();
    let in_name = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let mut start = sign.start;
    while start > 0 && sign.start - start <= MAX_NAME && in_name(bytes[start - 1]) {
        if bytes[start - 1].is_ascii_alphanumeric() && ends_between_words(&bytes[..start]) {
            break;
        }
        start -= 1;
    }
    start..run_end(up_to(text, sign.end + MAX_NAME), sign.start, in_name)
}

pub fn secret_after(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    let mut cursor = Cursor { text: up_to(text, name.end + JUDGED), at: name.end };
    let link = cursor.link()?;
    let (before, name) = (&text[..name.start], &text[name]);
    // The first is a user's name, and the second is a test runner's verdict.
    if before.ends_with("://") || name == "PASS" && link != Separator::Joined {
        return None;
    }
    // `API key` is two words.
    let label = if name.eq_ignore_ascii_case("key") && before.ends_with("API ") {
        SecretName::Token
    } else {
        names::label(name)?
    };
    let assignment = Assignment { text, before, name, label, link };
    if link == Separator::Element {
        let end_mark = if cursor.take("<![CDATA[") { "]]>" } else { "</" };
        let value = cursor.at..cursor.at + cursor.rest().find(end_mark)?;
        let is_text = !text[value.clone()].contains('<') && before.ends_with(['<', ':', '"', '.']);
        return (is_text && values::is_secret(label, Form::Literal, text[value.clone()].trim())).then_some(value);
    }
    match cursor.quote() {
        Some(quote) => assignment.quoted(cursor, quote),
        None => assignment.bare(cursor),
    }
}

struct Assignment<'a> {
    text: &'a str,
    /// All before the name.
    before: &'a str,
    name: &'a str,
    label: SecretName,
    link: Separator,
}

impl Assignment<'_> {
    fn quoted(&self, mut cursor: Cursor, quote: &str) -> Option<Range<usize>> {
        // In `print("password: " + x)` the quote closes a string.
        if cursor.rest().starts_with([' ', ',', ')', ';', '+', ']', '}']) && !cursor.rest().starts_with("+/") {
            return None;
        }
        cursor.at += values::scheme_length(cursor.rest());
        let judged = cursor.at..closing_quote(cursor.text, cursor.at, quote);
        let is_closed = cursor.text[judged.end..].starts_with(quote);
        let is_sql = self.label == SecretName::Password
            && quote == "'"
            && !self.before.ends_with(['\'', '"'])
            && names::is_upper_case(self.name);
        let form = match self.link {
            Separator::Next if !self.is_flag() && !is_sql => Form::MaybeProse,
            _ if !is_closed => Form::MaybeCode,
            _ => Form::Literal,
        };
        values::is_secret(self.label, form, &self.text[judged.clone()])
            .then(|| judged.start..closing_quote(self.text, judged.start, quote))
    }

    fn bare(&self, mut cursor: Cursor) -> Option<Range<usize>> {
        let scheme = if self.link == Separator::Next { 0 } else { values::scheme_length(cursor.rest()) };
        let start = cursor.at + scheme;
        cursor.at = self.bare_end(cursor.text, start);
        let value = &self.text[start..cursor.at];
        if self.link == Separator::Next && self.text[..start].ends_with('(') {
            return None;
        }
        let is_header = scheme > 0 && value.bytes().any(|byte| byte.is_ascii_digit());
        let form = if is_header || self.holds_data(value, cursor.rest()) {
            Form::Literal
        } else if self.link == Separator::Next && !self.is_flag() {
            Form::MaybeProse
        } else {
            Form::MaybeCode
        };
        let label = match self.label {
            // In a query, `key` and `sig` are credentials even if they look like hashes.
            SecretName::Hint if self.is_in_query() && values::looks_generated(value) => SecretName::Token,
            // After `Authorization: Bearer`, all but a plain word is the token.
            SecretName::Token if scheme > 0 => SecretName::Password,
            label => label,
        };
        (!value.starts_with("--") && values::is_secret(label, form, value))
            .then(|| start..self.bare_end(self.text, start))
    }

    fn bare_end(&self, text: &str, start: usize) -> usize {
        let bytes = text.as_bytes();
        let is_cookie_list = self.label == SecretName::Cookie && self.link == Separator::Colon;
        let in_query = self.is_in_query();
        let mut end = start;
        while let Some(&byte) = bytes.get(end) {
            let after = &bytes[end + 1..];
            let ends = match byte {
                b' ' => !(is_cookie_list && bytes[end - 1] == b';'),
                b'\'' => {
                    !(bytes[end - 1].is_ascii_alphanumeric() && after.first().is_some_and(u8::is_ascii_alphanumeric))
                }
                b'"' | b'`' | ..b' ' => true,
                b'\\' => matches!(after.first(), None | Some(b'n' | b'r' | b't' | b'u' | b'"' | b'\\' | b'\n')),
                b'&' | b'#' if in_query => true,
                b'&' | b';' | b',' => !is_cookie_list && begins_assignment(after),
                b'<' => after.starts_with(b"/"),
                _ => false,
            };
            if ends {
                break;
            }
            end += 1;
        }
        let value = &text[start..end];
        let value = value.trim_end_matches([',', ';', '.', ':']);
        let is_bracketed = value.contains(['(', '[', '{']);
        start + if is_bracketed { value.len() } else { value.trim_end_matches([')', ']', '}', ',']).len() }
    }

    fn is_in_query(&self) -> bool {
        self.link == Separator::Joined && (self.before.ends_with(['?', '&']) || self.before.ends_with("&amp;"))
    }

    fn is_flag(&self) -> bool {
        self.name.starts_with('-')
    }

    /// Whether the syntax around a value with no quotes says that it is not code. `after` follows the value.
    fn holds_data(&self, value: &str, after: &str) -> bool {
        if value.contains(['(', '[']) || after.starts_with([',', ')']) {
            return false;
        }
        let near = &self.before[boundary(self.before, self.before.len().saturating_sub(MAX_NAME))..];
        let line = near.rsplit('\n').next().unwrap_or(near);
        let ends_line = after.is_empty() || after.starts_with(['\n', '\r']);
        let is_last_word = ends_line && values::is_plain_word(value);
        let is_setting = line.trim_start_matches([' ', '\t', '-']).is_empty() && is_last_word;
        let is_variable = names::is_upper_case(self.name);
        let has_member = value.contains('.') && !value.bytes().any(|byte| byte.is_ascii_digit());
        match self.link {
            Separator::Joined => {
                let is_in_list = line.ends_with([';', '?', '&', '=']);
                (is_variable || self.is_flag() || is_in_list) && !has_member || is_setting
            }
            Separator::Colon => is_setting || is_variable && is_last_word,
            // An INI file has no indent, and a function's body has.
            Separator::Assigns => is_setting && line.is_empty(),
            Separator::Next if self.is_flag() => {
                // Help text has `--password VALUE`, and prose has `the --password argument is`.
                let goes_on_as_command = ends_line || after.starts_with(" -");
                self.label == SecretName::Password && goes_on_as_command && !names::is_upper_case(value)
            }
            // An entry of `.netrc`.
            Separator::Next => self.name == "password" && near.contains("machine ") && near.contains("login "),
            Separator::Element => false,
        }
    }
}

/// Begins like `Database=`, and so is the next item of a connection string or a form.
fn begins_assignment(text: &[u8]) -> bool {
    let length = text.iter().take(32).take_while(|byte| byte.is_ascii_alphabetic() || b"_ ".contains(byte)).count();
    length > 0 && text.get(length) == Some(&b'=')
}

/// Where the string ends, or else its line. A quote with more backslashes than the opening one is inside it.
fn closing_quote(text: &str, start: usize, quote: &str) -> usize {
    let (bytes, quote) = (text.as_bytes(), quote.as_bytes());
    let ends_at = |&at: &usize| bytes[at] == b'\n' || bytes[at..].starts_with(quote) && bytes[at - 1] != b'\\';
    (start..bytes.len()).find(ends_at).unwrap_or(bytes.len())
}

/// Reads what stands between a name and its value.
struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn take(&mut self, mark: &str) -> bool {
        let is_here = self.rest().get(..mark.len()).is_some_and(|start| start.eq_ignore_ascii_case(mark));
        self.at += if is_here { mark.len() } else { 0 };
        is_here
    }

    /// Skips the given bytes and any terminal colours. Says whether there were any of the bytes.
    fn skip(&mut self, bytes: &[u8]) -> bool {
        let mut skipped = false;
        loop {
            let end = run_end(self.text, self.at, |byte| bytes.contains(&byte));
            skipped |= end > self.at;
            self.at = end;
            if !self.take("\x1b[") {
                return skipped;
            }
            self.at = run_end(self.text, self.at, |byte| byte.is_ascii_digit() || byte == b';');
            let _ = self.take("m") || self.take("K");
        }
    }

    /// Takes a quote, with the backslashes that it has in JSON within JSON.
    fn quote(&mut self) -> Option<&'a str> {
        let mark = run_end(self.text, self.at, |byte| byte == b'\\');
        if !self.text[mark..].starts_with(['"', '\'', '`']) {
            return None;
        }
        let quote = &self.text[self.at..=mark];
        self.at = mark + 1;
        Some(quote)
    }

    /// Goes from the end of a name to the start of its value.
    fn link(&mut self) -> Option<Separator> {
        let is_quoted = self.quote().is_some();
        let name_end = self.at;
        self.skip(b" \t\r\n,");
        self.quote();
        let is_pair = self.take("value") && self.rest().starts_with(['=', ':', '"', '\\']);
        if is_pair {
            self.quote();
        } else {
            self.at = name_end;
        }
        self.skip(b"]*");
        let is_spaced = self.skip(b" \t");
        let link = if self.take("==") || self.take("::") {
            return None;
        } else if self.take(":=") || self.take("=>") || self.take("?=") {
            Separator::Assigns
        } else if self.take("=") || self.take("%3D") {
            if is_spaced || self.rest().starts_with(' ') { Separator::Assigns } else { Separator::Joined }
        } else if self.take(":") {
            self.after_colon()
        } else if !is_spaced && self.take(">") {
            return Some(Separator::Element);
        } else if is_quoted && self.take(",") || LOOSE_LINKS.iter().any(|mark| self.take(mark)) || is_spaced {
            Separator::Next
        } else {
            return None;
        };
        self.skip(b" \t");
        // The string may have a prefix, as in `b"..."`, or be the first of a list.
        if ["b\"", "b'", "r\"", "r'", "[\"", "['"].iter().any(|start| self.rest().starts_with(start)) {
            self.at += 1;
        } else if self.rest().starts_with("\"\"\"") || self.rest().starts_with("'''") {
            self.at += 2;
        }
        Some(link)
    }

    fn after_colon(&mut self) -> Separator {
        self.take("** ");
        self.skip(b" \t");
        // YAML may put the value on the next line.
        if ["|\n", "|-\n", ">\n", ">-\n"].iter().any(|mark| self.take(mark)) {
            return Separator::Colon;
        }
        if self.take("\n ") {
            return Separator::Next;
        }
        // A type may come first, as in `KEY: &str = "..."`.
        let type_end = run_end(self.text, self.at, |byte| byte.is_ascii_alphabetic() || b"&[]<>?".contains(&byte));
        if type_end > self.at && self.text[type_end..].starts_with(" = ") {
            self.at = type_end + " = ".len();
            return Separator::Assigns;
        }
        Separator::Colon
    }
}
