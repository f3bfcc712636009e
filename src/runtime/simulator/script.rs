//! Faults at set times, as people write them.

use crate::spec::Fault as Kind;
use crate::{Cuts, Error, Scenario};
use std::str::FromStr;
use std::time::Duration;

/// A fault at a set time, parsed from words such as `crash coordinator at 2s`.
///
/// | Words | What happens |
/// |---|---|
/// | `crash 3`, `crash coordinator` | The node stops. With nobody in office, the highest live node does. |
/// | `recover 3` | The node starts again. |
/// | `pause 3`, `resume 3` | The node stands still, and goes on. |
/// | `cut 1 and 2`, `cut 1 to 2` | The link is cut both ways, or one way. |
/// | `isolate 0,1` | Every link between these nodes and the rest is cut. |
/// | `heal` | Every cut link heals. |
/// | `lose`, `duplicate` | The next message to arrive vanishes, or arrives twice. |
/// | `time out 3` | One of the node's timers fires. |
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct ScriptedFault {
    pub(super) at: Duration,
    pub(super) fault: Fault,
    pub(super) words: String,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub(super) enum Fault {
    CrashCoordinator,
    Crash(u32),
    Recover(u32),
    Pause(u32),
    Resume(u32),
    Cut(Cut),
    Heal,
    Lose,
    Duplicate,
    TimeOut(u32),
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub(super) enum Cut {
    Pair([u32; 2]),
    OneWay([u32; 2]),
    Group(Vec<u32>),
}

impl FromStr for ScriptedFault {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = text.to_lowercase().replace(',', " ");
        let is_filler = |word: &&str| matches!(*word, "the" | "node" | "nodes");
        let words: Vec<_> = lower.split_whitespace().filter(|word| !is_filler(word)).collect();
        let at = words.iter().position(|&word| word == "at").ok_or_else(|| {
            Error::new("a fault must end with its time, as in `crash coordinator at 2s`")
        })?;
        let time = humantime::parse_duration(&words[at + 1..].concat())
            .map_err(|error| Error::new(format!("after `at`: {error}")))?;
        let id = |word: &str| {
            word.parse().map_err(|_| Error::new(format!("`{word}` is not a node's id")))
        };
        let fault = match words[..at] {
            ["crash", "coordinator"] => Fault::CrashCoordinator,
            ["crash", node] => Fault::Crash(id(node)?),
            ["recover", node] => Fault::Recover(id(node)?),
            ["pause", node] => Fault::Pause(id(node)?),
            ["resume", node] => Fault::Resume(id(node)?),
            ["cut", a, "and", b] => Fault::Cut(Cut::Pair([id(a)?, id(b)?])),
            ["cut", from, "to", to] => Fault::Cut(Cut::OneWay([id(from)?, id(to)?])),
            ["isolate", ref group @ ..] if !group.is_empty() => {
                let mut group = group.iter().map(|node| id(node)).collect::<Result<Vec<_>, _>>()?;
                group.sort_unstable();
                group.dedup();
                Fault::Cut(Cut::Group(group))
            }
            ["heal"] => Fault::Heal,
            ["lose"] => Fault::Lose,
            ["duplicate"] => Fault::Duplicate,
            ["time", "out", node] | ["timeout", node] => Fault::TimeOut(id(node)?),
            _ => {
                return Err(Error::new(
                    "before `at` must come one of: crash coordinator, crash N, recover N, \
                     pause N, resume N, \
                     cut A and B, cut A to B, isolate A,B,..., heal, lose, duplicate, time out N",
                ));
            }
        };
        Ok(Self { at: time, fault, words: text.trim().into() })
    }
}

impl ScriptedFault {
    /// Rejects a fault that cannot happen in `scenario`.
    pub(super) fn validate(&self, scenario: &Scenario, has_coordinator: bool) -> Result<(), Error> {
        let named = match &self.fault {
            Fault::Crash(node)
            | Fault::Recover(node)
            | Fault::Pause(node)
            | Fault::Resume(node)
            | Fault::TimeOut(node) => std::slice::from_ref(node),
            Fault::Cut(Cut::Pair(ends) | Cut::OneWay(ends)) => ends,
            Fault::Cut(Cut::Group(group)) => group,
            Fault::CrashCoordinator | Fault::Heal | Fault::Lose | Fault::Duplicate => &[][..],
        };
        let problem = match &self.fault {
            _ if named.iter().any(|&node| node as usize >= scenario.nodes) => {
                format!("the ids run from 0 to {}", scenario.nodes.saturating_sub(1))
            }
            Fault::CrashCoordinator if !has_coordinator => "this protocol elects nobody".into(),
            Fault::Cut(Cut::Pair([a, b]) | Cut::OneWay([a, b])) if a == b => {
                "a link joins two different nodes".into()
            }
            Fault::Cut(Cut::Group(group)) if group.len() == scenario.nodes => {
                "that leaves no node on the other side".into()
            }
            Fault::Heal if !scenario.heals => "heals is false in this scenario".into(),
            _ => return Ok(()),
        };
        Err(Error::new(format!("cannot {}: {problem}", self.words)))
    }
}

/// How many faults of one `kind` the `script` has.
pub(super) fn spending(script: &[ScriptedFault], kind: Kind) -> u32 {
    let spends = |scripted: &&ScriptedFault| match scripted.fault {
        Fault::CrashCoordinator | Fault::Crash(_) => kind == Kind::Crash,
        Fault::Recover(_) => kind == Kind::Recovery,
        Fault::Cut(_) => kind == Kind::Partition,
        Fault::Lose => kind == Kind::Loss,
        Fault::Duplicate => kind == Kind::Duplication,
        Fault::TimeOut(_) => kind == Kind::EarlyTimeout,
        Fault::Pause(_) => kind == Kind::Pause,
        Fault::Heal | Fault::Resume(_) => false,
    };
    script.iter().filter(spends).count() as u32
}

/// `scenario`, widened as far as `script` needs.
pub(super) fn allowing(script: &[ScriptedFault], scenario: &Scenario) -> Scenario {
    let is_another_cut = |scripted: &ScriptedFault| match scripted.fault {
        Fault::Cut(Cut::Pair(_)) => scenario.cuts != Cuts::Pair,
        Fault::Cut(Cut::OneWay(_)) => scenario.cuts != Cuts::OneWay,
        Fault::Cut(Cut::Group(_)) => scenario.cuts != Cuts::Groups,
        _ => false,
    };
    let cuts = if script.iter().any(is_another_cut) { Cuts::Any } else { scenario.cuts };
    let cuts_for_good = spending(script, Kind::Partition) >= scenario.partitions.max(1)
        && script.iter().all(|scripted| scripted.fault != Fault::Heal);
    let mut wide = Scenario { cuts, heals: scenario.heals && !cuts_for_good, ..scenario.clone() };
    for kind in Kind::ALL {
        *wide.budget_mut(kind) = scenario.budget(kind).max(spending(script, kind));
    }
    wide
}
