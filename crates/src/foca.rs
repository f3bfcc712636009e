//! `foca`, a SWIM membership protocol, with identities that do not renew.

use foca::{AccumulatingRuntime as Outbox, OwnedNotification::Defunct, PostcardCodec};
use foca::{Codec, Config, Foca, Header, Member, NoCustomBroadcast};
use hustings::machine::{Adapter, Input, Machine, Printed, Wire};
use rand::{SeedableRng, rngs::SmallRng};
use std::{collections::BTreeSet, iter::from_fn, net::SocketAddr, time::Duration};

type Timer = Printed<foca::Timer<SocketAddr>>;
type Io = hustings::machine::Io<Wire, Timer>;
/// With what foca lets out of its private state: its incarnation, and whether it is defunct.
type Node = (Foca<SocketAddr, PostcardCodec, SmallRng, NoCustomBroadcast>, u16, bool);

fn start(_: Option<()>, io: &mut Io) -> Node {
    let address = |id| SocketAddr::from(([0; 4], id as u16));
    let config = Config { notify_down_members: true, remove_down_after: None, ..Config::simple() };
    let (rng, mut out) = (SmallRng::seed_from_u64(io.id() as u64), Outbox::default());
    let mut node = (Foca::new(address(io.id()), config, rng, PostcardCodec), 0, false);
    node.0.apply_many(io.ids().map(address).map(Member::alive), false, &mut out).unwrap();
    act(&mut node, out, io);
    node
}

fn step(node: &mut Node, input: Input<Wire, Timer>, io: &mut Io) {
    let mut out = Outbox::default();
    // foca's errors are for the log: it goes on after each.
    match input {
        Input::Message(_, wire) => _ = node.0.handle_data(wire.bytes(), &mut out),
        Input::Timer(Printed(timer)) => _ = node.0.handle_timer(timer, &mut out),
        Input::Request(()) => {}
    }
    act(node, out, io);
}

fn act((_, incarnation, defunct): &mut Node, mut out: Outbox<SocketAddr>, io: &mut Io) {
    while let Some((to, bytes)) = out.to_send() {
        let header: Header<SocketAddr> = PostcardCodec.decode_header(&*bytes).unwrap();
        *incarnation = header.src_incarnation;
        io.send(to.port().into(), Wire::new(&*bytes, Wire::name(&header.message)));
    }
    from_fn(|| out.to_schedule()).for_each(|(after, it)| io.schedule(Printed(it), after..after));
    *defunct |= from_fn(|| out.to_notify()).any(|news| news == Defunct);
}

/// The peers that it takes for alive, unless it is defunct.
fn view((foca, _, defunct): &Node) -> Option<BTreeSet<u16>> {
    (!defunct).then(|| foca.iter_members().map(|it| it.id().port()).collect())
}

/// Most of foca's state is private, so a node has a fingerprint only once it has stopped probing.
/// Even that misses the news that it has yet to pass on, so only a counterexample can be had.
fn fingerprint((foca, incarnation, defunct): &Node, _: Duration) -> Option<String> {
    let members = Vec::from_iter(foca.iter_membership_state());
    defunct.then(|| format!("{incarnation} {members:?} {}", foca.updates_backlog()))
}

pub fn adapter() -> Adapter<impl Machine<Message = Wire>> {
    Adapter::new(start, step, view).fingerprint(fingerprint)
}
