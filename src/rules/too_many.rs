use super::{Context, Draft, plural, thousands};
use crate::cost::Reading;
use crate::prune::{Cause, Filter, Verdict};

pub(super) fn check(context: &Context) -> Option<Draft> {
    let scan = context.scan;
    let limit = [context.max_partitions, scan.engine.max_partitions].into_iter().flatten().min()?;
    let is_aimed = |filter: &Filter| {
        filter.verdict() == Verdict::Pruned || filter.effect.cause == Some(Cause::Ineffective)
    };
    if !context.needs_filter() {
        return None;
    }
    let filter = scan.key_filters().find(|filter| is_aimed(filter))?;
    let is_one = scan.table.levels.len() == 1 && filter.condition.pinned_value().is_some();
    // Where a filter fails, the reason is the better finding.
    let is_hindered = scan.verdict != Verdict::Pruned && !scan.key_filters().all(is_aimed);
    let read = (!is_one && !is_hindered)
        .then(|| Reading::of(scan, context.today).read)?
        .filter(|read| *read > limit)?;
    let whose = if Some(limit) == context.max_partitions {
        "`max-partitions` allows".to_owned()
    } else {
        format!("{} allows in one query", context.engine())
    };
    let message = format!(
        "This scan reads {} of {}, more than the {} that {whose}",
        plural(read, "partition"),
        context.table(),
        thousands(limit)
    );
    let draft = Draft::new(
        filter.condition.span,
        message,
        format!("selects {}", plural(read, "partition")),
    );
    Some(draft.help("Narrow the range, or run the job once for each part of it.".to_owned()))
}
