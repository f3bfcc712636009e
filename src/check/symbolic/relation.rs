//! Sets of steps, stored so that one walk down a diagram applies many of them.
//!
//! A relation is a trie over the operations of its steps, in level order. Steps share their beginnings
//! in the trie. Once a step has read its node and its message, the rest is hash-consed, so that steps
//! share their ends as well and one cache entry serves them all.
//!
//! Between its two reads, a trie node is cached under a name for the steps that it holds, so that
//! messages or states which are handled alike share their results too.
//!
//! The trie grows in place while results for it are cached. That is sound because a step is added
//! as soon as its node state and message are seen together (see `discover`): no set that has been
//! operated on can enable a step that is added later.

use super::cache::Tag;
use super::forest::Level;
use super::layout::Layout;
use crate::system::op::Op;
use crate::system::slot::{MessageId, Symbol};
use crate::system::step::Step;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) struct Relation(pub u32);

impl Relation {
    /// Nothing is left to do.
    pub const DONE: Self = Self(0);
}

/// An operation, and what follows it on lower levels.
#[derive(Clone, Copy)]
pub(super) struct Branch {
    pub op: Op,
    pub next: Relation,
    /// The same, once a message has been passed.
    pub deeper: BranchId,
}

pub(super) type BranchId = u32;

/// One way for a relation to act on a level.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub branch: BranchId,
    /// More operations on the same slot, if the branch itself is followed by none.
    pub again: Option<Relation>,
    sibling: ChoiceId,
}

type ChoiceId = u32;
const NO_CHOICE: ChoiceId = ChoiceId::MAX;

/// The choices of one relation on one level.
#[derive(Clone, Copy)]
pub(super) struct Group {
    level: Level,
    /// Whether some choices are filed under the symbol that they need.
    has_keyed: bool,
    /// Whether those are messages, whose tags do not count.
    is_channel: bool,
    /// The first of those that append to a queue.
    appends: ChoiceId,
    /// The first of the others.
    unkeyed: ChoiceId,
    /// The least and the greatest symbol that a choice might accept.
    pub accepts: [Symbol; 2],
    relation: Relation,
}

/// A place in the choices for one symbol. It stays valid while the relation grows.
pub(super) struct Choices([ChoiceId; 3]);

impl Group {
    pub fn has_appends(self) -> bool {
        self.appends != NO_CHOICE
    }
}

impl Choices {
    /// Keeps the choices that work on the `front` of a word, and those that `append` to it.
    pub fn only(self, front: bool, append: bool) -> Self {
        let Self([unkeyed, keyed, appends]) = self;
        let keep = |list, is_kept| if is_kept { list } else { NO_CHOICE };
        Self([keep(unkeyed, front), keep(keyed, front), keep(appends, append)])
    }
}

/// Where a step's next operation is.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
enum Then {
    SameSlot,
    Below,
}

#[derive(Clone, Copy, Eq, PartialEq)]
enum Part {
    Trie,
    Tail,
}

pub(super) struct Relations {
    /// The groups of each relation, by level.
    groups: Vec<SmallVec<[Group; 1]>>,
    names: Vec<Relation>,
    /// The name for the steps of one name and then one more.
    joined_names: FxHashMap<(Relation, Relation), Relation>,
    choices: Vec<Choice>,
    branches: Vec<Branch>,
    keyed: FxHashMap<(Relation, Level, Symbol), ChoiceId>,
    branch_ids: FxHashMap<(Op, Relation), BranchId>,
    /// The trie below each operation.
    children: FxHashMap<(Relation, Level, Op, Then), Relation>,
    tails: FxHashMap<(Level, Op, Relation), Relation>,
}

impl Relations {
    pub fn new() -> Self {
        Self {
            groups: vec![SmallVec::new()],
            names: vec![Relation::DONE],
            joined_names: FxHashMap::default(),
            choices: Vec::new(),
            branches: Vec::new(),
            keyed: FxHashMap::default(),
            branch_ids: FxHashMap::default(),
            children: FxHashMap::default(),
            tails: FxHashMap::default(),
        }
    }

    /// A new relation with no steps.
    pub fn empty(&mut self) -> Relation {
        self.groups.push(SmallVec::new());
        *self.names.push_mut(Relation(self.groups.len() as u32 - 1))
    }

    /// About how much memory the relations take.
    pub fn bytes(&self) -> usize {
        self.groups.len() * 80 + self.choices.len() * 40 + self.branches.len() * 64
    }

    /// Whether relations and branches can no longer be told apart in the cache.
    pub fn is_full(&self) -> bool {
        self.groups.len().max(self.branches.len()) > Tag::MAX_OPERAND as usize / 2
    }

    pub fn add(&mut self, relation: Relation, step: &Step, layout: &Layout) {
        self.add_as(relation, step, layout, Some);
    }

    /// Adds only what decides whether `step` is enabled, which is much quicker to ask.
    pub fn add_guard(&mut self, relation: Relation, step: &Step, layout: &Layout) {
        self.add_as(relation, step, layout, Op::guard);
    }

    /// Take the step "node 1 goes from A to B on a Ping from 0, and answers Pong", with the levels
    /// node 1, channel 0→1, channel 1→0. Its reads are `Move A→B` and `Take Ping`, so the trie gets
    /// the path root, `Move A→B`, `Take Ping`, which ends in the shared tail `Push Pong`. The trie
    /// node after the move is named for the rest of the step, `Take Ping, Push Pong`. If a state C
    /// treats a Ping alike, its node gets the same name, and one cached image serves both.
    fn add_as(
        &mut self,
        mut relation: Relation,
        step: &Step,
        layout: &Layout,
        part: fn(Op) -> Option<Op>,
    ) {
        let swept = step.sweep.into_iter().flat_map(|sweep| {
            layout.slots.iter().filter_map(move |&slot| Some((slot, sweep.op(slot)?)))
        });
        let ops = swept.chain(step.ops.iter().copied());
        let mut ops: SmallVec<[_; 16]> =
            ops.filter_map(|(slot, op)| Some((layout.level(slot)?, part(op)?))).collect();
        ops.sort_by_key(|&(level, _)| level);
        if ops.is_empty() {
            // A tick has no guard.
            return;
        }

        let is_read = |(_, op): &(Level, Op)| matches!(op, Op::Move { .. } | Op::Take { .. });
        let [first_read, last_read] = [ops.iter().position(is_read), ops.iter().rposition(is_read)]
            .map(Option::unwrap_or_default);
        let mut rests: SmallVec<[_; 16]> = smallvec::smallvec![Relation::DONE; ops.len()];
        for index in (first_read..ops.len() - 1).rev() {
            let (level, op) = ops[index + 1];
            rests[index] = self.tail(level, op, rests[index + 1]);
        }
        for (index, &(level, op)) in ops[..=last_read].iter().enumerate() {
            let then = match ops.get(index + 1) {
                Some(next) if next.0 == level => Then::SameSlot,
                _ => Then::Below,
            };
            if index == last_read {
                return self.offer(relation, level, op, rests[index], then, Part::Trie);
            }
            let known = self.children.get(&(relation, level, op, then)).copied();
            let child = known.unwrap_or_else(|| {
                let child = self.empty();
                self.children.insert((relation, level, op, then), child);
                self.offer(relation, level, op, child, then, Part::Trie);
                child
            });
            if index >= first_read {
                self.names[child.0 as usize] = match known {
                    None => rests[index],
                    Some(_) => self.joined_name(self.name(child), rests[index]),
                };
            }
            relation = child;
        }
    }

    fn joined_name(&mut self, steps: Relation, step: Relation) -> Relation {
        if let Some(&known) = self.joined_names.get(&(steps, step)) {
            return known;
        }
        let name = self.empty();
        self.joined_names.insert((steps, step), name);
        name
    }

    /// What to cache results under. Relations that have the same steps often have the same name.
    #[inline]
    pub fn name(&self, relation: Relation) -> Relation {
        self.names[relation.0 as usize]
    }

    fn tail(&mut self, level: Level, op: Op, next: Relation) -> Relation {
        if let Some(&known) = self.tails.get(&(level, op, next)) {
            return known;
        }
        let tail = self.empty();
        let then = self.group(next, level).map_or(Then::Below, |_| Then::SameSlot);
        self.offer(tail, level, op, next, then, Part::Tail);
        self.tails.insert((level, op, next), tail);
        tail
    }

    fn offer(
        &mut self,
        relation: Relation,
        level: Level,
        op: Op,
        next: Relation,
        then: Then,
        part: Part,
    ) {
        let again = then == Then::SameSlot;
        let branch = self.branch_id(op, if again { Relation::DONE } else { next });
        let groups = &mut self.groups[relation.0 as usize];
        let place = groups.partition_point(|group| group.level < level);
        if groups.get(place).is_none_or(|group| group.level != level) {
            groups.insert(
                place,
                Group {
                    level,
                    has_keyed: false,
                    is_channel: false,
                    appends: NO_CHOICE,
                    unkeyed: NO_CHOICE,
                    accepts: op.accepts(),
                    relation,
                },
            );
        }
        let group = &mut groups[place];
        let [least, most] = op.accepts();
        group.accepts = [group.accepts[0].min(least), group.accepts[1].max(most)];
        // The first few choices are quicker to try than to look up.
        let is_crowded = self
            .choices
            .get(group.unkeyed as usize)
            .is_some_and(|first| first.sibling != NO_CHOICE);
        let first = match op.first_symbol().filter(|_| part == Part::Trie && is_crowded) {
            Some(symbol) => {
                (group.has_keyed, group.is_channel) = (true, matches!(op, Op::Take { .. }));
                self.keyed.entry((relation, level, symbol)).or_insert(NO_CHOICE)
            }
            None if op.is_append() => &mut group.appends,
            None => &mut group.unkeyed,
        };
        let sibling = std::mem::replace(first, self.choices.len() as ChoiceId);
        self.choices.push(Choice { branch, again: again.then_some(next), sibling });
    }

    fn branch_id(&mut self, op: Op, next: Relation) -> BranchId {
        if let Some(&known) = self.branch_ids.get(&(op, next)) {
            return known;
        }
        let deeper = (op.deeper() != op).then(|| self.branch_id(op.deeper(), next));
        let id = self.branches.len() as BranchId;
        self.branches.push(Branch { op, next, deeper: deeper.unwrap_or(id) });
        self.branch_ids.insert((op, next), id);
        id
    }

    #[inline]
    pub fn branch(&self, id: BranchId) -> Branch {
        self.branches[id as usize]
    }

    #[inline]
    pub fn group(&self, relation: Relation, level: Level) -> Option<Group> {
        let groups = &self.groups[relation.0 as usize];
        groups
            .get(groups.partition_point(|group| group.level < level))
            .filter(|group| group.level == level)
            .copied()
    }

    /// The lowest level on which a step of `relation` starts.
    #[inline]
    pub fn deepest_start(&self, relation: Relation) -> Option<Level> {
        self.groups[relation.0 as usize].last().map(|group| group.level)
    }

    /// Whether some step of `relation` does nothing until below `level`.
    #[inline]
    pub fn passes(&self, relation: Relation, level: Level) -> bool {
        self.deepest_start(relation) > Some(level)
    }

    /// The choices that might accept a word that starts with `symbol`.
    #[inline]
    pub fn choices(&self, group: Option<Group>, symbol: Symbol) -> Choices {
        let Some(Group { level, has_keyed, is_channel, appends, unkeyed, relation, .. }) = group
        else {
            return Choices([NO_CHOICE; 3]);
        };
        let key = MessageId::of(symbol).filter(|_| is_channel).map_or(symbol, |message| message.0);
        let keyed = if has_keyed { self.keyed.get(&(relation, level, key)) } else { None };
        Choices([unkeyed, keyed.copied().unwrap_or(NO_CHOICE), appends])
    }

    #[inline]
    pub fn next(&self, Choices(lists): &mut Choices) -> Option<Choice> {
        let list = lists.iter_mut().find(|list| **list != NO_CHOICE)?;
        let choice = self.choices[*list as usize];
        *list = choice.sibling;
        Some(choice)
    }
}
