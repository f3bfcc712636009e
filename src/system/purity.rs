//! Noticing a handler that is not a function of its arguments. Its cached steps would be wrong.

use super::handlers::{Call, Effects, Handlers, Value};
use super::slot::NodeIx;

/// Runs handlers, and repeats a sample of the calls to compare the results.
#[derive(Default)]
pub(super) struct Audit {
    calls: u64,
    early: Vec<(NodeIx, Call, Result<Effects, String>)>,
    /// The first call that gave two results, in words.
    pub impure: Option<String>,
}

impl Audit {
    /// Every call is repeated at first, and again when the check ends, to catch a slow clock.
    const EARLY_CALLS: u64 = 512;
    /// After that a sample is, so that costly handlers do not double the time.
    const SAMPLE_EVERY: u64 = 17;

    pub fn run(
        &mut self,
        handlers: &mut dyn Handlers,
        node: NodeIx,
        call: Call,
    ) -> Result<Effects, String> {
        let result = handlers.run(node, call);
        self.calls += 1;
        if self.calls <= Self::EARLY_CALLS {
            self.early.push((node, call, result.clone()));
        }
        if self.calls <= Self::EARLY_CALLS || self.calls.is_multiple_of(Self::SAMPLE_EVERY) {
            self.repeat(handlers, node, call, &result);
        }
        result
    }

    pub fn repeat_early_calls(&mut self, handlers: &mut dyn Handlers) {
        for (node, call, result) in std::mem::take(&mut self.early) {
            self.repeat(handlers, node, call, &result);
        }
    }

    pub fn calls(&self) -> u64 {
        self.calls
    }

    fn repeat(
        &mut self,
        handlers: &mut dyn Handlers,
        node: NodeIx,
        call: Call,
        first: &Result<Effects, String>,
    ) {
        if self.impure.is_some() || handlers.run(node, call) == *first {
            return;
        }
        let handler = match call {
            Call::Settle | Call::Start { .. } => "on_start".into(),
            Call::Message { message, .. } => {
                format!("on_msg for {}", handlers.words(Value::Message(message)))
            }
            Call::Timer { timer, .. } => {
                format!("on_timeout for {}", handlers.words(Value::Timer(timer)))
            }
            Call::Random { choice, .. } => {
                format!("on_random for {}", handlers.words(Value::Choice(choice)))
            }
        };
        self.impure = Some(format!("{handler} at node {node}"));
    }
}
