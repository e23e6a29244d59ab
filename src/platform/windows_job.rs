//! A job object, by which Windows ends the agent when the proxy is killed.

use std::ffi::c_void;
use std::ptr::null;

type Handle = *mut c_void;

const EXTENDED_LIMIT_INFORMATION: i32 = 9;
const LIMIT_BREAKAWAY_OK: u32 = 0x800;
const LIMIT_KILL_ON_JOB_CLOSE: u32 = 0x2000;

/// `JOBOBJECT_BASIC_LIMIT_INFORMATION`
#[repr(C)]
#[derive(Default)]
struct BasicLimits {
    user_time_limits: [i64; 2],
    flags: u32,
    working_set_sizes: [usize; 2],
    active_process_limit: u32,
    affinity: usize,
    priority_class: u32,
    scheduling_class: u32,
}

/// `JOBOBJECT_EXTENDED_LIMIT_INFORMATION`
#[repr(C)]
#[derive(Default)]
struct ExtendedLimits {
    basic: BasicLimits,
    io_counters: [u64; 6],
    memory_sizes: [usize; 4],
}

#[link(name = "kernel32")]
unsafe extern "system" {
    fn CreateJobObjectW(attributes: *const c_void, name: *const u16) -> Handle;
    fn SetInformationJobObject(job: Handle, class: i32, information: *const c_void, size: u32) -> i32;
    fn AssignProcessToJobObject(job: Handle, process: Handle) -> i32;
    fn GetCurrentProcess() -> Handle;
}

/// Puts this process in a job that later children join at birth, so that the agent behind a `.cmd` shim is in it too.
/// The job's only handle closes when we exit, and that ends them. If Windows refuses, the agent runs all the same.
pub fn end_children_with_us() {
    let mut limits = ExtendedLimits::default();
    limits.basic.flags = LIMIT_KILL_ON_JOB_CLOSE | LIMIT_BREAKAWAY_OK;
    let size = size_of::<ExtendedLimits>() as u32;
    // SAFETY: null attributes and name are allowed, and `limits` outlives the call that is given its size.
    unsafe {
        let job = CreateJobObjectW(null(), null());
        let information = (&raw const limits).cast();
        if !job.is_null() && SetInformationJobObject(job, EXTENDED_LIMIT_INFORMATION, information, size) != 0 {
            AssignProcessToJobObject(job, GetCurrentProcess());
        }
    }
}
