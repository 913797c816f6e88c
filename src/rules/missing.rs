use super::{Context, Draft};
use crate::plan::Traits;
use crate::prune::{Filter, Scan, Verdict};
use crate::source::dbt::Materialization;
use crate::value::Type;

pub(super) fn check(context: &Context) -> Option<Draft> {
    let scan = context.scan;
    if scan.verdict != Verdict::Full || scan.table.is_unknown() || !context.needs_filter() {
        return None;
    }
    let key = context.key(None);
    let message = format!("Nothing filters `{key}`, so {}", context.outcome());
    let mut draft = Draft::new(scan.span, message, context.partitioning())
        .warning_if(context.declares_full_scan());
    let add = format!("Add a filter on the key: {}", context.example(key));
    draft = match scan.filters.iter().find_map(|filter| Some((filter, look_alike(scan, filter)?))) {
        Some((filter, column)) if is_renamed_key(scan, column) => draft
.warning_if(true)
.related(filter.condition.span, format!("the table has no column `{column}`"))
.help(format!("Either the DDL or this query is out of date. If the DDL is right, filter on `{key}`.")),
Some((filter, column)) => draft
            .related(filter.condition.span, format!("`{column}` is not the partition key"))
            .help(format!("A filter on `{column}` is checked row by row. {add}")),
        None => draft.help(context.merge_advice().unwrap_or(add)),
    };
    let is_batch = context
        .script
        .model
        .as_ref()
        .is_some_and(|model| model.materialization() == Materialization::Microbatch);
    let batch = is_batch.then(|| format!("dbt filters an input of a microbatch model only by its own `event_time`. Give {} one: event_time: {key}", context.table()));
    let guard =
        if context.declares_full_scan() { None } else { scan.engine.advice.full_scan.clone() };
    let refusal = scan.table.requires_filter.then(|| {
        format!(
            "{} refuses this query, as the table has require_partition_filter.",
            context.engine()
        )
    });
    Some(draft.help(batch).help(guard).help(refusal))
}

/// A usual name for a key, which the DDL lacks: the query then either fails or prunes.
fn is_renamed_key(scan: &Scan, column: &str) -> bool {
    let usual = &scan.engine.assume_partition_columns;
    scan.table.is_complete
        && scan.table.column(column).is_none()
        && usual.iter().any(|name| name == column)
}

/// A column of dates or times that is filtered, where the key was probably meant.
fn look_alike<'f>(scan: &Scan, filter: &'f Filter) -> Option<&'f str> {
    let is_time = |name: &str| {
        scan.table.type_of(name).is_some_and(Type::is_temporal)
            || name.split('_').any(|word| {
                ["ds", "dt", "pt", "ts", "day", "date", "time", "at", "timestamp"].contains(&word)
            })
    };
    let expr = Some(&filter.condition.expr)
        .filter(|expr| scan.owns(expr) && !filter.effect.names_key())?;
    let column = expr.find(Traits::COLUMN, &mut |node| {
        node.as_column().is_some_and(|column| is_time(&column.name))
    })?;
    column.as_column().map(|column| column.name.as_str())
}
