//! Pushes conditions down a plan. Each scan learns which arrive, and what stopped the others.

mod carry;
mod condition;
mod count;
mod cover;
mod descend;
mod evaluate;
mod implied;
mod inverse;
mod joins;
mod judge;
mod known;
mod purpose;
mod reach;
mod rescan;
mod runtime;
mod scan;
mod shape;

pub(crate) use condition::{Barrier, Clause, Condition, JoinSite};
pub use count::Reading;
pub(crate) use descend::scans;
pub(crate) use evaluate::Bindings;
pub(crate) use inverse::Inverse;
pub(crate) use judge::Cause;
pub(crate) use scan::{Filter, Purpose, Scan};

use crate::engine::{Engine, Switch};

/// Whether a scan skips partitions, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pruned,
    Runtime,
    Unknown,
    Full,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pruned => "pruned",
            Self::Runtime => "runtime",
            Self::Unknown => "unknown",
            Self::Full => "full",
        }
    }
}

/// An engine as the script has set it up.
#[derive(Clone, Copy)]
pub(crate) struct Setup<'a> {
    pub engine: &'static Engine,
    pub switches: &'a [Switch],
    /// Columns taken for the key of a table that is not in the catalog.
    pub assumed_keys: &'a [crate::value::Name],
    /// Whether tables with no partitions are scanned too, to be judged by their indexes.
    pub wants_every_table: bool,
}
