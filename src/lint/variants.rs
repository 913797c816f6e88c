//! Sets the findings of a file's variants beside each other.

use super::outcome::Outcome;
use crate::prune::Scan;
use crate::rules::Finding;
use crate::source::{Script, Variant};
use crate::syntax::Cursor;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

/// Where a table is named in the file, and which it is.
type Read = (usize, String);

/// A finding's place and rule.
type Fault = (Range<usize>, &'static str);

/// Rules whose fault is something that the statement lacks.
const OMISSIONS: [&str; 4] = [
    "missing-partition-filter",
    "ineffective-partition-filter",
    "skipped-partition-level",
    "unbounded-partition-range",
];

#[derive(Default)]
pub(super) struct Variants {
    has_several: bool,
    texts: FxHashSet<(usize, u64)>,
    starts: FxHashSet<(usize, usize)>,
    /// The reads that some variant has with no finding.
    sound: FxHashMap<Read, Option<Arc<Variant>>>,
    /// The read of each finding, and the first variant that has it.
    faulty: FxHashMap<Fault, (Read, Option<Arc<Variant>>)>,
}

impl Variants {
    pub(super) fn new(scripts: &[Script]) -> Self {
        Self {
            has_several: scripts.iter().any(|script| script.variant.is_some()),
            ..Self::default()
        }
    }

    /// `None` for a statement that an earlier variant has just so. Else whether no other form of it was met.
    pub(super) fn meet(&mut self, script: &Script, statement: Cursor) -> Option<bool> {
        if !self.has_several {
            return Some(true);
        }
        let start = script.place(script.span(statement.tokens[0].range())).range.start;
        let first = statement
            .after("from")
            .and_then(|rest| rest.tokens.first())
            .map_or(0, |token| script.place(script.span(token.range())).range.start);
        let is_changed = self.texts.insert((start, FxBuildHasher.hash_one(statement.text())));
        let is_new = self.starts.insert((start, first));
        (is_changed || script.variant.is_none()).then_some(is_new || script.variant.is_none())
    }

    pub(super) fn note(&mut self, script: &Script, scan: &Scan, finding: Option<&Finding>) {
        let span = scan.view.unwrap_or(scan.span);
        if !self.has_several || span.script != script.id {
            return;
        }
        let read = (script.place(span).range.start, scan.table.display_name());
        match finding {
            Some(finding) => drop(
                self.faulty
                    .entry((finding.place.range.clone(), finding.rule.name))
                    .or_insert((read, script.variant.clone())),
            ),
            None => drop(self.sound.entry(read).or_insert(script.variant.clone())),
        }
    }

    /// Names the variant of each finding that has one, and softens those for a clause that is optional.
    pub(super) fn compare(self, outcome: &mut Outcome) {
        if !self.has_several {
            return;
        }
        for finding in &mut outcome.findings {
            let Some((read, variant)) =
                self.faulty.get(&(finding.place.range.clone(), finding.rule.name))
            else {
                continue;
            };
            let sound = self.sound.get(read);
            let when = match (variant, sound) {
                (Some(own), _) => &own.taken,
                (None, Some(Some(other))) => &other.untaken,
                _ => continue,
            };
            finding.message += &format!(" {when}");
            let is_optional = sound.is_some() && OMISSIONS.contains(&finding.rule.name);
            if is_optional {
                *finding = finding.clone().softened_if(true);
            }
            // An edit would also change the variant that is sound.
            if is_optional || sound.is_some() && variant.is_some() {
                finding.fix = None;
            }
        }
        let mut seen = FxHashSet::default();
        outcome.scans.retain(|scan| {
            let conditions: Vec<_> = scan.conditions.iter().map(|(sql, ..)| sql.clone()).collect();
            seen.insert((scan.place.range.start, scan.table.clone(), conditions))
                || scan.variant.is_none()
        });
    }
}
