//! Running a handler, and carrying out its commands.

use super::judge::envelope;
use super::world::{Due, Status, World};
use super::{Channel, NodeIx, id};
use crate::spec::Passage;
use crate::system::panics;
use crate::text::plain;
use crate::{Checkable, Death};
use rand::RngExt;
use rand::seq::IndexedRandom;
use stateright::actor::{Command, Envelope, Id, Out};
use std::borrow::Cow;

impl<A: Checkable> World<'_, A> {
    /// Runs a handler of a live node, and ends the step.
    pub fn react(
        &mut self,
        node: NodeIx,
        handler: impl FnOnce(&A, Id, &mut Cow<A::State>, &mut Out<A>),
    ) {
        let status = std::mem::replace(&mut self.hosts[node as usize].status, Status::Down);
        let Status::Up(state) = status else {
            unreachable!("nothing is due at a node that is down")
        };
        self.run_handler(node, |actor, id, o| {
            // The handler is given the state, so that changing it does not copy it.
            let mut state = Cow::Owned(state);
            handler(actor, id, &mut state, o);
            state.into_owned()
        });
        self.end_step(node..node + 1);
    }

    pub fn boot(&mut self, node: NodeIx, settled: bool) {
        let storage = self.hosts[node as usize].storage.clone();
        let settle = self.cast.protocol.settle.as_ref().filter(|_| settled);
        self.run_handler(node, |actor, id, o| match settle {
            Some(settle) => settle(actor, id, o),
            None => actor.on_start(id, &storage, o),
        });
    }

    fn run_handler(&mut self, node: NodeIx, handler: impl FnOnce(&A, Id, &mut Out<A>) -> A::State) {
        let (actor, mut out) = (&self.cast.actors[node as usize], Out::new());
        match panics::catch(|| handler(actor, id(node), &mut out)) {
            Ok(state) => self.hosts[node as usize].status = Status::Up(state),
            Err(panic) => {
                self.hosts[node as usize].status = Status::Panicked(panic);
                self.has_panicked = true;
                return self.run.panic(self.step);
            }
        }
        let is_seen = self.arriving.is_some();
        if let Some((channel, message, before)) = self.arriving.take() {
            let is_idle = out.is_empty() && before.as_ref() == self.hosts[node as usize].state();
            self.records.show_message(
                if is_idle { Passage::Ignored } else { Passage::Received },
                envelope(channel, &message),
            );
        }
        let is_deed = |it: &Command<_, _, _, _>| matches!(it, Command::Send(..) | Command::Save(_));
        let tear = (self.pending.doomed == Some(node))
            .then(|| self.tear(out.iter().filter(|it| is_deed(it)).count(), is_seen))
            .flatten();
        let mut done = 0;
        for command in out {
            if tear.is_some() && is_deed(&command) {
                if tear == Some(done) {
                    let before = match command {
                        Command::Send(to, message) => {
                            format!("sends {} to {}", plain(&message), usize::from(to))
                        }
                        _ => "saves".into(),
                    };
                    return self.die(Death { node: node as usize, done, before });
                }
                done += 1;
            }
            let host = &mut self.hosts[node as usize];
            match command {
                Command::Send(to, message) => self.send(node, to, message),
                Command::SetTimer(timer, length) => self.set_timer(node, timer, length),
                Command::CancelTimer(timer) => drop(host.timers.swap_remove(&timer)),
                Command::ChooseRandom(key, options) => self.offer(node, key, &options),
                Command::Save(storage) => host.storage = Some(storage),
            }
        }
    }

    fn send(&mut self, from: NodeIx, to: Id, message: A::Msg) {
        let is_traffic = self.note_traffic(&message);
        self.records
            .show_message(Passage::Sent, Envelope { src: id(from), dst: to, msg: &message });
        let Some(to) = self.index(to) else {
            self.run.undeliverable += u64::from(is_traffic);
            return;
        };
        let channel = Channel { from, to };
        let is_closed = self.network.is_closed(channel);
        if let Some(recorder) = &mut self.recorder {
            recorder.note_send(self.step, is_closed, || channel.envelope(&message));
        }
        if is_closed {
            self.run.undeliverable += u64::from(is_traffic);
            return;
        }
        let drawn = self.now + self.rng.random_range(self.network.delays.of(channel));
        let in_turn = self.network.enter(channel, drawn);
        self.records.count(channel, &message, 1);
        let arrival =
            if self.cast.scenario.network == crate::Network::Fifo { in_turn } else { drawn };
        self.agenda.push(arrival, Due::Message { channel, sent: self.now, message });
    }

    /// A choice stays open for up to one message's delay.
    fn offer(&mut self, node: NodeIx, key: String, options: &[A::Random]) {
        let serial = self.serial();
        let choices = &mut self.hosts[node as usize].choices;
        let Some(choice) = options.choose(&mut self.rng).cloned() else {
            choices.swap_remove(&key);
            return;
        };
        choices.insert(key.clone(), serial);
        let wait = *self.network.delays.of(Channel { from: node, to: node }).end();
        let due = Due::Choice { node, choice: Box::new((key, choice)), serial };
        self.agenda.push(self.now + self.rng.random_range(0..=wait), due);
    }
}
