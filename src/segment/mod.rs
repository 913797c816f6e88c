//! Jobs of OVHcloud Data Platform, and the queries that their tasks run.

mod block;
mod job;
mod json;
mod platform;
mod query;
mod schedule;
mod trial;

pub(crate) use block::{Block, Role};
pub(crate) use job::{Action, Address, Job};
pub(crate) use json::{Located, Problem};
pub(crate) use platform::{Fit, PLATFORM, Source};
pub(crate) use query::{TaskQuery, session};
pub(crate) use schedule::{Run, Stage};
pub(crate) use trial::{Service, Trial};
