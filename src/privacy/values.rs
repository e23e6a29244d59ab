//! Tells a secret from the code, prose or placeholder that may follow the same name.

use super::PLACEHOLDER;
use super::credential::is_path;
use super::names::{self, SecretName};
use base64::prelude::{BASE64_STANDARD, Engine};

/// How sure it is that the text after a name is that name's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// It is data: in quotes, in an XML element, or in `NAME=value`.
    Literal,
    /// It may be an expression or a type, as in `token = next` and `password: string`.
    MaybeCode,
    /// It may be just the next word, as in `the password expired`.
    MaybeProse,
}

const MIN_PASSWORD: usize = 4;
const MIN_TOKEN: usize = 8;
/// No word is this long.
const LONG_RUN: usize = 20;

const SCHEMES: &[&str] = &[
    "bearer ",
    "basic ",
    "token ",
    "bot ",
    "apikey ",
    "api-key ",
    "key ",
    "negotiate ",
    "ntlm ",
    "oauth ",
    "ssws ",
    "splunk ",
];
const EXTENSIONS: &[&str] =
    &["txt", "json", "yaml", "yml", "toml", "pem", "key", "crt", "env", "md", "py", "rs", "js", "ts", "go"];
/// Types, keywords and states.
const ORDINARY_WORDS: &[&str] = &[
    "string",
    "text",
    "bytes",
    "bool",
    "boolean",
    "number",
    "integer",
    "object",
    "unknown",
    "never",
    "void",
    "varchar",
    "true",
    "false",
    "null",
    "none",
    "undefined",
    "required",
    "optional",
    "missing",
    "invalid",
    "incorrect",
    "empty",
    "unset",
    "hidden",
    "redacted",
    "masked",
    "enabled",
    "disabled",
    "value",
    "await",
    "self",
    "this",
    "input",
    "prompt",
    "password",
    "pass",
    "secret",
    "token",
    "include",
    "omit",
    "same-origin",
    "inherit",
    "expired",
    "flag",
    "option",
];

pub fn is_secret(label: SecretName, form: Form, value: &str) -> bool {
    let is_address = value.contains("://");
    if value.len() < MIN_PASSWORD || is_reference(value) || is_address || value.starts_with("-----") {
        return false;
    }
    if label == SecretName::Cookie {
        return value.split(';').any(|pair| {
            let value = pair.split_once('=').map_or(pair, |(_, value)| value);
            is_secret(SecretName::Token, Form::MaybeCode, value)
        });
    }
    if ORDINARY_WORDS.iter().any(|word| value.eq_ignore_ascii_case(word)) || is_file(value) {
        return false;
    }
    if value.contains(char::is_whitespace) {
        // `Enter your password` is a caption, and `correct horse battery` is not.
        let is_caption = value.split_whitespace().any(|word| names::label(word).is_some());
        return label == SecretName::Password && form == Form::Literal && !is_caption && !value.contains('\n');
    }
    if is_basic_credentials(value) {
        return true;
    }
    if form != Form::Literal && is_expression(value) {
        return false;
    }
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    let has_letter = value.bytes().any(|byte| byte.is_ascii_alphabetic());
    let is_generated = looks_generated(value);
    match (label, form) {
        (SecretName::Hint | SecretName::Cookie, _) => {
            is_generated && !is_hash_or_uuid(value) && !value.contains([':', ','])
        }
        (_, Form::Literal) if is_variable_name(value) => false,
        (SecretName::Password, Form::Literal) => true,
        (SecretName::Password, Form::MaybeCode) => {
            let is_name = is_identifier(value)
                && (!has_digit
                    || value.contains('_') && !value.ends_with(char::is_numeric)
                    || is_name_of_secret_or_type(value));
            is_generated || !is_name && value.is_ascii() && (has_letter || value.len() > MIN_PASSWORD)
        }
        (SecretName::Password, Form::MaybeProse) => {
            let is_term = value.contains(['-', '/', '_']) || value.len() < 7 || is_name_of_secret_or_type(value);
            is_generated || has_digit && has_letter && !is_term
        }
        (SecretName::Token, Form::Literal) => {
            let is_long_phrase = value.len() >= 16 && value.is_ascii() && !value.contains(['_', '.', ':']);
            is_generated || value.len() >= MIN_TOKEN && (has_digit && has_letter || is_long_phrase)
        }
        (SecretName::Token, Form::MaybeCode) => {
            let is_odd =
                value.len() >= 12 && (has_digit && has_letter || has_odd_marks(value)) && !is_identifier(value);
            is_generated || is_odd || is_unlike_a_name(value)
        }
        (SecretName::Token, Form::MaybeProse) => is_generated,
    }
}

/// The length of the `Bearer ` before a header's token, or 0.
pub fn scheme_length(value: &str) -> usize {
    let begins = |scheme: &&&str| value.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme));
    SCHEMES.iter().find(begins).map_or(0, |scheme| scheme.len())
}

/// Stands for a secret that is elsewhere: `$KEY`, `{{ key }}`, `<key>`, `%s`, `****` or `your-key`.
pub fn is_reference(value: &str) -> bool {
    let is_enclosed = |open, close| value.starts_with(open) && value.ends_with(close);
    let is_variable = value.strip_prefix(['$', '%']).is_some_and(|name| {
        let name = name.trim_start_matches("env:").trim_end_matches('%');
        name.len() == 1
            || is_identifier(&name.replace('.', "_")) && (names::is_upper_case(name) || !looks_generated(name))
    });
    let is_example = value.get(..5).is_some_and(|start| matches!(&*start.to_ascii_lowercase(), "your-" | "your_"));
    is_variable
        || is_example
        || value.contains(PLACEHOLDER)
        || ["${", "$(", "{{", "#{", "%("].iter().any(|mark| value.contains(mark))
        || is_enclosed('<', '>')
        || is_enclosed('{', '}') && !looks_generated(value) && !is_unlike_a_name(&value[1..value.len() - 1])
        || is_enclosed('[', ']')
        || value.ends_with("...")
        || value.chars().all(|c| matches!(c, '*' | 'x' | 'X' | '.' | '-' | '•' | '?'))
}

/// Has a run of letters and digits that does not read as words.
/// `Uint8Array` and `sha256sum` change from one to the other twice; a random run does so every few characters.
pub fn looks_generated(value: &str) -> bool {
    let is_random = |run: &str| {
        let (mut digit_changes, mut case_changes) = (0, 0);
        for pair in run.as_bytes().windows(2) {
            digit_changes += usize::from(pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
            case_changes += usize::from(pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
        }
        let digits = run.bytes().filter(u8::is_ascii_digit).count();
        let longest_word = if run.len() < LONG_RUN { 3 } else { 4 };
        let is_dense = (digit_changes + case_changes) * longest_word >= run.len() && case_changes >= 3;
        let is_long = run.len() >= 16 && digits >= 6 && digits < run.len();
        let is_shouted = run.len() >= LONG_RUN && digits > 0 && digits < run.len() && names::is_upper_case(run);
        run.len() >= MIN_TOKEN && (digit_changes >= 3 || is_dense && run.len() >= 12 || is_long || is_shouted)
    };
    is_uuid(value) || value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
}

/// `user:password` in base64, which may be too short to look random.
fn is_basic_credentials(value: &str) -> bool {
    BASE64_STANDARD.decode(value).is_ok_and(|plain| plain.contains(&b':') && plain.iter().all(u8::is_ascii_graphic))
}

fn is_uuid(value: &str) -> bool {
    value.len() == 36 && value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

fn is_hash_or_uuid(value: &str) -> bool {
    is_uuid(value) || value.trim_start_matches("0x").bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A password may begin with `@` or `~`, or end in `.abc`, and base64 may begin with a slash.
fn is_file(value: &str) -> bool {
    if !value.contains(['/', '\\']) {
        return value.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension));
    }
    let is_plain = |part: &str| part.len() > 2 && part.bytes().all(|byte| byte.is_ascii_lowercase());
    is_path(value) && (!looks_generated(value) || value.split('/').any(is_plain))
}

/// One word that no programmer would name a variable or a type, such as `abcd1234` or `myTOPKEY7`.
fn is_unlike_a_name(value: &str) -> bool {
    let bytes = value.as_bytes();
    let is_word = bytes.len() >= MIN_TOKEN && bytes.iter().all(u8::is_ascii_alphanumeric);
    let ends_in_number = bytes.iter().rev().take_while(|byte| byte.is_ascii_digit()).count() >= 4;
    let has_capitals = bytes.windows(6).any(|run| run.iter().all(u8::is_ascii_uppercase));
    let is_mixed = bytes.iter().any(u8::is_ascii_digit) && bytes.iter().any(u8::is_ascii_alphabetic);
    is_word && is_mixed && (ends_in_number || has_capitals)
}

/// Has marks where an expression has none.
fn has_odd_marks(value: &str) -> bool {
    let goes_on_after_bracket = |pair: &[u8]| matches!(pair[0], b')' | b']') && pair[1].is_ascii_alphanumeric();
    value.contains(['#', '^', '%', '@', '~']) || value.as_bytes().windows(2).any(goes_on_after_bracket)
}

/// Letters alone, and not like the name of a type (`Secret`), a constant, or a variable (`userInput`).
pub fn is_plain_word(value: &str) -> bool {
    let bytes = value.as_bytes();
    let has_capitalised_word = bytes.windows(2).enumerate().any(|(at, pair)| {
        pair[0].is_ascii_uppercase() && pair[1].is_ascii_lowercase() && (at == 0 || bytes[at - 1].is_ascii_lowercase())
    });
    bytes.iter().all(u8::is_ascii_alphabetic) && !names::is_upper_case(value) && !has_capitalised_word
}

fn is_identifier(value: &str) -> bool {
    !value.starts_with(|c: char| c.is_ascii_digit())
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Such as `OPENAI_API_KEY` or `access_token`, where a setting names the place of the secret.
fn is_variable_name(value: &str) -> bool {
    let is_snake_case = value.contains('_') && value.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    is_snake_case && (names::is_upper_case(value) || value.split('_').count() == 2 && names::label(value).is_some())
}

/// Such as `password2` or `Uint8Array`.
fn is_name_of_secret_or_type(value: &str) -> bool {
    let is_numbered_name =
        !value.ends_with("123") && value.starts_with(char::is_lowercase) && names::label(value).is_some();
    is_numbered_name
        || value.starts_with('_')
        || ["Array", "String", "Str", "Key", "Bytes"].iter().any(|ending| value.ends_with(ending))
}

/// Begins like `0x04`, `next(it`, `self.token`, `Option<String>`, `&str` or `[1,`.
fn is_expression(value: &str) -> bool {
    let operand = value.trim_start_matches(['&', '*', '!', '@', ':', '-', '$']);
    let rest = operand.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let head = &operand[..operand.len() - rest.len()];
    let is_number = head.starts_with("0x") && head.len() <= 10
        || ["i32", "u32", "i64", "u64"]
            .iter()
            .any(|suffix| head.strip_suffix(suffix).is_some_and(|digits| digits.parse::<u64>().is_ok()));
    if is_number || rest.starts_with(".#") {
        return true;
    }
    if looks_generated(head) || has_odd_marks(rest) {
        return false;
    }
    let is_member = [".", "?.", "!.", "::", "->"].iter().any(|mark| rest.starts_with(mark)) && !looks_generated(rest);
    let is_marked_name = matches!(rest, "" | "?" | "!") && !head.bytes().any(|byte| byte.is_ascii_digit());
    is_member
        || is_marked_name
        || rest.starts_with(['(', '[', '<', '{', '|'])
        || rest.starts_with("!(")
        || rest.starts_with("![")
}
