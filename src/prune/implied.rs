//! The filters that follow from an OR, and that can go where the whole OR cannot.

use super::condition::{Clause, Condition};
use crate::catalog::Udf;
use crate::engine::Planner;
use crate::plan::{Expr, Filter, Function, Kind, Node, Traits};

/// Planners give up on larger ones too.
const MAX_BRANCHES: usize = 64;

/// The ANDed conditions of a clause, and those that they imply.
pub(super) fn conditions(
    filter: &Option<Filter>,
    clause: Clause,
    planner: &Planner,
) -> Vec<Condition> {
    let written = Filter::conjuncts(filter);
    let mut conditions: Vec<_> = written.iter().map(|expr| Condition::new(expr, clause)).collect();
    for or in written
        .iter()
        .filter(|expr| matches!(expr.kind, Kind::Or) && expr.args.len() <= MAX_BRANCHES)
    {
        let first = or.args[0].conjuncts();
        let is_common = |term: &&Node| {
            or.args[1..].iter().all(|branch| {
                branch.conjuncts().iter().any(|own| own.fingerprint == term.fingerprint)
            })
        };
        let mut implied: Vec<_> = first.iter().filter(is_common).cloned().collect();
        if planner.splits_or_by_column && may_split(or, planner) {
            implied.extend(first.iter().filter_map(|term| on_column(or, sole_column(term)?)));
        }
        implied.retain(|expr| expr.fingerprint != or.fingerprint && !expr.has(Traits::VOLATILE));
        conditions.extend(implied.iter().map(|expr| Condition {
            span: or.span,
            is_implied: true,
            ..Condition::new(expr, clause)
        }));
    }
    conditions
}

pub(super) fn may_split(or: &Expr, planner: &Planner) -> bool {
    let is_unevaluated = &mut |node: &Expr| {
        matches!(
            node.function(),
            Some(Function::Volatile | Function::User(Udf::Volatile | Udf::Opaque))
        )
    };
    planner.splits_or_with_unevaluated_calls
        || or.find(Traits::UDF | Traits::VOLATILE, is_unevaluated).is_none()
}

/// The fingerprint of the one column that an expression depends on.
fn sole_column(expr: &Expr) -> Option<u64> {
    let column = expr.find(Traits::COLUMN, &mut |node| node.as_column().is_some())?;
    let is_alone = !expr.has(Traits::AGGREGATE | Traits::WINDOW | Traits::SUBQUERY)
        && !expr.any_column(|other| Some(other) != column.as_column());
    is_alone.then_some(column.fingerprint)
}

/// What every branch says of one column.
fn on_column(or: &Node, column: u64) -> Option<Node> {
    let narrowed = |branch: &Node| {
        let terms: Vec<_> = branch
            .conjuncts()
            .iter()
            .filter(|term| sole_column(term) == Some(column))
            .cloned()
            .collect();
        (!terms.is_empty()).then(|| Expr::junction(Kind::And, terms, branch.span))
    };
    Some(Expr::junction(
        Kind::Or,
        or.args.iter().map(narrowed).collect::<Option<Vec<_>>>()?,
        or.span,
    ))
}
