//! Models that suit decision diagrams badly. They have no timers, so stock stateright counts them right.

use stateright::actor::{Actor, Id, Out};
use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Shape {
    /// Each node remembers all that it has heard, in order, in two kilobytes.
    LargeStates,
    /// Each message carries a digest of its whole history, so hardly any two are alike.
    ManyMessages,
    /// The same, with messages arriving in any order.
    Unordered,
    /// One message goes back and forth, and every state has a new count in it.
    LongChain,
    /// Counts grow without end, and a bug lies three steps from the start.
    ShallowBug,
}

#[derive(Clone)]
pub struct Node {
    pub shape: Shape,
    /// How many hops each message makes.
    pub hops: usize,
}

#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Token {
    hops_left: usize,
    digest: u64,
}

impl Node {
    pub const NODES: usize = 3;

    pub fn is_safe(&self, memory: &[u64]) -> bool {
        self.shape != Shape::ShallowBug || memory[0] < 2
    }
}

impl Actor for Node {
    type Msg = Token;
    type State = Vec<u64>;
    type Timer = ();
    type Random = ();
    type Storage = ();

    fn on_start(&self, id: Id, _: &Option<()>, o: &mut Out<Self>) -> Vec<u64> {
        let id = usize::from(id);
        let tokens = match self.shape {
            Shape::LongChain => usize::from(id == 0),
            Shape::ShallowBug => 1,
            _ => 2,
        };
        for step in 1..=tokens {
            o.send(
                Id::from((id + step) % Self::NODES),
                Token { hops_left: self.hops, digest: (3 * id + step) as u64 },
            );
        }
        vec![0; if self.shape == Shape::LargeStates { 256 } else { 1 }]
    }

    fn on_msg(&self, id: Id, memory: &mut Cow<Vec<u64>>, _: Id, token: Token, o: &mut Out<Self>) {
        let (memory, mut digest) = (memory.to_mut(), token.digest);
        match self.shape {
            Shape::LargeStates => {
                memory.rotate_right(1);
                memory[0] = digest;
            }
            Shape::ManyMessages | Shape::Unordered => {
                digest = (digest ^ memory[0].rotate_left(17)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                memory[0] = digest;
            }
            Shape::LongChain | Shape::ShallowBug => memory[0] += 1,
        }
        if token.hops_left > 0 {
            let hops_left = token.hops_left - usize::from(self.shape != Shape::ShallowBug);
            o.send(Id::from((usize::from(id) + 1) % Self::NODES), Token { hops_left, digest });
        }
    }
}
