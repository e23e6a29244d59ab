//! What the name of a variable, field, header or flag says about its value.

/// Lower-case signs of such a name. They only decide where to look.
pub const SIGNS: &[&str] = &[
    "pass",
    "pwd",
    "_pw",
    "secret",
    "token",
    "key",
    "auth",
    "bearer",
    "cred",
    "cookie",
    "signature",
    "sig=",
    "_pat",
    "psk",
    "salt",
    "jwt",
    "identified",
];

pub const MAX_NAME: usize = 96;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SecretName {
    /// A person may have chosen the value, so it can look like anything.
    Password,
    /// A machine made the value.
    Token,
    /// The value is a list of `name=value`.
    Cookie,
    /// The name has innocent uses too, as `key` has, so the value must look like a credential.
    Hint,
}

const PASSWORD_ENDINGS: &[&str] =
    &["password", "passwd", "passphrase", "passcode", "secret", "storepass", "keypass", "requirepass", "sshpass"];
const TOKEN_ENDINGS: &[&str] = &[
    "token",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "authkey",
    "authorization",
    "credential",
    "credentials",
];
const TOKEN_WORDS: &[&str] = &["auth", "bearer", "creds", "psk", "jwt"];
const HINT_WORDS: &[&str] = &["key", "keys", "secrets", "tokens", "signature", "sig", "salt", "pat"];
/// Before `key`, these make it a credential.
const SECRET_KINDS: &[&str] = &[
    "api",
    "secret",
    "access",
    "private",
    "auth",
    "signing",
    "encryption",
    "master",
    "license",
    "account",
    "client",
    "app",
    "shared",
    "subscription",
    "service",
    "admin",
    "role",
];
/// Before `key` or `token`, these make it no credential.
const OPEN_KINDS: &[&str] = &[
    "public",
    "pub",
    "publishable",
    "host",
    "cache",
    "idempotency",
    "primary",
    "foreign",
    "sort",
    "partition",
    "object",
    "row",
    "page",
    "next",
    "continuation",
    "progress",
    "cancellation",
    "sync",
    "thought",
    "no",
    "ask",
];
/// Before `pass`, these make it a password.
const ACCOUNTS: &[&str] = &["db", "database", "mysql", "redis", "smtp", "mail", "ftp", "user", "admin", "root", "auth"];
/// A name that ends so is about a secret, and does not hold it.
const ABOUT: &[&str] = &[
    "id",
    "ids",
    "file",
    "path",
    "dir",
    "name",
    "url",
    "uri",
    "endpoint",
    "hash",
    "digest",
    "sha",
    "checksum",
    "type",
    "hint",
    "count",
    "arn",
    "ref",
    "version",
    "fingerprint",
    "algorithm",
    "method",
    "prefix",
    "pattern",
    "address",
];
/// A name means the same without these at its end.
const IDLE_ENDINGS: &[&str] = &["base", "value", "data", "string", "prod", "dev", "old", "new", "hex"];

pub fn label(name: &str) -> Option<SecretName> {
    if name.len() > MAX_NAME {
        return None;
    }
    let spaced = spaced(name);
    let mut words = Vec::from_iter(spaced.split_ascii_whitespace());
    while words.last().is_some_and(|word| IDLE_ENDINGS.contains(word)) {
        words.pop();
    }
    let (&last, before) = words.split_last()?;
    let kind = before.last().copied().unwrap_or_default();
    if ABOUT.contains(&last) || OPEN_KINDS.contains(&kind) {
        return None;
    }
    match last {
        // `render_pass` is no password, but `DB_PASS`, `smtp_pass` and `--pass` are.
        "pass" | "pw" if is_upper_case(name) || name.starts_with('-') || ACCOUNTS.contains(&kind) => {
            Some(SecretName::Password)
        }
        "key" if SECRET_KINDS.contains(&kind) || is_upper_case(name) && !kind.is_empty() => Some(SecretName::Token),
        _ => label_of_word(last).or_else(|| {
            let is_secret = |word: &&str| label_of_word(word).is_some_and(|label| label != SecretName::Hint);
            let is_api_key = before.windows(2).any(|pair| pair[1] == "key" && SECRET_KINDS.contains(&pair[0]));
            (before.iter().any(is_secret) || is_api_key).then_some(SecretName::Hint)
        }),
    }
}

fn label_of_word(word: &str) -> Option<SecretName> {
    let ends_with_one_of = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    if ends_with_one_of(PASSWORD_ENDINGS) || matches!(word, "pwd" | "identified") {
        Some(SecretName::Password)
    } else if ends_with_one_of(TOKEN_ENDINGS) || TOKEN_WORDS.contains(&word) || matches!(word, "pass" | "pw") {
        Some(SecretName::Token)
    } else if matches!(word, "cookie" | "cookies") {
        Some(SecretName::Cookie)
    } else {
        HINT_WORDS.contains(&word).then_some(SecretName::Hint)
    }
}

/// As the names of environment variables are.
pub fn is_upper_case(name: &str) -> bool {
    !name.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// `db.rootPassword_2` gives `db root password`, with some more spaces.
fn spaced(name: &str) -> String {
    let mut spaced = String::with_capacity(name.len() + 8);
    let mut after_lower_case = false;
    for letter in name.chars() {
        if after_lower_case && letter.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_ascii_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
        after_lower_case = letter.is_ascii_lowercase();
    }
    spaced
}
