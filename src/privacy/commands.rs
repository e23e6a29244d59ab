//! Secrets in a command's words. A short flag such as `-p` holds a password only for certain programs.

use super::names::{self, SecretName};
use super::search::{ends_between_words, run_end};
use super::urls;
use super::values::{self, Form};
use std::ops::Range;

pub struct Program {
    /// How its name begins.
    pub name: &'static str,
    flags: &'static [&'static str],
    takes: Takes,
}

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Password,
    /// `-pVALUE`. After `-p` alone comes something else, such as a database's name.
    JoinedPassword,
    UserAndPassword,
    Cookies,
}

pub const PROGRAMS: &[Program] = &[
    Program { name: "curl", flags: &["-u", "-U", "--user", "--proxy-user"], takes: Takes::UserAndPassword },
    Program { name: "mysql", flags: &["-p"], takes: Takes::JoinedPassword },
    Program { name: "mariadb", flags: &["-p"], takes: Takes::JoinedPassword },
    Program { name: "sshpass", flags: &["-p"], takes: Takes::Password },
    // `docker login`, `az login`, `helm registry login` and the like.
    Program { name: "login", flags: &["-p"], takes: Takes::Password },
    Program { name: "mongo", flags: &["-p"], takes: Takes::Password },
    Program { name: "redis-cli", flags: &["-a"], takes: Takes::Password },
    Program { name: "sqlcmd", flags: &["-P"], takes: Takes::Password },
    Program { name: "ldap", flags: &["-w"], takes: Takes::Password },
    Program { name: "zip", flags: &["-P"], takes: Takes::Password },
    Program { name: "unzip", flags: &["-P"], takes: Takes::Password },
];

/// Reads a command one word at a time.
#[derive(Default)]
pub struct Command {
    program: Option<&'static Program>,
    expected: Option<Expected>,
}

/// What the last word, a flag, said of the next.
enum Expected {
    OfProgram(Takes),
    Named(SecretName),
}

impl Command {
    pub fn secret_in(&mut self, word: &str) -> Option<Range<usize>> {
        match self.expected.take().filter(|_| !word.starts_with('-')) {
            Some(Expected::OfProgram(takes)) => return self.argument(takes, word, 0),
            Some(Expected::Named(label)) => {
                return values::is_secret(label, Form::Literal, word).then_some(0..word.len());
            }
            None => {}
        }
        if !word.starts_with('-') {
            let file_name = word.rsplit('/').next().unwrap_or(word);
            let is_named = |program: &&Program| {
                file_name
                    .strip_prefix(program.name)
                    .is_some_and(|end| end.bytes().all(|byte| byte.is_ascii_lowercase()))
            };
            self.program = PROGRAMS.iter().find(is_named).or(self.program);
            return None;
        }
        if let Some(program) = self.program {
            if program.name == "curl"
                && let Some(takes) = joined_curl_flags(word)
            {
                self.expected = Some(Expected::OfProgram(takes));
                return None;
            }
            for flag in program.flags {
                match word.strip_prefix(flag) {
                    Some("") if program.takes != Takes::JoinedPassword => {
                        self.expected = Some(Expected::OfProgram(program.takes));
                        return None;
                    }
                    Some(rest) if rest.starts_with('=') => return self.argument(program.takes, word, flag.len() + 1),
                    Some(_) if !flag.starts_with("--") => return self.argument(program.takes, word, flag.len()),
                    _ => {}
                }
            }
        }
        self.expected = names::label(word).filter(|_| !word.contains(['=', ' '])).map(Expected::Named);
        None
    }

    fn argument(&mut self, takes: Takes, word: &str, start: usize) -> Option<Range<usize>> {
        let unquoted = word[start..].trim_start_matches(['"', '\'', '\\']);
        let start = word.len() - unquoted.len();
        let value = unquoted.trim_end_matches(['"', '\'', '\\']);
        if takes == Takes::Cookies {
            return values::is_secret(SecretName::Cookie, Form::Literal, value).then_some(start..start + value.len());
        }
        if takes == Takes::UserAndPassword {
            return urls::secret_of_user(value).map(|secret| start + secret.start..start + secret.end);
        }
        // In `sshpass -p PASSWORD ssh -p 22` the second flag is another program's.
        self.program = None;
        // In `docker run --name mysql -p3306:3306` it is a port.
        let is_ports = value.contains(':') && value.bytes().all(|byte| byte.is_ascii_digit() || b":.".contains(&byte));
        (!value.is_empty() && !is_ports && !values::is_reference(value)).then_some(start..start + value.len())
    }
}

/// What the last of several short flags takes, as in `-sSu`.
fn joined_curl_flags(word: &str) -> Option<Takes> {
    match word[1..].trim_start_matches(['s', 'S', 'L', 'f', 'k', 'i', 'I', 'v']) {
        "u" => Some(Takes::UserAndPassword),
        "b" => Some(Takes::Cookies),
        _ => None,
    }
}

/// Reads the shell command at `start`, adds its secrets, and returns where it ends.
pub fn read_command(text: &str, start: usize, secrets: &mut Vec<Range<usize>>) -> usize {
    let bytes = text.as_bytes();
    if !ends_between_words(&bytes[..start]) {
        return start;
    }
    let (mut command, mut at) = (Command::default(), start);
    loop {
        let end = word_end(bytes, at);
        if end == at {
            return at;
        }
        // In prose, what follows a flag with a long name is seldom its value, so `assignments` judges that.
        command.expected.take_if(|expected| matches!(expected, Expected::Named(_)));
        secrets.extend(command.secret_in(&text[at..end]).map(|secret| at + secret.start..at + secret.end));
        at = run_end(text, end, |byte| matches!(byte, b' ' | b'\t'));
        while let Some(continuation) = ["\\\n", "\\\r\n"].iter().find(|mark| text[at..].starts_with(**mark)) {
            at = run_end(text, at + continuation.len(), |byte| matches!(byte, b' ' | b'\t'));
        }
    }
}

fn word_end(bytes: &[u8], start: usize) -> usize {
    /// A quote that is not closed within this was not the start of an argument.
    const MAX_QUOTED: usize = 256;
    let mut at = start;
    while let Some(&byte) = bytes.get(at) {
        let next = bytes.get(at + 1).copied().unwrap_or(b' ');
        match byte {
            b' ' | b'\t' | b'\r' | b'\n' | b'`' => break,
            b';' | b'|' | b'&' if at == start || next == b' ' || next == byte => break,
            b'\\' if matches!(next, b'n' | b'\r' | b'\n') => break,
            b'"' | b'\'' => {
                let opens = at - start <= 2 || bytes[at - 1] == b'=';
                let mut inside = bytes[at + 1..].iter().take(MAX_QUOTED).take_while(|&&inner| inner != b'\n');
                match inside.position(|&inner| inner == byte).filter(|_| opens) {
                    Some(length) => return at + length + 2,
                    None => break,
                }
            }
            _ => at += 1,
        }
    }
    at
}
