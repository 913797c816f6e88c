//! What a rule is given, and the questions that several rules ask.

use crate::cost::Cost;
use crate::engine::Switch;
use crate::fix::Editor;
use crate::plan::Expr;
use crate::prune::{Cause, Filter, Purpose, Scan, Verdict};
use crate::source::dbt::Materialization;
use crate::source::{Place, Script, Span};
use crate::syntax::{Token, Write};
use crate::value::Type;
use jiff::civil::Date;
use std::sync::Arc;

pub(crate) struct Context<'a> {
    pub scan: &'a Scan,
    pub script: &'a Script,
    /// The scripts of the views that the statement reads.
    pub views: &'a [Arc<Script>],
    pub statement: Span,
    pub write: Write<'a>,
    /// Those of the whole script.
    pub tokens: &'a [Token],
    pub allows_full_scan: bool,
    pub max_partitions: Option<u64>,
    pub usd_per_gb: Option<f64>,
    pub today: Date,
}

impl<'a> Context<'a> {
    fn script_of(&self, span: Span) -> &'a Script {
        self.views.iter().find(|view| view.id == span.script).map_or(self.script, |view| view)
    }

    pub(crate) fn cost(&self) -> Cost {
        Cost::of(self.scan, self.today, self.usd_per_gb)
    }

    pub(crate) fn place(&self, span: Span) -> Place {
        self.script_of(span).place(span)
    }

    /// The SQL on one line, shortened if it is long.
    pub(crate) fn text(&self, span: Span) -> String {
        const LONGEST: usize = 120;
        let sql = self.script_of(span).text().get(span.range()).unwrap_or_default();
        let line = sql[..sql.floor_char_boundary(LONGEST * 8)]
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        match line.char_indices().nth(LONGEST) {
            Some((cut, _)) => format!("{} ...", &line[..cut]),
            None => line,
        }
    }

    pub(super) fn conjunction(&self, filters: &[&Filter]) -> String {
        filters
            .iter()
            .map(|filter| self.text(filter.condition.span))
            .collect::<Vec<_>>()
            .join(" AND ")
    }

    pub(super) fn editor(&self) -> Editor<'a> {
        let Self { script, tokens, statement, views, .. } = *self;
        Editor { script, tokens, statement, views }
    }

    pub(super) fn engine(&self) -> &'static str {
        &self.scan.engine.title
    }

    pub(super) fn table(&self) -> String {
        format!("`{}`", self.scan.table.display_name())
    }

    pub(super) fn partitioning(&self) -> String {
        let assumed = if self.scan.table.is_unknown() { "assumed to be " } else { "" };
        format!("{assumed}partitioned by {}", self.scan.table.key_texts().join(", "))
    }

    /// The advice that is right for any join.
    pub(super) fn filter_first(&self, filters: &[&Filter]) -> String {
        let table = self
            .text(self.scan.alias_span.map_or(self.scan.span, |alias| self.scan.span.to(alias)));
        format!(
            "Filter the table before the join: (SELECT * FROM {table} WHERE {})",
            self.conjunction(filters)
        )
    }

    /// The key that a filter names, or else the one to filter on.
    pub(super) fn key(&self, filter: Option<&Filter>) -> &str {
        let table = &self.scan.table;
        let named = filter.and_then(|filter| self.scan.key_in(&filter.condition.expr)?.as_column());
        let key = named.and_then(|named| {
            table.levels.iter().flat_map(|level| &level.keys).find(|key| key.column == named.name)
        });
        key.unwrap_or(&self.scan.date_level().unwrap_or(&table.levels[0]).keys[0]).text()
    }

    /// The key as the user's query would name it.
    pub(super) fn qualified(&self, key: &str) -> String {
        match self.scan.alias_span {
            Some(alias) if self.scan.view.is_none() && self.scan.table.column(key).is_some() => {
                format!("{}.{key}", self.text(alias))
            }
            _ => key.to_owned(),
        }
    }

    /// A filter on a key that would prune, with a value to fill in.
    pub(super) fn example(&self, key: &str) -> String {
        let (column, spelling) = (self.qualified(key), &self.scan.engine.spelling);
        let literal = |template: &str, value| template.replace("{}", value);
        match self.scan.table.type_of(key) {
            Some(Type::Date) => format!("{column} = {}", literal(&spelling.date, "<day>")),
            Some(kind) if kind.has_time_of_day() => {
                let template =
                    if kind == Type::Datetime { &spelling.datetime } else { &spelling.timestamp };
                format!(
                    "{column} >= {} AND {column} < {}",
                    literal(template, "<start>"),
                    literal(template, "<end>")
                )
            }
            Some(Type::Integer | Type::Decimal) => format!("{column} = <value>"),
            _ => format!("{column} = '<value>'"),
        }
    }

    /// What the engine does when a filter is of no use.
    pub(super) fn outcome(&self) -> String {
        let (engine, table) = (self.engine(), self.table());
        match self.scan.verdict {
            Verdict::Full => format!("{engine} reads every partition of {table}"),
            Verdict::Unknown => format!("{engine} may read every partition of {table}"),
            Verdict::Runtime => format!("{engine} can skip partitions of {table} only at run time"),
            Verdict::Pruned => {
                format!("{engine} prunes {table} only by a filter that leaves the range open")
            }
        }
    }

    /// Whether the filters that do work let the scan grow without end.
    fn is_open(&self) -> bool {
        let level = self.scan.date_level().unwrap_or(&self.scan.table.levels[0]);
        !self.scan.reach(level, &|value| self.is_supplied(value)).is_bounded()
    }

    pub(super) fn is_supplied(&self, value: &Expr) -> bool {
        self.script_of(value.span).has_generated(value.span)
    }

    /// The filters that fail for some reason, where the scan is the worse for it.
    pub(super) fn hidden(&self, fails: impl Fn(&Filter) -> bool) -> Vec<&'a Filter> {
        let mut filters: Vec<_> = self
            .scan
            .key_filters()
            .filter(|filter| filter.verdict() != Verdict::Pruned && fails(filter))
            .collect();
        if !filters.is_empty()
            && (self.scan.verdict <= Verdict::Runtime && !self.is_open()
                || self.scan.has_placeholder()
                || self.scan.purpose == Purpose::Keys)
        {
            filters.clear();
        }
        // What is written beats what was carried from another table.
        filters.sort_by_key(|filter| filter.condition.carried.is_some());
        filters
    }

    pub(super) fn hidden_by(&self, cause: Cause) -> Option<&'a Filter> {
        self.hidden(|filter| filter.effect.cause == Some(cause)).first().copied()
    }

    /// Whether the scan should be limited to some partitions at all.
    pub(super) fn needs_filter(&self) -> bool {
        let is_rebuilt_whole = self.script.model.as_ref().is_some_and(|model| {
            matches!(model.materialization(), Materialization::Whole | Materialization::View)
        });
        self.scan.purpose == Purpose::Rows
            && !self.scan.passes_key_out
            && !is_rebuilt_whole
            && !self.scan.has_placeholder()
    }

    pub(super) fn declares_full_scan(&self) -> bool {
        self.scan.switches.contains(&Switch::AllowFullScan)
    }

    /// For the MERGE that dbt writes, the remedy is a setting.
    pub(super) fn merge_advice(&self) -> Option<String> {
        self.script.model.as_ref()?.merge_at.filter(|at| self.statement.start as usize >= *at)?;
        let filter = format!("DBT_INTERNAL_DEST.{} >= <recent day>", self.key(None));
        Some(format!(
            "dbt's MERGE searches the whole table for matches. Bound it in the config: incremental_predicates = [\"{filter}\"]"
        ))
    }
}
