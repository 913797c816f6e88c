use super::{Context, Draft};
use crate::engine::Runtime;
use crate::plan::Op;
use crate::prune::{Barrier, Cause, Filter, Verdict};
use crate::source::dbt::Materialization;
use crate::syntax::Verb;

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
    let other = match &filter.effect.culprit {
        _ if is_subquery(filter) => "a subquery",
        Some(culprit) if culprit.is_constant() => "the clock",
        _ => "another column",
    };
    let draft = context
        .draft(
            filter,
            format!("`{key}` is compared only with {other}"),
            "not known when partitions are chosen",
        )
        .warning_if(context.declares_full_scan());
    let Some(source) = uncarried.first() else {
        if let Some(advice) = context.merge_advice() {
            return Some(draft.help(advice));
        }
        if is_subquery(filter) {
            return Some(draft.help(for_subquery(context, filter)));
        }
        if !is_join(filter) {
            return Some(draft.help(format!(
                "Add a constant bound beside it, such as: {}",
                context.window(key, None)
            )));
        }
        // `datediff(a.ds, b.ds) = 1` carries nothing, though the other side has a bound.
        let has_bound =
            filter.condition.expr.comparison(|operand| operand.as_column().is_some()).is_none()
                && context.scans.iter().any(|other| {
                    other.verdict == Verdict::Pruned && other.table.name == scan.table.name
                });
        let help = format!(
            "Each row takes its own day, so bound the key by all the days that the other side holds, such as: {}",
            context.window(key, None)
        );
        let refusal = if scan.verdict == Verdict::Full { context.refusal() } else { None };
        return Some(draft.warning_if(!has_bound && refusal.is_none()).help(help).help(refusal));
    };
    let draft = draft
        .related(source.condition.span, format!("{} does not carry this across", context.engine()));
    let (text, rewrite) = context
        .editor()
        .repeat(&uncarried)
        .unwrap_or_else(|| (context.example(key), context.paste(key)));
    Some(draft.help(format!("Repeat the filter for {}: {text}", context.table())).fix(rewrite))
}

fn for_subquery(context: &Context, filter: &Filter) -> String {
    let (scan, key) = (context.scan, context.key(Some(filter)));
    let is_scalar_better = scan.engine.planner.runtime_scalar_subqueries == Runtime::Guaranteed;
    if is_scalar_better
        && filter.condition.expr.op() == Some(Op::In)
        && scan.takes_latest().is_some()
    {
        return format!(
            "The subquery gives one value, so write `=` for IN. {} then always prunes by it.",
            context.engine()
        );
    }
    let is_view = context.write.verb == Verb::CreateView
        || scan.view.is_some()
        || context.materialization() == Some(Materialization::View);
    let bound = format!("Add a constant bound beside it, such as: {}", context.window(key, None));
    match &scan.engine.advice.subquery {
        Some(advice) if !is_view => format!("{bound}\n{advice}"),
        _ => bound,
    }
}
