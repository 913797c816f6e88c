//! Takes one file through every stage, to its findings or its explanation.

mod branches;
mod jobs;
mod outcome;
mod sql;
mod suppress;

pub(crate) use outcome::Doubt;
pub use outcome::{Counts, JobPlan, Outcome, ScanReport, StagePlan, TaskPlan};

use crate::catalog::Catalog;
use crate::config::{Config, Level, Settings};
use crate::plan::Views;
use crate::prune::{Cause, Scan};
use crate::rules::{self, Context, Cost, Finding, Severity};
use crate::segment::Job;
use crate::source::{self, File, FileKind, Place, Script, Span};
use crate::syntax::Token;
use jiff::civil::Date;
use rustc_hash::FxHashSet;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Findings,
    Explanation,
}

pub(crate) struct Linter<'a> {
    pub goal: Goal,
    pub config: &'a Config,
    pub settings: &'a Settings,
    pub sources: source::Context<'a>,
    pub catalog: &'a Catalog,
    pub views: &'a Views,
    /// Every job config in the project, read when first asked for.
    pub jobs: &'a dyn Fn() -> &'a [Job],
    pub today: Date,
    pub lists_doubts: bool,
}

impl Linter<'_> {
    pub(crate) fn lint(&self, file: &Arc<File>) -> Outcome {
        let mut outcome = Outcome::default();
        if FileKind::of(&file.path) == Some(FileKind::Json) {
            self.job(file, &mut outcome);
        } else {
            self.sql(file, &mut outcome);
            self.confirm_fixes(file, &mut outcome.findings);
        }
        let mut seen = FxHashSet::default();
        outcome.findings.retain_mut(|finding| {
            match self.settings.rules.get(finding.rule.name) {
                Some(Level::Off) => return false,
                Some(Level::Warning) => finding.severity = Severity::Warning,
                Some(Level::Error) if !finding.is_softened => finding.severity = Severity::Error,
                _ => {}
            }
            seen.insert((
                finding.rule.name,
                finding.table.clone(),
                Arc::as_ptr(&finding.place.file),
                finding.place.range.clone(),
            ))
        });
        outcome
    }

    fn judge(
        &self,
        scan: &Scan,
        script: &Script,
        views: &[Arc<Script>],
        statement: Span,
        tokens: &[Token],
        outcome: &mut Outcome,
    ) {
        let Config { max_partitions, usd_per_gb, .. } = *self.config;
        let allows_full_scan = self.config.allows_full_scan(&scan.table.name);
        let context = Context {
            scan,
            script,
            views,
            statement,
            tokens,
            allows_full_scan,
            max_partitions,
            usd_per_gb,
            today: self.today,
        };
        outcome.counts.scans += 1;
        match self.goal {
            Goal::Findings => outcome.findings.extend(rules::scan_finding(&context)),
            Goal::Explanation => outcome.scans.push(explain(&context)),
        }
    }
}

fn explain(context: &Context) -> ScanReport {
    let scan = context.scan;
    let shown = scan.filters.iter().filter(|filter| {
        filter.effect.names_key()
            || filter.effect.cause == Some(Cause::Placeholder)
            || filter.is_working()
    });
    ScanReport {
        place: context.place(scan.view.unwrap_or(scan.span)),
        table: scan.table.display_name(),
        alias: scan.alias.as_ref().map(ToString::to_string),
        view: scan.view.map(|view| context.text(view)),
        keys: scan.table.key_texts().join(", "),
        is_assumed: scan.table.is_unknown(),
        verdict: scan.verdict,
        cost: Cost::of(context),
        conditions: shown
            .map(|filter| {
                (context.text(filter.condition.span), filter.verdict(), rules::fate(filter))
            })
            .collect(),
    }
}

impl Outcome {
    /// Counts a file that could not be read, and returns its finding.
    pub(crate) fn unreadable_file(
        &mut self,
        place: Place,
        what: &str,
        reason: &str,
    ) -> &mut Finding {
        self.unread_files.push(place.file.path.clone());
        self.unreadable(place, what, reason)
    }

    /// Counts something that could not be read, and returns its finding.
    pub(crate) fn unreadable(&mut self, place: Place, what: &str, reason: &str) -> &mut Finding {
        self.counts.queries += 1;
        self.counts.unreadable += 1;
        let message = format!("This {what} cannot be read, so it is not checked: {reason}");
        self.findings.push(Finding::new(
            "unreadable-input",
            place,
            message,
            "reading stopped here",
            "",
        ));
        self.findings.last_mut().expect("just pushed")
    }
}
