//! Settles the findings that depend on how the rest of the project reads a table.

use super::Project;
use crate::config::RuleLevel;
use crate::lint::Outcome;
use crate::rules::Severity;
use crate::rules::habit::{self, Habit};
use crate::source::read_limited;
use aho_corasick::AhoCorasick;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::path::PathBuf;

/// Of the files that are not being checked, so many are consulted for each table.
const MAX_WITNESSES: usize = 200;

/// What the other files say, for as long as the same files are checked.
#[derive(Default)]
pub(super) struct Evidence {
    checked: Vec<PathBuf>,
    tables: FxHashSet<String>,
    habits: Vec<Habit>,
}

impl Project {
    /// `checked` are the files, in order, whose habits `outcome` holds.
    pub(super) fn settle(&self, outcome: &mut Outcome, checked: &[PathBuf]) {
        let own = std::mem::take(&mut outcome.habits);
        let asked: BTreeSet<_> = outcome
            .findings
            .iter()
            .filter(|own| own.question.is_some())
            .filter_map(|own| own.table.clone())
            .collect();
        if asked.is_empty() {
            return;
        }
        let mut evidence = std::mem::take(&mut *self.evidence.lock().expect("no holder panics"));
        if evidence.checked != checked {
            evidence = Evidence { checked: checked.to_vec(), ..Evidence::default() };
        }
        let new: Vec<_> =
            asked.into_iter().filter(|table| evidence.tables.insert(table.clone())).collect();
        evidence.habits.extend(self.habits_elsewhere(&new, checked));
        let mut manners = FxHashMap::<&str, Vec<_>>::default();
        for habit in own.iter().chain(&evidence.habits) {
            manners.entry(&habit.table).or_default().push(&habit.manner);
        }
        outcome.findings.retain_mut(|finding| {
            let Some(table) = finding.question.as_ref().and(finding.table.as_deref()) else {
                return true;
            };
            let manners = manners.get(table).map_or(&[][..], Vec::as_slice);
            let is_capped =
                self.library.settings(&finding.place.file.path).rules.get(finding.rule.name)
                    == Some(&RuleLevel::Warning);
            habit::settle(
                finding,
                manners,
                if is_capped { Severity::Warning } else { Severity::Error },
            )
        });
        *self.evidence.lock().expect("no holder panics") = evidence;
    }

    fn habits_elsewhere(&self, tables: &[String], checked: &[PathBuf]) -> Vec<Habit> {
        if tables.is_empty() || checked.len() >= self.files.len() {
            return Vec::new();
        }
        let names = tables.iter().map(|table| table.rsplit('.').next().unwrap_or(table));
        let Ok(search) = AhoCorasick::builder().ascii_case_insensitive(true).build(names) else {
            return Vec::new();
        };
        let is_other = |path: &&PathBuf| {
            checked.binary_search_by(|own| own.as_os_str().cmp(path.as_os_str())).is_err()
                && self.library.readers.is_code(path)
        };
        let named = self.files.par_iter().filter(is_other).map_init(Vec::new, |buffer, path| {
            read_limited(&*self.options().files, path, buffer).ok()?;
            let is_whole = |found: &aho_corasick::Match| {
                !buffer
                    .get(found.end())
                    .is_some_and(|next| next.is_ascii_alphanumeric() || *next == b'_')
            };
            let found: BTreeSet<_> = search
                .find_overlapping_iter(&buffer[..])
                .filter(is_whole)
                .map(|found| found.pattern().as_usize())
                .collect();
            (!found.is_empty()).then_some((path, found))
        });
        let (mut witnesses, mut counts): (Vec<_>, _) =
            (named.flatten().collect(), vec![0; tables.len()]);
        witnesses.retain(|(_, found)| {
            found.iter().for_each(|table| counts[*table] += 1);
            found.iter().any(|table| counts[*table] <= MAX_WITNESSES)
        });
        let habits = witnesses
            .par_iter()
            .filter_map(|(path, _)| Some(self.lint(&self.library.open(path).ok()?).habits))
            .flatten();
        habits.filter(|habit| tables.binary_search(&habit.table).is_ok()).collect()
    }
}
