//! Statements built from simpler ones.

#[derive(Clone)]
pub(crate) enum Formula<T> {
    Atom(T),
    Not(Box<Self>),
    Both(Box<[Self; 2]>),
}

impl<T> Formula<T> {
    pub fn holds(&self, atom: &mut impl FnMut(&T) -> bool) -> bool {
        match self {
            Self::Atom(it) => atom(it),
            Self::Not(it) => !it.holds(atom),
            Self::Both(both) => both.iter().all(|it| it.holds(atom)),
        }
    }

    pub fn map<'a, U>(&'a self, atom: &mut impl FnMut(&'a T) -> U) -> Formula<U> {
        match self {
            Self::Atom(it) => Formula::Atom(atom(it)),
            Self::Not(it) => Formula::Not(it.map(atom).into()),
            Self::Both(both) => Formula::Both(both.each_ref().map(|it| it.map(atom)).into()),
        }
    }
}
