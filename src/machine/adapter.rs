//! The settings of a machine's check, and the protocol that they make.

use super::host::{Host, Kind};
use super::{Input, Io, Machine, State, Value};
use crate::system::histories::Premises;
use crate::text::{list, plain, time};
use crate::{Error, Protocol, Scenario, Timeout};
use std::sync::Arc;
use std::time::Duration;

/// How many inputs a node takes if it has no fingerprint and no depth is given.
const DEFAULT_DEPTH: usize = 6;

pub(super) type IoOf<M> =
    Io<<M as Machine>::Message, <M as Machine>::Timer, <M as Machine>::Storage>;
type InputOf<M> = Input<<M as Machine>::Message, <M as Machine>::Timer, <M as Machine>::Request>;
type Start<M> =
    dyn Fn(Option<<M as Machine>::Storage>, &mut IoOf<M>) -> <M as Machine>::Node + Send + Sync;
type Step<M> = dyn Fn(&mut <M as Machine>::Node, InputOf<M>, &mut IoOf<M>) + Send + Sync;
type Fingerprint<M> = fn(&<M as Machine>::Node, Duration) -> Option<String>;
/// Makes copies of one node. Behind this, only a machine that is cloned has to be `Send` and `Sync`.
pub(super) type Mould<M> = Box<dyn Fn() -> <M as Machine>::Node + Send + Sync>;

/// Makes a [`Protocol`] of a state machine.
pub struct Adapter<M: Machine> {
    pub(super) start: Box<Start<M>>,
    pub(super) step: Box<Step<M>>,
    pub(super) view: fn(&M::Node) -> M::View,
    pub(super) fingerprint: Option<Fingerprint<M>>,
    pub(super) mould: Option<fn(M::Node) -> Mould<M>>,
    /// Each with its node, unless it is for every node.
    requests: Vec<(Option<usize>, M::Request)>,
    pub(super) tick: Option<(M::Timer, Duration)>,
    timeouts: Option<fn(&M::Timer) -> Timeout>,
    depth: Option<usize>,
}

impl<Node: 'static, Message: Value, Timer: Value, Request: Value, Storage: Value, View: Value>
    Adapter<(Node, Message, Timer, Request, Storage, View)>
{
    /// A machine with no fingerprint, no requests and no ticks. The same inputs must always give it the
    /// same outputs.
    ///
    /// - `start` makes a node, from what it last saved if it has crashed since.
    /// - `step` feeds a node one input, and passes on to the [`Io`] all that it then wants done.
    /// - `view` reads off what properties and traces see.
    pub fn new(
        start: impl Fn(Option<Storage>, &mut Io<Message, Timer, Storage>) -> Node
        + Send
        + Sync
        + 'static,
        step: impl Fn(&mut Node, Input<Message, Timer, Request>, &mut Io<Message, Timer, Storage>)
        + Send
        + Sync
        + 'static,
        view: fn(&Node) -> View,
    ) -> Self {
        Self {
            start: Box::new(start),
            step: Box::new(step),
            view,
            requests: Vec::new(),
            fingerprint: None,
            mould: None,
            tick: None,
            timeouts: None,
            depth: None,
        }
    }
}

impl<M: Machine> Adapter<M> {
    /// Takes two states of one node for the same if they have the same view and fingerprint. That
    /// must cover all that decides what the node will do, which the checker tests but cannot prove.
    ///
    /// It is given the node's [clock](super::Io::now), so that it can tell times from then. Where it
    /// gives `None`, the state is known by the inputs that led to it.
    pub fn fingerprint(self, fingerprint: Fingerprint<M>) -> Self {
        Self { fingerprint: Some(fingerprint), ..self }
    }

    /// Follows a node for at most so many inputs in a row that leave it with no fingerprint. Unless
    /// given, that is 6 for a machine that has no fingerprint at all.
    pub fn depth(self, inputs: usize) -> Self {
        Self { depth: Some(inputs), ..self }
    }

    /// Clones nodes, in place of replaying their inputs. A clone must share nothing that can change.
    pub fn cloning(self) -> Self
    where
        M::Node: Clone + Send + Sync,
    {
        Self { mould: Some(|node| Box::new(move || node.clone())), ..self }
    }

    /// Lets clients make each of these once at every node, and again after it restarts. They come at
    /// any time and in any order, or never.
    pub fn requests(mut self, requests: impl IntoIterator<Item = M::Request>) -> Self {
        self.requests.extend(requests.into_iter().map(|request| (None, request)));
        self
    }

    /// The same at one node only, which leaves far fewer runs.
    pub fn requests_at(
        mut self,
        id: usize,
        requests: impl IntoIterator<Item = M::Request>,
    ) -> Self {
        self.requests.extend(requests.into_iter().map(|request| (Some(id), request)));
        self
    }

    /// Gives each node `timer` once in every `period`, and moves its [clock](super::Io::now) on by that.
    pub fn ticks(self, timer: M::Timer, period: Duration) -> Self {
        Self { tick: Some((timer, period)), ..self }
    }

    /// Says what each timer waits for, as [`Protocol::timeouts`] does, and leaves requests free.
    pub fn timeouts(self, timeout: fn(&M::Timer) -> Timeout) -> Self {
        Self { timeouts: Some(timeout), ..self }
    }

    /// The protocol, to which properties are still to be added.
    pub fn protocol(mut self, name: &str) -> Protocol<Host<M>> {
        self.depth = self.depth.or(self.fingerprint.is_none().then_some(DEFAULT_DEPTH));
        let (assumptions, timeouts, depth) = (self.assumptions(), self.timeouts, self.depth);
        let premises =
            Premises { has_fingerprint: self.fingerprint.is_some(), has_depth: depth.is_some() };
        let adapter = Arc::new(self);
        let mut protocol = Protocol::configured(name, move |scenario| {
            adapter.admit(scenario)?;
            let nodes = scenario.nodes;
            Ok((0..nodes).map(|_| Host { adapter: Arc::clone(&adapter), nodes }).collect())
        });
        if let Some(timeout) = timeouts {
            protocol = protocol.timeouts(move |_, _, alarm| match &alarm.0 {
                Kind::Timer(timer, _) => timeout(timer),
                Kind::Request(_) | Kind::NoRequest => Timeout::Clock,
            });
        }
        if let Some(depth) = depth {
            protocol = protocol.bounded(move |state: &State<M>| state.depth() <= depth);
        }
        for sentence in assumptions {
            protocol = protocol.assuming(move |_| sentence.clone());
        }
        protocol.attach(premises)
    }

    pub(super) fn requests_for(&self, id: usize) -> Vec<M::Request> {
        let requests = self.requests.iter().filter(|(at, _)| at.is_none_or(|at| at == id));
        requests.map(|(_, request)| request.clone()).collect()
    }

    fn admit(&self, scenario: &Scenario) -> Result<(), Error> {
        let last_asked = self.requests.iter().filter_map(|&(id, _)| id).max();
        if let Some(key) = scenario.params.keys().next() {
            Err(Error::new(format!("unknown param `{key}`: a machine has none")))
        } else if let Some(id) = last_asked.filter(|&id| id >= scenario.nodes) {
            Err(Error::new(format!("nodes is {}, but a request is for node {id}", scenario.nodes)))
        } else if scenario.timeout.is_some() && (self.tick.is_some() || !self.requests.is_empty()) {
            Err(Error::new(
                "timeout would also time this machine's ticks or requests; leave it out",
            ))
        } else {
            Ok(())
        }
    }

    fn assumptions(&self) -> [Option<String>; 4] {
        let fingerprint = self.fingerprint.map(|_| {
            "A pass rests on the fingerprint: histories of a node that share one are taken to \
             behave alike, which is tested but not proved."
                .into()
        });
        let depth = self.depth.map(|depth| {
            format!("A node with no fingerprint is followed for at most {depth} inputs.")
        });
        let requests = (!self.requests.is_empty()).then(|| {
            let requests = list(self.requests.iter().map(|(id, request)| match id {
                Some(id) => format!("{} at node {id}", plain(request)),
                None => format!("{} at each node", plain(request)),
            }));
            format!("Clients may request {requests}, each once in a node's life.")
        });
        let clock = self.tick.as_ref().map(|&(_, period)| {
            format!(
                "A node's clock starts at zero, and moves only at its ticks, by {}.",
                time(period)
            )
        });
        [fingerprint, depth, requests, clock]
    }
}
