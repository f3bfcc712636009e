//! Telling a run as the checker would. A run is recorded only when it is played a second time.

use super::world::{Due, Status, World};
use super::{Channel, Micros, NodeIx, Step, duration};
use crate::{Checkable, Death, Envelope, Event, Moment, Network, Scenario, Standing};
use std::ops::RangeInclusive;

/// How many nodes, messages in flight and cut links a whole trace may list, over all its moments.
const MAX_ENTRIES: usize = 1_000_000;
const MAX_EARLIER_FAULTS: usize = 20;

pub(super) struct Recorder {
    steps: RangeInclusive<Step>,
    pub moments: Vec<Moment>,
    /// When the last of them was.
    pub time: Micros,
    /// The first few faults that come before the recorded steps.
    pub earlier_faults: Vec<(Step, Event)>,
    /// The moment that is under way.
    next: Moment,
    /// How many more entries may be listed. `None` leaves out messages in flight and cut links.
    room: Option<usize>,
    pub is_done: bool,
}

impl Recorder {
    /// Records a run from its start up to step `last`, unless that takes too much room.
    pub fn whole(last: Step) -> Self {
        Self { room: Some(MAX_ENTRIES), ..Self::excerpt(0..=last) }
    }

    pub fn excerpt(steps: RangeInclusive<Step>) -> Self {
        Self {
            steps,
            moments: Vec::new(),
            time: 0,
            earlier_faults: Vec::new(),
            next: blank(),
            room: None,
            is_done: false,
        }
    }

    pub fn note_event(&mut self, step: Step, event: impl FnOnce() -> Event) {
        if self.steps.contains(&step) {
            self.next.event = event();
        }
    }

    pub fn note_fault(&mut self, step: Step, event: impl FnOnce() -> Event) {
        if step <= *self.steps.start() && self.earlier_faults.len() < MAX_EARLIER_FAULTS {
            self.earlier_faults.push((step, event()));
        }
    }

    /// Cuts the event that is under way short.
    pub fn note_death(&mut self, step: Step, death: Death) {
        self.note_fault(step, || Event::Crash { node: death.node });
        if self.steps.contains(&step) {
            self.next.event = match std::mem::replace(&mut self.next.event, Event::Start) {
                Event::Start => Event::TornStart { deaths: vec![death] },
                during => Event::Torn { during: during.into(), death },
            };
        }
    }

    pub fn note_send(&mut self, step: Step, is_lost: bool, envelope: impl FnOnce() -> Envelope) {
        if self.steps.contains(&step) {
            if is_lost { &mut self.next.undeliverable } else { &mut self.next.sent }
                .push(envelope());
        }
    }
}

fn blank() -> Moment {
    Moment {
        event: Event::Start,
        time: None,
        sent: Vec::new(),
        undeliverable: Vec::new(),
        nodes: Vec::new(),
        in_flight: Vec::new(),
        cuts: Vec::new(),
    }
}

// A sort is slow to compile, so these two stay apart from the code that each actor has its own copy of.
pub(super) fn sort_by_channel(envelopes: &mut [Envelope]) {
    envelopes.sort_by_key(|envelope| (envelope.from, envelope.to));
}

/// By channel, and then by when they are due or, where that does not count, by their text.
fn in_order(mut messages: Vec<(Channel, Micros, Envelope)>, network: Network) -> Vec<Envelope> {
    match network {
        Network::Fifo => messages.sort_by_key(|&(channel, at, _)| (channel, at)),
        Network::Unordered => {
            messages.sort_by(|a, b| (a.0, &a.2.message).cmp(&(b.0, &b.2.message)))
        }
    }
    messages.into_iter().map(|(.., envelope)| envelope).collect()
}

impl<A: Checkable> World<'_, A> {
    pub fn record_moment(&mut self) {
        let step = self.step;
        let Some(mut recorder) = self.recorder.take_if(|it| it.steps.contains(&step)) else {
            return;
        };
        let mut moment = std::mem::replace(&mut recorder.next, blank());
        moment.time = Some(duration(self.now));
        // A node that has died in this step is out of reach of all that was sent in it.
        let is_closed = |it: &mut Envelope| {
            self.network.is_closed(Channel { from: it.from as NodeIx, to: it.to as NodeIx })
        };
        moment.undeliverable.extend(moment.sent.extract_if(.., is_closed));
        sort_by_channel(&mut moment.sent);
        sort_by_channel(&mut moment.undeliverable);
        moment.nodes = (0..self.hosts.len()).map(|node| self.standing(node)).collect();
        let mut fits = true;
        if let Some(room) = &mut recorder.room {
            moment.cuts = self.network.cuts().into_iter().map(|channel| channel.ends()).collect();
            let entries = moment.nodes.len() + moment.cuts.len() + self.network.in_flight;
            match room.checked_sub(entries) {
                Some(left) => (*room, moment.in_flight) = (left, self.in_flight()),
                None => fits = false,
            }
        }
        recorder.moments.extend(fits.then_some(moment));
        recorder.time = self.now;
        recorder.is_done = !fits || step == *recorder.steps.end();
        self.recorder = Some(recorder);
    }

    fn standing(&self, node: usize) -> Standing {
        let (protocol, actor) = (&self.cast.protocol, &self.cast.actors[node]);
        match &self.hosts[node].status {
            Status::Up(state) => Standing::Up(protocol.sketch(actor, node.into(), state)),
            Status::Down => Standing::Down,
            Status::Panicked(message) => Standing::Panicked(message.clone()),
        }
    }

    fn in_flight(&self) -> Vec<Envelope> {
        let waiting = self.backlog.iter().map(|(_, due)| (&Micros::MIN, due));
        let messages =
            waiting.chain(self.agenda.iter().map(|(at, due)| (at, due))).filter_map(|(at, due)| {
                match due {
                    Due::Message { channel, message, .. } => {
                        Some((*channel, *at, channel.envelope(message)))
                    }
                    _ => None,
                }
            });
        in_order(messages.collect(), self.cast.scenario.network)
    }

    /// A scenario in which the checker allows the run so far.
    pub fn scenario_so_far(&self) -> Scenario {
        let (scenario, queue) = (&self.cast.scenario, self.network.longest_queue);
        Scenario {
            early_timeouts: scenario.early_timeouts.max(self.untimely),
            queue_limit: (queue > scenario.longest_queue())
                .then_some(queue)
                .or(scenario.queue_limit),
            ..scenario.clone()
        }
    }
}
