//! Connections that are kept open, and made again after they fail.

use super::Address;
use crate::debugger::problem::{Problem, Result};
use crate::debugger::store::{PATIENCE, busy};
use parking_lot::Mutex;
use postgres::{Client, Statement};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Between looks at whether the database is away, in which case waiting is of no use.
const GLANCE: Duration = Duration::from_millis(250);

/// A server that hangs or vanishes with the writers' lock loses it after a minute. A plan is kept, so one that was
/// made for an empty table must not scan it. A commit that does not wait for the log could lose what we acknowledge.
const SETTINGS: &str = "SET search_path = acpscope; SET lock_timeout = '30s'; \
    SET idle_in_transaction_session_timeout = '60s'; SET enable_seqscan = off; SET jit = off; \
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub struct PooledClient {
    pub client: Client,
    pub prepared: HashMap<String, Statement>,
}

pub struct Pool {
    connections: r2d2::Pool<Connector>,
    outage: Outage,
}

/// Why the last attempt to connect failed, if it did.
type Outage = Arc<Mutex<Option<String>>>;

impl Pool {
    pub fn new(address: &Address, size: u32) -> Pool {
        let outage = Outage::default();
        // It goes on trying to connect by itself, with at most half of this timeout between attempts.
        let builder = r2d2::Pool::builder().max_size(size).min_idle(Some(1)).connection_timeout(Duration::from_secs(1));
        Pool {
            connections: builder.build_unchecked(Connector { address: address.clone(), outage: outage.clone() }),
            outage,
        }
    }

    pub fn take(&self) -> Result<r2d2::PooledConnection<Connector>> {
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            // Some connections still work when the database has only no room for more.
            if let Some(detail) = self.outage.lock().clone().filter(|_| self.connections.state().connections == 0) {
                return Err(Problem::new(503, detail));
            }
            if let Ok(connection) = self.connections.get_timeout(GLANCE) {
                return Ok(connection);
            }
        }
        Err(busy())
    }
}

pub fn connect(address: &Address) -> Result<Client> {
    let mut client = address.connect()?;
    client.batch_execute(SETTINGS)?;
    Ok(client)
}

pub struct Connector {
    address: Address,
    outage: Outage,
}

impl r2d2::ManageConnection for Connector {
    type Connection = PooledClient;
    type Error = Problem;

    fn connect(&self) -> Result<PooledClient> {
        let client = connect(&self.address);
        *self.outage.lock() = client.as_ref().err().map(|problem| problem.detail.clone());
        Ok(PooledClient { client: client?, prepared: HashMap::new() })
    }

    fn is_valid(&self, connection: &mut PooledClient) -> Result<()> {
        Ok(connection.client.is_valid(PATIENCE)?)
    }

    fn has_broken(&self, connection: &mut PooledClient) -> bool {
        connection.client.is_closed()
    }
}
