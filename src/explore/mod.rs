//! stateright's Explorer, with true verdicts and our pictures.
//!
//! The stock server binds its own port, reads its scripts from the working directory and takes
//! "no counterexample yet" for "holds". So it runs on a private port, over a model with no
//! properties, and supplies the page and the steps on offer in a state ([`stock`]). [`Site`] stands in
//! front of it, and adds a script that shows the verdicts ([`overview`]) and the selected step
//! ([`view`]).

mod choices;
mod details;
mod link;
mod onward;
mod overview;
mod session;
mod site;
mod stock;
mod view;

pub(crate) use session::Session;
pub(crate) use site::Site;
