//! Whether a filter may be written again for an equal column, as a fix does.

use crate::plan::{Expr, ExprKind, Node, Op, Select};
use crate::value::{Type, Value};

/// Whether a filter is true of both of two equal columns or of neither, and valid for both.
/// `k >= 'a'` is not where their collations differ, nor `k < '40000'` where one is a smallint.
pub(super) fn holds_for_both(filter: &Expr, columns: [&Node; 2], select: &Select) -> bool {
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
        ExprKind::And | ExprKind::Or => {
            filter.args.iter().all(|term| all_compared_values(term, accept))
        }
        _ => filter.comparison(|operand| operand.as_column().is_some()).is_some_and(|comparison| {
            !matches!(comparison.op, Op::Like | Op::NotLike)
                && comparison.values.iter().all(|value| accept(value))
        }),
    }
}
