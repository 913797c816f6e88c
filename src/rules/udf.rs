use super::{Context, Draft};
use crate::catalog::Udf;
use crate::engine::Support;
use crate::plan::{Call, ExprKind, Function};
use crate::prune::{Cause, Verdict};

pub(super) fn check(context: &Context) -> Option<Draft> {
    let filter = context.hidden_by(Cause::Udf)?;
    let ExprKind::Call(Call { name, function: Function::User(udf) }) =
        &filter.effect.culprit.as_ref()?.kind
    else {
        return None;
    };
    let engine = context.scan.engine;
    let reason = match udf {
        _ if filter.effect.verdict == Verdict::Unknown => {
            format!("It is not known whether the planner evaluates `{name}`")
        }
        Udf::Undeclared => {
            format!("`{name}` is not built in, and the planner does not evaluate user functions")
        }
        Udf::Volatile => format!("The user function `{name}` is not deterministic"),
        _ => format!("The planner does not evaluate the user function `{name}`"),
    };
    let advice =
        engine.advice.udf.as_deref().unwrap_or("If it is deterministic, say so in prunelint.toml");
    let may_prune = engine.planner.deterministic_udfs == Support::Yes
        && matches!(udf, Udf::Plain | Udf::Sql | Udf::Undeclared);
    let draft = context.draft(
        filter,
        reason,
        format!("`{name}` runs only after the partitions are chosen"),
    );
    let draft = draft.help(format!(
        "Compute the value first, or with built-in functions: {}",
        context.form(context.key(Some(filter)))
    ));
    Some(draft.help(
        may_prune.then(|| format!("{advice}, under [functions]: {name} = \"deterministic\"")),
    ))
}
