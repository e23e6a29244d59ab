//! Decides when a folder of tapes is listed again. A listing asks about every file, which costs with thousands of them.

use crate::tape::{self, ListedTape};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

/// A folder counts as changing for this long, since its time may be coarse and a new tape may still be empty.
const CHANGING_FOR: Duration = Duration::from_secs(3);
/// A finished tape that is written to again does not change its folder. Only a listing finds it, after this long for
/// each tape in the folder.
const REST_FOR_A_TAPE: Duration = Duration::from_millis(3);
/// The wait after a listing is at least this many times what the listing took.
const LEAST_REST: u32 = 20;

pub struct FolderWatch<'a> {
    folder: &'a Path,
    /// Changes when a file is added, renamed or removed.
    modified: Option<SystemTime>,
    changing_until: Instant,
    earliest_listing: Instant,
    latest_listing: Instant,
}

impl FolderWatch<'_> {
    pub fn new(folder: &Path) -> FolderWatch<'_> {
        let now = Instant::now();
        FolderWatch { folder, modified: None, changing_until: now, earliest_listing: now, latest_listing: now }
    }

    pub fn list(&mut self) -> io::Result<Vec<ListedTape>> {
        let began = Instant::now();
        let tapes = tape::list_tapes(self.folder);
        let (now, count) = (Instant::now(), tapes.as_ref().map_or(0, Vec::len));
        self.earliest_listing = now + LEAST_REST * (now - began);
        // A change that came just before this listing is looked at once more, however long the rest.
        self.latest_listing = if began < self.changing_until { now } else { now + REST_FOR_A_TAPE * count as u32 };
        tapes
    }

    pub fn is_listing_due(&mut self) -> bool {
        let (now, modified) = (Instant::now(), self.folder.metadata().and_then(|folder| folder.modified()).ok());
        if modified != self.modified {
            (self.modified, self.changing_until, self.latest_listing) = (modified, now + CHANGING_FOR, now);
        }
        now >= self.earliest_listing && now >= self.latest_listing
    }
}
