//! A terminal for a child's stdin.

use std::ffi::CStr;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;

/// The end that types, and the end that a program reads. Only one test of a crate may call this.
pub fn open_terminal() -> (File, File) {
    // Unlike `openpty`, `open` sets close-on-exec at once, so the children of other tests inherit neither end.
    let open = |path: &str| File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(path).unwrap();
    let keyboard = open("/dev/ptmx");
    let fd = keyboard.as_raw_fd();
    // SAFETY: the descriptor is open, and no other thread calls `ptsname`.
    let name = unsafe {
        assert_eq!((libc::grantpt(fd), libc::unlockpt(fd)), (0, 0));
        CStr::from_ptr(libc::ptsname(fd))
    };
    (keyboard, open(name.to_str().unwrap()))
}
