//! The core: one statement, a catalog and settings give a record for each scan. It does no I/O.

mod record;

pub(crate) use record::Record;
pub use record::ScanReport;

use crate::config::Config;
use crate::engine::Switch;
use crate::plan::{self, Environment, Op, Query};
use crate::prune::{self, Cause, Root, Scan, Setup};
use crate::rules::Context;
use crate::source::Script;
use crate::source::dbt::Materialization;
use crate::syntax::{self, Branch, Cursor, SyntaxError, Token, Verb, Write};
use jiff::civil::Date;
use std::sync::Arc;

/// A statement, in its script.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub script: &'a Script,
    /// Those of the whole script.
    pub tokens: &'a [Token],
    pub statement: Cursor<'a>,
    /// The CREATE that it is the query of.
    pub definition: Option<Write<'a>>,
}

/// What holds while a statement runs.
#[derive(Clone, Copy)]
pub(crate) struct Assumptions<'a> {
    pub config: &'a Config,
    pub switches: &'a [Switch],
    pub today: Date,
    /// Whether tables with no partitions are scanned too, to be judged by their indexes.
    pub wants_every_table: bool,
}

/// What came of one query of a statement.
pub(crate) struct Analysis<'a> {
    subject: Subject<'a>,
    assumptions: Assumptions<'a>,
    write: Write<'a>,
    pub query: Query,
    pub scans: Vec<Scan>,
    views: Vec<Arc<Script>>,
}

/// One analysis for each query of the statement. Only a multi-insert has several.
pub(crate) fn analyse<'a>(
    subject: Subject<'a>,
    environment: &Environment,
    assumptions: Assumptions<'a>,
) -> Result<Vec<Analysis<'a>>, SyntaxError> {
    let Subject { script, statement, definition, .. } = subject;
    // A quote may be left open in an INSERT's header, which no branch holds.
    syntax::check_limits(statement)?;
    let is_view = definition.is_some_and(|write| write.verb == Verb::CreateView)
        || script
            .model
            .as_ref()
            .is_some_and(|model| model.materialization() == Materialization::View);
    let setup = Setup {
        engine: script.engine,
        switches: assumptions.switches,
        assumed_keys: environment.assumed_keys,
        wants_every_table: assumptions.wants_every_table,
    };
    let too_complex = |_| SyntaxError {
        range: statement.tokens[0].range(),
        reason: "its CTEs and views are used in too many different ways".into(),
        is_severe: true,
    };
    let analyse = |Branch { write, tokens }: Branch<'a>| {
        let query = plan::plan(Cursor::new(statement.sql, &tokens), script, environment)?;
        let root = if is_view { Root::View } else { Root::Statement };
        let (scans, views) = prune::scans(&query, setup, root).map_err(too_complex)?;
        Ok(Analysis {
            subject,
            assumptions,
            write: definition.unwrap_or(write),
            query,
            scans,
            views,
        })
    };
    syntax::branches(statement).into_iter().map(analyse).collect()
}

impl Analysis<'_> {
    pub(crate) fn records(&self) -> impl Iterator<Item = Record<'_>> {
        let Subject { script, tokens, statement, .. } = self.subject;
        let Assumptions { config, today, .. } = self.assumptions;
        self.scans.iter().filter(|scan| is_judged_here(scan)).map(move |scan| {
            Record::new(Context {
                scan,
                script,
                views: &self.views,
                statement: script.span(statement.range()),
                write: self.write,
                tokens,
                allows_full_scan: config.allows_full_scan(&scan.table.name),
                max_partitions: config.max_partitions,
                usd_per_gb: config.usd_per_gb,
                today,
            })
        })
    }
}

/// A view that only passes the key out is judged through its readers.
fn is_judged_here(scan: &Scan) -> bool {
    let layouts = &scan.engine.planner.layouts;
    let is_filtered = || {
        scan.key_filters().any(|filter| {
            let expr = &filter.condition.expr;
            scan.owns(expr) && matches!(expr.op(), Some(Op::Eq | Op::In))
                || filter.effect.cause != Some(Cause::NonConstant)
        })
    };
    scan.table.levels.iter().any(|level| layouts.contains_key(&level.layout))
        && (!scan.passes_key_out || is_filtered())
}
