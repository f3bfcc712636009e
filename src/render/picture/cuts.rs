//! The cut links of a cluster, in the fewest strokes that tell them all.

use petgraph::unionfind::UnionFind;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub(super) struct Cuts {
    /// If the cluster has fallen apart, its parts. Nothing passes between them either way.
    pub sides: Vec<Vec<usize>>,
    /// The cuts within a part. The lower id comes first.
    pub both_ways: Vec<[usize; 2]>,
    pub one_way: Vec<[usize; 2]>,
}

impl Cuts {
    pub fn new(nodes: usize, links: &[[usize; 2]]) -> Self {
        if links.is_empty() {
            return Self::default();
        }
        let cut = BTreeSet::from_iter(links.iter().copied());
        let is_mutual = |&[a, b]: &[usize; 2]| cut.contains(&[a, b]) && cut.contains(&[b, a]);
        let (mut parts, mut sides) = (UnionFind::new(nodes), BTreeMap::<_, Vec<_>>::new());
        let pairs = (0..nodes).flat_map(|a| (0..a).map(move |b| [a, b]));
        pairs.filter(|pair| !is_mutual(pair)).for_each(|[a, b]| _ = parts.union(a, b));
        (0..nodes).for_each(|node| sides.entry(parts.find(node)).or_default().push(node));
        let mut sides: Vec<_> = sides.into_values().filter(|side| side.len() < nodes).collect();
        sides.sort();

        let inner = cut.iter().filter(|&&[from, to]| parts.equiv(from, to));
        let (mut both_ways, one_way): (Vec<_>, _) = inner.copied().partition(is_mutual);
        both_ways.retain(|[a, b]| a < b);
        Self { sides, both_ways, one_way }
    }
}
