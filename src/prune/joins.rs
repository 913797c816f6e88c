//! Hands each condition of a select down its joins, to the sources that it names.

use super::condition::{Barrier, Clause, Condition, Crossing, JoinSite};
use super::evaluate::rejects_nulls;
use super::implied;
use crate::engine::{Narrowing, Planner, Support};
use crate::plan::{
    Column, Expr, From, Join, JoinKind, Kind, Select, SourceId, SubqueryForm, Traits,
};
use std::ops::Range;
use std::sync::Arc;

/// What has reached one source.
#[derive(Clone, Default)]
pub(super) struct Arrivals {
    pub conditions: Vec<Condition>,
    /// The innermost side of an outer join on which it is still padded with NULLs.
    pub padded_within: Option<Range<SourceId>>,
    /// It is still padded when the planner first carries filters.
    pub is_narrowed_late: bool,
}

pub(super) fn distribute(
    select: &Select,
    conditions: Vec<Condition>,
    planner: &Planner,
) -> Vec<Arrivals> {
    let mut joins =
        Joins { select, planner, arrivals: vec![Arrivals::default(); select.sources.len()] };
    if let Some(from) = &select.from {
        joins.descend(from, Arrivals { conditions, ..Arrivals::default() }, false);
    }
    joins.arrivals
}

struct Joins<'a> {
    select: &'a Select,
    planner: &'a Planner,
    arrivals: Vec<Arrivals>,
}

/// One input of a join.
struct Side<'a> {
    from: &'a From,
    sources: &'a Range<SourceId>,
    /// As written: unmatched rows of the other side come out with NULLs for this one.
    is_padded: bool,
    /// Whether the planner finds that those rows are discarded anyway.
    is_narrowed: Support,
    is_narrowed_late: bool,
}

impl Side<'_> {
    fn is_reachable(&self) -> Support {
        if self.is_padded { self.is_narrowed } else { Support::Yes }
    }
}

impl Joins<'_> {
    fn descend(&mut self, from: &From, above: Arrivals, is_padded_above: bool) {
        let join = match from {
            From::Source(index) => return self.arrivals[*index] = above,
            From::Join(join) => join,
        };
        let pads = |kind| join.kind == kind || join.kind == JoinKind::Full;
        let left =
            self.side(&join.left, &join.left_sources, pads(JoinKind::Right), &above.conditions);
        let right =
            self.side(&join.right, &join.right_sources, pads(JoinKind::Left), &above.conditions);
        let on = implied::conditions(&join.on, Clause::On, self.planner);
        for (side, other) in [(&left, &right), (&right, &left)] {
            let concerns = |condition: &&Condition| {
                condition.expr.mentions(side.sources) || condition.expr.is_constant()
            };
            let mut conditions: Vec<_> =
                above.conditions.iter().filter(concerns).cloned().collect();
            if side.is_padded {
                self.enter_padded_side(join, side, &mut conditions, is_padded_above);
            }
            let stays_outer = [side, other].iter().any(|side| side.is_reachable() == Support::No);
            for condition in &mut conditions {
                if stays_outer
                    && !self.looks_into(condition, side.sources)
                    && condition.expr.mentions(other.sources)
                {
                    condition.block(Barrier::PaddedSide, join.span);
                }
                cross(condition, JoinKind::Inner, side, other);
            }
            // An anti join keeps exactly the rows of its left side that match nothing.
            let is_anti_left = join.kind == JoinKind::Anti && std::ptr::eq(side, &left);
            let on_applies = if is_anti_left { Support::No } else { other.is_reachable() };
            for condition in on.iter().filter(concerns) {
                conditions.extend(self.on_condition(
                    condition.clone(),
                    join,
                    [side, other],
                    on_applies,
                    is_padded_above,
                ));
            }
            let is_still_padded = side.is_reachable() == Support::No;
            let padded_within = if is_still_padded {
                Some(side.sources.clone())
            } else {
                above.padded_within.clone()
            };
            self.descend(
                side.from,
                Arrivals {
                    conditions,
                    padded_within,
                    is_narrowed_late: above.is_narrowed_late || side.is_narrowed_late,
                },
                is_padded_above || side.is_padded,
            );
        }
    }

    fn side<'j>(
        &self,
        from: &'j From,
        sources: &'j Range<SourceId>,
        is_padded: bool,
        above: &[Condition],
    ) -> Side<'j> {
        let narrowing = self.planner.narrowing;
        let rejecting = above.iter().filter(|condition| {
            is_padded
                && !condition.is_surely_blocked()
                && self.looks_into(condition, sources)
                && self.is_in_time(condition)
                && rejects_nulls(&condition.expr, sources, narrowing)
        });
        let is_first_hand = |condition: &Condition| {
            condition.clause != Clause::On
                && condition.crossing.is_none()
                && condition.carried.is_none()
                && !condition.is_late
        };
        let best =
            rejecting.max_by_key(|condition| (condition.is_live(), is_first_hand(condition)));
        let asks_udf = |condition: &Condition| {
            condition.is_live()
                && condition.expr.has(Traits::UDF)
                && condition.expr.mentions(sources)
                && condition.expr.is_within(sources)
        };
        let is_narrowed = match (narrowing, best) {
            // The planner calls the function with NULL to find out.
            (Narrowing::Evaluated, None) if is_padded && above.iter().any(asks_udf) => {
                Support::Unknown
            }
            (Narrowing::Never, _) | (_, None) => Support::No,
            (Narrowing::Strict | Narrowing::Evaluated, Some(condition)) if condition.is_live() => {
                Support::Yes
            }
            _ => Support::Unknown,
        };
        let is_narrowed_late = self.planner.carries_in_one_pass
            && best.is_some_and(|condition| {
                !is_first_hand(condition)
                    && (condition.carried.is_some()
                        || !condition.expr.is_within(sources)
                        || condition.is_late)
            });
        Side { from, sources, is_padded, is_narrowed, is_narrowed_late }
    }

    /// Whether the planner takes an OR apart at an outer join, where it names other tables too.
    fn looks_into(&self, condition: &Condition, sources: &Range<SourceId>) -> bool {
        self.planner.splits_or_above_outer_joins
            || !matches!(condition.expr.kind, Kind::Or)
            || condition.expr.is_within(sources)
    }

    /// A planner that works in one pass makes joins of subqueries only after narrowing.
    fn is_in_time(&self, condition: &Condition) -> bool {
        let is_joined = &mut |node: &Expr| {
            node.as_subquery().is_some_and(|own| own.form != SubqueryForm::Scalar)
        };
        let is_outer = |column: &Column| self.select.source(column.source).is_none();
        !self.planner.carries_in_one_pass
            || condition.expr.find(Traits::SUBQUERY, is_joined).is_none()
                && (self.select.grouping.is_some() && condition.clause == Clause::Where
                    || !condition.expr.any_column(is_outer))
    }

    fn site(
        &self,
        join: &Join,
        rejecting: Vec<crate::source::Span>,
        is_padded_above: bool,
    ) -> Arc<JoinSite> {
        let (filter, from) = (self.select.filter.clone(), self.select.from_span);
        Arc::new(JoinSite {
            kind: join.kind,
            span: join.span,
            on: join.on.clone(),
            filter,
            from,
            rejecting,
            is_padded_above,
        })
    }

    fn enter_padded_side(
        &self,
        join: &Join,
        side: &Side,
        conditions: &mut [Condition],
        is_padded_above: bool,
    ) {
        if conditions.is_empty() {
            return;
        }
        let rejecting = conditions.iter().filter(|condition| {
            !matches!(condition.barrier(), Some(Barrier::PreservedSide(_)))
                && rejects_nulls(&condition.expr, side.sources, Narrowing::Evaluated)
        });
        let site =
            self.site(join, rejecting.map(|condition| condition.span).collect(), is_padded_above);
        for condition in conditions {
            if condition.clause == Clause::Where && condition.carried.is_none() {
                condition.padding = Some(site.clone());
            }
            // Subqueries are made joins while this join is still an outer one.
            condition.rescan = None;
            condition.is_late |= side.is_narrowed_late && condition.crossing.is_none();
            condition.pass(side.is_narrowed, Barrier::PaddedSide, join.span);
        }
    }

    fn on_condition(
        &self,
        mut condition: Condition,
        join: &Join,
        [side, other]: [&Side; 2],
        applies: Support,
        is_padded_above: bool,
    ) -> Option<Condition> {
        let filters_first =
            self.planner.on_prunes_preserved_side && condition.expr.is_within(side.sources);
        if applies != Support::Yes && condition.expr.is_constant() {
            return None;
        }
        if applies != Support::Yes && !filters_first {
            condition.pass(
                applies,
                Barrier::PreservedSide(self.site(join, Vec::new(), is_padded_above)),
                join.span,
            );
        }
        if side.is_reachable() != Support::Yes {
            condition.pass(self.planner.on_prunes_padded_side, Barrier::PaddedSide, join.span);
        }
        condition.is_late = other.is_narrowed_late;
        let is_outer = side.is_reachable() != Support::Yes || side.is_narrowed_late;
        let kind = match join.kind {
            _ if is_outer => JoinKind::Left,
            JoinKind::Anti => JoinKind::Anti,
            _ => JoinKind::Inner,
        };
        cross(&mut condition, kind, side, other);
        Some(condition)
    }
}

fn cross(condition: &mut Condition, kind: JoinKind, side: &Side, other: &Side) {
    if condition.crossing.is_none() && condition.expr.mentions(other.sources) {
        let sources =
            side.sources.start.min(other.sources.start)..side.sources.end.max(other.sources.end);
        condition.crossing = Some(Crossing { kind, sources, is_out_of_subquery: false });
    }
}
