use super::{Context, Draft};
use crate::plan::{Expr, Op};
use crate::prune::{Bindings, Misformat};
use crate::value::{Builtin, Value, reshaped};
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
    let Misformat { filter, op, value, shape, other_bound } =
        context.scan.misformatted(context.today)?;
    let known = Bindings::on(context.today).value(value).map(|own| own.to_string());
    let example = known
        .as_ref()
        .and_then(|own| reshaped(own, &shape))
        .or_else(|| reshaped(&format!("{}000000", context.today), &shape))?;
    let effect = if matches!(op, Op::Eq | Op::In | Op::Like) {
        "matches none"
    } else {
        "takes a whole year or nothing"
    };
    let message = match other_bound {
        Some(_) => format!(
            "The bounds of `{}` are in two formats, so this filter {effect}",
            context.key(Some(filter))
        ),
        None => format!(
            "The partitions of {} are named like '{example}', so this filter {effect}",
            context.table()
        ),
    };
    let (editor, written) = (context.editor(), context.text(value.span));
    let is_date = !matches!(
        Bindings::on(context.today).value(value),
        Some(Value::Text(_) | Value::Integer(_))
    );
    let mended = match value.as_literal() {
        Some(_) if op != Op::Like => {
            known.and_then(|own| reshaped(&own, &shape)).map(|own| format!("'{own}'"))
        }
        _ if shape == "00000000" && is_date => context
            .scan
            .engine
            .spelling
            .compact
            .as_ref()
            .map(|template| template.replace("{}", &written)),
        _ => None,
    };
    let rewrite = mended.and_then(|text| editor.replace_value(value.span, text));
    let help = match &rewrite {
        Some(rewrite) if filter.condition.span.contains(value.span) => format!(
            "Write the date as the table does: {}",
            editor.preview(filter.condition.span, rewrite)
        ),
        _ => format!("Write the date as the table does, like '{example}'."),
    };
    let draft =
        Draft::new(filter.condition.span, message, format!("`{written}` is in another format"))
            .help(help)
            .fix(rewrite);
    Some(match other_bound {
        Some(bound) if !filter.condition.span.contains(bound.span) => {
            draft.related(bound.span, "the other bound")
        }
        _ => draft,
    })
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
