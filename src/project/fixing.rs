//! Applies a file's fixes, and checks the result before it is written.

use super::options::Fixing;
use super::report::{Report, Rewritten};
use super::{Project, write};
use crate::files::relative;
use crate::fix;
use crate::lint::Outcome;
use crate::source::File;
use anyhow::Result;
use rustc_hash::FxHashSet;
use std::path::PathBuf;
use std::sync::Arc;

const MAX_ROUNDS: usize = 20;

impl Project {
    /// `report` holds the file's findings. A file that is `unsaved` is not written.
    pub(super) fn fix(
        &self,
        file: Arc<File>,
        fixing: Fixing,
        unsaved: &FxHashSet<PathBuf>,
        report: &mut Report,
    ) {
        let Some((fixed, outcome, count)) = self.fixed(&file, &report.outcome, fixing) else {
            return;
        };
        let save = || -> Result<Vec<u8>> {
            let saved = self.options().files.read(&file.path)?;
            let bytes = write::encoded_like(&file, &saved, &fixed.text)?;
            if fixing.writes && !unsaved.contains(&file.path) {
                write::atomically(&file.path, &bytes)?;
            }
            Ok(bytes)
        };
        let bytes = match save() {
            Ok(bytes) => bytes,
            Err(reason) => {
                report.outcome.notes.insert(format!(
                    "{} was not fixed: {reason}.",
                    relative(&file.path, &self.options().folder)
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
            let own =
                outcome.findings.iter().filter(|finding| Arc::ptr_eq(&finding.place.file, file));
            let fixes = own.filter_map(|finding| finding.fix.as_ref());
            let (text, count) =
                fix::apply(&file.text, fixes.filter(|fix| fix.is_safe || fixing.includes_unsafe));
            if count == 0 {
                break;
            }
            let next = Arc::new(File::new(file.path.clone(), text));
            let relinted = self.lint(&next);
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
