//! What a protocol promises.

use super::{Checkable, Condition, Node, Protocol, Scenario};
use crate::Error;
use derive_where::derive_where;
use stateright::actor::Actor;

/// A property or a witness.
#[derive_where(Clone)]
pub(crate) struct Claim<A: Actor> {
    pub name: String,
    pub expectation: Expectation,
    /// `None` for [`Expectation::Silence`], which is about steps and not states.
    pub condition: Option<Condition<A>>,
    /// What has to be answered by the condition, for [`Expectation::LeadsTo`].
    pub premise: Option<Condition<A>>,
    /// Whether it is checked when the scenario names no property.
    pub promised: fn(&Scenario) -> bool,
    pub meaning: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub(crate) enum Expectation {
    Always,
    /// Eventually, and from then on.
    Eventually,
    /// Eventually, no more traffic is sent.
    Silence,
    /// Whenever the premise holds, so does the condition then or later. Both may be of one node.
    LeadsTo {
        is_for_each_node: bool,
    },
    /// From every state some run without faults reaches the condition, and perhaps cannot leave it.
    Recovery {
        is_for_good: bool,
    },
    /// A witness, which must be reachable in the scenarios that the function accepts.
    Sometimes(fn(&Scenario) -> bool),
}

impl<A: Checkable> Protocol<A> {
    /// Promises that `condition` holds in every reachable state.
    pub fn always(self, name: &str, condition: Condition<A>) -> Self {
        self.claim(name, Expectation::Always, Some(condition))
    }

    /// Promises that, in every fair run, `condition` comes to hold and then keeps holding.
    pub fn eventually(self, name: &str, condition: Condition<A>) -> Self {
        self.claim(name, Expectation::Eventually, Some(condition))
    }

    /// Promises `terminates`: in every fair run, [traffic](Self::traffic) comes to an end.
    pub fn terminates(self) -> Self {
        self.claim("terminates", Expectation::Silence, None)
    }

    /// Promises that in every fair run, whenever `request` holds, `answer` holds then or later.
    pub fn leads_to(self, name: &str, request: Condition<A>, answer: Condition<A>) -> Self {
        self.response(name, false, request, answer)
    }

    /// Promises the same of each node on its own: every request of every node is answered.
    pub fn leads_to_each(
        self,
        name: &str,
        request: impl Fn(&Node<A>) -> bool + Send + Sync + 'static,
        answer: impl Fn(&Node<A>) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.response(name, true, Condition::each(request), Condition::each(answer))
    }

    /// Promises that in every fair run `condition` holds again and again, or at its end.
    pub fn infinitely_often(self, name: &str, condition: Condition<A>) -> Self {
        self.leads_to(name, Condition::each(|_| true), condition)
    }

    /// Promises that from every reachable state, once faults stop, some run reaches `condition`. That
    /// is for a randomised protocol, in which an unlucky run can go on for ever.
    pub fn can_recover(self, name: &str, condition: Condition<A>) -> Self {
        self.claim(name, Expectation::Recovery { is_for_good: false }, Some(condition))
    }

    /// The same, where the run must reach a state from which only a fault can make `condition` false.
    pub fn can_settle(self, name: &str, condition: Condition<A>) -> Self {
        self.claim(name, Expectation::Recovery { is_for_good: true }, Some(condition))
    }

    /// Adds a witness: the check fails unless some reachable state meets `condition`.
    pub fn sometimes(self, name: &str, condition: Condition<A>) -> Self {
        self.sometimes_if(name, |_| true, condition)
    }

    /// Adds a witness that must be reachable only in the scenarios that `expected` accepts.
    pub fn sometimes_if(
        self,
        name: &str,
        expected: fn(&Scenario) -> bool,
        condition: Condition<A>,
    ) -> Self {
        self.claim(name, Expectation::Sometimes(expected), Some(condition))
    }

    /// Checks only these properties by default. A scenario can still ask for the others.
    ///
    /// # Panics
    ///
    /// If a name is not that of a property added earlier.
    pub fn promising(mut self, names: &[&str]) -> Self {
        for name in names {
            assert!(
                self.claims.iter().any(|claim| claim.name == *name),
                "no property is called `{name}`"
            );
        }
        for claim in &mut self.claims {
            claim.promised =
                if names.contains(&claim.name.as_str()) { |_| true } else { |_| false };
        }
        self
    }

    /// Takes away the properties and witnesses of these names.
    pub fn without(mut self, names: &[&str]) -> Self {
        self.claims.retain(|claim| !names.contains(&claim.name.as_str()));
        self
    }

    /// Checks the property added last by default only in the scenarios that `promised` accepts.
    pub fn promised_if(mut self, promised: fn(&Scenario) -> bool) -> Self {
        self.claims.last_mut().expect("a property was added first").promised = promised;
        self
    }

    /// Says in a sentence what each of these properties or witnesses means, for the Explorer and
    /// saved pictures.
    ///
    /// # Panics
    ///
    /// If a name is not that of one added earlier.
    pub fn explained(mut self, meanings: &[(&str, &'static str)]) -> Self {
        for &(name, meaning) in meanings {
            let claim = self.claims.iter_mut().find(|claim| claim.name == name);
            claim.unwrap_or_else(|| panic!("no property is called `{name}`")).meaning =
                Some(meaning);
        }
        self
    }

    fn claim(
        mut self,
        name: &str,
        expectation: Expectation,
        condition: Option<Condition<A>>,
    ) -> Self {
        assert!(
            self.claims.iter().all(|claim| claim.name != name),
            "two properties are called `{name}`"
        );
        let (name, premise) = (name.into(), None);
        self.claims.push(Claim {
            name,
            expectation,
            condition,
            premise,
            promised: |_| true,
            meaning: None,
        });
        self
    }

    fn response(
        self,
        name: &str,
        is_for_each_node: bool,
        request: Condition<A>,
        answer: Condition<A>,
    ) -> Self {
        let mut this = self.claim(name, Expectation::LeadsTo { is_for_each_node }, Some(answer));
        this.claims.last_mut().expect("it was just added").premise = Some(request);
        this
    }

    /// The properties that `scenario` asks for, then every witness.
    pub(crate) fn claims_for(&self, scenario: &Scenario) -> Result<Vec<Claim<A>>, Error> {
        let (witnesses, properties): (Vec<_>, Vec<_>) = self
            .claims
            .iter()
            .partition(|claim| matches!(claim.expectation, Expectation::Sometimes(_)));
        let known: Vec<_> = properties.iter().map(|claim| claim.name.as_str()).collect();
        let asked = &scenario.properties;
        if let Some(name) = asked.iter().find(|name| !known.contains(&name.as_str())) {
            return Err(Error::unknown("property", name, &known));
        }
        let wanted = |claim: &&Claim<A>| {
            if asked.is_empty() { (claim.promised)(scenario) } else { asked.contains(&claim.name) }
        };
        let claims: Vec<_> =
            properties.into_iter().filter(wanted).chain(witnesses).cloned().collect();
        if claims.is_empty() {
            return Err(Error::new(format!("{} has no property to check", self.name)));
        }
        Ok(claims)
    }
}
