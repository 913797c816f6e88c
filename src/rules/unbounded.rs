use super::{Context, Draft};
use crate::plan::Op;
use crate::prune::Verdict;

const LONGEST_HARMLESS_LIFETIME: u64 = 90;

pub(super) fn check(context: &Context) -> Option<Draft> {
    let scan = context.scan;
    let is_short_lived = scan.table.lifetime.is_some_and(|days| days <= LONGEST_HARMLESS_LIFETIME);
    if scan.verdict != Verdict::Pruned
        || !context.needs_filter()
        || is_short_lived
        || scan.only_excludes
    {
        return None;
    }
    let level = scan.date_level()?;
    // An Iceberg table whose fields have changed has a second level of dates.
    if scan.table.levels.iter().any(|other| {
        other.grain.is_some() && scan.reach(other, &|value| context.is_supplied(value)).is_bounded()
    }) {
        return None;
    }
    let reach = scan.reach(level, &|value| context.is_supplied(value));
    let may_be_bounded = || {
        let mut on_level = scan.key_filters().filter(|filter| {
            filter.condition.expr.any_column(|column| column.name == level.column())
        });
        on_level.any(|filter| matches!(filter.verdict(), Verdict::Runtime | Verdict::Unknown))
    };
    if reach.is_bounded() || may_be_bounded() {
        return None;
    }
    let filter = scan
        .filters_on(level)
        .min_by_key(|filter| filter.condition.carried.is_some())
        .or_else(|| scan.key_filters().find(|filter| filter.is_working()))?;
    let key = level.keys[0].text();
    let (fault, label) = if reach.has_fixed_start {
        ("has a fixed start and no fixed end", "covers one more day each day")
    } else {
        ("has no lower bound", "reaches back to the first partition")
    };
    let message =
        format!("The range of `{key}` {fault}, so the scan of {} grows every day", context.table());
    let end = scan.filters_on(level).find_map(|own| {
        let comparison = own.condition.expr.comparison(|operand| operand.as_column().is_some())?;
        matches!(comparison.op, Op::Lt | Op::Le | Op::Between)
            .then(|| comparison.values.last().map(|value| value.span))?
    });
    let help = context.merge_advice().unwrap_or_else(|| {
        format!("Give it a start that moves with the run, such as: {}", context.window(key, end))
    });
    Some(Draft::new(filter.condition.span, message, label).help(help))
}
