//! The floor: a thread for each direction, which reads and writes and looks at nothing.

use crate::process::unbuffered;
use std::io::{Read, Write, stdin, stdout};
use std::process::{Command, Stdio};

pub fn run(command: &[String]) {
    let mut agent =
        Command::new(&command[0]).args(&command[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let to_agent = agent.stdin.take().unwrap();
    std::thread::spawn(|| pass_on(unbuffered(stdin()), to_agent));
    pass_on(agent.stdout.take().unwrap(), unbuffered(stdout()));
    agent.wait().unwrap();
}

/// Not `io::copy`, which would splice: a wrapper has to see the bytes.
fn pass_on(mut from: impl Read, mut to: impl Write) {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        to.write_all(&buffer[..length]).unwrap();
    }
}
