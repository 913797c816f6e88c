//! What a run gives.

use crate::catalog::Relation;
use crate::lint::Outcome;
use crate::source::File;
use crate::value::Name;
use std::sync::Arc;

#[derive(Default)]
pub struct Report {
    pub outcome: Outcome,
    /// What could not be done. The rest of the report still holds.
    pub failures: Vec<String>,
    pub rewritten: Vec<Rewritten>,
    pub fixes: usize,
    pub baselined: usize,
    pub(crate) catalog: Vec<(Vec<Name>, Relation)>,
}

/// A file that fixes change.
pub struct Rewritten {
    pub before: Arc<File>,
    pub after: Arc<File>,
    /// The new text as it is saved.
    pub bytes: Vec<u8>,
}

impl Report {
    pub(super) fn merge(mut self, other: Self) -> Self {
        self.outcome = self.outcome.merge(other.outcome);
        self.failures.extend(other.failures);
        self.rewritten.extend(other.rewritten);
        self.catalog.extend(other.catalog);
        Self { fixes: self.fixes + other.fixes, ..self }
    }
}
