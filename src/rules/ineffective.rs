use super::{Context, Draft};
use crate::plan::Op;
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
    let is_dated =
        scan.date_level().is_some_and(|level| level.keys[0].text() == context.key(Some(filter)));
    let leaves_out_category = !is_dated
        && scan.verdict == Verdict::Pruned
        && matches!(filter.condition.expr.op(), Some(Op::Ne | Op::NotIn))
        && filter.condition.expr.args[1..]
            .iter()
            .all(|value| value.as_literal().is_none_or(|own| own.as_text() != Some("")));
    if has_other || leaves_out_category || !context.needs_filter() {
        return None;
    }
    let share = if scan.verdict == Verdict::Full { "every" } else { "nearly every" };
    let message = format!(
        "This filter names the key but selects nothing in particular, so {} reads {share} partition of {}",
        context.engine(),
        context.table()
    );
    let draft = Draft::new(filter.condition.span, message, format!("true for {share} partition"));
    let example = || {
        format!("Say which partitions are wanted: {}", context.example(context.key(Some(filter))))
    };
    Some(draft.help(context.merge_advice().unwrap_or_else(example)))
}
