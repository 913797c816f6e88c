//! Tries a template's safe fixes on its other branches.

use super::Linter;
use super::outcome::Outcome;
use crate::fix::Fix;
use crate::rules::Finding;
use crate::source::{File, jinja};
use std::sync::Arc;

impl Linter<'_> {
    /// A fix stays safe only if each rendering that holds its bytes is given the same one.
    pub(super) fn confirm_fixes(&self, file: &Arc<File>, findings: &mut [Finding]) {
        let fixes = findings.iter_mut().filter_map(|finding| finding.fix.as_mut());
        let mut fixes: Vec<_> = fixes.filter(|fix| fix.is_safe).collect();
        if fixes.is_empty() || !file.text.contains("{%") {
            return;
        }
        let Some(branches) = jinja::every_branch(&file.text) else {
            return fixes.into_iter().for_each(|fix| fix.is_safe = false);
        };
        for text in branches {
            let branch = Arc::new(File::new(file.path.clone(), text));
            let Ok(Some(contents)) = self.readers.read(&branch, &self.around) else {
                return fixes.into_iter().for_each(|fix| fix.is_safe = false);
            };
            // The byte before an edit's end is its own, or the one that an insertion follows.
            let is_held = |fix: &&mut &mut Fix| {
                let mut bytes = fix.edits.iter().map(|edit| edit.range.end.saturating_sub(1));
                bytes.any(|at| contents.scripts.iter().any(|script| script.holds(at)))
            };
            let held: Vec<_> = fixes.iter_mut().filter(is_held).collect();
            let mut outcome = Outcome::default();
            self.contents(&branch, contents, &mut outcome);
            let is_given = |fix: &Fix| {
                let mut given = outcome.findings.iter().filter_map(|finding| finding.fix.as_ref());
                given.any(|own| own.is_safe && own.edits == fix.edits)
            };
            held.into_iter().for_each(|fix| fix.is_safe &= is_given(fix));
        }
    }
}
