//! `foca`, a SWIM membership protocol, with identities that do not renew.

use foca::Message::{Announce, Broadcast, Feed, Gossip, TurnUndead};
use foca::{Codec, Config, Foca, Header, NoCustomBroadcast, OwnedNotification, PostcardCodec};
use hustings::Protocol;
use hustings::machine::{Adapter, Host, Input, Io, Machine, Wire};
use rand::{SeedableRng, rngs::SmallRng};
use std::net::SocketAddr;
use std::time::Duration;

pub struct Swim;

type Runtime = foca::AccumulatingRuntime<SocketAddr>;

pub struct Member {
    foca: Foca<SocketAddr, PostcardCodec, SmallRng, NoCustomBroadcast>,
    /// Two equal timers can run at once, so they are numbered.
    timers: usize,
    incarnation: u16,
    is_defunct: bool,
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub enum View {
    Sees(Vec<u16>),
    Defunct,
}

impl Machine for Swim {
    type Node = Member;
    type Message = Wire;
    type Timer = Wire;
    type Request = ();
    type Storage = ();
    type View = View;

    fn start(&self, _: Option<()>, io: &mut Io<Self>) -> Member {
        let address = |id| SocketAddr::from(([0; 4], id as u16));
        let config =
            Config { notify_down_members: true, remove_down_after: None, ..Config::simple() };
        let (rng, mut runtime) = (SmallRng::seed_from_u64(io.id() as u64), Runtime::default());
        let mut foca = Foca::new(address(io.id()), config, rng, PostcardCodec);
        let members = io.ids().map(address).map(foca::Member::alive);
        foca.apply_many(members, false, &mut runtime).unwrap();
        let mut node = Member { foca, timers: 0, incarnation: 0, is_defunct: false };
        act(&mut node, runtime, io);
        node
    }

    fn step(&self, node: &mut Member, input: Input<Self>, io: &mut Io<Self>) {
        let mut runtime = Runtime::default();
        // foca's errors are for the log: it goes on after each.
        _ = match input {
            Input::Message(_, wire) => node.foca.handle_data(wire.bytes(), &mut runtime),
            Input::Timer(wire) => {
                node.foca.handle_timer(wire.value::<(usize, _)>().1, &mut runtime)
            }
            Input::Request(()) => Ok(()),
        };
        act(node, runtime, io);
    }

    fn view(&self, node: &Member) -> View {
        let mut peers = Vec::from_iter(node.foca.iter_members().map(|it| it.id().port()));
        peers.sort();
        if node.is_defunct { View::Defunct } else { View::Sees(peers) }
    }
}

fn act(node: &mut Member, mut runtime: Runtime, io: &mut Io<Swim>) {
    while let Some((to, bytes)) = runtime.to_send() {
        node.incarnation = header(&bytes).src_incarnation;
        io.send(to.port().into(), Wire::new(&*bytes, Wire::name(&header(&bytes).message)));
    }
    while let Some((after, timer)) = runtime.to_schedule() {
        node.timers += 1;
        io.set_timer(Wire::json(&(node.timers, &timer), &timer), after..after);
    }
    while let Some(news) = runtime.to_notify() {
        node.is_defunct |= news == OwnedNotification::Defunct;
    }
}

fn header(bytes: &[u8]) -> Header<SocketAddr> {
    PostcardCodec.decode_header(bytes).unwrap()
}

/// Most of foca's state is private, so a node has a fingerprint only once it has stopped probing.
/// Even that misses the news that it has yet to pass on, so only a counterexample can be had.
fn fingerprint(node: &Member, _: Duration) -> Option<String> {
    let (members, news) = (node.foca.iter_membership_state(), node.foca.updates_backlog());
    node.is_defunct.then(|| format!("{} {:?} {news}", node.incarnation, Vec::from_iter(members)))
}

/// Promises that all traffic but the probes comes to an end.
pub fn protocol() -> Protocol<Host<Swim>> {
    let protocol = Adapter::new(Swim).fingerprint(fingerprint).protocol("foca").terminates();
    protocol.traffic(|wire| {
        matches!(header(wire.bytes()).message, Announce | Broadcast | Feed | Gossip | TurnUndead)
    })
}
