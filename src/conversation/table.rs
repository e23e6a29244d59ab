//! The bounded tables of a conversation.

use super::{StepHeader, StepId};
use siphasher::sip::SipHasher13;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::hash::{BuildHasherDefault, Hasher};

pub const CAPACITY: usize = 10_000;

/// Stands for a name of any length. 64 bits make a clash among 10,000 names too rare to handle.
pub fn key(scope: u64, name: &str) -> u64 {
    let mut hasher = SipHasher13::new();
    hasher.write_u64(scope);
    hasher.write(name.as_bytes());
    hasher.finish()
}

pub struct OpenStep<T> {
    pub step: StepHeader,
    pub detail: T,
    /// What messages call this step.
    pub key: u64,
    pub session: Option<u64>,
}

/// Open steps of one kind, found by id, key or session, the oldest first.
pub struct Table<T> {
    open: BTreeMap<StepId, Box<OpenStep<T>>>,
    index: Index,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Table { open: BTreeMap::new(), index: Index::default() }
    }
}

impl<T> Table<T> {
    /// Returns the oldest step if that had to make room.
    #[must_use]
    pub fn insert(&mut self, open: Box<OpenStep<T>>) -> Option<Box<OpenStep<T>>> {
        self.index.insert(open.step.id, open.key, open.session);
        self.open.insert(open.step.id, open);
        if self.open.len() > CAPACITY { self.take_oldest() } else { None }
    }

    pub fn find(&self, key: u64) -> Option<StepId> {
        listed(&self.index.by_key, key).next()
    }

    pub fn first_in(&self, session: u64) -> Option<StepId> {
        listed(&self.index.by_session, session).next()
    }

    pub fn all_in(&self, session: u64) -> Vec<StepId> {
        listed(&self.index.by_session, session).collect()
    }

    pub fn get(&self, id: StepId) -> Option<&OpenStep<T>> {
        self.open.get(&id).map(|open| &**open)
    }

    pub fn get_mut(&mut self, id: StepId) -> Option<&mut OpenStep<T>> {
        self.open.get_mut(&id).map(|open| &mut **open)
    }

    pub fn named(&mut self, key: u64) -> Option<&mut OpenStep<T>> {
        self.get_mut(self.find(key)?)
    }

    pub fn take(&mut self, id: StepId) -> Option<Box<OpenStep<T>>> {
        let open = self.open.remove(&id)?;
        self.index.remove(id, open.key, open.session);
        Some(open)
    }

    pub fn take_oldest(&mut self) -> Option<Box<OpenStep<T>>> {
        self.take(*self.open.first_key_value()?.0)
    }

    pub fn take_first_in(&mut self, session: u64) -> Option<Box<OpenStep<T>>> {
        self.take(self.first_in(session)?)
    }

    pub fn take_where(&mut self, wanted: fn(&StepHeader) -> bool) -> Vec<Box<OpenStep<T>>> {
        let ids: Vec<StepId> = self.open.values().filter(|open| wanted(&open.step)).map(|open| open.step.id).collect();
        ids.into_iter().filter_map(|id| self.take(id)).collect()
    }

    /// Stops a step from being found by its key.
    pub fn unname(&mut self, id: StepId) {
        if let Some(open) = self.open.get(&id) {
            self.index.by_key.remove(&(open.key, id));
        }
    }
}

#[derive(Default)]
struct Index {
    by_key: BTreeSet<(u64, StepId)>,
    by_session: BTreeSet<(u64, StepId)>,
}

impl Index {
    fn insert(&mut self, id: StepId, key: u64, session: Option<u64>) {
        self.by_key.insert((key, id));
        self.by_session.extend(session.map(|session| (session, id)));
    }

    fn remove(&mut self, id: StepId, key: u64, session: Option<u64>) {
        self.by_key.remove(&(key, id));
        if let Some(session) = session {
            self.by_session.remove(&(session, id));
        }
    }
}

fn listed(index: &BTreeSet<(u64, StepId)>, key: u64) -> impl Iterator<Item = StepId> {
    index.range((key, StepId(0))..).take_while(move |(own, _)| *own == key).map(|(_, id)| *id)
}

/// A `key` is a hash already, so it serves as its own.
#[derive(Default)]
struct KeyHasher(u64);

impl Hasher for KeyHasher {
    fn write(&mut self, _: &[u8]) {
        unreachable!("a key is a u64");
    }

    fn write_u64(&mut self, key: u64) {
        self.0 = key;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// Remembers the last `CAPACITY` keys, and forgets the oldest.
pub struct Recent<V> {
    values: HashMap<u64, V, BuildHasherDefault<KeyHasher>>,
    order: VecDeque<u64>,
}

impl<V> Default for Recent<V> {
    fn default() -> Self {
        Recent { values: Default::default(), order: VecDeque::new() }
    }
}

impl<V> Recent<V> {
    /// Returns what had to be forgotten.
    pub fn insert(&mut self, key: u64, value: V) -> Option<V> {
        if self.values.insert(key, value).is_none() {
            self.order.push_back(key);
        }
        if self.order.len() > CAPACITY { self.values.remove(&self.order.pop_front()?) } else { None }
    }

    pub fn get(&self, key: u64) -> Option<&V> {
        self.values.get(&key)
    }

    pub fn get_mut(&mut self, key: u64) -> Option<&mut V> {
        self.values.get_mut(&key)
    }

    pub fn keys(&self) -> Vec<u64> {
        self.order.iter().copied().collect()
    }
}
