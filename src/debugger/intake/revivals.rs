//! The connections whose tape someone has sent again, to see a session of it that was deleted.

use parking_lot::Mutex;
use std::collections::BTreeSet;

/// An upload adds to this. The thread that follows the folder takes one out once it has begun to store it again.
static REQUESTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub fn request(connection: &str) {
    REQUESTED.lock().insert(connection.into());
}

pub fn is_requested(connection: &str) -> bool {
    REQUESTED.lock().contains(connection)
}

pub fn forget(connection: &str) {
    REQUESTED.lock().remove(connection);
}
