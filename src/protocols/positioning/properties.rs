//! What positioning promises, judged from where the nodes really are.

use super::field::{Field, has_tolerance};
use super::{Length, Seeker, State};
use crate::protocols::ids;
use crate::{Condition, Node, Protocol, Scenario};
use stateright::actor::Id;
use std::collections::{BTreeMap, BTreeSet};

/// Where all hear all, so many sources stand for the rest. They are those that are probed first.
const MAX_SOURCES: usize = 32;

pub(super) fn add<S: Seeker>(protocol: Protocol<S>) -> Protocol<S> {
    protocol
        .always("independent", Condition::each(has_independent_anchors))
        .always("accurate", Condition::each(is_accurate))
        .promised_if(has_tolerance)
        .eventually("positioned", none_stranded())
        .eventually("all-positioned", Condition::each(|node| !is_seeking(node)))
        .promised_if(|_| false)
        .sometimes_if("fix-found", can_find_fix, Condition::any(|node| anchors(node).is_some()))
        .sometimes_if("landmark-replaced", |_| false, Condition::any(has_replaced_a_landmark))
        .sometimes_if("node-serves-as-landmark", |_| false, Condition::any(relies_on_a_fix))
}

fn is_landmark(field: &Field, id: Id) -> bool {
    usize::from(id) < field.survey.len()
}

fn is_seeking<S: Seeker>(node: &Node<S>) -> bool {
    node.state.is_some_and(|state| !matches!(state, State::Positioned(..)))
}

/// The nodes from which a node that is no landmark has its position.
fn anchors<'a, S: Seeker>(node: &Node<'a, S>) -> Option<&'a [Id]> {
    let State::Positioned(_, anchors) = node.state? else { return None };
    (!is_landmark(&node.actor.inner().field, node.id)).then_some(anchors)
}

fn has_independent_anchors<S: Seeker>(node: &Node<S>) -> bool {
    anchors(node).is_none_or(|anchors| node.actor.inner().field.are_independent(anchors))
}

fn is_accurate<S: Seeker>(node: &Node<S>) -> bool {
    let field = &node.actor.inner().field;
    let position = node.state.and_then(State::position).filter(|_| !is_landmark(field, node.id));
    position.is_none_or(|position| field.error(node.id, &position) <= field.tolerance)
}

/// The live nodes that lack a position, and those that could give them one, each in order of id.
#[derive(Clone, Default, Eq, Hash, PartialEq)]
struct Survey {
    seekers: BTreeSet<Id>,
    /// With how unsure each is of its position.
    sources: BTreeMap<Id, Length>,
    has_stranded: bool,
}

/// No live node lacks a position while the live nodes in its reach could give it one.
fn none_stranded<S: Seeker>() -> Condition<S> {
    let add = |survey: &Survey, node: &Node<S>| {
        let (actor, mut survey) = (node.actor.inner(), survey.clone());
        let field = &actor.field;
        // This keeps the summaries of a large check few.
        if field.landmarks_suffice() {
            survey.has_stranded |= is_seeking(node);
            return survey;
        }
        if let Some(beacon) = node.state.and_then(|state| actor.beacon(state)) {
            survey.sources.insert(node.id, beacon.error);
            if field.reach.is_none() && survey.sources.len() > MAX_SOURCES {
                survey.sources.pop_last();
            }
        } else if is_seeking(node) {
            survey.seekers.insert(node.id);
        }
        let sources = || survey.sources.iter().map(|(&id, &error)| (id, error));
        survey.has_stranded = survey.seekers.iter().any(|&id| field.could_fix(id, sources()));
        survey
    };
    Condition::fold(Survey::default(), add, |survey| !survey.has_stranded)
}

fn can_find_fix(scenario: &Scenario) -> bool {
    Field::new(scenario).is_ok_and(|field| {
        let surveyed = || ids(0..field.survey.len()).map(|id| (id, Length::default()));
        ids(field.survey.len()..scenario.nodes).any(|id| field.could_fix(id, surveyed()))
    })
}

/// It has a position without the first node that it probed.
fn has_replaced_a_landmark<S: Seeker>(node: &Node<S>) -> bool {
    let first = node.actor.inner().field.in_reach(node.id, 0).next();
    anchors(node).is_some_and(|anchors| anchors.first() != first.as_ref())
}

fn relies_on_a_fix<S: Seeker>(node: &Node<S>) -> bool {
    let is_fixed = |&anchor: &Id| !is_landmark(&node.actor.inner().field, anchor);
    anchors(node).is_some_and(|anchors| anchors.iter().any(is_fixed))
}

#[cfg(test)]
mod tests {
    use super::super::{Beacon, protocol};
    use super::*;
    use rand::seq::{IndexedRandom, SliceRandom};
    use rand::{RngExt, SeedableRng};

    /// On a small grid, where many nodes are in line and a triangle's area is exact.
    #[test]
    fn stranded_nodes_are_found_in_any_order_and_only_with_a_triangle_in_reach() {
        let beacon = |hops| Beacon { at: vec![], hops, error: Length::default() };
        let positioned = |hops| Some(State::Positioned(beacon(hops), vec![]));
        let kinds = [positioned(0), positioned(1), positioned(2), Some(State::Resting), None];
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let mut stranded = 0;
        for case in 0..2000 {
            let at: [[i32; 2]; 7] = [(); 7].map(|()| [(); 2].map(|()| rng.random_range(0..3)));
            let (reach, squared) = if case % 2 == 0 { ("reach = 2.1", 4) } else { ("", i32::MAX) };
            let params = format!("positions = {at:?}\nnoise = [0]\nresolution = 1e-3\n{reach}");
            let params = params.parse().unwrap();
            let scenario = Scenario { nodes: 7, crashes: 7, params, ..Scenario::default() };
            let (actors, _) = protocol().instantiate(&scenario).unwrap();
            let kind = [(); 7].map(|()| *[0, 0, 1, 2, 3, 4].choose(&mut rng).unwrap());

            let minus = |a: usize, b: usize| [at[a][0] - at[b][0], at[a][1] - at[b][1]];
            let is_stranded = |seeker: usize| {
                let is_near =
                    |node| minus(node, seeker).iter().map(|x| x * x).sum::<i32>() <= squared;
                let heard = || (0..7).filter(|&node| kind[node] < 2 && is_near(node));
                let is_triangle = |[x, y]: [i32; 2], [u, v]: [i32; 2]| x * v != y * u;
                let has_triangle = heard().any(|a| {
                    heard().any(|b| heard().any(|c| is_triangle(minus(b, a), minus(c, a))))
                });
                let sources = heard().filter(|&it| it != seeker).map(|it| (it.into(), 0.0.into()));
                let could_fix = actors[0].field.could_fix(seeker.into(), sources);
                assert!(has_triangle || !could_fix, "{at:?} {kind:?} {reach}");
                could_fix
            };
            let expected = (0..7).any(|node| kind[node] == 3 && is_stranded(node));
            stranded += usize::from(expected);

            let node = |id: usize| {
                let (actor, state) = (&actors[id], kinds[kind[id]].as_ref());
                Node { id: id.into(), actor, state, storage: None, has_crashed: false }
            };
            let mut nodes: Vec<_> = (0..7).map(node).collect();
            nodes.shuffle(&mut rng);
            assert_eq!(
                none_stranded().on_nodes().holds(&nodes),
                !expected,
                "{at:?} {kind:?} {reach}"
            );
        }
        assert!((200..1800).contains(&stranded), "{stranded}");
    }
}
