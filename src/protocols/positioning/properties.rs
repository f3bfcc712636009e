//! What positioning promises, judged from where the nodes really are.

use super::field::{Field, has_tolerance};
use super::{Seeker, State};
use crate::protocols::ids;
use crate::{Condition, Node, Protocol, Scenario};
use stateright::actor::Id;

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

/// The live nodes that lack a position, and those that could give them one.
#[derive(Clone, Default, Eq, Hash, PartialEq)]
struct Survey {
    seekers: Vec<Id>,
    sources: Vec<Id>,
}

/// No live node lacks a position while enough independent, live nodes in its reach could serve it.
fn none_stranded<S: Seeker>() -> Condition<S> {
    // The summary is `None` once a stranded node has been found.
    let add = |survey: &Option<Survey>, node: &Node<S>| {
        let (mut survey, field) = (survey.clone()?, &node.actor.inner().field);
        // Where all hear all, one seeker stands for the rest, and enough sources need no more.
        let all_hear_all = field.reach.is_none();
        let is_source = |state: &State| matches!(state, State::Positioned(beacon, _) if beacon.hops < field.max_hops);
        if is_seeking(node) && (!all_hear_all || survey.seekers.is_empty()) {
            survey.seekers.push(node.id);
        } else if node.state.is_some_and(is_source)
            && !(all_hear_all && field.are_independent(&survey.sources))
        {
            survey.sources.push(node.id);
        } else {
            return Some(survey);
        }
        let is_stranded = |&seeker: &Id| {
            (seeker == node.id || field.hears(seeker, node.id))
                && could_fix(field, seeker, survey.sources.iter().copied())
        };
        (!survey.seekers.iter().any(is_stranded)).then_some(survey)
    };
    Condition::fold(Some(Survey::default()), add, Option::is_some)
}

fn could_fix(field: &Field, seeker: Id, sources: impl Iterator<Item = Id>) -> bool {
    let heard: Vec<_> = sources.filter(|&source| field.hears(seeker, source)).collect();
    field.are_independent(&heard)
}

fn can_find_fix(scenario: &Scenario) -> bool {
    Field::new(scenario).is_ok_and(|field| {
        let landmarks = field.survey.len();
        ids(landmarks..scenario.nodes).any(|id| could_fix(&field, id, ids(0..landmarks)))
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
    fn stranded_nodes_are_found_as_by_trying_every_triangle() {
        let positioned = |hops| Some(State::Positioned(Beacon { at: vec![], hops }, vec![]));
        let kinds = [positioned(0), positioned(1), positioned(2), Some(State::Resting), None];
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let mut stranded = 0;
        for case in 0..2000 {
            let at: [[i32; 2]; 7] = [(); 7].map(|()| [(); 2].map(|()| rng.random_range(0..3)));
            let (reach, squared) = if case % 2 == 0 { ("reach = 2.1", 4) } else { ("", i32::MAX) };
            let params = format!("positions = {at:?}\n{reach}").parse().unwrap();
            let scenario = Scenario { nodes: 7, params, ..Scenario::default() };
            let (actors, _) = protocol().instantiate(&scenario).unwrap();
            let kind = [(); 7].map(|()| *[0, 0, 1, 2, 3, 4].choose(&mut rng).unwrap());

            let minus = |a: usize, b: usize| [at[a][0] - at[b][0], at[a][1] - at[b][1]];
            let is_stranded = |seeker: usize| {
                let is_near =
                    |node| minus(node, seeker).iter().map(|x| x * x).sum::<i32>() <= squared;
                let heard = || (0..7).filter(|&node| kind[node] < 2 && is_near(node));
                let is_triangle = |[x, y]: [i32; 2], [u, v]: [i32; 2]| x * v != y * u;
                heard().any(|a| {
                    heard().any(|b| heard().any(|c| is_triangle(minus(b, a), minus(c, a))))
                })
            };
            let expected = (0..7).any(|node| kind[node] == 3 && is_stranded(node));
            stranded += usize::from(expected);

            let node = |id: usize| {
                let (actor, state) = (&actors[id], kinds[kind[id]].as_ref());
                Node { id: id.into(), actor, state, storage: None, has_crashed: false }
            };
            let mut nodes: Vec<_> = (0..7).map(node).collect();
            nodes.shuffle(&mut rng);
            assert_eq!(none_stranded().holds(&nodes), !expected, "{at:?} {kind:?} {reach}");
        }
        assert!((200..1800).contains(&stranded), "{stranded}");
    }
}
