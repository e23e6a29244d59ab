//! Splits a shell's command line into simple commands and their words.

/// These run the command that follows them.
const PREFIXES: [&str; 9] = ["sudo", "env", "time", "timeout", "nohup", "exec", "then", "do", "else"];

#[derive(Debug, Default)]
pub struct SimpleCommand {
    /// The program comes first.
    pub words: Vec<String>,
    /// The files that its output is redirected to.
    pub outputs: Vec<String>,
}

impl SimpleCommand {
    /// Without its folder.
    pub fn program(&self) -> &str {
        self.words.first().and_then(|word| word.rsplit('/').next()).unwrap_or_default()
    }

    /// The arguments that are not options.
    pub fn operands(&self) -> Vec<&str> {
        self.words.iter().skip(1).map(String::as_str).filter(|it| !it.is_empty() && !it.starts_with('-')).collect()
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }
}

/// A command that is given to `sh -c` is read in its place.
pub fn parse(line: &str) -> Vec<SimpleCommand> {
    let mut commands = Vec::new();
    for mut command in split(line) {
        let is_shell = matches!(command.program(), "sh" | "bash" | "zsh")
            && command.words.get(1).is_some_and(|option| matches!(&**option, "-c" | "-lc"));
        command.words.drain(..if is_shell { 2 } else { 0 });
        if is_shell && command.words.len() == 1 {
            commands.extend(split(&command.words.remove(0)));
        }
        commands.push(command);
    }
    commands.retain(|command| !command.words.is_empty() || !command.outputs.is_empty());
    commands
}

#[derive(Default)]
enum NextWord {
    #[default]
    Argument,
    Output,
    Ignored,
    HeredocMark,
}

#[derive(Default)]
struct Splitter {
    commands: Vec<SimpleCommand>,
    command: SimpleCommand,
    word: String,
    next_word: NextWord,
    heredoc_mark: Option<String>,
}

fn split(line: &str) -> Vec<SimpleCommand> {
    let mut splitter = Splitter::default();
    let mut chars = line.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\'' => splitter.word.extend(chars.by_ref().take_while(|c| *c != '\'')),
            '"' => {
                while let Some(c) = chars.next().filter(|c| *c != '"') {
                    splitter.word.extend(if c == '\\' { chars.next() } else { Some(c) });
                }
            }
            '\\' => splitter.word.extend(chars.next().filter(|c| *c != '\n')),
            '#' if splitter.word.is_empty() => while chars.next_if(|c| *c != '\n').is_some() {},
            '>' | '<' => {
                // The number of a file descriptor.
                if splitter.word.len() == 1 && splitter.word.starts_with(['1', '2']) {
                    splitter.word.clear();
                }
                splitter.end_word();
                splitter.next_word = match (c, chars.next_if(|next| *next == c || *next == '&')) {
                    ('<', Some('<')) if chars.next_if_eq(&'<').is_none() => NextWord::HeredocMark,
                    ('<', _) | (_, Some('&')) => NextWord::Ignored,
                    _ => NextWord::Output,
                };
            }
            ';' | '|' | '&' | '(' | ')' => splitter.end_command(),
            '\n' => {
                splitter.end_command();
                if let Some(mark) = splitter.heredoc_mark.take() {
                    while chars.peek().is_some()
                        && String::from_iter(chars.by_ref().take_while(|c| *c != '\n')).trim() != mark
                    {
                    }
                }
            }
            _ if c.is_whitespace() => splitter.end_word(),
            _ => splitter.word.push(c),
        }
    }
    splitter.end_command();
    splitter.commands
}

impl Splitter {
    fn end_word(&mut self) {
        if self.word.is_empty() {
            return;
        }
        let word = std::mem::take(&mut self.word);
        match std::mem::take(&mut self.next_word) {
            NextWord::Argument if self.command.words.is_empty() && precedes_program(&word) => {}
            NextWord::Argument => self.command.words.push(word),
            NextWord::Output => self.command.outputs.push(word),
            NextWord::HeredocMark => self.heredoc_mark = Some(word.trim_start_matches('-').into()),
            NextWord::Ignored => {}
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.commands.push(std::mem::take(&mut self.command));
    }
}

/// A prefix, a variable's value, or the seconds of a `timeout`.
fn precedes_program(word: &str) -> bool {
    PREFIXES.contains(&word) || word.contains('=') || word.trim_end_matches(['s', 'm']).parse::<u32>().is_ok()
}
