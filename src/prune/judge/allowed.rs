//! The values that a scan's filters allow each key.

use super::cover::Cover;
use super::scan::{Filter, LATE, Scan};
use super::verdict::Verdict;
use crate::catalog::Level;
use crate::engine::Support;
use crate::plan::{Expr, ExprKind, SourceId, Traits};
use crate::prune::condition::{Barrier, Clause, Condition};
use crate::prune::values::Bindings;
use crate::source::Span;
use std::ops::Range;

/// The way by which a filter has come. By default it is beside the table, and has only literals.
#[derive(Default, PartialEq)]
struct Route {
    via: Option<(Span, Range<SourceId>, Clause)>,
    is_inherited: bool,
    /// Such filters are pushed down one query at a time.
    is_in_unmerged: bool,
    is_implied: bool,
    is_late: bool,
    is_partly_late: bool,
    is_padded: bool,
}

impl Route {
    fn of(Filter { condition, .. }: &Filter) -> Self {
        Self {
            via: condition
                .carried
                .as_ref()
                .map(|carried| (carried.via, carried.within.clone(), condition.clause)),
            is_inherited: condition.is_inherited,
            is_in_unmerged: condition.is_in_unmerged,
            is_implied: condition.is_implied,
            is_late: condition.expr.has(LATE),
            is_partly_late: matches!(condition.expr.kind, ExprKind::Or) && condition.expr.has(LATE),
            is_padded: condition.padding.is_some(),
        }
    }
}

impl Scan {
    pub(super) fn pruning(&self) -> impl Iterator<Item = &Filter> + Clone {
        self.filters.iter().filter(|filter| filter.verdict() == Verdict::Pruned)
    }

    /// Those that a count may rely on. What a planner draws out of an OR with parts that it cannot
    /// evaluate, or carries past a volatile call, differs from one plan to the next. One that prunes
    /// once uses whichever filters come first, and only the nearest are sure to. A planner may
    /// skip an inference where another filter already prunes.
    pub(crate) fn dependable(&self) -> impl Iterator<Item = &Filter> + Clone {
        let prunes_again = self.engine.planner.prunes_again == Support::Yes;
        let mut routes =
            self.key_filters().filter(|own| own.effect.verdict == Verdict::Pruned).map(Route::of);
        let come_together = prunes_again
            || routes
                .next()
                .is_none_or(|first| routes.all(|own| own == first && !own.is_in_unmerged));
        let is_padded = self.key_filters().any(|own| own.condition.padding.is_some());
        let is_beside_volatile =
            self.filters.iter().any(|own| own.condition.expr.has(Traits::VOLATILE));
        let is_rival = |own: &&Filter| {
            own.verdict() == Verdict::Pruned
                || matches!(own.condition.barrier(), Some(Barrier::PrunedOnce))
        };
        let is_alone = self.key_filters().filter(is_rival).count() == 1;
        self.pruning().filter(move |filter| {
            let Condition { expr, carried, is_implied, is_inherited, is_inferred, .. } =
                &filter.condition;
            let is_or = matches!(expr.kind, ExprKind::Or);
            let is_fragile = *is_implied || *is_inferred || *is_inherited && is_or;
            let route = Route::of(filter);
            !expr.has(Traits::VOLATILE)
                && (is_alone || !is_fragile)
                && (carried.is_none() || !is_beside_volatile)
                && (prunes_again || !route.is_partly_late)
                && (come_together || !is_padded && route == Route::default())
        })
    }

    /// `accepts` chooses the values that may be evaluated.
    pub(crate) fn cover<'f>(
        &self,
        filters: impl Iterator<Item = &'f Filter>,
        level: &Level,
        key: usize,
        bindings: &Bindings,
        accepts: impl Fn(&Expr) -> bool,
    ) -> Cover {
        let Some(judge) = self.judge_of(level, key) else { return Cover::All(Vec::new()) };
        Cover::All(
            filters.map(|own| Cover::of(&own.condition.expr, &judge, bindings, &accepts)).collect(),
        )
    }

    /// The filters that no value of some key can meet together, whatever the parameters.
    pub(crate) fn contradiction(&self) -> Option<Vec<&Filter>> {
        let own = self.pruning().filter(|filter| {
            !filter.condition.is_branched
                && filter.effect.names_key()
                && filter.effect.cause.is_none()
        });
        let is_empty = |level: &&Level| {
            self.cover(own.clone(), level, 0, &Bindings::NONE, |_| true).is_empty()
        };
        let key = self.table.levels.iter().find(is_empty)?.column();
        Some(
            own.filter(|filter| filter.condition.expr.any_column(|column| column.name == key))
                .collect(),
        )
    }
}
