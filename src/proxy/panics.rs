//! A bug in observation must not end the process. The `small` profile aborts on a panic and the others unwind, but
//! either begins only once the panic hook has returned. For a thread that carries no traffic ours never returns, so
//! every build survives in the same way.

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
