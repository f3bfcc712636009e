//! A report as JSON. Outside scripts rely on `verdict`, `states` and `properties`.

use crate::Report;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

/// The object that `hustings check --json` prints.
impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let properties = self.properties.iter().map(|property| {
            let mut object = json!({ "name": property.name, "verdict": property.verdict });
            if let Some(trace) = &property.trace {
                object["trace"] = trace.story();
            }
            object
        });
        let witnesses = self.witnesses.iter();
        let witnesses = witnesses
            .map(|it| json!({ "name": it.name, "expected": it.expected, "reached": it.reached }));
        json!({
            "verdict": self.verdict(),
            // The count outgrows 64 bits.
            "states": self.states.to_string(),
            "properties": properties.collect::<Value>(),
            "witnesses": witnesses.collect::<Value>(),
            "exhaustive": self.is_exhaustive,
            "bounded": self.is_bounded,
            "limit": self.limit.as_ref().map(ToString::to_string),
            "protocol": self.protocol,
            "scenario": self.scenario,
            "engine": self.engine,
            "assumptions": self.assumptions(),
        })
        .serialize(serializer)
    }
}
