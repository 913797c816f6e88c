//! Pushes conditions down a plan. Each scan learns which arrive, and what stopped the others.
//!
//! `descend` takes them from one select into the next, `place` hands them to the sources of one
//! select, and `judge` decides what they do for a table's keys. All three compute with `values`.

mod condition;
mod descend;
mod judge;
mod place;
mod setup;
mod values;

pub(crate) use condition::{Barrier, Clause, Condition, JoinSite};
pub(crate) use descend::{Reads, Root, scans};
pub use judge::Verdict;
pub(crate) use judge::{Cause, Cover, Edge, Filter, Interval, Misformat, Purpose, Scan, Site};
pub(crate) use setup::Setup;
pub(crate) use values::{Bindings, Inverse};
