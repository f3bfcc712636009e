//! The checker's own types as command-line arguments.

use crate::spec::Fault;
use crate::{Cuts, Engine, Handlers, Network, Scenario, Start, Timers, Unknown};
use clap::builder::PossibleValue;
use clap::{Arg, ArgMatches, Command, ValueEnum};

/// The budgets that were given. There is a flag for each fault.
pub(super) struct Budgets(pub Vec<(Fault, u32)>);

impl clap::Args for Budgets {
    fn augment_args(command: Command) -> Command {
        command.args(Fault::ALL.map(|fault| {
            let flag = Arg::new(fault.key()).long(fault.key());
            let help = if fault.may_be_unlimited() {
                format!("{}, or `unlimited`", fault.help())
            } else {
                fault.help().into()
            };
            flag.help(help).value_name("K").value_parser(budget)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

fn budget(text: &str) -> anyhow::Result<u32> {
    if text.eq_ignore_ascii_case("unlimited") {
        return Ok(Scenario::UNLIMITED);
    }
    let count = text.parse()?;
    anyhow::ensure!(count != Scenario::UNLIMITED, "that is too many");
    Ok(count)
}

impl clap::FromArgMatches for Budgets {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |fault: Fault| Some((fault, *matches.get_one(&fault.key())?));
        Ok(Self(Fault::ALL.into_iter().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| self.0.extend(given.0))
    }
}

macro_rules! choices {
    ($($type:ty: $($variant:ident $word:literal $help:literal),+;)+) => {$(
        impl ValueEnum for $type {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),+]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(match self { $(Self::$variant => PossibleValue::new($word).help($help)),+ })
            }
        }
    )+};
}

choices! {
    Network: Fifo "fifo" "First in, first out for each pair of nodes",
        Unordered "unordered" "Any order";
    Start: Settled "settled" "Every node already follows the highest id",
        Cold "cold" "Every node has just been switched on, and there is no coordinator";
    Cuts: Any "any" "Any of the other three",
        Groups "groups" "All links between two groups that together hold every node",
        Pair "pair" "Both directions between two nodes",
        OneWay "one-way" "One direction between two nodes";
    Timers: Accurate "accurate" "When their time is up, or as is declared of them",
        Free "free" "At any time, as in stock stateright";
    Handlers: Torn "torn" "A node can die between any two sends or saves, also as it starts",
        Atomic "atomic" "A handler does all that it does, or nothing";
    Unknown: Timeout "timeout" "How long every timer runs, against --max-delay",
        MaxDelay "max-delay" "The longest that a message takes";
    Engine: Symbolic "symbolic" "Saturation over decision diagrams",
        Stateright "stateright" "stateright's breadth-first search, with the components of the state graph for liveness";
}
