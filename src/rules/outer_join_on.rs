use super::wording::join_name;
use super::{Context, Draft};
use crate::plan::JoinKind;
use crate::prune::{Barrier, Filter, JoinSite};

fn join_of(filter: &Filter) -> Option<&JoinSite> {
    match filter.condition.barrier()? {
        Barrier::PreservedSide(join) if filter.condition.is_surely_blocked() => Some(join),
        _ => None,
    }
}

pub(super) fn check(context: &Context) -> Option<Draft> {
    let scan = context.scan;
    let mut filters = context.hidden(|filter| {
        join_of(filter).is_some() && scan.selects_partitions(&filter.condition.expr)
    });
    let (filter, join) = filters.first().and_then(|filter| Some((*filter, join_of(filter)?)))?;
    filters.retain(|other| join_of(other).is_some_and(|own| own.span == join.span));

    let spans: Vec<_> = filters.iter().map(|filter| filter.condition.span).collect();
    let (help, rewrite) = if join.kind == JoinKind::Full || join.is_padded_above {
        (context.filter_first(&filters), context.editor().move_into_subquery(&spans, scan, join))
    } else {
        (
            format!("Move it out of the join: WHERE {}", context.conjunction(&filters)),
            context.editor().move_to_where(&spans, join),
        )
    };
    let is_movable = filters.iter().all(|filter| scan.owns(&filter.condition.expr));
    let reason = format!(
        "A filter in ON removes no rows of the table that the {} keeps",
        join_name(join.kind)
    );
    let draft = context.draft(filter, reason, "only decides which rows find a match");
    let draft = draft.related(join.span, format!("keeps every row of {}", context.table()));
    Some(draft.help(help).help(scan.engine.advice.filter_in_on.clone()).fix(if is_movable {
        rewrite
    } else {
        None
    }))
}
