//! Tells which carried values are worth remembering. `NODE_ENV=production` is replaced where it is carried,
//! but "production" must survive in later text, and so must a path or a model's name.

const MIN_LENGTH: usize = 8;
const MAX_LENGTH: usize = 4096;

/// Whether a variable, header or flag of this name is likely to hold a credential.
pub fn is_named(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace("author", "");
    let hints = ["key", "token", "secret", "pass", "auth", "ization", "credential", "cookie", "signature"];
    hints.iter().any(|hint| name.contains(hint))
}

/// The parts of a carried value that are worth knowing again in later text.
pub fn parts<'v>(name: &str, value: &'v str) -> Vec<&'v str> {
    let Some((_, address)) = value.split_once("://") else {
        // `Bearer abc` gives `abc`, which may come back without its scheme.
        let last_word = value.rsplit(' ').next().unwrap_or(value);
        let named = is_named(name) || last_word.len() < value.len() && is_named(value);
        return Vec::from_iter(Some(last_word).filter(|word| is_credential(named, word)));
    };
    let (host, rest) = address.split_once(['/', '?']).unwrap_or((address, ""));
    let password = host.rsplit_once('@').map(|(user, _)| ("password", user.rsplit(':').next().unwrap_or(user)));
    let pieces = rest.split(['/', '?', '&', '#']).map(|piece| piece.split_once('=').unwrap_or(("", piece)));
    password
        .into_iter()
        .chain(pieces)
        .filter(|(name, piece)| is_credential(is_named(name), piece))
        .map(|(_, piece)| piece)
        .collect()
}

fn is_credential(named: bool, value: &str) -> bool {
    if !(MIN_LENGTH..=MAX_LENGTH).contains(&value.len()) || value == super::PLACEHOLDER || is_path(value) {
        return false;
    }
    has_mixed_run(value) || named && !is_word(value)
}

/// Has a long run that mixes letters and digits, as no word or version does.
fn has_mixed_run(value: &str) -> bool {
    let mixed = |run: &str| {
        let stem = run.trim_end_matches(|c: char| c.is_ascii_digit());
        let numbered_word = stem.bytes().all(|byte| byte.is_ascii_lowercase());
        run.len() >= MIN_LENGTH && run.bytes().any(|byte| byte.is_ascii_digit()) && !numbered_word
    };
    value.split(|c: char| !c.is_ascii_alphanumeric()).any(mixed)
}

pub fn is_path(value: &str) -> bool {
    let rooted = ["/", "./", "../", "~", "@", "\\\\"].iter().any(|start| value.starts_with(start))
        || value.get(1..3) == Some(":\\");
    let extension = value.rsplit_once('.').map_or("", |(_, end)| end);
    let named_file = (1..=4).contains(&extension.len()) && extension.bytes().all(|byte| byte.is_ascii_lowercase());
    // Base64 may begin with a slash too, but it has no short parts.
    let base64 =
        value.len() >= 32 && value.split('/').skip(1).all(|part| part.len() > 12 && !part.contains(['.', '-', '_']));
    rooted && !base64 || named_file
}

/// A word or two of plain letters, or a short number, such as `disabled`, `oauth-personal` or `10000000`.
fn is_word(value: &str) -> bool {
    let plain = |word: &str| word.len() < 16 && word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    value.split(['-', '_']).count() <= 2 && value.split(['-', '_']).all(plain) || value.parse::<u32>().is_ok()
}
