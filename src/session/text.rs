//! Figures and recorded text as a person reads them.

use crate::acp::{Cost, first_chars};
use crate::wire::{Json, Micros, millis};

const LINE_CHARS: usize = 200;

pub fn duration(micros: Micros) -> String {
    let seconds = (micros + 500_000) / 1_000_000;
    match micros {
        ..999_500 => format!("{} ms", millis(micros)),
        999_500..59_950_000 => format!("{:.1} s", micros as f64 / 1e6),
        59_950_000..3_599_500_000 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        _ => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// With commas between thousands.
pub fn number(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", self::number(number / 1000), number % 1000),
    }
}

/// "1 turn", "2 turns".
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", self::number(number), if number == 1 { "" } else { "s" })
}

pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.0}%", 100.0 * part as f64 / whole.max(1) as f64)
}

pub fn money(cost: &Cost) -> String {
    let decimals = match cost.amount {
        1.0.. => 2,
        // A tiny amount keeps its first digit, so that it does not read as free.
        amount if amount > 0.0 => (-amount.log10().floor()).clamp(4.0, 9.0) as usize,
        _ => 4,
    };
    let amount = format!("{:.decimals$}", cost.amount);
    match cost.currency.as_deref() {
        Some("USD") => format!("${amount}"),
        Some(currency) => format!("{amount} {currency}"),
        None => amount,
    }
}

/// Dollars that we worked out, marked as such.
pub fn estimated_money(dollars: f64) -> String {
    format!("{} (estimated)", money(&Cost::dollars(dollars)))
}

/// "a", "a and b", "a, b and c".
pub fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items = Vec::from_iter(items);
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// The start of `text` on one line.
pub fn one_line(text: &str) -> String {
    let text = text.trim();
    let start = first_chars(text, LINE_CHARS);
    let mut line =
        if is_one_plain_line(start) { start.to_owned() } else { Vec::from_iter(start.split_whitespace()).join(" ") };
    line.extend((start.len() < text.len()).then_some('…'));
    line
}

/// ASCII words with one space between them, as most titles are.
fn is_one_plain_line(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && !text.ends_with(' ') && !text.contains("  ")
}

/// `text` with the session's folder taken off the paths in it.
pub fn relative(text: &str, folder: Option<&str>) -> String {
    let Some(folder) = folder.map(|folder| folder.trim_end_matches(['/', '\\'])) else {
        return text.to_owned();
    };
    if folder.is_empty() || text.len() <= folder.len() || !text.contains(folder) {
        return text.to_owned();
    }
    let (mut shortened, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices(folder) {
        let starts_path = !text[..at].ends_with(|c: char| c.is_alphanumeric() || "/\\._-".contains(c));
        if at >= done && starts_path && text[at + folder.len()..].starts_with(['/', '\\']) {
            shortened += &text[done..at];
            done = at + folder.len() + 1;
        }
    }
    shortened + &text[done..]
}

/// The line of a failed call's output that most likely says why: the last that speaks of an error, or else the last.
pub fn last_words(output: &str) -> String {
    // Agents wrap output in fences, and some in a form with fields such as "Error: (none)".
    let is_wrapping = |line: &str| {
        line.is_empty()
            || line.ends_with("(none)")
            || ["```", "Exit Code:", "Process Group"].iter().any(|it| line.starts_with(it))
    };
    let lines = || output.lines().rev().map(str::trim).filter(|line| !is_wrapping(line));
    lines().take(200).find(|line| speaks_of_error(line)).or_else(|| lines().next()).unwrap_or_default().into()
}

/// The words of `text` that could be paths.
pub fn path_words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let is_part_of_path = |c: char| c.is_alphanumeric() || "/\\._-~@+".contains(c);
    text.split(move |c| !is_part_of_path(c)).map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty())
}

/// The last words of `text` that have a file's extension, each once.
pub fn file_names(text: &str, most: usize) -> Vec<String> {
    let is_extension = |it: &str| it.len() <= 4 && it.starts_with(|c: char| c.is_ascii_lowercase());
    let is_file =
        |word: &&str| word.len() <= LINE_CHARS && word.rsplit_once('.').is_some_and(|(_, it)| is_extension(it));
    let mut names: Vec<String> = Vec::new();
    for word in path_words(text).rev().filter(is_file) {
        if names.len() == most {
            break;
        }
        names.extend(names.iter().all(|known| known != word).then(|| word.into()));
    }
    names
}

/// Some agents pass on their model's error as the JSON that it came in.
pub fn error_in_json(error: &str) -> String {
    Json::parse(error)
        .and_then(|json| json.get("error").get("message").str())
        .map_or_else(|| error.into(), String::from)
}

pub fn speaks_of_error(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    ["error", "fail", "fatal", "denied", "not found", "no such", "cannot", "panic"]
        .iter()
        .any(|word| line.contains(word))
}

/// Quoted for a POSIX shell, where it needs to be.
pub fn shell_word(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+:".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
