//! Dates that are written in another format than a key's.

use super::scan::{Filter, Scan};
use crate::catalog::Level;
use crate::engine::Layout;
use crate::plan::{ExprKind, Node, Op, Traits};
use crate::prune::values::Bindings;
use crate::value::{Type, Unit, Value, date_shape, reshaped, scheduled_shape, shape};
use jiff::civil::Date;

pub(crate) struct Misformat<'s> {
    pub filter: &'s Filter,
    pub op: Op,
    pub value: &'s Node,
    /// The one that the key has.
    pub shape: String,
    /// The bound that shows this, if the catalog does not.
    pub other_bound: Option<&'s Node>,
}

/// That of a constant, whichever way its parameters are written.
fn shape_of(value: &Node, today: Date) -> Option<String> {
    match &value.kind {
        ExprKind::Literal(Value::Text(text)) => return date_shape(text.trim_end_matches('%')),
        ExprKind::Parameter(own) => {
            return scheduled_shape(&own.name)
                .filter(|(_, is_presumed)| !is_presumed)
                .map(|(shape, _)| shape);
        }
        _ => {}
    }
    let with = |usual: &str| {
        let parameter = |name: &str| {
            let own = scheduled_shape(name).filter(|(_, is_presumed)| !is_presumed);
            let sample = reshaped("2024010500", own.as_ref().map_or(usual, |(shape, _)| shape));
            Some(Value::Text(sample?.into()))
        };
        match (Bindings { today: Some(today), parameter: &parameter, ..Bindings::NONE })
            .value(value)?
        {
            Value::Date(_) | Value::Time(_) => Some("0000-00-00".into()),
            other => date_shape(other.to_string().trim_end_matches('%')),
        }
    };
    if !value.has(Traits::PARAMETER) {
        return with("");
    }
    with("00000000").filter(|own| with("0000-00-00").is_none_or(|other| other == *own))
}

fn is_alike(a: &str, b: &str) -> bool {
    a.starts_with(b) || b.starts_with(a)
}

impl Scan {
    /// The shapes of a key's dates, from the best evidence that there is, and whether that is a listing.
    pub(crate) fn shapes(&self, level: &Level) -> (Vec<String>, bool) {
        let (table, index) = (&self.table, self.table.partitions.index());
        if level.layout != Layout::Directory
            || table.type_of(level.column()).is_some_and(|kind| kind != Type::Text)
        {
            return (Vec::new(), false);
        }
        let last = index
            .last_name
            .as_ref()
            .filter(|name| name.as_time().is_some() && *level == table.levels[0]);
        if let Some(last) = last {
            return (
                [shape(&last.to_string())]
                    .into_iter()
                    .chain(index.shapes.iter().cloned())
                    .collect(),
                true,
            );
        }
        if level.grain == Some(Unit::Day) {
            return (vec!["0000-00-00".into()], true);
        }
        let own = || table.formats.iter().filter(|format| format.key == level.column());
        let is_presumed = own().all(|format| format.is_presumed);
        (
            own()
                .filter(|format| format.is_presumed == is_presumed)
                .map(|format| format.shape.clone())
                .collect(),
            false,
        )
    }

    /// Whether the catalog shows that a value is not written as the key's dates are.
    pub(crate) fn is_odd(&self, level: &Level, value: &Node, today: Date) -> bool {
        let (known, _) = self.shapes(level);
        !known.is_empty()
            && shape_of(value, today)
                .is_some_and(|own| !known.iter().any(|shape| is_alike(shape, &own)))
    }

    pub(crate) fn misformatted(&self, today: Date) -> Option<Misformat<'_>> {
        let is_text = |level: &&Level| {
            level.layout == Layout::Directory
                && self.table.type_of(level.column()).is_none_or(|kind| kind == Type::Text)
        };
        self.table
            .levels
            .iter()
            .filter(is_text)
            .find_map(|level| self.misformatted_on(level, today))
    }

    fn misformatted_on(&self, level: &Level, today: Date) -> Option<Misformat<'_>> {
        let comparisons =
            self.pruning().filter(|filter| !filter.condition.is_branched).filter_map(|filter| {
                let comparison = filter.condition.expr.comparison(|operand| {
                    operand.as_column().is_some_and(|column| column.name == level.column())
                })?;
                (!comparison.op.is_exclusion()).then_some((filter, comparison))
            });
        let values: Vec<_> = comparisons
            .flat_map(|(filter, own)| own.values.iter().map(move |value| (filter, own.op, value)))
            .collect();
        let (mut known, is_listed) = self.shapes(level);
        let mut other_bound = None;
        if known.is_empty() {
            let bounds = || {
                values
                    .iter()
                    .filter(|(_, op, _)| op.is_range() || *op == Op::Between)
                    .map(|(.., value)| *value)
            };
            bounds().nth(1)?;
            let scheduled = bounds()
                .find_map(|value| Some((value, scheduled_shape(&value.as_parameter()?.name)?.0)));
            let (bound, shape) = scheduled
                .or_else(|| bounds().find_map(|value| Some((value, shape_of(value, today)?))))?;
            (known, other_bound) = (vec![shape], Some(bound));
        }
        let is_odd = |op: Op, value: &Node| {
            let is_exact =
                is_listed && matches!(op, Op::Eq | Op::In) && value.as_literal().is_some();
            shape_of(value, today).is_some_and(|own| {
                !known
                    .iter()
                    .any(|shape| if is_exact { *shape == own } else { is_alike(shape, &own) })
            })
        };
        // A list may hold both formats on purpose.
        let is_wrong = |(filter, op, value): &&(&Filter, Op, &Node)| match op {
            Op::In => values
                .iter()
                .filter(|(own, ..)| std::ptr::eq(*own, *filter))
                .all(|(.., value)| is_odd(*op, value)),
            _ => is_odd(*op, value),
        };
        let mut tried = values
            .iter()
            .enumerate()
            .filter(|(at, (filter, op, _))| {
                *op != Op::In || *at == 0 || !std::ptr::eq(values[at - 1].0, *filter)
            })
            .map(|(_, own)| own);
        let &(filter, op, value) = tried.find(is_wrong)?;
        Some(Misformat { filter, op, value, shape: known.swap_remove(0), other_bound })
    }
}
