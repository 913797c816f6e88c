use super::{Context, Draft};
use crate::cost;
use crate::plan::{Expr, Op};
use crate::prune::{Bindings, Filter};
use crate::value::{Builtin, Value};
use std::ops::RangeInclusive;

pub(super) fn check(context: &Context) -> Option<Draft> {
    let draft = unquoted_date(context)
        .or_else(|| wrong_format(context))
        .or_else(|| contradiction(context))?;
    Some(draft.changing_result(true))
}

fn is_subtracted_date(expr: &Expr) -> bool {
    let is_in = |expr: &Expr, range: RangeInclusive<i64>| {
        expr.as_literal().and_then(Value::as_integer).is_some_and(|n| range.contains(&n))
    };
    let subtracts = |expr: &Expr, range| {
        expr.builtin() == Some(Builtin::Subtract) && is_in(&expr.args[1], range)
    };
    subtracts(expr, 1..=31)
        && subtracts(&expr.args[0], 1..=12)
        && is_in(&expr.args[0].args[0], 1900..=9999)
}

fn unquoted_date(context: &Context) -> Option<Draft> {
    context.scan.key_filters().filter(|filter| filter.condition.carried.is_none()).find_map(
        |filter| {
            let test = filter.effect.test.as_ref()?;
            let dates: Vec<_> = test.args.iter().filter(|arg| is_subtracted_date(arg)).collect();
            let number = Bindings::NONE.value(dates.first()?)?;
            let message = format!(
                "`{}` is a subtraction that gives {number}, which is no partition of {}",
                context.text(dates[0].span),
                context.table()
            );
            let editor = context.editor();
            let rewrite = editor.quote(&dates.iter().map(|date| date.span).collect::<Vec<_>>());
            let help = rewrite.as_ref().map_or("Quote the date.".into(), |rewrite| {
                format!("Quote the date: {}", editor.preview(test.span, rewrite))
            });
            Some(
                Draft::new(test.span, message, "compares the key with a number")
                    .help(help)
                    .fix(rewrite),
            )
        },
    )
}

fn wrong_format(context: &Context) -> Option<Draft> {
    let matches_none = |filter: &Filter| {
        matches!(filter.condition.expr.op(), Some(Op::Eq | Op::In))
            || cost::matches_no_listed(context.scan, context.today)
    };
    let odd = context.scan.misformatted(context.today);
    let (filter, value, example) = odd.into_iter().find(|(filter, ..)| matches_none(filter))?;
    let message = format!(
        "The partitions of {} are named like '{example}', so this filter matches none",
        context.table()
    );
    let draft = Draft::new(
        filter.condition.span,
        message,
        format!("`{}` is in another format", context.text(value.span)),
    );
    Some(draft.help(format!(
        "Write the date as the table does: {} = '{example}'",
        context.qualified(context.key(Some(filter)))
    )))
}

fn contradiction(context: &Context) -> Option<Draft> {
    let filters = context.scan.contradiction()?;
    let filter = filters.iter().rfind(|filter| {
        filter.condition.carried.is_none() && context.statement.contains(filter.condition.span)
    })?;
    let message = format!(
        "No value of `{}` meets this filter, so nothing is read from {}",
        context.key(Some(filter)),
        context.table()
    );
    let others =
        filters.iter().filter(|other| other.condition.span != filter.condition.span).take(2);
    let draft = Draft::new(filter.condition.span, message, "cannot be true");
    let help = if filters.len() > 1 {
        "To read several partitions, use IN or a range."
    } else {
        "Put the earlier bound first."
    };
    Some(
        others
            .fold(draft, |draft, other| draft.related(other.condition.span, "together with this"))
            .help(help.to_owned()),
    )
}
