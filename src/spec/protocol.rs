//! Actors, and what they promise.

use super::{Claim, Node, Scenario, Start, Timeout};
use crate::Error;
use crate::text::plain;
use derive_where::derive_where;
use stateright::actor::{Actor, Id, Out};
use std::any::Any;
use std::sync::Arc;

/// Any stateright actor whose types can cross threads. There is nothing to implement.
pub trait Checkable:
    Actor<
        Msg: Send + Sync,
        State: Send + Sync,
        Timer: Send + Sync,
        Storage: Send + Sync,
        Random: Send + Sync,
    > + Send
    + Sync
    + 'static
{
}

impl<A> Checkable for A where
    A: Actor<
            Msg: Send + Sync,
            State: Send + Sync,
            Timer: Send + Sync,
            Storage: Send + Sync,
            Random: Send + Sync,
        > + Send
        + Sync
        + 'static
{
}

/// How a live node is shown in traces and pictures.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sketch {
    /// Its state in words that follow "node 2 is", such as "following 3".
    pub words: String,
    /// Whom it takes for coordinator.
    pub coordinator: Option<Id>,
    /// Where it stands on the map, if the protocol has one.
    pub place: Option<[f64; 2]>,
    /// Where it believes that it stands.
    pub estimate: Option<[f64; 2]>,
    /// The nodes that it relies on, drawn as lines on the map: its super-peer, or its landmarks.
    pub relies_on: Vec<Id>,
    /// Its distances to the nodes from which it finds its place, drawn as circles around them.
    pub ranges: Vec<(Id, f64)>,
    /// What sets it apart from ordinary nodes, such as "super-peer". It is then drawn as a square.
    pub title: Option<&'static str>,
}

type Shared<F> = Option<Arc<F>>;
type Assume = dyn Fn(&Scenario) -> Option<String> + Send + Sync;
type Build<A> = dyn Fn(&Scenario) -> Result<Vec<A>, Error> + Send + Sync;
type Timeouts<A> = dyn Fn(&A, Id, &<A as Actor>::Timer) -> Timeout + Send + Sync;
type Settle<A> = dyn Fn(&A, Id, &mut Out<A>) -> <A as Actor>::State + Send + Sync;
type Draw<A> = dyn Fn(&A, Id, &<A as Actor>::State) -> Sketch + Send + Sync;
type Annotate<A> = dyn Fn(Id, &<A as Actor>::State, &mut Sketch) + Send + Sync;
type Map = dyn Fn(&mut Scenario, &dyn Fn() -> Vec<Vec<f64>>) + Send + Sync;
type Measure<A> = dyn Fn(&[Node<A>]) -> Vec<(&'static str, f64)> + Send + Sync;
type Bound<A> = dyn Fn(&A, &<A as Actor>::State) -> bool + Send + Sync;
type Reading<T, R> = dyn Fn(&T) -> R + Send + Sync;

/// A stateright actor, with what it promises.
///
/// ```
/// use hustings::{Condition, Protocol, Scenario};
/// use stateright::actor::{Actor, Id, Out};
/// use std::borrow::Cow;
///
/// /// Node 0 greets node 1.
/// struct Greeter;
///
/// impl Actor for Greeter {
///     type Msg = ();
///     type State = bool;
///     type Timer = ();
///     type Random = ();
///     type Storage = ();
///
///     fn on_start(&self, id: Id, _: &Option<()>, o: &mut Out<Self>) -> bool {
///         let greets = id == Id::from(0);
///         if greets {
///             o.send(Id::from(1), ());
///         }
///         greets
///     }
///
///     fn on_msg(&self, _: Id, done: &mut Cow<bool>, _: Id, _: (), _: &mut Out<Self>) {
///         *done.to_mut() = true;
///     }
/// }
///
/// let protocol = Protocol::new("greeter", |_id, _nodes| Greeter)
///     .eventually("greeted", Condition::each(|node| node.state != Some(&false)));
/// let pair = Scenario { nodes: 2, ..Scenario::default() };
/// protocol.assert_holds(&pair);
///
/// let lossy = protocol.system(&Scenario { losses: 1, ..pair })?.check(&Default::default());
/// assert_eq!(lossy.verdict(), hustings::Verdict::Violated);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive_where(Clone)]
pub struct Protocol<A: Actor> {
    pub(crate) name: String,
    build: Arc<Build<A>>,
    pub(crate) claims: Vec<Claim<A>>,
    pub(crate) timeouts: Shared<Timeouts<A>>,
    pub(crate) settle: Shared<Settle<A>>,
    pub(crate) traffic: Shared<Reading<A::Msg, bool>>,
    pub(crate) bound: Shared<Bound<A>>,
    pub(crate) allowance: Shared<Reading<A::State, bool>>,
    pub(crate) assumptions: Vec<Arc<Assume>>,
    draw: Shared<Draw<A>>,
    pub(crate) measure: Shared<Measure<A>>,
    pub(crate) scales_with_timeout: bool,
    /// Whether its actors can read the scenario.
    pub(crate) is_configured: bool,
    pub(crate) map: Shared<Map>,
    annotate: Shared<Annotate<A>>,
    attachments: Vec<Arc<dyn Any + Send + Sync>>,
}

impl<A: Checkable> Protocol<A> {
    /// A protocol in which `actor(id, nodes)` makes each node.
    pub fn new(name: &str, actor: impl Fn(Id, usize) -> A + Send + Sync + 'static) -> Self {
        let protocol =
            Self::configured(name, move |scenario| match scenario.params.keys().next() {
                Some(key) => {
                    Err(Error::new(format!("unknown param `{key}`: this protocol has none")))
                }
                None => {
                    Ok((0..scenario.nodes).map(|id| actor(id.into(), scenario.nodes)).collect())
                }
            });
        Self { is_configured: false, ..protocol }
    }

    /// A protocol with settings of its own: `actors` reads [`Scenario::params`] and makes every node.
    pub fn configured(
        name: &str,
        actors: impl Fn(&Scenario) -> Result<Vec<A>, Error> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            build: Arc::new(actors),
            claims: Vec::new(),
            timeouts: None,
            settle: None,
            traffic: None,
            bound: None,
            allowance: None,
            assumptions: Vec::new(),
            draw: None,
            measure: None,
            map: None,
            scales_with_timeout: false,
            is_configured: true,
            annotate: None,
            attachments: Vec::new(),
        }
    }

    /// Says what each timer waits for. Otherwise every timer is a [`Timeout::Clock`].
    pub fn timeouts(
        mut self,
        timeout: impl Fn(&A, Id, &A::Timer) -> Timeout + Send + Sync + 'static,
    ) -> Self {
        self.timeouts = Some(Arc::new(timeout));
        self
    }

    /// Says that the actors work out their own durations from the scenario's `timeout`, which then
    /// does not replace them.
    pub fn scales_with_timeout(self) -> Self {
        Self { scales_with_timeout: true, ..self }
    }

    /// Lets runs start settled: `settle` then stands in for each node's first `on_start`.
    pub fn settled(
        mut self,
        settle: impl Fn(&A, Id, &mut Out<A>) -> A::State + Send + Sync + 'static,
    ) -> Self {
        self.settle = Some(Arc::new(settle));
        self
    }

    /// Says which messages count for `terminates`, so that heartbeats can go on. By default all do.
    pub fn traffic(mut self, counts: impl Fn(&A::Msg) -> bool + Send + Sync + 'static) -> Self {
        self.traffic = Some(Arc::new(counts));
        self
    }

    /// Leaves out every run from the point where a node's state fails `within`, as for a counter
    /// that could grow for ever. If that happens, an invariant holds only "bounded", and a
    /// liveness property can be violated but cannot hold. Of several bounds, each applies.
    pub fn bounded(self, within: impl Fn(&A::State) -> bool + Send + Sync + 'static) -> Self {
        self.bounded_by_actor(move |_, state| within(state))
    }

    /// The same for a bound that the actor knows, as when it is [a param](Self::configured).
    pub fn bounded_by_actor(
        mut self,
        within: impl Fn(&A, &A::State) -> bool + Send + Sync + 'static,
    ) -> Self {
        let earlier = self.bound.take();
        self.bound = Some(Arc::new(move |actor, state| {
            earlier.iter().all(|it| it(actor, state)) && within(actor, state)
        }));
        self
    }

    /// Lets a [recovery](Self::can_recover) go past the [bound](Self::bounded), for as long as every
    /// node's state is `within` this wider one. A state with no way back inside it is a violation.
    pub fn recovering_within(
        mut self,
        within: impl Fn(&A::State) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.allowance = Some(Arc::new(within));
        self
    }

    /// Adds to the assumptions that a report prints, as where the actors stand in for the real ones.
    pub fn assuming(
        mut self,
        sentence: impl Fn(&Scenario) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.assumptions.push(Arc::new(sentence));
        self
    }

    /// Says how to show a live node. By default that is its `Debug` text.
    pub fn sketched(
        mut self,
        draw: impl Fn(&A, Id, &A::State) -> Sketch + Send + Sync + 'static,
    ) -> Self {
        self.draw = Some(Arc::new(draw));
        self
    }

    /// Names some numbers to take from the nodes, in id order, at the end of each simulated run.
    pub fn measured(
        mut self,
        measure: impl Fn(&[Node<A>]) -> Vec<(&'static str, f64)> + Send + Sync + 'static,
    ) -> Self {
        self.measure = Some(Arc::new(measure));
        self
    }

    /// Adds to each sketch, whether that is the default or from [`sketched`](Self::sketched).
    pub fn annotated(
        mut self,
        annotate: impl Fn(Id, &A::State, &mut Sketch) + Send + Sync + 'static,
    ) -> Self {
        self.annotate = Some(Arc::new(annotate));
        self
    }

    /// In a simulation on measured latencies, lets `map` put their round-trip times into the params.
    pub fn mapped(
        mut self,
        map: impl Fn(&mut Scenario, &dyn Fn() -> Vec<Vec<f64>>) + Send + Sync + 'static,
    ) -> Self {
        self.map = Some(Arc::new(map));
        self
    }

    /// Keeps `value` with the protocol, for a library or runtime that knows its type.
    pub fn attach(mut self, value: impl Any + Send + Sync) -> Self {
        self.attachments.push(Arc::new(value));
        self
    }

    /// The last value of this type that was attached.
    pub fn attached<T: Any>(&self) -> Option<&T> {
        self.attachments.iter().rev().find_map(|value| value.downcast_ref())
    }

    pub(crate) fn timeout(&self, actor: &A, id: Id, timer: &A::Timer) -> Timeout {
        self.timeouts.as_ref().map_or(Timeout::Clock, |timeout| timeout(actor, id, timer))
    }

    /// How node `id` is shown in `state`.
    pub(crate) fn sketch(&self, actor: &A, id: Id, state: &A::State) -> Sketch {
        let mut sketch = match &self.draw {
            Some(draw) => draw(actor, id, state),
            None => Sketch { words: plain(state), ..Sketch::default() },
        };
        self.annotate.iter().for_each(|annotate| annotate(id, state, &mut sketch));
        sketch
    }

    /// The nodes of `scenario`, and that scenario with its start filled in.
    pub(crate) fn instantiate(&self, scenario: &Scenario) -> Result<(Vec<A>, Scenario), Error> {
        scenario.validate()?;
        let start = match (scenario.start, &self.settle) {
            (Some(Start::Settled), None) => {
                return Err(Error::new(format!(
                    "start is `settled`, but {} only starts cold",
                    self.name
                )));
            }
            (Some(Start::Cold), _) | (None, None) => Start::Cold,
            // With nothing to unsettle it, a settled cluster would show nothing.
            (None, _) if scenario.budgets().next().is_none() => Start::Cold,
            (_, Some(_)) => Start::Settled,
        };
        let scenario = Scenario { start: Some(start), ..scenario.clone() };
        let actors = (self.build)(&scenario)?;
        if actors.len() != scenario.nodes {
            let (name, made, nodes) = (&self.name, actors.len(), scenario.nodes);
            return Err(Error::new(format!("nodes is {nodes}, but {name} made {made} actors")));
        }
        Ok((actors, scenario))
    }
}
