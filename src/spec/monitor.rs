//! State of the user's own that watches a run.

use super::Node;
use super::condition::{Atom, Condition, MessageTest};
use derive_where::derive_where;
use stateright::actor::{Actor, Envelope, Id};
use std::any::Any;
use std::fmt::Debug;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::sync::Arc;

/// A history of a run, which no node can see and no fault can touch.
///
/// Each hook gives the next state, or `None` to keep it. Within one step the monitor sees the
/// delivery, then each send, and then the change of the node. Giving a hook, or [`only`](Self::only),
/// a second time panics.
///
/// ```
/// use hustings::{Monitor, Scenario, protocols::bully};
///
/// let sent = Monitor::new(0).on_send(|&count, _| Some(count + 1));
/// bully::protocol()
///     .always("is-frugal", sent.holds(|&count| count <= 2))
///     .assert_holds(&Scenario { nodes: 2, crashes: 1, ..Scenario::default() });
/// ```
pub struct Monitor<A: Actor, S>(Arc<Hooks<A>>, PhantomData<S>);

/// What happens to a message.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(crate) enum Passage {
    Sent,
    Received,
    Ignored,
}

type OnMessage<A> = dyn Fn(&Opaque, Envelope<&<A as Actor>::Msg>) -> Option<Opaque> + Send + Sync;
type View<A> = dyn Fn(&Node<A>) -> Opaque + Send + Sync;
type OnChange = dyn Fn(&Opaque, Id, &Opaque) -> Option<Opaque> + Send + Sync;

/// A monitor with the type of its state erased.
#[derive_where(Clone)]
pub(crate) struct Hooks<A: Actor> {
    pub first: Opaque,
    pub on_change: Option<(Arc<View<A>>, Arc<OnChange>)>,
    on_message: [Option<Arc<OnMessage<A>>>; 3],
    only: Option<Arc<MessageTest<A>>>,
}

impl<A: Actor> Hooks<A> {
    /// The hook that sees this, if any does.
    pub fn on(&self, passage: Passage, envelope: Envelope<&A::Msg>) -> Option<&Arc<OnMessage<A>>> {
        let hook = self.on_message[passage as usize].as_ref()?;
        self.only.as_ref().is_none_or(|only| only(envelope)).then_some(hook)
    }

    /// Its place among `monitors`, to which it is added if it is new.
    pub fn place_in(self: &Arc<Self>, monitors: &mut Vec<Arc<Self>>) -> usize {
        monitors.iter().position(|it| Arc::ptr_eq(it, self)).unwrap_or_else(|| {
            monitors.push(self.clone());
            monitors.len() - 1
        })
    }
}

impl<A: Actor + 'static, S: Debug + Hash + PartialEq + Send + Sync + 'static> Monitor<A, S> {
    /// A monitor that starts as `first`.
    pub fn new(first: S) -> Self {
        let (first, on_message) = (Opaque::new(first), [None, None, None]);
        Self(Arc::new(Hooks { first, on_change: None, on_message, only: None }), PhantomData)
    }

    /// Sees each message that is sent, like stateright's `record_msg_out`.
    pub fn on_send(
        self,
        hook: impl Fn(&S, Envelope<&A::Msg>) -> Option<S> + Send + Sync + 'static,
    ) -> Self {
        self.on(Passage::Sent, hook)
    }

    /// Sees each message that a node receives and acts on, like stateright's `record_msg_in`.
    pub fn on_receive(
        self,
        hook: impl Fn(&S, Envelope<&A::Msg>) -> Option<S> + Send + Sync + 'static,
    ) -> Self {
        self.on(Passage::Received, hook)
    }

    /// Sees the other deliveries: those that leave the node's state equal, and give no command.
    pub fn on_ignore(
        self,
        hook: impl Fn(&S, Envelope<&A::Msg>) -> Option<S> + Send + Sync + 'static,
    ) -> Self {
        self.on(Passage::Ignored, hook)
    }

    /// Sees a `view` of each node as it starts, and again whenever that view changes.
    pub fn on_change<V: Debug + Hash + PartialEq + Send + Sync + 'static>(
        mut self,
        view: impl Fn(&Node<A>) -> V + Send + Sync + 'static,
        hook: impl Fn(&S, Id, &V) -> Option<S> + Send + Sync + 'static,
    ) -> Self {
        set_once(
            &mut Arc::make_mut(&mut self.0).on_change,
            (
                Arc::new(move |node| Opaque::new(view(node))),
                Arc::new(move |state, id, view| hook(state.get(), id, view.get()).map(Opaque::new)),
            ),
        );
        self
    }

    /// Sees only the messages that `test` accepts, which makes a check faster.
    pub fn only(
        mut self,
        test: impl Fn(Envelope<&A::Msg>) -> bool + Send + Sync + 'static,
    ) -> Self {
        set_once(&mut Arc::make_mut(&mut self.0).only, Arc::new(test));
        self
    }

    /// True when `test` holds for the monitor's state.
    pub fn holds(&self, test: impl Fn(&S) -> bool + Send + Sync + 'static) -> Condition<A> {
        Condition::of(Atom::Monitor(self.0.clone(), Arc::new(move |state| test(state.get()))))
    }

    fn on(
        mut self,
        passage: Passage,
        hook: impl Fn(&S, Envelope<&A::Msg>) -> Option<S> + Send + Sync + 'static,
    ) -> Self {
        set_once(
            &mut Arc::make_mut(&mut self.0).on_message[passage as usize],
            Arc::new(move |state, envelope| hook(state.get(), envelope).map(Opaque::new)),
        );
        self
    }
}

/// A hook that was silently replaced could leave a property with nothing to see.
fn set_once<T>(place: &mut Option<T>, hook: T) {
    assert!(place.replace(hook).is_none(), "a monitor has one hook of each kind; join the two");
}

/// A monitor's state or view.
#[derive(Clone)]
pub(crate) struct Opaque(Arc<dyn Value>);

trait Value: Any + Debug + Send + Sync {
    fn equals(&self, other: &dyn Any) -> bool;
    fn feed(&self, hasher: &mut dyn Hasher);
}

impl<T: Any + Debug + Hash + PartialEq + Send + Sync> Value for T {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }

    fn feed(&self, mut hasher: &mut dyn Hasher) {
        self.hash(&mut hasher);
    }
}

/// Takes the place of a value that the user's code has panicked on the way to. No run need get there.
#[derive(Debug, Hash, PartialEq)]
struct Broken(String);

impl Opaque {
    pub fn broken(panic: String) -> Self {
        Self::new(Broken(panic))
    }

    /// The panic that this stands for, in words.
    pub fn breakage(&self) -> Option<&str> {
        (&*self.0 as &dyn Any).downcast_ref().map(|Broken(panic)| panic.as_str())
    }

    fn new(value: impl Value) -> Self {
        Self(Arc::new(value))
    }

    fn get<T: Any>(&self) -> &T {
        (&*self.0 as &dyn Any).downcast_ref().expect("a monitor gets only its own values")
    }
}

impl PartialEq for Opaque {
    fn eq(&self, other: &Self) -> bool {
        self.0.equals(&*other.0)
    }
}

impl Hash for Opaque {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.feed(hasher);
    }
}

impl Debug for Opaque {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
