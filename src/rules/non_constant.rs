use super::{Context, Draft};
use crate::prune::{Barrier, Cause, Filter, Verdict};

pub(super) fn check(context: &Context) -> Option<Draft> {
    let scan = context.scan;
    let mut filters = context.hidden(|filter| filter.effect.cause == Some(Cause::NonConstant));
    // A filter that reaches the key in a way that the vendor does not describe is likely fine.
    let may_arrive = |filter: &Filter| {
        filter.effect.verdict == Verdict::Pruned && filter.verdict() == Verdict::Unknown
    };
    let is_deferred = |filter: &Filter| {
        filter.verdict() == Verdict::Runtime && filter.effect.cause == Some(Cause::Deferred)
    };
    if filters.is_empty()
        || scan.filters.iter().any(|filter| may_arrive(filter) || is_deferred(filter))
    {
        return None;
    }
    let is_subquery = |filter: &Filter| {
        filter.effect.culprit.as_ref().is_some_and(|culprit| culprit.as_subquery().is_some())
    };
    let is_join = |filter: &Filter| !is_subquery(filter) && !scan.owns(&filter.condition.expr);
    // A join on the key is not an attempt at a filter, so it matters only where one is needed.
    filters.retain(|filter| {
        !is_join(filter)
            || context.needs_filter() && scan.verdict != Verdict::Pruned && !scan.table.is_unknown()
    });
    let is_uncarried = |filter: &&Filter| {
        matches!(filter.condition.barrier(), Some(Barrier::NotCarried))
            && filter.effect.verdict == Verdict::Pruned
            && filter.effect.cause.is_none()
    };
    let uncarried: Vec<_> = scan.key_filters().filter(is_uncarried).collect();
    let is_way_in = |filter: &Filter| {
        uncarried.iter().any(|other| {
            other
                .condition
                .carried
                .as_ref()
                .is_some_and(|carried| carried.via == filter.condition.span)
        })
    };
    let filter = *filters
        .iter()
        .min_by_key(|filter| (filter.verdict(), is_join(filter), !is_way_in(filter)))?;

    let key = context.key(Some(filter));
    let other = if is_subquery(filter) { "a subquery" } else { "another column" };
    let draft = context
        .draft(
            filter,
            format!("`{key}` is compared only with {other}"),
            "not known when partitions are chosen",
        )
        .warning_if(context.declares_full_scan());
    let Some(source) = uncarried.first() else {
        let advice = if is_subquery(filter) { scan.engine.advice.subquery.clone() } else { None };
        return Some(
            draft
                .help(
                    context.merge_advice().unwrap_or(format!(
                        "Add a constant bound beside it: {}",
                        context.example(key)
                    )),
                )
                .help(advice),
        );
    };
    let draft = draft
        .related(source.condition.span, format!("{} does not carry this across", context.engine()));
    let (text, rewrite) =
        context.editor().repeat(&uncarried).unwrap_or_else(|| (context.example(key), None));
    Some(draft.help(format!("Repeat the filter for {}: {text}", context.table())).fix(rewrite))
}
