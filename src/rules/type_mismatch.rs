use super::{Context, Draft};
use crate::prune::{Cause, Verdict};
use crate::value::{Type, Value};

pub(super) fn check(context: &Context) -> Option<Draft> {
    let scan = context.scan;
    let unguaranteed = || {
        let mut written = scan.key_filters().filter(|filter| filter.condition.carried.is_none());
        written.find(|filter| {
            filter.effect.cause == Some(Cause::Conversion) && filter.verdict() == Verdict::Pruned
        })
    };
    let filter = context.hidden_by(Cause::Conversion).or_else(unguaranteed)?;
    let (test, value) = filter.effect.test.as_ref().zip(filter.effect.culprit.as_ref())?;
    let key = context.key(Some(filter));
    let (kind, other) = match scan.table.type_of(key) {
        Some(Type::Text) if value.result_type(&|_| None).is_some_and(Type::is_temporal) => {
            ("a string", "a date")
        }
        Some(Type::Datetime) => ("a timestamp with no zone", "one with a zone"),
        Some(Type::Text) => ("a string", "a number"),
        Some(Type::Date) => ("a date", "a timestamp"),
        _ => ("an integer", "a decimal number"),
    };
    let reason = format!("`{key}` is {kind}, and comparing it with {other} converts the key");
    let label = format!("`{}` is {other}", context.text(value.span));
    let draft = match filter.verdict() {
        Verdict::Pruned => {
            let message = format!(
                "{reason}, so {} does not guarantee to prune {}",
                context.engine(),
                context.table()
            );
            Draft::new(filter.condition.span, message, label).warning_if(true)
        }
        _ => context.draft(filter, reason, label),
    };
    let numbers: Vec<_> = test
        .args
        .iter()
        .filter(|arg| arg.as_literal().and_then(Value::as_integer).is_some())
        .map(|arg| arg.span)
        .collect();
    Some(match context.editor().quote(&numbers) {
        Some(rewrite) if scan.table.type_of(key) == Some(Type::Text) => draft
            .help(format!("Quote the value: {}", context.editor().preview(test.span, &rewrite)))
            .fix(Some(rewrite)),
        _ => draft.help(format!("Cast the value to {kind}, and leave `{key}` as it is.")),
    })
}
