use super::{Context, Draft};
use crate::engine::Layout;
use crate::prune::{Cause, Filter, Verdict};
use crate::source::Span;

pub(super) fn check(context: &Context) -> Option<Draft> {
    let filters = context
        .hidden(|filter| matches!(filter.effect.cause, Some(Cause::Wrapped | Cause::Operator)));
    let first = *filters.first()?;
    let editor = context.editor();
    let rewrite = editor.unwrap_key(&filters, context.scan);
    let is_rewritten = |filter: &Filter| {
        rewrite
            .iter()
            .flat_map(|rewrite| &rewrite.changes)
            .any(|(changed, _)| filter.condition.span.contains(*changed))
    };
    let filter = filters.iter().copied().find(|filter| is_rewritten(filter)).unwrap_or(first);

    let key = context.key(Some(filter));
    let is_wrapped = filter.effect.cause == Some(Cause::Wrapped);
    let wrapper = if is_wrapped { filter.effect.culprit.as_ref() } else { None };
    let (reason, label) = match wrapper {
        Some(wrapper) if wrapper.as_column().is_some() => (
            format!("The partition key is `{key}`, not the bare column"),
            "does not repeat the key's expression".to_owned(),
        ),
        Some(wrapper) if context.text(wrapper.span).eq_ignore_ascii_case(key) => (
            format!("Here `{key}` is computed from other columns"),
            "is not the table's own column".to_owned(),
        ),
        Some(wrapper) => (
            format!("The partition key `{key}` is inside `{}`", context.text(wrapper.span)),
            format!("hides `{key}` from the planner"),
        ),
        None if filter.effect.verdict == Verdict::Full => (
            format!("This kind of test cannot select partitions by `{key}`"),
            "is checked row by row".to_owned(),
        ),
        None => (
            format!("It is not known whether this kind of test selects partitions by `{key}`"),
            "may be checked row by row".to_owned(),
        ),
    };
    let help = match &rewrite {
        Some(rewrite) if is_rewritten(filter) => {
            format!("Compare the key itself: {}", editor.preview(filter.condition.span, rewrite))
        }
        _ if wrapper.is_some_and(|wrapper| is_batch_filter(context, wrapper.span)) => format!(
            "dbt adds this cast to each batch. Put `.render()` after the reference, and compare `{key}` \
             with `model.batch.event_time_start` and `event_time_end` yourself."
        ),
        _ if context.level(key).is_some_and(|level| level.layout == Layout::Hash) => {
            format!("Only equality and IN prune this table: {}", context.form(key))
        }
        _ => format!(
            "Compare the key itself, and keep functions on the other side: {}",
            context.form(key)
        ),
    };
    let draft = context.draft(filter, reason, label).help(help).fix(rewrite);
    Some(match wrapper.filter(|wrapper| !filter.condition.span.contains(wrapper.span)) {
        Some(wrapper) => draft.related(wrapper.span, "computed here"),
        None => draft,
    })
}

/// A reference to a dbt model yields a filter only in a microbatch.
fn is_batch_filter(context: &Context, filter: Span) -> bool {
    let place = context.script_of(filter).place(filter);
    let call = place.text().trim_start_matches(['{', '-', ' ']);
    call.starts_with("ref(") || call.starts_with("source(")
}
