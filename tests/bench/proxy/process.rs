//! What Linux tells of a wrapper and can do to it. Figures cover all its threads, and not the agent.

use std::fs::{self, File};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

pub struct Process(pub Child);

pub struct Usage {
    pub cpu_ms: f64,
    pub peak_rss_kib: f64,
    pub exit_ms: f64,
}

impl Process {
    pub fn rss_kib(&self) -> f64 {
        status(&self.folder(), "VmRSS:").unwrap()
    }

    /// Nothing once it has ended.
    pub fn peak_rss_kib(&self) -> Option<f64> {
        status(&self.folder(), "VmHWM:")
    }

    /// How often its threads have gone to sleep, which they do once for each time that they wake.
    pub fn sleeps(&self) -> f64 {
        self.threads().filter_map(|thread| status(&thread, "voluntary_ctxt_switches:")).sum()
    }

    pub fn limit(&self, resource: u32, bytes: u64) {
        let limit = libc::rlimit { rlim_cur: bytes as _, rlim_max: bytes as _ };
        // SAFETY: the limit is valid, and the old one is not asked for.
        assert_eq!(unsafe { libc::prlimit(self.0.id() as _, resource as _, &limit, null_mut()) }, 0);
    }

    /// Stops one thread for good, as a system call that never returns would. A wrapper may have none by this name.
    pub fn freeze_thread(&self, name: &str) {
        let named = |thread: &PathBuf| fs::read_to_string(thread.join("comm")).is_ok_and(|own| own.trim() == name);
        let Some(thread) = self.threads().find(named) else { return };
        let id = status(&thread, "Pid:").unwrap() as libc::pid_t;
        let (frozen, done) = std::sync::mpsc::channel();
        // SAFETY: plain system calls on a thread of our own child.
        std::thread::spawn(move || unsafe {
            let ask = |request| libc::ptrace(request, id, 0usize, 0usize) == 0;
            frozen.send(ask(libc::PTRACE_SEIZE) && ask(libc::PTRACE_INTERRUPT)).unwrap();
            // The process cannot end until its tracer has seen this thread go.
            while libc::waitpid(id, null_mut(), libc::__WALL) == id {}
        });
        assert!(done.recv().unwrap(), "this system does not allow ptrace");
    }

    pub fn wait(mut self) -> Usage {
        let (began, mut peak_rss_kib) = (Instant::now(), 0.0);
        // The last export may set the peak, and the figure is gone once the process is.
        while let Some(peak) = self.peak_rss_kib() {
            peak_rss_kib = peak;
            std::thread::sleep(Duration::from_millis(1));
        }
        let usage = Usage { cpu_ms: self.cpu_ms(), peak_rss_kib, exit_ms: began.elapsed().as_secs_f64() * 1e3 };
        assert!(self.0.wait().unwrap().success(), "the wrapper failed");
        usage
    }

    pub fn cpu_ms(&self) -> f64 {
        // SAFETY: each call fills in one value, for which all zeros is valid.
        unsafe {
            let (mut clock, mut time) = std::mem::zeroed();
            assert_eq!(libc::clock_getcpuclockid(self.0.id() as _, &mut clock), 0);
            assert_eq!(libc::clock_gettime(clock, &mut time), 0);
            time.tv_sec as f64 * 1e3 + time.tv_nsec as f64 / 1e6
        }
    }

    fn threads(&self) -> impl Iterator<Item = PathBuf> {
        fs::read_dir(self.folder().join("task")).unwrap().map(|thread| thread.unwrap().path())
    }

    fn folder(&self) -> PathBuf {
        format!("/proc/{}", self.0.id()).into()
    }
}

fn status(folder: &Path, name: &str) -> Option<f64> {
    let status = fs::read_to_string(folder.join("status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

pub fn own_path() -> String {
    std::env::current_exe().unwrap().to_str().unwrap().to_owned()
}

pub fn unbuffered(stream: impl AsFd) -> File {
    stream.as_fd().try_clone_to_owned().unwrap().into()
}
