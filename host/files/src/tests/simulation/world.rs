//! What happens to toolyard while it works.

use std::io;

use super::machine::Machine;
use super::outsider::Outsider;

/// A safeguard that the disk takes out, to show that the simulation would notice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sabotage {
    NoFileSync,
    NoFolderSync,
    NoJournalSync,
    NoWaitForWriters,
    /// A rename does not check that its new name is free.
    RenameReplaces,
}

/// The chance of each mishap, before each operation.
#[derive(Clone, Copy, Default)]
pub(super) struct Odds {
    pub failure: f32,
    pub death: f32,
    pub outsider: f32,
}

#[derive(Clone)]
pub(super) struct World {
    pub machine: Machine,
    pub outsider: Outsider,
    pub random: fastrand::Rng,
    pub odds: Odds,
    pub sabotage: Option<Sabotage>,
    pub can_exchange: bool,
    /// A process that has been killed gets nothing more done.
    pub is_alive: bool,
    /// How many more operations fail, as on a disk that stays full for a while.
    pub failing: usize,
}

impl World {
    pub fn before_operation(&mut self) -> io::Result<()> {
        let Self { random, odds, .. } = self;
        self.is_alive &= odds.death == 0.0 || random.f32() >= odds.death;
        if !self.is_alive {
            return Err(io::Error::other("killed"));
        }
        if odds.outsider > 0.0 && random.f32() < odds.outsider {
            self.outsider.act(&mut self.machine, random);
        }
        if odds.failure > 0.0 && random.f32() < odds.failure {
            self.failing = [1, 1, 1, 2, 5, 1000][random.usize(..6)];
        }
        if self.failing == 0 {
            return Ok(());
        }
        self.failing -= 1;
        Err(io::Error::other("the disk failed"))
    }

    pub fn calm(&mut self) {
        (self.odds, self.failing) = (Odds::default(), 0);
    }

    pub fn cut_power(&mut self) {
        // How many sectors a record has depends on the time of day, and must not change what follows.
        self.machine.cut_power(&mut self.random.fork());
        self.outsider.lose_power();
        self.is_alive = false;
    }
}
