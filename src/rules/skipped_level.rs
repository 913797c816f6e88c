use super::{Context, Draft, Severity};
use crate::catalog::Key;
use crate::engine::Layout;
use crate::prune::{Cause, Filter, Verdict};

pub(super) fn check(context: &Context) -> Option<Draft> {
    let scan = context.scan;
    let first = &scan.table.levels[0];
    if scan.table.key_columns().count() < 2 || !context.needs_filter() || scan.table.is_unknown() {
        return None;
    }
    let names = |filter: &Filter, key: &Key| {
        filter.condition.expr.any_column(|column| column.name == key.column)
    };
    if let Some(filter) = context.hidden_by(Cause::LaterKey)
        && scan.verdict == Verdict::Full
    {
        let skipped = first
            .keys
            .iter()
            .find(|key| !scan.key_filters().any(|filter| names(filter, key)))
            .unwrap_or(&first.keys[0])
            .text();
        let draft = context.draft(
            filter,
            format!("`{}` prunes only together with `{skipped}`", context.key(Some(filter))),
            "not enough by itself",
        );
        return Some(
            draft
                .severity(Severity::Error)
                .help(format!("Filter that key too: {}", context.example(skipped))),
        );
    }
    // Leaving a region or a source open above the date is a choice. Leaving the date open is not.
    let skipped = scan.date_level().unwrap_or(first);
    let lower = scan
        .table
        .levels
        .iter()
        .skip_while(|level| *level != skipped)
        .skip(1)
        .filter(|level| level.layout != Layout::Generated && level.grain.is_none());
    let filter =
        lower.flat_map(|level| scan.filters_on(level)).find(|filter| filter.effect.names_key())?;
    if scan.filters_on(skipped).next().is_some()
        || scan
            .key_filters()
            .any(|filter| filter.verdict() != Verdict::Full && names(filter, &skipped.keys[0]))
    {
        return None;
    }
    let (key, skipped) = (context.key(Some(filter)), skipped.keys[0].text());
    let message = format!(
        "`{key}` is filtered but `{skipped}` is not, so {} reads {} under every `{skipped}`",
        context.engine(),
        context.table()
    );
    let draft = Draft::new(filter.condition.span, message, "filters only a lower level");
    Some(
        draft
            .help(format!("Filter the level above it too: {}", context.example(skipped)))
            .fix(context.paste(skipped)),
    )
}
