//! Credentials before the `@` of an address. Those in a query are assignments.

use super::search::{boundary, run_end, up_to};
use super::values::{is_reference, looks_generated};
use std::ops::Range;

/// Go's MySQL driver writes `user:password@tcp(host)`, with no scheme.
pub const SIGNS: &[&str] = &["://", "@tcp("];

const MAX_AUTHORITY: usize = 1024;
const MAX_WITHOUT_SCHEME: usize = 128;
/// A shorter name before the `@` is a user's, however odd.
const MIN_TOKEN: usize = 12;

pub fn credentials_at(text: &str, sign: Range<usize>) -> Option<Range<usize>> {
    let in_authority = |byte: u8| !byte.is_ascii_whitespace() && !b"/\"'`\\".contains(&byte);
    let user_info = if text[sign.clone()].starts_with('@') {
        let earliest = boundary(text, sign.start.saturating_sub(MAX_WITHOUT_SCHEME));
        let length = text[earliest..sign.start].bytes().rev().take_while(|&byte| in_authority(byte)).count();
        sign.start - length..sign.start
    } else {
        let near = up_to(text, sign.end + MAX_AUTHORITY);
        let mut end = run_end(near, sign.end, in_authority);
        // What follows the colon is no port, so it is a password with a slash in it.
        if let Some((_, port)) = text[sign.end..end].split_once(':')
            && port.starts_with(char::is_alphabetic)
            && !port.contains('@')
        {
            end = run_end(near, end, |byte| in_authority(byte) || byte == b'/');
        }
        sign.end..sign.end + text[sign.end..end].rfind('@')?
    };
    let secret = secret_of_user(&text[user_info.clone()])?;
    Some(user_info.start + secret.start..user_info.start + secret.end)
}

/// The secret of `user:password`, `token` or `token:anything`.
pub fn secret_of_user(user_info: &str) -> Option<Range<usize>> {
    let (user, password) = user_info.split_once(':').unwrap_or((user_info, ""));
    // In `host:80?to=a@b` the `@` belongs to the query.
    let after_port = password.trim_start_matches(|c: char| c.is_ascii_digit());
    if user.contains(['?', '#']) || after_port.len() < password.len() && after_port.starts_with(['?', ',']) {
        return None;
    }
    let has_password = !password.is_empty() && !is_reference(password);
    let stands_alone = password.is_empty() || password.starts_with('x') && !looks_generated(password);
    if stands_alone && user.len() >= MIN_TOKEN && looks_generated(user) && !is_reference(user) {
        return Some(0..if has_password { user_info.len() } else { user.len() });
    }
    has_password.then_some(user.len() + 1..user_info.len())
}
