//! Credentials that can be known by their look.

use super::credential::looks_generated;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// The prefix, exactly, and at least this many more token characters.
    Prefixed(usize),
    /// A generated-looking value after a label such as `token=`.
    Labelled,
    UrlPassword,
    PrivateKey,
}

pub const SHAPES: &[(&str, Shape)] = &[
    ("sk-", Shape::Prefixed(20)),
    ("sk_live_", Shape::Prefixed(16)),
    ("sk_test_", Shape::Prefixed(16)),
    ("ghp_", Shape::Prefixed(20)),
    ("gho_", Shape::Prefixed(20)),
    ("ghs_", Shape::Prefixed(20)),
    ("ghu_", Shape::Prefixed(20)),
    ("ghr_", Shape::Prefixed(20)),
    ("github_pat_", Shape::Prefixed(20)),
    ("glpat-", Shape::Prefixed(20)),
    ("xoxb-", Shape::Prefixed(10)),
    ("xoxp-", Shape::Prefixed(10)),
    ("xai-", Shape::Prefixed(40)),
    ("hf_", Shape::Prefixed(30)),
    ("npm_", Shape::Prefixed(36)),
    ("AKIA", Shape::Prefixed(16)),
    ("ASIA", Shape::Prefixed(16)),
    ("AIza", Shape::Prefixed(30)),
    ("ya29.", Shape::Prefixed(20)),
    ("eyJ", Shape::Prefixed(30)),
    ("bearer ", Shape::Labelled),
    (": basic ", Shape::Labelled),
    ("key=", Shape::Labelled),
    ("key: ", Shape::Labelled),
    ("token=", Shape::Labelled),
    ("token: ", Shape::Labelled),
    ("-token ", Shape::Labelled),
    ("-key ", Shape::Labelled),
    ("secret=", Shape::Labelled),
    ("password=", Shape::Labelled),
    ("-password ", Shape::Labelled),
    ("://", Shape::UrlPassword),
    ("PRIVATE KEY-----", Shape::PrivateKey),
];

/// No token is longer; the bound keeps a text full of near misses from taking quadratic time.
const LONGEST: usize = 8192;

/// Where the secret is, given that `sign` was found, in any case, at `found`.
pub fn secret_at(text: &str, found: Range<usize>, sign: &str, shape: Shape) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let run_end = |from: usize, extra: &[u8]| {
        let in_token = |byte: &&u8| byte.is_ascii_alphanumeric() || extra.contains(byte);
        from + bytes[from..].iter().take(LONGEST).take_while(in_token).count()
    };
    match shape {
        Shape::Prefixed(length) => {
            if &text[found.clone()] != sign || !starts_a_word(&bytes[..found.start]) {
                return None;
            }
            let is_jwt = sign == "eyJ";
            let end = run_end(found.end, if is_jwt { b"-_." } else { b"-_" });
            let body = &text[found.end..end];
            // `sk-learn-preprocessing-pipeline` is a name.
            let generated = body.bytes().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
                || body.split(['-', '_']).any(|part| part.len() >= length);
            (body.len() >= length && generated && (!is_jwt || body.contains(".eyJ"))).then_some(found.start..end)
        }
        Shape::Labelled => {
            let start =
                found.end + bytes[found.end..].iter().take(2).take_while(|byte| b"\\\"'".contains(byte)).count();
            let end = run_end(start, b"-_.+/=~");
            (looks_generated(&text[start..end]) && !text[start..end].starts_with(['/', '.', '~'])).then_some(start..end)
        }
        Shape::UrlPassword => {
            let user_end = run_end(found.end, b"-_.%+");
            let end = run_end((user_end + 1).min(bytes.len()), b"-_.%+~!$&*=");
            (bytes.get(user_end) == Some(&b':') && bytes.get(end) == Some(&b'@') && end > user_end + 1)
                .then_some(user_end + 1..end)
        }
        Shape::PrivateKey => {
            let is_header = bytes[found.start.saturating_sub(24)..found.start].windows(6).any(|word| word == b"BEGIN ");
            let end = run_end(found.end, b"+/=\n\r\\ ");
            (is_header && end - found.end > 32).then_some(found.end..end)
        }
    }
}

/// In unparsed JSON a word may follow an escape such as `\n`, which ends in a letter.
fn starts_a_word(before: &[u8]) -> bool {
    !before.last().is_some_and(u8::is_ascii_alphanumeric) || matches!(before, [.., b'\\', _])
}
