//! Walks a plan from the top, taking conditions through everything that is not a join.

use super::Setup;
use super::carry::Placed;
use super::condition::{Barrier, Clause, Condition};
use super::implied;
use super::known::is_mergeable;
use super::purpose::{columns_read, purpose};
use super::rescan;
use super::scan::Scan;
use crate::engine::Support;
use crate::plan::{
    Body, Expr, Filter, Input, Kind, Node, Op, Origin, Output, Query, Select, SetKind, Source,
    SourceId, Subquery, SubqueryForm, Traits,
};
use crate::source::{Script, Span};
use crate::value::Name;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// After this many visits to one CTE or view, uses that differ only in constants count as equal.
const EXACT_VISITS: usize = 32;
const MAX_VISITS: usize = 1_000_000;
/// The source of a column of the query being entered.
const RESULT: SourceId = SourceId::MAX - 2;

pub(crate) struct TooComplex;

pub(super) struct Analysis<'p> {
    pub setup: Setup<'p>,
    pub enclosing: Vec<Enclosing<'p>>,
    pub placed: FxHashMap<*const Select, Placed>,
    pub outputs: FxHashMap<(*const Query, Name), Vec<Condition>>,
    pub selective: FxHashMap<(*const Query, Name), bool>,
    /// The conditions with which each shared body has been entered.
    visited: FxHashMap<(*const Query, Option<Span>), FxHashSet<u64>>,
    visits: usize,
    /// Where the query names the outermost view that is being read.
    view: Option<Span>,
    scripts: Vec<Arc<Script>>,
    scans: Vec<Scan>,
}

/// A select around the correlated subquery being visited.
pub(super) struct Enclosing<'p> {
    pub select: &'p Select,
    pub placed: Placed,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Semi,
    Anti,
    Value,
}

/// The conjunct of WHERE that tests a subquery directly, which planners make a join of.
fn test_of<'s>(select: &'s Select, subquery: &Subquery) -> Option<&'s Node> {
    let is_own = |node: &Node| node.as_subquery().is_some_and(|own| own.span == subquery.span);
    let mut conjuncts =
        Filter::conjuncts(&select.filter).iter().filter(|_| subquery.form != SubqueryForm::Scalar);
    conjuncts.find(|expr| {
        is_own(expr)
            || matches!(expr.kind, Kind::Not | Kind::Test(_))
                && expr.args.last().is_some_and(is_own)
    })
}

pub(super) fn role(select: &Select, subquery: &Subquery) -> Role {
    match test_of(select, subquery).map(|test| (&test.kind, test.op())) {
        Some((Kind::Subquery(_), _) | (_, Some(Op::In))) => Role::Semi,
        Some((Kind::Not, _)) => Role::Anti,
        _ => Role::Value,
    }
}

/// The columns of a query that are read. `None` means all of them.
type Needed = Option<Vec<Name>>;

/// The scans of a query, and the scripts of the views that it reads.
/// `is_view` also finds out which of them a reader's filter could reach.
pub(crate) fn scans(
    query: &Query,
    setup: Setup,
    is_view: bool,
) -> Result<(Vec<Scan>, Vec<Arc<Script>>), TooComplex> {
    let mut analysis = Analysis {
        setup,
        enclosing: Vec::new(),
        placed: FxHashMap::default(),
        outputs: FxHashMap::default(),
        selective: FxHashMap::default(),
        visited: FxHashMap::default(),
        visits: 0,
        view: None,
        scripts: Vec::new(),
        scans: Vec::new(),
    };
    let names =
        query.outputs.iter().filter_map(Output::name).chain(setup.assumed_keys).filter(|_| is_view);
    let probes = names.map(|name| {
        let operands = vec![
            Expr::column_of(RESULT, name, Span::default()),
            Expr::leaf(Kind::Parameter("?".into()), Span::default()),
        ];
        let mut probe =
            Condition::new(&Expr::test(Op::Eq, operands, Span::default()), Clause::Probe);
        probe.block(Barrier::Limit, Span::default());
        probe
    });
    analysis.visit(query, RESULT, probes.collect(), &None, false);
    if analysis.visits > MAX_VISITS {
        Err(TooComplex)
    } else {
        Ok((analysis.scans, analysis.scripts))
    }
}

impl<'p> Analysis<'p> {
    /// `conditions` name the query's columns as those of `source`.
    fn visit(
        &mut self,
        query: &'p Query,
        source: SourceId,
        mut conditions: Vec<Condition>,
        needed: &Needed,
        is_set: bool,
    ) {
        self.visits += 1;
        if !query.may_prune || self.visits > MAX_VISITS {
            return;
        }
        if let Some(limit) = query.limit {
            conditions.iter_mut().for_each(|condition| condition.block(Barrier::Limit, limit));
        }
        match &query.body {
            Body::Select(select) => self.select(query, select, source, conditions, needed, is_set),
            Body::Set { kind, branches } => {
                for branch in branches {
                    let renamed = conditions.iter().map(|condition| {
                        let mut condition = Condition { is_branched: true, ..condition.clone() };
                        condition.expr = condition.expr.replace(Traits::COLUMN, &mut |node| {
                            let column =
                                node.as_column().filter(|column| column.source == source)?;
                            Some(Expr::column_of(
                                source,
                                &query.name_in(branch, &column.name),
                                node.span,
                            ))
                        });
                        if let SetKind::Except(span) = kind {
                            condition.pass(
                                self.setup.engine.planner.pushes_into_except.into(),
                                Barrier::Except,
                                *span,
                            );
                        }
                        condition
                    });
                    let needed = needed.as_ref().filter(|_| *kind == SetKind::UnionAll);
                    let needed = needed.map(|names| {
                        names.iter().map(|name| query.name_in(branch, name)).collect()
                    });
                    self.visit(
                        branch,
                        source,
                        renamed.collect(),
                        &needed,
                        is_set || *kind != SetKind::UnionAll,
                    );
                }
            }
        }
    }

    fn select(
        &mut self,
        query: &'p Query,
        select: &'p Select,
        source: SourceId,
        inherited: Vec<Condition>,
        needed: &Needed,
        is_set: bool,
    ) {
        let planner = &self.setup.engine.planner;
        let is_read = |name: &Name| {
            select.is_distinct || needed.as_ref().is_none_or(|names| names.contains(name))
        };
        let outputs = query
            .outputs
            .iter()
            .filter(|output| output.name().is_none_or(is_read))
            .filter_map(Output::expr);
        let late_filters =
            [&select.having, &select.qualify].into_iter().flat_map(Filter::conjuncts);
        let read = outputs.clone().chain(late_filters);
        let is_unread = |span: Span| {
            let holds =
                |expr: &Node| expr.find(Traits::WINDOW, &mut |node| node.span == span).is_some();
            needed.is_some()
                && query.outputs.iter().filter_map(Output::expr).any(holds)
                && !read.clone().any(holds)
        };
        let windows: Vec<_> =
            select.windows.iter().filter(|window| !is_unread(window.span)).collect();
        let volatile = outputs
            .clone()
            .filter(|_| !planner.pushes_past_volatile_expressions)
            .find(|expr| expr.has(Traits::VOLATILE));

        let renaming = windows.first().filter(|_| !planner.pushes_renamed_keys_past_windows);
        let is_beside_subquery = inherited.iter().any(|own| own.expr.has(Traits::SUBQUERY));
        let inherited = inherited.into_iter().map(|condition| {
            // The filter may be inferred for the old name: from a constant, or through a join.
            let pinned = condition.pinned_value().filter(|_| condition.expr.op() != Some(Op::Same));
            let passes = match pinned {
                None if select.sources.len() == 1 => Support::No,
                None => Support::Unknown,
                Some(_) if is_beside_subquery => Support::Unknown,
                Some(_) => Support::Yes,
            };
            let is_renamed = renaming.is_some()
                && condition.expr.any_column(|column| {
                    column.source == source
                        && query.output(&column.name, condition.span).is_some_and(|output| {
                            output.as_column().is_some_and(|own| own.name != column.name)
                        })
                });
            let mut condition = inherit(condition, query, source);
            if let Some(window) = renaming
                .filter(|window| is_renamed && is_made_of(&condition.expr, &window.partition_by))
            {
                condition.pass(passes, Barrier::RenamedKey, window.span);
            }
            condition
        });
        let mut conditions: Vec<_> = inherited.collect();
        if let Some(volatile) = volatile {
            conditions
                .iter_mut()
                .for_each(|condition| condition.block(Barrier::VolatileColumn, volatile.span));
        }
        conditions.extend(
            Filter::conjuncts(&select.qualify)
                .iter()
                .map(|expr| Condition::new(expr, Clause::Other)),
        );
        for condition in &mut conditions {
            if let Some(window) =
                windows.iter().find(|window| !is_made_of(&condition.expr, &window.partition_by))
            {
                condition.block(Barrier::Window, window.span);
            }
        }
        conditions.extend(
            implied::conditions(&select.having, Clause::Other, planner).into_iter().map(
                |mut condition| {
                    let passes = planner.pushes_having || condition.expr.has(Traits::AGGREGATE);
                    condition.pass(passes.into(), Barrier::Having, condition.span);
                    condition
                },
            ),
        );
        conditions.iter_mut().for_each(|condition| self.pass_grouping(condition, select));
        let filter =
            Filter::conjuncts(&select.filter).iter().chain(Filter::conjuncts(&select.having));
        if let Some(volatile) = filter
            .filter(|_| !planner.pushes_past_volatile_expressions)
            .find(|expr| expr.has(Traits::VOLATILE))
        {
            let is_above = |condition: &&mut Condition| {
                condition.is_inherited
                    || Filter::conjuncts(&select.filter).iter().any(|own| own.has(Traits::VOLATILE))
            };
            conditions
                .iter_mut()
                .filter(is_above)
                .for_each(|condition| condition.block(Barrier::VolatileFilter, volatile.span));
        }
        conditions
            .retain(|condition| condition.expr.has(Traits::COLUMN) || condition.expr.is_constant());

        let placed = self.place(select, conditions);
        let purpose = purpose(query, select, is_set, self.visits == 1 && planner.limit_stops_early);
        for (source, arrivals) in select.sources.iter().zip(placed.iter()) {
            let Input::Query(inner, origin) = &source.input else {
                self.scans.extend(Scan::new(
                    source,
                    &rescan::applied(&arrivals.conditions),
                    self.setup,
                    purpose,
                    self.view,
                ));
                continue;
            };
            let wants_columns = inner.has_barrier
                && planner.drops_unused_columns_first
                && !query.is_open()
                && !query.is_ordered;
            let needed = wants_columns.then(|| columns_read(source.id, read.clone(), select));
            self.enclosing.push(Enclosing { select, placed: placed.clone(), role: Role::Value });
            self.enter(source, inner, origin, arrivals.conditions.clone(), &needed);
            self.enclosing.pop();
        }
        for subquery in &select.subqueries {
            let role = role(select, subquery);
            let list = test_of(select, subquery).filter(|test| test.op() == Some(Op::In));
            let first = subquery.query.outputs.first().and_then(|output| {
                Some(Expr::column_of(RESULT, output.name()?, output.expr()?.span))
            });
            let carried = list
                .zip(first)
                .map(|(test, output)| self.carry_into_list(select, &placed, test, &output));
            self.enclosing.push(Enclosing { select, placed: placed.clone(), role });
            self.visit(
                &subquery.query,
                RESULT,
                carried.unwrap_or_default(),
                &None,
                subquery.form == SubqueryForm::List,
            );
            self.enclosing.pop();
        }
    }

    fn pass_grouping(&self, condition: &mut Condition, select: &Select) {
        if let Some(grouping) = select.grouping.as_ref().filter(|grouping| grouping.has_sets) {
            let passes = self.setup.engine.planner.pushes_past_common_grouping_keys
                && is_made_of(&condition.expr, &grouping.keys);
            if !condition.expr.has(Traits::AGGREGATE) {
                condition.pass(Support::from(passes), Barrier::GroupingSets, grouping.span);
            }
        }
        let mut aggregate = None;
        condition.expr =
            condition.expr.replace(
                Traits::AGGREGATE | Traits::WINDOW,
                &mut |node| match &node.kind {
                    // These return one of their inputs, so a filter on the result was meant for the input.
                    Kind::Aggregate(name)
                        if node.args.len() == 1
                            && [
                                "max",
                                "min",
                                "any_value",
                                "first",
                                "last",
                                "arbitrary",
                                "array_agg",
                            ]
                            .contains(&name.as_str()) =>
                    {
                        aggregate = Some(node.span);
                        Some(node.args[0].clone())
                    }
                    Kind::Aggregate(_) | Kind::Window => Some(Expr::leaf(Kind::Foreign, node.span)),
                    _ => None,
                },
            );
        if let Some(span) = aggregate {
            condition.block(Barrier::Aggregate, span);
        }
    }

    /// Where a CTE is computed whole, so that no filter gets in.
    pub(super) fn materialization(&self, query: &Query, origin: &Origin) -> Option<Span> {
        match origin {
            Origin::Materialized(span) => Some(*span),
            Origin::Cte(cte) if self.setup.engine.planner.materializes_shared_ctes => {
                let is_shared = cte.uses.load(Ordering::Relaxed) > 1 && !cte.is_never_materialized;
                (is_shared || query.is_volatile).then_some(cte.name)
            }
            _ => None,
        }
    }

    pub(super) fn remember(&mut self, script: &Arc<Script>) {
        if self.scripts.iter().all(|known| known.id != script.id) {
            self.scripts.push(script.clone());
        }
    }

    fn enter(
        &mut self,
        source: &Source,
        query: &'p Query,
        origin: &Origin,
        mut conditions: Vec<Condition>,
        needed: &Needed,
    ) {
        if let Some(span) = self.materialization(query, origin) {
            conditions
                .iter_mut()
                .for_each(|condition| condition.block(Barrier::Materialized, span));
        }
        if !self.setup.engine.planner.carries_into_unmerged_subqueries && !is_mergeable(query) {
            for condition in &mut conditions {
                condition.pass(
                    condition.carried.is_none().into(),
                    Barrier::NotCarried,
                    source.span,
                );
            }
        }
        if matches!(origin, Origin::Derived) {
            return self.visit(query, source.id, conditions, needed, false);
        }
        let outer_view = self.view;
        if let Origin::View(script) = origin {
            self.remember(script);
            self.view.get_or_insert(source.span);
        }
        if self.is_new_use(query, source.id, &mut conditions, needed) {
            let enclosing = std::mem::take(&mut self.enclosing);
            self.visit(query, RESULT, conditions, needed, false);
            self.enclosing = enclosing;
        }
        self.view = outer_view;
    }

    /// Puts the conditions in a form that equal uses share, and says whether it is a new one.
    fn is_new_use(
        &mut self,
        query: &Query,
        source: SourceId,
        conditions: &mut Vec<Condition>,
        needed: &Needed,
    ) -> bool {
        let seen = self.visited.entry((query, self.view)).or_default();
        let is_exact = seen.len() < EXACT_VISITS;
        let mut keys = FxHashSet::default();
        let mut shapes = FxHashSet::default();
        conditions.retain_mut(|condition| {
            condition.expr = condition.expr.replace(Traits::COLUMN, &mut |node| {
                let column = node.as_column()?;
                Some(if column.source == source {
                    Expr::column_of(RESULT, &column.name, node.span)
                } else {
                    Expr::leaf(Kind::Foreign, node.span)
                })
            });
            let state = (condition.is_live(), condition.padding.is_some(), condition.feed as u8);
            let first = condition.expr.find(Traits::COLUMN, &mut |node| node.as_column().is_some());
            let shape = (
                first.map(|column| column.fingerprint),
                condition.expr.op(),
                condition.expr.has(Traits::FOREIGN),
            );
            shapes.insert(FxBuildHasher.hash_one((shape, state)));
            keys.insert(FxBuildHasher.hash_one((condition.expr.fingerprint, state)))
        });
        let sum = |keys: FxHashSet<u64>| {
            keys.into_iter().fold(FxBuildHasher.hash_one(needed), u64::wrapping_add)
        };
        seen.insert(sum(if is_exact { keys } else { shapes }))
    }
}

/// Restates a condition on a query's result in terms of what the query reads.
fn inherit(mut condition: Condition, query: &Query, source: SourceId) -> Condition {
    condition.expr = condition.expr.replace(Traits::COLUMN, &mut |node| {
        let column = node.as_column()?;
        let output = query.output(&column.name, node.span).filter(|_| column.source == source);
        Some(match output {
            Some(output) if output.as_column().is_some() => output.at(node.span),
            Some(output) => output,
            None => Expr::leaf(Kind::Foreign, node.span),
        })
    });
    if let Some(carried) = &mut condition.carried {
        carried.within = 0..SourceId::MAX;
    }
    Condition { is_inherited: true, crossing: None, ..condition }
}

/// Whether an expression has one value for all rows that agree on `keys`.
fn is_made_of(expr: &Expr, keys: &[Node]) -> bool {
    !expr.has(Traits::COLUMN)
        || keys.iter().any(|key| key.fingerprint == expr.fingerprint)
        || !expr.args.is_empty() && expr.args.iter().all(|arg| is_made_of(arg, keys))
}
