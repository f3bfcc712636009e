//! What the nodes have printed, in the order in which they printed it.

pub struct Ledger {
    /// The coordinator that each node names.
    pub names: Vec<Option<usize>>,
    /// The nodes that have been paused since they last said anything.
    pub dormant: Vec<bool>,
    /// How many numbered terms of office have begun.
    pub terms: usize,
    last_term: u64,
    /// The nodes that were paused in office, and have been replaced.
    deposed: Vec<bool>,
    pub lines: Vec<String>,
}

impl Ledger {
    pub fn new(nodes: usize) -> Self {
        let (names, none) = (vec![None; nodes], vec![false; nodes]);
        let (dormant, deposed) = (none.clone(), none);
        Self { names, dormant, terms: 0, last_term: 0, deposed, lines: Vec::new() }
    }

    /// Panics if numbered terms of office overlap or fail to rise.
    pub fn enter(&mut self, node: usize, line: &str) {
        self.lines.push(format!("{node}: {line}"));
        let (name, term) = match line.split(' ').collect::<Vec<_>>()[..] {
            ["coordinator", name] => (name.parse().ok(), None),
            ["coordinator", name, "term", term] => (name.parse().ok(), Some(term.parse().unwrap())),
            _ => panic!("node {node} says {line:?}"),
        };
        let was_deposed = std::mem::take(&mut self.deposed[node]);
        assert!(!was_deposed || name.is_none(), "it wakes in office: {:#?}", self.lines);
        (self.names[node], self.dormant[node]) = (name, false);
        let Some(term) = term.filter(|_| name == Some(node)) else { return };

        assert!(term > self.last_term, "the term does not rise: {:#?}", self.lines);
        (self.last_term, self.terms) = (term, self.terms + 1);
        for rival in (0..self.names.len()).filter(|&it| it != node && self.names[it] == Some(it)) {
            assert!(self.dormant[rival], "two terms overlap: {:#?}", self.lines);
            self.deposed[rival] = true;
        }
    }
}
