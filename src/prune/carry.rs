//! Carries filters across equalities: from `a.ds = b.ds` and a filter on `a.ds`, one on `b.ds`.

use super::condition::{Barrier, Carried, Clause, Condition, Crossing};
use super::descend::{Analysis, Role, role};
use super::joins::{Arrivals, distribute};
use super::{implied, rescan};
use crate::engine::{Carry, Support};
use crate::plan::{Expr, Filter, JoinKind, Kind, Node, Op, Select, SourceId, Traits};
use crate::value::{Builtin, Type, Value};
use rustc_hash::FxHashMap;
use std::rc::Rc;

pub(super) type Placed = Rc<[Arrivals]>;

/// An equality, seen from the source that may gain filters by it.
struct Link {
    to: usize,
    column: Node,
    /// A column or an IN subquery.
    from: Node,
    equality: Condition,
    /// How many of the filters on `from` have been tried.
    tried: usize,
}

/// The outer query's conditions in an IN or EXISTS subquery, which is a semi join.
fn correlations(select: &Select) -> impl Iterator<Item = Condition> {
    let semi = select
        .subqueries
        .iter()
        .filter(|subquery| subquery.is_correlated && role(select, subquery) == Role::Semi);
    let inner = semi
        .filter(|subquery| subquery.query.limit.is_none())
        .filter_map(|subquery| subquery.query.as_select());
    let conjuncts = inner
        .filter(|inner| inner.grouping.as_ref().is_none_or(|grouping| !grouping.keys.is_empty()))
        .flat_map(|inner| Filter::conjuncts(&inner.filter));
    conjuncts.filter(|expr| expr.any_column(|column| select.source(column.source).is_some())).map(
        |expr| {
            let crossing = Crossing {
                kind: JoinKind::Semi,
                sources: 0..SourceId::MAX,
                is_out_of_subquery: true,
            };
            Condition { crossing: Some(crossing), ..Condition::new(expr, Clause::Other) }
        },
    )
}

impl<'p> Analysis<'p> {
    /// Gives each source of a select its conditions: those written, inherited and carried.
    pub(super) fn place(&mut self, select: &'p Select, mut conditions: Vec<Condition>) -> Placed {
        let planner = &self.setup.engine.planner;
        let filter = Filter::conjuncts(&select.filter);
        let volatile = filter.iter().find(|expr| expr.has(Traits::VOLATILE));
        let is_simple =
            matches!(&select.sources[..], [source] if source.input.as_query().is_none());
        conditions.extend(
            implied::conditions(&select.filter, Clause::Where, planner).into_iter().map(
                |mut condition| {
                    if planner.rescans_for_correlations {
                        condition.rescan = rescan::cause(select, &condition.expr);
                    }
                    if let Some(volatile) = volatile.filter(|_| !is_simple) {
                        condition.pass(
                            planner.pushes_beside_volatile_filters,
                            Barrier::VolatileFilter,
                            volatile.span,
                        );
                    }
                    condition
                },
            ),
        );
        conditions.extend(correlations(select));
        let mut placed = distribute(select, conditions, planner);
        for (source, arrivals) in select.sources.iter().zip(&mut placed) {
            for (expr, stop) in &source.own_conditions {
                arrivals.conditions.extend(
                    expr.conjuncts()
                        .iter()
                        .filter(|expr| stop.is_none() || !expr.is_constant())
                        .map(|expr| {
                            let mut condition = Condition::new(expr, Clause::Other);
                            stop.iter()
                                .for_each(|stop| condition.block(Barrier::MergeClause, *stop));
                            condition
                        }),
                );
            }
        }
        let mut links = links(select, &placed);
        self.carry(select, &mut placed, &mut links);
        self.substitute(select, &mut placed, &links);
        self.feed(select, &mut placed);
        placed.into()
    }

    fn carry(&mut self, select: &'p Select, placed: &mut [Arrivals], links: &mut [Link]) {
        let mut pools: FxHashMap<u64, Vec<Condition>> = FxHashMap::default();
        let mut has_news = !links.is_empty();
        while std::mem::take(&mut has_news) {
            for link in &mut *links {
                let pool = pools
                    .entry(link.from.fingerprint)
                    .or_insert_with(|| self.filters_on(select, placed, &link.from));
                let seeds = pool[link.tried..]
                    .iter()
                    .filter_map(|seed| self.across(seed, link, select, placed));
                let carried: Vec<_> = seeds.collect();
                link.tried = pool.len();
                for condition in carried {
                    let present = &mut placed[link.to].conditions;
                    let is_known = present.iter().any(|own| {
                        own.expr.fingerprint == condition.expr.fingerprint
                            && (own.is_live() || !condition.is_live())
                    });
                    if !is_known {
                        pools
                            .get_mut(&link.column.fingerprint)
                            .into_iter()
                            .for_each(|pool| pool.push(condition.clone()));
                        present.push(condition);
                        has_news = true;
                    }
                }
            }
        }
    }

    /// The seed as a filter on the link's other column, if that follows. It is marked where the
    /// planner does not draw the conclusion.
    fn across(
        &self,
        seed: &Condition,
        link: &Link,
        select: &Select,
        placed: &[Arrivals],
    ) -> Option<Condition> {
        let planner = &self.setup.engine.planner;
        let crossing = link.equality.crossing.as_ref();
        let mut carried =
            Condition { padding: None, crossing: None, is_late: false, ..seed.clone() };
        // Whether a late filter is still carried hangs on the order of the planner's rules.
        let (mut is_drawn, mut is_late) = (true, seed.is_late || link.equality.is_late);
        match seed.barrier() {
            // A filter in ON holds for the rows that match, and only those meet the other side.
            Some(Barrier::PreservedSide(site)) => {
                let on = site.on.as_ref()?.expr.span;
                (on.contains(link.equality.span) && !seed.is_inherited).then_some(())?;
                carried.obstacle = None;
                is_drawn &= planner.carries_within_on;
            }
            Some(Barrier::PaddedSide | Barrier::MergeClause) if seed.is_surely_blocked() => {
                return None;
            }
            _ => {}
        }
        let origin = link.from.as_column().and_then(|column| select.index_of(column.source));
        let is_outer = crossing
            .is_some_and(|crossing| matches!(crossing.kind, JoinKind::Left | JoinKind::Anti));
        let carry = match origin {
            Some(_) if is_outer => planner.carries_across_outer_joins,
            Some(_) => planner.carries_across_inner_joins,
            None if link.from.as_subquery().is_some()
                || crossing.is_some_and(|own| own.is_out_of_subquery) =>
            {
                planner.carries_out_of_semi_joins
            }
            None => self.carry_inwards(
                self.enclosing.last().map_or(Role::Value, |enclosing| enclosing.role),
            ),
        };
        is_late |= origin.is_some_and(|origin| placed[origin].is_narrowed_late)
            && seed.clause != Clause::Constant;
        let padded = origin.and_then(|origin| placed[origin].padded_within.as_ref());
        is_drawn &= planner.carries_from_padded_side
            || padded.is_none_or(|side| side.contains(&select.sources[link.to].id));
        let mut within = crossing.map_or(0..SourceId::MAX, |crossing| crossing.sources.clone());
        if let Some(earlier) = &seed.carried {
            let is_below = earlier.within != within
                && within.start <= earlier.within.start
                && earlier.within.end <= within.end;
            let needs_second_pass = is_outer && !is_below || link.column.as_column().is_none();
            is_late |= planner.carries_in_one_pass && needs_second_pass;
            within = within.start.min(earlier.within.start)..within.end.max(earlier.within.end);
        }
        let passes = match seed.clause {
            _ if !is_drawn => Support::No,
            _ if is_late && allows(carry, seed) == Support::Yes => Support::Unknown,
            Clause::Constant => planner.folds_constant_relations,
            _ => allows(carry, seed),
        };
        carried.expr = seed.expr.replace(Traits::COLUMN, &mut |node| {
            node.as_column().map(|_| link.column.at(node.span))
        });
        carried.pass(passes, Barrier::NotCarried, link.equality.span);
        if let Some(doubt) = &link.equality.obstacle {
            carried.pass(Support::Unknown, Barrier::NotCarried, doubt.span);
        }
        let may_be_written = holds_for_both(&seed.expr, [&link.from, &link.column], select)
            && !seed.is_inherited
            && seed.carried.as_ref().is_none_or(|earlier| earlier.may_be_written);
        carried.carried = Some(Carried {
            via: link.equality.span,
            column: link.column.span,
            within,
            may_be_written,
        });
        Some(carried)
    }

    fn carry_inwards(&self, role: Role) -> Carry {
        let planner = &self.setup.engine.planner;
        match role {
            Role::Value => planner.carries_into_scalar_subqueries,
            Role::Semi => planner.carries_into_semi_joins,
            Role::Anti => planner.carries_into_semi_joins.min(planner.carries_across_outer_joins),
        }
    }

    /// What `column IN (subquery)` carries into the subquery, as filters on `output`.
    pub(super) fn carry_into_list(
        &mut self,
        select: &'p Select,
        placed: &[Arrivals],
        test: &Node,
        output: &Node,
    ) -> Vec<Condition> {
        let mut seeds = self.filters_on(select, placed, &test.args[0]);
        seeds.retain(|seed| !seed.is_surely_blocked());
        for seed in &mut seeds {
            let passes = allows(self.setup.engine.planner.carries_into_in_lists, seed);
            seed.expr = seed.expr.replace(Traits::COLUMN, &mut |node| {
                node.as_column().map(|_| output.at(node.span))
            });
            seed.padding = None;
            seed.carried = Some(Carried {
                via: test.span,
                column: output.span,
                within: 0..SourceId::MAX,
                may_be_written: false,
            });
            seed.pass(passes, Barrier::NotCarried, test.span);
        }
        seeds
    }

    /// Where `b.day` is one constant, `a.day <= b.day` is a filter on `a.day`. So is an OR
    /// over `a.day` and `b.day`, where the two are equal.
    fn substitute(&mut self, select: &'p Select, placed: &mut [Arrivals], links: &[Link]) {
        let planner = &self.setup.engine.planner;
        let carries_inwards = self
            .enclosing
            .last()
            .is_some_and(|outer| self.carry_inwards(outer.role) != Carry::Nothing);
        for (index, source) in select.sources.iter().enumerate() {
            let own = source.id..source.id + 1;
            let is_candidate = |condition: &&Condition| {
                (condition.crossing.is_some() || carries_inwards)
                    && !condition.is_surely_blocked()
                    && !condition.expr.is_within(&own)
                    && equality(&condition.expr).is_none_or(|sides| {
                        sides.iter().any(|side| !side.args.is_empty() && !side.is_within(&own))
                    })
            };
            for mut condition in
                placed[index].conditions.iter().filter(is_candidate).cloned().collect::<Vec<_>>()
            {
                let is_cast = |side: &&Node| {
                    matches!(side.builtin(), Some(Builtin::Cast(_))) && !side.is_within(&own)
                };
                let has_cast =
                    equality(&condition.expr).is_some_and(|sides| sides.iter().any(is_cast));
                let mut passes =
                    if has_cast { planner.substitutes_into_casts } else { Support::Yes };
                let mut replaced = None;
                let expr = condition.expr.replace(Traits::COLUMN, &mut |node| {
                    node.as_column().filter(|column| column.source != source.id)?;
                    let is_inner = |link: &Link| {
                        link.equality.is_live()
                            && link
                                .equality
                                .crossing
                                .as_ref()
                                .is_some_and(|own| own.kind == JoinKind::Inner)
                    };
                    let twin = links.iter().find(|link| {
                        link.to == index
                            && link.from.fingerprint == node.fingerprint
                            && is_inner(link)
                    });
                    if let Some(twin) = twin.filter(|_| {
                        matches!(
                            planner.carries_across_inner_joins,
                            Carry::Comparisons | Carry::Anything
                        ) && matches!(condition.expr.kind, Kind::Or)
                    }) {
                        // One pass replaces one column.
                        if planner.carries_in_one_pass
                            && *replaced.get_or_insert(node.fingerprint) != node.fingerprint
                        {
                            passes = Support::Unknown;
                        }
                        return Some(twin.column.at(node.span));
                    }
                    let filters = self.filters_on(select, placed, node);
                    let usable = filters.iter().filter(|seed| {
                        seed.is_live()
                            && seed.expr.op() != Some(Op::Same)
                            && (seed.clause == Clause::Constant
                                || planner.substitutes_constants
                                || planner.carries_across_inner_joins == Carry::Anything
                                    && condition.expr.op() == Some(Op::Eq))
                    });
                    let (seed, value) =
                        usable.filter_map(|seed| Some((seed, seed.pinned_value()?))).next()?;
                    if seed.clause == Clause::Constant {
                        passes = planner.folds_constant_relations;
                    }
                    Some(value.at(node.span))
                });
                if expr.is_within(&own) {
                    (condition.expr, condition.crossing, condition.is_implied) = (expr, None, true);
                    condition.pass(passes, Barrier::NotCarried, condition.span);
                    placed[index].conditions.push(condition);
                }
            }
        }
    }
}

/// Whether a filter is true of both of two equal columns or of neither, and valid for both.
/// `k >= 'a'` is not where their collations differ, nor `k < '40000'` where one is a smallint.
fn holds_for_both(filter: &Expr, columns: [&Node; 2], select: &Select) -> bool {
    let [Some((table, column)), Some((other_table, other))] =
        columns.map(|side| select.stored(side.as_column()?))
    else {
        return false;
    };
    // A database has a default collation of its own.
    let is_in_same_database =
        table.name.iter().rev().skip(1).eq(other_table.name.iter().rev().skip(1));
    let is_alike = column.declaration.is_some()
        && column.declaration == other.declaration
        && (column.kind != Some(Type::Text) || is_in_same_database);
    let is_neutral = |value: &Expr| match column.kind {
        Some(Type::Date) => true,
        Some(Type::Integer) if !is_alike => {
            value.as_literal().and_then(Value::as_integer).is_some()
        }
        // A function or COLLATE may bring another collation.
        Some(Type::Text) => is_alike && value.args.is_empty(),
        _ => is_alike,
    };
    column.kind.is_some()
        && column.kind == other.kind
        && !table.is_retyped
        && !other_table.is_retyped
        && all_compared_values(filter, &is_neutral)
}

/// Whether a filter only compares a bare column, by order or equality, with values that are accepted.
fn all_compared_values(filter: &Expr, accept: &impl Fn(&Expr) -> bool) -> bool {
    match filter.kind {
        Kind::And | Kind::Or => filter.args.iter().all(|term| all_compared_values(term, accept)),
        _ => filter.comparison(|operand| operand.as_column().is_some()).is_some_and(|comparison| {
            !matches!(comparison.op, Op::Like | Op::NotLike)
                && comparison.values.iter().all(|value| accept(value))
        }),
    }
}

/// The operands of `column = column`, `column = f(column)` or `column IN (subquery)`.
fn equality(expr: &Expr) -> Option<[&Node; 2]> {
    match (expr.op()?, &expr.args[..]) {
        (Op::Eq, [a, b])
            if [a, b].iter().all(|side| side.sources.len() == 1)
                && [a, b].iter().any(|side| side.as_column().is_some()) =>
        {
            Some([a, b])
        }
        (Op::In, [a, b]) if a.as_column().is_some() && b.as_subquery().is_some() => Some([a, b]),
        _ => None,
    }
}

fn links(select: &Select, placed: &[Arrivals]) -> Vec<Link> {
    let mut links = Vec::new();
    for (to, (source, arrivals)) in select.sources.iter().zip(placed).enumerate() {
        for condition in
            arrivals.conditions.iter().filter(|condition| !condition.is_surely_blocked())
        {
            for (column, from) in
                equality(&condition.expr).into_iter().flat_map(|[a, b]| [(a, b), (b, a)])
            {
                if column.sources == (source.id..source.id + 1)
                    && from.args.is_empty()
                    && !column.has(Traits::VOLATILE | Traits::FOREIGN | Traits::SUBQUERY)
                {
                    links.push(Link {
                        to,
                        column: column.clone(),
                        from: from.clone(),
                        equality: condition.clone(),
                        tried: 0,
                    });
                }
            }
        }
    }
    links
}

fn allows(carry: Carry, seed: &Condition) -> Support {
    fn is_comparison(expr: &Expr) -> bool {
        match expr.kind {
            Kind::And | Kind::Or => expr.args.iter().all(|term| is_comparison(term)),
            _ => expr.comparison(|operand| operand.as_column().is_some()).is_some(),
        }
    }
    match carry {
        Carry::Nothing => Support::No,
        Carry::Constants => seed.pinned_value().is_some().into(),
        Carry::Comparisons => is_comparison(&seed.expr).into(),
        Carry::Anything => Support::Yes,
        Carry::Unknown => Support::Unknown,
    }
}
