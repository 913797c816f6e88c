//! Jobs that are split into tasks, whatever splits them, and the queries that their tasks run.

mod platform;
mod query;
mod split;
mod trial;

pub(crate) use platform::{Connector, Duty, Fit, PLATFORM};
pub(crate) use query::{TaskQuery, session};
pub use split::TaskCount;
pub(crate) use split::{Address, Schedule, Split, SplitKey, Upsert, Work};
pub(crate) use trial::{Service, Trial};
