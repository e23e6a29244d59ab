//! A line for each tape. Only the start of each is read.

use crate::cli::Stop;
use crate::cli::commands::tape_turns::TapeTurns;
use crate::cli::commands::terminal::{Ink, Screen, fit, print};
use crate::log::printable;
use crate::session::text::number;
use crate::tape::ListedTape;
use std::path::Path;

const RECORDS_READ: usize = 200;

pub fn print_all(folder: &Path, tapes: &[ListedTape]) -> Result<(), Stop> {
    let terminal = Screen::of_stdout();
    print(&format!("{}\n", terminal.paint(Ink::Dim, &printable(&folder.display().to_string()))))?;
    for tape in tapes {
        let name = printable(&tape.path.file_name().unwrap_or_default().to_string_lossy());
        let about = describe(&tape.path).unwrap_or_else(|_| "not a tape that can be read".into());
        let rest = format!("{:>7} KiB  {about}", number(tape.bytes.div_ceil(1024)));
        // The name stays whole, since it is what the user will copy.
        print(&format!("{name}  {}\n", fit(&rest, terminal.width.saturating_sub(name.len() + 2))))?;
    }
    Ok(())
}

fn describe(path: &Path) -> Result<String, Stop> {
    let (mut tape, mut prompt) = (TapeTurns::open(path)?, None);
    for _ in 0..RECORDS_READ {
        if prompt.is_some() || !tape.read_record()? {
            break;
        }
        prompt = tape.collector().at_work().filter(|step| step.is_turn()).map(|turn| format!("“{}”", turn.title));
    }
    // A session that was loaded has its title before any prompt.
    let title = tape.collector().title.clone();
    let agent = tape.collector().peers.agent.name.clone().or(tape.reader.header.command.first().cloned());
    let agent = agent.map(|name| name.rsplit('/').next().unwrap_or_default().to_owned());
    Ok(Vec::from_iter([tape.live.then(|| "live".into()), agent, title, prompt].into_iter().flatten()).join(" · "))
}
