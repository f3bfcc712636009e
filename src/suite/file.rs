//! Reading a scenario file.

use crate::spec::Fault;
use crate::text_file;
use crate::{Catalog, Error, Scenario, Verdict};
use indexmap::IndexMap;
use num_bigint::BigUint;
use serde::de::DeserializeOwned;
use std::io::Read;
use toml::{Table, Value};

/// The newest format that this release reads. A file that names none is format 1.
const FORMAT: i64 = 1;
const MAX_SIZES: usize = 1000;

/// Besides those of the faults.
const KEYS: &str = "format protocol nodes faulty network start cuts heals timers handlers max-delay \
                    eventual-delay drift timeout queue-limit property params states expect";

/// A protocol, its faults, and what a check of it should find at one size.
#[derive(Clone)]
pub(crate) struct Plan {
    pub protocol: String,
    /// As it is written; see [`Self::with_expected`].
    pub scenario: Scenario,
    /// The pinned state count.
    pub states: Option<BigUint>,
    /// A property that is checked and not listed here must hold.
    pub expect: IndexMap<String, Verdict>,
}

impl Plan {
    /// The scenario to check. What `expect` names is added to its `property` list or, if it has
    /// none, to the protocol's promises.
    pub fn with_expected(&self, catalog: &Catalog) -> Result<Scenario, Error> {
        let mut scenario = self.scenario.clone();
        if self.expect.is_empty() {
            return Ok(scenario);
        }
        let mut checked = match &scenario.properties[..] {
            [] => catalog.promises(&self.protocol, &scenario)?,
            listed => listed.to_vec(),
        };
        let added = Vec::from_iter(self.expect.keys().filter(|it| !checked.contains(it)).cloned());
        if !added.is_empty() {
            checked.extend(added);
            scenario.properties = checked;
        }
        Ok(scenario)
    }
}

/// The plan for each size that a scenario file names. There is at least one.
pub(crate) fn plans(bytes: impl Read) -> Result<Vec<Plan>, Error> {
    let mut keys = keys(text_file::toml(&text_file::read(bytes, text_file::SETTINGS)?)?)?;
    let protocol = take(&mut keys, "protocol")?;
    let protocol = protocol.ok_or_else(|| Error::new("the key `protocol` is missing"))?;
    let sizes = sizes(keys.remove("nodes"), keys.remove("states"))?;
    let expect: Table = take(&mut keys, "expect")?.unwrap_or_default();
    let expect = expect.into_iter().map(expectation).collect::<Result<IndexMap<_, _>, _>>()?;
    let scenario = keys.try_into().map_err(error)?;
    let plan = Plan { protocol, scenario, states: None, expect };
    let sized = |nodes| Scenario { nodes, ..plan.scenario.clone() };
    let plan = |(nodes, states)| Plan { scenario: sized(nodes), states, ..plan.clone() };
    Ok(sizes.into_iter().map(plan).collect())
}

/// The top-level keys, however they were typed.
fn keys(table: Table) -> Result<Table, Error> {
    let mut keys = Table::new();
    for (key, value) in table {
        let key = key.to_lowercase().replace('_', "-");
        let key = if key == "properties" { "property".into() } else { key };
        let value = match value {
            Value::String(_) if key == "property" => Value::Array(vec![value]),
            Value::Integer(_) if key == "faulty" => Value::Array(vec![value]),
            Value::String(word) => Value::String(word.trim().to_lowercase()),
            value => value,
        };
        if keys.insert(key.clone(), value).is_some() {
            return Err(Error::new(format!("the key `{key}` is given twice")));
        }
    }
    // A newer format may well have keys that this one lacks.
    if let Some(format) = take(&mut keys, "format")?.filter(|it| !(1..=FORMAT).contains(it)) {
        return Err(Error::new(format!(
            "the file has format {format}, but this hustings reads up to {FORMAT}"
        )));
    }
    let faults = Fault::ALL.map(Fault::key);
    let known: Vec<_> = KEYS.split(' ').chain(faults.iter().map(String::as_str)).collect();
    match keys.keys().find(|key| !known.contains(&key.as_str())) {
        Some(key) => Err(Error::unknown("key", key, &known)),
        None => Ok(keys),
    }
}

fn take<T: DeserializeOwned>(keys: &mut Table, key: &str) -> Result<Option<T>, Error> {
    let value = keys.remove(key).map(Value::try_into).transpose();
    value.map_err(|cause| Error::new(format!("in `{key}`: {}", error(cause))))
}

fn error(cause: impl ToString) -> Error {
    Error::new(cause.to_string().trim_end().replace("\nin `", " in `"))
}

fn sizes(
    nodes: Option<Value>,
    states: Option<Value>,
) -> Result<Vec<(usize, Option<BigUint>)>, Error> {
    let nodes = nodes.map_or_else(|| Ok(vec![Scenario::default().nodes]), |nodes| {
        node_counts(&nodes).filter(|counts| (1..=MAX_SIZES).contains(&counts.len())).ok_or_else(|| {
            Error::new(format!(
                "nodes is {nodes}, but must be a count, a list or a range such as \"3..5\", of at most {MAX_SIZES} sizes"
            ))
        })
    })?;
    let Some(states) = states else {
        return Ok(nodes.into_iter().map(|nodes| (nodes, None)).collect());
    };
    let counts = states.as_array().map_or(std::slice::from_ref(&states), Vec::as_slice);
    let (given, sizes) = (counts.len(), nodes.len());
    if given != sizes {
        return Err(Error::new(format!("states has {given} counts, but nodes has {sizes} sizes")));
    }
    let pin = |(nodes, count): (usize, &Value)| {
        let digits = count.as_str().map_or_else(|| count.to_string(), str::to_owned);
        let refusal = |_| Error::new(format!("states has {count}, which is not a count"));
        Ok((nodes, Some(digits.parse().map_err(refusal)?)))
    };
    nodes.into_iter().zip(counts).map(pin).collect()
}

/// A range includes both ends.
fn node_counts(nodes: &Value) -> Option<Vec<usize>> {
    let count = |value: &Value| usize::try_from(value.as_integer()?).ok();
    match nodes {
        Value::Array(counts) => counts.iter().map(count).collect(),
        Value::String(range) => {
            let (first, last) = range.split_once("..").unwrap_or((range, range));
            let [first, last] =
                [first, last.trim_start_matches('=')].map(|end| end.trim().parse::<usize>().ok());
            Some((first?..=last?).take(MAX_SIZES + 1).collect())
        }
        _ => Some(vec![count(nodes)?]),
    }
}

fn expectation((name, verdict): (String, Value)) -> Result<(String, Verdict), Error> {
    match verdict.as_str().map(str::to_lowercase).as_deref() {
        Some("holds") => Ok((name, Verdict::Holds)),
        Some("violated") => Ok((name, Verdict::Violated)),
        _ => Err(Error::new(format!(
            "under [expect], `{name}` is {verdict}, but must be \"holds\" or \"violated\""
        ))),
    }
}
