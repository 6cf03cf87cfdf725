//! Which connections stay when there are too many.
//!
//! Only a connection that has shown a token takes a seat. The others share what room is left, and
//! the oldest of them makes way for each newcomer, so they can never keep a token's holder out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use http::StatusCode;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::reply::HttpRefusal;

const SEATS: usize = 512;
/// With or without a seat. It leaves calls their files within the usual 1,024 descriptors.
const MOST_CONNECTIONS: usize = SEATS + 128;

#[derive(Clone, Default)]
pub(super) struct Lobby(Arc<Mutex<Occupancy>>);

#[derive(Default)]
struct Occupancy {
    arrivals: u64,
    /// Those without a seat, oldest first, and what closes each.
    standing: BTreeMap<u64, CancellationToken>,
    seated: BTreeSet<u64>,
}

/// One connection. Dropping it frees its room.
pub(super) struct Visitor {
    lobby: Lobby,
    number: u64,
    /// Fires when it has to make way.
    pub dismissed: CancellationToken,
}

impl Lobby {
    pub fn enter(&self) -> Visitor {
        let mut occupancy = self.0.lock();
        if occupancy.standing.len() + occupancy.seated.len() >= MOST_CONNECTIONS {
            occupancy.dismiss_oldest();
        }
        occupancy.arrivals += 1;
        let (number, dismissed) = (occupancy.arrivals, CancellationToken::new());
        occupancy.standing.insert(number, dismissed.clone());
        Visitor { lobby: self.clone(), number, dismissed }
    }

    /// Frees a descriptor, if a connection without a seat holds one.
    pub fn make_room(&self) -> bool {
        self.0.lock().dismiss_oldest()
    }
}

impl Occupancy {
    fn dismiss_oldest(&mut self) -> bool {
        self.standing.pop_first().map(|(_, dismissed)| dismissed.cancel()).is_some()
    }
}

impl Visitor {
    /// For a connection that has passed the gate. It keeps the seat until it closes.
    pub fn take_seat(&self) -> Result<(), HttpRefusal> {
        let mut occupancy = self.lobby.0.lock();
        if occupancy.seated.len() >= SEATS && !occupancy.seated.contains(&self.number) {
            let why = format!("{SEATS} connections are open: try again shortly.");
            return Err(HttpRefusal::new(StatusCode::SERVICE_UNAVAILABLE, why));
        }
        occupancy.standing.remove(&self.number);
        occupancy.seated.insert(self.number);
        Ok(())
    }
}

impl Drop for Visitor {
    fn drop(&mut self) {
        let mut occupancy = self.lobby.0.lock();
        occupancy.standing.remove(&self.number);
        occupancy.seated.remove(&self.number);
    }
}
