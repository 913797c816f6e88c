use super::{Context, Draft};
use crate::prune::Cause;

pub(super) fn check(context: &Context) -> Option<Draft> {
    let filter = context.hidden_by(Cause::Volatile)?;
    let call = context.text(filter.effect.culprit.as_ref()?.span);
    let draft = context.draft(
        filter,
        format!("`{call}` may differ for every row"),
        "has no one value to choose partitions by",
    );
    let example = context.form(context.key(Some(filter)));
    Some(
        draft.help(format!("Choose the value before the query and pass it in: {example}")).help(
            format!("To sample rows, keep `{call}` in a condition of its own, joined by AND."),
        ),
    )
}
