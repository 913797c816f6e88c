//! Turns a test of `f(key)` into a test of `key`, for counts and fixes alike.

use super::Bindings;
use crate::plan::{Expr, Node};
use crate::value::{Builtin, Type, Unit, Value};
use jiff::civil::date;

/// A function of a column that never decreases.
pub(crate) struct Inverse<'e> {
    pub column: &'e Node,
    form: Form,
}

enum Form {
    /// The date that a cast gives has no time of day.
    Date,
    Truncate(Unit),
    Year,
    /// The column plus this.
    Plus(Value),
}

impl<'e> Inverse<'e> {
    pub(crate) fn of(subject: &'e Expr) -> Option<Self> {
        let column = subject.args.iter().find(|arg| arg.as_column().is_some())?;
        let others: Vec<_> = subject
            .args
            .iter()
            .filter(|arg| arg.as_column().is_none())
            .map(|arg| arg.as_literal())
            .collect::<Option<_>>()?;
        let is_first = subject.args[0].as_column().is_some();
        let unit = || Unit::parse(others.first()?.as_text()?);
        let negated = |step: &Value| match step {
            Value::Integer(number) => number.checked_neg().map(Value::Integer),
            Value::Interval(count, unit) => Some(Value::Interval(count.checked_neg()?, *unit)),
            _ => None,
        };
        let form = match (subject.builtin()?, &others[..]) {
            _ if others.len() + 1 != subject.args.len() => return None,
            (Builtin::Cast(Type::Date) | Builtin::Parse(Type::Date) | Builtin::Truncate, []) => {
                Form::Date
            }
            (Builtin::Cast(Type::Date) | Builtin::Part(None), [Value::Text(word)])
                if word == "date" =>
            {
                Form::Date
            }
            (Builtin::Truncate, [_]) => Form::Truncate(unit()?),
            (Builtin::Part(Some(Unit::Year)), []) => Form::Year,
            (Builtin::Part(None), [_]) if unit() == Some(Unit::Year) => Form::Year,
            (Builtin::Add, [step]) | (Builtin::Shift(1), [step @ Value::Interval(..)]) => {
                Form::Plus((*step).clone())
            }
            (Builtin::Subtract, [step]) | (Builtin::Shift(-1), [step @ Value::Interval(..)])
                if is_first =>
            {
                Form::Plus(negated(step)?)
            }
            _ => return None,
        };
        // Months differ in length, so adding one maps several days to the same day.
        let is_exact = match &form {
            Form::Plus(Value::Interval(_, unit)) => {
                matches!(unit, Unit::Second | Unit::Minute | Unit::Hour | Unit::Day | Unit::Week)
            }
            Form::Plus(step) => matches!(step, Value::Integer(_)),
            _ => true,
        };
        is_exact.then_some(Self { column, form })
    }

    pub(crate) fn gives_date(&self) -> bool {
        matches!(self.form, Form::Date)
    }

    /// Whether its result is a number, for a column of this type.
    pub(crate) fn gives_number(&self, column: Type) -> bool {
        matches!(self.form, Form::Year) || column == Type::Integer
    }

    pub(crate) fn step(&self) -> Option<&Value> {
        match &self.form {
            Form::Plus(step) => Some(step),
            _ => None,
        }
    }

    /// The first value of the column for which the function reaches `result`, and the first for
    /// which it exceeds it. For an addition the second is `None`: only the first gives `result`.
    pub(crate) fn bounds(
        &self,
        result: &Expr,
        bindings: &Bindings,
    ) -> Option<(Value, Option<Value>)> {
        let result = bindings.value(result)?;
        let (unit, time) = match &self.form {
            Form::Plus(step) => {
                let result = if matches!(result, Value::Text(_)) {
                    result.cast(Type::Datetime)?
                } else {
                    result
                };
                return Some((Builtin::Subtract.evaluate(&[result, step.clone()], None)?, None));
            }
            Form::Year => (
                Unit::Year,
                Unit::Year
                    .add(date(0, 1, 1).into(), result.as_integer().filter(|year| *year > 0)?)?,
            ),
            Form::Date => (Unit::Day, result.as_time()?),
            Form::Truncate(unit) => (*unit, result.as_time()?),
        };
        let floor = unit.truncate(time)?;
        // Engines differ on whether such text is cut to a date, or the date made a timestamp.
        if floor != time && matches!(result, Value::Text(_)) && self.gives_date() {
            return None;
        }
        let past = unit.add(floor, 1)?;
        Some((Value::Time(if floor == time { floor } else { past }), Some(Value::Time(past))))
    }
}
