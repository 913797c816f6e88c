use super::{Context, Draft};
use crate::prune::Cause;

pub(super) fn check(context: &Context) -> Option<Draft> {
    let filters = context.hidden(|filter| {
        filter.effect.cause == Some(Cause::UnderOr)
            && context.scan.selects_partitions(&filter.condition.expr)
    });
    let filter = *filters.first()?;
    let (key, branch) = (context.key(Some(filter)), filter.effect.culprit.as_ref()?);
    let reason = format!("One branch of this OR leaves `{key}` free");
    let draft = context.draft(
        filter,
        reason,
        format!("`{}` can be true in any partition", context.text(branch.span)),
    );
    let editor = context.editor();
    Some(match editor.bracket_or(&filter.condition, context.scan) {
        Some(rewrite) => {
            let meant = editor.preview(filter.condition.span, &rewrite);
            draft
                .help(format!("AND binds tighter than OR. This was probably meant: {meant}"))
                .fix(Some(rewrite))
        }
        None => draft.help(format!(
            "Filter the key in every branch, or outside the OR: {} AND (...)",
            context.example(key)
        )),
    })
}
