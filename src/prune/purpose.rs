//! What a query wants of a table: which columns, and whether it needs the rows at all.

use super::scan::Purpose;
use crate::plan::{
    Expr, Filter, Input, Kind, Node, Output, Query, Select, Source, SourceId, Traits,
};
use crate::value::Name;

pub(super) fn columns_read<'e>(
    source: SourceId,
    read: impl Iterator<Item = &'e Node>,
    select: &'e Select,
) -> Vec<Name> {
    let mut exprs: Vec<_> = read.chain(select.conditions()).chain(&select.other_uses).collect();
    let correlated = select.subqueries.iter().filter_map(|subquery| subquery.query.as_select());
    exprs.extend(correlated.flat_map(|inner| Filter::conjuncts(&inner.filter)));
    let mut names = Vec::new();
    for expr in exprs {
        expr.any_column(|column| {
            names.extend((column.source == source).then(|| column.name.clone()));
            false
        });
    }
    names
}

pub(super) fn purpose(query: &Query, select: &Select, is_set: bool, may_peek: bool) -> Purpose {
    let [Source { input: Input::Table(table), .. }] = &select.sources[..] else {
        return Purpose::Rows;
    };
    let is_plain = select.grouping.is_none() && !select.is_distinct && select.windows.is_empty();
    if may_peek && is_plain && query.limit.is_some() && !query.is_ordered && select.filter.is_none()
    {
        return Purpose::Peek;
    }
    let clauses = [&select.filter, &select.having].into_iter().flat_map(Filter::conjuncts);
    let mut exprs =
        query.outputs.iter().filter_map(Output::expr).chain(clauses).chain(&select.other_uses);
    let counts_rows = &mut |node: &Expr| match &node.kind {
        Kind::Aggregate(name) => {
            !["max", "min", "distinct", "collect_set"].contains(&name.as_str())
        }
        _ => false,
    };
    let lists_keys = (!is_plain || is_set || query.limit.is_some() && query.is_ordered)
        && !query.is_open()
        && exprs.all(|expr| {
            !expr.any_column(|column| !table.is_key(&column.name))
                && expr.find(Traits::AGGREGATE, counts_rows).is_none()
        });
    if lists_keys { Purpose::Keys } else { Purpose::Rows }
}
