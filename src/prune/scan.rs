//! One read of a table: the conditions that came to it, and its verdict.

use super::condition::{Clause, Condition};
use super::judge::{Cause, Effect, Judge, is_choice};
use super::{Setup, Verdict};
use crate::catalog::{Basis, Level, Table};
use crate::engine::{Engine, Layout, Matching, Switch};
use crate::plan::{Expr, Input, Kind, Node, Source, SourceId, Traits};
use crate::source::Span;
use crate::value::Name;
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(crate) struct Scan {
    pub table: Arc<Table>,
    pub alias: Option<Name>,
    pub alias_span: Option<Span>,
    /// The table's name.
    pub span: Span,
    /// Where the query names the view that the scan is in.
    pub view: Option<Span>,
    pub filters: Vec<Filter>,
    pub verdict: Verdict,
    pub purpose: Purpose,
    /// In a view's definition: a reader could filter the key.
    pub passes_key_out: bool,
    pub engine: &'static Engine,
    pub switches: Vec<Switch>,
    pub source: SourceId,
    expressions: Vec<(String, Node)>,
    /// Replaces what the engine can match, in a scan as its author meant it.
    ideal: Option<Matching>,
}

#[derive(Clone, Debug)]
pub(crate) struct Filter {
    pub condition: Condition,
    /// What it would do if nothing had stopped it.
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Rows,
    /// It only lists the values of keys, as `max(ds)` does.
    Keys,
    /// A bare LIMIT, on an engine that then stops early.
    Peek,
}

impl Filter {
    pub(crate) fn verdict(&self) -> Verdict {
        with_obstacle(&self.effect, &self.condition)
    }

    /// Whether it prunes now, and leaves out more than a value or two.
    pub(crate) fn is_working(&self) -> bool {
        self.verdict() == Verdict::Pruned && self.effect.cause != Some(Cause::Ineffective)
    }
}

fn with_obstacle(effect: &Effect, condition: &Condition) -> Verdict {
    match &condition.obstacle {
        None => effect.verdict,
        Some(obstacle) if obstacle.is_certain => Verdict::Full,
        Some(_) => effect.verdict.max(Verdict::Unknown),
    }
}

impl Scan {
    /// `None` for a table that has no partitions which this engine could skip.
    pub(super) fn new(
        source: &Source,
        conditions: &[Condition],
        setup: Setup,
        purpose: Purpose,
        view: Option<Span>,
    ) -> Option<Self> {
        let Input::Table(table) = &source.input else { return None };
        let layouts = &setup.engine.planner.layouts;
        let table = match table.is_unknown() && !setup.wants_every_table {
            true => Arc::new(with_assumed_keys(table, source.id, conditions, setup.assumed_keys)?),
            false => by_ingestion(table, source.id, conditions).map_or(table.clone(), Arc::new),
        };
        if !setup.wants_every_table
            && !table.levels.iter().any(|level| layouts.contains_key(&level.layout))
        {
            return None;
        }
        let (probes, written): (Vec<_>, Vec<_>) =
            conditions.iter().partition(|condition| condition.clause == Clause::Probe);
        let mut scan = Self {
            passes_key_out: probes.iter().any(|probe| {
                probe
                    .expr
                    .any_column(|column| column.source == source.id && table.is_key(&column.name))
            }),
            table,
            alias: source.alias.clone(),
            alias_span: source.alias_span,
            span: source.span,
            view,
            filters: written
                .into_iter()
                .map(|condition| Filter { condition: condition.clone(), effect: Effect::NONE })
                .collect(),
            verdict: Verdict::Full,
            purpose,
            engine: setup.engine,
            switches: setup.switches.to_vec(),
            source: source.id,
            expressions: source.key_expressions.clone(),
            ideal: None,
        };
        scan.judge();
        scan.drop_idle_implications();
        Some(scan)
    }

    /// The same read, as if the table were partitioned by `levels`.
    /// `expression` is one that a key of theirs is made of, with its text.
    pub(crate) fn judged_by(&self, levels: Vec<Level>, expression: Option<(String, Node)>) -> Self {
        let table = Arc::new(Table { levels, partitions: Vec::new(), ..Table::clone(&self.table) });
        let mut scan = Self { table, ..self.clone() };
        scan.expressions.extend(expression);
        scan.judge();
        scan
    }

    /// The same read, as if every filter had reached the table and been understood.
    pub(crate) fn as_intended(&self) -> Self {
        let ideal = Some(Matching { evaluates: true, ..Matching::default() });
        let mut scan = Self { ideal, switches: vec![Switch::TrustUdfs], ..self.clone() };
        scan.filters.iter_mut().for_each(|filter| filter.condition.obstacle = None);
        scan.judge();
        scan
    }

    /// A judge for one key of a level. Keys that are evaluated are judged all together.
    pub(super) fn judge_of<'s>(
        &'s self,
        level: &'s Level,
        key: usize,
        is_joint: bool,
    ) -> Option<Judge<'s>> {
        let planner = &self.engine.planner;
        let matching = self.ideal.as_ref().or(planner.layouts.get(&level.layout))?;
        let alike = self
            .table
            .levels
            .iter()
            .filter(|other| other.layout == level.layout)
            .flat_map(|other| &other.keys);
        let keys = if matching.evaluates && is_joint {
            alike.collect()
        } else {
            vec![level.keys.get(key)?]
        };
        Some(Judge {
            planner,
            switches: &self.switches,
            table: &self.table,
            source: self.source,
            level,
            matching,
            keys,
            expressions: &self.expressions,
        })
    }

    fn judge(&mut self) {
        let mut best = vec![Effect::NONE; self.filters.len()];
        let mut verdict = Verdict::Full;
        for (index, level) in self.table.levels.iter().enumerate() {
            let is_repeat = |judge: &Judge| {
                judge.matching.evaluates
                    && self.table.levels[..index]
                        .iter()
                        .any(|earlier| earlier.layout == level.layout)
            };
            let judges = (0..level.keys.len())
                .filter_map(|key| self.judge_of(level, key, true))
                .filter(|judge| !is_repeat(judge));
            let effects = |judge: Judge| {
                self.filters
                    .iter()
                    .map(|filter| judge.effect(&filter.condition.expr, filter.condition.feed))
                    .collect::<Vec<_>>()
            };
            let by_key: Vec<_> = judges.map(effects).collect();
            let verdicts: Vec<_> = (by_key.iter())
                .map(|effects| {
                    effects
                        .iter()
                        .zip(&self.filters)
                        .map(|(effect, filter)| with_obstacle(effect, &filter.condition))
                        .min()
                        .unwrap_or(Verdict::Full)
                })
                .collect();
            // A hash needs all its keys, and an ordered level those before the one in question.
            let needed =
                |key: usize| if level.layout == Layout::Hash { verdicts.len() } else { key };
            for (key, effects) in by_key.into_iter().enumerate() {
                let others =
                    verdicts[..needed(key)].iter().enumerate().filter(|(other, _)| *other != key);
                let others = others.map(|(_, verdict)| *verdict).max().unwrap_or(Verdict::Pruned);
                verdict = verdict.min(verdicts[key].max(others));
                for (mut effect, best) in effects.into_iter().zip(&mut best) {
                    if others == Verdict::Full
                        && effect.names_key()
                        && effect.verdict != Verdict::Full
                    {
                        effect = Effect {
                            verdict: Verdict::Full,
                            cause: Some(Cause::LaterKey),
                            ..effect
                        };
                    }
                    if effect.rank() < best.rank() {
                        *best = effect;
                    }
                }
            }
        }
        self.verdict = verdict;
        self.filters.iter_mut().zip(best).for_each(|(filter, effect)| filter.effect = effect);
    }

    /// What an OR implies is worth showing only where it did more than the OR itself.
    fn drop_idle_implications(&mut self) {
        if self.filters.iter().any(|filter| filter.condition.is_implied) {
            let written = self.filters.iter().filter(|filter| !filter.condition.is_implied);
            let verdicts: FxHashMap<_, _> =
                written.map(|filter| (filter.condition.span, filter.verdict())).collect();
            self.filters.retain(|filter| {
                !filter.condition.is_implied
                    || verdicts
                        .get(&filter.condition.span)
                        .is_none_or(|own| filter.verdict() < *own)
            });
        }
    }

    /// Whether a placeholder stands for a whole condition, which may hold the filter.
    pub(crate) fn has_placeholder(&self) -> bool {
        self.filters.iter().any(|filter| filter.effect.cause == Some(Cause::Placeholder))
    }

    pub(crate) fn key_filters(&self) -> impl Iterator<Item = &Filter> + Clone {
        self.filters.iter().filter(|filter| filter.effect.names_key())
    }

    /// Whether an expression names no other table's columns.
    pub(crate) fn owns(&self, expr: &Expr) -> bool {
        expr.is_within(&(self.source..self.source + 1)) && !expr.has(Traits::FOREIGN)
    }

    /// The first key that an expression names.
    pub(crate) fn key_in<'e>(&self, expr: &'e Expr) -> Option<&'e Expr> {
        expr.find(Traits::COLUMN, &mut |node| {
            node.as_column().is_some_and(|column| {
                column.source == self.source && self.table.is_key(&column.name)
            })
        })
    }

    /// Whether an expression tests a key against values, and not just against NULL or other rows.
    pub(crate) fn selects_partitions(&self, expr: &Expr) -> bool {
        match expr.kind {
            Kind::And | Kind::Or => expr.args.iter().any(|term| self.selects_partitions(term)),
            _ if is_choice(expr) => expr.args.iter().any(|term| self.selects_partitions(term)),
            _ if matches!(
                expr.op(),
                Some(crate::plan::Op::IsNull | crate::plan::Op::IsNotNull)
            ) =>
            {
                false
            }
            _ => {
                let is_other = |column: &crate::plan::Column| {
                    column.source != self.source || !self.table.is_key(&column.name)
                };
                self.key_in(expr).is_some()
                    && !expr.has(Traits::FOREIGN)
                    && !expr.any_column(is_other)
            }
        }
    }
}

/// The tables behind a wildcard have partitions of their own, if a query filters on their time.
fn by_ingestion(table: &Table, source: SourceId, conditions: &[Condition]) -> Option<Table> {
    let names = |name: &str| {
        conditions.iter().any(|condition| {
            condition.expr.any_column(|column| column.source == source && column.name == name)
        })
    };
    (table.basis == Basis::Name && names("_partitiontime") && !names("_table_suffix")).then(|| {
        let mut table = Table { levels: Vec::new(), ..table.clone() };
        table.partition_by_time("_partitiontime".into(), None, Some(crate::value::Unit::Day));
        table
    })
}

/// An unknown table, partitioned by the likely columns that the query filters it on.
/// Joining on such a column says too little: small tables have them too.
fn with_assumed_keys(
    table: &Table,
    source: SourceId,
    conditions: &[Condition],
    assumed: &[Name],
) -> Option<Table> {
    let own = source..source + 1;
    let filters = || {
        conditions
            .iter()
            .filter(|own| own.clause != Clause::Probe && own.carried.is_none())
            .map(|condition| &condition.expr)
    };
    let mut keys = assumed
        .iter()
        .filter(|name| {
            filters().any(|expr| {
                expr.is_within(&own)
                    && !expr.has(Traits::FOREIGN)
                    && expr.op() != Some(crate::plan::Op::IsNotNull)
                    && expr.any_column(|column| column.name == *name)
            })
        })
        .peekable();
    keys.peek()?;
    let mut table = table.clone();
    keys.for_each(|key| table.add_level(Level::on(Layout::Directory, key.clone()), None));
    Some(table)
}
