//! The two ends of the handshake for a seat at a super-peer.
//!
//! Each `Join` gets one answer, `Welcome` or `Unseated`, and a node waits for it before it asks
//! again anywhere. So a late `Welcome` never makes it count on a seat that it has given up.

use super::{Msg, Reminder, SuperPeer, Timer};
use crate::Elector;
use crate::protocols::TIMEOUT;
use stateright::actor::{Id, Out};
use std::collections::BTreeSet;

/// An ordinary node's end.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub(super) enum Link {
    None,
    Asking(Id),
    Seated(Id),
    /// It has taken its request back, and waits for the answer.
    Withdrawing(Id),
}

impl Link {
    /// Moves towards a seat at `wanted`, or towards having none.
    pub fn pursue<E: Elector>(&mut self, wanted: Option<Id>, o: &mut Out<SuperPeer<E>>) {
        match *self {
            Self::Seated(host) if wanted != Some(host) => {
                o.send(host, Msg::Leave);
                *self = Self::None;
            }
            Self::Asking(host) if wanted != Some(host) => {
                o.send(host, Msg::Leave);
                o.set_timer(Timer::HostSilent(host), TIMEOUT);
                *self = Self::Withdrawing(host);
            }
            _ => {}
        }
        if let (Self::None, Some(host)) = (*self, wanted) {
            o.send(host, Msg::Join);
            *self = Self::Asking(host);
        }
    }

    pub fn welcomed_by<E: Elector>(&mut self, host: Id, o: &mut Out<SuperPeer<E>>) {
        if *self == Self::Asking(host) {
            *self = Self::Seated(host);
        } else if *self == Self::Withdrawing(host) {
            self.drop_from(host, o);
        }
    }

    pub fn remind<E: Elector>(self, o: &mut Out<SuperPeer<E>>) {
        match self {
            Self::None => {}
            Self::Seated(host) => o.send(host, Msg::Remind(Reminder::Seated)),
            Self::Asking(host) | Self::Withdrawing(host) => {
                o.send(host, Msg::Remind(Reminder::Unanswered))
            }
        }
    }

    /// `host` holds a seat or a request for this node, which is wrong if a `Leave` was lost.
    pub fn confirm<E: Elector>(self, host: Id, o: &mut Out<SuperPeer<E>>) {
        if ![Self::Asking(host), Self::Seated(host)].contains(&self) {
            o.send(host, Msg::Leave);
        }
    }

    /// `host` holds no seat and no request for this node.
    pub fn drop_from<E: Elector>(&mut self, host: Id, o: &mut Out<SuperPeer<E>>) {
        if [Self::Asking(host), Self::Seated(host), Self::Withdrawing(host)].contains(self) {
            o.cancel_timer(Timer::HostSilent(host));
            *self = Self::None;
        }
    }
}

/// A super-peer's end. One that loses its role goes on serving its nodes until they leave.
#[derive(Clone, Debug, Default, Hash, PartialEq)]
pub(super) struct Seats {
    pub seated: BTreeSet<Id>,
    /// They asked before there was room, or before this node was told of its role.
    waiting: BTreeSet<Id>,
}

impl Seats {
    pub fn settled<E: Elector>(
        guests: impl Iterator<Item = Id>,
        o: &mut Out<SuperPeer<E>>,
    ) -> Self {
        let seated: BTreeSet<_> = guests.collect();
        seated.iter().for_each(|&guest| o.set_timer(Timer::GuestSilent(guest), TIMEOUT));
        Self { seated, waiting: BTreeSet::new() }
    }

    pub fn has_queue(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn queue<E: Elector>(&mut self, guest: Id, o: &mut Out<SuperPeer<E>>) {
        if self.seated.contains(&guest) {
            return o.send(guest, Msg::Welcome);
        }
        self.waiting.insert(guest);
        o.set_timer(Timer::GuestSilent(guest), TIMEOUT);
    }

    pub fn remind<E: Elector>(&self, o: &mut Out<SuperPeer<E>>) {
        let listed = self.seated.iter().chain(&self.waiting);
        listed.for_each(|&guest| o.send(guest, Msg::Remind(Reminder::Listed)));
    }

    /// Repeats an answer that may have been lost, or gives one to a request that was.
    pub fn answer_again<E: Elector>(&self, guest: Id, o: &mut Out<SuperPeer<E>>) {
        if self.seated.contains(&guest) {
            o.send(guest, Msg::Welcome);
        } else if !self.waiting.contains(&guest) {
            o.send(guest, Msg::Unseated);
        }
    }

    /// `guest` counts on a seat, which is wrong if it has missed its eviction.
    pub fn confirm<E: Elector>(&self, guest: Id, o: &mut Out<SuperPeer<E>>) {
        if !self.seated.contains(&guest) {
            o.send(guest, Msg::Unseated);
        }
    }

    /// Seats waiting nodes while there is room.
    pub fn fill<E: Elector>(&mut self, capacity: usize, o: &mut Out<SuperPeer<E>>) {
        while self.seated.len() < capacity
            && let Some(guest) = self.waiting.pop_first()
        {
            self.seated.insert(guest);
            o.send(guest, Msg::Welcome);
        }
    }

    pub fn leave<E: Elector>(&mut self, guest: Id, o: &mut Out<SuperPeer<E>>) {
        if self.waiting.contains(&guest) {
            o.send(guest, Msg::Unseated);
        }
        self.remove(guest, o);
    }

    /// Removes a silent node. If it was only slow, it learns that it must ask again.
    pub fn evict<E: Elector>(&mut self, guest: Id, o: &mut Out<SuperPeer<E>>) {
        self.remove(guest, o);
        o.send(guest, Msg::Unseated);
    }

    pub fn remove<E: Elector>(&mut self, guest: Id, o: &mut Out<SuperPeer<E>>) {
        if self.seated.remove(&guest) || self.waiting.remove(&guest) {
            o.cancel_timer(Timer::GuestSilent(guest));
        }
    }
}
