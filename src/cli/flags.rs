//! The checker's own types as command-line arguments.

use crate::spec::Fault;
use crate::{Cuts, Engine, Network, Start, Timers};
use clap::builder::PossibleValue;
use clap::{Arg, ArgMatches, Command, ValueEnum, value_parser};

/// The budgets that were given. There is a flag for each fault.
pub(super) struct Budgets(pub Vec<(Fault, u32)>);

impl clap::Args for Budgets {
    fn augment_args(command: Command) -> Command {
        command.args(Fault::ALL.map(|fault| {
            let flag = Arg::new(fault.key()).long(fault.key()).help(fault.help());
            flag.value_name("K").value_parser(value_parser!(u32))
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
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
    ($($type:ty: $($variant:ident $word:literal),+;)+) => {$(
        impl ValueEnum for $type {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),+]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(PossibleValue::new(match self { $(Self::$variant => $word),+ }))
            }
        }
    )+};
}

choices! {
    Network: Fifo "fifo", Unordered "unordered";
    Start: Settled "settled", Cold "cold";
    Cuts: Any "any", Groups "groups", Pair "pair", OneWay "one-way";
    Timers: Accurate "accurate", Free "free";
    Engine: Symbolic "symbolic", Stateright "stateright";
}
