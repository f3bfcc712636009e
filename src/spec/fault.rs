//! The one table of faults. Each line gives a [`Scenario`] field, a key, a flag and its help.

use super::Scenario;

/// Calls the macro `$with` on the table.
macro_rules! faults {
    ($with:ident) => {
        $with! {
            Crash, crashes, "crash", "How many times a node may stop, and lose its volatile state";
            Recovery, recoveries, "recovery", "How many times a crashed node may start again from its storage";
            Partition, partitions, "partition", "How many times links may be cut, and lose what they carry";
            Loss, losses, "loss", "How many messages may vanish";
            Duplication, duplications, "duplication", "How many messages may arrive twice";
            EarlyTimeout, early_timeouts, "early timeout", "How many timers may fire too soon";
            Pause, pauses, "pause", "How many times a node may stand still, for any length of time";
        }
    };
}
pub(super) use faults;

macro_rules! define {
    ($($fault:ident, $budget:ident, $one:literal, $help:literal;)+) => {
        /// Something that goes wrong, as often as its budget allows.
        #[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
        pub(crate) enum Fault { $($fault),+ }

        impl Fault {
            pub const ALL: [Self; [$($one),+].len()] = [$(Self::$fault),+];

            /// Its key in a scenario file, which is also its flag.
            pub fn key(self) -> String {
                [$(stringify!($budget)),+][self as usize].replace('_', "-")
            }

            pub fn help(self) -> &'static str {
                [$($help),+][self as usize]
            }

            /// Whether its budget may be [`Scenario::UNLIMITED`].
            pub fn may_be_unlimited(self) -> bool {
                matches!(self, Self::Loss | Self::Duplication)
            }

            /// Such as "1 crash" or "2 early timeouts".
            pub fn counted(self, count: u32) -> String {
                let many = self.key().replace('-', " ");
                if count == Scenario::UNLIMITED {
                    return format!("unlimited {many}");
                }
                format!("{count} {}", if count == 1 { [$($one),+][self as usize] } else { &many })
            }
        }

        impl Scenario {
            pub(crate) fn budget(&self, fault: Fault) -> u32 {
                match fault { $(Fault::$fault => self.$budget),+ }
            }

            pub(crate) fn budget_mut(&mut self, fault: Fault) -> &mut u32 {
                match fault { $(Fault::$fault => &mut self.$budget),+ }
            }
        }
    };
}
faults!(define);

/// How often each fault may happen.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
pub(crate) struct Budgets([u32; Fault::ALL.len()]);

impl Budgets {
    pub fn of(scenario: &Scenario) -> Self {
        Self(Fault::ALL.map(|fault| scenario.budget(fault)))
    }

    pub fn with(mut self, fault: Fault, budget: u32) -> Self {
        self.0[fault as usize] = budget;
        self
    }
}

impl std::ops::Index<Fault> for Budgets {
    type Output = u32;

    fn index(&self, fault: Fault) -> &u32 {
        &self.0[fault as usize]
    }
}

/// A budget in a file: a count, or the word `unlimited`.
pub(super) mod budget {
    use super::Scenario;
    use serde::de::{Error, Unexpected};
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(&budget: &u32, serializer: S) -> Result<S::Ok, S::Error> {
        match budget {
            Scenario::UNLIMITED => serializer.serialize_str("unlimited"),
            count => serializer.serialize_u32(count),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::String(word) if word == "unlimited" => Ok(Scenario::UNLIMITED),
            value => {
                let count = value.as_integer().and_then(|count| count.try_into().ok());
                count.filter(|&count| count != Scenario::UNLIMITED).ok_or_else(|| {
                    Error::invalid_value(
                        Unexpected::Other(&value.to_string()),
                        &"a count of faults",
                    )
                })
            }
        }
    }
}
