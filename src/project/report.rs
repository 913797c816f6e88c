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
    /// Files that were named, and are of no kind that is read.
    pub(super) unread: Vec<String>,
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
    pub(super) fn note_what_was_not_judged(&mut self) {
        let (notes, counts) = (&mut self.outcome.notes, self.outcome.counts);
        if !self.unread.is_empty() {
            notes.insert(format!(
                "Not checked, as no file of its kind is read: {}.",
                self.unread.join(", ")
            ));
        }
        if counts.scans == 0
            && counts.files > 0
            && self.outcome.findings.is_empty()
            && counts.unknown_references > 0
        {
            notes.insert("No scan was judged, as no table that is read is known to be partitioned. `prunelint catalog` shows what is known.".into());
        } else if counts.scans == 0
            && counts.files > 0
            && self.outcome.findings.is_empty()
            && self.outcome.jobs.is_empty()
        {
            notes.insert("No scan was judged, as nothing here reads a partitioned table.".into());
        }
    }

    pub(super) fn merge(mut self, other: Self) -> Self {
        self.outcome = self.outcome.merge(other.outcome);
        self.failures.extend(other.failures);
        self.rewritten.extend(other.rewritten);
        self.catalog.extend(other.catalog);
        self.unread.extend(other.unread);
        Self { fixes: self.fixes + other.fixes, ..self }
    }
}
