//! A report as JSON. Outside scripts rely on `verdict`, `states` and `properties`.

use crate::text::millis;
use crate::{Report, Trace};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use std::time::Duration;

/// In milliseconds, and whole if it can be.
pub(super) fn number(time: Duration) -> Value {
    if time.as_micros().is_multiple_of(1000) {
        (time.as_millis() as u64).into()
    } else {
        millis(time).into()
    }
}

/// The object that `hustings check --json` prints.
impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let properties = self.properties.iter().map(|property| {
            let mut object = json!({ "name": property.name, "verdict": property.verdict });
            if let Some(trace) = &property.trace {
                object["trace"] = trace.story();
            }
            if let Some(worst) = &property.worst_case {
                object["worst_case_ms"] = number(worst.at_most);
                object["worst_case_exact"] = worst.is_exact().into();
                object["worst_case_trace"] = worst.trace.as_ref().map(Trace::story).into();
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
            "run_to_bound": self.run_to_bound.as_ref().map(Trace::story),
            "stray_ids": self.strays,
            "limit": self.limit.as_ref().map(ToString::to_string),
            "growth": self.growth,
            "protocol": self.protocol,
            "scenario": self.scenario,
            "engine": self.engine,
            "assumptions": self.assumptions(),
        })
        .serialize(serializer)
    }
}
