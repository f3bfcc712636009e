//! What becomes of each message in a run.

use crate::{Envelope, Event, Moment};
use std::collections::{BTreeMap, VecDeque};

/// One message, from the step that sends it to the step that ends it.
pub(super) struct Flight<'a> {
    pub envelope: &'a Envelope,
    pub sent: usize,
    /// For a message that is still in flight, one more than the last step.
    pub ended: usize,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Fate {
    Delivered,
    /// Its receiver was down, or its link cut, when it was sent.
    Undeliverable,
    /// It vanished, or was on its way when its receiver crashed or its link was cut.
    Lost,
    InFlight,
}

/// For each step, the flights that end in it, and then those that have not ended. Of equal messages
/// on one channel, the first in line goes first. A duplicate counts as sent in the step that makes it.
pub(super) fn flights(moments: &[Moment]) -> Vec<Vec<Flight<'_>>> {
    let mut channels = BTreeMap::<[usize; 2], VecDeque<(&Envelope, usize)>>::new();
    let channel = |envelope: &Envelope| [envelope.from, envelope.to];
    let mut by_step = Vec::new();
    for (step, moment) in moments.iter().enumerate() {
        let mut ended = Vec::new();
        let mut end =
            |(envelope, sent), fate| ended.push(Flight { envelope, sent, ended: step, fate });
        if let event @ (Event::Deliver(it)
        | Event::Lose(it)
        | Event::Miss(it)
        | Event::Duplicate(it)) = moment.event.whole()
        {
            let queue = channels.entry(channel(it)).or_default();
            let place = queue.iter().position(|(envelope, _)| *envelope == it);
            if let Event::Duplicate(_) = event {
                queue.insert(place.map_or(0, |place| place + 1), (it, step));
            } else {
                let fate = if let Event::Deliver(_) = event { Fate::Delivered } else { Fate::Lost };
                end(place.and_then(|place| queue.remove(place)).unwrap_or((it, step)), fate);
            }
        }
        // On a network that keeps the mail of the dead, the moment still lists it.
        if let Some(node) =
            moment.event.victim().filter(|&node| moment.in_flight.iter().all(|it| it.to != node))
        {
            let inbox = channels.extract_if(.., |&[_, to], _| to == node);
            inbox.flat_map(|(_, queue)| queue).for_each(|message| end(message, Fate::Lost));
        } else if let Event::Cut { links } = &moment.event {
            let carried = links.iter().filter_map(|link| channels.remove(link));
            carried.flatten().for_each(|message| end(message, Fate::Lost));
        }
        for envelope in &moment.undeliverable {
            end((envelope, step), Fate::Undeliverable);
        }
        for envelope in &moment.sent {
            channels.entry(channel(envelope)).or_default().push_back((envelope, step));
        }
        by_step.push(ended);
    }
    let open =
        |(envelope, sent)| Flight { envelope, sent, ended: moments.len(), fate: Fate::InFlight };
    by_step.push(channels.into_values().flatten().map(open).collect());
    by_step
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocols::{bully, ring_textbook};
    use crate::run::Run;
    use crate::{Catalog, Network, Scenario};
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 100,
            rng_seed: RngSeed::Fixed(3),
            ..ProptestConfig::default()
        })]

        #[test]
        fn open_flights_are_what_the_model_has_in_flight(
            protocol in prop::sample::select(&["bully", "ring-textbook"][..]),
            network in prop::sample::select(&[Network::Fifo, Network::Unordered][..]),
            choices in prop::collection::vec(any::<(bool, Index)>(), 40),
        ) {
            let faults = Scenario { crashes: 2, recoveries: 2, partitions: 1, ..Scenario::default() };
            let mishaps = Scenario { losses: 2, duplications: 3, early_timeouts: 4, ..faults };
            let scenario = Scenario { nodes: 4, network, ..mishaps };
            let catalog = Catalog::default().with(bully::protocol()).with(ring_textbook::protocol());
            let system = catalog.system(protocol, &scenario).unwrap();
            let rules = &mut *system.rules();
            let mut run = Run::at(rules.initial().clone());
            for (may_cut, choice) in choices {
                let mut successors = rules.successors(run.end());
                // Left alone, the many ways to cut would use up that budget in the first steps.
                successors.retain(|(step, next)| {
                    let is_cut = matches!(rules.event(*step), Event::Cut { .. });
                    rules.admits(next) && (!is_cut || (may_cut && run.steps.len() > 8))
                });
                if !successors.is_empty() {
                    let (step, next) = choice.get(&successors).clone();
                    run.push(step, next);
                }
            }

            let moments = run.trace(rules, protocol, "").moments;
            let flights = flights(&moments);
            for (step, moment) in moments.iter().enumerate() {
                let is_open = |it: &&Flight| (it.sent..it.ended).contains(&step);
                let drawn = flights.iter().flatten().filter(is_open);
                let mut drawn: Vec<_> = drawn.map(|it| it.envelope.to_string()).collect();
                let mut real: Vec<_> = moment.in_flight.iter().map(Envelope::to_string).collect();
                drawn.sort();
                real.sort();
                prop_assert_eq!(drawn, real, "after step {}", step);
            }
        }
    }
}
