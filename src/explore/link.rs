//! Addresses, such as `?model=bully+--crashes+1#/steps/0/2/1?run=5f3a09c1&offset=1`.
//!
//! The path is the Explorer's own: the start, and then the position of each choice. That names a
//! run only under one scenario and one version of the code, so `model` and `run` say which.

use crate::run::Run;
use crate::system::rules::Rules;
use crate::{Error, Scenario, System};
use toml::{Table, Value};

/// A scenario can hold a whole matrix, which is too much for an address.
const MAX_MODEL_CHARACTERS: usize = 300;

/// What the page asks about.
pub(super) struct Link<'a> {
    pub path: &'a str,
    query: &'a str,
}

impl<'a> Link<'a> {
    pub fn new(url: &'a str) -> Self {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        Self { path, query }
    }

    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.query.split('&').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
    }

    /// The step of `run` that is selected.
    pub fn step(&self, run: &Run) -> usize {
        run.steps
            .len()
            .saturating_sub(self.get("offset").and_then(|it| it.parse().ok()).unwrap_or(0))
    }

    /// Refuses `run` if the link was made for another.
    pub fn vouch_for(&self, rules: &Rules, run: &Run) -> Result<(), Error> {
        match self.get("run").is_none_or(|given| given == checksum(rules, run)) {
            true => Ok(()),
            false => Err(Error::new(
                "the protocol has changed, so this link would take other steps than it did",
            )),
        }
    }
}

/// Of the run's events, so that it outlasts any change of code that leaves those alone.
pub(super) fn checksum(rules: &Rules, run: &Run) -> String {
    let events = serde_json::to_vec(&run.events(rules, |_| true)).expect("every key is a string");
    format!("{:08x}", crc32fast::hash(&events))
}

/// The protocol's name, and the flags that give its scenario, as they are typed in a shell.
pub(super) fn arguments(system: &System) -> String {
    let [given, default] = [system.scenario(), &Scenario::default()]
        .map(|scenario| Table::try_from(scenario).expect("a scenario can be written to a file"));
    let mut words = vec![system.protocol().to_owned()];
    for (key, value) in given.iter().filter(|&(key, value)| default.get(key) != Some(value)) {
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let (flag, values): (&str, Vec<_>) = match value {
            Value::Table(params) => {
                ("param", params.iter().map(|(key, value)| format!("{key}={value}")).collect())
            }
            Value::Array(values) => (key, values.iter().map(plain).collect()),
            value => (key, vec![plain(value)]),
        };
        words.extend(values.into_iter().flat_map(|value| [format!("--{flag}"), value]));
    }
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.join(words.iter().map(String::as_str)).expect("every character is allowed")
}

/// The part of an address that names the model with these `arguments`.
pub(super) fn query(arguments: &str) -> String {
    let model = match arguments.char_indices().nth(MAX_MODEL_CHARACTERS) {
        Some((end, _)) => {
            format!("{}… ({:08x})", &arguments[..end], crc32fast::hash(arguments.as_bytes()))
        }
        None => arguments.into(),
    };
    format!("?model={}", String::from_iter(form_urlencoded::byte_serialize(model.as_bytes())))
}
