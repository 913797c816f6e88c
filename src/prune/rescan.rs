//! Correlated subqueries that a planner answers by reading the outer table a second time.

use super::condition::{Barrier, Condition};
use crate::plan::{Expr, Filter, Node, Op, Select, SubqueryForm, Traits};
use crate::source::Span;
use std::borrow::Cow;

/// A scalar subquery in a term of WHERE that cannot be grouped by columns of its own and joined
/// back. The planner lists the outer values first, from beneath every filter beside that term.
pub(super) fn cause(select: &Select, term: &Expr) -> Option<Span> {
    let is_outer = |expr: &Expr| expr.any_column(|column| select.source(column.source).is_some());
    let is_inner = |expr: &Expr| expr.any_column(|column| select.source(column.source).is_none());
    let is_groupable = |test: &Node| match (test.op(), &test.args[..]) {
        _ if !is_outer(test) || !is_inner(test) || test.has(Traits::SUBQUERY) => true,
        (Some(Op::Eq), [a, b]) => [(a, b), (b, a)]
            .iter()
            .any(|(key, value)| key.as_column().is_some() && is_inner(key) && !is_inner(value)),
        _ => false,
    };
    let found = term.find(Traits::SUBQUERY, &mut |node| {
        let scalar = node.as_subquery().filter(|subquery| subquery.form == SubqueryForm::Scalar);
        let inner = scalar.and_then(|subquery| subquery.query.as_select());
        inner.is_some_and(|inner| {
            let mut tests = Filter::conjuncts(&inner.filter).iter();
            inner.grouping.is_some()
                && tests.any(|test| test.mentions(&term.sources) && !is_groupable(test))
        })
    });
    found.filter(|_| term.sources.len() == 1).map(|subquery| subquery.span)
}

/// The conditions that have reached a table, as its second reading has them.
pub(super) fn applied(conditions: &[Condition]) -> Cow<'_, [Condition]> {
    let cause = conditions.iter().find_map(|own| own.rescan.filter(|_| own.is_live()));
    let mut conditions = Cow::from(conditions);
    if let Some(span) = cause {
        conditions.to_mut().iter_mut().for_each(|own| own.block(Barrier::Rescan, span));
    }
    conditions
}
