//! What has grown in a check that was too large, and what would help.

use crate::error::abridged;
use crate::system::handlers::Value;
use crate::system::rules::Rules;
use crate::system::slot::MessageId;
use crate::system::step::Step;
use crate::text::{grouped, plain};
use crate::{Limit, Scenario};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

/// With fewer values than this, nothing has grown on its own.
const MANY: usize = 200;
/// Only so many of the newest messages are put into words, to tell their kinds apart.
const MESSAGES_READ: usize = 2000;

/// The worst that any search of a check has met.
#[derive(Default)]
pub(super) struct Growth {
    node: Option<Heap>,
    message: Option<Heap>,
    monitor: Option<Heap>,
    channel: Option<Heap>,
}

struct Heap {
    subject: String,
    count: usize,
    examples: String,
}

impl Heap {
    /// The newest values show best what keeps changing.
    fn raise(
        worst: &mut Option<Self>,
        subject: String,
        count: usize,
        newest_first: impl Iterator<Item = String>,
    ) {
        if worst.as_ref().is_none_or(|worst| worst.count < count) {
            let examples =
                newest_first.take(2).map(|example| format!("\n    {}", abridged(&example, 400)));
            *worst = Some(Self { subject, count, examples: examples.collect() });
        }
    }
}

impl Growth {
    pub fn measure(&mut self, rules: &Rules) {
        let (handlers, mut states) = (
            &rules.handlers,
            vec![IndexMap::<_, _, FxBuildHasher>::default(); rules.scenario.nodes],
        );
        for local in rules.locals.iter() {
            states[usize::from(local.node)].extend(local.running().map(|it| (it.state, local)));
        }
        let (node, states) =
            states.iter().enumerate().max_by_key(|(_, it)| it.len()).expect("there is a node");
        let texts = states.values().rev().filter_map(|local| rules.state_in_words(local));
        Heap::raise(&mut self.node, format!("states of node {node}"), states.len(), texts);

        let words = |message| handlers.words(Value::Message(message));
        let newest = (0..handlers.messages() as u32)
            .rev()
            .take(MESSAGES_READ)
            .filter(|_| handlers.messages() >= MANY);
        let mut kinds = IndexMap::<String, Vec<String>>::new();
        for text in newest.map(|index| words(MessageId::new(index))) {
            let kind = text.split(|it: char| !it.is_alphabetic() && it != '(').next();
            kinds.entry(kind.unwrap_or_default().into()).or_default().push(text);
        }
        if let Some(texts) = kinds.into_values().max_by_key(Vec::len) {
            Heap::raise(
                &mut self.message,
                "different messages".into(),
                handlers.messages(),
                texts.into_iter(),
            );
        }

        for states in rules.locals.monitors.iter().map(|monitor| &monitor.states) {
            let texts = (0..states.len() as u32).rev().map(|state| plain(states.get(state)));
            Heap::raise(&mut self.monitor, "states of a monitor".into(), states.len(), texts);
        }
        if let Some(channel) = rules.seen.overflowing.filter(|_| !rules.semantics.hoards_messages())
        {
            // What a node can send again and again, without changing, is the likeliest to pile up.
            let carried = |is_repeated: bool| -> IndexSet<_> {
                let stays = |step: &&Step| step.movement().is_some_and(|(_, from, to)| from == to);
                let steps = rules.steps.iter().rev().filter(|step| !is_repeated || stays(step));
                steps
                    .flat_map(Step::sends)
                    .filter(|&(on, _)| on == channel)
                    .map(|(_, message)| message)
                    .collect()
            };
            let carried =
                Some(carried(true)).filter(|it| !it.is_empty()).unwrap_or_else(|| carried(false));
            let subject = format!("the channel from {} to {}", channel.from, channel.to);
            Heap::raise(&mut self.channel, subject, carried.len(), carried.into_iter().map(words));
        }
    }

    pub fn advice(&self, limit: &Limit, scenario: &Scenario) -> Vec<String> {
        let is_large =
            matches!(limit, Limit::Time(_) | Limit::Memory(_) | Limit::Values | Limit::Interrupted);
        let mut advice = Vec::new();
        if let Some(Heap { subject, examples, .. }) = &self.channel
            && (is_large || matches!(limit, Limit::Queue(_) | Limit::Backlog))
        {
            let help = match scenario.max_delay {
                None => {
                    "A max-delay limits how many can wait. If they are few all the same, raise queue-limit."
                }
                Some(_) if scenario.pauses > 0 => "Without pauses, only so many can wait.",
                Some(_) => "If they do not multiply for ever, raise queue-limit.",
            };
            advice.push(format!("Messages pile up in {subject}, such as{examples}\n  {help}"));
        }
        let heaps = [
            (&self.node, "If a counter or a log keeps growing, limit it with `Protocol::bounded`."),
            (
                &self.message,
                "If they carry a counter, limit it at the sender with `Protocol::bounded`.",
            ),
            (&self.monitor, "Let it forget what can no longer matter, or make fewer requests."),
        ];
        for (heap, help) in heaps.into_iter().filter(|_| is_large) {
            if let Some(Heap { subject, count, examples }) =
                heap.as_ref().filter(|it| it.count >= MANY)
            {
                advice.push(format!(
                    "There are {} {subject} so far, such as{examples}\n  {help}",
                    grouped(&(*count).into())
                ));
            }
        }
        if let Some(Heap { subject, count, examples }) =
            self.node.as_ref().filter(|_| is_large && advice.is_empty())
        {
            advice.push(format!(
                "No node has more than the {count} {subject}, such as{examples}\n  It is their combinations that grew, so try fewer nodes or faults."
            ));
        }
        advice
    }
}
