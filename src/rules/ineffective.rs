use super::{Context, Draft};
use crate::prune::{Cause, Verdict};

pub(super) fn check(context: &Context) -> Option<Draft> {
    let scan = context.scan;
    let filter = scan.key_filters().find(|filter| {
        let condition = &filter.condition;
        filter.effect.cause == Some(Cause::Ineffective)
            && (condition.is_live() || condition.padding.is_none() && condition.carried.is_none())
    })?;
    let has_other = scan.filters.iter().any(|other| {
        other.verdict() != Verdict::Full && other.effect.cause != Some(Cause::Ineffective)
    });
    if has_other || !context.needs_filter() {
        return None;
    }
    let share = if scan.verdict == Verdict::Full { "every" } else { "nearly every" };
    let message = format!(
        "This filter names the key but selects nothing in particular, so {} reads {share} partition of {}",
        context.engine(),
        context.table()
    );
    let draft = Draft::new(filter.condition.span, message, format!("true for {share} partition"));
    Some(
        draft
            .help(format!(
                "Say which partitions are wanted: {}",
                context.example(context.key(Some(filter)))
            ))
            .help(context.merge_advice()),
    )
}
