//! A bug in observation must not end the process. Release builds abort on a panic, to be small, but only
//! once the panic hook has returned. So for a thread that carries no traffic, ours never does.

use super::queue::Queue;
use super::{forward, observer};
use crate::log;
use std::sync::Arc;
use std::thread;

pub fn contain(queue: Arc<Queue>) {
    let fatal = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let current = thread::current();
        let name = current.name().unwrap_or_default();
        if name == "main" || name == forward::THREAD {
            return fatal(panic);
        }
        // The default hook writes to stderr itself, which may block.
        log::say(&format!("a bug stopped observation; the agent is unaffected: {panic}"));
        if name == observer::THREAD {
            queue.observer_has_gone();
        }
        loop {
            thread::park();
        }
    }));
}
