//! Applies a file's fixes, and checks the result before it is written.

use super::{Project, Report, relative, write};
use crate::fix;
use crate::lint::{Goal, Outcome};
use crate::source::File;
use anyhow::Result;
use std::sync::Arc;

const MAX_ROUNDS: usize = 20;

#[derive(Clone, Copy, Debug)]
pub struct Fixing {
    pub includes_unsafe: bool,
    /// False for a preview.
    pub writes: bool,
}

/// A file that fixes change.
pub struct Rewritten {
    pub before: Arc<File>,
    pub after: Arc<File>,
    /// The new text as it is saved.
    pub bytes: Vec<u8>,
}

impl Project {
    /// `report` holds the file's findings. `unsaved` are its bytes, where they are not on disk.
    pub(super) fn fix(
        &self,
        file: Arc<File>,
        unsaved: Option<&[u8]>,
        fixing: Fixing,
        report: &mut Report,
    ) {
        let Some((fixed, outcome, count)) = self.fixed(&file, &report.outcome, fixing) else {
            return;
        };
        let save = || -> Result<Vec<u8>> {
            let saved =
                unsaved.map_or_else(|| std::fs::read(&file.path), |bytes| Ok(bytes.to_vec()))?;
            let bytes = write::encoded_like(&file, &saved, &fixed.text)?;
            if fixing.writes && unsaved.is_none() {
                write::atomically(&file.path, &bytes)?;
            }
            Ok(bytes)
        };
        let bytes = match save() {
            Ok(bytes) => bytes,
            Err(reason) => {
                report.outcome.notes.insert(format!(
                    "{} was not fixed: {reason}.",
                    relative(&file.path, &self.reader.options.folder)
                ));
                return;
            }
        };
        if fixing.writes {
            report.outcome = outcome;
        }
        (report.fixes, report.rewritten) =
            (count, vec![Rewritten { before: file, after: fixed, bytes }]);
    }

    /// Fixes and lints in turn until nothing changes. A round that breaks a statement is dropped.
    fn fixed(
        &self,
        file: &Arc<File>,
        first: &Outcome,
        fixing: Fixing,
    ) -> Option<(Arc<File>, Outcome, usize)> {
        let mut latest: Option<(Arc<File>, Outcome, usize)> = None;
        for _ in 0..MAX_ROUNDS {
            let (file, outcome, total) = latest
                .as_ref()
                .map_or((file, first, 0), |(file, outcome, total)| (file, outcome, *total));
            let fixes = outcome.findings.iter().filter_map(|finding| {
                finding.fix.as_ref().filter(|_| Arc::ptr_eq(&finding.place.file, file))
            });
            let (text, count) =
                fix::apply(&file.text, fixes.filter(|fix| fix.is_safe || fixing.includes_unsafe));
            if count == 0 {
                break;
            }
            let next = Arc::new(File::new(file.path.clone(), text));
            let relinted = self.lint(&next, Goal::Findings);
            if (relinted.counts.queries, relinted.counts.unreadable)
                != (first.counts.queries, first.counts.unreadable)
            {
                break;
            }
            latest = Some((next, relinted, total + count));
        }
        latest
    }
}
